package stored

// Identity says which cluster is meant, and nothing of how to reach it.
type Identity struct {
	Name string `json:"name"`
	UUID string `json:"uuid"`
}

func (i Identity) String() string { return i.Name + " (" + i.UUID + ")" }

// Identity leaves out the engine, which an upgrade changes.
func (i Info) Identity() Identity { return Identity{i.Name, i.UUID} }

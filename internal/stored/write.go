package stored

// Handle is an index, and the alias through which a request reaches it. Removing the alias makes
// every such request fail, however late it arrives. Only Bulk takes one with no alias.
type Handle struct{ Index, Alias string }

// Action is what a write does. Each is safe to repeat.
type Action int

// The actions.
const (
	Put       Action = iota // stores the body under the document's version, unless a higher one is there
	Delete                  // removes the document, unless it has changed since it was read
	Bury                    // removes it and leaves a tombstone of its version, unless a higher one is there
	Supersede               // stores the body under the document's version, unless that or a higher one is there
	Clear                   // removes whatever has its id and routing
	Replace                 // stores the body under the next version, unless the document has changed since it was read
	Create                  // stores the body under the next version, unless a document is there
)

// Stores reports whether the action has a body.
func (a Action) Stores() bool { return a == Put || a == Supersede || a == Replace || a == Create }

// Write is one change to one document.
type Write struct {
	Action Action
	Doc    Doc
	Body   []byte // on one line
}

// Outcome is what became of a write.
type Outcome struct {
	Created   bool   // it made a document that was not there
	Outranked bool   // the stored document's version stopped it
	Refusal   string // why the index will never take it
}

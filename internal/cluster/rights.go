package cluster

// Right is one thing that a secured cluster may forbid a user.
type Right int

// The rights on an index or alias.
const (
	Describe Right = iota + 1 // read its mapping, settings and aliases
	ReadMappings
	ReadAliases
	ReadStats
	SearchDocs
	GetDocs
	IndexDocs
	DeleteDocs
	RefreshIndex
	FlushIndex
	CreateIndex
	ChangeMapping
	ChangeSettings
	BlockIndex
	ChangeAliases // of an index
	MoveAlias     // add or remove an alias of this name
	CloneIndex    // as the original or as the clone
	DeleteIndex
)

// The rights on the cluster.
const (
	ReadHealth Right = iota + 100
	ReadState
	ReadDisks
	SimulateTemplates
	ReadTemplates
)

// OnCluster reports whether the right is held on the whole cluster, and not on a name.
func (r Right) OnCluster() bool { return r >= ReadHealth }

// String says what the right allows, in words that follow "to".
func (r Right) String() string { return rights[r].purpose }

// rights has the engines' own terms. OpenSearch's roles list actions. Elasticsearch's mostly list
// privileges, each of which stands for several actions.
var rights = map[Right]struct{ purpose, action, privilege string }{
	Describe:       {"read mappings and settings", "indices:admin/get", "view_index_metadata"},
	ReadMappings:   {"read mappings", "indices:admin/mappings/get", "view_index_metadata"},
	ReadAliases:    {"read aliases", "indices:admin/aliases/get", "view_index_metadata"},
	ReadStats:      {"read statistics", "indices:monitor/stats", "monitor"},
	SearchDocs:     {"search", "indices:data/read/search", "read"},
	GetDocs:        {"get documents", "indices:data/read/get", "read"},
	IndexDocs:      {"write documents", "indices:data/write/index", "index"},
	DeleteDocs:     {"delete documents", "indices:data/write/delete", "delete"},
	RefreshIndex:   {"refresh", "indices:admin/refresh", "maintenance"},
	FlushIndex:     {"flush", "indices:admin/flush", "maintenance"},
	CreateIndex:    {"create the index", "indices:admin/create", "create_index"},
	ChangeMapping:  {"add fields", "indices:admin/mapping/put", "manage"},
	ChangeSettings: {"change settings", "indices:admin/settings/update", "manage"},
	BlockIndex:     {"block writes", "indices:admin/block/add", "manage"},
	ChangeAliases:  {"change aliases", "indices:admin/aliases", "manage"},
	MoveAlias:      {"move the alias", "indices:admin/aliases", "manage"},
	CloneIndex:     {"clone", "indices:admin/resize", "manage"},
	DeleteIndex:    {"delete the index", "indices:admin/delete", "delete_index"},

	ReadHealth:        {"read the cluster's health", "cluster:monitor/health", "monitor"},
	ReadState:         {"read the cluster's state", "cluster:monitor/state", "monitor"},
	ReadDisks:         {"read the nodes' disks", "cluster:monitor/nodes/stats", "monitor"},
	SimulateTemplates: {"try index templates", "indices:admin/index_template/simulate_index", "indices:admin/index_template/simulate_index"},
	ReadTemplates:     {"read legacy templates", "indices:admin/template/get", "indices:admin/template/get"},
}

// Lack is a right that the user does not hold.
type Lack struct {
	Right Right
	Name  string // of the index or alias; "" for the cluster
	Grant string // what to add to a role, in the engine's terms
}

package stored

import "esctl/internal/jsontree"

// Alias is how one index takes part in an alias.
type Alias struct {
	Filter        *jsontree.Node `json:"filter,omitzero"`
	IndexRouting  string         `json:"index_routing,omitzero"`
	SearchRouting string         `json:"search_routing,omitzero"`
	IsWriteIndex  *bool          `json:"is_write_index,omitzero"`
	IsHidden      *bool          `json:"is_hidden,omitzero"`
}

// AliasLink ties an alias to one index.
type AliasLink struct {
	Index string `json:"index"`
	Name  string `json:"alias"`
	Alias
}

// AliasChange is applied whole or not at all. It fails if an index that it deletes is missing.
type AliasChange struct {
	Remove        []AliasLink
	Add           []AliasLink
	DeleteIndices []string
}

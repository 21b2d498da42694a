package stored

import (
	"fmt"
	"maps"
	"strings"

	"github.com/cespare/xxhash/v2"

	"esctl/internal/jsontree"
)

// Alias is how one index takes part in an alias.
type Alias struct {
	Filter        *jsontree.Node `json:"filter,omitzero"`
	IndexRouting  string         `json:"index_routing,omitzero"`
	SearchRouting string         `json:"search_routing,omitzero"`
	IsWriteIndex  *bool          `json:"is_write_index,omitzero"`
	IsHidden      *bool          `json:"is_hidden,omitzero"`
	// Other are the properties that a later engine may add. They move with the alias.
	Other map[string]*jsontree.Node `json:",embed"` //nolint:staticcheck // it does not know this library's options
}

// Equal reports whether two indices take part in an alias alike.
func (a Alias) Equal(b Alias) bool {
	same := func(x, y *bool) bool { return x == y || x != nil && y != nil && *x == *y }
	return a.LeadsAs(b) && same(a.IsWriteIndex, b.IsWriteIndex) && same(a.IsHidden, b.IsHidden)
}

// LeadsAs reports whether they have the same filter, routing and other properties.
func (a Alias) LeadsAs(b Alias) bool {
	same := func(x, y *jsontree.Node) bool { return x.Canonical() == y.Canonical() }
	return same(a.Filter, b.Filter) && a.IndexRouting == b.IndexRouting && a.SearchRouting == b.SearchRouting && maps.EqualFunc(a.Other, b.Other, same)
}

// Writes reports whether the index is stated to be the alias's write index.
func (a Alias) Writes() bool { return a.IsWriteIndex != nil && *a.IsWriteIndex }

// AliasLink ties an alias to one index.
type AliasLink struct {
	Index string `json:"index"`
	Name  string `json:"alias"`
	Alias
}

// Aliases are the aliases of some indices, by index and then by name.
type Aliases map[string]map[string]Alias

// AliasChange is applied whole or not at all. It fails if an index that it names is missing.
type AliasChange struct {
	Remove        []AliasLink // it fails if one of these is missing, where the engine can check that
	Discard       []AliasLink // removed if they exist
	Add           []AliasLink
	DeleteIndices []string
}

// HelperPrefix starts the name of a journal and of its aliases. Such names have no hyphen or underscore,
// so that templates such as *-*-* do not match them.
const HelperPrefix = ".esctl."

// HelperName names an alias that esctl puts on a user's index. It starts with the index's name, so
// that it falls under the same roles: a role on one team's aliases must not reach another's index.
func HelperName(index, suffix string) string {
	const longest = 200 // the engines allow 255 bytes
	if len(index) > longest {
		index = fmt.Sprintf("%s%08x", strings.ToValidUTF8(index[:longest], ""), uint32(xxhash.Sum64String(index)))
	}
	return index + HelperPrefix + suffix
}

// IsHelper reports whether esctl made an index or alias for itself. All such are hidden.
func IsHelper(name string) bool { return strings.Contains(name, HelperPrefix) }

// HelperLink is a hidden alias. Only one index can have an exclusive one: the engines refuse a
// change that would give an alias two write indices.
func HelperLink(index, name string, exclusive bool) AliasLink {
	link := AliasLink{Index: index, Name: name, Alias: Alias{IsHidden: new(true)}}
	if exclusive {
		link.IsWriteIndex = new(true)
	}
	return link
}

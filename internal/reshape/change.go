package reshape

import (
	"cmp"
	"errors"
	"fmt"

	"esctl/internal/stored"
)

// Change says what becomes of a source's documents. It is safe for concurrent use.
type Change interface {
	// Route names the places that must hold a copy of source: none, one or several. held is what the
	// targets hold under its id now, if that is known.
	Route(source stored.Doc, held []stored.Doc) ([]Place, error)
	// SourceRouting is the routing that a copy's source would have.
	SourceRouting(held stored.Doc) string
	// Append appends the body of source's copy in target, on one line.
	Append(out []byte, source stored.Doc, target string) ([]byte, error)
	// Same reports whether held's body is as good as that.
	Same(source, held stored.Doc) bool
}

// Merge sends every document where its router says, in the new shape.
type Merge struct {
	Router     Router
	Converters map[string]*Converter // by source index
}

// Route implements Change.
func (m *Merge) Route(source stored.Doc, _ []stored.Doc) ([]Place, error) {
	place, err := m.Router.Place(source)
	if err != nil || place.Index == "" {
		return nil, err
	}
	return []Place{place}, nil
}

// SourceRouting implements Change.
func (m *Merge) SourceRouting(held stored.Doc) string { return m.Router.Return(held, nil).Routing }

// Append implements Change.
func (m *Merge) Append(out []byte, source stored.Doc, _ string) ([]byte, error) {
	return m.Converters[source.Index].Convert(out, source.Source)
}

// Same implements Change.
func (m *Merge) Same(source, held stored.Doc) bool {
	converter := m.Converters[source.Index]
	converted, err := converter.Convert(nil, source.Source)
	return err == nil && converter.Same(string(converted), held.Source)
}

// Unmerge is the inverse of a Merge. A document returns to the index that has it, in the old shape.
type Unmerge struct {
	Merge *Merge
	Into  string // the index for new documents; "" if there is no telling
	// Piped reports whether an index has a final pipeline, which a write cannot skip.
	Piped func(index string) bool
}

// Route implements Change.
func (u Unmerge) Route(source stored.Doc, held []stored.Doc) ([]Place, error) {
	place := u.Merge.Router.Return(source, held)
	if place.Index = cmp.Or(place.Index, u.Into); place.Index == "" {
		return nil, errors.New("it is new, and the alias had no write index; name an old index with --into")
	}
	return []Place{place}, nil
}

// SourceRouting implements Change.
func (u Unmerge) SourceRouting(held stored.Doc) string {
	place, _ := u.Merge.Router.Place(held) // one without a place was never copied
	return place.Routing
}

// Append implements Change.
func (u Unmerge) Append(out []byte, source stored.Doc, target string) ([]byte, error) {
	if u.Piped(target) {
		return out, fmt.Errorf("the final pipeline of %s would change it again; unset that for the rollback", target)
	}
	reverted, err := u.Merge.Converters[target].Revert(source.Source)
	return append(out, reverted...), err
}

// Same implements Change. A document that has not changed since the merge needs no inverse, and may have none.
func (u Unmerge) Same(source, held stored.Doc) bool {
	if u.Merge.Same(held, source) {
		return true
	}
	reverted, err := u.Merge.Converters[held.Index].Revert(source.Source)
	return err == nil && reverted == held.Source
}

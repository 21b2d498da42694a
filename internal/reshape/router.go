package reshape

import "esctl/internal/stored"

// Place is where a document is stored.
type Place struct{ Index, Routing string }

// Holding is doc as it is at the place, but for its index, which still says where it came from.
func (p Place) Holding(doc stored.Doc) stored.Doc {
	doc.Routing = p.Routing
	return doc
}

// Router says where documents go. It is safe for concurrent use.
type Router interface {
	// Place is where a source's document is copied to, or zero if it is not copied. An error refuses the document.
	Place(source stored.Doc) (Place, error)
	// Return is where a target's document goes in a rollback. held is what the old indices have under its id.
	// With no index, it goes where new documents do.
	Return(copied stored.Doc, held []stored.Doc) Place
}

// AllTo routes every document to the index of that name, with the routing that it has.
type AllTo string

// Place implements Router.
func (index AllTo) Place(source stored.Doc) (Place, error) {
	return Place{string(index), source.Routing}, nil
}

// Return implements Router.
func (AllTo) Return(copied stored.Doc, held []stored.Doc) Place {
	if len(held) == 0 {
		return Place{Routing: copied.Routing}
	}
	return Place{held[0].Index, copied.Routing}
}

package reshape

import (
	"fmt"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// place is one attribute object in a converted document.
type place struct {
	bag    *bag
	holder *jsontree.Node
	key    string
	// way has the keys that lead from the root to holder, unless inArray.
	way     []string
	inArray bool
}

func (p place) value() *jsontree.Node { return p.holder.Get(p.key) }

func (p place) entries() (entries []*jsontree.Node) {
	if p.bag.List == "" {
		return p.value().List()
	}
	for _, object := range p.value().List() {
		entries = append(entries, object.Get(p.bag.List).List()...)
	}
	return entries
}

func (c *Converter) parseConverted(document string) (*jsontree.Node, []place, error) {
	tree, err := jsontree.Parse([]byte(document))
	if err != nil {
		return nil, nil, err
	}
	places, err := c.places(tree)
	return tree, places, err
}

// places finds the attribute objects, and refuses a document that has entries anywhere else.
func (c *Converter) places(document *jsontree.Node) (found []place, err error) {
	var visit func(at place, path string)
	visit = func(at place, path string) {
		for _, item := range at.holder.Items {
			visit(place{holder: item, inArray: true}, path)
		}
		for key, value := range at.holder.All() {
			below := mapping.Join(path, fieldName(key))
			for _, b := range c.bags {
				if p := (place{b, at.holder, key, at.way, at.inArray}); below == b.Field {
					found = append(found, p)
					if stray := p.strayKey(); stray != "" {
						err = fmt.Errorf("%s.%s is not an entry", below, stray)
					}
				} else if mapping.IsBelow(below, b.Field) {
					err = fmt.Errorf("the dotted key %s reaches into the entries", below)
				}
			}
			if c.aboveBags[below] {
				visit(place{holder: value, way: append(slices.Clip(at.way), key), inArray: at.inArray}, below)
			}
		}
	}
	visit(place{holder: document}, "")
	return found, err
}

// strayKey is a key beside the entries and the flat copies, such as the dotted flat.color, or "".
func (p place) strayKey() string {
	for _, object := range p.value().List() {
		for key := range object.All() {
			if p.bag.List != "" && key != p.bag.List && key != p.bag.Flat {
				return key
			}
		}
	}
	return ""
}

package reshape

import (
	"iter"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// Unmapped yields the path and value of each attribute that a converted document keeps without
// indexing it. Attributes that hold nothing are left out.
func (c *Converter) Unmapped(document string) iter.Seq2[string, *jsontree.Node] {
	return func(yield func(string, *jsontree.Node) bool) {
		if !strings.Contains(document, UnmappedSlot) {
			return
		}
		tree, _ := jsontree.Parse([]byte(document)) // a converted document is valid
		places, _ := c.places(tree)
		for _, p := range places {
			for _, e := range p.entries() {
				if value := e.Get(UnmappedSlot); value != nil && !p.bag.unindexed(e.Get(NameKey).Text(), value, yield) {
					return
				}
			}
		}
	}
}

// unindexed yields a kept value and then, if it is the original of an array of objects, what in it has no entry.
func (b *bag) unindexed(name string, value *jsontree.Node, yield func(string, *jsontree.Node) bool) bool {
	if holdsNothing(value) || value.Is(jsontree.Object) && value.Len() == 0 {
		return true
	}
	if !yield(b.OldPath(name), value) {
		return false
	}
	if !b.objects[name] {
		return true
	}
	for _, item := range value.Items {
		if !b.unindexed(name, item, yield) {
			return false
		}
	}
	for key, child := range value.All() {
		if below := mapping.Join(name, fieldName(key)); b.slots[below] == "" && !b.unindexed(below, child, yield) {
			return false
		}
	}
	return true
}

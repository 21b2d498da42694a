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
		if tree, err := jsontree.Parse([]byte(document)); err == nil {
			c.unmapped(tree, "", yield)
		}
	}
}

func (c *Converter) unmapped(node *jsontree.Node, path string, yield func(string, *jsontree.Node) bool) bool {
	for _, item := range node.List() {
		if path != "" && !c.aboveBags[path] {
			if value := item.Get(UnmappedSlot); value != nil && !c.bagAt(path).unindexed(item.Get(NameKey).Text(), value, yield) {
				return false
			}
			continue
		}
		for key, value := range item.All() {
			if below := mapping.Join(path, fieldName(key)); (c.aboveBags[below] || c.bagAt(below) != nil) && !c.unmapped(value, below, yield) {
				return false
			}
		}
	}
	return true
}

// unindexed yields a kept value and then, if it is the original of an array of objects, what in it has no entry.
func (b *bag) unindexed(name string, value *jsontree.Node, yield func(string, *jsontree.Node) bool) bool {
	if holdsNothing(value) || value.Is(jsontree.Object) && value.Len() == 0 {
		return true
	}
	if !yield(strings.TrimSuffix(mapping.Join(b.field, name), "."), value) {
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

func (c *Converter) bagAt(path string) *bag {
	for _, b := range c.bags {
		if b.field == path {
			return b
		}
	}
	return nil
}

package reshape

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// Same reports whether two converted documents hold the same. They may differ in the slot of an entry
// with no value, because null and [] map no field: a later document decides their slot.
func (c *Converter) Same(a, b string) bool {
	if a == b {
		return true
	}
	normalA, errA := c.withoutEmptySlots(a)
	normalB, errB := c.withoutEmptySlots(b)
	return errA == nil && errB == nil && normalA == normalB
}

func (c *Converter) withoutEmptySlots(document string) (string, error) {
	tree, err := c.rewriteEntries(document, func(entries *jsontree.Node) (*jsontree.Node, error) {
		for _, e := range entries.Items {
			for i, m := range e.Members {
				if holdsNothing(m.Value) {
					e.Members[i].Key = UnmappedSlot
				}
			}
		}
		return entries, nil
	})
	return tree.String(), err
}

func holdsNothing(value *jsontree.Node) bool {
	return value.Is(jsontree.Null) ||
		value.Is(jsontree.Array) && !slices.ContainsFunc(value.Items, func(item *jsontree.Node) bool { return !holdsNothing(item) })
}

// Revert gives a document in the new shape its old one back, or says why it cannot.
func (c *Converter) Revert(document string) (string, error) {
	if c.slims {
		return "", errors.New("the new index lacks fields that the old one needs")
	}
	if len(c.bags) == 0 {
		return string(c.Append(nil, document)), nil
	}
	usedOriginal := false
	tree, err := c.rewriteEntries(document, func(entries *jsontree.Node) (*jsontree.Node, error) {
		flat, original, err := flatten(entries)
		usedOriginal = usedOriginal || original
		return flat, err
	})
	if err != nil {
		return "", err
	}
	if usedOriginal && !c.Same(string(c.Append(nil, tree.String())), document) {
		return "", fmt.Errorf("its entries no longer agree with the original kept in %s", UnmappedSlot)
	}
	return tree.String(), nil
}

// rewriteEntries parses a converted document and replaces each list of entries in it.
func (c *Converter) rewriteEntries(document string, replace func(*jsontree.Node) (*jsontree.Node, error)) (*jsontree.Node, error) {
	var visit func(node *jsontree.Node, path string) (*jsontree.Node, error)
	visit = func(node *jsontree.Node, path string) (_ *jsontree.Node, err error) {
		for _, b := range c.bags {
			if path == b.field && !node.Is(jsontree.Null) {
				return replace(jsontree.NewArray(node.List()...))
			} else if mapping.IsBelow(path, b.field) {
				return nil, fmt.Errorf("the dotted key %s reaches into the entries", path)
			}
		}
		if path != "" && !c.aboveBags[path] {
			return node, nil
		}
		for i := 0; i < len(node.Items) && err == nil; i++ {
			node.Items[i], err = visit(node.Items[i], path)
		}
		for i := 0; i < len(node.Members) && err == nil; i++ {
			node.Members[i].Value, err = visit(node.Members[i].Value, mapping.Join(path, fieldName(node.Members[i].Key)))
		}
		return node, err
	}
	tree, err := jsontree.Parse([]byte(document))
	if err != nil {
		return nil, err
	}
	return visit(tree, "")
}

// flatten turns entries back into an attribute object, and reports whether a kept original stood in
// for the entries below it.
func flatten(entries *jsontree.Node) (flat *jsontree.Node, usedOriginal bool, err error) {
	originals := map[string]bool{}
	for _, e := range entries.Items {
		if e.Len() != 2 || !e.Get(NameKey).Is(jsontree.String) {
			return nil, false, fmt.Errorf("the entry %.80s is not one name with one value", e.String())
		}
		if original := e.Get(UnmappedSlot); original.Is(jsontree.Array) && original.Len() > 0 {
			originals[e.Get(NameKey).Text()] = true
		}
	}
	flat = jsontree.NewObject()
	for _, e := range entries.Items {
		name := e.Get(NameKey).Text()
		value := e.Members[slices.IndexFunc(e.Members, func(m jsontree.Member) bool { return m.Key != NameKey })].Value
		switch {
		case name == "" && e.Get(UnmappedSlot).Is(jsontree.Object): // an attribute whose own name is empty
			flat.Members = append(flat.Members, value.Members...)
		case name == "" && (originals[""] || e.Get(UnmappedSlot) != nil):
			return value, true, nil
		case name != "" && (originals[""] || within(originals, mapping.Parent(name))):
			usedOriginal = true
		default:
			place(flat, name, value)
		}
	}
	return flat, usedOriginal, nil
}

// place puts value at a dotted name, making the objects on the way.
func place(object *jsontree.Node, name string, value *jsontree.Node) {
	first, rest, dotted := strings.Cut(name, ".")
	if next := object.Get(first); dotted && (next == nil || next.Is(jsontree.Object)) {
		place(object.Ensure(first), rest, value)
		return
	}
	if earlier := object.Get(name); earlier != nil {
		value = jsontree.NewArray(earlier, value)
	}
	object.Set(name, value)
}

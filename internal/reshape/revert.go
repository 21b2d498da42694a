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
// with no value, and in its flat copy, because null and [] map no field: a later document decides their slot.
func (c *Converter) Same(a, b string) bool {
	if a == b {
		return true
	}
	normalA, errA := c.withoutEmptySlots(a)
	normalB, errB := c.withoutEmptySlots(b)
	return errA == nil && errB == nil && normalA == normalB
}

func (c *Converter) withoutEmptySlots(document string) (string, error) {
	tree, places, err := c.parseConverted(document)
	for _, p := range places {
		for _, e := range p.entries() {
			for i, m := range e.Members {
				if holdsNothing(m.Value) {
					e.Members[i].Key = UnmappedSlot
				}
			}
		}
		if copies := p.value().Get(p.bag.Flat); copies != nil {
			copies.Members = slices.DeleteFunc(copies.Members, func(m jsontree.Member) bool { return holdsNothing(m.Value) })
			if copies.Len() == 0 {
				p.value().Delete(p.bag.Flat)
			}
		}
	}
	if err != nil {
		return "", err
	}
	return tree.String(), nil
}

func holdsNothing(value *jsontree.Node) bool {
	return value.Is(jsontree.Null) ||
		value.Is(jsontree.Array) && !slices.ContainsFunc(value.Items, func(item *jsontree.Node) bool { return !holdsNothing(item) })
}

// revertShape is the inverse of Append.
func (c *Converter) revertShape(document string) (string, error) {
	if c.slims {
		return "", errors.New("the new index lacks fields that the old one needs")
	}
	if len(c.bags) == 0 {
		return string(c.Append(nil, document)), nil
	}
	tree, places, err := c.parseConverted(document)
	if err != nil {
		return "", err
	}
	usedOriginal := false
	for _, p := range places {
		original, err := p.revert()
		if err != nil {
			return "", err
		}
		usedOriginal = usedOriginal || original
	}
	if usedOriginal && !c.Same(string(c.Append(nil, tree.String())), document) {
		return "", fmt.Errorf("its entries no longer agree with the original kept in %s", UnmappedSlot)
	}
	return tree.String(), nil
}

// revert puts the attributes back where they were, and reports whether that took a kept original.
func (p place) revert() (usedOriginal bool, err error) {
	entries := p.entries()
	flat, usedOriginal, err := flatten(entries)
	if err == nil {
		err = p.checkFlatCopies(entries)
	}
	switch {
	case err != nil:
		return false, err
	case p.bag.gathers():
		return usedOriginal, p.scatter(flat)
	case len(entries) > 0 || p.value().Is(jsontree.Object) || p.bag.List == "" && !p.value().Is(jsontree.Null):
		p.holder.Set(p.key, flat)
	case p.value().Len() > 0:
		p.holder.Set(p.key, jsontree.NewArray())
	}
	return usedOriginal, nil
}

// scatter puts gathered attributes in the place of their object.
func (p place) scatter(flat *jsontree.Node) error {
	if !flat.Is(jsontree.Object) {
		return fmt.Errorf("an entry of %s has no name", p.bag.Field)
	}
	for i, m := range flat.Members {
		key := mapping.Join(mapping.Parent(p.key), m.Key)
		if p.holder.Get(key) != nil {
			return fmt.Errorf("%s is both an entry and a field of its own", p.bag.OldPath(m.Key))
		}
		flat.Members[i].Key = key
	}
	at := slices.IndexFunc(p.holder.Members, func(m jsontree.Member) bool { return m.Key == p.key })
	p.holder.Members = slices.Replace(p.holder.Members, at, at+1, flat.Members...)
	return nil
}

// checkFlatCopies refuses a copy that says something else than the entries, since only those are carried back.
func (p place) checkFlatCopies(entries []*jsontree.Node) error {
	var check func(name string, value *jsontree.Node) error
	check = func(name string, value *jsontree.Node) error {
		at := slices.IndexFunc(entries, func(e *jsontree.Node) bool { return e.Get(NameKey).Text() == name })
		switch {
		case at >= 0 && entryValue(entries[at]).Canonical() == value.Canonical(), at < 0 && holdsNothing(value):
			return nil
		case !value.Is(jsontree.Object):
			return fmt.Errorf("%s does not agree with its entry", p.bag.flatPath(name))
		}
		for key, child := range value.All() {
			if err := check(mapping.Join(name, key), child); err != nil {
				return err
			}
		}
		return nil
	}
	for _, object := range p.value().List() {
		if copies := object.Get(p.bag.Flat); copies != nil && p.bag.Flat != "" {
			if err := check("", copies); err != nil {
				return err
			}
		}
	}
	return nil
}

func entryValue(e *jsontree.Node) *jsontree.Node {
	return e.Members[slices.IndexFunc(e.Members, func(m jsontree.Member) bool { return m.Key != NameKey })].Value
}

// flatten turns entries back into an attribute object, and reports whether a kept original stood in
// for the entries below it.
func flatten(entries []*jsontree.Node) (flat *jsontree.Node, usedOriginal bool, err error) {
	originals := fieldSet{paths: map[string]bool{}}
	for _, e := range entries {
		if e.Len() != 2 || !e.Get(NameKey).Is(jsontree.String) {
			return nil, false, fmt.Errorf("the entry %.80s is not one name with one value", e.String())
		}
		if original := e.Get(UnmappedSlot); original.Is(jsontree.Array) && original.Len() > 0 {
			originals.paths[e.Get(NameKey).Text()] = true
		}
	}
	flat = jsontree.NewObject()
	for _, e := range entries {
		name, value := e.Get(NameKey).Text(), entryValue(e)
		switch {
		case name == "" && e.Get(UnmappedSlot).Is(jsontree.Object): // an attribute whose own name is empty
			flat.Members = append(flat.Members, value.Members...)
		case name == "" && (originals.paths[""] || e.Get(UnmappedSlot) != nil):
			return value, true, nil
		case name != "" && (originals.paths[""] || originals.holds(mapping.Parent(name))):
			usedOriginal = true
		default:
			put(flat, name, value)
		}
	}
	return flat, usedOriginal, nil
}

// put puts value at a dotted name, making the objects on the way.
func put(object *jsontree.Node, name string, value *jsontree.Node) {
	first, rest, dotted := strings.Cut(name, ".")
	if next := object.Get(first); dotted && (next == nil || next.Is(jsontree.Object)) {
		put(object.Ensure(first), rest, value)
		return
	}
	if earlier := object.Get(name); earlier != nil {
		value = jsontree.NewArray(earlier, value)
	}
	object.Set(name, value)
}

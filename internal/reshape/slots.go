package reshape

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

const (
	// NameKey holds an entry's attribute name.
	NameKey = "name"
	// UnmappedSlot keeps values that the source stored but did not index. It also keeps the original of
	// an array of objects, whose grouping the entries for its leaves cannot show.
	UnmappedSlot = "value_unmapped"
)

// standardSlots are always there, so that writers have a place for whatever dynamic mapping would make.
var standardSlots = []string{
	`{"type":"keyword"}`, `{"type":"long"}`, `{"type":"double"}`, `{"type":"float"}`, `{"type":"boolean"}`, `{"type":"date"}`,
	`{"type":"text","fields":{"keyword":{"type":"keyword","ignore_above":256}}}`,
}

// planSlots names a slot for each distinct definition of an attribute. The most used definition of a type
// gets the plain name, such as value_date, and the others a number.
func planSlots(attributes []mapping.Field) map[string]*jsontree.Node {
	uses, definitions := map[string]int{}, map[string]*jsontree.Node{}
	for _, leaf := range attributes {
		if !leaf.IsObject() && unfitForSlot(leaf) == "" {
			definition := slotDefinition(leaf.Definition)
			key := definition.Canonical()
			uses[key]++
			definitions[key] = definition
		}
	}
	slots := map[string]*jsontree.Node{}
	mostUsedFirst := func(a, b string) int { return cmp.Or(uses[b]-uses[a], len(a)-len(b), cmp.Compare(a, b)) }
	for _, key := range slices.SortedFunc(maps.Keys(uses), mostUsedFirst) {
		name := plainSlot(definitions[key])
		for n := 2; slots[name] != nil; n++ {
			name = fmt.Sprintf("%s_%d", plainSlot(definitions[key]), n)
		}
		slots[name] = definitions[key]
	}
	for _, text := range standardSlots {
		definition, _ := jsontree.Parse([]byte(text)) // constants
		if name := plainSlot(definition); slots[name] == nil {
			slots[name] = definition
		}
	}
	return slots
}

func plainSlot(definition *jsontree.Node) string { return "value_" + definition.Get("type").Text() }

// SlotNamer names the slot for each leaf's definition. One that appeared after the plan was made is named by
// its checksum, so that every run agrees on the name without storing it, unless it only adds to a planned one.
func (n Nest) SlotNamer() func(*jsontree.Node) string {
	planned := map[string]string{}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(n.Slots))) {
		planned[n.Slots[name].Canonical()] = name
	}
	seen := map[string]string{}
	return func(definition *jsontree.Node) string {
		text := definition.String()
		if seen[text] == "" {
			slot := slotDefinition(definition)
			key := slot.Canonical()
			seen[text] = cmp.Or(planned[key], n.extendedSlot(slot), fmt.Sprintf("%s_%08x", plainSlot(slot), crc32.ChecksumIEEE([]byte(key))))
		}
		return seen[text]
	}
}

// SlotSet is the planned slots and what some attributes add to them.
type SlotSet struct {
	name         func(*jsontree.Node) string
	planned, all map[string]*jsontree.Node
}

// NewSlots starts a set with the planned slots.
func (n Nest) NewSlots() SlotSet {
	set := SlotSet{name: n.SlotNamer(), planned: n.Slots, all: map[string]*jsontree.Node{}}
	for slot, definition := range n.Slots {
		set.all[slot] = definition.Clone()
	}
	return set
}

// Add makes room for an attribute's definition, and returns its slot.
func (s SlotSet) Add(definition *jsontree.Node) string {
	slot := s.name(definition)
	if s.all[slot] == nil {
		s.all[slot] = slotDefinition(definition)
	}
	for key, multiField := range definition.Get("fields").All() {
		if s.all[slot].Get("fields", key) == nil {
			s.all[slot].Ensure("fields").Set(key, multiField.Clone())
		}
	}
	return slot
}

// Unplanned are the slots that are new, or have gained multi-fields.
func (s SlotSet) Unplanned() map[string]*jsontree.Node {
	later := maps.Clone(s.all)
	maps.DeleteFunc(later, func(slot string, definition *jsontree.Node) bool {
		return definition.Canonical() == s.planned[slot].Canonical()
	})
	return later
}

// extendedSlot finds the planned slot to which definition only adds multi-fields. An attribute that gains one stays
// where rewritten searches and new writers expect it, provided that the slot's other attributes fit the addition.
func (n Nest) extendedSlot(definition *jsontree.Node) (closest string) {
	if n.List == "" { // a migration that began under a version 1 plan has used the checksum
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(n.Slots)) {
		had, before := n.Slots[name].Get("fields"), definition.Clone()
		for key, multiField := range definition.Get("fields").All() {
			if kind := multiField.Get("type").Text(); had.Get(key) == nil && (kind == "text" || kind == "keyword") {
				before.Get("fields").Delete(key)
			}
		}
		if before.Get("fields").Len() == 0 {
			before.Delete("fields")
		}
		if before.Canonical() == n.Slots[name].Canonical() && (closest == "" || had.Len() > n.Slots[closest].Get("fields").Len()) {
			closest = name
		}
	}
	return closest
}

// slotDefinition is a leaf's definition without what makes no difference to a search.
func slotDefinition(definition *jsontree.Node) *jsontree.Node {
	slot := definition.Clone()
	slot.Delete("meta")
	if isWholeNumber(slot) && slot.Get("ignore_malformed").Text() != "true" {
		slot.Set("type", jsontree.NewString("long"))
	}
	return slot
}

func isWholeNumber(definition *jsontree.Node) bool {
	return slices.Contains([]string{"byte", "short", "integer", "long"}, definition.Get("type").Text())
}

// unfitForSlot says why a field cannot be an attribute, or "" if it can.
func unfitForSlot(field mapping.Field) string {
	switch field.Type() {
	case "nested":
		return "it is nested itself"
	case "alias", "join", "percolator", "constant_keyword", "passthrough", "semantic_text", "semantic":
		return fmt.Sprintf("a field of type %s cannot be stored in a name/value entry", field.Type())
	}
	if field.Definition.Get("script") != nil {
		return "a script computes it"
	}
	return ""
}

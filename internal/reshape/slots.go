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

// Nest is one attribute object and the slots for its values.
type Nest struct {
	Field string `yaml:"field" json:"field"`
	// Slots gives, for each slot, the source definition that it takes.
	Slots map[string]*jsontree.Node `yaml:"slots" json:"slots"`
}

// standardSlots are always there, so that writers have a place for whatever dynamic mapping would make.
var standardSlots = []string{
	`{"type":"keyword"}`, `{"type":"long"}`, `{"type":"double"}`, `{"type":"float"}`, `{"type":"boolean"}`, `{"type":"date"}`,
	`{"type":"text","fields":{"keyword":{"type":"keyword","ignore_above":256}}}`,
}

// NewNest names a slot for each distinct definition below field. The most used definition of a type
// gets the plain name, such as value_date, and the others a number.
func NewNest(field string, mappings []*jsontree.Node) Nest {
	uses, definitions := map[string]int{}, map[string]*jsontree.Node{}
	for _, root := range mappings {
		for leaf := range mapping.Fields(mapping.Find(root, field)) {
			if !leaf.IsObject() && unfitForSlot(leaf) == "" {
				definition := slotDefinition(leaf.Definition)
				key := definition.Canonical()
				uses[key]++
				definitions[key] = definition
			}
		}
	}
	nest := Nest{Field: field, Slots: map[string]*jsontree.Node{}}
	mostUsedFirst := func(a, b string) int { return cmp.Or(uses[b]-uses[a], len(a)-len(b), cmp.Compare(a, b)) }
	for _, key := range slices.SortedFunc(maps.Keys(uses), mostUsedFirst) {
		name := plainSlot(definitions[key])
		for n := 2; nest.Slots[name] != nil; n++ {
			name = fmt.Sprintf("%s_%d", plainSlot(definitions[key]), n)
		}
		nest.Slots[name] = definitions[key]
	}
	for _, text := range standardSlots {
		definition, _ := jsontree.Parse([]byte(text)) // constants
		if name := plainSlot(definition); nest.Slots[name] == nil {
			nest.Slots[name] = definition
		}
	}
	return nest
}

func plainSlot(definition *jsontree.Node) string { return "value_" + definition.Get("type").Text() }

// SlotNamer names the slot for each leaf's definition. One that appeared after the plan was made is named by
// its checksum, so that every run agrees on the name without storing it.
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
			seen[text] = cmp.Or(planned[key], fmt.Sprintf("%s_%08x", plainSlot(slot), crc32.ChecksumIEEE([]byte(key))))
		}
		return seen[text]
	}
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
		return fmt.Sprintf("a field of type %s has no equal in a name/value entry", field.Type())
	}
	if field.Definition.Get("script") != nil {
		return "a script computes it"
	}
	return ""
}

package reshape

import (
	"maps"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// Missing is an update that adds what have lacks of the wanted mapping, or nil if it lacks nothing.
// What both define is left as have defines it.
func Missing(have, wanted *jsontree.Node) *jsontree.Node {
	update := jsontree.NewObject()
	for _, section := range []string{"properties", "fields", "runtime", "derived"} {
		present := maps.Collect(have.Get(section).All())
		for name, definition := range wanted.Get(section).All() {
			if existing := present[name]; existing != nil {
				if definition = extend(existing, definition); definition == nil {
					continue
				}
			}
			added := update.Ensure(section)
			added.Members = append(added.Members, jsontree.Member{Key: name, Value: definition})
		}
	}
	templates := have.Get("dynamic_templates").List()
	for _, named := range wanted.Get("dynamic_templates").List() {
		if !slices.ContainsFunc(templates, func(held *jsontree.Node) bool { return held.Get(named.Members[0].Key) != nil }) {
			templates = append(slices.Clone(templates), named)
			update.Set("dynamic_templates", jsontree.NewArray(templates...)) // an update replaces the list
		}
	}
	if update.Len() == 0 {
		return nil
	}
	return update
}

// extend restates a field with what it lacks; the server would read a parameter left out as changed.
func extend(existing, wanted *jsontree.Node) *jsontree.Node {
	below := Missing(existing, wanted)
	if below == nil || (mapping.Field{Definition: existing}).IsObject() != (mapping.Field{Definition: wanted}).IsObject() {
		return nil
	}
	extended := existing.Clone()
	if added := below.Get("properties"); added != nil {
		extended.Set("properties", added)
	}
	for name, multiField := range below.Get("fields").All() {
		extended.Ensure("fields").Set(name, multiField)
	}
	return extended
}

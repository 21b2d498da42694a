package translate

import (
	"slices"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping/schema"
)

func (t *translator) dynamicTemplates() {
	list := t.Mappings.Get("dynamic_templates")
	if list == nil {
		return
	}
	list.Items = slices.DeleteFunc(list.Items, func(item *jsontree.Node) bool {
		for name, rule := range item.All() {
			at := place{fact: "mapping:dynamic_templates." + name, label: "the dynamic template " + name, inTemplate: true}
			if why := t.unfitRule(rule); why != "" {
				t.note(Loss, at.fact, "%s takes no dynamic template %s, so %s is left out. New fields that it would match are mapped in another way.", t.To, why, name).
					Way = "You can write one in its place, in a file for --mapping."
				return true
			}
			if definition := rule.Get("mapping"); definition.Is(jsontree.Object) {
				t.field(definition, at)
			}
		}
		return false
	})
}

// unfitRule says what To does not take in a dynamic template's conditions, or returns "".
func (t *translator) unfitRule(rule *jsontree.Node) string {
	for key, value := range rule.All() {
		switch takesList := t.To.Since(engine.Elasticsearch, 8, 13) || t.To.Since(engine.Elasticsearch, 8, 9) && key != "match_mapping_type"; {
		case !t.takes("dynamic_template", key, value):
			return "with " + key
		case value.Is(jsontree.Array) && !takesList: // an older parser takes it for one odd pattern
			return "with a list for " + key
		}
	}
	if rule.Get("match") == nil && rule.Get("path_match") == nil && rule.Get("match_mapping_type") == nil && !t.To.Since(engine.Elasticsearch, 7, 13) {
		return "without a condition"
	}
	return ""
}

// untypedParameters handles a definition whose type is that of the value. A parameter goes if none of those types has it on To.
func (t *translator) untypedParameters(definition *jsontree.Node, at place) {
	definition.Members = slices.DeleteFunc(definition.Members, func(m jsontree.Member) bool {
		var on engine.Set
		for _, kind := range []string{"text", "keyword", "long", "boolean", "date", "object"} {
			on = on.Or(schema.Named(kind).On(m.Key))
		}
		foreign := !on.Empty() && !on.Meets(engine.Only(t.To))
		if foreign {
			t.dropped(m, at)
		}
		return foreign
	})
}

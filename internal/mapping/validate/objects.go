package validate

import (
	"cmp"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// objects checks what an object demands of the fields below it, and of other objects.
func (c *checker) objects() {
	priorities := map[string]string{}
	flatBy := map[string]string{} // for an object that takes names literally, the one that makes it so
	if c.Root.Get("subobjects").Text() == "false" {
		flatBy[""] = "the root"
	}
	for field := range mapping.Fields(c.Root) {
		definition := field.Definition
		if !field.IsObject() {
			c.leafInPlace(field)
			continue
		}
		var holder string
		for parent := field.Path; parent != "" && holder == "" && len(flatBy) > 0; {
			parent = mapping.Parent(parent)
			holder = flatBy[parent]
		}
		if definition.Get("subobjects").Text() == "false" || field.Type() == "passthrough" {
			flatBy[field.Path] = quoted(field.Path)
		}
		switch priority := definition.Get("priority"); {
		case !c.Target.Meets(esSince(8, 3)):
		case holder != "" && (field.Type() == "nested" || c.only(esBefore(8, 14)) && field.Type() == "object"):
			c.conflict(definition, field.Path, "cannot be %s, since %s has no subobjects", field.Type(), holder)
		case holder != "" && field.Type() == "object":
			c.dissolved(field, holder)
		case field.Type() != "passthrough" || priority == nil && !c.only(esSince(8, 15)):
		case priority == nil:
			c.report(InvalidField, definition.Pos, field.Path, `The pass-through object %q needs a "priority".`, field.Path).fix(`"priority": %d`, 10*(len(priorities)+1))
		case priorities[priority.Text()] != "":
			c.conflict(priority, field.Path, "has the same priority as the pass-through object %q", priorities[priority.Text()])
		default:
			priorities[priority.Text()] = field.Path
		}
	}
}

// dissolved checks an object that becomes part of its fields' names, and so can have no settings of its own.
func (c *checker) dissolved(object mapping.Field, holder string) {
	definition := object.Definition
	dynamic := definition.Get("dynamic")
	switch {
	case dynamic != nil && !strings.EqualFold(dynamic.Text(), cmp.Or(c.dynamicAround(object.Path), "true")):
		c.conflict(dynamic, object.Path, "cannot have its own dynamic, since %s has no subobjects", holder)
	case definition.Get("enabled").Text() == "false":
		c.conflict(definition.Get("enabled"), object.Path, "cannot be disabled, since %s has no subobjects", holder)
	case definition.Get("subobjects").Text() == "true":
		c.conflict(definition.Get("subobjects"), object.Path, "cannot have subobjects, since %s has none", holder)
	}
}

// leafInPlace checks a field against the rest of the composed template.
func (c *checker) leafInPlace(field mapping.Field) {
	if field.Definition.Len() < 2 {
		return
	}
	if dimension := field.Definition.Get("time_series_dimension"); dimension.Text() == "true" && c.nestedScope(field.Path) != "" && c.only(esSince(8, 0)) {
		c.conflict(dimension, field.Path, "is in a nested object, so it cannot be a dimension")
	}
	if field.Type() == "knn_vector" {
		c.knnSetting(field)
	}
	for _, context := range field.Definition.Get("contexts").List() {
		if path := context.Get("path"); path != nil && context.Get("type").Text() == "geo" && c.field(path.Text()).Get("type").Text() != "geo_point" {
			c.conflict(path, field.Path, "takes a geo context from %q, which is not mapped as a geo_point", path.Text())
		}
	}
}

func (c *checker) contexts(contexts *jsontree.Node, path string) {
	for _, context := range contexts.List() {
		kind := context.Get("type")
		if context.Get("name") == nil || !slices.Contains([]string{"category", "geo", "CATEGORY", "GEO"}, kind.Text()) {
			c.conflict(cmp.Or(kind, context), path, `needs a "name" in each context, and the "type" category or geo`)
		}
	}
}

// runtimeField checks a field that a script, or _source, supplies at search time.
func (c *checker) runtimeField(field jsontree.Member) {
	name := field.Value.Get("type")
	switch {
	case name == nil && !field.Value.Is(jsontree.Null):
		c.report(InvalidField, field.Pos, field.Key, "The runtime field %q has no type.", field.Key).fix(`"type": "keyword"`)
	case name == nil || !c.runtimeType(name, field.Key):
	case name.Text() == "composite":
		c.require(field, field.Key, "script", `{"source": "..."}`)
	case name.Text() == "lookup":
		c.require(field, field.Key, "target_index", `"other-index"`)
	case name.Text() == "date":
		c.members(field.Value, "runtime_date", " of a runtime field", field.Key)
		c.dateFormat(field.Value.Get("format"), field.Key)
	default:
		c.members(field.Value, "runtime_field", " of a runtime field", field.Key)
	}
}

package lint

import (
	"slices"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/mapping/schema"
)

// recognizer tells what a document is from its shape alone.
type recognizer struct {
	name string // of the file
	// sure says that the user named the file, so a poor likeness is a broken template, not something else.
	sure bool
}

// recognize returns the templates, pipelines and searches in a document.
func (r recognizer) recognize(doc *jsontree.Node) (found []*mapping.Template) {
	for _, list := range []*jsontree.Node{doc, doc.Get("index_templates"), doc.Get("component_templates")} {
		if list.Is(jsontree.Array) {
			for _, item := range list.Items {
				found = append(found, r.recognize(item)...)
			}
		}
	}
	if len(found) > 0 || !doc.Is(jsontree.Object) {
		return found
	}
	for key, kind := range map[string]mapping.Kind{"index_template": mapping.Composable, "component_template": mapping.Component} {
		if body, name := doc.Get(key), doc.Get("name").Text(); body.Is(jsontree.Object) && name != "" {
			return []*mapping.Template{{Name: name, Named: true, Kind: kind, Body: body}}
		}
	}
	if doc.Get("overlapping") != nil && doc.Get("template").Is(jsontree.Object) { // what simulating a template returns
		return []*mapping.Template{{Name: r.name, Kind: mapping.Index, Saved: true, Body: doc.Get("template")}}
	}
	if kind := r.kind(doc); kind != "" {
		return []*mapping.Template{{Name: r.name, Kind: kind, Body: doc}}
	}
	if found = savedByName(doc); found == nil && mapping.IsTyped(doc) && r.isMapping(doc.Members[0].Value) {
		return []*mapping.Template{{Name: r.name, Kind: mapping.Bare, Body: doc}}
	}
	return found
}

func has(doc *jsontree.Node, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return doc.Get(key) != nil })
}

func (r recognizer) kind(doc *jsontree.Node) mapping.Kind {
	inner := doc.Get("template")
	switch {
	case has(doc, "composed_of"), inner.Is(jsontree.Object) && has(doc, "index_patterns"):
		return mapping.Composable
	case has(doc, "index_patterns") && (has(doc, "priority", "data_stream") || !has(doc, "settings", "mappings", "aliases", "order")):
		if r.sure || has(doc, "priority", "data_stream") || mostlyIn(doc, "composable") {
			return mapping.Composable
		}
	case has(doc, "index_patterns"), (inner.Is(jsontree.String) || has(doc, "order", "version")) && r.isBlock(doc):
		return mapping.Legacy
	case r.isBlock(inner) || inner.Is(jsontree.Object) && mostlyIn(doc, "component") && (r.sure || inner.Len() == 0 || mostlyIn(inner, "template")):
		if has(doc, "priority", "data_stream") {
			return mapping.Composable
		}
		return mapping.Component
	case r.isBlock(doc):
		return mapping.Index
	case r.isMapping(doc):
		return mapping.Bare
	case doc.Get("processors").Is(jsontree.Array):
		return pipelineKind
	case isSearch(doc):
		return searchKind
	case (doc.Get("analysis").Is(jsontree.Object) || doc.Get("index").Is(jsontree.Object) || has(doc, "number_of_shards", "index.number_of_shards")) && isSettings(doc):
		return settingsKind
	}
	return ""
}

// settingsKind is a file of index settings with nothing around them.
const settingsKind mapping.Kind = "settings"

// mostlyIn reports whether over half of an object's keys are in a table.
func mostlyIn(object *jsontree.Node, table string) bool {
	known := 0
	for key := range object.All() {
		if !schema.Named(table).On(key).Empty() {
			known++
		}
	}
	return known*2 > object.Len()
}

// isBlock reports whether an object holds an index's mappings, settings or aliases.
func (r recognizer) isBlock(doc *jsontree.Node) bool {
	mappings := doc.Get("mappings")
	if r.sure {
		return has(doc, "mappings", "settings", "aliases")
	}
	return mappings.Is(jsontree.Object) && (mappings.Len() == 0 || has(mappings, "properties") || mostlyIn(mappings, "root") || mapping.IsTyped(mappings)) ||
		isSettings(doc.Get("settings")) ||
		doc.Len() == 1 && doc.Get("aliases").Len() > 0 && !slices.ContainsFunc(doc.Get("aliases").Members, func(m jsontree.Member) bool { return !m.Value.Is(jsontree.Object) }) && doc.Get("aliases").Is(jsontree.Object)
}

func isSettings(object *jsontree.Node) bool {
	settings, known := mapping.ReadSettings(object), 0
	for _, setting := range settings {
		// Words such as mode and format could be any program's settings.
		if len(setting.Key) > len("priority") && schema.Named("settings").On(setting.Key).Meets(engine.Supported()) {
			known++
		}
	}
	return known > 0 && known*3 >= len(settings)
}

// isMapping tells a mapping from a JSON Schema, which has "properties" and "type" too.
func (r recognizer) isMapping(doc *jsontree.Node) bool {
	if has(doc, "$schema", "$id", "$defs", "definitions", "required", "additionalProperties", "title") {
		return false
	}
	if doc.Get("dynamic_templates").Is(jsontree.Array) || r.sure && doc.Get("properties").Is(jsontree.Object) {
		return true
	}
	var ours, theirs, either int // types that only mappings have, that only JSON Schema has, and that both have
	for field := range mapping.Fields(doc) {
		switch field.Definition.Get("type").Text() {
		case "":
		case "string", "number", "array", "null":
			theirs++
		case "object", "integer", "boolean":
			either++
		default:
			ours++
		}
	}
	return !has(doc, "type") && (ours > 0 || either > 0 && theirs == 0 || has(doc, "properties") && has(doc, "dynamic", "_source", "_meta"))
}

func isSearch(doc *jsontree.Node) bool {
	keys := []string{"query", "aggs", "aggregations", "knn", "retriever", "post_filter", "script_fields", "suggest"}
	return !has(doc, "dest", "script") && (slices.ContainsFunc(keys, func(key string) bool { return doc.Get(key).Is(jsontree.Object) }) ||
		doc.Get("size").Is(jsontree.Number) && has(doc, "from", "sort"))
}

// savedByName reads the replies that list things under their names: legacy templates, indices, mappings and pipelines.
func savedByName(doc *jsontree.Node) (found []*mapping.Template) {
	for name, body := range doc.All() {
		t := &mapping.Template{Name: name, Named: true, Body: body}
		switch {
		case body.Is(jsontree.Object) && body.Len() == 0: // elasticdump adds the alias that it was asked for
			continue
		case has(body, "index_patterns") && has(body, "order", "mappings", "settings"):
			t.Kind = mapping.Legacy
		case body.Get("processors").Is(jsontree.Array):
			t.Kind = pipelineKind
		case (recognizer{}).isBlock(body) && has(body, "mappings", "settings"):
			t.Kind, t.Saved = mapping.Index, true
		default:
			return nil
		}
		found = append(found, t)
	}
	return found
}

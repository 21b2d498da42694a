package reshape

import (
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// use is what a mapping or setting does with a field that it names.
type use int

const (
	fills    use = iota // copies values into it
	reads               // needs its values in the same Lucene document
	computes            // takes its name for a runtime or derived field
	runs                // runs a script, which may read any
	governs             // applies to the fields whose paths match
	mentions            // holds a pattern that needs no field to match
	searches            // searches it by default
	sortsOn             // sorts the index on it
)

// reference is one place where a mapping or setting names a field.
type reference struct {
	use    use
	holder string // in words
	field  string // that holds the reference; "" if none does
	name   string // a path, a pattern, or any other name that reaches a field
	script *jsontree.Node
}

// walk shows every reference to a visitor, and puts the names that it returns in the reference's place.
// It is the one list of the places in which the engines name a field.
type walk func(reference) []string

func (visit walk) mapping(root *jsontree.Node) {
	for field := range mapping.Fields(root) {
		visit.definition(field.Path, field.Path, field.Definition)
	}
	for _, section := range []string{"runtime", "derived"} {
		for name, definition := range root.Get(section).All() {
			holder := "the " + section + " field " + name
			visit(reference{use: computes, holder: holder, field: name, name: name})
			visit.definition(holder, name, definition)
		}
	}
	visit.templates(root.Get("dynamic_templates"))
	for _, key := range []string{"includes", "excludes", "recovery_source_includes", "recovery_source_excludes"} {
		visit.names(root.Get("_source"), key, reference{use: mentions, holder: "_source." + key})
	}
	for name, starTree := range root.Get("composite").All() {
		for _, key := range []string{"date_dimension", "ordered_dimensions", "metrics"} {
			for _, item := range starTree.Get("config", key).List() {
				visit.names(item, "name", reference{use: reads, holder: "the star tree " + name})
			}
		}
	}
	grouping := root.Get("context_aware_grouping")
	visit.names(grouping, "fields", reference{use: reads, holder: "context_aware_grouping"})
	visit.script(grouping, reference{holder: "context_aware_grouping"})
}

func (visit walk) definition(holder, field string, definition *jsontree.Node) {
	if definition.Len() < 2 { // only a type, as most have
		return
	}
	visit.names(definition, "copy_to", reference{use: fills, holder: holder, field: field})
	if definition.Get("type").Text() == "alias" {
		visit.names(definition, "path", reference{use: reads, holder: "the field alias " + holder, field: field})
	}
	for _, context := range definition.Get("contexts").List() {
		visit.names(context, "path", reference{use: reads, holder: "the completion context " + context.Get("name").Text() + " of " + holder, field: field})
	}
	for _, key := range []string{"input_field", "prefilter_field"} {
		visit.names(definition, key, reference{use: reads, holder: holder, field: field})
	}
	visit.script(definition, reference{holder: holder, field: field})
	for name, multiField := range definition.Get("fields").All() {
		visit.definition(holder+"."+name, field, multiField)
	}
}

// templates removes those that are left with no path to match.
func (visit walk) templates(list *jsontree.Node) {
	if list == nil {
		return
	}
	list.Items = slices.DeleteFunc(list.Items, func(named *jsontree.Node) bool {
		for name, template := range named.All() {
			holder, hadPaths := "the dynamic template "+name, template.Get("path_match") != nil
			if template.Get("match_pattern").Text() != "regex" {
				visit.names(template, "path_match", reference{use: governs, holder: holder})
				visit.names(template, "path_unmatch", reference{use: mentions, holder: holder})
			}
			if hadPaths && template.Get("path_match") == nil {
				return true
			}
			visit.definition(holder, "", template.Get("mapping"))
			visit.definition(holder, "", template.Get("runtime"))
		}
		return false
	})
}

// fieldSettings are the settings that name fields.
var fieldSettings = []reference{
	{use: sortsOn, holder: sortSetting},
	{use: searches, holder: "index.query.default_field"},
	{use: reads, holder: "index.routing_path"},
	{use: reads, holder: "index.dimensions"},
}

const sortSetting = "index.sort.field"

func (visit walk) settings(settings map[string]*jsontree.Node) {
	for _, r := range fieldSettings {
		if value := settings[r.holder]; value != nil {
			one := jsontree.NewObject().Set(r.holder, value)
			visit.names(one, r.holder, r)
			settings[r.holder] = one.Get(r.holder)
		}
	}
}

func (visit walk) script(holder *jsontree.Node, r reference) {
	if r.use, r.script = runs, holder.Get("script"); r.script != nil {
		visit(r)
	}
}

// names visits the name, or list of names, under key.
func (visit walk) names(holder *jsontree.Node, key string, r reference) {
	value, after := holder.Get(key), jsontree.NewArray()
	changed := false
	for _, item := range value.List() {
		r.name = item.Text()
		names := visit(r)
		changed = changed || len(names) != 1 || names[0] != r.name
		for _, name := range names {
			after.Items = append(after.Items, jsontree.NewString(name))
		}
	}
	switch {
	case !changed:
	case after.Len() == 0:
		holder.Delete(key)
	case after.Len() == 1 && !value.Is(jsontree.Array):
		holder.Set(key, after.Items[0])
	default:
		holder.Set(key, after)
	}
}

package mapping

import (
	"cmp"
	"slices"

	"esctl/internal/jsontree"
)

// Parameters that PUT _mapping may change on what exists. One that is not listed counts as fixed.
var (
	// harmlessParameters change neither what is indexed nor what a search finds.
	harmlessParameters  = []string{"meta", "eager_global_ordinals", "coerce", "ignore_malformed"}
	updatableParameters = slices.Concat(harmlessParameters, []string{
		"ignore_above", "copy_to", "search_analyzer", "search_quote_analyzer", "split_queries_on_whitespace", "fielddata",
		"fielddata_frequency_filter", "dynamic", "date_detection", "numeric_detection", "dynamic_date_formats", "dynamic_templates",
		"_meta", "runtime", "derived",
	})
)

// ChangedParameters lists the parameters in which two definitions differ, leaving aside the fields below them.
// A default that is spelled out is no difference.
func ChangedParameters(before, after *jsontree.Node) (names []string) {
	for _, m := range slices.Concat(before.Members, after.Members) {
		if m.Key != "properties" && m.Key != "fields" && !slices.Contains(names, m.Key) && Parameter(before, m.Key) != Parameter(after, m.Key) {
			names = append(names, m.Key)
		}
	}
	return names
}

// Parameter spells the value of a definition's parameter, or its default, or is "" if it has neither.
func Parameter(definition *jsontree.Node, name string) string {
	switch name {
	case "type":
		return Field{Definition: definition}.Type()
	case "copy_to":
		return spell(definition.Get(name).List())
	}
	return effective(definition, name)
}

// IndexedAlike reports whether two leaves answer searches alike.
func IndexedAlike(a, b *jsontree.Node) bool {
	return !slices.ContainsFunc(ChangedParameters(a, b), func(name string) bool {
		return name != "copy_to" && !slices.Contains(harmlessParameters, name)
	})
}

// Update is a change that an existing index can take.
type Update struct {
	Body *jsontree.Node // for PUT _mapping; nil if nothing changes
	// Stale lists the fields under which existing documents are not indexed as new ones will be.
	Stale []string
}

// UpdateTo is the update that turns one mapping into another, if there is one. mapsAll says that the
// index maps every new field that it is allowed to, rather than ignoring those past its limit.
func UpdateTo(have, want *jsontree.Node, mapsAll bool) (Update, bool) {
	u := updater{possible: true, mapsAll: mapsAll}
	u.Body = u.definition("", cmp.Or(have, jsontree.NewObject()), want, "true")
	slices.Sort(u.Stale)
	u.Stale = slices.Compact(u.Stale)
	return u.Update, u.possible
}

type updater struct {
	Update
	possible, mapsAll bool
}

// definition is what the update must say of a field, or nil for nothing.
func (u *updater) definition(path string, have, want *jsontree.Node, dynamic string) *jsontree.Node {
	changed := ChangedParameters(have, want)
	for _, name := range changed {
		u.possible = u.possible && (slices.Contains(updatableParameters, name) || name == "norms" && Parameter(want, name) == "false")
		switch name {
		case "ignore_above":
			u.Stale = append(u.Stale, path)
		case "copy_to":
			u.copiesChange(have, want)
		}
	}
	// The server reads a parameter that is left out as changed, and a leaf's multi-fields are among them.
	update, section := want.Clone(), "fields"
	isObject := Field{Definition: want}.IsObject()
	if isObject {
		section = "properties"
		update.Delete(section)
	}
	if path == "" { // the root keeps what is left out
		update.Members = slices.DeleteFunc(update.Members, func(m jsontree.Member) bool { return m.Key != "subobjects" && !slices.Contains(changed, m.Key) })
	}
	dynamic = cmp.Or(have.Get("dynamic").Text(), dynamic)
	old, differs := map[string]*jsontree.Node{}, len(changed) > 0
	for name, definition := range have.Get(section).All() {
		old[name] = definition
	}
	for name, definition := range want.Get(section).All() {
		if was := old[name]; was != nil {
			definition = u.definition(Join(path, name), was, definition, dynamic)
		} else {
			u.add(Field{Join(path, name), definition}, !isObject || !u.mapsAll || dynamic == "false" || dynamic == "runtime")
		}
		delete(old, name)
		if differs = differs || definition != nil; definition != nil && isObject {
			update.Ensure(section).Set(name, definition)
		}
	}
	if u.possible = u.possible && len(old) == 0; !differs {
		return nil
	}
	return update
}

// add notes a new field, for which existing documents may hold values.
func (u *updater) add(field Field, held bool) {
	if held && field.Type() != "alias" {
		u.Stale = append(u.Stale, field.Path)
		u.copiesChange(field.Definition)
	}
}

func (u *updater) copiesChange(definitions ...*jsontree.Node) {
	for _, definition := range definitions {
		for _, target := range definition.Get("copy_to").List() {
			u.Stale = append(u.Stale, target.Text())
		}
	}
}

package reshape

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/words"
)

// RefusalTemplate starts the names of the dynamic templates that refuse a gathered attribute in its old place.
const RefusalTemplate = "esctl_refuse_"

// longestName overrides index.mapping.ignore_above for entry names. Lucene takes this many characters of any kind.
const longestName = 8191

func typed(name string) *jsontree.Node {
	return jsontree.NewObject().Set("type", jsontree.NewString(name))
}

func strict(definition *jsontree.Node) *jsontree.Node {
	return definition.Set("dynamic", jsontree.NewString("strict"))
}

// removeAttributes takes the fields that become entries out of a mapping.
func (m *mapper) removeAttributes(root *jsontree.Node, nest Nest) {
	prune(root, "", func(field mapping.Field) bool {
		switch {
		case nest.gathers() && (field.Path == nest.Field || mapping.IsBelow(field.Path, nest.Field)):
			m.refuse("%s cannot gather %s, as the source has a field of that name; choose another with --nest %s",
				nest.Field, words.List(nest.From, 3), words.Command(nest.From[0]+"=NAME"))
		case field.Path == nest.Field && field.Type() != "object":
			m.refuse("%s cannot be nested: it is mapped as %s, not as an object", field.Path, field.Type())
		case field.Path == nest.Field && field.Definition.Get("dynamic").Text() == "runtime":
			m.refuse("%s cannot be nested: dynamic: runtime makes runtime fields of its attributes", field.Path)
		}
		_, moves := nest.Name(field.Path)
		return moves || field.Path == nest.Field
	})
}

// addAttributeObject maps the entries. Everything is strict, so that a write in the old shape is refused
// rather than half understood.
func (m *mapper) addAttributeObject(root *jsontree.Node, nest Nest, attributes []mapping.Field, f *follower) {
	parent := m.objectAt(root, mapping.Parent(nest.Field))
	if parent == nil || parent.Get("enabled").Text() == "false" {
		return
	}
	definition := entriesDefinition(nest, attributes, f)
	if nest.List != "" {
		definition = strict(jsontree.NewObject()).Set("properties", jsontree.NewObject().Set(nest.List, definition))
	}
	if nest.Flat != "" {
		definition.Get("properties").Set(nest.Flat, m.flatDefinition(nest, attributes))
	}
	parent.Ensure("properties").Set(lastKey(nest.Field), definition)
	if nest.gathers() {
		refuseOldPlaces(root, parent, nest, attributes)
	}
}

// fitAttributes lists the leaves that become entries, and refuses what cannot.
func (m *mapper) fitAttributes(nest Nest, source *jsontree.Node) (leaves []mapping.Field) {
	for field := range nest.Attributes(source) {
		path, key := nest.OldPath(field.Path), firstKey(field.Path)
		switch reason := unfitForSlot(field); {
		case !nest.gathers() && key != "" && (key == nest.List || key == nest.Flat):
			m.refuse("the attribute %s is newer than the plan, which uses that key for the new shape; make a new plan", path)
		case m.fate(path, field.IsObject()) == dropped:
		case reason != "":
			m.refuse("%s cannot become an attribute entry: %s; leave it out with --drop %s", path, reason, words.Command(path))
		case !field.IsObject():
			leaves = append(leaves, field)
		}
	}
	return leaves
}

func entriesDefinition(nest Nest, attributes []mapping.Field, f *follower) *jsontree.Node {
	set := nest.NewSlots()
	for _, field := range attributes {
		set.Add(field.Definition)
	}
	slots := set.all
	properties := jsontree.NewObject().Set(NameKey, typed("keyword"))
	if nest.List != "" {
		properties.Get(NameKey).Set("ignore_above", jsontree.NewInt(longestName))
	}
	for _, slot := range slices.Sorted(maps.Keys(slots)) {
		// An attribute with a broken reference is refused by name, so a slot with one serves only those that are left out.
		quiet := follower{router: f.router, source: f.source, lent: f.lent}
		if walk(quiet.follow).definition(slot, nest.Field, slots[slot]); len(quiet.broken) == 0 {
			properties.Set(slot, slots[slot])
		}
	}
	properties.Set(UnmappedSlot, typed("object").Set("enabled", jsontree.NewBool(false)))
	return strict(typed("nested")).Set("properties", properties)
}

// flatDefinition maps the ordinary copies. It takes new fields only if a pattern can ask for them.
func (m *mapper) flatDefinition(nest Nest, attributes []mapping.Field) *jsontree.Node {
	flat := strict(typed("object"))
	if len(m.flat.patterns) > 0 {
		flat.Set("dynamic", jsontree.NewString("true"))
	}
	for _, field := range attributes {
		if m.keepsFlat(nest, nest.OldPath(field.Path)) {
			definition := field.Definition.Clone()
			definition.Delete("copy_to") // the entry does that
			holder := flat
			for key := range strings.SplitSeq(field.Path, ".") {
				holder = holder.Ensure("properties").Ensure(key)
			}
			*holder = *definition
		}
	}
	if flat.Get("properties") != nil { // as the server spells it
		flat.Delete("type")
	}
	return flat
}

// original is the attribute of which the target's field at path is the flat copy, and else path. Users name that in flags.
func (m *mapper) original(path string) string {
	for _, nest := range m.spec.Nest {
		if nest.Flat == "" {
			continue
		}
		if name, isCopy := strings.CutPrefix(path, nest.flatPath("")); isCopy {
			return nest.OldPath(name)
		}
	}
	return path
}

// refuseOldPlaces maps a gathered attribute's old name to a strict object, which takes no value. A template
// does that without a field for each name, except where templates do not apply.
func refuseOldPlaces(root, parent *jsontree.Node, nest Nest, attributes []mapping.Field) {
	if Dynamic(root, nest.Home()) == "false" {
		for _, field := range attributes {
			parent.Get("properties").Set(firstKey(field.Path), strict(typed("object")))
		}
		return
	}
	templates := cmp.Or(root.Get("dynamic_templates"), jsontree.NewArray())
	for _, pattern := range slices.Backward(nest.From) {
		template := jsontree.NewObject().Set("path_match", jsontree.NewString(pattern)).
			Set("path_unmatch", jsontree.NewString(mapping.Join(nest.Home(), "*.*"))).Set("mapping", strict(typed("object")))
		templates.Items = slices.Insert(templates.Items, 0, jsontree.NewObject().Set(RefusalTemplate+pattern, template))
	}
	root.Set("dynamic_templates", templates)
}

// Dynamic is the setting of dynamic that the object at path has or inherits. A disabled object counts as false.
func Dynamic(root *jsontree.Node, path string) string {
	for ; path != ""; path = mapping.Parent(path) {
		object := mapping.Find(root, path)
		if object.Get("enabled").Text() == "false" {
			return "false"
		}
		if dynamic := object.Get("dynamic"); dynamic != nil {
			return dynamic.Text()
		}
	}
	return cmp.Or(root.Get("dynamic").Text(), "true")
}

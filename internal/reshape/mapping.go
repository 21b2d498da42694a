package reshape

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/words"
)

// Mapping is the one mapping that holds the converted documents of all sources, given by index name.
// It refuses whatever would not work in the new shape as it did in the old.
func (s Spec) Mapping(sources map[string]*jsontree.Node) (*jsontree.Node, error) {
	m := mapper{spec: s, selection: s.selection(), problems: map[string]bool{}}
	var parts []part
	for _, index := range slices.Sorted(maps.Keys(sources)) {
		root := sources[index].Clone()
		if root == nil {
			root = jsontree.NewObject()
		}
		m.convertComputed(root)
		m.convertFields(root, "")
		m.dropAttributeTemplates(root)
		parts = append(parts, part{index, root})
	}
	merged := m.mergeObjects("", parts)
	if len(m.problems) == 0 {
		return merged, nil
	}
	problems := slices.Sorted(maps.Keys(m.problems))
	if len(problems) > 10 {
		problems = append(problems[:10], fmt.Sprintf("and %s more", words.Number(len(problems)-10)))
	}
	return nil, errors.New(strings.Join(problems, "\n"))
}

type mapper struct {
	selection
	spec     Spec
	problems map[string]bool
}

func (m *mapper) refuse(format string, args ...any) { m.problems[fmt.Sprintf(format, args...)] = true }

func (m *mapper) convertFields(object *jsontree.Node, prefix string) {
	properties := object.Get("properties")
	if properties == nil {
		return
	}
	properties.Members = slices.DeleteFunc(properties.Members, func(member jsontree.Member) bool {
		return m.fate(mapping.Join(prefix, member.Key)) == dropped
	})
	for i, member := range properties.Members {
		field := mapping.Field{Path: mapping.Join(prefix, member.Key), Definition: member.Value}
		nest := slices.IndexFunc(m.spec.Nest, func(n Nest) bool { return n.Field == field.Path })
		turnsNested := slices.Contains(m.spec.Nested, field.Path)
		switch {
		case (nest >= 0 || turnsNested) && field.Type() != "object" && (nest >= 0 || field.Type() != "nested"):
			m.refuse("%s cannot be nested: it is mapped as %s, not as an object", field.Path, field.Type())
		case nest >= 0:
			properties.Members[i].Value = m.entriesDefinition(m.spec.Nest[nest], field.Definition)
		case field.IsObject():
			if turnsNested {
				field.Definition.Set("type", jsontree.NewString("nested"))
			}
			m.convertFields(field.Definition, field.Path)
		default:
			m.checkReferences(field)
		}
	}
}

// entriesDefinition is strict, so that a write in the old shape is refused rather than half understood.
func (m *mapper) entriesDefinition(nest Nest, source *jsontree.Node) *jsontree.Node {
	slots := maps.Clone(nest.Slots)
	if slots == nil {
		slots = map[string]*jsontree.Node{}
	}
	if source.Get("dynamic").Text() == "runtime" {
		m.refuse("%s cannot be nested: dynamic: runtime makes runtime fields of its attributes", nest.Field)
	}
	name := nest.SlotNamer()
	for field := range mapping.Fields(source) {
		field.Path = mapping.Join(nest.Field, field.Path)
		if m.fate(field.Path) == dropped {
			continue
		}
		if reason := unfitForSlot(field); reason != "" {
			m.refuse("%s cannot become an attribute entry: %s; leave it out with --drop %s", field.Path, reason, words.Command(field.Path))
		} else if !field.IsObject() {
			if slot := name(field.Definition); slots[slot] == nil {
				slots[slot] = slotDefinition(field.Definition)
			}
		}
	}
	typed := func(name string) *jsontree.Node { return jsontree.NewObject().Set("type", jsontree.NewString(name)) }
	properties := jsontree.NewObject().Set(NameKey, typed("keyword"))
	for _, slot := range slices.Sorted(maps.Keys(slots)) {
		definition := slots[slot].Clone()
		m.checkReferences(mapping.Field{Path: "an attribute of " + nest.Field, Definition: definition})
		properties.Set(slot, definition)
	}
	properties.Set(UnmappedSlot, typed("object").Set("enabled", jsontree.NewBool(false)))
	return typed("nested").Set("dynamic", jsontree.NewString("strict")).Set("properties", properties)
}

// checkReferences follows a leaf's copy_to and alias path to fields that move or vanish.
func (m *mapper) checkReferences(field mapping.Field) {
	if path := field.Definition.Get("path").Text(); field.Type() == "alias" {
		if _, _, moves := m.spec.Attribute(path); moves || m.fate(path) == dropped {
			m.refuse("the field alias %s points at %s, which the new index will not have; leave it out with --drop %s",
				field.Path, path, words.Command(field.Path))
		}
	}
	var targets []*jsontree.Node
	for _, target := range field.Definition.Get("copy_to").List() {
		if m.fate(target.Text()) == dropped {
			continue
		}
		if _, _, moves := m.spec.Attribute(target.Text()); moves {
			m.refuse("%s has copy_to %s, which cannot fill a name/value entry; leave that out with --drop %s",
				field.Path, target.Text(), words.Command(target.Text()))
		}
		targets = append(targets, target)
	}
	if len(targets) == 0 {
		field.Definition.Delete("copy_to")
	} else {
		field.Definition.Set("copy_to", jsontree.NewArray(targets...))
	}
}

// convertComputed checks runtime and derived fields, whose scripts esctl cannot rewrite.
func (m *mapper) convertComputed(root *jsontree.Node) {
	changed := slices.Concat(m.spec.Nested, m.spec.Drop)
	for _, nest := range m.spec.Nest {
		changed = append(changed, nest.Field)
	}
	for _, section := range []string{"runtime", "derived"} {
		for name, definition := range root.Get(section).Clone().All() {
			if m.fate(name) == dropped {
				root.Get(section).Delete(name)
				continue
			}
			for _, field := range changed {
				if mapping.IsBelow(name, field) || strings.Contains(definition.Get("script").String(), field) {
					m.refuse("the %s field %s depends on %s; leave it out with --drop %s", section, name, field, words.Command(name))
				}
			}
		}
	}
}

// dropAttributeTemplates removes the dynamic templates that only ever matched attributes.
func (m *mapper) dropAttributeTemplates(root *jsontree.Node) {
	templates := root.Get("dynamic_templates")
	if templates == nil {
		return
	}
	templates.Items = slices.DeleteFunc(templates.Items, func(named *jsontree.Node) bool {
		for _, template := range named.All() {
			_, _, inside := m.spec.Attribute(template.Get("path_match").Text())
			return inside
		}
		return false
	})
}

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

package reshape

import (
	"cmp"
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
	m := mapper{router: s.router(), problems: map[string]bool{}}
	var parts []part
	var followers []*follower
	for _, index := range slices.Sorted(maps.Keys(sources)) {
		edited, err := s.Edited(sources[index])
		if err != nil {
			return nil, err
		}
		f := m.follower(sources[index])
		converted := mapping.ShareLeaves(m.convert(cmp.Or(edited, jsontree.NewObject()), f)) // all sources are held at once
		parts, followers = append(parts, part{index, converted}), append(followers, f)
	}
	merged := m.mergeObjects("", parts).Clone()
	for _, f := range followers {
		if len(m.problems) == 0 {
			f.checkFollowed(merged)
		}
		for _, b := range f.broken {
			m.refuse("%s", f.refusal(b))
		}
	}
	if len(m.problems) == 0 {
		return merged, s.reserveOldNames(merged)
	}
	problems := slices.Sorted(maps.Keys(m.problems))
	if len(problems) > 10 {
		problems = append(problems[:10], fmt.Sprintf("and %s more", words.Number(len(problems)-10)))
	}
	return nil, errors.New(strings.Join(problems, "\n"))
}

type mapper struct {
	*router
	problems map[string]bool
}

func (m *mapper) refuse(format string, args ...any) { m.problems[fmt.Sprintf(format, args...)] = true }

// convert gives one source's mapping the new shape.
func (m *mapper) convert(edited *jsontree.Node, f *follower) *jsontree.Node {
	root := edited.Clone()
	if m.spec.Slims() {
		m.slim(root)
	}
	walk(f.follow).mapping(root)
	for _, nest := range m.spec.Nest {
		m.removeAttributes(root, nest)
	}
	for _, field := range m.spec.Nested {
		m.turnNested(root, field)
	}
	for _, nest := range m.spec.Nest {
		m.addAttributeObject(root, nest, m.fitAttributes(nest, edited), f)
	}
	return root
}

// slim removes the fields that are left out.
func (m *mapper) slim(root *jsontree.Node) {
	for _, section := range []string{"runtime", "derived"} {
		for name := range root.Get(section).Clone().All() {
			if m.fate(name, false) == dropped {
				root.Get(section).Delete(name)
			}
		}
	}
	prune(root, "", func(field mapping.Field) bool {
		for name := range field.Definition.Get("fields").Clone().All() {
			if matchesAny(m.drop.patterns, field.Path+"."+name) {
				field.Definition.Get("fields").Delete(name)
			}
		}
		if field.Definition.Get("fields").Len() == 0 {
			field.Definition.Delete("fields")
		}
		emptied := field.Definition.Len() == 1 && field.Definition.Get("properties").Is(jsontree.Object) && field.Definition.Get("properties").Len() == 0
		return m.fate(field.Path, field.IsObject()) == dropped || emptied && m.onlySearched(field.Path)
	})
}

// prune removes the fields below object for which unwanted holds. It asks about an object after its fields.
func prune(object *jsontree.Node, path string, unwanted func(mapping.Field) bool) {
	if properties := object.Get("properties"); properties != nil {
		properties.Members = slices.DeleteFunc(properties.Members, func(member jsontree.Member) bool {
			field := mapping.Field{Path: mapping.Join(path, member.Key), Definition: member.Value}
			if field.IsObject() {
				prune(field.Definition, field.Path, unwanted)
			}
			return unwanted(field)
		})
	}
}

func (m *mapper) turnNested(root *jsontree.Node, path string) {
	switch field := (mapping.Field{Definition: m.objectAt(root, path)}); {
	case field.Definition == nil:
	case field.Type() != "object" && field.Type() != "nested":
		m.refuse("%s cannot be nested: it is mapped as %s, not as an object", path, field.Type())
	default:
		field.Definition.Set("type", jsontree.NewString("nested"))
	}
}

// objectAt finds the definition at path, and lets it and the objects above it hold nested objects.
func (m *mapper) objectAt(root *jsontree.Node, path string) *jsontree.Node {
	object := root
	if path != "" {
		m.objectAt(root, mapping.Parent(path))
		object = mapping.Find(root, path)
	}
	if object.Get("subobjects").Text() == "false" {
		m.allowSubobjects(object, path)
	}
	return object
}

// Unflattened lists the objects of a source's mapping that Mapping takes subobjects: false from; "" is the root.
func (s Spec) Unflattened(source *jsontree.Node) (paths []string) {
	holders := slices.Clone(s.Nested)
	for _, nest := range s.Nest {
		holders = append(holders, mapping.Parent(nest.Field))
	}
	isFlat := func(object *jsontree.Node) bool { return object.Get("subobjects").Text() == "false" }
	for _, path := range holders {
		for ; path != ""; path = mapping.Parent(path) {
			if isFlat(mapping.Find(source, path)) {
				paths = append(paths, path)
			}
		}
	}
	if len(holders) > 0 && isFlat(source) {
		paths = append(paths, "")
	}
	return paths
}

// allowSubobjects moves subobjects: false one level down, since no nested field works below it.
func (m *mapper) allowSubobjects(object *jsontree.Node, path string) {
	object.Delete("subobjects")
	flat, regrouped := maps.Collect(object.Get("properties").All()), jsontree.NewObject()
	for name, definition := range object.Get("properties").All() {
		switch first, rest, dotted := strings.Cut(name, "."); {
		case !dotted:
			regrouped.Members = append(regrouped.Members, jsontree.Member{Key: name, Value: definition})
		case flat[first] != nil:
			m.refuse("%s and %s can both be fields only under subobjects: false, where no nested field works; leave one out, as with --drop %s",
				mapping.Join(path, first), mapping.Join(path, name), words.Command(mapping.Join(path, name)))
		default:
			regrouped.Ensure(first).Set("subobjects", jsontree.NewBool(false)).Ensure("properties").Set(rest, definition)
		}
	}
	object.Set("properties", regrouped)
}

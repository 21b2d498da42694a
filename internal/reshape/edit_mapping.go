package reshape

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/stored"
)

// Edited is a source's mapping after the edit. It does not change root, and may be root. What refers to a
// renamed field, such as copy_to, still has the old name.
func (e Edit) Edited(root *jsontree.Node) (*jsontree.Node, error) {
	if len(e.Rename)+len(e.Convert) == 0 && e.Mappings == nil {
		return root, nil
	}
	root = cmp.Or(root.Clone(), jsontree.NewObject())
	for _, from := range e.OldNames() {
		if err := moveDefinition(root, from, e.Rename[from]); err != nil {
			return nil, fmt.Errorf("cannot rename %s to %s: %w", from, e.Rename[from], err)
		}
	}
	layOver(root, e.Mappings.Clone())
	for _, path := range slices.Sorted(maps.Keys(e.Convert)) {
		definition := e.Convert[path].Clone()
		if KindOf(definition.Get("type").Text()) != Parsed || definition.Get("fields") != nil {
			for name, multiField := range mapping.Find(root, path).Get("fields").All() { // it may have gained some since the plan
				if definition.Get("fields", name) == nil {
					definition.Ensure("fields").Set(name, multiField)
				}
			}
		}
		if err := define(root, path, definition); err != nil {
			return nil, fmt.Errorf("cannot change the type of %s: %w", path, err)
		}
	}
	return root, nil
}

// moveDefinition replaces a definition at to, which a writer that was deployed early may have caused.
func moveDefinition(root *jsontree.Node, from, to string) error {
	holder, name := holderOf(root, from)
	definition := holder.Get("properties", name)
	if definition == nil {
		return nil
	}
	before, after := mapping.Resolve(root, mapping.Join(mapping.Parent(from), "*")), mapping.Resolve(root, mapping.Join(mapping.Parent(to), "*"))
	if !slices.Equal(before.Nested, after.Nested) {
		return fmt.Errorf("it would cross the border of the nested field %s; use --jq with --mapping", slices.Max(slices.Concat(before.Nested, after.Nested)))
	}
	for sibling := range holder.Get("properties").All() {
		if mapping.IsBelow(sibling, name) {
			return fmt.Errorf("under subobjects: false, %s is a field of its own that documents may write inside it; use --jq with --mapping", sibling)
		}
	}
	holder.Get("properties").Delete(name)
	if early := mapping.Find(root, to); early.Get("properties") != nil && (mapping.Field{Definition: definition}).IsObject() {
		layOver(early, definition)
		return nil
	}
	return define(root, to, definition)
}

// holderOf finds the deepest mapped object above path, and what is left of path below it.
func holderOf(root *jsontree.Node, path string) (holder *jsontree.Node, rest string) {
	for name, definition := range root.Get("properties").All() {
		if mapping.IsBelow(path, name) && (mapping.Field{Definition: definition}).IsObject() {
			return holderOf(definition, path[len(name)+1:])
		}
	}
	return root, path
}

// define puts a definition at path, making the objects on the way.
func define(root *jsontree.Node, path string, definition *jsontree.Node) error {
	holder, rest := holderOf(root, path)
	above := strings.TrimSuffix(path, rest)
	if holder.Get("enabled").Text() == "false" {
		return fmt.Errorf("%s is disabled, so nothing in it is indexed", cmp.Or(strings.TrimSuffix(above, "."), "the mapping"))
	}
	for first, more, dotted := strings.Cut(rest, "."); dotted && !mapping.KeepsDots(holder); first, more, dotted = strings.Cut(rest, ".") {
		if leaf := holder.Get("properties", first); leaf != nil {
			return fmt.Errorf("%s is mapped as %s, not as an object", above+first, leaf.Get("type").Text())
		}
		holder, rest = holder.Ensure("properties").Ensure(first), more
	}
	holder.Ensure("properties").Set(rest, definition)
	return nil
}

// layOver gives an object, or the root, what over says of it. A leaf is replaced whole, as in a template
// that overrides another. Whatever over does not name stays.
func layOver(object, over *jsontree.Node) {
	if over.Get("properties").Len() > 0 {
		object.Delete("enabled")
	}
	for key, value := range over.All() {
		switch key {
		case "properties":
			layFieldsOver(object.Ensure(key), value)
		case "runtime", "derived", "_meta":
			for name, entry := range value.All() {
				object.Ensure(key).Set(name, entry)
			}
		case "dynamic_templates": // the first that matches is used, so the new ones come first
			carried := slices.DeleteFunc(object.Get(key).List(), func(named *jsontree.Node) bool {
				return slices.ContainsFunc(mapping.DynamicTemplates(over), func(m jsontree.Member) bool { return named.Get(m.Key) != nil })
			})
			object.Set(key, jsontree.NewArray(slices.Concat(value.List(), carried)...))
		default:
			object.Set(key, value)
		}
	}
	if object.Get("type").Text() == "object" && object.Get("properties").Len() > 0 { // as the server spells it
		object.Delete("type")
		object.Delete("include_in_parent")
		object.Delete("include_in_root")
	}
}

func layFieldsOver(properties, over *jsontree.Node) {
	at := map[string]int{}
	for i, member := range properties.Members {
		at[member.Key] = i
	}
	isObject := func(definition *jsontree.Node) bool { return mapping.Field{Definition: definition}.IsObject() }
	for name, definition := range over.All() {
		switch i, exists := at[name]; {
		case !exists:
			properties.Members = append(properties.Members, jsontree.Member{Key: name, Value: definition})
		case isObject(definition) && isObject(properties.Members[i].Value):
			layOver(properties.Members[i].Value, definition)
		default:
			properties.Members[i].Value = definition
		}
	}
}

// reserveOldNames makes the target refuse a write to a renamed field, which it would otherwise map anew. A leaf's
// old name becomes a field alias, which also keeps plain searches working. Any other becomes a strict object
// with no fields. A name inside an attribute object, or inside a gathered attribute, is refused with that.
func (s Spec) reserveOldNames(target *jsontree.Node) error {
	for _, from := range s.OldNames() {
		if nest, name, inEntries := s.Attribute(from); inEntries && (!nest.gathers() || name != firstKey(name)) {
			continue
		}
		// An object that is left out takes its old names with it.
		if parent := mapping.Parent(from); parent != "" && !s.Keeps(parent) {
			continue
		}
		reserved := jsontree.NewObject().Set("type", jsontree.NewString("object")).Set("dynamic", jsontree.NewString("strict"))
		moved := mapping.Resolve(target, s.Rename[from])
		if moved.Definition != nil && !moved.IsObject() && mapping.Find(target, moved.Path) != nil &&
			slices.Equal(moved.Nested, mapping.Resolve(target, from).Nested) {
			reserved = jsontree.NewObject().Set("type", jsontree.NewString("alias")).Set("path", jsontree.NewString(moved.Path))
		}
		if mapping.Find(target, from) != nil {
			continue // --mapping has given the name another use
		}
		if holder, _ := holderOf(target, from); holder.Get("enabled").Text() == "false" {
			continue
		}
		if err := define(target, from, reserved); err != nil {
			return fmt.Errorf("cannot rename %s: %w", from, err)
		}
	}
	return nil
}

// IsReservedFor reports whether a definition only holds an old name, as after a rename to path, and no values.
func IsReservedFor(definition *jsontree.Node, path string) bool {
	if field := (mapping.Field{Definition: definition}); field.Type() != "alias" {
		return field.IsObject() && definition.Get("dynamic").Text() == "strict" && definition.Get("properties").Len() == 0
	}
	return definition.Get("path").Text() == path
}

// EditSettings lays the edit's settings over a copy of a source's. An analyzer, filter or similarity that it
// names is replaced whole, as is the index sort. A null removes a setting.
func (e Edit) EditSettings(source stored.Settings) stored.Settings {
	replaced := map[string]bool{}
	for name := range e.Settings.All() {
		replaced[SettingGroup(name)] = true
	}
	edited := stored.Settings{}
	for name, value := range source {
		if !replaced[SettingGroup(name)] {
			edited[name] = value
		}
	}
	for name, value := range e.Settings.All() {
		if !value.Is(jsontree.Null) {
			edited[name] = value
		}
	}
	return edited
}

// SettingGroup names what a setting is a part of, which is mostly itself.
func SettingGroup(name string) string {
	for prefix, depth := range map[string]int{"index.analysis.": 4, "index.similarity.": 3, "index.sort.": 2} {
		if parts := strings.Split(name, "."); strings.HasPrefix(name, prefix) && len(parts) > depth {
			return strings.Join(parts[:depth], ".")
		}
	}
	return name
}

// DescribesOneIndex reports whether a setting is one that a template cannot ask of the target, such as a saved index's UUID.
func DescribesOneIndex(name string) bool {
	return slices.ContainsFunc([]string{
		"index.number_of_shards", "index.number_of_replicas", "index.uuid", "index.history.uuid", "index.creation_date", "index.provided_name",
		"index.version.", "index.verified_", "index.blocks.", "index.resize.", "index.shrink.", "index.routing.allocation.initial_recovery",
		"index.remote_store.",
	}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

package reshape

import (
	"cmp"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/words"
)

// part is what one index says about a place in the mapping.
type part struct {
	index string
	node  *jsontree.Node
}

// byKey regroups the members of objects by key, with the keys in order of first appearance.
func byKey(parts []part) (keys []string, groups map[string][]part) {
	groups = map[string][]part{}
	for _, p := range parts {
		for key, value := range p.node.All() {
			if groups[key] == nil {
				keys = append(keys, key)
			}
			groups[key] = append(groups[key], part{p.index, value})
		}
	}
	return keys, groups
}

// dissent finds a part that differs from the first.
func dissent(parts []part) (part, bool) {
	first := parts[0].node.Canonical()
	at := slices.IndexFunc(parts, func(p part) bool { return p.node.Canonical() != first })
	return parts[max(at, 0)], at >= 0
}

func mergeByKey(parts []part, merge func(key string, group []part) *jsontree.Node) *jsontree.Node {
	merged := jsontree.NewObject()
	keys, groups := byKey(parts)
	for _, key := range keys {
		if value := merge(key, groups[key]); value != nil {
			merged.Members = append(merged.Members, jsontree.Member{Key: key, Value: value})
		}
	}
	return merged
}

// mergeObjects merges the root, or an object field.
func (m *mapper) mergeObjects(path string, parts []part) *jsontree.Node {
	return mergeByKey(parts, func(key string, group []part) *jsontree.Node {
		switch key {
		case "properties":
			return m.mergeFields(path, group)
		case "dynamic":
			return mergeDynamic(group, len(parts))
		case "dynamic_templates":
			return mergeTemplates(group)
		case "date_detection", "numeric_detection", "dynamic_date_formats": // they bear only on later writes
			return group[0].node
		case "runtime", "derived":
			return mergeByKey(group, func(name string, group []part) *jsontree.Node { return m.agreed(key+" field "+name, group) })
		case "_meta":
			return mergeByKey(group, func(_ string, group []part) *jsontree.Node { return group[0].node })
		case "_routing":
			if len(group) < len(parts) {
				return nil // some documents have none
			}
		case "enabled":
			if len(group) < len(parts) {
				m.refuse("%s is disabled in %s but not in every source", cmp.Or(path, "the mapping"), group[0].index)
			}
		}
		return m.agreed(mapping.Join(path, key), group)
	})
}

func (m *mapper) agreed(what string, parts []part) *jsontree.Node {
	if other, differs := dissent(parts); differs {
		m.refuse("%s is %.80s in %s but %.80s in %s; make them agree, or migrate these indices separately",
			what, parts[0].node.String(), parts[0].index, other.node.String(), other.index)
	}
	return parts[0].node
}

// mergeDynamic picks the setting under which the documents of every source are accepted.
func mergeDynamic(group []part, of int) *jsontree.Node {
	for _, value := range []string{"false", "runtime", "true"} {
		if at := slices.IndexFunc(group, func(p part) bool { return p.node.Text() == value }); at >= 0 {
			return group[at].node
		}
	}
	if len(group) < of {
		return nil
	}
	return group[0].node
}

// mergeTemplates keeps each list's order, and adds only the names that no earlier list has. One list may have a name twice.
func mergeTemplates(lists []part) *jsontree.Node {
	merged, owners := jsontree.NewArray(), map[string]string{}
	for _, list := range lists {
		for _, item := range list.node.Items {
			for name := range item.All() {
				if owners[name] = cmp.Or(owners[name], list.index); owners[name] == list.index {
					merged.Items = append(merged.Items, item)
				}
			}
		}
	}
	if merged.Len() == 0 {
		return nil
	}
	return merged
}

func (m *mapper) mergeFields(path string, parts []part) *jsontree.Node {
	return mergeByKey(parts, func(name string, group []part) *jsontree.Node {
		return m.mergeField(m.original(mapping.Join(path, name)), group)
	})
}

func (m *mapper) mergeField(path string, parts []part) *jsontree.Node {
	field := func(p part) mapping.Field { return mapping.Field{Definition: p.node} }
	if slices.ContainsFunc(parts, func(p part) bool { return field(p).IsObject() }) {
		if at := slices.IndexFunc(parts, func(p part) bool { return field(p).Type() != field(parts[0]).Type() }); at >= 0 {
			m.refuse("%s is %s in %s but %s in %s; leave it out with --drop %s",
				path, field(parts[0]).Type(), parts[0].index, field(parts[at]).Type(), parts[at].index, words.Command(path))
			return nil
		}
		return m.mergeObjects(path, parts)
	}
	if chosen := m.spec.Types[path]; chosen != "" {
		if at := slices.IndexFunc(parts, func(p part) bool { return field(p).Type() == chosen }); at >= 0 {
			return parts[at].node
		}
		return jsontree.NewObject().Set("type", jsontree.NewString(chosen))
	}
	return m.mergeLeaves(path, parts)
}

// mergeLeaves accepts leaves that differ only in their multi-fields, in what they refuse, or in the width of a whole number.
func (m *mapper) mergeLeaves(path string, parts []part) *jsontree.Node {
	if _, differs := dissent(parts); !differs {
		return parts[0].node
	}
	var bare, multiFields []part
	for _, p := range parts {
		definition := p.node.Clone()
		admit(definition, parts)
		if definition.Delete("meta"); slices.ContainsFunc(parts, func(other part) bool { return other.node.Get("type").Text() != p.node.Get("type").Text() }) {
			definition = slotDefinition(definition)
		}
		multiFields = append(multiFields, part{p.index, definition.Get("fields")})
		definition.Delete("fields")
		bare = append(bare, part{p.index, definition})
	}
	merged := bare[0].node
	if other, differs := dissent(bare); differs {
		m.refuse("%s is %.80s in %s but %.80s in %s; choose one with --type %s", path, merged.String(), bare[0].index,
			other.node.String(), other.index, words.Command(path+"="+merged.Get("type").Text()))
	}
	if meta := parts[0].node.Get("meta"); meta != nil {
		merged.Set("meta", meta)
	}
	if fields := m.mergeFields(path, multiFields); fields.Len() > 0 {
		merged.Set("fields", fields)
	}
	return merged
}

// admit makes a leaf take every value that any of the others does.
func admit(definition *jsontree.Node, others []part) {
	for _, key := range []string{"ignore_malformed", "coerce"} {
		said := func(p part) string { return p.node.Get(key).Text() }
		if slices.ContainsFunc(others, func(p part) bool { return said(p) == "true" }) {
			definition.Set(key, jsontree.NewBool(true))
		} else if slices.ContainsFunc(others, func(p part) bool { return said(p) == "" }) {
			definition.Delete(key)
		}
	}
}

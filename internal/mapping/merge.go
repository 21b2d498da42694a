package mapping

import (
	"slices"
	"strings"

	"esctl/internal/jsontree"
)

// Expand returns the mapping as the server holds it: "a.b" becomes an object a with a field b, and
// each field is defined once. The result shares nodes with root, or is root.
func Expand(root *jsontree.Node) *jsontree.Node {
	if !hasDottedNames(root) {
		return root
	}
	return new(merger).object("", []jsontree.Member{{Pos: root.Pos, Value: root}}, false).Value
}

func hasDottedNames(parent *jsontree.Node) bool {
	for name, definition := range parent.Get("properties").All() {
		if strings.Contains(name, ".") || hasDottedNames(definition) {
			return true
		}
	}
	return false
}

// KeepsDots reports whether the names below an object are taken literally, dots and all.
func KeepsDots(definition *jsontree.Node) bool {
	return definition.Get("subobjects").Text() == "false" || definition.Get("type").Text() == "passthrough"
}

// Redefinition is a field that is defined twice, by two templates or by two spellings of its path.
type Redefinition struct {
	Path           string
	Earlier, Later jsontree.Member
}

// merger joins the definitions of each field. The later leaf wins, and objects pool their fields.
type merger struct {
	// An object that another source redefines keeps its fields, but a forgetful merge drops its other parameters.
	forgetful  bool
	sameSource func(a, b jsontree.Position) bool
	redefined  []Redefinition
}

func (m *merger) field(path string, definitions []jsontree.Member, flat bool) jsontree.Member {
	from := 0 // where the closing run of objects starts
	for i, later := range definitions {
		if i > 0 {
			m.redefined = append(m.redefined, Redefinition{path, definitions[i-1], later})
		}
		if !later.Value.Is(jsontree.Object) || !(Field{Definition: later.Value}).IsObject() {
			from = i + 1
		}
	}
	if from == len(definitions) {
		return definitions[from-1]
	}
	return m.object(path+".", definitions[from:], flat)
}

func (m *merger) object(prefix string, definitions []jsontree.Member, flat bool) jsontree.Member {
	merged := definitions[len(definitions)-1]
	merged.Value = &jsontree.Node{Kind: jsontree.Object, Pos: merged.Value.Pos}
	var fields, parameters []jsontree.Member
	for i, definition := range definitions {
		if m.forgetful && prefix != "" && i > 0 && !IsImplied(definition) && !m.sameSource(definitions[i-1].Pos, definition.Pos) {
			parameters = slices.DeleteFunc(parameters, func(p jsontree.Member) bool { return p.Key != "subobjects" })
		}
		for _, member := range definition.Value.Members {
			if member.Key == "properties" {
				fields = append(fields, member.Value.Members...)
			} else {
				parameters = append(parameters, member)
			}
		}
	}
	merged.Value.Members = latest(parameters)
	if len(fields) > 0 {
		properties := m.properties(prefix, fields, flat || KeepsDots(merged.Value))
		merged.Value.Members = append(merged.Value.Members, jsontree.Member{Key: "properties", Pos: merged.Pos, Value: properties})
	}
	return merged
}

func (m *merger) properties(prefix string, fields []jsontree.Member, flat bool) *jsontree.Node {
	for i, field := range fields {
		if parent, rest, dotted := strings.Cut(field.Key, "."); dotted && !flat && parent != "" && rest != "" {
			field.Key = rest
			children := &jsontree.Node{Kind: jsontree.Object, Members: []jsontree.Member{field}}
			fields[i] = jsontree.Member{Key: parent, Pos: field.Pos, Value: jsontree.NewObject().Set("properties", children)}
		}
	}
	properties := jsontree.NewObject()
	for _, definitions := range byKey(fields) {
		properties.Members = append(properties.Members, m.field(prefix+definitions[0].Key, definitions, flat))
	}
	return properties
}

// IsImplied reports whether an object was never written out, and exists only as part of a dotted name.
func IsImplied(object jsontree.Member) bool {
	return object.Pos != jsontree.Position{} && object.Value.Pos == jsontree.Position{}
}

// byKey groups members by key, in order of first appearance.
func byKey(members []jsontree.Member) [][]jsontree.Member {
	groups := make([][]jsontree.Member, 0, len(members))
	at := make(map[string]int, len(members))
	for i, member := range members {
		if group, seen := at[member.Key]; seen {
			groups[group] = append(groups[group], member)
		} else {
			at[member.Key] = len(groups)
			groups = append(groups, members[i:i+1:i+1])
		}
	}
	return groups
}

// latest keeps the last value of each key.
func latest(members []jsontree.Member) []jsontree.Member {
	if len(members) < 2 {
		return members
	}
	var kept []jsontree.Member
	for _, group := range byKey(members) {
		kept = append(kept, group[len(group)-1])
	}
	return kept
}

// deepLatest is latest, but joins the objects that share a key.
func deepLatest(members []jsontree.Member) (kept []jsontree.Member) {
	for _, group := range byKey(members) {
		last := group[len(group)-1]
		if len(group) > 1 && last.Value.Is(jsontree.Object) {
			var inner []jsontree.Member
			for _, member := range group {
				inner = append(inner, member.Value.Members...)
			}
			last.Value = &jsontree.Node{Kind: jsontree.Object, Pos: last.Value.Pos, Members: deepLatest(inner)}
		}
		kept = append(kept, last)
	}
	return kept
}

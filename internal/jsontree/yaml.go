package jsontree

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"gopkg.in/yaml.v3"
)

// maxAliasedNodes bounds how far aliases may expand a document.
const maxAliasedNodes = 500_000

// FromYAML converts a YAML node, expanding aliases and merge keys.
func FromYAML(source *yaml.Node) (*Node, error) {
	return new(yamlReader).read(source, 0, false)
}

type yamlReader struct{ aliased int }

func yamlPosition(source *yaml.Node) Position {
	return Position{Line: int32(source.Line), Column: int32(source.Column)}
}

func (r *yamlReader) read(source *yaml.Node, depth int, inAlias bool) (*Node, error) {
	node := &Node{Pos: yamlPosition(source)}
	if inAlias {
		r.aliased++
	}
	switch {
	case depth > MaxDepth:
		return nil, &SyntaxError{"YAML", node.Pos, fmt.Sprintf("nested deeper than the limit of %d levels", MaxDepth)}
	case r.aliased > maxAliasedNodes:
		return nil, &SyntaxError{"YAML", node.Pos, fmt.Sprintf("aliases expand past the limit of %d values", maxAliasedNodes)}
	}
	switch source.Kind {
	case yaml.DocumentNode:
		return r.read(source.Content[0], depth, inAlias)
	case yaml.AliasNode:
		return r.read(source.Alias, depth+1, true)
	case yaml.ScalarNode:
		node.Kind, node.Literal = yamlScalar(source)
	case yaml.SequenceNode:
		node.Kind = Array
		for _, child := range source.Content {
			item, err := r.read(child, depth+1, inAlias)
			if err != nil {
				return nil, err
			}
			node.Items = append(node.Items, item)
		}
	case yaml.MappingNode:
		node.Kind = Object
		return node, r.members(node, source, depth, inAlias)
	}
	return node, nil
}

func (r *yamlReader) members(node *Node, source *yaml.Node, depth int, inAlias bool) error {
	var inherited []Member
	for i := 0; i+1 < len(source.Content); i += 2 {
		key := source.Content[i]
		if key.Kind != yaml.ScalarNode {
			return &SyntaxError{"YAML", yamlPosition(key), "a key must be plain text"}
		}
		value, err := r.read(source.Content[i+1], depth+1, inAlias)
		if err != nil {
			return err
		}
		if key.ShortTag() != "!!merge" {
			node.Members = append(node.Members, Member{key.Value, yamlPosition(key), value})
			continue
		}
		for _, merged := range value.List() {
			inherited = append(inherited, merged.Members...)
		}
	}
	if len(inherited) == 0 {
		return nil
	}
	present := map[string]bool{}
	for key := range node.All() {
		present[key] = true
	}
	for _, m := range inherited {
		if !present[m.Key] {
			present[m.Key] = true
			node.Members = append(node.Members, m)
		}
	}
	return nil
}

func yamlScalar(source *yaml.Node) (Kind, string) {
	switch source.ShortTag() {
	case "!!null":
		return Null, ""
	case "!!bool":
		if b, err := strconv.ParseBool(source.Value); err == nil {
			return Bool, strconv.FormatBool(b)
		}
	case "!!str":
		if source.Style == 0 && isJSONNumber(source.Value) { // too large for a float, such as 1e400
			return Number, source.Value
		}
	case "!!int", "!!float":
		if isJSONNumber(source.Value) {
			return Number, source.Value
		}
		var whole int64 // spelled as only YAML allows, such as 1_000 or 0x10
		if source.ShortTag() == "!!int" && source.Decode(&whole) == nil {
			return Number, strconv.FormatInt(whole, 10)
		}
	}
	return String, source.Value
}

func isJSONNumber(s string) bool {
	value := jsontext.Value(s)
	return value.Kind() == '0' && value.IsValid() && strings.TrimSpace(s) == s
}

// UnmarshalYAML lets a tree stand inside a typed value.
func (n *Node) UnmarshalYAML(source *yaml.Node) error {
	parsed, err := FromYAML(source)
	if err == nil {
		*n = *parsed
	}
	return err
}

// MarshalYAML lets a tree stand inside a typed value.
func (n *Node) MarshalYAML() (any, error) { return n.toYAML(), nil }

func (n *Node) toYAML() *yaml.Node {
	switch {
	case n == nil || n.Kind == Null:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case n.Kind == String:
		return yamlString(n.Literal)
	case n.Kind == Array:
		out := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range n.Items {
			out.Content = append(out.Content, item.toYAML())
		}
		return out
	case n.Kind == Object:
		out := &yaml.Node{Kind: yaml.MappingNode}
		for key, value := range n.All() {
			out.Content = append(out.Content, yamlString(key), value.toYAML())
		}
		return out
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: n.Literal}
}

// yamlString quotes whatever a block scalar or an older YAML reader would not give back unchanged,
// and invisible characters, which can be escaped only between double quotes.
func yamlString(s string) *yaml.Node {
	out := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	if ambiguousYAML.MatchString(s) || isJSONNumber(s) {
		out.Style = yaml.DoubleQuotedStyle
	}
	return out
}

var ambiguousYAML = regexp.MustCompile(`[\n\x{85}\x{2028}\x{2029}\p{Cf}]|^(?i:y|n|yes|no|on|off|<<|[0-9:]+)$`)

package lint

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// fromManifest reads the Kubernetes resources of the OpenSearch operator and of ECK. known is false for any other.
func fromManifest(doc *jsontree.Node) (found []*mapping.Template, known bool) {
	if doc.Get("apiVersion") == nil {
		return nil, false
	}
	switch strings.ToLower(doc.Get("kind").Text()) {
	case "opensearchindextemplate":
		return fromOperator(doc, mapping.Composable), true
	case "opensearchcomponenttemplate":
		return fromOperator(doc, mapping.Component), true
	case "stackconfigpolicy":
		return fromPolicy(doc.Get("spec", "elasticsearch")), true
	}
	return nil, false
}

// operatorKeys gives the API's name for each key that the operator spells otherwise, or "" if it is not sent.
var operatorKeys = map[string]string{
	"indexPatterns": "index_patterns", "composedOf": "composed_of", "dataStream": "data_stream", "isWriteIndex": "is_write_index",
	"opensearchCluster": "", "name": "", "allowAutoCreate": "", "index": "", "alias": "",
}

func fromOperator(doc *jsontree.Node, kind mapping.Kind) []*mapping.Template {
	spec := doc.Get("spec")
	if !spec.Is(jsontree.Object) {
		spec = &jsontree.Node{Kind: jsontree.Object, Pos: doc.Pos}
	}
	name := cmp.Or(spec.Get("name").Text(), doc.Get("metadata", "name").Text())
	renameForAPI(spec)
	for _, alias := range spec.Get("template", "aliases").All() {
		renameForAPI(alias)
	}
	return []*mapping.Template{{Name: name, Named: true, Kind: kind, Body: spec, Engine: engine.Every(engine.OpenSearch)}}
}

func renameForAPI(object *jsontree.Node) {
	object.Members = slices.DeleteFunc(object.Members, func(m jsontree.Member) bool {
		key, special := operatorKeys[m.Key]
		return special && key == "" || m.Value.Is(jsontree.Null)
	})
	for i, m := range object.Members {
		object.Members[i].Key = cmp.Or(operatorKeys[m.Key], m.Key)
	}
}

func fromPolicy(policy *jsontree.Node) (found []*mapping.Template) {
	for _, group := range []struct {
		kind   mapping.Kind
		bodies *jsontree.Node
	}{
		{pipelineKind, policy.Get("ingestPipelines")},
		{mapping.Component, policy.Get("indexTemplates", "componentTemplates")},
		{mapping.Composable, policy.Get("indexTemplates", "composableIndexTemplates")},
	} {
		for name, body := range group.bodies.All() {
			found = append(found, &mapping.Template{Name: name, Named: true, Kind: group.kind, Body: body, Engine: engine.Every(engine.Elasticsearch)})
		}
	}
	return found
}

// within finds the templates inside a document that is something else, such as a ConfigMap, a chart's
// values or a playbook: as a part of its tree, or as JSON in one of its strings.
func (f *file) within(node *jsontree.Node, name string) (found []*mapping.Template, err error) {
	if found, known := fromManifest(node); known {
		return found, nil
	}
	if has(node.Get("indexTemplates"), "componentTemplates", "composableIndexTemplates") && node.Get("type") == nil {
		return fromPolicy(node), nil
	}
	if text := strings.TrimSpace(node.Text()); strings.HasPrefix(text, "{") && hasTemplateWords([]byte(text)) {
		return f.inString(node, name)
	}
	if kind := (recognizer{}).kind(node); isSurelyTemplate(node, kind) {
		return []*mapping.Template{{Name: cmp.Or(node.Get("name").Text(), name), Kind: kind, Body: node, Embedded: true, Unused: true}}, nil
	}
	children := node.Members
	for _, item := range node.Items {
		children = append(children, jsontree.Member{Value: item})
	}
	for _, m := range children {
		childName := nameOf(m.Key)
		if slices.Contains([]string{"", "body", "spec", "template", "index_template", "component_template", "content", "definition"}, m.Key) {
			childName = cmp.Or(node.Get("name").Text(), node.Get("metadata", "name").Text(), name)
		}
		inner, err := f.within(m.Value, childName)
		if found = append(found, inner...); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// isSurelyTemplate asks more of a part of a document than is asked of a whole file.
func isSurelyTemplate(node *jsontree.Node, kind mapping.Kind) bool {
	block := cmp.Or(node.Get("template"), node)
	switch kind {
	case mapping.Composable, mapping.Legacy:
		return has(node, "index_patterns") && !node.Get("index_patterns").Is(jsontree.Object) && (recognizer{}.isBlock(block) || recognizer{}.isBlock(node) || node.Get("composed_of").Len() > 0)
	case mapping.Component, mapping.Index:
		return block.Get("mappings", "properties").Len() > 0 && recognizer{}.isMapping(block.Get("mappings"))
	}
	return false
}

// blockAtStart returns the lines before the first that is indented less than the block's own first.
func blockAtStart(lines []string) []string {
	least := 0
	for i, line := range lines {
		indent := len(line) - len(strings.TrimLeft(line, " "))
		if strings.TrimSpace(line) == "" {
			continue
		} else if indent < least {
			return lines[:i]
		}
		least = cmp.Or(least, indent)
	}
	return lines
}

func (f *file) inString(node *jsontree.Node, name string) ([]*mapping.Template, error) {
	if f.lines == nil {
		f.lines = strings.Split(string(f.text), "\n")
	}
	line := []rune(f.lines[min(int(node.Pos.Line), len(f.lines))-1])
	text := jsontree.Embedded{Text: node.Text(), Written: string(line[min(int(node.Pos.Column)-1, len(line)):]), Start: node.Pos}
	if strings.HasPrefix(text.Written, "|") || strings.HasPrefix(text.Written, ">") { // a block of YAML
		below := f.lines[min(int(node.Pos.Line), len(f.lines)):]
		text.Written = strings.Join(blockAtStart(below), "\n")
		if json.Valid([]byte(text.Written)) { // a folded block has lost its line breaks
			text.Text = text.Written
		}
		text.Start = jsontree.Position{Line: node.Pos.Line + 1, Column: 1}
	}
	doc, err := text.Parse()
	if err != nil {
		return nil, err
	}
	if err := f.measure(doc, 0, 0); err != nil {
		return nil, err
	}
	return recognizer{name: name}.recognize(doc), nil
}

package roles

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"

	"esctl/internal/jsontree"
)

// template is a document filter in which the server fills in facts about the user. Its text need not be
// JSON until then, so each placeholder is replaced by a marker that is.
type template struct {
	wrapper *jsontree.Node // Elasticsearch's {"template": …}, or nil
	query   *jsontree.Node
	holes   map[string]string // by marker, as it is spelled in JSON, what stood there
}

const markerPrefix = "esctl-placeholder-"

var (
	jsonString = regexp.MustCompile(`^"(?:\\.|[^"\\])*"`)
	mustache   = regexp.MustCompile(`\{\{#toJson\}\}[^{]*\{\{/toJson\}\}|\{\{\{[^{}]*\}\}\}|\{\{[^{}#^/]*\}\}`)
)

func parseTemplate(text string, plugin bool) (*template, error) {
	t, placeholder := &template{holes: map[string]string{}}, variable
	if whole, err := jsontree.Parse([]byte(text)); !plugin && err == nil && whole.Get("template") != nil {
		source := cmp.Or(whole.Get("template", "source"), whole.Get("template", "inline"))
		if source == nil {
			return nil, errors.New("it is a stored template, which esctl cannot see")
		}
		if t.wrapper, placeholder, text = whole, mustache, source.Text(); source.Is(jsontree.Object) {
			text = source.String()
		}
	}
	var err error
	if t.query, err = jsontree.Parse([]byte(t.mark(text, placeholder))); err != nil || t.wrapper != nil && strings.Contains(t.query.String(), "{{") {
		return nil, errors.New("it is not JSON until the user's attributes are filled in")
	}
	for key := range keys(t.query) {
		if strings.Contains(key, markerPrefix) {
			return nil, errors.New("the user's attributes choose which field it reads")
		}
	}
	return t, nil
}

// mark names each marker for what it replaces, so that equal templates give equal queries.
func (t *template) mark(text string, placeholder *regexp.Regexp) string {
	var marked strings.Builder
	for text != "" {
		if quoted := jsonString.FindString(text); quoted != "" {
			marked.WriteString(placeholder.ReplaceAllStringFunc(quoted, func(found string) string { return t.hole("%stext-%x-", found) }))
			text = text[len(quoted):]
			continue
		}
		plain, _, _ := strings.Cut(text[1:], `"`)
		plain, text = text[:1+len(plain)], text[1+len(plain):]
		marked.WriteString(placeholder.ReplaceAllStringFunc(plain, func(found string) string {
			if strings.HasPrefix(found, "{{#toJson") {
				return t.hole(`["%slist-%x-"]`, found)
			}
			return t.hole(`"%svalue-%x-"`, found)
		}))
	}
	return marked.String()
}

func (t *template) hole(format, placeholder string) string {
	marker := fmt.Sprintf(format, markerPrefix, placeholder)
	t.holes[marker] = placeholder
	return marker
}

// spell is the filter's text with another query in it. It fails if a placeholder has no place there.
func (t *template) spell(query *jsontree.Node) (text string, ok bool) {
	text = query.String()
	for marker, placeholder := range t.holes {
		text = strings.ReplaceAll(text, marker, placeholder)
	}
	if t.wrapper != nil {
		whole := t.wrapper.Clone()
		whole.Get("template").Delete("inline")
		whole.Get("template").Set("source", jsontree.NewString(text))
		text = whole.String()
	}
	return text, !strings.Contains(text, markerPrefix)
}

// keys yields every key in a tree, with its value.
func keys(root *jsontree.Node) iter.Seq2[string, *jsontree.Node] {
	return func(yield func(string, *jsontree.Node) bool) {
		for rest := []*jsontree.Node{root}; len(rest) > 0; {
			node := rest[0]
			rest = append(rest[1:], node.Items...)
			for key, value := range node.All() {
				if rest = append(rest, value); !yield(key, value) {
					return
				}
			}
		}
	}
}

package reshape

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"esctl/internal/dev/graft"
	"esctl/internal/jsontree"
)

func FuzzConvert(f *testing.F) {
	seeds := []string{
		`{"title":"a","attrs":{"color":"r\u00e9d","sizes":[41,"42"],"weight":1.50,"where":{"lat":1},"blob":{"a":[]},"new":null}}`,
		"{\"attrs.dims.w\":1,\n\"attrs\":{\"dims\":[{\"w\":2,\"x\":{}},{\"h\":3}],\"dims.h\":4}}",
		`{"attrs":[{"color":"a"},{"color":"b","dims":{"w":1}}]}`,
		`{"attrs":"no object"}`,
		`{"attrs":{"":1,"color":"a"}}`,
	}
	whole, slim := nesting(f, Spec{}), nesting(f, Spec{Drop: []string{"attrs.dims.h", "title"}})
	graft.Fuzz(f, seeds, func(t *testing.T, document string) {
		// The engines store only strict JSON objects without repeated keys.
		source, err := jsontree.Parse([]byte(document))
		if err != nil || !source.Is(jsontree.Object) || !jsontext.Value(document).IsValid() {
			return
		}
		converted := string(whole.Append(nil, document))
		for _, line := range []string{converted, string(slim.Append(nil, document))} {
			if !jsontext.Value(line).IsValid() || strings.ContainsAny(line, "\r\n") {
				t.Fatalf("not one line of JSON: %s", line)
			}
		}
		back, err := whole.Revert(converted)
		if err != nil {
			return // a rollback then stops, and loses nothing
		}
		if want, got := values(source), values(tree(t, back)); !maps.Equal(want, got) {
			t.Fatalf("became %s\nand came back as %s", converted, back)
		}
	})
}

// values counts each value by its dotted path, which is all that an engine sees of a document.
func values(document *jsontree.Node) map[string]int {
	counts := map[string]int{}
	var visit func(node *jsontree.Node, path string)
	visit = func(node *jsontree.Node, path string) {
		for key, value := range node.All() {
			visit(value, path+"."+key)
		}
		for _, item := range node.Items {
			visit(item, path)
		}
		if node.Literal != "" || node.Is(jsontree.String) {
			counts[fmt.Sprintf("%q=%s", strings.FieldsFunc(path, func(r rune) bool { return r == '.' }), node)]++
		}
	}
	visit(document, "")
	return counts
}

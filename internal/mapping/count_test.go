package mapping

import (
	"fmt"
	"sort"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"esctl/internal/dev/testserver"
	"esctl/internal/engine"
	"esctl/internal/jsontree"
)

func parse(t testing.TB, text string) *jsontree.Node {
	t.Helper()
	node, err := jsontree.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return node
}

func engineNamed(t testing.TB, name string) (e engine.Engine) {
	t.Helper()
	if err := e.UnmarshalText([]byte(name)); err != nil {
		t.Fatal(err)
	}
	return e
}

func TestCountEqualsTheServersLimit(t *testing.T) {
	server := testserver.Shared(t)
	prefix := server.Prefix(t)
	version := server.Must(t, "GET", "/", "").Get("version")
	e := engineNamed(t, "elasticsearch:"+version.Get("number").String())
	if version.Get("distribution").String() == "opensearch" {
		e.Name = engine.OpenSearch
	}
	mappings := []string{
		`{"properties":{"a.b.c":{"type":"long"},"a":{"properties":{"b.d":{"type":"long"},"b":{"properties":{"c":{"type":"long"}}}}}}}`,
		`{"properties":{"n":{"type":"nested","properties":{"type":{"type":"keyword"}}},"off":{"enabled":false},"none":[]}}`,
		`{"properties":{"a":{"type":"long"},"b":{"type":"alias","path":"a"}}}`,
		`{"properties":{"t":{"type":"text","index_prefixes":{},"index_phrases":"true","fields":{"k":{"type":"keyword"}}}}}`,
	}
	for module, mapping := range map[string]string{
		"mapper-extras": `{"properties":{"s":{"type":"search_as_you_type"},"t":{"type":"search_as_you_type","max_shingle_size":4}}}`,
		"parent-join":   `{"properties":{"j":{"type":"join","relations":{"a":["b","c"],"b":"d"}}}}`,
		"percolator":    `{"properties":{"q":{"type":"percolator"}}}`,
	} {
		if server.Has(t, module) {
			mappings = append(mappings, mapping)
		}
	}
	if e.Since(engine.OpenSearch, 2, 15) {
		mappings = append(mappings, `{"derived":{"x.y":{"type":"keyword","script":"emit('a')"}},"properties":{"f":{"type":"flat_object"}}}`)
	}
	for _, mapping := range mappings {
		least := sort.Search(32, func(limit int) bool {
			body := fmt.Sprintf(`{"index_patterns":["%s-*"],"template":{"settings":{"mapping.total_fields.limit":%d},"mappings":%s}}`, prefix, limit, mapping)
			_, err := server.Do("POST", "/_index_template/_simulate", body)
			if err != nil && !strings.Contains(err.Error(), "Limit of total fields") {
				t.Fatal(err)
			}
			return err == nil
		})
		if got := Count(parse(t, mapping), e).Fields; got != least {
			t.Errorf("counted %d, but %s needs a limit of %d for %s", got, e, least, mapping)
		}
	}
}

func TestCountFollowsElasticsearchVersions(t *testing.T) {
	root := parse(t, `{"runtime":{"r":{"type":"long"}},"properties":{"s":{"type":"search_as_you_type"},
		"m":{"subobjects":false,"properties":{"a.b.c":{"type":"long"}}}}}`)
	for name, want := range map[string]int{"elasticsearch:8.3": 3, "elasticsearch:8.5": 4, "elasticsearch:8.13": 4} {
		if got := Count(root, engineNamed(t, name)).Fields; got != want {
			t.Errorf("%s: got %d, want %d", name, got, want)
		}
	}
	if got := Count(root, engine.Engine{}).Fields; got != 3 {
		t.Errorf("any engine: got %d, want 3", got)
	}
}

func TestCountGivesTheCostOfEachObject(t *testing.T) {
	root := parse(t, `{"properties":{"id":{"type":"keyword"},"a.b.c":{"type":"text","fields":{"raw":{"type":"keyword"}}},"a.n":{"type":"nested"}}}`)
	want := Cost{Fields: 6, Nested: 1, Depth: 3, Objects: []ObjectCost{{"a", 5}, {"a.b", 3}, {"a.n", 1}}}
	if diff := cmp.Diff(want, Count(root, engine.Engine{})); diff != "" {
		t.Error(diff)
	}
}

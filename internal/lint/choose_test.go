package lint

import (
	"fmt"
	"strings"
	"testing"

	"esctl/internal/engine"
	"esctl/internal/input"
)

func TestComposeChoosesAsTheServerWould(t *testing.T) {
	put := func(api, keys, field string) string {
		block := `"mappings": {"properties": {"` + field + `": {"type": "keyword"}}}`
		if strings.HasPrefix(api, "_index_template") || strings.HasPrefix(api, "_component_template") {
			block = `"template": {` + block + `}`
		}
		return "PUT " + api + "\n{" + keys + block + "}\n"
	}
	part, broad := put("_component_template/part", "", "p"), put("_index_template/broad", `"index_patterns": "s*", `, "b")
	narrow := put("_index_template/narrow", `"index_patterns": "shop-*", "priority": 1, "composed_of": ["part"], `, "n")
	legacy := put("_template/low", `"index_patterns": "*", `, "l") + put("_template/high", `"index_patterns": "shop-*", "order": 1, `, "h")
	for _, c := range []struct{ files, name, index, want string }{
		{part + narrow, "", "other", "fields: p n"},
		{part + narrow + broad + legacy, "", "shop-1", "fields: p n"},
		{part + narrow + broad, "", "stock", "fields: b"},
		{part + narrow + broad, "broad", "shop-1", "fields: b"},
		{part + narrow + broad + put("shop-1", "", "i"), "", "shop-1", "fields: p n i"},
		{legacy, "", "shop-1", "fields: h l"},
		{legacy, "high", "other", "fields: h l"},
		{part + narrow + broad, "", "other", "choose among narrow and broad"},
		{narrow, "", "shop-1", "composed of part, which is not among the files"},
	} {
		in, err := Read(t.Context(), []string{input.Stdin}, ReadOptions{Stdin: strings.NewReader(c.files)})
		if err != nil {
			t.Fatal(err)
		}
		composed, err := in.Compose(c.name, c.index, engine.Since(engine.Elasticsearch, 8, 19))
		got := fmt.Sprint(err)
		if err == nil {
			got = "fields:"
			for name := range composed.Root.Get("properties").All() {
				got += " " + name
			}
		}
		if got != c.want && (err == nil || !strings.Contains(got, c.want)) {
			t.Errorf("%q for %s: got %s, want %s", c.name, c.index, got, c.want)
		}
	}
}

package plan

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"esctl/internal/jsontree"
	"esctl/internal/reshape"
	"esctl/internal/stored"
	"esctl/internal/tenants"
)

func planOfTenants() *Plan {
	return &Plan{
		Version: Version, Source: "shop", Alias: "shop", Target: Target{Index: "p0", Shards: 2, Mappings: jsontree.NewObject()},
		Targets: []Part{
			{Index: "p0", Shards: 2, Alias: "pool", Routed: []string{"007", "null"}, Spread: []string{"a, b"}}, {Index: "p1", Shards: 1}, {Index: "own", Shards: 1, Tenant: "Big"},
		},
		Tenants: &Tenancy{Field: "t", Path: "t", Prefix: "my", Assign: tenants.ByHash, Pools: []string{"p0", "p1"}, PooledAliases: true},
	}
}

func TestADocumentHasExactlyOneTenant(t *testing.T) {
	for _, c := range []struct {
		path    string
		numeric bool
		source  string
		want    string
	}{
		{"t", false, `{"tt": "no", "x": {"t": "no"}, "\u0074": "a\"b"}`, `a"b`},
		{"t", false, `{"t": 7.0}`, "7.0"},
		{"t", false, `{"t": [null, "a", ["a"], ""]}`, "a"},
		{"t", false, `{"t": ["a", "b"]}`, "two tenants"},
		{"t", false, `{"t": {"id": "a"}}`, "no tenant"},
		{"t", false, `{"t": ""}`, "no tenant"},
		{"a.b.c", false, `{"a.b": [{"c": true}]}`, "true"},
		{"a.b", false, `{"a": {"b": "x"}, "a.b": "y"}`, "two tenants"},
		{"t", true, `{"t": ["007", 7.9, 0.7e1]}`, "7"},
		{"t", true, `{"t": 18446744073709551615}`, "18446744073709551615"},
		{"t", true, `{"t": [7, "seven"]}`, "not a whole number"},
		{"t", true, `{"t": 1e999}`, "not a whole number"},
	} {
		got, err := (&Tenancy{Path: c.path, Numeric: c.numeric}).TenantOf(stored.Doc{Source: c.source})
		if err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %q, %v; want %s", c.source, got, err, c.want)
		}
	}
}

// A copy is where its tenant's alias looks, that alias is recognised on both sides, and the copy returns to its original.
func TestATenantGoesThereAndBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id := rapid.OneOf(rapid.SampledFrom([]string{"007", "a, b", "Big", "big"}), rapid.StringN(1, 8, -1)).Draw(t, "id")
		p := planOfTenants()
		p.Tenants.SourceRouted = rapid.Bool().Draw(t, "routed")
		router := p.Router().(*TenantRouter)
		doc := stored.Doc{Index: "old", Routing: rapid.String().Draw(t, "routing"), Source: fmt.Sprintf(`{"t":%s}`, jsontree.NewString(id))}
		place, err := router.Place(doc)
		name := router.aliasOf(id)
		link := router.Link(name, id)
		if err != nil || place != (reshape.Place{Index: link.Index, Routing: link.IndexRouting}) {
			t.Fatalf("it goes to %v (%v), and its alias is %+v", place, err, link)
		}
		if pool := fmt.Sprint("p", crc32.ChecksumIEEE([]byte(id))%2); len(router.Newcomers()) > 0 && place.Index != pool {
			t.Fatalf("a newcomer goes to %s, not %s", place.Index, pool)
		}
		target := stored.Index{Name: link.Index, Aliases: map[string]stored.Alias{name: link.Alias, "shop": {}}}
		if taken := router.TakeDerived(&target); taken[name] != id || len(target.Aliases) != 1 {
			t.Fatalf("took %v, and left %v", taken, target.Aliases)
		}
		back := router.OldLinks(name, id, []string{"old"}, "")[0]
		if found := p.DerivedOn(map[string]stored.Index{"old": {Aliases: map[string]stored.Alias{name: back.Alias}}}); found[name] != id {
			t.Fatalf("found %v on the old index", found)
		}
		copied, stranger := place.Holding(doc), stored.Doc{Index: "other", Routing: "x", Source: `{"t":"somebody else"}`}
		copied.Index = place.Index
		if got := router.Return(copied, []stored.Doc{stranger, doc}); got != (reshape.Place{Index: "old", Routing: doc.Routing}) {
			t.Fatalf("it returns to %v", got)
		}
		if got := router.Return(copied, []stored.Doc{stranger}); got != (reshape.Place{Routing: back.IndexRouting}) {
			t.Fatalf("a new one returns to %v, and its alias has the routing %q", got, back.IndexRouting)
		}
	})
}

func TestAPlanOfTenantsIsCheckedWhenRead(t *testing.T) {
	for want, edit := range map[string]func(*Plan){
		"":                     func(*Plan) {},
		"listed twice":         func(p *Plan) { p.Targets[1].Spread = []string{"007"} },
		"cannot be routed":     func(p *Plan) { p.Targets[1].Routed = []string{"c,d"} },
		"not written as":       func(p *Plan) { p.Tenants.Numeric = true },
		"two different things": func(p *Plan) { p.Targets[1].Alias = "own" },
		"one of the":           func(p *Plan) { p.Tenants.Pools[1] = "p2" },
		"a pool too":           func(p *Plan) { p.Tenants.Pools[1] = "own" },
		"go together":          func(p *Plan) { p.Tenants = nil },
		"first of the":         func(p *Plan) { p.Target.Shards = 3 },
		"matches the":          func(p *Plan) { p.Source = "o*" },
	} {
		p, saved := planOfTenants(), new(bytes.Buffer)
		edit(p)
		if err := p.write(saved); err != nil {
			t.Fatal(err)
		}
		read, err := parse(saved.Bytes())
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) || err == nil && read.Digest() != p.Digest() {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFilterIsATenantsOnlyIfItSelectsExactlyThatTenant(t *testing.T) {
	for text, want := range map[string]string{
		`{"terms": {"t": ["a"]}}`: "a",
		`{"bool": {"must": {"bool": {"filter": [{"term": {"t": {"value": "a"}}}]}}}}`: "a",
		`{"terms": {"t": ["a", "b"]}}`:                                                 "",
		`{"terms": {"t": {"index": "a"}}}`:                                             "",
		`{"term": {"t": {"value": "a", "case_insensitive": true}}}`:                    "",
		`{"bool": {"must_not": {"term": {"t": "a"}}}}`:                                 "",
		`{"bool": {"filter": [{"term": {"t": "a"}}, {"term": {"u": "b"}}]}}`:           "",
		`{"bool": {"filter": {"term": {"t": "a"}}, "must_not": {"term": {"u": "b"}}}}`: "",
	} {
		var filter jsontree.Node
		if err := filter.UnmarshalJSON([]byte(text)); err != nil {
			t.Fatal(err)
		}
		if id, selects := planOfTenants().Tenants.selectedBy(&filter); id != want || selects != (want != "") {
			t.Errorf("%s selects %q, want %q", text, id, want)
		}
	}
}

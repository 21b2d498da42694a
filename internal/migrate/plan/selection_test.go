package plan

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

func parsed(t *testing.T, text string) *jsontree.Node {
	t.Helper()
	node, err := jsontree.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return node
}

func TestASelectionMustChangeOnlyWithWrites(t *testing.T) {
	mappings := parsed(t, `{"runtime": {"age": {"type": "long", "script": "emit(1)"}, "raw": {"type": "keyword"}},
		"properties": {"tenant": {"type": "keyword"}, "day": {"type": "date"}, "since": {"type": "alias", "path": "day"}}}`)
	for filter, cause := range map[string]string{
		`{"term": {"tenant": "now"}}`: "",
		`{"term": {"raw": "a"}}`:      "",
		`{"bool": {"filter": [{"terms": {"tenant": ["a", "b"]}}, {"range": {"day": {"gte": "2020-01-01||+1d"}}}]}}`: "",
		`{"query_string": {"query": "tenant:nowhere"}}`:                                                             "",

		`{"range": {"day": {"gte": "now-1d/d"}}}`:                                 "the time",
		`{"bool": {"must_not": {"term": {"since": {"value": "now/d"}}}}}`:         "bool.must_not.term depends on the time",
		`{"range": {"not_mapped_yet": {"lt": "now"}}}`:                            "the time",
		`{"query_string": {"query": "day:[now-1d TO *]"}}`:                        "the time",
		`{"terms": {"tenant": {"index": "groups", "id": "1", "path": "all"}}}`:    "another document",
		`{"geo_shape": {"place": {"indexed_shape": {"id": "1"}}}}`:                "another document",
		`{"nested": {"path": "a", "query": {"script": {"script": "true"}}}}`:      "a script",
		`{"range": {"age": {"gt": 3}}}`:                                           "a script computes",
		`{"query_string": {"query": "age:3"}}`:                                    "a script computes",
		`{"has_parent": {"parent_type": "a", "query": {"match_all": {}}}}`:        "other documents",
		`{"wrapper": {"query": "e30="}}`:                                          "other documents",
		`{"match": {"tenant": {"query": "a", "fuzziness": 1}}}`:                   "other documents",
		`{"prefix": {"tenant": {"value": "a", "rewrite": "top_terms_boost_10"}}}`: "other documents",
		`{"term": {"_index": "pool"}}`:                                            "where a document is stored",
	} {
		err := checkStable(parsed(t, filter), mappings)
		if cause == "" && err != nil || cause != "" && (err == nil || !strings.Contains(err.Error(), cause)) {
			t.Errorf("%s: got %v, want %q", filter, err, cause)
		}
	}
}

func TestOnlyTheTenantsAliasLeavesAPool(t *testing.T) {
	where := parsed(t, `{"term": {"tenant": "a"}}`)
	pool := func(own stored.Alias) map[string]stored.Index {
		return map[string]stored.Index{"pool": {Name: "pool", Mappings: parsed(t, `{"properties": {"tenant": {"type": "keyword"}}}`),
			Aliases: map[string]stored.Alias{"a": own, "b": {Filter: parsed(t, `{"term": {"tenant": "b"}}`)}, "all": {}}}}
	}
	for keep, routing := range map[bool]string{false: "", true: "a"} {
		p := &Plan{Source: "a", Alias: "a", Target: Target{Index: "own"}, Selection: &Selection{Where: where, Routing: "a", KeepRouting: keep}}
		change, err := p.AliasChange(pool(stored.Alias{Filter: where, IndexRouting: "a", SearchRouting: "a"}))
		if err != nil || len(change.Remove) != 1 || len(change.Add) != 1 || !change.Add[0].Equal(stored.Alias{Filter: where, IndexRouting: routing}) {
			t.Errorf("keeping the routing is %t: %+v, %v", keep, change, err)
		}
		if place, _ := p.Router().Place(stored.Doc{Routing: "other"}); place.Routing != routing {
			t.Errorf("a copy has the routing %q, but its alias %q", place.Routing, routing)
		}
		for _, changed := range []stored.Alias{{Filter: where}, {IndexRouting: "a"}} {
			if _, err := p.AliasChange(pool(changed)); err == nil {
				t.Errorf("an alias that has become %+v is moved", changed)
			}
		}
	}
}

func TestMigrationsHideTheirOldCopiesInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pools, hidden := stored.Aliases{"pool": {"store": {}}}, map[string]bool{}
		for range rapid.IntRange(1, 12).Draw(t, "steps") {
			id, hide := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "tenant"), rapid.Bool().Draw(t, "hide")
			leavers := &Leavers{Field: "tenant", Tenants: []Leaver{{ID: id}}, Store: []string{"store"}}
			for _, link := range (&Plan{Selection: &Selection{Where: leavers.where(), Leavers: leavers}}).HideOldCopies(pools, hide) {
				pools[link.Index][link.Name] = link.Alias
			}
			if hidden[id] = true; !hide {
				delete(hidden, id)
			}
			filter := pools["pool"]["store"].Filter
			if parts, only := exclusions(filter); !only || len(parts) != len(hidden) {
				t.Fatalf("%v are hidden by %s", hidden, filter)
			}
			for id := range hidden {
				if !strings.Contains(filter.String(), fmt.Sprintf("%q", id)) {
					t.Fatalf("%s is not hidden by %s", id, filter)
				}
			}
		}
	})
}

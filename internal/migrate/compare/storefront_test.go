package compare

import (
	"maps"
	"regexp"
	"slices"
	"testing"

	"esctl/internal/migrate/plan"
)

// storefront is what an ordinary shop asks of its catalogue.
var storefront = map[string]string{
	"category page": `{"query":{"bool":{"filter":[{"term":{"attrs.in_stock":true}},{"terms":{"attrs.color":["red","blue"]}}]}},"sort":[{"price":"asc"}]}`,
	"range filter":  `{"query":{"range":{"attrs.width":{"gte":80,"lte":120}}},"sort":[{"attrs.width":"asc"},{"price":"asc"}]}`,
	"facets":        `{"size":0,"aggs":{"colors":{"terms":{"field":"attrs.color"}},"widths":{"histogram":{"field":"attrs.width","interval":50}}}}`,
	"multi-select facets": `{"post_filter":{"term":{"attrs.color":"red"}},"sort":"price","aggs":{"colors":{"terms":{"field":"attrs.color"}},
		"red":{"filter":{"term":{"attrs.color":"red"}},"aggs":{"materials":{"terms":{"field":"attrs.material","size":300}}}}}}`,
	"slider bounds":         `{"size":0,"query":{"term":{"brand":"brand3"}},"aggs":{"width":{"stats":{"field":"attrs.width"}}}}`,
	"best rated":            `{"sort":[{"attrs.rating":{"order":"desc","missing":0}},{"price":"asc"}]}`,
	"next page":             `{"sort":[{"attrs.added":"desc"},{"price":"asc"}],"search_after":[1717200000000,100]}`,
	"search box":            `{"query":{"multi_match":{"query":"oak table","fields":["title^3","attrs.description","attrs.features"]}}}`,
	"typing error":          `{"query":{"match":{"attrs.description":{"query":"walnit","fuzziness":"AUTO"}}}}`,
	"exact phrase":          `{"query":{"match_phrase":{"attrs.description":"oak wool"}}}`,
	"preferred colour":      `{"query":{"bool":{"must":{"match":{"title":"chair"}},"should":{"term":{"attrs.color":{"value":"red","boost":2}}}}}}`,
	"suggestions by prefix": `{"size":0,"query":{"prefix":{"attrs.material":"w"}},"aggs":{"m":{"terms":{"field":"attrs.material","size":5}}}}`,
	"cheapest by colour":    `{"size":0,"aggs":{"c":{"terms":{"field":"attrs.color"},"aggs":{"top":{"top_hits":{"size":1,"sort":"price"}}}}}}`,
	"advanced search":       `{"query":{"query_string":{"query":"(oak OR walnut) AND attrs.color:red AND attrs.width:[50 TO 150]","fields":["title","attrs.description"]}}}`,
	"forgiving search box":  `{"query":{"simple_query_string":{"query":"oak & wool -lamp","fields":["title^2","attrs.description"],"default_operator":"and"}}}`,
	"words across fields":   `{"query":{"multi_match":{"query":"oak chair","type":"cross_fields","operator":"and","fields":["title","attrs.description"]}}}`,
	"highlights":            `{"query":{"multi_match":{"query":"linen","fields":["title","attrs.description"]}},"highlight":{"fields":{"title":{},"attrs.description":{}}}}`,
	"all values in pages":   `{"size":0,"aggs":{"m":{"composite":{"size":20,"sources":[{"material":{"terms":{"field":"attrs.material"}}}]}}}}`,
	"facet with unknown":    `{"size":0,"aggs":{"colors":{"terms":{"field":"attrs.color","missing":"unknown"}}}}`,
	"greyed-out facet":      `{"size":0,"query":{"terms":{"attrs.color":["red","blue"]}},"aggs":{"colors":{"terms":{"field":"attrs.color","min_doc_count":0}}}}`,
	"closest in size":       `{"query":{"function_score":{"gauss":{"attrs.width":{"origin":120,"scale":20}}}}}`,
	"newer ranks higher": `{"query":{"function_score":{"query":{"match":{"title":"chair"}},
		"functions":[{"exp":{"attrs.added":{"origin":"2025-01-01","scale":"90d"}}}]}}}`,
	"one of each material": `{"query":{"match":{"title":"chair"}},"sort":"price","collapse":{"field":"attrs.material"}}`,
}

var keepFlatFlag = regexp.MustCompile(`--keep-flat (\S+)`)

func TestStorefrontSearches(t *testing.T) {
	c := catalogueLayout{products: 300, indices: 1, shards: 1}.create(t)
	// check compares every search, and returns the names of those refused and the attributes that the refusals advise.
	check := func(s shop) (refused, advised []string) {
		for _, name := range slices.Sorted(maps.Keys(storefront)) {
			switch result := s.compare(t, storefront[name]); {
			case result.Outcome == Refused:
				refused = append(refused, name)
				for _, flag := range keepFlatFlag.FindAllStringSubmatch(result.Error, -1) {
					advised = append(advised, flag[1])
				}
			case !result.Outcome.Agrees() || result.Source.Total == 0:
				t.Errorf("%s: %+v", name, result)
			}
		}
		return refused, advised
	}

	entriesOnly := c.migrate(t, plan.Request{NoAutoFlat: true}, nil)
	entriesOnly.MinOverlap = 0
	refused, advised := check(entriesOnly)
	if !slices.Equal(refused, []string{"newer ranks higher", "one of each material"}) || !slices.Equal(advised, []string{"attrs.added", "attrs.material"}) {
		t.Errorf("without flat copies, %q are refused, and %q advised", refused, advised)
	}
	asAdvised := c.migrate(t, plan.Request{NoAutoFlat: true, KeepFlat: advised}, nil)
	asAdvised.MinOverlap = 0
	if refused, _ = check(asAdvised); refused != nil {
		t.Errorf("after following the advice, %q are refused", refused)
	}
	// A plan that is given the searches needs no advice, and keeps every first page whole.
	informed := c.migrate(t, plan.Request{SearchFiles: saved(t, slices.Collect(maps.Values(storefront)))}, nil)
	informed.MinOverlap = 100
	if refused, _ = check(informed); refused != nil {
		t.Errorf("with the searches in the plan, %q are refused", refused)
	}
}

// TestAdviceIsFollowed takes each kind of refusal that a flat copy lifts, and plans as it says.
func TestAdviceIsFollowed(t *testing.T) {
	c := catalogueLayout{products: 120, indices: 2, shards: 1}.create(t)
	entriesOnly := c.migrate(t, plan.Request{NoAutoFlat: true}, nil)
	searches := map[string][]string{
		`{"query":{"term":{"attrs.color":"red"}},"docvalue_fields":["attrs.width"],"sort":"price"}`:                                                  {"attrs.width"},
		`{"query":{"span_term":{"attrs.care":"wash"}}}`:                                                                                              {"attrs.care"},
		`{"query":{"match_phrase_prefix":{"attrs.description":"oak wo"}}}`:                                                                           {"attrs.description"},
		`{"query":{"match":{"attrs.features":"rattan"}},"min_score":0.01}`:                                                                           {"attrs.features"},
		`{"query":{"query_string":{"query":"oak wool pine^2","default_field":"attrs.description","minimum_should_match":2}}}`:                        {"attrs.description"},
		`{"query":{"multi_match":{"query":"oak 椅子","type":"cross_fields","operator":"and","fields":["title","attrs.finish"]}}}`:                      {"attrs.finish"},
		`{"sort":{"attrs.width":{"mode":"median"}}}`:                                                                                                 {"attrs.width"},
		`{"aggs":{"p":{"percentiles":{"field":"attrs.rating","missing":0,"percents":[0]}}}}`:                                                         {"attrs.rating"},
		`{"query":{"match":{"title":"chair"}},"aggs":{"t":{"top_hits":{"sort":"price","highlight":{"fields":{"attrs.care":{"no_match_size":9}}}}}}}`: {"attrs.care"},
		`{"aggs":{"p":{"composite":{"sources":[{"c":{"terms":{"field":"attrs.color","missing_bucket":true}}},{"s":{"terms":{"field":"attrs.in_stock"}}},
			{"b":{"terms":{"field":"brand"}}}]}}}}`: {"attrs.color", "attrs.in_stock"},
	}
	var all []string
	for search, want := range searches {
		var advised []string
		result := entriesOnly.compare(t, search)
		for _, flag := range keepFlatFlag.FindAllStringSubmatch(result.Error, -1) {
			advised = append(advised, flag[1])
		}
		if all = append(all, advised...); !slices.Equal(advised, want) {
			t.Errorf("%s: want %v advised, got %+v", search, want, result)
		}
	}
	asAdvised := c.migrate(t, plan.Request{NoAutoFlat: true, KeepFlat: all}, nil)
	asAdvised.MinOverlap = 0
	for search := range searches {
		if result := asAdvised.compare(t, search); !result.Outcome.Agrees() {
			t.Errorf("%s: %+v", search, result)
		}
	}
}

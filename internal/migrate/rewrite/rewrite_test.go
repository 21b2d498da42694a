package rewrite

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"esctl/internal/dev/corpus"
	"esctl/internal/jsontree"
	"esctl/internal/reshape"
)

func parse(t rapid.TB, text string) *jsontree.Node {
	t.Helper()
	tree, err := jsontree.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return tree
}

func newRewriter(t testing.TB, change func(*Migration)) *Rewriter {
	t.Helper()
	source := parse(t, `{"properties":{
		"title":{"type":"text"},"secret":{"type":"keyword"},
		"reviews":{"type":"nested","properties":{"stars":{"type":"long"},"tags":{"properties":{"tone":{"type":"keyword"}}}}},
		"offers":{"properties":{"seller":{"type":"keyword"},"price":{"type":"long"},"terms":{"type":"text"},
			"ship":{"properties":{"to":{"type":"keyword"},"days":{"type":"long"}}}}},
		"attrs":{"properties":{"at":{"type":"geo_point"},"extra":{"type":"flattened"}}}}}`)
	m := Migration{
		Shape: reshape.Spec{
			Nest:   []reshape.Nest{reshape.NewNest("attrs", []*jsontree.Node{source}), reshape.NewNest("reviews.tags", nil)},
			Nested: []string{"offers", "offers.ship"}, Drop: []string{"secret"},
		},
		Attributes: map[string]map[string][]string{
			"attrs": {
				"value_keyword": {"color", "grade"}, "value_long": {"grade", "size"}, "value_text": {"note"},
				"value_geo_point": {"at"}, "value_flattened": {"extra"},
			},
			"reviews.tags": {"value_keyword": {"tone"}},
		},
		Unfed:   map[string][]string{"everything": {"secret"}},
		Indices: []string{"shop-1", "shop-2"}, Aliases: []string{"shop", "live"},
	}
	var err error
	if m.Mapping, err = m.Shape.Mapping(map[string]*jsontree.Node{"shop-1": source}); err != nil {
		t.Fatal(err)
	}
	if change != nil {
		change(&m)
	}
	return New(m)
}

func entry(name, clause string) string {
	return `{"nested":{"path":"attrs.entries","query":{"bool":{"filter":[{"term":{"attrs.entries.name":"` + name + `"}},` + clause + `]}}}}`
}

func TestFilters(t *testing.T) {
	r := newRewriter(t, nil)
	for before, after := range map[string]string{
		`{"term":{"attrs.color":"red"}}`:           entry("color", `{"term":{"attrs.entries.value_keyword":"red"}}`),
		`{"term":{"attrs.note.keyword":"Oak"}}`:    entry("note", `{"term":{"attrs.entries.value_text.keyword":"Oak"}}`),
		`{"term":{"attrs.extra.a.b":"x"}}`:         entry("extra", `{"term":{"attrs.entries.value_flattened.a.b":"x"}}`),
		`{"range":{"attrs.size":{"gte":1.50}}}`:    entry("size", `{"range":{"attrs.entries.value_long":{"gte":1.50}}}`),
		`{"term":{"attrs.grade":"B"}}`:             entry("grade", `{"term":{"attrs.entries.value_keyword":"B"}}`),
		`{"terms":{"attrs.grade":["B",7]}}`:        entry("grade", `{"bool":{"should":[{"terms":{"attrs.entries.value_keyword":["B",7]}},{"terms":{"attrs.entries.value_long":[7]}}]}}`),
		`{"term":{"attrs.color.keyword":"r"}}`:     entry("color", `{"term":{"attrs.entries.value_text.keyword":"r"}}`),
		`{"prefix":{"attrs.new":"r"}}`:             entry("new", `{"bool":{"should":[{"prefix":{"attrs.entries.value_keyword":"r"}},{"prefix":{"attrs.entries.value_text":"r"}}]}}`),
		`{"geo_shape":{"attrs.at":{"shape":"x"}}}`: entry("at", `{"geo_shape":{"attrs.entries.value_geo_point":{"shape":"x"}}}`),

		`{"nested":{"path":"reviews","query":{"term":{"reviews.tags.tone":"warm"}}}}`: `{"nested":{"path":"reviews","query":{"nested":{"path":"reviews.tags.entries",
			"query":{"bool":{"filter":[{"term":{"reviews.tags.entries.name":"tone"}},{"term":{"reviews.tags.entries.value_keyword":"warm"}}]}}}}}}`,
		`{"bool":{"filter":[{"term":{"offers.seller":"a"}},{"term":{"title":"x"}},{"term":{"offers.price":1}}]}}`: `{"bool":{"filter":[{"term":{"title":"x"}},
			{"nested":{"path":"offers","query":{"bool":{"filter":[{"term":{"offers.seller":"a"}},{"term":{"offers.price":1}}]}}}}]}}`,
		`{"bool":{"mustNot":{"term":{"attrs.color":"red"}}}}`: `{"bool":{"mustNot":` + entry("color", `{"term":{"attrs.entries.value_keyword":"red"}}`) + `}}`,
		`{"bool":{"filter":{"term":{"offers.price":1}},"mustNot":{"term":{"title":"x"}}}}`: `{"bool":{"filter":{"nested":{"path":"offers",
			"query":{"term":{"offers.price":1}}}},"mustNot":{"term":{"title":"x"}}}}`,
		`{"bool":{"must_not":{"term":{"offers.seller":"a"}}}}`: `{"bool":{"must_not":{"nested":{"path":"offers","query":{"term":{"offers.seller":"a"}}}}}}`,
		`{"bool":{"filter":[{"term":{"offers.ship.to":"fr"}},{"term":{"offers.ship.days":1}}]}}`: `{"nested":{"path":"offers","query":{"nested":{"path":"offers.ship",
			"query":{"bool":{"filter":[{"term":{"offers.ship.to":"fr"}},{"term":{"offers.ship.days":1}}]}}}}}}`,
	} {
		result, err := r.Filter(parse(t, before))
		if want := parse(t, after).String(); err != nil || result.Body.String() != want {
			t.Errorf("%s\n got %s, %v\nwant %s", before, result.Body, err, want)
		}
	}
}

func TestLeftAlone(t *testing.T) {
	r := newRewriter(t, nil)
	for _, search := range []string{
		`{"timeout":"1s","query":{"match":{"title":"attrs.color"}},"ext":{"x":1.0},"_source":["attrs.*"]}`,
		`{"query":{"term":{"attrs_count":1}},"sort":[{"offers_count":"desc"},"_score"]}`,
		`{"query":{"query_string":{"query":"red AND oak","fields":["title"]}}}`,
		`{"query":{"query_string":{"query":"title:(red oak) AND NOT title:\"attrs.color: x\"~2"}}}`,
		`{"query":{"query_string":{"query":"*"}}}`,
		`{"query":{"script_score":{"query":{"match_all":{}},"script":{"source":"_score * doc['price'].value * params.k"}}}}`,
		`{"query":{"nested":{"path":"offers","query":{"term":{"offers.seller":"a"}}}}}`,
		`{"query":{"terms":{"title":{"index":"users","id":"1","path":"attrs.likes"}}}}`,
		`{"query":{"wrapper":{"query":"eyJ0ZXJtIjp7InRpdGxlIjoieCJ9fQ=="}}}`,
	} {
		if result, err := r.Search(parse(t, search)); err != nil || result.Changed || result.Body.String() != search {
			t.Errorf("%s\nbecame %s, %v", search, result.Body, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	r := newRewriter(t, nil)
	for search, want := range map[string]string{
		`{"query":{"bool":{"filter":[{"match_all":{}},{"term":{"secret":"x"}}]}}}`:                                             "query.bool.filter[1].term: secret is left out",
		`{"query":{"query_string":{"query":"title:a red"}}}`:                                                                   "* may include fields that are left out",
		`{"query":{"script":{"script":"doc['attrs.size'].value > 1"}}}`:                                                        "query.script.script: a script cannot be rewritten",
		`{"query":{"script":{"script":{"source":"doc['att' + 'rs.size'].size() > 0"}}}}`:                                       "cannot tell which fields",
		`{"query":{"script":{"script":{"id":"stored"}}}}`:                                                                      "stored script",
		`{"script_fields":{"x":{"script":"params._source.attrs.size"}}}`:                                                       "script_fields.x.script",
		`{"script_fields":{"x":{"script":"params['_source']['attrs']"}}}`:                                                      "script_fields.x.script",
		`{"sort":{"_script":{"type":"number","script":"doc[params.f].value"}}}`:                                                "sort._script.script",
		`{"runtime_mappings":{"attrs.x":{"type":"long"}}}`:                                                                     "runtime_mappings.attrs.x",
		`{"query":{"function_score":{"query":{"match":{"title":"a"}},"field_value_factor":{"field":"attrs.size"}}}}`:           "by boost_mode multiply",
		`{"query":{"query_string":{"query":"attrs.color:(red"}}}`:                                                              "query.query_string: esctl cannot read the query: it ends too soon",
		`{"query":{"query_string":{"query":"secret:x"}}}`:                                                                      "secret is left out",
		`{"query":{"query_string":{"query":"a & AND b","default_field":"attrs.note"}}}`:                                        "an operator passes to the next term",
		`{"query":{"query_string":{"query":"a b c^2","default_field":"attrs.note","minimum_should_match":2}}}`:                 "counts each term",
		`{"query":{"span_multi":{"match":{"prefix":{"attrs.note":"o"}}}}}`:                                                     "a span query cannot reach",
		`{"query":{"terms_set":{"title":{"terms":[],"minimum_should_match_field":"attrs.n"}}}}`:                                "minimum_should_match_field",
		`{"query":{"terms":{"title":{"index":"shop","id":"1","path":"attrs.color"}}}}`:                                         "the look-up reads",
		`{"query":{"from_a_plugin":{"on":["attrs.color"]}}}`:                                                                   "query.from_a_plugin: esctl cannot rewrite this",
		`{"query":{"wrapper":{"query":"eyJ0ZXJtIjp7ImF0dHJzLmNvbG9yIjoieCJ9fQ=="}}}`:                                           "query.wrapper",
		`{"query":{"term":{"_index":"shop-1"}}}`:                                                                               "_index tells the old indices apart",
		`{"query":{"term":{"reviews.tags.tone":"warm"}}}`:                                                                      "searched from outside",
		`{"query":{"nested":{"path":"attrs.entries","query":{"match_all":{}}}}}`:                                               "already written for the new shape",
		`{"query":{"match":{"attrs.note":{"query":"","zero_terms_query":"all"}}}}`:                                             "zero_terms_query",
		`{"query":{"multi_match":{"query":"a"}}}`:                                                                              "may include fields that are left out",
		`{"query":{"match":{"attrs.note":"oak"}},"min_score":2}`:                                                               "min_score:",
		`{"query":{"function_score":{"query":{"bool":{"must":{"match":{"attrs.note":"oak"}}}},"min_score":2}}}`:                "query.function_score: the rewritten clauses score",
		`{"post_filter":{"script_score":{"query":{"match":{"attrs.note":"oak"}},"script":"_score","min_score":2}}}`:            "same min_score",
		`{"retriever":{"standard":{"query":{"match":{"attrs.note":"oak"}},"min_score":2}}}`:                                    "retriever.standard.min_score",
		`{"retriever":{"standard":{"collapse":{"field":"attrs.color"}}}}`:                                                      "collapse cannot read",
		`{"runtime_mappings":{"x":{"type":"lookup","input_field":"attrs.color"}}}`:                                             "it reads attrs.color",
		`{"aggs":{"a":{"t_test":{"a":{"field":"attrs.size"},"b":{"field":"n"}}}}}`:                                             "aggs.a.t_test: esctl cannot rewrite this",
		`{"aggs":{"a":{"percentiles":{"field":"attrs.size","missing":1}}}}`:                                                    "missing value",
		`{"query":{"match":{"everything.english":"x"}}}`:                                                                       "everything no longer gets the values of secret",
		`{"query":{"multi_match":{"query":"x","fields":["every*"]}}}`:                                                          "everything no longer gets",
		`{"query":{"match_phrase_prefix":{"attrs.note":"oak ta"}}}`:                                                            "it tries only 50 terms",
		`{"query":{"prefix":{"attrs.color":{"value":"r","rewrite":"top_terms_5"}}}}`:                                           "top_terms_5",
		`{"query":{"query_string":{"query":"everything:x"}}}`:                                                                  "everything no longer gets",
		`{"term":{"attrs.color":"red"}}`:                                                                                       "term: esctl cannot rewrite this",
		`{"id":"template","params":{}}`:                                                                                        "search template",
		`{"sort":"attrs.unknown"}`:                                                                                             "records no field attrs.unknown",
		`{"sort":"attrs.grade"}`:                                                                                               "no common order",
		`{"sort":{"attrs.size":{"mode":"median"}}}`:                                                                            "median",
		`{"collapse":{"field":"attrs.color"}}`:                                                                                 "collapse.field",
		`{"highlight":{"fields":{"offers.terms":{}}}}`:                                                                         "highlight:",
		`{"docvalue_fields":[{"field":"offers.price"}]}`:                                                                       "docvalue_fields:",
		`{"_source":{"excludes":["attrs.size"]}}`:                                                                              "cannot leave entries out",
		`{"_source":{"excludes":["*.size"]}}`:                                                                                  "cannot leave entries out",
		`{"_source":["title","secret"]}`:                                                                                       "secret is left out",
		`{"indices_boost":[{"shop-1":2}]}`:                                                                                     "indices_boost:",
		`{"aggs":{"a":{"terms":{"field":"attrs.color","missing":"none","include":"r.*"}}}}`:                                    "aggs.a.terms: attrs.color becomes nested",
		`{"aggs":{"s":{"random_sampler":{},"aggs":{"f":{"filter":{},"aggs":{"a":{"max":{"field":"attrs.size"}}}}}}}}`:          "random_sampler cannot",
		`{"aggs":{"a":{"terms":{"field":"attrs.color","min_doc_count":0,"order":{"_count":"asc"}}}}}`:                          "every other attribute",
		`{"aggs":{"a":{"terms":{"field":"offers.seller","min_doc_count":2}}}}`:                                                 "count elements",
		`{"aggs":{"a":{"avg":{"field":"attrs.grade"}}}}`:                                                                       "cannot combine",
		`{"aggs":{"a":{"composite":{"sources":[{"c":{"terms":{"field":"attrs.color"}}},{"b":{"terms":{"field":"brand"}}}]}}}}`: "a composite aggregation",
		`{"aggs":{"a":{"terms":{"field":"attrs.size"}},"b":{"sum_bucket":{"buckets_path":"a"}}}}`:                              "must be at the same level",
		`{"query":{"multi_match":{"query":"赤い椅子","type":"cross_fields","operator":"AND","fields":["title","attrs.note"]}}}`:    "cross_fields",
	} {
		result, err := r.Search(parse(t, search))
		if err == nil || !strings.Contains(err.Error(), want) || result.Body != nil {
			t.Errorf("%s\n got %v\nwant %s", search, err, want)
		}
	}
}

func TestNotes(t *testing.T) {
	r := newRewriter(t, func(m *Migration) { m.Shape.Drop = nil })
	for search, want := range map[string]string{
		`{"size":0,"query":{"term":{"attrs.color":"red"}}}`:                                                      "",
		`{"_source":false,"query":{"range":{"attrs.size":{"gt":1}}}}`:                                            "",
		`{"_source":false,"query":{"term":{"attrs.color":"red"}}}`:                                               "scoring query.term",
		`{"_source":["attrs.color"]}`:                                                                            "response _source response _source",
		`{"size":0,"aggs":{"c":{"terms":{"field":"attrs.color"}}}}`:                                              "response aggs.c.terms",
		`{"size":0,"query":{"match":{"offers.terms":{"query":"free fast","operator":"and"}}}}`:                   "answer query.match",
		`{"size":0,"query":{"match":{"offers.terms":"free fast"}}}`:                                              "",
		`{"size":0,"query":{"match":{"attrs.note":{"query":"red oak","operator":"and"}}}}`:                       "",
		`{"size":0,"query":{"match_phrase":{"offers.terms":{"query":"free fast","slop":100}}}}`:                  "answer query.match_phrase",
		`{"size":0,"query":{"match_phrase":{"offers.terms":{"query":"free fast","slop":99}}}}`:                   "",
		`{"size":0,"query":{"fuzzy":{"attrs.color":"rad"}}}`:                                                     "answer query.fuzzy",
		`{"size":0,"query":{"bool":{"must":[{"term":{"offers.seller":"a"}},{"term":{"offers.price":1}}]}}}`:      "answer query.bool",
		`{"size":0,"query":{"bool":{"should":[{"term":{"offers.seller":"a"}},{"term":{"offers.seller":"b"}}]}}}`: "",
	} {
		result, err := r.Search(parse(t, search))
		var got []string
		for _, note := range result.Notes {
			got = append(got, string(note.Effect), note.Path)
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s\n got %v, %v\nwant %s", search, result.Notes, err, want)
		}
	}
}

func TestTermsCannotKeepComingFromDifferentElements(t *testing.T) {
	_, err := newRewriter(t, nil).AnyElement().Filter(parse(t, `{"multi_match":{"query":"a b","fields":["offers.terms"],"operator":"and"}}`))
	if err == nil || !strings.Contains(err.Error(), "another element of offers") {
		t.Error(err)
	}
}

func TestASortOnAnUnrecordedAttributeReadsTheSlotThatItWillGet(t *testing.T) {
	for sort, want := range map[string]string{
		`{"attrs.new":{"unmapped_type":"keyword"}}`:         "attrs.entries.value_keyword",
		`{"attrs.new":{"unmapped_type":"integer"}}`:         "attrs.entries.value_long",
		`{"attrs.new.keyword":{"unmapped_type":"keyword"}}`: "attrs.entries.value_text.keyword",
	} {
		result, err := newRewriter(t, nil).Search(parse(t, `{"sort":`+sort+`}`))
		if err != nil || result.Body.Get("sort", want, "nested", "filter", "term", "attrs.entries.name").Text() != "new" {
			t.Errorf("%s became %s, %v", sort, result.Body, err)
		}
	}
}

func TestKeepRefusesEveryOtherField(t *testing.T) {
	r := newRewriter(t, func(m *Migration) { m.Shape.Keep = []string{"title", "attrs.color"} })
	for search, refused := range map[string]bool{
		`{"query":{"term":{"attrs.color":"red"}},"sort":["_score","_id"]}`: false,
		`{"query":{"match":{"title.english":"red"}}}`:                      false,
		`{"query":{"term":{"attrs.size":1}}}`:                              true,
		`{"query":{"exists":{"field":"attrs"}}}`:                           true,
		`{"aggs":{"a":{"terms":{"field":"brand"}}}}`:                       true,
	} {
		if _, err := r.Search(parse(t, search)); (err != nil) != refused {
			t.Errorf("%s: %v", search, err)
		}
	}
}

func TestReach(t *testing.T) {
	r := newRewriter(t, nil)
	for target, want := range map[string]Reach{
		"": Migrated, "live": Migrated, "shop-*": AllOld, "shop-2,shop-1": AllOld, "shop-1": SomeOld,
		"shop,users": Mixed, "_all": Mixed, "users": Unrelated, "shop-*,-shop-1": Mixed,
	} {
		if got := r.Reach(target); got != want {
			t.Errorf("%q: got %v, want %v", target, got, want)
		}
	}
}

// TestAnyJSON builds bodies from the words of the query language, in no sensible order.
func TestAnyJSON(t *testing.T) {
	r := newRewriter(t, func(m *Migration) { m.Shape.Drop = nil })
	vocabulary := rapid.SampledFrom(strings.Fields(`query query bool must filter should must_not term terms range exists field fields multi_match
		constant_score nested path sort order aggs aggs missing top_hits _source buckets_path bucket_sort _name highlight script _geo_distance
		query_string simple_query_string default_field function_score functions gauss composite sources min_doc_count type cross_fields
		attrs attrs.color attrs.grade attrs.size attrs.* attrs. offers offers.price offers.ship.to reviews reviews.tags.tone * . search_after`))
	var value func(t *rapid.T, depth int) *jsontree.Node
	value = func(t *rapid.T, depth int) *jsontree.Node {
		switch kind := rapid.IntRange(0, 7).Draw(t, "kind"); {
		case kind == 7:
			return &jsontree.Node{}
		case kind == 6 || depth == 0:
			return text(vocabulary.Draw(t, "text"))
		case kind == 5:
			return jsontree.NewArray(value(t, depth-1), value(t, depth-1))
		case kind == 4:
			return object(vocabulary.Draw(t, "key"), value(t, depth-1)).Set(vocabulary.Draw(t, "key"), value(t, depth-1))
		}
		return object(vocabulary.Draw(t, "key"), value(t, depth-1))
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			body := object(rapid.SampledFrom([]string{"query", "sort", "aggs", "_source", "highlight"}).Draw(t, "section"), value(t, 5))
			before := body.String()
			result, err := r.Search(body)
			if _, isRefusal := errors.AsType[Refusals](err); body.String() != before || err != nil && !isRefusal {
				t.Fatalf("%s: the body changed, or the error is %v", before, err)
			}
			parse(t, result.Body.String())
		}
	})
}

// TestCorpus checks that real searches which name nothing that moves come back as they went in.
func TestCorpus(t *testing.T) {
	r := newRewriter(t, func(m *Migration) { m.Shape.Drop, m.DefaultFields = nil, []string{"title"} })
	read := 0
	err := filepath.WalkDir(corpus.Path(t, "queries"), func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path) // a folder has none
		body, _ := jsontree.Parse(data)
		if body == nil || strings.Contains(path, "template") {
			return err
		}
		read++
		if result, err := r.Search(body); err != nil || result.Changed {
			t.Errorf("%s: changed %v, %v", path, result.Changed, err)
		}
		return nil
	})
	if err != nil || read == 0 {
		t.Fatalf("read %d searches: %v", read, err)
	}
}

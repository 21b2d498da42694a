package rewrite

import (
	"fmt"
	"strings"
	"testing"

	"esctl/internal/jsontree"
	"esctl/internal/reshape"
)

func editingRewriter(t *testing.T, jq string) *Rewriter {
	sources := map[string]*jsontree.Node{"shop-1": parse(t, `{"properties":{
		"title":{"type":"text","fields":{"raw":{"type":"keyword"}}},"field":{"type":"keyword"},"at":{"type":"geo_point"},
		"offers":{"type":"nested","properties":{"price":{"type":"long"}}},
		"status":{"type":"text","fields":{"keyword":{"type":"keyword","ignore_above":256},"english":{"type":"text","analyzer":"english"}}},
		"labels":{"properties":{"a":{"type":"text","fields":{"keyword":{"type":"keyword"}}}}},
		"brand":{"type":"keyword"},"note":{"type":"keyword"},"zip":{"type":"long"},"stock":{"type":"keyword"}}}`)}
	spec := reshape.Spec{Edit: reshape.Edit{
		JQ: jq, Rename: map[string]string{"title": "name", "offers": "deals", "at": "place"},
		Mappings: parse(t, `{"properties":{"status":{"type":"keyword"},"brand":{"type":"text","fields":{"exact":{"type":"keyword"}}},
			"note":{"type":"text"},"labels":{"type":"flat_object"},"zip":{"type":"keyword"},"stock":{"type":"long"}}}`),
	}}
	target, err := spec.Mapping(sources)
	if err != nil {
		t.Fatal(err)
	}
	return New(Migration{Shape: spec, Mapping: target, Redefined: spec.Redefinitions(sources), Indices: []string{"shop-1"}, Aliases: []string{"shop"}})
}

func TestNamesFollowAnEdit(t *testing.T) {
	r := editingRewriter(t, "")
	// «old|new» is a name that changes.
	for _, search := range []string{
		`{"query":{"match":{"«title|name»":"title"}},"sort":["«title|name».raw",{"«title|name».raw":"desc"}]}`,
		`{"query":{"term":{"field":"title"}},"aggs":{"title":{"meta":{"field":"title"},"terms":{"field":"«title|name».raw"}}}}`,
		`{"query":{"multi_match":{"query":"x","fields":["«title|name»^2","«title|name».*","zip"]}}}`,
		`{"query":{"query_string":{"query":"«title|name»:title AND _exists_:«title|name» \"title:x\"","default_field":"«title|name»"}}}`,
		`{"query":{"nested":{"path":"«offers|deals»","query":{"range":{"«offers|deals».price":{"lt":1.50}}},"inner_hits":{"_source":["«offers|deals».price"]}}}}`,
		`{"sort":[{"«offers|deals».price":{"nested":{"path":"«offers|deals»"}}},{"_geo_distance":{"«at|place»":[1,2],"unit":"km"}}]}`,
		`{"aggs":{"a":{"nested":{"path":"«offers|deals»"},"aggs":{"b":{"avg":{"field":"«offers|deals».price"}}}}}}`,
		`{"_source":{"excludes":["«title|name»"]},"fields":["«title|name»",{"field":"«at|place»"}],"collapse":{"field":"«title|name».raw"}}`,
		`{"highlight":{"fields":{"«title|name»":{"highlight_query":{"match":{"«title|name»":"x"}}}}}}`,
		`{"suggest":{"s":{"text":"title","term":{"field":"«title|name»"}}}}`,
		`{"query":{"script":{"script":{"source":"doc['«title|name».raw'].value == params.field","params":{"field":"title"}}}}}`,
		`{"query":{"terms":{"field":{"index":"shop","id":"1","path":"«title|name»"}}},"post_filter":{"terms":{"field":{"index":"other","id":"1","path":"title"}}}}`,
		`{"query":{"term":{"«status.keyword|status»":"On Sale"}},"aggs":{"a":{"terms":{"field":"«brand|brand.exact»"}}},"_source":["brand"]}`,
		`{"query":{"term":{"«labels.a.keyword|labels.a»":"x"}}}`,
	} {
		var before, after strings.Builder
		for i, part := range strings.FieldsFunc(search, func(r rune) bool { return r == '«' || r == '»' }) {
			was, now := part, part
			if i%2 == 1 {
				was, now, _ = strings.Cut(part, "|")
			}
			before.WriteString(was)
			after.WriteString(now)
		}
		if result, err := r.Search(parse(t, before.String())); result.Body.String() != after.String() {
			t.Errorf("%s\n got %s %v\nwant %s", &before, result.Body, err, &after)
		}
	}
}

func TestWhatCannotFollowAnEditIsRefusedByName(t *testing.T) {
	r := editingRewriter(t, "")
	for search, want := range map[string]string{
		`{"query":{"match":{"status.english":"x"}}}`:                     "has no status.english",
		`{"query":{"multi_match":{"query":"x","fields":["*.english"]}}}`: "stands for status.english",
		`{"query":{"multi_match":{"query":"x","fields":["ti*"]}}}`:       "once title is renamed",
		`{"_source":["na*"]}`: "once title is renamed",
		`{"aggs":{"a":{"terms":{"field":"labels.a.keyword"}}}}`: "is now flat_object",
		`{"sort":["note"]}`:                                                      "note was keyword and is now text",
		`{"aggs":{"a":{"avg":{"field":"zip"}}}}`:                                 "zip was long and is now keyword",
		`{"query":{"prefix":{"stock":"1"}}}`:                                     "stock was keyword and is now long",
		`{"query":{"query_string":{"query":"oak AND stock:1*"}}}`:                "stock was keyword and is now long",
		`{"query":{"script":{"script":"doc['zip'].value > 1"}}}`:                 "a script reads zip",
		`{"script_fields":{"a":{"script":"params._source.title"}}}`:              "names title",
		`{"script_fields":{"a":{"script":"params['_source']['title']"}}}`:        "names title",
		`{"query":{"some_plugin":{"on":"title.raw"}}}`:                           "names title",
		`{"query":{"wrapper":{"query":"eyJ0ZXJtIjp7InRpdGxlLnJhdyI6IngifX0="}}}`: "wrapper",
	} {
		if _, err := r.Search(parse(t, search)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", search, err)
		}
	}
}

func TestWhatAnEditMayChangeIsNoted(t *testing.T) {
	result, err := editingRewriter(t, ".a = 1").Search(parse(t, `{"query":{"range":{"zip":{"gte":9}}}}`))
	for _, want := range []string{"zip was long and is now keyword", "jq program", "title is now called name"} {
		if !strings.Contains(fmt.Sprint(result.Notes), want) {
			t.Errorf("no note says %q: %v %v", want, result.Notes, err)
		}
	}
}

func TestANewTypeIsNotedWhereAClauseDoesNotListTheField(t *testing.T) {
	r := editingRewriter(t, "")
	for clause, noted := range map[string]bool{
		`"query_string":{"query":"zip:[10 TO 20]","default_field":"title"}`: true,
		`"query_string":{"query":"12*"}`:                                    true,
		`"multi_match":{"query":"012"}`:                                     true,
		`"query_string":{"query":"title:zip AND zip:*"}`:                    false,
	} {
		result, err := r.Search(parse(t, `{"query":{`+clause+`}}`))
		if err != nil || strings.Contains(fmt.Sprint(result.Notes), "zip was long") != noted {
			t.Errorf("%s: %v %v", clause, result.Notes, err)
		}
	}
}

func TestAHighlightUnderTheOldNameIsNoDifference(t *testing.T) {
	result, err := editingRewriter(t, "").Search(parse(t, `{"query":{"match":{"title":"oak"}},"highlight":{"fields":{"*":{}}}}`))
	response := parse(t, `{"hits":{"hits":[{"highlight":{"name":["oak"],"title":["oak"]}},{}]}}`)
	if result.Restore(response); err != nil || response.String() != `{"hits":{"hits":[{"highlight":{"name":["oak"]}},{}]}}` {
		t.Errorf("%s, %v", response, err)
	}
}

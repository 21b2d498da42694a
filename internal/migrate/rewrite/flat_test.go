package rewrite

import (
	"strings"
	"testing"

	"esctl/internal/jsontree"
	"esctl/internal/reshape"
)

func TestSearchesGoToFlatCopies(t *testing.T) {
	r := newRewriter(t, func(m *Migration) {
		m.Shape.Nest[0].Flat, m.Shape.KeepFlat, m.DefaultFields = "flat", []string{"attrs.note", "attrs.si*"}, []string{"attrs.note^2"}
	})
	for _, search := range []string{
		`{"query":{"match_phrase_prefix":{"attrs.note":"oak ta"}},"collapse":{"field":"attrs.note.keyword"},"sort":["attrs.size"]}`,
		`{"query":{"script":{"script":"doc['attrs.size'].value > 1"}},"highlight":{"fields":{"attrs.note":{}}}}`,
		`{"query":{"query_string":{"query":"a  OR attrs.size:>1","fields":["title","attrs.note^2"]}},"min_score":1}`,
	} {
		result, err := r.Search(parse(t, search))
		if want := strings.ReplaceAll(search, "attrs.", "attrs.flat."); err != nil || result.Body.String() != want || result.Rescored {
			t.Errorf("got %s, %v\nwant %s", result.Body, err, want)
		}
	}
	result, err := r.Filter(parse(t, `{"multi_match":{"query":"oak"}}`))
	if want := `{"multi_match":{"query":"oak","fields":["attrs.flat.note^2"]}}`; err != nil || result.Body.String() != want {
		t.Errorf("a default field became %s, %v", result.Body, err)
	}
}

func TestOnlyAdviceThatHelpsIsGiven(t *testing.T) {
	r := newRewriter(t, nil)
	for search, want := range map[string]string{
		`{"query":{"term":{"attrs.color":"red"}},"collapse":{"field":"attrs.note.keyword"}}`:   "--keep-flat attrs.note",
		`{"sort":{"_script":{"script":"doc['attrs.size'].value * doc['attrs.grade'].value"}}}`: "--keep-flat attrs.size --keep-flat attrs.grade --type attrs.grade=keyword",
		`{"query":{"script":{"script":"params._source['attrs.size'] > 1"}}}`:                   "",
		`{"_source":{"excludes":["attrs.size"]}}`:                                              "",
		`{"collapse":{"field":"offers.seller"}}`:                                               "",
		`{"collapse":{"field":"attrs.unknown"}}`:                                               "",
	} {
		_, err := r.Search(parse(t, search))
		if err == nil {
			t.Fatalf("%s is not refused", search)
		}
		if _, flags, _ := strings.Cut(err.Error(), "migrate plan "); flags != want {
			t.Errorf("%s\n got %v\nwant %q", search, err, want)
		}
	}
}

func TestAttributesAtTheRoot(t *testing.T) {
	source := parse(t, `{"properties":{"attribution":{"type":"keyword"},"attr_color":{"type":"keyword"}}}`)
	m := Migration{
		Shape:      reshape.Spec{Nest: []reshape.Nest{reshape.NewNest("attrs", []*jsontree.Node{source}, "attr_*")}},
		Attributes: map[string]map[string][]string{"attrs": {"value_keyword": {"attr_color"}}},
	}
	m.Mapping, _ = m.Shape.Mapping(map[string]*jsontree.Node{"shop": source}) // a failure shows below
	for search, want := range map[string]string{
		`{"post_filter":{"term":{"attr_color":"red"}}}`:  `{"post_filter":` + entry("attr_color", `{"term":{"attrs.entries.value_keyword":"red"}}`) + `}`,
		`{"post_filter":{"term":{"attribution":"red"}}}`: `{"post_filter":{"term":{"attribution":"red"}}}`,
		`{"_source":["attribution","attr_color"]}`:       `{"_source":["attribution","attrs"]}`,
		`{"_source":["attr_*"]}`:                         `{"_source":["attrs"]}`,
		`{"_source":{"excludes":["attr_*"]}}`:            `{"_source":{"excludes":["attrs"]}}`,
		`{"_source":{"excludes":["*_color"]}}`:           "cannot leave entries out",
		`{"query":{"from_a_plugin":{"on":"attr_size"}}}`: "it names attr_*",
	} {
		result, err := New(m).Search(parse(t, search))
		if err == nil && result.Body.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %s, %v\nwant %s", search, result.Body, err, want)
		}
	}
}

func TestAResultThatNeedsMergingWantsAFlatCopy(t *testing.T) {
	r := newRewriter(t, nil)
	for _, options := range []string{`"missing":"none"`, `"min_doc_count":0`} {
		search := parse(t, `{"size":0,"aggs":{"a":{"terms":{"field":"attrs.color",`+options+`}}}}`)
		result, err := r.Search(search)
		if err != nil {
			t.Fatal(err)
		}
		if note := result.Notes[0]; !result.NeedsMerging() || note.Effect != Answer || !strings.HasSuffix(note.Message, "--keep-flat attrs.color") {
			t.Errorf("%s: %+v", options, result.Notes)
		}
		if wanted, _ := r.WantsFlat(search); len(wanted) != 1 || wanted[0].Path != "attrs.color" {
			t.Errorf("%s wants %v", options, wanted)
		}
	}
}

package transform

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func convert(t *testing.T, kind Kind, input string) (string, Tally, error) {
	p, _ := shapes["object"].plan(t, "shop-1", "shop")
	var out strings.Builder
	tally, err := Stream(t.Context(), p, Options{Kind: kind}, strings.NewReader(input), &out)
	return out.String(), tally, err
}

func TestAnUpdateHasItsValuesOnlyInParams(t *testing.T) {
	first, _, err := convert(t, Auto, `{"doc":{"views":1.50,"attrs":{"a_color":"'; ctx.op = 'delete"}},"doc_as_upsert":true,"detect_noop":false}`)
	second, _, _ := convert(t, Partial, `{"attrs":{"a_size":null}}`)
	if err != nil || gjson.Get(first, "script.source").Str != gjson.Get(second, "script.source").Str {
		t.Errorf("the scripts differ (%v):\n%s%s", err, first, second)
	}
	const entries = `[{"name":"a_color","value_keyword":"'; ctx.op = 'delete"}]`
	want := `[["upsert","script"],{"views":1.50,"attrs":{"entries":` + entries + `}},` +
		`{"doc":{"views":1.50,"attrs":{}},"attributes":[{"path":["attrs"],"list":"entries","entries":` + entries + `}],"detect_noop":false}]`
	if got := gjson.Get(first, "[@keys,upsert,script.params]").Raw; got != want {
		t.Errorf("got %s", got)
	}
}

func TestWhatNeedsNoScriptGetsNone(t *testing.T) {
	for _, line := range []string{
		`{"doc":{"views":1},"doc_as_upsert":true}`, `{"doc":{"attrs":null}}`, `{"doc":{"text":"a field"},"views":1}`, `{"script":{"source":"ctx._source.views++"},"_source":["views"]}`,
		"{\"update\":{\"_index\":\"users\",\"_id\":\"1\"}}\n" + `{"doc":{"attrs":{"x":1}}}`, "{\"delete\":{\"_id\":\"1\"}}\n{\"index\":{}}\n" + `{"index":{}}`,
	} {
		if got, _, err := convert(t, Auto, line); err != nil || got != line+"\n" {
			t.Errorf("%s became %s (%v)", line, got, err)
		}
	}
}

func TestOnlyABareDocumentCallsForTheWarning(t *testing.T) {
	const document = `{"attrs":{"a_size":1}}`
	for _, c := range []struct {
		kind  Kind
		input string
		bare  int64
	}{{Auto, document, 1}, {Documents, document, 0}, {Auto, `{"_source":` + document + `}`, 0}, {Auto, `{"create":{"routing":"r"}}` + document, 0}} {
		if _, tally, err := convert(t, c.kind, c.input); err != nil || tally.Bare != c.bare || tally.Changed != 1 {
			t.Errorf("%s: %+v, %v", c.input, tally, err)
		}
	}
}

func TestWhatCannotBeConvertedIsRefused(t *testing.T) {
	const update = "{\"update\":{\"_id\":\"1\"}}\n"
	for input, want := range map[string]string{
		`{"script":"ctx._source.attrs.a_size++"}`:                 "document 1: its script uses attrs.a_size, which becomes a name/value entry",
		`{"script":{"id":"mine"}}`:                                "its script is stored",
		`{"doc":{"attrs":{"a_size":1}},"retry_on_conflict":3}`:    `"retry_on_conflict" is not a key of an _update body`,
		`{"doc":{},"script":"1"}`:                                 "either a doc or a script",
		`{"doc":{"attrs":{"colour":"red"}}}`:                      "records no slot for attrs.colour",
		`{"doc":{},"upsert":{"attrs":{"colour":"red"}}}`:          "its upsert: the plan records no slot",
		`{"doc":{"attrs":{"entries":[{"name":"a"}]}}}`:            "attrs already has the new shape",
		`{"doc":{},"_source":{"includes":["attrs.a_size"]}}`:      "its _source names attrs.a_size",
		`{"doc":{},"detect_noop":1}`:                              "neither true nor false",
		update:                                                    "line 2: the input ends after the action update",
		update + `{"attrs":{"a_size":1}}`:                         `line 2: "attrs" is not a key of an _update body`,
		update + `{"doc":{}}{"views":1}`:                          "line 3: a _bulk action",
		`{"views":1}` + update:                                    "did not start with one",
		`{"index":{"dynamic_templates":{"attrs.a_at":"geo"}}} {}`: "its dynamic_templates name attrs.a_at",
	} {
		if _, _, err := convert(t, Auto, input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %s", input, err, want)
		}
	}
}

func TestAWholeUpdateIsNotTakenForItsDoc(t *testing.T) {
	if got, _, err := convert(t, Partial, `{"doc":{"attrs":{"a_size":1}}}`); err == nil || !strings.Contains(err.Error(), "--as updates") {
		t.Errorf("got %s (%v)", got, err)
	}
}

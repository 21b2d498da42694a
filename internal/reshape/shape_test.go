package reshape

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"esctl/internal/jsontree"
)

func tree(t rapid.TB, text string) *jsontree.Node {
	t.Helper()
	node, err := jsontree.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return node
}

const products = `{"properties": {"title": {"type": "text"}, "attrs": {"properties": {
	"color": {"type": "keyword"}, "sizes": {"type": "integer"}, "weight": {"type": "double"},
	"made": {"type": "date"}, "sold": {"type": "date"}, "due": {"type": "date", "format": "dd/MM/yyyy"},
	"where": {"type": "geo_point"}, "blob": {"type": "object", "enabled": false},
	"dims": {"properties": {"w": {"type": "long"}, "h": {"type": "long"}}}}}}}`

func nesting(t rapid.TB, spec Spec) *Converter {
	source := tree(t, products)
	spec.Nest = []Nest{NewNest("attrs", []*jsontree.Node{source})}
	return spec.Converter(source)
}

func TestConvert(t *testing.T) {
	for name, c := range map[string]struct {
		spec     Spec
		from, to string
	}{
		"slots follow the mapping, not the JSON type": {
			from: `{"attrs": {"color": 7, "sizes": ["41",42]}, "title": "a"}`,
			to:   `{"attrs":{"entries":[{"name":"color","value_keyword":7},{"name":"sizes","value_long":["41",42]}]},"title":"a"}`},
		"numbers keep every digit": {
			from: `{"attrs":{"weight":0.10000000000000000555123,"dims":{"w":9223372036854775807}}}`,
			to:   `{"attrs":{"entries":[{"name":"weight","value_double":0.10000000000000000555123},{"name":"dims.w","value_long":9223372036854775807}]}}`},
		"each date format has its slot": {
			from: `{"attrs":{"made":"2020-01-02","due":"02/01/2020"}}`,
			to:   `{"attrs":{"entries":[{"name":"made","value_date":"2020-01-02"},{"name":"due","value_date_2":"02/01/2020"}]}}`},
		"dotted keys join their object": {
			from: `{"attrs.dims.w":1,"title":"a","attrs":{"dims":{"w":2},"dims.h":3}}`,
			to:   `{"attrs":{"entries":[{"name":"dims.w","value_long":[1,2]},{"name":"dims.h","value_long":3}]},"title":"a"}`},
		"dots at the end of a key do not count": {
			spec: Spec{Drop: []string{"title"}},
			from: `{"title.":"a","attrs.":{"color.":"red","dims..":{"w":1}}}`,
			to:   `{"attrs":{"entries":[{"name":"color","value_keyword":"red"},{"name":"dims.w","value_long":1}]}}`},
		"a leaf's object value stays whole": {
			from: `{"attrs":{"where":{"lat":1,"lon":2}}}`,
			to:   `{"attrs":{"entries":[{"name":"where","value_geo_point":{"lat":1,"lon":2}}]}}`},
		"points from several places make one flat array": {
			from: `{"attrs.where":null,"attrs.where.":[1,2],"attrs":{"where":[[3,4],"5,6"]}}`,
			to:   `{"attrs":{"entries":[{"name":"where","value_geo_point":[[1,2],[3,4],"5,6"]}]}}`},
		"what was not indexed is still stored": {
			from: `{"attrs":{"blob":{"a":1},"new":"x","dims":{},"color":null}}`,
			to: `{"attrs":{"entries":[{"name":"blob","value_unmapped":{"a":1}},{"name":"new","value_unmapped":"x"},` +
				`{"name":"dims","value_unmapped":{}},{"name":"color","value_keyword":null}]}}`},
		"an array of objects keeps its original": {
			from: `{"attrs":{"dims":[{"w":1,"x":0},{"w":2}]}}`,
			to:   `{"attrs":{"entries":[{"name":"dims","value_unmapped":[{"w":1,"x":0},{"w":2}]},{"name":"dims.w","value_long":[1,2]}]}}`},
		"null":        {from: `{"attrs":null}`, to: `{"attrs":null}`},
		"empty":       {from: `{"attrs":{ }}`, to: `{"attrs":{}}`},
		"empty array": {from: `{"attrs":[]}`, to: `{"attrs":[]}`},
		"absent":      {from: `{"attrsx":1}`, to: `{"attrsx":1}`},
		"line breaks": {from: "{\"a\":[1,\r\n2]}", to: `{"a":[1,  2]}`},
		"keep": {
			spec: Spec{Keep: []string{"attrs.color", "offers.price"}},
			from: `{"title":"a","offers":[{"price":1,"note":"x"}],"attrs":{"color":"red","sizes":1}}`,
			to:   `{"offers":[{"price":1}],"attrs":{"entries":[{"name":"color","value_keyword":"red"}]}}`},
		"drop reaches into a kept original": {
			spec: Spec{Drop: []string{"attrs.dims.h", "title"}},
			from: `{"title":"a","attrs":{"dims":[{"w":1,"h":2}]}}`,
			to:   `{"attrs":{"entries":[{"name":"dims","value_unmapped":[{"w":1}]},{"name":"dims.w","value_long":1}]}}`},
	} {
		if got := string(nesting(t, c.spec).Append(nil, c.from)); got != c.to {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.to)
		}
	}
}

func anyObject(t *rapid.T, keys []string, depth int) *jsontree.Node {
	object := jsontree.NewObject()
	for _, key := range rapid.SliceOfNDistinct(rapid.SampledFrom(keys), 0, 4, rapid.ID).Draw(t, "keys") {
		value := tree(t, rapid.SampledFrom([]string{`null`, `[]`, `1.50`, `"a\n\"é"`, `[1,"2"]`, `true`, `18446744073709551615`}).Draw(t, "value"))
		if opens := key == "dims" || key == "blob" || key == "new"; opens && depth > 0 {
			value = anyObject(t, []string{"w", "h", "x", "new"}, depth-1)
			if rapid.Bool().Draw(t, "array") {
				value = jsontree.NewArray(value, anyObject(t, []string{"w", "h"}, 0))
			}
		}
		object.Set(key, value)
	}
	return object
}

func TestConversionLosesNothing(t *testing.T) {
	converter := nesting(t, Spec{})
	rapid.Check(t, func(t *rapid.T) {
		attrs := anyObject(t, []string{"color", "sizes", "weight", "dims", "blob", "new", `q"é`}, 2)
		document := jsontree.NewObject().Set("title", jsontree.NewString("a")).Set("attrs", attrs)
		converted := string(converter.Append(nil, document.Indented()))
		if !gjson.Valid(converted) || strings.Contains(converted, "\n") {
			t.Fatalf("not one line of JSON: %s", converted)
		}
		back, err := converter.Revert(converted)
		if err != nil || back != document.String() {
			t.Fatalf("%s\nbecame %s\nand came back as %s (%v)", document, converted, back, err)
		}
	})
}

func TestRevertRefusesWhatItCannotPlace(t *testing.T) {
	for document, want := range map[string]string{
		`{"attrs":{"entries":[{"name":"a","value_long":1,"value_keyword":"1"}]}}`:                             "not one name with one value",
		`{"attrs":{"entries":[{"name":"dims","value_unmapped":[{"w":1}]},{"name":"dims.w","value_long":2}]}}`: "no longer agree",
		`{"attrs.entries.name":"a"}`: "dotted key",
	} {
		if _, err := nesting(t, Spec{}).Revert(document); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", document, err, want)
		}
	}
}

func TestSameIgnoresOnlyTheSlotOfAnEmptyValue(t *testing.T) {
	with := func(slot, value string) string {
		return fmt.Sprintf(`{"attrs":{"entries":[{"name":"a","%s":%s}]}}`, slot, value)
	}
	converter := nesting(t, Spec{})
	if !converter.Same(with("value_long", "[null]"), with(UnmappedSlot, "[null]")) {
		t.Error("the slot of an empty value should not matter")
	}
	if converter.Same(with("value_long", "1"), with(UnmappedSlot, "1")) || converter.Same(with("value_long", "1"), with("value_long", "1.0")) {
		t.Error("a value's slot and spelling should matter")
	}
}

func mappingOf(t *testing.T, spec Spec, a, b string) (*jsontree.Node, error) {
	sources := map[string]*jsontree.Node{"a": tree(t, `{"properties":{`+a+`}}`), "b": tree(t, `{"properties":{`+b+`}}`)}
	spec.Nest = []Nest{NewNest("attrs", []*jsontree.Node{sources["a"], sources["b"]})}
	return spec.Mapping(sources)
}

func TestMappingMergesSources(t *testing.T) {
	merged, err := mappingOf(t, Spec{Nested: []string{"offers"}, Types: map[string]string{"sku": "keyword"}},
		`"n":{"type":"integer"},"sku":{"type":"long"},"t":{"type":"text"},"attrs":{"properties":{"size":{"type":"ip"}}}`,
		`"n":{"type":"long"},"sku":{"type":"keyword"},"t":{"type":"text","fields":{"k":{"type":"keyword"}}},"offers":{"properties":{}}`)
	if err != nil {
		t.Fatal(err)
	}
	got := gjson.Get(merged.String(), "properties.[n.type,sku.type,t.fields.k.type,offers.type,attrs.dynamic,attrs.properties.entries.properties.value_ip.type]").Raw
	if diff := cmp.Diff(`["long","keyword","keyword","nested","strict","ip"]`, got); diff != "" {
		t.Error(diff)
	}
}

func TestMappingRefusesWhatWouldChangeMeaning(t *testing.T) {
	for _, c := range [][3]string{
		{`"sku":{"type":"long"}`, `"sku":{"type":"keyword"}`, "--type sku=long"},
		{`"x":{"type":"long"}`, `"x":{"properties":{}}`, "x is long in a but object in b"},
		{`"c":{"type":"alias","path":"attrs.color"}`, ``, "--drop c"},
		{`"t":{"type":"text","copy_to":"attrs.all"}`, ``, "--drop attrs.all"},
		{`"attrs":{"properties":{"n":{"type":"nested"}}}`, ``, "it is nested itself"},
		{`"attrs":{"type":"keyword"}`, ``, "mapped as keyword"},
	} {
		if _, err := mappingOf(t, Spec{}, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %q", c[0], err, c[2])
		}
	}
}

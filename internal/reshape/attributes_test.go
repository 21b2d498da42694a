package reshape

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"esctl/internal/jsontree"
)

const rootAttributes = `{"properties": {"title": {"type": "text"}, "attr_color": {"type": "keyword", "copy_to": "title"},
	"attr_dims": {"properties": {"w": {"type": "long"}, "h": {"type": "long"}}}, "part": {"properties": {"attr_n": {"type": "long"}}}}}`

func gathering(t rapid.TB, source string, keepFlat ...string) (Spec, *jsontree.Node) {
	root := tree(t, source)
	spec := Spec{KeepFlat: keepFlat, Nest: []Nest{
		NewNest("attrs", []*jsontree.Node{root}, "attr_*"), NewNest("part.attrs", []*jsontree.Node{root}, "part.attr_*"),
	}}
	if len(keepFlat) > 0 {
		spec.Nest[0].Flat = "flat"
	}
	return spec, root
}

func TestRootAttributesAreGatheredAndScattered(t *testing.T) {
	spec, source := gathering(t, rootAttributes, "attr_dims.*")
	converter := spec.Converter(source)
	for from, to := range map[string]string{
		`{"title":"a"}`: `{"title":"a"}`,
		`{"attr_color":"red","attr_new":null,"title":"a"}`: `{"attrs":{"entries":[{"name":"attr_color","value_keyword":"red"},{"name":"attr_new","value_unmapped":null}]},"title":"a"}`,
		`{"attr_dims":{"w":1.0}}`:                          `{"attrs":{"entries":[{"name":"attr_dims.w","value_long":1.0}],"flat":{"attr_dims.w":1.0}}}`,
		`{"part":[{"attr_n":1,"x":2},{}]}`:                 `{"part":[{"attrs":{"entries":[{"name":"attr_n","value_long":1}]},"x":2},{}]}`,
		`{"part.attr_n":1}`:                                `{"part.attrs":{"entries":[{"name":"attr_n","value_long":1}]}}`,
	} {
		if got := string(converter.Append(nil, from)); got != to {
			t.Errorf("%s:\n got %s\nwant %s", from, got, to)
		}
		if back, err := converter.Revert(to); err != nil || back != from {
			t.Errorf("%s came back as %s (%v)", from, back, err)
		}
	}
	for document, want := range map[string]string{
		`{"attr_color":null,"attrs":{"entries":[{"name":"attr_color","value_keyword":"red"}]}}`:      "both an entry and a field",
		`{"attrs":{"entries":[{"name":"attr_dims.w","value_long":1}],"flat":{"attr_dims":{"w":2}}}}`: "attrs.flat.attr_dims.w does not agree",
		`{"attrs":{"flat":{"attr_dims.w":2}}}`:                                                       "does not agree",
	} {
		if _, err := converter.Revert(document); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", document, err, want)
		}
	}
}

func TestGatheringLosesNothing(t *testing.T) {
	root := tree(t, `{"properties":`+gjson.Get(products, "properties.attrs.properties").Raw+`}`)
	nest := NewNest("attrs", []*jsontree.Node{root}, "*i*", "*o*", "n*")
	nest.Flat = "flat"
	converter := Spec{Nest: []Nest{nest}, KeepFlat: []string{"dims", "c*"}}.Converter(root)
	rapid.Check(t, func(t *rapid.T) {
		document := anyObject(t, []string{"color", "sizes", "weight", "dims", "blob", "new", "made"}, 2)
		converted := string(converter.Append(nil, document.String()))
		if back, err := converter.Revert(converted); err != nil || tree(t, back).Canonical() != document.Canonical() {
			t.Fatalf("%s\nbecame %s\nand came back as %s (%v)", document, converted, back, err)
		}
	})
}

func TestTheOldPlacesOfRootAttributesTakeNoValue(t *testing.T) {
	for dynamic, c := range map[string][2]string{
		"true":  {`[properties.attr_color,dynamic_templates.0.*.[path_match,path_unmatch,mapping.dynamic]]`, `[["part.attr_*","part.*.*","strict"]]`},
		"false": {`[properties.attr_color.dynamic,dynamic_templates]`, `["strict"]`},
	} {
		spec, source := gathering(t, `{"dynamic":"`+dynamic+`",`+rootAttributes[1:], "attr_color")
		target, err := spec.Mapping(map[string]*jsontree.Node{"a": source})
		if err != nil {
			t.Fatal(err)
		}
		if got := gjson.Get(target.String(), c[0]).Raw; got != c[1] {
			t.Errorf("dynamic %s: got %s", dynamic, got)
		}
		if got := gjson.Get(target.String(), "properties.attrs.properties.flat.properties").Raw; got != `{"attr_color":{"type":"keyword"}}` {
			t.Errorf("the flat copies are %s", got)
		}
	}
}

func TestEmptyAttributesComeBack(t *testing.T) {
	for from, to := range map[string]string{`{}`: `{}`, `[]`: `[]`, `null`: `null`, `{"entries":[]}`: `{}`, `{"entries":null}`: `{}`} {
		if got, err := nesting(t, Spec{}).Revert(`{"attrs":` + from + `}`); err != nil || got != `{"attrs":`+to+`}` {
			t.Errorf("%s came back as %s (%v)", from, got, err)
		}
	}
}

func TestAVersion1PlanKeepsItsShape(t *testing.T) {
	source := tree(t, products)
	spec := Spec{Nest: []Nest{{Field: "attrs", Slots: NewNest("attrs", []*jsontree.Node{source}).Slots}}}
	for from, to := range map[string]string{`{"color":"red"}`: `[{"name":"color","value_keyword":"red"}]`, `{}`: `[]`, `null`: `null`} {
		from, to = `{"attrs":`+from+`}`, `{"attrs":`+to+`}`
		back, err := spec.Converter(source).Revert(to)
		if got := string(spec.Converter(source).Append(nil, from)); got != to || back != from {
			t.Errorf("%s became %s and came back as %s (%v)", from, got, back, err)
		}
	}
	target, err := spec.Mapping(map[string]*jsontree.Node{"a": source})
	if got := gjson.Get(target.String(), "properties.attrs.[type,properties.name]").Raw; err != nil || got != `["nested",{"type":"keyword"}]` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestNoAttributeHasTheKeyOfTheList(t *testing.T) {
	before, after := tree(t, products), tree(t, `{"properties":{"attrs":{"properties":{"entries":{"type":"long"}}}}}`)
	if nest := NewNest("attrs", []*jsontree.Node{after}); nest.Path() != "attrs.entries_" {
		t.Errorf("the entries are in %s", nest.Path())
	}
	_, err := Spec{Nest: []Nest{NewNest("attrs", []*jsontree.Node{before})}}.Mapping(map[string]*jsontree.Node{"a": after})
	if err == nil || !strings.Contains(err.Error(), "attrs.entries is newer than the plan") {
		t.Errorf("got %v", err)
	}
}

func TestAnAttributeThatGainsAMultiFieldKeepsItsSlot(t *testing.T) {
	with := func(fields string) *jsontree.Node {
		return tree(t, `{"properties":{"attrs":{"properties":{"color":{"type":"keyword"`+fields+`}}}}}`)
	}
	spec := Spec{Nest: []Nest{NewNest("attrs", []*jsontree.Node{with("")})}}
	for kind, stays := range map[string]bool{"text": true, "long": false} { // a number would refuse the slot's other values
		source := with(`,"fields":{"more":{"type":"` + kind + `"}}`)
		slot := gjson.GetBytes(spec.Converter(source).Append(nil, `{"attrs":{"color":"1"}}`), "attrs.entries.0.@keys.1").Str
		target, err := spec.Mapping(map[string]*jsontree.Node{"a": source})
		mapped := gjson.Get(target.String(), "properties.attrs.properties.entries.properties."+slot+".fields.more.type").Str
		if err != nil || (slot == "value_keyword") != stays || mapped != kind {
			t.Errorf("%s: the slot is %s, with %q (%v)", kind, slot, mapped, err)
		}
	}
}

func TestNestingUnderSubobjectsFalse(t *testing.T) {
	const fields = `{"subobjects":false,"properties":{"attrs.size":{"type":"long"},"attrs.size.max":{"type":"double"},"host.cpu":{"type":"long"},"host.cpu.max":{"type":"long"}`
	source := tree(t, fields+`}}`)
	spec := Spec{Nest: []Nest{NewNest("attrs", []*jsontree.Node{source})}}
	target, err := spec.Mapping(map[string]*jsontree.Node{"a": source})
	got := gjson.Get(target.String(), "[subobjects,properties.host.subobjects,properties.host.properties.@keys,properties.attrs.properties.entries.type]").Raw
	if err != nil || got != `[false,["cpu","cpu.max"],"nested"]` {
		t.Errorf("got %s, %v", got, err)
	}
	want := `{"attrs":{"entries":[{"name":"size","value_long":1},{"name":"size.max","value_double":2}]}}`
	if got := string(spec.Converter(source).Append(nil, `{"attrs.size":1,"attrs":{"size":{"max":2}}}`)); got != want {
		t.Errorf("got %s", got)
	}
	_, err = spec.Mapping(map[string]*jsontree.Node{"a": tree(t, fields+`,"host":{"type":"keyword"}}}`)})
	if err == nil || !strings.Contains(err.Error(), "--drop host.cpu") {
		t.Errorf("got %v", err)
	}
}

func TestPatternsSelectMappedAndUnknownFieldsAlike(t *testing.T) {
	source := tree(t, `{"properties":{"user_id":{"type":"keyword","fields":{"raw":{"type":"text"}}},"title":{"type":"text"},"at":{"type":"geo_point"},
		"seller":{"properties":{"shop_id":{"type":"long"},"lat":{"type":"long"}}},"notes":{"properties":{"text":{"type":"text"}}}}}`)
	const document = `{"user_id":1,"title":null,"at":{"lat":1},"seller":[{"shop_id":2,"lat":3},{"lat":4}],"notes":{"text":"a"},"new":{"new_id":5,"tags":[6]}}`
	for _, c := range []struct {
		spec             Spec
		document, fields string
	}{
		{Spec{Keep: []string{"*_id"}}, `{"user_id":1,"seller":[{"shop_id":2}],"new":{"new_id":5}}`, `[["user_id","seller"],["shop_id"],["raw"]]`},
		{Spec{Keep: []string{"se*"}, Drop: []string{"*_id"}}, `{"seller":[{"lat":3},{"lat":4}]}`, `[["seller"],["lat"]]`},
		{Spec{Drop: []string{"*.lat", "n*", "*.raw"}}, `{"user_id":1,"title":null,"at":{"lat":1},"seller":[{"shop_id":2},{}]}`, `[["user_id","title","at","seller"],["shop_id"]]`},
	} {
		if got := string(c.spec.Converter(source).Append(nil, document)); got != c.document {
			t.Errorf("%+v: the document is %s", c.spec, got)
		}
		target, err := c.spec.Mapping(map[string]*jsontree.Node{"a": source})
		got := gjson.Get(target.String(), "properties.[@keys,seller.properties.@keys,user_id.fields.@keys]").Raw
		if got = strings.ReplaceAll(got, ",[null]", ""); err != nil || strings.ReplaceAll(got, ",[]", "") != c.fields {
			t.Errorf("%+v: the fields are %s (%v)", c.spec, got, err)
		}
	}
	if spec := (Spec{Keep: []string{"*_id"}}); spec.Keeps("title") || !spec.Keeps("later.order_id.keyword") {
		t.Error("Keeps does not follow the pattern")
	}
}

func BenchmarkConvert(b *testing.B) {
	var fields, values []string
	for n := range 20 {
		fields, values = append(fields, fmt.Sprintf(`"attr_%d":{"type":"keyword"}`, n)), append(values, fmt.Sprintf(`"attr_%d":"value %d"`, n, n))
	}
	const others = `"title":"An oak chair","price":12.50,"tags":["a","b"],"seller":{"id":7,"name":"x"},`
	properties, attributes := `{"properties":{`+strings.Join(fields, ",")+`}}`, strings.Join(values, ",")
	run := func(name, source, document string, patterns ...string) {
		root := tree(b, source)
		converter := Spec{Nest: []Nest{NewNest("attrs", []*jsontree.Node{root}, patterns...)}}.Converter(root)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(document)))
			var out []byte
			for b.Loop() {
				out = converter.Append(out[:0], document)
			}
		})
	}
	run("object", `{"properties":{"attrs":`+properties+`}}`, `{`+others+`"attrs":{`+attributes+`}}`)
	run("root", properties, `{`+others+attributes+`}`, "attr_*")
}

func TestAFlatCopyNeedsOneType(t *testing.T) {
	sized := func(kind string) *jsontree.Node {
		return tree(t, `{"properties":{"attrs":{"properties":{"size":{"type":"`+kind+`"}}}}}`)
	}
	spec := Spec{Nest: []Nest{NewNest("attrs", nil)}, KeepFlat: []string{"attrs.size"}}
	spec.Nest[0].Flat = "flat"
	_, err := spec.Mapping(map[string]*jsontree.Node{"a": sized("long"), "b": sized("keyword")})
	if err == nil || !strings.Contains(err.Error(), "--type attrs.size=long") {
		t.Errorf("got %v", err)
	}
}

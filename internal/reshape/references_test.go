package reshape

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

// referring is a source with more fields and sections, and a change in which every kind of move occurs.
func referring(t *testing.T, fields, sections string) (Spec, map[string]*jsontree.Node) {
	source := tree(t, `{`+sections+`"properties":{`+fields+`"title":{"type":"text"},"secret":{"type":"keyword","fields":{"raw":{"type":"keyword"}}},
		"sku":{"type":"text","fields":{"keyword":{"type":"keyword"}}},"offers":{"properties":{"price":{"type":"long"}}},
		"labels":{"type":"passthrough","properties":{"team":{"type":"keyword"},"zone":{"type":"keyword"}}},
		"attrs":{"properties":{"color":{"type":"text","fields":{"keyword":{"type":"keyword"}}},"brand":{"type":"text","fields":{"keyword":{"type":"keyword"}}}}}}}`)
	spec := Spec{
		Nest: []Nest{NewNest("attrs", []*jsontree.Node{source})}, KeepFlat: []string{"attrs.brand"},
		Nested: []string{"offers"}, Drop: []string{"secret", "labels.team", "tmp_*"}, Types: map[string]string{"sku": "keyword"},
	}
	spec.Nest[0].Flat = "flat"
	return spec, map[string]*jsontree.Node{"a": source}
}

func completion(path string) string {
	return `"s":{"type":"completion","contexts":[{"name":"c","type":"CATEGORY","path":"` + path + `"}]},`
}

func runtime(script string) string {
	return fmt.Sprintf(`"runtime":{"r":{"type":"long","script":{"source":%q}}},`, script)
}

func TestAReferenceThatCannotBeFollowedIsRefusedByName(t *testing.T) {
	for _, c := range []struct{ fields, sections, want string }{
		{`"c":{"type":"alias","path":"attrs.color.keyword"},`, "", "the field alias c points at attrs.color.keyword, which becomes a name/value entry; keep an ordinary copy with --keep-flat"},
		{`"c":{"type":"alias","path":"secret.raw"},`, "", "which the new index will not have"},
		{`"c":{"type":"alias","path":"offers.price"},`, "", "offers.price, which becomes nested"},
		{`"c":{"type":"alias","path":"sku.keyword"},`, "", "sku.keyword, which the new index will not have"},
		{`"c":{"type":"long","copy_to":"offers.price"},`, "", "c has copy_to offers.price, which becomes nested"},
		{`"c":{"type":"text","copy_to":"attrs.brand"},`, "", "--drop attrs.brand"},
		{completion("attrs.color"), "", "the completion context c of s points at attrs.color"},
		{completion("tmp_1"), "", "points at tmp_1, which the new index will not have"},
		{`"t":{"type":"text","fields":{` + strings.TrimSuffix(completion("offers.price"), ",") + `}},`, "", "context c of t.s points at offers.price"},
		{`"m":{"type":"long","script":{"source":"emit(doc['secret.raw'].size())"}},`, "", "m has a script that uses secret.raw"},
		{"", runtime(`emit(doc["team"].size())`), "the runtime field r has a script that uses team, which the new index will not have; leave it out with --drop r"},
		{"", runtime(`emit(params._source.attrs.color.length())`), "uses attrs.color,"},
		{"", runtime(`emit(params['_source']['attrs'].size())`), "uses attrs, whose content changes"},
		{"", runtime(`emit($('offers.price', 0))`), "becomes nested"},
		{"", runtime(`emit(doc['attrs.brand.keyword'].size())`), "uses attrs.brand.keyword"},
		{"", runtime(`emit(doc['att' + 'rs.n'].value)`), "does not spell out"},
		{"", `"derived":{"d":{"type":"long","script":{"id":"x"}}},`, "the derived field d has a script that is stored"},
		{"", `"derived":{"d":{"type":"text","prefilter_field":"attrs.color"}},`, "d points at attrs.color"},
		{"", `"runtime":{"l":{"type":"lookup","input_field":"secret"}},`, "l points at secret"},
		{"", `"runtime":{"attrs.n":{"type":"long"}},`, "has the name of a field that becomes a name/value entry"},
		{"", `"dynamic_templates":[{"t":{"match":"*","mapping":{"type":"text","copy_to":"attrs.color"}}}],`, "the dynamic template t has copy_to attrs.color"},
		{"", `"composite":{"x":{"config":{"metrics":[{"name":"secret"}]}}},`, "the star tree x points at secret"},
	} {
		spec, sources := referring(t, c.fields, c.sections)
		if _, err := spec.Mapping(sources); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s%s:\n got %v\nwant %s", c.fields, c.sections, err, c.want)
		}
	}
}

func TestAReferenceIsFollowed(t *testing.T) {
	for _, c := range []struct{ fields, sections, path, want string }{
		{`"c":{"type":"alias","path":"attrs.brand.keyword"},`, "", "properties.c.path", `"attrs.flat.brand.keyword"`},
		{completion("attrs.brand"), "", "properties.s.contexts.0.path", `"attrs.flat.brand"`},
		{`"c":{"type":"text","copy_to":["secret","title"]},`, "", "properties.c.copy_to", `["title"]`},
		{`"tmp_c":{"type":"alias","path":"attrs.color"},`, "", "properties.tmp_c", ""},
		{"", runtime(`emit(doc['zone'].value == 'secret' ? params._source.offers[0].price : field("title").size())`), "runtime.r.type", `"long"`},
		{"", `"dynamic_templates":[{"t":{"path_match":"attrs.*","mapping":{}}},{"u":{"path_match":["attrs.*","x.*"],"mapping":{"type":"text","copy_to":"secret"}}}],`,
			"dynamic_templates", `[{"u":{"path_match":["x.*"],"mapping":{"type":"text"}}}]`},
	} {
		spec, sources := referring(t, c.fields, c.sections)
		target, err := spec.Mapping(sources)
		if err != nil {
			t.Errorf("%s%s: %v", c.fields, c.sections, err)
		} else if got := gjson.Get(target.String(), c.path).Raw; got != c.want {
			t.Errorf("%s%s:\n got %s\nwant %s", c.fields, c.sections, got, c.want)
		}
	}
}

func TestSettingsFollowTheirFields(t *testing.T) {
	spec, sources := referring(t, "", "")
	target, err := spec.Mapping(sources)
	if err != nil {
		t.Fatal(err)
	}
	recent, old := engine.Engine{Name: engine.Elasticsearch, Major: 8, Minor: 19}, engine.Engine{Name: engine.OpenSearch, Major: 2, Minor: 19}
	for _, c := range []struct {
		engine                    engine.Engine
		name, before, after, lost string
	}{
		{recent, "sort.field", `["zone","attrs.brand.keyword"]`, `["zone","attrs.flat.brand.keyword"]`, ""},
		{old, "sort.field", `"zone"`, "", "only from Elasticsearch 8.15"},
		{recent, "sort.field", `["zone","attrs.color.keyword"]`, "", "sorts on attrs.color.keyword, which becomes a name/value entry"},
		{recent, "sort.field", `"sku.keyword"`, "", "sku.keyword, which the new index will not have"},
		{old, "query.default_field", `["title^2","attrs.brand^3"]`, `["title^2","attrs.brand^3"]`, "searches attrs.brand"},
		{old, "query.default_field", `["sec*"]`, `["sec*"]`, "searches secret"},
		{recent, "routing_path", `["labels.*"]`, `["labels.*"]`, "index.routing_path points at labels.team"},
	} {
		settings := stored.Settings{"index." + c.name: tree(t, c.before)}
		lost, err := spec.FollowSettings(settings, sources, target, c.engine)
		after := ""
		if value := settings["index."+c.name]; value != nil {
			after = value.String()
		}
		if said := fmt.Sprint(lost, err); after != c.after || !strings.Contains(said, c.lost) || c.lost == "" && said != "[] <nil>" {
			t.Errorf("%s %s: got %s, %s", c.name, c.before, after, said)
		}
	}
}

func TestOnlyAnUpdateScriptThatPlainlyLeavesTheChangeAlonePasses(t *testing.T) {
	spec, _ := referring(t, "", "")
	for script, passes := range map[string]bool{
		`ctx._source.views += params.doc`:                                      true,
		`ctx._source.offers.add(params.o); ctx._source.remove('attrs_count')`:  true,
		`if (ctx._source['tags'].contains('attrs')) { ctx.op = 'delete' }`:     true,
		`ctx._source.attrs.color = 'red'`:                                      false,
		`ctx._source?.attrs?.remove("color")`:                                  false,
		`ctx['_source'].put('attrs', params.a)`:                                false,
		`ctx._source.tmp_1 = 1`:                                                false,
		`ctx._source.putAll(params)`:                                           false,
		`ctx._source[params.key] = 1`:                                          false,
		`ctx._source.views++; def s = ctx._source; s.attrs = ['color': 'red']`: false,
	} {
		if err := spec.CheckUpdateScript(jsontree.NewString(script)); (err == nil) != passes {
			t.Errorf("%s: got %v", script, err)
		}
	}
}

func TestReferencesFollowARename(t *testing.T) {
	source := tree(t, `{"dynamic_templates":[{"t":{"path_match":"old.*","mapping":{"type":"keyword"}}}],"properties":{`+completion("old.kind")+`
		"c":{"type":"alias","path":"old.kind"},"title":{"type":"text","copy_to":"old.kind"},
		"old":{"properties":{"kind":{"type":"keyword"},"code":{"type":"text","fields":{"raw":{"type":"keyword"}}}}}}}`)
	spec := Spec{Edit: Edit{Rename: map[string]string{"old": "new"}, Mappings: tree(t, `{"properties":{"new":{"properties":{"code":{"type":"long"}}}}}`)}}
	sources := map[string]*jsontree.Node{"a": source}
	target, err := spec.Mapping(sources)
	got := gjson.Get(target.String(), "[dynamic_templates.0.t.path_match,properties.[s.contexts.0.path,c.path,title.copy_to]]").Raw
	if err != nil || got != `["new.*",["new.kind","new.kind","new.kind"]]` {
		t.Fatalf("got %s, %v", got, err)
	}
	settings := stored.Settings{"index.query.default_field": tree(t, `["*ld.k*^2"]`), "index.sort.field": tree(t, `"old.code.raw"`)}
	lost, err := spec.FollowSettings(settings, sources, target, engine.Engine{})
	want := `map[index.query.default_field:["*ld.k*^2","new.kind^2"]] [{index.sort.field it sorts on new.code.raw, which the new index will not have}] <nil>`
	if got := fmt.Sprint(settings, lost, err); got != want {
		t.Errorf("got %s", got)
	}
}

func TestADefinitionMentionsTheFieldsThatChange(t *testing.T) {
	spec, sources := referring(t, "", "")
	slim := Spec{Keep: []string{"title"}}
	for _, c := range []struct {
		spec             Spec
		searched         bool
		definition, want string
	}{
		{spec, false, `{"description":"attrs","processors":[{"set":{"field":"title","value":"{{offers.price}} attrs_count"}}]}`, "[]"},
		{spec, false, `[{"remove":{"field":["attrs.cost","tmp_1"],"if":"ctx?.secret != null"}},{"set":{"value":"{{{_source.attrs.color}}}"}}]`, "[attrs.color attrs.cost secret tmp_1]"},
		{spec, false, `{"script":{"source":"ctx['attrs'].remove(params.k)"}}`, "[attrs.remove]"},
		{spec, true, `{"filter_query":{"query":{"bool":{"must_not":[{"term":{"team":1}},{"range":{"offers.price":{}}}]}}}}`, "[offers.price team]"},
		{slim, false, `{"set":{"field":"title","value":"any words {{sku}}"}}`, "[sku]"},
	} {
		if got := fmt.Sprint(c.spec.Mentioned(tree(t, c.definition), sources["a"], c.searched)); got != c.want {
			t.Errorf("%s: got %s", c.definition, got)
		}
	}
}

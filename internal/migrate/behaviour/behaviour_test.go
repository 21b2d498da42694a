package behaviour

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

func parse(text string) *jsontree.Node {
	node, err := jsontree.Parse([]byte(cmp.Or(text, "{}")))
	if err != nil {
		panic(err)
	}
	return node
}

// define reads the body that creates an index.
func define(text string) Definition {
	body, d := parse(text), Definition{Settings: stored.Settings{}}
	for _, s := range mapping.ReadSettings(body.Get("settings")) {
		d.Settings["index."+s.Key] = s.Value
	}
	d.Mappings = cmp.Or(body.Get("mappings"), jsontree.NewObject())
	return d
}

// sourceOf names the indices logs-000001 and so on. With writes, the last is the write index.
func sourceOf(t *testing.T, writes bool, bodies ...string) Source {
	t.Helper()
	indices := map[string]stored.Index{}
	for n, body := range bodies {
		d, name := define(body), fmt.Sprintf("logs-%06d", n+1)
		indices[name] = stored.Index{Name: name, Settings: d.Settings, Mappings: d.Mappings,
			Aliases: map[string]stored.Alias{"logs": {IsWriteIndex: new(writes && n == len(bodies)-1)}}}
	}
	source, err := Combine(indices, "logs", reshape.Spec{}.Mapping)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func unedited(s Source) *Intent { return Resolve(Record(s), s.Serving, s) }

func wantFates(t *testing.T, all Differences, want string) {
	t.Helper()
	var got []string
	for _, d := range all.Settle(nil) {
		got = append(got, d.Name+" "+string(d.Fate))
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %q\n%+v", got, want, all)
	}
}

func names(gaps []Gap) string {
	var all []string
	for _, g := range gaps {
		all = append(all, g.name)
	}
	return strings.Join(all, ", ")
}

func TestOnlyANamedDifferenceIsAccepted(t *testing.T) {
	all := Differences{{Name: "a", Fate: Stops}, {Name: "a", Fate: Asked}, {Name: "b", Fate: Stops, Late: true}, {Name: "c", Fate: Stops, Firm: true}}
	wantFates(t, all.Settle([]string{"a", "c"}), "b stops, c stops, a accepted")
	if late := all[:3].Settle([]string{"a"}); late.Err(Created) != nil || !strings.Contains(fmt.Sprint(late.Err(BeforeBlock)), "--accept b") {
		t.Errorf("a late difference must stop the swap, and only that: %v", late.Err(BeforeBlock))
	}
}

func TestEditsAreToldFromChangesToTheSource(t *testing.T) {
	const before = `{"settings":{"next_years":"1"},"mappings":{"properties":{"a":{"type":"keyword","ignore_above":9}}}}`
	for _, c := range []struct{ name, plan, now, fates, holds string }{
		{"nothing", before, before, "", `"ignore_above":9`},
		{"a change", before, strings.Replace(before, "9", "5", 1), "", `"ignore_above":5`},
		{"an edit", strings.Replace(before, "9", "7", 1), before, "field:a:ignore_above asked", `"ignore_above":7`},
		{"both", strings.Replace(before, "9", "7", 1), strings.Replace(before, "9", "5", 1), "field:a:ignore_above stops", `"ignore_above":7`},
		{"both alike", strings.Replace(before, "9", `"5"`, 1), strings.Replace(before, "9", "5", 1), "", `"ignore_above":"5"`},
		{"a setting left out", strings.Replace(before, `"next_years":"1"`, "", 1), before, "setting:index.next_years asked", ""},
		{"a rename", strings.Replace(before, `"a"`, `"b"`, 1), before, "field:b stops, field:a carried", `"a":`},
		{"a new field", strings.Replace(before, `"a"`, `"b":{"type":"long"},"a"`, 1), before, "field:b asked", `"b":`},
		{"a model", before, strings.Replace(before, `"a"`, `"s":{"type":"semantic_text"},"a"`, 1), "inference:s stops", `"s":`},
	} {
		t.Run(c.name, func(t *testing.T) {
			var origin Origin
			text, _ := Record(sourceOf(t, true, before)).MarshalText()
			if err := origin.UnmarshalText(text); err != nil {
				t.Fatal(err)
			}
			intent := Resolve(origin, define(c.plan), sourceOf(t, true, c.now))
			if wantFates(t, intent.Differences, c.fates); !strings.Contains(intent.Serving.Mappings.String(), c.holds) {
				t.Errorf("%s lacks %s", intent.Serving.Mappings, c.holds)
			}
		})
	}
}

// Plans hold these checksums, so a change to how facts are named or spelled would turn changes to the source into edits.
func TestTheOriginsFormatIsFixed(t *testing.T) {
	const want = "AQ+H1JUomJMRfg8HTT6SE9W9cXuZ//aLta0ZziTCTe8ewMA6e7Oj3oGhSikJhYEidQ=="
	got, _ := Record(sourceOf(t, true, `{"settings":{"sort.field":["a","b"]},"mappings":{"_meta":{"v":1.0},"properties":{"a":{"type":"long","index":false}}}}`)).MarshalText()
	if string(got) != want {
		t.Errorf("got %s", got)
	}
	if new(Origin).UnmarshalText(got[:len(got)-4]) == nil {
		t.Error("an origin that is cut short was read")
	}
}

func TestTheWriteIndexDecides(t *testing.T) {
	const older = `{"settings":{"uuid":"x","max_result_window":20,"refresh_interval":"5s","lifecycle.name":"p","analysis.analyzer.x.type":"simple"},
		"mappings":{"dynamic":false}}`
	const newer = `{"settings":{"blocks.write":true,"final_pipeline":"p"},"mappings":{"dynamic":"strict"}}`
	intent := unedited(sourceOf(t, true, older, newer))
	if got := names(gaps(factsOf(Definition{}), intent.serving)); got != "mapping:dynamic, setting:index.analysis.analyzer.x.type, setting:index.final_pipeline" {
		t.Errorf("the target says %s", got)
	}
	if toClose, _ := intent.Compare(intent.Loading, Serving); names(toClose) != "mapping:dynamic, setting:index.final_pipeline" || intent.loading["mapping:dynamic"].text != "false" {
		t.Errorf("set at the swap: %s", names(toClose))
	}
	wantFates(t, sourceOf(t, false, `{"mappings":{"date_detection":false}}`, newer).Differences, "setting:index.final_pipeline stops, mapping:date_detection stops, mapping:dynamic asked")
	wantFates(t, sourceOf(t, true, `{"settings":{"query.default_field":"a","mapping.ignore_malformed":true}}`, `{"mappings":{"_routing":{"required":true}}}`).Differences,
		"setting:index.mapping.ignore_malformed stops, setting:index.query.default_field stops, mapping:_routing stops")
}

func TestAnalyzersOfOneNameMustAgree(t *testing.T) {
	for want, other := range map[string]string{
		"analyzer.x":       `{"settings":{"analysis.analyzer.x":{"tokenizer":"standard","filter":"lowercase"}}}`,
		"analyzer.default": `{"settings":{"analysis.analyzer.default.type":"english"}}`,
	} {
		err := reshape.CheckAnalysis(sourceOf(t, true, `{"settings":{"analysis.analyzer.x.tokenizer":"standard"}}`, other).Indices)
		if err == nil || !strings.Contains(err.Error(), want+" differently") {
			t.Errorf("%s: got %v", want, err)
		}
	}
}

func randomObject(r *rand.Rand, depth int) *jsontree.Node {
	object := jsontree.NewObject()
	for _, name := range []string{"a", "b", "c"} {
		child := parse(`{"type":"keyword"}`)
		switch {
		case r.IntN(4) == 0:
			continue
		case name == "c" && depth > 0:
			child = randomObject(r, depth-1)
		case r.IntN(2) == 0:
			child.Set("fields", parse(fmt.Sprintf(`{"m%d":{"type":"text","boost":%d}}`, r.IntN(2), r.IntN(2))))
		}
		if r.IntN(2) == 0 {
			child.Set(fmt.Sprint("unheard_of_", r.IntN(2)), jsontree.NewInt(r.Int64N(2)))
		}
		object.Ensure("properties").Set(name, child)
	}
	return object
}

// Whatever two definitions differ in, closing the gaps makes them equal, and an update states every value that is wanted.
func TestNoDifferenceEscapes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		have, want := Definition{Mappings: randomObject(r, 2)}.clone(), Definition{Mappings: randomObject(r, 2)}
		all := gaps(factsOf(have), factsOf(want))
		wanted := slices.DeleteFunc(slices.Clone(all), func(g Gap) bool { return g.kind == field && g.want.text == "" })
		update := Update(have, want, wanted)
		for _, g := range wanted {
			if !g.ClosedIn(update) {
				t.Fatalf("%s is not in %s, from %s to %s", g.name, update.Mappings, have.Mappings, want.Mappings)
			}
		}
		for _, g := range all {
			have.close(g)
		}
		bare := strings.NewReplacer(`,"fields":{}`, "", `"fields":{},`, "", `,"properties":{}`, "", `"properties":{},`, "", `"properties":{}`, "")
		if got := bare.Replace(have.Mappings.Canonical()); got != want.Mappings.Canonical() {
			t.Fatalf("closing %s gives\n%s, not\n%s", names(all), got, want.Mappings.Canonical())
		}
	}
}

func TestTheIndexAfterTheTargetNeedsItsShape(t *testing.T) {
	const old = `{"settings":{"lifecycle.name":"p"},"mappings":{"properties":{"a":{"type":"text"}}}}`
	edited := strings.Replace(old, "text", "keyword", 1)
	source := sourceOf(t, true, `{"mappings":{"properties":{"a":{"type":"text"}}}}`)
	intent := Resolve(Record(source), Definition{Mappings: define(edited).Mappings}, source)
	for template, fates := range map[string]string{edited: "", old: "rollover:template stops", strings.Replace(edited, `"p"`, `"q"`, 1): "rollover:template stops"} {
		around := Surroundings{Templates: map[string][]Template{"logs-000002": {{Definition: define(old)}}, "new-000002": {{Definition: define(template)}}}}
		wantFates(t, intent.Among(around, "new-000001"), fates)
	}
}

func TestTheIndexAfterTheTargetNeedsTheReadAlias(t *testing.T) {
	intent := unedited(sourceOf(t, true, `{}`))
	intent.ReadAlias = "read"
	for index, fates := range map[string]string{"new-000002": "", "logs-000002": "rollover:read-alias stops", "neither": "rollover:read-alias stops"} {
		around := Surroundings{Templates: map[string][]Template{index: {{Definition: define(`{}`), Aliases: []string{"read"}}}}}
		wantFates(t, intent.Among(around, "new-000001"), fates)
	}
}

func TestATargetThatIsNotAsPlannedStops(t *testing.T) {
	intent := unedited(sourceOf(t, true, `{"mappings":{"properties":{"a":{"type":"text"},"b":{"type":"long"}}}}`))
	target := define(`{"settings":{"next_years":1,"mapping.depth.limit":99,"final_pipeline":"_none"},
		"mappings":{"properties":{"a":{"type":"text","analyzer":"x"},"b":{"type":"keyword"},"c":{"type":"long"}}}}`)
	toClose, found := intent.Compare(target, Serving)
	if wantFates(t, found, "field:a:analyzer stops, field:b stops, field:c stops, setting:index.next_years stops"); toClose != nil {
		t.Errorf("would undo %s", names(toClose))
	}
}

// The settings and conditions are those in the engines' own source; no test server has ILM or ISM.
func TestNoDocumentIsDeletedEarlier(t *testing.T) {
	ilm := func(more string) string { return `{"settings":{"lifecycle.name":"p",` + more + `}}` }
	const rolled = `"lifecycle.rollover_alias":"logs","lifecycle.indexing_complete":true,"creation_date":1`
	known := Surroundings{Managed: map[string]Managed{"logs-000001": {Since: 70}, "logs-000002": {Since: 60}}}
	for _, c := range []struct {
		name, date, fates string
		around            Surroundings
		sources           []string
	}{
		{"the youngest", "9", "lifecycle:merge asked, lifecycle:policy carried", known, []string{ilm(`"creation_date":9`), ilm(`"creation_date":20,"lifecycle.origination_date":5`)}},
		{"still to roll over", "", "lifecycle:policy carried", known, []string{ilm(`"creation_date":9,"lifecycle.rollover_alias":"logs"`)}},
		{"rolled over", "70", "lifecycle:merge asked, lifecycle:policy carried", known, []string{ilm(rolled), ilm(rolled)}},
		{"nobody says when", "", "lifecycle:age stops, lifecycle:policy carried", Surroundings{}, []string{ilm(rolled)}},
		{"one is kept for good", "3", "lifecycle:policy stops", known, []string{"", ilm(`"creation_date":3`)}},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := unedited(sourceOf(t, true, c.sources...)).Lifecycle(c.around, "new")
			if wantFates(t, l.Differences, c.fates); l.Policy != "p" || l.With[ilmOrigination] != c.date {
				t.Errorf("%+v", l)
			}
		})
	}
	ism := Surroundings{ISM: true, Managed: map[string]Managed{"logs-000001": {Policy: "p"}, "logs-000002": {Policy: "p"}}, Policies: map[string]*jsontree.Node{
		"p":     parse(`{"states":[{"transitions":[{"conditions":{"min_doc_count":5}},{"conditions":{"min_index_age":"9d"}}]}],"ism_template":[{"index_patterns":["logs-*"]}]}`),
		"other": parse(`{"ism_template":[{"index_patterns":["new*","-new-000002"],"priority":1}]}`),
	}}
	wantFates(t, unedited(sourceOf(t, true, "", "")).Among(ism, "new-000001"),
		"lifecycle:age stops, lifecycle:size stops, rollover:policy stops, lifecycle:merge asked, lifecycle:ism_template carried, lifecycle:policy carried")
}

func TestAChangeByHandIsToldFromTheServersSpelling(t *testing.T) {
	field := func(parameters string) string { return `{"mappings":{"properties":{"a":{` + parameters + `}}}}` }
	source := sourceOf(t, true, field(`"type":"long"`))
	for _, c := range []struct{ planned, built, noticed string }{
		{`"type":"keyword","index":true,"ignore_above":2147483647`, `"type":"keyword"`, ""},
		{`"type":"text","analyzer":"x","search_analyzer":"x"`, `"type":"text","analyzer":"x"`, ""},
		{`"type":"completion"`, `"type":"completion","analyzer":"simple","max_input_length":50`, ""},
		{`"type":"keyword"`, `"type":"keyword","ignore_above":3`, "field:a:ignore_above"},
		{`"type":"keyword","ignore_above":9`, `"type":"keyword"`, "field:a:ignore_above"},
		{`"type":"text","analyzer":"x","search_analyzer":"y"`, `"type":"text","analyzer":"x"`, "field:a:search_analyzer"},
		{`"type":"text"`, `"type":"text","norms":false`, "field:a:norms"},
		{`"type":"date"`, `"type":"date","ignore_malformed":true`, "field:a:ignore_malformed"},
	} {
		intent, target := Resolve(Record(source), define(field(c.planned)), source), define(field(c.built))
		toClose, found := intent.Compare(target, Serving)
		noticed := names(toClose)
		for _, d := range found {
			noticed += d.Name
		}
		if noticed != c.noticed {
			t.Errorf("planned %s, built %s: noticed %q, want %q", c.planned, c.built, noticed, c.noticed)
		}
	}
}

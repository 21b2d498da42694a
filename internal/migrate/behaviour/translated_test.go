package behaviour

import (
	"strings"
	"testing"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/translate"
)

func onOpenSearch(t *testing.T, body string) Source {
	t.Helper()
	return sourceOf(t, true, body).Translated(translate.Between{
		From: engine.Engine{Name: engine.Elasticsearch, Major: 8, Minor: 19}, To: engine.Engine{Name: engine.OpenSearch, Major: 2, Minor: 19},
	}, Definition{})
}

func withFields(fields string) string { return `{"mappings": {"properties": {` + fields + `}}}` }

func TestAChangeToTheSourceIsTranslatedToo(t *testing.T) {
	planned := onOpenSearch(t, withFields(`"a": {"type": "flattened"}`))
	intent := Resolve(Record(planned), planned.Serving, onOpenSearch(t, withFields(`"a": {"type": "flattened"}, "b": {"type": "flattened"}`)))
	wantFates(t, intent.Differences, "translate:field:a stops, translate:field:b stops")
	toClose, _ := intent.Compare(planned.Serving, Loading)
	if update := Update(planned.Serving, intent.Serving, toClose); update.Mappings.String() != `{"properties":{"b":{"type":"flat_object"}}}` {
		t.Errorf("the target gets %s", update.Mappings)
	}
}

func TestAnEditTakesThePlaceOfATranslation(t *testing.T) {
	source := onOpenSearch(t, withFields(`"a": {"type": "flattened"}`))
	wantFates(t, Resolve(Record(source), define(withFields(`"a": {"type": "object"}`)), source).Differences, "field:a asked")
}

func TestARollbackTranslatesOnlyWhatTheTargetGained(t *testing.T) {
	const old = `"v": {"type": "dense_vector", "dims": 8, "index": true, "similarity": "dot_product"}, "h": {"type": "histogram"}`
	intent := unedited(onOpenSearch(t, withFields(old)))
	target := intent.Serving.clone()
	target.Mappings.Get("properties").Set("new", parse(`{"type": "knn_vector", "dimension": 8}`))
	target.Settings["index.search.concurrent_segment_search.mode"] = jsontree.NewString("all")
	toClose, found := intent.Back(target)
	want := parse(`{"properties": {"new": {"type": "dense_vector", "dims": 8, "index": true, "similarity": "l2_norm",
		"index_options": {"type": "hnsw", "m": 16, "ef_construction": 100}}}}`)
	if update := Update(define(withFields(old)), target, toClose); update.Mappings.Canonical() != want.Canonical() || update.Settings != nil || found != nil {
		t.Errorf("the old index gets %s and %v, with %v", update.Mappings, update.Settings, found)
	}
	target.Settings["index.search.default_pipeline"] = jsontree.NewString("hide")
	_, found = intent.Back(target)
	wantFates(t, found, "translate:setting:index.search.default_pipeline stops")
}

func TestAPolicyCrossesOnlyToItsEqual(t *testing.T) {
	intent := unedited(sourceOf(t, true, `{"settings": {"lifecycle.name": "week", "lifecycle.rollover_alias": "logs"}}`))
	week := func(age string) map[string]*jsontree.Node {
		return map[string]*jsontree.Node{"week": parse(`{"phases": {"delete": {"min_age": "` + age + `"}}}`)}
	}
	for name, there := range map[string]Surroundings{
		"the same": {Policies: week("7d")}, "another": {Policies: week("1d")}, "none": {},
		"ISM's": {ISM: true, Policies: map[string]*jsontree.Node{"week": parse(`{"states": []}`)}},
	} {
		there.Old = &Surroundings{Policies: week("7d")}
		l := intent.Lifecycle(there, "logs-000001")
		if l.Old["logs-000001"] != "week" || l.OldSetting != ILMPolicy {
			t.Errorf("%s: the old index would keep its policy: %+v", name, l)
		}
		if name == "the same" {
			wantFates(t, l.Differences, "lifecycle:policy carried")
		} else if wantFates(t, l.Differences, "lifecycle:policy stops"); l.Policy != "" || len(l.With) > 0 {
			t.Errorf("%s: the target would get %q with %v", name, l.Policy, l.With)
		}
	}
}

func TestEachClusterHasItsOwnTemplates(t *testing.T) {
	intent := unedited(onOpenSearch(t, withFields(`"a": {"type": "flattened"}`)))
	templates := func(kind string) map[string][]Template {
		return map[string][]Template{"logs-000002": {{Definition: define(withFields(`"a": {"type": "` + kind + `"}`))}}}
	}
	around := Surroundings{Templates: templates("flat_object"), Old: &Surroundings{Templates: templates("flattened")}}
	wantFates(t, intent.rollover(around, "logs-000001"), "")
	around.Templates = nil
	if found := intent.rollover(around, "logs-000001"); len(found) != 1 || !strings.Contains(found[0].What, "the field a") {
		t.Errorf("without a template on the new cluster: %+v", found)
	}
}

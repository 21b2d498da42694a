package moves

import (
	"fmt"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/testserver"
)

// stock makes the source, and writes its searches to a folder.
func (m move) stock(settings string, traits []trait) (searches []string) {
	fields := []string{`"stamp": {"type": "long"}`}
	for _, t := range traits {
		fields, searches = append(fields, fmt.Sprintf("%q: %s", t.name, t.definition)), append(searches, t.searches...)
	}
	m.send(m.from, "PUT", "/$P-old", `{"aliases": {"$P": {}}, "settings": {`+settings+`}, "mappings": {"properties": {`+strings.Join(fields, ",")+`}}}`)
	var bulk strings.Builder
	for n := range 40 {
		var values []string
		for _, t := range traits {
			values = append(values, fmt.Sprintf("%q: %s", t.name, t.value(n)))
		}
		fmt.Fprintf(&bulk, "{\"index\": {\"_id\": \"%d\"}}\n{%s}\n", n, strings.Join(values, ","))
	}
	m.send(m.from, "POST", "/$P/_bulk?refresh", bulk.String())
	for i, search := range searches {
		m.write(fmt.Sprintf("searches/%d.json", i), search)
	}
	return searches
}

// lostScores is the difference that every move from OpenSearch 3 has.
func (m move) lostScores() []string {
	if m.from.Release(m.T).Is(testserver.OpenSearch, "3") && !m.to.Release(m.T).Is(testserver.OpenSearch, "3") {
		return []string{"translate:setting:index.similarity.default.type"}
	}
	return nil
}

// answersAlike sends a search to the source and its rewrite to the target, and compares them without esctl.
func (m move) answersAlike(i int, search string) {
	rewritten, _ := m.migrate(0, fmt.Sprintf("rewrite plan.yaml -q searches/%d.json", i))
	before, after := m.send(m.from, "POST", "/$P-old/_search", search), m.send(m.to, "POST", "/$P-new/_search", rewritten)
	alike := before.Get("hits.hits.#").Int() > 0 || before.Get("aggregations").Exists()
	for _, path := range []string{"hits.total.value", "hits.hits.#", "aggregations"} {
		alike = alike && before.Get(path).Raw == after.Get(path).Raw
	}
	for _, hit := range before.Get("hits.hits").Array() {
		twin := after.Get(`hits.hits.#(_id==` + hit.Get("_id").Raw + `)._score`)
		alike = alike && twin.Exists() && (math.Abs(twin.Num-hit.Get("_score").Num) < 1e-4 || m.lostScores() != nil)
	}
	if brief := `{hits.total.value,aggregations,"hits":hits.hits.#.[_id,_score]}`; !alike {
		m.Errorf("%s answers %s\n%s answers %s", search, before.Get(brief).Raw, rewritten, after.Get(brief).Raw)
	}
}

// gain maps a field on one side, of a type that the other spells differently if there is one.
func (m move) gain(server testserver.Server, name string, vectors bool) {
	definition := `{"type": "keyword"}`
	if release := server.Release(m.T); vectors {
		definition = vectorField(release, map[testserver.Engine]string{testserver.Elasticsearch: "l2_norm", testserver.OpenSearch: "l2"}[release.Engine])
	}
	m.send(server, "PUT", "/$P/_mapping", fmt.Sprintf(`{"properties": {%q: %s}}`, name, definition))
}

func (m move) wantGained(server testserver.Server, name string, vectors bool) {
	m.Helper()
	want := "keyword"
	if vectors {
		want = map[testserver.Engine]string{testserver.Elasticsearch: "dense_vector", testserver.OpenSearch: "knn_vector"}[server.Release(m.T).Engine]
	}
	if got := m.send(server, "GET", "/$P/_mapping", "").Get("*.mappings.properties." + name); got.Get("type").Str != want {
		m.Errorf("%s is %s, want a %s", name, got.Raw, want)
	}
}

func (m move) underLiveWrites() {
	settings, traits := m.traits()
	searches, vectors := m.stock(settings, traits), m.findsNeighbours(m.from) && m.findsNeighbours(m.to)
	stops, accepting := m.lostScores(), "-q searches"
	for _, t := range traits {
		stops = append(stops, strings.Fields(t.stops)...)
	}
	for _, name := range stops {
		accepting += " --accept " + name
	}
	m.plan(min(1, len(stops)), "", stops...)
	if listed := m.plan(0, accepting); !listed.Get(`#(name=="translate:setting:index.routing.allocation.exclude.rack")`).Exists() {
		m.Errorf("the plan does not say that it leaves the allocation filter out: %s", listed.Raw)
	}

	w := &writer{move: m, stored: map[string]string{}}
	if vectors {
		w.vectorField = traits[len(traits)-1].name
	}
	w.during(func() { m.migrate(0, "run plan.yaml") })
	m.gain(m.from, "early", vectors)
	m.migrate(0, "run plan.yaml")
	m.send(m.from, "POST", "/$P-old/_refresh", "")
	m.send(m.to, "POST", "/$P-new/_refresh", "")
	for i, search := range searches {
		m.answersAlike(i, search)
	}
	if report, _ := m.migrate(0, "compare plan.yaml --runs 1 -o json"); int(gjson.Get(report, "searches.#").Int()) != len(searches) {
		m.Errorf("not all %d searches were compared: %s", len(searches), report)
	}

	w.during(func() { m.migrate(0, "cutover plan.yaml --yes --max-block 2m") })
	w.check(m.to)
	m.wantGained(m.to, "early", vectors)

	if m.gain(m.to, "late", vectors); vectors {
		w.vectorField = "late"
	}
	w.during(func() { m.migrate(0, "rollback plan.yaml --yes --max-block 2m") })
	w.check(m.from)
	m.wantGained(m.from, "late", vectors)
}

// refusals are of what only one of the two clusters has.
func (m move) refusals() {
	from, to := m.from.Release(m.T), m.to.Release(m.T)
	switch {
	case from.Engine == testserver.Elasticsearch && to.Engine == testserver.OpenSearch && from.AtLeast("7.11"):
		m.stock(`"number_of_replicas": 0`, []trait{{name: "labels", definition: `{"type": "flattened"}`, value: cycling(`{"size": "s"}`)}})
		m.plan(1, "", "translate:field:labels")
		m.write("own.json", `{"settings": {"routing.allocation.exclude.rack": "new"}, "mappings": {"properties": {"labels": {"properties": {"size": {"type": "keyword"}}}}}}`)
		m.plan(0, "--mapping own.json")
		m.migrate(0, "run plan.yaml")
		if made := m.send(m.to, "GET", "/$P-new", ""); made.Get("*.mappings.properties.labels.properties.size.type").Str != "keyword" ||
			made.Get("*.settings.index.routing.allocation.exclude.rack").Str != "new" {
			m.Errorf("the target is not as --mapping has it: %s", made.Raw)
		}
		m.send(m.from, "PUT", "/$P/_mapping", `{"runtime": {"day": {"type": "keyword"}}}`)
		m.stopsAt("cutover plan.yaml --yes", "translate:mapping:runtime.day")
	case m.from.Has(m.T, "analysis-common") && !m.to.Has(m.T, "analysis-common"):
		m.send(m.from, "PUT", "/_ingest/pipeline/$P", `{"processors": [{"set": {"field": "seen", "value": true}}]}`)
		m.stock(`"number_of_replicas": 0, "default_pipeline": "$P", "analysis.analyzer.short": {"tokenizer": "standard", "filter": ["kstem"]}`, nil)
		m.plan(1, "", append(m.lostScores(), "translate:index", "copy:pipeline:$P")...)
		m.stopsAt("run plan.yaml", "translate:index")
	default:
		m.Skip("the target's cluster lacks nothing that the source's has")
	}
}

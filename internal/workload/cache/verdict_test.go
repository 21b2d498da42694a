package cache

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"esctl/internal/capture"
	"esctl/internal/cluster"
	"esctl/internal/dev/testserver"
	"esctl/internal/jsontree"
)

// shop is an index of one segment, large enough for the query cache, whose dates reach back 8 days.
type shop struct {
	server testserver.Server
	client *cluster.Client
	index  string
}

func newShop(t *testing.T, server testserver.Server, shards, replicas, documents int) shop {
	index := server.Prefix(t)
	server.Must(t, "PUT", "/"+index+"?wait_for_active_shards=all", fmt.Sprintf(`{
		"settings": {"number_of_shards": %d, "number_of_replicas": %d, "refresh_interval": -1},
		"mappings": {"properties": {"k": {"type": "keyword"}, "n": {"type": "long"}, "t": {"type": "date"}, "x": {"type": "text"}}}}`, shards, replicas))
	var bulk strings.Builder
	for i := range documents {
		fmt.Fprintf(&bulk, "{\"index\":{\"_id\":\"%d\"}}\n"+`{"k":"k%d","n":%d,"t":%d,"x":"%s %s"}`+"\n", i, i%11, i%1000,
			time.Now().Add(-time.Duration(i)*time.Minute).UnixMilli(), []string{"red", "blue"}[i%2], []string{"lamp", "desk", "sofa"}[i%3])
	}
	server.Must(t, "POST", "/"+index+"/_bulk?filter_path=errors", bulk.String())
	server.Must(t, "POST", "/"+index+"/_forcemerge?max_num_segments=1", "")
	server.Must(t, "POST", "/"+index+"/_refresh", "")
	client, err := cluster.Connect(t.Context(), cluster.Config{URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return shop{server, client, index}
}

// gains sends a search some times without esctl's client, and returns the growth of a counter.
func (s shop) gains(t *testing.T, counter, params, body string, times int) int64 {
	read := func() int64 {
		return s.server.Must(t, "GET", "/"+s.index+"/_stats/request_cache,query_cache", "").Get("_all.total." + counter).Int()
	}
	before := read()
	for range times {
		s.server.Must(t, "POST", "/"+s.index+"/_search"+params, body)
	}
	return read() - before
}

func (s shop) facts(t *testing.T) Facts {
	state, err := capture.Read(t.Context(), s.client, capture.Options{Target: s.index}, time.Now)
	if err != nil {
		t.Fatal(err)
	}
	return FactsOf(state, time.Now())
}

func parse(t *testing.T, body string) *jsontree.Node {
	tree, err := jsontree.Parse([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func counting(query string) string  { return `{"size":0,"query":` + query + `}` }
func aggregating(agg string) string { return `{"size":0,"aggs":{"a":` + agg + `}}` }
func scripted(source string) string {
	return counting(`{"bool":{"filter":{"script":{"script":"` + source + `"}}}}`)
}
func filtering(filter string) string {
	return `{"query":{"bool":{"must":{"match":{"x":"red"}},"filter":` + filter + `}}}`
}
func scoring(function string) string { return counting(`{"function_score":` + function + `}`) }

func requestKinds(index string) map[string]string {
	return map[string]string{
		"count":                  `{"size":0}`,
		"term":                   counting(`{"term":{"k":"k1"}}`),
		"facets":                 aggregating(`{"terms":{"field":"k"}}`),
		"top hits":               aggregating(`{"top_hits":{"size":1}}`),
		"default size":           `{"query":{"term":{"k":"k1"}}}`,
		"hits and facets":        `{"size":5,"from":5,"aggs":{"a":{"terms":{"field":"k"}}}}`,
		"profile":                `{"size":0,"profile":true}`,
		"timeout":                `{"size":0,"timeout":"30s"}`,
		"terminate after":        `{"size":0,"terminate_after":5}`,
		"fixed dates":            counting(`{"range":{"t":{"gte":"2020-01-01||+1d/d"}}}`),
		"now in a term":          counting(`{"term":{"t":"now/d"}}`),
		"now as a keyword":       counting(`{"term":{"k":"now"}}`),
		"now in a keyword range": counting(`{"range":{"k":{"gte":"now"}}}`),
		"now in a query string":  counting(`{"query_string":{"query":"t:[now-1d TO now]"}}`),
		"now as a word":          counting(`{"query_string":{"query":"buy now"}}`),
		"now for all fields":     counting(`{"simple_query_string":{"query":"now"}}`),
		"now for text":           counting(`{"multi_match":{"query":"now","fields":["x"]}}`),
		"now for text and date":  counting(`{"multi_match":{"query":"now","fields":["x","t"]}}`),
		"now in date_range":      aggregating(`{"date_range":{"field":"t","ranges":[{"from":"now-1d/d"}]}}`),
		"now in bounds":          aggregating(`{"date_histogram":{"field":"t","calendar_interval":"year","extended_bounds":{"max":"now"}}}`),
		"now as missing":         aggregating(`{"max":{"field":"t","missing":"now"}}`),
		"now as an origin":       counting(`{"distance_feature":{"field":"t","origin":"now","pivot":"1d"}}`),
		"decay without origin":   scoring(`{"gauss":{"t":{"scale":"1d"}}}`),
		"decay from now":         scoring(`{"functions":[{"exp":{"t":{"origin":"now/d","scale":"1d"}}}]}`),
		"decay from a date":      scoring(`{"gauss":{"t":{"origin":"2026-01-01","scale":"1d"}}}`),
		"random score":           scoring(`{"random_score":{}}`),
		"seeded random score":    scoring(`{"random_score":{"seed":7,"field":"_seq_no"}}`),
		"plain script":           scripted(`doc['n'].value > 3`),
		"random script":          scripted(`Math.random() > 0.5`),
		"clock script":           scripted(`new Date().getTime() > 0`),
		"random score script":    scoring(`{"functions":[{"script_score":{"script":{"source":"Math.random()"}}}]}`),
		"random sort":            `{"size":0,"sort":{"_script":{"type":"number","script":"Math.random()"}}}`,
		"random script field":    `{"size":0,"script_fields":{"a":{"script":"Math.random()"}}}`,
		"random pipeline":        aggregating(`{"terms":{"field":"k"},"aggs":{"b":{"bucket_script":{"buckets_path":{"c":"_count"},"script":"Math.random()"}}}}`),
		"like a document":        counting(`{"more_like_this":{"fields":["x"],"like":[{"_id":"1"}]}}`),
		"like a text":            counting(`{"more_like_this":{"fields":["x"],"like":"red"}}`),
		"terms lookup":           counting(`{"terms":{"k":{"index":"` + index + `","id":"1","path":"k"}}}`),
		"only suggestions":       `{"size":0,"suggest":{"s":{"text":"rad","term":{"field":"x"}}}}`,
	}
}

func elasticsearchKinds() map[string]string {
	const knn = `{"field":"v","query_vector":[1,1],"k":2,"num_candidates":5}`
	return map[string]string{
		"knn section":             `{"size":0,"knn":` + knn + `}`,
		"knn sections with hits":  `{"knn":[` + knn + `]}`,
		"knn retriever":           `{"size":0,"retriever":{"knn":` + knn + `}}`,
		"knn query":               counting(`{"knn":` + knn + `}`),
		"knn query in a standard": `{"size":0,"retriever":{"standard":{"query":{"knn":` + knn + `}}}}`,
		"random sample":           aggregating(`{"random_sampler":{"probability":0.5},"aggs":{"m":{"max":{"field":"n"}}}}`),
		"seeded random sample":    aggregating(`{"random_sampler":{"probability":0.5,"seed":7},"aggs":{"m":{"max":{"field":"n"}}}}`),
	}
}

func filterKinds() map[string]string {
	return map[string]string{
		"term":           filtering(`{"term":{"k":"k1"}}`),
		"two terms":      filtering(`[{"term":{"k":"k1"}},{"term":{"x":"lamp"}}]`),
		"terms":          filtering(`{"terms":{"k":["k1","k2"]}}`),
		"numeric term":   filtering(`{"term":{"n":100}}`),
		"range":          filtering(`{"range":{"n":{"gte":100}}}`),
		"exists":         filtering(`{"exists":{"field":"k"}}`),
		"prefix":         filtering(`{"prefix":{"k":"k1"}}`),
		"either":         filtering(`{"bool":{"should":[{"term":{"k":"k1"}},{"term":{"k":"k4"}}]}}`),
		"script":         filtering(`{"script":{"script":"doc['n'].value > 3"}}`),
		"now":            filtering(`{"range":{"t":{"gte":"now-1d"}}}`),
		"rounded now":    filtering(`{"range":{"t":{"gte":"now-1d/d"}}}`),
		"one word":       filtering(`{"match":{"x":"lamp"}}`),
		"phrase":         filtering(`{"match_phrase":{"x":"red lamp"}}`),
		"scored range":   `{"query":{"bool":{"must":[{"match":{"x":"red"}},{"range":{"n":{"gte":200}}}]}}}`,
		"sorted":         `{"sort":"n","query":{"bool":{"must":[{"term":{"x":"red"}},{"term":{"k":"k9"}}]}}}`,
		"excluded range": `{"query":{"bool":{"must":{"match":{"x":"red"}},"must_not":{"range":{"n":{"gte":400}}}}}}`,
	}
}

func TestVerdictsAgreeWithTheServersCounters(t *testing.T) {
	s := newShop(t, testserver.Shared(t), 1, 0, 12_000)
	facts := s.facts(t)
	isCached := func(t *testing.T, params, body string) bool {
		return s.gains(t, "request_cache.hit_count", params, body, 2) > 0
	}
	answers := map[bool]Answer{true: Yes, false: No}
	each := func(cache string, kinds map[string]string, check func(t *testing.T, body string)) {
		for name, body := range kinds {
			t.Run(cache+"/"+name, func(t *testing.T) {
				if strings.Contains(body, "script") {
					s.server.Needs(t, "lang-painless")
				}
				check(t, body)
			})
		}
	}
	checkRequest := func(t *testing.T, body string) {
		verdict := Judge(parse(t, body), facts).Request
		if want := answers[isCached(t, "", body)]; verdict.Predicted != want {
			t.Errorf("predicted %s, but the server says %s", verdict.Predicted, want)
		}
		if fix := verdict.Fix; fix != nil && !isCached(t, map[bool]string{true: "?request_cache=true"}[fix.RequestCache], fix.Body.String()) {
			t.Errorf("the fix is not cached: %s", fix.Body)
		}
	}
	each("request cache", requestKinds(s.index), checkRequest)
	if s.server.Release(t).Is(testserver.Elasticsearch, "8.14") {
		s.server.Must(t, "PUT", "/"+s.index+"/_mapping", `{"properties":{"v":{"type":"dense_vector","dims":2}}}`)
		each("request cache", elasticsearchKinds(), checkRequest)
	}
	each("query cache", filterKinds(), func(t *testing.T, body string) {
		verdict := Judge(parse(t, body), facts).Query
		if want := answers[s.gains(t, "query_cache.hit_count", "", body, 8) > 0]; verdict.Predicted != want {
			t.Errorf("predicted %+v, but the server says %s", verdict, want)
		}
	})
	// A range from now depends on the data, so only the runs can settle it.
	for bound, want := range map[string]bool{"now-1d": false, "now-2d/d": false, "now-30y": true, "now+30y": true} {
		body := parse(t, counting(`{"range":{"t":{"gte":"`+bound+`"}}}`))
		verdict := Judge(body, facts)
		if err := verdict.Confirm(t.Context(), s.client, s.index, body, nil); err != nil {
			t.Fatal(err)
		}
		if r := verdict.Request; r.Predicted != Depends || verdict.Cacheable != want || isCached(t, "", body.String()) != want || r.Fix.Observed != Hit {
			t.Errorf("%s: %+v, fix %+v", bound, r, r.Fix)
		}
	}
}

func TestOtherTrafficIsNeverTakenForAHit(t *testing.T) {
	for _, c := range []struct {
		queries, hits, misses int64
		want                  Observation
	}{{2, 2, 0, Hit}, {2, 1, 0, SomeHit}, {2, 0, 2, Missed}, {9, 0, 0, NotUsed}, {9, 7, 0, Obscured}, {9, 9, 0, Hit}} {
		counters := cluster.CacheCounters{Queries: c.queries, RequestHits: c.hits, RequestMisses: c.misses}
		if got, _, _ := observeRequest(run{counters, 2, c.queries - 2}); got != c.want {
			t.Errorf("%+v gave %s", c, got)
		}
	}
}

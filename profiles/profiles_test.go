package profiles

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"esctl/internal/stored"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"esctl/internal/dev/corpus"
	"esctl/internal/jsontree"
)

func read(t testing.TB, text string) Report {
	t.Helper()
	report, err := Read([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func readFile(t *testing.T, path string) Report {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return read(t, string(data))
}

func TestNothingIsCountedTwice(t *testing.T) {
	shard := read(t, `[{"id": "[n][far:a[1]][2]",
		"dfs": {"statistics": {"time_in_nanos": 1}, "knn": [{"rewrite_time": 500, "query": [{"time_in_nanos": 20}], "collector": [{"time_in_nanos": 3}]}]},
		"searches": [{"rewrite_time": 7,
			"query": [{"time_in_nanos": 100, "breakdown": {"score": 30}, "children": [{"time_in_nanos": 60}]}],
			"collector": [{"time_in_nanos": 400, "children": [
				{"reason": "search_top_hits", "time_in_nanos": 50}, {"reason": "aggregation", "time_in_nanos": 200}]}]},
			{"query": [{"time": "1micros"}], "collector": [{"reason": "aggregation_global", "time_in_nanos": 9}]}],
		"aggregations": [{"time_in_nanos": "250", "children": [{"time_in_nanos": 90}]}],
		"fetch": [{"type": "fetch", "time_in_nanos": 40, "children": [{"time_in_nanos": 5}]},
			{"type": "fetch_top_hits_aggregation[h]", "time_in_nanos": 80}, {"type": "fetch_inner_hits[o]", "time_in_nanos": 2}]}]`).Shards[0]
	want := Shard{Index: "far:a[1]", Shard: 2, Node: "n", QueryNanos: 1100, WorkNanos: 1943, Phases: map[Phase]Nanos{
		Statistics: 1, KNN: 523, Rewrite: 7, Query: 1100, Collectors: 20, Aggregations: 250, Fetch: 42,
	}}
	if diff := cmp.Diff(want, shard, cmpopts.IgnoreUnexported(Shard{})); diff != "" {
		t.Error(diff)
	}
}

func TestAnAggregationsQueriesCountOnlyInIt(t *testing.T) {
	const (
		main    = `{"time_in_nanos": 1, "breakdown": {"next_doc_count": 9}}`
		counted = `{"time_in_nanos": 1}` // from the index's statistics
		post    = `{"time_in_nanos": 10, "breakdown": {"advance_count": 9}}`
		rescore = `{"time_in_nanos": 100, "breakdown": {"advance_count": 9, "score_count": 9}}`
		filter  = `{"time_in_nanos": 1000, "breakdown": {"advance_count": 9}}`
		bucket  = `{"time_in_nanos": 1000, "breakdown": {"next_doc_count": 9}}`
	)
	for _, test := range []struct {
		aggregator, collector string
		queries               []string
		want                  Nanos
	}{
		{"FilterAggregator", "", []string{main, filter, rescore}, 101},
		{"FiltersAggregator", "search_post_filter", []string{post, counted, filter, filter}, 11},
		{"FiltersAggregator.Compatible", "search_query_phase", []string{post, main, filter}, 11},
		{"StringTermsAggregatorFromFilters", "", []string{counted, bucket, bucket}, 1},
		{"MaxAggregator", "", []string{post, main}, 11},
	} {
		shard := read(t, fmt.Sprintf(`[{"searches": [{"query": [%s], "collector": [{"reason": %q}]}],
			"aggregations": [{"type": "NestedAggregator", "time_in_nanos": 5000, "children": [{"type": %q, "time_in_nanos": 4000}]}]}]`,
			strings.Join(test.queries, ","), test.collector, test.aggregator)).Shards[0]
		if shard.Phases[Query] != test.want || shard.WorkNanos != test.want+5000 {
			t.Errorf("%s: got %v, want a query of %d", test.aggregator, shard.Phases, test.want)
		}
	}
}

func TestConcurrentSearchIsEstimatedCloseToTheTruth(t *testing.T) {
	truth, estimate := readFile(t, "testdata/sequential.json"), readFile(t, "testdata/concurrent.json")
	if truth.Estimated() || !estimate.Estimated() {
		t.Fatalf("estimated: %v and %v", truth.Estimated(), estimate.Estimated())
	}
	share := func(r Report) float64 { return r.Clauses[0].SelfNanos.Share(r.WorkNanos) }
	if estimate.Clauses[0].Type != "ScriptQuery" || share(estimate) < share(truth)-0.1 || share(estimate) > share(truth)+0.1 {
		t.Errorf("%s has %.2f of the work, but the script has %.2f", estimate.Clauses[0].Type, share(estimate), share(truth))
	}
	if estimate.WorkNanos > *estimate.TookNanos+1e6 {
		t.Errorf("one thread worked %s in %s", estimate.WorkNanos, estimate.TookNanos)
	}
}

func TestSlicesAddUpAsWorkButNotAsElapsedTime(t *testing.T) {
	shard := read(t, `[{"searches": [{
		"query": [{"time_in_nanos": 900, "avg_slice_time_in_nanos": 100, "breakdown": {"create_weight": 4, "avg_next_doc": 80, "max_build_scorer_count": 2}}],
		"collector": [{"time_in_nanos": 800, "avg_slice_time_in_nanos": 10, "slice_count": 4, "reduce_time_in_nanos": 8}]}],
		"aggregations": [{"time_in_nanos": 700, "avg_slice_time_in_nanos": 50}]}]`).Shards[0]
	if shard.QueryNanos != 900 || shard.WorkNanos != 324+48+200 || shard.Elapsed() != 143 {
		t.Errorf("got %+v, elapsed %d", shard, shard.Elapsed())
	}
}

// responseOf has a shard for each query, all on one node.
func responseOf(head string, queries ...string) string {
	for i, query := range queries {
		queries[i] = fmt.Sprintf(`{"id": "[n][a][%d]", "searches": [{"query": [%s]}]}`, i, query)
	}
	return fmt.Sprintf(`{%s "profile": {"shards": [%s]}}`, head, strings.Join(queries, ","))
}

func TestIdleShards(t *testing.T) {
	report := read(t, responseOf(`"_shards": {"total": 10, "successful": 10, "skipped": 2},`,
		`{"time_in_nanos": 6, "breakdown": {"build_scorer_count": 2, "next_doc_count": 2, "score_count": 1}}`, // a match
		`{"time_in_nanos": 5, "breakdown": {"create_weight_count": 1}}`,                                       // counted from statistics
		`{"time_in_nanos": 4, "breakdown": {"build_scorer_count": 2, "next_doc_count": 9}}`,                   // matches that were not scored
		`{"time_in_nanos": 3, "breakdown": {"build_scorer_count": 6, "next_doc_count": 3}}`,
		`{"time_in_nanos": 2, "breakdown": {"build_scorer_count": 3}}`,
		`{"time_in_nanos": 1, "type": "MatchNoDocsQuery"}`))
	for i, shard := range report.Shards {
		if shard.Idle != (i >= 3) {
			t.Errorf("shard %d: idle is %v", i, shard.Idle)
		}
	}
	if report.Searched != 8 || report.Unprofiled != 2 || report.Idle != 5 {
		t.Errorf("%d searched, %d unprofiled, %d idle", report.Searched, report.Unprofiled, report.Idle)
	}
}

func TestGap(t *testing.T) {
	queries := make([]string, 20)
	for i := range queries {
		queries[i] = `{"time_in_nanos": 1000000}`
	}
	if got, want := *read(t, responseOf(`"took": 10,`, queries...)).Gap, (Gap{1e6, 3e6, 0, 6e6}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestMergingKeepsEveryNanosecond(t *testing.T) {
	var clause func(t *rapid.T, depth int) (string, int)
	clause = func(t *rapid.T, depth int) (string, int) {
		nanos, children := rapid.IntRange(1, 1e6).Draw(t, "own"), []string{}
		for range rapid.IntRange(0, depth).Draw(t, "children") {
			child, inner := clause(t, depth-1)
			children, nanos = append(children, child), nanos+inner
		}
		name := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name")
		return fmt.Sprintf(`{"description": %q, "time_in_nanos": %d, "children": [%s]}`, name, nanos, strings.Join(children, ",")), nanos
	}
	rapid.Check(t, func(r *rapid.T) {
		var queries []string
		var want, own Nanos
		for range rapid.IntRange(1, 5).Draw(r, "shards") {
			query, nanos := clause(r, 3)
			queries, want = append(queries, query), want+Nanos(nanos)
		}
		report := read(t, responseOf("", queries...))
		for _, clause := range report.Clauses {
			if own += clause.SelfNanos; clause.Shards > len(queries) {
				r.Fatalf("%+v ran on more shards than there are", clause)
			}
		}
		if own != want || report.WorkNanos != want || total(report.Tree) != want || len(report.Clauses) > 3 {
			r.Fatalf("own times add up to %d and the work to %d, want %d", own, report.WorkNanos, want)
		}
	})
}

type replies []string

func (r *replies) Search(_ context.Context, search stored.Search) ([]byte, error) {
	if search.Body.Get("profile").Text() != "true" || search.Preference == "" {
		return nil, fmt.Errorf("sent %+v", search)
	}
	reply := (*r)[0]
	*r = (*r)[1:]
	return []byte(reply), nil
}

func measured(t *testing.T, millis ...int) Report {
	t.Helper()
	var server replies
	for i, took := range millis {
		server = append(server, responseOf(fmt.Sprintf(`"took": %d, "timed_out": %v,`, took, i == 1), fmt.Sprintf(`{"time_in_nanos": %d}`, took)))
	}
	reports, err := Measure(t.Context(), &server, []stored.Search{{Body: jsontree.NewObject()}}, len(millis)-1)
	if err != nil {
		t.Fatal(err)
	}
	return reports[0]
}

func TestRunsGiveMediansAfterAWarmUpAndKeepFaults(t *testing.T) {
	if r := measured(t, 900, 10, 70, 20); *r.TookNanos != 20e6 || r.WorkNanos != 20 || r.Shards[0].QueryNanos != 20 || !r.TimedOut {
		t.Errorf("got %+v", r)
	}
}

func TestOverlappingRunsAreNoClearDifference(t *testing.T) {
	slow := measured(t, 1, 40, 50, 60)
	if c := Compare(slow, measured(t, 1, 9, 10, 11)); !c.Clear || c.Ratio != 5 {
		t.Errorf("got %+v", c)
	}
	if c := Compare(slow, measured(t, 1, 9, 10, 45)); c.Clear {
		t.Errorf("got %+v", c)
	}
}

func TestBadInputIsNamed(t *testing.T) {
	deep := strings.Repeat(`{"children": [`, maxDepth+1) + strings.Repeat("]}", maxDepth+1)
	for text, want := range map[string]string{
		"":                                 "empty",
		"{\n\"took\": }":                   "line 2, column 9",
		`{"query": {}, "profile": true}`:   "holds no profile",
		`[1]`:                              `"/0" is of the wrong kind`,
		`[{}]`:                             "holds no profile",
		`{"took": 1}`:                      "response has no profile",
		`{"error": {"reason": "no luck"}}`: "failed: no luck",
		`{"took": 1, "responses": [{}]}`:   "multi-search",
		`{"esctl_profile": 2}`:             "upgrade esctl",
		`{"esctl_profile": 1}`:             "no shards",
		responseOf("", deep):               "limit of 200",
	} {
		if _, err := Read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %s", text, err, want)
		}
	}
}

func TestPublicProfiles(t *testing.T) {
	files, _ := filepath.Glob(corpus.Path(t, "profiles", "*", "*.json"))
	if len(files) == 0 {
		t.Fatal("the corpus has no profiles")
	}
	for _, file := range files {
		report := readFile(t, file)
		if report.WorkNanos <= 0 || total(report.Tree) != report.WorkNanos || report.TookNanos != nil && report.Shards[0].Elapsed() > *report.TookNanos {
			t.Errorf("%s: %s of work in %v", file, report.WorkNanos, report.TookNanos)
		}
		saved, _ := json.Marshal(report)
		if diff := cmp.Diff(report, read(t, string(saved)), cmpopts.IgnoreUnexported(Shard{}), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s changes when it is saved: %s", file, diff)
		}
	}
}

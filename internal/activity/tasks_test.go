package activity

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func task(id int, action, description, more string) string {
	return fmt.Sprintf(`{"node":"N","id":%d,"action":%q,"description":%q,"start_time_in_millis":1000,"running_time_in_nanos":%d,"cancellable":true%s}`,
		id, action, description, 1000-id, more)
}

func TestDescriptions(t *testing.T) {
	const body = `{"query":{"term":{"a":{"value":"}], routing[x], source[{"}}}}`
	for description, want := range map[string]Search{
		`indices[a,b], search_type[QUERY_THEN_FETCH], source[` + body + `]`:                               {Indices: "a,b", Body: body, Shape: "term(a)"},
		`indices[a], types[], search_type[QUERY_THEN_FETCH], scroll[1m], source[]`:                        {Indices: "a", Body: "{}", Shape: "match_all", Scroll: true},
		`indices[], search_type[QUERY_THEN_FETCH], source[` + body + `], routing[7], preference[p]`:       {Body: body, Shape: "term(a)", Routing: "7", Preference: "p"},
		`async_search{indices[a], search_type[QUERY_THEN_FETCH], source[` + body + `], preference[1700]}`: {Indices: "a", Body: body, Shape: "term(a)", Preference: "1700"},
		`indices[a], search_type[QUERY_THEN_FETCH], source[{"query":{"terms":{"a":[1,`:                    {Indices: "a", Shape: UnknownShape},
		`indices[a], search_type[QUERY_THEN_FETCH], source[<error: cannot be written>]`:                   {Indices: "a", Shape: UnknownShape},
		``: {Shape: UnknownShape},
	} {
		tasks, err := Parse([]byte(`{"tasks":[` + task(1, "indices:data/read/search", description, "") + `]}`))
		if err != nil {
			t.Fatal(err)
		}
		want.Task = tasks.Searches[0].Task
		if diff := cmp.Diff(want, tasks.Searches[0]); diff != "" {
			t.Errorf("%s:\n%s", description, diff)
		}
	}
}

func TestShardsParentsAndFailures(t *testing.T) {
	const shard = `,"parent_task_id":"N:2","resource_stats":{"total":{"cpu_time_in_nanos":40},"thread_info":{"active_threads":1}}`
	tasks, err := Parse([]byte(`{"node_failures":[{"node_id":"M","reason":"Failed node [M]","caused_by":{"reason":"timed out"}}],
		"nodes":{"N":{"name":"one","tasks":{"N:3":` + task(3, "indices:data/read/search[phase/query]", "shardId[[a][0]]", shard) +
		`,"N:4":` + task(4, "indices:data/read/search[phase/query]", "shardId[[a][1]]", shard) +
		`,"N:5":` + task(5, "indices:data/read/scroll", "scrollId[abc], scroll[1m]", "") +
		`,"N:6":` + task(6, "cluster:monitor/tasks/lists", "", "") +
		`,"N:2":` + task(2, "indices:data/read/search", "indices[a], source[]", `,"parent_task_id":"N:1","headers":{"X-Opaque-Id":"cart"}`) +
		`,"N:1":` + task(1, "indices:data/write/reindex", "reindex from [a] to [b]", "") + `}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	of := func(id int, action, caller string) Task {
		return Task{ID: fmt.Sprint("N:", id), NodeID: "N", Node: "one", Action: action, Caller: caller, Started: time.Unix(1, 0), Nanos: int64(1000 - id), Cancellable: true}
	}
	want := Tasks{
		Searches: []Search{
			{Task: of(2, "indices:data/read/search", "cart"), Indices: "a", Body: "{}", Shape: "match_all", PartOf: "indices:data/write/reindex", Shards: 2, CPUNanos: 80, Threads: 2},
			{Task: of(5, "indices:data/read/scroll", ""), Shape: ScrollPage, Scroll: true},
		},
		Jobs:     []Job{{of(1, "indices:data/write/reindex", ""), "reindex from [a] to [b]"}},
		Failures: []Failure{{"M", "timed out"}},
	}
	if diff := cmp.Diff(want, tasks); diff != "" {
		t.Error(diff)
	}
	if got := tasks.Searches[0].CancelRequest(); got != "POST /_tasks/N:2/_cancel" {
		t.Error(got)
	}
}

func TestGroupedByParents(t *testing.T) {
	child := task(2, "indices:data/read/search", "indices[a], source[]", `,"parent_task_id":"N:1"`)
	tasks, err := Parse([]byte(`{"tasks":{"N:1":` + task(1, "indices:data/read/msearch", "requests[1]", `,"children":[`+child+`]`) + `}}`))
	if err != nil || len(tasks.Searches) != 1 || len(tasks.Jobs) != 0 {
		t.Errorf("%+v, %v", tasks, err)
	}
}

func TestWhatIsNoListIsNotAnIdleCluster(t *testing.T) {
	for reply, want := range map[string]string{
		`{"error":{"reason":"no permissions"},"status":403}`: "no permissions",
		`{"nodes":{"N":`:          "cut short",
		`{"Message":"not valid"}`: "not a list of tasks",
	} {
		if _, err := Parse([]byte(reply)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", reply, err)
		}
	}
}

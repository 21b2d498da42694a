package record

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"esctl/internal/activity"
	"esctl/internal/cluster"
)

// TestWeightsEstimateTime samples simulated traffic in which the quickest shape is the most frequent by far.
func TestWeightsEstimateTime(t *testing.T) {
	mix := []struct{ every, takes time.Duration }{
		{2 * time.Second, 3 * time.Second}, {5 * time.Millisecond, 4 * time.Millisecond}, {250 * time.Millisecond, 100 * time.Millisecond},
	}
	random := rand.New(rand.NewPCG(1, 2))
	r := newRecording(func(activity.Search) bool { return true })
	for now := time.Duration(0); now < time.Minute; {
		pause := 125*time.Millisecond + time.Duration(random.Int64N(int64(250*time.Millisecond)))
		now += pause
		var tasks activity.Tasks
		for i, part := range mix {
			for n := now / part.every; n >= 0 && now-n*part.every < part.takes; n-- {
				tasks.Searches = append(tasks.Searches, activity.Search{Task: activity.Task{ID: fmt.Sprint(i, ":", int64(n))}, Body: "{}", Shape: fmt.Sprint(i)})
			}
		}
		r.addSample(tasks, pause)
	}
	shares := map[string]float64{}
	for _, s := range r.searches {
		shares[s.Shape] += s.weight.Seconds() / r.Weight().Seconds()
	}
	for i, want := range []float64{1.5 / 2.7, 0.8 / 2.7, 0.4 / 2.7} {
		if got := shares[fmt.Sprint(i)]; math.Abs(got-want) > 0.05 {
			t.Errorf("shape %d has %.2f of the weight, and %.2f of the time", i, got, want)
		}
	}
}

func TestTargets(t *testing.T) {
	concerns := reaching([]string{"shop", "shop-2026.03"})
	for indices, want := range map[string]bool{
		"shop": true, "a,shop-*": true, "_all": true, "": true, "<shop-{now/M{yyyy.MM}}>": true, "shops": false, "*,-shop*": false, "remote:shop": false,
	} {
		if concerns(activity.Search{Indices: indices, Body: "{}"}) != want {
			t.Errorf("%q is not %v", indices, want)
		}
	}
}

// recordFake records a fake OpenSearch. The replies of Query Insights follow the plugin's documentation.
func recordFake(t *testing.T, tasks func(http.ResponseWriter), insights ...string) (*Recording, string, error) {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/":
			fmt.Fprint(w, `{"version":{"number":"2.19.0","distribution":"opensearch"}}`)
		case r.URL.Path == "/_tasks":
			tasks(w)
		case r.URL.Path == "/_insights/top_queries" && len(insights) > 0:
			shown := insights[:1] // the first had finished before the recording began
			if asked.Add(1) > 1 {
				shown = insights
			}
			fmt.Fprintf(w, `{"top_queries":[%s]}`, strings.Join(shown, ","))
		default:
			http.Error(w, `{"error":"no handler found"}`, http.StatusBadRequest)
		}
	}))
	defer server.Close()
	client, err := cluster.Connect(t.Context(), cluster.Config{URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	r, err := Run(t.Context(), client, Options{For: 50 * time.Millisecond, Interval: 10 * time.Millisecond, Progress: func(time.Duration) {}})
	var log strings.Builder
	if err == nil {
		err = r.Write(&log)
	}
	return r, log.String(), err
}

func oneSearchAndASilentNode(w http.ResponseWriter) {
	fmt.Fprint(w, `{"node_failures":[{"node_id":"M"}],"tasks":[
		{"node":"N","id":7,"action":"indices:data/read/search","description":"indices[a], source[{\"size\":7}]","start_time_in_millis":2000},
		{"node":"N","id":8,"action":"indices:data/read/scroll","description":"scrollId[x]"}]}`)
}

func forbidden(w http.ResponseWriter) {
	http.Error(w, `{"error":{"type":"security_exception","reason":"no permissions"}}`, http.StatusForbidden)
}

const (
	earlier = `{"timestamp":1000,"indices":["a"],"source":{"size":1},"measurements":{"latency":{"number":9,"count":1,"aggregationType":"NONE"}}}`
	byTask  = `{"timestamp":2000,"indices":["a"],"source":{"size":7},"measurements":{"latency":{"number":30,"count":1,"aggregationType":"NONE"}},
		"task_resource_usages":[{"action":"indices:data/read/search[phase/query]","taskId":9,"nodeId":"M"},{"action":"indices:data/read/search","taskId":7,"nodeId":"N"}]}`
	byTime   = `{"timestamp":2001,"indices":["a"],"source":"{\"size\":7}","latency":30}`
	missed   = `{"timestamp":3000,"indices":["a","b"],"source":"{\"size\":3}","labels":{"X-Opaque-Id":"cart"},"measurements":{"latency":{"number":5}}}`
	cutShort = `{"timestamp":4000,"indices":["a"],"source":"{\"query\":{\"te","source_truncated":true,"measurements":{"latency":{"number":5}}}`
	grouped  = `{"timestamp":5000,"indices":["a"],"source":{"size":4},"measurements":{"latency":{"number":900,"count":30,"aggregationType":"AVERAGE"}}}`
)

func TestQueryInsightsTimesASearchWithoutCountingItTwice(t *testing.T) {
	for _, same := range []string{byTask, byTime} {
		r, log, err := recordFake(t, oneSearchAndASilentNode, earlier, missed, same, cutShort, grouped)
		if err != nil {
			t.Fatal(err)
		}
		got := gjson.Get(log, `..#.[index,user,sampled_ms,took_ms,body.size]`).Raw
		if want := `[["a",30,30,7],["a,b","cart",5,5,3]]`; got != want || r.Silent["M"] != r.Samples || r.Textless == 0 {
			t.Errorf("got %s, want %s; %+v", got, want, r)
		}
	}
}

func TestWithoutTheRightToListTasks(t *testing.T) {
	if _, _, err := recordFake(t, forbidden); err == nil || !strings.Contains(err.Error(), "cluster:monitor/tasks/lists") {
		t.Error(err)
	}
	if r, _, err := recordFake(t, forbidden, earlier, missed); err != nil || r.Samples != 0 || r.Failed != 1 || r.Searches() != 1 {
		t.Errorf("%+v, %v", r, err)
	}
}

package top

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"esctl/analyzers"
	"esctl/internal/activity"
	"esctl/internal/cluster"
)

var options = Options{Interval: time.Second, Filter: func(all []analyzers.Finding) ([]analyzers.Finding, int) { return all, 0 }}

func running(shape string, count, threads int) []activity.Search {
	return slices.Repeat([]activity.Search{{Shape: shape, Body: "{}", Threads: threads}}, count)
}

func TestTheCauseRanksAboveItsVictimsWhereThreadsAreListed(t *testing.T) {
	for threads, want := range map[int]string{1: "cause 1.00", 0: "victim 0.95"} {
		s := newShapes(options)
		s.add(slices.Concat(running("cause", 2, threads), running("victim", 38, 0)))
		ranked, _, byThreads := s.closeInterval()
		if got := fmt.Sprintf("%s %.2f", ranked[0].Shape, ranked[0].Share); got != want || byThreads != (threads > 0) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestShapesAreForgotten(t *testing.T) {
	s := newShapes(options)
	for i := range 3 * mostShapes {
		s.add(running(fmt.Sprint("shape", i), 1, 0))
	}
	for interval := range HistoryLength + 1 {
		s.add(nil)
		ranked, _, _ := s.closeInterval()
		if want := mostShapes * min(HistoryLength-interval, 1); len(ranked) != want || len(s.groups) != want {
			t.Fatalf("interval %d: %d shapes listed and %d held, want %d", interval, len(ranked), len(s.groups), want)
		}
	}
}

func TestANodeThatListsNoTasksIsNamed(t *testing.T) {
	// A reading lists all requests on data, and a sample only the searches.
	for _, actions := range []string{"indices:data/*", activity.SearchActions} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/":
				fmt.Fprint(w, `{"version":{"number":"8.19.0"}}`)
			case strings.HasPrefix(r.URL.Path, "/_nodes/stats"):
				fmt.Fprint(w, `{"nodes":{"1":{"name":"one"}}}`)
			case strings.HasPrefix(r.URL.Query().Get("actions"), actions):
				fmt.Fprint(w, `{"node_failures":[{"node_id":"1"}],"nodes":{}}`)
			default:
				fmt.Fprint(w, `{"nodes":{},"tasks":[],"indices":{}}`)
			}
		}))
		defer server.Close()
		client, err := cluster.Connect(t.Context(), cluster.Config{URL: server.URL})
		if err != nil {
			t.Fatal(err)
		}
		report, err := NewMonitor(client, options).Next(t.Context(), time.Second)
		if err != nil || fmt.Sprint(report.Silent) != "[one]" || !report.Ailing() {
			t.Errorf("%s: %+v, %v", actions, report, err)
		}
	}
}

func TestNodesThatDoNotAnswerAreNamed(t *testing.T) {
	const one, two = `"1":{"name":"one"}`, `"2":{"name":"two"}`
	var nodes atomic.Value
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch {
		case r.URL.Path == "/":
			fmt.Fprint(w, `{"version":{"number":"8.19.0"}}`)
		case nodes.Load() == "":
			http.Error(w, `{"error":{"type":"circuit_breaking_exception","reason":"too much data"}}`, http.StatusTooManyRequests)
		case r.URL.Path == "/_cluster/state/nodes":
			fmt.Fprint(w, `{"nodes":{"4":{"name":"four"}}}`)
		case strings.HasPrefix(r.URL.Path, "/_nodes/stats"):
			fmt.Fprint(w, nodes.Load())
		default:
			fmt.Fprint(w, `{"nodes":{},"tasks":[],"indices":{}}`)
		}
	}))
	defer server.Close()
	client, err := cluster.Connect(t.Context(), cluster.Config{URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	monitor := NewMonitor(client, options)
	for _, step := range []struct{ reply, want string }{
		{`{"nodes":{` + one + `,` + two + `}}`, "[]"},
		{`{"_nodes":{"total":2,"failed":1,"failures":[{"node_id":"2"}]},"nodes":{` + one + `}}`, "[two]"},
		{"", "too much data"},
		{`{"nodes":{` + one + `}}`, "[two]"}, // the cluster has dropped it
		{`{"nodes":{` + one + `,"3":{"name":"two"}}}`, "[]"},
		{`{"_nodes":{"total":3,"failed":1,"failures":[{"node_id":"4"}]},"nodes":{` + one + `,"3":{"name":"two"}}}`, "[four]"}, // never seen
	} {
		nodes.Store(step.reply)
		requests.Store(0)
		report, err := monitor.Next(t.Context(), time.Millisecond)
		if got := fmt.Sprint(report.Silent, err); !strings.Contains(got, step.want) || (err != nil) != (step.reply == "") {
			t.Errorf("%s gave %s, want %s", step.reply, got, step.want)
		}
		if err != nil && requests.Load() > 7 {
			t.Errorf("a cluster that refuses was sent %d requests for one reading", requests.Load())
		}
	}
}

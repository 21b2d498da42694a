package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/testserver"
	"esctl/internal/workload"
)

// TestABusyCluster puts load on a server of its own, and watches it.
func TestABusyCluster(t *testing.T) {
	own := testserver.Own(t, testserver.Options{})
	busy := loadBusyIndex(t, own.Server())
	t.Run("slow logs are turned on and off as printed", func(t *testing.T) { testSlowLogSwitch(t, busy, own.Nodes[0].Logs()) })
	t.Run("a recording finds a known mix", func(t *testing.T) { testRecording(t, busy) })
	t.Run("top finds and cancels a search", func(t *testing.T) { testTop(t, busy) })
}

// busyCluster has an index whose searches can be made as slow as needed without scripts.
type busyCluster struct{ testserver.Server }

const busyDocs = 3000

func loadBusyIndex(t testing.TB, server testserver.Server) busyCluster {
	// A search notices that it is cancelled between segments, so there are many.
	server.Must(t, "PUT", "/busy", `{"aliases":{"shop":{}},"settings":{"number_of_replicas":0,"merge.policy.segments_per_tier":100,"requests.cache.enable":false},
		"mappings":{"properties":{"k":{"type":"keyword"},"v":{"type":"long","index":false}}}}`)
	values := strings.Repeat("1,20,300,4000,", 50) + "0"
	var bulk strings.Builder
	for n := range busyDocs {
		fmt.Fprintf(&bulk, "{\"index\":{}}\n{\"a\":%d,\"b\":%[1]d,\"c\":%[1]d,\"k\":[\"v\",\"w\",\"x\",\"y\",\"z\"],\"v\":[%s]}\n", n, values)
		if n%100 == 99 {
			server.Must(t, "POST", "/busy/_bulk?refresh", bulk.String())
			bulk.Reset()
		}
	}
	return busyCluster{server}
}

// costly reads so many documents, picked by field. Each level of depth makes that five times as slow.
func costly(field string, docs, depth int) string {
	aggs := `{"x":{"sum":{"field":"v"}}}`
	for range depth {
		aggs = `{"x":{"terms":{"field":"k","collect_mode":"depth_first"},"aggs":` + aggs + `}}`
	}
	return fmt.Sprintf(`{"size":1,"query":{"range":{%q:{"lt":%d}}},"aggs":%s}`, field, docs, aggs)
}

// search sends body as caller, and returns the status and how long the reply took.
func (c busyCluster) search(ctx context.Context, target, caller, body string) (status int, took time.Duration, err error) {
	request, err := http.NewRequestWithContext(ctx, "POST", c.URL+"/"+target+"/_search?allow_partial_search_results=false", strings.NewReader(body))
	if err != nil {
		return 0, 0, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "X-Opaque-Id": {caller}}
	started := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, 0, err
	}
	return response.StatusCode, time.Since(started), response.Body.Close()
}

func (c busyCluster) esctl(t *testing.T, wantExit int, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.Command("esctl", args...)
	command.Env, command.Stderr = append(os.Environ(), c.Env()...), &stderr
	stdout, _ := command.Output() // the exit code says more
	if exit := command.ProcessState.ExitCode(); exit != wantExit {
		t.Fatalf("%v exited with %d:\n%s%s", args, exit, stdout, &stderr)
	}
	return string(stdout)
}

func (c busyCluster) apply(t *testing.T, request string) {
	line, body, _ := strings.Cut(request, "\n")
	method, path, _ := strings.Cut(line, " ")
	c.Must(t, method, path, body)
}

func testSlowLogSwitch(t *testing.T, c busyCluster, logs string) {
	settings := func() string { return c.Must(t, "GET", "/busy/_settings?flat_settings", "").Raw }
	before := settings()
	printed := gjson.Parse(c.esctl(t, 2, "workload", "summary", logs, "--target", "sho*", "-o", "json"))
	c.apply(t, printed.Get("turn_on").Str)
	if !strings.Contains(settings(), `query.info":"200ms"`) {
		t.Fatal(settings())
	}
	work := func(id string) {
		c.Must(t, "POST", "/shop/_search", `{"query":{"wildcard":{"k":"*`+id+`"}}}`)
		c.Must(t, "PUT", "/busy/_doc/"+id, `{"k":"private"}`)
	}
	c.apply(t, workload.NewSlowLogSwitch("sho*", 0).On) // so that the speed of this machine does not matter
	work("logged")
	c.apply(t, printed.Get("turn_off").Str)
	work("not-logged")
	if after := settings(); after != before {
		t.Errorf("the settings were %s, and are now %s", before, after)
	}

	summary := gjson.Parse(c.esctl(t, 0, "workload", "summary", logs, "-o", "json"))
	got := summary.Get(`[shapes.#.shape,searches,slow_writes.#.slowest_id,log.slow_writes,log.unreadable_lines].@ugly`).Raw
	if want := `[["wildcard(k)"],1,["logged"],1,0]`; got != want {
		t.Errorf("got %s, want %s: %s", got, want, summary)
	}
	if found, _ := exec.Command("grep", "-r", "private", logs).Output(); strings.Contains(string(found), "slowlog") {
		t.Errorf("a document reached the log: %s", found)
	}
	profile := c.esctl(t, 0, "profile", "-q", logs, "--shape", summary.Get("shapes.0.id").Str, "-o", "json")
	if gjson.Get(profile, "findings.0.rule").Str != "leading-wildcard" {
		t.Error(profile)
	}
}

func testRecording(t *testing.T, c busyCluster) {
	c.Must(t, "PUT", "/other", `{"settings":{"number_of_replicas":0}}`)
	// The shape that takes the most time is the rarest.
	mix := []struct {
		field         string
		clients, docs int
	}{{"a", 5, 1200}, {"b", 3, 200}, {"c", 1, 20}}
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	var mu sync.Mutex
	took, all := make([]time.Duration, len(mix)), time.Duration(0)
	for i, part := range mix {
		for range part.clients {
			clients.Go(func() {
				for ctx.Err() == nil {
					status, d, err := c.search(t.Context(), "shop", part.field, costly(part.field, part.docs, 2))
					if status != http.StatusOK {
						t.Error(status, err)
						return
					}
					mu.Lock()
					took[i], all = took[i]+d, all+d
					mu.Unlock()
				}
			})
		}
	}
	defer clients.Wait()
	defer stop()
	log := t.TempDir() + "/searches.ndjson"
	c.esctl(t, 0, "workload", "record", "busy", "--for", "6s", "--interval", "50ms", "--out", log)
	c.esctl(t, 2, "workload", "record", "other", "--for", "300ms")
	stop()
	clients.Wait()

	shapes := gjson.Get(c.esctl(t, 0, "workload", "summary", log, "-o", "json"), "shapes").Array()
	if len(shapes) != len(mix) {
		t.Fatal(shapes)
	}
	for i, part := range mix {
		got, want := shapes[i].Get("share").Float(), took[i].Seconds()/all.Seconds()
		t.Logf("range(%s): %.1f%% of the samples, %.1f%% of the clients' time", part.field, 100*got, 100*want)
		if !strings.HasPrefix(shapes[i].Get("shape").Str, "range("+part.field+")") || max(got-want, want-got) > 0.1 {
			t.Errorf("shape %d is %s", i+1, shapes[i])
		}
	}
	if report := c.esctl(t, 0, "workload", "summary", log); !strings.Contains(report, "show where the time goes") {
		t.Error(report)
	}
	if replayed := c.esctl(t, 0, "workload", "replay", log, "--count", "3", "-o", "json"); gjson.Get(replayed, "sent").Int() != 3 {
		t.Error(replayed)
	}
	if profile := c.esctl(t, 0, "profile", "-q", log, "--shape", shapes[2].Get("id").Str, "-o", "json"); gjson.Get(profile, "total_hits.value").Int() != 20 {
		t.Error(profile)
	}
}

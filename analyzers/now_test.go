package analyzers

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"esctl/internal/activity"
	"esctl/internal/capture"
	"esctl/internal/engine"
	"esctl/internal/stored"
)

func (f *fixture) search(shape string, seconds int64) {
	task := activity.Task{ID: fmt.Sprint("N:", len(f.Now.Searches)), Node: "n0", Caller: "cart", Nanos: seconds * int64(time.Second), Cancellable: true}
	f.Now.Searches = append(f.Now.Searches, capture.Search{Search: activity.Search{Task: task, Indices: "shop", Shape: shape}, ShardNodes: []string{"n0"}})
}

func (f *fixture) queue(node int, pool string, length int64) {
	if f.Nodes[node].Load.Pools == nil {
		f.Nodes[node].Load.Pools = map[string]capture.Pool{}
	}
	f.Nodes[node].Load.Pools[pool] = capture.Pool{Threads: 8, Active: 8, Queue: int(length), Capacity: 1000}
}

func nowCases() []clusterCase {
	return []clusterCase{
		{"warning heap-pressure n1", 14, 13, func(f *fixture, n int64) { f.Nodes[1].Load.OldHeapBytes = n * gb }},
		{"error heap-pressure n1", 98, 80, func(f *fixture, percent int64) { f.Nodes[1].HeapUsedBytes = 16 * gb * percent / 100 }},
		{"error heap-pressure n1", 1_800_000, 100_000, func(f *fixture, millis int64) { f.Nodes[1].Activity.OldGCMillis = millis }},
		{"error heap-pressure n1", 5000, 0, func(f *fixture, millis int64) { // what is over does not count
			f.IntervalSeconds, f.Nodes[1].Activity.OldGCMillis, f.Nodes[1].Recent = 10, 1_800_000, &capture.Activity{OldGCMillis: millis}
		}},
		{"warning swapping n0", 0, 1, func(f *fixture, locked int64) { f.Nodes[0].Load.SwapBytes, f.Nodes[0].MemoryLocked = 4*gb, locked == 1 }},
		{"warning open-files n0", 55_000, 50_000, func(f *fixture, n int64) { f.Nodes[0].Load.OpenFiles, f.Nodes[0].Load.MaxFiles = n, 65_535 }},
		{"warning busy-cpu n2", 95, 70, func(f *fixture, n int64) { f.Nodes[2].Load.CPUPercent = int(n) }},
		{"warning busy-cpu n2", 38_000, 20_000, func(f *fixture, millis int64) {
			f.IntervalSeconds, f.Nodes[2].Processors, f.Nodes[2].Recent = 10, 4, &capture.Activity{CPUMillis: millis}
		}},
		{"warning busy-cpu n2", 600, 100, func(f *fixture, n int64) { f.Nodes[2].Activity.CPUPeriods, f.Nodes[2].Activity.CPUThrottled = 1000, n }},
		{"warning busy-disk n0", 3_500_000, 1_000_000, func(f *fixture, millis int64) { f.Nodes[0].Activity.DiskBusyMillis = millis }},
		{"warning search-queue n0", 16, 15, func(f *fixture, n int64) { f.queue(0, "search", n) }},
		{"error write-queue n0", 500, 0, func(f *fixture, n int64) { f.queue(0, "write", n) }},
		{"warning long-search shop", 5, 4, func(f *fixture, n int64) { f.search("script", n) }},
		{"error long-search shop", 30, 0, func(f *fixture, n int64) { f.search("script", n) }},
		{"error open-scrolls n0", 480, 200, func(f *fixture, n int64) { f.Nodes[0].Activity.Scrolls = n }},
		{"warning open-scrolls n0", 150, 100, func(f *fixture, n int64) { f.Nodes[0].Activity.PointsInTime = n }},
		{"warning slow-pipeline parse", 50_000, 1500, func(f *fixture, millis int64) {
			f.Nodes[0].Activity.Pipelines = map[string]capture.Pipeline{"parse": {Docs: 1000, Millis: millis, Current: 2}}
		}},
		{"warning forced-refreshes shop", 600, 60, func(f *fixture, n int64) {
			f.IntervalSeconds, f.shop.Recent = 10, &capture.Activity{Writes: 600, Refreshes: n}
		}},
		{"warning forced-refreshes shop", 3, 0, func(f *fixture, n int64) {
			f.Now.Writes = map[string]capture.Writes{"shop": {Requests: 3, Docs: 3, Refreshing: int(n)}}
		}},
		{"error throttled-writes shop", 1, 0, func(f *fixture, n int64) { f.shop.Activity.WritesThrottled = n == 1 }},
		{"error mapping-growth shop", 40, 2, func(f *fixture, n int64) {
			f.shop.Mapping, f.shop.Growth = attributeMapping("a", 300), &capture.Growth{Seconds: 2, Fields: int(n), Keys: []string{"attrs.a_1"}}
		}},
		{"warning mapping-growth shop", 9, 1, func(f *fixture, n int64) { f.Now.Pending.Mappings = map[string]int{"shop": int(n)} }},
		{"info long-job shop", 60, 1, func(f *fixture, seconds int64) {
			f.Now.Jobs = []capture.Job{{Task: activity.Task{ID: "N:1", Action: "indices:data/write/reindex", Nanos: seconds * 1e9, Cancellable: true}, Indices: "shop"}}
		}},
		{"info running-snapshot s3/nightly", 1, 0, func(f *fixture, n int64) {
			f.Now.Snapshots = []capture.Snapshot{{Repository: "s3", Name: "nightly"}}[:n]
		}},
		{"warning failed-snapshots nightly", 1, 0, func(f *fixture, n int64) { f.Now.FailedPolicies = []capture.SnapshotPolicy{{Name: "nightly"}}[:n] }},
		{"error unstable-master main", 1, 0, func(f *fixture, n int64) { f.Now.NoMaster = n == 1 }},
		{"error pending-tasks main", 5000, 3, func(f *fixture, n int64) { f.Now.Pending.Count = int(n) }},
		{"error lifecycle-errors shop", 1, 0, func(f *fixture, n int64) {
			f.Now.LifecycleErrors = []capture.LifecycleError{{Index: "shop", Policy: "p", Step: "check-rollover-ready"}}[:n]
		}},
		{"error health-report disk", 500, 10, func(f *fixture, free int64) { // unless disk-watermark says it
			f.Nodes[0].DiskFreeBytes, f.Now.Indicators = free*gb, []capture.Indicator{{Name: "disk", Status: "red", Symptom: "A node is out of disk"}}
		}},
	}
}

// story spells joined findings as "error cause(symptom symptom)".
func story(findings []Finding) string {
	var parts []string
	for _, f := range findings {
		var symptoms []string
		for _, s := range f.Symptoms {
			symptoms = append(symptoms, s.Rule)
		}
		parts = append(parts, fmt.Sprintf("%s %s(%s)", f.Severity, f.Rule, strings.Join(symptoms, " ")))
	}
	return strings.Join(parts, ", ")
}

func TestCauseAndSymptomAreOneFinding(t *testing.T) {
	for want, build := range map[string]func(*fixture){
		"error long-search(long-search search-queue busy-cpu)": func(f *fixture) {
			f.search("script", 9)
			f.search("term(sku)", 6)
			f.queue(0, "search", 900)
			f.Nodes[0].Load.CPUPercent = 100
		},
		"warning long-search(), warning search-queue()": func(f *fixture) { // on another node
			f.search("script", 9)
			f.queue(1, "search", 100)
		},
		"warning search-queue(), info search-rejections()": func(f *fixture) { // they have stopped
			f.queue(0, "search", 100)
			f.IntervalSeconds, f.Nodes[0].Recent, f.Nodes[0].Activity.Rejected = 10, &capture.Activity{}, map[string]int64{"search": 9}
		},
		"error mapping-growth(pending-tasks mapping-explosion)": func(f *fixture) {
			f.shop.Mapping, f.shop.Growth = attributeMapping("a", 900), &capture.Growth{Seconds: 2, Fields: 40}
			f.Now.Pending = capture.Pending{Count: 30, Mappings: map[string]int{"shop": 28}}
		},
		"warning mapping-growth(), warning pending-tasks()": func(f *fixture) { // most are something else
			f.Now.Pending = capture.Pending{Count: 300, Mappings: map[string]int{"shop": 8}}
		},
		"error disk-watermark(write-block)": func(f *fixture) { f.Nodes[0].DiskFreeBytes, f.shop.Settings[fullDiskBlock] = gb, "true" },
	} {
		f := newFixture()
		build(f)
		if findings, _ := f.diagnose(); story(Join(findings)) != want {
			t.Errorf("got %s, want %s", story(Join(findings)), want)
		}
	}
}

func TestJoinLosesNothing(t *testing.T) {
	finding := rapid.Custom(func(t *rapid.T) Finding {
		return Finding{
			Rule: rapid.SampledFrom(ClusterRules()[:30]).Draw(t, "rule").Name, Severity: Severity(rapid.IntRange(1, 3).Draw(t, "severity")),
			Where: rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b"}), 0, 2).Draw(t, "where"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		findings := rapid.SliceOfN(finding, 0, 20).Draw(t, "findings")
		var want, got []string
		for i := range findings {
			findings[i].Subject = fmt.Sprint(i)
			want = append(want, findings[i].Subject)
		}
		for _, lead := range Join(findings) {
			got = append(got, lead.Subject)
			for _, s := range lead.Symptoms {
				if got = append(got, s.Subject); s.Severity > lead.Severity {
					t.Fatalf("%+v hides a graver symptom", lead)
				}
			}
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Fatalf("got %v of %v", got, want)
		}
	})
}

func TestATargetSeesOnlyItsOwnSearches(t *testing.T) {
	for target, want := range map[string]string{"shop": "warning long-search()", "users": ""} {
		f := newFixture()
		f.index("users", 1, 1, gb, 100)
		f.search("script", 9)
		f.Capture, _ = f.Select(target, false)
		if findings, _ := f.diagnose(); story(findings) != want {
			t.Errorf("%s: got %s", target, story(findings))
		}
	}
}

func TestHealthStandsInForListsThatCouldNotBeRead(t *testing.T) {
	f := newFixture()
	f.Now.Status, f.Now.Pending.Count, f.shop.Shards = "red", 5000, nil
	f.Gaps = []capture.Gap{{Part: stored.PartShards, Reason: "timeout"}, {Part: stored.PartPendingTasks, Reason: "timeout"}}
	findings, unchecked := f.diagnose()
	if got := story(findings); got != "error unassigned-shards(), error pending-tasks()" {
		t.Errorf("got %s", got)
	}
	if len(unchecked) != 2 || !slices.Contains(unchecked[0].Rules, "unassigned-shards") || !slices.Contains(unchecked[1].Rules, "pending-tasks") {
		t.Errorf("unchecked: %v", unchecked)
	}
}

func TestOnlyAStoppedLifecycleIsToldToRetry(t *testing.T) {
	for retrying, want := range map[bool]string{true: "warning GET /a/_ilm/explain", false: "error POST /b/_ilm/retry"} {
		f := newFixture()
		f.Cluster.Engine = engine.Engine{Name: engine.Elasticsearch, Major: 8, Minor: 19}
		f.Now.LifecycleErrors = []capture.LifecycleError{
			{Index: "a", Step: "check-rollover-ready", Retrying: true}, {Index: "b", Step: "check-rollover-ready", Retrying: retrying},
		}
		findings, _ := f.diagnose()
		if severity, request, _ := strings.Cut(want, " "); len(findings) != 1 || findings[0].Severity.String() != severity || !strings.HasSuffix(findings[0].Fix, request) {
			t.Errorf("want %s, got %+v", want, findings)
		}
	}
}

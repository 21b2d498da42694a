package replay

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"esctl/internal/stored"

	"esctl/internal/cluster"
	"esctl/internal/searchfile"
)

// fake answers the nth search, counted from 1.
type fake struct {
	calls  atomic.Int64
	answer func(n int64) (cluster.Answer, error)
}

func (f *fake) Probe(context.Context, cluster.Probe) (cluster.Answer, error) {
	return f.answer(f.calls.Add(1))
}

// stalling takes 1 ms, except over its tenth search.
func stalling(stall time.Duration) *fake {
	return &fake{answer: func(n int64) (cluster.Answer, error) {
		if n == 10 {
			time.Sleep(stall)
		} else {
			time.Sleep(time.Millisecond)
		}
		return cluster.Answer{}, nil
	}}
}

// play runs on a simulated clock.
func play(t *testing.T, searcher Searcher, load Load, budgets ...string) (result Result) {
	synctest.Test(t, func(t *testing.T) {
		script := &Script{probes: make([]cluster.Probe, 3)}
		measured, err := Run(t.Context(), searcher, script, load, func(int64) {})
		if err != nil {
			t.Fatal(err)
		}
		var parsed []Budget
		for _, text := range budgets {
			budget, err := ParseBudget(text)
			if err != nil {
				t.Fatal(err)
			}
			parsed = append(parsed, budget)
		}
		result = measured.Judge(parsed)
	})
	return result
}

func TestAStallCountsAgainstEverySearchItDelays(t *testing.T) {
	for _, load := range []Load{{Rate: 100, Concurrency: 1, Count: 200}, {Concurrency: 1, Count: 200}} {
		r := play(t, stalling(time.Second), load, "p95=50ms")
		if r.Passed || r.Service.P95 != 1 || r.Latency.P95 < 850 || r.Sent != 200 {
			t.Errorf("%+v gave %+v", load, r)
		}
	}
}

func TestKeepsTheRateWhileOneSearchHangs(t *testing.T) {
	r := play(t, stalling(time.Second), Load{Rate: 100, Concurrency: 8, Duration: 2 * time.Second}, "p99=1ms", "max=1s")
	if !r.Passed || r.Sent != 200 || r.Throughput != 100 {
		t.Errorf("%+v", r)
	}
}

func TestSearchesThatNeverGotATurnFailTheRun(t *testing.T) {
	r := play(t, stalling(5*time.Second), Load{Rate: 100, Concurrency: 1, Duration: time.Second}, "p50=10s")
	if r.Passed || r.Sent != 10 || r.Unsent != 90 || r.Latency.P50 < 400 {
		t.Errorf("%+v", r)
	}
}

func TestConcurrencyEndsOnTime(t *testing.T) {
	r := play(t, stalling(time.Millisecond), Load{Concurrency: 4, Duration: 99500 * time.Microsecond})
	if !r.Passed || r.Sent != 400 || r.Backfilled != 0 {
		t.Errorf("%+v", r)
	}
}

func TestFailuresAreToldApartAndNeedABudget(t *testing.T) {
	faulty := func() *fake {
		return &fake{answer: func(n int64) (cluster.Answer, error) {
			rejection := []stored.ShardFailure{{Reason: stored.Cause{Type: "es_rejected_execution_exception"}}}
			switch n {
			case 1:
				return cluster.Answer{}, &cluster.Error{Status: 429}
			case 2:
				return cluster.Answer{Shards: stored.ShardSummary{Total: 2, Successful: 1, Failed: 1, Failures: rejection}}, nil
			case 3:
				return cluster.Answer{TimedOut: true}, nil
			case 4:
				return cluster.Answer{Shards: stored.ShardSummary{Total: 2, Successful: 1}}, nil
			case 5:
				return cluster.Answer{}, errors.New("broken")
			}
			return cluster.Answer{}, nil
		}}
	}
	load := Load{Concurrency: 1, Count: 100}
	if r := play(t, faulty(), load, "p95=1s"); r.Passed || r.Rejected != 2 || r.TimedOut != 1 || r.Errors != 2 || r.Succeeded != 95 {
		t.Errorf("%+v", r)
	}
	if r := play(t, faulty(), load, "p95=1s", "errors=5%"); !r.Passed {
		t.Errorf("%+v", r)
	}
}

func TestRefusesMalformedBudgets(t *testing.T) {
	for _, text := range []string{"p95", "p95=50", "p0=1s", "p101=1s", "pnan=1s", "p95=-1s", "errors=5", "errors=nan%", "median=1s"} {
		if _, err := ParseBudget(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestALogCannotNameAnythingButIndices(t *testing.T) {
	for _, index := range []string{"_scripts", "a/_delete_by_query?x=", "..", ","} {
		log := strings.NewReader(`{"index":"` + index + `","body":{}}`)
		if _, err := searchfile.Stream(t.Context(), []string{"-"}, log, new(Script).Add); err == nil {
			t.Errorf("%s was accepted", index)
		}
	}
}

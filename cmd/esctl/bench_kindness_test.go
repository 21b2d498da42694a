package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"esctl/internal/dev/binary"
	"esctl/internal/dev/catalogue"
	"esctl/internal/dev/testserver"
)

const storefrontRate = 50 // searches a second

func storefrontSearch() string {
	return fmt.Sprintf(`{"size": 20, "query": {"bool": {"filter": [{"range": {"price": {"gte": %d}}}, {"range": {"attrs.size": {"lt": %d}}}]}},
		"sort": [{"price": "asc"}], "aggs": {"colors": {"terms": {"field": "attrs.color"}}, "brands": {"terms": {"field": "brand"}}}}`,
		rand.IntN(250), 38+rand.IntN(8))
}

// p95During sends searches on a fixed schedule while work runs, and times each from when it was due, so that a slow
// server cannot thin the load out.
func (r *copyRace) p95During(work func()) (milliseconds float64) {
	var mu sync.Mutex
	var times []time.Duration
	var searching sync.WaitGroup
	stop := make(chan struct{})
	searching.Go(func() {
		for due := time.Now(); ; due = due.Add(time.Second / storefrontRate) {
			select {
			case <-stop:
				return
			case <-time.After(time.Until(due)):
			}
			searching.Go(func() {
				if _, err := r.server.Do("POST", "/"+r.catalogue.Alias+"/_search", storefrontSearch()); err != nil {
					r.b.Error(err)
				}
				mu.Lock()
				defer mu.Unlock()
				times = append(times, time.Since(due))
			})
		}
	})
	work()
	close(stop)
	searching.Wait()
	slices.Sort(times)
	return times[len(times)*95/100].Seconds() * 1000
}

// BenchmarkKindness measures a search load's p95 alone, beside a tuned _reindex, and beside esctl. The goal is
// an added-share of at most 0.5: what the copy adds to the p95, as a share of what _reindex adds.
func BenchmarkKindness(b *testing.B) {
	race := newCopyRace(b, binary.Build(b), testserver.Shared(b), 1, func(c *catalogue.Catalogue) { c.Indices, c.Shards, c.Products = 2, 2, 500_000 })
	beside := func(name string, work func()) float64 {
		started := time.Now()
		p95 := race.p95During(work)
		b.ReportMetric(p95, name+"-p95-ms")
		b.ReportMetric(time.Since(started).Seconds(), name+"-s")
		return p95
	}
	race.p95During(func() { // a new server is slow until its code is compiled
		race.tunedReindex()
		time.Sleep(10 * time.Second)
	})
	alone := beside("alone", func() { time.Sleep(10 * time.Second) })
	reindex := beside("reindex", func() { race.tunedReindex() })
	unslowed := beside("full-speed", func() { race.migrate("run", race.plan, "--full-speed") })
	race.migrate("abort", race.plan, "--yes")
	copying := beside("run", func() { race.migrate("run", race.plan) })
	verifying := beside("verify", func() { race.migrate("verify", race.plan) })
	race.migrate("abort", race.plan, "--yes")
	for name, p95 := range map[string]float64{"added-share": copying, "verify-added-share": verifying, "full-speed-added-share": unslowed} {
		b.ReportMetric((p95-alone)/(reindex-alone), name)
	}
}

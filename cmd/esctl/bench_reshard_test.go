package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/articles"
	"esctl/internal/dev/binary"
	"esctl/internal/dev/testserver"
)

// reshardRace is one index of ordinary text, and the ways to give it another number of shards.
type reshardRace struct {
	b      *testing.B
	esctl  string
	server testserver.Server
	text   articles.Articles
	shards int
}

// BenchmarkReshard times run and cutover together, reusing the segments, beside a tuned _reindex alone. It reports medians, and the longest blocks.
func BenchmarkReshard(b *testing.B) {
	const turns = 3
	server, esctl := testserver.Shared(b), binary.Build(b)
	text := articles.Ordinary(server.Prefix(b))
	if err := text.Load(server); err != nil {
		b.Fatal(err)
	}
	server.Must(b, "POST", "/"+text.Alias+"/_flush", "")
	for _, shards := range []int{2 * text.Shards, 1} {
		b.Run(map[bool]string{true: "split", false: "shrink"}[shards > text.Shards], func(b *testing.B) {
			race, seconds := reshardRace{b, esctl, server, text, shards}, map[string][]float64{}
			for range turns {
				for name, taken := range race.turn() {
					seconds[name] = append(seconds[name], taken)
				}
			}
			median := func(name string) float64 { return slices.Sorted(slices.Values(seconds[name]))[turns/2] }
			for _, name := range []string{"tuned-reindex", "run", "run+cutover"} {
				b.ReportMetric(median(name), name+"-s")
			}
			b.ReportMetric(median("tuned-reindex")/median("run+cutover"), "x-tuned-reindex")
			b.ReportMetric(slices.Max(seconds["clone-block"]), "clone-block-s")
			b.ReportMetric(slices.Max(seconds["cutover-block"]), "cutover-block-s")
		})
	}
}

// turn runs each once, and leaves the source as it was.
func (r reshardRace) turn() map[string]float64 {
	peer, plan := r.tunedReindex(), filepath.Join(r.b.TempDir(), "plan.yaml")
	r.migrate("plan", r.text.Alias, "--no-nest", "--to", r.text.Alias+"_new", "--shards", fmt.Sprint(r.shards), "--replicas", "0", "--out", plan)
	run := r.migrate("run", plan)
	cutover := r.migrate("cutover", plan, "--yes")
	if gjson.Get(run.Stdout, "resized").Str == "" || gjson.Get(cutover.Stdout, "documents").Int() != int64(r.text.Count) {
		r.b.Fatalf("the segments were not reused, or not all: %s%s", run.Stdout, cutover.Stdout)
	}
	r.migrate("rollback", plan, "--yes")
	r.migrate("abort", plan, "--yes")
	return map[string]float64{
		"tuned-reindex": peer.Seconds(), "run": run.Elapsed.Seconds(), "run+cutover": (run.Elapsed + cutover.Elapsed).Seconds(),
		"clone-block": gjson.Get(run.Stdout, "blocked_seconds").Float(), "cutover-block": gjson.Get(cutover.Stdout, "blocked_seconds").Float(),
	}
}

// tunedReindex is timed from creating the index until all of it is searchable.
func (r reshardRace) tunedReindex() time.Duration {
	index, started := r.text.Alias+"_peer", time.Now()
	r.server.Must(r.b, "PUT", "/"+index, fmt.Sprintf(`{"settings": %s, "mappings": %s}`, fmt.Sprintf(tunedSettings, r.shards), articles.Mappings))
	r.server.Must(r.b, "POST", "/_reindex?slices=auto&refresh", fmt.Sprintf(`{"source": {"index": %q, "size": 5000}, "dest": {"index": %q}}`, r.text.Alias, index))
	elapsed := time.Since(started)
	if count := r.server.Must(r.b, "GET", "/"+index+"/_count", "").Get("count").Int(); count != int64(r.text.Count) {
		r.b.Fatalf("_reindex copied %d of %d documents", count, r.text.Count)
	}
	r.server.Must(r.b, "DELETE", "/"+index, "")
	return elapsed
}

func (r reshardRace) migrate(args ...string) binary.Run {
	run := binary.Measure(r.b, r.esctl, slices.Concat([]string{"migrate"}, args, []string{"--url", r.server.URL, "-o", "json"})...)
	if run.Exit != 0 {
		r.b.Fatalf("%v: %s%s", args, run.Stdout, run.Stderr)
	}
	return run
}

package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/binary"
	"esctl/internal/dev/catalogue"
	"esctl/internal/dev/testserver"
	"esctl/internal/parallel"
)

var (
	splitDocs   = flag.Int("split-documents", 200_000, "how many documents the benchmarks of a split by tenant copy")
	manyTenants = flag.Int("many-tenants", 100_000, "how many tenants BenchmarkSplitMemory has")
)

// split is a store of tenants, and a plan to lay it out in 8 own indices and 32 pools.
type split struct {
	b            *testing.B
	esctl, store string
	server       testserver.Server
	plan         string
	members      map[string][]string // tenants, by target
	actions      map[string][]string // for _bulk, by quoted tenant
}

const splitMappings = `{"dynamic": false, "properties": {"tenant": {"type": "keyword"}, "title": {"type": "text"}, "price": {"type": "double"}}}`

// newSplit gives the large tenants a third of the documents.
func newSplit(b *testing.B, tenants int, layoutFlags ...string) *split {
	const large = 8
	s, dir := &split{b: b, esctl: binary.Build(b), server: testserver.Shared(b), members: map[string][]string{}, actions: map[string][]string{}}, b.TempDir()
	s.store, s.plan = s.server.Prefix(b), filepath.Join(dir, "plan.yaml")
	s.server.Must(b, "PUT", "/"+s.store+"_old", fmt.Sprintf(`{"settings": {"number_of_shards": 4, "number_of_replicas": 0}, "aliases": {%q: {}}, "mappings": %s}`, s.store, splitMappings))
	products, actions := catalogue.Marketplace(s.store), make([]string, *splitDocs)
	for n := range actions {
		tenant := large + (n-n/3-1)%(tenants-large)
		if n%3 == 0 {
			tenant = n / 3 % large
		}
		_, _, source := products.Product(n, 0)
		actions[n] = fmt.Sprintf("{\"index\":{\"_id\":\"p%d\"}}\n{\"tenant\":\"shop-%d\",%s\n", n, tenant, source[1:])
		id := fmt.Sprintf(`"shop-%d"`, tenant)
		s.actions[id] = append(s.actions[id], actions[n])
	}
	sendBulks(b, s.server, s.store, bulkBodies(actions))
	s.server.Must(b, "POST", "/"+s.store+"/_flush", "")
	s.server.Must(b, "POST", "/"+s.store+"/_refresh", "")

	var sizes strings.Builder
	for n := range tenants {
		fmt.Fprintf(&sizes, "shop-%d,%s\n", n, map[bool]string{true: "11 GB", false: "100 KB"}[n < large])
	}
	sizesFile, layout := filepath.Join(dir, "sizes.csv"), filepath.Join(dir, "tenants.json")
	if err := os.WriteFile(sizesFile, []byte(sizes.String()), 0o600); err != nil {
		b.Fatal(err)
	}
	laid := s.run(append([]string{"plan", "tenants", sizesFile, "--nodes", "1", "--pools", "32", "--name", s.store, "--field", "tenant", "--out", layout}, layoutFlags...)...)
	for _, index := range gjson.Get(laid.Stdout, "indices").Array() {
		for _, id := range append(index.Get("routed").Array(), index.Get("spread").Array()...) {
			s.members[index.Get("name").Str] = append(s.members[index.Get("name").Str], id.Raw)
		}
	}
	b.ReportMetric(s.run("migrate", "plan", s.store, "--tenants", layout, "--replicas", "0", "--out", s.plan).PeakMB, "plan-MB")
	return s
}

func (s *split) run(args ...string) binary.Run {
	run := binary.Measure(s.b, s.esctl, append(args, "--url", s.server.URL, "-o", "json")...)
	if run.Exit != 0 {
		s.b.Fatalf("%v: %.2000s%s", args, run.Stdout, run.Stderr)
	}
	return run
}

// reindexEach times one filtered _reindex for each target, from creating them until all are searchable. It is
// spared the routing, which would take a script or one _reindex for each tenant.
func (s *split) reindexEach() time.Duration {
	started, peers := time.Now(), s.store+"_peer"
	for n, target := range slices.Sorted(maps.Keys(s.members)) {
		s.server.Must(s.b, "PUT", fmt.Sprint("/", peers, n), fmt.Sprintf(`{"settings": %s, "mappings": %s}`, fmt.Sprintf(tunedSettings, 1), splitMappings))
		s.server.Must(s.b, "POST", "/_reindex?slices=auto", fmt.Sprintf(`{"source": {"index": %q, "size": 5000, "query": {"terms": {"tenant": [%s]}}}, "dest": {"index": "%s%d"}}`,
			s.store, strings.Join(s.members[target], ","), peers, n))
	}
	s.server.Must(s.b, "POST", "/"+peers+"*/_refresh", "")
	elapsed := time.Since(started)
	if count := s.server.Must(s.b, "GET", "/"+peers+"*/_count", "").Get("count").Int(); count != int64(*splitDocs) {
		s.b.Fatalf("_reindex copied %d of %d documents", count, *splitDocs)
	}
	s.server.Remove(peers)
	return elapsed
}

// floor times making the targets and filling them from ready-made bulks, which reads nothing.
func (s *split) floor() time.Duration {
	bodies, peers := map[string][]string{}, s.store+"_floor"
	for _, tenants := range s.members {
		var actions []string
		for _, id := range tenants {
			actions = append(actions, s.actions[id]...)
		}
		bodies[fmt.Sprint(peers, len(bodies))] = bulkBodies(actions)
	}
	started := time.Now()
	err := parallel.Each(s.b.Context(), slices.Collect(maps.Keys(bodies)), 4, func(_ context.Context, index string) error {
		_, err := s.server.Do("PUT", "/"+index, fmt.Sprintf(`{"settings": %s, "mappings": %s}`, fmt.Sprintf(tunedSettings, 1), splitMappings))
		sendBulks(s.b, s.server, index, bodies[index])
		return err
	})
	s.server.Must(s.b, "POST", "/"+peers+"*/_refresh", "")
	elapsed := time.Since(started)
	if count := s.server.Must(s.b, "GET", "/"+peers+"*/_count", "").Get("count").Int(); err != nil || count != int64(*splitDocs) {
		s.b.Fatalf("the floor has %d of %d documents: %v", count, *splitDocs, err)
	}
	s.server.Remove(peers)
	return elapsed
}

// BenchmarkSplit races a split of 2,000 tenants into 40 targets against _reindex, in turns, and reports medians.
func BenchmarkSplit(b *testing.B) {
	const turns = 3
	s := newSplit(b, 2000)
	s.server.Needs(b, "reindex")
	var peer, own, floor []float64
	for range turns {
		floor = append(floor, s.floor().Seconds())
		peer = append(peer, s.reindexEach().Seconds())
		copied := s.run("migrate", "run", s.plan)
		if got := gjson.Get(copied.Stdout, "documents").Int(); got != int64(*splitDocs) || len(s.members) != 40 {
			b.Fatalf("%d of %d documents are in %d targets", got, *splitDocs, len(s.members))
		}
		own = append(own, copied.Elapsed.Seconds())
		s.run("migrate", "abort", s.plan, "--yes")
	}
	slices.Sort(peer)
	slices.Sort(own)
	slices.Sort(floor)
	b.ReportMetric(floor[turns/2], "floor-s")
	b.ReportMetric(peer[turns/2], "tuned-reindex-s")
	b.ReportMetric(own[turns/2], "run-s")
	b.ReportMetric(peer[turns/2]/own[turns/2], "x-tuned-reindex")
}

// BenchmarkSplitMemory measures each command's memory, and the block, with very many tenants.
func BenchmarkSplitMemory(b *testing.B) {
	const limitMB = 300
	for _, aliases := range []string{"own", "all"} {
		b.Run("aliases-"+aliases, func(b *testing.B) {
			s := newSplit(b, *manyTenants, "--aliases", aliases)
			for _, step := range [][]string{{"run"}, {"cutover", "--yes"}, {"status", "--sample", "0"}, {"cleanup", "--yes"}} {
				run := s.run(append([]string{"migrate", step[0], s.plan}, step[1:]...)...)
				if b.ReportMetric(run.PeakMB, step[0]+"-MB"); run.PeakMB > limitMB {
					b.Errorf("%s took %.0f MB, and the limit is %d", step[0], run.PeakMB, limitMB)
				}
				if step[0] == "cutover" {
					b.ReportMetric(run.Elapsed.Seconds(), "cutover-s")
					b.ReportMetric(gjson.Get(run.Stdout, "blocked_seconds").Float(), "blocked-s")
				}
			}
		})
	}
}

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/binary"
	"esctl/internal/dev/catalogue"
	"esctl/internal/dev/slowlink"
	"esctl/internal/dev/testserver"
)

// remoteReindex has the same batches and settings as the tuned _reindex. The engines cannot slice it.
func (r *copyRace) remoteReindex(sourceURL string) time.Duration {
	return r.peer(tunedSettings, func(index string) {
		r.arrival.Must(r.b, "POST", "/_reindex", fmt.Sprintf(
			`{"source": {"remote": {"host": %q}, "index": %q, "size": %d}, "dest": {"index": %q}, "script": {"source": %q}}`,
			sourceURL, r.catalogue.Alias, r.batch(), index, painlessNest))
	})
}

// BenchmarkAcross copies the marketplace to a second cluster. Every tool runs beside the target, as a remote _reindex
// must, and reads the source through the same link.
func BenchmarkAcross(b *testing.B) {
	other, err := testserver.Start(testserver.Options{Heap: "4g", Settings: testserver.Settings{"reindex.remote.allowlist": "127.0.0.1:*"}})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(other.Stop)
	race := loadCopyRace(b, binary.Build(b), testserver.Shared(b), 1, func(*catalogue.Catalogue) {})
	race.arrival = testserver.Server{URL: other.Nodes[0].URL}
	race.connection = append(race.connection, "--to-url", race.arrival.URL)
	race.makePlan()
	race.remoteReindex(race.server.URL) // new servers are slow until their code is compiled
	for _, roundTrip := range []time.Duration{0, 30 * time.Millisecond} {
		b.Run(strings.Replace(roundTrip.String(), "0s", "loopback", 1), func(b *testing.B) {
			race.b = b
			race.runAcross(slowlink.Open(b, race.server.URL, roundTrip))
		})
	}
}

func (r *copyRace) runAcross(link *slowlink.Link) {
	const turns = 3
	r.connection = []string{"--url", link.URL, "--to-url", r.arrival.URL}
	figures := map[string][]float64{}
	record := func(name string, value float64) { figures[name] = append(figures[name], value) }
	race := func(name string, elapsed func() time.Duration) {
		before := link.Received.Load()
		record(name+"-s", elapsed().Seconds())
		record(name+"-link-MB", float64(link.Received.Load()-before)/1e6)
	}
	for range turns {
		race("remote-reindex", func() time.Duration { return r.remoteReindex(link.URL) })
		race("elasticdump", func() time.Duration { return r.elasticdump(link.URL) })
		record("floor-s", r.floor().Seconds())
		race("run", func() time.Duration { return r.migrate("run", r.plan).Elapsed })
		cutover := r.migrate("cutover", r.plan, "--yes")
		record("cutover-s", cutover.Elapsed.Seconds())
		record("blocked-s", gjson.Get(cutover.Stdout, "blocked_seconds").Float())
		r.migrate("rollback", r.plan, "--yes")
		r.migrate("abort", r.plan, "--yes")
	}
	median := func(name string) float64 { return slices.Sorted(slices.Values(figures[name]))[turns/2] }
	for name := range figures {
		r.b.ReportMetric(median(name), name)
	}
	for _, peer := range []string{"remote-reindex", "elasticdump", "floor"} {
		r.b.ReportMetric(median(peer+"-s")/median("run-s"), "x-"+peer)
	}
}

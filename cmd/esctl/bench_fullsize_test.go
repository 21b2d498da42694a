package main

import (
	"flag"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/binary"
	"esctl/internal/dev/catalogue"
	"esctl/internal/dev/testserver"
)

var fullSizeProducts = flag.Int("products", 0, "how many products BenchmarkFullSize migrates; with 0 it is skipped")

// BenchmarkFullSize migrates the marketplace once, with no peer, and cuts over under 500 writes a second.
// It logs each step as it ends, since a late failure would otherwise lose them all.
func BenchmarkFullSize(b *testing.B) {
	if *fullSizeProducts == 0 {
		b.Skip("make bench-full runs this")
	}
	server, esctl := testserver.Shared(b), binary.Build(b)
	report := func(value float64, unit string) {
		b.ReportMetric(value, unit)
		b.Logf("%10.2f %s", value, unit)
	}
	serverCPU := func() float64 {
		return server.Must(b, "GET", "/_nodes/stats/process", "").Get("nodes.*.process.cpu.total_in_millis").Float() / 1000
	}
	spent := serverCPU()
	reportStep := func(name string, elapsed time.Duration) {
		before := spent
		spent = serverCPU()
		report(elapsed.Seconds(), name+"-s")
		report(spent-before, name+"-server-cpu-s")
	}
	reportDisk := func(name, indices string) {
		stats := server.Must(b, "GET", "/"+indices+"/_stats/store,translog", "").Get("_all.total")
		report((stats.Get("store.size_in_bytes").Float()+stats.Get("translog.size_in_bytes").Float())/(1<<20), name+"-disk-MB")
	}

	started := time.Now()
	race := newCopyRace(b, esctl, server, 1, func(c *catalogue.Catalogue) { c.Products = *fullSizeProducts })
	reportStep("load", time.Since(started))
	reportDisk("source", race.alias)
	reportCommand := func(name string, run binary.Run) {
		if docs := gjson.Get(run.Stdout, "documents").Int(); docs < int64(race.docs)*99/100 { // the writers delete some
			b.Fatalf("%s: the target has %d of %d documents", name, docs, race.docs)
		}
		reportStep(name, run.Elapsed)
		report(run.CPU.Seconds(), name+"-cpu-s")
		report(run.PeakMB, name+"-MB")
		report(stateMB(b, race.plan), name+"-cache-MB")
		reportDisk(name+"-target", race.target())
	}
	reportCommand("run", race.migrate("run", race.plan))
	reportCommand("cutover", race.cutOverUnderLoad(1))
}

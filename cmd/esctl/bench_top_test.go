package main

import (
	"fmt"
	"testing"
	"time"

	"esctl/internal/dev/binary"
	"esctl/internal/dev/testserver"
)

// BenchmarkWatchingCost measures what top and workload record cost a server at their default intervals:
// its process's CPU time while one runs, less that of an idle spell before and after, as a share of one core.
func BenchmarkWatchingCost(b *testing.B) {
	const indices, spell = 100, 30 * time.Second
	server := testserver.Own(b, testserver.Options{}).Server()
	for i := range indices {
		server.Must(b, "PUT", fmt.Sprintf("/logs-%d", i), `{"settings":{"number_of_replicas":0}}`)
		server.Must(b, "POST", fmt.Sprintf("/logs-%d/_doc?refresh", i), `{"message":"hello"}`)
	}
	esctl := binary.Build(b)
	cpuPercent := func() float64 {
		read := func() float64 {
			return server.Must(b, "GET", "/_nodes/stats/process", "").Get("nodes.*.process.cpu.total_in_millis").Float()
		}
		before, started := read(), time.Now()
		time.Sleep(spell)
		return (read() - before) / time.Since(started).Seconds() / 10
	}
	cpuPercent() // the server is still settling
	idle := cpuPercent()
	for _, watcher := range []struct{ name, command string }{{"top", "top"}, {"record", "workload record --for 1h"}} {
		term := openTerminal(b, server.Env(), 160, 40, esctl+" "+watcher.command)
		first := cpuPercent() // the server also compiles the code for these calls
		settled := cpuPercent()
		term.press("C-c")
		term.await(`exit \d`)
		after := cpuPercent()
		b.ReportMetric(first-(idle+after)/2, watcher.name+"-first-%core")
		b.ReportMetric(settled-(idle+after)/2, watcher.name+"-%core")
		idle = after
	}
	b.ReportMetric(idle, "idle-%core")
}

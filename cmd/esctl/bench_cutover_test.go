package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/binary"
	"esctl/internal/dev/catalogue"
	"esctl/internal/dev/testserver"
)

// liveWriter sends 500 writes a second, 25 at a time: 70% updates, 20% creates and 10% deletes.
type liveWriter struct {
	server    testserver.Server
	catalogue catalogue.Catalogue
	created   int

	mu           sync.Mutex
	acknowledged int
	firstRefusal time.Time
}

func (w *liveWriter) writeUntil(stop <-chan struct{}) {
	var sending sync.WaitGroup
	defer sending.Wait()
	ticks := time.NewTicker(50 * time.Millisecond)
	defer ticks.Stop()
	for {
		select {
		case <-stop:
			return
		case <-ticks.C:
			body := w.nextBatch()
			sending.Go(func() { w.send(body) })
		}
	}
}

func (w *liveWriter) nextBatch() string {
	var body strings.Builder
	for range 25 {
		n, kind := rand.IntN(w.catalogue.Products), rand.IntN(10)
		if kind < 2 {
			n, w.created = w.catalogue.Products+w.created, w.created+1
		}
		index, id, source := w.catalogue.Product(n, rand.Int())
		if kind == 9 {
			fmt.Fprintf(&body, "{\"delete\":{\"_index\":%q,\"_id\":%q}}\n", index, id)
		} else {
			fmt.Fprintf(&body, "{\"index\":{\"_index\":%q,\"_id\":%q}}\n%s\n", index, id, source)
		}
	}
	return body.String()
}

func (w *liveWriter) send(body string) {
	_, reply, _ := w.server.Try("POST", "/_bulk", body)
	w.mu.Lock()
	defer w.mu.Unlock()
	if !strings.Contains(reply, "cluster_block_exception") {
		w.acknowledged += 25
	} else if w.firstRefusal.IsZero() {
		w.firstRefusal = time.Now()
	}
}

// BenchmarkCutover measures how long writers are refused while 80 shards take 500 writes a second.
// BenchmarkMigrate does the same at ten times the size.
func BenchmarkCutover(b *testing.B) {
	race := newCopyRace(b, binary.Build(b), testserver.Shared(b), 1, func(*catalogue.Catalogue) {})
	race.migrate("run", race.plan)
	race.cutOverUnderLoad(3)
}

// refreshUnderLoad times one refresh of the sources beside the writer and a reader. Any cut-over needs one under its block.
func (r *copyRace) refreshUnderLoad() float64 {
	var seconds []float64
	for range 3 {
		r.server.Must(r.b, "GET", "/"+r.catalogue.Alias+"/_count", "") // shards that nobody searches are not refreshed each second
		time.Sleep(time.Second)
		started := time.Now()
		r.server.Must(r.b, "POST", "/"+r.catalogue.Alias+"/_refresh", "")
		seconds = append(seconds, time.Since(started).Seconds())
	}
	return slices.Sorted(slices.Values(seconds))[1]
}

// cutOverUnderLoad reports the block as esctl times it, and from a writer's first refusal until esctl has exited.
// It returns the last cut-over.
func (r *copyRace) cutOverUnderLoad(turns int) (result binary.Run) {
	var blocked, refused, refreshes, rates []float64
	for turn := range turns {
		if turn > 0 {
			r.migrate("rollback", r.plan, "--yes")
			r.migrate("abort", r.plan, "--yes")
			r.migrate("run", r.plan)
		}
		writer := &liveWriter{server: r.server, catalogue: r.catalogue, created: turn * r.catalogue.Products}
		stop, started := make(chan struct{}), time.Now()
		var writing sync.WaitGroup
		writing.Go(func() { writer.writeUntil(stop) })
		refreshes = append(refreshes, r.refreshUnderLoad())
		result = r.migrate("cutover", r.plan, "--yes", "--max-block", "1m") // a long block is a figure, not a failure
		ended := time.Now()
		close(stop)
		writing.Wait()
		blocked = append(blocked, gjson.Get(result.Stdout, "blocked_seconds").Float())
		refused = append(refused, ended.Sub(writer.firstRefusal).Seconds())
		rates = append(rates, float64(writer.acknowledged)/writer.firstRefusal.Sub(started).Seconds())
	}
	r.b.ReportMetric(slices.Sorted(slices.Values(blocked))[turns/2], "blocked-s")
	r.b.ReportMetric(slices.Max(blocked), "worst-blocked-s")
	r.b.ReportMetric(slices.Sorted(slices.Values(refused))[turns/2], "refused-s")
	r.b.ReportMetric(slices.Sorted(slices.Values(refreshes))[turns/2], "refresh-s")
	r.b.ReportMetric(slices.Min(rates), "writes/s")
	return result
}

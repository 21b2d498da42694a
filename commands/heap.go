package commands

import (
	"context"
	"math"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"esctl/internal/parallel"
)

// boundHeap suits the collector to reading mappings, which makes much garbage and keeps little: it
// runs rarely while the heap is small, and often once it is large. The limit is soft.
func (a *app) boundHeap() {
	const softLimit = 200 << 20
	if a.getenv("GOGC") != "" || a.getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(softLimit)
}

// manyRecords is the size of input from which memory matters more than the time that collecting it takes.
const manyRecords = 2_000_000

// keepHeapTight is for a command that holds all its input in memory. By default the heap may grow to twice that.
func (a *app) keepHeapTight() {
	if a.getenv("GOGC") == "" {
		debug.SetGCPercent(20)
	}
}

// limitHeap is for a command that streams pages of documents. The collector works harder near the limit, which is
// given for the default of four workers. It would never rest if nearly that much must be kept, as the mappings of
// hundreds of indices must, so the limit is then dropped.
func (a *app) limitHeap(ctx context.Context, bytes int64, workers int) {
	if a.getenv("GOMEMLIMIT") != "" {
		return
	}
	limit := bytes * int64(max(4, workers)) / 4
	debug.SetMemoryLimit(limit)
	go func() {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for parallel.Sleep(ctx, 50*time.Millisecond) == nil {
			if metrics.Read(live); int64(live[0].Value.Uint64()) > limit*9/10 {
				debug.SetMemoryLimit(math.MaxInt64)
				return
			}
		}
	}()
}

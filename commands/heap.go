package commands

import "runtime/debug"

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

// limitHeap is for a command that streams pages of documents. The collector works harder near the limit,
// which is given for the default of four workers.
func (a *app) limitHeap(bytes int64, workers int) {
	if a.getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(bytes * int64(max(4, workers)) / 4)
	}
}

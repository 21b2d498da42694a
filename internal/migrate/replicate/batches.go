package replicate

import (
	"maps"
	"slices"

	"esctl/internal/scan"
	"esctl/internal/stored"
)

const (
	// Small pages are gathered until they reach either size.
	batchDocs  = 1000
	batchBytes = 1 << 20
	// Each target gets a request of its own, which the server syncs to disk. So a batch for many is larger, by up to this factor.
	mostBatchGrowth = 16
)

// fanOut is how many requests a batch can become.
func (r *Replicator) fanOut() int {
	if r.IsReversed() {
		return 1
	}
	return len(r.Target.Indices)
}

func (r *Replicator) batchesAtOnce() int {
	writers := r.Pace.Writers()
	return writers / lanesOf(writers, r.fanOut())
}

// lanesOf is how many of one batch's requests are sent at once. Batches for many targets take much memory,
// so the writers share two: one can be converted while the other is sent.
func lanesOf(writers, fanOut int) int { return max(1, min(fanOut, writers/2)) }

type request struct {
	target string
	writes []stored.Write
}

// requestsOf divides the writes of a target that has more than a lane's share, as the other lanes would wait for it.
func requestsOf(byTarget map[string][]stored.Write, lanes int) (requests []request) {
	total := 0
	for _, writes := range byTarget {
		total += len(writes)
	}
	for _, target := range slices.Sorted(maps.Keys(byTarget)) {
		for writes := range slices.Chunk(byTarget[target], total/lanes+1) {
			requests = append(requests, request{target, writes})
		}
	}
	return requests
}

// gatherer joins small pages, so that catching up on many shards takes one bulk request.
type gatherer struct {
	turn                chan struct{} // a lock. Unlike a mutex, it lets the simulation's clock run while readers wait
	mostDocs, mostBytes int
	pages               []scan.Page
	docs, bytes         int
}

func (r *Replicator) newGatherer() *gatherer {
	growth := min(r.fanOut(), mostBatchGrowth)
	return &gatherer{turn: make(chan struct{}, 1), mostDocs: growth * min(batchDocs, r.Source.Pages.MaxDocs), mostBytes: growth * batchBytes}
}

// add sends the pages gathered so far if they are enough. Other readers wait meanwhile, so at most one batch is queued.
func (g *gatherer) add(page scan.Page, send func([]scan.Page) error) error {
	g.turn <- struct{}{}
	defer func() { <-g.turn }()
	g.pages, g.docs, g.bytes = append(g.pages, page), g.docs+len(page.Docs), g.bytes+sourceBytes(page)
	if g.docs < g.mostDocs && g.bytes < g.mostBytes {
		return nil
	}
	full := g.pages
	g.pages, g.docs, g.bytes = nil, 0, 0
	return send(full)
}

func sourceBytes(pages ...scan.Page) (bytes int) {
	for _, page := range pages {
		for _, doc := range page.Docs {
			bytes += len(doc.Source)
		}
	}
	return bytes
}

// Package scan reads every document of many shards at once, in pages of bounded size.
package scan

import (
	"context"
	"sync/atomic"

	"esctl/internal/cluster"
	"esctl/internal/parallel"
	"esctl/internal/stored"
)

const (
	pageBytes     = 2 << 20 // what a page aims for
	firstPageDocs = 200     // before any document's size is known
	// idleWorkers read at once when there is so little to read that only the round trips matter.
	idleWorkers = 16
)

// Reader reads shards. Use one for many reads: it learns how large the documents are.
type Reader struct {
	Client  *cluster.Client // for Snapshot
	Workers int             // pages read at once
	MaxDocs int             // per page; at most the indices' result window

	docBytes atomic.Int64
}

// History reads a shard's live documents in the order they were written.
type History interface {
	// DocsBySeqNo returns the first size documents of a span, or stored.ErrPageTooLarge if the span has several
	// numbers. The total is higher if there are more, and exact for a span of one number.
	DocsBySeqNo(ctx context.Context, shard stored.Shard, span stored.Span, size int, withSource bool) (stored.Hits, error)
}

// Range is part of a shard's history.
type Range struct {
	Shard stored.Shard
	stored.Span
}

// Page is all the live documents of a range, in the order they were written.
type Page struct {
	Range
	Docs []stored.Doc
}

// PageDocs is how many documents fit in a page.
func (r *Reader) PageDocs() int {
	if size := r.docBytes.Load(); size > 0 {
		return max(1, min(int(pageBytes/size), r.MaxDocs))
	}
	return min(firstPageDocs, r.MaxDocs)
}

// learn sizes the next pages by this one's documents.
func (r *Reader) learn(hits stored.Hits) {
	if len(hits.Docs) > 0 {
		r.docBytes.Store(int64(len(hits.Raw) / len(hits.Docs)))
	}
}

// Read hands visit pages that cover each range without gaps. Pages of one range come in order, and
// pages of different ranges concurrently.
//
// It pages by sequence number and holds no search context, so nothing can expire, any request is
// safe to repeat, and a read can resume after any page. It is not a snapshot: a document that
// changes meanwhile leaves its range for a later one.
func (r *Reader) Read(ctx context.Context, from History, ranges []Range, withSource bool, visit func(Page) error) error {
	var operations int64
	for _, whole := range ranges {
		operations += whole.To - whole.From
	}
	workers := r.Workers
	if operations <= int64(r.PageDocs()*workers) {
		workers = max(workers, idleWorkers)
	}
	return parallel.Each(ctx, ranges, workers, func(ctx context.Context, whole Range) error {
		p := pager{Reader: r, from: from, withSource: withSource, depth: max(1, r.Workers/len(ranges))}
		return p.read(ctx, whole, visit)
	})
}

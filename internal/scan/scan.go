// Package scan reads every document of many shards at once, in pages of bounded size.
package scan

import (
	"context"
	"errors"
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
	Workers int             // shards read at once
	MaxDocs int             // per page; at most the indices' result window

	docBytes atomic.Int64
}

// History reads a shard's live documents in the order they were written.
type History interface {
	// DocsBySeqNo returns the first size documents of a span, or stored.ErrPageTooLarge.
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
		return r.readRange(ctx, from, whole, withSource, visit)
	})
}

func (r *Reader) readRange(ctx context.Context, from History, rest Range, withSource bool, visit func(Page) error) error {
	// Asking for all that is left would make the server visit it for every page. The window holds
	// about one page, and widens where updates and deletes have left few documents alive.
	spread, ceiling := int64(1), r.MaxDocs
	for rest.From < rest.To {
		size := ceiling
		if withSource {
			size = min(size, r.PageDocs())
		}
		window := stored.Span{From: rest.From, To: min(rest.To, rest.From+spread*int64(size))}
		size = int(min(int64(size), window.To-window.From))

		hits, err := from.DocsBySeqNo(ctx, rest.Shard, window, size, withSource)
		if errors.Is(err, stored.ErrPageTooLarge) {
			ceiling = max(1, size/8)
			continue
		}
		if err != nil {
			return err
		}
		ceiling = min(2*ceiling, r.MaxDocs)
		if withSource {
			r.learn(hits)
		}
		if len(hits.Docs) == size {
			window.To, spread = hits.Docs[size-1].SeqNo+1, max(1, spread/2)
		} else if len(hits.Docs) < size/2+1 {
			spread *= 2
		}
		if err := visit(Page{Range{rest.Shard, window}, hits.Docs}); err != nil {
			return err
		}
		rest.From = window.To
	}
	return nil
}

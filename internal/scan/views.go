package scan

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"sync/atomic"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/parallel"
)

const (
	probeDocs = 10 // how many documents show their usual size
	// firstPagesBytes is the memory for the first pages of all scrolls, which wait until all are open.
	firstPagesBytes = 24 << 20
	// Beyond manyShards with fewer than fewMatches each, opening points in time takes longer than the read.
	manyShards = 16
	fewMatches = 5000
)

// view is one shard of a snapshot.
type view struct {
	cluster.SearchedShard
	cursor  cluster.Cursor
	counted int64        // matches, by the first page
	left    atomic.Int64 // matches
	lanes   atomic.Int64 // that are still being read
}

func (v *view) close(ctx context.Context) {
	if v.cursor != nil && ctx.Err() == nil {
		v.cursor.Close(ctx)
		v.cursor = nil
	}
}

// open fixes every view before any is read. One shard's failure does not cancel the requests for
// the others, whose views could then not be closed.
func (r *Reader) open(ctx context.Context, target string, views []*view, search *jsontree.Node) error {
	scrolling, err := r.mustScroll(ctx, target, views, search)
	if err == nil && !scrolling {
		err = parallel.Each(ctx, views, idleWorkers, func(_ context.Context, v *view) (err error) {
			v.cursor, err = r.Client.OpenPointInTime(ctx, v.SearchedShard, search)
			return err
		})
		if scrolling = errors.Is(err, errors.ErrUnsupported); scrolling {
			err = nil
		}
	}
	if err != nil || !scrolling {
		return err
	}
	views = slices.DeleteFunc(slices.Clone(views), func(v *view) bool { return v.cursor != nil })
	return parallel.Each(ctx, views, r.Workers, func(_ context.Context, v *view) (err error) {
		if err := r.probe(ctx, v, search); err != nil {
			return err
		}
		v.cursor, err = r.Client.OpenScroll(ctx, v.SearchedShard, search, min(r.PageDocs(), v.ResultWindow), firstPagesBytes/len(views))
		return err
	})
}

// mustScroll says when not to use points in time, whose pages can be repeated and resized. They run
// the query for each page, so its matches must not depend on the clock, chance or other documents.
func (r *Reader) mustScroll(ctx context.Context, target string, views []*view, search *jsontree.Node) (bool, error) {
	changing := regexp.MustCompile(`\bnow\b|random|"terms":\{.*"id":|"indexed_shape"|"more_like_this"`)
	if changing.MatchString(search.String()) || slices.ContainsFunc(views, func(v *view) bool { return changing.MatchString(v.Filter.String()) }) {
		return true, nil
	}
	if len(views) <= manyShards {
		return false, nil
	}
	plenty, err := r.Client.HasMoreMatches(ctx, target, search, fewMatches*len(views))
	return !plenty, err
}

// probe learns how large documents are, if that is not known: a scroll keeps the size of its first page.
func (r *Reader) probe(ctx context.Context, v *view, search *jsontree.Node) error {
	if r.docBytes.Load() > 0 {
		return nil
	}
	cursor, err := r.Client.OpenScroll(ctx, v.SearchedShard, search, min(probeDocs, v.ResultWindow), firstPagesBytes)
	if err != nil {
		return err
	}
	defer cursor.Close(ctx)
	hits, err := cursor.Next(ctx, probeDocs)
	r.learn(hits)
	return err
}

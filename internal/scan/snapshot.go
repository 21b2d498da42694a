package scan

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/parallel"
	"esctl/internal/stored"
	"esctl/internal/words"
)

const (
	closeTime    = 5 * time.Second // how long freeing the views may hold up an exit
	pagesPerLane = 3               // the least that is worth a lane, whose last page is partly read in vain
)

// Matches is one page of a snapshot.
type Matches struct {
	Docs []stored.Doc
	// Total is the number of matches in the shards begun so far. It is final once each has given a page.
	Total int64
}

// lane is a part of a view that is read a page at a time. A view starts as one.
type lane struct {
	*view
	part  cluster.Cursor
	begun bool
	// ceiling is the most documents to ask for. It falls when a page turns out too large.
	ceiling int
}

// snapshot is a read in progress. Lanes take turns, a page each, so that no view expires while it waits.
type snapshot struct {
	*Reader
	turns         chan *lane
	lanesPerView  int
	total, unread atomic.Int64 // matches, and views
}

// Snapshot hands visit every match of search once, as target's shards were when it began. Pages come
// concurrently and in no order. It fails unless each shard gives as many as it counted.
func (r *Reader) Snapshot(ctx context.Context, target string, shards []cluster.SearchedShard, search *jsontree.Node, visit func(Matches) error) error {
	views := make([]*view, len(shards))
	for i, shard := range shards {
		views[i] = &view{SearchedShard: shard}
	}
	defer func() {
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTime)
		defer cancel()
		_ = parallel.Each(closing, views, idleWorkers, func(ctx context.Context, v *view) error { v.close(ctx); return nil })
	}()
	if err := r.open(ctx, target, views, search); err != nil || len(views) == 0 {
		return err
	}

	s := &snapshot{Reader: r, lanesPerView: (r.Workers + len(views) - 1) / len(views)}
	s.turns = make(chan *lane, len(views)*s.lanesPerView)
	s.unread.Store(int64(len(views)))
	for _, v := range views {
		v.lanes.Store(1)
		s.turns <- &lane{view: v, part: v.cursor, ceiling: v.ResultWindow}
	}
	workers, working := errgroup.WithContext(ctx)
	for range r.Workers {
		workers.Go(func() error { return s.work(working, visit) })
	}
	return workers.Wait()
}

func (s *snapshot) work(ctx context.Context, visit func(Matches) error) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case l, more := <-s.turns:
			if !more {
				return nil
			}
			docs, err := s.turn(ctx, l)
			if err != nil {
				return fmt.Errorf("%s: %w", l.SearchedShard, err)
			}
			if err := visit(Matches{docs, s.total.Load()}); err != nil {
				return err
			}
		}
	}
}

// turn reads a page, and queues the lane up again at once, so that reading goes on while the page is visited.
func (s *snapshot) turn(ctx context.Context, l *lane) ([]stored.Doc, error) {
	hits, err := s.page(ctx, l)
	if err != nil {
		return nil, err
	}
	left := l.left.Add(-int64(len(hits.Docs)))
	if !l.begun {
		l.begun, l.counted, left = true, hits.Total, l.left.Add(hits.Total)
		s.total.Add(hits.Total)
		// Fetching documents takes the server one thread for each request, so few shards would leave it idle.
		for _, part := range l.part.Divide(max(1, min(s.lanesPerView, int(left)/min(s.PageDocs(), l.ceiling)/pagesPerLane)), left) {
			l.lanes.Add(1)
			s.turns <- &lane{view: l.view, part: part, begun: true, ceiling: l.ceiling}
		}
	}
	switch {
	case left > 0 && len(hits.Docs) > 0:
		s.turns <- l
	case l.lanes.Add(-1) > 0:
	case l.left.Load() != 0:
		return nil, fmt.Errorf("it counted %s, but returned %s; run the export again", words.Count(l.counted, "match"), words.Number(l.counted-l.left.Load()))
	default:
		if l.close(ctx); s.unread.Add(-1) == 0 {
			close(s.turns)
		}
	}
	return hits.Docs, nil
}

func (r *Reader) page(ctx context.Context, l *lane) (stored.Hits, error) {
	size := min(r.PageDocs(), l.ceiling)
	hits, err := l.part.Next(ctx, size)
	for errors.Is(err, stored.ErrPageTooLarge) {
		size = max(1, size/8)
		l.ceiling = size
		hits, err = l.part.Next(ctx, size)
	}
	if cluster.IsNotFound(err) && l.begun {
		return hits, fmt.Errorf("its point in time or scroll has expired, or its node or index is gone: %w", err)
	}
	if l.ceiling = min(2*l.ceiling, l.ResultWindow); len(hits.Docs) == size || !l.begun { // one that was cut short would mislead
		r.learn(hits)
	}
	return hits, err
}

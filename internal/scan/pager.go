package scan

import (
	"context"
	"errors"
	"sync"

	"esctl/internal/stored"
)

// pager reads one range in order. It asks for up to depth pages at once, so that few shards or a distant
// cluster do not leave the reader waiting.
type pager struct {
	*Reader
	from       History
	withSource bool
	depth      int

	// Asking for all that is left would make the server visit it for every page. So a request has a window
	// that holds about one page. spread widens it where updates and deletes have left few documents alive.
	spread int64
	// ceiling is the most documents to ask for. It falls when a page turns out too large.
	ceiling int
}

// pageRequest is a page that is on its way.
type pageRequest struct {
	window stored.Span
	size   int
	spread int64

	done chan struct{}
	hits stored.Hits
	err  error
}

// coversWindow reports whether the page has room for all of its window. Only then is it known where the next one starts.
func (q *pageRequest) coversWindow() bool { return q.window.To-q.window.From == int64(q.size) }

func (p *pager) read(ctx context.Context, rest Range, visit func(Page) error) error {
	ctx, cancel := context.WithCancel(ctx)
	var asking sync.WaitGroup
	defer asking.Wait()
	defer cancel()

	p.spread, p.ceiling = 1, p.MaxDocs
	var queue []*pageRequest
	for rest.From < rest.To {
		for q := p.next(queue, rest.Span); q != nil; q = p.next(queue, rest.Span) {
			queue = append(queue, q)
			asking.Go(func() {
				defer close(q.done)
				q.hits, q.err = p.from.DocsBySeqNo(ctx, rest.Shard, q.window, q.size, p.withSource)
			})
		}
		q := queue[0]
		<-q.done
		if errors.Is(q.err, stored.ErrPageTooLarge) {
			asking.Wait()
			p.ceiling, queue = max(1, q.size/8), nil
			continue
		}
		if q.err != nil {
			return q.err
		}
		queue[0], queue = nil, queue[1:]
		covered := p.takeIn(q)
		if err := visit(Page{Range{rest.Shard, covered}, q.hits.Docs}); err != nil {
			return err
		}
		rest.From = covered.To
	}
	return nil
}

// next is the request that follows those in the queue, or nil if it must wait for them.
func (p *pager) next(queue []*pageRequest, rest stored.Span) *pageRequest {
	if len(queue) > 0 {
		last := queue[len(queue)-1]
		sizeKnown := p.ceiling == p.MaxDocs && (!p.withSource || p.docBytes.Load() > 0)
		if rest.From = last.window.To; len(queue) >= p.depth || !sizeKnown || !last.coversWindow() || rest.From == rest.To {
			return nil
		}
	}
	size := p.ceiling
	if p.withSource {
		size = min(size, p.PageDocs())
	}
	window := stored.Span{From: rest.From, To: min(rest.To, rest.From+p.spread*int64(size))}
	return &pageRequest{window: window, size: int(min(int64(size), window.To-window.From)), spread: p.spread, done: make(chan struct{})}
}

// takeIn sizes the next requests by a reply, and returns the span that it covers. The spread follows from the
// request's own, as replies that were in flight together would otherwise double it once each.
func (p *pager) takeIn(q *pageRequest) stored.Span {
	covered, docs := q.window, q.hits.Docs
	p.ceiling = min(2*p.ceiling, p.MaxDocs)
	if p.withSource {
		p.learn(q.hits)
	}
	if len(docs) == q.size {
		covered.To, p.spread = docs[q.size-1].SeqNo+1, max(1, q.spread/2)
	} else if len(docs) < q.size/2+1 {
		p.spread = 2 * q.spread
	}
	return covered
}

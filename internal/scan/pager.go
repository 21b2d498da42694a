package scan

import (
	"context"
	"errors"
	"slices"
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
	// crowd narrows it where documents share numbers. A shrink causes that, as each old shard numbered its own from 0.
	crowd int64
	// ceiling is the most documents to ask for. It falls when a page turns out too large.
	ceiling int
}

// pageRequest is a page that is on its way.
type pageRequest struct {
	window stored.Span
	size   int
	spread int64
	crowd  int64

	done chan struct{}
	hits stored.Hits
	err  error
}

// coversWindow reports whether the page should have room for all of its window. Only then is the next one asked for early.
func (q *pageRequest) coversWindow() bool {
	return (q.window.To-q.window.From)*q.crowd <= int64(q.size)
}

// isCut reports whether the window may hold more than the reply.
func (q *pageRequest) isCut() bool {
	return len(q.hits.Docs) == q.size && q.hits.Total != int64(q.size)
}

func (p *pager) read(ctx context.Context, rest Range, visit func(Page) error) error {
	ctx, cancel := context.WithCancel(ctx)
	var asking sync.WaitGroup
	defer asking.Wait()
	defer cancel()

	p.spread, p.crowd, p.ceiling = 1, 1, p.MaxDocs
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
		page, err := p.complete(ctx, rest.Shard, q)
		if err == nil {
			err = visit(page)
		}
		if err != nil {
			return err
		}
		if rest.From = page.To; page.To < q.window.To { // those on their way would leave a gap
			asking.Wait()
			queue = nil
		}
	}
	return nil
}

// complete makes a page of a reply. One that was cut may end amid the documents that share a number, so it gives that number up.
func (p *pager) complete(ctx context.Context, shard stored.Shard, q *pageRequest) (Page, error) {
	p.takeIn(q)
	page := Page{Range{shard, q.window}, q.hits.Docs}
	if !q.isCut() {
		return page, nil
	}
	last := page.Docs[q.size-1].SeqNo
	if first := slices.IndexFunc(page.Docs, func(doc stored.Doc) bool { return doc.SeqNo == last }); first > 0 {
		page.To, page.Docs = last, page.Docs[:first]
		return page, nil
	}
	page.To = last + 1
	for one := (pageRequest{size: q.size}); ; one.size = max(one.size+1, int(one.hits.Total)) {
		one.hits, one.err = p.from.DocsBySeqNo(ctx, shard, stored.Span{From: last, To: last + 1}, one.size, p.withSource)
		if page.Docs = one.hits.Docs; one.err != nil || !one.isCut() {
			return page, one.err
		}
	}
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
	window := stored.Span{From: rest.From, To: min(rest.To, rest.From+max(1, p.spread*int64(size)/p.crowd))}
	return &pageRequest{window: window, size: size, spread: p.spread, crowd: p.crowd, done: make(chan struct{})}
}

// takeIn sizes the next requests by a reply. The spread and the crowd follow from the request's own, as replies
// that were in flight together would otherwise change them once each.
func (p *pager) takeIn(q *pageRequest) {
	p.ceiling = min(2*p.ceiling, p.MaxDocs)
	if p.withSource {
		p.learn(q.hits)
	}
	docs := q.hits.Docs
	switch sparse := len(docs) < q.size/2+1; {
	case q.isCut() && q.spread > 1:
		p.spread = q.spread / 2
	case q.isCut():
		numbers := max(1, docs[q.size-1].SeqNo-q.window.From)
		p.crowd = max(q.crowd+1, int64(q.size)/numbers)
	case sparse && q.crowd > 1:
		p.crowd = q.crowd / 2
	case sparse:
		p.spread = 2 * q.spread
	}
}

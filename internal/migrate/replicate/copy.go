package replicate

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"esctl/internal/migrate/verify"
	"esctl/internal/parallel"
	"esctl/internal/scan"
	"esctl/internal/stored"
)

const (
	saveInterval = time.Second
	// readBackInterval is long enough that the server has written out its indexing buffer anyway, so the refresh adds few segments.
	readBackInterval = 30 * time.Second
	idleInterval     = 200 * time.Millisecond // of a writer that the pace holds back
)

var errEnoughDoubts = errors.New("enough doubts for one pass")

// copy writes the ranges' documents to the target. It is not complete if it stopped to have doubts resolved.
func (r *Replicator) copy(ctx context.Context, ranges []scan.Range) (complete bool, err error) {
	if len(ranges) == 0 {
		return true, nil
	}
	r.inherited = max(0, r.tracker.live()-r.written.Load())
	if r.Loading > 0 {
		if err := r.ResumeDigests(ctx, r.dealtWith()); err != nil {
			return false, err
		}
	}
	batches, finished := make(chan []scan.Page), make(chan struct{})
	group, ctx := errgroup.WithContext(ctx)
	for worker := range r.Pace.Workers {
		group.Go(func() error { return r.writeBatches(ctx, worker, batches, finished) })
	}
	group.Go(func() error { return r.saveUntil(finished) })
	if r.Loading > 0 {
		group.Go(func() error { return r.readBackUntil(ctx, finished) })
	}
	group.Go(func() (err error) {
		defer close(finished)
		complete, err = r.readBatches(ctx, ranges, batches)
		return err
	})
	if err := group.Wait(); err != nil {
		return false, errors.Join(err, r.save())
	}
	return complete, nil
}

func (r *Replicator) readBatches(ctx context.Context, ranges []scan.Range, batches chan<- []scan.Page) (complete bool, err error) {
	send := func(pages []scan.Page) error {
		if len(pages) == 0 {
			return nil
		}
		select {
		case batches <- pages:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	gathered := r.newGatherer()
	doubtLimit := r.doubts.len() + verify.Batch
	err = r.Source.Read(ctx, ranges, !r.IsReversed(), func(page scan.Page) error {
		if r.doubts.len() > doubtLimit {
			return errEnoughDoubts
		}
		if err := r.Pace.Admit(ctx, len(page.Docs)); err != nil {
			return err
		}
		if err := r.tracker.record(page); err != nil {
			return err
		}
		return gathered.add(page, send)
	})
	if err != nil && !errors.Is(err, errEnoughDoubts) {
		return false, err
	}
	return err == nil, send(gathered.pages)
}

func (r *Replicator) writeBatches(ctx context.Context, worker int, batches <-chan []scan.Page, finished <-chan struct{}) error {
	var bodies []byte
	for {
		work, recheck := batches, (<-chan time.Time)(nil)
		if worker >= r.batchesAtOnce() {
			work, recheck = nil, time.After(idleInterval)
		}
		select {
		case <-finished:
			return nil
		case <-recheck:
		case pages := <-work:
			if err := r.writePages(ctx, pages, &bodies); err != nil {
				return err
			}
		}
	}
}

// writePages trusts only a write that made a new document. Any other outcome may mean an update, a
// duplicate id, a version that went back or a refusal, and leaves the id in doubt.
func (r *Replicator) writePages(ctx context.Context, pages []scan.Page, bodies *[]byte) error {
	*bodies = slices.Grow((*bodies)[:0], sourceBytes(pages...)) // the writes would keep each outgrown buffer alive
	byTarget := map[string][]stored.Write{}
	var docs int64
	for _, page := range pages {
		docs += int64(len(page.Docs))
		digests := r.NewPageDigests(page.Range)
		for _, doc := range page.Docs {
			// Originals are never written over without a look at them.
			if r.IsReversed() || r.appendCopies(byTarget, bodies, digests, doc) != nil || r.ReadBack != nil || r.rejections[doc.ID] != nil {
				r.doubts.add(doc.ID)
			}
		}
		if r.Loading > 0 {
			if err := r.Digests.Keep(ctx, digests); err != nil {
				return err
			}
		}
	}
	if err := r.writeCopies(ctx, byTarget); err != nil {
		return err
	}
	for _, page := range pages {
		r.tracker.finish(page.Range)
	}
	if written := r.written.Add(docs); r.Loading > 0 {
		r.Pace.Advance("copying", r.inherited+written, r.Loading)
	}
	return nil
}

func (r *Replicator) writeCopies(ctx context.Context, byTarget map[string][]stored.Write) error {
	lanes := lanesOf(r.Pace.Writers(), r.fanOut())
	return parallel.Each(ctx, requestsOf(byTarget, lanes), lanes, func(ctx context.Context, q request) error {
		outcomes, err := r.Writer.Bulk(ctx, q.target, q.writes)
		if err != nil {
			return err
		}
		for i, outcome := range outcomes {
			if !outcome.Created {
				r.doubts.add(q.writes[i].Doc.ID)
			}
		}
		return nil
	})
}

// appendCopies adds the writes that a new document needs. Their bodies lie in one buffer.
func (r *Replicator) appendCopies(byTarget map[string][]stored.Write, bodies *[]byte, digests *verify.PageDigests, doc stored.Doc) error {
	return digests.Convert(doc, bodies, func(copied verify.Copy, body []byte) {
		byTarget[copied.Target] = append(byTarget[copied.Target], stored.Write{Action: stored.Put, Doc: copied.Doc, Body: body})
	})
}

// readBackUntil reads the target back every so often, and once near the end. That has the server write out most of its
// indexing buffer beside the last of the copy. Left to the final refresh, one thread would do it while the others stood idle.
func (r *Replicator) readBackUntil(ctx context.Context, finished <-chan struct{}) error {
	nearTheEnd := r.Loading * 3 / 4
	for last, lastCopied := time.Now(), r.inherited+r.written.Load(); ; {
		select {
		case <-finished:
			return nil
		case <-time.After(20 * time.Millisecond):
		}
		copied := r.inherited + r.written.Load()
		if copied > lastCopied && time.Since(last) > readBackInterval || lastCopied < nearTheEnd && nearTheEnd <= copied {
			if err := r.DigestTarget(ctx); err != nil {
				return err
			}
			last, lastCopied = time.Now(), copied
		}
	}
}

// FinishDigests ends a first copy. It reads what the digests still lack of either side.
func (r *Replicator) FinishDigests(ctx context.Context) error {
	if err := r.ResumeDigests(ctx, r.dealtWith()); err != nil {
		return err
	}
	if err := r.DigestTarget(ctx); err != nil {
		return err
	}
	return r.Digests.Confirm(ctx)
}

func (r *Replicator) saveUntil(finished <-chan struct{}) error {
	for {
		select {
		case <-finished:
			return nil
		case <-time.After(saveInterval):
			if err := r.save(); err != nil {
				return err
			}
		}
	}
}

// Sample copies the first few documents of some shards, and returns how many it tried.
func (r *Replicator) Sample(ctx context.Context) (tried int, err error) {
	const shards, docsPerShard = 10, 20
	if _, err := r.begin(ctx, false); err != nil {
		return 0, err
	}
	var sample []scan.Range
	remaining := r.tracker.remaining()
	for i := 0; i < len(remaining); i += len(remaining)/shards + 1 {
		part := remaining[i]
		hits, err := r.Source.DocsBySeqNo(ctx, part.Shard, part.Span, min(docsPerShard, r.Source.Pages.MaxDocs), false)
		if err != nil {
			return 0, err
		}
		if len(hits.Docs) > 0 {
			part.To = hits.Docs[len(hits.Docs)-1].SeqNo + 1
			sample, tried = append(sample, part), tried+len(hits.Docs)
		}
	}
	if _, err := r.copy(ctx, sample); err != nil {
		return 0, err
	}
	if err := r.resolve(ctx, false); err != nil {
		return 0, err
	}
	return tried, r.save()
}

package pool

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/verify"
	"esctl/internal/parallel"
	"esctl/internal/query"
	"esctl/internal/scan"
	"esctl/internal/stored"
)

var errEnough = errors.New("enough for one pass")

// find opens a straggler for each document that has changed in the pool since it last looked. A search shows the writes.
// Deletes show only as a count that is too low, and are then looked for. It is not complete if too many are open.
func (p *Pool) find(ctx context.Context) (complete bool, err error) {
	const tries = 3
	for try, changing := 1, true; err == nil && changing && try <= tries; try++ {
		if _, err = p.findWrites(ctx); err == nil {
			err = p.count(ctx)
		}
		if err != nil || p.missing == 0 {
			break
		}
		// An update since the last look lowers the count too.
		if changing, err = p.findWrites(ctx); err == nil && !changing {
			changing, err = p.findDeletes(ctx)
		}
	}
	if errors.Is(err, errEnough) {
		return false, nil
	}
	return err == nil, err
}

func (p *Pool) findWrites(ctx context.Context) (found bool, err error) {
	ranges, err := p.unseen(ctx)
	if err != nil {
		return false, err
	}
	returning := map[uint64]bool{}
	for _, sum := range p.left.Returning {
		returning[sum] = true
	}
	err = p.Source.Read(ctx, ranges, len(returning) > 0, func(page scan.Page) error {
		p.turn.take()
		defer p.turn.leave()
		late := slices.DeleteFunc(slices.Clone(page.Docs), func(doc stored.Doc) bool { return returning[checksum(doc.ID, 0, doc.Source)] })
		if len(late) > 0 && len(p.open()) >= mostStragglers {
			return errEnough
		}
		untouched, err := p.untouched(ctx, idsOf(late))
		if err != nil {
			return err
		}
		for _, doc := range late {
			_, copied := untouched[doc.ID]
			s := p.note(p.asCopied(doc.ID, copied))
			s.Pooled, s.SeqNo = true, doc.SeqNo
		}
		p.sawCreated(page.Docs)
		p.positions[page.Shard], found = page.To, found || len(late) > 0
		p.left.Docs += int64(len(page.Docs))
		return nil
	})
	return found, err
}

// unseen is the pool's history from the positions to now, made searchable. It waits for the writes in flight, as
// one that a position passed over would be taken for verified.
func (p *Pool) unseen(ctx context.Context) (ranges []scan.Range, err error) {
	shards := p.Source.Shards()
	now, err := p.Source.Checkpoints(ctx, shards)
	for points := now; err == nil && slices.ContainsFunc(shards, func(s stored.Shard) bool {
		return points[s].Safe < min(now[s].Written, points[s].Written)
	}); {
		if err = parallel.Sleep(ctx, 20*time.Millisecond); err == nil {
			points, err = p.Source.Checkpoints(ctx, shards)
		}
	}
	if err != nil {
		return nil, err
	}
	var stale []string
	for _, shard := range shards {
		if span := (stored.Span{From: p.positions[shard], To: now[shard].Written}); span.From < span.To {
			ranges, stale = append(ranges, scan.Range{Shard: shard, Span: span}), append(stale, shard.Index)
		}
	}
	return ranges, p.Source.Refresh(ctx, slices.Compact(stale)...)
}

// count finds how many documents are missing.
func (p *Pool) count(ctx context.Context) error {
	if err := p.countReturned(ctx); err != nil {
		return err
	}
	held, err := p.countBetween(ctx, p.Source, func(shard stored.Shard) stored.Span { return stored.Span{To: p.positions[shard]} })
	p.left.Docs = max(p.left.Docs, held)
	p.missing = p.left.Docs - held
	return err
}

// asCopied is what is known of a document that is not yet a straggler. An untouched copy in the target shows that the
// pool had it, until a clean-up may have removed it.
func (p *Pool) asCopied(id string, copied bool) journal.Straggler {
	return journal.Straggler{ID: id, Pooled: (copied || p.lost[id]) && !p.cleaning(), Copied: copied}
}

// note opens a straggler, and takes the document that it replaces off the count if the pool is known to have had one.
func (p *Pool) note(known journal.Straggler) *straggler {
	s := p.stragglers[known.ID]
	if s == nil {
		s = p.add(known)
	}
	if s.Pooled {
		p.left.Docs--
	}
	s.Pooled, s.SeqNo, s.Open, s.Unsure, s.Noted, s.reason = false, 0, true, false, time.Now().Truncate(time.Second), ""
	return s
}

// untouched gives the sequence numbers of the target's documents with these ids that nothing has written since the swap.
// A hit does not name its shard, so each is asked.
func (p *Pool) untouched(ctx context.Context, ids []string) (map[string]int64, error) {
	found := map[string]int64{}
	for some := range slices.Chunk(ids, p.Target.Pages.MaxDocs) {
		among := p.Where(query.Terms("_id", some))
		for _, whole := range p.verified() {
			hits, err := among.DocsBySeqNo(ctx, whole.Shard, whole.Span, len(some), false)
			if err != nil {
				return nil, err
			}
			for _, doc := range hits.Docs {
				found[doc.ID] = doc.SeqNo
			}
		}
	}
	return found, nil
}

// verified is the target's history up to the swap.
func (p *Pool) verified() (ranges []scan.Range) {
	for _, shard := range p.Target.Shards() {
		if end := p.left.Target.At(shard).Copied; end > 0 {
			ranges = append(ranges, scan.Range{Shard: shard, Span: stored.Span{To: end}})
		}
	}
	return ranges
}

// sinceSwap is the rest of it, made searchable.
func (p *Pool) sinceSwap(ctx context.Context) ([]scan.Range, error) {
	since := verify.Positions{}
	for _, whole := range p.verified() {
		since[whole.Shard] = whole.To
	}
	return p.Target.Since(ctx, since)
}

// findDeletes names the missing documents, as far as the journal or an untouched copy shows that the pool had them.
// It names none if it finds too many: more have gone meanwhile, or some were given up long ago.
func (p *Pool) findDeletes(ctx context.Context) (tooMany bool, err error) {
	if p.missing > mostStragglers {
		return false, nil
	}
	gone := map[string]bool{} // by whether the target has an untouched copy
	collect := func(id string, copied bool) error {
		if s := p.stragglers[id]; s == nil || s.Pooled {
			gone[id] = gone[id] || copied
		}
		if int64(len(gone)) > p.missing {
			return errEnough
		}
		return nil
	}
	known := slices.AppendSeq(slices.Collect(maps.Keys(p.lost)), maps.Keys(p.stragglers))
	if p.cleaning() { // which removes any but these
		known = slices.DeleteFunc(known, func(id string) bool { return !p.isOpen(id) })
	}
	pooled, err := lookUp(ctx, p.Source, p.Source, known)
	for i := 0; i < len(known) && err == nil; i++ {
		if pooled[known[i]] == nil {
			err = collect(known[i], false)
		}
	}
	if err == nil && !p.cleaning() {
		err = p.eachUnpooled(ctx, p.verified(), func(doc stored.Doc) error { return collect(doc.ID, true) })
	}
	if errors.Is(err, errEnough) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	for _, id := range slices.Sorted(maps.Keys(gone)) {
		p.note(p.asCopied(id, gone[id]))
	}
	p.missing -= int64(len(gone))
	return false, nil
}

func (p *Pool) isOpen(id string) bool { return p.stragglers[id] != nil && p.stragglers[id].Open }

// cleaning says that esctl has begun to delete the old copies, so the absence of one shows nothing.
func (p *Pool) cleaning() bool { return p.Journal.Record().Phase == journal.CleaningUp }

// eachUnpooled visits the documents in ranges of the target that the pool lacks, one at a time.
func (p *Pool) eachUnpooled(ctx context.Context, ranges []scan.Range, visit func(stored.Doc) error) error {
	return p.Target.Read(ctx, ranges, false, func(page scan.Page) error {
		pooled, err := lookUp(ctx, p.Source, p.Source, idsOf(page.Docs))
		p.turn.take()
		defer p.turn.leave()
		for i := 0; i < len(page.Docs) && err == nil; i++ {
			if doc := page.Docs[i]; pooled[doc.ID] == nil {
				err = visit(doc)
			}
		}
		return err
	})
}

// suspects are what the missing documents may be: those of the target that the pool lacks. One at version 1 is among
// them, as the target may have deleted it and made it anew.
// During a clean-up they include all that it has removed, so none are given if they are too many to list.
func (p *Pool) suspects(ctx context.Context) (ids []string, err error) {
	later, err := p.sinceSwap(ctx)
	collect := func(likely bool) func(stored.Doc) error {
		return func(doc stored.Doc) error {
			if doc.Version > 1 == likely && (p.stragglers[doc.ID] == nil || p.cleaning() && !p.isOpen(doc.ID)) {
				ids = append(ids, doc.Revision().Clone().ID)
			}
			if len(ids) >= mostStragglers {
				return errEnough
			}
			return nil
		}
	}
	for _, likely := range []bool{true, false} { // so that new documents do not crowd the others out of the list
		if err == nil {
			err = p.eachUnpooled(ctx, slices.Concat(later, p.verified()), collect(likely))
		}
	}
	if errors.Is(err, errEnough) && p.cleaning() {
		return nil, nil
	} else if errors.Is(err, errEnough) {
		err = nil
	}
	slices.Sort(ids)
	return ids, err
}

package verify

import (
	"bytes"
	"context"
	"maps"
	"math/rand/v2"
	"slices"

	"esctl/internal/migrate/replicate/ledger"
	"esctl/internal/migrate/verify/diff"
	"esctl/internal/parallel"
	"esctl/internal/scan"
	"esctl/internal/stored"
)

const (
	auditWorkers = 8
	// sampleEvery is how many of a page's documents share one that is read and converted again.
	sampleEvery = 1000
)

// recall gives a survey the digests that are remembered of its ranges and still alive, and counts each side's documents among them.
func (l *Link) recall(ctx context.Context, extents [2]Extent, into *diff.Diff) (docs [2]int64, err error) {
	if l.Digests == nil {
		return docs, nil
	}
	if err := l.Digests.bind(ctx, l); err != nil {
		return docs, err
	}
	wantsPages := extents[diff.Source].OnPage != nil || extents[diff.Target].OnPage != nil
	for _, side := range bothSides {
		if wantsPages {
			err = l.Digests.forget(side)
		} else {
			err = l.audit(ctx, side, extents[side].Ranges)
		}
		if err != nil {
			return docs, err
		}
	}
	if err := l.checkSample(ctx, extents[diff.Source].Ranges, into); err != nil {
		return docs, err
	}
	for _, side := range bothSides {
		err := l.Digests.each(side, extents[side].Ranges, func(_ stored.Shard, _ int64, e entry) error {
			if docs[side]++; len(e.newcomer) > 0 && l.Newcomers != nil {
				l.Newcomers.Welcome(string(e.newcomer))
			}
			return e.addTo(into, side)
		})
		if err != nil {
			return docs, err
		}
	}
	return docs, nil
}

// each visits the entries of ranges, which begin at 0. No page may be kept meanwhile.
func (d *Digests) each(side diff.Side, ranges []scan.Range, visit func(stored.Shard, int64, entry) error) error {
	for _, r := range ranges {
		err := d.shards[sideShard{side, r.Shard}].Below(r.To, func(seqNo int64, packed []byte) error { return visit(r.Shard, seqNo, unpack(packed)) })
		if err != nil {
			return err
		}
	}
	return nil
}

// audit leaves in the ledgers exactly the live documents below where each ends. One that lacks a document is cut short
// there, so the rest of its shard is read.
func (l *Link) audit(ctx context.Context, side diff.Side, ranges []scan.Range) error {
	d := l.Digests
	err := parallel.Each(ctx, ranges, auditWorkers, func(ctx context.Context, r scan.Range) error {
		s := d.shards[sideShard{side, r.Shard}]
		census := func(spans []stored.Span, interval int64) (map[int64]int64, error) {
			return l.side(side).SeqNoSums(ctx, r.Shard, spans, interval)
		}
		for parts := ledger.Parts(min(s.covered, r.To)); len(parts) > 0; {
			found, err := s.AuditSums(census, parts[0], Batch)
			if err != nil {
				return err
			}
			if !found.More {
				parts = parts[1:]
			}
			for _, group := range found.Thinned {
				for i, e := range group.Entries {
					group.Entries[i].ID = string(unpack([]byte(e.ID)).id)
				}
			}
			thinned, err := l.side(side).GoneAmong(ctx, r.Shard, found.Thinned)
			if err != nil {
				return err
			}
			if err := s.Drop(append(found.Gone, thinned...)); err != nil {
				return err
			}
			if len(found.Unknown) > 0 {
				return s.cut(found.Unknown[0]) // the audit has seen all below that
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return d.save(d.confirmed)
}

// checkSample reads and converts a few documents of every page of the source again, and forgets all of the source
// if one comes out differently. A copy and its digest come from one reading and one conversion, so a fault in
// either would be in both. The sample's copies are compared too, on whichever replica answers.
func (l *Link) checkSample(ctx context.Context, ranges []scan.Range, into *diff.Diff) error {
	sample, faulty := map[stored.Revision][]byte{}, false
	check := func() error {
		defer clear(sample)
		misread, err := l.readAgain(ctx, sample, into)
		faulty = faulty || misread
		return err
	}
	var last stored.Shard
	var lastPage byte
	err := l.Digests.each(diff.Source, ranges, func(shard stored.Shard, seqNo int64, e entry) error {
		first := shard != last || e.page != lastPage
		if last, lastPage = shard, e.page; faulty || len(e.id) == 0 || !first && rand.IntN(sampleEvery) > 0 {
			return nil
		}
		if sample[stored.Revision{Index: shard.Index, ID: string(e.id), SeqNo: seqNo}] = bytes.Clone(e.digests); len(sample) < Batch {
			return nil
		}
		return check()
	})
	if err == nil {
		err = check()
	}
	if err != nil || !faulty {
		return err
	}
	l.Pace.Note("A document of the source does not read as it did before, so the whole source is read again.")
	return l.Digests.forget(diff.Source)
}

// readAgain reports whether a source's document no longer gives the digests that a sample has for it.
func (l *Link) readAgain(ctx context.Context, sample map[stored.Revision][]byte, into *diff.Diff) (misread bool, err error) {
	ids := map[string]bool{}
	for revision := range sample {
		ids[revision.ID] = true
	}
	err = l.LookUp(ctx, slices.Sorted(maps.Keys(ids)), func(pairs []Pair) error {
		for _, p := range pairs {
			for _, doc := range p.Sources {
				if remembered, sampled := sample[doc.Revision()]; sampled {
					again := l.digest(diff.Source, scan.Page{Docs: []stored.Doc{doc}})
					misread = misread || !bytes.Equal(unpack(again.packed).digests, remembered)
				}
			}
			if l.Judge(p).Fault != "" {
				if err := into.Suspect(p.ID); err != nil {
					return err
				}
			}
		}
		return l.Pace.Admit(ctx, len(pairs))
	})
	return misread, err
}

// readUnknown reads the parts of ranges that are not remembered, and remembers them.
func (l *Link) readUnknown(ctx context.Context, side diff.Side, ranges []scan.Range, visit func(scan.Page, *PageDigests) error) error {
	var unknown []scan.Range
	for _, r := range ranges {
		if r.From = max(r.From, l.Digests.covered(side, r.Shard)); r.From < r.To {
			unknown = append(unknown, r)
		}
	}
	return l.side(side).Read(ctx, unknown, true, func(page scan.Page) error {
		digests := l.digest(side, page)
		if visit != nil {
			if err := visit(page, digests); err != nil {
				return err
			}
		}
		if err := l.Digests.Keep(ctx, digests); err != nil {
			return err
		}
		return l.Pace.Admit(ctx, (len(page.Docs)+1)/2) // each document is read on both sides
	})
}

// ResumeDigests comes before a copy keeps the digests of its pages. It reads what they lack of the ranges that are copied already.
func (l *Link) ResumeDigests(ctx context.Context, copied []scan.Range) error {
	if l.Digests == nil {
		return nil
	}
	if err := l.Digests.bind(ctx, l); err != nil {
		return err
	}
	return l.readUnknown(ctx, diff.Source, copied, nil)
}

// DigestTarget refreshes the target, and reads back what it has gained. It follows ResumeDigests, and may run beside the copy.
func (l *Link) DigestTarget(ctx context.Context) error {
	points, err := l.Target.Checkpoints(ctx, l.Target.Shards())
	if err != nil {
		return err
	}
	if err := l.Target.Refresh(ctx, l.Target.Names()...); err != nil || l.Digests == nil {
		return err
	}
	var ranges []scan.Range
	for _, shard := range l.Target.Shards() { // above Safe, a write may be under way and not show yet
		ranges = append(ranges, scan.Range{Shard: shard, Span: stored.Span{To: points[shard].Safe}})
	}
	return l.readUnknown(ctx, diff.Target, ranges, nil)
}

package pool

import (
	"context"
	"fmt"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/verify"
	"esctl/internal/parallel"
	"esctl/internal/scan"
	"esctl/internal/stored"
)

const (
	blockedStatus = 403
	// blockPatience outlasts a neighbour's cut-over, and the recovery of one that was killed.
	blockPatience = time.Minute
	// interruptGrace is how long deletes that have been sent may still take to be answered and recorded.
	interruptGrace = 5 * time.Second
)

// Cleared is what Clear did.
type Cleared struct {
	Removed int64
	Kept    int64 // accepted losses, of which the pool has the only copy
}

// Clear deletes the old copies below the positions, so it must follow a sweep that has settled. Each is read beside the
// target's, and is deleted only if it is still that very write.
func (p *Pool) Clear(ctx context.Context) (cleared Cleared, err error) {
	var ranges []scan.Range
	for _, shard := range p.Source.Shards() {
		ranges = append(ranges, scan.Range{Shard: shard, Span: stored.Span{To: p.positions[shard]}})
	}
	if err := p.Target.CheckSeen(ctx); err != nil { // a document that is hidden would be taken for deleted
		return cleared, err
	}
	if err := p.Target.Refresh(ctx, p.Target.Names()...); err != nil {
		return cleared, err
	}
	total := p.left.Docs
	err = p.Source.Read(ctx, ranges, true, func(page scan.Page) error {
		deletes, err := p.spare(ctx, page.Docs)
		if err != nil || len(page.Docs) == 0 {
			return err
		}
		removed, err := p.remove(ctx, page.Shard.Index, deletes)
		p.turn.take()
		defer p.turn.leave()
		cleared.Removed += removed
		cleared.Kept += int64(len(page.Docs) - len(deletes))
		p.Pace.Advance("cleaning up", cleared.Removed, total)
		return err
	})
	return cleared, err
}

// spare lists the deletes for those of docs that the target has, or has changed or deleted since the swap.
func (p *Pool) spare(ctx context.Context, docs []stored.Doc) (deletes []stored.Write, err error) {
	held, err := lookUp(ctx, p.Target, p.Target, idsOf(docs))
	if err != nil {
		return nil, err
	}
	var differing []string
	p.turn.take()
	for _, doc := range docs {
		settled := p.stragglers[doc.ID] != nil
		if p.lost[doc.ID] && !settled && held[doc.ID] == nil {
			continue
		}
		if !settled && held[doc.ID] != nil && p.judge(verify.Pair{ID: doc.ID, Sources: []stored.Doc{doc}, Held: held[doc.ID]}).Fault != "" {
			differing = append(differing, doc.ID)
		}
		deletes = append(deletes, stored.Write{Action: stored.Delete, Doc: doc})
	}
	p.turn.leave()
	untouched, err := p.untouched(ctx, differing)
	for id := range untouched {
		return nil, fmt.Errorf("%q differs between the pool and the target, though neither has written it since the swap, so it is not removed; "+
			"write the right one to the target, or delete it from the pool", id)
	}
	return deletes, err
}

// remove is not cut short by an interrupt, as a delete whose answer is lost must be reported as if it were a writer's.
func (p *Pool) remove(ctx context.Context, index string, deletes []stored.Write) (removed int64, err error) {
	if err := p.Pace.Admit(ctx, len(deletes)); err != nil {
		return 0, err
	}
	whole, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(interruptGrace, cancel) })()
	outcomes, err := p.Writer.Bulk(whole, index, deletes)
	repeated := p.Pace.Retried.Load()
	for began := time.Now(); cluster.HasStatus(err, blockedStatus) && time.Since(began) < blockPatience; repeated = true {
		if err = parallel.Sleep(ctx, 250*time.Millisecond); err == nil {
			outcomes, err = p.Writer.Bulk(whole, index, deletes)
		}
	}
	if err != nil {
		return 0, err
	}
	return p.countRemoved(whole, deletes, outcomes, repeated)
}

// countRemoved takes off the count only the deletes that are known to be esctl's. One that lost has lost to a writer,
// unless it was repeated, and may have lost to its own first try.
func (p *Pool) countRemoved(ctx context.Context, deletes []stored.Write, outcomes []stored.Outcome, repeated bool) (removed int64, err error) {
	p.turn.take()
	defer p.turn.leave()
	for i, outcome := range outcomes {
		id := deletes[i].Doc.ID
		if !outcome.Outranked && outcome.Refusal == "" {
			if removed++; p.stragglers[id] != nil {
				p.stragglers[id].Pooled = false
			}
		} else if outcome.Outranked && !repeated {
			p.note(journal.Straggler{ID: id, Pooled: true, Copied: !p.lost[id]})
		}
	}
	p.left.Docs -= removed
	return removed, p.save(ctx)
}

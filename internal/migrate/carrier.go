package migrate

import (
	"context"
	"slices"

	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/swap"
	"esctl/internal/migrate/verify"
	"esctl/internal/stored"
)

const lostReason = "its loss was accepted"

// carrier is a rollback's writer. It records each write in the journal first, so that any machine can
// tell a rollback's writes to the old indices from a stray writer's, which must not be overwritten.
type carrier struct {
	*swap.Grant
	*strays
	lost    map[string]bool // accepted losses, which only the old indices hold
	carried int
	pool    *intoPool // takes the place of strays, if the old indices are pools
}

func newCarrier(g *swap.Grant, j *journal.Journal, old *verify.Side) *carrier {
	c := &carrier{Grant: g, strays: newStrays(j, old), lost: map[string]bool{}}
	for _, id := range j.Record().LastSwap.Lost {
		c.lost[id] = true
	}
	return c
}

// Bulk implements replicate.Writer.
func (c *carrier) Bulk(ctx context.Context, index string, writes []stored.Write) ([]stored.Outcome, error) {
	var checksums []byte
	for _, w := range writes {
		if w.Action == stored.Put {
			delete(c.lost, w.Doc.ID) // written anew since
		}
		if w.Action == stored.Put && c.pool == nil {
			checksums = appendChecksum(checksums, w.Doc.ID, w.Doc.Version)
		}
	}
	err := c.journal.Update(ctx, func(r *journal.Record) {
		cutover := *r.LastSwap
		cutover.Lost = slices.DeleteFunc(slices.Clone(cutover.Lost), func(id string) bool { return !c.lost[id] })
		r.Carried, r.LastSwap = slices.Concat(r.Carried, checksums), &cutover
	})
	if err != nil {
		return nil, err
	}
	bulk := c.Grant.Bulk
	if c.pool != nil {
		bulk = c.pool.Bulk
	}
	outcomes, err := bulk(ctx, index, writes)
	for i, outcome := range outcomes {
		if writes[i].Action != stored.Clear && !outcome.Outranked && outcome.Refusal == "" {
			c.carried++
		}
	}
	return outcomes, err
}

// account reviews the old indices. Once all their writes are accounted for, the journal need only
// remember those that may still arrive late.
func (c *carrier) account(ctx context.Context, doubt func(...string)) error {
	if c.pool != nil {
		return c.pool.Check(ctx)
	}
	if err := c.review(ctx, doubt); err != nil {
		return err
	}
	c.journal.Note(func(r *journal.Record) {
		if len(c.ids) > 0 {
			return
		}
		earlier := r.Sources
		r.Carried = r.Carried[max(0, len(r.Carried)-checksumBytes*verify.Batch):]
		r.Sources = journal.Positions(c.old.Indices, func(shard stored.Shard) journal.Position {
			return journal.Position{Copied: c.reviewed[shard], History: earlier.At(shard).History}
		})
	})
	return nil
}

// clear forgives a stray write that the target agrees with.
func (c *carrier) clear(held stored.Doc) { delete(c.ids, held.ID) }

func (c *carrier) objection(p verify.Pair) string {
	switch {
	case c.ids[p.ID]:
		return "it was written to an old index after the cut-over, and the two sides differ"
	case c.lost[p.ID] && len(p.Sources) == 0:
		return lostReason
	}
	return ""
}

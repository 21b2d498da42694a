package migrate

import (
	"context"

	"esctl/internal/migrate/verify"
	"esctl/internal/words"
)

// verifyAll compares every document. Reconciling does that too, so it is not done twice.
func (c *cutover) verifyAll(ctx context.Context) error {
	f := c.forward
	watch, before, err := verify.NewWatch(ctx, f.Target)
	if err != nil {
		return err
	}
	c.watch, c.found, f.ReadBack = watch, c.newDifferences(), watch.Confirm
	c.suspects = verify.Suspects{Link: f.Link, Differs: c.found.add, Restless: func(id string) { f.Doubt(id) }}
	reconciled, recalled := f.Stale(), int64(0)
	if reconciled {
		err = f.reconcile(ctx, before)
	} else {
		recalled, err = c.survey(ctx, before)
	}
	// An id that is held twice must stop the cut-over before the block does.
	if err == nil && (reconciled || len(f.Doubts()) > 0) {
		err = f.CatchUp(ctx)
	}
	if err != nil {
		return err
	}
	// The ledgers would leave out the documents that have changed since the last round.
	if c.docs, err = f.Target.Count(ctx); err != nil {
		return err
	}
	if err := c.found.close(c.docs); err != nil {
		return err
	}
	if err := c.checkObstacles(ctx); err != nil {
		return err
	}
	if recalled = min(recalled, c.docs); recalled > 0 {
		c.Pace.Note("Verified %s. Of those, %s had been read back earlier and not changed since.", words.Count(c.docs, "document"), words.Number(recalled))
	} else {
		c.Pace.Note("Verified %s.", words.Count(c.docs, "document"))
	}
	return nil
}

// survey returns how many of the target's documents it did not have to read.
func (c *cutover) survey(ctx context.Context, target verify.Extent) (recalled int64, err error) {
	survey, err := c.forward.surveyInStep(ctx, target)
	if err != nil {
		return 0, err
	}
	defer survey.Close()
	if err := c.suspectListed(survey); err != nil {
		return 0, err
	}
	for ids, err := range survey.Differing(verify.Batch) {
		for c.suspects.Add(ids...); err == nil && c.suspects.Len() > 0; {
			if _, err = c.forward.Round(ctx, false); err == nil {
				err = c.recheck(ctx, false)
			}
		}
		if err != nil {
			return 0, err
		}
	}
	return survey.Recalled, nil
}

// round catches up, and verifies all that either side has written since the last one.
func (c *cutover) round(ctx context.Context, frozen bool) (operations int64, err error) {
	if operations, err = c.forward.Round(ctx, frozen); err != nil {
		return 0, err
	}
	return operations, c.checkWrites(ctx, frozen)
}

// checkWrites compares what has been written to the target and not read back.
func (c *cutover) checkWrites(ctx context.Context, frozen bool) error {
	for behind := true; behind; behind = c.watch.Behind {
		ids, err := c.watch.Unconfirmed(ctx)
		if err != nil {
			return err
		}
		c.suspects.Add(ids...)
		if err := c.recheck(ctx, frozen); err != nil {
			return err
		}
	}
	return c.found.close(c.docs)
}

// recheck excuses, until the block, an id that the replicator is still to read back.
func (c *cutover) recheck(ctx context.Context, frozen bool) error {
	f, strikes := c.forward, verify.Strikes
	if frozen {
		strikes = 1
		c.suspects.Add(f.Doubts()...)
	}
	c.suspects.Excused = func(p verify.Pair, v verify.Verdict) bool {
		if !frozen && (v.Twice != "" || c.suspects.Len() > verify.Batch) {
			f.Doubt(p.ID)
		}
		return f.Settled(p, v) || !frozen && f.InDoubt(p.ID)
	}
	return c.suspects.Recheck(ctx, strikes)
}

package migrate

import (
	"context"
	"fmt"

	"esctl/internal/migrate/access"
	"esctl/internal/migrate/verify"
	"esctl/internal/stored"
)

// A failover can undo writes that were read, and puts a copy in charge that may not be the one that was read.
// Until writes are blocked, a cut-over answers that by verifying again, which reads only the shards concerned.

const mostVerifications = 5

// verifySteadily returns once both sides have been verified with the primaries that they have now.
func (c *cutover) verifySteadily(ctx context.Context) error {
	for {
		if verified, err := c.verifyIfDue(ctx); err != nil || !verified {
			return err
		}
	}
}

// approachVerified is approach, after which no primary has failed since the verification.
func (c *cutover) approachVerified(ctx context.Context) error {
	source, round := c.forward.Source, func(ctx context.Context) (int64, error) { return c.round(ctx, false) }
	err := c.approach(ctx, source, round)
	for verified := true; err == nil && verified; {
		if verified, err = c.verifyIfDue(ctx); err == nil && verified {
			err = c.closeIn(ctx, source, round)
		}
	}
	return err
}

// verifyIfDue verifies for the first time, or again after a failover, and reports whether it has.
func (c *cutover) verifyIfDue(ctx context.Context) (verified bool, err error) {
	f, due := c.forward, c.verifications == 0
	for i, side := range []*verify.Side{f.Source, f.Target} {
		terms, err := side.PrimaryTerms(ctx, side.Names()...)
		if err != nil {
			return false, err
		}
		if shard, failed := failedOver(side.Shards(), c.terms[i], terms); failed && !due {
			if due = true; c.verifications == mostVerifications {
				return false, fmt.Errorf("primaries keep failing, last that of %s; run this command again once the cluster is stable", shard)
			}
			c.Pace.Note("The primary of %s has failed since it was verified, so it is verified again.", shard)
		}
		c.terms[i] = terms
	}
	if !due {
		return false, nil
	}
	if c.verifications++; c.verifications > 1 { // the survey covers what the replicator has dealt with
		if err := f.CatchUp(ctx); err != nil {
			return false, err
		}
	}
	if err := f.gently(ctx, c.verifyAll); err != nil {
		return false, err
	}
	return true, c.permit(ctx, access.Verify) // a role may have changed while both sides were read
}

func failedOver(shards []stored.Shard, before, now map[stored.Shard]int64) (stored.Shard, bool) {
	for _, shard := range shards {
		if term, known := before[shard]; known && term != now[shard] {
			return shard, true
		}
	}
	return stored.Shard{}, false
}

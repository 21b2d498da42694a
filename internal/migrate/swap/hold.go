package swap

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/migrate/journal"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// Hold takes the journal's lease, cleans up after the last holder, and runs work. However that ends,
// it then cleans up after work in the same way, and gives up the lease. With no work, it only cleans up.
func Hold(ctx context.Context, c Clusters, j *journal.Journal, lease journal.Lease, displaces func(journal.Lease) bool,
	work func(context.Context, *Grant) error,
) error {
	held, err := j.Acquire(ctx, lease, displaces)
	if _, busy := errors.AsType[journal.BusyError](err); err != nil && !busy && len(j.Record().Blocked()) > 0 {
		if ctx.Err() != nil { // whichever request that has cut short
			err = errors.New("interrupted before it had the lease, which another esctl took to move the aliases")
		}
		return stillBlocked(j.Record(), err)
	} else if err != nil {
		return err
	}
	g := newGrant(c.Source, j, working)
	failed := recoverFromOthers(context.WithoutCancel(ctx), c, j) // an interrupt must not keep a block in place
	if failed == nil {
		if work != nil {
			if err = g.reach(held, c); err == nil {
				err = work(held, g)
			}
		}
		failed = g.conclude(context.WithoutCancel(ctx), c)
	}
	released := j.Release(context.WithoutCancel(ctx))
	switch {
	case errors.Is(released, journal.ErrTakenOver) && (err != nil || failed != nil), released != nil && isFencedOff(failed, j.Token()):
		return journal.ErrTakenOver // which explains whatever else went wrong
	case failed != nil && len(j.Record().Blocked()) > 0:
		return stillBlocked(j.Record(), errors.Join(err, failed))
	case failed != nil:
		err = errors.Join(err, fmt.Errorf("cannot clean up; the next command on this plan will: %w", failed))
		if g.swap != nil && !g.swap.Landed() {
			return fmt.Errorf("%w\nWrites are not blocked", err)
		}
		return err
	}
	if g.swap != nil {
		g.swap.dismissGuard()
	}
	if err != nil && g.swap != nil && !g.swap.Landed() {
		return fmt.Errorf("%w\nWrites are not blocked, and %s has not moved", err, j.Record().Alias)
	}
	if errors.Is(released, journal.ErrTakenOver) {
		return nil // after the work was done
	}
	return errors.Join(err, released)
}

// stillBlocked does not wrap cause, so that no caller takes it for a failure after which writes are open.
func stillBlocked(r journal.Record, cause error) error {
	if r.InDoubt() {
		return fmt.Errorf("%s\nWRITES STAY BLOCKED on %s: the cut-over was sent to %s, and only that cluster can say whether it has taken over.\n"+
			"Once it answers, run the cut-over again, or esctl migrate unblock %s with --to-url or --to-context.\n"+
			"If it is gone for good, run: esctl migrate abort PLAN --lost-cluster %s",
			cause.Error(), words.List(r.Blocked(), 3), r.TargetCluster.Name, r.Target, r.TargetCluster.UUID)
	}
	if r.Across() && r.Swap != nil && r.Swap.Next == journal.RolledBack {
		return fmt.Errorf("%s\nWRITES MAY STILL BE BLOCKED on %s on the target's cluster. Once both clusters answer, run: esctl migrate unblock %s with --to-url or --to-context",
			cause.Error(), words.List(r.Blocked(), 3), r.Target)
	}
	if r.Across() {
		return fmt.Errorf("%s\nWRITES MAY STILL BE BLOCKED on %s. Once the error above is fixed, run: esctl migrate unblock %s", cause.Error(), words.List(r.Blocked(), 3), r.Target)
	}
	return fmt.Errorf("%s\nWRITES MAY STILL BE BLOCKED on %s. Once the error above is fixed, run: esctl migrate unblock %s\n"+
		"If you cannot fix it, and no esctl is running, set %s to null on those of these indices that %s still leads to",
		cause.Error(), words.List(r.Blocked(), 3), r.Target, stored.WriteBlockSetting, r.Alias)
}

// recoverFromOthers revokes every earlier lease that may have been in use, and undoes what it left.
func recoverFromOthers(ctx context.Context, c Clusters, j *journal.Journal) error {
	var tokens []string
	for _, token := range j.Record().Unrevoked {
		if token != j.Token() {
			tokens = append(tokens, token+recovering, token+working, token+concluding)
		}
	}
	if err := newGrant(c.Source, j, recovering).settle(ctx, c, tokens); err != nil {
		return err
	}
	j.Note(func(r *journal.Record) { r.Unrevoked = []string{j.Token()} })
	return nil
}

// conclude ends the working grant, and undoes what it left.
func (g *Grant) conclude(ctx context.Context, c Clusters) error {
	unblocks := slices.DeleteFunc(slices.Clone(g.journal.Record().Undo), func(s journal.Step) bool { return !s.Unblocks() })
	var tokens []string
	for _, site := range g.sites() {
		// With no swap sent, none can land, so writers need not wait for the rest, nor depend on it.
		if g.swap != nil && !g.swap.sent {
			_ = site.apply(ctx, unblocks) // settle does it again
		}
		if site.anchor != "" {
			tokens = []string{g.token}
		}
	}
	if err := newGrant(c.Source, g.journal, concluding).settle(ctx, c, tokens); err != nil {
		return err
	}
	g.journal.Note(func(r *journal.Record) { r.Unrevoked = nil })
	return nil
}

// settle revokes grants, after which the swap under way has landed or never will. Only then is it safe
// to apply the undo log, which lets writers back in. Those of the source wait for the target's cluster
// only if the swap has been sent there.
func (g *Grant) settle(ctx context.Context, c Clusters, tokens []string) error {
	if record := g.journal.Record(); len(tokens)+len(record.Undo) == 0 && record.Swap == nil {
		return nil
	}
	aliases, err := g.revoke(ctx, tokens...)
	if err != nil {
		return err
	}
	g.journal.Observe(aliases)
	steps := []func() error{
		func() error { return g.restore(ctx, aliases) },
		func() error { return g.settleTarget(ctx, c, tokens) },
	}
	if g.journal.Record().InDoubt() {
		slices.Reverse(steps)
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	g.journal.Note(func(r *journal.Record) { r.Swap, r.Undo = nil, nil })
	return nil
}

// settleTarget does the same on the target's cluster, if that is another.
func (g *Grant) settleTarget(ctx context.Context, c Clusters, tokens []string) error {
	if err := g.reach(ctx, c); err != nil {
		return TargetError{err}
	}
	for _, remote := range g.sites()[1:] {
		aliases, err := remote.revoke(ctx, tokens...)
		if err == nil {
			g.journal.Observe(aliases)
			g.journal.Note(forgetSending)
			err = remote.restore(ctx, aliases)
		}
		if err != nil {
			return TargetError{err}
		}
	}
	return nil
}

// forgetSending ends the doubt about a swap that has not landed, and now never will.
func forgetSending(r *journal.Record) {
	if r.Swap != nil {
		swap := *r.Swap
		swap.Sent, r.Swap = false, &swap
	}
}

// restore undoes what is left on g's cluster, whose aliases are as a revocation has left them.
func (g *Grant) restore(ctx context.Context, aliases stored.Aliases) error {
	record, claims := g.journal.Record(), g.spentClaims(aliases)
	if !slices.ContainsFunc(record.Undo, g.owns) && record.Swap == nil && len(claims) == 0 {
		return nil
	}
	if err := g.undivert(ctx, record.Swap); err != nil {
		return err
	}
	if err := g.undo(ctx); err != nil {
		return err
	}
	// The claims outlast the undo log, or repeating that could lift a block that another migration has set since.
	// The handles go with them, or a request to lift this block that arrives late could do the same.
	if err := g.open(ctx, stored.AliasChange{Discard: slices.Concat(claims, g.discards(slices.Sorted(maps.Keys(g.handles))...))}, nil); err != nil {
		return err
	}
	clear(g.handles)
	if record.Swap != nil {
		if err := g.DropClones(ctx, record.Swap.Backups); err != nil {
			return err
		}
	}
	if record.Swap != nil && record.Swap.Backup != "" {
		if err := g.dropBackup(ctx, record.Alias, record.Swap.Backup); err != nil {
			return err
		}
	}
	_, err := g.revoke(ctx, g.token)
	return err
}

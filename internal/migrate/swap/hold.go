package swap

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"esctl/internal/migrate/journal"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// Hold takes the journal's lease, cleans up after the last holder, and runs work. However that ends,
// it then cleans up after work in the same way, and gives up the lease.
func Hold(ctx context.Context, c Cluster, j *journal.Journal, lease journal.Lease, displaces func(journal.Lease) bool,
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
	g := newGrant(c, j, working)
	failed := recoverFromOthers(context.WithoutCancel(ctx), c, j) // an interrupt must not keep a block in place
	if failed == nil {
		err = work(held, g)
		failed = g.conclude(context.WithoutCancel(ctx))
	}
	released := j.Release(context.WithoutCancel(ctx))
	switch {
	case errors.Is(released, journal.ErrTakenOver) && (err != nil || failed != nil):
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
	return fmt.Errorf("%s\nWRITES MAY STILL BE BLOCKED on %s. Once that is mended, run: esctl migrate unblock %s\n"+
		"If it cannot be, and no esctl is running, set %s to null on those of them that %s still leads to",
		cause.Error(), words.List(r.Blocked(), 3), r.Target, stored.WriteBlockSetting, r.Alias)
}

// recoverFromOthers revokes every earlier lease that may have been in use, and undoes what it left.
func recoverFromOthers(ctx context.Context, c Cluster, j *journal.Journal) error {
	var tokens []string
	for _, token := range j.Record().Unrevoked {
		if token != j.Token() {
			tokens = append(tokens, token+recovering, token+working, token+concluding)
		}
	}
	if err := newGrant(c, j, recovering).settle(ctx, tokens); err != nil {
		return err
	}
	j.Note(func(r *journal.Record) { r.Unrevoked = []string{j.Token()} })
	return nil
}

// conclude ends the working grant, and undoes what it left.
func (g *Grant) conclude(ctx context.Context) error {
	record := g.journal.Record()
	// With no swap sent, none can land, so writers need not wait for the rest, nor depend on it.
	if g.swap != nil && !g.swap.sent {
		_ = g.apply(ctx, slices.DeleteFunc(slices.Clone(record.Undo), func(s journal.Step) bool { return !s.Unblocks() })) // settle does it again
	}
	var tokens []string
	if g.anchor != "" {
		tokens = []string{g.token}
	}
	if err := newGrant(g.cluster, g.journal, concluding).settle(ctx, tokens); err != nil {
		return err
	}
	g.journal.Note(func(r *journal.Record) { r.Unrevoked = nil })
	return nil
}

// settle revokes grants, after which the swap under way has landed or never will. Only then is it safe
// to apply the undo log, which lets writers back in.
func (g *Grant) settle(ctx context.Context, tokens []string) error {
	if record := g.journal.Record(); len(tokens)+len(record.Undo) == 0 && record.Swap == nil {
		return nil
	}
	aliases, err := revoke(ctx, g.cluster, g.journal, tokens...)
	if err != nil {
		return err
	}
	g.journal.Observe(aliases)
	record := g.journal.Record()
	if len(record.Undo) == 0 && record.Swap == nil {
		return nil
	}
	if err := g.Undo(ctx); err != nil {
		return err
	}
	// The claims outlast the undo log, or repeating that could lift a block that another migration has set since.
	if err := g.open(ctx, stored.AliasChange{Discard: claimsIn(aliases, g.journal)}, nil); err != nil {
		return err
	}
	if record.Swap != nil && record.Swap.Backup != "" {
		if err := g.dropBackup(ctx, record.Alias, record.Swap.Backup); err != nil {
			return err
		}
	}
	g.journal.Note(func(r *journal.Record) { r.Swap = nil })
	_, err = revoke(ctx, g.cluster, g.journal, g.token)
	return err
}

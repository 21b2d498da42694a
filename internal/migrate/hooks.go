package migrate

import (
	"context"
	"errors"
	"fmt"

	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/swap"
)

// Hooks are the user's own steps around a swap. Either may be nil. Both run under the lease.
type Hooks struct {
	// BeforeBlock runs last before writes are blocked. An error stops the swap.
	BeforeBlock func(context.Context) error
	// AfterSwap runs once the aliases have moved, and again at each repeated command until it has succeeded.
	AfterSwap func(context.Context) error
}

// AfterSwapError says that the aliases have moved, but the hook that follows has not succeeded.
type AfterSwapError struct{ Cause error }

func (e AfterSwapError) Error() string {
	return fmt.Sprintf("the aliases have moved, and stay so, but the --after-swap command did not succeed: %v\n"+
		"Repeat this command to run only that again", e.Cause)
}

// beforeBlock runs that hook, while rounds go on.
func (s *swapping) beforeBlock(ctx context.Context, round func(context.Context) error) error {
	s.Pace.Note("Running the --before-block command.")
	return meanwhile(ctx, round, func(ctx context.Context) error {
		s.hookBegan = true
		if err := s.hooks.BeforeBlock(ctx); err != nil {
			return fmt.Errorf("the --before-block command failed: %w", err)
		}
		return nil
	})
}

// afterSwap runs that hook if it is due, whichever process has moved the aliases.
func (m *Migration) afterSwap(ctx context.Context, phase journal.Phase, hooks Hooks) error {
	due := func() bool {
		r := m.record()
		return r.Phase == phase && r.LastSwap != nil && r.LastSwap.Hook != journal.HookDone
	}
	if hooks.AfterSwap == nil {
		return nil
	}
	if !due() {
		m.Pace.Note("The --after-swap command is not run: it has succeeded since the swap, or the migration has moved on.")
		return nil
	}
	err := m.hold(ctx, "an --after-swap command", func(ctx context.Context, _ *swap.Grant) error {
		if !due() {
			return nil
		}
		return m.runAfterSwap(ctx, hooks)
	})
	if err != nil {
		return AfterSwapError{err}
	}
	return nil
}

// runAfterSwap is for the holder of the lease.
func (m *Migration) runAfterSwap(ctx context.Context, hooks Hooks) error {
	m.Pace.Note("Running the --after-swap command.")
	state, err := journal.HookDone, hooks.AfterSwap(ctx)
	if err != nil {
		state = journal.HookDue
	}
	m.journal.Note(func(r *journal.Record) { // which giving up the lease saves
		last := *r.LastSwap
		last.Hook, r.LastSwap = state, &last
	})
	return err
}

// moveWriters runs that hook as soon as the swap has landed on another cluster, since writers are refused until it moves them.
func (s *swapping) moveWriters(ctx context.Context) {
	if s.hookRan = s.Plan.Across() && s.hooks.AfterSwap != nil; s.hookRan {
		if err := s.runAfterSwap(ctx, s.hooks); err != nil {
			s.hookErr = AfterSwapError{err}
		}
	}
}

// finish ends a command that has held the lease. It runs the second hook, or says that the first is left standing.
func (s *swapping) finish(ctx context.Context, phase journal.Phase, err error) error {
	landed := s.swap != nil && s.swap.Landed()
	if err != nil && !landed {
		if s.hookBegan {
			s.Pace.Note("The --before-block command was run, and --after-swap was not. Repeat this command, which runs --before-block again. " +
				"Or check esctl migrate status, and undo by hand what --before-block did, such as pausing a consumer.")
		}
		return err
	}
	if s.hookRan {
		return errors.Join(s.outcome(ctx, err), s.hookErr)
	}
	return errors.Join(s.outcome(ctx, err), s.afterSwap(ctx, phase, s.hooks))
}

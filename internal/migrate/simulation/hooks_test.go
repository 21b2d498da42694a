package simulation

import (
	"context"
	"errors"
	"time"

	"esctl/internal/migrate"
	"esctl/internal/migrate/journal"
	"esctl/internal/parallel"
)

// hooks are the user's commands. They may outlast a lease, and in an unlucky process they may fail.
func (s *schedule) hooks(p *process) migrate.Hooks {
	run := func(ctx context.Context) error {
		if err := parallel.Sleep(ctx, time.Duration(s.roll(4)/3*s.roll(int(2*lease/time.Millisecond)))*time.Millisecond); err != nil {
			return err
		}
		if p.unlucky && s.roll(8) == 0 {
			return errors.New("the user's command failed")
		}
		return nil
	}
	hooks, first := migrate.Hooks{}, true
	if s.roll(3) == 0 {
		hooks.BeforeBlock = run
	}
	hooks.AfterSwap = func(ctx context.Context) error {
		s.locked(func() {
			if !first || s.happened["swap landed"] == 0 {
				s.fail("%s runs --after-swap twice, or before any swap", p.name)
			}
			if first = false; !p.flushed { // as it would have before a block of its own
				s.happened["after-swap made up for"]++
			}
		})
		return run(ctx)
	}
	return hooks
}

// checkAfterSwapHasRun holds once a cut-over has succeeded.
func (s *schedule) checkAfterSwapHasRun(o operator) {
	j, err := journal.Open(context.Background(), s.observer(), migrate.KeyOf(o.plan))
	if last := j.Record().LastSwap; err != nil || last == nil || last.Hook != journal.HookDone {
		s.fail("the cut-over has succeeded, but its --after-swap has not: %+v, %v", last, err)
	}
}

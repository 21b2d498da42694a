package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"esctl/internal/migrate"
	"esctl/internal/migrate/guard"
	"esctl/internal/migrate/hook"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/swap"
	"esctl/internal/render"
	"esctl/internal/view"
	"esctl/internal/words"
)

// openedSeries is what a command works with if its plan merges dated indices.
type openedSeries struct {
	*migrate.Series
	app      *app
	format   render.Format
	progress *render.Progress
}

// notForSeries are the flags that mean nothing for a plan with periods, and why.
var notForSeries = map[string]string{
	"follow": "its indices take few writes, and the cut-over catches up with those",
	"reads":  "it has no read alias",
	"warm":   "its searches do not change; use esctl cache warm afterwards",
	"into":   "a new document goes to the old index of its date",
}

func (a *app) onSeries(cmd *cobra.Command, p *plan.Series, options migrationOptions) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if why := notForSeries[flag.Name]; why != "" && p.Moves != nil {
			err = fmt.Errorf("the moves of a tenant plan are made one after another, and take no --%s", flag.Name)
		} else if why != "" {
			err = fmt.Errorf("a plan that merges by %s takes no --%s: %s", p.MergeBy, flag.Name, why)
		}
	})
	if err != nil {
		return err
	}
	ends, err := a.connectEnds(cmd.Context(), p.Steps()[0])
	if err != nil {
		return err
	}
	p.Accepting(options.accept)
	s := openedSeries{app: a, format: options.format, progress: render.NewProgress(a.stderr, a.now)}
	defer s.progress.Clear()
	options.Report = s.progress
	s.Series = &migrate.Series{Env: migrate.On(ends, options.Options), Plan: p, Path: options.planPath, GuardOf: func(p *plan.Plan) swap.Guard {
		return guard.Starter(ends, migrate.KeyOf(p), options.Lease, "migrate", "guard")
	}}
	return options.series(s, cmd.Context())
}

// showPeriods prints the outcomes, and then fails if any period has.
func showPeriods[T any](s openedSeries, all migrate.Outcomes[T], halted error, show func(*render.Page, migrate.Outcomes[T])) error {
	if s.progress.Clear(); halted != nil {
		return halted
	}
	return cmp.Or(render.Print(s.app.stdout, s.format, all, show), all.Err())
}

func failedIf(found bool) error {
	if found {
		return errFailed
	}
	return nil
}

func (s openedSeries) run(ctx context.Context) error {
	all, err := s.Run(ctx)
	refuses := slices.ContainsFunc(all.Done(), func(c migrate.Copy) bool { return c.Rejected > 0 })
	return cmp.Or(showPeriods(s, all, err, view.SeriesCopy(s.Path)), failedIf(refuses))
}

func (s openedSeries) status(ctx context.Context) error {
	all, err := s.Status(ctx)
	return cmp.Or(showPeriods(s, all, err, view.SeriesStatus(s.Path)), failedIf(slices.ContainsFunc(all.Done(), migrate.Status.Troubled)))
}

func (s openedSeries) verify(ctx context.Context) error {
	all, err := s.Verify(ctx)
	differs := slices.ContainsFunc(all.Done(), func(v *migrate.Verification) bool { return !v.Equal() })
	return cmp.Or(showPeriods(s, all, err, view.SeriesVerification(s.Path)), failedIf(differs))
}

func (s openedSeries) hooks(h swapHooks, command string, p *plan.Plan) migrate.Hooks {
	return h.In(hook.Setting{Command: command, Plan: p, PlanPath: s.Path, Output: s.app.stderr.Out})
}

func (s openedSeries) cutover(ctx context.Context, options migrateCutoverOptions) error {
	preview, err := s.PreviewCutover(ctx)
	if err != nil || len(preview.Done()) == 0 && preview.Err() != nil {
		return cmp.Or(err, preview.Err())
	}
	if due := slices.DeleteFunc(preview.Done(), func(swap migrate.Swap) bool { return swap.AlreadyDone }); len(due) > 0 || preview.Err() != nil {
		show, question := view.BeforeSeriesCutover(options.cutover.MaxBlock), "Merge the periods of "
		if preview.OfMoves {
			show, question = view.BeforeMoves, "Move these tenants of "
		}
		if len(due) > 0 {
			if err := render.Print(s.app.stderr, render.Table, due, show); err != nil {
				return err
			}
		}
		if err := s.app.confirm(ctx, options.yes, question+s.Plan.Pattern+"?"); err != nil {
			return err
		}
	}
	all, err := s.Cutover(ctx, func(p *plan.Plan) migrate.CutoverOptions {
		options.cutover.Hooks, options.cutover.MaxBlock = s.hooks(options.hooks, "cutover", p), options.maxBlockOf(p)
		return options.cutover
	})
	late := slices.ContainsFunc(all.Done(), func(swap migrate.Swap) bool { return unswept(swap.Stragglers) != nil })
	return cmp.Or(showPeriods(s, all, err, view.SeriesCutover(s.Path)), failedIf(late))
}

func (s openedSeries) rollback(ctx context.Context, options migrateRollbackOptions) error {
	if err := s.app.confirm(ctx, options.yes, "Point the names of "+s.Plan.Pattern+" back at their old indices?"); err != nil {
		return err
	}
	all, err := s.Rollback(ctx, func(p *plan.Plan) migrate.RollbackOptions {
		options.rollback.Hooks = s.hooks(options.hooks, "rollback", p)
		return options.rollback
	})
	if err == nil && all.AllSkipped() {
		return errors.New("there has been no cut-over to roll back; to give the migration up, use esctl migrate abort")
	}
	return showPeriods(s, all, err, view.SeriesRollback(s.Path))
}

func (s openedSeries) cleanup(ctx context.Context, yes bool) error {
	return s.remove(ctx, yes, s.Cleanup, "Cleaned up", view.CleanupQuestion,
		"the old indices are serving, so there is nothing to clean up; cut over first, or give up with esctl migrate abort")
}

func (s openedSeries) abort(ctx context.Context, yes bool) error {
	return s.remove(ctx, yes, s.Abort, "Aborted", func(doomed migrate.Removed) string {
		if doomed.Revived != nil && doomed.Deleted != nil {
			return view.AbortQuestion(doomed) + " That also deletes " + words.List(doomed.Deleted, 3) + "."
		}
		return view.AbortQuestion(doomed)
	}, "everything has been cut over, so nothing is deleted; to go back, use esctl migrate rollback")
}

// remove asks one question for all periods before it deletes anything.
func (s openedSeries) remove(ctx context.Context, yes bool, do func(context.Context, bool) (migrate.Outcomes[migrate.Removed], error),
	done string, question func(migrate.Removed) string, noneApplies string,
) error {
	preview, err := do(ctx, true)
	switch {
	case err == nil && preview.AllSkipped():
		return errors.New(noneApplies)
	case err != nil || len(preview.Done()) == 0:
		return cmp.Or(err, preview.Err())
	}
	var doomed migrate.Removed
	for _, one := range preview.Done() {
		doomed.Deleted, doomed.Revived, doomed.Lost = append(doomed.Deleted, one.Deleted...), append(doomed.Revived, one.Revived...), doomed.Lost+one.Lost
		doomed.Pools, doomed.Docs = slices.Compact(append(doomed.Pools, one.Pools...)), doomed.Docs+one.Docs
	}
	if err := s.app.confirm(ctx, yes || len(doomed.Deleted)+len(doomed.Revived)+len(doomed.Pools) == 0, question(doomed)); err != nil {
		return err
	}
	all, err := do(ctx, false)
	return showPeriods(s, all, err, view.SeriesRemoved(done))
}

func (a *app) pauseSeries(ctx context.Context, series *migrate.Series, options migratePauseOptions) error {
	s := openedSeries{series, a, options.format, render.NewProgress(a.stderr, a.now)}
	all, err := s.SetPaused(ctx, options.paused)
	if err == nil && all.AllSkipped() {
		return errors.New("no period of this plan is under way; see esctl migrate status")
	}
	return showPeriods(s, all, err, view.SeriesPaused(either(options.paused, "Paused", "Resumed")))
}

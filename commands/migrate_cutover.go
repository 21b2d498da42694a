package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"esctl/internal/migrate"
	"esctl/internal/migrate/gate"
	"esctl/internal/migrate/plan"
	"esctl/internal/render"
	"esctl/internal/view"
	"esctl/internal/workload/cache"
)

// defaultCutoverWarmTop is lower than cache warm's, as each search is sent seven times.
const defaultCutoverWarmTop = 50

// cutoverWarming is --warm and its options.
type cutoverWarming struct {
	logs []string
	cache.WarmOptions
}

func (w *cutoverWarming) addFlags(cmd *cobra.Command) {
	// The request cache rarely outlives the last catch-up, so the caches that do are filled too.
	w.WarmOptions = cache.WarmOptions{Top: defaultCutoverWarmTop, Rate: defaultWarmRate, Deep: true}
	cmd.Flags().StringArrayVar(&w.logs, "warm", nil, "warm the target with the popular searches in this `log`, rewritten; repeat for more")
	addParsedFlag(cmd, &w.Top, "warm-top", "warm with the `N` most frequent searches", between(1, mostWarmed))
	addParsedFlag(cmd, &w.Rate, "warm-rate", "the most warming `requests` a second", parseSearchRate)
}

type migrateCutoverOptions struct {
	migrationOptions
	cutover migrate.CutoverOptions
	warming cutoverWarming
	overlap int
	hooks   swapHooks
	reads   bool
	yes     bool

	maxBlockOf func(*plan.Plan) time.Duration
}

func newMigrateCutover(a *app) *cobra.Command {
	var options migrateCutoverOptions
	cmd := &cobra.Command{
		Use:   "cutover PLAN",
		Short: "Verify everything, block writes for a moment, and swap the aliases",
		Long: `Catch up, verify every document and compare the plan's queries. Then block writes to the source, apply
and verify the last few, and point the aliases at the target in one step.
The old indices stay, write-blocked. A document that this machine has read before, and that has not
changed, is verified by its remembered hash.

Past --max-block, on any error or on Ctrl-C, the block is lifted and the aliases stay as they are.

If the plan moves one tenant, its pool stays open, --max-block defaults to 0.8s, and late writes are swept afterwards.

With --reads, only the plan's read alias moves, and no write is blocked. "esctl migrate run --follow"
must be running, and goes on.`,
		Example: `  esctl migrate cutover plan.yaml
  esctl migrate cutover plan.yaml --yes --max-block 2s
  esctl migrate cutover plan.yaml --reads
  esctl migrate cutover plan.yaml --before-block './consumer pause' --after-swap './consumer resume'`,
	}
	addMaxBlockFlag(cmd, &options.cutover.MaxBlock)
	options.maxBlockOf = func(p *plan.Plan) time.Duration {
		return either(cmd.Flags().Changed("max-block"), options.cutover.MaxBlock, migrate.DefaultMaxBlockOf(p))
	}
	cmd.Flags().StringVar(&options.cutover.AcceptLosses, "accept-losses", "", "cut over without the documents that the target refused; esctl prints the `token` for them")
	cmd.Flags().BoolVar(&options.reads, "reads", false, "move only the plan's read alias, while a follower keeps the target in step")
	options.hooks.addFlags(cmd)
	options.warming.addFlags(cmd)
	addMinOverlapFlag(cmd, &options.overlap)
	addYesFlag(cmd, &options.yes)
	addAcceptFlag(cmd, &options.accept)
	options.addLoadFlags(cmd)
	options.addFullSpeedFlag(cmd)
	options.addLeaseFlag(cmd)
	options.series = func(s openedSeries, ctx context.Context) error { return s.cutover(ctx, options) }
	return migrationCommand(a, cmd, &options.migrationOptions, func(ctx context.Context, m openedMigration) error {
		options.cutover.MaxBlock = options.maxBlockOf(m.Plan)
		if options.reads {
			return runMigrateCutoverReads(ctx, a, options, m)
		}
		return runMigrateCutover(ctx, a, options, m)
	})
}

func runMigrateCutover(ctx context.Context, a *app, options migrateCutoverOptions, m openedMigration) error {
	preview, err := m.PreviewCutover(ctx)
	if err != nil {
		return err
	}
	var outlook migrate.Outlook
	if !preview.AlreadyDone {
		if options.cutover.Checks, err = options.checks(ctx, a, m); err != nil {
			return err
		}
		// Counting takes a second, which is wasted if nobody is asked and no reader could have moved.
		if outlook, err = m.Outlook(ctx, either(options.yes && m.Plan.ReadAlias == "", 0, migrate.DefaultSample)); err != nil {
			return err
		}
		if err := render.Print(a.stderr, render.Table, preview, view.BeforeCutover(m.Plan, options.cutover.MaxBlock, outlook)); err != nil {
			return err
		}
		if err := a.confirm(ctx, options.yes, fmt.Sprintf("Point %s at %s?", m.Plan.Alias, m.Plan.TargetLabel())); err != nil {
			return err
		}
	}
	options.cutover.Hooks = options.hooks.in(a, "cutover", options.planPath, m)
	result, err := m.Cutover(ctx, options.cutover)
	m.progress.Clear()
	if hasMoved(err) && result.To != nil {
		return cmp.Or(err, render.Print(a.stdout, options.format, result, view.Cutover(options.planPath)), unswept(result.Stragglers))
	}
	if outlook.ReadAlias != "" && !outlook.Following {
		m.progress.Note("The readers of %s see no new writes until a follower runs again.", outlook.ReadAlias)
	}
	return explainStop(a, options, m, m.Plan.Alias, err)
}

// explainStop shows the differences that have kept alias from moving, if err is those.
func explainStop(a *app, options migrateCutoverOptions, m openedMigration, alias string, err error) error {
	const stopped = "There was no cut-over: %s has not moved, and writes are not blocked."
	if verification, differs := errors.AsType[*migrate.Verification](err); differs {
		m.progress.Note(stopped, alias)
		return printVerification(a, options.migrationOptions, verification)
	}
	if disagreement, differs := errors.AsType[gate.Disagreement](err); differs {
		m.progress.Note(stopped, alias)
		return printComparison(a, options.format, disagreement.Report)
	}
	return err
}

// checks warm the target last of all, as a catch-up would undo some of that.
func (o migrateCutoverOptions) checks(ctx context.Context, a *app, m openedMigration) (checks []migrate.Check, err error) {
	if len(m.Plan.Queries) > 0 {
		check, err := gate.Searches(ctx, m.ends, m.Plan, o.planPath, defaultLoggedSearches, o.overlap, m.progress)
		if err != nil {
			return nil, err
		}
		checks = append(checks, check)
	}
	if len(o.warming.logs) == 0 {
		return checks, nil
	}
	check, err := gate.Warm(ctx, m.ends.To, m.Plan, o.warming.logs, a.stdin, o.warming.WarmOptions, m.progress)
	return append(checks, check), err
}

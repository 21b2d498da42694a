package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"esctl/internal/cluster"
	"esctl/internal/dated"
	"esctl/internal/input"
	"esctl/internal/migrate"
	"esctl/internal/migrate/access"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/plan"
	"esctl/internal/render"
	"esctl/internal/view"
)

// mergeOptions are --merge-by and --date-order.
type mergeOptions struct {
	by    dated.Unit
	order dated.Order
}

func (o *mergeOptions) addFlags(cmd *cobra.Command) {
	addChoiceFlag(cmd, &o.by, "merge-by", "", "merge dated indices into one for each `period`", dated.Units...)
	addChoiceFlag(cmd, &o.order, "date-order", "", "the `order` of year, month and day, where names leave it open", dated.Orders...)
	*o = mergeOptions{} // neither has a default
	cmd.Flags().Lookup("merge-by").DefValue, cmd.Flags().Lookup("date-order").DefValue = "", ""
}

// ofMerging are the flags of migrate plan that go with --merge-by. Any other is refused, so that a new one is never ignored.
var ofMerging = []string{"merge-by", "date-order", "out", "shards", "replicas", "accept", "no-nest", "preset", "config", "output"}

func checkMergeFlags(cmd *cobra.Command, options migratePlanOptions) (err error) {
	switch {
	case options.merge.by == "":
		return errors.New("--date-order is for --merge-by")
	case options.out == input.Stdin:
		return errors.New("--out must name a file, because a cache is kept beside it")
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(ofMerging, flag.Name) && cmd.Root().PersistentFlags().Lookup(flag.Name) == nil {
			err = fmt.Errorf("--merge-by takes no --%s: it names the new indices itself, and keeps their shape, because a pattern searches them together with the indices that are not merged", flag.Name)
		}
	})
	return err
}

func runMigratePlanSeries(cmd *cobra.Command, a *app, options migratePlanOptions) error {
	ctx := cmd.Context()
	if err := checkMergeFlags(cmd, options); err != nil {
		return err
	}
	if err := checkReplaceable(ctx, a, options.out); err != nil {
		return err
	}
	_, preset, err := options.tuning.load()
	if err != nil {
		return err
	}
	client, err := a.connect(ctx)
	if err != nil {
		return err
	}
	if err := access.Check(ctx, client, access.For(access.Plan, access.Names{Source: options.request.Source})); err != nil {
		return err
	}
	options.request.Limits, options.request.Finders = preset.SeriesLimits(), migrate.Finders(cluster.Alone(client))
	proposal, err := plan.BuildSeries(ctx, client, plan.SeriesRequest{Request: options.request, MergeBy: options.merge.by, Order: options.merge.order, Now: a.now()})
	if err == nil && len(proposal.Periods) > 0 {
		proposal.File, err = options.out, proposal.Plan.Save(options.out)
	}
	if err != nil {
		return err
	}
	if err := render.Print(a.stdout, options.format, proposal, view.SeriesProposal); err != nil {
		return err
	}
	return failedIf(proposal.Differences.Err(behaviour.Planning) != nil)
}

func checkSeriesReplaceable(ctx context.Context, a *app, existing *plan.Series, path string) error {
	env, err := a.migrationEnv(ctx, migrate.Options{})
	if err != nil {
		return err
	}
	switch begun, err := (&migrate.Series{Env: env, Plan: existing, Path: path}).Begun(ctx); {
	case err != nil:
		return fmt.Errorf("%s may belong to a migration that has begun: %w\nDelete it, or choose another --out", path, err)
	case begun:
		return fmt.Errorf("%s belongs to a migration that has begun; clean it up or abort it, or choose another --out", path)
	}
	return nil
}

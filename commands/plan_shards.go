package commands

import (
	"cmp"
	"context"
	"errors"

	"esctl/internal/stored"

	"github.com/spf13/cobra"

	"esctl/internal/capture"
	"esctl/internal/cluster"
	"esctl/internal/render"
	"esctl/internal/runbook"
	"esctl/internal/shardplan"
	"esctl/internal/sizing"
	"esctl/internal/view"
)

type planShardsOptions struct {
	planOptions
	goal   shardplan.Goal
	target string
	from   string
	all    bool
}

func newPlanShards(a *app) *cobra.Command {
	var o planShardsOptions
	cmd := &cobra.Command{
		Use:   "shards [TARGET]",
		Short: "Recommend shards and replicas, and the cheapest way to get there",
		Long: `Recommend shards and replicas, with the reasons, and check that they fit the cluster.

With --size or --docs it plans a new index, and with --daily and --retention a data stream;
neither needs a cluster. Otherwise it measures TARGET, or every index, and picks the cheapest
route: nothing, shrink, split or migrate. For the last three it prints the migration to run.
It exits 1 if the plan does not fit.`,
		Example: `  esctl plan shards --size 410gb --nodes 6
  esctl plan shards products --growth 50%
  esctl plan shards products -o shell > resize.sh
  esctl plan shards --daily 200gb --retention 30d --nodes 6 --disk 4tb
  esctl plan shards --from capture.json`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.target = optional(args)
			return a.planShards(cmd.Context(), o)
		},
	}
	addParsedFlag(cmd, &o.goal.Bytes, "size", "`size` of the primaries, such as 410gb", parseSize)
	addParsedFlag(cmd, &o.goal.Docs, "docs", "`number` of documents, nested ones included, such as 16m", parseDocs)
	addParsedFlag(cmd, &o.goal.DailyBytes, "daily", "`size` that the primaries gain each day", parseSize)
	addParsedFlag(cmd, &o.goal.DailyDocs, "daily-docs", "`number` of documents each day", parseDocs)
	addParsedFlag(cmd, &o.goal.RetentionDays, "retention", "`time` to keep time-based data, such as 30d", parseDays)
	cmd.Flags().StringVar(&o.name, "name", "", "`name` of the new index or data stream")
	addFromFlag(cmd, &o.from)
	addAllFlag(cmd, &o.all)
	o.addFlags(cmd)
	return cmd
}

// describesNew reports whether the flags alone say what to plan.
func (o planShardsOptions) describesNew() bool {
	return o.target == "" && o.goal.Bytes+o.goal.Docs+o.goal.DailyBytes > 0
}

func (o planShardsOptions) check() error {
	switch g := o.goal; {
	case g.Bytes+g.Docs > 0 && g.DailyBytes+g.DailyDocs+int64(g.RetentionDays) > 0:
		return errors.New("--size and --docs plan one index, --daily and --retention a series; pass one kind")
	case g.DailyDocs > 0 && g.DailyBytes == 0:
		return errors.New("--daily-docs needs --daily")
	case o.describesNew() && g.DailyBytes > 0 && g.RetentionDays == 0:
		return errors.New("--daily needs --retention")
	case o.describesNew() && o.from != "":
		return errors.New("name the TARGET in the capture that these sizes are for")
	case o.name != "" && !o.describesNew():
		return errors.New("--name is for a new index; it needs --size or --daily, and no TARGET")
	case float64(g.Bytes+g.DailyBytes)*float64(max(g.RetentionDays, 1))*(1+o.growth) > float64(sizing.MostBytes):
		return errors.New("that is more data than the limit of 100 PB; check the units of the sizes and the retention")
	case o.name != "":
		return runbook.CheckName(o.name)
	}
	return nil
}

func (a *app) planShards(ctx context.Context, o planShardsOptions) error {
	_, preset, err := o.tuning.load()
	if err = cmp.Or(err, o.check()); err != nil {
		return err
	}
	var facts shardplan.Facts
	var client *cluster.Client
	if !o.describesNew() {
		if o.from == "" && o.target == "" && !a.namesCluster() {
			return errors.New("nothing to plan; pass --size, or --daily and --retention, or name a cluster with --url or --from")
		}
		if facts, client, err = a.readPlanFacts(ctx, o.from, capture.Options{Target: o.target, All: o.all, Templates: o.wantsRequests()}); err != nil {
			return err
		}
	}
	goal := o.goal
	goal.Name, goal.Engine, goal.Limits = cmp.Or(o.name, "new-index"), o.engineOf(facts.State), preset.Shards
	goal.Hardware, goal.Growth, goal.Replicas = o.hardware, o.growth, o.replicas
	goal.SeriesLimits = either(o.tuning.preset != "", preset.Shards, preset.SeriesLimits())
	if goal.DailyBytes > 0 {
		goal.Name = cmp.Or(o.name, "new-stream")
	}
	result, err := shardplan.Make(goal, facts)
	if err == nil && client != nil {
		result, err = shardplan.ConfirmSplits(ctx, client, goal, facts, result)
	}
	if err != nil {
		return err
	}
	if !o.wantsRequests() {
		return cmp.Or(render.Print(a.stdout, o.format, result, view.ShardPlan), checkFit(result.Fit))
	}

	var definitions map[string]stored.Index
	if client != nil {
		if definitions, err = shardplan.ReadDefinitions(ctx, client, result); err != nil {
			return err
		}
	}
	steps, err := result.Steps(goal, facts.State, definitions)
	if err != nil {
		return err
	}
	return cmp.Or(a.printSteps(o.format, steps, result.Fit), checkFit(result.Fit))
}

// readPlanFacts reads a capture, or the live cluster, whose client it then returns too.
func (a *app) readPlanFacts(ctx context.Context, from string, options capture.Options) (facts shardplan.Facts, client *cluster.Client, err error) {
	if facts.State, err = a.readState(ctx, from, options); err != nil || from != "" {
		return facts, nil, err
	}
	if client, err = a.connect(ctx); err == nil {
		facts.AllShards, _ = client.ShardCount(ctx) // the plan notes it if this is refused
	}
	return facts, client, err
}

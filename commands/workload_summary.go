package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"esctl/internal/stored"

	"github.com/spf13/cobra"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/lint"
	"esctl/internal/render"
	"esctl/internal/searchfile"
	"esctl/internal/view"
	"esctl/internal/workload"
	"esctl/internal/workload/summary"
)

// How many shapes are listed unless --top says otherwise.
const (
	shapesForPeople   = 10
	shapesForMachines = 1000
)

// slowLogThreshold is high enough that a busy cluster does not log most of its traffic.
const slowLogThreshold = 200 * time.Millisecond

type workloadSummaryOptions struct {
	top     int
	order   summary.Order
	mapping string
	target  string
	tuning  tuning
	failOn  failOn
	format  render.Format
}

func newWorkloadSummary(a *app) *cobra.Command {
	var o workloadSummaryOptions
	cmd := &cobra.Command{
		Use:   "summary [LOG...]",
		Short: "Rank the shapes of search in a log by the time they take",
		Long: `Group a log's searches by shape, and rank the shapes by total time. A shape is a search without its values.
Give the logs of all nodes together, so that a search that many shards logged counts once.
With a mapping, it also lists the fields in use, which you can pass to migrate plan --keep.
Indexing slow logs are ranked by index. Without a log, it prints the settings that turn one on and off.` + logHelp,
		Example: `  esctl workload summary /var/log/elasticsearch
  esctl workload summary slow.log --sort p95 --top 20
  esctl workload summary queries.ndjson --target products -o json | jq -r .fields.keep`,
		Args:    arguments(0, math.MaxInt),
		PreRunE: exclusive("mapping", "target"),
		RunE:    func(cmd *cobra.Command, logs []string) error { return o.run(cmd.Context(), a, logs) },
	}
	addParsedFlag(cmd, &o.top, "top", "list the first `N` shapes (default 10, or 1000 as JSON or YAML)", between(1, 1_000_000))
	addChoiceFlag(cmd, &o.order, "sort", "", "rank by this `measure`", summary.ByTotal, summary.ByShardTime, summary.ByCount, summary.ByP95)
	cmd.Flags().StringVar(&o.mapping, "mapping", "", "read the mapping from this `file`: a mapping, a template or a saved reply")
	cmd.Flags().StringVar(&o.target, "target", "", "read the mapping of this `index` or alias from the cluster")
	o.tuning.addFlags(cmd)
	addFailOnFlag(cmd, &o.failOn)
	addOutputFlag(cmd, &o.format)
	return cmd
}

func (o workloadSummaryOptions) run(ctx context.Context, a *app, logs []string) error {
	if len(logs) == 0 {
		return o.explainNoLog(a, errors.New("name a log, or a folder of logs"))
	}
	settings, preset, err := o.tuning.load()
	if err != nil {
		return err
	}
	options := summary.Options{Preset: preset, Top: cmp.Or(o.top, shapesForPeople), Order: o.order, Live: o.target != ""}
	if o.format == render.JSON || o.format == render.YAML {
		options.Top = cmp.Or(o.top, shapesForMachines)
	}
	if options.Mappings, err = o.readMappings(ctx, a); err != nil {
		return err
	}
	digest := summary.NewDigest()
	tally, err := searchfile.StreamTo(ctx, logs, a.stdin, workload.Visitor{Search: digest.Add, Write: digest.AddWrite})
	if errors.Is(err, workload.ErrNoSearches) && tally.Unreadable == 0 {
		return o.explainNoLog(a, err)
	} else if err != nil {
		return err
	}
	report := digest.Report(tally, options)
	report.Findings, _ = settings.Filter(report.Findings)
	for i := range report.Shapes {
		report.Shapes[i].Findings, _ = settings.Filter(report.Shapes[i].Findings)
	}
	if err := render.Print(a.stdout, o.format, report, view.WorkloadSummary); err != nil {
		return err
	}
	return o.failOn.check(report.Findings)
}

// explainNoLog prints how to get a log, and fails with why.
func (o workloadSummaryOptions) explainNoLog(a *app, why error) error {
	return errors.Join(why, render.Print(a.stdout, o.format, workload.NewSlowLogSwitch(o.target, slowLogThreshold), view.SlowLogSwitch))
}

func (o workloadSummaryOptions) readMappings(ctx context.Context, a *app) (map[string]*jsontree.Node, error) {
	if o.mapping != "" {
		return lint.ReadMappings(ctx, o.mapping, a.stdin)
	}
	if o.target == "" {
		return nil, nil
	}
	client, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	indices, err := existingIndices(ctx, client, o.target)
	mappings := map[string]*jsontree.Node{}
	for name, index := range indices {
		mappings[name] = index.Mappings
	}
	return mappings, err
}

// existingIndices is client.Indices for a target that must match something.
func existingIndices(ctx context.Context, client *cluster.Client, target string) (map[string]stored.Index, error) {
	indices, err := client.Indices(ctx, target)
	if err == nil && len(indices) == 0 {
		err = fmt.Errorf("no index matches %q", target)
	}
	return indices, err
}

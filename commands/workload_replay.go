package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"esctl/internal/cluster"
	"esctl/internal/render"
	"esctl/internal/searchfile"
	"esctl/internal/view"
	"esctl/internal/words"
	"esctl/internal/workload/replay"
)

// The defaults are gentle, as the cluster may be in trouble already.
const (
	defaultReplayRate     = 10
	defaultReplayInFlight = 64
	defaultReplayDuration = time.Minute
)

type workloadReplayOptions struct {
	rate        float64
	concurrency int
	count       int
	duration    time.Duration
	budgets     []string
	target      string
	noCache     bool
	format      render.Format
}

func newWorkloadReplay(a *app) *cobra.Command {
	var o workloadReplayOptions
	cmd := &cobra.Command{
		Use:   "replay LOG...",
		Short: "Replay a log's searches, and check their latency against a budget",
		Long: `Send a log's searches to the cluster, in order, and measure their latency. It only ever searches.

By default it sends each search once, 10 a second, for at most a minute. With --count or
--duration it starts the log again as needed. At a set rate a search is timed from when it was
due, so a stall counts against every search that it delays.

It exits 1 if a budget is missed, or if searches fail and no errors budget allows it.` + logHelp,
		Example: `  esctl workload replay queries.ndjson --rate 200 --duration 1m --budget p95=50ms
  esctl workload replay slow.log --target products --concurrency 8 --count 5000
  esctl workload replay queries.ndjson --budget p99=200ms,errors=0.1%`,
		Args: arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, logs []string) error { return o.run(cmd.Context(), a, logs) },
	}
	addParsedFlag(cmd, &o.rate, "rate", "`searches` a second (default 10, unless --concurrency is set)", parseSearchRate)
	addParsedFlag(cmd, &o.concurrency, "concurrency", "keep this many `searches` in flight; with --rate it is an upper limit (default 64)", between(1, 10_000))
	addParsedFlag(cmd, &o.count, "count", "stop after this many `searches`", between(1, 1_000_000_000))
	addParsedFlag(cmd, &o.duration, "duration", "stop sending after this `time`, such as 30s", durationUpTo(longestWait))
	cmd.Flags().StringSliceVar(&o.budgets, "budget", nil, "`limits` such as p95=50ms, mean=20ms, max=1s or errors=0.1%")
	addLogTargetFlag(cmd, &o.target)
	cmd.Flags().BoolVar(&o.noCache, "no-cache", false, "bypass the request cache")
	addOutputFlag(cmd, &o.format)
	return cmd
}

func addLogTargetFlag(cmd *cobra.Command, target *string) {
	cmd.Flags().StringVar(target, "target", "", "search this `index` or alias, not the ones in the log")
}

func (o workloadReplayOptions) load() replay.Load {
	load := replay.Load{Rate: o.rate, Concurrency: cmp.Or(o.concurrency, defaultReplayInFlight), Count: int64(o.count), Duration: o.duration}
	if o.rate == 0 && o.concurrency == 0 {
		load.Rate = defaultReplayRate
	}
	if o.count == 0 && o.duration == 0 {
		load.Duration = defaultReplayDuration
	}
	return load
}

func (o workloadReplayOptions) run(ctx context.Context, a *app, logs []string) (err error) {
	budgets := make([]replay.Budget, len(o.budgets))
	for i, text := range o.budgets {
		if budgets[i], err = replay.ParseBudget(text); err != nil {
			return err
		}
	}
	load := o.load()
	script := &replay.Script{Target: o.target, NoCache: o.noCache, Most: load.Planned()}
	tally, err := searchfile.Stream(ctx, logs, a.stdin, script.Add)
	if err != nil {
		return err
	}
	if o.count == 0 && o.duration == 0 {
		load.Count = script.Len()
	}
	client, err := a.connect(ctx)
	if err != nil {
		return err
	}
	if script.Full {
		a.stderr.Line("Only the first %s fit in memory; they repeat as needed.", words.Count(script.Len(), "search"))
	}
	if o.target == "" && tally.ShardLines > 0 {
		a.stderr.Line("A slow log names only the indices whose shards were slow; --target searches their alias instead.")
	}
	progress, planned := render.NewProgress(a.stderr, a.now), load.Planned()
	started := a.now()
	measured, err := replay.Run(ctx, client.WithRetry(cluster.Retry{}), script, load, func(sent int64) {
		expected := int64(float64(sent) * load.Duration.Seconds() / max(a.now().Sub(started).Seconds(), 1e-3))
		progress.Advance("replaying", sent, cmp.Or(planned, expected))
	})
	progress.Clear()
	if err != nil {
		return err
	}
	result := measured.Judge(budgets)
	result.Skipped, result.Log = script.Skipped, tally
	if err := render.Print(a.stdout, o.format, result, view.Replay); err != nil {
		return err
	}
	switch {
	case result.Interrupted:
		return errors.New("interrupted, so the budgets were not checked")
	case result.Errors > 0 && result.Errors == result.Sent:
		return fmt.Errorf("every search failed: %s", result.Failures[0].Message)
	case !result.Passed:
		return errFailed
	}
	return nil
}

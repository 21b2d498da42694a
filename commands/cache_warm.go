package commands

import (
	"context"
	"math"

	"github.com/spf13/cobra"

	"esctl/internal/render"
	"esctl/internal/searchfile"
	"esctl/internal/view"
	"esctl/internal/workload"
	"esctl/internal/workload/cache"
)

const (
	defaultWarmTop  = 100
	defaultWarmRate = 20
	mostWarmed      = 50_000
)

type cacheWarmOptions struct {
	cache.WarmOptions
	target string
	format render.Format
}

func newCacheWarm(a *app) *cobra.Command {
	o := cacheWarmOptions{WarmOptions: cache.WarmOptions{Top: defaultWarmTop, Rate: defaultWarmRate}}
	cmd := &cobra.Command{
		Use:   "warm LOG...",
		Short: "Send a log's most popular cacheable searches to every shard copy",
		Long: `Send a log's most popular cacheable searches to every copy of their shards, one at a time,
and measure the request cache's hit rate before and after. It only ever searches, and stops
if the cluster rejects a search or times out.` + logHelp,
		Example: `  esctl cache warm queries.ndjson
  esctl cache warm slow.log --target products --top 500 --rate 50 --deep`,
		Args: arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, logs []string) error { return o.run(cmd.Context(), a, logs) },
	}
	addParsedFlag(cmd, &o.Top, "top", "warm the `N` most frequent searches", between(1, mostWarmed))
	addParsedFlag(cmd, &o.Rate, "rate", "the most `requests` a second", parseSearchRate)
	addLogTargetFlag(cmd, &o.target)
	cmd.Flags().BoolVar(&o.Deep, "deep", false, "also fill the query and page caches, by running every search 5 times uncached")
	addOutputFlag(cmd, &o.format)
	return cmd
}

func (o cacheWarmOptions) run(ctx context.Context, a *app, logs []string) error {
	var popular workload.Popularity
	tally, err := searchfile.Stream(ctx, logs, a.stdin, func(s *workload.Search) error {
		if err := s.Aim(o.target); err != nil {
			return err
		}
		return popular.Add(s)
	})
	if err != nil {
		return err
	}
	client, err := a.connect(ctx)
	if err != nil {
		return err
	}
	progress := render.NewProgress(a.stderr, a.now)
	o.Progress = func(done, total int64) { progress.Advance("warming", done, total) }
	warmed, err := cache.Warm(ctx, client, popular.Ranked(), tally, o.WarmOptions)
	progress.Clear()
	if err != nil {
		return err
	}
	if err := render.Print(a.stdout, o.format, warmed, view.Warmed); err != nil {
		return err
	}
	if len(warmed.Failures) > 0 {
		return errFailed
	}
	return nil
}

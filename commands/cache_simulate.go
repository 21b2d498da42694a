package commands

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"esctl/internal/render"
	"esctl/internal/searchfile"
	"esctl/internal/view"
	"esctl/internal/workload"
	"esctl/internal/workload/simulate"
)

const mostSimulatedSizes = 100

func newCacheSimulate(a *app) *cobra.Command {
	var options simulate.Options
	var trace simulate.Trace
	var format render.Format
	cmd := &cobra.Command{
		Use:   "simulate LOG...",
		Short: "Size a cache in front of the cluster, from a log",
		Long: `Run a log's searches through simulated caches, and recommend a size and a TTL.

It shows the hit ratio against size under LRU, FIFO, LIFO and TTL, the gain from warming the
most frequent searches, and the gain from sticking each user to one cluster or replica.
A slow log with a threshold is a biased sample; a query log gives true figures.` + logHelp,
		Example: `  esctl cache simulate queries.ndjson
  esctl cache simulate queries.ndjson.gz --sizes 1000,10000 --ttl 5m --warm-top 500 --copies 3`,
		Args: arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, logs []string) error {
			return a.simulateCache(cmd.Context(), logs, &trace, options, format)
		},
	}
	cmd.Flags().IntSliceVar(&options.Sizes, "sizes", nil, "cache sizes to try, in `entries`")
	addParsedFlag(cmd, &options.TTL, "ttl", "expire entries after this `time` (default the recommended one)", durationUpTo(365*24*time.Hour))
	cmd.Flags().IntSliceVar(&options.Warm, "warm-top", nil, "try preloading these `numbers` of the most frequent searches")
	addParsedFlag(cmd, &trace.Copies, "copies", "the `number` of clusters or replicas that share the users (default 2)", between(2, 100))
	addOutputFlag(cmd, &format)
	return cmd
}

func (a *app) simulateCache(ctx context.Context, logs []string, trace *simulate.Trace, options simulate.Options, format render.Format) error {
	for _, list := range [][]int{options.Sizes, options.Warm} {
		if len(list) > mostSimulatedSizes || len(list) > 0 && slices.Min(list) < 1 {
			return errors.New("--sizes and --warm-top each take up to 100 numbers, all above zero")
		}
	}
	read := 0
	tally, err := searchfile.Stream(ctx, logs, a.stdin, func(s *workload.Search) error {
		if read++; read == manyRecords {
			a.keepHeapTight()
		}
		return trace.Add(s)
	})
	if err != nil {
		return err
	}
	result, err := simulate.Run(trace, tally, options)
	if err != nil {
		return err
	}
	return render.Print(a.stdout, format, result, view.Simulation)
}

package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"esctl/internal/cluster"
	"esctl/internal/migrate"
	"esctl/internal/migrate/pace"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/searches"
	"esctl/internal/words"
	"esctl/internal/workload/cache"
)

// Warm fills the target's caches with the popular searches in logs, rewritten.
func Warm(ctx context.Context, client *cluster.Client, p *plan.Plan, logs []string, stdin io.Reader, options cache.WarmOptions, report pace.Reporter) (migrate.Check, error) {
	popular, err := searches.ReadPopular(ctx, logs, stdin, p.Rewriter(), strings.Join(p.TargetNames(), ","), options.Top)
	if err != nil {
		return migrate.Check{}, fmt.Errorf("--warm: %w", err)
	}
	if warning := popular.Log.Warning(); warning != "" {
		report.Note("--warm: %s", warning)
	}
	if len(popular.Refused) > 0 {
		report.Note("--warm leaves out %s that cannot be rewritten, first %v", words.Count(len(popular.Refused), "search"), popular.Refused[0])
	}
	options.Progress = func(done, total int64) { report.Advance("warming", done, total) }
	return migrate.Check{BeforeBlock: func(ctx context.Context, _ func(context.Context) error) error {
		warmed, err := cache.Warm(ctx, client, popular.Searches, popular.Log, options)
		if err == nil && len(warmed.Failures) > 0 {
			err = errors.New("a rewritten search failed on the target: " + warmed.Failures[0])
		}
		if err != nil {
			return fmt.Errorf("--warm: %w; there was no cut-over", err)
		}
		report.Note("Warmed %s on %s.", words.Count(warmed.Searches, "search"), words.Count(warmed.Copies, "shard copy"))
		if warmed.After.ShardSearches > 0 {
			report.Note("The request cache's hit rate went from %.0f%% to %.0f%%, but a shard that takes one more write drops those entries.",
				100*warmed.Before.Ratio, 100*warmed.After.Ratio)
		}
		report.Note("Cached filters and the page cache outlast writes, until their segments are merged.")
		return nil
	}}, nil
}

package shardplan

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/stored"

	"esctl/internal/cluster"
	"esctl/internal/migrate/journal"
	"esctl/internal/runbook"
	"esctl/internal/sizing"
)

// ConfirmSplits plans again, knowing into how many shards each index that needs more can be split.
// That takes the cluster state, so it is asked only for those; if it is refused, the default holds.
func ConfirmSplits(ctx context.Context, client *cluster.Client, goal Goal, facts Facts, first Result) (Result, error) {
	facts.RoutingShards = map[string]int{}
	for _, plan := range first.Plans {
		if (plan.Route == sizing.Split || plan.Route == sizing.Migrate) && plan.Current.Indices == 1 && plan.Primaries > plan.Current.Primaries {
			facts.RoutingShards[plan.Subject], _ = client.RoutingShards(ctx, plan.Subject)
		}
	}
	if len(facts.RoutingShards) == 0 || ctx.Err() != nil {
		return first, context.Cause(ctx)
	}
	return Make(goal, facts)
}

// ReadDefinitions returns the indices that are shrunk or split, and the newest of each series that may become a stream.
func ReadDefinitions(ctx context.Context, client *cluster.Client, result Result) (map[string]stored.Index, error) {
	definitions := map[string]stored.Index{}
	for _, plan := range result.Plans {
		if !plan.Resizes() && (plan.Rollover == nil || plan.Route == sizing.Nothing || plan.newest().DataStream != "") {
			continue
		}
		if plan.Resizes() {
			if err := checkResize(ctx, client, plan); err != nil {
				return nil, err
			}
		}
		read, err := client.Indices(ctx, plan.newest().Name)
		if err != nil {
			return nil, err
		}
		maps.Copy(definitions, read)
	}
	return definitions, nil
}

// checkResize refuses what would go wrong once writes are blocked. What the user may not read cannot be checked.
func checkResize(ctx context.Context, client *cluster.Client, plan Plan) error {
	for _, name := range []string{plan.NewName(), runbook.Resize{From: plan.Subject}.Backup()} {
		if taken, _ := client.Indices(ctx, name); len(taken) > 0 {
			return fmt.Errorf("resizing %s would make %s, which exists; delete that first if it is left from an earlier try", plan.Subject, name)
		}
	}
	records, _ := journal.List(ctx, client)
	for _, record := range records {
		if _, isSource := record.Sources[plan.Subject]; isSource || !record.Across() && slices.Contains(record.TargetNames(), plan.Subject) {
			return fmt.Errorf("resizing %s would delete it, and the migration to %s needs it; run esctl migrate cleanup or abort first", plan.Subject, record.Target)
		}
	}
	return nil
}

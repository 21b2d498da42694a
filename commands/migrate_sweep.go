package commands

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"esctl/internal/input"
	"esctl/internal/jsontree"
	"esctl/internal/migrate"
	"esctl/internal/migrate/pool"
	"esctl/internal/render"
	"esctl/internal/searchfile"
	"esctl/internal/view"
)

func newMigrateSweep(a *app) *cobra.Command {
	var options migrationOptions
	var choice pool.Choice
	cmd := &cobra.Command{
		Use:   "sweep PLAN",
		Short: "Carry over the writes that reached a pool after its tenant had left",
		Long: `After a tenant's cut-over, its pool stays open, so a write for the tenant can still land there.
This carries each such write to the new index. It lists a document that was changed on both sides, or
deleted from the pool, and then exits 1. Make the two sides agree, or pass the printed token to keep one.

"cutover", "rollback" and "cleanup" sweep by themselves.`,
		Example: `  esctl migrate sweep plan.yaml
  esctl migrate sweep plan.yaml --keep-pool 2-5f1c09ab77e2`,
		PreRunE: exclusive("keep-target", "keep-pool"),
	}
	cmd.Flags().StringVar(&choice.KeepTarget, "keep-target", "", "keep the target's version of the listed documents, and give up the pool's writes; sweep prints the `token`")
	cmd.Flags().StringVar(&choice.KeepPool, "keep-pool", "", "overwrite the listed documents in the target with the pool's version; sweep prints the `token`")
	options.addLoadFlags(cmd)
	options.addLeaseFlag(cmd)
	options.series = func(s openedSeries, ctx context.Context) error {
		all, err := s.Sweep(ctx, choice)
		late := slices.ContainsFunc(all.Done(), func(swept *migrate.Stragglers) bool { return !swept.Settled() })
		return cmp.Or(showPeriods(s, all, err, view.SeriesSwept(s.Path)), failedIf(late))
	}
	return migrationCommand(a, cmd, &options, func(ctx context.Context, m openedMigration) error {
		swept, err := m.Sweep(ctx, choice)
		if err != nil {
			return err
		}
		m.progress.Clear()
		return cmp.Or(render.Print(a.stdout, options.format, swept, view.Swept(options.planPath)), unswept(swept))
	})
}

// unswept fails a command that has listed stragglers.
func unswept(s *migrate.Stragglers) error { return failedIf(s != nil && !s.Settled()) }

// readWhere reads a query, alone or as that of a search.
func (a *app) readWhere(ctx context.Context, path string) (*jsontree.Node, error) {
	if path == "" {
		return nil, nil
	}
	search, err := searchfile.One(ctx, path, a.stdin)
	if err != nil {
		return nil, err
	}
	where := cmp.Or(search.Body.Get("query"), search.Body)
	for key := range search.Body.All() {
		if where != search.Body && !slices.Contains(strings.Fields("query size sort _source fields track_total_hits aggs aggregations highlight"), key) {
			return nil, fmt.Errorf("%s: only a search's query selects documents here; remove its %q", input.Name(path), key)
		}
	}
	switch {
	case search.Routing != "":
		return nil, fmt.Errorf("%s: routing picks some of the shards, and a migration reads them all; remove it", input.Name(path))
	case !where.Is(jsontree.Object) || where.Len() != 1:
		return nil, fmt.Errorf(`%s must hold one query, such as {"term": {"tenant": "acme"}}`, input.Name(path))
	}
	return where, nil
}

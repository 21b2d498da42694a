package commands

import (
	"context"
	"fmt"

	"esctl/internal/migrate"
	"esctl/internal/migrate/compare"
	"esctl/internal/migrate/searches"
	"esctl/internal/render"
	"esctl/internal/words"
)

// searchesDisagree stops a cut-over.
type searchesDisagree struct{ compare.Report }

func (searchesDisagree) Error() string {
	return "the plan's searches were not shown to give the same answers"
}

// gateOnSearches makes a cut-over compare the plan's searches. It reads and rewrites them now, so that a
// bad file does not come to light only after a long verification.
func gateOnSearches(ctx context.Context, a *app, m *migrate.Migration, planPath string, options *migrate.CutoverOptions, progress *render.Progress) error {
	if len(m.Plan.Queries) == 0 {
		return nil
	}
	rewriter := m.Plan.Rewriter()
	all, leftOut, err := searches.Gather(ctx, m.Plan.QueryPaths(planPath), nil, rewriter, defaultLoggedSearches)
	if err != nil {
		return fmt.Errorf("the plan's queries: %w", err)
	}
	for _, s := range all {
		if _, err := searches.Rewrite(s, rewriter); err != nil {
			return fmt.Errorf("%w\nthe cut-over must compare this search; change it, or take it out of the plan's queries", err)
		}
	}
	gate := &compare.Gate{Searches: all, CatchUp: m.CatchUp}
	judge := func(report compare.Report, err error) error {
		if err == nil && report.Count(compare.Outcome.Agrees) < len(report.Searches) {
			report.Remarks = []string{"if a difference is intended, take that search out of the plan's queries"}
			return searchesDisagree{report}
		}
		if err == nil && len(report.Searches) > 0 {
			progress.Note("Compared %s: the answers agree.", words.Count(len(report.Searches), "search"))
		}
		return err
	}
	options.BeforeBlock = append(options.BeforeBlock, func(ctx context.Context) error {
		client, err := a.connect(ctx)
		if err != nil {
			return err
		}
		if gate.Comparer, _, err = compare.Open(ctx, client, m.Plan); err != nil {
			return err
		}
		for _, remark := range leftOut {
			progress.Note("%s", remark)
		}
		return judge(gate.BeforeBlock(ctx))
	})
	options.WhileBlocked = func(ctx context.Context) error { return judge(gate.WhileBlocked(ctx)) }
	return nil
}

// Package gate holds the checks that a cut-over can be given. Each reads its files when it is made, so
// that a bad one does not come to light only after a long verification.
package gate

import (
	"context"
	"fmt"

	"esctl/internal/cluster"
	"esctl/internal/migrate"
	"esctl/internal/migrate/compare"
	"esctl/internal/migrate/pace"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/searches"
	"esctl/internal/words"
)

// Disagreement stops a cut-over.
type Disagreement struct{ compare.Report }

func (Disagreement) Error() string {
	return "the plan's searches were not shown to give the same answers"
}

// Searches compares the plan's searches. Of a log it takes the fromLogs most frequent.
func Searches(ctx context.Context, ends cluster.Ends, p *plan.Plan, planPath string, fromLogs, minOverlap int, report pace.Reporter) (migrate.Check, error) {
	rewriter := p.Rewriter()
	all, leftOut, err := searches.Gather(ctx, p.QueryPaths(planPath), nil, rewriter, fromLogs)
	if err != nil {
		return migrate.Check{}, fmt.Errorf("the plan's queries: %w", err)
	}
	for _, s := range all {
		if _, err := searches.Rewrite(s, rewriter); err != nil {
			return migrate.Check{}, fmt.Errorf("%w\nthe cut-over must compare this search; change it, or take it out of the plan's queries", err)
		}
	}
	gate := &compare.Gate{Searches: all}
	judge := func(compared compare.Report, err error) error {
		if err == nil && compared.Count(compare.Outcome.Agrees) < len(compared.Searches) {
			if lost, _ := compared.FirstPagesLost(); compared.Count(compare.Outcome.Agrees)+lost < len(compared.Searches) {
				compared.Remarks = []string{"if a difference is intended, take that search out of the plan's queries"}
			}
			return Disagreement{compared}
		}
		if err == nil && len(compared.Searches) > 0 {
			report.Note("Compared %s: the answers agree.", words.Count(len(compared.Searches), "search"))
			for _, c := range compared.Searches {
				if c.Overlap != nil && c.Overlap.Percent < 100 {
					report.Note("%s is ranked differently: %d%% of its first page stays.", c.Name, c.Overlap.Percent)
				}
				if c.Merged {
					report.Note("%s agrees only if its client merges the aggregation that migrate rewrite adds.", c.Name)
				}
			}
		}
		return err
	}
	return migrate.Check{
		BeforeBlock: func(ctx context.Context, catchUp func(context.Context) error) (err error) {
			if gate.Comparer, _, err = compare.Open(ctx, ends, p); err != nil {
				return err
			}
			for _, remark := range leftOut {
				report.Note("%s", remark)
			}
			gate.CatchUp, gate.MinOverlap = catchUp, minOverlap
			return judge(gate.BeforeBlock(ctx))
		},
		WhileBlocked: func(ctx context.Context) error { return judge(gate.WhileBlocked(ctx)) },
	}, nil
}

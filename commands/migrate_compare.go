package commands

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"esctl/internal/migrate/compare"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/searches"
	"esctl/internal/render"
	"esctl/internal/view"
	"esctl/internal/words"
)

// defaultLoggedSearches is how many of a log's most frequent searches are compared.
const defaultLoggedSearches = 100

type migrateCompareOptions struct {
	queries []string
	runs    int
	top     int
	overlap int
	format  render.Format
}

func newMigrateCompare(a *app) *cobra.Command {
	options := migrateCompareOptions{runs: 10, top: defaultLoggedSearches}
	cmd := &cobra.Command{
		Use:   "compare PLAN [-q FILE|DIR]",
		Short: "Check that rewritten searches give the same answers, and time both",
		Long: `Run each search on the source and its rewrite on the target, before the cut-over.

Totals, hits, their order, highlights and buckets are compared. Hits that tie may come in any order.
The ranking may change, as long as --min-overlap percent of the first page stays on that page.
Then both sides are timed alternately, without the request cache.

Without -q, the searches are those under "queries" in the plan.

Exit codes: 0 the answers agree, 1 some differ, 2 some could not be compared.`,
		Example: `  esctl migrate compare plan.yaml -q searches/
  esctl migrate compare plan.yaml -q slowlog.json --top 20 --runs 0`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return options.run(cmd.Context(), a, args[0]) },
	}
	addSearchesFlag(cmd, &options.queries)
	addParsedFlag(cmd, &options.runs, "runs", "time each side `N` times; 0 compares only the answers", between(0, 10_000))
	addParsedFlag(cmd, &options.top, "top", "from logs, compare the `N` most frequent searches", between(1, 1_000_000))
	addMinOverlapFlag(cmd, &options.overlap)
	addOutputFlag(cmd, &options.format)
	return cmd
}

func (o migrateCompareOptions) run(ctx context.Context, a *app, path string) error {
	p, queries, err := loadPlanAndSearches(path, o.queries)
	if err != nil {
		return err
	}
	all, leftOut, err := searches.Gather(ctx, queries, a.stdin, p.Rewriter(), o.top)
	if err != nil {
		return err
	}
	ends, err := a.connectEnds(ctx, p)
	if err != nil {
		return err
	}
	comparer, behind, err := compare.Open(ctx, ends, p)
	if err != nil {
		return err
	}
	comparer.MinOverlap = o.overlap
	progress := render.NewProgress(a.stderr, a.now)
	report, err := comparer.Run(ctx, all, compare.Timing{Runs: o.runs, Now: a.now}, func(done int) {
		progress.Advance("comparing", int64(done), int64(len(all)))
	})
	progress.Clear()
	if err != nil {
		return err
	}
	report.Remarks = slices.Concat(leftOut, behind)
	if lost, _ := report.FirstPagesLost(); report.Count(func(o compare.Outcome) bool { return o == compare.Different }) > lost {
		report.Remarks = append(report.Remarks, "if the source has taken writes since the copy, catch up first: "+words.Command("esctl", "migrate", "run", path))
	}
	return printComparison(a, o.format, report)
}

// printComparison shows a report, and turns it into an exit code.
func printComparison(a *app, format render.Format, report compare.Report) error {
	if err := render.Print(a.stdout, format, report, view.Comparison); err != nil {
		return err
	}
	if report.Count(compare.Outcome.Differs) > 0 {
		return errFailed
	}
	if open := len(report.Searches) - report.Count(compare.Outcome.Agrees); open > 0 {
		return fmt.Errorf("%s could not be compared", words.Count(open, "search"))
	}
	return nil
}

func addMinOverlapFlag(cmd *cobra.Command, percent *int) {
	*percent = compare.DefaultMinOverlap
	addParsedFlag(cmd, percent, "min-overlap", "count it as a difference if less than this `percent` of a search's first page stays on it", parseOverlap)
}

// parseOverlap reads 80, 80% or 0.8.
func parseOverlap(text string) (int, error) {
	digits, marked := strings.CutSuffix(text, "%")
	number, err := strconv.ParseFloat(digits, 64)
	if !marked && number <= 1 {
		number *= 100
	}
	if err != nil || !(number >= 0 && number <= 100) {
		return 0, errors.New("use a percentage from 0% to 100%")
	}
	return int(math.Round(number)), nil
}

func addSearchesFlag(cmd *cobra.Command, queries *[]string) {
	cmd.Flags().StringArrayVarP(queries, "query", "q", nil, "a search body, _msearch file, log or folder of them; repeat for more `paths`")
}

// loadPlanAndSearches reads a plan, whose own searches stand in if none are named.
func loadPlanAndSearches(path string, named []string) (*plan.Plan, []string, error) {
	p, err := plan.Load(path)
	if err != nil || len(named) > 0 {
		return p, named, err
	}
	if len(p.Queries) == 0 {
		return nil, nil, errors.New("no searches are named; pass -q, or list them under queries in the plan")
	}
	return p, p.QueryPaths(path), nil
}

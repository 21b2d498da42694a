package commands

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"esctl/internal/capture"
	"esctl/internal/jsontree"
	"esctl/internal/render"
	"esctl/internal/searchfile"
	"esctl/internal/view"
	"esctl/internal/workload/cache"
)

type cacheReportOptions struct {
	capture.Options
	from         string
	query        string
	requestCache *bool
	noRun        bool
	tuning       tuning
	failOn       failOn
	format       render.Format
}

func newCacheReport(a *app) *cobra.Command {
	o := cacheReportOptions{Options: capture.Options{Templates: true}}
	var requestCache bool
	cmd := &cobra.Command{
		Use:   "report [TARGET]",
		Short: "Show the page, request and query caches, and whether a search can use them",
		Long: `Show the three caches by node and by index. For the page cache, it compares the RAM that the heap leaves
with the size of the data. For the request and query caches, it shows hits, evictions and size.

With -q it says whether that search can be cached, why not, and what would fix it. To confirm
that, it runs the search and the fix up to 15 times in all, and reads the counters.`,
		Example: `  esctl cache report
  esctl cache report products --interval 30s
  esctl cache report products -q facets.json`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Target = optional(args)
			if cmd.Flags().Changed("request-cache") {
				o.requestCache = &requestCache
			}
			return o.run(cmd.Context(), a)
		},
	}
	cmd.Flags().StringVarP(&o.query, "query", "q", "", "check whether the search in this `file` can be cached")
	cmd.Flags().BoolVar(&requestCache, "request-cache", false, "the search is sent with ?request_cache=true")
	cmd.Flags().BoolVar(&o.noRun, "no-run", false, "predict only; do not run the search")
	addIntervalFlag(cmd, &o.Interval)
	addAllFlag(cmd, &o.All)
	addFromFlag(cmd, &o.from)
	o.tuning.addFlags(cmd)
	addFailOnFlag(cmd, &o.failOn)
	addOutputFlag(cmd, &o.format)
	return cmd
}

func (o cacheReportOptions) run(ctx context.Context, a *app) error {
	settings, preset, err := o.tuning.load()
	if err != nil {
		return err
	}
	var body *jsontree.Node
	if o.query != "" {
		search, err := searchfile.One(ctx, o.query, a.stdin)
		if err != nil {
			return err
		}
		body, o.Target, o.requestCache = search.Body, cmp.Or(o.Target, search.Target), cmp.Or(o.requestCache, search.RequestCache)
		if o.Target == "" {
			return errors.New("name the index or alias that the search goes to, as in: esctl cache report TARGET -q FILE")
		}
	}
	state, err := a.readState(ctx, o.from, o.Options)
	if err != nil {
		return err
	}
	report, err := cache.NewReport(state, preset)
	if err != nil {
		return err
	}
	if body != nil {
		if report.Search, err = o.judge(ctx, a, state, body); err != nil {
			return err
		}
		report.Findings = append(report.Search.Findings(body, preset), report.Findings...)
	}
	report.Findings, _ = settings.Filter(report.Findings)
	if err := render.Print(a.stdout, o.format, report, view.CacheReport); err != nil {
		return err
	}
	return o.failOn.check(report.Findings)
}

func (o cacheReportOptions) judge(ctx context.Context, a *app, state *capture.Capture, body *jsontree.Node) (*cache.Verdict, error) {
	facts := cache.FactsOf(state, a.now())
	facts.RequestCache = o.requestCache
	verdict := cache.Judge(body, facts)
	if o.noRun || o.from != "" {
		return verdict, nil
	}
	client, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	return verdict, verdict.Confirm(ctx, client, o.Target, body, o.requestCache)
}

package commands

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"esctl/internal/stored"

	"github.com/spf13/cobra"

	"esctl/internal/cluster"
	"esctl/internal/render"
	"esctl/internal/view"
	"esctl/profiles"
)

const (
	mostProfileRuns = 100
	// comparisonRuns is the default of --runs with --against, where one cold run would decide the result.
	comparisonRuns = 3
	// htmlRows is the default of --top for a page, whose tables scroll.
	htmlRows = 20
)

type profileOptions struct {
	target, query, from string
	shape               string
	against             []string
	routing, preference string
	runs, top           int
	tuning              tuning
	format              render.Format
	failOn              failOn
}

func newProfile(a *app) *cobra.Command {
	o := profileOptions{top: 3}
	cmd := &cobra.Command{
		Use:   "profile ([TARGET] -q FILE | --from RESPONSE)",
		Short: "Show where a search spends its time, and how to make it faster",
		Long: `Show where a search spends its time, and how to make it faster.

Runs the search with profiling on, or reads a saved response, and merges the cost across
shards. Profiling bypasses the caches and slows the search, so compare its times with each
other, not with production's.

--against compares the search with another body, another target or a saved profile.
Give it twice to change both the body and the target.`,
		Example: `  esctl profile products -q search.json --runs 5
  esctl profile -q slow.log --shape 5f3a9c21
  esctl profile --from response.json -o html > profile.html
  esctl profile products -q flat.json --against catalogue --against nested.json
  esctl profile products -q search.json -o json > before.json
  esctl profile products -q search.json --against before.json`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.target = optional(args)
			if err := o.check(cmd.Flags().Changed); err != nil {
				return err
			}
			return runProfile(cmd.Context(), a, o)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&o.query, "query", "q", "", "`file` with the search, or - for standard input")
	flags.StringVar(&o.shape, "shape", "", "profile the slowest search in the -q log with this shape `id`, from workload summary")
	flags.StringVar(&o.from, "from", "", "read a saved response or report from this `file`, not a cluster")
	flags.StringArrayVar(&o.against, "against", nil, "compare with another search body, saved profile or `target`")
	addParsedFlag(cmd, &o.runs, "runs", "warm up once, then give the medians of `N` runs (default 3 with --against)", between(1, mostProfileRuns))
	flags.StringVar(&o.routing, "routing", "", "send the search with this routing `value`")
	flags.StringVar(&o.preference, "preference", "", "send the search with this `preference`")
	addParsedFlag(cmd, &o.top, "top", "list the `N` costliest shards, indices and nodes, and twice as many clauses", between(1, 1000))
	o.tuning.addFlags(cmd)
	addOutputFlag(cmd, &o.format, render.HTML)
	addFailOnFlag(cmd, &o.failOn)
	return cmd
}

// check refuses flags that do not go together, and fills in the defaults that depend on others.
func (o *profileOptions) check(given func(flag string) bool) error {
	switch {
	case o.from != "" && o.target != "":
		return errors.New("give either a target or --from, not both")
	case o.from == "" && o.query == "":
		return errors.New("name a target and a search body, as in: esctl profile products -q search.json; or pass --from")
	case o.shape != "" && o.query == "":
		return errors.New("--shape needs the log that holds the shape; name it with -q")
	case o.from != "" && len(o.against) == 0 && (given("runs") || given("routing") || given("preference")):
		return errors.New("--runs, --routing and --preference need a live search, not --from")
	}
	if !given("runs") && len(o.against) > 0 {
		o.runs = comparisonRuns
	}
	if !given("top") && o.format == render.HTML {
		o.top = htmlRows
	}
	return nil
}

func runProfile(ctx context.Context, a *app, o profileOptions) error {
	settings, preset, err := o.tuning.load()
	if err != nil {
		return err
	}
	sides, err := a.profileSides(ctx, o)
	if err != nil {
		return err
	}
	if err := a.measure(ctx, sides, o); err != nil {
		return err
	}

	result := view.ProfileResult{ProfiledSearch: sides[0].advised(settings, preset), Top: o.top}
	findings := result.Findings
	if len(sides) > 1 {
		result.Against = new(sides[1].advised(settings, preset))
		result.Comparison = new(profiles.Compare(result.Report, result.Against.Report))
		findings = slices.Concat(findings, result.Against.Findings)
	}
	if err := render.Print(a.stdout, o.format, result, view.Profile); err != nil {
		return err
	}
	return o.failOn.check(findings)
}

// measure runs the sides that were not read from a file.
func (a *app) measure(ctx context.Context, sides []*profileSide, o profileOptions) error {
	live := slices.DeleteFunc(slices.Clone(sides), func(side *profileSide) bool { return side.report != nil })
	if len(live) == 0 {
		return nil
	}
	client, err := a.connect(ctx)
	if err != nil {
		return err
	}
	var searches []stored.Search
	for _, side := range live {
		searches = append(searches, stored.Search{
			Target: side.Target, Body: side.Body, Routing: cmp.Or(o.routing, side.sent.Routing), Preference: cmp.Or(o.preference, side.sent.Preference),
		})
	}
	// A cluster that refuses a costly search should not be sent it again.
	reports, err := profiles.Measure(ctx, client.WithRetry(cluster.Retry{}), searches, o.runs)
	if err != nil {
		return err
	}
	names, _ := client.WithRetry(cluster.Retry{}).NodeNames(ctx) // if that is refused, ids will do
	for i, side := range live {
		reports[i].NameNodes(names)
		side.report, side.Routed = &reports[i], searches[i].Routing != ""
		if i > 0 && side.Target == live[0].Target {
			side.Mappings, side.Live, side.notChecked = live[0].Mappings, live[0].Live, live[0].notChecked
		} else {
			side.readMappings(ctx, client)
		}
	}
	return context.Cause(ctx)
}

// fieldChecks starts the note about the advice that needs a mapping.
const fieldChecks = "unmapped, nested and text fields, as "

func (s *profileSide) readMappings(ctx context.Context, client *cluster.Client) {
	if slices.ContainsFunc(s.report.Indices, func(index profiles.Group) bool { return strings.Contains(index.Name, ":") }) {
		s.notChecked = []string{fieldChecks + "the mappings of a remote cluster cannot be read"}
		return
	}
	indices, err := client.Indices(ctx, s.Target)
	if err != nil {
		s.notChecked = []string{fieldChecks + "the mappings could not be read: " + err.Error()}
		return
	}
	s.Live = true
	for _, name := range slices.Sorted(maps.Keys(indices)) {
		s.Mappings = append(s.Mappings, indices[name].Mappings)
	}
}

package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/render"
	"esctl/internal/shardplan"
	"esctl/internal/sizing"
	"esctl/internal/words"
)

// plansExplained is how many plans of a long list are shown with their reasons.
const plansExplained = 5

// ShardPlan shows the recommended layouts, why, and whether they fit.
func ShardPlan(page *render.Page, result shardplan.Result) {
	tone, misfit := fitVerdict(result.Fit)
	if len(result.Skipped) > 0 {
		tone = max(tone, render.Caution)
	}
	switch len(result.Plans) {
	case 0:
		page.Verdict(render.Neutral, "There is no index to plan.")
	case 1:
		page.Verdict(tone, "%s: %s.%s", result.Plans[0].Subject, advice(result.Plans[0]), misfit)
		explainPlan(page, result.Plans[0])
	default:
		manyPlans(page, result.Plans, tone, misfit)
	}
	for _, skipped := range result.Skipped {
		page.Label(render.Caution, "skipped", "%s: %s", skipped.Subject, skipped.Reason)
	}
	if result.Fit != nil {
		checks(page, *result.Fit)
	}
	for _, note := range result.Notes {
		page.Note("%s", note)
	}
	if slices.ContainsFunc(result.Plans, func(p shardplan.Plan) bool {
		return p.Changes() && p.Command == "" && p.Route != sizing.Recreate
	}) {
		page.Heading("Next")
		page.Text("Add -o console or -o shell for the requests.")
	}
}

func manyPlans(page *render.Page, plans []shardplan.Plan, tone render.Tone, misfit string) {
	changing := slices.DeleteFunc(slices.Clone(plans), func(p shardplan.Plan) bool { return !p.Changes() })
	gap := func(p shardplan.Plan) int {
		return max(p.AllPrimaries()-p.Current.Primaries, p.Current.Primaries-p.AllPrimaries())
	}
	slices.SortStableFunc(changing, func(a, b shardplan.Plan) int { return cmp.Compare(gap(b), gap(a)) })
	page.Verdict(tone, "%s: %s to act on, %s with nothing to do.%s",
		words.Count(len(plans), "plan"), words.Number(len(changing)), words.Number(len(plans)-len(changing)), misfit)
	var rows [][]string
	for _, p := range changing {
		rows = append(rows, []string{
			p.Subject, words.Bytes(p.Bytes), fmt.Sprintf("%d → %d", p.Current.Primaries, p.AllPrimaries()),
			fmt.Sprintf("%d → %d", p.Current.Replicas, p.Replicas), words.Bytes(p.ShardBytes), cmp.Or(string(p.Route), "rollover"),
		})
	}
	page.Table([]render.Column{
		render.Left("subject"), render.Right("size"), render.Right("primaries"), render.Right("replicas"), render.Right("per shard"), render.Left("route"),
	}, rows)
	for _, p := range changing[:min(len(changing), plansExplained)] {
		page.Heading("%s: %s", p.Subject, advice(p))
		explainPlan(page, p)
	}
	if len(changing) > plansExplained {
		page.Note("Name one of the others as the target for its reasons.")
	}
}

func advice(p shardplan.Plan) string {
	layout := fmt.Sprintf("%s of %s and %s", words.Count(p.Primaries, "primary"), words.Bytes(p.ShardBytes), words.Count(p.Replicas, "replica"))
	switch {
	case p.Rollover != nil && p.Route == sizing.Nothing && !p.Changes():
		return "keep it as it is"
	case p.Rollover != nil && p.Route != sizing.Nothing:
		return fmt.Sprintf("%s in each index, rolled over about every %s", layout, period(p.Rollover.EveryDays))
	case p.Current == nil:
		return layout
	case !p.Changes():
		return "keep " + layout
	case p.Route == sizing.Nothing:
		return fmt.Sprintf("keep %s, and go from %d to %s", words.Count(p.Primaries, "primary"), p.Current.Replicas, words.Count(p.Replicas, "replica"))
	}
	return fmt.Sprintf("%s from %d to %s", p.Route, p.Current.Primaries, layout)
}

func period(days float64) string {
	count, unit := days, "day"
	if days < 1.0/24 {
		count, unit = days*24*60, "minute"
	} else if days < 2 {
		count, unit = days*24, "hour"
	}
	return strings.TrimPrefix(words.Count(int(count+0.5), unit), "1 ")
}

func explainPlan(page *render.Page, p shardplan.Plan) {
	page.Bullets(p.Reasons...)
	if r := p.Rollover; r != nil && p.Route != sizing.Nothing {
		page.Bullets(fmt.Sprintf("At the peak: %s, %s and %s, before replicas.",
			words.Count(r.Indices, "index"), words.Count(p.AllPrimaries(), "primary"), words.Bytes(r.PeakBytes)))
	}
	if p.Resizes() && p.Command != "" {
		page.Bullets(fmt.Sprintf("This migration %ss a clone, so writes are refused only for a moment, and you can roll back:", p.Route))
	}
	if command := cmp.Or(p.Command, p.MergeCommand); command != "" {
		page.Code(command)
	}
}

// fitVerdict is the tone of a plan's verdict, and the sentence that ends it if the plan does not fit.
func fitVerdict(fit *sizing.Fit) (render.Tone, string) {
	switch {
	case fit == nil:
		return render.Neutral, ""
	case fit.NodesNeeded > 0:
		return render.Bad, fmt.Sprintf(" It does not fit on %s: it needs %s.", words.Count(fit.Nodes, "node"), words.Number(fit.NodesNeeded))
	case fit.Has(sizing.Failed):
		return render.Bad, " Its shards are too large to fit."
	case fit.Has(sizing.Risky):
		return render.Caution, ""
	case fit.Has(sizing.Unknown):
		return render.Neutral, ""
	}
	return render.Good, ""
}

func checks(page *render.Page, fit sizing.Fit) {
	page.Heading("On %s", words.Count(fit.Nodes, "data node"))
	for _, check := range fit.Checks {
		page.Bullets(fmt.Sprintf("%-7s %-11s  %s", check.Status, check.Name, check.Message))
	}
}

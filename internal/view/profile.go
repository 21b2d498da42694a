package view

import (
	"cmp"
	"fmt"
	"slices"

	"esctl/analyzers"
	"esctl/internal/render"
	"esctl/internal/words"
	"esctl/profiles"
)

// ProfiledSearch is one search's cost and the advice on it.
type ProfiledSearch struct {
	Label string `json:"-"`
	profiles.Report
	Findings   []analyzers.Finding `json:"findings"`
	NotChecked []string            `json:"not_checked,omitempty"`
	Note       string              `json:"note,omitempty"` // on times that contradict each other
}

// ProfileResult is a profiled search, and the one it was set against, if any.
type ProfileResult struct {
	ProfiledSearch
	Comparison *profiles.Comparison `json:"comparison,omitzero"`
	Against    *ProfiledSearch      `json:"against,omitzero"`
	Top        int                  `json:"-"` // rows in each table
}

const profileBarWidth = 12

// Profile shows where a search's time went.
func Profile(page *render.Page, result ProfileResult) {
	if result.Against != nil {
		profileComparison(page, result)
		return
	}
	report := result.Report
	profileVerdict(page, result.ProfiledSearch)
	page.FlameGraph("Work, merged across shards", flames(report))
	page.ShardMap("Work by node and shard", workByNode(report))

	// A terminal shows the figures on the first screen, with only the errors above them.
	first := slices.IndexFunc(result.Findings, func(f analyzers.Finding) bool { return f.Severity < analyzers.Error })
	if first < 0 || page.Draws() {
		first = len(result.Findings)
	}
	for _, f := range result.Findings[:first] {
		finding(page, f)
	}
	tookParts(page, report)
	stepTree(page, report, 4*result.Top)
	costliestClauses(page, report, 2*result.Top)
	shardCosts(page, report, result.Top)
	for _, f := range result.Findings[first:] {
		finding(page, f)
	}
	for _, missed := range result.NotChecked {
		page.Label(render.Caution, "not checked", "%s", missed)
	}
}

func profileVerdict(page *render.Page, search ProfiledSearch) {
	r := search.Report
	tone, found := tally(search.Findings)
	if tone == render.Good && (len(search.NotChecked) > 0 || search.Note != "") {
		tone = render.Neutral
	}
	shards := words.Count(r.Searched, "shard")
	if r.Failed > 0 {
		shards += fmt.Sprintf(" (%s more failed)", words.Number(r.Failed))
	}
	if r.TookNanos != nil {
		page.Verdict(tone, "The search took %s and cost %s of work on %s: %s.", tookText(*r.TookNanos), r.WorkNanos, shards, found)
	} else {
		page.Verdict(tone, "The search cost %s of work on %s: %s.", r.WorkNanos, shards, found)
	}

	text := fmt.Sprintf("The profile covers %s on %s.", words.Count(len(r.Indices), "index"), words.Count(len(r.Nodes), "node"))
	if r.Hits != nil {
		text = fmt.Sprintf("It found %s. %s", hitsText(r.Hits), text)
	}
	if r.Unprofiled > 0 {
		text += fmt.Sprintf(" At least %s matched nothing, and %s of those sent no profile.", words.Count(r.Idle, "shard"), words.Number(r.Unprofiled))
	} else if r.Idle > 0 {
		text += fmt.Sprintf(" At least %s matched nothing.", words.Count(r.Idle, "shard"))
	}
	if r.Skipped > 0 {
		text += fmt.Sprintf(" The engine skipped %s that could not match.", words.Count(r.Skipped, "shard"))
	}
	if r.Skew.Shards > 1 {
		text += fmt.Sprintf(" Skew: the slowest shard worked %.1f times the median of %s.", r.Skew.Ratio, r.Skew.MedianNanos)
	}
	page.Text("%s", text)
	if search.Note != "" {
		page.Label(render.Caution, "note", "%s", search.Note)
	}
	if len(r.Runs.Took) > 0 {
		page.Note("Medians of %d runs after a warm-up; they took %s.", len(r.Runs.Took), runRange(r))
	}
}

func tookText(took profiles.Nanos) string {
	if took == 0 {
		return "under 1 ms"
	}
	return took.String()
}

func runRange(r profiles.Report) string {
	return tookText(slices.Min(r.Runs.Took)) + " to " + tookText(slices.Max(r.Runs.Took))
}

func hitsText(hits *profiles.Hits) string {
	if hits.Relation == "gte" {
		return "at least " + words.Count(hits.Value, "hit")
	}
	return words.Count(hits.Value, "hit")
}

// shareCells are a time, its share of whole, and a bar.
func shareCells(part, whole profiles.Nanos) []string {
	return []string{part.String(), fmt.Sprintf("%.0f%%", 100*part.Share(whole)), fmt.Sprintf("%-*s", profileBarWidth, render.Bar(part.Share(whole), profileBarWidth))}
}

// shareColumns head shareCells, which lead each row so that a long name is what gets shortened.
func shareColumns(title string, others ...render.Column) []render.Column {
	return append([]render.Column{render.Right(title), render.Right("share"), render.Right("")}, others...)
}

func tookParts(page *render.Page, r profiles.Report) {
	if r.Gap == nil || r.TookNanos == nil || *r.TookNanos == 0 {
		return
	}
	var rows [][]string
	add := func(part profiles.Nanos, what string) {
		if part > 0 {
			rows = append(rows, append(shareCells(part, *r.TookNanos), what))
		}
	}
	add(r.Gap.SlowestNanos, "the slowest shard")
	add(r.Gap.TurnsNanos, fmt.Sprintf("shards taking turns: by default a node is sent %d at a time", profiles.ShardsAtOnce))
	add(r.Gap.NetworkNanos, "the network")
	add(r.Gap.UnmeasuredNanos, "not profiled: queues, transport, global ordinals, merging the results")
	page.Table(shareColumns("took", render.Left("spent on")), rows)
}

// stepTree shows the phases, and the costliest of the steps inside them.
func stepTree(page *render.Page, r profiles.Report, most int) {
	shown, frontier := map[*profiles.Step]bool{}, []*profiles.Step{}
	open := func(steps []profiles.Step) {
		for i := range steps {
			frontier = append(frontier, &steps[i])
		}
	}
	for _, phase := range r.Tree {
		open(phase.Children)
	}
	for len(shown)+len(r.Tree) < most && len(frontier) > 0 {
		next := 0
		for i, step := range frontier {
			if step.Nanos > frontier[next].Nanos {
				next = i
			}
		}
		step := frontier[next]
		shown[step], frontier = true, slices.Delete(frontier, next, next+1)
		open(step.Children)
	}

	var rows [][]string
	var visit func(step *profiles.Step, branch, trunk string)
	visit = func(step *profiles.Step, branch, trunk string) {
		var children []*profiles.Step
		for i := range step.Children {
			if shown[&step.Children[i]] {
				children = append(children, &step.Children[i])
			}
		}
		name := step.Name()
		if hidden := len(step.Children) - len(children); hidden > 0 {
			name = fmt.Sprintf("%s (+%s)", name, words.Number(hidden))
		}
		rows = append(rows, append(shareCells(step.Nanos, r.WorkNanos), branch+name))
		for i, child := range children {
			if i < len(children)-1 {
				visit(child, trunk+"├ ", trunk+"│ ")
			} else {
				visit(child, trunk+"└ ", trunk+"  ")
			}
		}
	}
	for i := range r.Tree {
		visit(&r.Tree[i], "", "")
	}
	page.Table(shareColumns("work", render.Left("phase and clause")), rows)
	if r.Estimated() {
		page.Note("Concurrent segment search blurs the times of a query's clauses, so these are estimates. For exact ones, " +
			"set index.search.concurrent_segment_search.mode to none while you profile.")
	}
}

func costliestClauses(page *render.Page, r profiles.Report, most int) {
	var rows [][]string
	for _, clause := range r.Clauses[:min(most, len(r.Clauses))] {
		rows = append(rows, append(shareCells(clause.SelfNanos, r.WorkNanos), words.Number(clause.Shards), clause.Name()))
	}
	page.Table(shareColumns("own time", render.Right("shards"), render.Left("costliest clauses")), rows)
}

func shardCosts(page *render.Page, r profiles.Report, most int) {
	var rows [][]string
	for _, shard := range r.Shards[:min(most, len(r.Shards))] {
		rows = append(rows, append(shareCells(shard.WorkNanos, r.WorkNanos), fmt.Sprint(shard.Shard), shard.Index, shard.Where()))
	}
	page.Table(shareColumns("work", render.Right("shard"), render.Left("of index"), render.Left("on node")), rows)

	groups := func(noun string, groups []profiles.Group) {
		if len(groups) < 2 { // the verdict has said it all
			return
		}
		var rows [][]string
		for _, group := range groups[:min(most, len(groups))] {
			rows = append(rows, append(shareCells(group.WorkNanos, r.WorkNanos), words.Number(group.Shards), group.Name))
		}
		page.Table(shareColumns("work", render.Right("shards"), render.Left(noun)), rows)
	}
	groups("costliest indices", r.Indices)
	groups("costliest nodes", r.Nodes)
}

func flames(r profiles.Report) []render.Tile {
	var tiles func([]profiles.Step) []render.Tile
	tiles = func(steps []profiles.Step) (out []render.Tile) {
		for _, step := range steps {
			out = append(out, render.Tile{
				Label: step.Name(), Size: int64(step.Nanos), Group: string(step.Phase), Children: tiles(step.Children),
				Detail: fmt.Sprintf("%s, %.0f%%", step.Nanos, 100*step.Nanos.Share(r.WorkNanos)),
			})
		}
		return out
	}
	return []render.Tile{{Label: words.Count(len(r.Shards), "shard"), Detail: r.WorkNanos.String(), Children: tiles(r.Tree)}}
}

func workByNode(r profiles.Report) (nodes []render.Tile) {
	shards := map[string][]render.Tile{}
	for _, shard := range r.Shards {
		tile := render.Tile{Label: shard.Name(), Detail: shard.WorkNanos.String(), Size: int64(shard.WorkNanos), Group: shard.Index}
		if shard.Idle {
			tile.Group, tile.Detail = "", tile.Detail+", matched nothing"
		}
		shards[shard.Node] = append(shards[shard.Node], tile)
	}
	for _, node := range r.Nodes {
		nodes = append(nodes, render.Tile{Label: node.Name, Detail: fmt.Sprintf("%s on %s", node.WorkNanos, words.Count(node.Shards, "shard")), Children: shards[cmp.Or(node.ID, node.Name)]})
	}
	return nodes
}

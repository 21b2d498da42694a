package view

import (
	"fmt"

	"esctl/analyzers"
	"esctl/internal/render"
	"esctl/internal/words"
	"esctl/profiles"
)

// profileComparison calls the first search A, and the one it is set against B.
func profileComparison(page *render.Page, result ProfileResult) {
	a, b, c := result.ProfiledSearch, *result.Against, result.Comparison
	times := fmt.Sprintf("%s %s for A and %s for B", c.Measure, c.Nanos, c.Against)
	tone := render.Neutral
	differ := c.SameHits != nil && !*c.SameHits
	if differ {
		tone = render.Caution
	}
	switch {
	case a.Partial() || b.Partial():
		page.Verdict(render.Bad, "The searches cannot be compared fairly, as shards are missing: %s.", times)
	case !c.Clear:
		page.Verdict(tone, "There is no clear difference: %s.", times)
	case c.Ratio > 1:
		page.Verdict(tone, "B is %.1f times as fast as A: %s.", c.Ratio, times)
	default:
		page.Verdict(tone, "A is %.1f times as fast as B: %s.", c.Against.Share(c.Nanos), times)
	}
	page.Bullets("A: "+a.Label, "B: "+b.Label)
	if a.Note != "" {
		page.Note("A: %s", a.Note)
	}
	if b.Note != "" {
		page.Note("B: %s", b.Note)
	}
	if differ {
		page.Text("They match different documents: A found %s and B %s.", hitsText(a.Hits), hitsText(b.Hits))
	}

	var rows [][]string
	row := func(name string, cell func(ProfiledSearch) string) {
		if first, second := cell(a), cell(b); first != "" || second != "" {
			rows = append(rows, []string{name, first, second})
		}
	}
	row("took", func(s ProfiledSearch) string {
		if s.TookNanos == nil {
			return ""
		}
		return tookText(*s.TookNanos)
	})
	row("runs", func(s ProfiledSearch) string {
		if len(s.Runs.Took) == 0 {
			return "1"
		}
		return fmt.Sprintf("%d, %s", len(s.Runs.Took), runRange(s.Report))
	})
	row("hits", func(s ProfiledSearch) string {
		if s.Hits == nil {
			return ""
		}
		return hitsText(s.Hits)
	})
	row("shards searched", func(s ProfiledSearch) string { return words.Number(s.Searched) })
	row("matched nothing", func(s ProfiledSearch) string { return words.Number(s.Idle) })
	row("slowest shard", func(s ProfiledSearch) string { return s.Shards[0].WorkNanos.String() })
	row("work", func(s ProfiledSearch) string { return s.WorkNanos.String() })
	row("advice", func(s ProfiledSearch) string { _, found := tally(s.Findings); return found })
	page.Table([]render.Column{render.Left(""), render.Right("A"), render.Right("B")}, rows)

	changeTable(page, "phase", c.Phases)
	changeTable(page, "clause, by own time", c.Clauses[:min(2*result.Top, len(c.Clauses))])
	if a.Estimated() || b.Estimated() {
		page.Note("Concurrent segment search blurs the times of a query's clauses, so these are estimates.")
	}
	page.FlameGraph("A: "+a.Label, flames(a.Report))
	page.FlameGraph("B: "+b.Label, flames(b.Report))
	briefFindings(page, "A", a)
	briefFindings(page, "B", b)
}

func changeTable(page *render.Page, title string, changes []profiles.Change) {
	var rows [][]string
	for _, c := range changes {
		change := "+" + (c.Against - c.Nanos).String()
		if c.Against < c.Nanos {
			change = "-" + (c.Nanos - c.Against).String()
		}
		rows = append(rows, []string{c.Nanos.String(), c.Against.String(), change, c.Name})
	}
	page.Table([]render.Column{render.Right("A"), render.Right("B"), render.Right("A to B"), render.Left(title)}, rows)
}

// briefFindings spells out only errors, which make a comparison unsound.
func briefFindings(page *render.Page, side string, search ProfiledSearch) {
	var brief []string
	for _, f := range search.Findings {
		if f.Severity == analyzers.Error {
			f.Subject = side + ": " + f.Subject
			finding(page, f)
		} else {
			brief = append(brief, f.Rule+": "+f.Message)
		}
	}
	for _, missed := range search.NotChecked {
		brief = append(brief, "not checked: "+missed)
	}
	if len(brief) > 0 {
		page.Heading("Advice on %s", side)
		page.Bullets(brief...)
	}
}

package view

import (
	"fmt"
	"slices"
	"strings"

	"esctl/internal/migrate/compare"
	"esctl/internal/migrate/rewrite"
	"esctl/internal/render"
	"esctl/internal/words"
)

// Comparison shows whether searches and their rewrites agree, and ends with the speed-up.
func Comparison(page *render.Page, r compare.Report) {
	total, agree, differ := len(r.Searches), r.Count(compare.Outcome.Agrees), r.Count(compare.Outcome.Differs)
	reranked := r.Count(func(o compare.Outcome) bool { return o == compare.Reranked })
	approximate := r.Count(func(o compare.Outcome) bool { return o == compare.Approximate })
	lost, least := r.FirstPagesLost()
	switch {
	case differ > 0 && differ == lost:
		page.Verdict(render.Bad, "%s changes too much of the first page for %s of %s.", r.Target, words.Number(lost), words.Count(total, "search"))
	case differ > 0:
		page.Verdict(render.Bad, "%s gives other answers for %s of %s.", r.Target, words.Number(differ), words.Count(total, "search"))
	case agree < total:
		page.Verdict(render.Bad, "%s of %s could not be compared.", words.Number(total-agree), words.Count(total, "search"))
	case approximate > 0:
		page.Verdict(render.Caution, "%s gives the same answers for %s, but picks other nearest neighbours or samples for %s.",
			r.Target, words.Count(total, "search"), words.Number(approximate))
	case reranked > 0:
		page.Verdict(render.Caution, "%s finds the same documents for %s, but ranks the hits of %s differently%s.",
			r.Target, words.Count(total, "search"), words.Number(reranked), leastOverlap(r.Searches))
	default:
		page.Verdict(render.Good, "%s gives the same answers for %s.", r.Target, words.Count(total, "search"))
	}
	if lost > 0 {
		page.Text("If the new ranking is good enough, accept it with --min-overlap %d%%.", least)
	}
	names := shortNames(r.Searches)
	comparisonTable(page, r, names)
	if slices.ContainsFunc(r.Searches, func(c compare.Comparison) bool { return c.Overlap != nil && c.Overlap.Tied > 0 }) {
		page.Note("Hits that tie come in another order, so users will see others on some first pages. The overlap counts those as kept. " +
			"For a stable order, end the sort with a unique field.")
	}
	for i, c := range r.Searches {
		comparisonDetails(page, c, names[i])
	}
	if len(r.Remarks) > 0 {
		page.Heading("Also")
		page.Bullets(r.Remarks...)
	}
	if r.Speedup > 0 {
		page.Heading("Speed")
		page.Note("Medians of %s on each side, run alternately without the request cache, then added up.", words.Count(r.Runs, "run"))
		page.Text("%s before, %s after: %s.", spellMillis(r.SourceMillis), spellMillis(r.TargetMillis), timesAsFast(r.Speedup))
	}
}

func leastOverlap(all []compare.Comparison) string {
	var shares []int
	for _, c := range all {
		if c.Outcome == compare.Reranked && c.Overlap != nil {
			shares = append(shares, c.Overlap.Percent)
		}
	}
	if len(shares) == 0 {
		return ""
	}
	return fmt.Sprintf("; at least %d%% of each first page stays", slices.Min(shares))
}

func spellOverlap(o *compare.Overlap) string {
	if o == nil {
		return ""
	}
	return fmt.Sprintf("%d%%", o.Percent)
}

// shortNames leaves out the folder that all searches share.
func shortNames(all []compare.Comparison) (names []string) {
	shared := all[0].Name
	for _, c := range all {
		for shared != "" && (!strings.HasSuffix(shared, "/") || !strings.HasPrefix(c.Name, shared)) {
			shared = shared[:len(shared)-1]
		}
	}
	for _, c := range all {
		names = append(names, c.Name[len(shared):])
	}
	return names
}

func comparisonTable(page *render.Page, r compare.Report, names []string) {
	columns := []render.Column{render.Left("Search"), render.Left("Answer"), render.Right("Matches"), render.Right("Overlap"), render.Right("Shards")}
	if r.Speedup > 0 {
		columns = append(columns, render.Right("Before"), render.Right("After"), render.Right("Speed-up"))
	}
	var rows [][]string
	for i, c := range r.Searches {
		row := []string{names[i], string(c.Outcome)}
		if c.Target.Shards > 0 {
			matches := words.Number(c.Source.Total)
			if c.Source.Total != c.Target.Total {
				matches += " → " + words.Number(c.Target.Total)
			}
			row = append(row, matches, spellOverlap(c.Overlap), fmt.Sprintf("%d → %d", c.Source.Shards, c.Target.Shards))
		}
		if c.Speedup > 0 {
			row = append(row, spellMillis(c.Source.MedianMillis), spellMillis(c.Target.MedianMillis), fmt.Sprintf("%.1f×", c.Speedup))
		}
		rows = append(rows, row)
	}
	page.Table(columns, rows)
}

func comparisonDetails(page *render.Page, c compare.Comparison, name string) {
	if c.Outcome == compare.Same && len(c.Remarks) == 0 {
		return
	}
	tone := render.Bad
	if c.Outcome.Agrees() {
		tone = render.Neutral
	}
	page.Label(tone, string(c.Outcome), "%s", name)
	if c.Outcome == compare.Narrowed {
		page.Text("The only difference is the one made on purpose: conditions in one bool now apply to the same element.")
	}
	for line := range strings.Lines(c.Error) {
		page.Text("%s", strings.TrimSpace(line))
	}
	page.Bullets(c.Differences...)
	for _, remark := range c.Remarks {
		page.Note("%s", remark)
	}
	if o := c.Overlap; o != nil && o.Tied > 0 && c.Outcome != compare.Same {
		page.Note("the overlap counts %s on both first pages, and %s that only lost a tie", words.Count(o.Kept, "hit"), words.Number(o.Tied))
	}
	for _, note := range c.Notes {
		if c.Outcome == compare.Different && note.Effect == rewrite.Answer {
			page.Note("%s: %s", note.Path, note.Message)
		}
	}
}

func timesAsFast(speedup float64) string {
	if speedup < 1 {
		return fmt.Sprintf("%.1f times as slow", 1/speedup)
	}
	return fmt.Sprintf("%.1f times as fast", speedup)
}

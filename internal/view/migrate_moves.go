package view

import (
	"slices"

	"esctl/internal/migrate"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/plan"
	"esctl/internal/render"
	"esctl/internal/words"
)

// MovesProposal shows which tenants a later tenant plan moves, and where to.
func MovesProposal(page *render.Page, p *plan.MovesProposal) {
	var rows [][]string
	moving := 0
	for _, move := range p.Moves {
		moving += len(move.Tenants)
		rows = append(rows, []string{move.Target, words.Number(move.Shards), words.List(move.Tenants, 3), words.List(move.From, 2),
			words.Number(move.Docs), words.Bytes(move.Bytes)})
	}
	if moving == 0 {
		page.Verdict(render.Neutral, "The tenant plan moves no tenant of %s, so no plan was written.", p.Plan.Pattern)
		page.Bullets(p.Notes...)
		return
	}
	page.Verdict(goodUnless(p.Differences.Err(behaviour.BeforeBlock) != nil), "Planned: %s of %s to copy, to %s. The others stay where they are. Nothing has changed yet.",
		words.Count(moving, "tenant"), p.Plan.Pattern, words.Count(len(rows), "new index"))
	page.Table([]render.Column{render.Left("target"), render.Right("shards"), render.Left("tenants"), render.Left("from"), render.Right("documents"), render.Right("size")}, rows)
	page.Bullets(p.Notes...)
	differences(page, p.Differences)
	page.Heading("Next")
	page.Text("Read %s, fix or accept any difference that stops the swap, then copy:", p.File)
	page.Code(migrateCommand("run", p.File))
}

func stepNoun(ofMoves bool) string {
	if ofMoves {
		return "move"
	}
	return "period"
}

// BeforeMoves tells the user what they are about to agree to.
func BeforeMoves(page *render.Page, due []migrate.Swap) {
	page.Heading("One after another, the cut-over will verify every document, refuse writes for a moment, and")
	for _, s := range due {
		page.Bullets("point " + words.List(s.Aliases, 3) + " at " + s.To[0] + ", from " + words.List(s.From, 2) + ".")
	}
}

func afterMoves(page *render.Page, done []migrate.Swap, planPath string) {
	for _, s := range done {
		stragglers(page, s.Stragglers, planPath)
	}
	if slices.ContainsFunc(done, func(s migrate.Swap) bool { return len(s.From) > 0 }) {
		keptCopies(page, "The old copies stay", planPath)
	}
}

// SeriesSwept shows what has become of the late writes of each move.
func SeriesSwept(planPath string) func(*render.Page, migrate.Outcomes[*migrate.Stragglers]) {
	return func(page *render.Page, all migrate.Outcomes[*migrate.Stragglers]) {
		open := slices.DeleteFunc(all.Done(), (*migrate.Stragglers).Settled)
		periodTable(page, all, goodUnless(len(open) > 0), "Swept", func(s *migrate.Stragglers) string {
			if !s.Settled() {
				return "some writes are not carried over"
			}
			return words.Count(s.Carried, "write") + " carried over"
		})
		for _, s := range open {
			stragglers(page, s, planPath)
		}
	}
}

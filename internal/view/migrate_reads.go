package view

import (
	"fmt"
	"math"

	"esctl/internal/migrate"
	"esctl/internal/migrate/plan"
	"esctl/internal/render"
	"esctl/internal/words"
)

// BeforeReads tells the user what moving the read alias means.
func BeforeReads(p *plan.Plan) func(*render.Page, migrate.Reads) {
	return func(page *render.Page, r migrate.Reads) {
		page.Heading("The cut-over of reads will")
		page.Bullets(
			"verify every document, while writes and the follower go on;",
			"point "+r.ReadAlias+" at "+placed(p.Target.Index, p.Destination())+", for reading only;",
			"leave "+r.Alias+" as it is.")
		if p.Across() {
			page.Text("A reader moves when you point it at that cluster.")
		}
		switch {
		case !p.Shape.Reshapes():
		case r.From != nil:
			page.Label(render.Caution, "Note:", "%s is in use. All its readers move at once, and must use the new shape. An old query finds nothing, and gives no error.", r.ReadAlias)
		default:
			page.Text("Searches of %s must use the new shape.", r.ReadAlias)
		}
	}
}

// ReadsMoved shows that the read alias leads to the target.
func ReadsMoved(planPath string) func(*render.Page, migrate.Reads) {
	return func(page *render.Page, r migrate.Reads) {
		switch {
		case r.Stale:
			page.Verdict(render.Bad, "%s leads to %s, but nothing keeps that in step, so its readers see no new writes.", r.ReadAlias, r.To[0])
			page.Code(migrateCommand("run", planPath, "--follow"))
			return
		case r.AlreadyDone:
			page.Verdict(render.Good, "%s already leads to %s.", r.ReadAlias, r.To[0])
			return
		}
		page.Verdict(render.Good, "%s now leads to %s: %s verified, and no write blocked.", r.ReadAlias, r.To[0], words.Count(r.Docs, "document"))
		if r.Lost > 0 {
			page.Text("As accepted, it lacks %s that the source holds.", words.Count(r.Lost, "document"))
		}
		page.Text("Leave the follower running, and move readers to %s. To see how much is still searched through %s:", r.ReadAlias, r.Alias)
		page.Code(migrateCommand("status", planPath))
		page.Text("Then move the writers:")
		page.Code(migrateCommand("cutover", planPath))
	}
}

// ReadsBackQuestion is what to ask before the read alias leaves the target.
func ReadsBackQuestion(r migrate.Reads) string {
	if r.To == nil {
		return fmt.Sprintf("Remove %s? Searches of it will fail, so first move its readers back to %s.", r.ReadAlias, r.Alias)
	}
	return fmt.Sprintf("Point %s at %s?", r.ReadAlias, words.List(r.To, 2))
}

// ReadsBack shows where the read alias has gone.
func ReadsBack(page *render.Page, r migrate.Reads) {
	switch {
	case r.AlreadyDone:
		page.Verdict(render.Good, "Nothing to roll back: the read alias does not lead to the target.")
	case r.To == nil:
		page.Verdict(render.Good, "%s is removed. Its readers must search %s, in the old shape.", r.ReadAlias, r.Alias)
	default:
		page.Verdict(render.Good, "%s leads to %s.", r.ReadAlias, words.List(r.To, 2))
	}
}

// searchRate says how much others search what is called name.
func searchRate(page *render.Page, name string, s migrate.Searched) {
	switch r := s.Rate; {
	case s.Unknown != "":
		page.Text("The searches of %s could not be counted: %s", name, s.Unknown)
	case r == nil:
	case r.PerSecond == 0:
		page.Text("Others sent no search to %s in %s. To count for longer, give status --sample 5m.", name, spellSeconds(r.Seconds))
	default:
		page.Text("Others still send %s searches a second to %s (%s over all its shards), counted for %s.",
			spellRate(r.PerSecond), name, spellRate(r.ShardSearchesPerSecond), spellSeconds(r.Seconds))
	}
}

func spellRate(rate float64) string {
	if rate < 9.95 {
		return fmt.Sprintf("%.2g", rate)
	}
	return words.Number(int64(math.Round(rate)))
}

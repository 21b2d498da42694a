package view

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"esctl/internal/migrate"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/render"
	"esctl/internal/words"
)

// SeriesProposal shows which indices are merged, which are left, and what becomes of their names.
func SeriesProposal(page *render.Page, p *plan.SeriesProposal) {
	var rows [][]string
	indices := 0
	for _, period := range p.Periods {
		indices += len(period.Indices)
		rows = append(rows, []string{period.Target, words.Number(len(period.Indices)), words.Number(period.Docs), words.Bytes(period.Before.Bytes),
			fmt.Sprintf("%d to %d", period.Before.Shards, period.After.Shards), period.TimeField})
	}
	tone, caveat := render.Good, ""
	if stopped, stops := errors.AsType[behaviour.Stopped](p.Differences.Err(behaviour.BeforeBlock)); stops {
		tone, caveat = render.Caution, fmt.Sprintf(" %s in behaviour must be fixed or accepted.", words.Count(len(stopped), "difference"))
	}
	if len(rows) == 0 {
		page.Verdict(render.Neutral, "There is nothing to merge by %s in %s, so no plan was written.", p.Plan.MergeBy, p.Plan.Pattern)
	} else {
		page.Verdict(tone, "Planned: %s of %s become %s, one for each %s. Nothing has changed yet.%s",
			words.Count(indices, "index"), p.Plan.Pattern, words.Number(len(rows)), p.Plan.MergeBy, caveat)
		page.Table([]render.Column{render.Left("target"), render.Right("indices"), render.Right("documents"), render.Right("size"),
			render.Right("shards"), render.Left("old names go by")}, rows)
	}
	if len(p.Left) > 0 {
		page.Heading("Left as they are")
	}
	for _, left := range p.Left {
		page.Bullets(words.List(left.Indices, 2) + ": " + left.Reason + ".")
	}
	if len(rows) == 0 {
		return
	}
	page.Heading("What changes")
	page.Bullets(
		"Each old name becomes an alias of its "+string(p.Plan.MergeBy)+"'s index. It can be searched and written to as before, and hits name the new index.",
		"A search of the whole cluster, with * or no name, can miss a period for the seconds of its cut-over. One that asks for hidden indices sees the copies too.")
	differences(page, p.Differences)
	readThenCopy(page, p.Differences.Err(behaviour.Planning) != nil, p.File)
}

// periodTable has the verdict and a row for each period. done says what the command has made of those with a result.
func periodTable[T any](page *render.Page, all migrate.Outcomes[T], tone render.Tone, done string, describe func(T) string) {
	var rows [][]string
	for _, o := range all.Periods {
		note := "skipped: " + o.Skipped
		if o.Error != "" {
			tone, note = render.Bad, "failed"
		} else if o.Result != nil {
			note = describe(*o.Result)
		}
		rows = append(rows, []string{o.Target, words.Number(o.Indices), string(o.Phase), note})
	}
	page.Verdict(tone, "%s %s of %s of %s.", done, words.Number(len(all.Done())), words.Count(len(rows), stepNoun(all.OfMoves)), all.Pattern)
	page.Table([]render.Column{render.Left("target"), render.Right("indices"), render.Left("phase"), render.Left("")}, rows)
}

// SeriesCopy shows how a run ended.
func SeriesCopy(planPath string) func(*render.Page, migrate.Outcomes[migrate.Copy]) {
	return func(page *render.Page, all migrate.Outcomes[migrate.Copy]) {
		refuses := func(c migrate.Copy) bool { return c.Rejected > 0 }
		periodTable(page, all, goodUnless(slices.ContainsFunc(all.Done(), refuses)), "Copied", func(c migrate.Copy) string {
			switch {
			case c.AlreadyDone:
				return "serving already"
			case refuses(c):
				return words.Count(c.Docs, "document") + ", " + words.Number(c.Rejected) + " refused"
			case !c.Replicated:
				return words.Count(c.Docs, "document") + "; not all replicas can be placed"
			}
			return words.Count(c.Docs, "document")
		})
		for _, c := range all.Done() {
			if refuses(c) {
				losses(page, c.Losses, planPath)
			}
		}
		if slices.ContainsFunc(all.Done(), func(c migrate.Copy) bool { return !c.AlreadyDone }) {
			page.Text("No search sees the copies yet. The cut-over catches up again and verifies everything first:")
			page.Code(migrateCommand("cutover", planPath))
		}
	}
}

func goodUnless(bad bool) render.Tone {
	if bad {
		return render.Bad
	}
	return render.Good
}

// SeriesStatus has a row for each period, under the verdict of the one that most needs attention.
func SeriesStatus(planPath string) func(*render.Page, migrate.Outcomes[migrate.Status]) {
	return func(page *render.Page, all migrate.Outcomes[migrate.Status]) {
		var rows [][]string
		cutOver := 0
		for _, o := range all.Periods {
			row := []string{o.Target, words.Number(o.Indices), string(o.Phase), "", "", "", o.Skipped}
			if s := o.Result; s != nil {
				if s.Phase == journal.Copying || s.Phase == journal.Copied {
					row[3], row[4], row[5] = words.Number(s.Copied), words.Number(s.Total), words.Number(s.Lag)
				}
				row[6] = periodState(*s)
			} else if o.Error != "" {
				row[6] = "failed"
			}
			if rows = append(rows, row); o.Phase.HasCutOver() {
				cutOver++
			}
		}
		tone, verdict, next := render.Neutral, "", ""
		if statuses := all.Done(); len(statuses) > 0 {
			tone, verdict, next = statusVerdict(slices.MinFunc(statuses, func(a, b migrate.Status) int { return calmness(a) - calmness(b) }))
		}
		if all.Err() != nil {
			tone = render.Bad
		}
		page.Verdict(tone, "Cut over: %s of %s of %s.", words.Number(cutOver), words.Count(len(rows), stepNoun(all.OfMoves)), all.Pattern)
		if cutOver < len(rows) || tone != render.Good {
			page.Text("%s", verdict)
		}
		page.Table([]render.Column{render.Left("target"), render.Right("indices"), render.Left("phase"), render.Right("copied"), render.Right("source"),
			render.Right("writes behind"), render.Left("")}, rows)
		for _, s := range all.Done() {
			stragglers(page, s.Stragglers, planPath)
			if len(s.Blocked) > 0 && !s.Running {
				page.Text("To let writers back in at once:")
				page.Code(words.Command("esctl", "migrate", "unblock", s.Target))
			}
		}
		if next != "" {
			page.Heading("Next")
			page.Code(migrateCommand(next, planPath))
		}
	}
}

func periodState(s migrate.Status) string {
	switch {
	case len(s.Blocked) > 0 && !s.Running:
		return "killed; writes may be blocked"
	case s.Stragglers != nil:
		return "late writes in the pool"
	case s.Paused != nil:
		return "paused"
	case s.Running:
		return s.Holder
	case s.Rejected > 0:
		return words.Number(s.Rejected) + " refused"
	}
	return ""
}

// calmness is lowest for the period that decides what to do next.
func calmness(s migrate.Status) int {
	return slices.Index([]bool{
		len(s.Blocked) > 0, s.Stragglers != nil, s.Paused != nil, s.Running, s.Swapping, s.Phase == journal.Aborting || s.Phase == journal.CleaningUp,
		s.Phase == journal.Preflight || s.Phase == journal.Copying, s.Phase == journal.Planned, !s.Phase.HasCutOver(), s.Phase == journal.CutOver, true,
	}, true)
}

// SeriesVerification shows each period's count, and then all that is known of those that differ.
func SeriesVerification(planPath string) func(*render.Page, migrate.Outcomes[*migrate.Verification]) {
	return func(page *render.Page, all migrate.Outcomes[*migrate.Verification]) {
		differing := slices.DeleteFunc(all.Done(), (*migrate.Verification).Equal)
		periodTable(page, all, goodUnless(len(differing) > 0), "Compared", func(v *migrate.Verification) string {
			if !v.Equal() {
				return "differs"
			}
			return "matches: " + words.Count(v.Docs, "document")
		})
		for _, v := range differing {
			Verification(planPath)(page, v)
		}
	}
}

// BeforeSeriesCutover tells the user what they are about to agree to.
func BeforeSeriesCutover(maxBlock time.Duration) func(*render.Page, []migrate.Swap) {
	return func(page *render.Page, due []migrate.Swap) {
		page.Heading("For each of %s in turn, the cut-over will", words.Count(len(due), "period"))
		page.Bullets(
			"verify every document, then refuse writes to that period's indices for at most "+words.Duration(maxBlock)+";",
			"clone them to hidden backups, delete them, and make their names aliases of the new index, such as "+due[0].To[0]+".")
	}
}

// SeriesCutover shows the swaps.
func SeriesCutover(planPath string) func(*render.Page, migrate.Outcomes[migrate.Swap]) {
	return func(page *render.Page, all migrate.Outcomes[migrate.Swap]) {
		periodTable(page, all, render.Good, "Cut over", func(s migrate.Swap) string {
			if s.AlreadyDone {
				return "done before"
			}
			return words.Count(s.Docs, "document") + ", blocked for " + spellSeconds(s.BlockedSeconds)
		})
		if all.OfMoves {
			afterMoves(page, all.Done(), planPath)
		} else if slices.ContainsFunc(all.Done(), func(s migrate.Swap) bool { return len(s.From) > 0 }) {
			page.Text("The old data stays in hidden backups, so you can go back:")
			page.Code(migrateCommand("rollback", planPath))
			page.Text("The backups still count as shards. When you no longer need them, delete them:")
			page.Code(migrateCommand("cleanup", planPath))
		}
	}
}

// SeriesRollback shows the swaps back.
func SeriesRollback(planPath string) func(*render.Page, migrate.Outcomes[migrate.Swap]) {
	return func(page *render.Page, all migrate.Outcomes[migrate.Swap]) {
		periodTable(page, all, render.Good, "Rolled back", func(s migrate.Swap) string {
			if s.AlreadyDone {
				return "done before"
			}
			return words.Count(s.Carried, "write") + " kept, blocked for " + spellSeconds(s.BlockedSeconds)
		})
		if len(all.Done()) > 0 {
			where := "Each old name is now an alias of its own index, NAME.backup. The merged indices stay, hidden."
			if all.OfMoves {
				where = "The new indices stay, write-blocked."
			}
			page.Text("%s To try again:", where)
			page.Code(migrateCommand("cutover", planPath))
			page.Text("To delete them:")
			page.Code(migrateCommand("abort", planPath))
		}
	}
}

// SeriesRemoved shows what a clean-up or an abort has deleted.
func SeriesRemoved(done string) func(*render.Page, migrate.Outcomes[migrate.Removed]) {
	return func(page *render.Page, all migrate.Outcomes[migrate.Removed]) {
		periodTable(page, all, render.Good, done, func(r migrate.Removed) string {
			if r.Revived != nil {
				return "the backups serve again, as of the cut-over"
			}
			if r.Pools != nil {
				return words.Count(r.Docs, "old copy") + " removed, " + words.Number(r.KeptDocs) + " kept"
			}
			return words.Count(len(r.Deleted), "index") + " deleted"
		})
	}
}

// SeriesPaused shows the result of pause or resume.
func SeriesPaused(done string) func(*render.Page, migrate.Outcomes[migrate.Paused]) {
	return func(page *render.Page, all migrate.Outcomes[migrate.Paused]) {
		periodTable(page, all, render.Good, done, func(p migrate.Paused) string {
			if p.Paused != nil && p.Running && !p.Waiting {
				return "has not stopped yet: " + p.Holder
			}
			return periodState(p.Status)
		})
	}
}

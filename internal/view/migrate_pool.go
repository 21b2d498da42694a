package view

import (
	"slices"

	"esctl/internal/migrate"
	"esctl/internal/render"
	"esctl/internal/words"
)

// Swept shows what has become of the writes that reached a pool after the swap.
func Swept(planPath string) func(*render.Page, *migrate.Stragglers) {
	return func(page *render.Page, s *migrate.Stragglers) {
		if s.Settled() {
			page.Verdict(render.Good, "No late write for the tenant is left in the pool.")
		} else {
			page.Verdict(render.Bad, "%s", unswept)
		}
		stragglers(page, s, planPath)
	}
}

const unswept = "Writes for the tenant have reached the pool since the cut-over, and are not in the new index."

func stragglers(page *render.Page, s *migrate.Stragglers, planPath string) {
	if s == nil {
		return
	}
	if s.Carried > 0 {
		page.Text("Carried over %s that reached the pool after the swap. If more come, a writer still names the pool.", words.Count(s.Carried, "write"))
	}
	if s.Waiting > 0 {
		page.Text("At least %s can be carried over. Have the writers use the alias, then:", words.Count(s.Waiting, "write"))
		page.Code(migrateCommand("sweep", planPath))
	}
	if s.Token == "" {
		return
	}
	page.Heading("Not carried over")
	for _, d := range s.Open {
		page.Bullets(d.ID + ": " + d.Reason)
	}
	switch unnamed := words.Count(s.Unnamed, "document"); {
	case s.Cleaning:
		page.Bullets("The pool has lost up to " + unnamed + " that the clean-up has no record of removing. If it was killed or lost an answer, " +
			"they are probably its own deletes. Otherwise a writer has sent deletes to the pool")
	case s.Unnamed > 0:
		page.Bullets("Up to " + unnamed + " that esctl cannot name may have been deleted from the pool, among " + words.List(s.Suspects, 5))
	}
	if s.File != "" {
		page.Text("All are listed in %s.", s.File)
	}
	page.Text("To keep what the new index has, and give these writes up:")
	page.Code(migrateCommand("sweep", planPath, "--keep-target", s.Token))
	if len(s.Open) > 0 {
		page.Text("To apply the named ones to the new index, over whatever it has:")
		page.Code(migrateCommand("sweep", planPath, "--keep-pool", s.Token))
	}
}

func leftPool(page *render.Page, s migrate.Swap, planPath string) {
	stragglers(page, s.Stragglers, planPath)
	keptCopies(page, words.List(s.From, 2)+" takes the other writes as before. It keeps the old copies", planPath)
}

func keptCopies(page *render.Page, where, planPath string) {
	page.Text("%s, so you can go back:", where)
	page.Code(migrateCommand("rollback", planPath))
	page.Text("When you no longer need that, remove them:")
	page.Code(migrateCommand("cleanup", planPath))
}

func poolCleanupQuestion(doomed migrate.Removed) string {
	return "Remove the " + words.Count(doomed.Docs, "old copy") + " from " + words.List(doomed.Pools, 3) + ", and delete " +
		words.List(append(slices.Clip(doomed.Deleted), "the journal"), 5) + "? There is no rollback after this."
}

func poolCleanedUp(page *render.Page, r migrate.Removed) {
	page.Verdict(render.Good, "Cleaned up: removed %s from %s.", words.Count(r.Docs, "old copy"), words.List(r.Pools, 3))
	if r.KeptDocs > 0 {
		page.Text("It keeps %s that esctl has not verified in the new index, such as losses that you accepted.", words.Count(r.KeptDocs, "document"))
	}
}

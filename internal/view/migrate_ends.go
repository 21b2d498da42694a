package view

import (
	"esctl/internal/migrate"
	"esctl/internal/migrate/journal"
	"esctl/internal/render"
	"esctl/internal/words"
)

// AbortQuestion is what to ask before an abort, or "" if it removes nothing of the user's.
func AbortQuestion(doomed migrate.Removed) string {
	if doomed.Abandoned != "" {
		return "Give up " + doomed.Abandoned + ", with any write that it has taken, and let " + doomed.Source + " serve? If that cluster is alive, both will take writes."
	}
	if doomed.Revived != nil {
		return "The target is gone. Serve " + words.List(doomed.Revived, 3) + " again, without the writes made since the cut-over?"
	}
	names := deletedFrom(doomed, "target")
	if doomed.Alias != "" {
		names = append([]string{"the alias " + doomed.Alias}, names...)
	}
	if len(names) == 0 {
		return ""
	}
	return "Delete " + words.List(names, 3) + ", and give the migration up?"
}

// Aborted shows what an abort removed.
func Aborted(page *render.Page, r migrate.Removed) {
	switch {
	case r.Abandoned != "":
		page.Verdict(render.Caution, "Aborted. %s is not blocked by this migration, and lacks any write that only %s took.", r.Source, r.Abandoned)
		page.Text("If that cluster returns, keep writers away from it, and delete the target and its .esctl.journal.….annex there.")
	case r.Revived != nil:
		page.Verdict(render.Caution, "Aborted. The aliases point at %s again, without the writes made since the cut-over.", words.List(r.Revived, 3))
	case r.Kept != "":
		page.Verdict(render.Good, "Aborted. %s was adopted, so it stays.", r.Kept)
	case len(r.Deleted) == 0 && r.Clone != "":
		page.Verdict(render.Good, "Aborted: the clone %s is deleted, and this migration has left no block on %s.", r.Clone, r.Source)
	case len(r.Deleted) == 0:
		page.Verdict(render.Good, "Aborted. This migration had no index to delete.")
	default:
		page.Verdict(render.Good, "Aborted, and deleted %s. This migration has left no block on %s.", words.List(deletedFrom(r, "target"), 3), r.Source)
	}
	if r.Alias != "" {
		page.Text("The alias %s, which the cut-over made, is gone.", r.Alias)
	}
}

// CleanupQuestion is what to ask before a clean-up.
func CleanupQuestion(doomed migrate.Removed) string {
	if doomed.Pools != nil {
		return poolCleanupQuestion(doomed)
	}
	question := "Delete " + words.List(append(deletedFrom(doomed, "source"), "the journal"), 5) + "?"
	if doomed.Lost > 0 {
		question += " That is the last copy of " + words.Count(doomed.Lost, "document") + " whose loss you accepted."
	}
	return question + " There is no rollback after this."
}

// CleanedUp shows what a clean-up removed.
func CleanedUp(page *render.Page, r migrate.Removed) {
	if r.Pools != nil {
		poolCleanedUp(page, r)
		return
	}
	if len(r.Deleted) == 0 {
		page.Verdict(render.Good, "Cleaned up. No journal lists an old index to delete.")
		return
	}
	page.Verdict(render.Good, "Cleaned up: deleted %s.", words.List(deletedFrom(r, "source"), 5))
}

// Unblocked shows which blocks were lifted.
func Unblocked(page *render.Page, u migrate.Unblocked) {
	switch {
	case u.Followed:
		page.Verdict(render.Good, "The rest of the tenants' aliases have followed the swap, and take writes again.")
		page.Text("If the swap had an --after-swap command, repeat the cut-over or rollback to run it.")
	case u.Pool && u.Phase.HasCutOver():
		page.Verdict(render.Good, "%s is serving. Writes to it and to the pool are not blocked.", u.Target)
	case len(u.Indices) > 0:
		page.Verdict(render.Good, "Writes to %s are not blocked, and the aliases have not moved.", words.List(u.Indices, 3))
	case u.Phase.HasCutOver():
		page.Verdict(render.Good, "Nothing to lift: %s is serving. The old indices stay blocked, so that no write to them is lost.", u.Target)
	case u.Phase == journal.RolledBack:
		page.Verdict(render.Good, "Nothing to lift: the old indices are serving. %s stays blocked, so that no write to it is lost.", u.Target)
	default:
		page.Verdict(render.Good, "Nothing to lift: the migration to %s has left no block.", u.Target)
	}
}

// Migrations lists a cluster's migrations.
func Migrations(page *render.Page, all []migrate.Status) {
	var rows [][]string
	var stuck []string
	for _, s := range all {
		state := "idle"
		switch {
		case s.Running:
			state = s.Holder
		case s.Phase == journal.Incoming:
			state = "see the cluster " + s.SourceCluster.Name
		case s.InDoubt:
			state, stuck = "cut short; only the target's cluster can say whether it serves", append(stuck, words.Command("esctl", "migrate", "unblock", s.Target))
		case len(s.Blocked) > 0:
			state, stuck = "killed; writes may be blocked", append(stuck, words.Command("esctl", "migrate", "unblock", s.Target))
		}
		phase := string(s.Phase)
		if s.Paused != nil {
			phase += ", paused"
		}
		if s.ReadersStale {
			phase += ", readers see no new writes"
		} else if s.ReadAlias != "" {
			phase += ", serving reads"
		}
		rows = append(rows, []string{s.Source, placed(s.Target, s.TargetCluster), phase, state})
	}
	switch {
	case len(stuck) > 0:
		page.Verdict(render.Bad, "%s may have left writes blocked.", words.Count(len(stuck), "migration"))
	case len(all) == 0:
		page.Verdict(render.Good, "This cluster has no migrations.")
		return
	default:
		page.Verdict(render.Neutral, "%s.", words.Count(len(all), "migration"))
	}
	page.Table([]render.Column{render.Left("source"), render.Left("target"), render.Left("phase"), render.Left("process")}, rows)
	for _, command := range stuck {
		page.Code(command)
	}
}

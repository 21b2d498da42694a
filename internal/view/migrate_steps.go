package view

import (
	"strings"
	"time"

	"esctl/internal/migrate"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/render"
	"esctl/internal/words"
)

// Copy shows how a run ended, and what to do next.
func Copy(planPath string) func(*render.Page, migrate.Copy) {
	return func(page *render.Page, c migrate.Copy) {
		c.Target = words.FirstOf(c.Target, c.Targets)
		if c.AlreadyDone {
			page.Verdict(render.Good, "%s is serving: it has been cut over, so nothing was copied.", c.Target)
			return
		}
		if c.HandedOver {
			page.Verdict(render.Neutral, "Another esctl has taken over. This run wrote %s to %s.", words.Number(c.Written), c.Target)
			return
		}
		if c.Rejected > 0 {
			page.Verdict(render.Bad, "%s holds %s, but refuses %s.", c.Target, words.Count(c.Docs, "document"), words.Number(c.Rejected))
		} else {
			page.Verdict(render.Good, "%s has caught up, and holds %s.", c.Target, words.Count(c.Docs, "document"))
		}
		reuse(page, c.Reuse)
		page.Text("This run wrote %s in %s.", words.Count(c.Written, "document"), spellSeconds(c.Seconds))
		if !c.Replicated {
			page.Text("The cluster cannot place all its replicas. Add a node, or lower replicas in the plan, before the cut-over.")
		}
		if c.ReadAlias != "" {
			page.Text("The readers of %s see no new writes until a follower runs:", c.ReadAlias)
			page.Code(migrateCommand("run", planPath, "--follow"))
		}
		if c.Rejected > 0 {
			losses(page, c.Losses, planPath)
			return
		}
		page.Text("When readers and writers are ready, cut over. That catches up again and verifies everything first.")
		page.Code(migrateCommand("cutover", planPath))
	}
}

func reuse(page *render.Page, r migrate.Reuse) {
	if r.Resized != "" {
		page.Text("It was made by a %s of a clone, so its segments were reused.", r.Resized)
	}
	if r.CopiedBecause != "" {
		page.Text("The documents were copied, and the segments not reused, because %s.", r.CopiedBecause)
	}
	if r.BlockedSeconds > 0 {
		page.Text("Cloning the source blocked writes for %s.", spellSeconds(r.BlockedSeconds))
	}
}

func losses(page *render.Page, l migrate.Losses, planPath string) {
	page.Heading("Refused by the target")
	for _, r := range l.FirstRejected {
		page.Bullets(r.ID + " in " + r.Index + ": " + r.Reason)
	}
	if l.RejectedFile != "" {
		page.Text("All are listed in %s.", l.RejectedFile)
	}
	page.Text("Fix or delete them in the source and run again, or cut over without these documents:")
	page.Code(migrateCommand("cutover", planPath, "--accept-losses", l.Token))
}

// MigrationStatus shows phase, progress and lag.
func MigrationStatus(planPath string) func(*render.Page, migrate.Status) {
	return func(page *render.Page, s migrate.Status) {
		tone, verdict, next := statusVerdict(s)
		page.Verdict(tone, "%s", verdict)
		if s.Running {
			page.Text("At work: %s.", s.Holder)
		} else if len(s.Blocked) > 0 {
			page.Text("To let writers back in at once:")
			page.Code(words.Command("esctl", "migrate", "unblock", s.Target))
		}
		if s.Phase == journal.Copying || s.Phase == journal.Copied {
			page.Table([]render.Column{render.Left("phase"), render.Right("copied"), render.Right("source"), render.Right("writes behind"), render.Right("refused")},
				[][]string{{string(s.Phase), words.Number(s.Copied), words.Number(s.Total), words.Number(s.Lag), words.Number(s.Rejected)}})
			if s.Rejected > 0 {
				losses(page, s.Losses, planPath)
			}
		}
		if s.Clone != "" && !s.Running {
			page.Text("The hidden clone %s may be left, and takes more disk as the source changes. Both run and abort delete it.", s.Clone)
		}
		targetRows(page, s.Targets)
		if s.MissingCopies != nil {
			page.Text("Make each writer send the copies, as esctl migrate transform shows, and store those documents again. "+
				"One of them is %q. With -o json, missing_copies.query finds them all.", s.MissingCopies.Example)
		}
		stragglers(page, s.Stragglers, planPath)
		statusOfReaders(page, s)
		if verb, flags, _ := strings.Cut(next, " "); verb != "" {
			page.Heading("Next")
			page.Code(migrateCommand(verb, planPath, strings.Fields(flags)...))
		}
	}
}

func statusOfReaders(page *render.Page, s migrate.Status) {
	if s.ReadersStale && s.Paused != nil {
		page.Text("%s", pausedBy(s))
	} else if s.ReadAlias != "" && !s.ReadersStale {
		page.Text("The read alias %s leads to %s.", s.ReadAlias, s.Target)
	}
	if s.Phase.HasCutOver() {
		searchRate(page, "the old data", s.Searched)
	} else {
		searchRate(page, s.Source, s.Searched)
	}
	if s.AfterSwapDue {
		page.Text("The swap's --after-swap command has not succeeded. To run it, repeat the command that made the swap.")
	}
}

func statusVerdict(s migrate.Status) (tone render.Tone, verdict, next string) {
	s.Target = placed(words.FirstOf(s.Target, len(s.Targets)), s.TargetCluster)
	swapCommand := "cutover"
	if s.Phase == journal.CutOver {
		swapCommand = "rollback"
	}
	switch {
	case s.Pool && !s.Swapping && len(s.Blocked) > 0 && s.Running:
		return render.Caution, "The alias has moved, and the pool is about to be unblocked.", ""
	case s.Pool && !s.Swapping && len(s.Blocked) > 0:
		return render.Bad, "A cutover was killed just after the alias moved. Writes to the pool may be blocked.", "cutover"
	case s.Stragglers != nil:
		return render.Bad, unswept, ""
	case s.Swapping && s.Phase == journal.Preflight && s.Running:
		return render.Caution, "The source is being cloned, which blocks writes for a moment.", ""
	case s.Swapping && s.Phase == journal.Preflight && len(s.Blocked) > 0:
		return render.Bad, "A run was killed while it cloned the source. Writes may be blocked.", "run"
	case s.Swapping && s.Phase == journal.Preflight:
		return render.Caution, "A run was cut short before it had cloned the source. Writes are not blocked.", "run"
	case s.Swapping && s.Running:
		return render.Caution, "The aliases are about to move.", ""
	case len(s.Blocked) > 0:
		return render.Bad, "A " + swapCommand + " was killed in its last steps. Writes may be blocked.", swapCommand
	case s.Trailing || s.LacksTarget():
		return tenantsVerdict(s)
	case s.ReadersStale && s.Running && s.Paused == nil:
		return render.Bad, "The readers of " + s.ReadAlias + " see no new writes until both sides have been read in full, because the running esctl has no cache. " +
			s.Target + " is " + words.Count(s.Lag, "write") + " behind.", ""
	case s.ReadersStale:
		next = "run --follow"
		if s.Paused != nil {
			next = "resume"
		}
		return render.Bad, "The readers of " + s.ReadAlias + " see no new writes: nothing keeps " + s.Target + " in step, and it is " + words.Count(s.Lag, "write") + " behind.", next
	case s.MissingCopies != nil:
		return render.Bad, "Cut over, but searches miss " + words.Count(s.MissingCopies.Documents, "document") + " of " + s.Target +
			": a writer has sent an attribute's entry without its flat copy.", ""
	case s.Paused != nil:
		return render.Caution, pausedBy(s), "resume"
	case s.Swapping:
		return render.Caution, "A " + swapCommand + " was cut short. The aliases have not moved, and writes are not blocked.", swapCommand
	case s.Phase == journal.Aborting:
		return render.Caution, "The migration is being aborted.", "abort"
	case s.Phase == journal.CleaningUp:
		return render.Caution, "Cut over, and the old indices are being deleted.", "cleanup"
	case s.Phase == journal.CleanedUp:
		return render.Good, "Finished: " + s.Alias + " is served by " + s.Target + ", and the journal is gone, as after a clean-up.", ""
	case s.Phase == journal.Planned:
		return render.Neutral, "Planned. Nothing has been copied.", "run"
	case s.Phase == journal.CutOver:
		return render.Good, "Cut over: " + s.Alias + " is served by " + s.Target + ".", ""
	case s.Phase == journal.RolledBack:
		return render.Neutral, "Rolled back: " + s.Alias + " is served by the old indices.", "abort"
	case s.Phase != journal.Copied && s.Running:
		return render.Neutral, "Copying " + s.Source + " to " + s.Target + ".", ""
	case s.Phase != journal.Copied:
		return render.Caution, "The copy to " + s.Target + " has stopped part-way.", "run"
	case s.Following:
		return render.Good, s.Target + " is following " + s.Source + ", " + words.Count(s.Lag, "write") + " behind.", "cutover"
	case s.Running:
		return render.Neutral, s.Target + " is copied, and esctl is working on it.", ""
	}
	return render.Neutral, s.Target + " is copied, and " + words.Count(s.Lag, "write") + " behind " + s.Source + ".", "cutover"
}

// Verification shows whether every document is the same, and which are not.
func Verification(planPath string) func(*render.Page, *migrate.Verification) {
	return func(page *render.Page, v *migrate.Verification) {
		defer differences(page, v.Behaviour)
		switch docs := words.Count(v.Docs, "document"); {
		case v.Differing > 0:
			page.Verdict(render.Bad, "%s.", v.Error())
		case !v.Equal():
			page.Verdict(render.Bad, "%s would not behave as %s does, though it holds the same %s.", v.Target, v.Source, docs)
		default:
			page.Verdict(render.Good, "%s matches %s: %s compared by id, routing, version and content.", v.Target, v.Source, docs)
			if v.Behaviour != nil {
				page.Text("It behaves the same, except as the plan asks or you have accepted.")
			}
		}
		if v.Changing > 0 {
			page.Text("%s kept changing and could not be compared; the cut-over checks those.", words.Count(v.Changing, "document"))
		}
		if v.Differing == 0 {
			return
		}
		var rows [][]string
		for _, d := range v.Differences {
			rows = append(rows, []string{d.ID, d.Reason})
		}
		page.Table([]render.Column{render.Left("id"), render.Left("difference")}, rows)
		page.Text("All are listed in %s.", v.DifferencesFile)
		if v.Phase == journal.CutOver || v.Phase == journal.RolledBack {
			page.Text("The aliases have moved since the copy, so every write made since shows as a difference.")
			return
		}
		if v.Behind > 0 {
			page.Text("The source has taken %s since the last catch-up.", words.Count(v.Behind, "write"))
		}
		page.Text("To make the target match the source, overwriting what else was written to it, stop any follower and run:")
		page.Code(migrateCommand("run", planPath))
	}
}

// BeforeCutover tells the user what they are about to agree to.
func BeforeCutover(p *plan.Plan, maxBlock time.Duration, outlook migrate.Outlook) func(*render.Page, migrate.Swap) {
	return func(page *render.Page, s migrate.Swap) {
		page.Heading("The cut-over will")
		if p.Across() {
			beforeCutoverAcross(page, p, s)
		} else {
			beforeCutoverWithin(page, p, s, maxBlock)
		}
		searchRate(page, p.Source, outlook.Searched)
		if outlook.ReadAlias != "" && outlook.Elsewhere {
			page.Label(render.Caution, "Note:", "the follower's cache is not here, so the readers of %s see no new writes during the verification. "+
				"To avoid that, cut over with the follower's plan file, on its machine.", outlook.ReadAlias)
		}
		if p.Tenants != nil {
			page.Label(render.Caution, "Note:", "from the swap on, %s takes no writes. Writers must use their tenant's alias, or its pool's.", p.Alias)
		}
		if !p.Shape.Reshapes() {
			return
		}
		page.Label(render.Caution, "Note:", "from the swap on, readers and writers must use the new shape.")
		page.Bullets(append(editChanges(p.Shape.Edit), shapeChanges(p.Shape)...)...)
		page.Text("An old query on these fields may find nothing, and give no error. To convert your queries:")
		page.Code("esctl migrate rewrite PLAN -q FILE")
	}
}

func beforeCutoverWithin(page *render.Page, p *plan.Plan, s migrate.Swap, maxBlock time.Duration) {
	page.Bullets(
		"verify every document, then refuse writes for a moment, at most "+words.Duration(maxBlock)+";",
		"point "+words.List(s.Aliases, 5)+" at "+p.TargetLabel()+";")
	switch {
	case s.Pool:
		page.Bullets("let the other writers of " + words.List(s.From, 2) + " go on. They too are refused for that moment.")
	case s.Backup != "":
		page.Bullets("delete the index " + p.Alias + ", after cloning it to " + s.Backup + ". A search in flight at that instant may fail.")
	default:
		page.Bullets("leave " + words.List(s.From, 2) + " write-blocked, so writers must name the alias.")
	}
}

// Cutover shows the swap.
func Cutover(planPath string) func(*render.Page, migrate.Swap) {
	return func(page *render.Page, s migrate.Swap) {
		if s.AlreadyDone {
			page.Verdict(render.Good, "%s has already been cut over to %s.", s.Alias, placed(words.FirstOf(s.To[0], len(s.To)), s.Cluster))
		} else {
			page.Verdict(render.Good, "%s now serves %s: %s verified, writes blocked for %s.",
				placed(words.FirstOf(s.To[0], len(s.To)), s.Cluster), words.List(s.Aliases, 5), words.Count(s.Docs, "document"), spellSeconds(s.BlockedSeconds))
		}
		leftCluster(page, s)
		if s.Lost > 0 {
			page.Text("As accepted, it lacks %s that the old indices hold.", words.Count(s.Lost, "document"))
		}
		if len(s.From) == 0 {
			return
		} else if s.Pool {
			leftPool(page, s, planPath)
			return
		}
		page.Text("The old data stays in %s, write-blocked, so you can go back:", words.List(s.From, 2))
		page.Code(migrateCommand("rollback", planPath))
		page.Text("When you no longer need that, delete it:")
		page.Code(migrateCommand("cleanup", planPath))
	}
}

// Rollback shows the swap back.
func Rollback(planPath string) func(*render.Page, migrate.Swap) {
	return func(page *render.Page, s migrate.Swap) {
		if s.AlreadyDone {
			page.Verdict(render.Good, "%s has already been rolled back.", s.Alias)
		} else {
			page.Verdict(render.Good, "%s points at %s again: %s carried back, writes blocked for %s.",
				s.Alias, placed(words.List(s.To, 2), s.Cluster), words.Count(s.Carried, "write"), spellSeconds(s.BlockedSeconds))
		}
		leftCluster(page, s)
		if s.Lost > 0 {
			page.Text("The %s that the cut-over left behind are back, as they were still in the old indices.", words.Count(s.Lost, "document"))
		}
		if s.RemovedAlias != "" {
			page.Text("The read alias %s is gone. Its readers must search %s.", s.RemovedAlias, s.Alias)
		}
		if s.Deleted != nil {
			page.Text("Restored %s of %s, as of the cut-over. The writes that went there since are lost.", words.Count(s.Restored, "document"), words.List(s.Deleted, 3))
			page.Text("The other targets stay, write-blocked. Delete them before you split again:")
		} else {
			page.Text("%s stays, write-blocked. To try again, which copies only what has changed:", words.FirstOf(s.From[0], len(s.From)))
			page.Code(migrateCommand("cutover", planPath))
			page.Text("To delete it:")
		}
		page.Code(migrateCommand("abort", planPath))
	}
}

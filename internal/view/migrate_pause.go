package view

import (
	"time"

	"esctl/internal/migrate"
	"esctl/internal/render"
	"esctl/internal/words"
)

// Paused shows the result of pause or resume.
func Paused(page *render.Page, p migrate.Paused) {
	switch {
	case p.Paused == nil && !p.Changed:
		page.Verdict(render.Good, "The migration to %s was not paused.", p.Target)
	case p.Paused == nil && p.Running:
		page.Verdict(render.Good, "Resumed: the migration to %s carries on.", p.Target)
	case p.Paused == nil:
		page.Verdict(render.Good, "Resumed, but no esctl is working on the migration to %s. Start esctl migrate run.", p.Target)
	case !p.Phase.CanPause() || p.Swapping && p.Running:
		page.Verdict(render.Caution, "Too late: the cut-over to %s had begun its last steps, which cannot be paused. If it fails, the migration stays paused.", p.Target)
	case p.Running && !p.Waiting:
		page.Verdict(render.Caution, "Paused, but the running esctl has not stopped yet: %s. See esctl migrate list.", p.Holder)
	default:
		page.Verdict(render.Good, "Paused: nothing is copied to %s.", p.Target)
	}
	if p.Paused == nil {
		return
	}
	if p.ReadAlias != "" {
		page.Text("The readers of %s see no new writes meanwhile.", p.ReadAlias)
	}
	page.Text("To carry on:")
	page.Code(words.Command("esctl", "migrate", "resume", p.Target))
}

func pausedBy(s migrate.Status) string {
	return "Paused since " + s.Paused.Since.Format(time.DateTime) + " UTC, by " + s.Paused.By + "."
}

package view

import (
	"esctl/internal/migrate"
	"esctl/internal/migrate/journal"
	"esctl/internal/render"
)

// StillTrailing is shown in the place of Unblocked while some tenants' aliases have not followed a swap.
func StillTrailing(page *render.Page, u migrate.Unblocked) {
	command := "rollback"
	if u.Phase == journal.CutOver {
		command = "cutover"
	}
	page.Verdict(render.Bad, "Some tenants' aliases still lead to blocked indices, so their writes are refused.")
	page.Text("It takes the plan to move them. Unless the command is still running, repeat it from any machine:")
	page.Code(migrateCommand(command, "PLAN"))
}

package view

import (
	"cmp"

	"esctl/internal/migrate"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/render"
	"esctl/internal/words"
)

func plannedTargets(page *render.Page, parts []plan.Part) {
	const shown = 10
	var rows [][]string
	for _, part := range parts[:min(len(parts), shown)] {
		rows = append(rows, []string{part.Index, words.Number(part.Shards), cmp.Or(part.Tenant, "pooled")})
	}
	page.Table([]render.Column{render.Left("target"), render.Right("shards"), render.Left("tenant")}, rows)
	if len(parts) > shown {
		page.Note("The plan lists %s more.", words.Number(len(parts)-shown))
	}
}

func targetRows(page *render.Page, targets []migrate.TargetStatus) {
	var rows [][]string
	for _, t := range targets {
		docs := words.Number(t.Docs)
		if t.Missing {
			docs = "deleted"
		}
		rows = append(rows, []string{t.Index, words.Number(t.Shards), docs})
	}
	page.Table([]render.Column{render.Left("target"), render.Right("shards"), render.Right("documents")}, rows)
}

func tenantsVerdict(s migrate.Status) (tone render.Tone, verdict, next string) {
	switch {
	case s.LacksTarget():
		return render.Bad, "Cut over, but a target has been deleted since. The old indices still have its documents as they were then.", "rollback"
	case s.Running:
		return render.Caution, s.Alias + " has moved, and the rest of the tenants' aliases are following.", ""
	}
	if next = "rollback"; s.Phase == journal.CutOver {
		next = "cutover"
	}
	return render.Bad, s.Alias + " has moved, but some tenants' aliases still lead to blocked indices, so their writes are refused.", next
}

package view

import (
	"slices"

	"esctl/internal/migrate"
	"esctl/internal/migrate/plan"
	"esctl/internal/render"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// placed says where an index is, if two clusters are involved. Both may have its name.
func placed(index string, cluster stored.Identity) string {
	if cluster.UUID == "" {
		return index
	}
	return index + " on " + cluster.Name
}

// deletedFrom says which side's cluster loses the indices, as both clusters may have one name too.
func deletedFrom(r migrate.Removed, side string) []string {
	names := slices.Clone(r.Deleted)
	for i := 0; r.Cluster.UUID != "" && i < len(names); i++ {
		names[i] += " on the " + side + "'s cluster"
	}
	return names
}

func plannedAcross(page *render.Page, p *plan.Proposal) {
	page.Bullets("The target is on the cluster " + p.Plan.Destination().String() + ". Each later command needs --to-url or --to-context too.")
	if len(p.Aliases) > 0 {
		page.Bullets("At the cut-over, it gets " + words.List(p.Aliases, 5) + " there.")
	}
	page.Bullets("From the cut-over on, the source refuses writes. Move its writers and readers yourself, or with --after-swap.")
}

func beforeCutoverAcross(page *render.Page, p *plan.Plan, s migrate.Swap) {
	page.Bullets(
		"verify every document, then block writes to "+words.List(s.From, 2)+" for good;",
		"serve "+words.List(s.Aliases, 5)+" from "+placed(p.Target.Index, s.Cluster)+".")
	page.Label(render.Caution, "Note:", "writers are refused until they are moved to that cluster, by you or by --after-swap. Readers that are not moved see no new writes.")
}

// leftCluster follows a swap between two clusters.
func leftCluster(page *render.Page, s migrate.Swap) {
	if s.Cluster.UUID != "" {
		page.Text("Writers and readers must use the cluster %s. The other one refuses writes, and its readers see no new ones.", s.Cluster)
	}
}

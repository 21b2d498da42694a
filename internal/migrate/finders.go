package migrate

import (
	"esctl/internal/cluster"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/roles"
)

// Finders are the sources of differences that lie outside the indices' own definitions.
func Finders(client *cluster.Client) []plan.Finder {
	return []plan.Finder{plan.UnmappedAttributes(client), plan.OutdatedPipelines(client), roles.Finder(client)}
}

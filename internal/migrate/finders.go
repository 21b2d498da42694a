package migrate

import (
	"esctl/internal/cluster"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/roles"
)

// Finders are the sources of differences that lie outside the indices' own definitions.
func Finders(ends cluster.Ends) []plan.Finder {
	return []plan.Finder{plan.UnmappedAttributes(ends.From), plan.OutdatedPipelines(ends.From), roles.Finder(ends.From)}
}

package migrate

import (
	"esctl/internal/cluster"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/roles"
)

// Finders are the sources of differences that lie outside the indices' own definitions.
func Finders(ends cluster.Ends) []plan.Finder {
	finders := []plan.Finder{plan.UnmappedAttributes(ends.From), plan.StrayDates(ends.From), plan.OutdatedPipelines(ends.From)}
	if ends.Across() {
		return append(finders, plan.Buildable(ends), plan.UnlikeLuggage(ends), roles.Across(ends))
	}
	return append(finders, plan.PoolAliases(ends.From), roles.Finder(ends.From))
}

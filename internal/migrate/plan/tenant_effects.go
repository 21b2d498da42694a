package plan

import (
	"fmt"
	"maps"
	"slices"

	"esctl/internal/migrate/behaviour"
	"esctl/internal/stored"
)

// sharedAliases are those that are no one tenant's, and so stop taking writes when they come to lead to all targets.
func sharedAliases(p *Plan, sources map[string]stored.Index) (found behaviour.Differences) {
	if p.Tenants == nil {
		return nil
	}
	links := linksByAlias(sources)
	for _, name := range slices.Sorted(maps.Keys(links)) {
		first := links[name][0]
		writable := len(links[name]) == 1 && first.IsWriteIndex == nil || slices.ContainsFunc(links[name], stored.AliasLink.Writes)
		if !writable || name == p.Alias || stored.IsHelper(name) || p.leaves(name) || p.IsTenants(first.Alias) {
			continue
		}
		found = append(found, behaviour.Difference{Name: "writes:" + name, Fate: behaviour.Stops, Late: true,
			What: fmt.Sprintf("%s does not belong to a single tenant, so it will lead to all targets. Writes and reads by id through it will fail.", name),
			Way:  fmt.Sprintf("If it is only searched, accept that. If it is a tenant's, make its filter one term on %s.", p.Tenants.Field)})
	}
	return found
}

// CheckAliasOwners refuses an alias that has the name of one tenant's and shows another. It would be kept as it is.
func (d *Directory) CheckAliasOwners(sources map[string]stored.Index, newcomers ...string) error {
	for name, id := range d.Made(newcomers...) {
		for _, index := range sources {
			if shown, selects := d.selectedBy(index.Aliases[name].Filter); selects && shown != id {
				return fmt.Errorf("the alias %s shows the tenant %q, but the tenant plan gives that name to others, who would see its documents; "+
					"rename the alias, or give plan tenants another --name", name, shown)
			}
		}
	}
	return nil
}

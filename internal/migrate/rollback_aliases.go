package migrate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/swap"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// checkAliases also refuses an alias that has gained an index, whose documents would be left out.
func (r *rollback) checkAliases(ctx context.Context) error {
	joined, err := swap.Others(ctx, r.To.Cluster, r.Plan.Alias, slices.Concat(r.cutover.Others, r.Plan.TargetNames()))
	if err == nil && len(joined) == 0 && r.Plan.Across() {
		joined, err = swap.Others(ctx, r.From.Cluster, r.Plan.Alias, r.oldIndices())
	}
	if err == nil && len(joined) > 0 {
		return fmt.Errorf("cannot roll back: since the cut-over, %s has been rolled over, migrated again or given another index: %s, whose writes would not be carried back; "+
			"plan a new migration of %[1]s instead", r.Plan.Alias, words.List(joined, 3))
	}
	if err == nil {
		_, err = r.aliasChange()
	}
	return err
}

// aliasChange undoes the cut-over's.
func (r *rollback) aliasChange() (change stored.AliasChange, err error) {
	for _, name := range r.ends.Target.Names() {
		if change, err = r.leave(r.ends.Target.Indices[name], change); err != nil {
			return change, err
		}
	}
	return r.withOrphansAliases(r.withListedTenants(change)), nil
}

// leave adds one target's aliases to a change.
func (r *rollback) leave(target stored.Index, change stored.AliasChange) (stored.AliasChange, error) {
	p := r.Plan
	if _, serves := target.Aliases[p.Alias]; !serves && target.Name != p.Alias {
		return change, fmt.Errorf("%s no longer points at %s, so there is nothing to roll back", p.Alias, target.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(target.Aliases)) {
		named := func(link stored.AliasLink) bool { return link.Name == name }
		if slices.Contains(p.LeaveAliases, name) && name != p.Alias || slices.Contains(p.StoreAliases(), name) {
			continue
		}
		if !slices.ContainsFunc(r.cutover.Added, named) {
			return change, fmt.Errorf("the alias %s was added to %s after the cut-over, and would be left on a frozen index; "+
				"remove it, or list it under leave_aliases in the plan", name, target.Name)
		}
		added := r.cutover.Added[slices.IndexFunc(r.cutover.Added, named)]
		if added.Writes() && !target.Aliases[name].Writes() {
			return change, fmt.Errorf("cannot roll back: since the cut-over, %s has been rolled over and no longer writes to %s; plan a new migration instead", name, target.Name)
		}
		change.Remove = append(change.Remove, stored.AliasLink{Index: target.Name, Name: name})
		if slices.ContainsFunc(change.Add, named) { // from another target
			continue
		}
		links, err := p.CarryAliasBack(oldLinks(r.record(), name, r.into), added, target.Aliases[name])
		if err != nil {
			return change, err
		}
		change.Add = append(change.Add, links...)
	}
	change.Add = unmuted(r.record(), change.Add, r.into)
	return change, nil
}

// oldLinks are an alias's places on the old indices. One that the cut-over made goes to all of them,
// and writes to into or else the last.
func oldLinks(record journal.Record, alias, into string) (links []stored.AliasLink) {
	old := slices.Sorted(maps.Keys(record.Sources))
	if readers := record.LastSwap.Readers; readers != nil && readers.Alias == alias {
		return readers.BackOn(old)
	}
	if backup := record.LastSwap.Backups[alias]; backup != "" {
		return []stored.AliasLink{{Index: backup, Name: alias}}
	}
	for _, link := range record.LastSwap.Removed {
		if link.Index = cmp.Or(record.LastSwap.Backup, link.Index); link.Name == alias {
			links = append(links, link)
		}
	}
	if links != nil {
		return links
	}
	for _, index := range old {
		link := stored.AliasLink{Index: index, Name: alias}
		if index == cmp.Or(into, old[len(old)-1]) {
			link.IsWriteIndex = new(true)
		}
		links = append(links, link)
	}
	return links
}

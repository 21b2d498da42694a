package plan

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"esctl/internal/stored"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/rewrite"
	"esctl/internal/words"
)

// AliasChange moves the sources' aliases to the targets, but for the derived ones. It refuses an alias that
// means different things on different sources.
func (p *Plan) AliasChange(sources map[string]stored.Index) (stored.AliasChange, error) {
	return p.aliasChange(sources, Filters{})
}

// Filters remembers aliases' filters in the new shape, by their old text. It holds until a source's mapping changes.
// Rewriting one reads every source's mapping, which is too slow for the write block.
type Filters map[string]*jsontree.Node

func (known Filters) rewrite(filter *jsontree.Node, rewriter func() *rewrite.Rewriter) (*jsontree.Node, error) {
	text := filter.String()
	if known[text] == nil {
		rewritten, err := aliasFilter(filter, rewriter())
		if err != nil {
			return nil, err
		}
		known[text] = rewritten
	}
	return known[text], nil
}

func (p *Plan) aliasChange(sources map[string]stored.Index, filters Filters) (stored.AliasChange, error) {
	if p.Period != nil {
		return p.periodAliases(sources)
	}
	var change stored.AliasChange
	sources = p.WithOwnAliases(sources)
	derived := p.DerivedOn(sources)
	sources = without(derived, sources)
	links := linksByAlias(sources)
	maps.DeleteFunc(links, func(name string, _ []stored.AliasLink) bool { return p.leaves(name) })
	rewriter := sync.OnceValue(func() *rewrite.Rewriter { return p.LiveRewriter(sources) })
	for _, name := range slices.Sorted(maps.Keys(links)) {
		moved, err := p.moveAlias(links[name])
		moved, changed := p.leavePool(moved)
		if changed != nil {
			return change, changed
		}
		if err == nil && moved.Filter != nil {
			moved.Filter, err = filters.rewrite(moved.Filter, rewriter)
		}
		var placed []stored.AliasLink
		if err == nil {
			placed, err = p.place(moved)
		}
		if err != nil {
			return change, fmt.Errorf("the alias %s cannot move to the target: %w; remove it, or let it stay on the old, frozen "+
				"indices with --leave-alias %s (leave_aliases in the plan)", name, err, words.Command(name))
		}
		change.Remove, change.Add = append(change.Remove, links[name]...), append(change.Add, placed...)
	}
	if links[p.Alias] == nil {
		placed, err := p.place(stored.AliasLink{Index: p.Target.Index, Name: p.Alias})
		if err == nil && p.Selection != nil && p.Selection.Leavers == nil { // a tenant plan has no filter on the alias of a whole index
			placed[0].Filter, err = filters.rewrite(p.Where(), rewriter)
		}
		if err != nil {
			return change, fmt.Errorf("%s cannot be the alias: %w", p.Alias, err)
		}
		change.Add = append(change.Add, placed...)
	}
	if p.Across() {
		return p.nameForAlias(change)
	}
	if index, plain := sources[p.Alias]; plain {
		if p.Backup == "" || len(sources) > 1 {
			return change, fmt.Errorf("%s is an index; its name can become the alias only if it is the one source and the plan names a backup", p.Alias)
		}
		if len(change.Remove) < len(index.Aliases) {
			return change, fmt.Errorf("no alias can be left on %s, because its name becomes an alias", p.Alias)
		}
		change.DeleteIndices = []string{p.Alias}
	}
	return change, p.checkSwapSize(change, len(derived))
}

// aliasDifferences are the aliases that will lead to other documents than now, or take no writes.
func (p *Plan) aliasDifferences(source behaviour.Source) (found behaviour.Differences) {
	if p.Period != nil { // they are narrowed, and StrayDates knows where that fails
		return nil
	}
	links := linksByAlias(source.Indices)
	for _, name := range slices.Sorted(maps.Keys(links)) {
		d := behaviour.Difference{Name: "alias:" + name, Fate: behaviour.Asked}
		covered := fmt.Sprintf("%s covers only %d of the %d source indices", name, len(links[name]), len(source.Indices))
		switch {
		case p.leaves(name):
			d.What = name + " stays on the old indices. It shows no later write, and writes through it are refused."
		case len(links[name]) == len(source.Indices) || p.IsTenants(links[name][0].Alias) || p.isLeavers(name):
			continue
		case source.Indices[source.Leader.Index].Aliases[name].Writes():
			d.Fate, d.Late = behaviour.Stops, true
			d.What = covered + ", but is their write alias, so it must move. On the target, a search or a delete by query through it would reach the documents of all."
			d.Way = "If it is used only to write documents, accept that. Otherwise have its readers select their documents by a field, or migrate the write index separately."
		default:
			d.Fate, d.What = behaviour.Stops, covered+". On the target it would show the documents of all."
			d.Way = "If writers use it, accept that. If readers must not see more, remove it, or keep it on the old, frozen indices with " +
				words.Command("--leave-alias", name) + " (leave_aliases in the plan)."
		}
		found = append(found, d)
	}
	return found
}

// CarryAliasBack gives an alias's old links what has changed in it since the cut-over added it.
func (p *Plan) CarryAliasBack(links []stored.AliasLink, added stored.AliasLink, now stored.Alias) ([]stored.AliasLink, error) {
	refiltered := now.Filter.Canonical() != added.Filter.Canonical()
	for i := 0; i < len(links) && !now.Equal(added.Alias); i++ {
		was := links[i].Alias
		links[i].Alias, links[i].IsWriteIndex = now, was.IsWriteIndex
		if p.Selection != nil {
			links[i].IndexRouting, links[i].SearchRouting = was.IndexRouting, was.SearchRouting
		}
		if !refiltered || p.Shape.Reshapes() && now.Filter != nil {
			links[i].Filter = was.Filter
		}
	}
	if !refiltered || !p.Shape.Reshapes() || now.Filter == nil {
		return links, nil
	}
	return links, behaviour.Differences{{Name: "alias:" + added.Name, Fate: behaviour.Stops,
		What: "Its filter has been changed since the cut-over, and is written for the new shape. On the old indices it would have its old filter.",
		Way:  "Change it back, and give it the new filter in the old shape after the rollback.",
	}}.Settle(p.Accept).Err(behaviour.BeforeBlock)
}

func (p *Plan) leaves(alias string) bool {
	return alias != p.Alias && slices.Contains(p.LeaveAliases, alias)
}

func linksByAlias(sources map[string]stored.Index) map[string][]stored.AliasLink {
	links := map[string][]stored.AliasLink{}
	for _, index := range sortedNames(sources) {
		for name, alias := range sources[index].Aliases {
			links[name] = append(links[name], stored.AliasLink{Index: index, Name: name, Alias: alias})
		}
	}
	return links
}

func (p *Plan) moveAlias(links []stored.AliasLink) (moved stored.AliasLink, err error) {
	moved = links[0]
	moved.Index = p.Target.Index
	for _, link := range links[1:] {
		if !link.LeadsAs(moved.Alias) {
			return moved, fmt.Errorf("its filter or routing differs between %s and %s", links[0].Index, link.Index)
		}
		// Writable beats unstated, which beats read-only.
		if writable := link.IsWriteIndex; writable != nil && *writable || moved.IsWriteIndex != nil && !*moved.IsWriteIndex {
			moved.IsWriteIndex = writable
		}
	}
	return moved, nil
}

// aliasFilter is an alias's filter for the new shape. Conditions on an object array keep their old
// meaning, because the alias must show the same documents as before.
func aliasFilter(filter *jsontree.Node, r *rewrite.Rewriter) (*jsontree.Node, error) {
	result, err := r.AnyElement().Filter(filter)
	return result.Body, err
}

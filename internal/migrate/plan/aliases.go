package plan

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"esctl/internal/stored"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/rewrite"
	"esctl/internal/words"
)

// AliasChange moves the sources' aliases to the target. It refuses an alias that would then show
// other documents than it does now.
func (p *Plan) AliasChange(sources map[string]stored.Index) (stored.AliasChange, error) {
	var change stored.AliasChange
	links := map[string][]stored.AliasLink{}
	for _, index := range sortedNames(sources) {
		for name, alias := range sources[index].Aliases {
			if name == p.Alias || !slices.Contains(p.LeaveAliases, name) {
				links[name] = append(links[name], stored.AliasLink{Index: index, Name: name, Alias: alias})
			}
		}
	}
	rewriter := sync.OnceValue(func() *rewrite.Rewriter { return p.liveRewriter(sources) })
	for _, name := range slices.Sorted(maps.Keys(links)) {
		moved, err := p.moveAlias(links[name], len(sources))
		if err == nil && moved.Filter != nil {
			moved.Filter, err = aliasFilter(moved.Filter, rewriter())
		}
		if err != nil {
			return change, fmt.Errorf("the alias %s cannot move to the target: %w; remove it, or let it stay on the old, frozen "+
				"indices with --leave-alias %s (leave_aliases in the plan)", name, err, words.Command(name))
		}
		change.Remove, change.Add = append(change.Remove, links[name]...), append(change.Add, moved)
	}
	if links[p.Alias] == nil {
		change.Add = append(change.Add, stored.AliasLink{Index: p.Target.Index, Name: p.Alias})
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
	return change, nil
}

func (p *Plan) moveAlias(links []stored.AliasLink, sources int) (moved stored.AliasLink, err error) {
	if len(links) < sources {
		return moved, fmt.Errorf("it covers only %d of the %d source indices", len(links), sources)
	}
	moved = links[0]
	moved.Index = p.Target.Index
	for _, link := range links[1:] {
		if link.Filter.Canonical() != moved.Filter.Canonical() || link.IndexRouting != moved.IndexRouting || link.SearchRouting != moved.SearchRouting {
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

package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/query"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// PoolAliases finds the aliases of a pool that will show other documents once the selected ones have left it.
func PoolAliases(client *cluster.Client) Finder {
	return func(ctx context.Context, scene Scene) (found behaviour.Differences, err error) {
		p := scene.Plan
		if p.Selection == nil || scene.Back {
			return nil, nil
		}
		pools, err := client.RawIndices(ctx, sortedNames(scene.Sources)...)
		for _, name := range sortedNames(pools) {
			n := neighbours{client, p, pools[name]}
			if err == nil {
				err = n.find(ctx, &found)
			}
		}
		return found, err
	}
}

type neighbours struct {
	client *cluster.Client
	plan   *Plan
	pool   stored.Index
}

func (n neighbours) find(ctx context.Context, found *behaviour.Differences) error {
	const atOnce = 200 // well below the engines' limit on clauses
	var filtered []string
	for _, name := range slices.Sorted(maps.Keys(n.pool.Aliases)) {
		switch alias := n.pool.Aliases[name]; {
		case slices.Contains(n.plan.StoreAliases(), name):
		case n.plan.takesAlias(name):
			if err := n.findUnrouted(ctx, name, found); err != nil {
				return err
			}
		case alias.Filter != nil:
			filtered = append(filtered, name)
		default:
			*found = append(*found, behaviour.Difference{Name: "alias:" + name, Fate: behaviour.Asked,
				What: name + " stays on the pool. It shows the old copies until the clean-up, and no later write to them."})
		}
	}
	for some := range slices.Chunk(filtered, atOnce) {
		if err := n.findSharing(ctx, some, found); err != nil {
			return err
		}
	}
	return nil
}

// findSharing halves the aliases until it has those that show a selected document.
func (n neighbours) findSharing(ctx context.Context, names []string, found *behaviour.Differences) error {
	var filters []*jsontree.Node
	for _, name := range names {
		filters = append(filters, n.pool.Aliases[name].Filter)
	}
	shared, err := n.client.Where(query.All(n.plan.Where(), query.Any(filters...))).CountDocs(ctx, n.pool.Name)
	switch {
	case err == nil && shared == 0, err != nil && !cluster.IsRefused(err):
		return err
	case len(names) > 1:
		if err := n.findSharing(ctx, names[:len(names)/2], found); err != nil {
			return err
		}
		return n.findSharing(ctx, names[len(names)/2:], found)
	case err != nil:
		return nil //nolint:nilerr // no search through it works either
	}
	d := behaviour.Difference{Name: "alias:" + names[0], Fate: behaviour.Stops, Late: true,
		What: fmt.Sprintf("%s stays on the pool, but shows %s of those that move. It would see no later write to them, and lose them at the clean-up.",
			names[0], words.Count(shared, "document")),
		Way: "Remove it, and add it to the target after the cut-over."}
	if slices.Contains(n.plan.LeaveAliases, names[0]) {
		d.Fate, d.Way = behaviour.Asked, ""
	}
	*found = append(*found, d)
	return nil
}

// findUnrouted finds the selected documents that an alias's routing hides. Only those with another routing are counted,
// so that writes through the alias cannot make the two counts differ.
func (n neighbours) findUnrouted(ctx context.Context, name string, found *behaviour.Differences) error {
	alias := n.pool.Aliases[name]
	if alias.SearchRouting == "" {
		return nil
	}
	others := n.client.Where(query.All(cmp.Or(alias.Filter, n.plan.Where()), query.None(query.Terms("_routing", []string{alias.IndexRouting, alias.SearchRouting}))))
	all, err := others.CountDocs(ctx, n.pool.Name)
	if err != nil || all == 0 {
		return err
	}
	shown, err := others.CountRouted(ctx, n.pool.Name, alias.SearchRouting)
	if err == nil && shown < all {
		*found = append(*found, behaviour.Difference{Name: "alias:" + name, Fate: behaviour.Stops,
			What: fmt.Sprintf("The filter of %s matches %s in shards that its routing does not search. They would move, and it would show them.",
				name, words.Count(all-shown, "document")),
			Way: "If they are the tenant's, accept that. If not, give the alias a filter that leaves them out, and plan again."})
	}
	return err
}

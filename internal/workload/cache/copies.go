package cache

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"esctl/internal/cluster"
)

// maxTargetBytes keeps a request line under the engines' 4 KB.
const maxTargetBytes = 2000

// route is one request's share of the copies.
type route struct{ target, preference string }

// coverage is the requests that take a search to the copies of its shards.
type coverage struct {
	routes          []route
	active, reached []string // copies, by name
	indices         []string
}

func copyName(c cluster.PlacedCopy) string { return fmt.Sprint(c.Index, " ", c.Shard, " ", c.Node) }

func cover(ctx context.Context, client *cluster.Client, target, routing string) (c coverage, err error) {
	// A preference for no real node changes nothing, but shows whether nodes may be named.
	placement, err := client.Placement(ctx, target, routing, "_prefer_nodes:none")
	weighted := cluster.IsWeightedRouting(err)
	if weighted {
		placement, err = client.Placement(ctx, target, routing, "")
	}
	if err != nil {
		return c, err
	}
	c.routes, c.active = routesFor(target, placement)
	c.reached, c.indices = c.active, slices.Collect(maps.Keys(placement.Indices))
	if weighted {
		err = c.routeByHash(ctx, client, target, routing)
	}
	return c, err
}

// preferenceTries leaves a copy that gets a tenth of the searches a chance of 1 in 800 to be missed.
const preferenceTries = 64

// routeByHash does without naming nodes. Any other preference is hashed to one copy of each shard, so it
// tries some and keeps those that lead to a new copy. None leads to a zone of weight 0.
func (c *coverage) routeByHash(ctx context.Context, client *cluster.Client, target, routing string) error {
	c.routes = nil
	reached := map[string]bool{}
	for try := 0; try < preferenceTries && len(reached) < len(c.active); try++ {
		preference, known := fmt.Sprint("esctl-", try), len(reached)
		placement, err := client.Placement(ctx, target, routing, preference)
		if err != nil {
			return err
		}
		for _, copies := range placement.Shards {
			if len(copies) > 0 && copies[0].Active() {
				reached[copyName(copies[0])] = true
			}
		}
		if len(reached) > known {
			c.routes = append(c.routes, route{target, preference})
		}
	}
	c.reached = slices.Collect(maps.Keys(reached))
	return nil
}

// routesFor covers every active copy in a placement by naming its node. It also names the copies.
func routesFor(target string, placement cluster.Placement) (routes []route, copies []string) {
	type holder struct{ node, index string }
	held := map[holder][]string{}
	filtered := false
	for _, shard := range placement.Shards {
		for _, c := range shard {
			if !c.Active() {
				continue
			}
			at := holder{c.Node, c.Index}
			held[at] = append(held[at], strconv.Itoa(c.Shard))
			copies = append(copies, copyName(c))
			filtered = filtered || placement.Indices[c.Index].Filter != nil
		}
	}
	// Indices with the same shards on a node can share a request.
	shared := map[string][]string{}
	for at, shards := range held {
		slices.Sort(shards)
		pin := "_only_nodes:"
		if filtered {
			pin = "_prefer_nodes:"
		}
		preference := "_shards:" + strings.Join(shards, ",") + "|" + pin + at.node
		shared[preference] = append(shared[preference], at.index)
	}
	for _, preference := range slices.Sorted(maps.Keys(shared)) {
		if filtered { // the filter is part of the cache's key, so the search must go through the alias
			routes = append(routes, route{target, preference})
			continue
		}
		for _, indices := range commaLists(shared[preference]) {
			routes = append(routes, route{indices, preference})
		}
	}
	return routes, copies
}

func commaLists(names []string) (lists []string) {
	for _, name := range slices.Sorted(slices.Values(names)) {
		if last := len(lists) - 1; last >= 0 && len(lists[last])+len(name) < maxTargetBytes {
			lists[last] += "," + name
		} else {
			lists = append(lists, name)
		}
	}
	return lists
}

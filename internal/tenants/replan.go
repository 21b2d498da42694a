package tenants

import (
	"cmp"
	"fmt"
	"slices"

	"esctl/internal/sizing"
	"esctl/internal/words"
)

// outgrown is how many times the size for an own index a pooled tenant must reach before it is
// moved. The margin spares a copy for each tenant that merely crosses the line.
const outgrown = 2

// keep puts tenants where the previous plan has them, and returns those that need a place.
func (p *planner) keep(previous *Plan, tenants []Tenant) (unplaced []Tenant, err error) {
	p.Pools = cmp.Or(p.Pools, previous.Pools)
	changes := &Changes{Replicas: p.Replicas != previous.Replicas}
	p.plan.Changes = changes
	ids, _ := newIDTable(tenants)
	kept := make([]bool, len(tenants))
	var before []*Index
	for _, old := range previous.Indices {
		x := &pool{Index: new(*old), members: make([]member, 0, len(old.Routed)+len(old.Spread))}
		for id, routed := range old.Members() {
			switch at := ids.place(id); {
			case at < 0:
				changes.Removed = append(changes.Removed, id)
			case kept[at]:
				return nil, fmt.Errorf("the previous plan has tenant %q in two places", id)
			default:
				kept[at] = true
				x.add(newMember(&tenants[at], routed, true))
			}
		}
		x.place()
		before = append(before, x.finish(p.Limits))
		if len(x.members) > 0 || x.Kind != Own {
			unplaced = append(unplaced, p.carryOver(old, x.members)...)
		}
	}
	p.plan.Before = shapeOf(before, previous.Replicas, p.Cluster.Nodes)
	p.plan.Before.Of = "the previous plan"
	for at, tenant := range tenants {
		if !kept[at] {
			unplaced, changes.Added = append(unplaced, tenant), append(changes.Added, tenant.ID)
		}
	}
	return unplaced, nil
}

// carryOver adds an existing index to the plan, and returns the tenants that have outgrown it.
func (p *planner) carryOver(old *Index, members []member) (leaving []Tenant) {
	x := p.adopt(new(*old))
	x.Route, x.Replaces, x.members = sizing.Nothing, "", members[:0]
	for _, m := range members {
		if x.Kind != Own && p.isLarge(m.Tenant, outgrown) {
			p.moving[m.ID] = Move{From: old.Name, Reason: "outgrew its pool"}
			leaving = append(leaving, *m.Tenant)
		} else {
			x.add(m)
		}
	}
	return leaving
}

// makeRoom brings an existing index within the limits, and returns the tenants that must leave it.
func (p *planner) makeRoom(x *pool) (leaving []*Tenant) {
	load, name := x.load(p.Cluster.Nodes), indexName(x.Stem, x.Generation)
	if x.Kind == Own {
		if x.Primaries != p.ownPrimaries(load) {
			resize := sizing.Cheapest(sizing.Existing{Primaries: x.Primaries, RoutingShards: x.RoutingShards}, load, p.Limits)
			if !p.AlwaysRoundUp || resize.Primaries > x.Primaries {
				p.resize(x, resize.Route, min(resize.Primaries, sizing.MaxPrimaries))
			}
		}
		if x.Route == sizing.Migrate {
			p.moving[x.members[0].ID] = Move{From: name, Reason: "needs " + words.Count(x.Primaries, "shard")}
		}
		x.place()
		return nil
	}

	x.place()
	x.level(p.Limits)
	fixed := x.Kind == Pool && p.PoolShardsPerNode > 0
	if fixed && !p.Limits.Spreads(load, x.Primaries) {
		return nil // the rule itself is too small, which the checks report
	}
	// A split moves no tenant. Doubling up to 512 also keeps the default number of routing shards.
	for !fixed && x.overfull(p.Limits) >= 0 && 2*x.Primaries <= sizing.MaxPrimaries/2 &&
		(!p.Limits.Spreads(load, x.Primaries) || p.Limits.Suits(load, 2*x.Primaries)) {
		p.resize(x, sizing.Split, 2*x.Primaries)
		x.place()
		x.level(p.Limits)
	}
	for _, m := range x.evict(p.Limits) {
		if leaving = append(leaving, m.Tenant); m.settled {
			p.moving[m.ID] = Move{From: name, Reason: "its shard is full"}
		}
	}
	return leaving
}

func (p *planner) resize(x *pool, route sizing.Route, primaries int) {
	if route == sizing.Nothing {
		return
	}
	if x.Replaces == "" {
		x.Replaces = indexName(x.Stem, x.Generation)
		x.Generation++
	}
	inherited := cmp.Or(x.RoutingShards, sizing.RoutingShards(x.Primaries))
	if x.RoutingShards = 0; route != sizing.Migrate && x.Primaries > 1 && inherited != sizing.RoutingShards(primaries) {
		x.RoutingShards = inherited
	}
	x.Route, x.Primaries = route, primaries
}

// rehouse gives evicted tenants their own index, or one new pool for all of them.
func (p *planner) rehouse(evicted []*Tenant) {
	number := 1
	for p.byStem[p.plan.stem(Overflow, number)] != nil {
		number++
	}
	for _, tenant := range evicted {
		if p.isLarge(tenant, 1) {
			p.index(Own, slug(tenant.ID)).add(member{Tenant: tenant})
		} else {
			p.index(Overflow, number).add(p.newcomer(tenant))
		}
	}
}

// recordMoves lists the tenants that move into a finished index.
func (p *planner) recordMoves(x *pool) {
	if len(p.moving) == 0 || x.Route != "" && x.Route != sizing.Migrate {
		return
	}
	moves := &p.plan.Changes.Moves
	first := len(*moves)
	for _, m := range x.members {
		if move, moving := p.moving[m.ID]; moving {
			move.Tenant, move.Bytes, move.To, move.Routed = m.ID, m.Bytes, x.Name, m.routed
			*moves = append(*moves, move)
		}
	}
	slices.SortFunc((*moves)[first:], func(a, b Move) int { return cmp.Compare(a.Tenant, b.Tenant) })
}

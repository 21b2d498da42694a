package tenants

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"esctl/internal/engine"
	"esctl/internal/sizing"
	"esctl/internal/words"
)

// MaxPools is the most pools that a plan has.
const MaxPools = 100_000

// poolFill is how full pools are planned on average. The hash fills some more than others, and
// those should rarely need a second shard on each node.
const poolFill = 0.8

// Policy is the user's choices, which a plan keeps for the next. Zero values are chosen from the data.
type Policy struct {
	Prefix            string        `json:"prefix"`
	Field             string        `json:"field"`
	Preset            string        `json:"preset"`
	Engine            engine.Engine `json:"engine,omitzero"`
	Replicas          int           `json:"replicas"`
	Assign            Assignment    `json:"assign"`
	Pools             int           `json:"pools"`
	PoolShardsPerNode int           `json:"pool_shards_per_node,omitzero"`
	OwnAbove          int64         `json:"own_above_bytes"` // a tenant of this size gets its own index
	// AlwaysRoundUp gives an own index a multiple of the nodes, even if that makes its shards small.
	AlwaysRoundUp bool `json:"always_round_up,omitzero"`
	NoRouting     bool `json:"no_routing,omitzero"`
	// PooledAliases gives pooled tenants filtered aliases. Those with their own index always have one.
	PooledAliases bool `json:"pooled_aliases"`
}

// Rule is a policy and the circumstances that it is applied in.
type Rule struct {
	Policy
	Limits  sizing.Limits
	Cluster sizing.Cluster
	Others  sizing.Demand // what the cluster holds besides the tenants
}

// isLarge reports whether a tenant is that many times as large as an own index requires.
func (r Rule) isLarge(t *Tenant, times int64) bool {
	return t.Bytes >= times*r.OwnAbove || t.Docs >= times*r.Limits.MaxDocs/2
}

func (r Rule) ownPrimaries(load sizing.Load) int {
	primaries := sizing.Shards(load, r.Limits).Primaries
	if r.AlwaysRoundUp {
		return (primaries + load.Nodes - 1) / load.Nodes * load.Nodes
	}
	return primaries
}

// planner holds a plan in the making.
type planner struct {
	Rule
	plan    *Plan
	indices []*pool
	byStem  map[string]*pool
	moving  map[string]Move // still without a destination
}

// Lay plans where tenants live. With a previous plan, it leaves in place all that can stay.
func Lay(tenants []Tenant, rule Rule, previous *Plan) (*Plan, error) {
	rule.OwnAbove = cmp.Or(rule.OwnAbove, rule.Limits.MinBytes)
	p := &planner{
		Rule: rule, byStem: map[string]*pool{}, moving: map[string]Move{},
		plan: &Plan{Version: FormatVersion, Policy: rule.Policy, Tenants: len(tenants)},
	}
	var total amount
	for i := range tenants {
		if total.add(&tenants[i], 1); total.bytes > sizing.MostBytes || total.docs > sizing.MostDocs {
			return nil, fmt.Errorf("the tenants add up to more than the limit of %s or %s documents", words.Bytes(sizing.MostBytes), words.Number(sizing.MostDocs))
		}
	}
	p.plan.Bytes = total.bytes

	unplaced := tenants
	var err error
	if previous == nil {
		p.plan.Before = singleIndex(sizing.Load{Bytes: total.bytes, Docs: total.docs, Nodes: rule.Cluster.Nodes}, rule)
	} else if unplaced, err = p.keep(previous, tenants); err != nil {
		return nil, err
	}
	if err := p.assign(unplaced); err != nil {
		return nil, err
	}
	p.size()
	p.finish()
	return p.plan, nil
}

// index returns the index of that kind and name, and adds it if it is new.
func (p *planner) index(kind Kind, name any) *pool {
	stem := p.plan.stem(kind, name)
	if p.byStem[stem] == nil {
		p.adopt(&Index{Kind: kind, Stem: stem, Generation: 1, ModuloRouting: sizing.RoutesByModulo(p.Engine)})
	}
	return p.byStem[stem]
}

func (p *planner) adopt(x *Index) *pool {
	added := &pool{Index: x}
	p.byStem[x.Stem], p.indices = added, append(p.indices, added)
	return added
}

// assign gives each tenant that has no index yet its own, or its pool.
func (p *planner) assign(unplaced []Tenant) error {
	p.plan.Pools = cmp.Or(p.Pools, p.poolsFor(unplaced))
	pools := make([]*pool, p.plan.Pools)
	for number := range pools {
		pools[number] = p.index(Pool, number)
		pools[number].members = slices.Grow(pools[number].members, len(unplaced)/len(pools)*33/32)
	}
	for i := range unplaced {
		tenant := &unplaced[i]
		if p.isLarge(tenant, 1) {
			p.index(Own, slug(tenant.ID)).add(member{Tenant: tenant})
			continue
		}
		number, err := p.Assign.Pool(tenant.ID, len(pools))
		if err != nil {
			return err
		}
		pools[number].add(p.newcomer(tenant))
	}
	return nil
}

func (p *planner) newcomer(t *Tenant) member {
	return newMember(t, !p.NoRouting && Routable(t.ID), false)
}

// poolsFor is how many pools hold the small tenants in well-filled shards on every node.
func (p *planner) poolsFor(tenants []Tenant) int {
	var small amount
	for i := range tenants {
		if tenant := &tenants[i]; !p.isLarge(tenant, 1) {
			small.add(tenant, 1)
		}
	}
	shards := max(float64(small.bytes)/float64(p.Limits.TargetBytes), float64(small.docs)/float64(p.Limits.MaxDocs)) / poolFill
	perPool := min(p.Cluster.Nodes*max(1, p.PoolShardsPerNode), sizing.MaxPrimaries/4)
	return min(MaxPools, max(1, int(math.Ceil(shards/float64(perPool)))))
}

// size gives new indices their shards, and makes room in the existing ones.
func (p *planner) size() {
	var evicted []*Tenant
	for _, x := range p.indices {
		if x.Route != "" {
			evicted = append(evicted, p.makeRoom(x)...)
		}
	}
	p.rehouse(evicted)
	for _, x := range p.indices {
		if x.Route != "" {
			continue
		}
		switch load := x.load(p.Cluster.Nodes); {
		case x.Kind == Own:
			x.Primaries = p.ownPrimaries(load)
		case x.Kind == Pool && p.PoolShardsPerNode > 0:
			x.Primaries = p.PoolShardsPerNode * p.Cluster.Nodes
		default:
			x.Primaries = sizing.Shards(load, p.Limits).Primaries
		}
		x.Primaries = min(x.Primaries, sizing.MaxPrimaries)
		x.place()
		x.level(p.Limits)
	}
}

func (p *planner) finish() {
	for _, x := range p.indices {
		p.plan.Indices = append(p.plan.Indices, x.finish(p.Limits))
		p.recordMoves(x)
		x.members = nil // the index now lists them
	}
	slices.SortStableFunc(p.plan.Indices, func(a, b *Index) int {
		if a.Kind == Own && b.Kind == Own {
			return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Name, b.Name))
		}
		return cmp.Compare(b.Kind, a.Kind)
	})
	p.plan.After = shapeOf(p.plan.Indices, p.Replicas, p.Cluster.Nodes)
	p.plan.Fit = p.fit()
	p.explain()
}

func (p *planner) explain() {
	because := func(format string, args ...any) {
		p.plan.Reasons = append(p.plan.Reasons, fmt.Sprintf(format, args...))
	}
	var own, routed, spread int
	for _, x := range p.plan.Indices {
		if x.Kind == Own {
			own++
		} else {
			routed, spread = routed+len(x.Routed), spread+len(x.Spread)
		}
	}
	because("An index of its own for each tenant from %s or %s documents: %s.",
		words.Bytes(p.OwnAbove), words.Number(p.Limits.MaxDocs/2), words.Count(own, "tenant"))
	formula := "crc32(id)"
	if p.Assign == ByModulo {
		formula = "id"
	}
	because("%s, chosen by %s mod %d, for the rest: %s.", words.Count(p.plan.Pools, "pool"), formula, p.plan.Pools, words.Count(routed+spread, "tenant"))
	if !p.NoRouting && routed+spread > 0 {
		because("Routed to one shard by their id: %s. Spread over their pool, to keep its shards even: %s.", words.Number(routed), words.Number(spread))
	}
}

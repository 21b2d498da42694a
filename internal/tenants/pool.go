package tenants

import (
	"cmp"
	"slices"

	"esctl/internal/sizing"
)

// evenFactor is how far above their mean a shard still counts as even with the others.
const evenFactor = 1.25

// member is a tenant in an index.
type member struct {
	*Tenant
	hash   int32
	shard  int32
	routed bool
	// settled marks a tenant whose documents are in the index already, so its routing is fixed.
	settled bool
}

func newMember(t *Tenant, routed, settled bool) member {
	return member{Tenant: t, hash: sizing.RoutingHash(t.ID), routed: routed, settled: settled}
}

// amount is bytes and documents.
type amount struct{ bytes, docs int64 }

func (a *amount) add(t *Tenant, sign int64) {
	a.bytes += sign * t.Bytes
	a.docs += sign * t.Docs
}

// pool is an index being filled. It follows the size of each shard, as the engine will route.
type pool struct {
	*Index
	members []member
	total   amount
	routed  []amount // by shard
	spread  amount
}

func (p *pool) add(m member) {
	p.members = append(p.members, m)
	p.total.add(m.Tenant, 1)
}

func (p *pool) load(nodes int) sizing.Load {
	return sizing.Load{Bytes: p.total.bytes, Docs: p.total.docs, Nodes: nodes}
}

// place puts the members on the index's shards.
func (p *pool) place() {
	router := sizing.NewRouter(p.Primaries, p.ModuloRouting)
	p.routed, p.spread = make([]amount, p.Primaries), amount{}
	for i := range p.members {
		m := &p.members[i]
		if m.routed {
			m.shard = int32(router.Shard(m.hash))
		}
		p.share(m).add(m.Tenant, 1)
	}
}

func (p *pool) share(m *member) *amount {
	if m.routed {
		return &p.routed[m.shard]
	}
	return &p.spread
}

func (p *pool) shard(number int) amount {
	count := int64(p.Primaries)
	return amount{p.routed[number].bytes + (p.spread.bytes+count-1)/count, p.routed[number].docs + p.spread.docs/count}
}

func (p *pool) holds(limits sizing.Limits, number int) bool {
	shard := p.shard(number)
	return limits.Holds(shard.bytes, shard.docs)
}

// overfull is a shard that is past the limits, or -1.
func (p *pool) overfull(limits sizing.Limits) int {
	for number := range p.routed {
		if !p.holds(limits, number) {
			return number
		}
	}
	return -1
}

// level takes the routing from the largest unsettled tenants of each shard that stands out.
func (p *pool) level(limits sizing.Limits) {
	above := func(total int64) int64 { return int64(evenFactor*float64(total)/float64(p.Primaries)) + 1 }
	even := sizing.Limits{MaxBytes: min(limits.MaxBytes, above(p.total.bytes)), MaxDocs: min(limits.MaxDocs, above(p.total.docs))}
	if p.overfull(even) < 0 || p.Primaries == 1 {
		return
	}
	candidates := p.byShard(func(m *member) bool { return m.routed && !m.settled })
	sorted := make([]bool, p.Primaries)
	for again := true; again; { // spreading a tenant adds to every other shard
		again = false
		for number := range candidates {
			for len(candidates[number]) > 0 && !p.holds(even, number) {
				if !sorted[number] {
					sorted[number] = true
					slices.SortFunc(candidates[number], heavierFirst(limits))
				}
				m := candidates[number][0]
				p.routed[number].add(m.Tenant, -1)
				p.spread.add(m.Tenant, 1)
				m.routed, candidates[number], again = false, candidates[number][1:], true
			}
		}
	}
}

// evict removes the tenants that weigh most on overfull shards, until there are none. Those that
// are not settled go first, as they have nothing to copy.
func (p *pool) evict(limits sizing.Limits) (evicted []member) {
	if p.overfull(limits) < 0 {
		return nil
	}
	gone := map[string]bool{}
	for _, settled := range []bool{false, true} {
		routed := p.byShard(func(m *member) bool { return m.routed && m.settled == settled })
		spread := slices.Concat(p.byShard(func(m *member) bool { return !m.routed && m.settled == settled })...)
		for _, queue := range append(routed, spread) {
			slices.SortFunc(queue, heavierFirst(limits))
		}
		for number := range routed {
			for !p.holds(limits, number) && len(routed[number])+len(spread) > 0 {
				queue := &routed[number]
				if len(*queue) == 0 || len(spread) > 0 && weight(spread[0], limits)/float64(p.Primaries) > weight((*queue)[0], limits) {
					queue = &spread
				}
				m := (*queue)[0]
				p.share(m).add(m.Tenant, -1)
				p.total.add(m.Tenant, -1)
				*queue, gone[m.ID], evicted = (*queue)[1:], true, append(evicted, *m)
			}
		}
	}
	p.members = slices.DeleteFunc(p.members, func(m member) bool { return gone[m.ID] })
	return evicted
}

func (p *pool) byShard(wanted func(*member) bool) [][]*member {
	shards := make([][]*member, p.Primaries)
	for i := range p.members {
		if m := &p.members[i]; wanted(m) {
			shards[m.shard] = append(shards[m.shard], m)
		}
	}
	return shards
}

// weight is how much of a shard a tenant fills.
func weight(m *member, limits sizing.Limits) float64 {
	return max(float64(m.Bytes)/float64(limits.MaxBytes), float64(m.Docs)/float64(limits.MaxDocs))
}

func heavierFirst(limits sizing.Limits) func(a, b *member) int {
	return func(a, b *member) int {
		if order := cmp.Compare(weight(b, limits), weight(a, limits)); order != 0 {
			return order
		}
		return cmp.Compare(a.ID, b.ID)
	}
}

// finish writes the outcome into the index.
func (p *pool) finish(limits sizing.Limits) *Index {
	x := p.Index
	x.Name, x.Bytes, x.Docs = indexName(x.Stem, x.Generation), p.total.bytes, p.total.docs
	x.LargestShard, x.tooFull, x.Routed, x.Spread = 0, p.overfull(limits) >= 0, make([]string, 0, len(p.members)), nil
	for number := range p.routed {
		x.LargestShard = max(x.LargestShard, p.shard(number).bytes)
	}
	for _, m := range p.members {
		if m.routed {
			x.Routed = append(x.Routed, m.ID)
		} else {
			x.Spread = append(x.Spread, m.ID)
		}
	}
	return x
}

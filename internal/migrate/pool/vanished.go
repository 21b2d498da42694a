package pool

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/verify"
	"esctl/internal/parallel"
	"esctl/internal/query"
	"esctl/internal/scan"
	"esctl/internal/stored"
)

// A document that comes and goes between two looks is in no search and no count. It leaves two traces: sequence numbers
// that no document has, which a neighbour's writes leave too, and a tombstone, which has no date and does not last.

// clockSlack allows for the clocks of two machines.
const clockSlack = 10 * time.Second

// findVanished opens a straggler for each of the target's latest documents that has a tombstone in the pool, unless an
// earlier delete may have left that.
func (p *Pool) findVanished(ctx context.Context) error {
	if p.left.Accounted.IsZero() || p.cleaning() {
		return nil
	}
	atSwap := p.Journal.Record().LastSwap.Old
	if gaps, err := p.hasGaps(ctx, atSwap); err != nil || !gaps {
		return err
	}
	expired := func(at time.Time) bool { return time.Since(at) > p.memory(slices.Max)+clockSlack }
	if !expired(p.left.Accounted) {
		if quiet, err := p.neighboursAreQuiet(ctx, atSwap); err != nil || !quiet {
			return err
		}
	}
	latest, err := p.latest(ctx)
	if err != nil {
		return err
	}
	versions, asked := map[string]int64{}, []journal.Created(nil)
	err = p.eachUnpooled(ctx, latest, func(doc stored.Doc) error {
		if s := p.stragglers[doc.ID]; s == nil || !s.Open && !s.Pooled && expired(p.left.Accounted) && expired(s.Noted) {
			id, home := strings.Clone(doc.ID), p.Home(doc)
			versions[id], asked = doc.Version, append(asked, journal.Created{Index: home.Index, ID: id, Routing: strings.Clone(home.Routing)})
		}
		return nil
	})
	if err != nil {
		return err
	}
	buried, _, err := p.tombstones(ctx, asked)
	// One from before the swap is passed on to the target, whose document then has a higher version.
	maps.DeleteFunc(buried, func(id string, version int64) bool { return version < versions[id] && !expired(p.left.Accounted) })
	if err != nil || len(buried) == 0 {
		return err
	}
	if err := p.Source.Refresh(ctx, p.Source.Names()...); err != nil {
		return err
	}
	ids := slices.Sorted(maps.Keys(buried))
	live, err := lookUp(ctx, p.Where(nil), p.Source, ids)
	for i := 0; i < len(ids) && err == nil; i++ {
		if live[ids[i]] == nil {
			p.suspect(ids[i])
		}
	}
	return err
}

// suspect opens a straggler for a delete that cannot be proved, and so is never carried over unasked.
func (p *Pool) suspect(id string) { p.note(journal.Straggler{ID: id}).Unsure = true }

// accountForDeletes keeps the tombstones of the deletes so far from being reported.
func (p *Pool) accountForDeletes() { p.left.Accounted, p.left.Neighbours = time.Now(), nil }

// memory is the longest or the shortest time for which the pools keep a tombstone.
func (p *Pool) memory(pick func([]time.Duration) time.Duration) time.Duration {
	var times []time.Duration
	for _, index := range p.Source.Indices {
		times = append(times, index.TombstoneLife())
	}
	return pick(times)
}

// countBetween counts what c shows of the pools from one position in each shard to another.
func (p *Pool) countBetween(ctx context.Context, c verify.Cluster, span func(stored.Shard) stored.Span) (docs int64, err error) {
	shards := p.Source.Shards()
	counts := make([]int64, len(shards))
	err = parallel.For(ctx, len(shards), p.Pace.Workers, func(ctx context.Context, i int) error {
		whole := span(shards[i])
		if whole.From >= whole.To {
			return nil
		}
		histogram, err := c.SeqNoHistogram(ctx, shards[i], []stored.Span{whole}, whole.To+1)
		counts[i] = histogram[0]
		return err
	})
	for _, count := range counts {
		docs += count
	}
	return docs, err
}

// hasGaps reports whether anyone's write since then has left no document. If none has, nothing was deleted.
func (p *Pool) hasGaps(ctx context.Context, since journal.Sources) (bool, error) {
	live, err := p.countBetween(ctx, p.Where(nil), func(shard stored.Shard) stored.Span {
		return stored.Span{From: since.At(shard).Copied, To: p.positions[shard]}
	})
	return live < p.positions.Sum()-since.Sum(), err
}

// neighboursAreQuiet reports whether the others' documents are the very same as at the swap.
func (p *Pool) neighboursAreQuiet(ctx context.Context, atSwap journal.Sources) (bool, error) {
	if p.left.Neighbours == nil {
		return false, nil
	}
	neighbours := p.Where(query.None(p.Journal.Record().Where))
	old, err := p.countBetween(ctx, neighbours, func(shard stored.Shard) stored.Span { return stored.Span{To: atSwap.At(shard).Copied} })
	if err != nil || old != *p.left.Neighbours {
		return false, err
	}
	all, err := neighbours.CountDocs(ctx, p.Source.Names()...)
	return all == old, err
}

// latest is the end of the target's history since the swap, made searchable. It is bounded, as each id costs the pool a write.
func (p *Pool) latest(ctx context.Context) ([]scan.Range, error) {
	ranges, err := p.sinceSwap(ctx)
	for i, r := range ranges {
		ranges[i].From = max(r.From, r.To-int64(mostStragglers/len(ranges)))
	}
	return ranges, err
}

// tombstones gives the versions that the pools remember in these places, of a delete or of anyone's document.
// They are known unless a pool cannot be asked.
func (p *Pool) tombstones(ctx context.Context, places []journal.Created) (buried map[string]int64, known bool, err error) {
	if p.Tombstones == nil {
		return nil, false, nil
	}
	buried, known = map[string]int64{}, true
	for _, index := range p.Source.Names() {
		var asked []stored.Doc
		for _, place := range places {
			if cmp.Or(place.Index, index) == index {
				asked = append(asked, stored.Doc{ID: place.ID, Routing: place.Routing})
			}
		}
		for some := range slices.Chunk(asked, p.Source.Pages.MaxDocs) {
			versions, err := p.Tombstones(ctx, index, some)
			if err != nil {
				return nil, false, err
			}
			known = known && versions != nil
			for id, version := range versions {
				if version > buried[id] {
					buried[id] = version
				}
			}
		}
	}
	return buried, known, nil
}

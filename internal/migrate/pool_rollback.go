package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/pool"
	"esctl/internal/stored"
)

// intoPool is how a rollback writes to a pool that is serving others.
type intoPool struct {
	*pool.Pool
	filter *jsontree.Node // that selects the tenant's documents in the target's shape
}

// openPool sweeps first, so that from then on the target is right about every document.
func (r *rollback) openPool(ctx context.Context) error {
	if !r.fromPool() {
		return nil
	}
	p, err := r.Migration.openPool(ctx, r.carrier.Grant, r.ends)
	if err != nil {
		return err
	}
	added := r.cutover.Added
	filter := added[slices.IndexFunc(added, func(link stored.AliasLink) bool { return link.Name == r.Plan.Alias })].Filter
	r.carrier.pool = &intoPool{p, cmp.Or(filter, r.Plan.Where())}
	return r.sweepClean(ctx, p)
}

// spareNeighbours keeps from a pool what has changed on the target, except the new fields that the documents need.
func (r *rollback) spareNeighbours(gaps []behaviour.Gap) []behaviour.Gap {
	if !r.fromPool() {
		return gaps
	}
	return slices.DeleteFunc(gaps, func(g behaviour.Gap) bool { return !g.AddsField() })
}

// checkPoolIsOpen runs under the claim, when no neighbour's cut-over can be blocking it.
func (r *rollback) checkPoolIsOpen() error {
	if !r.fromPool() {
		return nil
	}
	pools := r.ends.Source
	pools.Unsure = nil // the neighbours keep writing, so the statistics will never settle
	for _, name := range pools.Names() {
		if pools.Indices[name].WriteBlocked() {
			return fmt.Errorf("%s is write-blocked, perhaps as another migration's old index, so the tenant could not write there; lift that block for the rollback", name)
		}
	}
	return nil
}

// Bulk takes the writes of a replicator.
func (p *intoPool) Bulk(ctx context.Context, index string, writes []stored.Write) ([]stored.Outcome, error) {
	return p.Restore(ctx, index, writes, p.filter)
}

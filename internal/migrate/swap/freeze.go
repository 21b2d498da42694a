package swap

import (
	"context"

	"esctl/internal/migrate/journal"
)

// Freeze begins a swap that is never committed, for its block alone. So the end of the lease lifts the block, and the
// guard does if this process cannot. The indices must be among the record's sources.
func (g *Grant) Freeze(ctx context.Context, indices []string, guard Guard) (*Swap, error) {
	return g.Begin(ctx, journal.Swap{Next: journal.Preflight}, indices, nil, guard)
}

package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/pool"
	"esctl/internal/migrate/swap"
	"esctl/internal/migrate/verify"
	"esctl/internal/query"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

// A plan with a selection moves some documents out of pools, which stay open for the rest.

const (
	// poolMaxBlock is the default limit for blocking a pool. Lifting the block fits in what is left of a second.
	poolMaxBlock = 800 * time.Millisecond
	// poolAttempts is how often a swap is tried that the other tenants' needs have cut short.
	poolAttempts = 5
)

// fromPool goes by the record once there is one, so that no edit of the plan can make a clean-up delete a pool.
func (m *Migration) fromPool() bool { return m.record().Where != nil || m.Plan.Selection != nil }

// where reads only the documents that match a filter, if there is one.
func (m *Migration) where(filter *jsontree.Node) verify.Cluster {
	if filter == nil {
		return m.From.Cluster
	}
	return paced{m.From.Where(filter), m.Pace}
}

// openPool takes ends that have been read since the cut-over. Without a grant, the pool is only looked at.
func (m *Migration) openPool(ctx context.Context, g *swap.Grant, e *ends) (*pool.Pool, error) {
	config := pool.Config{Link: e.Link, Where: m.where, Journal: m.journal}
	config.Home = func(doc stored.Doc) reshape.Place { return e.merge.Router.Return(doc, nil) }
	if g != nil {
		if err := g.Open(ctx, slices.Concat(m.Plan.TargetNames(), e.Source.Names())...); err != nil {
			return nil, err
		}
		config.Writer, config.Tombstones = g, m.From.Cluster.Tombstones
	}
	return pool.Open(ctx, config)
}

// share is how much of the sources' bytes the plan moves, going by their documents.
func (e *ends) share(ctx context.Context, bytes int64) (int64, error) {
	if !e.m.fromPool() {
		return bytes, nil
	}
	all, err := e.m.From.Cluster.CountDocs(ctx, e.Source.Names()...)
	if err != nil {
		return 0, err
	}
	selected, err := e.Source.Count(ctx)
	return int64(float64(bytes) * min(1, float64(selected)/float64(max(all, 1)))), err
}

// prepareRemains counts the neighbours and notes which history the target has. Those are read before the block, and the history's end under it.
func (c *cutover) prepareRemains(ctx context.Context) error {
	if !c.fromPool() {
		return nil
	}
	pools, target := c.forward.Source, c.forward.Target
	history, err := pools.Since(ctx, nil)
	if err != nil {
		return err
	}
	var writes int64
	for _, whole := range history {
		writes += whole.To
	}
	neighbours, err := c.where(query.None(c.Plan.Where())).CountDocs(ctx, pools.Names()...)
	if err != nil {
		return err
	}
	points, err := target.Checkpoints(ctx, target.Shards())
	c.remains = func(docs int64) *journal.Remains {
		remains := &journal.Remains{Docs: docs, Accounted: time.Now(), Target: journal.Positions(target.Indices, func(shard stored.Shard) journal.Position {
			return journal.Position{Copied: c.watch.Checked[shard], History: points[shard].History}
		})}
		if c.swap.Old.Sum() == writes { // or the count is out of date
			remains.Neighbours = &neighbours
		}
		return remains
	}
	return err
}

// tryAgain reports whether a swap that has failed with err is worth another attempt at once.
func (s *swapping) tryAgain(err error, attempt int) bool {
	_, tooLong := errors.AsType[swap.TooLongError](err)
	switch {
	case !s.fromPool() || attempt+1 == poolAttempts || s.hookBegan || s.swap != nil && s.swap.Landed() || s.record().Unsettled():
		return false
	case errors.Is(err, pool.ErrStragglers):
		s.Pace.Note("The pool has taken a write for the tenant meanwhile, so the rollback begins again.")
		return true
	case tooLong && s.swap.Next == journal.CutOver:
		s.Pace.Note("The pool's writers were let back in before the rest was done, so the cut-over begins again.")
		return true
	}
	return false
}

func (m *Migration) checkSameSelection() error {
	if r := m.record(); r.Where.Canonical() != m.Plan.Where().Canonical() {
		return fmt.Errorf("%s is the target of a plan with another selection; choose another name, or undo the edit", r.Target)
	}
	return nil
}

// DefaultMaxBlockOf is the limit for a cut-over's block, if the user names none.
func DefaultMaxBlockOf(p *plan.Plan) time.Duration {
	if p.Selection != nil {
		return poolMaxBlock
	}
	return DefaultMaxBlock
}

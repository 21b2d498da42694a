package migrate

import (
	"cmp"
	"context"

	"esctl/internal/migrate/pace"
	"esctl/internal/stored"
)

// leastGentleDocs is the size below which a copy or a verification is over before its effect could be measured.
const leastGentleDocs = 2000

// gently runs work on about that many documents. It slows down when either cluster's searches suffer.
func (m *Migration) gently(ctx context.Context, docs int64, work func(context.Context) error) error {
	if m.From.Meter == nil || docs < leastGentleDocs {
		return work(ctx)
	}
	meters := []pace.Meter{m.From.Meter}
	if m.Plan.Across() {
		meters = append(meters, m.To.Meter)
	}
	return m.Pace.Yield(ctx, meters, work)
}

// gently is Migration's, unless the work is reconciling that readers on the target wait for.
func (f *forward) gently(ctx context.Context, work func(context.Context) error) error {
	if f.Stale() && f.hasReaders() {
		return work(ctx)
	}
	return f.m.gently(ctx, f.m.record().Total, work)
}

// paced makes a cluster's costly requests wait their turn.
type paced struct {
	Cluster
	pace *pace.Pace
}

func inTurn[T any](ctx context.Context, p *pace.Pace, request func() (T, error)) (result T, err error) {
	stopped := p.Turn(ctx, func() { result, err = request() })
	return result, cmp.Or(stopped, err)
}

func (c paced) DocsBySeqNo(ctx context.Context, shard stored.Shard, span stored.Span, size int, withSource bool) (stored.Hits, error) {
	return inTurn(ctx, c.pace, func() (stored.Hits, error) { return c.Cluster.DocsBySeqNo(ctx, shard, span, size, withSource) })
}

func (c paced) DocsByID(ctx context.Context, indices, ids []string, window int) ([]stored.Doc, error) {
	return inTurn(ctx, c.pace, func() ([]stored.Doc, error) { return c.Cluster.DocsByID(ctx, indices, ids, window) })
}

func (c paced) Bulk(ctx context.Context, to stored.Handle, writes []stored.Write) ([]stored.Outcome, error) {
	return inTurn(ctx, c.pace, func() ([]stored.Outcome, error) { return c.Cluster.Bulk(ctx, to, writes) })
}

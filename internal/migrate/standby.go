package migrate

import (
	"context"
	"errors"

	"esctl/internal/migrate/journal"
	"esctl/internal/parallel"
)

var errNoLongerNeeded = errors.New("the migration has moved on")

// standBy is for a follower that has lost the lease. If readers may depend on it, it follows again whenever the lease is
// free, until the migration has been cut over or aborted, or has another follower.
func (r *run) standBy(ctx context.Context, follow func() error) error {
	id, err, noted := r.journal.ID(), journal.ErrTakenOver, false
	for {
		if _, busy := errors.AsType[journal.BusyError](err); !busy && !errors.Is(err, journal.ErrTakenOver) {
			return err
		}
		if err := r.journal.Reload(ctx); err != nil && ctx.Err() == nil {
			return err
		}
		record := r.record()
		s := summarize(record)
		wanted := r.Plan.ReadAlias != "" || record.Readers != nil || record.Lease != nil && record.Lease.Brief
		switch {
		case ctx.Err() != nil || !wanted || s.Phase != journal.Copied || s.Following || r.journal.ID() != id:
			return errNoLongerNeeded
		case !s.Running:
			err, noted = follow(), false
			continue
		case !noted:
			r.Pace.Note("Standing by while %s works. This run follows again unless that ends the migration.", s.Holder)
			noted = true
		}
		_ = parallel.Sleep(ctx, pollInterval) // the next turn sees that ctx has ended
	}
}

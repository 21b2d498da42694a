package migrate

import (
	"context"
	"errors"
	"slices"
	"strings"

	"esctl/internal/cluster"
	"esctl/internal/migrate/journal"
	"esctl/internal/parallel"
	"esctl/internal/stored"
)

var errNoLongerNeeded = errors.New("the migration has moved on")

// persevere is for a follower whose turn has ended with err. It carries on after losing the lease or a cluster.
func (r *run) persevere(ctx context.Context, err error) error {
	for id := r.journal.ID(); ; {
		switch {
		case isDisplaced(err):
			err = r.standBy(ctx, id)
		case !cluster.IsTransient(err) || ctx.Err() != nil:
			return err
		default:
			if err = r.awaitClusters(ctx, id, err); err == nil {
				err = r.takeTurn(ctx, true)
			}
		}
	}
}

func isDisplaced(err error) bool {
	_, busy := errors.AsType[journal.BusyError](err)
	return busy || errors.Is(err, journal.ErrTakenOver)
}

// awaitClusters waits without the lease, for as long as it takes, until both sides can be read. Taking a lease
// for each try would leave a fence each time.
func (r *run) awaitClusters(ctx context.Context, id string, outage error) error {
	cause, _, _ := strings.Cut(outage.Error(), "\n") // the rest is about tidying up
	r.Pace.Note("%s is no longer kept in step. This run waits, and follows again once it can: %s", r.result.Target, cause)
	for cluster.IsTransient(outage) {
		if parallel.Sleep(ctx, r.Lease/4) != nil {
			return errInterrupted
		}
		if outage = r.journal.Reload(ctx); outage != nil {
			continue
		}
		if r.journal.ID() != id || r.record().Phase != journal.Copied {
			return errNoLongerNeeded
		}
		sources := slices.DeleteFunc(r.ends.Source.Shards(), func(shard stored.Shard) bool {
			_, stillCopied := r.record().Sources[shard.Index]
			return !stillCopied
		})
		if _, outage = r.ends.Source.Checkpoints(ctx, sources); outage == nil {
			_, outage = r.ends.Target.Checkpoints(ctx, r.ends.Target.Shards())
		}
	}
	if ctx.Err() != nil {
		return errInterrupted
	}
	return outage
}

// standBy is for a follower that has lost the lease. If readers may depend on it, it follows again whenever the lease is
// free, until the migration has been cut over or aborted, or has another follower.
func (r *run) standBy(ctx context.Context, id string) error {
	err, noted := journal.ErrTakenOver, false
	for {
		if !isDisplaced(err) {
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
			err, noted = r.takeTurn(ctx, true), false
			continue
		case !noted:
			r.Pace.Note("Standing by while %s works. This run will follow again afterwards, unless the migration has ended.", s.Holder)
			noted = true
		}
		_ = parallel.Sleep(ctx, pollInterval) // the next turn sees that ctx has ended
	}
}

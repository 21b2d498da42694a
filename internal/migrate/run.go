package migrate

import (
	"cmp"
	"context"
	"errors"
	"time"

	"esctl/internal/migrate/access"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/swap"
	"esctl/internal/migrate/verify"
	"esctl/internal/parallel"
)

// followInterval is the rest between rounds. Each round refreshes the sources that took writes.
const followInterval = 500 * time.Millisecond

// Copy is the result of Run.
type Copy struct {
	Target     string  `json:"target"`
	Docs       int64   `json:"documents"` // in the target
	Written    int64   `json:"written"`   // by this run
	Seconds    float64 `json:"seconds"`
	Replicated bool    `json:"replicated"`
	HandedOver bool    `json:"handed_over,omitzero"`
	// AlreadyDone says that the target is serving, so nothing was written.
	AlreadyDone bool `json:"already_done,omitzero"`
	Losses
}

// Run copies the source, or carries on copying it, then catches up with the writes made meanwhile.
// With follow it keeps doing so until ctx ends or another command takes over.
func (m *Migration) Run(ctx context.Context, follow bool) (Copy, error) {
	started := time.Now()
	r := &run{Migration: m, result: Copy{Target: m.Plan.Target.Index}}
	if record := m.record(); record.Phase.HasCutOver() && !record.Unsettled() {
		r.result.AlreadyDone = true
		return r.result, cmp.Or(m.checkPlan(), m.checkNotStranded(ctx))
	}
	if err := r.check(ctx); err != nil {
		return Copy{}, err
	}
	err := m.hold(ctx, "run", func(ctx context.Context, g *swap.Grant) error {
		if r.result.AlreadyDone = m.record().Phase.HasCutOver(); r.result.AlreadyDone {
			return m.checkPlan()
		}
		f, err := r.start(ctx, g)
		if err != nil {
			return err
		}
		defer f.Close()
		defer r.sumUp(f)
		if err := r.copy(ctx, f); err != nil || !follow {
			return f.explain(err)
		}
		return f.explain(r.follow(ctx, f))
	})
	switch {
	case r.discarded:
		err = errors.Join(err, m.forget(ctx))
	case r.following && errors.Is(err, journal.ErrTakenOver):
		r.result.HandedOver, err = true, nil
	}
	r.result.Seconds = time.Since(started).Seconds()
	return r.result, err
}

type run struct {
	*Migration
	ends   *ends
	total  int64 // documents in the source, if this run checked it
	result Copy

	following, discarded bool
}

// check refuses what can be refused before anything is written.
func (r *run) check(ctx context.Context) (err error) {
	if r.record().Phase == journal.Aborting { // and was cut short
		if _, err := r.Abort(ctx); err != nil {
			return err
		}
		if err := r.load(ctx); err != nil {
			return err
		}
	}
	if err := r.checkPlan(); err != nil {
		return err
	}
	rest := access.Cutover
	if phase := r.record().Phase; phase == journal.Planned || phase == journal.Preflight {
		rest = access.Run
	}
	if err := r.permit(ctx, rest); err != nil || r.record().Phase != journal.Planned {
		return err
	}
	r.ends = r.newEnds()
	r.total, err = r.checkCluster(ctx)
	return err
}

// start opens the replicator, after the preflight if that is still to do.
func (r *run) start(ctx context.Context, g *swap.Grant) (*forward, error) {
	if err := r.checkPlan(); err != nil {
		return nil, err
	}
	if r.ends == nil {
		r.ends = r.newEnds()
	}
	switch r.record().Phase {
	case journal.Planned, journal.Preflight:
		return r.preflight(ctx, g)
	case journal.Aborting:
		return nil, errAborting
	}
	return r.openForward(ctx, g, r.ends)
}

func (r *run) copy(ctx context.Context, f *forward) (err error) {
	record := r.record()
	if record.Phase == journal.Copying {
		f.Loading = max(record.Total, 1)
	}
	if f.Stale() {
		whole, err := f.Target.Since(ctx, nil)
		if err != nil {
			return err
		}
		if err := f.reconcile(ctx, verify.Extent{Ranges: whole}); err != nil {
			return err
		}
	}
	if record.Phase == journal.Copying {
		if _, err := f.Round(ctx, false); err != nil {
			return err
		}
		if err := r.journal.Advance(ctx, journal.Copied); err != nil {
			return err
		}
	}
	f.Loading = 0
	if r.result.Replicated, err = r.target.finishLoading(ctx, f.grant, f.ends); err != nil {
		return err
	}
	if err := f.repairListed(ctx); err != nil {
		return err
	}
	if err := f.catchUpAndRefresh(ctx); err != nil {
		return err
	}
	r.result.Docs, err = f.Target.Count(ctx)
	return cmp.Or(err, f.ends.tell())
}

func (r *run) follow(ctx context.Context, f *forward) error {
	r.following = true
	err := r.journal.UpdateLease(ctx, func(lease *journal.Lease) { lease.Following = true })
	if err == nil {
		r.Pace.Note("%s is in step, and is kept so. Cut over from another terminal, or stop with Ctrl-C.", r.result.Target)
	}
	for err == nil {
		if err = parallel.Sleep(ctx, followInterval); err == nil {
			_, err = f.Round(ctx, false)
		}
		if err == nil && f.ends.news {
			err = f.ends.tell()
		}
	}
	if ctx.Err() == nil || errors.Is(context.Cause(ctx), journal.ErrTakenOver) {
		return err
	}
	// Stopping is how following ends.
	counting, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if docs, err := f.Target.Count(counting); err == nil {
		r.result.Docs = docs
	}
	return nil
}

func (r *run) sumUp(f *forward) {
	r.result.Losses = r.losses(sumUp(f.Rejections()))
	r.result.Written = f.Progress().Written
}

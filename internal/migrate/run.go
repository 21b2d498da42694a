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
	Targets    int     `json:"targets"`   // of which that is the first
	Docs       int64   `json:"documents"` // in the target
	Written    int64   `json:"written"`   // by this run
	Seconds    float64 `json:"seconds"`
	Replicated bool    `json:"replicated"`
	HandedOver bool    `json:"handed_over,omitzero"`
	// AlreadyDone says that the target is serving, so nothing was written.
	AlreadyDone bool `json:"already_done,omitzero"`
	// ReadAlias leads readers to the target, which nothing keeps in step once this run has ended.
	ReadAlias string `json:"read_alias,omitzero"`
	Reuse
	Losses
}

// Run copies the source, or carries on copying it, then catches up with the writes made meanwhile.
// With follow it keeps doing so until ctx ends or another command takes over.
func (m *Migration) Run(ctx context.Context, follow bool) (Copy, error) {
	started := time.Now()
	r := &run{Migration: m, result: Copy{Target: m.Plan.Target.Index, Targets: len(m.Plan.Parts())}}
	if record := m.record(); record.Phase.HasCutOver() && !record.Unsettled() {
		r.result.AlreadyDone = true
		return r.result, cmp.Or(m.checkPlan(), m.checkNotStranded(ctx))
	}
	if err := r.check(ctx); err != nil {
		return Copy{}, orInterrupted(ctx, err)
	}
	defer func() { m.folder.Close() }()
	err := r.takeTurn(ctx, follow)
	for err == nil && r.resizing {
		err = r.takeTurn(ctx, follow)
	}
	if r.following {
		err = r.persevere(ctx, err)
	}
	switch {
	case r.discarded:
		err = errors.Join(err, m.forget(ctx))
	case errors.Is(err, errNoLongerNeeded):
		r.result.HandedOver, r.result.ReadAlias, err = true, "", nil
	}
	if err != nil && r.result.ReadAlias != "" {
		m.Pace.Note("The readers of %s see no new writes until a follower runs again.", r.result.ReadAlias)
	}
	r.result.Seconds = time.Since(started).Seconds()
	return r.result, err
}

// takeTurn does the run's work for as long as it holds the lease.
func (r *run) takeTurn(ctx context.Context, follow bool) error {
	lease := r.newLease("run")
	lease.Following, r.resizing = r.following, false
	return r.holdAs(ctx, lease, func(ctx context.Context, g *swap.Grant) error {
		if r.following && r.record().Phase != journal.Copied {
			return errNoLongerNeeded
		}
		if r.result.AlreadyDone = r.record().Phase.HasCutOver(); r.result.AlreadyDone {
			return r.checkPlan()
		}
		if taken, err := r.resizeStep(ctx, g); taken || err != nil {
			r.resizing = true
			return err
		}
		return r.heedingPause(ctx, true, func(ctx context.Context) error { return r.work(ctx, g, follow) })
	})
}

func (r *run) work(ctx context.Context, g *swap.Grant, follow bool) error {
	var f *forward
	// Readers on the target wait for whatever it lacks, so that is never slowed.
	docs := max(r.total, r.record().Total)
	if r.record().Phase == journal.Copied && r.record().Readers != nil {
		docs = 0
	}
	err := r.gently(ctx, docs, func(ctx context.Context) (err error) {
		opened, err := r.start(ctx, g)
		if err != nil {
			return err
		}
		f, r.result.ReadAlias = opened, readAliasOn(r.record(), r.ends.target())
		return r.fill(ctx, f)
	})
	if f == nil {
		return err
	}
	defer f.Close()
	defer r.sumUp(f)
	if err == nil {
		err = r.catchUp(ctx, f)
	}
	if err == nil && follow {
		err = r.follow(ctx, f)
	}
	return f.explain(ctx, err)
}

type run struct {
	*Migration
	ends   *ends
	total  int64 // documents in the source, if this run checked it
	result Copy

	following, discarded bool
	resizing             bool // the last turn was a step of that, so another follows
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
	// A follower that is back reads both ends anew, as other commands may have changed which indices they are.
	e := r.ends
	if r.following {
		e = r.newEnds()
		e.told = r.ends.told
	}
	f, err := r.openForward(ctx, g, e)
	if err == nil {
		r.ends = e
	}
	return f, err
}

// fill makes the first copy, or reconciles one that this machine does not know.
func (r *run) fill(ctx context.Context, f *forward) error {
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
		if err := f.copyAll(ctx); err != nil {
			return err
		}
		if err := r.journal.Advance(ctx, journal.Copied); err != nil {
			return err
		}
	}
	f.Loading = 0
	return nil
}

// catchUp is never slowed, as it must outrun the writers.
func (r *run) catchUp(ctx context.Context, f *forward) (err error) {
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
		r.Pace.Note("%s is in step, and new writes are being copied to it. Cut over from another terminal, or stop with Ctrl-C.", r.Plan.TargetLabel())
	}
	for err == nil {
		if err = cmp.Or(parallel.Sleep(ctx, followInterval), r.Pace.AwaitResume(ctx)); err == nil {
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
	r.result.Written += f.Progress().Written
}

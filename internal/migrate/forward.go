package migrate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/replicate"
	"esctl/internal/migrate/swap"
	"esctl/internal/migrate/verify"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// forward is the replicator from the sources to the target, in the hands of the lease's holder.
type forward struct {
	*replicate.Replicator
	m      *Migration
	ends   *ends
	grant  *swap.Grant         // on the target's cluster
	cache  string              // the token of this process's cache
	listed []journal.Rejection // in the user's list
}

// openForward starts where the last process left off, on whichever machine. After a rollback it first
// makes the target take writes again.
func (m *Migration) openForward(ctx context.Context, g *swap.Grant, e *ends) (*forward, error) {
	g = g.OnTarget()
	f := &forward{m: m, ends: e, grant: g, cache: journal.NewToken()}
	targets, derived, err := m.target.read(ctx)
	if err != nil {
		return nil, err
	}
	if err := m.target.checkNotServing(targets); err != nil {
		return nil, err
	}
	if err := g.Open(ctx, m.Plan.TargetNames()...); err != nil {
		return nil, err
	}
	if m.record().Phase == journal.RolledBack {
		if err := f.reopenTarget(ctx, targets, derived); err != nil {
			return nil, err
		}
	}
	if err := m.forgetDeleted(ctx); err != nil {
		return nil, err
	}
	if err := f.reload(ctx); err != nil {
		return nil, err
	}
	if err := f.foresee(ctx); err != nil {
		return nil, err
	}
	record := m.record()
	f.Replicator, err = replicate.Open(replicate.Config{
		Link: e.Link, Writer: g, Tombstones: m.From.Cluster.Tombstones, Folder: m.folder, Reload: f.reload, Saved: f.publish,
	}, record.Cache, record.Sources)
	if err != nil {
		return nil, err
	}
	// No other cache will know what this process writes.
	if err = m.journal.Update(ctx, func(r *journal.Record) { r.Cache = f.cache }); err == nil && !f.Stale() {
		err = f.Own(f.cache)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *forward) reopenTarget(ctx context.Context, targets map[string]stored.Index, derived plan.Derived) error {
	// One that found the target before the rollback must still meet its block, or the copy would overwrite it.
	if err := f.m.To.Cluster.AwaitWrites(ctx); err != nil {
		return fmt.Errorf("%s stays blocked, as a write for it may still be queued: %w", f.m.Plan.TargetLabel(), err)
	}
	if err := f.closeDerivedAliases(ctx, derived); err != nil {
		return err
	}
	if err := f.grant.Mute(ctx, targets, f.m.record().Left); err != nil {
		return err
	}
	err := f.m.journal.Advance(ctx, journal.Copied, func(r *journal.Record) {
		r.Undo, r.LastSwap = r.LastSwap.Reopen, nil
	})
	if err != nil {
		return err
	}
	return f.grant.Undo(ctx)
}

// reload reads both ends again, and takes in what has changed.
func (f *forward) reload(ctx context.Context) error {
	if err := f.ends.reload(ctx); err != nil {
		return err
	}
	if err := f.m.target.checkNotServing(f.ends.Target.Indices); err != nil {
		return err
	}
	if err := f.keepReadAliasWhole(ctx); err != nil {
		return err
	}
	return f.keepAligned(ctx)
}

// eachTarget takes a step on each of the targets as last read, until one fails.
func (f *forward) eachTarget(ctx context.Context, step func(context.Context, stored.Index) error) error {
	for _, name := range f.ends.Target.Names() {
		if err := step(ctx, f.ends.Target.Indices[name]); err != nil {
			return err
		}
	}
	return nil
}

// publish hands the progress to the journal, and lists the rejections for the user.
func (f *forward) publish(progress replicate.Progress) error {
	rejections := f.Rejections()
	f.m.journal.Note(func(r *journal.Record) {
		r.Sources, r.Copied, r.Losses = progress.Sources, min(progress.Copied, r.Total), sumUp(rejections)
	})
	if f.listed != nil && slices.Equal(f.listed, rejections) {
		return nil
	}
	f.listed = append([]journal.Rejection{}, rejections...)
	return folder.Save(f.m.folder, folder.RejectedFile, rejections...)
}

// reconcile makes a stale replicator's ledgers anew from the two sides, and mends what differs. A lost
// disk, another machine, an adopted target and a second cut-over after a rollback are all this case.
func (f *forward) reconcile(ctx context.Context, target verify.Extent) error {
	if err := f.checkUnused(); err != nil {
		return err
	}
	record := f.m.record()
	if record.Adopted && record.Phase != journal.Copied {
		record.Sources = nil // nothing says what the target has
	}
	if justResized := record.Resize == journal.Resized && record.Phase == journal.Copying; len(target.Ranges) > 0 && !justResized {
		f.Pace.Note("This machine has no cache of what %s holds, so both sides are read in full.", f.m.Plan.TargetLabel())
	}
	if name := readAliasOn(record, f.ends.target()); name != "" {
		f.Pace.Note("Until that is done, the readers of %s see no new writes.", name)
		if err := f.m.journal.UpdateLease(ctx, func(lease *journal.Lease) { lease.Reconciling = true }); err != nil {
			return err
		}
	}
	defer f.ends.keepDigests(ctx)()
	survey, err := f.Rebuild(ctx, record.Sources, target)
	if err != nil {
		return err
	}
	defer survey.Close()
	mended, err := f.Mend(ctx, survey.Differing(verify.Batch))
	if err == nil && f.Loading > 0 { // those rounds may have made most of the copy
		err = f.Digests.Confirm(ctx)
	}
	if err != nil {
		return err
	}
	if mended > 0 {
		f.Pace.Note("Brought %s up to date.", words.Count(mended, "document"))
	}
	if err := f.Own(f.cache); err != nil || !f.m.record().Lease.Reconciling {
		return err
	}
	return f.m.journal.UpdateLease(ctx, func(lease *journal.Lease) { lease.Reconciling = false })
}

// checkUnused comes before anything that would overwrite what others have written to the target.
func (f *forward) checkUnused() error {
	for _, name := range f.Target.Names() {
		if err := plan.CheckUnaliased(f.Target.Indices[name], f.m.harmlessAliases(f.Target.Indices[name])...); err != nil {
			return err
		}
	}
	return checkLatched(f.m.record(), f.ends.derived)
}

// repairListed mends the differences that the last verification listed.
func (f *forward) repairListed(ctx context.Context) error {
	if _, err := os.Stat(f.m.folder.Path(folder.DifferencesFile)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := f.checkUnused(); err != nil {
		return err
	}
	repaired, err := f.Mend(ctx, idsOf(folder.Read[verify.Difference](f.m.folder, folder.DifferencesFile)))
	if err != nil {
		return err
	}
	if repaired > 0 {
		f.Pace.Note("Repaired %s that differed at the last verification.", words.Count(repaired, "document"))
	}
	return f.m.folder.Delete(folder.DifferencesFile)
}

func idsOf(differences iter.Seq2[verify.Difference, error]) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		var ids []string
		for difference, err := range differences {
			if ids = append(ids, difference.ID); err != nil || len(ids) == verify.Batch {
				if !yield(ids, err) {
					return
				}
				ids = nil
			}
		}
		if len(ids) > 0 {
			yield(ids, nil)
		}
	}
}

// explain adds the way forward to a failure of the replicator.
func (f *forward) explain(ctx context.Context, err error) error {
	if cluster.IsNotFound(err) { // any request can be the first to miss a target
		if _, _, lost := f.m.target.read(ctx); lost != nil && ctx.Err() == nil {
			return fmt.Errorf("%w: %w", err, lost)
		}
	}
	if !errors.Is(err, replicate.ErrTooManyRejections) {
		return err
	}
	return errors.Join(fmt.Errorf("the target has refused more than %s, listed in %s; fix its mapping and run again, or abort and change the plan",
		words.Count(replicate.MaxRejections, "document"), f.m.folder.Path(folder.RejectedFile)), f.publish(f.Progress()))
}

// catchUpAndRefresh brings the target up to date with every write acknowledged so far, and makes that searchable.
func (f *forward) catchUpAndRefresh(ctx context.Context) error {
	if err := f.CatchUp(ctx); err != nil {
		return err
	}
	return f.Target.Refresh(ctx, f.Target.Names()...)
}

package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/migrate/access"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/replicate"
	"esctl/internal/migrate/swap"
	"esctl/internal/migrate/verify"
	"esctl/internal/reshape"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// RollbackOptions say what a rollback may cost, and where new documents go.
type RollbackOptions struct {
	MaxBlock time.Duration
	// Into is the old index for documents created since the cut-over. It defaults to the write index.
	Into string
	// RestoreLosses is the token of the accepted losses that may be served again.
	RestoreLosses string
	// RestoreDeleted are the deleted targets of a split, whose documents may be served as they were at the cut-over.
	RestoreDeleted []string
	Hooks          Hooks

	attempt int // how many have been cut short
}

var errCleanedUp = errors.New("the migration has been cleaned up, or its journal deleted, so there is no going back to the old indices")

// PreviewRollback says what a rollback would move, or why it cannot be made. It changes nothing.
func (m *Migration) PreviewRollback() (Swap, error) {
	record := m.record()
	last := cmp.Or(record.LastSwap, record.Swap) // one under way may yet land
	switch {
	case record.Phase == journal.CleaningUp || record.Phase == journal.CleanedUp:
		return Swap{}, errCleanedUp
	case record.Phase == journal.Aborting:
		return Swap{}, errAborting
	case last == nil || last.Next == journal.Copied:
		return Swap{}, errors.New("there has been no cut-over to roll back; to give the migration up, use esctl migrate abort")
	}
	result := m.describe(m.Plan.TargetNames(), m.oldIndices(), last.Added)
	result.AlreadyDone, result.Lost = record.Phase == journal.RolledBack, len(last.Lost)
	if record.Across() {
		result.Cluster = m.From.Info.Identity()
	}
	if last.Readers != nil && last.Readers.Back == nil && !record.Across() {
		result.RemovedAlias = last.Readers.Alias
	}
	return result, m.checkPlan()
}

// Rollback carries every write made since the cut-over back to the old indices, then points the
// aliases at them again. It is a cut-over in the other direction.
func (m *Migration) Rollback(ctx context.Context, options RollbackOptions) (Swap, error) {
	result, err := m.PreviewRollback()
	if err != nil {
		return result, err
	}
	if result.AlreadyDone && !m.record().Unsettled() {
		return result, m.afterSwap(ctx, journal.RolledBack, options.Hooks)
	}
	if result.AlreadyDone {
		options.RestoreDeleted = nil
	} else if options.RestoreDeleted != nil {
		if err := cmp.Or(m.checkNotStranded(ctx), m.checkNoneLost(ctx, options.RestoreDeleted...)); err != nil {
			return result, err
		}
	}
	r := &rollback{swapping: swapping{Migration: m.without(options.RestoreDeleted), leaves: m.To, hooks: options.Hooks}, options: options}
	if err := r.permit(ctx, access.Rollback); err != nil {
		return result, err
	}
	err = r.hold(ctx, "rollback", func(ctx context.Context, g *swap.Grant) (err error) {
		if result, err = r.PreviewRollback(); err != nil || result.AlreadyDone {
			return err
		}
		if err := r.open(ctx, g); err != nil {
			return err
		}
		defer r.back.Close()
		if err = r.run(ctx); errors.Is(err, replicate.ErrTooManyRejections) {
			err = cmp.Or(r.checkRejections(), err)
		}
		result.Carried, result.Lost = r.carrier.carried, r.restored
		result.Deleted, result.Restored = options.RestoreDeleted, r.orphans.count.Load()
		return err
	})
	if r.tryAgain(err, options.attempt) {
		options.attempt++
		return m.Rollback(ctx, options)
	}
	result.Docs, result.BlockedSeconds = r.docs+result.Restored, r.blocked.Seconds()
	return result, r.finish(ctx, journal.RolledBack, err)
}

type rollback struct {
	swapping
	options  RollbackOptions
	cutover  *journal.Swap
	ends     *ends
	into     string
	back     *replicate.Replicator
	carrier  *carrier
	orphans  *orphanage
	restored int // accepted losses that only the old indices hold
}

// open makes the replicator from the target to the old indices.
func (r *rollback) open(ctx context.Context, g *swap.Grant) (err error) {
	r.cutover, r.ends = r.record().LastSwap, r.newEnds()
	if err := cmp.Or(r.checkNotStranded(ctx), cmp.Or(r.whole, r.Migration).checkNoneLost(ctx, r.options.RestoreDeleted...)); err != nil {
		return err
	}
	if err := r.ends.reload(ctx); cluster.IsNotFound(err) {
		return fmt.Errorf("cannot roll back without the old indices: %w", err)
	} else if err != nil {
		return err
	}
	if r.into, err = r.chooseInto(); err != nil {
		return err
	}
	r.recallTenants()
	if err := r.shelterOrphans(ctx); err != nil {
		return err
	}
	old := r.ends.Source
	inverse := reshape.Unmerge{Merge: r.ends.merge, Into: r.into, Piped: func(index string) bool { return old.Indices[index].HasFinalPipeline() }}
	r.carrier = newCarrier(g, r.journal, old)
	if err := r.openPool(ctx); err != nil {
		return err
	}
	scratch := folder.At(r.folder.Scratch())
	if err := scratch.Create(); err != nil {
		return err
	}
	r.back, err = replicate.Open(replicate.Config{
		Link: r.ends.Reversed(r.byDate(inverse)), Writer: r.carrier, Tombstones: r.To.Cluster.Tombstones, Folder: scratch, Reload: r.reload,
		BeforeResolving: r.review, Objection: r.objection,
	}, "", nil)
	if err == nil {
		r.back.ReadBack, r.back.IgnoresVersions = r.carrier.clear, r.fromPool()
	}
	return err
}

// objection also spares an old index that was write-blocked before the migration, which is not esctl's to lift.
func (r *rollback) objection(p verify.Pair) string {
	if r.threatensOrphan(p) {
		return "a document that went to a deleted target has its id; delete it, or store it under another id"
	}
	home := r.into
	if len(p.Held) > 0 {
		home = p.Held[0].Index
	}
	reopened := slices.ContainsFunc(r.cutover.Reopen, func(step journal.Step) bool { return step.Unblocks() && slices.Contains(step.Indices, home) })
	if reason := r.carrier.objection(p); reason != "" || reopened || r.fromPool() || !r.ends.Source.Indices[home].WriteBlocked() {
		return reason
	}
	return home + " was write-blocked before the cut-over; lift that block for the rollback"
}

func (r *rollback) chooseInto() (string, error) {
	into, old := r.options.Into, r.oldIndices()
	if into != "" && !slices.Contains(old, into) {
		return "", fmt.Errorf("--into %s is not one of the old indices, %s", into, words.List(old, 3))
	}
	if len(old) == 1 {
		return old[0], nil
	}
	if leader := reshape.Lead(r.ends.asServing(), r.Plan.Alias); leader.Writes {
		into = cmp.Or(into, leader.Index)
	}
	return into, nil
}

func (r *rollback) run(ctx context.Context) (err error) {
	if err := r.checkBehaviour(ctx); err != nil {
		return err
	}
	whole, err := r.back.Target.Since(ctx, nil)
	if err != nil {
		return err
	}
	old := verify.Extent{Ranges: whole}
	if r.whole != nil {
		old.OnPage = r.orphans.tally
	}
	survey, err := r.back.Rebuild(ctx, nil, old)
	if err != nil {
		return err
	}
	defer survey.Close()
	if err := r.permit(ctx, access.Verify); err != nil { // a document that a new role hides would be taken for deleted
		return err
	}
	if err := r.review(ctx); err != nil {
		return err
	}
	if err := r.back.Rehearse(ctx, survey.Differing(verify.Batch)); err != nil {
		return err
	}
	if err := r.checkRejections(); err != nil {
		return err
	}

	if r.swap, err = r.carrier.Begin(ctx, journal.Swap{Next: journal.RolledBack}, r.back.Source.Names(), r.back.Target.Names(), r.Guard); err != nil {
		return err
	}
	if err := r.reopen(ctx); err != nil {
		return err
	}
	if err := r.carryBack(ctx, behaviour.BeforeBlock); err != nil {
		return err
	}
	if _, err := r.back.Mend(ctx, survey.Differing(verify.Batch)); err != nil {
		return err
	}
	if err := r.approach(ctx, r.back.Source, func(ctx context.Context) (int64, error) { return r.back.Round(ctx, false) }); err != nil {
		return err
	}
	if err := cmp.Or(r.checkRejections(), r.checkBehaviour(ctx)); err != nil {
		return err
	}
	return r.blockAndSwap(ctx, r.back.Source, cmp.Or(r.options.MaxBlock, DefaultMaxBlock), r.remainder)
}

// reopen lifts the cut-over's block from the old indices. What else it changed is undone after the swap.
func (r *rollback) reopen(ctx context.Context) error {
	var lift, refreeze []journal.Step
	for _, step := range r.cutover.Reopen {
		if !step.Unblocks() {
			r.swap.After = append(r.swap.After, step)
			continue
		}
		lift = append(lift, step)
		step.Value = "true"
		refreeze = append(refreeze, step)
	}
	if err := r.carrier.Mute(ctx, r.ends.Source.Indices, stayingAliases(r.record())); err != nil {
		return err
	}
	return r.carrier.Change(ctx, refreeze, lift...)
}

// review stops at a write that cannot be placed, and has those to the old indices looked at.
func (r *rollback) review(ctx context.Context) error {
	if err := r.checkRejections(); err != nil {
		return err
	}
	return r.carrier.account(ctx, r.back.Doubt)
}

// checkRejections refuses to drop a write, or to bring back a document that may have been deleted.
func (r *rollback) checkRejections() error {
	var unplaced, lost []journal.Rejection
	for _, rejection := range r.back.Rejections() {
		if rejection.Reason == lostReason {
			lost = append(lost, rejection)
		} else {
			unplaced = append(unplaced, rejection)
		}
	}
	if len(unplaced) > 0 {
		return r.refuse(unplaced, "cannot roll back without dropping the writes to %s, listed in %s", "")
	}
	// A delete of a document that the target never held leaves no trace, but it lengthens the history.
	r.restored = len(lost)
	if token := sumUp(lost).Token; len(lost) > 0 && token != r.options.RestoreLosses && r.back.Progress().Sources.Sum() != r.cutover.TargetWrites {
		return r.refuse(lost, "the old indices still hold %s that the cut-over left behind, listed in %s",
			"\nA rollback brings them back, even if your writers have deleted them since. To accept that for these documents, pass --restore-losses "+token)
	}
	return r.folder.Delete(folder.UnplacedFile)
}

func (r *rollback) refuse(rejections []journal.Rejection, format, advice string) error {
	message := fmt.Sprintf(format, words.Count(len(rejections), "document"), r.folder.Path(folder.UnplacedFile))
	for _, rejection := range sumUp(rejections).FirstRejected {
		message += fmt.Sprintf("\n  %q: %s", rejection.ID, rejection.Reason)
	}
	return errors.Join(errors.New(message+advice), folder.Save(r.folder, folder.UnplacedFile, rejections...))
}

// remainder runs under the block.
func (r *rollback) remainder(ctx context.Context) (change stored.AliasChange, err error) {
	if _, err := r.back.Round(ctx, true); err != nil {
		return change, err
	}
	if err := r.carryBack(ctx, behaviour.UnderBlock); err != nil {
		return change, err
	}
	if r.Pace.Retried.Load() {
		if err := r.carrier.Seal(ctx, r.back.Target.Names()...); err != nil {
			return change, err
		}
		if _, err := r.back.Round(ctx, true); err != nil {
			return change, fmt.Errorf("one of the rollback's own writes arrived late; run it again: %w", err)
		}
	}
	if err := cmp.Or(r.checkRejections(), r.back.CheckSurveyed(), checkBlocked(r.back.Source), r.checkPoolIsOpen()); err != nil {
		return change, err
	}
	if doubts := r.back.Doubts(); len(doubts) > 0 {
		return change, fmt.Errorf("%q is still changing despite the block; run the rollback again", doubts[0])
	}
	if _, err := r.checkCounts(ctx, r.ends.Link, r.restored+int(r.orphans.count.Load())); err != nil {
		return change, fmt.Errorf("%w; something may be writing to the old indices, so run the rollback again", err)
	}
	r.swap.Old = r.record().Sources
	r.handBack()
	if change, err = r.aliasChange(); err == nil {
		r.takeDerivedAliases(change)
		err = r.takeStoreAliases(ctx)
	}
	return change, err
}

func (r *rollback) checkBehaviour(ctx context.Context) error {
	if err := r.checkAliases(ctx); err != nil {
		return err
	}
	if err := r.ends.survey(ctx, behaviour.BeforeBlock); err != nil {
		return err
	}
	return r.carryBack(ctx, behaviour.BeforeBlock)
}

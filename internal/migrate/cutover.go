package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"esctl/internal/migrate/access"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/swap"
	"esctl/internal/migrate/verify"
	"esctl/internal/stored"
)

// CutoverOptions say what a cut-over may cost.
type CutoverOptions struct {
	MaxBlock     time.Duration
	AcceptLosses string // the token of the rejected documents
	Checks       []Check
	Hooks        Hooks

	attempt int // how many have been cut short
}

// Check is something more that a cut-over does. An error stops it.
type Check struct {
	// BeforeBlock runs after the full verification. catchUp makes both sides hold, and show, every write so far.
	BeforeBlock func(ctx context.Context, catchUp func(context.Context) error) error
	// WhileBlocked, if set, runs when both sides hold the same. It must be quick.
	WhileBlocked func(context.Context) error
}

var (
	errNotCopied = errors.New("the copy is not complete; finish it with esctl migrate run")
	errAborting  = errors.New("the migration is being aborted; finish that with esctl migrate abort")
)

func (m *Migration) checkCopied() error {
	switch m.record().Phase {
	case journal.Planned, journal.Preflight, journal.Copying:
		return errNotCopied
	case journal.Aborting:
		return errAborting
	}
	return m.checkPlan()
}

// PreviewCutover says what a cut-over would move, or why it cannot be made. It changes nothing.
func (m *Migration) PreviewCutover(ctx context.Context) (Swap, error) {
	record, target := m.record(), m.Plan.TargetNames()
	if err := m.checkCopied(); err != nil {
		return Swap{}, err
	}
	if record.Phase.HasCutOver() {
		last := cmp.Or(record.LastSwap, new(journal.Swap))
		done := m.describe(m.oldIndices(), target, last.Added)
		done.Lost, done.AlreadyDone = len(last.Lost), true
		return done, m.checkNotStranded(ctx)
	}
	if record.Swap != nil { // the aliases may move at any moment
		return m.describe(m.oldIndices(), target, nil), nil
	}
	indices, err := m.From.Cluster.RawIndices(ctx, m.Plan.Source)
	if err != nil {
		return Swap{}, err
	}
	change, err := m.Plan.CheckAliases(ctx, m.catalogs(), indices)
	if name := m.Plan.ReadAlias; name != "" {
		change.Add = append(change.Add, stored.AliasLink{Name: name})
	}
	preview := m.describe(slices.Sorted(maps.Keys(indices)), target, change.Add)
	preview.Backup = m.backupOf(indices)
	return preview, cmp.Or(err, m.checkNotPaused(ctx))
}

// Cutover verifies everything, blocks writes, verifies the rest and moves the aliases. If documents
// differ, the error is a *Verification.
func (m *Migration) Cutover(ctx context.Context, options CutoverOptions) (Swap, error) {
	if record := m.record(); m.checkCopied() != nil || record.Phase.HasCutOver() && !record.Unsettled() {
		result, err := m.PreviewCutover(ctx)
		if err == nil {
			err = m.afterSwap(ctx, journal.CutOver, options.Hooks)
		}
		if err == nil {
			result.Stragglers, err = m.sweepLast(ctx, nil, options.Hooks)
		}
		return result, err
	}
	if err := m.permit(ctx, access.Cutover); err != nil {
		return Swap{}, err
	}
	c := &cutover{swapping: swapping{Migration: m, leaves: m.From, hooks: options.Hooks}, options: options}
	err := m.hold(ctx, "cutover", func(ctx context.Context, g *swap.Grant) (err error) {
		if err := m.checkCopied(); err != nil || m.record().Phase.HasCutOver() {
			return err
		}
		if err := m.checkNotPaused(ctx); err != nil { // only now, when any block that was left has been lifted
			return err
		}
		if c.forward, err = m.openForward(ctx, g, m.newEnds()); err != nil {
			return err
		}
		defer c.forward.Close()
		return c.forward.explain(ctx, m.heedingPause(ctx, true, c.run))
	})
	if c.tryAgain(err, options.attempt) {
		options.attempt++
		return m.Cutover(ctx, options)
	}
	if c.swap != nil && c.swap.Landed() {
		_ = m.folder.Delete(digestsFolder) // or else the clean-up does
	}
	var swept *Stragglers
	if c.hasLeftPool() { // whatever seemed to fail on the way
		swept, err = c.sweepQueued(ctx), nil
	}
	failed := c.finish(ctx, journal.CutOver, err)
	if _, onlyHook := errors.AsType[AfterSwapError](failed); failed != nil && !onlyHook {
		return Swap{}, failed
	}
	result, err := m.PreviewCutover(ctx)
	result.Docs, result.BlockedSeconds, result.AlreadyDone = c.docs, c.blocked.Seconds(), c.swap == nil
	if err == nil {
		result.Stragglers, err = m.sweepLast(ctx, swept, options.Hooks)
	}
	return result, cmp.Or(failed, err)
}

// cutover holds what has been verified. An id is verified by the full comparison or, if either side
// has written it since, by being read back from both.
type cutover struct {
	swapping
	options  CutoverOptions
	forward  *forward
	terms    [2]map[stored.Shard]int64 // of the source and the target, before the last full comparison
	watch    *verify.Watch
	suspects verify.Suspects
	found    *differences
	remains  func(docs int64) *journal.Remains // if the sources are pools

	verifications int
}

func (c *cutover) run(ctx context.Context) (err error) {
	f := c.forward
	if err := c.prepare(ctx); err != nil {
		return err
	}
	if err := c.verifySteadily(ctx); err != nil {
		return err
	}
	for _, check := range c.options.Checks {
		if err := f.checkInStep(ctx, check); err != nil {
			return err
		}
	}
	if len(c.options.Checks) > 0 {
		if err := c.verifySteadily(ctx); err != nil {
			return err
		}
	}
	backup, backups, err := c.prepareBackups(ctx)
	if err != nil {
		return err
	}
	if err := f.eachTarget(ctx, f.prepareForPolicy); err != nil {
		return err
	}
	if err := f.stageAliases(ctx); err != nil {
		return err
	}
	if err := c.prepareRemains(ctx); err != nil {
		return err
	}
	if err := c.Pace.Commit(ctx); err != nil {
		return err
	}
	if c.swap, err = f.grant.Begin(ctx, journal.Swap{Next: journal.CutOver, Backup: backup, Backups: backups}, f.Source.Names(), f.Target.Names(), c.Guard); err != nil {
		return err
	}
	if err := c.approachVerified(ctx); err != nil {
		return err
	}
	if err := c.checkObstacles(ctx); err != nil {
		return err
	}
	return c.blockAndSwap(ctx, f.Source, cmp.Or(c.options.MaxBlock, DefaultMaxBlockOf(c.Plan)), c.remainder)
}

// prepare gives the target its replicas, as those are read too, and refuses early what would be refused late.
func (c *cutover) prepare(ctx context.Context) error {
	f := c.forward
	replicated, err := c.target.finishLoading(ctx, f.grant, f.ends)
	if err != nil {
		return err
	}
	if !replicated {
		return fmt.Errorf("the cluster cannot place all replicas of %s; add a node, or lower replicas in the plan", c.Plan.TargetLabel())
	}
	if f.Stale() {
		return nil
	}
	if err := f.CatchUp(ctx); err != nil {
		return err
	}
	return c.checkObstacles(ctx)
}

func (c *cutover) checkObstacles(ctx context.Context) error {
	if _, err := c.aliasChange(ctx); err != nil {
		return err
	}
	if err := c.forward.ends.judge(ctx, behaviour.BeforeBlock); err != nil {
		return err
	}
	return c.forward.ends.tell()
}

// aliasChange says how the aliases move, unless they cannot or a loss has not been accepted.
func (c *cutover) aliasChange(ctx context.Context) (stored.AliasChange, error) {
	if err := c.checkLosses(sumUp(c.forward.Rejections()), c.options.AcceptLosses); err != nil {
		return stored.AliasChange{}, err
	}
	change, err := c.Plan.RecheckAliases(ctx, c.catalogs(), c.forward.Source.Indices, c.forward.ends.filters)
	if err != nil {
		return change, err
	}
	change, readers, err := c.withReadAlias(ctx, change, c.forward.ends.target())
	change.Discard = leftLinks(c.record(), change.Add)
	if c.swap != nil {
		c.swap.Readers = readers
	}
	return change, err
}

// remainder runs under the block.
func (c *cutover) remainder(ctx context.Context) (change stored.AliasChange, err error) {
	f, target := c.forward, c.Plan.Target.Index
	if _, err := f.Round(ctx, true); err != nil {
		return change, err
	}
	if err := f.align(ctx, behaviour.Serving); err != nil {
		return change, err
	}
	if err := f.ends.verdict(behaviour.UnderBlock); err != nil {
		return change, err
	}
	if c.Pace.Retried.Load() {
		if err := f.grant.Seal(ctx, f.Target.Names()...); err != nil {
			return change, err
		}
	}
	if err := cmp.Or(c.checkWrites(ctx, true), f.CheckSurveyed(), checkBlocked(f.Source)); err != nil {
		return change, err
	}
	lost := f.Rejections()
	sourceDocs, err := c.checkCounts(ctx, f.Link, len(lost))
	if err != nil {
		return change, fmt.Errorf("%w; find the difference with esctl migrate verify", err)
	}
	for _, check := range c.options.Checks {
		if check.WhileBlocked != nil {
			if err := check.WhileBlocked(ctx); err != nil {
				return change, err
			}
		}
	}
	c.swap.Old, c.swap.Lost, c.swap.TargetWrites = f.Progress().Sources, rejectedIDs(lost), c.watch.Checked.Sum()
	lifecycle := f.ends.intent.Lifecycle(f.ends.around, target)
	if c.swap.Backup != "" {
		if err := c.swap.MakeBackup(ctx, c.Plan.Alias, sourceDocs, lifecycle.Backup); err != nil {
			return change, err
		}
	}
	if c.fromPool() {
		c.swap.Remains, lifecycle.Old = c.remains(sourceDocs), nil // the pool keeps its policy
	}
	c.handOver(lifecycle)
	if c.Plan.Period != nil {
		return c.freeNames(ctx, lifecycle)
	}
	c.takeDerivedAliases()
	if err := c.takeStoreAliases(ctx); err != nil {
		return change, err
	}
	return c.aliasChange(ctx)
}

// Package migrate carries out a plan on a live cluster without losing a write. The invariants, and
// why each step's order follows from them, are in docs/migration-design.md.
package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/swap"
)

// Migration is one plan on its clusters.
type Migration struct {
	Env
	Plan *plan.Plan

	journal *journal.Journal
	target  *target
	folder  *folder.Folder
	old     *version1 // state that is not in a journal yet

	// whole is set if Plan lacks the targets that were deleted, and is the migration with them.
	whole *Migration
	// needsFollower makes a verification wait for a follower that is paused, and fail without one.
	needsFollower bool
	// targetLost says that the user has given up the target's cluster, which is then asked nothing.
	targetLost bool
}

// Open reads where a migration stands. It changes nothing.
func Open(ctx context.Context, env Env, p *plan.Plan, planPath string) (*Migration, error) {
	if err := p.CheckClusters(env.From.Info, env.To.Info); err != nil {
		return nil, err
	}
	if p.HidesTargets() {
		env.From.Cluster, env.To.Cluster = unhidden{env.From.Cluster}, unhidden{env.To.Cluster}
	}
	if p.Period != nil {
		env.From.Cluster, env.To.Cluster = periodCluster{env.From.Cluster, p}, periodCluster{env.To.Cluster, p}
	}
	env.From.Cluster, env.To.Cluster = paced{env.From.Cluster, env.Pace}, paced{env.To.Cluster, env.Pace}
	m := &Migration{Env: env, Plan: p, folder: folder.Beside(planPath)}
	return m, m.load(ctx)
}

func (m *Migration) load(ctx context.Context) (err error) {
	if m.journal, err = journal.Open(ctx, m.From.Cluster, KeyOf(m.Plan)); err != nil {
		return err
	}
	m.target = &target{m.Env, m.Plan, m.journal}
	if r := m.record(); r.Phase == journal.Aborting && r.Source == "" { // given up before the preflight, so it is any plan's to finish
		return nil
	} else if r.Phase != journal.Planned {
		if r.Source != m.Plan.Source || r.Alias != m.Plan.Alias {
			return fmt.Errorf("%s is the target of another plan, which moves %s; choose another name, or undo the edit", r.Target, r.Source)
		}
		return cmp.Or(m.checkSameSelection(), m.journal.ObserveAnnex(ctx, m.To.Cluster))
	}
	if err := m.checkJournalsShow(ctx, m.journal.Index()); err != nil {
		return err
	}
	if m.old, err = readVersion1(m.folder); err != nil {
		return err
	} else if m.old != nil {
		m.journal.Note(func(r *journal.Record) { m.old.fill(r, m.Plan) })
		return m.checkVersion1(ctx)
	}
	// All that a migration leaves behind is its signature on a target that serves.
	target, err := m.To.Cluster.LookUp(ctx, m.Plan.Target.Index)
	if err != nil || target == nil {
		return err
	}
	if replaced, err := m.hasReplacedSource(ctx, *target); err != nil || !replaced && !m.target.serves(*target) {
		return err
	}
	if !m.target.signed(*target) {
		return m.target.servingError(target.Name)
	}
	m.journal.Note(func(r *journal.Record) { r.Phase, r.PlanDigest = journal.CleanedUp, m.Plan.Digest() })
	return nil
}

func (m *Migration) record() journal.Record { return m.journal.Record() }

// Begun reports whether the plan has been run, and not aborted or cleaned up.
func (m *Migration) Begun() bool {
	phase := m.record().Phase
	return phase != journal.Planned && phase != journal.CleanedUp
}

// HasBegun is Begun for one who has only the source's cluster.
func HasBegun(ctx context.Context, env Env, p *plan.Plan, planPath string) (bool, error) {
	if !p.Across() {
		m, err := Open(ctx, env, p, planPath)
		return err == nil && m.Begun(), err
	}
	if err := cmp.Or(p.CheckSourceCluster(env.From.Info), env.checkJournalsShow(ctx, "")); err != nil {
		return false, err
	}
	j, err := journal.Open(ctx, env.From.Cluster, KeyOf(p))
	return j.Record().Phase != journal.Planned, err
}

// checkPlan refuses a plan that no longer describes what has been copied.
func (m *Migration) checkPlan() error {
	if r := m.record(); r.Phase != journal.Planned && r.PlanDigest != cmp.Or(m.whole, m).Plan.Digest() {
		return errors.New("the plan was changed after the migration began; undo the edit, or abort the migration and run it again")
	}
	return nil
}

// oldIndices are the indices that have been copied, under their present names.
func (m *Migration) oldIndices() []string { return slices.Sorted(maps.Keys(m.record().Sources)) }

// hold runs work as the holder of the lease and of a folder. Every command but run takes over from a follower.
func (m *Migration) hold(ctx context.Context, command string, work func(context.Context, *swap.Grant) error) error {
	defer func() { m.folder.Close() }()
	return m.holdAs(ctx, m.newLease(command), work)
}

// holdAs is hold for a process that may take the lease again, so it leaves even a temporary folder in place.
func (m *Migration) holdAs(ctx context.Context, lease journal.Lease, work func(context.Context, *swap.Grant) error) error {
	if m.folder.Lock(ctx, 100*time.Millisecond) {
		lease.Folder = m.folder.Address()
	}
	defer func() { m.folder.Release() }() // which may be another by then
	if m.old != nil {
		if err := m.upgrade(ctx); err != nil {
			return err
		}
	} else if err := m.journal.Create(ctx); err != nil {
		return orInterrupted(ctx, err)
	}
	patience := 3 * time.Second // for the folder
	announce := sync.OnceFunc(func() {
		m.Pace.Note("Taking over from esctl migrate run --follow.")
		// It is awake, but needs several requests to leave. Without its cache, both sides would have to be read.
		patience = max(patience, m.Lease)
	})
	displaces := func(holder journal.Lease) bool {
		if holder.Folder != "" && holder.Folder == lease.Folder || folder.Abandoned(holder.Folder) {
			return true
		}
		if holder.Following && lease.Command != "run" {
			announce()
			return true
		}
		return false
	}
	err := swap.Hold(ctx, m.liveClusters(), m.journal, lease, displaces, func(ctx context.Context, g *swap.Grant) error {
		if lease.Folder == "" {
			if err := m.awaitFolder(ctx, patience); err != nil {
				return err
			}
		}
		g.Waiting = func(target string) {
			m.Pace.Note("Waiting for the migration to %s, which is in its last steps in the same pool.", target)
		}
		err := m.moveTrailing(ctx, g)
		if err == nil {
			err = work(ctx, g)
		}
		if err != nil && ctx.Err() != nil && !errors.Is(context.Cause(ctx), journal.ErrTakenOver) {
			return errInterrupted
		}
		return err
	})
	return orInterrupted(ctx, err)
}

var errInterrupted = errors.New("interrupted; run the same command to carry on")

// orInterrupted keeps a request that an interrupt has cut short from being shown as a failure of the cluster.
func orInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil && (errors.Is(err, context.Cause(ctx)) || errors.Is(err, ctx.Err())) {
		return errInterrupted
	}
	return err
}

// awaitFolder gives a process that has just lost the lease time to leave the folder. If it is asleep,
// or the folder is read-only, another will do.
func (m *Migration) awaitFolder(ctx context.Context, patience time.Duration) (err error) {
	if !m.folder.Lock(ctx, patience) {
		usual := m.folder.Dir
		if m.folder, err = folder.Temporary(); err != nil {
			return err
		}
		m.Pace.Note("%s cannot be used, so the cache is in %s.", usual, m.folder.Dir)
		m.folder.Lock(ctx, time.Second)
	}
	address := m.folder.Address()
	return m.journal.UpdateLease(ctx, func(lease *journal.Lease) { lease.Folder = address })
}

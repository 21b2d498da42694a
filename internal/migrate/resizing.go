package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/access"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/resize"
	"esctl/internal/migrate/swap"
	"esctl/internal/sizing"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// Reuse is what a run has done to reuse the source's segments.
type Reuse struct {
	Resized        sizing.Route `json:"resized,omitzero"` // a split or a shrink
	BlockedSeconds float64      `json:"blocked_seconds,omitzero"`
	// CopiedBecause says why the documents were copied, though the plan reuses the segments.
	CopiedBecause string `json:"copied_because,omitzero"`
}

// resizeStep takes the next step in making the target from the source's segments, if one is left. Each needs a lease
// of its own: the end of that lifts the block, and keeps a late request to delete a target from hitting the next one.
func (r *run) resizeStep(ctx context.Context, g *swap.Grant) (taken bool, err error) {
	record := r.record()
	begins := record.Phase == journal.Planned && r.Plan.ReuseSegments
	if !begins && (record.Phase != journal.Preflight || !record.Resize.UnderWay()) {
		return false, nil
	}
	if err := r.checkPlan(); err != nil {
		return false, err
	}
	if err := r.awaitResume(ctx); err != nil {
		return false, err
	}
	switch record.Resize {
	case journal.Discarding:
		return true, r.discardResize(ctx, g)
	case journal.Cloned:
		err = r.resizeClone(ctx)
	default:
		err = r.cloneSource(ctx, g)
	}
	obstacle, found := errors.AsType[resize.Obstacle](err)
	if !found {
		return true, err
	}
	r.result.CopiedBecause = string(obstacle)
	r.Pace.Note("The segments cannot be reused, so the documents are copied instead. That is because %s.", obstacle)
	if r.record().Phase == journal.Planned {
		return false, nil
	}
	r.journal.Note(func(record *journal.Record) { record.Resize = journal.Discarding }) // writers may be waiting, so it is saved later
	return true, nil
}

// awaitResume heeds a pause between steps. Within one, writers may be waiting.
func (r *run) awaitResume(ctx context.Context) error {
	return r.heedingPause(ctx, true, func(context.Context) error { return nil })
}

// orObstacle turns the cluster's refusal of a step into a reason to copy instead.
func orObstacle(step string, err error) error {
	if errors.Is(err, cluster.ErrUnplaced) {
		return resize.Obstacle(err.Error())
	}
	if _, answered := errors.AsType[*cluster.Error](err); answered && !cluster.IsTransient(err) {
		return resize.Because("the cluster refuses to %s: %s", step, cluster.Reason(err))
	}
	return err
}

// readIntent reads the sources again, and on this process's first call their surroundings too.
func (r *run) readIntent(ctx context.Context) (*behaviour.Intent, error) {
	if r.ends == nil {
		r.ends = r.newEnds()
	}
	surveyed := r.ends.Source.Indices != nil
	err := r.ends.readSources(ctx)
	if err == nil && !surveyed {
		err = r.ends.survey(ctx, behaviour.Planning)
	}
	if err != nil {
		return nil, err
	}
	return r.ends.intended()
}

// resizable is the source as it is now, if the plan, the cluster and the user's rights all allow a resize.
func (r *run) resizable(ctx context.Context) (source resize.Source, err error) {
	intent, err := r.readIntent(ctx)
	if err != nil {
		return source, err
	}
	if !r.Plan.ReuseSegments {
		return source, resize.Because("the plan no longer sets reuse_segments")
	}
	if source, err = r.Plan.Resizable(ctx, r.From.Cluster, r.From.Info.Engine, intent); err != nil {
		return source, err
	}
	err = r.From.Permit(ctx, access.ForResize(source.Name, r.journal.Clone(), r.Plan.Target.Index))
	if refusal, refused := errors.AsType[*access.Refusal](err); refused {
		return source, resize.Because("%s", refusal.Brief())
	}
	return source, err
}

// cloneSource blocks the source for as long as it takes to clone it. The end of the lease lifts the block.
func (r *run) cloneSource(ctx context.Context, g *swap.Grant) error {
	source, err := r.resizable(ctx)
	if err != nil {
		return err
	}
	c, e, clone := r.From.Cluster, r.ends, r.journal.Clone()
	if r.record().Phase == journal.Planned {
		err = r.enterPreflight(ctx, func(record *journal.Record) {
			record.Version, record.Resize, record.Sources = journal.VersionOfResizes, journal.Cloning, unread(e.Source.Indices)
		})
	} else {
		err = r.dropClone(ctx) // which may not be whole
	}
	if err != nil {
		return err
	}
	frozen, err := g.Freeze(ctx, []string{source.Name}, r.Guard)
	if err != nil {
		return err
	}
	if err := c.Flush(ctx, source.Name); err != nil { // so that the clone's own flush is quick
		return err
	}
	if err := e.readSources(ctx); err != nil { // as others' blocks are known only now
		return err
	}
	// What lies below these will be in the clone. Reconciling reads that much, and leaves the rest to the faster rounds.
	points, err := c.Checkpoints(ctx, source.AllShards())
	if err != nil {
		return err
	}
	blocked := map[string]stored.Index{source.Name: e.Source.Indices[source.Name]}
	limit := cmp.Or(r.MaxBlock, DefaultMaxBlock)
	err = frozen.Block(ctx, blocked, limit, func(ctx context.Context) error {
		if err := c.CloneIndex(ctx, source.Name, clone, resize.CloneSettings(blocked[source.Name], e.around.Unmanaged())); err != nil {
			return orObstacle("clone "+source.Name, err)
		}
		return resize.AwaitStarted(ctx, c, clone)
	})
	if !frozen.BlockedAt.IsZero() {
		r.result.BlockedSeconds = time.Since(frozen.BlockedAt).Seconds()
	}
	if _, tooLong := errors.AsType[swap.TooLongError](err); tooLong {
		return resize.Because("the clone was not ready within --max-block (%s)", words.Duration(limit))
	} else if err != nil {
		return err
	}
	r.journal.Note(func(record *journal.Record) {
		record.Resize, record.Sources = journal.Cloned, journal.Positions(blocked, func(shard stored.Shard) journal.Position {
			return journal.Position{Copied: points[shard].Written, History: points[shard].History}
		})
	})
	return nil
}

// unread describes indices of which nothing has been copied.
func unread(indices map[string]stored.Index) journal.Sources {
	return journal.Positions(indices, func(stored.Shard) (none journal.Position) { return none })
}

// resizeClone makes the target from the clone, or waits for one that an earlier process has asked for.
func (r *run) resizeClone(ctx context.Context) error {
	c, name := r.From.Cluster, r.Plan.Target.Index
	intent, err := r.readIntent(ctx)
	if err != nil {
		return err
	}
	target, err := c.LookUp(ctx, name)
	if err == nil && target == nil {
		err = r.askForResize(ctx, intent)
	}
	if err != nil {
		return err
	}
	if err := resize.AwaitStarted(ctx, c, name); err != nil {
		return err
	}
	if target, err = c.LookUp(ctx, name); err != nil {
		return err
	} else if !r.target.owns(target) {
		return resize.Because("another index has taken the name %s", name)
	}
	if err := r.dropClone(ctx); cluster.IsRefused(err) { // as while a snapshot reads it
		r.Pace.Note("The clone %s stays until the clean-up or an abort: %s", r.journal.Clone(), cluster.Reason(err))
	} else if err != nil {
		return err
	}
	route := resize.Route(len(r.ends.Source.Shards()), target.Shards())
	if route == sizing.Split {
		if err := r.awaitMerges(ctx); err != nil {
			return err
		}
	}
	r.result.Resized = route
	return r.journal.Update(ctx, func(record *journal.Record) { record.Resize, record.TargetUUID = journal.Resized, target.UUID() })
}

// awaitMerges comes before the target's shards may be replicated or moved, so one node has no need of it.
func (r *run) awaitMerges(ctx context.Context) error {
	c, name := r.From.Cluster, r.Plan.Target.Index
	health, err := c.AwaitHealth(ctx, name, "", 0)
	if err != nil || health.DataNodes == 1 {
		return err
	}
	return resize.AwaitMerges(ctx, c, name, sync.OnceFunc(func() {
		r.Pace.Note("Waiting for each shard of %s to merge away the documents of the others.", name)
	}))
}

func (r *run) askForResize(ctx context.Context, intent *behaviour.Intent) error {
	c, planned := r.From.Cluster, r.Plan.Target
	clone, err := c.LookUp(ctx, r.journal.Clone())
	switch {
	case err != nil:
		return err
	case clone == nil:
		return resize.Because("the clone %s was deleted", r.journal.Clone())
	case !r.Plan.ReuseSegments:
		return resize.Because("the plan no longer sets reuse_segments")
	}
	if err := resize.AwaitStarted(ctx, c, clone.Name); err != nil {
		return err
	}
	// A resize takes no mapping but its source's, so the target gets its signature through the clone.
	signed := clone.Mappings.Clone()
	signed.Ensure("_meta").Set(behaviour.OwnerKey, jsontree.NewString(r.record().Signature))
	if err := c.PutMapping(ctx, clone.Name, signed); err != nil {
		return orObstacle("sign the clone", err)
	}
	route := resize.Route(clone.Shards(), planned.Shards)
	if route == sizing.Shrink {
		if err := r.gather(ctx, *clone); err != nil {
			return orObstacle("gather the clone on one node", err)
		}
	}
	if err := r.awaitResume(ctx); err != nil {
		return err
	}
	r.Pace.Note("Making %s by a %s of the clone's %s into %d.", planned.Index, route, words.Count(clone.Shards(), "shard"), planned.Shards)
	settings := resize.TargetSettings(*clone, planned.Shards, intent.Loading.Settings)
	maps.Copy(settings, loadingSettings())
	maps.Copy(settings, plan.KeepWhole(clone.Settings, clone.Mappings, r.From.Info.Engine))
	return orObstacle(fmt.Sprintf("%s the clone", route), c.ResizeIndex(ctx, *clone, planned.Index, settings))
}

// gather goes on with the node that an earlier process has chosen, as the clone is then allowed on no other.
func (r *run) gather(ctx context.Context, clone stored.Index) error {
	node := resize.GatheredOn(clone)
	if node == "" {
		source, err := resize.Read(ctx, r.From.Cluster, clone)
		if err != nil {
			return err
		}
		if node, err = source.Place(r.Plan.Target.Shards); err != nil {
			return err
		}
	}
	r.Pace.Note("Gathering the clone on one node. The source stays where it is, and takes writes.")
	return resize.Gather(ctx, r.From.Cluster, clone, node)
}

// discardResize clears the way for a copy. The clone goes first, so that no late request can make the target again.
func (r *run) discardResize(ctx context.Context, g *swap.Grant) error {
	if _, err := r.readIntent(ctx); err != nil {
		return err
	}
	if err := r.dropClone(ctx); err != nil {
		return err
	}
	target, err := r.To.Cluster.LookUp(ctx, r.Plan.Target.Index)
	if err == nil && r.target.owns(target) {
		if err = g.Open(ctx, r.oldIndices()...); err == nil { // for the fence
			err = g.DeleteIndices(ctx, target.Name)
		}
	}
	if err != nil {
		return err
	}
	return r.journal.Update(ctx, func(record *journal.Record) {
		record.Resize, record.Sources = journal.Discarded, unread(r.ends.Source.Indices)
	})
}

// dropClone needs no grant. No other index ever has the clone's name, and a migration can do without it at any time.
func (m *Migration) dropClone(ctx context.Context) error {
	if m.record().Resize == "" {
		return nil
	}
	return m.From.Cluster.DeleteIndex(ctx, m.journal.Clone())
}

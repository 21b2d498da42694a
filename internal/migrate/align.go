package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/swap"
	"esctl/internal/stored"
)

// align closes the gaps between the real target and what it should be. The cluster decides which can be closed, and
// the target is read again to see that they are.
func (f *forward) align(ctx context.Context, duty behaviour.Duty) error {
	e := f.ends
	intent, err := e.intended()
	if err != nil {
		return err
	}
	if err := e.provide(ctx, intent); err != nil {
		return err
	}
	for asked := map[string]bool{}; ; {
		var built behaviour.Differences
		closed := false
		for _, name := range e.Target.Names() {
			target := e.Target.Indices[name]
			gaps, found := intent.Compare(behaviour.Of(target), duty)
			gaps, left := e.sift(gaps, name, asked)
			if built = slices.Concat(built, left, found); len(gaps) == 0 {
				continue
			}
			if duty != behaviour.Taking {
				if err := f.noteUneven(ctx, gaps); err != nil {
					return err
				}
			}
			if closed, err = true, e.close(ctx, f.grant, target, intent.Serving, gaps); err != nil {
				return err
			}
		}
		if !closed {
			e.built, e.aligned, e.news = built.Settle(f.m.Plan.Accept), true, true
			return nil
		}
		if err := e.readTarget(ctx); err != nil {
			return err
		}
	}
}

// sift parts the gaps that the cluster has yet to be asked to close, which it marks, from those that it has left.
func (e *ends) sift(gaps []behaviour.Gap, index string, asked map[string]bool) (fresh []behaviour.Gap, left behaviour.Differences) {
	for _, g := range gaps {
		if id := index + " " + g.String(); asked[id] || e.refused[id] != "" {
			left = append(left, e.intent.Left(g, index, e.refused[id])...)
		} else {
			fresh, asked[id] = append(fresh, g), true
		}
	}
	return fresh, left
}

// close asks for all gaps at once, and halves a request that is refused to learn which of them is the cause.
func (e *ends) close(ctx context.Context, g *swap.Grant, index stored.Index, other behaviour.Definition, gaps []behaviour.Gap) (err error) {
	update := behaviour.Update(behaviour.Of(index), other, gaps)
	if update.Settings != nil { // first, as they may raise a limit
		err = g.PutSettings(ctx, update.Settings, index.Name)
	}
	if err == nil && update.Mappings != nil {
		err = g.PutMapping(ctx, index.Name, update.Mappings)
	}
	switch {
	case !cluster.IsRefused(err):
		return err
	case len(gaps) == 1:
		e.refused[index.Name+" "+gaps[0].String()] = cluster.Reason(err)
		return nil
	}
	half := len(gaps) / 2 // the settings sort last
	if err := e.close(ctx, g, index, other, gaps[half:]); err != nil {
		return err
	}
	current, err := e.m.clusterOf(g).LookUp(ctx, index.Name) // or the second request would restate a field as it was
	if err != nil {
		return err
	}
	return e.close(ctx, g, *cmp.Or(current, &index), other, gaps[:half])
}

// noteUneven records the gaps that change how documents are indexed, if some that were indexed the old way may be still to copy.
func (f *forward) noteUneven(ctx context.Context, gaps []behaviour.Gap) error {
	record := f.m.record()
	uneven := slices.Clone(record.Uneven)
	for _, g := range gaps {
		if g.Reindexes() && !slices.Contains(uneven, g.Name()) {
			uneven = append(uneven, g.Name())
		}
	}
	if len(uneven) == len(record.Uneven) {
		return nil
	}
	points, err := f.m.From.Cluster.Checkpoints(ctx, f.ends.Source.Shards())
	for shard, point := range points {
		if point.Written > record.Sources.At(shard).Copied {
			return f.m.journal.Update(ctx, func(r *journal.Record) { r.Uneven = uneven })
		}
	}
	return err
}

// keepAligned takes in what has changed in the sources, before any document needs it. Only a field that the
// target cannot be given ends the copy. The rest can be mended or accepted until the cut-over.
func (f *forward) keepAligned(ctx context.Context) error {
	e := f.ends
	if e.aligned {
		return nil
	}
	if f.m.record().Phase == journal.Preflight {
		if err := f.align(ctx, behaviour.Taking); err != nil {
			return err
		}
	}
	if err := f.align(ctx, behaviour.Loading); err != nil {
		return err
	}
	if f.m.record().Phase == journal.Preflight { // when nothing is lost by starting again
		return e.built.Early().Err(behaviour.Created)
	}
	return e.built.Err(behaviour.Created)
}

// foresee surveys the cluster when a process starts on the target. A new migration ends at a difference that is
// best mended before the copy. One that is under way goes on, as it may have readers.
func (f *forward) foresee(ctx context.Context) error {
	if err := f.ends.survey(ctx, behaviour.Created); err != nil {
		return err
	}
	if f.m.record().Phase == journal.Preflight {
		if err := f.ends.verdict(behaviour.Created); err != nil {
			return err
		}
	}
	return f.eachTarget(ctx, f.withdrawPolicy)
}

// carryBack gives the old indices what has changed on the target since the cut-over, and stops at what they
// cannot be given. Until the swap has begun it only looks. What would change or refuse a document waits for the block.
func (r *rollback) carryBack(ctx context.Context, stage behaviour.Stage) error {
	for _, name := range r.ends.Target.Names() {
		if err := r.carryBackFrom(ctx, r.ends.Target.Indices[name], stage); err != nil {
			return err
		}
	}
	r.ends.aligned = r.swap != nil
	return nil
}

func (r *rollback) carryBackFrom(ctx context.Context, from stored.Index, stage behaviour.Stage) error {
	e := r.ends
	intent, err := e.intended()
	if err != nil {
		return err
	}
	if err := e.provide(ctx, intent); err != nil {
		return err
	}
	target := behaviour.Of(from)
	gaps, found := intent.Back(target)
	gaps, disputed := e.agreedOn(r.spareNeighbours(gaps), from.Name)
	changed := false
	for _, name := range e.Source.Names() {
		old := e.Source.Indices[name]
		open := slices.DeleteFunc(slices.Clone(gaps), func(g behaviour.Gap) bool {
			return r.swap == nil || g.ClosedIn(behaviour.Of(old)) || g.Waits() && stage < behaviour.UnderBlock
		})
		if fresh, _ := e.sift(open, name, map[string]bool{}); len(fresh) > 0 {
			if changed, err = true, e.close(ctx, r.carrier.Grant, old, target, fresh); err != nil {
				return err
			}
		}
		_, left := e.sift(open, name, map[string]bool{})
		found = append(found, left...)
	}
	if err := slices.Concat(found, disputed, e.outside, r.policyChange(intent, from)).Settle(r.Plan.Accept).Err(stage); err != nil || !changed {
		return err
	}
	return e.readSources(ctx)
}

// agreedOn parts one target's changes that may hold for all documents from those that other targets lack. A new field may.
func (e *ends) agreedOn(gaps []behaviour.Gap, target string) (agreed []behaviour.Gap, disputed behaviour.Differences) {
	for _, g := range gaps {
		lacks := func(other string) bool { return other != target && !g.ClosedIn(behaviour.Of(e.Target.Indices[other])) }
		if g.AddsField() || !slices.ContainsFunc(e.Target.Names(), lacks) {
			agreed = append(agreed, g)
			continue
		}
		disputed = append(disputed, behaviour.Difference{Name: g.Name(), Fate: behaviour.Stops,
			What: fmt.Sprintf("On %s, but not on every target, %s. All tenants share the old indices, so a rollback would not copy this change to them.", target, g),
			Way:  "Make the targets agree."})
	}
	return agreed, disputed
}

// reload is the rollback's way to read both ends again.
func (r *rollback) reload(ctx context.Context) error {
	if err := r.ends.reload(ctx); err != nil || r.ends.aligned {
		return err
	}
	return r.carryBack(ctx, behaviour.BeforeBlock)
}

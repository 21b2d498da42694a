package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"esctl/internal/cluster"
	"esctl/internal/migrate/state"
	"esctl/internal/reshape"
)

// doubtsPerPass bounds memory: a pass stops at this many new doubts, to resolve them.
const doubtsPerPass = 10_000

// follower keeps the target in step with the sources. Copying and catching up are the same work:
// each round writes the documents above every shard's position, then resolves the ids in doubt.
type follower struct {
	*comparer
	migration *Migration
	tracker   *tracker

	// doubts are ids that a write overwrote, was refused for, or that left the sources.
	doubts     idSet
	duplicates map[string]duplicate
	refusedAt  map[string]version // by id, the version that the target refused
	// confirmed, when not nil, makes every write a doubt, and collects the target's sequence number of each id checked.
	confirmed map[string]int64

	clusterState string
	written      atomic.Int64
}

// follow opens the follower where the last process left off.
func (m *Migration) follow(ctx context.Context) (*follower, error) {
	if m.follower != nil {
		return m.follower, nil
	}
	c, err := m.newComparer(ctx, m.Plan.Source)
	if err != nil {
		return nil, err
	}
	f := &follower{
		comparer: c, migration: m, tracker: &tracker{client: m.client, reader: c.reader},
		duplicates: map[string]duplicate{}, refusedAt: map[string]version{},
	}
	m.follower = f
	if m.state.Rejections == nil {
		m.state.Rejections = map[string]state.Rejection{}
	}
	f.doubts.addAll(m.state.Doubts)
	f.doubts.addAll(slices.Collect(maps.Keys(m.state.Rejections))) // the user may have mended the target
	if _, err := f.adoptSources(); err != nil {
		return nil, err
	}
	f.written.Store(f.tracker.live())
	return f, f.extendMapping(ctx)
}

// adoptSources tracks indices that are new, and refuses to go on without one that was copied.
func (f *follower) adoptSources() (adopted bool, err error) {
	m := f.migration
	for name, saved := range m.state.Sources {
		if f.sources.indices[name].UUID() != saved.UUID {
			return false, fmt.Errorf("%s was deleted, replaced or taken out of %s since it was read; abort the migration and run it again", name, m.Plan.Source)
		}
	}
	shards := f.sources.shards()
	for _, shard := range shards {
		if f.tracker.tracks[shard] != nil {
			continue
		}
		index := f.sources.indices[shard.Index]
		if index.Name == f.target.Name {
			return false, fmt.Errorf("the target has been added to %s, whose readers now see documents twice; take it out", m.Plan.Source)
		}
		if m.state.Sources[index.Name] == nil {
			m.state.Sources[index.Name] = &state.Source{UUID: index.UUID(), Shards: make([]state.Shard, index.Shards())}
			if m.state.Phase != state.Preflight {
				f.report.Note("%s has joined %s, and is copied too.", index.Name, m.Plan.Source)
			}
		}
		saved := m.state.Sources[index.Name].Shards[shard.Number]
		path := m.store.Path(fmt.Sprintf("%x-%d.ledger", index.UUID(), shard.Number))
		if err := f.tracker.add(shard, len(shards), path, saved.Copied, saved.History); err != nil {
			return false, err
		}
		adopted = true
	}
	if !adopted {
		return false, nil
	}
	return true, f.save()
}

// extendMapping gives the target the fields that the sources have gained, before any document needs them.
func (f *follower) extendMapping(ctx context.Context) error {
	wanted, err := f.sources.mapping()
	if err != nil {
		return fmt.Errorf("the sources' mappings no longer fit one index; abort the migration and plan it again:\n%w", err)
	}
	if missing := reshape.Missing(f.target.Mappings, wanted); missing != nil {
		return f.client.PutMapping(ctx, f.target.Name, missing)
	}
	return nil
}

// reload follows changes to the indices' definitions, and reports whether a source has joined.
func (f *follower) reload(ctx context.Context) (adopted bool, err error) {
	current, err := f.client.StateID(ctx)
	if err != nil || current == f.clusterState && current != "" {
		return false, err
	}
	if f.target, err = f.migration.ownTarget(ctx); err != nil {
		return false, err
	}
	remapped, err := f.sources.reload(ctx)
	if err != nil {
		return false, err
	}
	if adopted, err = f.adoptSources(); err == nil && remapped {
		err = f.extendMapping(ctx)
	}
	f.clusterState = current
	return adopted, err
}

// begin starts a round. The order matters: whatever lies below the checkpoints is in the mappings
// and the searches that come after them.
func (f *follower) begin(ctx context.Context, frozen bool) (operations int64, err error) {
	points, err := f.client.Checkpoints(ctx, f.tracker.shards)
	if cluster.IsNotFound(err) {
		_, cause := f.reload(ctx)
		return 0, cmp.Or(cause, err)
	}
	if err != nil {
		return 0, err
	}
	stale, operations, err := f.tracker.aim(points, frozen)
	if err != nil {
		return 0, err
	}
	var adopted bool
	var group errgroup.Group
	group.Go(func() error { return f.client.Refresh(ctx, stale...) })
	group.Go(func() (err error) {
		adopted, err = f.reload(ctx)
		return err
	})
	switch err := group.Wait(); {
	case err != nil:
		return 0, err
	case adopted && frozen:
		return 0, errors.New("an index joined the source while writes were blocked; run the cut-over again")
	case adopted:
		return f.begin(ctx, frozen)
	}
	return operations, nil
}

// catchUp runs one round, and returns how many operations it covered.
func (f *follower) catchUp(ctx context.Context, frozen bool) (operations int64, err error) {
	started := time.Now()
	if operations, err = f.begin(ctx, frozen); err != nil {
		return 0, err
	}
	for complete := false; !complete; {
		if complete, err = f.copy(ctx, f.tracker.remaining()); err != nil {
			return 0, err
		}
		if complete {
			if complete, err = f.tracker.audit(ctx, doubtsPerPass, f.doubts.add); err != nil {
				return 0, err
			}
		}
		if operations == 0 && f.doubts.len() == 0 && len(f.migration.state.Doubts) == 0 {
			continue
		}
		if err := f.resolve(ctx); err != nil {
			return 0, err
		}
		if err := f.save(); err != nil {
			return 0, err
		}
		if err := cmp.Or(f.tracker.forget(), f.checkDuplicates(started, frozen)); err != nil {
			return 0, err
		}
	}
	return operations, nil
}

// catchUpFully returns once the target has every write acknowledged before the call, and no id is
// held twice.
func (f *follower) catchUpFully(ctx context.Context) error {
	var wanted map[cluster.Shard]int64
	for {
		if _, err := f.catchUp(ctx, false); err != nil {
			return err
		}
		if wanted == nil {
			wanted = map[cluster.Shard]int64{}
			for shard, track := range f.tracker.tracks {
				wanted[shard] = track.written
			}
		}
		behind := func(shard cluster.Shard) bool { return f.tracker.tracks[shard].done < wanted[shard] }
		if len(f.duplicates) == 0 && !slices.ContainsFunc(f.tracker.shards, behind) {
			return nil
		}
		if err := pause(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

// save writes the positions, then the doubts: a page's doubts exist before its position moves.
func (f *follower) save() error {
	saved := f.migration.state
	f.tracker.mu.Lock()
	for shard, track := range f.tracker.tracks {
		saved.Sources[shard.Index].Shards[shard.Number] = state.Shard{Copied: track.done, History: track.history}
	}
	f.tracker.mu.Unlock()
	saved.Doubts, saved.Copied = f.doubts.sorted(), min(f.written.Load(), saved.Total)
	return f.migration.save()
}

// rejections are the documents that the target refuses, in order of id.
func (m *Migration) rejections() []state.Rejection {
	return slices.SortedFunc(maps.Values(m.state.Rejections), func(a, b state.Rejection) int { return strings.Compare(a.ID, b.ID) })
}

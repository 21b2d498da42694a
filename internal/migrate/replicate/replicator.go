// Package replicate keeps a target in step with a source, shard by shard. A rollback is the same
// replicator on the reversed link. Its invariants are in docs/migration-design.md.
package replicate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/verify"
	"esctl/internal/parallel"
	"esctl/internal/stored"
)

// Writer changes the target's indices.
type Writer interface {
	Bulk(ctx context.Context, index string, writes []stored.Write) ([]stored.Outcome, error)
	WithSetting(ctx context.Context, index stored.Index, setting, value string, do func() error) error
}

// Config is what a replicator works with.
type Config struct {
	*verify.Link
	Writer Writer
	// Tombstones gives, by id, the versions at which a source index remembers deletes.
	Tombstones func(ctx context.Context, index string, deleted []stored.Doc) (map[string]int64, error)
	Folder     *folder.Folder
	// Reload brings the link up to date with the indices' definitions, and the target's mapping with the source's.
	Reload func(context.Context) error

	// The rest are optional.

	// Saved hears of the progress each time that the cache has it.
	Saved func(Progress) error
	// BeforeResolving may put more ids in doubt.
	BeforeResolving func(context.Context) error
	// Objection gives a reason not to write what a pair needs, or "".
	Objection func(verify.Pair) string
}

// Progress is how far a replicator has come.
type Progress struct {
	Sources journal.Sources
	Written int64 // documents, by this process
	Copied  int64 // by any
}

// Replicator works in rounds. Copying and catching up are the same work: a round writes the documents
// above every shard's position, then resolves the ids in doubt.
type Replicator struct {
	Config
	// Loading, unless 0, is the number of documents that a first copy expects.
	Loading int64
	// ReadBack, if set, makes every write a doubt, and hears of each document that is found right.
	ReadBack func(held stored.Doc)

	tracker tracker
	token   string // of the cache; "" while the ledgers may lack something that the target holds
	// doubts are ids that a write overwrote, was refused for, or that left the source.
	doubts     idSet
	duplicates map[string]duplicate
	rejections map[string][]rejection // by id
	written    atomic.Int64           // documents, by this process
	inherited  int64                  // by others, as of the last copy

	// The source's primary terms before the last survey, and under the block.
	surveyedTerms, frozenTerms map[stored.Shard]int64
}

// Close closes the ledgers.
func (r *Replicator) Close() { r.tracker.close() }

// Doubt has an id looked up on both sides, and mended, in the next round.
func (r *Replicator) Doubt(ids ...string) { r.doubts.add(ids...) }

// Doubts lists the ids that are still in doubt, in order.
func (r *Replicator) Doubts() []string { return r.doubts.sorted() }

// InDoubt reports whether a later round will look at id.
func (r *Replicator) InDoubt(id string) bool { return r.doubts.has(id) }

// CheckSurveyed refuses a source that has gained an index, or lost a primary, since the last survey began.
// A failover can undo writes that the survey read.
func (r *Replicator) CheckSurveyed() error {
	for _, shard := range r.tracker.shards {
		switch term, surveyed := r.surveyedTerms[shard]; {
		case !surveyed:
			return fmt.Errorf("%s joined the source after it was verified; run this command again", shard.Index)
		case term != r.frozenTerms[shard]:
			return fmt.Errorf("the primary of %s failed after it was verified; run this command again", shard)
		}
	}
	return nil
}

// begin starts a round. The order matters: whatever lies below the checkpoints is in the mappings
// and the searches that come after them.
func (r *Replicator) begin(ctx context.Context, frozen bool) (operations int64, err error) {
	points, err := r.Source.Checkpoints(ctx, r.tracker.shards)
	if err != nil {
		return 0, err
	}
	stale, operations, err := r.tracker.aim(points, frozen)
	if err != nil {
		return 0, err
	}
	var group errgroup.Group
	group.Go(func() error { return r.Source.Refresh(ctx, stale...) })
	group.Go(func() error { return r.Reload(ctx) })
	if frozen {
		group.Go(func() error { return r.readTerms(ctx, &r.frozenTerms) })
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	joined, err := r.track(nil)
	switch {
	case err != nil || len(joined) == 0:
		return operations, err
	case frozen:
		return 0, errors.New("an index joined the source while writes were blocked; run the cut-over again")
	}
	for _, index := range joined {
		r.Pace.Note("%s has joined the source, and is copied too.", index)
	}
	if err := r.save(); err != nil {
		return 0, err
	}
	return r.begin(ctx, frozen)
}

// Round deals with the source's writes so far, and returns how many operations that was. Only while
// the source is frozen by a write block does it cover those that a failover could still undo.
func (r *Replicator) Round(ctx context.Context, frozen bool) (operations int64, err error) {
	started := time.Now()
	operations, err = r.begin(ctx, frozen)
	for complete := false; err == nil && !complete; {
		if complete, err = r.pass(ctx, operations > 0, frozen); err == nil {
			err = r.checkDuplicates(started, frozen)
		}
		// An id that has changed since the round began stays in doubt until the next, so those must not pile up.
		complete = complete || !frozen && len(r.tracker.remaining()) == 0 && r.doubts.len() > verify.Batch/2
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, journal.ErrTakenOver) {
		err = cmp.Or(r.Reload(ctx), err) // an index that has gone explains a failure better
	}
	return operations, err
}

// pass does as much of a round as leaves a batch of doubts, and resolves those.
func (r *Replicator) pass(ctx context.Context, moved, frozen bool) (complete bool, err error) {
	if complete, err = r.copy(ctx, r.tracker.remaining()); err == nil && complete {
		complete, err = r.tracker.audit(ctx, verify.Batch, r.Doubt)
	}
	if err == nil && r.BeforeResolving != nil {
		err = r.BeforeResolving(ctx)
	}
	if err != nil || !moved && r.doubts.len() == 0 {
		return complete, err
	}
	if err := r.resolve(ctx, frozen); err != nil {
		return false, err
	}
	if err := r.save(); err != nil {
		return false, err
	}
	return complete, r.tracker.forget()
}

// CatchUp returns once the target has every write acknowledged before the call, and no id is held twice.
func (r *Replicator) CatchUp(ctx context.Context) error {
	var wanted verify.Positions
	for {
		if _, err := r.Round(ctx, false); err != nil {
			return err
		}
		if wanted == nil {
			wanted = verify.Positions{}
			for shard, track := range r.tracker.tracks {
				wanted[shard] = track.written
			}
		}
		behind := func(shard stored.Shard) bool {
			track := r.tracker.tracks[shard]
			return min(track.done, track.audited) < wanted[shard]
		}
		if len(r.duplicates) == 0 && !slices.ContainsFunc(r.tracker.shards, behind) {
			return nil
		}
		if err := parallel.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

// track starts on the source's shards that are new to the tracker, from their positions, and names their indices.
func (r *Replicator) track(positions journal.Sources) (indices []string, err error) {
	shards := r.Source.Shards()
	for _, shard := range shards {
		if r.tracker.tracks[shard] != nil {
			continue
		}
		path := r.Folder.Path(fmt.Sprintf("%x-%d%s", r.Source.Indices[shard.Index].UUID(), shard.Number, ledgerSuffix))
		if err := r.tracker.add(shard, len(shards), path, positions.At(shard)); err != nil {
			return nil, err
		}
		indices = append(indices, shard.Index)
	}
	return slices.Compact(indices), nil
}

// Progress says how far the replicator has come.
func (r *Replicator) Progress() Progress {
	r.tracker.mu.Lock()
	defer r.tracker.mu.Unlock()
	written := r.written.Load()
	return Progress{Written: written, Copied: r.inherited + written, Sources: journal.Positions(r.Source.Indices, func(shard stored.Shard) (at journal.Position) {
		if track := r.tracker.tracks[shard]; track != nil {
			at = journal.Position{Copied: track.done, History: track.history}
		}
		return at
	})}
}

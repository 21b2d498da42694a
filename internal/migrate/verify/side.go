// Package verify compares what targets hold with what their sources say they should. It never writes.
package verify

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/migrate/pace"
	"esctl/internal/scan"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// Cluster is where a side is read. Each call outlasts passing failures by itself, and gives a whole
// answer or an error. Searches see what was written before the last refresh.
type Cluster interface {
	scan.History
	Checkpoints(ctx context.Context, shards []stored.Shard) (map[stored.Shard]stored.Checkpoint, error)
	PrimaryTerms(ctx context.Context, indices ...string) (map[stored.Shard]int64, error)
	Refresh(ctx context.Context, indices ...string) error
	DocsByID(ctx context.Context, indices, ids []string, window int) ([]stored.Doc, error)
	SeqNoHistogram(ctx context.Context, shard stored.Shard, spans []stored.Span, interval int64) (map[int64]int64, error)
	SeqNoSums(ctx context.Context, shard stored.Shard, spans []stored.Span, interval int64) (map[int64]int64, error)
	CountDocs(ctx context.Context, indices ...string) (int64, error)
	// Recount fails if searches see fewer documents than the shards hold. It names the indices that were too busy to tell.
	Recount(ctx context.Context, indices ...string) (unsure []string, err error)
}

// Side is some indices, and the connection to their cluster.
type Side struct {
	Cluster
	Indices map[string]stored.Index // as last read
	Pages   scan.Reader
	// Unsure are the indices that took too many writes for the last CheckSeen to settle.
	Unsure []string
}

// Define takes in the indices' definitions, which with the pace say how they can be read.
func (s *Side) Define(indices map[string]stored.Index, p *pace.Pace) {
	s.Indices = indices
	s.Pages.Workers, s.Pages.MaxDocs = p.Workers, min(p.PageDocs, s.window())
}

// Names lists the indices in order.
func (s *Side) Names() []string { return slices.Sorted(maps.Keys(s.Indices)) }

// Shards lists their shards in order.
func (s *Side) Shards() (shards []stored.Shard) {
	for _, name := range s.Names() {
		shards = append(shards, s.Indices[name].AllShards()...)
	}
	return shards
}

func (s *Side) window() int {
	window := 10_000
	for _, index := range s.Indices {
		window = min(window, index.ResultWindow())
	}
	return window
}

// Read visits the live documents of ranges, those of different ranges concurrently.
func (s *Side) Read(ctx context.Context, ranges []scan.Range, withSource bool, visit func(scan.Page) error) error {
	return s.Pages.Read(ctx, s.Cluster, ranges, withSource, visit)
}

// Count counts the documents that a search sees.
func (s *Side) Count(ctx context.Context) (int64, error) { return s.CountDocs(ctx, s.Names()...) }

// CheckSeen refuses indices of which searches see only a part, since all that is compared is read by searching.
func (s *Side) CheckSeen(ctx context.Context) (err error) {
	s.Unsure, err = s.Recount(ctx, s.Names()...)
	return err
}

// SettleSeen finishes CheckSeen once writes have stopped.
func (s *Side) SettleSeen(ctx context.Context) (err error) {
	if len(s.Unsure) == 0 {
		return nil
	}
	if s.Unsure, err = s.Recount(ctx, s.Unsure...); err == nil && len(s.Unsure) > 0 {
		err = fmt.Errorf("a search of %s and its shards' statistics give different counts", words.List(s.Unsure, 3))
	}
	return err
}

// Positions give a sequence number in each shard.
type Positions map[stored.Shard]int64

// Sum counts the operations below the positions.
func (p Positions) Sum() (operations int64) {
	for _, position := range p {
		operations += position
	}
	return operations
}

// Since returns the ranges that hold everything written from positions on, and makes it searchable.
// With no positions, that is all.
func (s *Side) Since(ctx context.Context, positions Positions) (ranges []scan.Range, err error) {
	shards := s.Shards()
	points, err := s.Checkpoints(ctx, shards)
	if err != nil {
		return nil, err
	}
	var stale []string
	for _, shard := range shards {
		if span := (stored.Span{From: positions[shard], To: points[shard].Written}); span.From < span.To {
			ranges, stale = append(ranges, scan.Range{Shard: shard, Span: span}), append(stale, shard.Index)
		}
	}
	return ranges, s.Refresh(ctx, slices.Compact(stale)...)
}

// WrittenSince lists the live documents among the next operations past positions, about limit at most,
// and moves the positions on. It reports whether more are left.
func (s *Side) WrittenSince(ctx context.Context, positions Positions, limit int) (written []stored.Doc, more bool, err error) {
	ranges, err := s.Since(ctx, positions)
	if err != nil {
		return nil, false, err
	}
	byShard := map[stored.Shard]*[]stored.Doc{}
	for i, r := range ranges {
		ranges[i].To = min(r.To, r.From+int64(limit/len(ranges))+1)
		more, byShard[r.Shard] = more || ranges[i].To < r.To, new([]stored.Doc)
	}
	err = s.Read(ctx, ranges, false, func(page scan.Page) error {
		*byShard[page.Shard] = append(*byShard[page.Shard], page.Docs...)
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	for _, r := range ranges {
		positions[r.Shard], written = r.To, append(written, *byShard[r.Shard]...)
	}
	return written, more, nil
}

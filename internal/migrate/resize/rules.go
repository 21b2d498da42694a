// Package resize makes an index with another number of shards from the segments of a clone, so that no document is
// indexed again. It knows when the engines allow that, and which settings each step needs.
package resize

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"esctl/internal/capture"
	"esctl/internal/cluster"
	"esctl/internal/engine"
	"esctl/internal/sizing"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// mostShardDocs is Lucene's limit. It counts nested objects too.
const mostShardDocs = 2_147_483_519

// Obstacle says why the segments cannot be reused, in words that follow "because".
type Obstacle string

func (o Obstacle) Error() string { return string(o) }

// Because makes an Obstacle.
func Because(format string, args ...any) error { return Obstacle(fmt.Sprintf(format, args...)) }

// Catalog is where a source is looked at.
type Catalog interface {
	RoutingShards(ctx context.Context, index string) (int, error)
	SizedCheckpoints(ctx context.Context, shards []stored.Shard) (map[stored.Shard]stored.Checkpoint, error)
	DiskUses(ctx context.Context) ([]cluster.DiskUse, error)
}

// Source is an index, and what else decides whether it can be resized.
type Source struct {
	stored.Index
	RoutingShards int // 0 if not known
	Primaries     map[stored.Shard]stored.Checkpoint
	Disks         []cluster.DiskUse // none if not known
}

// Read looks at an index. A user who may only plan does without the cluster's state and disks.
func Read(ctx context.Context, c Catalog, index stored.Index) (s Source, err error) {
	s.Index = index
	if s.RoutingShards, err = c.RoutingShards(ctx, index.Name); err != nil && !cluster.IsForbidden(err) {
		return s, err
	}
	if s.Disks, err = c.DiskUses(ctx); err != nil && !cluster.IsForbidden(err) {
		return s, err
	}
	s.Primaries, err = c.SizedCheckpoints(ctx, index.AllShards())
	return s, err
}

// Route is how an index gets from one number of shards to another.
func Route(from, to int) sizing.Route {
	if to < from {
		return sizing.Shrink
	}
	return sizing.Split
}

// Check returns an Obstacle unless the source can be given that many shards.
func (s Source) Check(shards int, e engine.Engine) error {
	if created := createdBy(s.Index); created.Major > 0 && (created.Name != e.Name || created.Major < e.Major) {
		return Because("%s was created by an older major version, and its segments would keep the target from the next upgrade", s.Name)
	}
	if err := cmp.Or(s.checkFactor(shards), s.checkShrunkShards(shards), s.checkLowWatermark(e)); err != nil {
		return err
	}
	_, err := s.Place(shards)
	return err
}

// createdBy decodes index.version.created, as far as the major version.
func createdBy(index stored.Index) engine.Engine {
	const openSearchBit, perMajor = 1 << 27, 1_000_000
	id := index.Settings.Int("index.version.created", 0)
	if id&openSearchBit != 0 {
		return engine.Engine{Name: engine.OpenSearch, Major: (id ^ openSearchBit) / perMajor}
	}
	return engine.Engine{Name: engine.Elasticsearch, Major: id / perMajor}
}

func (s Source) checkFactor(shards int) error {
	existing := sizing.Existing{
		Primaries: s.Shards(), RoutingShards: s.RoutingShards,
		PartitionSize: s.Settings.Int("index.routing_partition_size", 1), Unsplittable: sizing.RoutedByFields(s.Settings.Text),
	}
	if existing.Reaches(shards) {
		return nil
	}
	var below, above int
	for count := 1; count <= sizing.MaxPrimaries && above == 0; count++ {
		switch {
		case count == s.Shards() || !existing.Reaches(count):
		case count < shards:
			below = count
		default:
			above = count
		}
	}
	var nearest []string
	for _, count := range slices.DeleteFunc([]int{below, above}, func(count int) bool { return count == 0 }) {
		nearest = append(nearest, strconv.Itoa(count))
	}
	refusal := fmt.Sprintf("the engine cannot %s the %s of %s into %d", Route(s.Shards(), shards), words.Count(s.Shards(), "shard"), s.Name, shards)
	if nearest == nil {
		return Obstacle(refusal)
	}
	return Because("%s; it can make %s", refusal, words.List(nearest, 2))
}

// checkShrunkShards looks at the runs of adjoining shards that each become one.
func (s Source) checkShrunkShards(shards int) error {
	factor := s.Shards() / shards
	if factor > s.ResultWindow() {
		return Because("%d documents would share each sequence number, and index.max_result_window lets esctl read only %d at once", factor, s.ResultWindow())
	}
	docs := map[int]int64{}
	for shard, primary := range s.Primaries {
		into := shard.Number / max(factor, 1)
		if docs[into] += primary.Docs; docs[into] > mostShardDocs {
			return Because("a shard would hold more than Lucene's limit of %s documents; a copy cannot do that either, so plan more shards", words.Number(mostShardDocs))
		}
	}
	return nil
}

// CheckCloneStarts returns an Obstacle if a clone of one of the indices would never start. It trusts disks that it may not look at.
func CheckCloneStarts(ctx context.Context, c Catalog, e engine.Engine, indices map[string]stored.Index) error {
	disks, err := c.DiskUses(ctx)
	if err != nil && !cluster.IsForbidden(err) {
		return err
	}
	if !slices.ContainsFunc(disks, pastLowWatermark) {
		return nil
	}
	for _, index := range indices {
		primaries, err := c.SizedCheckpoints(ctx, index.AllShards())
		if err = cmp.Or(err, Source{Index: index, Primaries: primaries, Disks: disks}.checkLowWatermark(e)); err != nil {
			return err
		}
	}
	return nil
}

// checkLowWatermark finds a clone that would never start, and so would keep writes blocked up to the limit.
// Only an empty new shard is exempt from that watermark, and a lone data node except on Elasticsearch 8 or later.
func (s Source) checkLowWatermark(e engine.Engine) error {
	if len(s.Disks) == 1 && !e.Since(engine.Elasticsearch, 8, 0) {
		return nil
	}
	for _, shard := range s.AllShards() {
		for _, disk := range s.Disks {
			if disk.ID() == s.Primaries[shard].Node && pastLowWatermark(disk) {
				return Because("a clone starts where its source is, and the disk of the node %s is past the low watermark", disk.Attributes["_name"])
			}
		}
	}
	return nil
}

func pastLowWatermark(disk cluster.DiskUse) bool {
	thresholds := capture.Settings(disk.Thresholds)
	return thresholds["cluster.routing.allocation.disk.threshold_enabled"] != "false" && disk.Free < thresholds.FreeBytesAt(capture.LowWatermark, disk.Total)
}

// Place checks the disks, and returns the id of the node on which a shrink gathers the clone.
//
// A clone and a resize are hard links, which take no room at first. But the clone keeps alive what the source merges
// away, and the target's merges write its segments anew. Each can come to the size of the source.
func (s Source) Place(shards int) (node string, err error) {
	if len(s.Disks) == 0 {
		return "", nil
	}
	held, total := map[string]int64{}, int64(0)
	for _, primary := range s.Primaries {
		held[primary.Node], total = held[primary.Node]+primary.Bytes, total+primary.Bytes
	}
	allowed, splits := cluster.DisksFor(s.Disks, s.Settings), shards > s.Shards()
	for _, shard := range s.AllShards() {
		holder := s.Primaries[shard].Node
		at := slices.IndexFunc(allowed, func(disk cluster.DiskUse) bool { return disk.ID() == holder })
		if at < 0 {
			return "", Because("a clone starts where its source is, and allocation filters keep it from the node that holds %s", shard)
		}
		needed := held[holder]
		if splits {
			needed *= 2
		}
		if disk := allowed[at]; disk.Room() < needed {
			return "", Because("the node %s may need %s for it, and has %s below the high watermark", disk.Attributes["_name"], words.Bytes(needed), words.Bytes(disk.Room()))
		}
	}
	if splits {
		return "", nil
	}
	roomy := slices.DeleteFunc(allowed, func(disk cluster.DiskUse) bool { return disk.Room() < 2*total })
	if len(roomy) == 0 {
		return "", Because("a shrink may need %s on one node, and none has that much below the high watermark", words.Bytes(2*total))
	}
	// The least must be sent to the one that holds the most.
	return slices.MaxFunc(roomy, func(a, b cluster.DiskUse) int {
		return cmp.Or(cmp.Compare(held[a.ID()], held[b.ID()]), cmp.Compare(a.ID(), b.ID()))
	}).ID(), nil
}

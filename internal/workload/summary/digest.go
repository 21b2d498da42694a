// Package summary groups a log's searches by shape, and ranks the shapes by what they cost.
package summary

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"esctl/internal/jsontree"
	"esctl/internal/query"
	"esctl/internal/workload"
	"esctl/internal/workload/latency"
)

const (
	// maxShapeBytes bounds memory. Past it the cheaper half of the shapes is dropped.
	maxShapeBytes = 32 << 20
	maxSkeletons  = 200_000
	maxIndices    = 100 // named for one shape
	shapeBytes    = 600 // of a shape, apart from its texts and histogram
)

// Digest gathers searches in bounded memory. Add suits searchfile.Stream.
type Digest struct {
	groups     map[string]*group
	bySkeleton map[uint64]*group
	skeleton   []byte
	bytes      int
	dropped    bool
	fields     fieldCounts
	all        latency.Histogram
	total      latency.Millis
	writes     map[string]*writeGroup // by index
	from, to   time.Time
}

// group is the searches of one shape.
type group struct {
	shape     string
	uses      []use
	count     int64
	estimated bool
	took      latency.Histogram
	total     latency.Millis
	shardTime latency.Millis
	indices   map[string]struct{}
	example   workload.Search // the slowest
}

// NewDigest returns an empty digest.
func NewDigest() *Digest {
	return &Digest{groups: map[string]*group{}, bySkeleton: map[uint64]*group{}, fields: fieldCounts{}, writes: map[string]*writeGroup{}}
}

// Add takes in s.
func (d *Digest) Add(s *workload.Search) error {
	g := d.groupOf(s)
	before := g.took.Bytes() + len(g.example.Body)
	if g.count++; g.count == 1 || g.prefers(s) {
		g.example = s.Clone()
	}
	g.estimated = g.estimated || s.Partial
	g.shardTime += latency.In(s.ShardTime)
	g.total, d.total = g.total+latency.In(s.Weight()), d.total+latency.In(s.Weight())
	if s.Timed && s.Sampled == 0 { // a recording has the times of only its slowest searches
		g.took.Add(s.Took)
		d.all.Add(s.Took)
	}
	for index := range strings.SplitSeq(s.Target, ",") {
		if _, known := g.indices[index]; !known && index != "" && len(g.indices) <= maxIndices {
			g.indices[strings.Clone(index)] = struct{}{}
			d.bytes += indexBytes(index)
		}
	}
	d.cover(s.Time)
	if d.bytes += g.took.Bytes() + len(g.example.Body) - before; d.bytes > maxShapeBytes {
		d.dropCheapest()
	}
	return nil
}

func (d *Digest) cover(at time.Time) {
	if !at.IsZero() && (d.from.IsZero() || at.Before(d.from)) {
		d.from = at
	}
	if at.After(d.to) {
		d.to = at
	}
}

func indexBytes(name string) int { return len(name) + 32 }

// prefers reports whether s is a better example: as the client sent it, and then slower.
func (g *group) prefers(s *workload.Search) bool {
	if isRewritten(s) != isRewritten(&g.example) {
		return isRewritten(&g.example)
	}
	return s.Weight() > g.example.Weight()
}

func isRewritten(s *workload.Search) bool { return s.Rewritten || s.KNN }

// shapeOf keeps a search that was cut short apart from whole ones, since the rest of it is unknown.
func shapeOf(body *jsontree.Node, cut bool) string {
	shape := query.Shape(body)
	if !cut {
		return shape
	}
	if body.Get("query").Len() == 0 {
		shape = strings.Replace(shape, "match_all", "", 1)
	}
	return strings.Join(append(strings.Fields(shape), "(cut short)"), " ")
}

func (d *Digest) groupOf(s *workload.Search) *group {
	d.skeleton = query.AppendSkeleton(d.skeleton[:0], s.Body)
	if s.Cut {
		d.skeleton = append(d.skeleton, "cut"...)
	}
	key := xxhash.Sum64(d.skeleton)
	if g := d.bySkeleton[key]; g != nil {
		return g
	}
	body := s.Tree()
	shape := shapeOf(body, s.Cut)
	g := d.groups[shape]
	if g == nil {
		g = &group{shape: shape, uses: usesOf(body, s.Cut), indices: map[string]struct{}{}}
		d.groups[shape] = g
		d.bytes += g.fixedBytes()
	}
	if len(d.bySkeleton) >= maxSkeletons {
		clear(d.bySkeleton)
	}
	d.bySkeleton[key] = g
	return g
}

func (g *group) fixedBytes() int { return shapeBytes + 2*len(g.shape) + 24*len(g.uses) }

func (d *Digest) dropCheapest() {
	ranked := d.ranked(ByTotal)
	for _, g := range ranked[(len(ranked)+1)/2:] {
		d.fields.add(g)
		delete(d.groups, g.shape)
		d.bytes -= g.fixedBytes() + g.took.Bytes() + len(g.example.Body)
		for index := range g.indices {
			d.bytes -= indexBytes(index)
		}
		d.dropped = true
	}
	maps.DeleteFunc(d.bySkeleton, func(_ uint64, g *group) bool { return d.groups[g.shape] == nil })
}

// Order is what shapes are ranked by.
type Order string

// The orders.
const (
	ByTotal     Order = "total"
	ByShardTime Order = "shard-time"
	ByCount     Order = "count"
	ByP95       Order = "p95"
)

func (d *Digest) ranked(order Order) []*group {
	weight := func(g *group) float64 {
		switch order {
		case ByShardTime:
			return float64(g.shardTime)
		case ByCount:
			return float64(g.count)
		case ByP95:
			return float64(g.took.Percentile(95))
		}
		return float64(g.total)
	}
	return slices.SortedFunc(maps.Values(d.groups), func(a, b *group) int {
		if order := cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(b.count, a.count)); order != 0 {
			return order
		}
		return strings.Compare(a.shape, b.shape)
	})
}

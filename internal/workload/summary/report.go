package summary

import (
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"esctl/analyzers"
	"esctl/internal/jsontree"
	"esctl/internal/query"
	"esctl/internal/workload"
	"esctl/internal/workload/latency"
)

// Options shape a report.
type Options struct {
	Top      int
	Order    Order
	Preset   analyzers.Preset
	Mappings map[string]*jsontree.Node // by index or template name; may be empty
	Live     bool                      // the mappings are those of real indices
}

// Report is a workload, summed up.
type Report struct {
	Searches int64                `json:"searches"`
	From     time.Time            `json:"from,omitzero"`
	To       time.Time            `json:"to,omitzero"`
	Total    latency.Millis       `json:"total_millis"`
	Latency  *latency.Percentiles `json:"latency"` // nil if the log has no timings
	Order    Order                `json:"order"`

	Shapes         []Shape `json:"shapes"`
	DistinctShapes int     `json:"distinct_shapes"`
	OtherSearches  int64   `json:"other_searches"` // in the shapes that are not listed
	// Approximate says that there were too many shapes to hold, so rare ones have counts that are too low.
	Approximate bool `json:"approximate"`

	Writes []IndexWrites `json:"slow_writes,omitzero"` // from indexing slow logs

	Findings []analyzers.Finding `json:"findings"` // of all listed shapes
	Fields   *Fields             `json:"fields,omitzero"`
	Log      workload.Tally      `json:"log"`
}

// Shape is the searches that differ only in their values.
type Shape struct {
	ID        string         `json:"id"` // the same in any log
	Shape     string         `json:"shape"`
	Count     int64          `json:"count"`
	Estimated bool           `json:"count_estimated"`
	Total     latency.Millis `json:"total_millis"`
	Share     float64        `json:"share"` // of all time, or without timings of all searches
	ShardTime latency.Millis `json:"shard_millis,omitzero"`
	*latency.Percentiles
	Indices     []string            `json:"indices"`
	MoreIndices bool                `json:"more_indices,omitzero"`
	Example     jsontext.Value      `json:"example"` // the slowest
	ExampleAt   workload.Place      `json:"example_at"`
	Rewritten   bool                `json:"example_rewritten,omitzero"`
	Cut         bool                `json:"example_cut,omitzero"`
	Findings    []analyzers.Finding `json:"findings"`
}

// Report ranks what was added. The digest cannot be used afterwards.
func (d *Digest) Report(log workload.Tally, options Options) Report {
	report := Report{
		Searches: log.Searches, From: d.from, To: d.to, Total: d.total, Latency: percentiles(&d.all), Order: options.Order,
		DistinctShapes: len(d.groups), OtherSearches: log.Searches, Approximate: d.dropped, Writes: d.rankWrites(options.Top), Log: log,
	}
	rules := analyzers.SearchRules()
	for rank, g := range d.ranked(options.Order) {
		d.fields.add(g)
		if rank >= options.Top {
			continue
		}
		shape := g.describe(report)
		shape.Findings = analyzers.Apply(rules, g.search(options), options.Preset)
		for i := range shape.Findings {
			f := &shape.Findings[i]
			f.Subject, f.File, f.Line, f.Column = "shape "+shape.ID+", "+f.Subject, g.example.File, g.example.Line, 0
		}
		report.Shapes, report.Findings = append(report.Shapes, shape), append(report.Findings, shape.Findings...)
		report.OtherSearches -= g.count
	}
	if len(options.Mappings) > 0 && log.Searches > 0 {
		report.Fields = d.fields.report(inNameOrder(options.Mappings))
	}
	return report
}

func percentiles(h *latency.Histogram) *latency.Percentiles {
	if h.Count() == 0 {
		return nil
	}
	return new(h.Percentiles())
}

func (g *group) describe(whole Report) Shape {
	indices := slices.Sorted(maps.Keys(g.indices))
	shape := Shape{
		ID: query.ShapeID(g.shape), Shape: g.shape, Count: g.count, Estimated: g.estimated,
		Total: g.total, Share: float64(g.count) / float64(whole.Searches), ShardTime: g.shardTime, Percentiles: percentiles(&g.took),
		Indices: indices[:min(len(indices), maxIndices)], MoreIndices: len(indices) > maxIndices,
		Example: jsontext.Value(g.example.Body), ExampleAt: g.example.Place, Rewritten: isRewritten(&g.example), Cut: g.example.Cut,
	}
	if whole.Total > 0 {
		shape.Share = float64(shape.Total / whole.Total)
	}
	return shape
}

// search is the example with the mappings that it may have run on. Routing is unknown in a slow log.
func (g *group) search(options Options) analyzers.Search {
	search := analyzers.Search{Body: g.example.Tree(), Target: g.example.Target, Routed: g.example.Routing != "" || g.example.Slow, Live: options.Live}
	elsewhere := options.Live && g.example.Slow && g.example.ShardTime > 0 // shards name real indices
	for index := range g.indices {
		elsewhere = elsewhere && options.Mappings[index] == nil
	}
	if !elsewhere {
		search.Mappings = inNameOrder(options.Mappings)
	}
	return search
}

func inNameOrder(mappings map[string]*jsontree.Node) (roots []*jsontree.Node) {
	for _, name := range slices.Sorted(maps.Keys(mappings)) {
		roots = append(roots, mappings[name])
	}
	return roots
}

package summary

import (
	"cmp"
	"slices"
	"strings"

	"esctl/internal/workload"
	"esctl/internal/workload/latency"
)

// IndexWrites is what an indexing slow log says of one index.
type IndexWrites struct {
	Index string         `json:"index"`
	Count int64          `json:"count"`
	Total latency.Millis `json:"total_millis"`
	Share float64        `json:"share"` // of the time of all slow writes
	latency.Percentiles
	SlowestID string         `json:"slowest_id"`
	SlowestAt workload.Place `json:"slowest_at"`
}

type writeGroup struct {
	took    latency.Histogram
	slowest workload.Write
}

// AddWrite takes in w.
func (d *Digest) AddWrite(w workload.Write) {
	g := d.writes[w.Index]
	if g == nil {
		g = &writeGroup{}
		d.writes[strings.Clone(w.Index)] = g
	}
	if g.took.Add(w.Took); g.took.Count() == 1 || w.Took > g.slowest.Took {
		g.slowest = workload.Write{Place: w.Place, ID: strings.Clone(w.ID), Took: w.Took}
	}
	d.cover(w.Time)
}

// rankWrites lists the indices that took the most time.
func (d *Digest) rankWrites(top int) (ranked []IndexWrites) {
	var all latency.Millis
	for _, g := range d.writes {
		all += g.took.Total()
	}
	for index, g := range d.writes {
		writes := IndexWrites{
			Index: index, Count: g.took.Count(), Total: g.took.Total(), Percentiles: g.took.Percentiles(), SlowestID: g.slowest.ID, SlowestAt: g.slowest.Place,
		}
		if all > 0 {
			writes.Share = float64(writes.Total / all)
		}
		ranked = append(ranked, writes)
	}
	slices.SortFunc(ranked, func(a, b IndexWrites) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), strings.Compare(a.Index, b.Index))
	})
	return ranked[:min(len(ranked), top)]
}

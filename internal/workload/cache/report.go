// Package cache looks at a cluster's own caches: how they are doing, whether a search can use them,
// and how to fill them.
package cache

import (
	"cmp"
	"errors"
	"slices"

	"esctl/internal/stored"

	"esctl/analyzers"
	"esctl/internal/capture"
	"esctl/internal/words"
)

// Report is the three levels of cache, by node and by index.
type Report struct {
	Search *Verdict `json:"search,omitzero"`
	// IntervalSeconds is the time that the counters cover; 0 means since each node or shard started.
	IntervalSeconds float64             `json:"interval_seconds"`
	Nodes           []Levels            `json:"nodes"`
	Indices         []Levels            `json:"indices"` // the most searched first
	Findings        []analyzers.Finding `json:"findings"`
	Gaps            []capture.Gap       `json:"not_checked"`
}

// Levels is the caches of a node or an index. What could not be read is nil.
type Levels struct {
	Name      string `json:"name"`
	DataBytes int64  `json:"data_bytes"` // of all copies
	// PageCacheBytes is a node's RAM less its heap, and for an index its share of that by size.
	PageCacheBytes *int64 `json:"page_cache_bytes"`
	Request        *Use   `json:"request_cache"`
	Query          *Use   `json:"query_cache"`
	queries        int64
}

// Use is how one cache is doing.
type Use struct {
	Enabled   bool     `json:"enabled"`
	Bytes     int64    `json:"bytes"`
	Hits      int64    `json:"hits"`
	Misses    int64    `json:"misses"`
	Evictions int64    `json:"evictions"`
	HitRatio  *float64 `json:"hit_ratio"` // nil without any look-up
}

// NewReport reads the caches off a capture.
func NewReport(state *capture.Capture, preset analyzers.Preset) (Report, error) {
	noNodes, noStats := state.Missing(stored.PartNodes), state.Missing(stored.PartIndexStats)
	if noNodes != "" && noStats != "" {
		return Report{}, errors.New("there are no cache statistics: " + noStats)
	}
	report := Report{IntervalSeconds: state.IntervalSeconds, Findings: analyzers.DiagnoseCaches(state, preset)}
	for _, gap := range state.Gaps {
		if slices.Contains([]stored.Part{stored.PartNodes, stored.PartIndexStats, stored.PartShards, stored.PartSettings, capture.PartForbidden}, gap.Part) {
			report.Gaps = append(report.Gaps, gap)
		}
	}
	covered := map[string]float64{} // the share of each node's data that its page cache can hold
	for _, node := range state.DataNodes() {
		levels := newLevels(node.Name, node.StoreBytes, node.Activity.Or(node.Recent), nil)
		if room, known := node.PageCacheBytes(); known {
			levels.PageCacheBytes, covered[node.Name] = &room, min(1, float64(room)/float64(max(node.StoreBytes, 1)))
		}
		report.Nodes = append(report.Nodes, levels)
	}
	var unmeasured []string
	for _, index := range state.Indices {
		if index.Closed {
			continue
		}
		levels := newLevels(index.Name, index.TotalBytes, index.Activity.Or(index.Recent), index.Settings)
		if noStats != "" || !index.Measured {
			levels.Request, levels.Query, unmeasured = nil, nil, append(unmeasured, index.Name)
		}
		levels.PageCacheBytes = pageCacheShare(index, covered)
		report.Indices = append(report.Indices, levels)
	}
	if noStats == "" && len(unmeasured) > 0 {
		report.Gaps = append(report.Gaps, capture.Gap{Part: stored.PartIndexStats, Reason: "not every shard answered in " + words.List(unmeasured, 3), Partial: true})
	}
	slices.SortStableFunc(report.Indices, func(a, b Levels) int { return cmp.Compare(b.queries, a.queries) })
	return report, nil
}

func newLevels(name string, dataBytes int64, activity capture.Activity, settings capture.Settings) Levels {
	use := func(cache capture.Cache, setting string) *Use {
		use := &Use{Enabled: settings[setting] != "false", Bytes: cache.Bytes, Hits: cache.Hits, Misses: cache.Misses, Evictions: cache.Evictions}
		if lookups := cache.Hits + cache.Misses; lookups > 0 {
			use.HitRatio = new(float64(cache.Hits) / float64(lookups))
		}
		return use
	}
	return Levels{
		Name: name, DataBytes: dataBytes, queries: activity.Queries,
		Request: use(activity.RequestCache, capture.RequestCacheSetting), Query: use(activity.QueryCache, capture.QueryCacheSetting),
	}
}

func pageCacheShare(index *capture.Index, covered map[string]float64) *int64 {
	var held, all float64
	for _, shard := range index.Shards {
		share, known := covered[shard.Node]
		if !known && shard.Active() {
			return nil
		}
		held, all = held+share*float64(shard.Bytes), all+float64(shard.Bytes)
	}
	if all == 0 {
		return nil
	}
	return new(int64(held / all * float64(index.TotalBytes)))
}

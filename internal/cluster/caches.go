package cluster

import (
	"context"
	"errors"

	"esctl/internal/stored"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/jsontree"
)

// CacheCounters are summed over shard copies.
type CacheCounters struct {
	Queries                    int64 // searches of one shard, cached or not
	RequestHits, RequestMisses int64
	QueryHits                  int64
}

// Since is what the counters gained after before.
func (c CacheCounters) Since(before CacheCounters) CacheCounters {
	return CacheCounters{c.Queries - before.Queries, c.RequestHits - before.RequestHits, c.RequestMisses - before.RequestMisses, c.QueryHits - before.QueryHits}
}

type cacheStats struct {
	Shards stored.ShardSummary `json:"_shards"`
	All    struct {
		Total struct {
			Search struct {
				Queries int64 `json:"query_total"`
			} `json:"search"`
			Request cacheLookups `json:"request_cache"`
			Query   cacheLookups `json:"query_cache"`
		} `json:"total"`
	} `json:"_all"`
}

type cacheLookups struct {
	Hits   int64 `json:"hit_count"`
	Misses int64 `json:"miss_count"`
}

func (s *cacheStats) check() error {
	if s.Shards.Failed > 0 { // unassigned replicas count as neither
		return partial(s.Shards)
	}
	return nil
}

// CacheCounters reads the counters of the indices that target names.
func (c *Client) CacheCounters(ctx context.Context, target ...string) (CacheCounters, error) {
	stats, err := call[cacheStats](ctx, c, esapi.IndicesStatsRequest{
		Index: escape(target...), Metric: []string{"search", "request_cache", "query_cache"}, FilterPath: []string{"_shards", "_all.total"},
	})
	total := stats.All.Total
	return CacheCounters{total.Search.Queries, total.Request.Hits, total.Request.Misses, total.Query.Hits}, err
}

// Placement is the shard copies that a search may go to.
type Placement struct {
	Indices map[string]struct {
		Filter *jsontree.Node `json:"filter"` // of the alias that was named
	} `json:"indices"`
	Shards [][]PlacedCopy `json:"shards"`
}

// PlacedCopy is one copy of a shard, and where it is.
type PlacedCopy struct {
	Index string `json:"index"`
	Shard int    `json:"shard"`
	Node  string `json:"node"` // its id
	State string `json:"state"`
}

// Active reports whether the copy answers searches.
func (c PlacedCopy) Active() bool { return c.State == "STARTED" || c.State == "RELOCATING" }

// Placement finds the copies for a search of target, with an optional routing value and preference.
// Each shard's copies are in the order in which that search would try them.
func (c *Client) Placement(ctx context.Context, target, routing, preference string) (Placement, error) {
	if err := CheckSearchable(target); err != nil {
		return Placement{}, err
	}
	return call[Placement](ctx, c, esapi.SearchShardsRequest{Index: escape(target), Routing: routing, Preference: preference})
}

// IsWeightedRouting reports whether OpenSearch refused a preference that names nodes, as it does while zones have weights.
func IsWeightedRouting(err error) bool {
	reply, ok := errors.AsType[*Error](err)
	return ok && reply.Type == "preference_based_search_not_allowed_exception"
}

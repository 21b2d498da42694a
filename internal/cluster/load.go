package cluster

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/stored"
)

// ownGroup is the stats group of esctl's own searches. The shards count each group apart, so any esctl can leave those out.
const ownGroup = "esctl"

// searchCounters include the searches that the request cache answered. One that only suggests is not among the queries.
type searchCounters struct {
	Queries     int64 `json:"query_total"`
	Suggestions int64 `json:"suggest_total"`
	QueryMillis int64 `json:"query_time_in_millis"`
	FetchMillis int64 `json:"fetch_time_in_millis"`
}

type groupedCounters struct {
	searchCounters
	Groups map[string]searchCounters `json:"groups"`
}

func (c groupedCounters) ofOthers() (searches int64, spent time.Duration) {
	own := c.Groups[ownGroup]
	return c.Queries + c.Suggestions - own.Queries - own.Suggestions,
		time.Duration(c.QueryMillis+c.FetchMillis-own.QueryMillis-own.FetchMillis) * time.Millisecond
}

// SearchLoad reads the nodes' counters. It is for sampling, so it tries only once.
func (c *Client) SearchLoad(ctx context.Context) (load stored.SearchLoad, err error) {
	stats, err := call[struct {
		Summary struct {
			Failed int `json:"failed"`
		} `json:"_nodes"`
		Nodes map[string]struct {
			Indices struct {
				Search groupedCounters `json:"search"`
			} `json:"indices"`
			OS struct {
				CPU struct {
					Percent int64 `json:"percent"`
				} `json:"cpu"`
			} `json:"os"`
			Pools struct {
				Search struct {
					Queue    int64 `json:"queue"`
					Rejected int64 `json:"rejected"`
				} `json:"search"`
			} `json:"thread_pool"`
		} `json:"nodes"`
	}](ctx, c.WithRetry(Retry{}), withParameter{esapi.NodesStatsRequest{
		Metric: []string{"indices", "thread_pool", "os"}, IndexMetric: []string{"search"},
		FilterPath: []string{"_nodes.failed", "nodes.*.indices.search", "nodes.*.thread_pool.search", "nodes.*.os.cpu.percent"},
	}, "groups", ownGroup})
	switch {
	case err == nil && len(stats.Nodes) == 0:
		return load, errors.New("no node gave its statistics")
	case err == nil && stats.Summary.Failed > 0:
		return load, transient("%d nodes did not give their statistics", stats.Summary.Failed)
	}
	for _, node := range stats.Nodes {
		searches, spent := node.Indices.Search.ofOthers()
		load.Searches, load.Time = load.Searches+searches, load.Time+spent
		load.CPU = max(load.CPU, node.OS.CPU.Percent)
		load.Rejected, load.Queued = load.Rejected+node.Pools.Search.Rejected, max(load.Queued, node.Pools.Search.Queue)
	}
	return load, err
}

type copySearches struct {
	Shards  stored.ShardSummary `json:"_shards"`
	Indices map[string]struct {
		Shards map[string][]struct {
			Routing struct {
				Node string `json:"node"`
			} `json:"routing"`
			Search groupedCounters `json:"search"`
		} `json:"shards"`
	} `json:"indices"`
}

func (s *copySearches) check() error {
	if s.Shards.Failed > 0 || s.Shards.Successful == 0 { // unassigned replicas count as neither
		return partial(s.Shards)
	}
	return nil
}

// SearchCounts reads the counters of every copy of the indices' shards.
func (c *Client) SearchCounts(ctx context.Context, indices ...string) (stored.SearchCounts, error) {
	counts := stored.SearchCounts{}
	return counts, inBatches(indices, func(escaped []string) error {
		stats, err := call[copySearches](ctx, c.WithRetry(Retry{Patience: time.Second}), esapi.IndicesStatsRequest{
			Index: escaped, Metric: []string{"search"}, Level: "shards", Groups: []string{ownGroup},
			FilterPath: []string{"_shards", "indices.*.shards.*.routing.node", "indices.*.shards.*.search"},
		})
		for name, index := range stats.Indices {
			for key, copies := range index.Shards {
				number, _ := strconv.Atoi(key)
				for _, held := range copies {
					counts[stored.ShardCopy{Shard: stored.Shard{Index: name, Number: number}, Node: held.Routing.Node}], _ = held.Search.ofOthers()
				}
			}
		}
		return err
	})
}

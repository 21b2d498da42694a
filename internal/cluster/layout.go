package cluster

import (
	"context"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// ShardCount is the number of shard copies in the whole cluster, assigned or not.
func (c *Client) ShardCount(ctx context.Context) (int, error) {
	health, err := call[struct {
		Active       int `json:"active_shards"`
		Initializing int `json:"initializing_shards"`
		Unassigned   int `json:"unassigned_shards"`
	}](ctx, c, esapi.ClusterHealthRequest{})
	return health.Active + health.Initializing + health.Unassigned, err
}

// RoutingShards is the number that an index's primaries must divide after a split. Only the
// cluster state has it: the setting is dropped or inherited when an index is made.
func (c *Client) RoutingShards(ctx context.Context, index string) (int, error) {
	state, err := call[struct {
		Metadata struct {
			Indices map[string]struct {
				RoutingShards int `json:"routing_num_shards"`
			} `json:"indices"`
		} `json:"metadata"`
	}](ctx, c, esapi.ClusterStateRequest{
		Index: escape(index), Metric: []string{"metadata"}, FilterPath: []string{"metadata.indices.**.routing_num_shards"},
	})
	return state.Metadata.Indices[index].RoutingShards, err
}

// Merges is how much of an index's primaries is dead, as of the last refresh, and how many merges are reclaiming that.
type Merges struct{ Live, Deleted, Running int64 }

// Merges reads those of one index.
func (c *Client) Merges(ctx context.Context, index string) (Merges, error) {
	stats, err := call[struct {
		All struct {
			Primaries struct {
				Docs struct {
					Count   int64 `json:"count"`
					Deleted int64 `json:"deleted"`
				} `json:"docs"`
				Merges struct {
					Current int64 `json:"current"`
				} `json:"merges"`
			} `json:"primaries"`
		} `json:"_all"`
	}](ctx, c, esapi.IndicesStatsRequest{Index: escape(index), Metric: []string{"docs", "merge"}})
	primaries := stats.All.Primaries
	return Merges{primaries.Docs.Count, primaries.Docs.Deleted, primaries.Merges.Current}, err
}

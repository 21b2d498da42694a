package cluster

import (
	"context"
	"slices"
	"strconv"
	"time"

	"esctl/internal/stored"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

type shardCopyStats struct {
	Routing struct {
		Primary bool   `json:"primary"`
		State   string `json:"state"`
		Node    string `json:"node"`
	} `json:"routing"`
	SeqNo *struct {
		Max    int64 `json:"max_seq_no"`
		Global int64 `json:"global_checkpoint"`
	} `json:"seq_no"`
	Commit struct {
		UserData struct {
			History string `json:"history_uuid"`
		} `json:"user_data"`
	} `json:"commit"`
	Docs struct {
		Count int64 `json:"count"`
	} `json:"docs"`
	Store struct {
		Bytes int64 `json:"size_in_bytes"`
	} `json:"store"`
	Search struct {
		Queries int64 `json:"query_total"`
	} `json:"search"`
	Get struct {
		Total int64 `json:"total"`
	} `json:"get"`
}

// Checkpoints returns the checkpoint of each shard's primary, and waits for any that is unavailable.
func (c *Client) Checkpoints(ctx context.Context, shards []stored.Shard) (map[stored.Shard]stored.Checkpoint, error) {
	return c.checkpoints(ctx, shards, "docs")
}

// SizedCheckpoints also fills in Reads and Bytes, which costs the server a look at the disk. It is for checks
// beforehand, so it waits only a moment.
func (c *Client) SizedCheckpoints(ctx context.Context, shards []stored.Shard) (map[stored.Shard]stored.Checkpoint, error) {
	return c.WithRetry(Retry{Patience: min(c.retry.Patience, 5*time.Second)}).checkpoints(ctx, shards, "docs", "store", "search", "get")
}

func (c *Client) checkpoints(ctx context.Context, shards []stored.Shard, metrics ...string) (map[stored.Shard]stored.Checkpoint, error) {
	var indices []string
	for _, shard := range shards {
		indices = append(indices, shard.Index)
	}
	slices.Sort(indices)
	indices = slices.Compact(indices)

	var points map[stored.Shard]stored.Checkpoint
	once := c.WithRetry(Retry{})
	err := c.Persist(ctx, func() error {
		points = make(map[stored.Shard]stored.Checkpoint, len(shards))
		err := inBatches(indices, func(escaped []string) error { return once.addCheckpoints(ctx, escaped, metrics, points) })
		for _, shard := range shards {
			if _, found := points[shard]; !found && err == nil {
				return transient("%s has no active primary", shard)
			}
		}
		return err
	})
	return points, err
}

func (c *Client) addCheckpoints(ctx context.Context, escaped, metrics []string, points map[stored.Shard]stored.Checkpoint) error {
	type stats struct {
		Indices map[string]struct {
			Shards map[string][]shardCopyStats `json:"shards"`
		} `json:"indices"`
	}
	reply, err := call[stats](ctx, c, esapi.IndicesStatsRequest{Index: escaped, Metric: metrics, Level: "shards"})
	for index, stats := range reply.Indices {
		for key, copies := range stats.Shards {
			number, _ := strconv.Atoi(key)
			var reads int64
			for _, s := range copies {
				reads += s.Search.Queries + s.Get.Total
			}
			for _, s := range copies {
				if s.Routing.Primary && s.Routing.State != "INITIALIZING" && s.SeqNo != nil {
					points[stored.Shard{Index: index, Number: number}] = stored.Checkpoint{
						Written: s.SeqNo.Max + 1, Safe: max(s.SeqNo.Global+1, 0),
						History: s.Commit.UserData.History, Docs: s.Docs.Count, Bytes: s.Store.Bytes, Reads: reads, Node: s.Routing.Node,
					}
				}
			}
		}
	}
	return err
}

// PrimaryTerms returns, for each shard, a number that rises when its primary fails. It asks the master. The shards'
// statistics have a term too, but that of their retention leases, which follows a failover only much later.
func (c *Client) PrimaryTerms(ctx context.Context, indices ...string) (map[stored.Shard]int64, error) {
	type state struct {
		Metadata struct {
			Indices map[string]struct {
				Terms map[int]int64 `json:"primary_terms"`
			} `json:"indices"`
		} `json:"metadata"`
	}
	terms := map[stored.Shard]int64{}
	return terms, inBatches(indices, func(escaped []string) error {
		reply, err := call[state](ctx, c, esapi.ClusterStateRequest{
			Index: escaped, Metric: []string{"metadata"}, FilterPath: []string{"metadata.indices.**.primary_terms"},
		})
		for index, metadata := range reply.Metadata.Indices {
			for number, term := range metadata.Terms {
				terms[stored.Shard{Index: index, Number: number}] = term
			}
		}
		return err
	})
}

type refreshed struct {
	Shards stored.ShardSummary `json:"_shards"`
}

// A copy that is not assigned is neither successful nor failed, and no search will read it.
func (r *refreshed) check() error {
	if r.Shards.Failed > 0 || r.Shards.Successful == 0 {
		return partial(r.Shards)
	}
	return nil
}

// Refresh makes every acknowledged write to the indices searchable.
func (c *Client) Refresh(ctx context.Context, indices ...string) error {
	return inBatches(indices, func(escaped []string) error {
		_, err := call[refreshed](ctx, c, esapi.IndicesRefreshRequest{Index: escaped})
		return err
	})
}

// Flush commits the indices to disk.
func (c *Client) Flush(ctx context.Context, indices ...string) error {
	return inBatches(indices, func(escaped []string) error {
		_, err := call[refreshed](ctx, c, esapi.IndicesFlushRequest{Index: escaped})
		return err
	})
}

package cluster

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/parallel"
)

// writeQueue is a node's thread pool for writes, which takes them in order.
type writeQueue struct {
	Waiting   int64 `json:"queue"`
	Active    int64 `json:"active"`
	Completed int64 `json:"completed"`
}

func (q writeQueue) taken() int64 { return q.Completed + q.Active }

// AwaitWrites returns once every write that waits in a node's queue now has left it, and so has met any block on its index.
func (c *Client) AwaitWrites(ctx context.Context) error {
	const turns = 2 // an update queues again once it has read its document
	for range turns {
		if err := c.awaitQueued(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) awaitQueued(ctx context.Context) error {
	const rest = 50 * time.Millisecond
	awaited, err := c.writeQueues(ctx)
	for now := maps.Clone(awaited); err == nil; {
		maps.DeleteFunc(awaited, func(node string, then writeQueue) bool {
			return now[node].Waiting == 0 || now[node].taken() >= then.taken()+then.Waiting
		})
		if len(awaited) == 0 {
			break
		}
		if err = parallel.Sleep(ctx, rest); err == nil {
			now, err = c.writeQueues(ctx)
		}
	}
	return err
}

func (c *Client) writeQueues(ctx context.Context) (map[string]writeQueue, error) {
	reply, err := call[struct {
		Asked struct {
			Failed int `json:"failed"`
		} `json:"_nodes"`
		Nodes map[string]struct {
			Pools struct {
				Write writeQueue `json:"write"`
			} `json:"thread_pool"`
		} `json:"nodes"`
	}](ctx, c, esapi.NodesStatsRequest{Metric: []string{"thread_pool"}, FilterPath: []string{"_nodes.failed", "nodes.*.thread_pool.write"}})
	if err != nil {
		return nil, err
	} else if reply.Asked.Failed > 0 {
		return nil, errors.New("a node did not say how many writes it has queued; run this command again")
	}
	queues := map[string]writeQueue{}
	for id, node := range reply.Nodes {
		queues[id] = node.Pools.Write
	}
	return queues, nil
}

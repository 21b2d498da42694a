package cluster

import (
	"cmp"
	"context"
	"errors"
	"time"

	"esctl/internal/stored"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/activity"
)

// WithDefaultTimeout returns a client for the same connection that waits so long for a reply, unless
// the user has set a timeout.
func (c *Client) WithDefaultTimeout(timeout time.Duration) *Client {
	clone := *c
	clone.timeout = cmp.Or(c.config.Timeout, timeout)
	return &clone
}

// NameSilentNode finds the name of a node without asking it. It gives the id back if it cannot.
func (c *Client) NameSilentNode(ctx context.Context, id string) string {
	reply, _ := call[struct {
		Nodes map[string]Named `json:"nodes"`
	}](ctx, c, esapi.ClusterStateRequest{Metric: []string{"nodes"}, Local: new(true), FilterPath: []string{"nodes.*.name"}})
	return cmp.Or(reply.Nodes[id].Name, id)
}

// RunningSearches lists the searches in hand. A node that takes longer than nodeWait is among the failures.
func (c *Client) RunningSearches(ctx context.Context, nodeWait time.Duration) (activity.Tasks, error) {
	reply, err := c.fetch(ctx, esapi.TasksListRequest{Detailed: new(true), Actions: []string{activity.SearchActions}, Timeout: nodeWait})
	if err != nil {
		return activity.Tasks{}, err
	}
	return activity.Parse(reply)
}

// ErrTaskEnded is for a task that ended before it could be cancelled.
var ErrTaskEnded = errors.New("it has ended already")

// CancelSearch asks a search to stop. It cancels nothing else, even if a restarted node has reused the id.
func (c *Client) CancelSearch(ctx context.Context, id string) error {
	reply, err := call[struct {
		Nodes []struct {
			Cause *stored.Cause `json:"caused_by"`
		} `json:"node_failures"`
		Tasks []struct {
			Reason stored.Cause `json:"reason"`
		} `json:"task_failures"`
	}](ctx, c, esapi.TasksCancelRequest{TaskID: escape(id)[0], Actions: []string{activity.SearchActions}})
	switch {
	case IsNotFound(err):
		return ErrTaskEnded
	case err != nil:
		return err
	case len(reply.Tasks) > 0:
		return errors.New(reply.Tasks[0].Reason.String())
	case len(reply.Nodes) == 0:
		return nil
	}
	cause := cmp.Or(reply.Nodes[0].Cause, &stored.Cause{Reason: "its node did not answer"})
	if cause.Type == "resource_not_found_exception" {
		return ErrTaskEnded
	}
	return errors.New(cause.String())
}

// TopQueries lists the slowest recent searches that OpenSearch's Query Insights plugin has kept.
func (c *Client) TopQueries(ctx context.Context) ([]activity.Finished, error) {
	reply, err := c.fetch(ctx, withPath{esapi.InfoRequest{}, "/", "/_insights/top_queries"})
	if err != nil {
		return nil, err
	}
	return activity.ParseInsights(reply)
}

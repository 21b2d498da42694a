package cluster

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/activity"
)

// WithTimeout returns a client for the same connection that waits at most so long for a reply.
func (c *Client) WithTimeout(most time.Duration) *Client {
	clone := *c
	clone.timeout = min(c.timeout, most)
	return &clone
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
			Cause *Cause `json:"caused_by"`
		} `json:"node_failures"`
		Tasks []struct {
			Reason Cause `json:"reason"`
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
	cause := cmp.Or(reply.Nodes[0].Cause, &Cause{Reason: "its node did not answer"})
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

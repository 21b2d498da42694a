package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/stored"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// Probe is a search that is sent for its effect on the cluster, not for its hits.
type Probe struct {
	Target       string
	Body         string
	Routing      string
	Preference   string
	RequestCache *bool
}

// Answer is how a search went.
type Answer struct {
	TookMillis int64               `json:"took"`
	TimedOut   bool                `json:"timed_out"`
	Shards     stored.ShardSummary `json:"_shards"`
}

// Incomplete is the error for a reply with partial results, or nil.
func (a Answer) Incomplete() error {
	switch {
	case a.TimedOut:
		return transient("the search hit its own timeout and gave partial results")
	case a.Shards.Failed > 0 || a.Shards.Successful < a.Shards.Total:
		return partial(a.Shards)
	}
	return nil
}

// Rejected reports whether a shard turned the search away for lack of threads or memory.
func (a Answer) Rejected() bool {
	return slices.ContainsFunc(a.Shards.Failures, func(f stored.ShardFailure) bool {
		return strings.HasSuffix(f.Reason.Type, "rejected_execution_exception") || f.Reason.Type == "circuit_breaking_exception"
	})
}

// CheckSearchable refuses a target that would turn /TARGET/_search into another call, as _scripts would.
func CheckSearchable(target string) error {
	names := escape(target)
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool {
		return strings.HasPrefix(name, "_") && name != "_all" || name == "." || name == ".."
	}) || strings.Contains(target, "/") && !strings.HasPrefix(target, "<") {
		return fmt.Errorf("%q is not the name of an index, alias or data stream", target)
	}
	return nil
}

// Probe sends p and reads the whole reply.
func (c *Client) Probe(ctx context.Context, p Probe) (Answer, error) {
	if err := CheckSearchable(p.Target); err != nil {
		return Answer{}, err
	}
	request := esapi.SearchRequest{
		Index: escape(p.Target), Body: strings.NewReader(p.Body), Preference: p.Preference, RequestCache: p.RequestCache,
	}
	if p.Routing != "" {
		request.Routing = []string{p.Routing}
	}
	return call[Answer](ctx, c, request)
}

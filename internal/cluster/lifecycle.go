package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

// ErrNoISM says that the cluster lacks the plugin for Index State Management.
var ErrNoISM = errors.New("the cluster has no Index State Management")

// ismPath is empty where the plugin cannot be. Open Distro, which ended with Elasticsearch 7.10, has it under another name.
func (c *Client) ismPath() string {
	switch {
	case c.Info.Engine.Name == engine.OpenSearch:
		return "/_plugins/_ism/"
	case !c.Info.Engine.Since(engine.Elasticsearch, 7, 11):
		return "/_opendistro/_ism/"
	}
	return ""
}

// ISMPolicies returns the policies of Index State Management by id, or ErrNoISM.
func (c *Client) ISMPolicies(ctx context.Context) (map[string]*jsontree.Node, error) {
	if c.ismPath() == "" {
		return nil, ErrNoISM
	}
	reply, err := call[struct {
		Policies []struct {
			ID     string         `json:"_id"`
			Policy *jsontree.Node `json:"policy"`
		} `json:"policies"`
	}](ctx, c, plainRequest{method: http.MethodGet, path: c.ismPath() + "policies?size=10000"})
	takenForDocument := IsForbidden(err) && strings.Contains(err.Error(), "indices:data/read/get") // by an engine that still has types
	if takenForDocument || HasStatus(err, http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed) {
		return nil, ErrNoISM
	}
	policies := map[string]*jsontree.Node{}
	for _, found := range reply.Policies {
		policies[found.ID] = found.Policy
	}
	return policies, err
}

// ExplainISM returns what ISM says of each index, by name.
func (c *Client) ExplainISM(ctx context.Context, indices ...string) (map[string]*jsontree.Node, error) {
	explained := map[string]*jsontree.Node{}
	return explained, inBatches(indices, func(escaped []string) error {
		reply, err := call[*jsontree.Node](ctx, c, plainRequest{method: http.MethodGet, path: c.ismPath() + "explain/" + strings.Join(escaped, ",")})
		for name, index := range reply.All() {
			explained[name] = index
		}
		return err
	})
}

// SetISMPolicy gives indices that have no policy this one or, if it is "", takes theirs away.
func (c *Client) SetISMPolicy(ctx context.Context, policy string, indices ...string) error {
	verb, body, repeated := "remove/", "", "does not have a policy"
	if policy != "" {
		verb, body, repeated = "add/", jsontree.NewObject().Set("policy_id", jsontree.NewString(policy)).String(), "already has a policy"
	}
	return inBatches(indices, func(escaped []string) error {
		reply, err := call[struct {
			Failed []struct {
				Index  string `json:"index_name"`
				Reason string `json:"reason"`
			} `json:"failed_indices"`
		}](ctx, c, plainRequest{http.MethodPost, c.ismPath() + verb + strings.Join(escaped, ","), body})
		for _, failed := range reply.Failed {
			if !strings.Contains(failed.Reason, repeated) {
				return fmt.Errorf("ISM cannot change the policy of %s: %s", failed.Index, failed.Reason)
			}
		}
		return err
	})
}

// TryISM returns the cluster's refusal if the user may not give and take a policy. It names an index that does not exist.
func (c *Client) TryISM(ctx context.Context, policy, index string) error {
	for _, value := range []string{policy, ""} {
		if err := c.SetISMPolicy(ctx, value, stored.HelperName(index, "probe")); IsForbidden(err) || IsTransient(err) {
			return err
		}
	}
	return nil
}

// LifecycleDates returns the time from which ILM counts each index's age, in milliseconds. It leaves out those that ILM does not manage.
func (c *Client) LifecycleDates(ctx context.Context, indices ...string) (map[string]int, error) {
	dates := map[string]int{}
	return dates, inBatches(indices, func(escaped []string) error {
		reply, err := call[struct {
			Indices map[string]struct {
				Since int `json:"lifecycle_date_millis"`
			} `json:"indices"`
		}](ctx, c, esapi.ILMExplainLifecycleRequest{Index: strings.Join(escaped, ",")})
		for name, index := range reply.Indices {
			dates[name] = index.Since
		}
		return err
	})
}

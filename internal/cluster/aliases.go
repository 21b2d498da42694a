package cluster

import (
	"context"
	"maps"
	"slices"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// ChangeAliases applies change. An error does not mean that it was not applied.
func (c *Client) ChangeAliases(ctx context.Context, change AliasChange) error {
	var actions []object
	for _, index := range change.DeleteIndices {
		actions = append(actions, object{"remove_index": object{"index": index}})
	}
	for _, link := range change.Remove {
		actions = append(actions, object{"remove": object{"index": link.Index, "alias": link.Name}})
	}
	for _, link := range change.Add {
		actions = append(actions, object{"add": link})
	}
	return c.change(ctx, esapi.IndicesUpdateAliasesRequest{Body: jsonBody(object{"actions": actions})})
}

// AliasMembers lists the indices that a name stands for. A node may answer from a state that lags,
// so it waits for one in which the index named deleted is gone.
func (c *Client) AliasMembers(ctx context.Context, name, deleted string) (members []string, err error) {
	once := c.WithRetry(Retry{})
	err = c.Persist(ctx, func() error {
		reply, err := call[map[string]struct{}](ctx, once, esapi.IndicesGetAliasRequest{Index: escape(name, deleted), IgnoreUnavailable: new(true)})
		if _, lags := reply[deleted]; lags {
			return transient("a node has not yet seen that %s is deleted", deleted)
		}
		members = slices.Sorted(maps.Keys(reply))
		return err
	})
	return members, err
}

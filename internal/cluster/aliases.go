package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/stored"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// ChangeAliases applies change. An error does not mean that it was not applied.
func (c *Client) ChangeAliases(ctx context.Context, change stored.AliasChange) error {
	var actions []object
	for _, index := range change.DeleteIndices {
		actions = append(actions, object{"remove_index": object{"index": index}})
	}
	checks := c.Info.Engine.Since(engine.Elasticsearch, 7, 11) || c.Info.Engine.Since(engine.OpenSearch, 2, 12)
	for i, link := range slices.Concat(change.Remove, change.Discard) {
		remove := object{"index": link.Index, "alias": link.Name}
		if checks && i < len(change.Remove) {
			remove["must_exist"] = true
		}
		if !slices.Contains(change.DeleteIndices, link.Index) { // which takes its aliases with it
			actions = append(actions, object{"remove": remove})
		}
	}
	for _, link := range change.Add {
		actions = append(actions, object{"add": link})
	}
	return c.change(ctx, esapi.IndicesUpdateAliasesRequest{Body: jsonBody(object{"actions": actions})})
}

// IsAliasTaken reports whether a change failed because it would give an alias two write indices.
func IsAliasTaken(err error) bool {
	reply, ok := errors.AsType[*Error](err)
	return ok && strings.Contains(reply.Message, "more than one write index")
}

// Aliases lists all aliases of the indices that names stand for. A name may be an alias or a pattern,
// and may match nothing.
func (c *Client) Aliases(ctx context.Context, names ...string) (stored.Aliases, error) {
	all := stored.Aliases{}
	return all, inBatches(names, func(escaped []string) error {
		indices, err := call[map[string]stored.Index](ctx, c, esapi.IndicesGetAliasRequest{
			Index: escaped, IgnoreUnavailable: new(true), ExpandWildcards: "all",
		})
		for name, index := range indices {
			all[name] = index.Aliases
		}
		return err
	})
}

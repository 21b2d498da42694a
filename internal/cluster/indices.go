package cluster

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/stored"
)

// Indices returns the definitions of the indices that target names, by name.
func (c *Client) Indices(ctx context.Context, target ...string) (map[string]stored.Index, error) {
	indices, err := c.RawIndices(ctx, target...)
	for name, index := range indices {
		if err := index.ParseMapping(); err != nil {
			return nil, malformed(err)
		}
		indices[name] = index
	}
	return indices, err
}

// RawIndices is Indices without Mappings, for callers that poll and parse only what has changed.
// Each target is an expression of its own. The aliases that esctl makes for itself are left out.
func (c *Client) RawIndices(ctx context.Context, target ...string) (map[string]stored.Index, error) {
	names := escape(target...)
	if len(names) == 0 || strings.HasPrefix(names[0], "_") && names[0] != "_all" {
		return nil, fmt.Errorf("%q is not the name of an index, alias or data stream", strings.Join(target, ","))
	}
	all := map[string]stored.Index{}
	return all, inBatches(target, func(escaped []string) error {
		indices, err := call[map[string]stored.Index](ctx, c, esapi.IndicesGetRequest{
			Index: escaped, FlatSettings: new(true), ExpandWildcards: "open,closed",
		})
		for name, index := range indices {
			index.Name = name
			maps.DeleteFunc(index.Aliases, func(alias string, _ stored.Alias) bool { return stored.IsHelper(alias) })
			all[name] = index
		}
		return err
	})
}

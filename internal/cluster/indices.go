package cluster

import (
	"context"
	"fmt"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/jsontree"
)

// Indices returns the definitions of the indices that target names, by name.
func (c *Client) Indices(ctx context.Context, target ...string) (map[string]Index, error) {
	indices, err := c.RawIndices(ctx, target...)
	for name, index := range indices {
		if index.Mappings, err = jsontree.Parse(index.RawMapping); err != nil {
			return nil, malformed(err)
		}
		indices[name] = index
	}
	return indices, err
}

// RawIndices is Indices without Mappings, for callers that poll and parse only what has changed.
func (c *Client) RawIndices(ctx context.Context, target ...string) (map[string]Index, error) {
	names := escape(target...)
	if len(names) == 0 || strings.HasPrefix(names[0], "_") && names[0] != "_all" {
		return nil, fmt.Errorf("%q is not the name of an index, alias or data stream", strings.Join(target, ","))
	}
	indices, err := call[map[string]Index](ctx, c, esapi.IndicesGetRequest{
		Index: names, FlatSettings: new(true), ExpandWildcards: "open,closed",
	})
	for name, index := range indices {
		index.Name = name
		indices[name] = index
	}
	return indices, err
}

package cluster

import (
	"context"

	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

// Matches reports whether a query finds the document with that id.
func (c *Client) Matches(ctx context.Context, index, id string, query *jsontree.Node) (bool, error) {
	hits, err := c.hits(ctx, c.exactSearch(escape(index), "", object{
		"size": 0, "track_total_hits": true, "query": object{"bool": object{"filter": []any{object{"ids": object{"values": []string{id}}}, query}}},
	}), 0)
	return hits.Total > 0, err
}

// FirstMatch counts a query's matches, and returns one of them without its source.
func (c *Client) FirstMatch(ctx context.Context, index string, query *jsontree.Node) (stored.Hits, error) {
	return c.hits(ctx, c.exactSearch(escape(index), "", object{
		"size": 1, "_source": false, "track_total_hits": true, "query": object{"bool": object{"filter": query}},
	}), 1)
}

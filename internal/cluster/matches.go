package cluster

import (
	"context"

	"esctl/internal/jsontree"
)

// Matches reports whether a query finds the document with that id.
func (c *Client) Matches(ctx context.Context, index, id string, query *jsontree.Node) (bool, error) {
	hits, err := c.hits(ctx, c.exactSearch(escape(index), "", object{
		"size": 0, "track_total_hits": true, "query": object{"bool": object{"filter": []any{object{"ids": object{"values": []string{id}}}, query}}},
	}), 0)
	return hits.Total > 0, err
}

package cluster

import (
	"context"
	"maps"

	"esctl/internal/jsontree"
)

// Where is a client that reads and counts only the documents that match filter, or with nil all of them.
// Statistics, and so Recount, still cover whole indices.
func (c *Client) Where(filter *jsontree.Node) *Client {
	clone := *c
	clone.where = filter
	return &clone
}

// narrowed adds the client's filter to a search.
func (c *Client) narrowed(body object) object {
	if c.where == nil {
		return body
	}
	filters := []any{c.where}
	if query, has := body["query"]; has {
		filters = append(filters, query)
	}
	body = maps.Clone(body)
	body["query"] = object{"bool": object{"filter": filters}}
	return body
}

// CountRouted counts the documents in the shards that a search with this routing visits.
func (c *Client) CountRouted(ctx context.Context, index, routing string) (int64, error) {
	search := c.exactSearch(escape(index), "", object{"size": 0, "track_total_hits": true})
	hits, err := c.hits(ctx, withParameter{search, "routing", routing}, 0)
	return hits.Total, err
}

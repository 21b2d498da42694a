package cluster

import "context"

// IgnoredFields lists the fields whose values an index did not index, in up to size of the documents that have
// any, and reports whether that was all of those.
func (c *Client) IgnoredFields(ctx context.Context, index string, size int) (fields []string, all bool, err error) {
	type ignoring struct {
		searchStatus
		Hits struct {
			Hits []struct {
				Ignored []string `json:"_ignored"`
			} `json:"hits"`
		} `json:"hits"`
	}
	reply, err := call[ignoring](ctx, c, c.exactSearch(escape(index), "", object{
		"size": size, "_source": false, "track_total_hits": false, "query": object{"exists": object{"field": "_ignored"}},
	}))
	for _, hit := range reply.Hits.Hits {
		fields = append(fields, hit.Ignored...)
	}
	return fields, len(reply.Hits.Hits) < size, err
}

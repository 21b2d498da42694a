package cluster

import (
	"context"

	"esctl/internal/stored"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/go-json-experiment/json/jsontext"
)

// groupsPerPage stays under search.max_buckets, whose lowest default is 10,000.
const groupsPerPage = 9000

// Group is the documents of one index that share a value.
type Group struct {
	Key struct {
		Index string         `json:"index"`
		Value jsontext.Value `json:"value"` // null for those that have none
	} `json:"key"`
	Docs int64 `json:"doc_count"`
}

type groupPage struct {
	TimedOut     bool                `json:"timed_out"`
	Shards       stored.ShardSummary `json:"_shards"`
	Aggregations struct {
		Groups struct {
			After   jsontext.Value `json:"after_key"`
			Buckets []Group        `json:"buckets"`
		} `json:"groups"`
	} `json:"aggregations"`
}

func (p *groupPage) check() error {
	if p.TimedOut || p.Shards.Successful < p.Shards.Total {
		return partial(p.Shards)
	}
	return nil
}

// GroupBy counts target's documents by every value of field, and hands the groups over a page at a time.
func (c *Client) GroupBy(ctx context.Context, target, field string, each func([]Group) error) error {
	composite := object{"size": groupsPerPage, "sources": []object{
		{"value": object{"terms": object{"field": field, "missing_bucket": true}}},
		{"index": object{"terms": object{"field": "_index"}}},
	}}
	for {
		page, err := call[groupPage](ctx, c, esapi.SearchRequest{
			Index: escape(target), AllowPartialSearchResults: new(false), RequestCache: new(false),
			Body: jsonBody(object{"size": 0, "track_total_hits": false, "aggs": object{"groups": object{"composite": composite}}}),
		})
		groups := page.Aggregations.Groups
		if err != nil || len(groups.Buckets) == 0 {
			return err
		}
		if err := each(groups.Buckets); err != nil || len(groups.After) == 0 {
			return err
		}
		composite["after"] = groups.After
	}
}

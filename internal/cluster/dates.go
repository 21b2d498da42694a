package cluster

import (
	"context"
	"math"
)

// DateSpan is where an index's documents lie in a date field.
type DateSpan struct {
	First, Last int64 // in milliseconds; they say nothing unless some document is Dated
	Dated       bool
	Undated     int64 // documents without the field
}

// DateSpans measures a date field in each index that holds a document.
func (c *Client) DateSpans(ctx context.Context, field string, indices ...string) (map[string]DateSpan, error) {
	type metric struct {
		Value *float64 `json:"value"`
	}
	type bucket struct {
		Index   string `json:"key"`
		First   metric `json:"first"`
		Last    metric `json:"last"`
		Undated struct {
			Docs int64 `json:"doc_count"`
		} `json:"undated"`
	}
	spans, of := map[string]DateSpan{}, object{"field": field}
	return spans, inBatches(indices, func(escaped []string) error {
		reply, err := call[struct {
			Aggregations struct {
				Indices struct {
					Buckets []bucket `json:"buckets"`
				} `json:"indices"`
			} `json:"aggregations"`
		}](ctx, c, c.exactSearch(escaped, "", object{"size": 0, "aggs": object{"indices": object{
			"terms": object{"field": "_index", "size": len(escaped)},
			"aggs":  object{"first": object{"min": of}, "last": object{"max": of}, "undated": object{"missing": of}},
		}}}))
		for _, b := range reply.Aggregations.Indices.Buckets {
			span := DateSpan{Undated: b.Undated.Docs, Dated: b.First.Value != nil && b.Last.Value != nil}
			if span.Dated {
				span.First, span.Last = int64(math.Floor(*b.First.Value)), int64(math.Floor(*b.Last.Value))
			}
			spans[b.Index] = span
		}
		return err
	})
}

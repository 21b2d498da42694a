package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/engine"
	"esctl/internal/stored"
)

func spanQuery(s stored.Span) object {
	return object{"range": object{"_seq_no": object{"gte": s.From, "lt": s.To}}}
}

// exactSearch reads what is stored: all of it or nothing, past the request cache and any search
// pipeline. On OpenSearch it reads primaries, as replicas that copy segments lag behind a refresh.
func (c *Client) exactSearch(escaped []string, preference string, body object) esapi.Request {
	request := esapi.SearchRequest{
		Index: escaped, Body: jsonBody(c.narrowed(body)), Preference: preference, Stats: []string{ownGroup},
		AllowPartialSearchResults: new(false), RequestCache: new(false),
	}
	if !c.Info.Engine.Since(engine.OpenSearch, 2, 9) {
		return request
	}
	if request.Preference != "" {
		request.Preference += "|"
	}
	request.Preference += "_primary"
	return withParameter{request, "search_pipeline", "_none"}
}

// sourceOption asks for all of _source, or none. From 9.2, Elasticsearch leaves out the vectors of new indices unless asked.
func (c *Client) sourceOption(wanted bool) any {
	if wanted && c.Info.Engine.Since(engine.Elasticsearch, 9, 2) {
		return object{"exclude_vectors": false}
	}
	return wanted
}

func (c *Client) shardSearch(shard stored.Shard, body object) esapi.Request {
	return c.exactSearch(escape(shard.Index), fmt.Sprintf("_shards:%d", shard.Number), body)
}

// DocsBySeqNo returns the first size live documents of a span, in order. The total is higher if there are more.
// It holds no search context, so it is safe to repeat.
func (c *Client) DocsBySeqNo(ctx context.Context, shard stored.Shard, span stored.Span, size int, withSource bool) (stored.Hits, error) {
	const mostSharing = 1024 // one document of each shard that was shrunk into this one
	divisible := size
	if span.To-span.From == 1 { // no smaller page can be asked for
		divisible = 1
	}
	return c.hits(ctx, c.shardSearch(shard, object{
		"query": spanQuery(span), "sort": "_seq_no", "size": size, "track_total_hits": size + mostSharing,
		"_source": c.sourceOption(withSource), "version": true, "seq_no_primary_term": true,
	}), divisible)
}

// DocsByID returns the documents that have one of the ids, under any routing. window is the
// smallest result window of the indices.
func (c *Client) DocsByID(ctx context.Context, indices, ids []string, window int) (docs []stored.Doc, err error) {
	err = inBatches(indices, func(escaped []string) error {
		found, err := c.docsByID(ctx, escaped, ids, window)
		docs = append(docs, found...)
		return err
	})
	return docs, err
}

func (c *Client) docsByID(ctx context.Context, escaped, ids []string, window int) ([]stored.Doc, error) {
	size := min(2*len(ids)+8, window) // an id may be held more than once
	hits, err := c.hits(ctx, c.exactSearch(escaped, "", object{
		"query": object{"ids": object{"values": ids}}, "sort": "_doc", "size": size,
		"_source": c.sourceOption(true), "track_total_hits": true, "version": true, "seq_no_primary_term": true,
	}), len(ids))
	if len(ids) == 1 || !errors.Is(err, stored.ErrPageTooLarge) && hits.Total <= int64(size) {
		return hits.Docs, err
	}
	first, err := c.docsByID(ctx, escaped, ids[:len(ids)/2], window)
	if err != nil {
		return nil, err
	}
	second, err := c.docsByID(ctx, escaped, ids[len(ids)/2:], window)
	return append(first, second...), err
}

// SeqNoHistogram counts a shard's live documents within spans, by the first sequence number of each
// interval that has any.
func (c *Client) SeqNoHistogram(ctx context.Context, shard stored.Shard, spans []stored.Span, interval int64) (map[int64]int64, error) {
	return c.seqNoHistogram(ctx, shard, spans, interval, object{})
}

// SeqNoSums is SeqNoHistogram in which each document counts as its sequence number plus one. The engines add in
// floating point, so a sum above 2^53 is rounded.
func (c *Client) SeqNoSums(ctx context.Context, shard stored.Shard, spans []stored.Span, interval int64) (map[int64]int64, error) {
	return c.seqNoHistogram(ctx, shard, spans, interval, object{"aggs": object{"sum": object{"sum": object{"field": "_seq_no"}}}})
}

func (c *Client) seqNoHistogram(ctx context.Context, shard stored.Shard, spans []stored.Span, interval int64, live object) (map[int64]int64, error) {
	live["histogram"] = object{"field": "_seq_no", "interval": interval, "min_doc_count": 1}
	var ranges []object
	for _, span := range spans {
		ranges = append(ranges, spanQuery(span))
	}
	type histogram struct {
		searchStatus
		Aggregations struct {
			Live struct {
				Buckets []struct {
					Key   float64 `json:"key"`
					Count int64   `json:"doc_count"`
					Sum   struct {
						Value float64 `json:"value"`
					} `json:"sum"`
				} `json:"buckets"`
			} `json:"live"`
		} `json:"aggregations"`
	}
	reply, err := call[histogram](ctx, c, c.shardSearch(shard, object{
		"size": 0, "track_total_hits": false, "query": object{"bool": object{"should": ranges}},
		"aggs": object{"live": live},
	}))
	counts := make(map[int64]int64, len(reply.Aggregations.Live.Buckets))
	for _, bucket := range reply.Aggregations.Live.Buckets {
		counts[int64(bucket.Key)] = bucket.Count + int64(bucket.Sum.Value)
	}
	return counts, err
}

// CountDocs counts the documents that a search sees; nested objects are not among them.
func (c *Client) CountDocs(ctx context.Context, indices ...string) (total int64, err error) {
	err = inBatches(indices, func(escaped []string) error {
		hits, err := c.hits(ctx, c.exactSearch(escaped, "", object{"size": 0, "track_total_hits": true}), 0)
		total += hits.Total
		return err
	})
	return total, err
}

// FirstDocs returns up to size documents of an index, as a sample.
func (c *Client) FirstDocs(ctx context.Context, index string, size int) ([]stored.Doc, error) {
	hits, err := c.hits(ctx, c.exactSearch(escape(index), "", object{"size": size, "_source": c.sourceOption(true), "track_total_hits": false}), size)
	if errors.Is(err, stored.ErrPageTooLarge) {
		return c.FirstDocs(ctx, index, size/2)
	}
	return hits.Docs, err
}

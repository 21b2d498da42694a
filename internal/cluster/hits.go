package cluster

import (
	"context"
	"io"

	"esctl/internal/stored"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// maxPageBytes bounds the memory that one page of several documents may take.
const maxPageBytes = 16 << 20

// hits runs a search for up to size documents, and accepts only a complete answer.
func (c *Client) hits(ctx context.Context, request esapi.Request, size int) (stored.Hits, error) {
	return c.hitsWithin(ctx, request, size, maxPageBytes)
}

// hitsWithin is hits for a page of at most limit bytes. A single document may be of any length.
func (c *Client) hitsWithin(ctx context.Context, request esapi.Request, size, limit int) (hits stored.Hits, err error) {
	err = c.stream(ctx, request, func(reply io.Reader) error {
		if size > 1 {
			reply = io.LimitReader(reply, int64(limit)+1)
		}
		body, err := io.ReadAll(reply)
		if err != nil {
			return err
		}
		if size > 1 && len(body) > limit {
			return stored.ErrPageTooLarge
		}
		hits, err = parseHits(body)
		return err
	})
	return hits, err
}

// searchStatus is the part of a search reply that says whether it is whole.
type searchStatus struct {
	TimedOut bool                `json:"timed_out"`
	Shards   stored.ShardSummary `json:"_shards"`
}

func (s *searchStatus) check() error {
	if s.TimedOut {
		return transient("a search timed out and gave partial results")
	}
	// An unavailable shard is not always counted as failed.
	if s.Shards.Failed > 0 || s.Shards.Successful < s.Shards.Total || s.Shards.Total == 0 {
		return partial(s.Shards)
	}
	return nil
}

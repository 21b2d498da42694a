package cluster

import (
	"context"
	"io"

	"esctl/internal/stored"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"

	"esctl/internal/jsontree"
)

// scrollHeadBytes is room for all that comes before a reply's first hit.
const scrollHeadBytes = 16 << 10

// scroll runs its query once, and pages at the size of its first page.
type scroll struct {
	client *Client
	first  *stored.Hits // until it is asked for
	id     string
	long   *spool // what is left of a page that was too long for memory
}

// OpenScroll opens a cursor with pages of size documents. That fetches the first page, which waits
// in memory if it is within that many bytes, and else on disk.
func (c *Client) OpenScroll(ctx context.Context, shard SearchedShard, search *jsontree.Node, size, memory int) (Cursor, error) {
	s, body := &scroll{client: c}, c.cursorBody(shard, search)
	body["size"] = size
	first, err := s.read(ctx, c, withParameter{c.searchOf(shard, body), "scroll", keepAlive}, min(max(memory, scrollHeadBytes), cursorPageBytes))
	if err != nil {
		return nil, err
	}
	if s.long == nil {
		s.first = &first
	}
	return s, nil
}

func (s *scroll) Next(ctx context.Context, _ int) (hits stored.Hits, err error) {
	if s.first != nil {
		hits, s.first = *s.first, nil
	} else if s.long == nil {
		hits, err = s.more(ctx)
	}
	if s.long != nil {
		var last bool
		if hits, last, err = s.long.next(cursorPageBytes / 3); last {
			s.long.close()
			s.long = nil
		}
	}
	return hits, err
}

// more is repeated only when the cluster has refused it. After any other failure the scroll may
// have moved on, and a second request would skip a page.
func (s *scroll) more(ctx context.Context) (hits stored.Hits, err error) {
	once := s.client.WithRetry(Retry{})
	_ = s.client.Persist(ctx, func() error {
		if hits, err = s.read(ctx, once, esapi.ScrollRequest{Body: jsonBody(object{"scroll": keepAlive, "scroll_id": s.id})}, cursorPageBytes); IsOverloaded(err) {
			return err
		}
		return nil
	})
	return hits, err
}

// read returns a page, or leaves it in s.long.
func (s *scroll) read(ctx context.Context, client *Client, request esapi.Request, memory int) (hits stored.Hits, err error) {
	err = client.stream(ctx, request, func(reply io.Reader) error {
		start, err := io.ReadAll(io.LimitReader(reply, int64(memory)))
		if newest := gjson.GetBytes(start, "_scroll_id").Str; err == nil && newest != "" {
			s.id = newest
		}
		if err == nil && len(start) < memory {
			hits, err = parseHits(start)
		} else if err == nil {
			s.long, err = newSpool(start, reply)
		}
		return err
	})
	return hits, err
}

func (*scroll) Divide(int, int64) []Cursor { return nil }

func (s *scroll) Close(ctx context.Context) {
	if s.long != nil {
		s.long.close()
	}
	if s.id == "" {
		return
	}
	if _, err := s.client.fetch(ctx, esapi.ClearScrollRequest{Body: jsonBody(object{"scroll_id": []string{s.id}})}); IsForbidden(err) {
		// The engines free a scroll that is asked to stay longer than they allow.
		_, _ = s.client.fetch(ctx, esapi.ScrollRequest{Body: jsonBody(object{"scroll_id": s.id, "scroll": "36500d"})})
	}
}

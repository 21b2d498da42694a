package cluster

import (
	"context"

	"esctl/internal/stored"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// Search runs s and returns the reply as sent. It may hold partial results; the caller must look.
func (c *Client) Search(ctx context.Context, s stored.Search) ([]byte, error) {
	request := esapi.SearchRequest{
		Index: escape(s.Target), Body: jsonBody(s.Body), Preference: s.Preference, RequestCache: s.RequestCache,
	}
	request.SearchType = s.Type
	if s.Routing != "" {
		request.Routing = []string{s.Routing}
	}
	if s.Own {
		request.Stats = []string{ownGroup}
	}
	return c.fetch(ctx, request)
}

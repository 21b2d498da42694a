package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"sort"
	"strings"

	"esctl/internal/stored"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
)

const (
	keepAlive       = "10m"   // how long the cluster keeps a view that is not being read
	cursorPageBytes = 6 << 20 // the most memory that a page may take
)

// Cursor reads the matches of a search on one shard, as they were when it was opened.
type Cursor interface {
	// Next returns more documents, at most size if it can choose. The first page has the total.
	Next(ctx context.Context, size int) (stored.Hits, error)
	// Divide shares what is left after the first page, about that many documents, among at most
	// count cursors that can be read at once. It keeps one part, and returns the others. They share
	// its view, and need no closing.
	Divide(count int, left int64) []Cursor
	// Close frees the view. If that fails, it expires.
	Close(ctx context.Context)
}

// SearchedShard is a shard that a search of some target reads.
type SearchedShard struct {
	stored.Shard
	Filter       *jsontree.Node // that the target's aliases put on it, or nil
	ResultWindow int
	whole        *Scope // in place of the shard, from WholeTarget
}

type shardCopy struct {
	Index string `json:"index"`
	Shard int    `json:"shard"`
	State string `json:"state"`
}

// SearchedShards lists what a search of target reads. It fails if any of that is unavailable.
func (c *Client) SearchedShards(ctx context.Context, target string, hidden bool) ([]SearchedShard, error) {
	names, wildcards := escape(c.withoutSystemIndices(ctx, target)), Scope{Hidden: hidden}.openWildcards()
	if len(names) == 0 || strings.HasPrefix(names[0], "_") && names[0] != "_all" || strings.Trim(target, "./") == "" {
		return nil, fmt.Errorf("%q is not the name of an index, alias or data stream", target)
	}
	found, err := call[struct {
		Indices map[string]stored.Alias `json:"indices"`
		Shards  [][]shardCopy           `json:"shards"`
	}](ctx, c, esapi.SearchShardsRequest{Index: names, ExpandWildcards: wildcards, IgnoreUnavailable: new(false)})
	if err != nil {
		return nil, err
	}
	settings, err := call[map[string]stored.Index](ctx, c, esapi.IndicesGetSettingsRequest{
		Index: names, Name: []string{"index.max_result_window"}, ExpandWildcards: wildcards, FlatSettings: new(true),
	})
	var shards []SearchedShard
	for _, copies := range found.Shards {
		if !slices.ContainsFunc(copies, func(c shardCopy) bool { return c.State == "STARTED" || c.State == "RELOCATING" }) {
			return nil, fmt.Errorf("a shard of %s is unavailable or closed, so some matches would be missing; esctl inspect says why", target)
		}
		index := copies[0].Index
		shards = append(shards, SearchedShard{
			Shard: stored.Shard{Index: index, Number: copies[0].Shard}, Filter: found.Indices[index].Filter, ResultWindow: settings[index].ResultWindow(),
		})
	}
	return shards, err
}

// cursorBody is search, narrowed by the shard's filter, in the cheapest order.
func (c *Client) cursorBody(shard SearchedShard, search *jsontree.Node) object {
	body := object{"sort": []string{"_doc"}, "track_total_hits": true, "version": true, "_source": c.sourceOption(true)}
	for key, value := range search.All() {
		body[key] = value
	}
	if shard.Filter != nil {
		narrowed := object{"filter": shard.Filter, "must": object{"match_all": object{}}} // which scores as no query does
		if query := search.Get("query"); query != nil {
			narrowed["must"] = query
		}
		body["query"] = object{"bool": narrowed}
	}
	return body
}

// pointInTime pages with search_after, so a page can be asked for again, and at any size.
type pointInTime struct {
	client *Client
	id     string
	body   object
	// Positions are Lucene's document numbers, which the hits are sorted by.
	after, until int64
	spacing      float64 // between the hits of the last page
	sortKeys     int
}

// OpenPointInTime opens a cursor, or returns errors.ErrUnsupported if this cluster cannot, or will
// not for this user.
func (c *Client) OpenPointInTime(ctx context.Context, shard SearchedShard, search *jsontree.Node) (Cursor, error) {
	open := esapi.OpenPointInTimeRequest{Index: escape(shard.Index), KeepAlive: keepAlive, Preference: fmt.Sprintf("_shards:%d", shard.Number)}
	var request esapi.Request = open
	switch e := c.Info.Engine; {
	case shard.whole != nil: // positions count within one shard
		return nil, errors.ErrUnsupported
	case e.Since(engine.OpenSearch, 2, 4):
		request = withParameter{withPath{open, "/_pit", "/_search/point_in_time"}, "allow_partial_pit_creation", "false"}
	case !e.Since(engine.Elasticsearch, 7, 12):
		return nil, errors.ErrUnsupported
	}
	opened, err := call[struct {
		ID    string `json:"id"`
		PitID string `json:"pit_id"`
	}](ctx, c.WithRetry(Retry{}), request)
	if _, refused := errors.AsType[*Error](err); refused {
		return nil, errors.ErrUnsupported
	} else if err != nil {
		return nil, err
	}
	return &pointInTime{client: c, id: opened.ID + opened.PitID, body: c.cursorBody(shard, search), after: -1, until: math.MaxInt32}, nil
}

func (p *pointInTime) Next(ctx context.Context, size int) (stored.Hits, error) {
	if p.after >= p.until {
		return stored.Hits{}, nil
	}
	if p.after >= 0 {
		// Elasticsearch adds a tiebreaker to the sort, and the largest value passes over it.
		p.body["search_after"], p.body["track_total_hits"] = []int64{p.after, math.MaxInt64}[:p.sortKeys], false
	}
	p.body["pit"], p.body["size"] = object{"id": p.id, "keep_alive": keepAlive}, size
	var request esapi.Request = esapi.SearchRequest{Body: jsonBody(p.body), AllowPartialSearchResults: new(false), RequestCache: new(false)}
	if p.client.Info.Engine.Since(engine.OpenSearch, 2, 9) {
		request = withParameter{request, "search_pipeline", "_none"}
	}
	hits, err := p.client.hitsWithin(ctx, request, size, cursorPageBytes)
	if err != nil || len(hits.Docs) == 0 {
		return hits, err
	}
	if newest := gjson.Get(hits.Raw, "pit_id").Str; newest != "" {
		p.id = strings.Clone(newest)
	}
	position := func(i int) int64 { return gjson.Get(hits.Docs[i].Sort, "0").Int() }
	count := len(hits.Docs)
	if p.sortKeys = len(gjson.Parse(hits.Docs[0].Sort).Array()); p.sortKeys < 1 || p.sortKeys > 2 || position(0) <= p.after {
		return stored.Hits{}, malformed(errors.New("a page is not in the order that was asked for"))
	}
	p.after, p.spacing = position(count-1), float64(position(count-1)-position(0)+1)/float64(count)
	if p.after > p.until { // the rest is another cursor's
		hits.Docs = hits.Docs[:sort.Search(count, func(i int) bool { return position(i) > p.until })]
	}
	return hits, nil
}

// Divide guesses where the matches end by how far apart they were so far. A wrong guess only makes the parts uneven.
func (p *pointInTime) Divide(count int, left int64) (others []Cursor) {
	width := min(int64(p.spacing*float64(left)), p.until-p.after) / int64(count)
	for i := int64(count) - 1; i > 0 && width > 0; i-- {
		part := *p
		part.body, part.after = maps.Clone(p.body), p.after+i*width
		others, p.until = append(others, &part), part.after
	}
	return others
}

func (p *pointInTime) Close(ctx context.Context) {
	var request esapi.Request = esapi.ClosePointInTimeRequest{Body: jsonBody(object{"id": p.id})}
	if p.client.Info.Engine.Name == engine.OpenSearch {
		request = withPath{esapi.ClosePointInTimeRequest{Body: jsonBody(object{"pit_id": []string{p.id}})}, "/_pit", "/_search/point_in_time"}
	}
	_, _ = p.client.fetch(ctx, request)
}

// withPath changes the end of a request's path, for an API that OpenSearch has elsewhere.
type withPath struct {
	esapi.Request
	end, instead string
}

func (r withPath) Do(ctx context.Context, transport esapi.Transport) (*esapi.Response, error) {
	return r.Request.Do(ctx, performer(func(built *http.Request) (*http.Response, error) {
		built.URL.Path, built.URL.RawPath = strings.TrimSuffix(built.URL.Path, r.end)+r.instead, ""
		return transport.Perform(built)
	}))
}

// HasMoreMatches reports whether more than count documents of target match a search.
func (c *Client) HasMoreMatches(ctx context.Context, target string, search *jsontree.Node, count int) (bool, error) {
	body := c.cursorBody(SearchedShard{}, search)
	body["size"], body["track_total_hits"] = 0, count+1
	hits, err := c.hits(ctx, c.exactSearch(escape(target), "", body), 0)
	return hits.Total > int64(count), err
}

package cluster

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"

	"esctl/internal/jsontree"
)

// What follows reads a target for a user who may search it, and do nothing else.

// safeWindow is a page size for indices whose result window cannot be read.
const safeWindow = 1000

// WholeTarget stands in for all the shards of a target. Only a scroll can read it. The list is empty
// if no open index matches.
func (c *Client) WholeTarget(ctx context.Context, scope Scope) ([]SearchedShard, error) {
	reply, err := c.fetch(ctx, esapi.SearchRequest{
		Index: escape(scope.Target), ExpandWildcards: scope.openWildcards(), Body: jsonBody(object{"size": 0, "query": object{"match_none": object{}}}),
	})
	if err != nil || gjson.GetBytes(reply, "_shards.total").Int() == 0 {
		return nil, err
	}
	return []SearchedShard{{whole: &scope, ResultWindow: safeWindow}}, nil
}

func (s SearchedShard) String() string {
	if s.whole != nil {
		return s.whole.Target
	}
	return s.Shard.String()
}

func (s Scope) openWildcards() string {
	if s.Hidden {
		return "open,hidden"
	}
	return "open"
}

// searchOf searches one shard, or the whole target.
func (c *Client) searchOf(s SearchedShard, body object) esapi.Request {
	if s.whole == nil {
		return c.shardSearch(s.Shard, body)
	}
	return withParameter{c.exactSearch(escape(s.whole.Target), "", body), "expand_wildcards", s.whole.openWildcards()}
}

// SearchedNames lists the names by which roles apply to a search of the shards.
func (c *Client) SearchedNames(ctx context.Context, scope Scope, shards []SearchedShard) (names []string, err error) {
	var whole, streamed bool
	for _, shard := range shards {
		if whole = shard.whole != nil; !whole {
			names, streamed = append(names, shard.Index), streamed || strings.Contains(shard.Index, ".ds-")
		}
	}
	if !whole && !streamed {
		return distinct(names), nil
	}
	if whole && !strings.ContainsAny(scope.Target, "*<") && scope.Target != "_all" {
		return strings.Split(scope.Target, ","), nil
	}
	resolved, err := call[Names](ctx, c, esapi.IndicesResolveIndexRequest{Name: escape(scope.Target), ExpandWildcards: scope.openWildcards()})
	others := resolved.DataStreams
	if whole {
		others = slices.Concat(others, resolved.Aliases, resolved.Indices)
	}
	for _, other := range others {
		names = append(names, other.Name)
	}
	return distinct(names), err
}

// SearchableMapping is what a search can tell of the target's mappings: the fields and their types.
// It cannot tell whether documents hold more, so it says that they may.
func (c *Client) SearchableMapping(ctx context.Context, scope Scope) (*jsontree.Node, error) {
	found, err := call[struct {
		Fields map[string]map[string]struct{} `json:"fields"` // each field's types, by its dotted name
	}](ctx, c, esapi.FieldCapsRequest{Index: escape(scope.Target), ExpandWildcards: scope.openWildcards(), Fields: []string{"*"}})
	root := jsontree.NewObject().Set("dynamic", jsontree.NewString("false"))
	for _, path := range slices.Sorted(maps.Keys(found.Fields)) { // parents come first
		kinds := slices.Sorted(maps.Keys(found.Fields[path]))
		if len(kinds) == 0 || strings.HasPrefix(kinds[0], "_") || slices.Contains(metadataFields, path) {
			continue
		}
		field := root
		for name := range strings.SplitSeq(path, ".") {
			if kind := field.Get("type").Text(); kind == "" || kind == "object" || kind == "nested" {
				field = field.Ensure("properties").Ensure(name)
			} else {
				field = field.Ensure("fields").Ensure(name)
			}
		}
		field.Set("type", jsontree.NewString(kinds[0]))
	}
	return root, err
}

// metadataFields are those whose type does not give them away.
var metadataFields = []string{"_tier", "_doc_count", "_index_mode", "_tsid"}

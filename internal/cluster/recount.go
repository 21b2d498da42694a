package cluster

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/mapping"
	"esctl/internal/parallel"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// Narrowed is an index of which a search sees less than its shards hold.
type Narrowed struct {
	Index      string
	Held, Seen int64
	Nested     bool // both counts include nested objects
}

func (n *Narrowed) Error() string {
	what := words.Count(n.Held, "document")
	if n.Nested {
		what += " and nested objects"
	}
	return fmt.Sprintf("the shards of %s hold %s, but a search sees %s; something hides documents from searches, such as a search pipeline, a proxy or a role. "+
		"Turn that off, or connect to the cluster directly", n.Index, what, words.Number(n.Seen))
}

// Recount checks that a search sees every document of the indices, by the shards' own statistics, which
// no search pipeline, alias filter or role narrows. If it sees fewer, the error is a *Narrowed. An index
// whose counts differ is refreshed and counted again. It is unsure if writes may still explain the difference,
// or if the user may not refresh it.
func (c *Client) Recount(ctx context.Context, indices ...string) (unsure []string, err error) {
	return c.RecountUpTo(ctx, 0, indices...)
}

// RecountUpTo is Recount, but passes over an index with nested fields that holds more than mostNested
// documents and nested objects, as those must be visited to be counted. Zero means no limit.
func (c *Client) RecountUpTo(ctx context.Context, mostNested int64, indices ...string) (unsure []string, err error) {
	const workers = 8
	c = c.Where(nil)
	tallies, err := c.tallies(ctx, indices...)
	if err != nil {
		return nil, err
	}
	seen, err := c.CountDocs(ctx, indices...)
	for _, t := range tallies {
		seen -= t.held
	}
	if err != nil || seen == 0 && len(tallies) == len(indices) {
		return nil, err
	}
	doubtful := make([]string, len(indices))
	err = parallel.For(ctx, len(indices), workers, func(ctx context.Context, i int) error {
		sure, err := c.recount(ctx, indices[i], mostNested)
		if !sure {
			doubtful[i] = indices[i]
		}
		return err
	})
	return slices.DeleteFunc(doubtful, func(name string) bool { return name == "" }), err
}

// recount tries a few times, because a refresh between the two counts of a busy index makes them differ.
func (c *Client) recount(ctx context.Context, name string, mostNested int64) (sure bool, err error) {
	const tries = 5
	var nested nesting
	for try := 0; ; try++ {
		before, err := c.tally(ctx, name)
		if err == nil && (try == 0 || try == tries-1) { // the mapping may gain a nested field meanwhile
			nested, err = c.nestingOf(ctx, name)
		}
		if err != nil || nested.hidden || len(nested.paths) > 0 && mostNested > 0 && before.held > mostNested {
			return true, err
		}
		during := before
		if try > 0 { // the statistics can be ahead of searches, as after a flush
			if err := c.Refresh(ctx, name); IsForbidden(err) {
				return false, nil
			} else if err != nil {
				return false, err
			}
			if during, err = c.tally(ctx, name); err != nil {
				return false, err
			}
		}
		seen, err := c.countWithNested(ctx, name, nested.paths)
		if err != nil || seen == during.held {
			return true, err
		}
		if try == tries-1 {
			after, err := c.tally(ctx, name)
			if err == nil && during.held-seen > (after.written-before.safe)*nested.mostPerWrite {
				err = &Narrowed{Index: name, Held: during.held, Seen: seen, Nested: len(nested.paths) > 0}
			}
			return false, err
		}
	}
}

// tally sums up the primaries of an index.
type tally struct {
	held          int64 // documents and nested objects
	safe, written int64 // operations that every copy has, and that any has
}

func (c *Client) tally(ctx context.Context, index string) (tally, error) {
	tallies, err := c.tallies(ctx, index)
	return tallies[index], err
}

func (c *Client) tallies(ctx context.Context, indices ...string) (map[string]tally, error) {
	points, tallies := map[stored.Shard]stored.Checkpoint{}, map[string]tally{}
	err := inBatches(indices, func(escaped []string) error { return c.addCheckpoints(ctx, escaped, []string{"docs"}, points) })
	for shard, point := range points {
		t := tallies[shard.Index]
		tallies[shard.Index] = tally{t.held + point.Docs, t.safe + point.Safe, t.written + point.Written}
	}
	return tallies, err
}

// nesting is what an index holds besides its documents.
type nesting struct {
	paths        []string
	mostPerWrite int64
	hidden       bool // a field makes nested objects that the mapping does not show
}

func (c *Client) nestingOf(ctx context.Context, name string) (nesting, error) {
	const usualNestedObjects = 10_000
	n := nesting{mostPerWrite: 1}
	indices, err := call[map[string]stored.Index](ctx, c, esapi.IndicesGetMappingRequest{Index: escape(name)})
	if IsForbidden(err) { // the role for exporting may read mappings, and that for migrating whole definitions
		indices, err = c.RawIndices(ctx, name)
	}
	index := indices[name]
	if err != nil || index.RawMapping == nil {
		return n, err
	}
	if err := index.ParseMapping(); err != nil {
		return n, malformed(err)
	}
	for field := range mapping.Fields(index.Mappings) {
		if field.Type() == "nested" {
			n.paths, n.mostPerWrite = append(n.paths, field.Path), 1+usualNestedObjects
		}
	}
	for field := range mapping.Leaves(index.Mappings) {
		n.hidden = n.hidden || field.Type() == "semantic_text"
	}
	return n, nil
}

func (c *Client) countWithNested(ctx context.Context, index string, paths []string) (int64, error) {
	aggregations := object{}
	for i, path := range paths {
		aggregations[strconv.Itoa(i)] = object{"nested": object{"path": path}}
	}
	type counts struct {
		searchStatus
		Hits struct {
			Total struct {
				Value int64 `json:"value"`
			} `json:"total"`
		} `json:"hits"`
		Nested map[string]struct {
			Count int64 `json:"doc_count"`
		} `json:"aggregations"`
	}
	reply, err := call[counts](ctx, c, c.exactSearch(escape(index), "", object{"size": 0, "track_total_hits": true, "aggs": aggregations}))
	seen := reply.Hits.Total.Value
	for _, nested := range reply.Nested {
		seen += nested.Count
	}
	return seen, err
}

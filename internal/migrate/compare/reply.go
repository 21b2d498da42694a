package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"esctl/internal/stored"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/words"
)

// reply is a search response.
type reply struct{ *jsontree.Node }

var errRewrite = errors.New("the rewrite fails")

// partialError is a reply that lacks some shards for reasons that have nothing to do with the search.
type partialError string

func (e partialError) Error() string { return string(e) }

func (c Comparer) request(target, routing string, body *jsontree.Node) stored.Search {
	return stored.Search{Target: target, Body: body, Routing: routing, RequestCache: new(false), Own: true}
}

func ask(ctx context.Context, client *cluster.Client, request stored.Search) (reply, error) {
	data, err := client.Search(ctx, request)
	if err != nil {
		return reply{}, err
	}
	tree, err := jsontree.Parse(data)
	if err != nil {
		return reply{}, fmt.Errorf("the cluster's reply: %w", err)
	}
	r := reply{tree}
	switch {
	case r.Get("hits", "total", "value") == nil:
		return r, errors.New("the cluster's reply is not a search response")
	case r.Get("timed_out").Text() == "true":
		return r, partialError("it timed out")
	case r.number("_shards", "successful") < r.number("_shards", "total") && !r.failedOnTheSearch():
		return r, partialError(r.failure())
	}
	return r, nil
}

// pooledSearch is the search type that gathers term statistics from all shards before it scores.
const pooledSearch = "dfs_query_then_fetch"

func (t *trial) askSide(ctx context.Context, client *cluster.Client, side string, body *jsontree.Node) (reply, error) {
	request := t.request(side, t.search.Routing, body)
	if t.pooled {
		request.Type = pooledSearch
	}
	return ask(ctx, client, request)
}

// askSource accepts a reply without the shards whose mapping cannot answer the search, since that is
// what clients get from the old indices.
func (t *trial) askSource(ctx context.Context, body *jsontree.Node) (reply, error) {
	r, err := t.askSide(ctx, t.From, t.Source, body)
	if err != nil {
		return r, fmt.Errorf("the original fails: %w", err)
	}
	return r, nil
}

// askTarget returns the reply in the shape that the original's has.
func (t *trial) askTarget(ctx context.Context, body *jsontree.Node) (reply, error) {
	r, err := t.askSide(ctx, t.To, t.Target, body)
	if err == nil && r.failure() != "" {
		err = partialError(r.failure())
	}
	if err != nil {
		return r, fmt.Errorf("%w: %w", errRewrite, err)
	}
	t.rewritten.Restore(r.Node)
	return r, nil
}

func (r reply) number(keys ...string) int64 {
	n, _ := strconv.ParseInt(r.Get(keys...).Text(), 10, 64) // absent is 0
	return n
}

func (r reply) side() Side {
	return Side{Total: r.number("hits", "total", "value"), Shards: int(r.number("_shards", "total") - r.number("_shards", "skipped"))}
}

// failure says which shards are missing from the reply, or is "".
func (r reply) failure() string {
	answered, total := r.number("_shards", "successful"), r.number("_shards", "total")
	if answered >= total {
		return ""
	}
	message := fmt.Sprintf("only %d of %s answered", answered, words.Count(total, "shard"))
	if failures := r.Get("_shards", "failures").List(); len(failures) > 0 {
		reason := failures[0].Get("reason")
		message += fmt.Sprintf("; %s: %.200s", failures[0].Get("index").Text(), cmp.Or(reason.Get("reason").Text(), reason.Get("type").Text()))
	}
	return message
}

// failedOnTheSearch reports whether every missing shard was there, and rejected the search itself.
func (r reply) failedOnTheSearch() bool {
	failures := r.Get("_shards", "failures").List()
	accounted := r.number("_shards", "successful")+r.number("_shards", "failed") == r.number("_shards", "total")
	return accounted && len(failures) > 0 && !slices.ContainsFunc(failures, func(failure *jsontree.Node) bool {
		return !slices.Contains([]string{"query_shard_exception", "illegal_argument_exception", "parse_exception", "number_format_exception"},
			failure.Get("reason", "type").Text())
	})
}

var termsLeftOut = regexp.MustCompile(`"(doc_count_error_upper_bound|sum_other_doc_count)":[-1-9]`)

// isApproximate reports whether shards may have held back terms that would change the buckets.
func (r reply) isApproximate() bool { return termsLeftOut.MatchString(r.Get("aggregations").String()) }

func versus(what string, before, after int64) string {
	return fmt.Sprintf("%s is %s on the source but %s on the target", what, words.Number(before), words.Number(after))
}

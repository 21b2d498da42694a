package compare

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"esctl/internal/jsontree"
	"esctl/internal/query"
	"esctl/internal/words"
)

// Vector searches and samples pick documents shard by shard, so other shards pick others. To compare such a
// search, both sides are asked again with the same documents in place of each pick.

func isSample(a *query.Aggregation) bool {
	return a.Type == "sampler" || a.Type == "diversified_sampler" || a.Type == "random_sampler"
}

func vectorSearches(body *jsontree.Node) (found []vectorSearch) {
	for _, c := range query.Walk(body).Clauses {
		if (c.Type == "knn" || c.Type == "neural") && len(c.Fields) == 1 {
			found = append(found, vectorSearch{c, body})
		}
	}
	return found
}

func picksByShard(body *jsontree.Node) bool {
	return len(vectorSearches(body)) > 0 || slices.ContainsFunc(query.Walk(body).Aggregations, isSample)
}

// withSamePicks follows a trial that found differences. The trial that it returns finds only those that the picks do not explain.
func (t *trial) withSamePicks(ctx context.Context) (*trial, error) {
	search, rewritten := t.search, t.rewritten
	search.Body, rewritten.Body = search.Body.Clone(), rewritten.Body.Clone()
	again := t.newTrial(search, rewritten)
	again.exactTerms = t.exactTerms
	before, after := vectorSearches(search.Body), vectorSearches(rewritten.Body)
	if len(before) != len(after) {
		return t, nil
	}
	for i := range before {
		neighbours, err := again.compareNeighbours(ctx, before[i], after[i])
		if err != nil {
			return nil, err
		}
		again.comparePageLength(t, before[i])
		before[i].replace(neighbours)
		after[i].replace(neighbours)
	}
	if takeWholeSamples(search.Body) && takeWholeSamples(rewritten.Body) {
		again.remark("each shard draws its own sample, so the aggregations were compared over all matches")
	}
	return again, again.run(ctx)
}

func takeWholeSamples(body *jsontree.Node) (changed bool) {
	for _, a := range query.Walk(body).Aggregations {
		if isSample(a) {
			a.Node.Delete(a.Type)
			a.Node.Set("filter", object("match_all", jsontree.NewObject()))
			changed = true
		}
	}
	return changed
}

// vectorSearch is a knn clause, and the search that it is part of.
type vectorSearch struct {
	*query.Clause
	search *jsontree.Node
}

func (v vectorSearch) field() string { return v.Fields[0].Name }

// option reads Elasticsearch's form, or OpenSearch's, which is under the field's name.
func (v vectorSearch) option(name string) *jsontree.Node {
	return cmp.Or(v.Fields[0].Options, v.Body).Get(name)
}

// k is at most wholeSetLimit, which also bounds a search by radius.
func (v vectorSearch) k() int {
	return min(integer(cmp.Or(v.option("k"), v.option("num_candidates")), wholeSetLimit), wholeSetLimit)
}

// fromRoot makes a clause that stands where v does into a query of its own.
func (v vectorSearch) fromRoot(clause *jsontree.Node) *jsontree.Node {
	if v.Nested == "" {
		return clause
	}
	return object("nested", object("path", jsontree.NewString(v.Nested)).Set("score_mode", jsontree.NewString("max")).Set("query", clause))
}

// alone is a search for v's nearest k, and nothing else.
func (v vectorSearch) alone() *jsontree.Node {
	if v.AcrossShards {
		return listing(object("knn", v.Body), v.k())
	}
	return listing(object("query", v.fromRoot(object(v.Type, v.Body))), v.k())
}

// replace makes v match those of the documents that pass its filter.
func (v vectorSearch) replace(ids []string) {
	filters := jsontree.NewArray(idsQuery(ids))
	if v.Nested == "" { // or the filter is about the parents
		filters.Items = append(filters.Items, v.option("filter").List()...)
	}
	pinned := object("constant_score", object("filter", object("bool", object("filter", filters))))
	v.search.Delete("min_score")
	switch {
	case !v.AcrossShards:
		*v.Node = *pinned
	case v.Section == "retriever":
		*v.Node = *object("standard", object("query", pinned))
	default: // the section's matches are added to the query's
		v.search.Set("query", object("bool", object("should", jsontree.NewArray(append(v.search.Get("query").List(), pinned)...))))
		v.search.Delete("knn")
		v.search.Delete("rank")
	}
}

// scoreTolerance allows for vectors that each segment quantises in its own way.
const scoreTolerance = 0.1

// compareNeighbours checks what no change of shards explains, and returns the neighbours that either side found.
func (t *trial) compareNeighbours(ctx context.Context, source, target vectorSearch) ([]string, error) {
	old, err := t.askSource(ctx, source.alone())
	if err != nil {
		return nil, err
	}
	moved, err := t.askTarget(ctx, target.alone())
	if err != nil {
		return nil, err
	}
	byScore, where := order{keys: 1}, "neighbours in "+source.field()
	before, after := byScore.hits(old.Node), byScore.hits(moved.Node)
	twins, shared := byID(after), 0
	for _, h := range before {
		if twin, ok := twins[h.id]; ok {
			if shared++; !near(h, twin) {
				t.differ("%s: %s scores %s on the source but %s on the target", where, h.id, h.key[0], twin.key[0])
			}
		}
	}
	switch {
	case len(before) > 0 && len(after) == 0 || len(before) == 0 && len(after) > 0:
		t.differ("%s", versus("the number of "+where, int64(len(before)), int64(len(after))))
	case shared == 0 && len(before) > 0 && !near(before[0], after[0]):
		t.differ("%s: the sides share none, and the nearest scores %s on the source but %s on the target", where, before[0].key[0], after[0].key[0])
	}
	t.remark("the target finds %s of the source's %s in %s; the rest of the search was compared on the same neighbours",
		words.Number(shared), words.Count(len(before), "nearest neighbour"), source.field())
	if a, b := old.side().Total, moved.side().Total; a != b && !source.AcrossShards {
		t.remark("k counts on each shard, so %s; totals and aggregations follow that", versus("the number of neighbours", a, b))
	}
	all := append(ids(before), ids(strangers(after, before))...)
	return all, t.compareHolders(ctx, source, target, all)
}

func near(a, b hit) bool {
	x, _ := strconv.ParseFloat(a.key[0].Text(), 64) // a score is a number
	y, _ := strconv.ParseFloat(b.key[0].Text(), 64)
	return math.Abs(x-y) <= scoreTolerance*max(math.Abs(x), math.Abs(y))
}

// compareHolders checks that the same ones of some documents have a vector on both sides.
func (t *trial) compareHolders(ctx context.Context, source, target vectorSearch, documents []string) error {
	holders := func(ask asker, v vectorSearch) ([]hit, error) {
		filters := jsontree.NewArray(idsQuery(documents), v.fromRoot(object("exists", object("field", jsontree.NewString(v.field())))))
		r, err := ask(ctx, listing(object("query", object("bool", object("filter", filters))), len(documents)))
		return order{}.hits(r.Node), err
	}
	before, err := holders(t.askSource, source)
	if err != nil {
		return err
	}
	after, err := holders(t.askTarget, target)
	if lost := strangers(before, after); err == nil && len(lost) > 0 {
		t.differ("the target has no vector in %s for %s", source.field(), words.List(ids(lost), 5))
	}
	return err
}

// comparePageLength catches a search that filled its page only because each of many shards gave k hits.
func (t *trial) comparePageLength(first *trial, v vectorSearch) {
	before, after := first.source.Get("hits", "hits").Len(), first.target.Get("hits", "hits").Len()
	wanted := integer(first.search.Body.Get("from"), 0) + integer(first.search.Body.Get("size"), 10)
	if after < before && !v.AcrossShards && v.k() < wanted {
		t.differ("%s, since k counts on each shard; raise k to %d", versus("the number of hits", int64(before), int64(after)), wanted)
	}
}

func integer(value *jsontree.Node, fallback int) int {
	if n, err := strconv.Atoi(value.Text()); err == nil {
		return n
	}
	return fallback
}

func object(key string, value *jsontree.Node) *jsontree.Node {
	return jsontree.NewObject().Set(key, value)
}

func idsQuery(ids []string) *jsontree.Node {
	values := jsontree.NewArray()
	for _, id := range ids {
		values.Items = append(values.Items, jsontree.NewString(id))
	}
	return object("ids", object("values", values))
}

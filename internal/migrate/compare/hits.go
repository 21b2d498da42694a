package compare

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/words"
)

// wholeSetLimit is the most matches that are listed in full when their order cannot be compared.
const wholeSetLimit = 1000

// hit is one document on a page, and the values that put it there.
type hit struct {
	id   string
	key  []*jsontree.Node
	node *jsontree.Node
	// score is the place of the score in key, or -1.
	score int
}

// order says which of a hit's sort values mean the same on both sides.
type order struct {
	keys    int  // the leading values that can be compared
	blurred bool // relevance decides the rest
	score   int  // the place of the score among the values, or -1
}

func (t *trial) orderOf(holder *jsontree.Node) order {
	var names []string
	for _, key := range holder.Get("sort").List() {
		if key.Is(jsontree.String) {
			names = append(names, key.Literal)
		}
		for name := range key.All() {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		names = []string{"_score"}
	}
	o := order{score: slices.Index(names, "_score")}
	for _, name := range names {
		if o.blurred = name == "_score" && t.byRelevance; o.blurred || name == "_doc" || name == "_shard_doc" {
			break
		}
		o.keys++
	}
	return o
}

func (o order) hits(holder *jsontree.Node) (page []hit) {
	for _, node := range holder.Get("hits", "hits").List() {
		key := node.Get("sort").List()
		if len(key) == 0 { // a sort on _score alone returns no sort values either
			key = []*jsontree.Node{node.Get("_score")}
		}
		page = append(page, hit{node.Get("_id").Text(), key[:min(o.keys, len(key))], node, o.score})
	}
	return page
}

// ranksAs reports whether two hits have the same sort values. A rewrite may add up a score in another order.
func (h hit) ranksAs(other hit) bool {
	for i, value := range h.key[:min(len(h.key), len(other.key))] {
		if !sameSortValue(value, other.key[i]) && (i != h.score || !sameScore(value, other.key[i])) {
			return false
		}
	}
	return len(h.key) == len(other.key)
}

func (h hit) spelledKey() string { return jsontree.NewArray(h.key...).String() }

func ids(page []hit) (all []string) {
	for _, h := range page {
		all = append(all, h.id)
	}
	return all
}

func byID(page []hit) map[string]hit {
	index := make(map[string]hit, len(page))
	for _, h := range page {
		index[h.id] = h
	}
	return index
}

// strangers are the hits of one page that the other lacks.
func strangers(page, other []hit) []hit {
	known := byID(other)
	return slices.DeleteFunc(slices.Clone(page), func(h hit) bool { _, ok := known[h.id]; return ok })
}

// comparePages checks that two pages have the same sort values in the same order, and that a document on
// both has the same values on both. Ties may then still have put different documents on them.
func (t *trial) comparePages(before, after []hit, where string) bool {
	if len(before) != len(after) {
		t.differ("%s", versus("the number of "+where, int64(len(before)), int64(len(after))))
		return false
	}
	moved := byID(after)
	for i, h := range before {
		if !h.ranksAs(after[i]) {
			t.differ("%s: number %d is %s with %s on the source but %s with %s on the target", where, i+1, h.id, h.spelledKey(), after[i].id, after[i].spelledKey())
			return false
		}
		twin, onBoth := moved[h.id]
		if !onBoth {
			continue
		}
		if !h.ranksAs(twin) {
			t.differ("%s: %s sorts by %s on the source but %s on the target", where, h.id, h.spelledKey(), twin.spelledKey())
			return false
		}
		for _, extra := range h.extras() {
			if !slices.Contains(twin.extras(), extra) {
				t.differ("%s: %s has %s on the source but not on the target", where, h.id, extra)
				return false
			}
		}
	}
	return true
}

// extras lists what the search found out about a hit: the named queries it matches, and how many inner
// hits it has. The source may list fewer, since a shard drops the names in a bool that cannot match there.
func (h hit) extras() (found []string) {
	for _, name := range h.node.Get("matched_queries").List() {
		found = append(found, "the matched query "+name.Text())
	}
	for name, hits := range h.node.Get("inner_hits").All() {
		found = append(found, fmt.Sprintf("%s inner hits in %s", hits.Get("hits", "total", "value").Text(), name))
	}
	return found
}

func (t *trial) compareHits(ctx context.Context) error {
	o := t.orderOf(t.search.Body)
	before, after := o.hits(t.source.Node), o.hits(t.target.Node)
	if !t.comparePages(before, after, "hits") {
		return nil
	}
	t.compareHighlights(before, after)
	// A tie at the edge of the page excuses a missing hit only if the other side has it, with the same values.
	if err := t.confirm(ctx, strangers(before, after), o, t.askTarget, t.rewritten.Body, "target"); err != nil {
		return err
	}
	if err := t.confirm(ctx, strangers(after, before), o, t.askSource, t.search.Body, "source"); err != nil {
		return err
	}
	if !o.blurred || len(t.differences) > 0 || len(before) == 0 {
		return nil
	}
	t.reranked = !slices.Equal(ids(before), ids(after)) && !t.differsOnlyInTies()
	return t.compareAllMatches(ctx)
}

// differsOnlyInTies reports whether the pages agree even when their scores are taken at face value.
func (t *trial) differsOnlyInTies() bool {
	var strict trial
	o := strict.orderOf(t.search.Body)
	return strict.comparePages(o.hits(t.source.Node), o.hits(t.target.Node), "hits")
}

type asker func(context.Context, *jsontree.Node) (reply, error)

// listing turns a search into one that only lists up to size matches.
func listing(body *jsontree.Node, size int) *jsontree.Node {
	body = body.Clone()
	for _, key := range strings.Fields("from search_after aggs aggregations collapse rescore highlight suggest profile explain script_fields stored_fields") {
		body.Delete(key)
	}
	return body.Set("size", jsontree.NewInt(int64(size))).Set("_source", jsontree.NewBool(false)).Set("track_total_hits", jsontree.NewBool(true))
}

// only narrows a search to some hits. As a post_filter, their ids leave the scores alone.
func only(body *jsontree.Node, wanted []hit) *jsontree.Node {
	filters := append(body.Get("post_filter").List(), idsQuery(ids(wanted)))
	return body.Set("post_filter", object("bool", object("filter", jsontree.NewArray(filters...))))
}

// confirm asks one side for the given hits of the other.
func (t *trial) confirm(ctx context.Context, wanted []hit, o order, ask asker, body *jsontree.Node, side string) error {
	if len(wanted) == 0 {
		return nil
	}
	r, err := ask(ctx, only(listing(body, len(wanted)), wanted))
	if err != nil {
		return err
	}
	found := byID(o.hits(r.Node))
	var absent []string
	for _, h := range wanted {
		if twin, ok := found[h.id]; !ok {
			absent = append(absent, h.id)
		} else if !h.ranksAs(twin) {
			t.differ("hits: %s sorts by %s on the %s, and by %s on the other side", h.id, twin.spelledKey(), side, h.spelledKey())
		}
	}
	t.reportAbsent(absent, side)
	return nil
}

func (t *trial) reportAbsent(absent []string, side string) {
	if len(absent) > 0 {
		t.differ("hits: the %s does not find %s", side, words.List(absent, 5))
	}
}

func (t *trial) compareAllMatches(ctx context.Context) error {
	total := int(t.source.side().Total)
	if total > wholeSetLimit {
		if t.reranked {
			t.remark("the totals are equal and each side finds the other's hits, but relevance orders them differently")
		}
		return nil
	}
	source, err := t.askSource(ctx, listing(t.search.Body, total))
	if err != nil {
		return err
	}
	target, err := t.askTarget(ctx, listing(t.rewritten.Body, total))
	if err != nil {
		return err
	}
	before, after := order{}.hits(source.Node), order{}.hits(target.Node)
	t.reportAbsent(ids(strangers(before, after)), "target")
	t.reportAbsent(ids(strangers(after, before)), "source")
	if len(t.differences) == 0 && t.reranked {
		t.remark("both sides find the same %s, but relevance orders them differently", words.Count(total, "document"))
	}
	return nil
}

// compareTopHits allows other documents only where a tie reaches the edge of the page.
func (t *trial) compareTopHits(definition, source, target *jsontree.Node, where string) {
	if a, b := (reply{source}).side().Total, (reply{target}).side().Total; a != b {
		t.differ("%s", versus("the total of "+where, a, b))
		return
	}
	o := t.orderOf(definition)
	before, after := o.hits(source), o.hits(target)
	if !t.comparePages(before, after, where) {
		return
	}
	cut := (reply{source}).side().Total > int64(len(before))
	for _, h := range strangers(before, after) {
		atEdge := h.ranksAs(before[len(before)-1]) || definition.Get("from") != nil && h.ranksAs(before[0])
		if !cut || !atEdge {
			t.differ("%s: the target does not find %s", where, h.id)
			return
		}
		t.reranked = t.reranked || o.blurred
	}
}

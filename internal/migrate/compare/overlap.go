package compare

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/query"
)

// DefaultMinOverlap is the percentage of a first page that must survive unless the user says otherwise.
const DefaultMinOverlap = 80

// resultWindow is the most hits that an index returns by default.
const resultWindow = 10_000

// Overlap is how much of the source's first page of hits is on the target's.
type Overlap struct {
	Hits int `json:"hits"` // on the source's page
	Kept int `json:"kept"` // on both pages
	// Tied counts the others that gave way to a hit which the source ranks exactly as high.
	Tied int `json:"tied"`
	// Percent is the share of Kept and Tied, rounded down.
	Percent int `json:"percent"`
}

// judgeFirstPage sets the result's overlap, and makes too small a one a difference.
func (t *trial) judgeFirstPage(ctx context.Context, result *Comparison) error {
	if t.source.Get("hits", "hits").Len() == 0 {
		return nil
	}
	byRelevance := t.orderOf(t.search.Body).blurred
	if byRelevance && isShuffled(t.search.Body) {
		result.Remarks = append(result.Remarks, "random_score gives other scores on other shards, so the first pages are not compared")
		return nil
	}
	seen, err := t.overlap(ctx)
	if result.Overlap = &seen; err != nil || !byRelevance || seen.Percent >= t.MinOverlap || len(result.Differences) > 0 {
		return err
	}
	pooled := *t
	pooled.pooled, pooled.source, pooled.target = true, reply{}, reply{}
	fair, err := pooled.overlap(ctx)
	if err != nil {
		return err
	}
	switch {
	case fair.Percent >= t.MinOverlap:
		result.Remarks = append(result.Remarks, fmt.Sprintf("the cause is the change of shards, as each weighs terms by its own documents: "+
			"with term statistics pooled over all shards on both sides, %d%% stay", fair.Percent))
	case t.rewritten.ReweighsAll:
		result.Remarks = append(result.Remarks, "it ranks by all attributes, which share their term statistics in the new shape; "+
			"to rank as before, list the fields that matter in the search, and plan again with -q")
	case len(t.rewritten.Reweighed) > 0:
		result.Remarks = append(result.Remarks, "attributes share their term statistics in the new shape; to rank as before, "+t.rewritten.Reweighed.Advice())
	}
	result.onlyFirstPage = true
	result.Differences = []string{fmt.Sprintf("only %d of the %d hits on the first page stay on it, or %d%%, and --min-overlap is %d%%",
		seen.Kept+seen.Tied, seen.Hits, seen.Percent, t.MinOverlap)}
	return nil
}

func isShuffled(body *jsontree.Node) bool {
	return slices.ContainsFunc(query.Walk(body).Clauses, func(c *query.Clause) bool { return !c.Filter && drawsAtRandom(c) })
}

func drawsAtRandom(c *query.Clause) bool {
	return c.Type == "function_score" && strings.Contains(c.Body.String(), `"random_score"`)
}

// overlap asks for the first pages, unless the trial has them already.
func (t *trial) overlap(ctx context.Context) (o Overlap, err error) {
	source, target := t.source, t.target
	if source.Node == nil || integer(t.search.Body.Get("from"), 0) > 0 || t.search.Body.Get("search_after") != nil {
		if source, err = t.askSource(ctx, firstPage(t.search.Body)); err != nil {
			return o, err
		}
		if target, err = t.askTarget(ctx, firstPage(t.rewritten.Body)); err != nil {
			return o, err
		}
	}
	atFaceValue := new(trial).orderOf(t.search.Body)
	before, after := atFaceValue.hits(source.Node), atFaceValue.hits(target.Node)
	lost, gained := strangers(before, after), strangers(after, before)
	o = Overlap{Hits: len(before), Kept: len(before) - len(lost)}
	if len(lost) > 0 && len(gained) > 0 {
		// Only the source can say what ties: a target that gave every hit the same score would excuse anything.
		// It ranks both sets in one answer, as the next may come from a replica with other statistics.
		both := slices.Concat(lost, gained)
		body := only(firstPage(t.search.Body), both).Set("size", jsontree.NewInt(int64(min(len(both), resultWindow))))
		body.Delete("collapse")
		answer, err := t.askSource(ctx, body)
		if err != nil {
			return o, err
		}
		ranked := atFaceValue.hits(answer.Node)
		o.Tied = countTies(strangers(ranked, gained), strangers(ranked, lost))
	}
	o.Percent = 100
	if o.Hits > 0 {
		o.Percent = 100 * (o.Kept + o.Tied) / o.Hits
	}
	return o, nil
}

// firstPage is a search for nothing but its first hits.
func firstPage(body *jsontree.Node) *jsontree.Node {
	page := listing(body, integer(body.Get("size"), 10))
	for _, key := range []string{"collapse", "rescore"} {
		if value := body.Get(key); value != nil {
			page.Set(key, value)
		}
	}
	return page
}

// countTies pairs lost hits with gained ones that rank the same.
func countTies(lost, gained []hit) (pairs int) {
	for _, h := range lost {
		if at := slices.IndexFunc(gained, h.ranksAs); at >= 0 {
			gained, pairs = slices.Delete(gained, at, at+1), pairs+1
		}
	}
	return pairs
}

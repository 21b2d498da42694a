// Package compare runs searches on a migration's source and their rewrites on its target, and says
// whether the answers agree and how long each took. It only ever searches.
package compare

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/rewrite"
	"esctl/internal/migrate/searches"
	"esctl/internal/query"
	"esctl/internal/searchfile"
)

// Outcome is how a search and its rewrite compare.
type Outcome string

// The outcomes.
const (
	Same        Outcome = "same"
	Reranked    Outcome = "reranked"    // the same matches and enough of the first page, in another order of relevance
	Approximate Outcome = "approximate" // the same, but for the neighbours or samples that other shards pick
	Narrowed    Outcome = "narrowed"    // different, only because conditions now apply to the same element
	Different   Outcome = "different"   // or the rewrite fails where the original works
	Refused     Outcome = "refused"     // it cannot be rewritten
	Failed      Outcome = "failed"      // there is no whole answer to compare
)

// Agrees reports whether the answers were shown to agree.
func (o Outcome) Agrees() bool { return o == Same || o == Reranked || o == Approximate }

// Differs reports whether the answers were shown to differ.
func (o Outcome) Differs() bool { return o == Different || o == Narrowed }

// Comparison is the result for one search.
type Comparison struct {
	Name        string         `json:"name"`
	Outcome     Outcome        `json:"outcome"`
	Differences []string       `json:"differences"`
	Error       string         `json:"error,omitzero"`
	Remarks     []string       `json:"remarks"`
	Notes       []rewrite.Note `json:"notes"`
	Source      Side           `json:"source"`
	Target      Side           `json:"target"`
	Overlap     *Overlap       `json:"overlap,omitzero"` // nil if the search has no hits to rank
	Merged      bool           `json:"merged,omitzero"`  // the target's answer was put together from two aggregations
	Speedup     float64        `json:"speedup,omitzero"`

	onlyFirstPage bool // the answers differ in nothing but how much of the first page stays
}

// Side is how the source or the target answered.
type Side struct {
	Total        int64   `json:"total"`
	Shards       int     `json:"shards"` // visited, so without those that were skipped
	MedianMillis float64 `json:"median_ms,omitzero"`
}

// Comparer compares searches between two sets of indices.
type Comparer struct {
	cluster.Ends
	Source, Target string
	Rewriter       *rewrite.Rewriter
	MinOverlap     int // the percentage of a first page that must survive
}

// Compare runs one search on both sides. Its error means that no search could be compared; the trouble
// of this one alone is an outcome.
func (c Comparer) Compare(ctx context.Context, s searchfile.Search) (Comparison, error) {
	result := Comparison{Name: s.Name()}
	rewritten, err := searches.Rewrite(s, c.Rewriter)
	if err != nil {
		result.Outcome, result.Error = Refused, err.Error()
		return result, nil //nolint:nilerr // it is this search's outcome
	}
	result.Notes = rewritten.Notes
	err = c.judge(ctx, s, rewritten.Result, &result)
	reply, isReply := errors.AsType[*cluster.Error](err)
	_, isPartial := errors.AsType[partialError](err)
	switch {
	case err == nil:
	case !isPartial && (!isReply || reply.Status == 401 || reply.Status == 403 || reply.Status == 404):
		return result, err
	case errors.Is(err, errRewrite) && isReply && !cluster.IsTransient(err):
		result.Outcome, result.Differences = Different, []string{err.Error()}
	default:
		result.Outcome, result.Error = Failed, err.Error()
	}
	return result, nil
}

func (c Comparer) judge(ctx context.Context, s searchfile.Search, rewritten rewrite.Result, result *Comparison) error {
	t := c.newTrial(s, rewritten)
	if err := t.run(ctx); err != nil {
		return err
	}
	if len(t.differences) > 0 && t.source.isApproximate() {
		t = c.newTrial(s, rewritten)
		t.exactTerms = true
		if err := t.run(ctx); err != nil {
			return err
		}
		t.remark("the old shards each return only their top terms, so their counts are approximate; both sides were asked again for exact ones")
	}
	result.Source, result.Target = t.source.side(), t.target.side()
	asWritten, picked := t, len(t.differences) > 0 && picksByShard(s.Body)
	if picked {
		var err error
		if t, err = t.withSamePicks(ctx); err != nil {
			return err
		}
	}
	result.Differences, result.Remarks = t.differences, t.remarks
	if result.Merged = rewritten.NeedsMerging(); result.Merged {
		result.Remarks = append(result.Remarks, "esctl merged an added aggregation into the target's answer first, and the client must too; migrate rewrite says how")
	}
	if err := asWritten.judgeFirstPage(ctx, result); err != nil {
		return err
	}
	switch {
	case len(result.Differences) > 0:
		result.Outcome = Different
	case picked:
		result.Outcome = Approximate
	case t.reranked:
		result.Outcome = Reranked
	default:
		result.Outcome = Same
	}
	if result.Outcome != Different || !rewritten.SameElement {
		return nil
	}
	loose, err := c.Rewriter.AnyElement().Search(s.Body)
	if err != nil {
		result.Remarks = append(result.Remarks, "the difference may be the one made on purpose: a clause's terms must now be in the same element")
		return nil //nolint:nilerr // no rewrite keeps the old meaning, so none can show that
	}
	var unchanged Comparison
	if err := c.judge(ctx, s, loose, &unchanged); err != nil {
		return err
	}
	if unchanged.Outcome.Agrees() {
		result.Outcome = Narrowed
	}
	return nil
}

// trial is one asking of both sides.
type trial struct {
	Comparer
	search    searchfile.Search
	rewritten rewrite.Result
	// byRelevance is set if scores depend on term statistics, which differ from shard to shard and so
	// cannot survive a move to other shards.
	byRelevance bool
	exactTerms  bool
	pooled      bool // every shard scores with the term statistics of all

	source, target reply
	differences    []string
	remarks        []string
	reranked       bool
}

func (c Comparer) newTrial(s searchfile.Search, rewritten rewrite.Result) *trial {
	return &trial{
		Comparer: c, search: s, rewritten: rewritten, byRelevance: rewritten.Rescored || scoresByRelevance(s.Body),
		pooled: s.Header.Get("search_type").Text() == pooledSearch,
	}
}

func scoresByRelevance(body *jsontree.Node) bool {
	fixed := strings.Fields(`bool dis_max boosting constant_score function_score script_score nested match_all match_none ids
		terms range exists prefix wildcard regexp script geo_distance geo_bounding_box geo_polygon geo_shape`)
	return body.Get("rescore") != nil || slices.ContainsFunc(query.Walk(body).Clauses, func(c *query.Clause) bool {
		return !c.Filter && (!slices.Contains(fixed, c.Type) || drawsAtRandom(c) || onBoolean(c))
	})
}

// onBoolean spots terms and range clauses on a boolean, which the engines turn into a scored term.
func onBoolean(c *query.Clause) bool {
	if len(c.Fields) != 1 {
		return false
	}
	options := c.Fields[0].Options
	values := slices.Clone(options.List())
	for _, bound := range strings.Fields("gt gte lt lte from to") {
		values = append(values, options.Get(bound))
	}
	return slices.ContainsFunc(values, func(value *jsontree.Node) bool { return value.Text() == "true" || value.Text() == "false" })
}

const maxDifferences = 5

func (t *trial) differ(format string, args ...any) {
	if len(t.differences) < maxDifferences {
		t.differences = append(t.differences, fmt.Sprintf(format, args...))
	}
}

func (t *trial) remark(format string, args ...any) {
	t.remarks = append(t.remarks, fmt.Sprintf(format, args...))
}

func (t *trial) run(ctx context.Context) (err error) {
	if t.source, err = t.askSource(ctx, t.exact(t.search.Body)); err != nil {
		return err
	}
	if t.target, err = t.askTarget(ctx, t.exact(t.rewritten.Body)); err != nil {
		return err
	}
	if failure := t.source.failure(); failure != "" {
		t.remark("the original fails on some shards, so its answer lacks their documents: %s", failure)
	}
	if t.search.Body.Get("suggest") != nil {
		t.remark("suggestions are not compared")
	}
	before, after := t.source.side().Total, t.target.side().Total
	if before != after {
		t.differ("%s", versus("the total", before, after))
	} else if before == 0 {
		t.remark("it matches nothing on either side, which proves little")
	}
	if err := t.compareHits(ctx); err != nil {
		return err
	}
	known := len(t.differences)
	t.compareAggregations(t.search.Body, t.source.Get("aggregations"), t.target.Get("aggregations"), "")
	if len(t.differences) > known && slices.ContainsFunc(query.Walk(t.search.Body).Aggregations, tripsOnUnmapped) {
		t.remark("the source may be the one that is wrong: OpenSearch miscounts buckets around a min or missing aggregation " +
			"on a field that one of the indices does not map")
	}
	return nil
}

// tripsOnUnmapped spots two faults of OpenSearch 2.19 and 3.5 in an index that lacks the field: a min
// empties the buckets above it, and the buckets below a missing are mixed up.
func tripsOnUnmapped(a *query.Aggregation) bool {
	return a.Parent != nil && (a.Type == "min" || a.Type == "missing" && definitions(a.Node) != nil)
}

// exactShardSize is how many terms each shard is asked for when approximate counts will not do.
const exactShardSize = 10_000

// exact makes a search count every match. Without that, totals stop at 10,000 and would hide a difference.
func (t *trial) exact(body *jsontree.Node) *jsontree.Node {
	body = body.Clone().Set("track_total_hits", jsontree.NewBool(true))
	body.Delete("profile")
	for _, a := range query.Walk(body).Aggregations {
		if t.exactTerms && (a.Type == "terms" || a.Type == "multi_terms") {
			a.Body.Set("shard_size", jsontree.NewInt(exactShardSize))
		}
	}
	return body
}

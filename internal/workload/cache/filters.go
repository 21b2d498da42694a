package cache

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/query"
	"esctl/internal/words"
)

// smallestCachedSegment is the fewest documents in a segment that Lucene caches filters for.
const smallestCachedSegment = 10_000

// QueryVerdict is about the query cache, which keeps the documents that match a filter, for each segment.
type QueryVerdict struct {
	Predicted Answer   `json:"predicted"`
	Reason    string   `json:"reason,omitzero"` // why no filter is cached
	Filters   []Filter `json:"filters"`
	Trial
}

// Filter is one clause that is not scored.
type Filter struct {
	Path      string `json:"path"`
	Cacheable Answer `json:"cacheable"`
	Why       string `json:"why"`
}

func judgeFilters(body *jsontree.Node, facts Facts) QueryVerdict {
	outline := query.Walk(body)
	verdict := QueryVerdict{Predicted: No}
	scored := needsScores(body, outline)
	spoiled := map[*query.Clause]bool{} // holds a clause that is never cached, or never repeats
	children := map[*query.Clause]int{}
	for _, clause := range slices.Backward(outline.Clauses) {
		children[clause.Parent]++
		answer, why, spoils := judgeFilter(clause, children[clause], spoiled[clause], facts)
		spoiled[clause.Parent] = spoiled[clause.Parent] || spoils
		switch {
		case why == "":
			continue
		case answer == Yes && clause.Parent == nil && children[clause] == 0:
			answer, why = Depends, "on its own, it may be answered without the cache"
		case clause.Filter || !scored:
		case answer != Yes || children[clause] > 0 || strings.HasPrefix(clause.Type, "match"):
			continue
		case clause.Type == "range" || clause.Type == "term":
			answer, why = No, "it is scored; move it to a bool's filter"
		default:
			answer, why = Depends, "it is scored; move it to a bool's filter to be sure"
		}
		verdict.Filters = append(verdict.Filters, Filter{clause.Path.String(), answer, why})
		if verdict.Predicted != Yes && answer != No {
			verdict.Predicted = answer
		}
	}
	slices.Reverse(verdict.Filters)

	switch {
	case body.Get("profile").Text() == "true":
		verdict.Reason = "a profiled search bypasses it"
	case facts.Indices > 0 && len(facts.QueryOff) == facts.Indices:
		verdict.Reason = "it is off on " + words.List(facts.QueryOff, 3)
	case facts.LargestShard > 0 && facts.LargestShard < smallestCachedSegment:
		verdict.Reason = fmt.Sprintf("it skips segments under 10,000 documents, and the largest shard has %s", words.Number(facts.LargestShard))
	case verdict.Predicted == No:
		verdict.Reason = "the search has no filter that can be cached"
	default:
		return verdict
	}
	verdict.Predicted = No
	return verdict
}

func needsScores(body *jsontree.Node, outline query.Outline) bool {
	byScore := slices.ContainsFunc(outline.Sorts, func(sort *query.Sort) bool { return sort.Type == "_score" })
	return body.Get("min_score") != nil || body.Get("track_scores").Text() == "true" ||
		body.Get("size").Text() != "0" && (byScore || len(body.Get("sort").List()) == 0)
}

// judgeFilter follows Lucene's UsageTrackingQueryCachingPolicy. A clause that only wraps another has no why.
func judgeFilter(clause *query.Clause, children int, spoiled bool, facts Facts) (answer Answer, why string, spoils bool) {
	unrounded := slices.ContainsFunc(relativeDates(&clause.Part, facts), func(date *jsontree.Node) bool { return !strings.Contains(date.Literal, "/") })
	switch {
	case unrounded:
		return No, "now is not rounded, so it never repeats; add /m or /h", true
	case clause.Type == "script" || clause.Type == "script_score" || clause.Type == "function_score":
		return No, "scripts and score functions are not cached", true
	case spoiled || children == 1 && clause.Type != "nested":
		return No, "", spoiled
	case clause.Type == "bool" && children == 0 || clause.Type == "exists" || clause.Type == "match_all" || clause.Type == "match_none" || isOneTerm(clause, facts):
		return No, "it is so cheap that it is never cached", false
	}
	return Yes, "after 2 to 5 recent uses", false
}

// isOneTerm reports whether a clause looks up a single term. Numbers and dates are looked up as ranges.
func isOneTerm(clause *query.Clause, facts Facts) bool {
	if len(clause.Fields) != 1 || facts.hasType(clause.Fields[0].Name, "long", "integer", "short", "byte", "double", "float",
		"half_float", "scaled_float", "unsigned_long", "date", "date_nanos", "ip") {
		return false
	}
	field := clause.Fields[0]
	isMatch := clause.Type == "match" || clause.Type == "match_phrase"
	oneWord := len(strings.Fields(cmp.Or(field.Options.Get("query"), field.Options).Text())) == 1
	return clause.Type == "term" || isMatch && (oneWord || facts.hasType(field.Name, "keyword"))
}

package analyzers

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/query"
	"esctl/internal/words"
)

func filterInScoringContext() Rule[Search] {
	return searchRule(Doc{
		Name: "filter-in-scoring-context", Severity: Warning,
		Summary: "A yes-or-no clause is under must instead of filter",
		Why:     "Clauses under filter match the same documents, but are not scored and can be served from the query cache.",
		Details: "Fires for term, terms, range, exists, ids, prefix and geo clauses without a boost under a scored bool's must. " +
			"Moving them changes _score, so the rule does not fire with min_score and inside function_score, script_score and boosting. " +
			"It is only a note when the search needs no scores.",
	}, func(a *advice) {
		var parents []*query.Clause
		filters := map[*query.Clause][]*query.Clause{}
		for _, clause := range a.Clauses {
			if clause.Role == "must" && !clause.Filter && isYesOrNo(clause) && !a.dependsOnScore(clause) {
				if filters[clause.Parent] == nil {
					parents = append(parents, clause.Parent)
				}
				filters[clause.Parent] = append(filters[clause.Parent], clause)
			}
		}
		severity := Warning
		if !a.needsScores() {
			severity = Info
		}
		for _, parent := range parents {
			var names []string
			for _, clause := range filters[parent] {
				names = append(names, clauseName(clause))
			}
			a.report(&filters[parent][0].Part, Finding{
				Severity: severity,
				Message:  fmt.Sprintf("must holds %s: %s.", words.Count(len(names), "yes-or-no clause"), words.List(names, 4)),
				Fix:      replacement("Move them from must to filter. The same documents match, but these no longer add to _score", movedToFilter(parent.Body, filters[parent])),
			})
		}
	})
}

func isYesOrNo(clause *query.Clause) bool {
	switch clause.Type {
	case "term", "terms", "range", "exists", "ids", "prefix", "geo_distance", "geo_bounding_box", "geo_polygon", "geo_shape":
		boosted := func(field query.Field) bool { return field.Options.Get("boost") != nil }
		return clause.Body.Get("boost") == nil && !slices.ContainsFunc(clause.Fields, boosted)
	}
	return false
}

// dependsOnScore reports whether the clause's score is held against a threshold or multiplied. A
// bool of only filters scores 0, which would drop every hit or rank them all alike.
func (a *advice) dependsOnScore(clause *query.Clause) bool {
	for ; clause != nil; clause = clause.Parent {
		if clause.Type == "function_score" || clause.Type == "script_score" || clause.Type == "boosting" {
			return true
		}
	}
	return a.Body.Get("min_score") != nil
}

func clauseName(clause *query.Clause) string {
	if len(clause.Fields) == 0 {
		return clause.Type
	}
	return fmt.Sprintf("%s on %q", clause.Type, clause.Fields[0].Name)
}

func (a *advice) needsScores() bool {
	byScore := func(sort *query.Sort) bool { return sort.Type == "_score" }
	unsorted := len(a.Body.Get("sort").List()) == 0
	return a.Body.Get("size").Text() != "0" && (unsorted || slices.ContainsFunc(a.Sorts, byScore)) || a.Body.Get("track_scores").Text() == "true"
}

func movedToFilter(boolean *jsontree.Node, clauses []*query.Clause) *jsontree.Node {
	moved := map[*jsontree.Node]bool{}
	filter := slices.Clone(boolean.Get("filter").List())
	for _, clause := range clauses {
		moved[clause.Node] = true
		filter = append(filter, clause.Node)
	}
	must := slices.DeleteFunc(slices.Clone(boolean.Get("must").List()), func(n *jsontree.Node) bool { return moved[n] })

	fixed := &jsontree.Node{Kind: jsontree.Object, Members: slices.Clone(boolean.Members)}
	fixed.Set("must", jsontree.NewArray(must...)).Set("filter", jsontree.NewArray(filter...))
	if len(must) == 0 {
		fixed.Delete("must")
	}
	return wrapped(fixed, "bool")
}

func aggregationWithHits() Rule[Search] {
	return searchRule(Doc{
		Name: "aggregation-without-size-0", Severity: Warning,
		Summary: "A search with aggregations also fetches hits",
		Why:     "By default the request cache keeps only searches with size 0, so these aggregations are computed every time.",
		Details: "A warning when size is left at its default of 10 with no sort or paging, and a note when the hits look wanted. " +
			"Then ask for hits and aggregations in two searches of one _msearch, so that paging reuses the cached aggregations.",
	}, func(a *advice) {
		key := "aggs"
		if a.Body.Get(key) == nil {
			key = "aggregations"
		}
		size := a.Body.Get("size")
		if len(a.Aggregations) == 0 || size.Text() == "0" {
			return
		}
		finding := Finding{
			Message: fmt.Sprintf("It computes %s and fetches %s hits.", words.Count(len(a.Aggregations), "aggregation"), cmp.Or(size.Text(), "10")),
			Fix:     "# If the hits are not used, add:\n\"size\": 0",
		}
		if cmp.Or(size, a.Body.Get("sort"), a.Body.Get("from")) != nil {
			finding.Severity = Info
			finding.Fix = "# Send the aggregations as a search of their own, with:\n\"size\": 0"
		}
		a.reportKey(key, finding)
	})
}

func unroundedNow() Rule[Search] {
	const unrounded = `now(?:[+-]\d*[yMwdhHms])*`
	whole := regexp.MustCompile(`^` + unrounded + `$`)
	inText := regexp.MustCompile(`(?:[\[{<>=]|TO )(` + unrounded + `)(?:[\]})\s]|$)`)
	return searchRule(Doc{
		Name: "now-defeats-cache", Severity: Warning,
		Summary: "A date is relative to now, without rounding",
		Why:     "The bound changes every millisecond, so neither the query cache nor the request cache can reuse a result.",
		Details: "Rounding, as in now-1h/m, lets the query cache reuse the filter. The request cache refuses most searches " +
			"that mention now at all; for that, compute the rounded dates in the client.",
	}, func(a *advice) {
		for _, part := range a.Parts() {
			var dates []string
			switch part.Type {
			case "range", "date_range", "date_histogram", "distance_feature":
				if len(part.Fields) == 1 && a.mappedAs(part.Fields[0].Name, "keyword", "text") == nil {
					dates = matchingStrings(part.Body, whole, 3)
				}
			case "query_string":
				for _, match := range inText.FindAllStringSubmatch(part.Body.Get("query").Text(), 4) {
					dates = append(dates, match[1])
				}
			}
			if len(dates) > 0 {
				a.report(part, Finding{
					Message: fmt.Sprintf("It uses %s, unrounded.", words.List(dates, 3)),
					Fix:     fmt.Sprintf("# Round to the minute, or as coarsely as you can. The bound moves by up to that much:\n\"%s/m\"", strings.Join(dates[:min(len(dates), 3)], "/m\"\n\"")),
				})
			}
		}
	})
}

// matchingStrings lists the values that match pattern, down to depth levels below node.
func matchingStrings(node *jsontree.Node, pattern *regexp.Regexp, depth int) (found []string) {
	if pattern.MatchString(node.Text()) {
		return []string{node.Text()}
	}
	if node == nil || depth == 0 {
		return nil
	}
	for _, item := range node.Items {
		found = append(found, matchingStrings(item, pattern, depth-1)...)
	}
	for key, value := range node.All() {
		if key != "key" && key != "field" && key != "_name" {
			found = append(found, matchingStrings(value, pattern, depth-1)...)
		}
	}
	return found
}

package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/query"
)

// stableClauses ask only what a document itself holds. Any other, such as one that the engines add, is refused.
var stableClauses = strings.Fields(`bool constant_score dis_max boosting nested match_all match_none ids parent_id exists term terms range prefix
	wildcard regexp match match_phrase multi_match query_string simple_query_string geo_bounding_box geo_distance geo_polygon geo_shape`)

var (
	dateMath  = regexp.MustCompile(`^now($|[-+/])`)
	nowInText = regexp.MustCompile(`\bnow\b`)
)

// checkStable refuses a filter whose answer for a document can change without a write to it, as esctl follows only writes.
// Without mappings it refuses what no mapping could make stable.
func checkStable(where, mappings *jsontree.Node) error {
	for _, clause := range query.Walk(jsontree.NewObject().Set("query", where)).Clauses {
		if cause := instability(clause, mappings); cause != "" {
			return fmt.Errorf("the filter can match other documents with no write, because %s %s; select by values that the documents hold, "+
				"such as a fixed date or a list of ids, with --where FILE and --alias NAME", strings.TrimPrefix(clause.Path.String(), "query."), cause)
		}
	}
	return nil
}

func instability(clause *query.Clause, mappings *jsontree.Node) string {
	if !slices.Contains(stableClauses, clause.Type) {
		return "may depend on a script, the time or other documents"
	}
	given := clause.Body
	for _, field := range clause.Fields {
		definition := mapping.Resolve(mappings, field.Name).Definition
		kind := definition.Get("type").Text()
		switch {
		case field.Name == "_index" || field.Name == "_tier":
			return "asks where a document is stored"
		case readsComputed(mappings, field.Name):
			return "reads " + field.Name + ", which a script computes"
		case clause.Type == "terms" && field.Options.Is(jsontree.Object) || field.Options.Get("indexed_shape") != nil:
			return "looks its values up in another document"
		case (strings.HasPrefix(kind, "date") || clause.Type == "range" && mappings != nil && definition == nil) && anyText(field.Options, dateMath):
			return "depends on the time"
		}
		given = cmp.Or(field.Options, given)
	}
	text := given.Get("query").Text()
	switch typed := strings.HasSuffix(clause.Type, "query_string"); {
	case (typed || clause.Type == "multi_match") && nowInText.MatchString(text):
		return "may depend on the time"
	case typed && slices.ContainsFunc(computedFields(mappings), func(name string) bool { return strings.Contains(text, name) }):
		return "may read a field that a script computes"
	case typed && strings.Contains(text, "~"), given.Get("fuzziness") != nil, strings.HasPrefix(given.Get("rewrite").Text(), "top_terms"),
		strings.HasSuffix(given.Get("type").Text(), "phrase_prefix"):
		return "expands to the terms that other documents have"
	}
	return ""
}

func computedFields(mappings *jsontree.Node) (names []string) {
	for _, section := range []string{"runtime", "derived"} {
		for name, definition := range mappings.Get(section).All() {
			if definition.Get("script") != nil || definition.Get("type").Text() == "lookup" {
				names = append(names, name)
			}
		}
	}
	return names
}

func readsComputed(mappings *jsontree.Node, field string) bool {
	return slices.ContainsFunc(computedFields(mappings), func(name string) bool { return mapping.Match(field, name) || mapping.IsBelow(field, name) })
}

// anyText reports whether any string in a tree matches.
func anyText(node *jsontree.Node, pattern *regexp.Regexp) bool {
	if node == nil || node.Is(jsontree.String) {
		return pattern.MatchString(node.Text())
	}
	return slices.ContainsFunc(node.Items, func(item *jsontree.Node) bool { return anyText(item, pattern) }) ||
		slices.ContainsFunc(node.Members, func(m jsontree.Member) bool { return anyText(m.Value, pattern) })
}

package rewrite

import (
	"maps"
	"slices"
	"strings"

	"esctl/internal/mapping"
	"esctl/internal/query"
	"esctl/internal/querystring"
	"esctl/internal/reshape"
)

// checkRedefined looks at each use of a field that is indexed differently and has no stand-in. It refuses a use that
// the new type cannot serve. Any other gets the answer that the change was made for, and a note.
func (j *job) checkRedefined(outline query.Outline) {
	for _, c := range outline.Clauses {
		if path := j.Shape.Renamed(c.Body.Get("path").Text()); c.Type == "nested" && j.Redefined[path].Was == "nested" {
			j.refuse(siteOf(&c.Part), "%s is no longer nested; search its fields without a nested query", path)
		}
		for _, use := range j.usesOf(c) {
			j.checkUses(&use, clauseNeeds)
		}
	}
	for _, a := range outline.Aggregations {
		if path := j.Shape.Renamed(a.Body.Get("path").Text()); a.Type == "nested" && j.Redefined[path].Was == "nested" {
			j.refuse(siteOf(&a.Part), "%s is no longer nested; aggregate its fields without a nested aggregation", path)
		}
		j.checkUses(&a.Part, aggregationNeeds)
	}
	for _, s := range outline.Sorts {
		j.checkUses(&s.Part, func(_, typeName string) bool { return hasDocValues(typeName) })
	}
}

// termClauses are the clauses that the terms of a query string amount to, where not every type can serve them.
var termClauses = map[querystring.Kind]string{
	querystring.Prefix: "prefix", querystring.Wildcard: "wildcard", querystring.Regexp: "regexp", querystring.Fuzzy: "fuzzy",
}

// usesOf takes in the fields that a clause does not list: the default ones, and those in the text of a query string.
func (j *job) usesOf(c *query.Clause) (uses []query.Part) {
	add := func(clause string, names ...string) {
		use := query.Part{Type: clause, Path: c.Path, Pos: c.Pos}
		for _, spelled := range names {
			name, _, _ := strings.Cut(spelled, "^")
			use.Fields = append(use.Fields, query.Field{Name: name})
		}
		uses = append(uses, use)
	}
	switch c.Type {
	case "multi_match", "simple_query_string":
		add(c.Type, j.searchedFields(c.Body)...)
	case "query_string":
		q := queryString{job: j, clause: c, defaults: j.searchedFields(c.Body)}
		root, _ := q.parse() // the server refuses one that cannot be read
		for n := range root.Terms() {
			if !n.TestsExistence() && n.Source != "*" {
				add(termClauses[n.Kind], q.fieldsOf(n)...)
			}
		}
	default:
		uses = append(uses, c.Part)
	}
	return uses
}

func (j *job) checkUses(part *query.Part, works func(use, typeName string) bool) {
	for _, field := range part.Fields {
		for _, path := range slices.Sorted(maps.Keys(j.Redefined)) {
			change := j.Redefined[path]
			if around := j.Redefined[change.StandIn].Now; isFlattened(around) {
				change.Now, change.StandIn = around, "" // a key serves less than the keyword that it stands in for
			}
			switch {
			case !mapping.Match(j.Shape.Renamed(field.Name), path), change.Now == "", change.StandIn != "" && !isPattern(field.Name):
			case change.Was == change.Now:
				j.note(Answer, siteOf(part), "%s has a new definition, so other documents may match", path)
			case works(part.Type, change.Now) || isPattern(field.Name):
				j.note(Answer, siteOf(part), "%s was %s and is now %s, so it may match, sort or show its values differently", path, change.Was, change.Now)
			default:
				j.refuse(siteOf(part), "%s was %s and is now %s, which cannot serve this; give it a multi-field of the old type with --mapping", path, change.Was, change.Now)
			}
		}
	}
}

func hasDocValues(typeName string) bool {
	return !slices.Contains([]string{"text", "match_only_text", "search_as_you_type", "object", "nested", "flat_object"}, typeName)
}

func isFlattened(typeName string) bool { return typeName == "flattened" || typeName == "flat_object" }

func clauseNeeds(clause, typeName string) bool {
	switch {
	case slices.Contains([]string{"match_phrase_prefix", "intervals", "span_term"}, clause):
		return !hasDocValues(typeName) && !isFlattened(typeName)
	case slices.Contains([]string{"prefix", "wildcard", "regexp", "fuzzy", "match_bool_prefix"}, clause):
		return reshape.KindOf(typeName) == reshape.Text || clause == "prefix" && isFlattened(typeName)
	case clause == "function_score" || clause == "distance_feature":
		return reshape.KindOf(typeName) != reshape.Text
	}
	return true
}

func aggregationNeeds(aggregation, typeName string) bool {
	anyValues := strings.Fields("terms multi_terms rare_terms significant_terms cardinality value_count missing composite top_metrics diversified_sampler")
	return aggregation == "significant_text" ||
		hasDocValues(typeName) && (reshape.KindOf(typeName) != reshape.Text && !isFlattened(typeName) || slices.Contains(anyValues, aggregation))
}

// noteEdit says what the edit does to every search, whichever fields it names.
func (j *job) noteEdit(outline query.Outline) {
	if j.Shape.JQ != "" {
		j.note(Answer, site{path: "query"}, "documents pass through a jq program, and esctl cannot tell which fields or values that changes; "+
			"nothing here is rewritten for it, so check the answer with esctl migrate compare")
	}
	analysed := func(c *query.Clause) bool {
		return strings.Contains(c.Type, "match") && len(c.Fields) > 0 || strings.HasSuffix(c.Type, "query_string")
	}
	if strings.Contains(j.Shape.Settings.String(), `"index.analysis.`) && slices.ContainsFunc(outline.Clauses, analysed) {
		j.note(Answer, site{path: "query"}, "the plan redefines analyzers, so text may match other documents")
	}
	if j.Body.Get("size").Text() == "0" {
		return
	}
	for _, from := range j.Shape.OldNames() {
		j.note(Response, site{path: "_source"}, "in hits, %s is now called %s", from, j.Shape.Rename[from])
	}
	for _, path := range slices.Sorted(maps.Keys(j.Shape.Convert)) {
		if change := j.Redefined[path]; reshape.KindOf(change.Now) != reshape.Parsed && reshape.KindOf(change.Now) != reshape.KindOf(change.Was) {
			j.note(Response, site{path: "_source"}, "in hits, the values of %s are now written as %s values", path, change.Now)
		}
	}
}

package analyzers

import (
	"fmt"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/query"
	"esctl/internal/words"
)

func unmappedField() Rule[Search] {
	return searchRule(Doc{
		Name: "unmapped-field", Severity: Warning,
		Summary: "A search names a field that no index maps",
		Why:     "The engine does not complain: the clause matches nothing and the aggregation is empty.",
		Details: "Needs a mapping. Against a template it fires only where dynamic mapping is off, as a document could " +
			"still add the field elsewhere. Patterns, runtime fields, and parts with ignore_unmapped or unmapped_type are left alone.",
	}, func(a *advice) {
		seen := map[string]bool{}
		for _, part := range a.Parts() {
			for _, field := range part.Fields {
				if !seen[field.Name] && !expectsUnmapped(part, field) && a.isUnmapped(field.Name) {
					seen[field.Name] = true
					finding := Finding{Message: fmt.Sprintf("%q is in none of the mappings (%s checked).", field.Name, words.Number(len(a.Mappings)))}
					if len(a.findings) < mostPlaces { // looking for a similar name is costly
						finding.Fix = a.unmappedFix(field.Name)
					}
					a.report(part, finding)
				}
			}
		}
	})
}

func expectsUnmapped(part *query.Part, field query.Field) bool {
	return part.Body.Get("ignore_unmapped").Text() == "true" || field.Options.Get("unmapped_type") != nil
}

func (a *advice) isUnmapped(name string) bool {
	if len(a.Mappings) == 0 || strings.HasPrefix(name, "_") || strings.ContainsAny(name, "*#") {
		return false
	}
	for _, section := range []string{"runtime_mappings", "derived"} {
		if mapping.Resolve(wrapped(a.Body.Get(section), "runtime"), name).Definition != nil {
			return false
		}
	}
	return !slices.ContainsFunc(a.resolve(name), func(f mapping.Resolved) bool { return f.Definition != nil || f.Dynamic && !a.Live })
}

func (a *advice) unmappedFix(name string) string {
	if parent, ok := strings.CutSuffix(name, ".keyword"); ok && a.mappedAs(parent, "keyword") != nil {
		return fmt.Sprintf("# Use %q, which is a keyword itself.", parent)
	}
	var names []string
	for field := range mapping.Fields(a.Mappings[0]) {
		names = append(names, field.Path)
	}
	if closest := words.Closest(name, names); closest != "" {
		return fmt.Sprintf("# Did you mean %q?", closest)
	}
	return "# Correct the name, or map the field and index its documents again."
}

func nestedQueriedFlat() Rule[Search] {
	return searchRule(Doc{
		Name: "nested-queried-flat", Severity: Error,
		Summary: "A field of a nested object is used outside a nested query",
		Why:     "Nested objects are separate documents, so from outside their fields have no values.",
		Details: "Needs a mapping. Fires for a clause, aggregation or sort whose enclosing nested path is not the field's own. " +
			"Objects with include_in_parent or include_in_root are left alone.",
	}, func(a *advice) {
		for _, clause := range a.Clauses {
			if clause.Type != "knn" || clause.Section == "query" { // Elasticsearch's knn section finds the path itself
				a.checkNesting(&clause.Part, func(path *jsontree.Node) string {
					return replacement("Wrap it in a nested query, which sees the values that it misses now", wrapped(wrapped(path, "path").Set("query", clause.Node), "nested"))
				})
			}
		}
		for _, aggregation := range a.Aggregations {
			a.checkNesting(&aggregation.Part, func(path *jsontree.Node) string {
				outer := wrapped(path, "nested", "path").Set("aggs", wrapped(aggregation.Node, aggregation.Name))
				return replacement("Wrap it in a nested aggregation, which counts nested objects and answers one level deeper", outer)
			})
		}
		for _, sort := range a.Sorts {
			a.checkNesting(&sort.Part, func(path *jsontree.Node) string {
				return replacement("Add to the sort's options", wrapped(path, "nested", "path"))
			})
		}
	})
}

func (a *advice) checkNesting(part *query.Part, fix func(path *jsontree.Node) string) {
	for _, field := range part.Fields {
		path, mapped, flat := "", 0, 0
		for _, found := range a.resolve(field.Name) {
			if found.Definition == nil {
				continue
			}
			mapped++
			if n := len(found.Nested); n > 0 && found.Nested[n-1] != part.Nested && !mapping.IsBelow(part.Nested, found.Nested[n-1]) {
				path, flat = found.Nested[n-1], flat+1
			}
		}
		if flat == 0 {
			continue
		}
		finding := Finding{
			Message: fmt.Sprintf("%q is inside the nested object %q, but is read from outside it.", field.Name, path),
			Fix:     fix(jsontree.NewString(path)),
		}
		if flat < mapped {
			finding.Severity = Warning
			finding.Message += fmt.Sprintf(" That is so in %d of the %d mappings that have it.", flat, mapped)
		}
		a.report(part, finding)
		return
	}
}

func termOnText() Rule[Search] {
	return searchRule(Doc{
		Name: "term-on-text", Severity: Warning,
		Summary: "A term query looks for an exact value in a text field",
		Why:     "Text is split and usually lower-cased when indexed, and a term query's value is not, so matches are missed.",
		Details: "Needs a mapping. Fires for term and terms queries on text and match_only_text fields. " +
			"Use the field's keyword subfield for exact values, or a match query for words.",
	}, func(a *advice) {
		for _, clause := range a.Clauses {
			if clause.Type != "term" && clause.Type != "terms" {
				continue
			}
			for _, field := range clause.Fields {
				if text := a.mappedAs(field.Name, "text", "match_only_text"); text != nil && text.Get("analyzer").Text() != "keyword" {
					a.report(&clause.Part, Finding{
						Message: fmt.Sprintf("%q is analysed text, but %s compares whole values.", field.Name, clause.Type),
						Fix:     termOnTextFix(clause, field, text),
					})
				}
			}
		}
	})
}

func termOnTextFix(clause *query.Clause, field query.Field, text *jsontree.Node) string {
	for name, definition := range text.Get("fields").All() {
		if definition.Get("type").Text() == "keyword" {
			return replacement("Use the keyword subfield. It matches whole values exactly, and no longer single words", wrapped(field.Options, clause.Type, field.Name+"."+name))
		}
	}
	matches := jsontree.NewArray()
	for _, value := range operand(field).List() {
		matches.Items = append(matches.Items, wrapped(value, "match_phrase", field.Name))
	}
	if matches.Len() == 1 {
		return replacement("Match the words instead, in any case and wherever they stand", matches.Items[0])
	}
	return replacement("Match the words instead, in any case and wherever they stand", wrapped(matches, "bool", "should"))
}

package analyzers

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/query"
	"esctl/internal/runbook"
	"esctl/internal/words"
)

// The defaults of index.max_result_window and index.max_terms_count on both engines.
const (
	defaultResultWindow = 10_000
	defaultTermsCount   = 65_536
)

func leadingWildcard() Rule[Search] {
	quoted := regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	inText := regexp.MustCompile(`(?:^|[\s(:+-])([*?]+[^\s*?:.)\]}][^\s)]*)`)
	return searchRule(Doc{
		Name: "leading-wildcard", Severity: Warning,
		Summary: "A pattern starts with a wildcard",
		Why:     "With no fixed prefix to seek to, every distinct value of the field is tested on every shard.",
		Details: "Fires for wildcard, regexp and query_string patterns, except on fields of type wildcard. Index what you search for: " +
			"a wildcard field (OpenSearch 2.15 and later, and Elasticsearch), n-grams, or a reversed subfield for suffixes.",
	}, func(a *advice) {
		for _, clause := range a.Clauses {
			pattern := ""
			if clause.Type == "query_string" {
				if match := inText.FindStringSubmatch(quoted.ReplaceAllString(clause.Body.Get("query").Text(), `""`)); match != nil {
					pattern = match[1]
				}
			} else if len(clause.Fields) == 1 && startsOpen(clause.Type, operand(clause.Fields[0]).Text()) {
				pattern = operand(clause.Fields[0]).Text()
			}
			if pattern != "" && (len(clause.Fields) != 1 || a.mappedAs(clause.Fields[0].Name, "wildcard") == nil) {
				a.report(&clause.Part, Finding{
					Message: fmt.Sprintf("%s looks for %.60q.", clauseName(clause), pattern),
					Fix:     a.wildcardFix(clause, pattern),
				})
			}
		}
	})
}

// wildcardFix moves the search to a subfield of type wildcard. That holds whole values as they were
// written, where text holds lower-cased words, so for text the pattern must be widened.
func (a *advice) wildcardFix(clause *query.Clause, pattern string) string {
	leaf := "the field"
	if len(clause.Fields) == 1 {
		leaf = a.leafOf(clause.Fields[0].Name)
	}
	subfield := commented("Drop the leading wildcard. Or add this to the mapping of %s, and fill it in for the\n"+
		"present documents with _update_by_query:", leaf) + `"fields": {"any": {"type": "wildcard"}}` + "\n"
	kind := clause.Type
	if plain := strings.NewReplacer(".*", "*", ".", "?").Replace(pattern); kind == "regexp" && !strings.ContainsAny(strings.ReplaceAll(pattern, ".*", ""), `?+*|{}[]()"\#@&<>~`) {
		kind, pattern = "wildcard", plain
	}
	// OpenSearch 2.19 misses matches of a case-insensitive regexp on a wildcard field.
	if kind == "query_string" || kind == "regexp" && a.mappedAs(clause.Fields[0].Name, "keyword") == nil {
		return subfield + "# Then search the subfield with a wildcard query. It matches whole values, so for a word in\n" +
			"# text, put * at both ends and set case_insensitive."
	}
	field := clause.Fields[0]
	keyword := a.mappedAs(field.Name, "keyword")
	if len(a.Mappings) == 0 && strings.HasSuffix(field.Name, ".keyword") {
		keyword = runbook.Object("ignore_above", 256) // as dynamic mapping makes it
	}
	options := jsontree.NewObject()
	for key, value := range field.Options.All() {
		if key == "boost" || key == "_name" || key == "case_insensitive" || key == "flags" && kind == "regexp" {
			options.Set(key, value)
		}
	}
	comment := "Then search that"
	switch {
	case keyword == nil:
		comment = "Then search that. This changes answers: it finds all that the pattern did, and also values\n# that have it inside a word, or in another case"
		options.Set("case_insensitive", jsontree.NewBool(true))
		if pattern = "*" + strings.TrimLeft(pattern, "*"); !strings.HasSuffix(pattern, "*") || strings.HasSuffix(pattern, `\*`) {
			pattern += "*"
		}
	case keyword.Get("normalizer") != nil:
		comment = "Then search that. It ignores case, but does nothing else that the normalizer does"
		options.Set("case_insensitive", jsontree.NewBool(true))
	case keyword.Get("ignore_above") != nil:
		comment = "Then search that. It also finds values that are longer than ignore_above"
	}
	return subfield + replacement(comment, wrapped(options.Set("value", jsontree.NewString(pattern)), kind, leaf+".any"))
}

// leafOf is the field that name is a multi-field of, or else name. A multi-field cannot have its own.
func (a *advice) leafOf(name string) string {
	if parent := mapping.Parent(name); a.mappedAs(parent, "text", "keyword", "match_only_text") != nil {
		return parent
	}
	return strings.TrimSuffix(name, ".keyword")
}

func startsOpen(clause, pattern string) bool {
	return clause == "wildcard" && pattern != "*" && strings.IndexAny(pattern, "*?") == 0 || clause == "regexp" && strings.HasPrefix(pattern, ".")
}

func scriptInSearch() Rule[Search] {
	return searchRule(Doc{
		Name: "script-in-search", Severity: Warning,
		Summary: "A script runs for each document",
		Why:     "A script cannot use the index: it runs once for every document that reaches it, in every search.",
		Details: "Fires for script queries, script scores, sorts and aggregations by script, and for runtime and derived fields that " +
			"the search defines and uses. script_fields run only for the hits and are a note. Pipeline aggregations are left alone.",
	}, func(a *advice) {
		const fix = "# Compute the value when indexing, for example in an ingest pipeline, and use that field."
		for _, part := range a.Parts() {
			if use := a.scriptUse(part); use != "" {
				a.report(part, Finding{Message: use + " for each document that reaches it.", Fix: fix})
			}
		}
		if fields := a.Body.Get("script_fields").Len(); fields > 0 {
			a.reportKey("script_fields", Finding{Severity: Info, Message: "Each hit runs " + words.Count(fields, "script") + ".", Fix: fix})
		}
	})
}

func (a *advice) scriptUse(part *query.Part) string {
	scores := func(function *jsontree.Node) bool { return function.Get("script_score") != nil }
	switch {
	case part.Body.Get("buckets_path") != nil:
		return ""
	case part.Type == "function_score" && (scores(part.Body) || slices.ContainsFunc(part.Body.Get("functions").List(), scores)):
		return `"function_score" runs a script`
	case part.Type == "_script":
		return "The sort runs a script"
	case part.Type == "scripted_metric", part.Body.Get("script") != nil && (len(part.Fields) == 0 || part.Fields[0].Options == nil):
		return fmt.Sprintf("%q runs a script", part.Type)
	}
	for _, field := range part.Fields {
		if cmp.Or(a.Body.Get("runtime_mappings", field.Name), a.Body.Get("derived", field.Name)).Get("script") != nil {
			return fmt.Sprintf("%q is computed by a script", field.Name)
		}
	}
	return ""
}

func deepPaging() Rule[Search] {
	return searchRule(Doc{
		Name: "deep-paging", Severity: Warning,
		Summary: "A search skips or fetches thousands of hits",
		Why:     "Every shard sorts from + size hits and the coordinating node merges them all, to return one page.",
		Details: "Fires when a later page ends beyond hit 1,000, or any page beyond the default index.max_result_window of 10,000. " +
			"Page with search_after, or read every match with esctl export.",
	}, func(a *advice) {
		from, _ := strconv.Atoi(a.Body.Get("from").Text())
		size, err := strconv.Atoi(a.Body.Get("size").Text())
		if err != nil {
			size = 10
		}
		key, depth := "from", from+size
		if from <= 0 {
			key = "size"
		}
		if depth <= defaultResultWindow && (from <= 0 || depth <= a.limits.PageDepth) {
			return
		}
		message := fmt.Sprintf("Each shard ranks %s to return %s.", words.Count(depth, "hit"), words.Number(size))
		if depth > defaultResultWindow {
			message += " By default the engine refuses more than 10,000."
		}
		a.reportKey(key, Finding{Message: message, Fix: "# Sort on a unique key, drop from, and pass the last hit's sort values as search_after.\n" +
			"# To read every match:\n" + words.Command("esctl", "export", cmp.Or(a.Target, "TARGET"), "-q", "search.json")})
	})
}

func largeTermsList() Rule[Search] {
	return searchRule(Doc{
		Name: "large-terms-list", Severity: Warning,
		Summary: "A terms or ids query lists thousands of values",
		Why:     "The list is sent to every shard, and each value is looked up in every segment.",
		Details: "Fires from 1,000 values. Above 65,536, the default index.max_terms_count, the engines refuse a terms query.",
	}, func(a *advice) {
		for _, clause := range a.Clauses {
			if count := len(listedValues(clause)); count >= a.limits.Terms {
				message := fmt.Sprintf("%s lists %s.", clauseName(clause), words.Count(count, "value"))
				if clause.Type == "terms" && count > defaultTermsCount {
					message += " By default the engine refuses more than 65,536."
				}
				a.report(&clause.Part, Finding{Message: message, Fix: "# Index what the values have in common, such as a group id, and filter on that one term."})
			}
		}
	})
}

// listedValues are the exact values that a term, terms or ids clause asks for.
func listedValues(clause *query.Clause) []*jsontree.Node {
	switch {
	case clause.Type == "ids":
		return clause.Body.Get("values").List()
	case len(clause.Fields) != 1:
		return nil
	case clause.Type == "term", clause.Type == "terms" && clause.Fields[0].Options.Is(jsontree.Array):
		return operand(clause.Fields[0]).List()
	}
	return nil
}

func unroutedIDLookup() Rule[Search] {
	return searchRule(Doc{
		Name: "unrouted-id-lookup", Severity: Warning,
		Summary: "A search for known ids goes to every shard",
		Why:     "A document's id decides its shard, so the other shards are searched for nothing.",
		Details: "Fires when the query requires one of at most ten ids and has no routing. It is only a note for a file, which cannot show " +
			"the routing parameter. Documents that were indexed with their own routing value need that value instead of the id.",
	}, func(a *advice) {
		if a.Routed || a.Shards == 1 {
			return
		}
		for _, clause := range a.Clauses {
			values := listedValues(clause)
			if len(values) == 0 || len(values) > 10 || clause.Type != "ids" && clause.Fields[0].Name != "_id" || !isRequired(clause) {
				continue
			}
			ids := make([]string, len(values))
			for i, value := range values {
				ids[i] = url.QueryEscape(value.Text())
			}
			finding := Finding{
				Message: fmt.Sprintf("It asks %s for %s.", words.Count(a.Shards, "shard"), words.Count(len(ids), "id")),
				Fix: fmt.Sprintf("# Use _mget, or route by id (by the documents' own routing value, if they have one):\nGET /%s/_search?routing=%s",
					cmp.Or(a.Target, "TARGET"), strings.Join(ids, ",")),
			}
			if slices.ContainsFunc(a.Mappings, func(root *jsontree.Node) bool { return root.Get("_routing", "required").Text() == "true" }) {
				finding.Fix = "# These documents have their own routing values. Send those as ?routing=; the ids would miss them."
			}
			if a.Shards == 0 {
				finding.Severity = Info
				finding.Message = fmt.Sprintf("Unless it is sent with routing, it asks every shard for %s.", words.Count(len(ids), "id"))
			}
			a.report(&clause.Part, finding)
		}
	})
}

// isRequired reports whether every hit of the search must itself match clause.
func isRequired(clause *query.Clause) bool {
	for ; clause.Parent != nil; clause = clause.Parent {
		if !slices.Contains([]string{"must", "filter", "query"}, clause.Role) ||
			!slices.Contains([]string{"bool", "constant_score", "function_score", "script_score"}, clause.Parent.Type) {
			return false
		}
	}
	return clause.Section == "query"
}

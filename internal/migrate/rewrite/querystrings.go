package rewrite

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"esctl/internal/jsontree"
	"esctl/internal/query"
	"esctl/internal/querystring"
)

// queryString is the rewriting of a query_string or simple_query_string. Its operators become bools. Each
// term becomes a query string of its own for each place, so that the server still does the analysis.
type queryString struct {
	*job
	clause   *query.Clause
	at       site
	simple   bool
	defaults []string
	// oneDefault is set if the defaults count as a field named in the text, so that >5 is a range and * asks for existence.
	oneDefault bool
}

func (j *job) rewriteQueryString(c *query.Clause) {
	q := queryString{job: j, clause: c, at: siteOf(&c.Part), simple: c.Type == "simple_query_string", defaults: j.searchedFields(c.Body)}
	if c.Body.Get("fields").Len() == 0 && !q.simple {
		if c.Body.Get("default_field") == nil && slices.Contains(q.defaults, "*") {
			q.defaults = []string{"*"}
		}
		q.oneDefault = c.Body.Get("default_field") != nil || q.defaults[0] == "*"
	}
	root, err := q.parse()
	if err != nil && j.Shape.Reshapes() {
		j.refuse(q.at, "esctl cannot read the query: %v", err)
	}
	if err != nil || !q.isAffected(root) {
		return
	}
	rewritten := q.node(root, c.Body.Get("minimum_should_match")).query
	j.replace(c, j.boosted(rewritten, c.Body.Get("boost")), c.Body.Get("_name"))
}

func (q queryString) option(name string) *jsontree.Node { return q.clause.Body.Get(name) }

func (q queryString) parse() (*querystring.Node, error) {
	source, occur := q.option("query").Text(), occurOf(q.option("default_operator"))
	if q.simple {
		return querystring.ParseSimple(source, q.option("flags").Text(), occur)
	}
	if q.option("escape").Text() == "true" {
		source = querystring.Escape(source)
	}
	return querystring.Parse(source, occur)
}

func (q queryString) fieldsOf(n *querystring.Node) []string {
	if n.Field != "" {
		return []string{n.Field}
	}
	return q.defaults
}

func (q queryString) namesField(n *querystring.Node) bool { return n.Field != "" || q.oneDefault }

// existsField returns the field if the term only asks whether there is one: _exists_:FIELD or FIELD:*.
func (q queryString) existsField(n *querystring.Node) string {
	switch {
	case n.TestsExistence():
		return n.Text
	case n.Source == "*" && q.namesField(n):
		return q.fieldsOf(n)[0]
	}
	return ""
}

func (q queryString) matchesAll(n *querystring.Node) bool {
	return n.Kind == querystring.Wildcard && (q.simple || q.existsField(n) == "*")
}

func (q queryString) isAffected(root *querystring.Node) (affected bool) {
	for n := range root.Terms() {
		fields := q.fieldsOf(n)
		if q.matchesAll(n) {
			continue
		} else if field := q.existsField(n); field != "" {
			fields = q.withChildren(field)
		}
		for _, field := range fields {
			name, _, _ := strings.Cut(field, "^")
			q.checkFed(name, q.at)
			affected = affected || q.affected(name, q.clause.Nested)
		}
	}
	return affected
}

// node rewrites a term or group. Only the outermost gets minimum_should_match.
func (q queryString) node(n *querystring.Node, minimum *jsontree.Node) (t term) {
	switch field := q.existsField(n); {
	case n.Kind == querystring.Group:
		t = q.clauses(n, minimum)
	case q.matchesAll(n):
		t.query = matchAll()
	case field != "":
		exists := *q.clause
		exists.Node = existsQuery(field)
		exists.Body = exists.Node.Get("exists")
		q.rewriteExists(&exists)
		t.query = exists.Node
	default:
		t = q.term(n, minimum)
	}
	if factor, err := strconv.ParseFloat(n.Boost, 64); err == nil {
		t.query = q.boosted(t.query, number(factor))
	}
	return t
}

func (q queryString) clauses(n *querystring.Node, minimum *jsontree.Node) term {
	terms := map[querystring.Occur][]term{}
	for _, c := range n.Clauses {
		t := q.node(c.Node, nil)
		if c.Pivot && t.probes != nil {
			q.refuse(q.at, "if the analyzer drops a stop word here, an operator passes to the next term, and esctl cannot tell whether it does")
		}
		if minimum != nil && c.Occur == querystring.Should && q.addsEachWord(c.Node) {
			q.refuse(q.at, "minimum_should_match counts each term of %q, which esctl leaves to the analyzer", c.Text)
		}
		terms[c.Occur] = append(terms[c.Occur], t)
	}
	whole := q.group(terms, minimum, q.clause)
	if body := whole.query.Get("bool"); body != nil {
		if q.simple && n.Clauses[0].Occur == querystring.MustNot {
			body.Set("should", matchAll()) // this syntax scores a negation
		}
		q.joinElements(whole.query, !q.clause.Filter, q.at)
	}
	return whole
}

// addsEachWord reports whether a run of words adds a clause for each to its group, and not one for all.
func (q queryString) addsEachWord(n *querystring.Node) bool {
	return !q.simple && n.Kind == querystring.Words && strings.Contains(n.Source, " ") &&
		(q.crossesFields() || q.isOneField(q.listFields(q.fieldsOf(n), q.clause)))
}

func (q queryString) crossesFields() bool { return q.option("type").Text() == "cross_fields" }

// isOneField reports whether the list came to one field in an old index. Only then does minimum_should_match reach a term's words.
func (j *job) isOneField(list fieldList) bool {
	count := len(j.columnsOf(fieldList{staying: list.staying}))
	for _, m := range list.moved {
		switch {
		case m.guessed:
		case m.bag == "":
			count += len(m.columns)
		case m.names == nil:
			return false
		default:
			count += len(m.names)
		}
	}
	return count <= 1
}

// options are those of the clause that bear on one term.
func (q queryString) options(n *querystring.Node) *jsontree.Node {
	options := without(q.clause.Body, "fields", "default_field", "_name", "boost", "minimum_should_match", "escape", "flags")
	if n.Kind != querystring.Fuzzy {
		options = without(options, "fuzziness", "fuzzy_rewrite", "fuzzy_max_expansions", "fuzzy_prefix_length", "fuzzy_transpositions")
	}
	if slices.Contains(q.defaults, "*") && options.Get("lenient") == nil {
		options.Set("lenient", jsontree.NewBool(true))
	}
	return options.Set("query", text(n.Source))
}

func (q queryString) isComparison(n *querystring.Node) bool {
	return n.Kind == querystring.Words && q.namesField(n) && len(n.Text) > 1 && (n.Text[0] == '<' || n.Text[0] == '>')
}

func (q queryString) term(n *querystring.Node, minimum *jsontree.Node) (t term) {
	list, options := q.listFields(q.fieldsOf(n), q.clause), q.options(n)
	q.rescoreTerm(n, list)
	words := n.Kind == querystring.Words && !q.isComparison(n)
	if words || n.Kind == querystring.Phrase || n.Kind == querystring.Prefix && !q.simple && q.option("analyze_wildcard").Text() == "true" {
		t.probes = q.probesFor(n.Text, n.Kind == querystring.Phrase, options, list)
	}
	if minimum != nil && words && q.crossesFields() && len(q.byAnalyzer(options, list)) == 1 || minimum != nil && q.isOneField(list) {
		options.Set("minimum_should_match", minimum)
	}
	if words && (q.simple || q.crossesFields() && q.option("time_zone") == nil) {
		t.query = q.multiMatch(q.asMultiMatch(n, options), list, q.clause)
		return t
	}
	tie := tieBreaker(options)
	if q.simple && n.Kind != querystring.Phrase {
		tie = 1
	}
	t.query = q.spread(q.on(n, options, list.staying, tie), list, tie, q.clause, func(m movedFields) *jsontree.Node {
		if n.Kind == querystring.Fuzzy {
			return q.fuzzy(n, m, tie)
		}
		q.checkTerm(n, options, m.place)
		return q.on(n, m.allow(options.Clone()), m.fields(), tie)
	})
	return t
}

func (q queryString) rescoreTerm(n *querystring.Node, list fieldList) {
	ranked := slices.Contains([]querystring.Kind{querystring.Words, querystring.Phrase, querystring.Fuzzy}, n.Kind) && !q.isComparison(n)
	for _, m := range list.moved {
		if slices.ContainsFunc(m.columns, func(c column) bool { return c.family() == booleans || ranked && c.scoresByFrequency("match") }) {
			q.rescore(q.clause, m.place)
		}
	}
}

// checkTerm applies the checks of the clause that the term amounts to.
func (q queryString) checkTerm(n *querystring.Node, options *jsontree.Node, p place) {
	switch {
	case n.Kind == querystring.Phrase:
		slop := cmp.Or(n.Distance, q.option("phrase_slop").Text())
		q.checkSeveralTerms("match_phrase", object("slop", text(slop)), p, q.at)
	case n.Kind == querystring.Words && !q.isComparison(n):
		match := q.asMultiMatch(n, options)
		q.checkExpansion("multi_match", match, p, q.at)
		q.checkSeveralTerms("multi_match", match, p, q.at)
	default:
		q.checkExpansion("wildcard", without(options, "type"), p, q.at)
	}
}

// asMultiMatch gives the options of the multi_match that searches for plain words as the clause does.
func (q queryString) asMultiMatch(n *querystring.Node, options *jsontree.Node) *jsontree.Node {
	match := object("query", text(n.Text))
	if q.simple {
		match.Set("type", text("most_fields"))
	}
	for key, value := range options.All() {
		switch key {
		case "default_operator":
			if words, known := splitWords(n.Text); !known || len(words) > 1 || !q.searchesWordwise(n) {
				match.Set("operator", value)
			}
		case "type", "tie_breaker", "analyzer", "lenient", "minimum_should_match", "auto_generate_synonyms_phrase_query":
			match.Set(key, value)
		}
	}
	return match
}

// searchesWordwise reports whether one word stays one term in all the fields, so that no operator applies to it.
func (q queryString) searchesWordwise(n *querystring.Node) bool {
	return !slices.ContainsFunc(q.columnsOf(q.listFields(q.fieldsOf(n), q.clause)), func(c column) bool {
		a := q.analyzerOf(c, q.clause.Body, false)
		return a.name != "" && !a.wordwise
	})
}

// on searches some fields for a term. It is nil if there are none.
func (q queryString) on(n *querystring.Node, options *jsontree.Node, fields []string, tie float64) *jsontree.Node {
	if len(fields) == 0 {
		return nil
	}
	// These mean what they do only on a single field.
	singly := q.isComparison(n) || q.namesField(n) && q.option("time_zone") != nil || options.Get("minimum_should_match") != nil
	if !singly {
		return object(q.clause.Type, options.Clone().Set("fields", texts(fields)))
	}
	var parts []*jsontree.Node
	for _, field := range fields {
		part := options.Clone().Set("fields", texts([]string{field}))
		if q.namesField(n) {
			part = options.Clone().Set("default_field", text(field))
		}
		parts = append(parts, object(q.clause.Type, part))
	}
	return q.best(parts, tie, !q.clause.Filter)
}

// fuzzy makes fuzzy clauses, since a query string has no way to try every similar term.
func (q queryString) fuzzy(n *querystring.Node, m movedFields, tie float64) *jsontree.Node {
	options := jsontree.NewObject()
	for _, key := range []string{"max_expansions", "prefix_length", "transpositions", "rewrite"} {
		if value := q.option("fuzzy_" + key); value != nil {
			options.Set(key, value)
		}
	}
	options.Set("fuzziness", text(cmp.Or(n.Distance, q.option("fuzziness").Text(), "AUTO")))
	if factor, err := strconv.ParseFloat(strings.TrimPrefix(m.boost, "^"), 64); err == nil {
		options.Set("boost", number(factor))
	}
	q.checkExpansion("fuzzy", options, m.place, q.at)
	var parts []*jsontree.Node
	for _, c := range m.columns {
		if c.isString() {
			clause := object("fuzzy", object(c.field, options.Clone().Set("value", text(q.normalize(n.Text, c)))))
			parts = append(parts, m.tryAllSimilar(clause, !q.clause.Filter))
		}
	}
	return q.best(parts, tie, !q.clause.Filter)
}

// normalize does to a fuzzy term what a query string does, and a fuzzy clause does not.
func (q queryString) normalize(word string, c column) string {
	a := q.analyzerOf(c, q.clause.Body, false)
	isASCII := !strings.ContainsFunc(word, func(r rune) bool { return r > unicode.MaxASCII })
	switch {
	case a.name == "" && c.definition.Get("normalizer") == nil:
		return word
	case a.name == "" && c.definition.Get("normalizer").Text() == "lowercase", a.lowercases && (isASCII || q.component("analyzer", a.name) == nil):
		return strings.ToLower(word)
	}
	q.refuse(q.at, "esctl cannot tell how the field's analyzer spells the fuzzy term %q; use a match clause with fuzziness", word)
	return word
}

package rewrite

import (
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/query"
	"esctl/internal/querystring"
)

// A term of which the analyzers leave nothing, such as "the" or "&", vanishes from a full-text query. As a
// clause of its own it matches nothing instead. Where a term may vanish, the rewrite asks the server.

// term is a part of a full-text query.
type term struct {
	query *jsontree.Node // it matches nothing if the term vanishes
	// probes all match every document if the term vanishes, and otherwise one matches none. A term without any never vanishes.
	probes []*jsontree.Node
	size   int // clauses that query has more than once
}

// probesFor makes a probe for each analyzer, unless one of them is sure to keep the words.
func (j *job) probesFor(words string, phrase bool, options *jsontree.Node, list fieldList) (probes []*jsontree.Node) {
	var seen []string
	for _, c := range j.columnsOf(list) {
		if sub := c.definition.Get("fields", trimDot(options.Get("quote_field_suffix").Text())); phrase && sub != nil {
			c = column{c.field + options.Get("quote_field_suffix").Text(), sub}
		}
		a := j.analyzerOf(c, options, phrase)
		if a.keeps(words) {
			return nil
		}
		if slices.Contains(seen, a.name) {
			continue
		}
		match := object("query", text(words))
		if phrase || options.Get("analyzer") != nil {
			match.Set("analyzer", text(a.name))
		}
		orAll := object("match", object(c.field, match.Clone().Set("zero_terms_query", text("all"))))
		probe := object("bool", object("filter", orAll).Set("must_not", object("match", object(c.field, match))))
		seen, probes = append(seen, a.name), append(probes, probe)
	}
	return probes
}

// vanishing lists the probes of all the terms, and reports whether they can all vanish.
func vanishing(terms ...term) (probes []*jsontree.Node, possible bool) {
	for _, t := range terms {
		if t.probes == nil {
			return nil, false
		}
		probes = append(probes, t.probes...)
	}
	return probes, true
}

func queries(terms []term) (all []*jsontree.Node) {
	for _, t := range terms {
		all = append(all, t.query)
	}
	return all
}

// mostRepeats bounds what groups within groups can make of a short text.
const mostRepeats = 1024

// group is the bool that the engines make of the terms that do not vanish.
func (j *job) group(terms map[querystring.Occur][]term, minimumShouldMatch *jsontree.Node, c *query.Clause) (whole term) {
	at := siteOf(&c.Part)
	must, should, mustNot := terms[querystring.Must], terms[querystring.Should], terms[querystring.MustNot]
	noMust, mustsVanish := vanishing(must...)
	noShould, shouldsVanish := vanishing(should...)
	noMustNot, mustNotsVanish := vanishing(mustNot...)
	all := slices.Concat(must, should, mustNot)
	for _, t := range all {
		whole.size += t.size
		if t.probes != nil && minimumShouldMatch != nil {
			j.refuse(at, "minimum_should_match counts the words that the analyzer keeps, and esctl cannot tell which those are")
		}
	}

	required, optional, barred := queries(must), queries(should), queries(mustNot)
	for i, t := range must {
		if t.probes != nil {
			required[i] = boolQuery("should", t.query, boolQuery("filter", t.probes...))
		}
	}
	if mustsVanish && shouldsVanish && len(mustNot) > 0 && len(must)+len(should) > 0 {
		// With only negations left, every other document matches.
		optional = append(optional, boolQuery("filter", slices.Concat(noMust, noShould)...))
	}
	if whole.probes, _ = vanishing(all...); whole.probes != nil && mustNotsVanish && len(mustNot) > 0 {
		barred = append(barred, boolQuery("filter", slices.Concat(noMust, noShould, noMustNot)...))
	}
	body := jsontree.NewObject()
	for i, clauses := range [][]*jsontree.Node{required, optional, barred} {
		if len(clauses) > 0 {
			body.Set([]string{"must", "should", "must_not"}[i], jsontree.NewArray(clauses...))
		}
	}
	if mustsVanish && len(must) > 0 {
		// With no required term left, an optional one must match.
		body.Set("filter", anyOf(append(slices.Clone(optional), boolQuery("must_not", boolQuery("filter", noMust...))), false))
		if whole.size = 2*whole.size + len(optional); whole.size > mostRepeats {
			j.refuse(at, "it has too many groups of words that the analyzer may drop")
			return term{query: anyOf(nil, false)}
		}
	}
	if minimumShouldMatch != nil {
		body.Set("minimum_should_match", minimumShouldMatch)
	}
	whole.query = object("bool", body)
	return whole
}

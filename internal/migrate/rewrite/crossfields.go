package rewrite

import (
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/query"
	"esctl/internal/querystring"
)

// crossFields does what the engines do: the fields that share an analyzer count as one, and the best such group scores.
func (j *job) crossFields(options *jsontree.Node, list fieldList, c *query.Clause) *jsontree.Node {
	if list.lenient { // * is about to be spelled out
		options = without(options).Set("lenient", jsontree.NewBool(true))
	}
	var parts []*jsontree.Node
	for _, g := range j.byAnalyzer(options, list) {
		words, known := splitWords(options.Get("query").Text())
		switch {
		case g.name == "" || g.isOneField():
			parts = append(parts, j.fieldByField(options, g.fieldList, c))
		case known && g.wordwise:
			parts = append(parts, j.wordByWord(words, options, g.fieldList, c))
		case !needsSeveralTerms(options):
			parts = append(parts, j.fieldByField(options, g.fieldList, c)) // it matches the same, and only scores less like before
		default:
			j.refuse(siteOf(&c.Part), "cross_fields lets each term come from another field, so it needs a clause for each, "+
				"and esctl cannot tell how the analyzer %s splits this text", g.name)
		}
	}
	return j.best(parts, tieBreaker(options), !c.Filter)
}

type analyzerGroup struct {
	analyzer
	fieldList
}

// isOneField reports whether one clause can still see all of the group's text in a document.
func (g analyzerGroup) isOneField() bool {
	if len(g.moved) != 1 || len(g.staying) > 0 {
		return len(g.moved) == 0
	}
	return len(g.moved[0].names) == 1 && !g.moved[0].repeats()
}

func (j *job) byAnalyzer(options *jsontree.Node, list fieldList) (groups []*analyzerGroup) {
	groupOf := func(c column) *analyzerGroup {
		a := j.analyzerOf(c, options, false)
		at := slices.IndexFunc(groups, func(g *analyzerGroup) bool { return g.name == a.name })
		if at < 0 {
			at, groups = len(groups), append(groups, &analyzerGroup{analyzer: a})
		}
		return groups[at]
	}
	for _, field := range list.staying {
		pattern, _, _ := strings.Cut(field, "^")
		columns := j.stayingColumns(field)
		if len(columns) == 0 && !isPattern(pattern) { // dynamic mapping would make it text
			columns = []column{{pattern, object("type", text("text"))}}
		}
		for _, c := range columns {
			g := groupOf(c)
			g.staying = append(g.staying, c.field+field[len(pattern):])
		}
	}
	for _, m := range list.moved {
		joined := map[*analyzerGroup]bool{}
		for _, c := range m.columns {
			g := groupOf(c)
			if !joined[g] {
				part := m
				part.columns = nil
				g.moved, joined[g] = append(g.moved, part), true
			}
			last := &g.moved[len(g.moved)-1]
			last.columns = append(last.columns, c)
		}
	}
	return groups
}

// wordByWord looks for each word in every field. In an object array, each may still come from another element.
func (j *job) wordByWord(words []string, options *jsontree.Node, list fieldList, c *query.Clause) *jsontree.Node {
	var terms []term
	for _, word := range words {
		one := without(options, "operator", "minimum_should_match").Set("query", text(word))
		terms = append(terms, term{query: j.fieldByField(one, list, c), probes: j.probesFor(word, false, options, list)})
	}
	if len(terms) < 2 {
		return anyOf(queries(terms), false)
	}
	if !needsSeveralTerms(options) {
		return boolQuery("should", queries(terms)...)
	}
	return j.group(map[querystring.Occur][]term{occurOf(options.Get("operator")): terms}, options.Get("minimum_should_match"), c).query
}

func occurOf(operator *jsontree.Node) querystring.Occur {
	if strings.EqualFold(operator.Text(), "and") {
		return querystring.Must
	}
	return querystring.Should
}

package rewrite

import (
	"cmp"
	"regexp"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/query"
)

// A score function on a nested field can only be the score of a nested query. So a function_score can be
// rewritten where queries can combine scores as it did: they can add them and take the best, but not multiply them.

// scoreFunction is one function of a function_score.
type scoreFunction struct {
	definition *jsontree.Node // with its weight, without its filter
	filter     *jsontree.Node
	kind, name string // of the function and its field, if that has moved
	place      place
}

func (j *job) rewriteFunctionScore(c *query.Clause) {
	at := siteOf(&c.Part)
	functions := j.scoreFunctions(c)
	var moved, staying []scoreFunction
	for _, f := range functions {
		if f.kind != "" {
			moved = append(moved, f)
		} else {
			staying = append(staying, f)
		}
	}
	if len(moved) == 0 {
		return
	}
	matches := cmp.Or(c.Body.Get("query"), matchAll())
	if (c.Filter || !j.scored && !mayReadScores(j.Body.String())) && !c.LimitsScore() && !limitedAbove(c) {
		j.replace(c, boolQuery("must", matches), c.Body.Get("_name")) // nothing reads its scores
		return
	}
	boostMode, scoreMode := cmp.Or(c.Body.Get("boost_mode").Text(), "multiply"), cmp.Or(c.Body.Get("score_mode").Text(), "multiply")
	alwaysApplies := slices.ContainsFunc(functions, func(f scoreFunction) bool { return f.filter == nil })
	s := scorer{j, at, object("boost_mode", text("replace"))}
	if boostMode == "multiply" {
		s.options = object("boost_mode", text("multiply")) // so that boosts around it still count
	}
	var factor *jsontree.Node
	switch {
	case boostMode == "multiply" && matches.Get("match_all") == nil && matches.Get("constant_score") == nil,
		!slices.Contains([]string{"multiply", "sum", "replace"}, boostMode):
		j.refuse(at, "%s becomes nested, and a nested query's score cannot be combined with the query's by boost_mode %s; sum and replace work", moved[0].name, boostMode)
		return
	case c.Body.Get("max_boost") != nil && !isLargestFloat(c.Body.Get("max_boost")):
		j.refuse(at, "%s becomes nested, and max_boost cannot cap a nested query's score", moved[0].name)
		return
	case len(moved) == 1 && (scoreMode == "multiply" || len(functions) == 1 && scoreMode != "avg"):
		factor = s.product(moved[0], staying)
	case alwaysApplies && (scoreMode == "sum" || scoreMode == "max"):
		factor = s.combine(functions, scoreMode)
	default:
		j.refuse(at, "%s becomes nested, and a nested query's score cannot be combined with these functions by score_mode %s", moved[0].name, scoreMode)
		return
	}
	rewritten := object("bool", object("filter", matches).Set("must", factor))
	switch boostMode {
	case "sum":
		rewritten = boolQuery("must", matches, factor)
	case "multiply":
		rewritten = j.boosted(rewritten, matches.Members[0].Value.Get("boost"))
	}
	rewritten = j.boosted(rewritten, c.Body.Get("boost"))
	if c.LimitsScore() {
		rewritten = object("function_score", object("query", rewritten).Set("min_score", c.Body.Get("min_score")))
	}
	j.replace(c, rewritten, c.Body.Get("_name"))
}

// mayReadScores finds what can read a search's scores though its hits are not ordered by them.
var mayReadScores = regexp.MustCompile(`\b_score\b|sampler"|"inner_hits"|"rescore"|"retriever"`).MatchString

// isLargestFloat spots the max_boost that the engines write into their logs when there is none.
func isLargestFloat(value *jsontree.Node) bool { return value.Text() == "3.4028235E38" }

// limitedAbove reports whether a query around c reads its scores to drop matches.
func limitedAbove(c *query.Clause) bool {
	return c.Parent != nil && (c.Parent.LimitsScore() || limitedAbove(c.Parent))
}

func (j *job) scoreFunctions(c *query.Clause) (functions []scoreFunction) {
	definitions := c.Body.Get("functions").List()
	if definitions == nil {
		definitions = append(definitions, without(c.Body, "query", "boost", "_name", "boost_mode", "score_mode", "max_boost", "min_score"))
	}
	for _, definition := range definitions {
		f := scoreFunction{definition: without(definition, "filter"), filter: definition.Get("filter")}
		if f.filter.Get("match_all") != nil {
			f.filter = nil
		}
		for kind, options := range definition.All() {
			for _, field := range query.ScoreFields(object(kind, options)) {
				if p, moved := j.locate(field.Name, c.Nested, siteOf(&c.Part)); moved {
					f.kind, f.name, f.place = kind, field.Name, p
				}
			}
		}
		functions = append(functions, f)
	}
	return functions
}

// scorer makes queries whose scores are the values of functions.
type scorer struct {
	*job
	at      site
	options *jsontree.Node
}

// apply scores the documents that match filter, which may be nil.
func (s scorer) apply(function, filter *jsontree.Node) *jsontree.Node {
	body := object("query", matchAll())
	if filter != nil {
		body = object("query", object("constant_score", object("filter", filter)))
	}
	body.Set("functions", jsontree.NewArray(function))
	body.Members = append(body.Members, s.options.Members...)
	return object("function_score", body)
}

// value matches the documents that the function applies to.
func (s scorer) value(f scoreFunction) *jsontree.Node {
	if f.kind == "" {
		return s.apply(f.definition, f.filter)
	}
	p, mode := f.place, cmp.Or(f.definition.Get(f.kind, "multi_value_mode").Text(), "min")
	if _, ok := s.comparable(&p, f.name, s.at); !ok {
		return matchAll()
	}
	if f.kind == "random_score" || p.repeats() && (f.kind == "field_value_factor" || mode != "min" && mode != "MIN") {
		s.refuse(s.at, "%s becomes nested, where %s cannot read its values as it did", f.name, f.kind)
	}
	var values, present []*jsontree.Node
	for _, c := range p.columns {
		values, present = append(values, s.apply(f.on(c), existsQuery(c.field))), append(present, existsQuery(c.field))
	}
	// The document itself has no value in the column, so there the function gives what it gives for a missing one.
	lacking := boolQuery("must_not", s.enter(p, anyOf(present, false), false))
	either := boolQuery("should", s.enter(p, anyOf(values, true), true), s.apply(f.on(p.columns[0]), lacking))
	if f.filter == nil {
		return either
	}
	return object("bool", object("filter", f.filter).Set("must", either))
}

func (f scoreFunction) on(c column) *jsontree.Node {
	definition := f.definition.Clone()
	if options := definition.Get(f.kind); options.Get("field").Is(jsontree.String) {
		options.Set("field", text(c.field))
	} else {
		rename(options, f.name, c.field)
	}
	return definition
}

// product multiplies one function on a moved field with those on others. One whose filter does not match counts as 1.
func (s scorer) product(moved scoreFunction, staying []scoreFunction) *jsontree.Node {
	product := s.value(moved)
	if moved.filter != nil {
		product = boolQuery("should", product, s.apply(object("weight", jsontree.NewInt(1)), boolQuery("must_not", moved.filter)))
	}
	if len(staying) == 0 {
		return product
	}
	functions := jsontree.NewArray()
	for _, f := range staying {
		if f.filter != nil {
			f.definition.Set("filter", f.filter)
		}
		functions.Items = append(functions.Items, f.definition)
	}
	return object("function_score", object("query", product).Set("functions", functions))
}

func (s scorer) combine(functions []scoreFunction, scoreMode string) *jsontree.Node {
	var values []*jsontree.Node
	for _, f := range functions {
		values = append(values, s.value(f))
	}
	if scoreMode == "max" {
		return anyOf(values, true)
	}
	return boolQuery("should", values...)
}

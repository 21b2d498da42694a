package rewrite

import (
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/query"
	"esctl/internal/reshape"
)

// rewriteClauses works from the leaves up, so that a compound query sees what became of its children.
func (j *job) rewriteClauses(clauses []*query.Clause) {
	compound, rescored := map[*query.Clause]bool{}, map[*query.Clause]bool{}
	for _, c := range slices.Backward(clauses) {
		compound[c.Parent] = true
		before := j.rescorings
		switch c.Type {
		case "bool":
			j.joinElements(c.Node, !c.Filter, siteOf(&c.Part))
		case "constant_score":
			j.liftElement(c)
		case "nested":
			j.checkNestedPath(&c.Part)
		case "exists":
			j.rewriteExists(c)
		case "multi_match":
			j.rewriteMultiMatch(c)
		case "query_string", "simple_query_string":
			j.rewriteQueryString(c)
		case "function_score":
			j.rewriteFunctionScore(c)
		case "term", "terms", "range", "prefix", "wildcard", "regexp", "fuzzy", "match", "match_phrase", "match_phrase_prefix",
			"match_bool_prefix", "intervals", "geo_distance", "geo_bounding_box", "geo_polygon", "geo_shape":
			j.rewriteLeaf(c)
		default:
			j.checkOpaque(c, compound[c])
		}
		if rescored[c] && c.LimitsScore() {
			j.refuseMinScore(siteOf(&c.Part))
		}
		rescored[c.Parent] = rescored[c.Parent] || rescored[c] || j.rescorings > before
	}
}

func (j *job) refuseMinScore(at site) {
	j.refuse(at, "the rewritten clauses score differently, so the same min_score would keep other documents")
}

func (j *job) checkNestedPath(part *query.Part) {
	path := part.Body.Get("path").Text()
	if slices.ContainsFunc(j.Shape.Nest, func(nest reshape.Nest) bool { return path == nest.Field || path == nest.Path() }) {
		j.refuse(siteOf(part), "%s is not nested in the old indices; this search is already written for the new shape", path)
	}
}

// rewriteLeaf rewrites a clause of the form {TYPE: {FIELD: OPTIONS}}.
func (j *job) rewriteLeaf(c *query.Clause) {
	at := siteOf(&c.Part)
	j.checkSecondFields(c)
	for _, field := range c.Fields {
		p, moved := j.locate(field.Name, c.Nested, at)
		switch {
		case !moved:
		case len(c.Fields) > 1 || c.Node.Len() > 1:
			j.refuse(at, "a clause names one field and has one type; wrap several in a bool")
		case c.Parent != nil && strings.Contains(c.Parent.Type, "span"):
			j.refuse(at, "a span query cannot reach %s, which becomes nested", field.Name)
		case !j.matchesAllWithoutTerms(field.Options, at):
			j.moveLeaf(c, field, p, at)
		}
	}
}

func (j *job) matchesAllWithoutTerms(options *jsontree.Node, at site) bool {
	all := strings.EqualFold(options.Get("zero_terms_query").Text(), "all")
	if all {
		j.refuse(at, "zero_terms_query: all can match documents without the field, which a nested query cannot")
	}
	return all
}

func (j *job) moveLeaf(c *query.Clause, field query.Field, p place, at site) {
	name := takeName(c.Body, field.Options)
	j.checkExpansion(c.Type, field.Options, p, at)
	j.checkSeveralTerms(c.Type, field.Options, p, at)
	var variants []*jsontree.Node
	var searched []string
	for _, col := range p.columns {
		options := field.Options
		if len(p.columns) > 1 || p.guessed {
			if options = col.narrow(c.Type, options); options == nil {
				continue
			}
		}
		body := c.Body.Clone().Set(field.Name, options.Clone())
		rename(body, field.Name, col.field)
		variants, searched = append(variants, p.tryAllSimilar(object(c.Type, body), !c.Filter)), append(searched, col.kind())
		if col.scoresByFrequency(c.Type) {
			j.rescore(c, p)
		}
	}
	switch {
	case p.guessed:
		j.note(Answer, at, "the plan records no field %s; it is searched in every slot that can hold the value, and matches nothing until a document has it", field.Name)
	case len(variants) < len(p.columns):
		j.note(Answer, at, "%s is %s in different indices; the shards that could not read this value used to fail, and now their documents do not match",
			field.Name, list(p.kinds()))
	}
	if len(searched) == 0 && !p.guessed {
		j.refuse(at, "%s is %s, and none of these can answer this clause", field.Name, list(p.kinds()))
		return
	}
	j.replace(c, j.enter(p, anyOf(variants, !c.Filter), !c.Filter), name)
}

// rescore records that a clause weighs its terms by other statistics in these places.
func (j *job) rescore(c *query.Clause, places ...place) {
	for _, p := range places {
		if c.Filter || len(p.levels) == 0 {
			continue
		}
		j.rescorings++
		j.touch(p, site{path: rescoredSite})
		if !j.scored {
			continue
		}
		if slices.ContainsFunc(p.columns, func(col column) bool { return col.scoresByFrequency("match") }) {
			named := j.attributesAt(p)
			j.Reweighed, j.ReweighsAll = j.Reweighed.with(named...), j.ReweighsAll || named == nil && p.bag != "" && !p.guessed
		}
		j.note(Scoring, siteOf(&c.Part), "terms are now weighed among nested objects, and the best object counts")
	}
}

// takeName removes a clause's _name, which a hit reports only if it is outside the nested query.
func takeName(holders ...*jsontree.Node) (name *jsontree.Node) {
	for _, holder := range holders {
		if found := holder.Get("_name"); found.Is(jsontree.String) {
			name = found
			holder.Delete("_name")
		}
	}
	return name
}

// enter wraps a query on a place's columns so that it matches the documents that hold them.
func (j *job) enter(p place, inner *jsontree.Node, scored bool) *jsontree.Node {
	asked := sought{inner, p}
	if filter := p.entryFilter(); filter != nil && scored {
		inner = object("bool", object("filter", jsontree.NewArray(filter)).Set("must", jsontree.NewArray(inner)))
	} else if filter != nil {
		inner = boolQuery("filter", filter, inner)
	}
	for _, path := range slices.Backward(p.levels) {
		wrapped := nestedQuery(path, inner, scored)
		if path != p.bag {
			j.elements[wrapped] = element{path, inner}
		} else {
			j.entered[wrapped.Get("nested")] = asked
		}
		inner = wrapped
	}
	return inner
}

// replace puts a query in a clause's place, under the clause's _name.
func (j *job) replace(c *query.Clause, with, name *jsontree.Node) {
	if name != nil {
		with = withOption(with, "_name", name)
	}
	j.overwrite(c.Node, with)
}

func (j *job) overwrite(node, with *jsontree.Node) {
	*node = *with
	if e, ok := j.elements[with]; ok {
		j.elements[node] = e
	}
}

// rewriteExists handles a field, an object, which exists if any field below it does, or a pattern.
func (j *job) rewriteExists(c *query.Clause) {
	at, name := siteOf(&c.Part), c.Body.Get("field").Text()
	var places []place
	others := false
	if isPattern(name) {
		places, others = j.expand(name, c.Nested, at)
		if slices.ContainsFunc(slices.Concat(j.moved, j.Shape.Drop), func(root string) bool { return mayMatch(name, root) }) && !strings.HasSuffix(name, "*") {
			j.note(Answer, at, "%s is read as a pattern for fields with values, not for objects", name)
		}
	} else {
		isObject := j.isObject(name)
		if isObject {
			places, others = j.expand(name+".*", c.Nested, at)
		}
		if !isObject || len(j.slotsOf[name]) > 0 {
			if p, moved := j.locate(name, c.Nested, at); moved {
				places = append(places, p)
			}
		}
	}
	if len(places) == 0 && (others || !j.affected(name, c.Nested)) {
		return
	}
	queryName, boost := takeName(c.Body), c.Body.Get("boost")
	var found []*jsontree.Node
	if others {
		found = append(found, existsQuery(name))
	}
	for _, p := range pool(places) {
		var columns []*jsontree.Node
		for _, col := range p.columns {
			columns = append(columns, existsQuery(col.field))
		}
		found = append(found, j.enter(p, anyOf(columns, false), false))
	}
	with := anyOf(found, false)
	if !c.Filter {
		with = j.constant(with, boost)
	}
	j.replace(c, with, queryName)
}

// isObject reports whether name holds fields that move or are left out.
func (j *job) isObject(name string) bool {
	return j.holders[name] || j.nested[name] || slices.ContainsFunc(slices.Concat(j.moved, j.Shape.Drop, j.Shape.Keep), func(path string) bool {
		return strings.HasPrefix(path, name+".") && len(j.slotsOf[name]) == 0 && !j.isDropped(name)
	})
}

// pool joins the places that are the same nested objects, so that one nested query serves them.
func pool(places []place) (pooled []place) {
	for _, p := range places {
		at := slices.IndexFunc(pooled, func(q place) bool { return slices.Equal(p.levels, q.levels) && slices.Equal(p.names, q.names) })
		if at < 0 {
			pooled = append(pooled, p)
		} else {
			pooled[at].columns = slices.Concat(pooled[at].columns, p.columns)
		}
	}
	return pooled
}

// constant gives a filter the score of a boost, and keeps it fit to be joined with others on its element.
func (j *job) constant(filter, boost *jsontree.Node) *jsontree.Node {
	e, isElement := j.elements[filter]
	if isElement {
		return j.enter(place{levels: []string{e.path}}, j.constant(e.inner, boost), true)
	}
	body := object("filter", filter)
	if boost != nil {
		body.Set("boost", boost)
	}
	return object("constant_score", body)
}

// liftElement moves a constant_score inside the nested query that is its filter.
func (j *job) liftElement(c *query.Clause) {
	if c.Parent != nil && c.Parent.Type == "function_score" {
		return // nothing is joined there, and the constant must stay in sight
	}
	filter := c.Body.Get("filter")
	if _, isElement := j.elements[filter]; isElement && filter.Get("nested", "_name") == nil {
		j.replace(c, j.constant(filter, c.Body.Get("boost")), takeName(c.Body))
	}
}

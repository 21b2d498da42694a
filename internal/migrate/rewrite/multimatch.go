package rewrite

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/query"
)

// searchedFields lists the fields of a full-text clause with their ^boosts, or else the index's defaults.
func (j *job) searchedFields(body *jsontree.Node) []string {
	for _, fields := range [][]string{textsOf(body.Get("fields")), textsOf(body.Get("default_field")), j.DefaultFields} {
		if len(fields) > 0 {
			return fields
		}
	}
	return []string{"*"}
}

// fieldList is the fields of a full-text clause, parted into those that stay and those that move.
type fieldList struct {
	staying []string // names and patterns, with their ^boosts
	moved   []movedFields
	// lenient is set if the engines are by themselves, as they are only when told to search every field.
	lenient bool
}

type movedFields struct {
	place
	boost   string // "" or ^ and a number
	lenient bool   // some of the columns may be unable to read the text
}

func (m movedFields) fields() (fields []string) {
	for _, c := range m.columns {
		fields = append(fields, c.field+m.boost)
	}
	return fields
}

func (j *job) listFields(fields []string, c *query.Clause) (list fieldList) {
	list.lenient = slices.Contains(j.searchedFields(c.Body), "*") && c.Body.Get("lenient") == nil
	for _, field := range fields {
		pattern, _, _ := strings.Cut(field, "^")
		places, others := j.placesOf(pattern, c.Nested, siteOf(&c.Part))
		if others {
			list.staying = append(list.staying, field)
		}
		for _, p := range pool(places) {
			lenient := list.lenient || p.guessed || len(p.columns) > 1
			if isPattern(pattern) {
				p.columns = slices.DeleteFunc(slices.Clone(p.columns), func(col column) bool { return !col.takesText() })
			}
			if len(p.columns) > 0 {
				list.moved = append(list.moved, movedFields{p, field[len(pattern):], lenient})
			}
		}
	}
	return list
}

func (l fieldList) places() (places []place) {
	for _, m := range l.moved {
		places = append(places, m.place)
	}
	return places
}

// takesText is false for the types that a pattern passes over. Elasticsearch fails on one that is named, even leniently.
func (c column) takesText() bool {
	return !slices.Contains(strings.Fields("geo_point geo_shape point shape xy_point xy_shape binary dense_vector knn_vector sparse_vector "+
		"rank_feature rank_features histogram percolator"), c.kind())
}

// placesOf is expand for a pattern and locate for a name.
func (j *job) placesOf(name, scope string, at site) (places []place, others bool) {
	if isPattern(name) {
		return j.expand(name, scope, at)
	}
	flat := j.flatCopy(name) // of a default field, which the search does not spell
	if p, moved := j.locate(cmp.Or(flat, name), scope, at); moved {
		return []place{p}, false
	} else if flat != "" {
		return []place{{columns: []column{{flat, mapping.Resolve(j.Mapping, flat).Definition}}}}, false
	}
	return nil, true
}

func (j *job) rewriteMultiMatch(c *query.Clause) {
	at, fields := siteOf(&c.Part), j.searchedFields(c.Body)
	list := j.listFields(fields, c)
	if len(list.moved) == 0 && len(list.staying) == len(fields) || j.matchesAllWithoutTerms(c.Body, at) {
		return
	}
	j.rescore(c, list.places()...)
	j.replace(c, j.boosted(j.multiMatch(without(c.Body, "_name", "boost"), list, c), c.Body.Get("boost")), c.Body.Get("_name"))
}

// multiMatch is what a multi_match with the given options becomes.
func (j *job) multiMatch(options *jsontree.Node, list fieldList, c *query.Clause) *jsontree.Node {
	if options.Get("type").Text() == "cross_fields" {
		return j.crossFields(options, list, c)
	}
	return j.fieldByField(options, list, c)
}

// fieldByField splits a multi_match into one for the fields that stay and one for each place.
func (j *job) fieldByField(options *jsontree.Node, list fieldList, c *query.Clause) *jsontree.Node {
	var staying *jsontree.Node
	if len(list.staying) > 0 {
		staying = object("multi_match", options.Clone().Set("fields", texts(list.staying)))
	}
	return j.spread(staying, list, tieBreaker(options), c, func(m movedFields) *jsontree.Node {
		j.checkExpansion("multi_match", options, m.place, siteOf(&c.Part))
		j.checkSeveralTerms("multi_match", options, m.place, siteOf(&c.Part))
		return m.tryAllSimilar(object("multi_match", m.allow(options.Clone().Set("fields", texts(m.fields())))), !c.Filter)
	})
}

// allow makes a clause's options lenient if the columns need that.
func (m movedFields) allow(options *jsontree.Node) *jsontree.Node {
	if m.lenient {
		options.Set("lenient", jsontree.NewBool(true))
	}
	return options
}

// tieBreaker is the share of its score that a field adds when it is not the best.
func tieBreaker(options *jsontree.Node) float64 {
	if share, err := strconv.ParseFloat(options.Get("tie_breaker").Text(), 64); err == nil {
		return share
	}
	if kind := options.Get("type").Text(); kind == "most_fields" || kind == "bool_prefix" {
		return 1
	}
	return 0
}

// spread combines a query on the fields that stay, if there is one, with one on each place.
func (j *job) spread(staying *jsontree.Node, list fieldList, tie float64, c *query.Clause, on func(movedFields) *jsontree.Node) *jsontree.Node {
	parts := staying.List()
	for _, m := range list.moved {
		parts = append(parts, j.enterFields(m.place, on(m), tie, !c.Filter))
	}
	return j.best(parts, tie, !c.Filter)
}

// enterFields is enter for a place whose entries stand for several fields, which a tie breaker combines.
func (j *job) enterFields(p place, inner *jsontree.Node, tie float64, scored bool) *jsontree.Node {
	best := j.enter(p, inner, scored)
	if !scored || tie == 0 || p.bag == "" || len(p.names) == 1 || len(p.levels) != 1 {
		return best
	}
	sum := j.enter(p, inner, scored)
	if sum.Get("nested").Set("score_mode", text("sum")); tie == 1 {
		return sum
	}
	return boolQuery("should", j.boosted(best, number(1-tie)), j.boosted(sum, number(tie)))
}

// best combines queries as a multi_match combines its fields.
func (j *job) best(parts []*jsontree.Node, tie float64, scored bool) *jsontree.Node {
	if e, ok := j.sharedElement(parts); ok {
		return j.enter(place{levels: []string{e.path}}, j.best(e.inner.Items, tie, scored), scored)
	}
	combined := anyOf(parts, scored)
	if len(parts) > 1 && scored && tie != 0 {
		combined.Get("dis_max").Set("tie_breaker", number(tie))
	}
	return combined
}

// sharedElement reports whether all parts are conditions on one object array, and lists them as its inner.
func (j *job) sharedElement(parts []*jsontree.Node) (shared element, ok bool) {
	shared.inner = jsontree.NewArray()
	for _, part := range parts {
		e, isElement := j.elements[part]
		if !isElement || shared.path != "" && shared.path != e.path {
			return element{}, false
		}
		shared.path, shared.inner.Items = e.path, append(shared.inner.Items, e.inner)
	}
	return shared, len(parts) > 0
}

// boosted multiplies a query's scores by boost, which may be nil. A condition on an element stays one.
func (j *job) boosted(q, boost *jsontree.Node) *jsontree.Node {
	if boost == nil {
		return q
	}
	if e, isElement := j.elements[q]; isElement {
		return j.enter(place{levels: []string{e.path}}, j.boosted(e.inner, boost), true)
	}
	return withOption(q, "boost", boost)
}

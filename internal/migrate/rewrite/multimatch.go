package rewrite

import (
	"slices"
	"strings"

	"esctl/internal/jsontree"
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

// rewriteMultiMatch splits a multi_match into one for the fields that stay and one for each place.
func (j *job) rewriteMultiMatch(c *query.Clause) {
	at, fields := siteOf(&c.Part), j.searchedFields(c.Body)
	name, boost := c.Body.Get("_name"), c.Body.Get("boost")
	// The engines are lenient by themselves only when told to search every field.
	everything := slices.Contains(fields, "*") && c.Body.Get("lenient") == nil
	on := func(fields []string, lenient bool) *jsontree.Node {
		body := c.Body.Clone().Set("fields", texts(fields))
		body.Delete("_name")
		body.Delete("boost")
		if lenient {
			body.Set("lenient", jsontree.NewBool(true))
		}
		return object("multi_match", body)
	}

	var staying []string
	var parts []*jsontree.Node
	for _, field := range fields {
		pattern, _, _ := strings.Cut(field, "^")
		places, others := j.placesOf(pattern, c.Nested, at)
		if others {
			staying = append(staying, field)
		}
		for _, p := range pool(places) {
			j.checkExpansion(c.Type, c.Body, p, at)
			j.checkSeveralTerms(c.Type, c.Body, p, at)
			var columns []string
			for _, col := range p.columns {
				if !isPattern(pattern) || col.takesText() {
					columns = append(columns, col.field+field[len(pattern):])
				}
			}
			if len(columns) == 0 {
				continue
			}
			part := on(columns, everything || p.guessed || len(p.columns) > 1)
			parts = append(parts, j.enter(p, p.tryAllSimilar(part, !c.Filter), !c.Filter))
		}
	}
	if len(parts) == 0 && len(staying) == len(fields) || j.matchesAllWithoutTerms(c.Body, at) || j.blendsFields(c.Body, at) {
		return
	}
	if len(staying) > 0 {
		parts = slices.Insert(parts, 0, on(staying, false))
	}
	j.rescore(c, at)
	j.replace(c, j.best(parts, c, boost), name)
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
	if p, moved := j.locate(name, scope, at); moved {
		return []place{p}, false
	}
	return nil, true
}

// blendsFields refuses a cross_fields search that needs several terms, which may each be in another field.
func (j *job) blendsFields(body *jsontree.Node, at site) bool {
	blends := body.Get("type").Text() == "cross_fields" && needsSeveralTerms(body)
	if blends {
		j.refuse(at, "cross_fields lets each required term come from another field, which nested objects cannot do; "+
			"use copy_to into one field, or type best_fields")
	}
	return blends
}

// best combines the parts of a multi_match as it combined its fields.
func (j *job) best(parts []*jsontree.Node, c *query.Clause, boost *jsontree.Node) *jsontree.Node {
	if e, ok := j.sharedElement(parts); ok {
		return j.enter(place{levels: []string{e.path}}, j.best(e.inner.Items, c, boost), !c.Filter)
	}
	combined := anyOf(parts, !c.Filter)
	tieBreaker := c.Body.Get("tie_breaker")
	if kind := c.Body.Get("type").Text(); tieBreaker == nil && (kind == "most_fields" || kind == "bool_prefix") {
		tieBreaker = jsontree.NewInt(1)
	}
	if body := combined.Get("dis_max"); body != nil && tieBreaker != nil {
		body.Set("tie_breaker", tieBreaker)
	}
	if boost != nil {
		combined.Members[0].Value.Set("boost", boost)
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

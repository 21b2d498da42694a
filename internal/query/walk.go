package query

import (
	"iter"
	"strings"

	"esctl/internal/jsontree"
)

// Walk outlines a search body. It validates nothing: an unknown clause is listed without children,
// and a value of the wrong shape is passed over.
func Walk(body *jsontree.Node) Outline {
	var w walker
	for key, value := range body.All() {
		at := scope{section: key}.key(key)
		switch key {
		case "query":
			w.clauses(value, at)
		case "sub_searches":
			at.section = "query"
			for search, at := range at.each(value) {
				w.clauses(search.Get("query"), at.key("query"))
			}
		case "post_filter":
			w.clauses(value, at.filtering())
		case "aggs", "aggregations":
			at.section = "aggs"
			w.aggregations(value, at.filtering(), nil)
		case "sort":
			w.sorts(value, at)
		case "rescore":
			for rescore, at := range at.each(value) {
				w.clauses(rescore.Get("query", "rescore_query"), at.key("query").key("rescore_query"))
			}
		case "knn":
			for knn, at := range at.each(value) {
				w.knnSearch(knn, jsontree.Member{Key: key, Pos: knn.Pos, Value: knn}, at)
			}
		case "retriever":
			w.retrievers(value, at)
		case "collapse":
			w.innerHits(value, at)
		}
	}
	return w.Outline
}

type walker struct{ Outline }

// scope is what a part inherits from everything around it.
type scope struct {
	path    *Path
	section string
	parent  *Clause
	role    string
	filter  bool
	nested  string
}

func (s scope) key(name string) scope {
	s.path = s.path.key(name)
	return s
}

func (s scope) filtering() scope {
	s.filter = true
	return s
}

// each yields the items of an array, or a lone value as the only item.
func (s scope) each(value *jsontree.Node) iter.Seq2[*jsontree.Node, scope] {
	return func(yield func(*jsontree.Node, scope) bool) {
		for i, item := range value.List() {
			at := s
			if value.Kind == jsontree.Array {
				at.path = s.path.index(i)
			}
			if !yield(item, at) {
				return
			}
		}
	}
}

func (s scope) part(node *jsontree.Node, member jsontree.Member, fields []Field) Part {
	return Part{Type: member.Key, Node: node, Body: member.Value, Path: s.path, Pos: member.Pos, Fields: fields, Nested: s.nested}
}

// clauses visits a query, or an array of them.
func (w *walker) clauses(value *jsontree.Node, at scope) {
	for node, at := range at.each(value) {
		for _, member := range node.Members {
			w.clause(node, member, at.key(member.Key))
		}
	}
}

func (w *walker) clause(node *jsontree.Node, member jsontree.Member, at scope) {
	clause := &Clause{
		Part:    at.part(node, member, clauseFields(member.Key, member.Value)),
		Section: at.section, Parent: at.parent, Role: at.role, Filter: at.filter,
	}
	w.Clauses = append(w.Clauses, clause)

	at.parent = clause
	body := clause.Body
	switch clause.Type {
	case "nested":
		at.nested = body.Get("path").Text()
	case "knn", "neural": // OpenSearch puts the options, with their filter, under the field's name
		if len(clause.Fields) == 1 && clause.Fields[0].Options != nil {
			body, at = clause.Fields[0].Options, at.key(clause.Fields[0].Name)
		}
	}
	for key, value := range body.All() {
		inner := at.key(key)
		if key == "mustNot" { // the engines still take this spelling
			key = "must_not"
		}
		inner.role = key
		switch {
		case key == "functions" && clause.Type == "function_score":
			for function, at := range inner.each(value) {
				w.clauses(function.Get("filter"), at.key("filter").filtering())
			}
		case !holdsQueries(clause.Type, key):
		case key == "filter" || key == "must_not":
			w.clauses(value, inner.filtering())
		default:
			inner.filter = inner.filter && !clause.LimitsScore()
			w.clauses(value, inner)
		}
	}
	w.innerHits(body, at)
}

func (w *walker) knnSearch(node *jsontree.Node, member jsontree.Member, at scope) {
	first := len(w.Clauses)
	w.clause(node, member, at)
	w.Clauses[first].AcrossShards = true
}

// holdsQueries reports whether a key of a compound query holds other queries.
func holdsQueries(clause, key string) bool {
	switch clause {
	case "bool":
		return key == "must" || key == "should" || key == "filter" || key == "must_not"
	case "boosting":
		return key == "positive" || key == "negative"
	case "constant_score", "knn", "neural":
		return key == "filter"
	case "dis_max", "hybrid":
		return key == "queries" || key == "filter"
	case "function_score", "script_score", "nested", "has_child", "has_parent", "field_masking_span", "span_field_masking":
		return key == "query"
	case "pinned", "rule", "rule_query":
		return key == "organic"
	case "span_near", "span_or":
		return key == "clauses"
	case "span_first", "span_multi":
		return key == "match"
	case "span_not":
		return key == "include" || key == "exclude"
	case "span_containing", "span_within":
		return key == "big" || key == "little"
	}
	return false
}

// retrievers visits Elasticsearch's retriever tree. A wrapper around a retriever reads as one more level.
func (w *walker) retrievers(value *jsontree.Node, at scope) {
	for retriever, at := range at.each(value) {
		for _, member := range retriever.Members {
			at := at.key(member.Key)
			switch member.Key {
			case "retriever":
				w.retrievers(member.Value, at)
			case "knn":
				w.knnSearch(retriever, member, at)
			default:
				w.clauses(member.Value.Get("query"), at.key("query"))
				w.clauses(member.Value.Get("filter"), at.key("filter").filtering())
				w.sorts(member.Value.Get("sort"), at.key("sort"))
				w.retrievers(member.Value.Get("retriever"), at.key("retriever"))
				w.retrievers(member.Value.Get("retrievers"), at.key("retrievers"))
			}
		}
	}
}

func (w *walker) innerHits(holder *jsontree.Node, at scope) {
	if value := holder.Get("inner_hits"); value != nil {
		for hits, at := range at.key("inner_hits").each(value) {
			w.sorts(hits.Get("sort"), at.key("sort"))
		}
	}
}

func (w *walker) aggregations(named *jsontree.Node, at scope, parent *Aggregation) {
	for name, node := range named.All() {
		for _, member := range node.Members {
			if member.Key != "aggs" && member.Key != "aggregations" && member.Key != "meta" {
				w.aggregation(name, node, member, at.key(name), parent)
			}
		}
	}
}

func (w *walker) aggregation(name string, node *jsontree.Node, member jsontree.Member, named scope, parent *Aggregation) {
	at, body := named.key(member.Key), member.Value
	aggregation := &Aggregation{Part: at.part(node, member, aggregationFields(member.Key, body)), Name: name, Parent: parent}
	w.Aggregations = append(w.Aggregations, aggregation)

	switch aggregation.Type {
	case "nested", "reverse_nested":
		named.nested = body.Get("path").Text()
	case "filter":
		w.clauses(body, at)
	case "filters", "adjacency_matrix":
		filters, at := body.Get("filters"), at.key("filters")
		if filters.Is(jsontree.Array) {
			w.clauses(filters, at)
		}
		for bucket, filter := range filters.All() {
			w.clauses(filter, at.key(bucket))
		}
	case "significant_terms", "significant_text":
		w.clauses(body.Get("background_filter"), at.key("background_filter"))
	case "top_hits", "top_metrics":
		w.sorts(body.Get("sort"), at.key("sort"))
	}
	for _, key := range []string{"aggs", "aggregations"} {
		w.aggregations(node.Get(key), named.key(key), aggregation)
	}
}

func (w *walker) sorts(value *jsontree.Node, at scope) {
	at.parent, at.role = nil, ""
	for node, at := range at.each(value) {
		if node.Is(jsontree.String) {
			w.sort(node, jsontree.Member{Key: node.Literal, Pos: node.Pos}, at)
		}
		for _, member := range node.Members {
			w.sort(node, member, at.key(member.Key))
		}
	}
}

func (w *walker) sort(node *jsontree.Node, member jsontree.Member, at scope) {
	sort := &Sort{at.part(node, member, nil)}
	w.Sorts = append(w.Sorts, sort)
	switch member.Key {
	case "_score", "_doc", "_shard_doc", "_script":
	case "_geo_distance":
		sort.Fields = keyedFields(member.Value, geoOptions+" order unit mode nested nested_path nested_filter")
	default:
		sort.Type, sort.Fields = "field", []Field{{Name: member.Key, Pos: member.Pos, Options: member.Value}}
	}

	if path := member.Value.Get("nested_path"); path != nil { // the spelling before "nested"
		at.nested = path.Text()
		w.clauses(member.Value.Get("nested_filter"), at.key("nested_filter").filtering())
	}
	for level := member.Value.Get("nested"); level != nil; level = level.Get("nested") {
		at = at.key("nested")
		at.nested = level.Get("path").Text()
		w.clauses(level.Get("filter"), at.key("filter").filtering())
	}
	sort.Nested = at.nested
}

func hasWord(list, word string) bool { return strings.Contains(" "+list+" ", " "+word+" ") }

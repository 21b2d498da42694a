package rewrite

import (
	"slices"
	"strconv"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/query"
)

// The names of the aggregations that are added around and below one that moves.
const (
	entriesName  = "attribute" // the filter that picks an attribute's entries
	documentName = "document"  // the reverse_nested that leads back from a bucket's entries
)

// move records what became of an aggregation.
type move struct {
	name     string
	pipeline bool // it stays directly in its parent's buckets
	children []*move
	// down leads from the aggregation's name to its result, if that now lies deeper.
	down []string
	// back is set if sub-aggregations lie under documentName, and recounted if the document count does too.
	back, recounted bool
}

func (j *job) rewriteAggregations(aggregations []*query.Aggregation) {
	moves := map[*query.Aggregation]*move{nil: {}}
	places := map[*query.Aggregation]place{}
	for _, a := range aggregations {
		m := &move{name: a.Name, pipeline: isParentPipeline(a.Type)}
		moves[a], moves[a.Parent].children = m, append(moves[a.Parent].children, m)
		if p, moved := j.locateAggregation(a); moved {
			places[a] = p
			m.plan(a, p)
		}
	}
	for _, a := range aggregations {
		j.rewritePaths(a, moves)
	}
	for _, a := range aggregations {
		if p, moved := places[a]; moved {
			j.moveAggregation(a, p, moves[a])
		}
	}
	j.moves = moves[nil].children
}

func isBucketing(kind string) bool {
	return slices.Contains([]string{"terms", "range", "date_range", "ip_range", "histogram", "date_histogram", "auto_date_histogram", "composite"}, kind)
}

func isMetric(kind string) bool {
	return slices.Contains([]string{
		"min", "max", "sum", "avg", "stats", "extended_stats", "value_count", "cardinality", "percentiles", "percentile_ranks",
		"median_absolute_deviation", "boxplot", "geo_bounds", "geo_centroid",
	}, kind)
}

// isParentPipeline reports whether an aggregation works on the buckets of its parent, and so must stay directly below it.
func isParentPipeline(kind string) bool {
	return slices.Contains([]string{
		"bucket_script", "bucket_selector", "bucket_sort", "cumulative_sum", "cumulative_cardinality", "derivative", "inference",
		"moving_avg", "moving_fn", "moving_percentiles", "normalize", "serial_diff",
	}, kind)
}

// namesNoField reports whether an aggregation reads fields only through its queries, sorts and scripts, if at all.
func namesNoField(a *query.Aggregation) bool {
	return isParentPipeline(a.Type) || a.Body.Get("buckets_path") != nil || slices.Contains([]string{
		"filter", "filters", "adjacency_matrix", "global", "reverse_nested", "children", "parent", "top_hits", "sampler", "random_sampler", "scripted_metric",
	}, a.Type)
}

func isPipelineOnBuckets(definition *jsontree.Node) bool {
	return slices.ContainsFunc(definition.Members, func(m jsontree.Member) bool { return isParentPipeline(m.Key) })
}

func subAggregations(node *jsontree.Node) (key string, named *jsontree.Node) {
	if named := node.Get("aggregations"); named != nil {
		return "aggregations", named
	}
	return "aggs", node.Get("aggs")
}

// locateAggregation finds the place of an aggregation's field, and refuses what cannot follow it there.
func (j *job) locateAggregation(a *query.Aggregation) (place, bool) {
	at := siteOf(&a.Part)
	switch {
	case a.Type == "nested":
		j.checkNestedPath(&a.Part)
		return place{}, false
	case j.isStandIn(a):
		return place{}, false
	case a.Type == "composite":
		return j.locateComposite(a)
	case !isBucketing(a.Type) && !isMetric(a.Type) && a.Type != "missing":
		var fields []string
		for _, field := range a.Fields {
			fields = append(fields, field.Name)
		}
		j.refuseAffected(append(fields, textsOf(a.Body.Get("source_fields"))...), a.Nested, at, "a "+a.Type+" aggregation cannot be rewritten", "")
		if len(fields) == 0 && !namesNoField(a) {
			j.checkUnknown(a.Body, at)
		}
		if strings.HasPrefix(a.Type, "significant_") && len(j.moved) > 0 {
			j.note(Scoring, at, "the background now counts nested objects too")
		}
		return place{}, false
	case len(a.Fields) == 0:
		return place{}, false
	}
	name := a.Fields[0].Name
	p, moved := j.locate(name, a.Nested, at)
	if !moved {
		return p, false
	}
	if problem := obstacle(a, p); problem != "" {
		j.refuse(at, "%s becomes nested, where %s", name, problem)
		return p, false
	}
	if a.Type == "missing" {
		return p, true
	}
	shared, ok := j.comparable(&p, name, at)
	if ok && len(p.columns) > 1 {
		ok = j.readSeveral(a, p, shared, at)
	} else if ok {
		a.Body.Set("field", text(p.columns[0].field))
	}
	return p, ok
}

// obstacle says why an aggregation would answer differently on nested objects, or "" if it would not.
func obstacle(a *query.Aggregation, p place) string {
	least, err := strconv.ParseFloat(a.Body.Get("min_doc_count").Text(), 64)
	_, children := subAggregations(a.Node)
	switch {
	case a.Body.Get("script") != nil:
		return "a script cannot be rewritten; rewrite this search by hand"
	case a.Type != "missing" && isRandomlySampled(a):
		return "random_sampler cannot sample it, as it takes no nested aggregation; use a sampler or a filter in its place"
	case a.Body.Get("missing") != nil && !addsNothing(a):
		return "a document without it has no object to give the missing value to, and this result cannot be put together from two; " +
			"count those with a missing aggregation instead"
	case a.Type == "terms" && err == nil && least == 0 && p.bag != "":
		return "min_doc_count: 0 would list the values of every other attribute too, and this result cannot be put together from two"
	case p.repeats() && least > 1:
		return "min_doc_count would count elements instead of documents"
	case p.repeats() && a.Type == "value_count" && slices.ContainsFunc(p.columns, func(c column) bool { return c.family() == keywords || c.kind() == "ip" }):
		return "value_count would count a value once per element instead of once per document"
	case a.Type != "missing" && children.Get(documentName) != nil && isPipelineOnBuckets(children.Get(documentName)):
		return "esctl needs the name " + documentName + " for itself; rename that pipeline aggregation"
	}
	return ""
}

func isRandomlySampled(a *query.Aggregation) bool {
	return a.Parent != nil && (a.Parent.Type == "random_sampler" || isRandomlySampled(a.Parent))
}

// addsNothing reports whether an aggregation is a sum whose missing value is 0.
func addsNothing(a *query.Aggregation) bool {
	missing, err := strconv.ParseFloat(a.Body.Get("missing").Text(), 64)
	return a.Type == "sum" && err == nil && missing == 0
}

// readSeveral makes an aggregation read an attribute that is in several slots, through a script.
func (j *job) readSeveral(a *query.Aggregation, p place, shared family, at site) bool {
	name, kinds := a.Fields[0].Name, list(p.kinds())
	fractional := slices.ContainsFunc(p.columns, column.isFractional)
	var value, valueType string
	switch {
	case a.Type == "cardinality" && fractional && slices.ContainsFunc(p.columns, func(c column) bool { return !c.isFractional() }):
		// The old indices count 42 and 42.0 apart, and so do their spellings.
		value, valueType = "String.valueOf(x)", "string"
	case shared == numbers && fractional:
		value, valueType = "(double) x", "double"
	case shared == numbers:
		value, valueType = "x", "long"
	case shared == dates && (a.Body.Get("format") != nil || a.Type == "value_count" || a.Type == "cardinality"):
		value, valueType = "x.toInstant().toEpochMilli()", "date"
	case shared == dates:
		j.refuse(at, "%s has different date formats in different indices; give the aggregation a format", name)
		return false
	case shared == keywords || a.Type == "value_count":
		value, valueType = "String.valueOf(x)", "string"
	case a.Type == "terms":
		value, valueType = "String.valueOf(x)", "string"
		j.note(Answer, at, "%s is %s in different indices, which the old indices cannot merge; every key is now a string", name, kinds)
	default:
		j.refuse(at, "%s is %s in different indices, and %s cannot combine those", name, kinds, a.Type)
		return false
	}
	j.note(Response, at, "%s is %s in different indices, so a script reads it, which is slower", name, kinds)
	rename(a.Body, "field", "script")
	a.Body.Set("script", readAll(p.columns, value, "v"))
	if a.Type == "terms" || a.Type == "cardinality" || a.Type == "value_count" || shared == dates && isMetric(a.Type) {
		a.Body.Set("value_type", text(valueType))
	}
	return true
}

func (m *move) plan(a *query.Aggregation, p place) {
	if a.Type == "missing" {
		return // it becomes a filter in its own place
	}
	if m.down = []string{a.Name}; p.bag != "" {
		m.down = []string{entriesName, a.Name}
	}
	m.recounted = isBucketing(a.Type) && p.repeats()
	m.back = m.recounted
	_, children := subAggregations(a.Node)
	for _, child := range children.All() {
		m.back = m.back || !isPipelineOnBuckets(child)
	}
}

func (j *job) moveAggregation(a *query.Aggregation, p place, m *move) {
	if a.Type == "missing" {
		var present []*jsontree.Node
		for _, c := range p.columns {
			present = append(present, existsQuery(c.field))
		}
		rename(a.Node, "missing", "filter")
		a.Node.Set("filter", boolQuery("must_not", j.enter(p, anyOf(present, false), false)))
		return
	}
	inner := *a.Node
	key, children := subAggregations(&inner)
	message := "the result moves to " + strings.Join(append([]string{a.Name}, m.down...), ".")
	if m.back {
		inner.Set(key, leadBack(children, key, a.Nested))
		if children.Len() > 0 {
			message += "; in each bucket, sub-aggregations move under " + documentName
		}
	}
	if m.recounted {
		message += "; doc_count now counts elements, so read " + documentName + ".doc_count"
		if a.Type == "terms" && a.Body.Get("order") == nil {
			a.Body.Set("order", jsontree.NewArray(object(documentName, text("desc")), object("_key", text("asc"))))
		}
	}
	below := object(a.Name, &inner)
	if p.bag != "" {
		below = object(entriesName, object("filter", p.entryFilter()).Set(key, below))
	}
	*a.Node = *object("nested", object("path", text(p.levels[len(p.levels)-1]))).Set(key, below)
	j.note(Response, siteOf(&a.Part), "%s", message)
}

// leadBack puts sub-aggregations under a reverse_nested, so that they see the documents as before.
func leadBack(children *jsontree.Node, key, scope string) *jsontree.Node {
	document := object("reverse_nested", jsontree.NewObject())
	if scope != "" {
		document.Get("reverse_nested").Set("path", text(scope))
	}
	named := object(documentName, document)
	for name, child := range children.All() {
		if isPipelineOnBuckets(child) {
			named.Set(name, child)
		} else {
			document.Ensure(key).Set(name, child)
		}
	}
	return named
}

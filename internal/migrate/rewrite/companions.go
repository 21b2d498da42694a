package rewrite

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/query"
)

// An aggregation on entries sees neither the documents that lack the attribute, nor the attribute's values
// apart from those of the others in its slot. For the options that need either, a companion aggregation
// supplies the rest of the answer. Companions are written for the old shape, and rewritten with everything else.

const (
	missingSuffix = "_missing"
	valuesSuffix  = "_values"
	emptyName     = "empty" // the filter below each value, with the sub-aggregations of a bucket without documents
)

// companion says how to merge an added aggregation into the result of the one it serves.
type companion struct {
	path       []string // the names that lead to the one it serves
	name       string
	atTop      bool           // it is among the search's own aggregations, not beside the one it serves
	kind       string         // of the one it serves
	definition *jsontree.Node // its options, as the client wrote them
}

// addCompanions takes missing and min_doc_count: 0 out of the aggregations for which a companion can stand in.
func (j *job) addCompanions() {
	all := query.Walk(j.Body).Aggregations
	referred := referredNames(all)
	for _, a := range slices.Backward(all) { // children first, so that their companions are copied with them
		withMissing := a.Body.Get("missing") != nil && !addsNothing(a)
		withZeros := a.Type == "terms" && a.Body.Get("min_doc_count").Text() == "0"
		_, children := subAggregations(a.Node)
		if withMissing == withZeros || len(a.Fields) != 1 || a.Body.Get("script") != nil || referred[a.Name] || isRandomlySampled(a) ||
			hasPipelineOnBuckets(children) {
			continue
		}
		p, moved := j.locate(a.Fields[0].Name, a.Nested, siteOf(&a.Part))
		switch {
		case !moved || p.guessed:
		case withMissing && len(p.columns) == 1 && mergesMissing(a, p.columns[0]):
			j.noteMerge(a, p, j.addMissing(a, p.columns[0]))
		case withZeros && p.bag != "" && mergesZeros(a):
			j.noteMerge(a, p, j.addValues(a))
		}
	}
	slices.Reverse(j.companions)
}

// NeedsMerging reports whether some results are whole only once the client has merged an added aggregation into them.
func (r Result) NeedsMerging() bool { return len(r.companions) > 0 }

func (j *job) noteMerge(a *query.Aggregation, p place, how string) {
	if attributes := j.attributesAt(p); len(attributes) > 0 {
		j.merged = j.merged.with(attributes...)
		how += ". To avoid that, " + attributes.Advice()
	}
	j.note(Answer, siteOf(&a.Part), "its result is incomplete until the client merges another into it: %s", how)
}

// referredNames are those of the aggregations that an order or a pipeline may read, and so must be whole on the server.
func referredNames(all []*query.Aggregation) map[string]bool {
	var paths strings.Builder
	for _, a := range all {
		paths.WriteString(a.Body.Get("buckets_path").String())
		if a.Type == "bucket_sort" {
			paths.WriteString(a.Body.Get("sort").String())
		}
		paths.WriteString(a.Body.Get("order").String())
	}
	steps := strings.FieldsFunc(paths.String(), func(r rune) bool { return strings.ContainsRune(`">.[`, r) })
	names := map[string]bool{}
	for _, a := range all {
		names[a.Name] = slices.Contains(steps, head(strings.ReplaceAll(a.Name, ".", "*")))
	}
	return names
}

func lacksAll(options *jsontree.Node, keys ...string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return options.Get(key) != nil })
}

// mergesMissing reports whether an aggregation's result can be put together from two.
func mergesMissing(a *query.Aggregation, c column) bool {
	_, children := subAggregations(a.Node)
	switch a.Type {
	case "terms":
		exact := slices.Contains([]string{"keyword", "long", "double", "boolean"}, c.kind()) && c.definition.Get("normalizer") == nil
		exclude := a.Body.Get("exclude")
		return exact && bucketOrder(a.Body) != nil && lacksAll(a.Body, "include", "format") && (exclude == nil || exclude.Is(jsontree.Array))
	case "range", "date_range", "ip_range":
		return children.Len() == 0
	case "histogram", "date_histogram":
		order := a.Body.Get("order")
		return children.Len() == 0 && lacksAll(a.Body, "extended_bounds", "hard_bounds") && a.Body.Get("keyed").Text() != "true" &&
			integer(a.Body.Get("min_doc_count"), 0) <= 1 && (order == nil || order.Get("_key").Text() == "asc")
	}
	return slices.Contains([]string{"min", "max", "sum", "avg", "stats", "value_count"}, a.Type)
}

// mergesZeros reports whether the first values by key are all that a terms aggregation can add to its buckets.
func mergesZeros(a *query.Aggregation) bool {
	for above := a.Parent; above != nil; above = above.Parent {
		if !slices.Contains([]string{"filter", "filters", "global", "terms"}, above.Type) {
			return false // it may have empty buckets, below which the engines list nothing
		}
	}
	order := bucketOrder(a.Body)
	return order != nil && order[0] != (criterion{"doc_count", false})
}

// addCompanion puts one among the aggregations of holder, under a name that is free there.
func (j *job) addCompanion(a *query.Aggregation, holder *jsontree.Node, suffix string, definition *jsontree.Node) string {
	c := companion{name: a.Name + suffix, atTop: suffix == valuesSuffix, kind: a.Type, definition: a.Body.Clone()}
	_, siblings := subAggregations(holder)
	for n := 2; siblings.Get(c.name) != nil; n++ {
		c.name = a.Name + suffix + strconv.Itoa(n)
	}
	for above := a; above != nil; above = above.Parent {
		c.path = slices.Insert(c.path, 0, above.Name)
	}
	siblings.Set(c.name, definition)
	j.companions = append(j.companions, c)
	return c.name
}

// addMissing runs the aggregation once more on the documents without a value. They have none in the column either.
// It returns what the client must do.
func (j *job) addMissing(a *query.Aggregation, c column) string {
	field, missing, holder := a.Fields[0].Name, a.Body.Get("missing"), j.Body
	if a.Parent != nil {
		holder = a.Parent.Node
	}
	documents, standIn := boolQuery("must_not", existsQuery(field)), a.Node.Clone()
	if a.Type == "terms" { // the bucket is whole only with the documents that really have that value
		documents = boolQuery("should", documents, object("term", object(field, missing)))
	}
	standIn.Get(a.Type).Set("field", text(c.field))
	name := j.addCompanion(a, holder, missingSuffix, object("filter", documents).Set("aggs", object(a.Name, standIn)))
	j.standIns = append(j.standIns, [2]string{name, a.Name})

	a.Body.Delete("missing")
	how := "add that to the result"
	switch a.Type {
	case "terms":
		a.Body.Set("exclude", jsontree.NewArray(append(a.Body.Get("exclude").List(), missing)...))
		how = "sort its bucket in among the others"
	case "histogram", "date_histogram":
		if integer(a.Body.Get("min_doc_count"), 0) == 0 {
			a.Body.Set("extended_bounds", object("min", missing).Set("max", missing))
			how += ", and drop the empty buckets at either end"
		}
	case "avg":
		rename(a.Node, "avg", "stats")
		rename(standIn, "avg", "stats")
		how = "both are now stats, so divide the total of their sums by that of their counts"
	}
	return fmt.Sprintf("the documents without %s are now counted beside it, in %s.%s; %s", field, name, a.Name, how)
}

// addValues lists the attribute's first values in the whole index. It returns what the client must do.
func (j *job) addValues(a *query.Aggregation) string {
	order := bucketOrder(a.Body)
	byKey := order[slices.IndexFunc(order, func(by criterion) bool { return by.key == "key" })]
	options := without(a.Body, "min_doc_count", "shard_min_doc_count")
	values := object("terms", options.Set("order", object("_key", text(map[bool]string{true: "desc", false: "asc"}[byKey.descending]))))
	if _, children := subAggregations(a.Node); children.Len() > 0 {
		values.Set("aggs", object(emptyName, object("filter", anyOf(nil, false)).Set("aggs", children.Clone())))
	}
	name := j.addCompanion(a, j.Body, valuesSuffix, object("global", jsontree.NewObject()).Set("aggs", object(a.Name, values)))
	a.Body.Delete("min_doc_count")
	return fmt.Sprintf("the values of %s that no match has are now listed in %s; show those that the buckets lack, with a count of 0",
		a.Fields[0].Name, name)
}

func (j *job) isStandIn(a *query.Aggregation) bool {
	return a.Parent != nil && slices.Contains(j.standIns, [2]string{a.Parent.Name, a.Name})
}

// criterion is one step in the order of buckets, named by the key that it has in a bucket.
type criterion struct {
	key        string
	descending bool
}

// bucketOrder is the order of a terms aggregation, down to its keys. It is nil if a sub-aggregation takes part.
func bucketOrder(options *jsontree.Node) (order []criterion) {
	for _, step := range cmp.Or(options.Get("order"), object("_count", text("desc"))).List() {
		for name, direction := range step.All() {
			key := map[string]string{"_count": "doc_count", "_key": "key", "_term": "key"}[name]
			if key == "" {
				return nil
			}
			order = append(order, criterion{key, strings.EqualFold(direction.Text(), "desc")})
		}
	}
	return append(order, criterion{key: "key"})
}

func hasPipelineOnBuckets(children *jsontree.Node) bool {
	return children != nil && slices.ContainsFunc(children.Members, func(m jsontree.Member) bool { return isPipelineOnBuckets(m.Value) })
}

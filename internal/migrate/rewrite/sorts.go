package rewrite

import (
	"cmp"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/query"
)

// separateSorts gives each key of {"a": "asc", "b": "desc"} its own object, since two attributes can share a slot.
func (j *job) separateSorts(sort *jsontree.Member) {
	var keys []*jsontree.Node
	needed := false
	for _, item := range sort.Value.List() {
		if item.Len() < 2 {
			keys = append(keys, item)
			continue
		}
		for _, m := range item.Members {
			keys = append(keys, &jsontree.Node{Kind: jsontree.Object, Members: []jsontree.Member{m}})
			_, _, isAttribute := j.Shape.Attribute(m.Key)
			needed = needed || isAttribute
		}
	}
	if needed {
		sort.Value = jsontree.NewArray(keys...)
	}
}

func (j *job) rewriteSorts(sorts []*query.Sort) {
	position := -1 // among the search's own sort keys
	for _, s := range sorts {
		at := siteOf(&s.Part)
		own := strings.HasPrefix(at.path, "sort")
		if own {
			position++
		}
		if (s.Type == "_doc" || s.Type == "_shard_doc") && own {
			j.note(Answer, at, "%s is the order of storage, which the copy changes; restart any paging that uses it", s.Type)
		}
		for _, field := range s.Fields {
			if p, moved := j.locate(field.Name, s.Nested, at); moved && j.moveSort(s, field.Name, p, at) {
				j.negate(position, own, at)
			}
		}
	}
}

// moveSort rewrites one sort key, and reports whether its values change sign.
func (j *job) moveSort(s *query.Sort, name string, p place, at site) (negated bool) {
	options := s.Body
	if !options.Is(jsontree.Object) {
		if options = jsontree.NewObject(); s.Body != nil {
			options.Set("order", s.Body)
		}
	}
	if kind := options.Get("unmapped_type").Text(); p.guessed && kind != "" {
		p.guessed, p.columns = false, []column{p.columnOf(kind)}
	}
	shared, ok := j.comparable(&p, name, at)
	switch {
	case !ok:
		return false
	case strings.EqualFold(options.Get("mode").Text(), "median"):
		j.refuse(at, "the engines cannot take a median across nested objects; use min, max, avg or sum")
		return false
	case options.Get("nested_path") != nil:
		j.refuse(at, "nested_path cannot reach a second level; write it as nested: {path: ...}")
		return false
	}
	key, filter := p.columns[0].field, p.entryFilter()
	switch {
	case len(p.columns) > 1:
		if options, negated = j.scriptSort(s, p, shared, options, at); options == nil {
			return false
		}
		var present []*jsontree.Node
		for _, c := range p.columns {
			present = append(present, existsQuery(c.field))
		}
		key, filter = "_script", boolQuery("filter", filter, anyOf(present, false))
	case s.Type == "_geo_distance":
		rename(options, name, key)
		key = s.Type
	}
	level := options
	for level.Get("nested") != nil {
		level = level.Get("nested")
	}
	for _, path := range p.levels {
		level = level.Ensure("nested").Set("path", text(path))
	}
	if filter != nil {
		level.Set("filter", filter)
	}
	if s.Node.Len() > 1 { // the key keeps its name, or separateSorts would have split the object
		s.Node.Set(key, options)
	} else {
		*s.Node = *object(key, options)
	}
	return negated
}

// columnOf is where an attribute that the plan does not record will be, once it has the given type.
func (p place) columnOf(kind string) column {
	if kind == "byte" || kind == "short" || kind == "integer" {
		kind = "long"
	}
	if at := slices.Index(p.kinds(), kind); at >= 0 {
		return p.columns[at]
	}
	return column{field: p.bag + ".value_" + kind}
}

// scriptSort sorts on an attribute that is in several slots. A script sort has no missing option: documents
// without a value count as the largest number, or come last among strings. So where they belong at the
// other end, numbers are negated and the order is reversed.
func (j *job) scriptSort(s *query.Sort, p place, shared family, old *jsontree.Node, at site) (options *jsontree.Node, negated bool) {
	descending := strings.EqualFold(old.Get("order").Text(), "desc")
	missing, mode := cmp.Or(old.Get("missing").Text(), "_last"), strings.ToLower(old.Get("mode").Text())
	name, kinds := s.Fields[0].Name, list(p.kinds())
	switch {
	case s.Type != "field" || shared != numbers && shared != keywords && shared != dates:
		j.refuse(at, "%s is %s in different indices, which have no common order", name, kinds)
		return nil, false
	case !slices.Contains([]string{"", "min", "max"}, mode), missing != "_last" && (missing != "_first" || shared == keywords),
		old.Get("format") != nil, slices.Contains(p.kinds(), "date_nanos"), old.Get("numeric_type").Text() == "long":
		j.refuse(at, "%s is %s in different indices and needs a script sort, which lacks this mode, missing value or format", name, kinds)
		return nil, false
	}
	largest := mode == "max" || mode == "" && descending
	kind, value := "number", map[family]string{numbers: "(double) x", dates: "(double) x.toInstant().toEpochMilli()", keywords: "x"}[shared]
	if shared == keywords {
		kind = "string"
	} else if negated = descending == (missing == "_last"); negated {
		value, descending, largest = "-("+value+")", !descending, !largest
	}
	mode, order := "min", "asc"
	if largest {
		mode = "max"
	}
	if descending {
		order = "desc"
	}
	j.note(Response, at, "%s is %s in different indices, so a script sorts on it, which is slower", name, kinds)
	options = object("type", text(kind)).Set("script", readAll(p.columns, value, "Collections."+mode+"(v)"))
	options.Set("order", text(order)).Set("mode", text(mode))
	if nested := old.Get("nested"); nested != nil {
		options.Set("nested", nested)
	}
	return options, negated
}

func (j *job) negate(position int, own bool, at site) {
	if !own {
		j.refuse(at, "this order on an attribute of several types works only in the search's own sort")
		return
	}
	j.negated = append(j.negated, position)
	j.note(Response, at, "the sort values in hits, and so in search_after, change sign")
	if after := j.Body.Get("search_after").List(); position < len(after) {
		flipSign(after[position])
	}
}

func flipSign(number *jsontree.Node) {
	if positive, ok := strings.CutPrefix(number.Literal, "-"); ok {
		number.Literal = positive
	} else if number.Literal != "" {
		number.Literal = "-" + number.Literal
	}
}

package compare

import (
	"fmt"
	"strings"
)

// The generated fields by what can be asked of them on every old index.
var (
	keywordFields = []string{"attrs.color", "attrs.name", "attrs.label", "offers.seller", "brand"}
	phraseFields  = []string{"attrs.note.keyword", "attrs.code.keyword"}
	textFields    = []string{"attrs.note", "attrs.code", "title"}
	wholeFields   = []string{"attrs.size", "attrs.dim.w", "offers.cost"}
	numberFields  = []string{"attrs.size", "attrs.dim.w", "offers.cost", "attrs.weight", "attrs.dim.h", "attrs.rating", "price"}
	// everywhere are the numbers that every old index maps. See tripsOnUnmapped for what needs them.
	everywhere = []string{"attrs.size", "offers.cost", "price"}
)

// fieldAndValues picks a field, with values that it is likely to have.
func (d dice) fieldAndValues() (string, []string) {
	switch d.IntN(12) {
	case 0, 1, 2:
		return d.pick(keywordFields...), colours
	case 3:
		return d.pick(append(phraseFields[:2:2], "attrs.code")...), phrases
	case 4, 5:
		return d.pick(wholeFields...), counts
	case 6:
		return "attrs.grade", counts
	case 7, 8:
		return d.pick(numberFields[3:]...), amounts
	case 9:
		return "attrs.made", days
	case 10:
		return "attrs.ok", []string{"true", "false"}
	}
	return d.pick("attrs.unindexed", "attrs.absent", "attrs.color.keyword", "attrs.color"), colours
}

func (d dice) leaf() string {
	field, values := d.fieldAndValues()
	value := func() string { return d.pick(values...) }
	options := d.maybe(4, `,"boost":2`) + d.maybe(8, fmt.Sprintf(`,"_name":"n%d"`, d.Uint32()))
	words := d.pick(`"red"`, `"oak chair"`, `"red wool"`, `"lamp"`, `"chair"`, `"2"`)
	anyString := d.pick(append(append(keywordFields[:5:5], phraseFields...), textFields...)...)
	switch d.IntN(18) {
	case 14, 15, 16, 17:
		return d.fullText(options)
	case 0:
		return fmt.Sprintf(`{"term":{%q:%s}}`, field, value())
	case 1:
		return fmt.Sprintf(`{"term":{%q:{"value":%s%s}}}`, field, value(), options)
	case 2, 3:
		return fmt.Sprintf(`{"terms":{%q:[%s]%s}}`, field, d.several(1, 3, value), options)
	case 4, 5:
		bounds := d.pick(`"gte":%[1]s`, `"lt":%[1]s`, `"gt":%[1]s,"lte":%[2]s`, `"from":%[1]s,"to":null,"include_lower":false`)
		return fmt.Sprintf(`{"range":{%q:{%s%s}}}`, field, fmt.Sprintf(bounds, value(), value()), options)
	case 6:
		return fmt.Sprintf(`{"exists":{"field":%q%s}}`, d.pick(field, field, "attrs", "attrs.dim", "offers", "attrs.*", "attrs.co*", "at*"), options)
	case 7:
		return fmt.Sprintf(`{"prefix":{%q:%s}}`, anyString, d.pick(`"r"`, `"gre"`, `"b"`, `{"value":"G","case_insensitive":true}`))
	case 8:
		return fmt.Sprintf(d.pick(`{"wildcard":{%q:"*e?"}}`, `{"wildcard":{%q:{"value":"b*"}}}`, `{"regexp":{%q:"(re|oa).*"}}`), anyString)
	case 9:
		return fmt.Sprintf(`{"fuzzy":{%q:{"value":%s%s}}}`, anyString, d.pick(`"gren"`, `"chiar"`, `"blak"`), options)
	case 10:
		return fmt.Sprintf(`{"match":{%q:{"query":%s%s%s}}}`, d.pick(textFields...), words, d.maybe(2, `,"operator":"and"`), options)
	case 11:
		return fmt.Sprintf(d.pick(`{"match":{%q:%s}}`, `{"match_phrase":{%q:%s}}`), field, value())
	case 12:
		return fmt.Sprintf(`{"match_phrase":{%q:{"query":%s,"slop":%d}}}`, d.pick(textFields...), words, d.IntN(2))
	}
	fields := d.several(1, 3, func() string {
		return `"` + d.pick("title", "attrs.note", "attrs.code", "attrs.color", "offers.seller", "attrs.no*", "attrs.*.keyword") + d.maybe(3, "^2") + `"`
	})
	scope := d.pick(`"fields":[`+fields+`]`, `"fields":[`+fields+`]`, `"fields":["attrs.*"],"lenient":true`, `"tie_breaker":0.5`)
	kind := d.pick(``, `,"type":"most_fields"`, `,"type":"phrase"`, `,"operator":"and"`, `,"type":"cross_fields"`)
	return fmt.Sprintf(`{"multi_match":{"query":%s,%s%s%s}}`, words, scope, kind, options)
}

func (d dice) query(depth int) string {
	if depth == 0 || d.oneIn(3) {
		return d.leaf()
	}
	inner := func() string { return d.query(depth - 1) }
	switch d.IntN(12) {
	case 10, 11:
		return d.decay(inner)
	case 0:
		return fmt.Sprintf(`{"constant_score":{"filter":%s,"boost":3}}`, inner())
	case 1:
		return fmt.Sprintf(`{"dis_max":{"queries":[%s]}}`, d.several(1, 3, inner))
	case 2:
		return fmt.Sprintf(`{"boosting":{"positive":%s,"negative":%s,"negative_boost":0.5}}`, inner(), inner())
	case 3:
		return fmt.Sprintf(`{"function_score":{"query":%s,"functions":[{"filter":%s,"weight":4}]}}`, inner(), inner())
	}
	var roles []string
	for _, role := range []string{"must", "filter", "should", "must_not"} {
		switch {
		case !d.oneIn(3):
		case role == "should":
			roles = append(roles, `"should":[`+d.several(2, 3, inner)+`]`+d.maybe(2, `,"minimum_should_match":`+d.pick("1", "2")))
		default:
			roles = append(roles, fmt.Sprintf("%q:%s", role, d.pick(inner(), "["+d.several(1, 2, inner)+"]")))
		}
	}
	return `{"bool":{` + strings.Join(roles, ",") + `}}`
}

// sort always gives unmapped_type, since some old index may lack the field.
func (d dice) sort(inTopHits bool) string {
	field, options := d.pick(append(keywordFields[:5:5], phraseFields...)...), `"unmapped_type":"keyword"`+d.maybe(3, `,"mode":`+d.pick(`"min"`, `"max"`))
	switch d.IntN(7) {
	case 0:
		field = d.pick("attrs.made", "attrs.ok")
		options = map[string]string{"attrs.made": `"unmapped_type":"date"`, "attrs.ok": `"unmapped_type":"boolean"`}[field]
	case 1, 2:
		field, options = d.pick(wholeFields...), `"unmapped_type":"long","numeric_type":"long"`+d.maybe(2, `,"mode":`+d.pick(`"min"`, `"max"`, `"sum"`, `"avg"`))
		options += d.maybe(2, `,"missing":`+d.pick(`"_first"`, "4"))
	case 3:
		field, options = d.pick("attrs.weight", "price"), `"unmapped_type":"double"`+d.maybe(3, `,"missing":"_first"`)
	case 4:
		if !inTopHits {
			field, options = "attrs.rating", `"unmapped_type":"double","numeric_type":"double"`+d.maybe(3, `,"missing":"_first"`)+d.maybe(3, `,"mode":"max"`)
		}
	}
	return fmt.Sprintf(`{%q:{"order":%q,%s}}`, field, d.pick("asc", "desc"), options)
}

func (d dice) metric() string {
	if d.oneIn(4) {
		return fmt.Sprintf(`"cardinality":{"field":%q}`, d.pick(append(keywordFields[:5:5], "attrs.size", "attrs.made")...))
	}
	kind := d.pick("min", "max", "sum", "avg", "stats", "extended_stats", "value_count")
	if kind == "min" {
		return fmt.Sprintf(`"min":{"field":%q}`, d.pick(everywhere...))
	}
	return fmt.Sprintf(`%q:{"field":%q}`, kind, d.pick(numberFields...))
}

const aggregationDepth = 2

func (d dice) aggregations(depth int) string {
	n := 0
	return `"aggs":{` + d.several(1, 2, func() string {
		n++
		return fmt.Sprintf(`"a%d":{%s}`, n, d.aggregation(depth))
	}) + "}"
}

func (d dice) aggregation(depth int) string {
	var bucket string
	switch d.IntN(16) {
	case 13:
		return d.withMissing()
	case 14, 15:
		bucket = d.facet(depth == aggregationDepth)
	case 0, 1:
		return d.metric()
	case 2:
		return fmt.Sprintf(`"top_hits":{"size":2,"_source":false,"sort":[%s]}`, d.sort(true))
	case 3: // an order and a pipeline that refer to sub-aggregations
		return fmt.Sprintf(`"terms":{"field":%q,"order":[{"most":"desc"},{"_count":"asc"},{"_key":"asc"}]},"aggs":{"most":{"max":{"field":%q}},
			"big":{"bucket_selector":{"buckets_path":{"n":"_count","most":"most"},"script":"params.n > 1 && params.most > 2"}}}`,
			d.pick(keywordFields...), d.pick(wholeFields...))
	case 4, 5, 6:
		field := d.pick(append(append(keywordFields[:5:5], phraseFields...), "attrs.size", "attrs.rating", "attrs.ok", "offers.cost")...)
		bucket = fmt.Sprintf(`"terms":{"field":%q,"size":%d%s}`, field, 2+d.IntN(6), d.maybe(3, `,"order":{"_key":"desc"}`))
	case 7:
		bucket = fmt.Sprintf(`"range":{"field":%q,"ranges":[{"to":2},{"from":2,"to":8},{"from":5}]%s}`, d.pick(numberFields...), d.maybe(3, `,"keyed":true`))
	case 8:
		bucket = fmt.Sprintf(`"histogram":{"field":%q,"interval":%d%s}`, d.pick(numberFields...), 4+d.IntN(5), d.maybe(2, `,"min_doc_count":1`))
	case 9:
		bucket = `"date_histogram":{"field":"attrs.made","calendar_interval":"quarter"` + d.maybe(2, `,"time_zone":"+02:00"`) + "}"
	case 10:
		if d.oneIn(2) {
			return fmt.Sprintf(`"missing":{"field":%q}`, d.pick(append(numberFields[:7:7], keywordFields...)...))
		}
		bucket = fmt.Sprintf(`"missing":{"field":%q}`, d.pick(everywhere...))
	case 11:
		bucket = `"filter":` + d.query(1)
	default:
		bucket = fmt.Sprintf(`"filters":{"filters":{"x":%s,"y":%s},"other_bucket":true}`, d.leaf(), d.leaf())
	}
	if depth > 0 && d.oneIn(2) {
		bucket += "," + d.aggregations(depth-1)
	}
	return bucket
}

func (d dice) search() string {
	if d.oneIn(12) {
		return d.highlighted()
	}
	parts := []string{fmt.Sprintf(`"size":%d,"_source":false`, d.IntN(12)) + d.maybe(5, `,"from":3`)}
	if !d.oneIn(6) {
		parts = append(parts, `"query":`+d.query(2))
	}
	if d.oneIn(5) {
		parts = append(parts, `"post_filter":`+d.query(1))
	}
	if d.oneIn(2) {
		used := map[string]bool{}
		var keys []string
		for range 1 + d.IntN(2) {
			key := d.sort(false)
			if field, _, _ := strings.Cut(key, ":"); !used[field] {
				used[field], keys = true, append(keys, key)
			}
		}
		parts = append(parts, `"sort":[`+strings.Join(keys, ",")+"]")
	}
	if d.oneIn(12) {
		parts = append(parts, d.composite())
	} else if d.oneIn(2) {
		parts = append(parts, d.aggregations(aggregationDepth))
	}
	return "{" + strings.Join(parts, ",") + "}"
}

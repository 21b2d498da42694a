package compare

import (
	"fmt"
	"strings"
)

// vocabulary is what a generated query string is made of.
type vocabulary struct {
	fields, words []string
	// uniform is set if every old index maps all the fields alike. Only then do they agree on what becomes of a stop
	// word, and on whether minimum_should_match counts the words of a run.
	uniform bool
}

func (d dice) vocabulary() vocabulary {
	if d.oneIn(3) {
		return vocabulary{[]string{"summary", "attrs.story", "attrs.blurb"}, strings.Fields("the of & red oak chair chair table wool"), true}
	}
	return vocabulary{fields: []string{"title", "attrs.note", "attrs.code", "attrs.color", "brand", "attrs.no*"}, words: strings.Fields("red red oak chair Lamp wool blue soft-red")}
}

func (d dice) fieldsOption(v vocabulary) string {
	var fields []string
	for _, i := range d.Perm(len(v.fields))[:1+d.IntN(3)] {
		fields = append(fields, `"`+v.fields[i]+d.maybe(4, "^2")+`"`)
	}
	return `"fields":[` + strings.Join(fields, ",") + `]`
}

func (d dice) joined(most int, one func() string, joints ...string) string {
	text := one()
	for range d.IntN(most) {
		text += d.pick(joints...) + one()
	}
	return text
}

func (d dice) classicText(v vocabulary, depth int) string {
	return d.joined(4, func() string { return d.pick("", "", "", "", "+", "-", "NOT ") + d.classicClause(v, depth) }, " ", " ", " ", " AND ", " OR ")
}

func (d dice) classicClause(v vocabulary, depth int) string {
	field := d.maybe(3, strings.ReplaceAll(d.pick(v.fields...), "*", `\*`)+":")
	switch kind := d.IntN(14); {
	case kind < 2 && depth > 0:
		return field + "(" + d.classicText(v, depth-1) + ")" + d.maybe(4, "^3")
	case kind == 2:
		return field + d.pick(`"oak chair"`, `"red chair"~1`, `"`+d.pick(v.words...)+`"`)
	case kind == 3:
		return field + d.pick("ch*", "Gre*", "r?d", "*ak", "/(re|oa)./", "chiar~", "Lamb~1", "[oak TO red}")
	case kind == 4:
		name, values := d.fieldAndValues()
		return name + ":" + `"` + strings.Trim(d.pick(values...), `"`) + `"`
	case kind == 5:
		return d.pick(numberFields...) + ":" + d.pick(">2", "<=5", "[2 TO 8]", "{1 TO *]", "(>1 AND <13)^2")
	case kind == 6:
		return fmt.Sprintf(d.pick("_exists_:%s", "%s:*"), d.pick("attrs.color", "attrs.dim", "attrs.made", "offers.seller"))
	}
	return field + d.pick(v.words...) + d.maybe(8, "^2")
}

func (d dice) simpleText(v vocabulary, depth int) string {
	return d.joined(4, func() string {
		term := d.pick(v.words...)
		switch kind := d.IntN(10); {
		case kind == 0 && depth > 0:
			term = "(" + d.simpleText(v, depth-1) + d.pick(")", ")", "")
		case kind == 1:
			term = d.pick(`"oak chair"`, `"red chair"~1`, "ch*", "chiar~", "Lamb~1", "red~0", "()")
		}
		return d.maybe(6, "-") + term
	}, " ", " ", " ", " + ", " | ")
}

// fullText is a query_string, a simple_query_string or a cross_fields search.
func (d dice) fullText(options string) string {
	v := d.vocabulary()
	scope, and := d.fieldsOption(v), d.oneIn(2)
	operator := map[bool]string{true: "and", false: "or"}[and]
	minimum := d.maybe(5, `,"minimum_should_match":`+d.pick("1", "2", `"75%"`))
	if and {
		minimum = ""
	}
	switch d.IntN(4) {
	case 0:
		words := d.joined(3, func() string { return d.pick(v.words...) }, " ", " ", ", ")
		if !v.uniform && d.oneIn(3) {
			scope = d.pick(`"fields":["title","attrs.*"],"lenient":true`, `"fields":["title","attrs.color","offers.seller"],"analyzer":"standard"`)
		}
		return fmt.Sprintf(`{"multi_match":{"type":"cross_fields","query":%q,%s,"operator":%q%s%s}}`, words, scope, operator, minimum, options)
	case 1:
		if !v.uniform {
			scope, minimum = d.pick(scope, scope, `"lenient":true`), ""
		}
		flags := d.maybe(8, `,"flags":`+d.pick(`"OR|AND|WHITESPACE"`, `"WHITESPACE|NOT|PHRASE|PRECEDENCE|AND|OR"`))
		if flags != "" && !v.uniform { // or an operator would be a word, which only some fields drop
			flags = ""
		}
		return fmt.Sprintf(`{"simple_query_string":{"query":%q,%s,"default_operator":%q%s%s%s}}`, d.simpleText(v, 1), scope, operator, flags, minimum, options)
	}
	if scope = d.pick(scope, scope, `"default_field":"`+d.pick(v.fields...)+`"`); !v.uniform {
		scope, minimum = d.pick(scope, scope, scope, `"tie_breaker":0.3`), ""
	}
	kind := d.maybe(4, `,"type":`+d.pick(`"cross_fields"`, `"most_fields"`))
	return fmt.Sprintf(`{"query_string":{"query":%q,%s,"default_operator":%q%s%s%s}}`, d.classicText(v, 1), scope, operator, kind, minimum, options)
}

// decay is a function_score. Its fields are those that every old index maps, as the others fail shards.
func (d dice) decay(inner func() string) string {
	function := func() string {
		field := d.pick(everywhere...)
		body := fmt.Sprintf(`%q:{%q:{"origin":%d,"scale":%d%s}}`, d.pick("gauss", "exp", "linear"), field, d.IntN(14), 3+d.IntN(8), d.maybe(3, `,"offset":1`))
		if field == "attrs.size" && d.oneIn(3) {
			body = `"field_value_factor":{"field":"attrs.size","modifier":"log1p","missing":2}`
		}
		return "{" + body + d.maybe(3, `,"weight":2.5`) + d.maybe(4, `,"filter":{"range":{"price":{"gt":1}}}`) + "}"
	}
	combination := d.pick(`"boost_mode":"sum","query":`+inner(), `"boost_mode":"replace","query":`+inner(), `"boost":2`,
		`"query":{"constant_score":{"filter":`+inner()+`,"boost":3}}`)
	functions := d.pick(`"functions":[`+function()+`]`, `"functions":[`+function()+`,{"filter":{"term":{"attrs.color":"red"}},"weight":3}]`,
		`"score_mode":`+d.pick(`"sum"`, `"max"`)+`,"functions":[`+d.several(2, 3, function)+`]`)
	return `{"function_score":{` + combination + "," + functions + "}}"
}

// highlighted is a search with highlights. Its query has no bool inside a bool, where Elasticsearch marks a term only
// if the rest of that bool matches, and then only if the search has no nested query.
func (d dice) highlighted() string {
	words := d.pick("red", "oak chair", "red wool", "lamp")
	clause := func() string {
		return d.pick(
			fmt.Sprintf(`{"match":{%q:%q}}`, d.pick("attrs.note", "attrs.story", "attrs.blurb", "attrs.code", "title"), words),
			fmt.Sprintf(`{"multi_match":{"query":%q,"fields":["title",%q],"lenient":true}}`, words, d.pick("attrs.note", "attrs.*", "attrs.story^2")),
			fmt.Sprintf(`{"query_string":{"query":%q,"fields":["title","attrs.blurb"]}}`, d.pick(words, `"oak chair"`, "cha*")),
			`{"term":{"attrs.color":"red"}}`)
	}
	fields := d.pick(`"attrs.note":{}`, `"title":{},"attrs.story":{"number_of_fragments":0},"attrs.blurb":{}`, `"attrs.*":{}`, `"attrs.color":{},"attrs.code":{}`,
		`"attrs.blurb":{"type":"plain"}`, `"attrs.story":{"no_match_size":20}`)
	options := d.maybe(3, `,"pre_tags":["<b>"],"post_tags":["</b>"]`) + d.maybe(5, `,"require_field_match":false`)
	return fmt.Sprintf(`{"size":30,"_source":false,"query":{"bool":{%q:[%s]%s}},"highlight":{"fields":{%s}%s}}`,
		d.pick("should", "must"), d.several(1, 2, clause), d.maybe(4, `,"must_not":{"match":{"attrs.story":"table"}}`), fields, options)
}

// withMissing is an aggregation that takes no sub-aggregations, with a value for the documents that have none.
func (d dice) withMissing() string {
	field, missing := d.pick(everywhere...), d.pick("0", "4", "5", "40")
	switch d.IntN(4) {
	case 0:
		return fmt.Sprintf(`"range":{"field":%q,"missing":%s,"ranges":[{"to":3},{"from":3}]%s}`, field, missing, d.maybe(3, `,"keyed":true`))
	case 1:
		return fmt.Sprintf(`"histogram":{"field":%q,"missing":%s,"interval":5%s}`, field, missing, d.maybe(2, `,"min_doc_count":1`))
	}
	return fmt.Sprintf(`%q:{"field":%q,"missing":%s}`, d.pick("min", "max", "sum", "avg", "stats", "value_count"), field, missing)
}

// facet is a terms aggregation with missing or, at the top, min_doc_count: 0. Below a bucket, that lists the values
// of only those shards that have the bucket.
func (d dice) facet(atTop bool) string {
	field, option := d.pick("attrs.color", "attrs.name", "offers.seller"), d.pick(`"missing":"none"`, `"missing":"blue"`, `"min_doc_count":0`)
	if d.oneIn(4) {
		field, option = "attrs.size", d.pick(`"missing":0`, `"missing":5`, `"min_doc_count":0`)
	}
	if !atTop {
		option = strings.Replace(option, `"min_doc_count":0`, `"min_doc_count":1`, 1)
	}
	return fmt.Sprintf(`"terms":{"field":%q,%s,"size":%d%s}`, field, option, 2+d.IntN(7), d.maybe(3, `,"order":{"_key":`+d.pick(`"asc"`, `"desc"`)+"}"))
}

func (d dice) composite() string {
	source := d.pick(`{"terms":{"field":"attrs.color"}}}]`, `{"terms":{"field":"attrs.color","order":"desc"}}}],"after":{"k":"grey"}`,
		`{"histogram":{"field":"attrs.year","interval":4}}},{"l":{"terms":{"field":"attrs.year"}}}]`, `{"terms":{"field":"offers.seller"}}}],"after":{"k":"black"}`,
		`{"date_histogram":{"field":"attrs.listed","calendar_interval":"month"}}}]`)
	return fmt.Sprintf(`"aggs":{"pages":{"composite":{"size":%d,"sources":[{"k":%s}%s}}`, 2+d.IntN(4), source, d.maybe(2, `,"aggs":{"m":{`+d.metric()+"}}"))
}

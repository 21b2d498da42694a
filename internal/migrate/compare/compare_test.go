package compare

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// TestDamageIsFound guards the property test, which would pass with a comparison that sees nothing.
func TestDamageIsFound(t *testing.T) {
	s := newShop(t, 1, 25)
	document := func(id string) string { return fmt.Sprintf("/%s/_doc/%s?refresh", s.Target, id) }
	first := s.server.Must(t, "POST", "/"+s.Target+"/_search", `{"size":1,"sort":[{"price":"asc"},"_doc"],"query":{"bool":{"filter":[
		{"match":{"title":"chair"}},{"nested":{"path":"attrs.entries","query":{"term":{"attrs.entries.value_long":5}}}}]}}}`).Get("hits.hits.0")
	id, source := first.Get("_id").Str, first.Get("_source").Raw
	withAttributes := func(entries string) string {
		return strings.Replace(source, gjson.Get(source, "attrs.entries").Raw, entries, 1)
	}
	only := fmt.Sprintf(`"query":{"ids":{"values":[%q]}}`, id)
	revalued := func() { s.server.Must(t, "PUT", document(id), withAttributes(`[{"name":"size","value_long":999}]`)) }
	renoted := func() {
		slot := s.Rewriter.Shape.Nest[0].SlotNamer()(parse(t, storyType))
		s.server.Must(t, "PUT", document(id), withAttributes(`[{"name":"story","`+slot+`":"ivory"}]`))
	}
	renamed := func() {
		s.server.Must(t, "DELETE", document(id), "")
		s.server.Must(t, "PUT", document("impostor"), source)
	}

	for name, c := range map[string]struct {
		damage       func()
		search, want string
	}{
		"a total beyond what the search counts": {
			func() { s.server.Must(t, "DELETE", document(id), "") },
			`{"size":0,"track_total_hits":10}`, "the total is 75 on the source but 74 on the target",
		},
		"an order":       {revalued, `{"sort":{"attrs.size":{"order":"desc","numeric_type":"long"}}}`, "number 1 is"},
		"a bucket":       {revalued, `{"size":0,"aggs":{"s":{"terms":{"field":"attrs.size","order":{"_key":"desc"}}}}}`, "but 999 (1) on the target"},
		"a metric":       {revalued, `{"size":0,"aggs":{"b":{"terms":{"field":"brand"},"aggs":{"m":{"max":{"field":"attrs.size"}}}}}}`, "] > m.value is"},
		"a keyed bucket": {revalued, `{"size":0,"aggs":{"r":{"range":{"field":"attrs.size","keyed":true,"ranges":[{"from":100}]}}}}`, "doc_count is 0"},
		"a top hit":      {revalued, `{"size":0,` + only + `,"aggs":{"t":{"top_hits":{"sort":"attrs.size"}}}}`, "t: number 1"},
		"a highlight": {renoted, `{"query":{"bool":{"filter":{"ids":{"values":["` + id + `"]}},"should":{"match":{"attrs.story":"ivory"}}}},
"highlight":{"fields":{"attrs.story":{}}},"sort":"price"}`, "has the highlights"},
		"a hit in a tie":     {renamed, `{"size":100}`, "the target does not find " + id},
		"a hit by relevance": {renamed, `{"size":100,"query":{"match":{"title":"chair"}}}`, "the source does not find impostor"},
		"a hit off the page": {renamed, `{"size":3,"query":{"match":{"title":"red oak chair table lamp"}}}`, "does not find"},
	} {
		t.Run(name, func(t *testing.T) {
			if result := s.compare(t, c.search); !result.Outcome.Agrees() {
				t.Fatalf("before the damage: %+v", result)
			}
			c.damage()
			result := s.compare(t, c.search)
			if result.Outcome != Different || !slices.ContainsFunc(result.Differences, func(d string) bool { return strings.Contains(d, c.want) }) {
				t.Errorf("want %q, got %+v", c.want, result)
			}
			_, _, _ = s.server.Try("DELETE", document("impostor"), "") // if there is one
			s.server.Must(t, "PUT", document(id), source)
		})
	}
}

func TestOutcomes(t *testing.T) {
	s := newShop(t, 1, 25)
	for i, c := range []struct {
		search string
		want   Outcome
		says   string
	}{
		{`{"size":0,"aggs":{"c":{"terms":{"field":"attrs.color","size":2,"shard_size":2}}}}`, Same, "approximate"},
		{`{"query":{"term":{"attrs.color":"mauve"}}}`, Same, "matches nothing"},
		{`{"query":{"terms":{"attrs.grade":["x"]}}}`, Same, "fails on some shards"},
		{`{"query":{"match":{"title":"red oak"}}}`, Reranked, "both sides find the same"},
		{`{"size":0,"query":{"bool":{"mustNot":{"term":{"attrs.color":"red"}}}}}`, Same, ""},
		{`{"size":0,"post_filter":{"function_score":{"query":{"range":{"attrs.size":{"gt":2}}},"min_score":0.5}}}`, Same, ""},
		{`{"size":0,"aggs":{"s":{"sum":{"field":"attrs.size","missing":0}},"r":{"sum":{"field":"attrs.rating","missing":0}}}}`, Same, ""},
		{`{"collapse":{"field":"attrs.color"}}`, Refused, "migrate plan --keep-flat attrs.color"},
		{`{"query":{"term":{"attrs.size":"large"}}}`, Failed, "the original fails"},
		{`{"size":0,"aggs":{"h":{"histogram":{"field":"attrs.size","interval":5},"aggs":{"s":{"sum":{"field":"attrs.weight"}},
			"c":{"cumulative_sum":{"buckets_path":"s"}},"d":{"derivative":{"buckets_path":"c"}}}}}}`, Same, ""},
		{`{"size":0,"aggs":{"b":{"terms":{"field":"brand"},"aggs":{"s":{"stats":{"field":"attrs.size"}}}},
			"top":{"max_bucket":{"buckets_path":"b>s.sum"}}}}`, Same, ""},
		{`{"size":0,"aggs":{"o":{"terms":{"field":"offers.seller"},"aggs":{"s":{"sum":{"field":"attrs.size"}},
			"page":{"bucket_sort":{"sort":[{"s":"desc"}],"size":2}}}}}}`, Same, ""},
		{`{"size":0,"aggs":{"c":{"terms":{"field":"attrs.color"},"aggs":{"t":{"top_hits":{"size":30}}}}},"query":{"range":{"attrs.size":{"gt":2}}}}`, Same, ""},
		{`{"size":0,"aggs":{"all":{"global":{},"aggs":{"p":{"percentiles":{"field":"attrs.size","percents":[0,100]}}}}}}`, Same, ""},
		{`{"sort":{"attrs.size":{"order":"desc","numeric_type":"long"},"attrs.dim.w":{"unmapped_type":"long"}},"search_after":[8,2]}`, Same, ""},
		{`{"sort":{"attrs.rating":{"order":"desc","unmapped_type":"double","numeric_type":"double"}},"search_after":[7.0]}`, Same, ""},
		{`{"query":{"geo_distance":{"distance":"500km","attrs.at":"50,1","ignore_unmapped":true}},
			"sort":{"_geo_distance":{"attrs.at":"41,0","ignore_unmapped":true}},"aggs":{"b":{"geo_bounds":{"field":"attrs.at"}}}}`, Same, ""},
		{`{"query":{"range":{"attrs.sold":{"gte":"2024-02-01"}}},"sort":{"attrs.sold":{"order":"desc","unmapped_type":"date"}},"aggs":{
			"h":{"date_histogram":{"field":"attrs.sold","calendar_interval":"month","format":"yyyy-MM"}},
			"r":{"date_range":{"field":"attrs.sold","format":"yyyy-MM","ranges":[{"to":"2024-06"}]}},
			"last":{"max":{"field":"attrs.sold","format":"yyyy"}}}}`, Same, ""},
		{`{"size":0,"aggs":{"r":{"date_range":{"field":"attrs.made","ranges":[{"to":"2024-06-01"}]}},"a":{"auto_date_histogram":{"field":"attrs.made"}}}}`, Same, ""},
		{`{"sort":"price","query":{"bool":{"should":[{"match_phrase_prefix":{"attrs.note":{"query":"oak ta","max_expansions":500}}},{"match_bool_prefix":{"attrs.note":"la"}},
			{"intervals":{"attrs.note":{"match":{"query":"soft wool","max_gaps":1}}}}]}}}`, Same, ""},
		{`{"query":{"exists":{"field":"attrs.color"}},"sort":"price","collapse":{"field":"brand","inner_hits":{"name":"i","sort":["attrs.size"]}}}`, Same, ""},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			if c.want != Refused {
				s.server.Needs(t, s.modulesFor(t, c.search)...)
			}
			if result := s.compare(t, c.search); result.Outcome != c.want || !strings.Contains(fmt.Sprint(result.Error, result.Remarks), c.says) {
				t.Errorf("%s\nwant %s and %q, got %+v", c.search, c.want, c.says, result)
			}
		})
	}
}

func TestOtherAttributesDoNotCrowdOutSimilarTerms(t *testing.T) {
	s := newShop(t, 1, 25)
	var near []string // each is as near to "blak" as "black" is, and sorts first
	for letter := range 55 {
		near = append(near, fmt.Sprintf(`"%cblak"`, '#'+letter))
	}
	s.server.Must(t, "PUT", "/"+s.Target+"/_doc/crowd?refresh", `{"attrs":{"entries":[{"name":"other","value_keyword":[`+strings.Join(near, ",")+`]}]}}`)
	for _, clause := range []string{
		`{"fuzzy":{"attrs.color":"blak"}}`,
		`{"match":{"attrs.color":{"query":"blak","fuzziness":1}}}`,
		`{"multi_match":{"query":"blak","fields":["attrs.color","attrs.note"],"fuzziness":1}}`,
	} {
		for _, search := range []string{`{"query":` + clause + `}`, `{"post_filter":` + clause + `}`} {
			if result := s.compare(t, search); !result.Outcome.Agrees() || result.Source.Total == 0 {
				t.Errorf("%s: %+v", search, result)
			}
		}
	}
}

func TestSortValues(t *testing.T) {
	for pair, want := range map[string]bool{
		`[4.1, 4.099999904632568]`: true, `[9, 9.0]`: true, `[2147483647, 9223372036854775807]`: true,
		`["-Infinity", -1.7976931348623157E308]`: true, `[null, null]`: true,
		`[9007199254740993, 9007199254740992]`: false, `[4.1, 4.1001]`: false, `["Infinity", "-Infinity"]`: false,
		`["1", "1.0"]`: false, `[null, 0]`: false, `[1e300, "Infinity"]`: false,
	} {
		values := parse(t, pair).Items
		if sameSortValue(values[0], values[1]) != want || sameSortValue(values[1], values[0]) != want {
			t.Errorf("%s: want %v", pair, want)
		}
	}
}

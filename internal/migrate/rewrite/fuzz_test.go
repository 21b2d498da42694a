package rewrite

import (
	"errors"
	"testing"

	"esctl/internal/dev/graft"
	"esctl/internal/jsontree"
	"esctl/internal/query"
)

func FuzzSearch(f *testing.F) {
	seeds := []string{
		`{"query":{"bool":{"filter":[{"terms":{"attrs.grade":["B",7]}},{"range":{"attrs.size":{"gte":1}}},{"term":{"offers.seller":"s"}},
{"range":{"offers.ship.days":{"lt":3}}}],"must_not":{"exists":{"field":"attrs.color"}}}},"sort":[{"attrs.size":{"order":"desc","missing":0}}]}`,
		`{"size":0,"aggs":{"c":{"terms":{"field":"attrs.color","order":{"p":"asc"}},"aggs":{"p":{"avg":{"field":"offers.price"}}}},
"h":{"histogram":{"field":"attrs.size","interval":5}},"f":{"filter":{"match":{"attrs.note":"oak"}}}}}`,
		`{"query":{"multi_match":{"query":"x","fields":["title^2","attrs.*"]}},"_source":["title"],"highlight":{"fields":{"title":{}}},
"post_filter":{"nested":{"path":"reviews","query":{"term":{"reviews.tags.tone":"warm"}}}}}`,
		`{"query":{"query_string":{"query":"title:(a OR b)","fields":["title"]}},"sort":["attrs.color",{"_geo_distance":{"attrs.at":[1,2]}}]}`,
		`{"query":{"query_string":{"query":"a AND (attrs.note:b~ OR -& attrs.size:>1)","fields":["title","attrs.note^2"],"tie_breaker":0.5}},
"post_filter":{"simple_query_string":{"query":"a + -b*","fields":["attrs.*"]}},"highlight":{"fields":{"attrs.n*":{},"title":{}},"require_field_match":false}}`,
		`{"query":{"function_score":{"query":{"multi_match":{"query":"a b","type":"cross_fields","operator":"and","fields":["title","attrs.note"]}},
"boost_mode":"sum","functions":[{"filter":{"term":{"title":"a"}},"gauss":{"attrs.size":{"origin":1,"scale":1}}}]}}}`,
		`{"aggs":{"m":{"terms":{"field":"attrs.color","missing":"x"},"aggs":{"a":{"avg":{"field":"attrs.size","missing":1}}}},
"z":{"terms":{"field":"attrs.color","min_doc_count":0}},"c":{"composite":{"sources":[{"k":{"terms":{"field":"attrs.color"}}}]}}}}`,
	}
	r := newRewriter(f, nil)
	graft.Fuzz(f, seeds, func(t *testing.T, text string) {
		body, err := jsontree.Parse([]byte(text))
		if err != nil || !body.Is(jsontree.Object) {
			return
		}
		before := body.String()
		result, err := r.Search(body)
		if body.String() != before {
			t.Fatal("the caller's search was changed")
		}
		if err != nil {
			if refusals, _ := errors.AsType[Refusals](err); len(refusals) == 0 || refusals[0].Reason == "" {
				t.Fatalf("refused without a reason: %v", err)
			}
			return
		}
		for _, part := range query.Walk(parse(t, result.Body.String())).Parts() {
			for _, field := range part.Fields {
				if field.Name == "attrs.color" || field.Name == "attrs.size" {
					t.Fatalf("%s still names the flat field %s: %s", part.Path, field.Name, result.Body)
				}
			}
		}
	})
}

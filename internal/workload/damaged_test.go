package workload

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"esctl/internal/query"
)

var longTerms = `{"size":5,"query":{"terms":{"sku":["a\"é",` + strings.Repeat(`"sku-0001",`, 80) + `"z"]}},"sort":[{"price":{"order":"asc"}}]}`

func TestASearchThatIsCutAnywhereStillCounts(t *testing.T) {
	line := shardLine{0, "query", "shop", longTerms, 0, 1, 19_800}
	for _, whole := range []string{line.plain(), line.json("Z")} {
		for end := strings.Index(whole, "size") - 1; end < strings.LastIndex(whole, "}]}"); end++ {
			searches, tally := readText(t, whole[:end], shardLine{time.Minute, "query", "shop", red, 0, 1, 1}.plain())
			if s := searches[0]; len(searches) != 2 || !s.Cut || s.Took != 19_800*time.Millisecond || s.Unsendable() == "" || searches[1].Cut || tally.Cut != 1 {
				t.Fatalf("%s\ngave %+v, %+v", whole[:end], searches, tally)
			}
			if shape := query.Shape(searches[0].Tree()); strings.Contains(whole[:end], "sku-") && !strings.HasPrefix(shape, "terms(sku)") {
				t.Fatalf("%s\nhas the shape %s", whole[:end], shape)
			}
		}
	}
}

func TestShardsThatAreCutAtDifferentPlacesAreOneSearch(t *testing.T) {
	searches, _ := readText(t, shardLine{0, "query", "shop", longTerms, 0, 2, 9}.plain()[:700], shardLine{0, "query", "shop", longTerms, 1, 2, 900}.plain()[:700])
	if len(searches) != 1 || searches[0].Partial {
		t.Errorf("%+v", searches)
	}
}

func TestTheWholeTwinOfACutLineIsKept(t *testing.T) {
	line := shardLine{0, "query", "shop", longTerms, 0, 1, 900}
	searches, tally := readLogs(t, t, line.plain()[:700], line.json("Z"))
	if len(searches) != 1 || searches[0].Body != longTerms || tally.Duplicates != 1 {
		t.Errorf("%+v, %+v", searches, tally)
	}
}

func TestRecordsOverSeveralLines(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var log strings.Builder
		var want, got []string
		for i := range rapid.IntRange(1, 6).Draw(r, "records") {
			values := rapid.SampledFrom([]int{0, 3, 900, 4000}).Draw(r, "values") // some span chunks
			body := "{\n  \"sort\": [{\"a\": \"asc\"}],\n  \"query\": {\"terms\": {\"sku\": [\n" + strings.Repeat("    12,\n", values) + "1]}}\n}"
			want = append(want, fmt.Sprint(strings.Count(log.String(), "\n")+1, strings.Join(strings.Fields(body), "")))
			line := shardLine{time.Duration(i) * time.Minute, "query", "shop", body, 0, 1, 5}.plain()
			if rapid.Bool().Draw(r, "without an id") {
				line = strings.TrimSuffix(line, "id[], ")
			}
			log.WriteString(line + "\n[2026-03-01T12:00:00,000][WARN ][o.e.n.Node] [n1] failed\njava.io.IOException: no\n\tat a.B(C.java:1)\n")
		}
		// Many files make each one's chunks small.
		searches, tally := readLogs(t, r, append(make([]string, 15), log.String())...)
		for _, s := range searches {
			got = append(got, fmt.Sprint(s.Line, s.Body))
		}
		if diff := cmp.Diff(want, got); diff != "" || tally.Unreadable > 0 {
			r.Fatal(diff, tally)
		}
	})
}

func TestASearchOverSeveralLinesNeedNotBeIndented(t *testing.T) {
	for _, body := range []string{
		`{"query":{"terms":{"sku":` + "\n[2,3]}}}",
		`{"query":` + "\n" + `{"term":{"sku":1}},` + "\n" + `"size":1}`,
		"{\n" + `"query":{"term":{"sku":"a[1][2]"}}` + "\n}",
	} {
		searches, tally := readText(t, shardLine{0, "query", "shop", body, 0, 1, 5}.plain(), shardLine{time.Minute, "query", "shop", red, 0, 1, 1}.plain())
		if len(searches) != 2 || searches[0].Body != strings.ReplaceAll(body, "\n", "") || tally.Unreadable > 0 {
			t.Errorf("%s gave %+v, %+v", body, searches, tally)
		}
	}
}

func TestKNNAsShardsLogIt(t *testing.T) {
	const match, none = `{"match":{"title":"shoe"}}`, `{"match_none":{"boost":1.0}}`
	scored := func(doc int) string {
		return fmt.Sprintf(`{"knn_score_doc":{"values":[{"doc":%d,"score":0.5}],"field":"v","query":[0.1,0.2]}}`, doc)
	}
	for form, want := range map[string]string{
		`{"query":%s}`: "knn:knn(v)",
		`{"sub_searches":[{"query":` + match + `},{"query":%s}]}`:       "match(title) knn:knn(v)",
		`{"query":{"bool":{"should":[` + match + `,%s],"boost":1.0}}}`:  "match(title) knn:knn(v)",
		`{"query":{"nested":{"query":%s,"path":"parts"}},"_source":{}}`: "knn:knn(v)",
	} {
		var lines []string
		for shard, found := range []string{none, scored(7), scored(8)} {
			lines = append(lines, shardLine{0, "query", "shop", fmt.Sprintf(form, found), shard, 3, 5}.ecs())
		}
		searches, _ := readText(t, lines...)
		if s := searches[0]; len(searches) != 1 || s.Partial || query.Shape(s.Tree()) != want || !strings.Contains(s.Unsendable(), "k-NN") {
			t.Errorf("%s: %+v", form, searches)
		}
	}
}

func TestIndexingSlowLogs(t *testing.T) {
	plain := `[2026-03-01T12:00:00,000][WARN ][i.i.s.index] [n1] [shop/uuid] took[1.2s], took_millis[1234], id[a]b], routing[], source[{` + "\n  \"id[\": 1\n}]"
	twin := `{"type":"index_indexing_slowlog","timestamp":"2026-03-01T12:00:00,000Z","component":"i.i.s.index","node.name":"n1","message":"[shop/uuid]",` +
		`"took":"1.2s","took_millis":"1234","id":"a]b","source":"{\"query\":"}`
	ecs := `{"@timestamp":"2026-03-01T12:00:05Z","elasticsearch.slowlog.id":"c","elasticsearch.slowlog.message":"[cart/uuid]",` +
		`"elasticsearch.slowlog.took":"2ms","event.dataset":"elasticsearch.index_indexing_slowlog","log.logger":"index.indexing.slowlog.index"}`
	var got []string
	tally, err := Read(t.Context(), []Source{{Log: strings.NewReader(plain)}, {Log: strings.NewReader(twin + "\n" + ecs)}}, Visitor{
		Write: func(w Write) { got = append(got, fmt.Sprint(w.Index, " ", w.ID, " ", w.Took)) },
	})
	if diff := cmp.Diff([]string{"shop a]b 1.234s", "cart c 2ms"}, got); diff != "" || tally.Duplicates != 1 || tally.Unreadable != 0 {
		t.Errorf("%s %+v %v", diff, tally, err)
	}
}

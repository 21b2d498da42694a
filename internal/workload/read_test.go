package workload

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"esctl/internal/dev/corpus"
	"esctl/internal/query"
)

type fataler interface{ Fatal(...any) }

func readAll(t *testing.T, logs ...string) (searches []Search, tally Tally, err error) {
	var sources []Source
	for i, log := range logs {
		sources = append(sources, Source{Name: fmt.Sprint("log", i), Log: strings.NewReader(log)})
	}
	tally, err = Read(t.Context(), sources, Visitor{Search: func(s *Search) error {
		searches = append(searches, s.Clone())
		return nil
	}})
	return searches, tally, err
}

func readLogs(t *testing.T, fail fataler, logs ...string) ([]Search, Tally) {
	searches, tally, err := readAll(t, logs...)
	if err != nil {
		fail.Fatal(err)
	}
	return searches, tally
}

func readText(t *testing.T, lines ...string) ([]Search, Tally) {
	return readLogs(t, t, strings.Join(lines, "\n"))
}

// shardLine is one event, which can be spelled in each slow log format.
type shardLine struct {
	at                 time.Duration
	phase, index, body string
	shard, of, millis  int
}

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func (l shardLine) plain() string {
	return fmt.Sprintf("[%s][WARN ][i.s.s.%s      ] [n1] [%s][%d] took[%dms], took_millis[%[5]d], total_hits[3 hits], stats[], "+
		"search_type[QUERY_THEN_FETCH], total_shards[%d], source[%s], id[], ",
		noon.Add(l.at).Format("2006-01-02T15:04:05,000"), l.phase, l.index, l.shard, l.millis, l.of, l.body)
}

func (l shardLine) json(zone string) string {
	return fmt.Sprintf(`{"type": "index_search_slowlog", "timestamp": "%s", "component": "i.s.s.%s", "node.name": "n1", "message": "[%s][%d]", `+
		`"took": "%dms", "took_millis": "%[5]d", "stats": "[]", "total_shards": "%d", "source": %q  }`,
		noon.Add(l.at).Format("2006-01-02T15:04:05,000")+zone, l.phase, l.index, l.shard, l.millis, l.of, l.body)
}

func (l shardLine) ecs() string {
	once := strconv.Quote(l.body)
	return strings.ReplaceAll(fmt.Sprintf(`{"@timestamp":"%s","~id":null,"~message":"[%s][%d]","~source":%q,"~took":"%dms","~took_millis":%[5]d,`+
		`"~total_shards":%d,"log.logger":"index.search.slowlog.%s"}`,
		noon.Add(l.at).Format(time.RFC3339Nano), l.index, l.shard, once[1:len(once)-1], l.millis, l.of, l.phase), `"~`, `"elasticsearch.slowlog.`)
}

const red = `{"query":{"term":{"color":"red"}}}`

func TestEveryFormatGivesTheSearchesThatWereLogged(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		spell := rapid.SampledFrom([]func(shardLine) string{shardLine.plain, shardLine.ecs, func(l shardLine) string { return l.json("Z") }}).Draw(r, "format")
		values := rapid.SampledFrom([]string{`red`, `a\"b\\`, `}], id[x`, `é took[1s] source[`})
		var lines, want []string
		var at time.Duration
		for range rapid.IntRange(1, 20).Draw(r, "searches") {
			body := `{"query":{"term":{"k":"` + values.Draw(r, "value") + `"}}}`
			took := rapid.SliceOfN(rapid.IntRange(0, 900), 1, 5).Draw(r, "took")
			at += time.Duration(rapid.IntRange(0, 3000).Draw(r, "pause")) * time.Millisecond
			for shard, millis := range took {
				lines = append(lines, spell(shardLine{at + time.Duration(millis)*time.Millisecond, "query", "shop", body, shard, len(took), millis}))
			}
			at += time.Duration(slices.Max(took)+7) * time.Millisecond
			lines = append(lines, spell(shardLine{at, "fetch", "shop", body, 0, len(took), 7}))
			want = append(want, fmt.Sprint("shop ", body, " ", slices.Max(took)+7, " false"))
		}
		searches, _ := readLogs(t, r, strings.Join(lines, "\n"))
		var got []string
		for _, s := range searches {
			got = append(got, fmt.Sprint(s.Target, " ", s.Body, " ", s.Took.Milliseconds(), " ", s.Partial))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			r.Fatal(diff)
		}
	})
}

func TestDamagedLinesNeverYieldAnInvalidBody(t *testing.T) {
	line := shardLine{0, "query", "shop", `{"query":{"term":{"k":"a\"b\u00e9"}}}`, 0, 1, 5}
	whole := []string{line.plain(), line.ecs(), line.json("Z"), `{"time":1,"user":"u","query":{"query":{"ids":{}}}}`}
	rapid.Check(t, func(r *rapid.T) {
		text := rapid.SampledFrom(whole).Draw(r, "line")
		from := rapid.IntRange(1, len(text)).Draw(r, "from")
		text = text[:from] + rapid.StringOfN(rapid.RuneFrom([]rune(`{}[]"\,: d8`)), 0, 3, -1).Draw(r, "noise") + text[rapid.IntRange(from, len(text)).Draw(r, "to"):]
		var e entry
		if new(lineParser).parse(text, &e) == nil && !strings.HasPrefix(e.Tree().String(), "{") {
			r.Fatal(e.Body)
		}
	})
}

func TestJoinsShardsAcrossFilesAndDropsTwins(t *testing.T) {
	a := shardLine{0, "query", "shop-1", red, 0, 3, 40}
	b := shardLine{9 * time.Second, "query", "shop-2", red, 0, 3, 9000}
	searches, tally := readLogs(t, t, b.json("+02:00"), a.plain(), a.json("+0200"))
	if len(searches) != 1 || tally.Duplicates != 1 {
		t.Fatalf("%d searches, %+v", len(searches), tally)
	}
	if s := searches[0]; s.Target != "shop-1,shop-2" || s.Took != 9*time.Second || s.ShardTime != 9040*time.Millisecond || !s.Partial {
		t.Errorf("%+v", s)
	}
}

func TestJoinsWhatShardsRewrote(t *testing.T) {
	sent := `{"size":0,"query":{"range":{"t":{"from":"now-1d","to":null,"format":"x","boost":1.0}}}}`
	searches, _ := readText(t,
		shardLine{0, "query", "old", `{"size":0,"query":{"match_none":{"boost":1.0}}}`, 0, 3, 0}.plain(),
		shardLine{0, "query", "new", `{"size":0,"query":{"range":{"t":{"from":null,"to":null,"boost":1.0}}}}`, 0, 3, 2}.plain(),
		shardLine{0, "query", "edge", sent, 0, 3, 5}.plain())
	if len(searches) != 1 || searches[0].Body != sent || searches[0].Rewritten || searches[0].Partial {
		t.Errorf("%+v", searches)
	}
}

func TestRequestLineSpeaksForItsShardLines(t *testing.T) {
	searches, _ := readText(t, shardLine{0, "query", "shop-1", red, 0, 4, 40}.plain(),
		`[2026-03-01T12:00:00,020][WARN ][c.s.r.slowlog] [n1] took[61.5ms], took_millis[61], phase_took_millis[{query=39}], `+
			`shards[{total:4, successful:4, skipped:0, failed:0}], indices[shop, other-*], source[`+red+`], id[]`)
	if len(searches) != 1 || searches[0].Target != "shop,other-*" || searches[0].Took != 61500*time.Microsecond || searches[0].Partial {
		t.Errorf("%+v", searches)
	}
}

func TestQueryLogSpellings(t *testing.T) {
	for _, line := range []string{
		`{"time":"2026-03-01T12:00:00Z","user":"7","index":"a,b","took":1500,"body":` + red + `}`,
		`{"@timestamp": "2026-03-01 13:00:00+01:00", "User": 7, "indices": ["a", "b"], "took": "1.5s", "body": {"query": {"term": {"color": "red"}}}}`,
		`{"ts":1772366400,"user_id":7,"target":"a,b","took_ms":1500,"status":200,"query":{"term":{"color":"red"}}}`,
		`{"timestamp":1772366400000,"user":"7","index":"a,b","took_millis":"1500","query":` + red + `}`,
		`{"time":"2026-03-01T12:00:00","user":"7","index":"a,b","took":1500,"body":` + strconv.Quote(red) + `}`,
	} {
		searches, _ := readText(t, line)
		if s := searches[0]; s.Body != red || !s.Time.Equal(noon) || s.User != "7" || s.Target != "a,b" || s.Took != 1500*time.Millisecond || s.Slow {
			t.Errorf("%s\ngave %+v", line, s)
		}
	}
}

func TestUnreadableLinesAreCountedWithTheirPlace(t *testing.T) {
	padding := slices.Repeat([]string{red}, 20_000) // more than one chunk
	_, tally := readText(t, append(padding, "", "# note", "hello", `{"query":{"term":`, `{"time":"01/02/2026","body":{}}`, `{"user":"u"}`,
		`{"query":`+strings.Repeat(`{"a":`, 2000)+"1"+strings.Repeat("}", 2001), "[2026-03-01T12:00:00,000][INFO ][o.e.n.Node] [n1] started")...)
	var got []string
	for _, problem := range tally.Problems {
		got = append(got, fmt.Sprintf("%d %.24s", problem.Line, problem.Reason))
	}
	want := []string{"20003 neither a slow log line ", "20004 the search is cut short ", `20005 cannot read the time "01`, "20006 the line holds no search", "20007 the search is not valid "}
	if diff := cmp.Diff(want, got); diff != "" || tally.Unrelated != 1 || tally.Lines != 20_006 {
		t.Errorf("%s %+v", diff, tally)
	}
}

func TestASearchWithTooManyValuesIsUnreadable(t *testing.T) {
	terms := func(values int) string {
		return `{"query":{"terms":{"k":[` + strings.Repeat(`",{[",`, values) + `1]}}}`
	}
	_, tally := readText(t, terms(query.MaxValues-10), terms(query.MaxValues))
	if tally.Searches != 1 || !strings.Contains(tally.Warning(), ":2: the search has more than the limit of 250,000 values") {
		t.Errorf("%+v", tally)
	}
}

func TestOtherJSONIsNotTakenForSearches(t *testing.T) {
	for _, line := range []string{
		`{"title":"shoe","size":42}`, `{"time":1,"source":{"ip":"10.0.0.1"}}`, `{"query":"red shoes"}`, `{"body":{}}{"body":{}}`,
	} {
		if _, tally := readText(t, red+"\r"+line); tally.Searches != 1 || tally.Unreadable != 1 {
			t.Errorf("%s: %+v", line, tally)
		}
	}
}

func TestEncodingsAndRefusals(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(red + "\r\n" + red + "\r\n")
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write([]byte(utf16))
	_ = writer.Close()
	if searches, _ := readText(t, zipped.String()); len(searches) != 2 || searches[1].Body != red {
		t.Errorf("%+v", searches)
	}
	for text, want := range map[string]string{
		"":                                  "there are no lines",
		zipped.String()[:zipped.Len()-12]:   "gzip data is cut short",
		strings.Repeat("x", MaxLineBytes+1): "longer than the limit of 16 MB",
	} {
		_, _, err := readAll(t, text)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestIsLog(t *testing.T) {
	for text, want := range map[string]bool{
		red: false, "{\n  \"aggs\": {\"a\":\n  {\"size\":1}\n}}": false, red + "\n" + red: true, `{"body":{}}`: true,
		shardLine{0, "query", "shop", red, 0, 1, 1}.plain(): true,
	} {
		if IsLog([]byte(text)) != want {
			t.Errorf("IsLog(%s) is not %v", text, want)
		}
	}
}

func TestCorpus(t *testing.T) {
	// Searches, unrelated lines and unreadable lines.
	for name, want := range map[string][3]int64{
		"beats/es63-plain.log": {2, 0, 0}, "beats/es74_index_search_slowlog-json.log": {3, 0, 0},
		"beats/es814_index_search_slowlog-json.log": {3, 0, 0}, "beats/es_index_search_slowlog-json.log": {2, 0, 0},
		"beats/es_search_slowlog.800.log": {3, 0, 0}, "beats/es_slowlog.800.mixed.log": {1, 1, 0}, "beats/slowlogs-json.log": {5, 0, 0},
		"logstash-filter/es5-plain.log": {8, 0, 0}, "logstash-filter/invalid.log": {1, 1, 0},
		"opensearch-docs/indexing-docker-prefix.log": {0, 1, 0}, "opensearch-docs/request-slowlog.log": {1, 0, 0},
		"php-os-query-digest/opensearch-2.19.6.json": {4, 0, 0}, "php-os-query-digest/opensearch-2.19.6.log": {4, 0, 0},
		"php-os-query-digest/opensearch-3.8.0.json": {4, 0, 0}, "php-os-query-digest/opensearch-3.8.0.log": {4, 0, 0},
		"puppylpg/es7-plain.log": {1, 0, 0},
	} {
		log, err := os.ReadFile(corpus.Path(t, "slowlogs", name))
		if err != nil {
			t.Fatal(err)
		}
		_, tally, err := readAll(t, string(log))
		if got := [3]int64{tally.Searches, tally.Unrelated, tally.Unreadable}; got != want || (err != nil) != (want[0] == 0) {
			t.Errorf("%s: got %v, want %v; %v %v", name, got, want, err, tally.Problems)
		}
	}
}

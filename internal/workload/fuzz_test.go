package workload

import (
	"strings"
	"testing"

	"esctl/internal/dev/graft"
	"esctl/internal/jsontree"
	"esctl/internal/query"
)

func FuzzRead(f *testing.F) {
	line := shardLine{phase: "query", index: "a", body: `{"query":{"term":{"k":"x]"}}}`, of: 2, millis: 3}
	twin := line
	twin.shard = 1
	seeds := []string{
		line.plain() + "\r\n" + twin.plain(),
		`{"type":"index_search_slowlog","timestamp":"2026-03-01T12:00:00,584Z","component":"i.s.s.fetch","message":"[a][1]",` +
			`"took":"1.1ms","took_millis":"1","total_shards":"1","source":"{\"size\":0}"}`,
		`{"@timestamp":"2026-03-01T12:00:00.5Z","log.logger":"index.search.slowlog.query","elasticsearch.slowlog.message":"[a][0]",` +
			`"elasticsearch.slowlog.took":"2s","elasticsearch.slowlog.source":"{\\\"size\\\":1}"}`,
		"# note\n" + `{"time":"2026-03-01T12:00:00Z","user":"u","index":"a","body":{"sort":["p"]}}` + "\n" + `{"query": {"match_all": {}}}`,
	}
	graft.Fuzz(f, seeds, func(t *testing.T, log string) {
		IsLog([]byte(log))
		var searches int64
		tally, err := Read(t.Context(), []Source{{Log: strings.NewReader(log)}}, Visitor{Search: func(s *Search) error {
			searches++
			if !s.Tree().Is(jsontree.Object) || strings.Contains(s.Body, "\n") {
				t.Errorf("the body is not one line with an object: %s", s.Body)
			}
			query.AppendSkeleton(nil, s.Body) // it trusts the reader to hand it compact JSON
			if s.Took < 0 || s.ShardTime < 0 || s.Line < 1 {
				t.Errorf("impossible search: %+v", s)
			}
			return nil
		}})
		if err == nil && (searches == 0 || tally.Searches != searches || searches+tally.Unreadable+tally.Unrelated > tally.Lines) {
			t.Errorf("%d searches, but the tally is %+v", searches, tally)
		}
	})
}

package fixes

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"esctl/analyzers"
	"esctl/internal/dev/testserver"
)

const (
	smallLimit = `"mapping.total_fields.limit": 100`
	sumOfN     = `{"size": 0, "aggs": {"n": {"sum": {"field": "n"}}}}`
)

func attributes(format string, count int) string {
	return `{"n": 1, "attrs": {` + keys(format, count) + `}}`
}

// dailyKeys has one key of its own schema, and many that are new each day.
func dailyKeys(day int) string {
	return fmt.Sprintf(`{"n": 1, "attrs": {"color": "Dark Red", %s}}`, keys(fmt.Sprint("day", day, "_%d"), 85))
}

const byColor = `{"size": 0, "query": {"term": {"attrs.color.keyword": "Dark Red"}}, "aggs": {"c": {"terms": {"field": "attrs.color.keyword"}}}}`

func takesNewKeys(index string) func(*stage) {
	return func(s *stage) {
		s.do("POST", "/"+index+"/_doc", `{"@timestamp": "2025-05-02", `+attributes("new%d", 300)[1:])
	}
}

func uncopyable(variant, settings, mappings string) fault {
	return fault{
		rule: "mapping-explosion", variant: variant, says: "The present fields work as before", check: takesNewKeys("$P"),
		same: []string{`$P {"query": {"term": {"attrs.k1": 1}}}`},
		build: func(s *stage) {
			if variant != "filtered" {
				s.server.NeedsEngine(s, testserver.Elasticsearch, "8.18")
			}
			s.index("$P", smallLimit+settings, mappings)
			s.do("POST", "/$P/_doc?refresh", `{"@timestamp": "2025-05-01", "attrs": {`+keys("k%d", 90)+`}}`)
		},
	}
}

func mappingFaults() []fault {
	return []fault{
		{
			rule: "mapping-explosion", variant: "refusing", says: `^error .*is refused.*--nest attrs.*total_fields.limit`, same: []string{"$P " + sumOfN},
			build: func(s *stage) {
				s.index("$P", smallLimit, "")
				s.fill("$P", 3, func(i int) string { return attributes(fmt.Sprint("k", i, "_%d"), 32+i/2) })
				if s.try("POST", "/$P/_doc", `{"attrs": {"more": "text takes two fields"}}`) {
					s.Fatal("the index should be full")
				}
			},
			check: func(s *stage) {
				if findings := s.findings("inspect $P"); len(findings) > 0 {
					s.Errorf("the new index has %+v", findings)
				}
			},
		},
		{
			rule: "mapping-explosion", variant: "root attributes", says: `named like attr_\*.*--nest 'attr_\*'`, same: []string{"$P " + sumOfN},
			build: func(s *stage) {
				s.index("$P", smallLimit, "")
				s.fill("$P", 3, func(i int) string { return `{"n": 1, ` + keys(fmt.Sprint("attr_", i, "_%d"), 30) + "}" })
			},
			check: func(s *stage) {
				if s.try("POST", "/$P/_doc", `{"attr_0_1": 1}`) {
					s.Error("a write in the old shape is accepted")
				}
			},
		},
		{
			rule: "mapping-explosion", variant: "no object", says: "This changes answers", check: takesNewKeys("$P"),
			same: []string{`$P {"query": {"term": {"k7": 1}}}`},
			build: func(s *stage) {
				s.index("$P", smallLimit, "")
				s.fill("$P", 1, func(int) string { return "{" + keys("k%d", 90) + "}" })
			},
		},
		{
			rule: "mapping-explosion", variant: "series", says: "This changes answers.*declares the 1 key ", same: []string{"$P-log-* " + byColor},
			build: func(s *stage) { s.series(smallLimit, dailyKeys(1), dailyKeys(2), dailyKeys(3)) },
			next: func(s *stage) {
				s.day(4, dailyKeys(4))
				s.day(4, dailyKeys(5))
			},
			check: func(s *stage) {
				if count := s.do("POST", "/$P-log-*/_search", byColor).Get("aggregations.c.buckets.0.doc_count").Int(); count != 5 {
					s.Errorf("%d of 5 documents are found by color", count)
				}
			},
		},
		{
			rule: "mapping-explosion", variant: "large schema", says: "more room", same: []string{"$P-log-* " + sumOfN},
			build: func(s *stage) {
				s.series(smallLimit, attributes("k%d", 90), attributes("k%d", 90), attributes("k%d", 90))
			},
			next: func(s *stage) { s.day(4, attributes("k%d", 120)) },
		},
		{
			rule: "mapping-explosion", variant: "first index of a stream", says: "86 keys that it has now", same: []string{"$P " + byColor},
			build: func(s *stage) {
				s.server.Needs(s, "data-streams")
				s.do("PUT", "/_index_template/$P", `{"index_patterns": ["$P"], "data_stream": {}, "template": {`+block(smallLimit, "")+`}}`)
				s.do("POST", "/$P/_doc?refresh", `{"@timestamp": "2025-05-01", `+dailyKeys(1)[1:])
			},
			next: func(s *stage) {
				s.do("POST", "/$P/_rollover", "")
				s.do("POST", "/$P/_doc?refresh", `{"@timestamp": "2025-05-02", `+dailyKeys(2)[1:])
			},
			check: func(s *stage) {
				if count := s.do("POST", "/$P/_search", byColor).Get("aggregations.c.buckets.0.doc_count").Int(); count != 2 {
					s.Errorf("%d of 2 documents are found by color", count)
				}
			},
		},
		uncopyable("filtered", "", `"_source": {"excludes": ["secret"]}`),
		uncopyable("logsdb", `, "mode": "logsdb"`, ""),
		uncopyable("synthetic", `, "mapping.source.mode": "synthetic"`, ""),
		uncopyable("passthrough", "", `"properties": {"attrs": {"type": "passthrough", "priority": 1}}`),
		{
			rule: "fielddata", variant: "with a keyword", says: "This changes answers.*title.raw",
			same: []string{`$P-log-* {"query": {"match": {"a.title": "red"}}, "sort": "a.title.raw", "size": 0}`},
			build: func(s *stage) {
				title := `"title": {"type": "text", "analyzer": "simple", "fielddata": true, "fields": {"raw": {"type": "keyword"}}}`
				s.do("PUT", "/_component_template/$P-part", `{"template": {"mappings": {"properties": {"a": {"properties": {`+title+`}}}}}}`)
				s.do("PUT", "/_index_template/$P-log", `{"index_patterns": ["$P-log-*"], "composed_of": ["$P-part"], "template": {`+block("", "")+`}}`)
				s.day(1, `{"a": {"title": "Red shoe"}}`)
			},
			next: func(s *stage) { s.day(2, `{"a": {"title": "Blue shoe"}}`) },
		},
		{
			rule: "fielddata", variant: "legacy dynamic template", says: "title.keyword", same: []string{`$P-log-* {"query": {"match": {"title": "red"}}}`},
			build: func(s *stage) {
				s.server.Needs(s, "reindex")
				dynamic := `"dynamic_templates": [{"words": {"match_mapping_type": "string", "mapping": {"type": "text", "fielddata": true}}}]`
				s.do("PUT", "/_template/$P-log", `{"index_patterns": ["$P-log-*"], `+block("", dynamic)+`}`)
				s.day(1, `{"title": "Red shoe"}`)
			},
			next: func(s *stage) { s.day(2, `{"title": "Red shoe"}`) },
			check: func(s *stage) {
				if count := s.do("GET", `/$P-log-*/_count?q=title.keyword:Red*`, "").Get("count").Int(); count != 2 {
					s.Errorf("the keyword is filled in for %d of 2 documents", count)
				}
			},
		},
		{
			rule: "type-conflict", says: `n is .*GET /$P-log-\*/_field_caps`, byHand: removing("$P-log-2025.05.01"),
			build: func(s *stage) { s.series("", `{"n": "one"}`, numbered(2), numbered(3)) },
			next:  func(s *stage) { s.day(4, numbered(4)) },
		},
		{
			rule: "object-arrays", command: "inspect $P --sample 50", says: "This changes answers", same: []string{"$P " + sumOfN},
			build: func(s *stage) {
				s.index("$P", "", "")
				s.fill("$P", 3, func(int) string { return `{"n": 1, "offers": [{"seller": 1, "price": 5}, {"seller": 2, "price": 9}]}` })
			},
		},
		{
			rule: "nested-blow-up", says: "200 nested objects",
			build: func(s *stage) {
				s.index("$P", "", `"properties": {"parts": {"type": "nested"}}`)
				s.fill("$P", 2, func(int) string { return `{"parts": [` + strings.Repeat(`{"n": 1},`, 199) + `{"n": 1}]}` })
			},
			byHand: func(s *stage, _ analyzers.Finding) {
				s.index("$P-parts", "", "")
				s.fill("$P-parts", 400, numbered)
				s.fill("$P", 2, numbered)
				s.do("DELETE", "/$P", "")
			},
		},
		{
			rule: "unused-fields", command: "inspect $P --fields", says: `none has read manual \(.*This changes answers.*--drop manual `,
			same: []string{`$P {"query": {"match": {"all": "tail"}}, "size": 0}`, `$P {"query": {"prefix": {"sku.keyword": "1"}}, "size": 0}`},
			build: func(s *stage) {
				s.server.NeedsEngine(s, testserver.Elasticsearch, "7.15")
				s.index("$P", "", `"properties": {"notes": {"type": "text", "copy_to": "all"}, "all": {"type": "text"}}`)
				s.fill("$P", 300, func(i int) string {
					return fmt.Sprintf(`{"sku": "%d %s", "manual": %q, "notes": "%s tail"}`, i, noise(i, 5), noise(i, 80), noise(i, 20))
				})
				s.answers([]string{`$P {"query": {"match": {"all": "tail"}}}`, `$P {"query": {"prefix": {"sku.keyword": "1"}}}`})
			},
		},
	}
}

// noise is words that do not compress.
func noise(seed, words int) string {
	random, parts := rand.New(rand.NewPCG(uint64(seed), uint64(words))), make([]string, words)
	for i := range parts {
		parts[i] = fmt.Sprintf("%x", random.Uint64())
	}
	return strings.Join(parts, " ")
}

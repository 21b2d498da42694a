package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"esctl/internal/dev/binary"
	"esctl/internal/dev/testserver"
)

// ordinaryTemplate has an analyzer and 84 fields, in about 5 KB.
func ordinaryTemplate(pattern string) string {
	definitions := []string{
		`{"type": "keyword", "ignore_above": 256}`, `{"type": "long"}`, `{"type": "date"}`, `{"type": "boolean"}`,
		`{"type": "text", "analyzer": "words", "fields": {"raw": {"type": "keyword"}}}`,
	}
	var objects []string
	for object := range 6 {
		var fields []string
		for field := range 11 {
			fields = append(fields, fmt.Sprintf("\n        \"field_%d\": %s", field, definitions[field%len(definitions)]))
		}
		objects = append(objects, fmt.Sprintf("\n      \"object_%d\": {\"properties\": {%s}}", object, strings.Join(fields, ",")))
	}
	return fmt.Sprintf(`{"index_patterns": [%q], "priority": 200, "template": {
  "settings": {"number_of_shards": 1, "analysis": {"analyzer": {"words": {"tokenizer": "standard", "filter": ["lowercase"]}}}},
  "mappings": {"dynamic": "strict", "properties": {%s}}}}`, pattern, strings.Join(objects, ","))
}

// BenchmarkLint has three targets: 1,000 templates in under a second, 10,000 in under 200 MB, and ten
// times the speed of asking a local server to simulate them. The server is asked about 1,000 at most, after a warm-up.
func BenchmarkLint(b *testing.B) {
	server, esctl := testserver.Shared(b), binary.Build(b)
	prefix := server.Prefix(b)
	template := func(i int) string { return ordinaryTemplate(fmt.Sprintf("%s-%d-*", prefix, i)) }
	simulate := func(count int) time.Duration {
		started := time.Now()
		for i := range count {
			server.Must(b, "POST", "/_index_template/_simulate", template(i))
		}
		return time.Since(started) / time.Duration(count)
	}
	simulate(300)
	each := simulate(1000)
	for _, count := range []int{1000, 10000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			dir := b.TempDir()
			for i := range count {
				if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("t%d.json", i)), []byte(template(i)), 0o600); err != nil {
					b.Fatal(err)
				}
			}
			var run binary.Run
			for b.Loop() {
				if run = binary.Measure(b, esctl, "lint", dir, "--engine", "opensearch:2.19"); !strings.HasPrefix(run.Stdout, "No findings") {
					b.Fatal(run.Stdout)
				}
			}
			seconds := b.Elapsed().Seconds() / float64(b.N)
			b.ReportMetric(seconds, "s")
			b.ReportMetric(each.Seconds()*float64(count)/seconds, "x-simulate")
			b.ReportMetric(run.PeakMB, "MB")
		})
	}
}

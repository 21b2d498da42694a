package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"esctl/internal/dev/binary"
	"esctl/internal/dev/catalogue"
	"esctl/internal/dev/testserver"
)

// BenchmarkExport writes a catalogue, or a part of it, to a file with esctl and with elasticdump, which must be on
// PATH. The targets are 2.5 times its speed, and under 100 MB.
func BenchmarkExport(b *testing.B) {
	peer, err := exec.LookPath("elasticdump")
	if err != nil {
		b.Skip("needs elasticdump: npm install -g elasticdump")
	}
	server, esctl := testserver.Shared(b), binary.Build(b)
	const everything, aQuarter = `{"query": {"match_all": {}}}`, `{"query": {"bool": {"filter": [{"term": {"attrs.in_stock": true}}, {"range": {"price": {"lt": 251}}}]}}}`
	for _, size := range []struct {
		name                      string
		products, indices, shards int
		search                    string
	}{
		{"one-shard", 100_000, 1, 1, everything},
		{"80-shards", 100_000, 40, 2, everything},
		{"ten-times", 1_000_000, 4, 1, everything},
		{"one-shard-filtered", 400_000, 1, 1, aQuarter},
	} {
		b.Run(size.name, func(b *testing.B) {
			c := catalogue.Marketplace(server.Prefix(b))
			c.Products, c.Indices, c.Shards, c.Fields = size.products, size.indices, size.shards, 20
			search := filepath.Join(b.TempDir(), "search.json")
			if err := errors.Join(c.Load(server), os.WriteFile(search, []byte(size.search), 0o600)); err != nil {
				b.Fatal(err)
			}
			matches := int(server.Must(b, "POST", "/"+c.Alias+"/_count", size.search).Get("count").Int())
			export := func(program string, args ...string) binary.Run {
				path := filepath.Join(b.TempDir(), "out.ndjson")
				args[len(args)-1] += path
				run := binary.Measure(b, program, args...)
				if written, _ := os.ReadFile(path); bytes.Count(written, []byte("\n")) != matches {
					b.Fatalf("%s did not write every document: %s%s", program, run.Stdout, run.Stderr)
				}
				return run
			}
			ours := func() binary.Run {
				return export(esctl, "export", c.Alias, "--url", server.URL, "-q", search, "--out=")
			}
			theirs := func() binary.Run {
				return export(peer, "--input="+server.URL+"/"+c.Alias, "--type=data", "--searchBody="+size.search, "--limit=10000", "--quiet", "--output=")
			}
			ours() // warms the server up for both
			for b.Loop() {
				peerRun, run := theirs(), ours()
				b.ReportMetric(peerRun.Elapsed.Seconds()/run.Elapsed.Seconds(), "x-elasticdump")
				b.ReportMetric(run.Elapsed.Seconds(), "esctl-s")
				b.ReportMetric(run.PeakMB, "peak-MB")
				b.ReportMetric(peerRun.PeakMB, "elasticdump-MB")
			}
		})
	}
}

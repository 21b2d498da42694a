package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/binary"
	"esctl/internal/dev/catalogue"
	"esctl/internal/dev/testserver"
)

// BenchmarkImport times the whole import process beside the same documents sent as ready-made bulks, into an equal index.
func BenchmarkImport(b *testing.B) {
	server, esctl := testserver.Shared(b), binary.Build(b)
	c := catalogue.Marketplace(server.Prefix(b))
	c.Indices, c.Shards, c.Fields, c.Products = 1, 1, 100, 500_000
	if err := c.Load(server); err != nil {
		b.Fatal(err)
	}
	file, mapping, index := filepath.Join(b.TempDir(), "all.ndjson"), filepath.Join(b.TempDir(), "index.json"), c.Alias+"_copy"
	binary.Measure(b, esctl, "export", c.Alias, "--url", server.URL, "--out", file, "--mapping", mapping)
	hits, _ := os.ReadFile(file)
	definition, _ := os.ReadFile(mapping)
	var actions []string
	for hit := range strings.Lines(string(hits)) {
		actions = append(actions, fmt.Sprintf("{\"index\":{\"_id\":%s}}\n%s\n", gjson.Get(hit, "_id").Raw, gjson.Get(hit, "_source").Raw))
	}
	bodies := bulkBodies(actions)

	var floors, imports []float64
	var run binary.Run
	for range 5 {
		started := time.Now()
		server.Must(b, "PUT", "/"+index, string(definition))
		sendBulks(b, server, index, bodies)
		server.Must(b, "POST", "/"+index+"/_refresh", "")
		floors = append(floors, time.Since(started).Seconds())
		server.Must(b, "DELETE", "/"+index, "")
		if run = binary.Measure(b, esctl, "import", index, file, "--url", server.URL, "--mapping", mapping); run.Exit != 0 || len(actions) != c.Products {
			b.Fatal(run.Stdout, len(actions))
		}
		imports = append(imports, run.Elapsed.Seconds())
		server.Must(b, "DELETE", "/"+index, "")
	}
	slices.Sort(floors)
	slices.Sort(imports)
	b.ReportMetric(imports[2], "esctl-s")
	b.ReportMetric(imports[2]/floors[2], "of-floor")
	b.ReportMetric(run.PeakMB, "peak-MB")
}

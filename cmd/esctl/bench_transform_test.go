package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"esctl/internal/dev/binary"
	"esctl/internal/dev/catalogue"
	"esctl/internal/dev/testserver"
)

// jq cannot see the mapping, so it chooses a slot by the value's type.
const jqNest = `.attrs |= {entries: [to_entries[] | {name: .key, ("value_" + (.value | type)): .value}]}`

// BenchmarkTransform converts a file of the marketplace's products to the nested shape, with esctl and with jq.
func BenchmarkTransform(b *testing.B) {
	if _, err := exec.LookPath("jq"); err != nil {
		b.Skip("needs jq")
	}
	race := newCopyRace(b, binary.Build(b), testserver.Shared(b), 1, func(c *catalogue.Catalogue) { c.Products = 2000 })
	for _, docs := range []int{20_000, 200_000} {
		b.Run(fmt.Sprint(docs, "-documents"), func(b *testing.B) {
			var sources strings.Builder
			for n := range docs {
				sources.WriteString(race.source(n) + "\n")
			}
			file := filepath.Join(b.TempDir(), "products.ndjson")
			if err := os.WriteFile(file, []byte(sources.String()), 0o600); err != nil {
				b.Fatal(err)
			}
			convert := func(command ...string) binary.Run {
				run := binary.Measure(b, "sh", append([]string{"-c", `exec "$@" < "$0"`, file}, command...)...)
				if converted := strings.Count(run.Stdout, `"entries"`); converted != docs {
					b.Fatalf("%s converted %d of %d documents: %s", command[0], converted, docs, run.Stderr)
				}
				return run
			}
			own, peer := convert(race.esctl, "migrate", "transform", race.plan), convert("jq", "-c", jqNest)
			b.ReportMetric(own.Elapsed.Seconds(), "seconds")
			b.ReportMetric(own.PeakMB, "peak-MB")
			b.ReportMetric(peer.Elapsed.Seconds()/own.Elapsed.Seconds(), "x-jq")
		})
	}
}

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"esctl/internal/dev/binary"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/plan"
	"esctl/internal/reshape"
)

// BenchmarkRewrite rewrites one search with the plan of a marketplace, where loading the plan is nearly
// all the work, and reports the time against that of starting esctl at all.
func BenchmarkRewrite(b *testing.B) {
	esctl := binary.Build(b)
	for _, indices := range []int{40, 400} {
		b.Run(fmt.Sprintf("%d_indices", indices), func(b *testing.B) {
			path := savePlanWithAttributes(b, indices, 900)
			var start, rewrite binary.Run
			for b.Loop() {
				start = binary.Measure(b, esctl, "version")
				rewrite = binary.Measure(b, esctl, "migrate", "rewrite", path, "-q", "../../examples/marketplace/queries/filter-sort-facet.json")
			}
			if !strings.Contains(rewrite.Stdout, "attrs.entries.value_keyword") {
				b.Fatal(rewrite.Stdout, rewrite.Stderr)
			}
			info, err := os.Stat(path)
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(rewrite.Elapsed.Seconds()*1000, "ms")
			b.ReportMetric(rewrite.Elapsed.Seconds()/start.Elapsed.Seconds(), "x-version")
			b.ReportMetric(rewrite.PeakMB, "peak-MB")
			b.ReportMetric(float64(info.Size())/1024, "plan-KB")
		})
	}
}

func savePlanWithAttributes(b *testing.B, indices, attributes int) string {
	names := plan.Names{"color"}
	for n := range indices * attributes {
		names = append(names, fmt.Sprintf("c%02d_f%03d", n/attributes, n%attributes))
	}
	p := plan.Plan{
		Version: plan.Version, Source: "products", Alias: "products",
		Target: plan.Target{Index: "catalogue", Shards: 1, Settings: jsontree.NewObject(), Mappings: jsontree.NewObject()},
		Shape:  reshape.Spec{Nest: []reshape.Nest{reshape.NewNest("attrs", nil)}},
		Fields: plan.Fields{Attributes: map[string]map[string]plan.Names{"attrs": {"value_keyword": names, "value_long": {"size"}}}},
	}
	path := filepath.Join(b.TempDir(), "plan.yaml")
	if err := p.Save(path); err != nil {
		b.Fatal(err)
	}
	return path
}

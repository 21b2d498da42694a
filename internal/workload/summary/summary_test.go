package summary

import (
	"fmt"
	"strings"
	"testing"

	"esctl/analyzers"
	"esctl/internal/jsontree"
	"esctl/internal/searchfile"
)

func summarise(t *testing.T, log string, mappings map[string]*jsontree.Node) Report {
	digest := NewDigest()
	tally, err := searchfile.Stream(t.Context(), []string{"-"}, strings.NewReader(log), digest.Add)
	if err != nil {
		t.Fatal(err)
	}
	preset, _ := analyzers.PresetNamed(analyzers.DefaultPreset)
	return digest.Report(tally, Options{Top: 5, Order: ByTotal, Preset: preset, Mappings: mappings})
}

func TestKeepNamesTheFieldsThatDocumentsHold(t *testing.T) {
	root, err := jsontree.Parse([]byte(`{"properties": {
		"title": {"type": "text", "fields": {"raw": {"type": "keyword"}}}, "body": {"type": "text", "copy_to": "all"}, "all": {"type": "text"},
		"price": {"type": "long"}, "cost": {"type": "alias", "path": "price"}, "labels": {"type": "flattened"},
		"name_de": {"type": "text"}, "unused": {"type": "long"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	fields := summarise(t, `{"sort":["title.raw","_id"],"query":{"match":{"all":"x"}},"aggs":{"a":{"max":{"field":"cost"}}}}
{"query":{"bool":{"filter":[{"term":{"labels.team":"a"}},{"term":{"gone":1}},{"script":{"script":"doc.unused"}}]}}}
{"query":{"multi_match":{"query":"x","fields":["name_*^2"]}}}`, map[string]*jsontree.Node{"shop": root}).Fields
	if fields.Keep != "all,body,cost,labels,name_de,price,title" || fields.Opaque != 1 {
		t.Errorf("%+v", fields)
	}
	if got, want := fmt.Sprint(fields.Used), "[{all text 0 1 0 0} {cost alias 0 0 0 1} {gone  1 0 0 0} {labels.team flattened 1 0 0 0} "+
		"{name_* pattern 0 1 0 0} {title.raw keyword 0 0 1 0}]"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestACostlyShapeSurvivesAFloodOfRareOnes(t *testing.T) {
	var log strings.Builder
	for i := range 4000 {
		fmt.Fprintf(&log, `{"took":1,"body":{"query":{"term":{"f%d":"%s"}}}}`+"\n", i, strings.Repeat("x", 10_000))
		fmt.Fprintf(&log, `{"took":%d,"body":{"query":{"term":{"hot":%[1]d}}}}`+"\n", 1+i%100)
	}
	report := summarise(t, log.String(), nil)
	hot := report.Shapes[0]
	if !report.Approximate || report.DistinctShapes > 3500 || report.OtherSearches != 3996 {
		t.Errorf("%d shapes, %d other searches", report.DistinctShapes, report.OtherSearches)
	}
	if hot.Shape != "term(hot)" || hot.Count != 4000 || hot.Total != 202_000 || hot.P95 != 95 || string(hot.Example) != `{"query":{"term":{"hot":100}}}` {
		t.Errorf("%+v", hot)
	}
}

package analyzers

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"esctl/internal/stored"

	"pgregory.net/rapid"

	"esctl/internal/capture"
	"esctl/internal/engine"
	"esctl/internal/sizing"
)

const gb = sizing.GB

// fixture is a healthy cluster of three nodes with one index, shop, for a test to spoil.
type fixture struct {
	*capture.Capture
	shop *capture.Index
}

func newFixture() *fixture {
	f := &fixture{Capture: &capture.Capture{
		Cluster:  stored.Info{Name: "main", Engine: engine.Engine{Name: engine.OpenSearch, Major: 2, Minor: 19}},
		Taken:    time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC),
		Settings: capture.Settings{},
	}}
	f.nodes(3)
	f.shop = f.index("shop", 3, 1, 45*gb, 3_000_000)
	return f
}

func (f *fixture) nodes(count int) {
	f.Nodes = nil
	for i := range count {
		f.Nodes = append(f.Nodes, capture.Node{
			Name: fmt.Sprint("n", i), Roles: []string{"data", "master"}, UptimeMillis: 3_600_000,
			HeapBytes: 16 * gb, RAMBytes: 32 * gb, DiskBytes: 1000 * gb, DiskFreeBytes: 500 * gb,
		})
	}
}

// index adds an index whose shards go round the nodes. Copies beyond the nodes stay unassigned.
func (f *fixture) index(name string, primaries, replicas int, bytes, docs int64) *capture.Index {
	index := &capture.Index{
		Name: name, Primaries: primaries, Replicas: replicas, Measured: true, PrimaryBytes: bytes, LuceneDocs: docs, Docs: &docs,
		Settings: capture.Settings{"index.creation_date": fmt.Sprint(f.Taken.UnixMilli() + int64(len(f.Indices)))}, Mapping: attributeMapping("a", 10),
	}
	for number := range primaries {
		for replica := range 1 + replicas {
			shard := capture.Shard{Number: number, Primary: replica == 0, State: "UNASSIGNED", Reason: "INDEX_CREATED"}
			if replica < len(f.Nodes) {
				shard.State, shard.Node = "STARTED", f.Nodes[(len(f.Indices)+number*(1+replicas)+replica)%len(f.Nodes)].Name
				shard.Bytes, shard.Docs = bytes/int64(primaries), docs/int64(primaries)
			}
			index.Shards = append(index.Shards, shard)
		}
	}
	f.Indices = append(f.Indices, index)
	return index
}

// series adds count small indices, and an alias for them unless its name is "".
func (f *fixture) series(alias, format string, count, primaries int) (indices []*capture.Index) {
	all := capture.Alias{Name: alias}
	for i := range count {
		indices = append(indices, f.index(fmt.Sprintf(format, i+1), primaries, 1, 10<<20, 100))
		all.Members = append(all.Members, capture.Member{Index: indices[i].Name})
	}
	if alias != "" {
		f.Aliases = append(f.Aliases, all)
	}
	return indices
}

func (f *fixture) marketplace(alias string) []*capture.Index {
	indices := f.series(alias, "products-%02d", 40, 2)
	for _, index := range indices {
		index.Mapping = attributeMapping(index.Name, 900)
	}
	return indices
}

func attributeMapping(prefix string, count int, fields ...capture.Field) *capture.Mapping {
	fields = append(fields, capture.Field{Path: "attrs", Type: "object"})
	for i := range count {
		fields = append(fields, capture.Field{Path: fmt.Sprintf("attrs.%s_%d", prefix, i), Type: "keyword"})
	}
	return &capture.Mapping{Count: len(fields), Fields: capture.NewFieldList(fields)}
}

func (f *fixture) diagnose() ([]Finding, []Unchecked) {
	slices.SortFunc(f.Indices, func(a, b *capture.Index) int { return strings.Compare(a.Name, b.Name) })
	preset, _ := PresetNamed(DefaultPreset)
	return Diagnose(f.Capture, preset)
}

// headlines spells findings as "error rule subject", a line each.
func headlines(findings []Finding) string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, fmt.Sprint(f.Severity, " ", f.Rule, " ", f.Subject))
	}
	return strings.Join(lines, "\n")
}

// A clusterCase spoils the fixture by a value: by one that the rule must report, and by one that it must let pass.
type clusterCase struct {
	want          string // as headlines spells it
	fires, silent int64
	spoil         func(f *fixture, value int64)
}

func clusterCases() []clusterCase {
	either := func(value int64, one, zero string) string { return []string{zero, one}[value] }
	counts := func(key string, n int64) map[string]int64 { return map[string]int64{key: n} }
	typed := func(f *fixture, kinds ...string) {
		for i, index := range f.series("books", "books-%d", 2, 1) {
			index.Mapping = attributeMapping("a", 3, capture.Field{Path: "isbn", Type: kinds[i]})
		}
	}
	return []clusterCase{
		{"error unassigned-shards shop", 1, 0, func(f *fixture, n int64) { f.shop.Shards[0].State = either(n, "UNASSIGNED", "INITIALIZING") }},
		{"warning unassigned-shards big", 1, 0, func(f *fixture, n int64) {
			f.index("big", 1, 3, gb, 10).Shards[3].Reason = either(n, "NODE_LEFT", "INDEX_CREATED")
		}},
		{"warning disk-watermark n1", 140, 160, func(f *fixture, free int64) { f.Nodes[1].DiskFreeBytes = free * gb }},
		{"error disk-watermark n1", 1, 0, func(f *fixture, n int64) {
			f.Nodes[1].DiskBytes, f.Settings["cluster.routing.allocation.disk.watermark.high.max_headroom"] = 10_000*gb, either(n, "-1", "150GB")
			f.Settings["cluster.routing.allocation.disk.watermark.low"], f.Settings["cluster.routing.allocation.disk.watermark.flood_stage"] = "200gb", "0.99"
		}},
		{"warning mapping-explosion shop", 799, 798, func(f *fixture, n int64) { f.shop.Mapping = attributeMapping("a", int(n)) }},
		{"error mapping-explosion shop", 1000, 5000, func(f *fixture, limit int64) {
			f.shop.Mapping, f.shop.Settings["index.mapping.total_fields.limit"] = attributeMapping("a", 999), fmt.Sprint(limit)
		}},
		{"warning shard-documents big", 210e6, 190e6, func(f *fixture, docs int64) { f.index("big", 1, 1, 20*gb, docs) }},
		{"error shard-documents big", 1.7e9, 0, func(f *fixture, deleted int64) { f.index("big", 1, 1, 20*gb, 1e8).DeletedDocs = deleted }},
		{"error shard-limit main", 2, 3, func(f *fixture, n int64) { f.Settings["cluster.max_shards_per_node"] = fmt.Sprint(n) }},
		{"warning search-rejections n2", 7, 0, func(f *fixture, n int64) { f.Nodes[2].Activity.Rejected = counts("search", n) }},
		{"error search-rejections n2", 7, 0, func(f *fixture, n int64) {
			f.IntervalSeconds, f.Nodes[2].Recent = 10, &capture.Activity{Rejected: counts("search", n)}
		}},
		{"info write-rejections n0", 7, 0, func(f *fixture, n int64) {
			f.IntervalSeconds, f.Nodes[0].Recent, f.Nodes[0].Activity.Rejected = 10, &capture.Activity{}, counts(capture.IndexingPressure, n)
		}},
		{"warning circuit-breakers n0", 3, 0, func(f *fixture, n int64) { f.Nodes[0].Activity.Tripped = counts("parent", n) }},
		{"warning oversharding small", 5, 4, func(f *fixture, n int64) { f.index("small", int(n), 1, gb, 100) }},
		{"warning oversharding parts", 9, 8, func(f *fixture, n int64) { f.series("parts", "part-%d", int(n), 1) }},
		{"warning oversharding parts", 1, 0, func(f *fixture, n int64) {
			f.series("parts", "part-%d", 3, 4)
			for i := range f.Aliases[0].Members {
				f.Aliases[0].Members[i].SearchRouting = either(n, "", "tenant")
			}
		}},
		{"warning oversized-shards big", 31, 30, func(f *fixture, n int64) { f.index("big", 1, 1, n*gb, 100) }},
		{"warning oversized-shards big", 56, 52, func(f *fixture, n int64) { f.index("big", 1, 1, n*gb, 100).DataStream = "logs" }},
		{"warning write-block shop", 1, 0, func(f *fixture, n int64) { f.shop.Settings["index.blocks.write"] = either(n, "true", "false") }},
		{"warning write-block logs-000002", 1, 0, func(f *fixture, n int64) {
			f.series("logs", "logs-%06d", 2, 1)[n].Settings["index.blocks.write"] = "true"
		}},
		{"error write-block shop", 1, 0, func(f *fixture, n int64) { f.shop.Settings[fullDiskBlock] = either(n, "true", "false") }},
		{"warning heap-size n1", 24, 17, func(f *fixture, n int64) { f.Nodes[1].HeapBytes = n * gb }},
		{"warning master-heap n0", 3000, 2999, func(f *fixture, n int64) {
			f.Nodes[0].HeapBytes, f.Others = gb, slices.Repeat([]*capture.Index{{}}, int(n))
		}},
		{"warning shards-per-heap n0", 2, 8, func(f *fixture, major int64) {
			f.Nodes[0].HeapBytes, f.Cluster.Engine = 4*gb, engine.Engine{Name: engine.Elasticsearch, Major: int(major), Minor: 3}
			f.index("big", 400, 1, 4000*gb, 1e6)
		}},
		{"warning type-conflict books", 1, 0, func(f *fixture, n int64) { typed(f, "keyword", either(n, "long", "constant_keyword")) }},
		{"info type-conflict books", 1, 0, func(f *fixture, n int64) { typed(f, "long", either(n, "integer", "alias")) }},
		{"warning object-arrays shop", 1, 0, func(f *fixture, n int64) {
			f.shop.Sample = &capture.Sample{Docs: 100, ObjectArrays: []map[string]int{nil, {"offers": 40}}[n]}
		}},
		{"warning uneven-shards shop", 2_000_000, 1_400_000, func(f *fixture, docs int64) { f.shop.Shards[0].Docs = docs }},
		{"warning uneven-nodes n0", 1, 0, func(f *fixture, n int64) {
			f.Nodes[0].Temperature = either(n, "", "warm")
			for i, big := 0, f.index("big", 6, 0, 120*gb, 600); i < 6; i++ {
				big.Shards[i].Node = "n0"
			}
		}},
		{"warning busy-index shop", 50e6, 1e5, func(f *fixture, millis int64) {
			f.shop.Activity.WriteMillis, f.index("users", 1, 1, gb, 100).Activity = millis, capture.Activity{Queries: 100, QueryMillis: 500}
		}},
		{"warning idle-nodes hot", 1, 2, func(f *fixture, replicas int64) {
			f.index("hot", 1, int(replicas), gb, 100).Activity.QueryMillis = 50e6
		}},
		{"warning unplaceable-replicas big", 3, 2, func(f *fixture, n int64) { f.index("big", 1, int(n), gb, 100) }},
		{"warning allocation-off main", 1, 0, func(f *fixture, n int64) {
			f.Settings["cluster.routing.allocation.enable"] = either(n, "primaries", "ALL")
		}},
		{"warning adaptive-replica-selection main", 1, 0, func(f *fixture, n int64) {
			f.Settings["cluster.routing.use_adaptive_replica_selection"] = either(n, "false", "true")
		}},
		{"warning nested-blow-up shop", 200, 13, func(f *fixture, n int64) { f.shop.Docs = new(f.shop.LuceneDocs / n) }},
		{"warning heavy-updates shop", 5, 1, func(f *fixture, n int64) { f.shop.Activity.Writes = 2 * n * f.shop.LuceneDocs }},
		{"warning heavy-updates shop", 45, 1, func(f *fixture, n int64) { f.shop.PrimaryBytes, f.shop.Activity.Writes = n*gb, 1e9 }},
		{"warning fielddata shop", 1, 0, func(f *fixture, n int64) { f.shop.Mapping.Fielddata = []string{"title"}[:n] }},
		{"warning fielddata-memory n2", 4, 1, func(f *fixture, n int64) { f.Nodes[2].Activity.Fielddata.Bytes = n * gb }},
		{"warning deleted-documents shop", 2e6, 1e6, func(f *fixture, n int64) { f.shop.DeletedDocs = n }},
		{"warning segment-count shop", 300, 150, func(f *fixture, n int64) { f.shop.Segments = n }},
		{"warning refresh-off shop", 1, 0, func(f *fixture, n int64) {
			f.shop.Activity.Writes, f.shop.Settings[refreshInterval] = 10, either(n, "-1", "30s")
		}},
		{"info unused-fields shop", 0, 1, func(f *fixture, uses int64) {
			f.shop.FieldUse = &capture.FieldUse{Bytes: 100, Since: f.Taken, Fields: []capture.FieldCost{{Path: "body", Bytes: 40, Uses: uses}, {Path: "sku", Bytes: 9, Uses: 5}}}
		}},
		{"info no-replicas solo", 0, 1, func(f *fixture, n int64) { f.index("solo", 1, int(n), gb, 100) }},
		{"info tiny-indices t-1, t-10 and 8 more", 10, 9, func(f *fixture, n int64) { f.series("", "t-%d", int(n), 1) }},
		{"info empty-indices old", 8, 1, func(f *fixture, days int64) {
			f.index("old", 1, 1, 208, 0).Settings["index.creation_date"] = fmt.Sprint(f.Taken.AddDate(0, 0, -int(days)).UnixMilli())
		}},
	}
}

func TestEachClusterRuleFiresAndStaysSilent(t *testing.T) {
	tested := map[string]bool{}
	for _, c := range slices.Concat(clusterCases(), nowCases()) {
		rule := strings.Fields(c.want)[1]
		tested[rule] = true
		t.Run(c.want, func(t *testing.T) {
			for value, want := range map[int64]string{c.fires: c.want, c.silent: ""} {
				f := newFixture()
				c.spoil(f, value)
				findings, _ := f.diagnose()
				findings = slices.DeleteFunc(findings, func(f Finding) bool { return f.Rule != rule })
				if got := headlines(findings); got != want {
					t.Errorf("with %d, got %q, want %q", value, got, want)
				}
				for _, f := range findings {
					t.Logf("%s\n%s", f.Message, f.Fix)
					if f.Message == "" || f.Why == "" || f.Fix == "" || strings.Contains(f.Message+f.Fix, "%!") {
						t.Errorf("incomplete finding: %+v", f)
					}
				}
			}
		})
	}
	for _, rule := range ClusterRules() {
		if !tested[rule.Name] {
			t.Errorf("%s has no case", rule.Name)
		}
	}
}

func TestClusterStories(t *testing.T) {
	const split = "error mapping-explosion products\nwarning oversharding products"
	for name, c := range map[string]struct {
		build     func(*fixture)
		want, fix string
	}{
		"healthy":     {func(*fixture) {}, "", ""},
		"marketplace": {func(f *fixture) { f.marketplace("products") }, split, "esctl migrate plan products --nest attrs --to nested-products --out plan.yaml"},
		"marketplace with a second alias on some of it": {func(f *fixture) {
			f.marketplace("products")
			f.Aliases = append(f.Aliases, capture.Alias{Name: "a-few", Members: f.Aliases[0].Members[:20]})
		}, split, "plan products "},
		"marketplace with no alias": {func(f *fixture) { f.marketplace("") }, strings.ReplaceAll(split, "products", "products-*"), "plan 'products-*' --nest attrs --to nested-products "},
		"marketplace after its migration": {func(f *fixture) {
			for _, index := range f.marketplace("") {
				index.Settings["index.blocks.write"] = "true"
			}
		}, "info write-block products-*", "roll back"},
		"daily indices": {func(f *fixture) { f.series("", "logs-2026.05.%02d", 30, 2) }, "warning oversharding logs-*", "keep it.\nesctl plan shards 'logs-*'"},
		"a dated index and its successor": {func(f *fixture) {
			f.index("books-20260101", 3, 1, 45*gb, 100)
			f.index("books-20260501", 3, 1, 120*gb, 100)
		}, "warning oversized-shards books-20260501", "esctl migrate plan books-20260501 --to resharded-books-20260501 --no-nest --shards 6 --replicas 1 --out migration.yaml"},
		"a planned index that waits for its data": {func(f *fixture) { f.index("new", 24, 1, 5000, 0) }, "info oversharding new", ""},
		"large heaps on unlike nodes": {func(f *fixture) {
			f.Nodes[0].RAMBytes, f.Nodes[0].HeapBytes, f.Nodes[1].HeapBytes = 8*gb, 7*gb, 24*gb
		}, "warning heap-size n0 and n1", "# On n0:\n-Xms4096m\n-Xmx4096m\n# On n1:\n-Xms16384m"},
		"heavy updates that are rarely refreshed": {func(f *fixture) {
			f.shop.Activity.Writes, f.shop.Settings["index.refresh_interval"] = 1e9, "5m"
		}, "warning heavy-updates shop", "same ids.\nGET "},
		"a busy index with no nodes of its own yet": {func(f *fixture) {
			f.shop.Activity.WriteMillis, f.index("users", 1, 1, gb, 100).Activity.Queries = 50e6, 100
		}, "warning busy-index shop", "# PUT /shop/_settings"},
		"daily indices with many fields": {func(f *fixture) {
			for _, index := range f.series("", "logs-2026.05.%02d", 3, 1) {
				index.Mapping = attributeMapping(index.Name[13:], 900)
			}
		}, "warning mapping-explosion logs-*", `{"attrs":{"type":"object","dynamic":false}}`},
		"a fresh single node": {func(f *fixture) {
			f.nodes(1)
			f.Indices = nil
			f.index("books", 1, 1, 5000, 3)
		}, "info unplaceable-replicas books", `{"index.number_of_replicas":0}`},
		"forty unrelated indices with one fault": {func(f *fixture) {
			for i := range 40 {
				f.index(fmt.Sprintf("%c%c", 'a'+i/26, 'a'+i%26), 6, 1, gb, 100)
			}
		}, "warning oversharding aa, ab and 38 more", "esctl migrate plan aa --to resharded-aa --no-nest --shards 1 "},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture()
			c.build(f)
			findings, unchecked := f.diagnose()
			findings = Fold(Join(findings))
			if got := headlines(findings); got != c.want || len(unchecked) > 0 {
				t.Fatalf("got:\n%s\nwant:\n%s\nunchecked: %v", got, c.want, unchecked)
			}
			if c.want != "" && !strings.Contains(findings[0].Fix, c.fix) {
				t.Errorf("the fix lacks %q:\n%s", c.fix, findings[0].Fix)
			}
		})
	}
}

func TestRulesThatLackTheirDataSayNothing(t *testing.T) {
	f := newFixture()
	f.Nodes[0].HeapBytes, f.Gaps = 30*gb, []capture.Gap{{Part: stored.PartNodes, Reason: "forbidden"}}
	findings, unchecked := f.diagnose()
	if len(findings) > 0 || len(unchecked) != 1 || !slices.Contains(unchecked[0].Rules, "heap-size") || slices.Contains(unchecked[0].Rules, "oversharding") {
		t.Errorf("findings %v, unchecked %v", findings, unchecked)
	}
}

func TestBlockedIndicesAreNotTakenAsRetiredWithoutTheAliases(t *testing.T) {
	f := newFixture()
	f.Gaps = []capture.Gap{{Part: stored.PartAliases, Reason: "forbidden"}}
	for _, index := range f.series("", "part-%d", 2, 1) {
		index.Settings["index.blocks.write"] = "true"
	}
	if findings, _ := f.diagnose(); headlines(findings) != "warning write-block part-*" {
		t.Errorf("got %+v", findings)
	}
}

func TestNoRuleFaultsARecommendedLayout(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		preset, _ := PresetNamed(rapid.SampledFrom([]string{"search", "logs"}).Draw(t, "preset"))
		load := sizing.Load{
			Bytes: rapid.Int64Range(1, 5000*1024).Draw(t, "MB") << 20,
			Docs:  rapid.Int64Range(1, 20e9).Draw(t, "docs"),
			Nodes: rapid.IntRange(1, 50).Draw(t, "nodes"),
		}
		layout := sizing.Shards(load, preset.Shards)
		f := newFixture()
		f.nodes(load.Nodes)
		f.Indices = nil
		f.index("planned", layout.Primaries, layout.Replicas, load.Bytes, load.Docs)
		if findings, _ := Diagnose(f.Capture, preset); len(findings) > 0 {
			t.Fatalf("%+v is faulted: %+v", layout, findings)
		}
	})
}

func TestWithoutJournalsAnIndexThatNoAliasNamesIsNotUnblocked(t *testing.T) {
	f := newFixture()
	f.shop.Settings[writeBlock] = "true"
	if findings, _ := f.diagnose(); headlines(findings) != "warning write-block shop" || strings.Contains(findings[0].Fix, "PUT") {
		t.Errorf("got %+v", findings)
	}
	f.shop.Migration = &capture.Migration{Target: "new", Role: capture.Swapping}
	if findings, _ := f.diagnose(); len(findings) > 0 {
		t.Errorf("under a running cut-over, got %+v", findings)
	}
}

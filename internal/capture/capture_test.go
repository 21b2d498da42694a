package capture

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"esctl/internal/stored"

	"pgregory.net/rapid"

	"esctl/internal/cluster"
	"esctl/internal/dev/binary"
	"esctl/internal/dev/corpus"
	"esctl/internal/engine"
	"esctl/internal/jsontree"
)

func TestMergeIsTheUnionOfPackedLists(t *testing.T) {
	list := rapid.MapOf(rapid.StringMatching(`[ab.é]{0,5}`), rapid.SampledFrom([]string{"long", "keyword", ""}))
	rapid.Check(t, func(t *rapid.T) {
		var lists []FieldList
		want := map[string][]Use{}
		for i, types := range rapid.SliceOfN(list, 0, 5).Draw(t, "lists") {
			var fields []Field
			for path, kind := range types {
				fields, want[path] = append(fields, Field{path, kind}), append(want[path], Use{i, kind})
			}
			lists = append(lists, NewFieldList(fields))
		}
		var paths []string
		for path, uses := range Merge(lists) {
			paths = append(paths, path)
			if slices.SortFunc(uses, func(a, b Use) int { return a.List - b.List }); !slices.Equal(uses, want[path]) {
				t.Fatalf("%q has uses %v, want %v", path, uses, want[path])
			}
		}
		if !slices.Equal(paths, slices.Sorted(maps.Keys(want))) {
			t.Fatalf("paths are %q", paths)
		}
	})
}

func TestSemanticTextHidesNestedDocuments(t *testing.T) {
	root, _ := jsontree.Parse([]byte(`{"properties": {"body": {"type": "semantic_text"}}}`))
	s := state{
		mappings: map[string]*Mapping{"a": NewMapping(root, engine.Engine{Name: engine.Elasticsearch, Major: 9})},
		shards:   map[string][]Shard{"a": {{Primary: true, State: "STARTED", Bytes: 1, Docs: 30}}},
	}
	if index := s.index("a"); !index.Measured || index.Docs != nil {
		t.Errorf("its chunks were counted as documents: %+v", index)
	}
}

func TestSelect(t *testing.T) {
	c := &Capture{
		Indices:     []*Index{{Name: ".ds-logs-1", DataStream: "logs"}, {Name: ".kibana", Hidden: true}, {Name: "a-1"}, {Name: "a-2"}},
		Aliases:     []Alias{{"both", []Member{{Index: "a-1"}, {Index: "a-2"}}}, {"events", []Member{{Index: "logs"}}}},
		DataStreams: []DataStream{{Name: "logs", Indices: []string{".ds-logs-1"}}},
	}
	for target, want := range map[string]string{
		"": ".ds-logs-1 a-1 a-2 both events", "_all": ".ds-logs-1 a-1 a-2 both events", "both": "a-1 a-2 both", "a-1": "a-1", "a*,-a-1": "a-2",
		"lo*": ".ds-logs-1 events", "events": ".ds-logs-1 events", ".k*": ".kibana", ".kibana, a-2": ".kibana a-2",
		"nope": `no index, alias or data stream is named "nope"`, "nope*": `no index matches "nope*"`,
	} {
		var got []string
		if narrow, err := c.Select(target, false); err != nil {
			got = append(got, err.Error())
		} else {
			for _, index := range narrow.Indices {
				got = append(got, index.Name)
			}
			for _, alias := range narrow.Aliases {
				got = append(got, alias.Name)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q selects %q, want %q", target, got, want)
		}
	}
}

// readFake reads a server that has one index, and answers a path that holds a key of faults with that handler.
func readFake(t *testing.T, options Options, faults map[string]http.HandlerFunc) (*Capture, error) {
	replies := map[string]string{
		"/":            `{"version":{"number":"8.19.3"}}`,
		"/*/_settings": `{"shop":{"settings":{"index.number_of_shards":"2"}}}`,
		"/*/_mapping":  `{"shop":{"mappings":{"properties":{"offers":{"type":"nested"}}}}}`,
		"/_cat/shards": `[{"index":"shop","shard":"0","prirep":"p","state":"STARTED","docs":"5","store":"70","node":"a"},
			{"index":"shop","shard":"1","prirep":"p","state":"RELOCATING","docs":"4","store":"30","node":"a -> 10.0.0.2 xyz b"}]`,
		"/shop/_search": `{"_shards":{"total":2,"successful":2},"hits":{"total":{"value":3}}}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for piece, fault := range faults {
			if strings.Contains(r.URL.Path, piece) {
				fault(w, r)
				return
			}
		}
		_, _ = io.WriteString(w, cmp.Or(replies[r.URL.Path], "{}"))
	}))
	defer server.Close()
	client, err := cluster.Connect(t.Context(), cluster.Config{URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return Read(t.Context(), client, options, time.Now)
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestASizeThatWasCachedBeforeAShardHadFilesIsReadAgain(t *testing.T) {
	t.Parallel()
	var readings atomic.Int64
	c, err := readFake(t, Options{}, map[string]http.HandlerFunc{
		"/*/_settings": answer(200, fmt.Sprintf(`{"shop":{"settings":{"index.number_of_shards":"1","index.creation_date":"%d"}}}`, time.Now().UnixMilli())),
		"/_cat/shards": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `[{"index":"shop","shard":"0","prirep":"p","state":"STARTED","docs":"5","store":"%d","node":"a"}]`, 70*(readings.Add(1)-1))
		},
	})
	if err != nil || !c.Index("shop").Measured || c.Index("shop").PrimaryBytes != 70 {
		t.Errorf("got %+v (%v), want 70 bytes", c, err)
	}
}

func TestRefusedAPIsLeaveGaps(t *testing.T) {
	c, err := readFake(t, Options{}, map[string]http.HandlerFunc{
		"/_nodes": answer(403, `{"error":{"reason":"no permissions"}}`), "/_stats": answer(410, "gone"), "/_cluster": answer(401, "not allowed"),
	})
	if err != nil {
		t.Fatal(err)
	}
	if len(c.Gaps) != 3 || !strings.Contains(c.Missing(stored.PartNodes), "no permissions") || strings.Contains(c.Missing(stored.PartClusterSettings), "127.0.0.1") {
		t.Errorf("gaps: %+v", c.Gaps)
	}
	if shop := c.Index("shop"); !shop.Measured || shop.PrimaryBytes != 100 || shop.LuceneDocs != 9 || *shop.Docs != 3 || shop.Shards[1].Node != "a" {
		t.Errorf("the list of shards should stand in for statistics: %+v", shop)
	}
}

func TestPartialRepliesAreNotTakenAsWhole(t *testing.T) {
	c, err := readFake(t, Options{}, map[string]http.HandlerFunc{
		"/_nodes":  answer(200, `{"_nodes":{"total":3,"failed":1},"nodes":{}}`),
		"/_stats":  answer(200, `{"_shards":{"total":2,"failed":1,"failures":[{"index":"shop"}]},"indices":{"shop":{"primaries":{"docs":{"count":5}}}}}`),
		"/_search": answer(200, `{"_shards":{"total":2,"successful":1},"hits":{"total":{"value":1}}}`),
	})
	if err != nil {
		t.Fatal(err)
	}
	if shop := c.Index("shop"); len(c.Gaps) != 3 || shop.Docs != nil || shop.LuceneDocs != 9 {
		t.Errorf("gaps %+v, index %+v", c.Gaps, shop)
	}
}

func TestReadFails(t *testing.T) {
	for want, faults := range map[string]map[string]http.HandlerFunc{
		"cannot list the indices: GET /*/_settings is forbidden (403)": {"/_": answer(403, "no")},
		"cannot read the cluster's mappings: malformed JSON":           {"/_mapping": answer(200, `{"shop":{"mappings":`)},
	} {
		if _, err := readFake(t, Options{}, faults); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestIntervalKeepsWhatCountersGained(t *testing.T) {
	var calls atomic.Int32
	c, err := readFake(t, Options{Interval: 20 * time.Millisecond}, map[string]http.HandlerFunc{"/_nodes": func(w http.ResponseWriter, r *http.Request) {
		rejected := []string{"10", "12", "17"}[calls.Add(1)-1]
		answer(200, `{"nodes":{"id":{"name":"a","thread_pool":{"search":{"rejected":`+rejected+`}}}}}`)(w, r)
	}})
	if err != nil {
		t.Fatal(err)
	}
	if node := c.Nodes[0]; node.Activity.Rejected["search"] != 10 || node.Recent.Rejected["search"] != 5 || c.IntervalSeconds < 0.02 {
		t.Errorf("%+v, %+v in %v s", node.Activity, node.Recent, c.IntervalSeconds)
	}
}

func zipFile(t *testing.T, files map[string]string) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, text := range files {
		file, _ := archive.Create(name)
		_, _ = io.WriteString(file, text)
	}
	path := filepath.Join(t.TempDir(), "bundle.zip")
	if err := cmp.Or(archive.Close(), os.WriteFile(path, packed.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestZippedBundles(t *testing.T) {
	const version = `{"version":{"number":"7.17.0"}}`
	c, err := Load(zipFile(t, map[string]string{
		"top/version.json":  version,
		"top/settings.json": "\ufeff" + `{"error":{"settings":{"index":{"number_of_shards":"3"}}}}`,
		"top/mapping.json":  `{"error":{"type":"security_exception","reason":"denied"},"status":403}`,
	}), nil)
	if err != nil || c.Index("error").Primaries != 3 || !strings.Contains(c.Missing(stored.PartMappings), "denied") {
		t.Errorf("%+v, %v", c, err)
	}
	for want, files := range map[string]map[string]string{
		"no version.json":               {"notes.txt": "hello"},
		"cannot list the indices":       {"version.json": version},
		"mapping.json: malformed JSON":  {"version.json": version, "mapping.json": `{"a":{"mappings"`},
		"larger than the limit of 32 M": {"version.json": version, "mapping.json": `{"` + strings.Repeat("a", 2*maxValueBytes)},
		"more parts than the limit":     {"version.json": version, "settings.json": `{"a":[` + strings.Repeat("0,", maxEntries) + "0]}"},
		"longer than the limit":         {"version.json": version, "shards.json": "[" + strings.Repeat("{},", maxEntries) + "{}]"},
	} {
		if binary.Race && strings.Contains(want, "limit") {
			continue // reading up to a limit takes minutes under the race detector, in one goroutine
		}
		if _, err := Load(zipFile(t, files), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCorpusBundles(t *testing.T) {
	paths, _ := filepath.Glob(corpus.Path(t, "responses", "esdiag", "*.zip"))
	if len(paths) == 0 {
		t.Fatal("the corpus has no bundles")
	}
	for _, path := range paths {
		c, err := Load(path, nil)
		if err != nil {
			t.Fatal(err)
		}
		if len(c.DataNodes()) != 1 || c.Nodes[0].HeapBytes == 0 || c.Settings["cluster.max_shards_per_node"] != "1000" {
			t.Errorf("%s: nodes %+v", path, c.Nodes)
		}
		if flights := c.Index("kibana_sample_data_flights"); strings.Contains(path, "support-") && (*flights.Docs != 13014 || flights.Mapping.Count != 27) {
			t.Errorf("%s: %+v", path, flights)
		}
		var saved, again bytes.Buffer
		if err := c.Write(&saved); err != nil {
			t.Fatal(err)
		}
		loaded, err := Load("-", bytes.NewReader(saved.Bytes()))
		if err != nil || loaded.Write(&again) != nil || !bytes.Equal(saved.Bytes(), again.Bytes()) {
			t.Errorf("%s changes when it is saved and loaded: %v", path, err)
		}
	}
}

package export

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"esctl/internal/cluster"
	"esctl/internal/dev/testserver"
	"esctl/internal/jsontree"
)

const testDocs = 300

// load makes an index whose small result window forces many pages.
func load(t *testing.T) (testserver.Server, string) {
	server := testserver.Shared(t)
	index := server.Prefix(t)
	server.Must(t, "PUT", "/"+index, `{"settings": {"number_of_shards": 2, "number_of_replicas": 0, "max_result_window": 10},
		"mappings": {"properties": {"parts": {"type": "nested"}}}}`)
	var bulk strings.Builder
	for n := range testDocs {
		fmt.Fprintf(&bulk, "{\"index\":{\"_id\":\"%d\"}}\n{\"n\":%[1]d,\"parts\":[{},{}]}\n", n)
	}
	server.Must(t, "POST", "/"+index+"/_bulk?refresh", bulk.String())
	return server, index
}

// fault may change a reply. A status of 0 cuts the connection, after the server has done the work.
type fault func(path string, status int, reply string) (int, string)

// onFifthPage applies a fault once.
func onFifthPage(change func(reply string) (int, string)) fault {
	var pages atomic.Int32
	return func(_ string, status int, reply string) (int, string) {
		if strings.Contains(reply, `"_source"`) && pages.Add(1) == 5 {
			return change(reply)
		}
		return status, reply
	}
}

// run exports through a proxy, and checks that every view that was opened has been closed.
func run(t *testing.T, server testserver.Server, job Job, scroll bool, change fault) ([]byte, error) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if scroll && (strings.HasSuffix(r.URL.Path, "point_in_time") || strings.HasSuffix(r.URL.Path, "_pit")) {
			http.Error(w, "no permission", http.StatusForbidden)
			return
		}
		body, _ := io.ReadAll(r.Body)
		status, reply, _ := server.Try(r.Method, r.URL.RequestURI(), string(body))
		if change != nil {
			status, reply = change(r.URL.Path, status, reply)
		}
		if status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply)
	}))
	defer proxy.Close()
	client, err := cluster.Connect(t.Context(), cluster.Config{URL: proxy.URL})
	if err != nil {
		t.Fatal(err)
	}
	job.Search, job.Format, job.Workers, job.Progress = cmp.Or(job.Search, jsontree.NewObject()), NDJSON, 5, func(int64, int64) {}
	var out bytes.Buffer
	_, err = Run(t.Context(), client.WithRetry(cluster.Retry{Patience: 300 * time.Millisecond}), job, &out)
	if open := server.Must(t, "GET", "/"+job.Target+"/_stats/search", "").Get("_all.total.search.open_contexts").Int(); open != 0 && err == nil {
		t.Errorf("%d views were left open", open)
	}
	return out.Bytes(), err
}

func checkWhole(t *testing.T, out []byte, err error) {
	t.Helper()
	seen := map[string]bool{}
	for line := range strings.Lines(string(out)) {
		id := gjson.Get(line, "_id").Str
		if seen[id] || gjson.Get(line, "_source.n").Raw != id {
			t.Fatalf("unexpected line %s", line)
		}
		seen[id] = true
	}
	if err != nil || len(seen) != testDocs {
		t.Fatalf("got %d documents and %v", len(seen), err)
	}
}

func checkBroken(t *testing.T, out []byte, err error) {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	if err == nil || gjson.Valid(lines[len(lines)-1]) {
		t.Fatalf("got %v, and the last line %s", err, lines[len(lines)-1])
	}
}

func TestWritesDuringAnExportAreNotSeen(t *testing.T) {
	for _, scroll := range []bool{false, true} {
		server, index := load(t)
		var once sync.Once
		var pages atomic.Int32
		out, err := run(t, server, Job{Target: index}, scroll, func(_ string, status int, reply string) (int, string) {
			if strings.Contains(reply, `"_source"`) && pages.Add(1) >= 6 {
				once.Do(func() {
					var bulk strings.Builder
					for n := 0; n < testDocs; n += 2 {
						fmt.Fprintf(&bulk, "{\"index\":{\"_id\":\"%d\"}}\n{\"n\":-1}\n{\"delete\":{\"_id\":\"%d\"}}\n{\"index\":{}}\n{}\n", n, n+1)
					}
					server.Must(t, "POST", "/"+index+"/_bulk?refresh", bulk.String())
				})
			}
			return status, reply
		})
		checkWhole(t, out, err)
	}
}

func TestFaults(t *testing.T) {
	server, index := load(t)
	job := Job{Target: index}
	cut := func(string) (int, string) { return 0, "" }

	t.Run("a lost page is read again", func(t *testing.T) {
		out, err := run(t, server, job, false, onFifthPage(cut))
		checkWhole(t, out, err)
	})
	t.Run("a page that is too large is read in parts", func(t *testing.T) {
		for _, scroll := range []bool{false, true} {
			out, err := run(t, server, job, scroll, onFifthPage(func(reply string) (int, string) {
				return 200, strings.Replace(reply, `"sort":`, strings.Repeat(" ", 7<<20)+`"sort":`, 1)
			}))
			checkWhole(t, out, err)
		}
	})
	t.Run("compression", func(t *testing.T) {
		out, err := run(t, server, Job{Target: index, Compression: Zstd}, false, nil)
		reader, _ := zstd.NewReader(nil)
		defer reader.Close()
		out, _ = reader.DecodeAll(out, nil)
		checkWhole(t, out, err)
	})
	t.Run("a lost page of a scroll is an error", func(t *testing.T) {
		out, err := run(t, server, job, true, onFifthPage(cut))
		checkBroken(t, out, err)
	})
	t.Run("a page that a scroll skipped is missed", func(t *testing.T) {
		out, err := run(t, server, job, true, onFifthPage(func(string) (int, string) { return 429, "" }))
		checkBroken(t, out, err)
		if !regexp.MustCompile(`counted \d+ matches, but returned \d+; run the export again`).MatchString(err.Error()) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("a failed shard leaves a stream that does not unpack", func(t *testing.T) {
		var pages atomic.Int32
		out, err := run(t, server, Job{Target: index, Compression: Gzip}, false, func(_ string, status int, reply string) (int, string) {
			if strings.Contains(reply, `"_source"`) && pages.Add(1) > 5 {
				reply = strings.Replace(reply, `"successful":1`, `"successful":0`, 1)
			}
			return status, reply
		})
		reader, unpackErr := gzip.NewReader(bytes.NewReader(out))
		if unpackErr == nil {
			_, unpackErr = io.ReadAll(reader)
		}
		if err == nil || unpackErr == nil {
			t.Fatalf("export: %v; unpacking: %v", err, unpackErr)
		}
	})
}

// A shard is divided by a guess from its first page. Here the matches thin out after it, or thicken.
func TestUnevenMatchesAreEachReadOnce(t *testing.T) {
	server, index := load(t)
	for _, matches := range []func(n int) bool{
		func(n int) bool { return n < 200 || n%5 == 0 },
		func(n int) bool { return n > 100 || n%3 == 0 },
	} {
		ids := jsontree.NewArray()
		for n := range testDocs {
			if matches(n) {
				ids.Items = append(ids.Items, jsontree.NewInt(int64(n)))
			}
		}
		search, _ := jsontree.Parse([]byte(`{"query": {"terms": {"n": ` + ids.String() + `}}}`))
		out, err := run(t, server, Job{Target: index, Search: search}, false, nil)
		seen := map[int64]bool{}
		gjson.ForEachLine(string(out), func(line gjson.Result) bool {
			n := line.Get("_source.n").Int()
			seen[n] = true
			return matches(int(n))
		})
		if lines := bytes.Count(out, []byte("\n")); err != nil || len(seen) != ids.Len() || lines != ids.Len() {
			t.Errorf("got %d documents in %d lines and %v, want %d", len(seen), lines, err, ids.Len())
		}
	}
}

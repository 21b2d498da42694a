package load

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"esctl/internal/cluster"
	"esctl/internal/dev/testserver"
	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

// Each run has one bulk applied but unanswered, which it must repeat, and then meets one that ends it. Only an import that skips
// what has arrived ever gets to the end.
func TestAnImportThatKeepsFailingCarriesOn(t *testing.T) {
	const docs, unfit = 5 * batchDocs, 3
	server := testserver.Shared(t)
	index := server.Prefix(t)
	server.Must(t, "PUT", "/"+index, `{"settings": {"number_of_shards": 2, "number_of_replicas": 0}, "mappings": {"properties": {"n": {"type": "long"}}}}`)
	var file strings.Builder
	var sum int64
	random := rand.New(rand.NewPCG(1, 2))
	for n := range docs {
		value := fmt.Sprint(n)
		if n%(docs/unfit) == 7 {
			value = `"text"`
		} else {
			sum += int64(n)
		}
		fmt.Fprintf(&file, `{"_id":"%d","_routing":"r%d","_version":%d,"_source":{"n":%s}}`+"\n", n, random.IntN(5), 1+n%9, value)
	}

	var bulks atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var nth int64
		if strings.HasSuffix(r.URL.Path, "_bulk") {
			nth = bulks.Add(1)
		}
		status, reply, _ := server.Try(r.Method, r.URL.RequestURI(), string(body))
		switch nth {
		case 1:
			panic(http.ErrAbortHandler)
		case 4:
			status, reply = http.StatusForbidden, `{"error": {"type": "security_exception", "reason": "the key has expired"}}`
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply)
	}))
	defer proxy.Close()
	client, err := cluster.Connect(t.Context(), cluster.Config{URL: proxy.URL})
	if err != nil {
		t.Fatal(err)
	}
	client = client.WithRetry(cluster.Retry{Patience: time.Minute})

	job := Job{Index: index, StatePath: filepath.Join(t.TempDir(), "state"), Workers: 1, Progress: func(int64) {}}
	var result Result
	for run := 1; run <= 3; run++ {
		bulks.Store(0)
		result, err = Run(t.Context(), client, job, strings.NewReader(file.String()))
		if expired := err != nil && strings.Contains(err.Error(), "the key has expired"); run < 3 && !expired || run == 3 && err != nil {
			t.Fatalf("run %d: %v", run, err)
		}
	}
	if result.Docs != docs || result.Held != docs-unfit || result.Missing != 0 || len(result.Refused) != unfit || result.Refused[1].Line != docs/unfit+8 {
		t.Errorf("got %+v", result)
	}
	if got := server.Must(t, "POST", "/"+index+"/_search", `{"size": 0, "aggs": {"n": {"sum": {"field": "n"}}}}`).Get("aggregations.n.value").Int(); got != sum {
		t.Errorf("the values add up to %d, not %d", got, sum)
	}
}

func TestTheStateWaitsForABatchThatWasOvertaken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, done := &loader{finished: map[int]batch{}}, map[int]bool{}
		for _, order := range rapid.Permutation([]int{0, 1, 2, 3, 4}).Draw(t, "order") {
			if err := l.account(batch{order: order, end: int64(order + 1), refused: []Refusal{{}}}, 0, 0); err != nil {
				t.Fatal(err)
			}
			done[order] = true
			whole := 0
			for done[whole] {
				whole++
			}
			if l.state.Line != int64(whole) || len(l.state.Refused) != whole {
				t.Fatalf("after %v the state is %+v", done, l.state)
			}
		}
	})
}

func TestAHitIsReadWhateverItsSpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		quote := func(text string) string { return jsontree.NewString(text).String() }
		want := stored.Doc{
			ID: rapid.StringN(1, 20, -1).Draw(t, "id"), Routing: rapid.String().Draw(t, "routing"), Version: rapid.Int64Range(0, maxVersion).Draw(t, "version"),
			Source: `{"_id": ` + quote(rapid.String().Draw(t, "text")) + `, "n": 1.10}`,
		}
		members := rapid.Permutation([]string{
			`"_id":` + quote(want.ID), `"_routing" : ` + quote(want.Routing), fmt.Sprint(`"_version":`, want.Version), `"_source":` + want.Source, `"sort":[1]`,
		}).Draw(t, "members")
		if got, err := parse("{" + strings.Join(members, ", ") + "}"); err != nil || got != want {
			t.Fatalf("got %+v (%v), want %+v", got, err, want)
		}
	})
}

func TestALineThatWouldFailTheWholeRequestIsRefusedAlone(t *testing.T) {
	for _, members := range []string{
		`"_id":"` + strings.Repeat("x", 513) + `"`, `"_id":""`, `"_id":"1","_version":-1`, `"_id":"1","_version":1.5`,
		`"_id":"1","_version":9223372036854775807`, `"_id":"1","deep":` + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000),
	} {
		if _, err := parse(`{"_source":{},` + members + "}"); err == nil {
			t.Errorf("%.60s was taken", members)
		}
	}
}

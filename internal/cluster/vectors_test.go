package cluster

import (
	"bytes"
	"io"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"esctl/internal/stored"

	"esctl/internal/dev/testserver"
	"esctl/internal/engine"
)

// Elasticsearch 8.19 has the option that 9.2 turns on by default, so behind a proxy that does that it answers as 9.2 would.
func TestVectorsAreReadWhereTheyAreLeftOutByDefault(t *testing.T) {
	server := testserver.Shared(t)
	if release := server.Release(t); !release.Is(testserver.Elasticsearch, "8.19") || strings.HasPrefix(release.Version, "9.0.") {
		t.Skip("needs Elasticsearch 8.19, or 9.1 or later")
	}
	index := server.Prefix(t)
	server.Must(t, "PUT", "/"+index, `{"mappings":{"properties":{"v":{"type":"dense_vector","dims":2}}}}`)
	server.Must(t, "PUT", "/"+index+"/_doc/1?refresh", `{"v":[1,2]}`)
	address, _ := url.Parse(server.URL)
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(address)
		if strings.HasSuffix(r.In.URL.Path, "/_search") {
			body, _ := io.ReadAll(r.In.Body)
			body = bytes.Replace(body, []byte(`"_source":true`), []byte(`"_source":{"exclude_vectors":true}`), 1)
			r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		}
	}})
	defer proxy.Close()

	client := mustConnect(t, Config{}, proxy.URL)
	for minor, want := range map[int]bool{1: false, 2: true} {
		client.Info.Engine = engine.Engine{Name: engine.Elasticsearch, Major: 9, Minor: minor}
		page, pageErr := client.DocsBySeqNo(t.Context(), stored.Shard{Index: index}, stored.Span{To: 1}, 1, true)
		byID, idErr := client.DocsByID(t.Context(), []string{index}, []string{"1"}, 10)
		sample, sampleErr := client.FirstDocs(t.Context(), index, 1)
		if pageErr != nil || idErr != nil || sampleErr != nil {
			t.Fatal(pageErr, idErr, sampleErr)
		}
		for _, docs := range [][]stored.Doc{page.Docs, byID, sample} {
			if len(docs) != 1 || strings.Contains(docs[0].Source, `"v"`) != want {
				t.Errorf("as 9.%d: %+v", minor, docs)
			}
		}
	}
}

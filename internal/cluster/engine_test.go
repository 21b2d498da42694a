package cluster_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"esctl/internal/cluster"
	"esctl/internal/dev/testserver"
)

// Compatibility mode is a setting of the whole cluster, so a proxy gives its reply to GET / instead.
func TestCompatibilityModeHidesNoDocumentBehindASearchPipeline(t *testing.T) {
	server := testserver.Shared(t)
	server.Needs(t, "search-pipeline-common")
	name := server.Prefix(t)
	server.Must(t, "PUT", "/_search/pipeline/"+name, `{"request_processors": [{"filter_query": {"query": {"term": {"shown": true}}}}]}`)
	t.Cleanup(func() { server.Must(t, "DELETE", "/_search/pipeline/"+name, "") })
	server.Must(t, "PUT", "/"+name, `{"settings": {"index.search.default_pipeline": "`+name+`"}}`)
	server.Must(t, "PUT", "/"+name+"/_doc/1?refresh", `{"shown": false}`)

	behind, _ := url.Parse(server.URL)
	for _, forbidden := range []string{"/_nothing", "/_nodes"} {
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/":
				_, _ = io.WriteString(w, `{"cluster_uuid": "u", "version": {"number": "7.10.2"}, "tagline": "The OpenSearch Project: https://opensearch.org/"}`)
			case strings.HasPrefix(r.URL.Path, forbidden):
				http.Error(w, "no permission", http.StatusForbidden)
			default:
				httputil.NewSingleHostReverseProxy(behind).ServeHTTP(w, r)
			}
		}))
		t.Cleanup(front.Close)
		client, err := cluster.Connect(t.Context(), cluster.Config{URL: front.URL})
		if err != nil {
			t.Fatal(err)
		}
		if docs, err := client.CountDocs(t.Context(), name); docs != 1 || err != nil {
			t.Errorf("as %s without %s, counted %d documents (%v), want 1", client.Info.Engine, forbidden, docs, err)
		}
	}
}

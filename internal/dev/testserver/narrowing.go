package testserver

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// Narrowing returns the server behind a proxy that adds a filter to every search, as a search pipeline does
// on one engine. Nothing that a client sends turns it off.
func (s Server) Narrowing(t testing.TB, filter string) Server {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if search := map[string]json.RawMessage{"query": []byte(`{"match_all": {}}`)}; strings.HasSuffix(r.URL.Path, "/_search") && json.Unmarshal(body, &search) == nil {
			search["query"] = []byte(`{"bool": {"must": ` + string(search["query"]) + `, "filter": ` + filter + `}}`)
			body, _ = json.Marshal(search)
		}
		status, reply, err := s.Try(r.Method, r.URL.RequestURI(), string(body))
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(proxy.Close)
	return Server{URL: proxy.URL}
}

package testserver

import (
	"testing"

	"github.com/tidwall/gjson"
)

// Release asks the server what it is.
func (s Server) Release(t testing.TB) Release {
	t.Helper()
	// Unlike GET /, this is truthful when OpenSearch is set to pose as Elasticsearch 7.10.
	return ReleaseOf(s.Must(t, "GET", "/_nodes/_local?filter_path=nodes.*.version", "").Get("nodes.*.version").String())
}

// Has reports whether the server lists a module or plugin, such as "lang-painless" or "opensearch-knn".
func (s Server) Has(t testing.TB, module string) bool {
	t.Helper()
	node := s.Must(t, "GET", "/_nodes/_local/plugins", "").Get("nodes.*")
	if len(node.Get("modules").Array()) == 0 {
		t.Fatalf("the server lists no modules at all: %s", node.Raw)
	}
	return gjson.Get(node.Get("[modules,plugins].@flatten").Raw, `#(name=="`+module+`")`).Exists()
}

// Needs skips the test if the server reports that it lacks one of the modules or plugins.
func (s Server) Needs(t testing.TB, modules ...string) {
	t.Helper()
	for _, module := range modules {
		if !s.Has(t, module) {
			t.Skipf("needs the module %s", module)
		}
	}
}

// NeedsEngine skips a test of something that only this engine has, from that version on.
func (s Server) NeedsEngine(t testing.TB, engine Engine, since string) {
	t.Helper()
	if !s.Release(t).Is(engine, since) {
		t.Skipf("needs %s or later", Release{engine, since})
	}
}

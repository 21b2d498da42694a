package testserver

import (
	"slices"
	"testing"
)

// Release asks the server what it is.
func (s Server) Release(t testing.TB) Release {
	t.Helper()
	// Unlike GET /, this is truthful when OpenSearch is set to pose as Elasticsearch 7.10.
	return ReleaseOf(s.Must(t, "GET", "/_nodes/_local?filter_path=nodes.*.version", "").Get("nodes.*.version").String())
}

// Modules names the server's modules and plugins, such as "lang-painless" and "opensearch-knn".
// Every server with data streams has "data-streams", as Elasticsearch 8 calls them.
func (s Server) Modules(t testing.TB) (names []string) {
	t.Helper()
	node := s.Must(t, "GET", "/_nodes/_local/plugins", "").Get("nodes.*")
	for _, name := range node.Get("[modules,plugins].@flatten.#.name").Array() {
		names = append(names, name.Str)
	}
	if len(names) == 0 {
		t.Fatalf("the server lists no modules at all: %s", node.Raw)
	}
	if s.Release(t).Engine == OpenSearch || slices.Contains(names, "x-pack-data-streams") {
		names = append(names, "data-streams")
	}
	return names
}

// Has reports whether the server lists a module or plugin.
func (s Server) Has(t testing.TB, module string) bool {
	t.Helper()
	return slices.Contains(s.Modules(t), module)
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

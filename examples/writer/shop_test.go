package main

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/testserver"
)

const (
	anchors = 12 // red products that never change, so a reader knows what it must find
	churned = 40
)

var colors = []string{"red", "green", "blue"}

// shop is an application with the example's writer, and readers of either shape.
type shop struct {
	t                *testing.T
	server           testserver.Server
	alias, readAlias string
	writer           *Writer

	mu           sync.Mutex // held while a product is written
	acknowledged map[string]Product
	writes       atomic.Int64
}

func (s *shop) put(p Product) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.writer.Put(s.t.Context(), p); err != nil {
		s.t.Error(err)
		return
	}
	s.acknowledged[p.ID] = p
	s.writes.Add(1)
}

// repeat runs step until stop is called, or the test ends.
func (s *shop) repeat(step func(n int)) (stop func()) {
	var stopping atomic.Bool
	var running sync.WaitGroup
	running.Go(func() {
		for n := 0; !stopping.Load() && !s.t.Failed(); n++ {
			step(n)
			time.Sleep(20 * time.Millisecond)
		}
	})
	stop = func() { stopping.Store(true); running.Wait() }
	s.t.Cleanup(stop)
	return stop
}

// write rewrites some products again and again, and adds others that a later write could not mend.
func (s *shop) write(n int) {
	p := Product{ID: fmt.Sprint("churned/", n%churned), Title: fmt.Sprint("write ", n), Attrs: map[string]string{"color": colors[n%3], fmt.Sprint("k", n%7): "v"}}
	if n%2 == 0 {
		p.ID = fmt.Sprint("once/", n)
	}
	if n%11 == 0 {
		p.Attrs = nil
	}
	s.put(p)
}

func (s *shop) await(what string, reached func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !reached(); time.Sleep(50 * time.Millisecond) {
		if s.t.Failed() || time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (s *shop) awaitWrites() {
	s.t.Helper()
	wanted := s.writes.Load() + 5
	s.await("writes get through", func() bool { return s.writes.Load() >= wanted })
}

func productOf(hit gjson.Result, nested bool) Product {
	p := Product{ID: hit.Get("_id").Str, Title: hit.Get("_source.title").Str, Attrs: map[string]string{}}
	if !nested {
		for name, value := range hit.Get("_source.attrs").Map() {
			p.Attrs[name] = value.String()
		}
	}
	for _, entry := range hit.Get("_source.attrs.entries").Array() {
		p.Attrs[entry.Get("name").Str] = entry.Get("value_keyword").Str
	}
	return p
}

// search finds a colour's products as an old reader does, or as a new one.
func (s *shop) search(color string, nested bool) (found []Product) {
	name, query := s.alias, fmt.Sprintf(`{"term": {"attrs.color": %q}}`, color)
	if nested {
		name, query = s.readAlias, fmt.Sprintf(`{"nested": {"path": "attrs.entries", "query": {"bool": {"filter": [
			{"term": {"attrs.entries.name": "color"}}, {"term": {"attrs.entries.value_keyword": %q}}]}}}}`, color)
	}
	reply, err := s.server.Do("POST", "/"+name+"/_search?allow_partial_search_results=false&size=10000", `{"query": `+query+`}`)
	if err != nil {
		s.t.Errorf("a reader of %s failed: %v", name, err)
	}
	for _, hit := range reply.Get("hits.hits").Array() {
		found = append(found, productOf(hit, nested))
	}
	return found
}

// read fails the test for a product that is missing, found twice, or of another colour.
func (s *shop) read(nested bool) {
	seen, anchored := map[string]bool{}, 0
	for _, p := range s.search("red", nested) {
		if seen[p.ID] || p.Attrs["color"] != "red" {
			s.t.Errorf("a search for red found %+v (before: %t)", p, seen[p.ID])
		}
		if seen[p.ID] = true; strings.HasPrefix(p.ID, "anchor") {
			anchored++
		}
	}
	if anchored != anchors {
		s.t.Errorf("a reader (new shape: %t) found %d of the %d anchors", nested, anchored, anchors)
	}
}

// reader starts one, and returns once it has searched.
func (s *shop) reader(nested bool) (stop func()) {
	s.read(nested)
	return s.repeat(func(int) { s.read(nested) })
}

// expectFresh shows that a reader comes to see a new write.
func (s *shop) expectFresh(nested bool) {
	s.t.Helper()
	color := fmt.Sprint("shade-", s.writes.Load())
	s.put(Product{ID: color, Attrs: map[string]string{"color": color}})
	s.await("a reader finds a new write", func() bool { return len(s.search(color, nested)) == 1 })
}

// audit compares what the alias serves with what the writer was told is stored.
func (s *shop) audit(nested bool) {
	s.t.Helper()
	s.awaitWrites()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.server.Must(s.t, "POST", "/"+s.alias+"/_refresh", "")
	hits := s.server.Must(s.t, "GET", "/"+s.alias+"/_search?size=10000", "").Get("hits.hits").Array()
	if len(hits) != len(s.acknowledged) {
		s.t.Errorf("%d products are served, and %d were stored", len(hits), len(s.acknowledged))
	}
	for _, hit := range hits {
		got := productOf(hit, nested)
		if want, stored := s.acknowledged[got.ID]; !stored || got.Title != want.Title || !maps.Equal(got.Attrs, want.Attrs) {
			s.t.Errorf("served %s, but stored %+v", hit.Get("_source").Raw, want)
		}
	}
}

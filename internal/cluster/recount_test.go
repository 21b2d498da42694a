package cluster_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"esctl/internal/cluster"
	"esctl/internal/dev/testserver"
)

// tallied is an index whose documents have two parts and two bolts each. One in four is not shown.
type tallied struct {
	server testserver.Server
	index  string
}

var talliedMappings = map[string]string{"flat": `{}`, "nested": `{"parts": {"type": "nested", "properties": {"bolts": {"type": "nested"}}}}`}

func newTallied(t *testing.T, properties string) tallied {
	s := tallied{server: testserver.Shared(t)}
	s.index = s.server.Prefix(t)
	s.server.Must(t, "PUT", "/"+s.index, `{"settings": {"number_of_shards": 2, "number_of_replicas": 0, "refresh_interval": -1}, "mappings": {"properties": `+properties+`}}`)
	return s
}

func (s tallied) write(t *testing.T, docs int, query string) {
	for id := range docs {
		if _, err := s.server.Do("PUT", fmt.Sprintf("/%s/_doc/%d%s", s.index, id, query), fmt.Sprintf(`{"shown": %t, "parts": [{"bolts": [{}, {}]}, {}]}`, id%4 > 0)); err != nil {
			t.Error(err)
		}
	}
}

func (s tallied) recount(t *testing.T, through testserver.Server) ([]string, error) {
	client, err := cluster.Connect(t.Context(), cluster.Config{URL: through.URL})
	if err != nil {
		t.Fatal(err)
	}
	return client.Recount(t.Context(), s.index)
}

func TestRecountSeesPastWhatNarrowsSearches(t *testing.T) {
	for kind, want := range map[string]string{"flat": "hold 7 documents, but a search sees 5", "nested": "hold 35 documents and nested objects, but a search sees 25"} {
		s := newTallied(t, talliedMappings[kind])
		s.write(t, 8, "")
		s.server.Must(t, "DELETE", "/"+s.index+"/_doc/7", "")
		s.server.Must(t, "POST", "/"+s.index+"/_flush", "") // the statistics see these documents now, and searches do not
		if unsure, err := s.recount(t, s.server); len(unsure) > 0 || err != nil {
			t.Errorf("%s: nothing is narrowed, but got %v and %v", kind, unsure, err)
		}
		_, err := s.recount(t, s.server.Narrowing(t, `{"term": {"shown": true}}`))
		if _, narrowed := errors.AsType[*cluster.Narrowed](err); !narrowed || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", kind, err)
		}
	}
}

func TestRecountDoesNotTakeWritesForNarrowing(t *testing.T) {
	for kind, properties := range talliedMappings {
		s := newTallied(t, properties)
		var writer sync.WaitGroup
		writer.Go(func() { s.write(t, 20, "?refresh") })
		for range 10 {
			if _, err := s.recount(t, s.server); err != nil {
				t.Errorf("%s: %v", kind, err)
			}
		}
		writer.Wait()
	}
}

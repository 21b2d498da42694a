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

func TestRecountSeesPastWhatNarrowsSearches(t *testing.T) {
	server := testserver.Shared(t)
	for kind, properties := range map[string]string{"flat": `{}`, "nested": `{"parts": {"type": "nested", "properties": {"bolts": {"type": "nested"}}}}`} {
		t.Run(kind, func(t *testing.T) {
			index := server.Prefix(t)
			server.Must(t, "PUT", "/"+index, `{"settings": {"number_of_shards": 2, "number_of_replicas": 0, "refresh_interval": -1}, "mappings": {"properties": `+properties+`}}`)
			write := func(id int, query string) error {
				_, err := server.Do("PUT", fmt.Sprintf("/%s/_doc/%d%s", index, id, query), fmt.Sprintf(`{"shown": %t, "parts": [{"bolts": [{}, {}]}, {}]}`, id%4 > 0))
				return err
			}
			for id := range 8 {
				if err := write(id, ""); err != nil {
					t.Fatal(err)
				}
			}
			server.Must(t, "DELETE", "/"+index+"/_doc/7", "")
			server.Must(t, "POST", "/"+index+"/_flush", "") // the statistics see these documents now, and searches do not
			recount := func(s testserver.Server) ([]string, error) {
				client, err := cluster.Connect(t.Context(), cluster.Config{URL: s.URL})
				if err != nil {
					t.Fatal(err)
				}
				return client.Recount(t.Context(), index)
			}
			if unsure, err := recount(server); len(unsure) > 0 || err != nil {
				t.Errorf("nothing is narrowed, but got %v and %v", unsure, err)
			}
			_, err := recount(server.Narrowing(t, `{"term": {"shown": true}}`))
			want := map[string]string{"flat": "hold 7 documents, but a search sees 5", "nested": "hold 35 documents and nested objects, but a search sees 25"}[kind]
			if _, narrowed := errors.AsType[*cluster.Narrowed](err); !narrowed || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}

			var writer sync.WaitGroup
			writer.Go(func() {
				for id := 8; id < 30 && write(id, "?refresh") == nil; id++ {
				}
			})
			for range 10 {
				if _, err := recount(server); err != nil {
					t.Errorf("writes are taken for narrowing: %v", err)
				}
			}
			writer.Wait()
		})
	}
}

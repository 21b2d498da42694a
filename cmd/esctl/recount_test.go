package main

import (
	"fmt"
	"testing"

	"esctl/internal/dev/testserver"
)

func TestNoCommandTakesANarrowedSearchForTheWhole(t *testing.T) {
	server := testserver.Shared(t)
	s := securedShop{admin: server, name: server.Prefix(t), dir: t.TempDir()}
	server.Must(t, "PUT", "/"+s.name+"-1", `{"settings": {"number_of_replicas": 0}, "aliases": {"`+s.name+`": {}}}`)
	for id := range 4 {
		server.Must(t, "PUT", fmt.Sprintf("/%s/_doc/%d?refresh", s.name, id), fmt.Sprintf(`{"shown": %t, "attrs": {"cost": 1}}`, id > 0))
	}
	narrowed := server.Narrowing(t, `{"term": {"shown": true}}`)
	const refusal = "the shards of shop-1 hold 4 documents, but a search sees 3"
	s.want(t, narrowed, "export shop", 2, refusal)
	s.want(t, server, planShop, 0)
	s.want(t, narrowed, "migrate run plan.yaml", 2, refusal)
	s.want(t, server, "migrate run plan.yaml", 0)
	s.want(t, narrowed, "migrate verify plan.yaml", 2, refusal)
	s.want(t, narrowed, cutOver, 2)
	s.want(t, server, cutOver, 0)
	s.want(t, narrowed, rollBack, 2, refusal)
	s.want(t, server, "export shop-1", 0, "Exported 4 documents")
}

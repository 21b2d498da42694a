package cache

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"esctl/internal/cluster"
	"esctl/internal/dev/testserver"
	"esctl/internal/searchfile"
	"esctl/internal/workload"
)

func (s shop) warm(t *testing.T, target, body string, deep bool) Warmed {
	var popular workload.Popularity
	log, err := searchfile.Stream(t.Context(), []string{"-"}, strings.NewReader(`{"index":"`+target+`","body":`+body+`}`), popular.Add)
	if err != nil {
		t.Fatal(err)
	}
	warmed, err := Warm(t.Context(), s.client, popular.Ranked(), log, WarmOptions{Top: 1, Rate: 1000, Deep: deep, Progress: func(_, _ int64) {}})
	if err != nil {
		t.Fatal(err)
	}
	return warmed
}

// It has a replica on each further node, so a cluster of several makes it a stronger test.
func TestClientsNeverMissAfterWarming(t *testing.T) {
	server := testserver.Shared(t)
	nodes := int(server.Must(t, "GET", "/_cluster/health", "").Get("number_of_data_nodes").Int())
	s := newShop(t, server, 3, nodes-1, 60)
	server.Must(t, "PUT", "/"+s.index+"/_alias/"+s.index+"-all", "")
	server.Must(t, "PUT", "/"+s.index+"/_alias/"+s.index+"-red", `{"filter":{"term":{"x":"red"}}}`)
	body := aggregating(`{"terms":{"field":"k"}}`)
	for _, alias := range []string{s.index + "-all", s.index + "-red"} {
		if w := s.warm(t, alias, body, false); w.Copies != 3*nodes || w.Before.Hits != 0 || w.After.Ratio != 1 || w.After.Shared {
			t.Errorf("%s: %+v", alias, w)
		}
		client := shop{server: server, index: alias}
		for user := range 8 {
			if hits := client.gains(t, "request_cache.hit_count", fmt.Sprint("?preference=user", user), body, 1); hits != 3 {
				t.Errorf("%s: user %d hit on %d shards", alias, user, hits)
			}
		}
	}
}

func TestWarmingUnderWeightedRouting(t *testing.T) {
	testserver.Shared(t).NeedsEngine(t, testserver.OpenSearch, "2.6")
	server := testserver.Own(t, testserver.Options{
		Nodes:        2,
		Settings:     testserver.Settings{"cluster.routing.allocation.awareness.attributes": "zone"},
		NodeSettings: []testserver.Settings{{"node.attr.zone": "a"}, {"node.attr.zone": "b"}},
	}).Server()
	server.Must(t, "PUT", "/_cluster/settings", `{"persistent":{"cluster.routing.allocation.awareness.force.zone.values":"a,b"}}`)
	s := newShop(t, server, 3, 1, 60)
	for version, c := range []struct{ weightOfB, copies, standby int }{{1, 6, 0}, {0, 3, 3}} {
		server.Must(t, "PUT", "/_cluster/routing/awareness/zone/weights", fmt.Sprintf(`{"weights":{"a":"1","b":"%d"},"_version":%d}`, c.weightOfB, version-1))
		body := aggregating(fmt.Sprintf(`{"terms":{"field":"k","size":%d}}`, 5+version))
		if w := s.warm(t, s.index, body, false); w.Copies != c.copies || w.Standby != c.standby || w.After.Ratio != 1 {
			t.Errorf("%+v: %+v", c, w)
		}
		if misses := s.gains(t, "request_cache.miss_count", "", body, 12); misses != 0 {
			t.Errorf("%+v: clients missed %d times", c, misses)
		}
	}
}

// This is what a cut-over's last catch-up does to a warmed target.
func TestAWriteEmptiesTheRequestCacheButNotTheQueryCache(t *testing.T) {
	s := newShop(t, testserver.Shared(t), 1, 0, 11_000)
	body := counting(`{"bool":{"must":{"match":{"x":"red"}},"filter":{"range":{"n":{"gte":100}}}}}`)
	s.warm(t, s.index, body, true)
	s.server.Must(t, "POST", "/"+s.index+"/_refresh", "")
	if s.gains(t, "request_cache.hit_count", "", body, 1) != 1 {
		t.Error("a refresh without a write emptied the request cache")
	}
	s.server.Must(t, "PUT", "/"+s.index+"/_doc/1?refresh", `{"x":"red","n":500}`)
	if s.gains(t, "query_cache.hit_count", "?request_cache=false", body, 1) == 0 {
		t.Error("a write emptied the query cache")
	}
	if s.gains(t, "request_cache.hit_count", "", body, 1) != 0 {
		t.Error("the request cache outlived a write")
	}
}

func TestRoutesReachEachActiveCopyOnce(t *testing.T) {
	var placement cluster.Placement
	if err := json.Unmarshal([]byte(`{"shards": [
		[{"index":"a","shard":0,"node":"x","state":"STARTED"}, {"index":"a","shard":0,"node":"y","state":"RELOCATING"}],
		[{"index":"a","shard":1,"node":"y","state":"STARTED"}, {"index":"a","shard":1,"node":null,"state":"UNASSIGNED"}],
		[{"index":"b","shard":0,"node":"x","state":"STARTED"}]]}`), &placement); err != nil {
		t.Fatal(err)
	}
	routes, copies := routesFor("all", placement)
	if got := fmt.Sprint(routes); got != "[{a _shards:0,1|_only_nodes:y} {a,b _shards:0|_only_nodes:x}]" || len(copies) != 4 {
		t.Errorf("%s for %v", got, copies)
	}
}

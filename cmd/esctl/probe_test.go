package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"esctl/internal/dev/testserver"
)

func TestATargetThatCannotFindItsSampleStopsTheCopy(t *testing.T) {
	server := testserver.Shared(t)
	s := securedShop{admin: server, name: server.Prefix(t), dir: t.TempDir()}
	server.Must(t, "PUT", "/"+s.name+"-1", `{"settings": {"number_of_replicas": 0}, "aliases": {"`+s.name+`": {}}, "mappings": {"properties": {"attrs": {"properties": {
		"unindexed": {"type": "keyword", "index": false, "doc_values": false}, "short": {"type": "keyword", "ignore_above": 2}, "stop": {"type": "text", "analyzer": "stop"}}}}}}`)
	server.Must(t, "PUT", "/"+s.name+"/_doc/1?refresh", `{"attrs": {"unindexed": "a", "short": "too long", "stop": "the"}}`)
	s.want(t, server, planShop, 0)
	s.want(t, server, "migrate run plan.yaml", 0) // the source finds none of those either
	s.want(t, server, "migrate abort plan.yaml --yes", 0)

	server.Must(t, "POST", "/"+s.name+"/_update/1?refresh", `{"doc": {"attrs": {"color": "red", "the_longest_name": "blue"}}}`)
	s.want(t, server, planShop, 0)
	plan, _ := os.ReadFile(filepath.Join(s.dir, "plan.yaml"))
	edited := strings.Replace(string(plan), "ignore_above: 8191", "ignore_above: 10", 1)
	if s.file(t, "plan.yaml", edited); edited == string(plan) {
		t.Fatalf("the plan has no name to edit:\n%s", plan)
	}
	s.want(t, server, "migrate run plan.yaml", 2, `A search on attrs.the_longest_name`, "does not find it", "--accept search:attrs")
	if status, _, _ := server.Try("HEAD", "/"+s.name+"_v2", ""); status != 404 {
		t.Errorf("the target is left: %d", status)
	}
	s.want(t, server, "migrate run plan.yaml --accept search:attrs", 0)
}

func TestAClusterThatForbidsNestedQueriesStopsTheCopy(t *testing.T) {
	server := testserver.Own(t, testserver.Options{Settings: testserver.Settings{"search.allow_expensive_queries": false}}).Server()
	s := securedShop{admin: server, name: server.Prefix(t), dir: t.TempDir()}
	server.Must(t, "PUT", "/"+s.name+"/_doc/1?refresh", `{"attrs": {"color": "red"}}`)
	if got := s.esctl(t, server, planShop); got.code > 1 {
		t.Fatal(got)
	}
	s.want(t, server, "migrate run plan.yaml", 2, "search.allow_expensive_queries")
}

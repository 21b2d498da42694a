package main

import (
	"testing"

	"esctl/internal/dev/testserver"
)

func TestMigrationOnAClusterThatPlacesShardsByRule(t *testing.T) {
	options := testserver.Options{Nodes: 2, NodeSettings: []testserver.Settings{{"node.attr.zone": "a"}, {"node.attr.zone": "b"}}}
	zoned := testserver.Chosen().Is(testserver.OpenSearch, "2.3")
	replicas := "0"
	if zoned { // as Amazon's Multi-AZ with Standby, which refuses an index without a copy in every zone
		replicas = "1"
		options.Settings = testserver.Settings{
			"cluster.routing.allocation.awareness.attributes":        "zone",
			"cluster.routing.allocation.awareness.force.zone.values": "a,b",
			"cluster.routing.allocation.awareness.balance":           true,
		}
	} else {
		options.NodeSettings[0]["node.roles"] = []string{"master", "data_hot", "data_content"}
		options.NodeSettings[1]["node.roles"] = []string{"master", "data_warm"}
	}
	server := testserver.Own(t, options).Server()
	w := newWorkstation(t, server.Env()...)
	server.Must(t, "PUT", "/shop", `{"settings": {"number_of_replicas": `+replicas+`}}`)
	server.Must(t, "PUT", "/shop/_doc/1?refresh", `{"attrs": {"size": 1}}`)
	w.exits(0, "migrate", "plan", "shop", "--nest", "attrs", "--to", "shop_v2")

	// With the nodes that could take the target drained, the others' room is no use.
	drained, refusal := "node-1", "allow none of the 1 data node"
	if zoned {
		drained, refusal = "node-*", "cannot check the disks"
	}
	server.Must(t, "PUT", "/_cluster/settings", `{"persistent": {"cluster.routing.allocation.exclude._name": "`+drained+`"}}`)
	w.fails(refusal, "migrate", "run", "plan.yaml")
	server.Must(t, "PUT", "/_cluster/settings", `{"persistent": {"cluster.routing.allocation.exclude._name": null}}`)

	w.exits(0, "migrate", "run", "plan.yaml")
	w.exits(0, "migrate", "cutover", "plan.yaml", "--yes")
	server.Must(t, "PUT", "/shop/_doc/2?refresh", `{"attrs": {"entries": [{"name": "size", "value_long": 2}]}}`)
	w.exits(0, "migrate", "rollback", "plan.yaml", "--yes")
	if got := server.Must(t, "GET", "/shop/_doc/2", "").Get("_source.attrs.size").Int(); got != 2 {
		t.Errorf("the write came back with the size %d", got)
	}
}

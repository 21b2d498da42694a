//go:build unix

package faults

import (
	"fmt"
	"strings"
	"testing"

	"esctl/internal/cluster"
	"esctl/internal/dev/testserver"
)

func TestTheServerCrashesDuringTheCopy(t *testing.T) {
	cluster := testserver.Own(t, testserver.Options{})
	o := newOperator(openShop(t, cluster.Server(), layout{sources: 3, shaky: true}))
	p := o.holdAt(midCopy, "run", "--max-rate", "200")
	cluster.Nodes[0].Kill()
	if err := cluster.Nodes[0].Start(); err != nil {
		t.Fatal(err)
	}
	p.release(dropAfter)
	p.expect(0, `Retrying.*has caught up`)
	o.finish()
}

func TestShardsMoveAndANodeIsLost(t *testing.T) {
	cluster := testserver.Own(t, testserver.Options{Nodes: 3})
	server := cluster.Server()
	o := newOperator(openShop(t, server, layout{sources: 3, replicas: 1, shaky: true}), "--shards", "3")
	exclude := func(node string) {
		server.Must(t, "PUT", "/_cluster/settings", fmt.Sprintf(`{"persistent": {"cluster.routing.allocation.exclude._name": %q}}`, node))
	}
	settle := func() {
		server.Must(t, "GET", "/_cluster/health?wait_for_status=green&wait_for_no_relocating_shards&wait_for_events=languid&timeout=2m", "")
	}
	shardsOn := func(node string) int64 {
		return server.Must(t, "GET", "/_cat/shards?format=json", "").Get(fmt.Sprintf(`#(node==%q)#|#`, node)).Int()
	}

	// The source's and the target's shards all leave one node while they are being copied.
	p := o.holdAt(midCopy, "run", "--max-rate", "100")
	if shardsOn("node-2") == 0 {
		t.Fatal("the node to be emptied holds nothing")
	}
	exclude("node-2")
	p.release(pass)
	p.expect(0, `has caught up`)
	settle()
	if shardsOn("node-2") != 0 {
		t.Fatal("the shards did not move")
	}
	exclude("")

	follower := o.follow()
	settle()
	if shardsOn("node-3") == 0 {
		t.Fatal("the node to be lost holds nothing")
	}
	failovers := server.Must(t, "GET", "/_cat/shards/"+strings.Join(o.indices, ",")+"?format=json", "").Get(`#(node=="node-3")#|#(prirep=="p")#|#`).Int()
	before := sumOfTerms(t, server, o.indices)
	cluster.Nodes[2].Kill()
	server.Must(t, "GET", "/_cluster/health?wait_for_nodes=2&timeout=2m", "")
	// A failover that showed late would stop a cut-over that it did not touch, and slip past one that it did.
	if seen := sumOfTerms(t, server, o.indices) - before; seen < failovers {
		t.Errorf("%d primaries were lost, but their terms rose by %d", failovers, seen)
	}
	o.awaitWrites()
	o.finish()
	follower.expect(0, `Another esctl has taken over`)
}

func sumOfTerms(t *testing.T, server testserver.Server, indices []string) (sum int64) {
	t.Helper()
	client, err := cluster.Connect(t.Context(), cluster.Config{URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	terms, err := client.PrimaryTerms(t.Context(), indices...)
	if err != nil {
		t.Fatal(err)
	}
	for _, term := range terms {
		sum += term
	}
	return sum
}

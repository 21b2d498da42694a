//go:build unix

package faults

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"esctl/internal/dev/testserver"
)

var (
	afterClone   = trigger{request: `/_clone/`, acted: true}
	afterSigning = trigger{request: `^PUT .*\.clone\..*/_mapping$`, acted: true}
	afterPinning = trigger{request: `^PUT .*\.clone\..*/_settings$`, acted: true}
	beforeResize = trigger{request: `/_(split|shrink)/`}
	afterResize  = trigger{request: `/_(split|shrink)/`, acted: true}
	afterDrop    = trigger{request: `^DELETE .*\.clone\.`, acted: true}
	midReconcile = trigger{request: `_new/_search$`, body: `"sort":"_seq_no"`, acted: true}
)

// patiently keeps a slow machine from turning a resize into a copy.
var patiently = []string{"--max-block", forever.String()}

// resharding is a live shop with a plan that changes only its number of shards.
func resharding(t *testing.T, server testserver.Server, l layout, shards int, flags ...string) *operator {
	t.Helper()
	l.sameForm = true
	s := openShop(t, server, l)
	o := &operator{shop: s, plan: filepath.Join(t.TempDir(), "plan.yaml"), weather: calm}
	args := []string{"migrate", "plan", s.alias, "--no-nest", "--to", s.target, "--backup", s.backup(), "--out", o.plan}
	o.esctl(slices.Concat(args, []string{"--shards", fmt.Sprint(shards), "--replicas", fmt.Sprint(l.replicas)}, flags)...).expect(0, `Only the number of shards changes`)
	return o
}

// expectResized checks that no clone is left, and that the target was not filled by a copy: only a resize raises its terms.
func (o *operator) expectResized() {
	o.t.Helper()
	o.expectIndices(append(slices.Clip(o.indices), o.target)...)
	terms := o.server.Must(o.t, "GET", "/_cluster/state/metadata/"+o.target, "").Get("metadata.indices.*.primary_terms.0").Int()
	if terms < 2 {
		o.t.Errorf("%s was not made by a resize", o.target)
	}
}

func TestAResizeCarriesOnAfterAKillAtEachStep(t *testing.T) {
	for name, shards := range map[string]int{"split": 4, "shrink": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := resharding(t, testserver.Shared(t), layout{sources: 1}, shards)
			steps := []trigger{beforeBlock, afterBlock, afterClone, afterSigning, afterPinning, afterResize, afterDrop, midReconcile}
			for _, step := range steps {
				if step == afterPinning && name == "split" {
					continue
				}
				o = o.elsewhere()
				o.holdAt(step, "run", patiently...).kill()
				o.expectServing(oldSide)
			}
			o.must("run")
			o.expectResized()
			o.finish()
		})
	}
}

func TestAnAbortLeavesNothingOfAResize(t *testing.T) {
	t.Parallel()
	o := resharding(t, testserver.Shared(t), layout{}, 1)
	for _, step := range []trigger{afterClone, afterResize} {
		o.holdAt(step, "run", patiently...).killWithItsGuard()
		if step == afterClone {
			o.expectBlocked(o.indices...)
			o.start("status").expect(0, `killed while it cloned the source. Writes may be blocked`)
		}
		if status := o.must("status"); !strings.Contains(status.Get("clone").Str, ".clone.") {
			t.Errorf("the status does not name the clone: %s", status.Raw)
		}
		if removed := o.must("abort"); !strings.Contains(removed.Get("clone").Str, ".clone.") {
			t.Errorf("the abort does not name the clone: %s", removed.Raw)
		}
		o.expectServing(oldSide)
		o.expectIndices(o.indices...)
		o.expectNoHelperAliases()
	}
	o.audit(oldSide)
}

func TestTheGuardLiftsTheBlockOfASuspendedRun(t *testing.T) {
	t.Parallel()
	o := resharding(t, testserver.Shared(t), layout{sources: 1, shards: 4}, 2)
	p := o.holdAt(afterBlock, "run", patiently...)
	o.expectBlocked(o.indices...)
	p.signal(syscall.SIGSTOP)
	p.release(pass)
	o.awaitWrites()
	p.signal(syscall.SIGCONT)
	p.expect(2, lostLease)
	o.expectServing(oldSide)

	// The way back reads a target whose documents share sequence numbers, while writers change them.
	o.must("run", patiently...)
	o.expectResized()
	o.must("cutover")
	o.expectServing(newSide)
	o.must("rollback")
	o.expectServing(oldSide)
	o.audit(oldSide)
}

func TestACloneThatTakesTooLongGivesWayToACopy(t *testing.T) {
	t.Parallel()
	o := resharding(t, testserver.Shared(t), layout{sources: 1}, 4)
	p := o.holdAt(afterBlock, "run", "--max-block", "5s")
	o.awaitWrites()
	p.release(pass)
	p.expect(0, `copied instead.*not ready within --max-block`)
	o.expectIndices(o.indices[0], o.target)
	o.finish()
}

func splitInVain(t *testing.T, server testserver.Server) {
	o := resharding(t, server, layout{sources: 1}, 4)
	p := o.holdAt(beforeResize, "run", patiently...)
	clone, _, _ := strings.Cut(p.held.path[1:], "/")
	server.Must(t, "PUT", "/"+clone+"/_settings", `{"index.routing.allocation.enable": "none"}`) // which the target inherits
	p.release(pass)
	p.expect(0, `copied instead.*does not start every shard of `+o.target)
	o.expectIndices(o.indices[0], o.target)
	o.finish()
}

func cloneInVain(t *testing.T, server testserver.Server) {
	o := resharding(t, server, layout{sources: 1}, 4)
	allocate := func(shards string) {
		server.Must(t, "PUT", "/_cluster/settings", `{"persistent": {"cluster.routing.allocation.enable": `+shards+`}}`)
	}
	p := o.holdAt(afterBlock, "run", patiently...)
	allocate(`"none"`)
	p.release(pass)
	o.awaitWrites()
	allocate("null")
	p.expect(0, `copied instead.*cannot place the clone`)
	o.expectIndices(o.indices[0], o.target)
	o.finish()
}

func TestResizesOnTwoNodes(t *testing.T) {
	server := testserver.Own(t, testserver.Options{Nodes: 2}).Server()
	t.Run("a shrink gathers only the clone", func(t *testing.T) { shrinkAcrossNodes(t, server) })
	t.Run("a split is merged before it is replicated", func(t *testing.T) {
		o := resharding(t, server, layout{sources: 1, shards: 1, replicas: 1}, 4)
		p := o.holdAt(trigger{request: `_new/_flush$`, acted: true}, "run", patiently...)
		if replicas, moves := o.setting(o.target, "number_of_replicas"), o.setting(o.target, "routing.rebalance.enable"); replicas != "0" || moves != "none" {
			t.Errorf("before it is merged, the target has %s replicas and rebalances %q", replicas, moves)
		}
		p.release(pass)
		p.expect(0, `made by a split`)
		if replicas, moves := o.setting(o.target, "number_of_replicas"), o.setting(o.target, "routing.rebalance.enable"); replicas != "1" || moves != "" {
			t.Errorf("in the end, the target has %s replicas and rebalances %q", replicas, moves)
		}
		o.finish()
	})
	// Not on the shared server, as a cluster that moves other shards is waited for.
	t.Run("a target that cannot start gives way to a copy", func(t *testing.T) { splitInVain(t, server) })
	t.Run("writers do not wait for a clone that cannot start", func(t *testing.T) { cloneInVain(t, server) })
	t.Run("writers do not wait for a backup on a full disk", func(t *testing.T) { backUpOnAFullDisk(t, server) })
}

func backUpOnAFullDisk(t *testing.T, server testserver.Server) {
	o := newOperator(openShop(t, server, layout{}))
	o.must("run")
	setDisk := func(settings string) {
		server.Must(t, "PUT", "/_cluster/settings", `{"persistent": {"cluster.routing.allocation.disk": `+settings+`}}`)
	}
	setDisk(`{"threshold_enabled": true, "watermark": {"low": "900tb", "high": "2b", "flood_stage": "1b"}}`)
	o.start("cutover").expect(2, `cannot make the backup, because .* past the low watermark`)
	setDisk(`{"watermark": {"low": "3b"}}`)
	o.finish()
}

func shrinkAcrossNodes(t *testing.T, server testserver.Server) {
	o := resharding(t, server, layout{sources: 1, shards: 4}, 2, "--replicas", "1")
	source := o.indices[0]
	server.Must(t, "PUT", "/"+source+"/_settings", `{"index.routing.allocation.total_shards_per_node": 2, "index.routing.rebalance.enable": "none"}`)
	nodesOf := func(index string) []string {
		var nodes []string
		for _, node := range server.Must(t, "GET", "/_cat/shards/"+index+"?format=json&s=shard,prirep,node", "").Get("#.node").Array() {
			nodes = append(nodes, node.Str)
		}
		return nodes
	}
	distinct := func(index string) int { return len(slices.Compact(slices.Sorted(slices.Values(nodesOf(index))))) }
	await(t, "each node holds half of the source", func() bool {
		nodes := slices.Sorted(slices.Values(nodesOf(source)))
		return slices.Equal(nodes, []string{"node-1", "node-1", "node-2", "node-2"})
	})
	before := nodesOf(source)

	o.holdAt(afterPinning, "run", patiently...).kill()
	p := o.holdAt(beforeResize, "run")
	if clone, _, _ := strings.Cut(p.held.path[1:], "/"); distinct(clone) != 1 || len(nodesOf(clone)) != 4 {
		t.Errorf("the clone is on %v", nodesOf(clone))
	}
	o.awaitWrites()
	p.release(pass)
	p.expect(0, `made by a shrink`)
	if after := nodesOf(source); !slices.Equal(after, before) {
		t.Errorf("the source has moved from %v to %v", before, after)
	}
	if health := server.Must(t, "GET", "/_cluster/health/"+o.target, ""); health.Get("active_shards").Int() != 4 || distinct(o.target) < 2 {
		t.Errorf("the target is on %v", nodesOf(o.target))
	}
	if limit := o.setting(o.target, "routing.allocation.total_shards_per_node"); limit != "2" {
		t.Errorf("the target's limit of shards on a node is %q", limit)
	}
	o.expectResized()
	o.finish()
}

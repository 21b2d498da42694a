//go:build unix

package faults

import (
	"fmt"
	"testing"

	"esctl/internal/dev/testserver"
)

func (s *shop) restore(snapshot, index, as string) {
	s.t.Helper()
	s.server.Must(s.t, "POST", snapshot+"/_restore?wait_for_completion=true",
		fmt.Sprintf(`{"indices": %q, "rename_pattern": ".+", "rename_replacement": %q, "include_aliases": %t}`, index, as, index == as))
}

// The snapshot is taken beside a follower, so it also holds whatever esctl had put on the target.
func TestATargetRestoredFromASnapshotIsAdopted(t *testing.T) {
	o := copied(t)
	snapshot := "/_snapshot/" + o.server.Repository(t) + "/nightly"
	follower := o.follow()
	o.startSnapshot(snapshot + "?wait_for_completion=true")
	o.must("abort")
	follower.wait()
	o.awaitWrites()
	o.restore(snapshot, o.target, o.target)

	o.esctl("migrate", "plan", o.alias, "--nest", "attrs", "--to", o.target, "--out", o.plan).expect(2, `already exists.*--adopt`)
	o = newOperator(o.shop, "--adopt")
	o.must("run")
	o.finish()
	o.expectNoHelperAliases()
}

func TestAdoptingARestoredSourceWritesOnlyWhatDiffers(t *testing.T) {
	t.Parallel()
	s := stockShop(t, testserver.Shared(t), layout{sources: 1})
	source, snapshot := s.indices[0], "/_snapshot/"+s.server.Repository(t)+"/nightly"
	s.put("updated", product{index: source})
	s.put("deleted", product{index: source})
	s.startSnapshot(snapshot + "?wait_for_completion=true")
	s.restore(snapshot, source, s.target)
	s.put("updated", product{index: source, title: "newer"})
	s.put("created", product{index: source})
	s.remove("deleted", source)

	o := &operator{shop: s, plan: t.TempDir() + "/plan.yaml", weather: calm}
	o.esctl("migrate", "plan", s.alias, "--no-nest", "--to", s.target, "--adopt", "--replicas", "0", "--out", o.plan).expect(0, ``)
	before := o.operations(o.target)
	o.must("run")
	if written := o.operations(o.target) - before; written != 3 {
		t.Errorf("%d writes for 3 differences", written)
	}
	o.must("cutover")
	o.expectServing(newSide)
	o.audit(oldSide) // the shape has not changed
}

func TestAnIndexThatIsInUseIsNeverAdopted(t *testing.T) {
	o := quiet(t, layout{sources: 2})
	other := &operator{shop: o.shop, plan: t.TempDir() + "/plan.yaml", weather: calm}
	adopt := func(target string) *process {
		return o.esctl("migrate", "plan", o.indices[0], "--no-nest", "--alias", o.alias+"_other", "--to", target, "--adopt", "--out", other.plan)
	}
	adopt(o.indices[1]).expect(2, `serving|in use`)
	adopt(o.target).expect(1, `field:attrs.entries`)
	other.start("run").expect(2, `target of another plan`)

	// This one starts to serve only after it was planned for.
	theirs := o.alias + "_theirs"
	definition := o.server.Must(t, "GET", "/"+o.target+"/_mapping", "").Get("*.mappings.properties").Raw
	o.server.Must(t, "PUT", "/"+theirs, `{"settings": {"number_of_replicas": 0}, "mappings": {"properties": `+definition+`}}`)
	o.server.Must(t, "PUT", "/"+theirs+"/_doc/precious", `{"title": "not in the source"}`)
	adopter := newOperator(o.shop, "--to", theirs, "--adopt")
	o.server.Must(t, "PUT", "/"+theirs+"/_alias/"+o.alias+"_served", "")
	expectUnchanged := o.unchanged(theirs)
	adopter.start("run").expect(2, `serving|in use`)
	adopter.start("abort").wait()
	expectUnchanged()
}

func TestAbortLeavesAnAdoptedIndex(t *testing.T) {
	t.Parallel()
	s := stockShop(t, testserver.Shared(t), layout{sources: 1})
	s.server.Must(t, "PUT", "/"+s.target, s.definition("{}"))
	o := &operator{shop: s, plan: t.TempDir() + "/plan.yaml", weather: calm}
	o.esctl("migrate", "plan", s.alias, "--no-nest", "--to", s.target, "--adopt", "--replicas", "0", "--out", o.plan).expect(0, ``)
	o.must("run")
	o.must("abort")
	o.server.Must(t, "GET", "/"+s.target, "")
	o.expectNoHelperAliases()
}

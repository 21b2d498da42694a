//go:build unix

package faults

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"esctl/internal/dev/testserver"
)

func TestACutoverAfterARollbackCarriesOnFromTheTarget(t *testing.T) {
	t.Parallel()
	for name, l := range map[string]layout{"alias": {sources: 2}, "plain index": {}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOperator(openShop(t, testserver.Shared(t), l))
			o.must("run")
			first := o.uuid(o.target)
			o.must("cutover")
			o.expectServing(newSide)
			o.must("rollback", "--into", o.oldIndices()[0])
			o.expectServing(oldSide)
			o.finish()
			if o.uuid(o.target) != first {
				t.Error("the target was made anew")
			}
			o.expectBlocked(o.oldIndices()...)
		})
	}
}

func TestTheTargetStaysBlockedAfterARollbackWhileWritesAreQueued(t *testing.T) {
	o := quiet(t, layout{sources: 1})
	o.must("cutover")
	o.must("rollback")

	// The queue never empties, but the two writes that were in it have left by the fifth look.
	p := o.holdAt(trigger{request: `^GET /_nodes/stats/thread_pool$`}, "run")
	var looks atomic.Int64
	p.proxy.setEditor(func(r request, answer string) string {
		if strings.HasSuffix(r.path, "/_settings") && r.method == "PUT" && looks.Load() < 5 {
			t.Error("the target was reopened with writes in the queue")
		}
		if r.path != "/_nodes/stats/thread_pool" {
			return answer
		}
		return fmt.Sprintf(`{"nodes": {"n": {"thread_pool": {"write": {"queue": 2, "active": 1, "completed": %d}}}}}`, (looks.Add(1)-1)/2)
	})
	p.release(pass)
	p.expect(0, ``)
	o.must("cutover")
	o.audit(newSide)
}

func TestANewAliasIsGoneAfterRollbackAndAbort(t *testing.T) {
	t.Parallel()
	s := stockShop(t, testserver.Shared(t), layout{sources: 2})
	o := newOperator(s, "--alias", s.alias+"_other")
	before := o.server.Must(t, "GET", "/"+s.alias+"*/_alias", "").Get(`@pretty:{"sortKeys":true}`).Raw
	for _, verb := range []string{"run", "cutover", "rollback", "abort"} {
		o.must(verb)
	}
	if after := o.server.Must(t, "GET", "/"+s.alias+"*/_alias", "").Get(`@pretty:{"sortKeys":true}`).Raw; after != before {
		t.Errorf("the aliases were\n%s\nand are\n%s", before, after)
	}
	o.expectServing(oldSide)
}

func TestARollbackAfterARolloverIsRefusedClearly(t *testing.T) {
	t.Parallel()
	for name, writeIndex := range map[string]bool{"with a write index": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			o := quiet(t, layout{sources: 1, writeIndex: writeIndex})
			o.must("cutover")
			next := o.alias + "_next"
			o.server.Must(t, "POST", "/"+o.alias+"/_rollover/"+next, `{"settings": {"number_of_replicas": 0}}`)
			expectUnchanged := o.unchanged(o.alias + "*")
			if p := o.start("rollback").expect(2, next); strings.Contains(p.output(), "(500)") {
				t.Error("the refusal is the server's, not esctl's")
			}
			expectUnchanged()
		})
	}
}

func TestARollbackAsksBeforeItServesAnAcceptedLossAgain(t *testing.T) {
	o := quiet(t, layout{sources: 1})
	o.server.Must(t, "PUT", "/"+o.target+"/_settings", `{"mapping.nested_objects.limit": 8}`)
	attrs := map[string]any{}
	for n := range 9 {
		attrs[fmt.Sprint("k", n)] = "v"
	}
	o.put("refused", product{index: o.indices[0], attrs: attrs})
	o.must("cutover", "--accept", "setting:index.mapping.nested_objects.limit", "--accept-losses", o.start("run", "-o", "json").expect(1, ``).json().Get("losses_token").Str)
	if status, answer, _ := o.server.Try("DELETE", "/"+o.alias+"/_doc/refused", ""); !strings.Contains(answer, "not_found") {
		t.Fatalf("the delete got %d %s", status, answer)
	}

	other := o.elsewhere()
	refusal := other.start("rollback").expect(2, `"refused".*--restore-losses \S+`)
	o.expectServing(newSide)
	other.must("rollback", "--restore-losses", regexp.MustCompile(`--restore-losses ([\w-]+)`).FindStringSubmatch(refusal.output())[1])
	o.audit(oldSide)
}

func TestARollbackThatFailsPartWayLosesNothing(t *testing.T) {
	o := quiet(t, layout{sources: 1})
	o.put("deleted", product{index: o.indices[0]})
	o.must("cutover")
	o.put("created", product{index: o.target})

	// The delete comes while the rollback is at work, and the write that carries it back fails.
	p := o.holdAt(trigger{request: `_bulk$`, acted: true}, "rollback")
	o.remove("deleted", o.target)
	var failed atomic.Bool
	p.proxy.setWeather(func(r request) fault {
		if slices.Contains(r.ids(), "deleted") {
			failed.Store(true)
			return forbid
		}
		return pass
	})
	p.release(pass)
	if p.expect(2, `401`); !failed.Load() {
		t.Fatal("the fault did not land")
	}
	o.expectServing(newSide)
	o.expectBlocked(o.indices...)

	o.elsewhere().must("rollback")
	o.expectServing(oldSide)
	o.audit(oldSide)
}

// The first try's write now differs from the target, as a stray writer's would.
func TestAnotherMachineKnowsTheWritesOfAKilledRollback(t *testing.T) {
	o := quiet(t, layout{sources: 1})
	o.must("cutover")
	o.put("created", product{index: o.target})
	o.holdAt(afterFirstWrite, "rollback").kill()
	o.server.Must(t, "GET", "/"+o.indices[0]+"/_doc/created", "")
	o.put("created", product{index: o.target, title: "newer"})
	o.elsewhere().must("rollback")
	o.audit(oldSide)
}

//go:build unix

package faults

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"esctl/internal/dev/testserver"
)

func (o *operator) expectPhase(want string) {
	o.t.Helper()
	if got := o.status().Get("phase").Str; got != want {
		o.t.Fatalf("the phase is %s, not %s", got, want)
	}
}

func TestEachStepWorksFromAnotherMachine(t *testing.T) {
	o := planned(t)
	o.holdAt(midCopy, "run", append(shortLease, "--max-rate", "40")...).killWithItsGuard()
	o.elsewhere().expectPhase("copying")
	o.elsewhere().must("run")
	o.expectPhase("copied")

	o.elsewhere().must("cutover")
	o.expectServing(newSide)
	o.elsewhere().expectPhase("cut-over")
	o.expectPhase("cut-over") // though this machine's folder knows only half a copy

	o.elsewhere().must("rollback", "--into", o.indices[0])
	o.expectServing(oldSide)
	o.elsewhere().expectPhase("rolled-back")

	o.elsewhere().must("abort")
	o.expectPhase("planned")
	o.expectIndices(o.indices...)
	o.expectNoHelperAliases()
	o.audit(oldSide)
}

// A ledger that lacks a document of the target's cannot tell that it was deleted.
func TestALedgerThatIsOutOfDateIsNotTrusted(t *testing.T) {
	t.Parallel()
	for name, outdate := range map[string]func(o *operator) (behind *operator){
		"another machine wrote, and died": func(o *operator) *operator {
			o.elsewhere().holdAt(afterFirstWrite, "run", "--lease", "4s").killWithItsGuard()
			return o
		},
		"the folder was copied during a run": func(o *operator) *operator {
			p := o.holdAt(beforeCheckpoints, "run")
			behind := o.withCopyOfFolder()
			p.release(pass)
			p.expect(0, `has caught up`)
			return behind
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := quiet(t, layout{sources: 1})
			o.put("passing", product{index: o.indices[0]})
			behind := outdate(o)
			o.server.Must(t, "GET", "/"+o.target+"/_doc/passing", "")
			o.remove("passing", o.indices[0])
			behind.must("run")
			behind.must("verify")
		})
	}
}

// A power cut can take the end of a ledger, which is not synced.
func TestALedgerThatIsCutShortIsNotTrusted(t *testing.T) {
	o := quiet(t, layout{sources: 1, shards: 1})
	o.put("last", product{index: o.indices[0]})
	o.must("run")
	ledgers, _ := filepath.Glob(o.plan + ".state/*.ledger")
	if len(ledgers) != 1 {
		t.Fatalf("the ledgers are %v", ledgers)
	}
	if err := os.Truncate(ledgers[0], 1000); err != nil {
		t.Fatal(err)
	}
	o.remove("last", o.indices[0])
	o.must("run")
	o.must("verify")
}

func TestAFollowerStepsAsideForAnotherMachine(t *testing.T) {
	o := copied(t)
	follower, other := o.follow(), o.elsewhere()
	if status := other.status(); !status.Get("following").Bool() {
		t.Errorf("the other machine sees %s", status)
	}
	other.start("run").expect(2, `another esctl is working on this`)
	other.start("verify").expect(0, `matches`)
	other.finish()
	follower.expect(0, `Another esctl has taken over`)
}

func TestABlockIsLiftedAfterItsMachineIsLost(t *testing.T) {
	lost := func(t *testing.T) *operator {
		o := copied(t)
		o.blockedCutover(shortLease...).killWithItsGuard()
		o.expectBlocked(o.indices...)
		return o.elsewhere()
	}
	t.Parallel()
	t.Run("by abort", func(t *testing.T) {
		o := lost(t)
		o.start("status").expect(0, `Writes (may be|are) blocked|about to move`)
		o.must("abort")
		o.expectServing(oldSide)
		o.expectIndices(o.indices...)
		o.expectNoHelperAliases()
		o.audit(oldSide)
	})
	t.Run("by cutover", func(t *testing.T) { lost(t).finish() })
	t.Run("by the command that inspect prints", func(t *testing.T) {
		o := lost(t)
		var report *process
		await(t, "the lease runs out, and the block is a finding", func() bool {
			report = o.esctl("inspect", o.alias)
			return report.wait() != 0
		})
		report.expect(1, `esctl migrate unblock`)
		o.esctl(strings.Fields(regexp.MustCompile(`migrate unblock \S+`).FindString(report.output()))...).expect(0, ``)
		o.expectServing(oldSide)
		o.finish()
	})
}

func TestACopiedFolderCannotHarmTheServingIndex(t *testing.T) {
	t.Parallel()
	s := stockShop(t, testserver.Shared(t), layout{sources: 2})
	o := newOperator(s, "--alias", s.alias+"_other") // so the sources keep their alias
	o.put("updated", product{index: o.indices[0]})
	o.put("deleted", product{index: o.indices[0]})
	o.must("run")
	stale := o.withCopyOfFolder()
	o.must("cutover")
	o.put("updated", product{index: o.target, title: "newer"})
	o.put("created", product{index: o.target})
	o.remove("deleted", o.target)

	expectUnchanged := o.unchanged(o.target)
	stale.start("run").expect(0, `is serving`)
	stale.start("run", "--follow").expect(0, `is serving`)
	stale.start("cutover").expect(0, `already been cut over`)
	stale.start("abort").expect(2, `is serving`)
	expectUnchanged()
}

func TestEveryCommandIsSafeToRepeat(t *testing.T) {
	o := quiet(t, layout{sources: 2})
	repeat := func(verbs ...string) {
		t.Helper()
		expectUnchanged := o.unchanged(o.alias + "*")
		for _, verb := range verbs {
			o.must(verb)
			o.elsewhere().must(verb)
		}
		expectUnchanged()
	}
	repeat("run", "verify")
	o.must("cutover")
	repeat("run", "cutover") // a job that is retried
	o.must("rollback")
	repeat("rollback")
	o.must("abort")
	repeat("abort")
	o.expectIndices(o.indices...)

	o.must("run")
	o.must("cutover")
	o.must("cleanup")
	repeat("cleanup", "run", "cutover")
	o.expectIndices(o.target)
	o.audit(newSide)
}

func TestListShowsTheClustersMigrations(t *testing.T) {
	o := quiet(t, layout{sources: 2})
	expectListed := func(want string) {
		t.Helper()
		listed := o.esctl("migrate", "list", "-o", "json").expect(0, ``).json()
		if got := listed.Get(`#(target=="` + o.target + `").phase`).Str; got != want {
			t.Errorf("the phase is listed as %q, not %q", got, want)
		}
	}
	expectListed("copied")
	o.esctl("migrate", "list").expect(0, o.target)
	o.must("cutover")
	expectListed("cut-over")
	o.must("cleanup")
	expectListed("")
}

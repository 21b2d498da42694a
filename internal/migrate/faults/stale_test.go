//go:build unix

package faults

import "testing"

// These tests freeze a process past its lease with a request in hand. Another machine carries on, and
// then the request arrives.

const lostLease = `(?i)another esctl has taken over`

// freezeAt starts a command, and returns once it has fallen silent just before the request.
func (o *operator) freezeAt(at trigger, verb string) *process {
	o.t.Helper()
	p := o.holdAt(at, verb, shortLease...)
	p.proxy.stall()
	return p
}

// wakeInVain delivers the stale request, which the server must refuse.
func (p *process) wakeInVain() {
	p.t.Helper()
	request := p.held.request
	if answer := p.wake(); answer.accepted() {
		p.t.Errorf("the stale %s was accepted: %s", request, answer.body)
	}
}

func TestAStaleWriteCannotReachTheServingIndex(t *testing.T) {
	o := quiet(t, layout{sources: 2})
	o.put("sold", product{index: o.indices[0]})
	stale := o.freezeAt(trigger{request: `_bulk$`}, "run")
	o.elsewhere().must("cutover")
	o.remove("sold", o.target)

	expectUnchanged := o.unchanged(o.target)
	stale.wakeInVain()
	stale.expect(2, lostLease)
	expectUnchanged()
	o.audit(newSide)
}

func TestAStaleWriteDoesNotBringAnAbortedTargetBack(t *testing.T) {
	o := quiet(t, layout{sources: 2})
	o.put("new", product{index: o.indices[0]})
	stale := o.freezeAt(trigger{request: `_bulk$`}, "run")
	o.elsewhere().must("abort")
	stale.wakeInVain()
	stale.expect(2, ``)
	o.expectIndices(o.indices...)
}

func TestAStaleCutoverChangesNothing(t *testing.T) {
	t.Parallel()
	for name, at := range map[string]trigger{"block": beforeBlock, "swap": beforeSwap} {
		t.Run(name, func(t *testing.T) {
			o := copied(t)
			stale := o.freezeAt(at, "cutover")
			o.elsewhere().must("run")
			o.expectServing(oldSide)
			stale.wakeInVain()
			stale.expect(2, lostLease)
			o.expectServing(oldSide)
			o.finish()
		})
	}
}

// The stale process wakes under a block, and would end its own by lifting that.
func TestAStaleCutoverLeavesItsSuccessorsBlock(t *testing.T) {
	o := copied(t)
	stale := o.freezeAt(afterBlock, "cutover")
	successor := o.elsewhere().holdAt(beforeSwap, "cutover")
	stale.wake()
	stale.expect(2, lostLease)
	o.expectBlocked(o.indices...)
	successor.release(pass)
	successor.expect(0, `now serves`)
	o.expectServing(newSide)
	o.audit(newSide)
}

func TestAStaleRollbackCannotReopenOrWriteTheOldIndices(t *testing.T) {
	t.Parallel()
	for name, at := range map[string]trigger{"unblock": {request: `^PUT .*_settings$`}, "write": {request: `_bulk$`}} {
		t.Run(name, func(t *testing.T) {
			o := quiet(t, layout{sources: 1})
			o.must("cutover")
			o.put("sold", product{index: o.target})
			stale := o.freezeAt(at, "rollback")
			other := o.elsewhere()
			other.must("rollback")
			o.remove("sold", o.indices[0])
			if name == "unblock" {
				other.must("cutover")
			}
			expectUnchanged := o.unchanged(o.indices[0], o.target)
			stale.wakeInVain()
			stale.expect(2, lostLease)
			expectUnchanged()
		})
	}
}

func TestAStaleAbortCannotDeleteTheServingIndex(t *testing.T) {
	o := quiet(t, layout{sources: 2})
	stale := o.freezeAt(trigger{request: `to delete$|^DELETE /[^.]`}, "abort")
	other := o.elsewhere()
	other.must("abort")
	other.must("run")
	other.must("cutover")
	stale.wakeInVain()
	stale.wait()
	o.expectServing(newSide)
	other.expectPhase("cut-over")
	o.audit(newSide)
}

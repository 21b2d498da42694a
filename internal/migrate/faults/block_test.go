//go:build unix

package faults

import (
	"strings"
	"syscall"
	"testing"

	"esctl/internal/dev/testserver"
)

var (
	beforeBlock = trigger{request: `_block/write$`}
	afterBlock  = trigger{request: `_block/write$`, acted: true}
	beforeSwap  = trigger{request: `to swap$`}
	afterSwap   = trigger{request: `to swap$`, acted: true}
)

// blockedCutover returns a cut-over that has blocked writes, and has not been told so yet.
func (o *operator) blockedCutover(flags ...string) *process {
	o.t.Helper()
	p := o.holdAt(afterBlock, "cutover", flags...)
	o.expectBlocked(o.indices...)
	return p
}

func TestMaxBlockLetsWritersBackIn(t *testing.T) {
	o := copied(t)
	p := o.holdAt(afterBlock, "cutover", "--max-block", "5s")
	o.awaitWrites()
	if answer := p.release(pass); !answer.accepted() {
		t.Fatalf("there was no block: %v", answer)
	}
	p.expect(2, `--max-block \(5(\.0)? s\).*Writes are not blocked`)
	o.expectServing(oldSide)
	o.finish()
}

func TestInterruptLiftsTheBlock(t *testing.T) {
	o := copied(t)
	p := o.blockedCutover()
	p.signal(syscall.SIGINT)
	o.awaitWrites()
	p.release(pass)
	p.expect(2, `interrupted.*Writes are not blocked`)
	o.expectServing(oldSide)
	o.expectIndices(append(o.indices, o.target)...)
	o.finish()
}

func TestTheGuardLiftsTheBlockOfAKilledProcess(t *testing.T) {
	o := copied(t)
	o.blockedCutover().kill()
	o.expectServing(oldSide)
	o.finish()
}

func TestTheGuardLiftsTheBlockOfASuspendedProcess(t *testing.T) {
	o := copied(t)
	p := o.blockedCutover()
	p.signal(syscall.SIGSTOP)
	p.release(pass)
	o.awaitWrites() // these would be lost if it woke up and swapped
	p.signal(syscall.SIGCONT)
	p.expect(2, lostLease)
	o.expectServing(oldSide)
	o.finish()
}

func TestAbortLiftsABlockThatWasLeft(t *testing.T) {
	o := copied(t)
	settings := func() string {
		return o.server.Must(t, "GET", "/"+o.alias+"/_settings", "").Get(`@pretty:{"sortKeys":true}`).Raw
	}
	before := settings()
	o.blockedCutover().killWithItsGuard()
	o.expectBlocked(o.indices...)
	o.start("status").expect(0, `Writes may be blocked`)
	o.must("abort")
	if after := settings(); after != before {
		t.Errorf("the settings were\n%s\nand are\n%s", before, after)
	}
	o.expectServing(oldSide)
	o.expectIndices(o.indices...)
	o.audit(oldSide)
}

func TestASwapThatArrivesAfterTheBlockIsLiftedFails(t *testing.T) {
	o := copied(t)
	p := o.holdAt(beforeSwap, "cutover")
	swap := p.held.body
	p.proxy.setWeather(func(r request) fault {
		if strings.HasSuffix(r.String(), "/_settings") && r.method == "PUT" { // it may arrive as early as this
			if _, err := o.server.Do("POST", "/_aliases", swap); err == nil {
				t.Error("the swap could still land when the block was lifted")
			}
		}
		return pass
	})
	p.signal(syscall.SIGINT)
	p.expect(2, `Writes are not blocked`)
	o.expectServing(oldSide) // these writes would be lost if the swap still landed
	if answer := p.release(pass); answer.accepted() {
		t.Errorf("the late swap got %v", answer)
	}
	o.expectServing(oldSide)
	o.finish()
}

func TestASwapWhoseAnswerIsLostCounts(t *testing.T) {
	o := copied(t)
	p := o.holdAt(afterSwap, "cutover")
	p.release(dropAfter)
	p.expect(0, `now serves`)
	o.expectBlocked(o.indices...)
	o.expectServing(newSide)
	o.audit(newSide)
}

func TestAnIndexThatTakesTheBackupsNameIsLeftAlone(t *testing.T) {
	t.Parallel()
	o := newOperator(openShop(t, testserver.Shared(t), layout{}))
	o.must("run")
	p := o.blockedCutover()
	o.server.Must(t, "PUT", "/"+o.backup()+"/_doc/theirs", "{}")
	p.release(pass)
	p.expect(2, `another index has taken the backup's name`)
	o.must("abort")
	o.server.Must(t, "GET", "/"+o.backup()+"/_doc/theirs", "")
	o.expectServing(oldSide)
}

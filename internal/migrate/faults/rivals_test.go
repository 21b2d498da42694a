//go:build unix

package faults

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
)

// rival has copied the same shop to another target.
func (o *operator) rival() (*operator, string) {
	o.t.Helper()
	target := o.alias + "_rival"
	rival := newOperator(o.shop, "--to", target)
	rival.must("run")
	return rival, target
}

func TestOneOfTwoSimultaneousCutoversWins(t *testing.T) {
	o := quiet(t, layout{sources: 2})
	rival, rivalTarget := o.rival()
	first, second := o.start("cutover"), rival.start("cutover")
	exits, winner := []int{first.wait(), second.wait()}, o.target
	if exits[0] != 0 {
		winner = rivalTarget
	}
	if slices.Sort(exits); !slices.Equal(exits, []int{0, 2}) {
		t.Fatalf("the exit codes are %v", exits)
	}
	if got := o.members(o.alias); !slices.Equal(got, []string{winner}) {
		t.Fatalf("the alias points at %v, but %s won", got, winner)
	}
	o.expectBlocked(o.indices...)
	o.audit(newSide)
}

func TestACutoverInItsLastStepKeepsARivalOut(t *testing.T) {
	o := copied(t)
	rival, _ := o.rival()
	p := o.holdAt(beforeSwap, "cutover")
	rival.start("cutover").expect(2, o.target)
	o.expectBlocked(o.indices...)
	p.release(pass)
	p.expect(0, `now serves`)

	// The alias now names the winner's target, which is no source of the rival's.
	rival.start("cutover").expect(2, ``)
	rival.start("run").expect(2, ``)
	o.expectServing(newSide)
	o.audit(newSide)
}

func TestABlockIsLiftedOnlyByItsOwner(t *testing.T) {
	o := copied(t)
	rival, _ := o.rival()
	p := rival.blockedCutover()
	p.signal(syscall.SIGINT)
	p.release(pass)
	p.expect(2, `Writes are not blocked`)

	o.must("cutover")
	rival.must("abort")
	o.expectBlocked(o.indices...)
	o.expectServing(newSide)
	o.expectIndices(append(o.indices, o.target)...)
	o.audit(newSide)
}

func TestTheUsersOwnBlockStays(t *testing.T) {
	o := quiet(t, layout{sources: 2})
	o.server.Must(t, "PUT", "/"+o.indices[0]+"/_block/write", "")
	o.blockedCutover().kill()
	o.must("abort")
	if blocked := o.blocked(o.indices...); !slices.Equal(blocked, o.indices[:1]) {
		t.Errorf("%v are blocked, not %s", blocked, o.indices[0])
	}
}

// join adds an index with one document to the alias.
func (s *shop) join() {
	index := s.alias + "-joined"
	s.server.Must(s.t, "PUT", "/"+index, s.definition(fmt.Sprintf(`{%q: {}}`, s.alias)))
	s.joined = append(s.joined, index)
	s.put("newcomer", product{index: index})
}

// The swap applies only to the aliases as they were checked.
func TestAnAliasThatChangesUnderTheBlockStopsTheSwap(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name   string
		layout layout
		change func(*shop)
		at     trigger
	}{
		{"rollover after the block", layout{sources: 1}, (*shop).rollOver, afterBlock},
		{"rollover before the swap", layout{sources: 1}, (*shop).rollOver, beforeSwap},
		{"rollover of a write index before the swap", layout{sources: 2, writeIndex: true}, (*shop).rollOver, beforeSwap},
		{"new member after the block", layout{sources: 1}, (*shop).join, afterBlock},
	} {
		t.Run(test.name, func(t *testing.T) {
			o := quiet(t, test.layout)
			p := o.holdAt(test.at, "cutover")
			test.change(o.shop)
			want := o.members(o.alias)
			p.release(pass)
			p.expect(2, `Writes are not blocked`)
			if got := o.members(o.alias); !slices.Equal(got, want) {
				t.Fatalf("the alias points at %v, not %v", got, want)
			}
			if blocked := o.blocked(o.oldIndices()...); len(blocked) > 0 {
				t.Fatalf("a write block is left on %v", blocked)
			}
			if len(want) > 1 { // the alias still has all its documents
				o.finish()
			}
		})
	}
}

// No engine can make the swap depend on who else is behind an alias that has no write index.
func TestAnIndexThatJoinsAtTheLastMomentIsReported(t *testing.T) {
	o := quiet(t, layout{sources: 1})
	p := o.holdAt(beforeSwap, "cutover")
	o.join()
	p.release(pass)
	p.expect(2, o.joined[0]+` joined`)
	if got := o.members(o.alias); !slices.Equal(got, append(o.joined, o.target)) {
		t.Errorf("the alias points at %v", got)
	}
}

//go:build unix

package faults

import (
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"esctl/internal/dev/testserver"
)

var midCopy = trigger{request: `_bulk$`, skip: 4, acted: true}

func TestAFollowerIsWatchedVerifiedAndTakenOverFrom(t *testing.T) {
	o := copied(t)
	follower := o.follow()
	o.start("run").expect(2, `another esctl is working on this`)
	o.start("verify").expect(0, `matches`)
	o.finish()
	follower.expect(0, `Another esctl has taken over`)
}

func TestAKilledCopyCarriesOn(t *testing.T) {
	o := planned(t)
	o.close()
	// Progress is saved every so often, so the copy is held near its end until most of it has been.
	p := o.holdAt(trigger{request: `_bulk$`, skip: 14}, "run", "--max-rate", "40", "--workers", "1")
	var saves atomic.Int64
	p.proxy.setWeather(func(r request) fault {
		if r.method == "PUT" && strings.Contains(r.path, "/_doc/") {
			saves.Add(1)
		}
		return pass
	})
	await(t, "progress is saved", func() bool { return saves.Load() >= 3 && o.status().Get("copied").Int() >= 120 })
	p.signal(syscall.SIGKILL)
	p.release(dropBefore) // so a position that ran ahead of this request would leave a hole
	p.expect(killed, ``)

	status := o.status()
	left := status.Get("total").Int() - status.Get("copied").Int()
	if left == 0 {
		t.Fatal("the kill came after the copy")
	}
	const inFlight = 40 // a few pages of 10
	if written := o.must("run", "--workers", "1").Get("written").Int(); written == 0 || written > left+inFlight {
		t.Errorf("wrote %d with %d left", written, left)
	}
	o.finish()
}

// TestEveryFaultIsSurvived deals each fault once to each kind of request, where the schedules leave that to chance.
func TestEveryFaultIsSurvived(t *testing.T) {
	t.Parallel()
	o := newOperator(openShop(t, testserver.Shared(t), layout{sources: 2}))
	owed := map[string][]fault{
		"bulk":   {dropBefore, dropAfter, reject, badGateway, rejectItems, tooLarge, arriveLate},
		"search": {dropBefore, dropAfter, reject, badGateway, partial, timedOut, expired},
		"block":  {dropBefore, reject, badGateway, dropAfter, arriveLate},
		"swap":   {dropBefore, reject, badGateway, arriveLate, dropAfter},
	}
	o.weather = serially(func(r request) fault {
		kind, possible, _ := possibleFaults(r)
		if len(owed[kind]) == 0 || !slices.Contains(possible, owed[kind][0]) {
			return pass
		}
		next := owed[kind][0]
		owed[kind] = owed[kind][1:]
		return next
	})
	o.must("run")
	o.persist(nil, "cutover")
	o.expectServing(newSide)
	o.audit(newSide)
	for kind, faults := range owed {
		if len(faults) > 0 {
			t.Errorf("no %s request got %q", kind, faults)
		}
	}
}

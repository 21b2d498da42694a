//go:build unix

package faults

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"esctl/internal/dev/testserver"
)

// pause is run from a machine that has no plan.
func (o *operator) pause(expected string) {
	o.t.Helper()
	o.esctl("migrate", "pause", o.target).expect(0, expected)
}

func (o *operator) resume() {
	o.t.Helper()
	o.esctl("migrate", "resume", o.alias).expect(0, `Resumed`)
}

func (o *operator) awaitWaiting() {
	o.t.Helper()
	await(o.t, "the process waits", func() bool { return o.status().Get("waiting").Bool() })
}

func TestAPauseHoldsAFollowerAndOutlastsIt(t *testing.T) {
	o := planned(t)
	o.start("pause").expect(2, `no migration to \S+ is under way`)
	follower := o.follow()
	o.pause(`Paused`)
	o.awaitWaiting()
	written := o.operations(o.target)
	o.start("status").expect(0, `Paused since .* by process \d+`)
	if listed := o.esctl("migrate", "list", "-o", "json").expect(0, ``).json().Get(fmt.Sprintf(`#(target==%q)`, o.target)); !listed.Get("paused.by").Exists() {
		t.Errorf("the list has %s", listed.Raw)
	}
	o.start("cutover").expect(2, `is paused.*esctl migrate resume`)
	follower.kill()
	next := o.start("run")
	await(t, "it has seen the pause", func() bool { return strings.Contains(next.output(), "Paused by") })
	o.awaitWaiting()
	o.awaitWrites()
	if now := o.operations(o.target); now != written {
		t.Errorf("the target took %d writes during the pause", now-written)
	}
	o.elsewhere().start("resume").expect(0, `carries on`)
	next.expect(0, `Paused by.*Resumed.*has caught up`)
	o.finish()
	o.start("pause").expect(2, `nothing to pause`)
}

func TestACutoverWaitsForAPauseOnlyBeforeItsLastSteps(t *testing.T) {
	o := quiet(t, layout{sources: 1})
	o.loseDigests()
	p := o.holdAt(trigger{request: `/_search$`, body: `"sort":"_seq_no"`}, "cutover")
	pausing := o.start("pause")
	await(t, "the journal has the pause", func() bool { return o.status().Get("paused").Exists() })
	seen := make(chan struct{}, 100)
	p.proxy.setEditor(func(r request, answer string) string {
		if strings.HasSuffix(r.path, "/_doc/pause") {
			seen <- struct{}{}
		}
		return answer
	})
	for range 3 { // the first may have been asked too early, and the third shows that the second was heeded
		<-seen
	}
	p.proxy.setEditor(nil)
	p.release(pass)
	o.awaitWaiting()
	pausing.expect(0, `Paused`)
	o.expectServing(oldSide)
	o.resume()
	p.expect(0, `Resumed.*now serves`)

	o.must("rollback")
	p = o.blockedCutover()
	o.pause(`Too late`)
	p.release(pass)
	p.expect(0, `now serves`)
	o.must("rollback") // which no pause holds up
	o.expectServing(oldSide)
}

func TestTheCopyWatchesTheSearchesUnlessItCannotOrMustNot(t *testing.T) {
	t.Parallel()
	s := stockShop(t, testserver.Shared(t), layout{sources: 1})
	s.server.Must(t, "POST", "/"+s.indices[0]+"/_bulk?refresh", strings.Repeat("{\"index\":{}}\n{}\n", 2000))
	o := newOperator(s)
	var readings atomic.Int64
	onReading := func(verdict fault) weather {
		readings.Store(0)
		return func(r request) fault {
			if !strings.HasPrefix(r.path, "/_nodes/stats/indices") {
				return pass
			}
			readings.Add(1)
			return verdict
		}
	}

	o.weather = onReading(pass)
	p := o.holdAt(afterFirstWrite, "run")
	await(t, "searches are seen", func() bool {
		for range 20 {
			o.server.Must(t, "GET", "/"+o.alias+"/_search?q=title:anchor", "")
		}
		return strings.Contains(p.output(), "Going slower")
	})
	p.release(pass)
	p.expect(0, `has caught up`)

	o.weather = onReading(forbid)
	p = o.holdAt(trigger{request: `/_search$`, body: `"sort":"_seq_no"`}, "verify")
	await(t, "it says that it cannot watch", func() bool { return strings.Contains(p.output(), "cannot watch the cluster's searches") })
	p.release(pass)
	p.expect(0, `matches`)
	o.weather = onReading(pass)
	if o.must("cutover", "--full-speed"); readings.Load() > 0 {
		t.Error("the searches were watched at --full-speed")
	}
}

//go:build unix

package faults

import (
	"flag"
	"slices"
	"strings"
	"syscall"
	"testing"

	"esctl/internal/dev/testserver"
)

// These tests put the target on a second real cluster: the plain and the secured server are two.

var restarts = flag.Bool("restarts", false, "also start a server, and restart it under a follower")

// impatient makes a partition outlast esctl's retries.
var impatient = []string{"--patience", "1s"}

const foreignCredentials = "a server got the other's credentials"

// TestSchedulesAcross takes turns in the direction, so that each side is secured in some.
func TestSchedulesAcross(t *testing.T) {
	servers := []testserver.Server{testserver.Shared(t), testserver.Secured(t)}
	runSchedules(t, *schedules/3, func(seed uint64) (near, far testserver.Server) { return servers[seed%7%2], servers[1-seed%7%2] })
}

func (s *shop) expectOwnCredentials() {
	if s.history.events()[foreignCredentials] > 0 {
		s.t.Error(foreignCredentials)
	}
}

// cutFrom is the weather of a partition between esctl and the target's server, or the source's.
func cutFrom(far bool) weather {
	return func(r request) fault {
		if r.far == far {
			return dropBefore
		}
		return pass
	}
}

// partition heals once a few requests have failed.
var partition = mishap{"partition", func(s *schedule, p *process, _ []string) {
	cut, left := cutFrom(s.random.IntN(2) == 0), 6
	p.proxy.setWeather(serially(func(r request) fault {
		if left > 0 && cut(r) != pass {
			left--
			return dropBefore
		}
		return s.weather(r)
	}))
	p.excuses = append(p.excuses, excuse{"the first checks have little patience with a partition", `(lost|closed) the connection`})
	p.release(dropBefore)
	if slices.Contains(p.cmd.Args, "--follow") { // which is about to be stopped, and must then be able to clean up
		p.proxy.setWeather(s.weather)
	}
	s.letEnd(p)
}}

// copiedAcross is a shop without writers, whose copy is complete.
func copiedAcross(t *testing.T) *operator {
	t.Helper()
	o := quiet(t, layout{sources: 1, shards: 1, far: testserver.Secured(t)}, "--shards", "1")
	t.Cleanup(o.expectOwnCredentials)
	return o
}

// cutOverCutAt runs a cut-over, which loses one server with the request that the trigger picks.
func (o *operator) cutOverCutAt(at trigger, far bool) *process {
	o.t.Helper()
	p := o.holdAt(at, "cutover", impatient...)
	p.proxy.setWeather(cutFrom(far))
	p.release(dropBefore)
	return p
}

// withoutTarget runs a command that cannot reach the target's server.
func (o *operator) withoutTarget(args ...string) *process {
	return o.launch(cutFrom(true), nil, append([]string{"migrate"}, args...)...)
}

func TestAPartitionFromTheTargetLeavesTheSourceOpen(t *testing.T) {
	o := copiedAcross(t)
	p := o.holdAt(afterBlock, "cutover", impatient...)
	p.proxy.setWeather(cutFrom(true))
	p.release(pass)
	p.expect(2, `on the target's cluster.*Writes are not blocked`)
	o.expectServing(oldSide)

	// The guard needs only the source too.
	p = o.holdAt(afterBlock, "cutover")
	p.proxy.setWeather(cutFrom(true))
	p.kill()
	o.expectServing(oldSide)

	o.holdAt(afterBlock, "cutover", shortLease...).killWithItsGuard()
	o.withoutTarget("status", o.plan).expect(2, `may be blocked. Lifting the block needs only the source's cluster: esctl migrate unblock `+o.target)
	o.withoutTarget("unblock", o.target).expect(0, `are not blocked`)
	o.expectServing(oldSide)
	o.put("later", product{index: o.indices[0]})
	o.finish()
}

func TestASwapInDoubtKeepsTheSourceBlockedUntilTheTargetAnswers(t *testing.T) {
	o := copiedAcross(t)
	o.cutOverCutAt(beforeSwap, true).expect(2, `WRITES STAY BLOCKED`)
	o.withoutTarget("unblock", o.alias).expect(2, `WRITES STAY BLOCKED`)
	o.expectBlocked(o.indices...)
	o.esctl("migrate", "unblock", o.alias).expect(0, `are not blocked`)
	o.expectServing(oldSide)

	o.cutOverCutAt(afterSwap, true).expect(2, `WRITES STAY BLOCKED`)
	o.put("sold", product{index: o.target})
	o.esctl("migrate", "unblock", o.alias).expect(0, `is serving`)
	o.expectBlocked(o.indices...)
	o.start("cutover", "--after-swap", "echo writers moved").expect(0, `writers moved`)
	o.audit(newSide)
}

func TestAPartitionFromTheSource(t *testing.T) {
	o := copiedAcross(t)
	o.cutOverCutAt(afterBlock, false).expect(2, `WRITES MAY STILL BE BLOCKED`)

	// Once the swap has landed, the writers are moved all the same.
	p := o.holdAt(afterSwap, "cutover", append([]string{"--after-swap", "echo writers moved"}, impatient...)...)
	p.proxy.setWeather(cutFrom(false))
	p.release(pass)
	p.expect(2, `writers moved`)
	o.expectPhase("cut-over")
	o.put("sold", product{index: o.target})

	// A rollback that has not sent its swap lifts its block without the journal.
	p = o.holdAt(afterBlock, "rollback", impatient...)
	p.proxy.setWeather(cutFrom(false))
	p.release(pass)
	p.expect(2, `BLOCKED on \S+ on the target's cluster`)
	o.expectServing(newSide)
	o.must("rollback")
	o.expectBlocked(o.target)
	o.audit(oldSide)
}

func TestALostClusterIsGivenUp(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*operator){
		"in doubt": func(o *operator) { o.cutOverCutAt(beforeSwap, true).expect(2, `--lost-cluster`) },
		"serving": func(o *operator) {
			o.must("cutover")
			o.start("rollback", "--before-block", "false").expect(2, `--before-block command failed`) // which mutes the source's alias
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := copiedAcross(t)
			lose(o)
			uuid := o.far.Must(t, "GET", "/", "").Get("cluster_uuid").Str
			o.withoutTarget("abort", o.plan, "--yes").expect(2, `the target's cluster`)
			o.withoutTarget("abort", o.plan, "--yes", "--lost-cluster", uuid).expect(0, `Aborted`)
			o.expectServing(oldSide)
			o.audit(oldSide)
			o.server.Must(t, "PUT", "/"+o.alias+"/_doc/again", "{}")
		})
	}
}

func TestAStaleCutoverChangesNothingOnEitherCluster(t *testing.T) {
	o := copiedAcross(t)
	for _, at := range []trigger{beforeBlock, beforeSwap} {
		stale := o.freezeAt(at, "cutover")
		o.esctl("migrate", "unblock", o.alias).expect(0, ``)
		stale.wakeInVain()
		stale.expect(2, lostLease)
		o.expectServing(oldSide)
	}
	if made := o.membersOn(o.far, o.alias); len(made) > 0 {
		t.Errorf("the alias leads to %v on the target's cluster", made)
	}
}

func TestTheExampleJobMovesAnIndexToAnotherCluster(t *testing.T) {
	o := copiedAcross(t)
	o.startPod().expect(0, `now serves`)
	o.audit(newSide)
}

// awaitCopy writes a document, and returns once the follower has brought it to the target.
func (o *operator) awaitCopy(id string, follower *process) {
	o.t.Helper()
	o.put(id, product{index: o.indices[0]})
	await(o.t, "the follower copies "+id, func() bool {
		if follower.hasEnded() {
			o.t.Fatalf("the follower exited with %d", follower.wait())
		}
		status, _, _ := o.far.Try("GET", "/"+o.target+"/_doc/"+id, "")
		return status == 200
	})
}

// outlast has the follower give up on a server, and find it again.
func (o *operator) outlast(follower *process, id string, leave, comeBack func()) {
	o.t.Helper()
	const gaveUp = "This run waits"
	before := strings.Count(follower.output(), gaveUp)
	leave()
	await(o.t, "the follower's patience ends", func() bool { return strings.Count(follower.output(), gaveUp) > before || follower.hasEnded() })
	comeBack()
	o.awaitCopy(id, follower)
}

func (o *operator) followImpatiently() *process {
	o.t.Helper()
	follower := o.start("run", slices.Concat([]string{"--follow"}, impatient, shortLease)...)
	await(o.t, "it follows", func() bool { return strings.Contains(follower.output(), "is in step") || follower.hasEnded() })
	return follower
}

func TestAFollowerOutlastsEitherCluster(t *testing.T) {
	if *restarts {
		t.Run("restarts", outlastRestarts)
	}
	o := copiedAcross(t)
	follower := o.followImpatiently()
	for id, far := range map[string]bool{"target": true, "source": false} {
		o.outlast(follower, id, func() { follower.proxy.setWeather(cutFrom(far)) }, func() { follower.proxy.setWeather(calm) })
	}
	follower.signal(syscall.SIGINT)
	follower.wait()
	if strings.Contains(follower.output(), "both sides are read") {
		t.Error("the follower lost its cache")
	}
	o.finish()
}

func outlastRestarts(t *testing.T) {
	own := testserver.Own(t, testserver.Options{})
	for _, servers := range [][2]testserver.Server{{own.Server(), testserver.Shared(t)}, {testserver.Shared(t), own.Server()}} {
		o := newOperator(openShop(t, servers[0], layout{sources: 2, shaky: true, far: servers[1]}))
		follower := o.followImpatiently()
		o.outlast(follower, "after", own.Nodes[0].Kill, func() {
			if err := own.Nodes[0].Start(); err != nil {
				t.Fatal(err)
			}
			if err := own.Wait(); err != nil {
				t.Fatal(err)
			}
		})
		o.finish()
		follower.expect(0, `Another esctl has taken over`)
	}
}

func TestReadersMoveToAnotherClusterFirst(t *testing.T) {
	t.Parallel()
	s := stockShop(t, testserver.Shared(t), layout{sources: 1, far: testserver.Secured(t)})
	read := s.alias + "_read"
	o := newOperator(s, "--read-alias", read)
	follower := o.follow()
	expectReaders := func(indices ...string) {
		t.Helper()
		if got := o.membersOn(o.far, read); !slices.Equal(got, indices) {
			t.Fatalf("the read alias leads to %v, not %v", got, indices)
		}
	}
	o.must("cutover", "--reads")
	expectReaders(o.target)
	o.must("rollback", "--reads")
	expectReaders()
	o.must("cutover", "--reads")
	o.awaitCopy("later", follower)
	o.start("abort").expect(2, `serving the readers`)
	o.finish()
	expectReaders(o.target)
	follower.expect(0, `taken over`)
}

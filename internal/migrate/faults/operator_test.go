//go:build unix

package faults

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/testserver"
)

// shortLease is for a process that the test means to outwait.
var shortLease = []string{"--lease", "2s"}

// operator runs esctl against a shop's indices, from one machine.
type operator struct {
	*shop
	plan    string
	weather weather
}

// newOperator plans to nest the shop's attributes.
func newOperator(s *shop, planFlags ...string) *operator {
	s.t.Helper()
	o := &operator{shop: s, plan: filepath.Join(s.t.TempDir(), "plan.yaml"), weather: calm}
	args := []string{"migrate", "plan", s.alias, "--nest", "attrs", "--to", s.target, "--out", o.plan}
	if s.across() {
		args = append(args, "--accept", "roles:other-cluster")
	} else {
		args = append(args, "--backup", s.backup())
	}
	if s.replicas == 0 {
		args = append(args, "--replicas", "0")
	}
	o.esctl(append(args, planFlags...)...).expect(0, ``)
	return o
}

// planned is a live shop of two indices on the shared server, with a plan.
func planned(t *testing.T) *operator {
	t.Helper()
	t.Parallel()
	return newOperator(openShop(t, testserver.Shared(t), layout{sources: 2}))
}

// quiet is a shop without writers, for a test that makes its own writes. Its copy is complete.
func quiet(t *testing.T, l layout, planFlags ...string) *operator {
	t.Helper()
	t.Parallel()
	o := newOperator(stockShop(t, testserver.Shared(t), l), planFlags...)
	o.must("run")
	return o
}

// elsewhere is an operator on another machine, who has the plan and nothing else.
func (o *operator) elsewhere() *operator {
	o.t.Helper()
	other := &operator{shop: o.shop, plan: filepath.Join(o.t.TempDir(), "plan.yaml"), weather: o.weather}
	plan, err := os.ReadFile(o.plan)
	if err == nil {
		err = os.WriteFile(other.plan, plan, 0o600)
	}
	if err != nil {
		o.t.Fatal(err)
	}
	return other
}

// withCopyOfFolder is an operator who has the plan and its state as they are now.
func (o *operator) withCopyOfFolder() *operator {
	o.t.Helper()
	other := &operator{shop: o.shop, plan: filepath.Join(o.t.TempDir(), "plan.yaml"), weather: o.weather}
	if err := os.CopyFS(filepath.Dir(other.plan), os.DirFS(filepath.Dir(o.plan))); err != nil {
		o.t.Fatal(err)
	}
	return other
}

// copied is planned, with the copy complete.
func copied(t *testing.T) *operator {
	t.Helper()
	o := planned(t)
	o.must("run")
	return o
}

func (o *operator) launch(weather weather, triggers []trigger, args ...string) *process {
	o.t.Helper()
	proxy := newProxy(o.server, o.far, o.history, weather, slices.Clone(triggers))
	return startProcess(o.t, proxy, exec.Command(esctl, args...))
}

// esctl starts any command, free of faults.
func (o *operator) esctl(args ...string) *process { return o.launch(calm, nil, args...) }

// arguments answer every question, and leave a slow machine all the time it needs. Flags override them.
func (o *operator) arguments(verb string, flags []string) []string {
	args := []string{"migrate", verb, o.plan}
	switch verb {
	case "cutover", "rollback":
		args = append(args, "--yes", "--max-block", forever.String())
	case "abort", "cleanup":
		args = append(args, "--yes")
	}
	return append(args, flags...)
}

// start starts a command on the plan.
func (o *operator) start(verb string, flags ...string) *process {
	o.t.Helper()
	return o.launch(o.weather, nil, o.arguments(verb, flags)...)
}

// must runs a command that has no reason to fail, and returns its result.
func (o *operator) must(verb string, flags ...string) gjson.Result {
	o.t.Helper()
	return o.start(verb, append(flags, "-o", "json")...).expect(0, ``).json()
}

// holdAt starts a command, and returns while the proxy holds the request that the trigger picks.
func (o *operator) holdAt(at trigger, verb string, flags ...string) *process {
	o.t.Helper()
	p := o.launch(o.weather, []trigger{at}, o.arguments(verb, flags)...)
	if !p.reaches() {
		p.wait()
		o.t.Fatalf("%s ended before %+v", verb, at)
	}
	return p
}

// persist runs a command until it succeeds or, given triggers, until one of them holds a request. It
// repeats the command only after a failure that the test's own faults explain.
func (o *operator) persist(triggers []trigger, verb string, flags ...string) *process {
	o.t.Helper()
	const mostAttempts = 8
	for range mostAttempts {
		p := o.launch(o.weather, triggers, o.arguments(verb, append(flags, "-o", "json"))...)
		if p.reaches() {
			return p
		}
		if p.wait() == 0 {
			if len(triggers) > 0 {
				o.t.Fatalf("%s ended before %+v", verb, triggers)
			}
			return p
		}
		o.accountFor(p)
	}
	o.t.Fatalf("%s stopped %d times in a row", verb, mostAttempts)
	return nil
}

// accountFor fails the test unless its own faults explain why the process failed. It repairs what a late write did.
func (o *operator) accountFor(p *process) {
	o.t.Helper()
	why := o.history.explain(p)
	if why == unexplained || o.t.Failed() {
		o.t.Fatalf("%s failed, and no fault explains it", p.verb())
	}
	o.t.Logf("That is right, because %s.", why)
	o.history.count(p.verb() + " stopped because " + string(why))
	if why == lateWrite {
		o.persist(nil, "run")
	}
}

func (o *operator) status() gjson.Result {
	o.t.Helper()
	p := o.esctl("migrate", "status", o.plan, "--sample", "0", "-o", "json")
	if p.wait() == 1 {
		return p.expect(1, `"readers_stale": true`).json()
	}
	return p.expect(0, ``).json()
}

// follow starts run --follow, and returns once it is in step.
func (o *operator) follow() *process {
	o.t.Helper()
	p := o.start("run", "--follow")
	await(o.t, "it follows", func() bool {
		if p.hasEnded() {
			o.t.Fatalf("the follower exited with %d", p.wait())
		}
		// Not by status, to which a killed follower's lease looks alive once this one has locked the folder.
		return strings.Contains(p.output(), "is in step, and new writes are being copied")
	})
	return p
}

// finish cuts over, and checks that the target takes writes and holds exactly what was written.
func (o *operator) finish() {
	o.t.Helper()
	o.must("cutover")
	o.expectServing(newSide)
	o.audit(newSide)
}

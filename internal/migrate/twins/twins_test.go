package twins

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"esctl/internal/dev/binary"
	"esctl/internal/dev/testserver"
)

var (
	cases     = flag.Int("cases", 12, "how many random indices to migrate")
	firstSeed = flag.Int("first-seed", 1, "the seed of the first case")
)

func TestAMigratedIndexBehavesAsItsTwin(t *testing.T) {
	server := testserver.Shared(t)
	esctl, host := binary.Build(t), host{server.Release(t), server.Modules(t)}
	var refused atomic.Int64
	t.Run("seed", func(t *testing.T) {
		for seed := *firstSeed; seed < *firstSeed+*cases; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				s, prefix := generate(seed, host), server.Prefix(t)
				t.Log(s)
				m := migration{t: t, esctl: esctl, dir: t.TempDir(), subject: s}
				m.migrated, m.twin = &side{t: t, server: server, name: prefix + "a"}, &side{t: t, server: server, name: prefix + "b"}
				if m.run() {
					m.compare()
				} else {
					refused.Add(1)
				}
			})
		}
	})
	t.Logf("%d of %d cases were refused by name", refused.Load(), *cases)
	// A few cases say little about the share.
	if most := max((*cases-1)/10, 3); refused.Load() > int64(most) {
		t.Errorf("over %d were refused", most)
	}
}

// migration is one case.
type migration struct {
	t              *testing.T
	esctl, dir     string
	migrated, twin *side
	*subject
}

// run is false if esctl refused.
func (m *migration) run() bool {
	m.both(m.setUp())
	plan := slices.Concat([]string{"plan", own, "--to", m.target, "--shards", fmt.Sprint(m.targetShards)}, m.flags)
	for _, alias := range m.writeAliases { // nobody searches through these
		plan = append(plan, "--accept", "alias:"+alias)
	}
	if !m.step(plan...) || !m.step("run", "plan.yaml") {
		return false
	}
	if m.both(m.midRun); m.follows && !m.step("run", "plan.yaml") {
		return false
	}
	// Searches are rewritten from the plan, which must learn of a new multi-field.
	if m.both(m.writes); m.nests && !m.lacks("mid-run attribute") && !m.step("update-fields", "plan.yaml") {
		return false
	}
	if !m.step("cutover", "plan.yaml", "--yes", "--max-block", "2m") {
		return false
	}
	m.migrated.adopt(m.dir, m.command)
	return true
}

func (m *migration) both(requests []request) {
	for _, s := range []*side{m.migrated, m.twin} {
		for _, r := range requests {
			s.must(r)
		}
	}
}

func (m *migration) command(stdin string, args ...string) (stdout, stderr string, code int) {
	cmd := exec.CommandContext(m.t.Context(), m.esctl, "migrate")
	for _, arg := range args {
		cmd.Args = append(cmd.Args, m.migrated.named(arg))
	}
	var out, errs bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = m.dir, strings.NewReader(stdin), &out, &errs
	cmd.Env = append(m.migrated.server.Env(), "HOME="+m.dir, "GORACE="+os.Getenv("GORACE")+" atexit_sleep_ms=0")
	if err := cmd.Run(); cmd.ProcessState == nil {
		m.t.Fatal(err)
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// step fails the test if esctl stops for a reason that the case did not give it.
func (m *migration) step(args ...string) bool {
	_, said, code := m.command("", args...)
	if code == 0 || code == 1 && args[0] == "plan" { // what the plan lists stops a later step
		return true
	}
	_, refusal, _ := strings.Cut(said, "esctl: ")
	refusal = strings.ReplaceAll(refusal, m.migrated.name, own)
	if code != 2 || !slices.ContainsFunc(m.causes, func(cause string) bool { return strings.Contains(refusal, cause) }) {
		m.t.Fatalf("%s exits %d, and names none of %q:\n%s", args[0], code, m.causes, said)
	}
	m.t.Logf("%s refuses: %s", args[0], refusal)
	m.migrated.must(request{"DELETE", "/" + m.writeIndex() + "/_doc/" + m.latestID() + m.routing(0), ""}) // writes are not left blocked
	return false
}

package moves

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/binary"
	"esctl/internal/dev/testserver"
)

var otherFlag = flag.String("other", "", "the second server: a version to start, or the URL of a disposable one (default 8.19, beside OpenSearch 2)")

// The tests share one extra server and one build, as those cost more than all else.
func TestMoves(t *testing.T) {
	shared := testserver.Shared(t)
	other := testserver.Server{URL: *otherFlag}
	switch release := shared.Release(t); {
	case strings.HasPrefix(*otherFlag, "http"):
	case *otherFlag != "":
		other = testserver.Own(t, testserver.Options{Release: testserver.ReleaseOf(*otherFlag)}).Server()
	case release.Engine == testserver.OpenSearch && release.AtLeast("2") && !release.AtLeast("3"):
		other = testserver.Own(t, testserver.Options{Release: testserver.ReleaseOf("8.19")}).Server()
	default:
		t.Skip("runs beside OpenSearch 2, or with -other")
	}
	esctl := binary.Build(t)
	for name, ends := range map[string][2]testserver.Server{"there": {shared, other}, "back": {other, shared}} {
		for story, test := range map[string]func(move){"live": move.underLiveWrites, "refusals": move.refusals} {
			t.Run(name+"/"+story, func(t *testing.T) { test(newMove(t, esctl, ends[0], ends[1])) })
		}
	}
}

// move is one migration between two servers.
type move struct {
	*testing.T
	from, to          testserver.Server
	esctl, dir, alias string
}

func newMove(t *testing.T, esctl string, from, to testserver.Server) move {
	m := move{T: t, from: from, to: to, esctl: esctl, dir: t.TempDir(), alias: from.Prefix(t)}
	t.Cleanup(func() { to.Remove(m.alias) })
	return m
}

// named puts the test's own prefix in place of $P.
func (m move) named(text string) string { return strings.ReplaceAll(text, "$P", m.alias) }

func (m move) send(s testserver.Server, method, path, body string) gjson.Result {
	m.Helper()
	return s.Must(m.T, method, m.named(path), m.named(body))
}

func (m move) write(name, text string) {
	m.Helper()
	path := filepath.Join(m.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(m.named(text)), 0o644)); err != nil {
		m.Fatal(err)
	}
}

// migrate runs a command that must exit with a code, and returns what it printed.
func (m move) migrate(exit int, arguments string) (stdout, stderr string) {
	m.Helper()
	command := exec.Command(m.esctl, append([]string{"migrate"}, strings.Fields(m.named(arguments))...)...)
	command.Dir, command.Env = m.dir, slices.Concat(os.Environ(), m.from.Env())
	for _, variable := range m.to.Env() {
		command.Env = append(command.Env, strings.Replace(variable, "ESCTL_", "ESCTL_TO_", 1))
	}
	var out, notes strings.Builder
	command.Stdout, command.Stderr = &out, &notes
	if err := command.Run(); command.ProcessState.ExitCode() != exit {
		m.Fatalf("esctl migrate %s: %v, want exit %d\n%s\n%s", arguments, err, exit, &out, &notes)
	}
	return out.String(), notes.String()
}

// plan makes plan.yaml, which must stop at exactly these differences.
func (m move) plan(exit int, flags string, stops ...string) gjson.Result {
	m.Helper()
	stdout, _ := m.migrate(exit, "plan $P --to $P-new --no-nest --shards 1 --replicas 0 -o json "+flags)
	differences := gjson.Get(stdout, "differences")
	var found []string
	for _, name := range differences.Get(`#(fate=="stops")#.name`).Array() {
		found = append(found, name.Str)
	}
	if slices.Sort(found); strings.Join(found, " ") != m.named(strings.Join(slices.Sorted(slices.Values(stops)), " ")) {
		m.Fatalf("the plan stops at %q, want %q\n%s", found, stops, differences.Raw)
	}
	return differences
}

// stopsAt runs a command that must refuse, and name a difference.
func (m move) stopsAt(arguments, name string) {
	m.Helper()
	if _, stderr := m.migrate(2, arguments); !strings.Contains(stderr, "\n  "+m.named(name)+"\n") {
		m.Fatalf("esctl migrate %s does not stop at %s:\n%s", arguments, name, stderr)
	}
}

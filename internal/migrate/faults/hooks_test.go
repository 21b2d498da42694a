//go:build unix

package faults

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// logbook is a file to which hooks add a line.
type logbook struct {
	t    *testing.T
	path string
}

func newLogbook(t *testing.T) logbook { return logbook{t, filepath.Join(t.TempDir(), "log")} }

func (l logbook) add(text string) string { return `echo "` + text + `" >> '` + l.path + `'` }

func (l logbook) text() string {
	text, _ := os.ReadFile(l.path) // there may be none yet
	return strings.TrimSpace(string(text))
}

func (l logbook) expect(lines ...string) {
	l.t.Helper()
	if got, want := l.text(), strings.Join(lines, "\n"); got != want {
		l.t.Fatalf("the hooks wrote\n%s\nand not\n%s", got, want)
	}
}

func (l logbook) hooks() []string {
	line := l.add("$ESCTL_MIGRATION_COMMAND $ESCTL_HOOK")
	return []string{"--before-block", line, "--after-swap", line}
}

func TestHooksRunOnEitherSideOfTheBlock(t *testing.T) {
	o, log := quiet(t, layout{sources: 1}), newLogbook(t)
	var ran []string
	for _, verb := range []string{"cutover", "rollback"} {
		p := o.holdAt(beforeBlock, verb, log.hooks()...)
		log.expect(append(ran, verb+" before-block")...)
		p.release(pass)
		p.expect(0, ``)
		ran = append(ran, verb+" before-block", verb+" after-swap")
		o.start(verb, log.hooks()...).expect(0, `--after-swap command is not run`)
		log.expect(ran...)
	}
}

func TestAHookGetsNamesAsVariablesAndWritesToStderr(t *testing.T) {
	o := quiet(t, layout{sources: 1})
	awkward := filepath.Join(filepath.Dir(o.plan), `$(exit 1); 'a plan'.yaml`)
	if err := os.Rename(o.plan, awkward); err != nil {
		t.Fatal(err)
	}
	o.plan = awkward
	show := `echo "[$ESCTL_MIGRATION_SOURCE $ESCTL_MIGRATION_ALIAS $ESCTL_MIGRATION_TARGET $ESCTL_MIGRATION_PLAN $(cat)]"`
	p := o.start("cutover", "--after-swap", show, "-o", "json").expect(0, ``)
	if want := "[" + strings.Join([]string{o.alias, o.alias, o.target, o.plan, ""}, " ") + "]"; !strings.Contains(p.stderr.String(), want) || p.json().Get("alias").Str != o.alias {
		t.Errorf("want %s on stderr, and only the result on stdout", want)
	}
}

func TestAFirstHookThatFailsOrHangsStopsTheCutover(t *testing.T) {
	o, log := quiet(t, layout{sources: 1}), newLogbook(t)
	o.start("cutover", "--before-block", "exit 3", "--after-swap", log.add("after")).
		expect(2, `undo by hand what --before-block did.*--before-block command failed: exit status 3 Writes are not blocked`)
	log.expect()
	o.start("cutover", "--before-block", "sleep 600", "--hook-timeout", "10ms").expect(2, `stopped after --hook-timeout`)

	// The lease is kept and writes are copied while it runs, and Ctrl-C ends its children too.
	p := o.start("cutover", "--before-block", `sleep 600 & `+log.add("started")+`; wait`)
	await(t, "the hook runs", func() bool { return log.text() != "" })
	o.elsewhere().start("run").expect(2, `another esctl is working`)
	o.put("meanwhile", product{index: o.indices[0]})
	await(t, "the write is copied", func() bool {
		_, err := o.server.Do("GET", "/"+o.target+"/_doc/meanwhile", "")
		return err == nil
	})
	p.signal(syscall.SIGINT)
	p.expect(2, `undo by hand what --before-block did.*interrupted`) // which waits for every process that shares its output
	o.expectServing(oldSide)
}

func TestASecondHookThatNeverSucceededIsRunByTheNextTry(t *testing.T) {
	o, log := quiet(t, layout{sources: 1}), newLogbook(t)
	o.holdAt(afterSwap, "cutover", append(log.hooks(), shortLease...)...).killWithItsGuard()
	log.expect("cutover before-block")
	o = o.elsewhere()
	o.start("status", "--sample", "0").expect(0, `--after-swap command has not succeeded`)
	o.start("cutover", "--after-swap", "exit 4").expect(2, `aliases have moved, and stay so.*exit status 4.*already been cut over`)
	for range 2 {
		o.must("cutover", log.hooks()...)
		log.expect("cutover before-block", "cutover after-swap")
	}
	if o.status().Get("after_swap_due").Bool() {
		t.Error("the hook is still due")
	}
	o.expectServing(newSide)
}

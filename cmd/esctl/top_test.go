package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"esctl/internal/render"
)

// terminal is a program that runs in a tmux of its own.
type terminal struct {
	t      testing.TB
	socket string
	env    []string
}

func openTerminal(t testing.TB, env []string, columns, rows int, command string) terminal {
	dir, err := os.MkdirTemp("", "tmux") // the test's own folder has too long a name for a socket
	if err != nil {
		t.Fatal(err)
	}
	term := terminal{t, filepath.Join(dir, "socket"), append(os.Environ(), env...)}
	term.tmux("-f", os.DevNull, "new-session", "-d", "-x", strconv.Itoa(columns), "-y", strconv.Itoa(rows), "sh", "-c", "trap : INT; "+command+`; echo "exit $?"; read line`)
	t.Cleanup(func() {
		term.tmux("kill-server")
		os.RemoveAll(dir)
	})
	return term
}

func (term terminal) tmux(args ...string) string {
	term.t.Helper()
	command := exec.Command("tmux", append([]string{"-u", "-S", term.socket}, args...)...)
	command.Env = term.env
	output, err := command.CombinedOutput()
	if err != nil {
		term.t.Fatalf("tmux %v: %v %s", args, err, output)
	}
	return string(output)
}

func (term terminal) press(keys ...string) { term.tmux(append([]string{"send-keys"}, keys...)...) }

// await returns the screen once it matches pattern, in which a dot also matches the end of a line.
func (term terminal) await(pattern string) (screen string) {
	term.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if screen = term.tmux("capture-pane", "-p"); regexp.MustCompile("(?s)" + pattern).MatchString(screen) {
			return screen
		}
	}
	term.t.Fatalf("the screen never showed %s:\n%s", pattern, screen)
	return ""
}

func testTop(t *testing.T, c busyCluster) {
	running := func() gjson.Result {
		return c.Must(t, "GET", "/_tasks?actions=indices:data/read/search&group_by=none", "").Get("tasks.0")
	}
	const overview = `\A\S+ is (green|yellow): .*NODE +CPU +HISTORY.*SHARE +RUNNING.*> 100%[^\n]+range\(a\) aggs\(terms\(k.*q quit\s*\z`
	for _, columns := range []int{80, 160} {
		term := openTerminal(t, c.Env(), columns, 24, "esctl top --interval 2s")
		term.await(`No search was running`)
		statuses := make(chan int, 1)
		go func() {
			status, _, _ := c.search(t.Context(), "shop", "reports", costly("a", busyDocs, 6))
			statuses <- status
		}()
		screen := term.await(overview)
		t.Logf("at %d columns:\n%s", columns, screen)
		if regexp.MustCompile(`(SHAPE|FINDING|REJECTED)\n\n`).MatchString(screen) {
			t.Errorf("a table is wider than the screen:\n%s", screen)
		}
		if strings.Contains(screen, "reports") != (columns == 160) || strings.Count(screen, "\n") != 24 {
			t.Errorf("only a wide screen has room for the caller:\n%s", screen)
		}
		for line := range strings.Lines(screen) {
			if strings.Contains(line, "range(a)") && render.Width(line) < min(columns, 100) {
				t.Errorf("the shape is cut before the edge of the screen:\n%s", screen)
			}
		}

		task := running()
		id := fmt.Sprintf("%s:%d", task.Get("node").Str, task.Get("id").Int())
		term.press("Enter")
		t.Log(term.await(`\AShape [0-9a-f]{8}.*sent\s+by\s+reports.*> ` + id + `.*aggregation-without-size-0`))
		term.press("End")
		term.await(`\n  \}\n[^\n]*q quit`) // the end of the example
		term.press("c")
		term.await(`Cancel ` + id + `, running for .*\[y/N\]`)
		term.press("Enter")
		term.await(`Nothing was cancelled`)
		if after := running(); after.Get("id").Int() != task.Get("id").Int() || after.Get("cancelled").Bool() {
			t.Fatalf("the search was cancelled without a yes: %s", after)
		}
		if columns == 80 {
			report := gjson.Parse(c.esctl(t, 0, "top", "--interval", "2s", "--fail-on", "never", "-o", "json"))
			if got := report.Get(`shapes.0.[searches.0.id,callers.0,indices.0,share,example.size].@ugly`).Raw; got != `["`+id+`","reports","shop",1,1]` {
				t.Errorf("got %s from %s", got, report)
			}
		}
		term.press("c", "y")
		term.await(`Told ` + id + ` to stop`)
		if status := <-statuses; status == http.StatusOK {
			t.Error("the search ran to its end")
		}
		term.press("r")
		term.await(`SHARE is the`)
		term.press("q")
		term.await(`\Aexit 0\s*\z`)
	}
}

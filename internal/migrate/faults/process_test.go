//go:build unix

package faults

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

const killed = -1 // the exit code of a process that a signal ended

// process is one run of esctl, behind a proxy of its own.
type process struct {
	t       *testing.T
	cmd     *exec.Cmd
	proxy   *proxy
	held    *heldRequest
	started time.Time
	excuses []excuse

	stdout, stderr transcript
	raceReports    string        // a pattern for their files
	ended          chan struct{} // closed once the process and its guard are both gone
	examined       sync.Once
}

// transcript is a process's output, which can be read while it runs.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func startProcess(t *testing.T, proxy *proxy, cmd *exec.Cmd) *process {
	t.Helper()
	races := filepath.Join(t.TempDir(), "race")
	p := &process{t: t, cmd: cmd, proxy: proxy, started: time.Now(), raceReports: races + ".*", ended: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	// Races are reported to files, because the guard has no output and a killed process has no exit code.
	p.cmd.Env = slices.Concat(os.Environ(), cmd.Env, proxy.env(t), []string{`GORACE=atexit_sleep_ms=0 log_path="` + races + `"`})

	// The guard inherits this pipe, so it ends only when both processes have.
	lifeline, inherited, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer inherited.Close()
	p.cmd.ExtraFiles = []*os.File{inherited}
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.ended)
		defer lifeline.Close()
		_ = p.cmd.Wait() // the exit code says more
		_, _ = io.Copy(io.Discard, lifeline)
	}()
	t.Cleanup(p.stop)
	return p
}

// stop ends whatever a test has left running.
func (p *process) stop() {
	p.proxy.cutOff()
	p.proxy.resume()
	_ = p.cmd.Process.Kill() // it has usually ended
	<-p.ended
	if p.held != nil || p.reaches() {
		p.release(dropBefore)
	}
	p.wait()
}

// reaches waits until a trigger holds a request, and reports false if the process ends first.
func (p *process) reaches() bool {
	p.t.Helper()
	select {
	case p.held = <-p.proxy.held:
	case <-p.ended:
		if len(p.proxy.held) > 0 {
			p.held = <-p.proxy.held
		}
	case <-time.After(forever):
		p.t.Fatalf("%v neither reached its trigger nor ended", p.cmd.Args[1:])
	}
	return p.held != nil
}

// release lets the held request go on, or drops it. It returns the server's answer, if there is one.
func (p *process) release(verdict fault) reply {
	held := p.held
	p.held = nil
	held.verdict <- verdict
	return <-held.answered
}

func (p *process) signal(signal syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatalf("the signal did not land: %v", err)
	}
}

// kill is kill -9. Its guard lives on, and has finished when this returns.
func (p *process) kill() {
	p.t.Helper()
	p.signal(syscall.SIGKILL)
	if p.held != nil {
		p.release(pass)
	}
	p.expect(killed, ``)
}

// killWithItsGuard is the death of the whole machine, after which nothing cleans up.
func (p *process) killWithItsGuard() {
	p.t.Helper()
	p.proxy.cutOff()
	p.kill()
}

// wake ends a stall. The held request goes first, and its answer is returned.
func (p *process) wake() reply {
	answer := p.release(pass)
	p.proxy.resume()
	return answer
}

var crashed = regexp.MustCompile(`(?m)^(panic: |fatal error: |goroutine \d+ \[)`)

// wait returns the exit code once the process and its guard have ended. Unless a request is still
// held, all that they sent has landed by then. A panic or a race fails the test.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(forever):
		_ = p.cmd.Process.Signal(syscall.SIGQUIT) // prints where it hangs
		p.t.Fatalf("%v did not end", p.cmd.Args[1:])
	}
	if p.held == nil && len(p.proxy.held) == 0 {
		p.proxy.close()
	}
	p.examined.Do(func() {
		p.t.Logf("%v exited with %d after %.1f s:\n%s%s", p.cmd.Args[1:], p.exitCode(), time.Since(p.started).Seconds(), &p.stderr, &p.stdout)
		if crashed.MatchString(p.stderr.String()) {
			p.t.Error("esctl crashed")
		}
		reports, _ := filepath.Glob(p.raceReports)
		for _, path := range reports {
			report, _ := os.ReadFile(path)
			p.t.Errorf("esctl has a data race:\n%s", report)
		}
	})
	return p.exitCode()
}

// expect waits for the process, and checks its exit code and that its output matches the pattern.
func (p *process) expect(exit int, pattern string) *process {
	p.t.Helper()
	if p.wait() != exit || !regexp.MustCompile(pattern).MatchString(p.output()) {
		p.t.Fatalf("%v: want exit code %d and output like %q", p.cmd.Args[1:3], exit, pattern)
	}
	return p
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) verb() string { return p.cmd.Args[2] }

func (p *process) exitCode() int { return p.cmd.ProcessState.ExitCode() }

// output is the notes and then the result, with lines unwrapped so that a pattern need not know the width.
func (p *process) output() string {
	return string(bytes.Join(bytes.Fields([]byte(p.stderr.String()+" "+p.stdout.String())), []byte(" ")))
}

func (p *process) json() gjson.Result { return gjson.Parse(p.stdout.String()) }

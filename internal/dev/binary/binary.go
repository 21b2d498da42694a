// Package binary builds esctl and runs it as users do, for tests that kill it and benchmarks that time it.
package binary

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Build compiles esctl into a folder that is deleted when the test ends.
func Build(t testing.TB) string {
	t.Helper()
	path, err := BuildInto(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// BuildInto compiles esctl into dir and returns its path. It has the race detector if the tests do.
func BuildInto(dir string) (string, error) {
	path := filepath.Join(dir, "esctl")
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", fmt.Sprintf("-race=%t", Race), "-o", path, "esctl/cmd/esctl").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building esctl: %w\n%s", err, output)
	}
	return path, nil
}

// Run is how a finished process went.
type Run struct {
	Stdout, Stderr string
	Exit           int
	Elapsed        time.Duration
	CPU            time.Duration
	PeakMB         float64 // resident memory
}

// Measure runs a program to its end. The test fails if it exits with more than 1.
func Measure(t testing.TB, program string, args ...string) Run {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.Command(program, args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	started := time.Now()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	peak := watchMemory(command.Process.Pid)
	_ = command.Wait() // the exit code says more
	run := Run{Elapsed: time.Since(started), CPU: command.ProcessState.UserTime() + command.ProcessState.SystemTime(), Exit: command.ProcessState.ExitCode()}
	run.Stdout, run.Stderr, run.PeakMB = stdout.String(), stderr.String(), peak()
	if run.Exit != 0 && run.Exit != 1 {
		t.Fatalf("%v exited with %d:\n%s", args, run.Exit, run.Stderr)
	}
	return run
}

//go:build unix

package faults

import (
	"fmt"
	"os"
	"testing"
	"time"

	"esctl/internal/dev/binary"
)

// esctl is the path of the binary under test.
var esctl string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "esctl-faults-")
	if err == nil {
		esctl, err = binary.BuildInto(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

// forever is how long a test waits for what must happen. It only turns a hang into a failure.
const forever = 3 * time.Minute

// await polls for a state that nothing announces.
func await(t *testing.T, what string, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(forever); !reached(); time.Sleep(10 * time.Millisecond) {
		if t.Failed() || time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

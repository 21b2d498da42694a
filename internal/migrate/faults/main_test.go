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

// pace spaces out the turns of a loop. It rests longer after a slow turn, so that a test's own load
// leaves a busy machine room for esctl. No result depends on it.
type pace struct {
	shortest time.Duration
	woke     time.Time
}

func newPace(shortest time.Duration) *pace { return &pace{shortest, time.Now()} }

func (p *pace) rest() {
	time.Sleep(max(p.shortest, min(2*time.Since(p.woke), 300*time.Millisecond)))
	p.woke = time.Now()
}

// await polls for a state that nothing announces.
func await(t *testing.T, what string, reached func() bool) {
	t.Helper()
	pace := newPace(10 * time.Millisecond)
	for deadline := time.Now().Add(forever); !reached(); pace.rest() {
		if t.Failed() || time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

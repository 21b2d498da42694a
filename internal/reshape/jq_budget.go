package reshape

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/metrics"
	"time"

	"esctl/internal/words"
)

// What a program may take for one document. Steps are counted, so that the same documents are refused on a
// busy machine as on a quiet one. Time and memory are watched only for programs whose single steps are large.
const (
	jqSteps        = 2_000_000
	jqStepsPerByte = 200
	jqTime         = 10 * time.Second
	jqOutputBytes  = 1 << 20
	jqGrowth       = 10
	jqMemory       = 256 << 20
	jqMemoryGrowth = 100
)

// ErrJQLimit is why a document is refused when the program takes too long over it, or makes too much of it.
var ErrJQLimit = errors.New("the jq program exceeds its limit")

// jqBudget ends a run that exceeds a limit. gojq asks its context whether it is done before each step.
type jqBudget struct {
	context.Context
	cancel context.CancelCauseFunc
	steps  int   // that are left
	memory int64 // by which the heap may grow

	started   time.Time
	looked    time.Duration // when the heap was last read
	leastHeap int64
}

func newJQBudget(documentBytes int) *jqBudget {
	b := &jqBudget{
		steps: jqSteps + jqStepsPerByte*documentBytes, memory: jqMemory + jqMemoryGrowth*int64(documentBytes),
		started: time.Now(), leastHeap: math.MaxInt64,
	}
	b.Context, b.cancel = context.WithCancelCause(context.Background())
	return b
}

func (b *jqBudget) Done() <-chan struct{} {
	const stepsPerLook = 8 // about what it takes to double a value
	if b.steps--; b.steps == 0 {
		b.cancel(fmt.Errorf("%w of steps, and may never end", ErrJQLimit))
	} else if b.steps%stepsPerLook == 0 {
		b.look()
	}
	return b.Context.Done()
}

// look reads the heap once a millisecond, which is longer than most runs take. The heap is the whole process's,
// but nothing else grows it that much during one document.
func (b *jqBudget) look() {
	elapsed := time.Since(b.started)
	if elapsed-b.looked < time.Millisecond {
		return
	}
	heap := heapBytes()
	b.looked, b.leastHeap = elapsed, min(b.leastHeap, heap)
	if heap-b.leastHeap > b.memory {
		b.cancel(fmt.Errorf("%w of %s of memory for this document", ErrJQLimit, words.Bytes(b.memory)))
	} else if elapsed > jqTime {
		b.cancel(fmt.Errorf("%w of %s for a document", ErrJQLimit, jqTime))
	}
}

func heapBytes() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64()) //nolint:gosec // no heap has 2^63 bytes
}

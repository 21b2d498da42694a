package pace

import (
	"context"
	"math"
	"sync"
	"time"
)

// longestRest bounds the rest after a request that took long because it was retried.
const longestRest = 10 * time.Second

var unlimited = math.Inf(1)

// gate admits the requests that cost the cluster much: reads of documents, and bulks.
type gate struct {
	mu      sync.Mutex
	changed chan struct{} // closed, if anyone waits, when they may be able to go on

	paused, committed bool
	running           int

	// level is how many yielding requests may run at once. Below 1, it is the share of the time for which one does.
	level     float64
	yielding  int
	restUntil time.Time
	worked    bool // a yielding request has run since the last look
}

type yieldingKey struct{}

func (g *gate) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if change(); g.changed != nil {
		close(g.changed)
		g.changed = nil
	}
}

// await calls take, under the lock, until it succeeds. If it does not, it may say when to try again at the latest.
func (g *gate) await(ctx context.Context, take func() (taken bool, after time.Duration)) error {
	for {
		g.mu.Lock()
		taken, after := take()
		if !taken && g.changed == nil {
			g.changed = make(chan struct{})
		}
		changed := g.changed
		g.mu.Unlock()
		if taken {
			return nil
		}
		var rested <-chan time.Time
		if after > 0 {
			rested = time.After(after)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
		case <-rested:
		}
	}
}

func (g *gate) enter(yields bool) (entered bool, after time.Duration) {
	if g.paused {
		return false, 0
	}
	if yields {
		if g.level == 0 || float64(g.yielding+1) > max(1, g.level) {
			return false, 0
		}
		if rest := time.Until(g.restUntil); rest > 0 && g.level < 1 {
			return false, rest
		}
		g.yielding, g.worked = g.yielding+1, true
	}
	g.running++
	return true, 0
}

func (g *gate) leave(yields bool, took time.Duration) {
	if g.running--; !yields {
		return
	}
	if g.yielding--; g.level > 0 && g.level < 1 {
		g.restUntil = time.Now().Add(min(time.Duration(float64(took)*(1/g.level-1)), longestRest))
	}
}

// Turn makes a costly request once the migration is not paused and, for work that yields, the cluster's searches allow.
func (p *Pace) Turn(ctx context.Context, request func()) error {
	g, yields := &p.gate, ctx.Value(yieldingKey{}) != nil
	if err := g.await(ctx, func() (bool, time.Duration) { return g.enter(yields) }); err != nil {
		return err
	}
	started := time.Now()
	request()
	g.update(func() { g.leave(yields, time.Since(started)) })
	return nil
}

// SetPaused holds costly requests back, or lets them go on. It reports whether they are held back, which after
// Commit they never are, and whether those that were under way have ended too.
func (p *Pace) SetPaused(wanted bool) (paused, still bool) {
	g := &p.gate
	g.update(func() {
		g.paused = wanted && !g.committed
		paused, still = g.paused, g.paused && g.running == 0
	})
	return paused, still
}

// AwaitResume returns once the migration is not paused.
func (p *Pace) AwaitResume(ctx context.Context) error {
	return p.gate.await(ctx, func() (bool, time.Duration) { return !p.gate.paused, 0 })
}

// Commit is AwaitResume, after which no pause is heeded any more. It comes before anything that keeps writers waiting.
func (p *Pace) Commit(ctx context.Context) error {
	return p.gate.await(ctx, func() (bool, time.Duration) {
		p.gate.committed = !p.gate.paused
		return p.gate.committed, 0
	})
}

// Package pace keeps a migration from adding to a cluster's troubles.
package pace

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"esctl/internal/cluster"
)

const (
	maxPageDocs  = 5000
	calmInterval = 2 * time.Second // without a rejection, before a worker returns
	noteInterval = 5 * time.Second
)

// Reporter hears how the work is going.
type Reporter interface {
	Advance(stage string, done, total int64)
	Note(format string, args ...any)
}

// Pace says how hard to work, and hears how that goes. It is safe for concurrent use.
type Pace struct {
	Reporter
	Workers  int         // at most
	PageDocs int         // at most
	Urgent   atomic.Bool // writers are blocked, so nothing waits
	Retried  atomic.Bool // a request was given up on, and may yet arrive

	limiter *rate.Limiter
	gate    gate

	mu       sync.Mutex
	reduced  int // workers allowed at the last rejection
	rejected time.Time
	noted    time.Time
}

// New allows that many workers, and maxRate documents a second unless that is 0.
func New(workers, maxRate int, report Reporter) *Pace {
	p := &Pace{Reporter: report, Workers: workers, reduced: workers, PageDocs: maxPageDocs}
	p.gate.level = unlimited
	if maxRate > 0 {
		p.PageDocs = min(max(maxRate/4, 1), maxPageDocs)
		p.limiter = rate.NewLimiter(rate.Limit(maxRate), p.PageDocs)
	}
	return p
}

// Admit waits until docs more documents fit the rate.
func (p *Pace) Admit(ctx context.Context, docs int) error {
	for ; docs > 0 && p.limiter != nil && !p.Urgent.Load(); docs -= p.PageDocs {
		if err := p.limiter.WaitN(ctx, min(docs, p.PageDocs)); err != nil {
			return err
		}
	}
	return nil
}

// Writers is how many may write now: halved by each rejection, and one more for each calm interval.
func (p *Pace) Writers() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.writersAt(time.Now())
}

func (p *Pace) writersAt(now time.Time) int {
	return int(min(int64(p.Workers), int64(p.reduced)+int64(now.Sub(p.rejected)/calmInterval)))
}

// NoteFailure hears of a request that is about to be tried again.
func (p *Pace) NoteFailure(err error) {
	p.Retried.Store(true)
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if cluster.IsOverloaded(err) {
		p.reduced, p.rejected = max(1, p.writersAt(now)/2), now
	}
	if now.Sub(p.noted) < noteInterval {
		return
	}
	p.noted = now
	if cluster.IsOverloaded(err) {
		p.Note("The cluster is rejecting work; backing off to %d of %d workers.", p.reduced, p.Workers)
	} else {
		p.Note("Retrying: %v", err)
	}
}

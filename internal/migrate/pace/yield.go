package pace

import (
	"context"
	"sync"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/parallel"
	"esctl/internal/stored"
)

const (
	firstSample    = 150 * time.Millisecond
	sampleInterval = 500 * time.Millisecond
	readingTimeout = 5 * time.Second
	slowedInterval = time.Minute // between notes
)

// Meter reads the cluster's counters.
type Meter func(context.Context) (stored.SearchLoad, error)

// Yield runs work, whose costly requests give way to the cluster's searches. It never waits for a reading: until
// the first shows that nobody searches, it makes one request at a time.
func (p *Pace) Yield(ctx context.Context, meter Meter, work func(context.Context) error) error {
	watching, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop()
	p.setLevel(1)
	watcher.Go(func() {
		if err := p.govern(watching, meter); watching.Err() == nil {
			p.Note("esctl cannot watch the cluster's searches, so it will not slow down for them; --max-rate still limits it: %v", err)
		}
		p.setLevel(unlimited)
	})
	return work(context.WithValue(ctx, yieldingKey{}, true))
}

// Promptly is for requests that must not give way, amid work that does.
func Promptly(ctx context.Context) context.Context { return context.WithValue(ctx, yieldingKey{}, nil) }

func (p *Pace) setLevel(level float64) { p.gate.update(func() { p.gate.level = level }) }

func (p *Pace) hasWorked() (worked bool) {
	g := &p.gate
	g.update(func() { worked, g.worked = g.worked, g.yielding > 0 })
	return worked
}

// govern sets the level until ctx ends, or the counters turn out to be unavailable for good.
func (p *Pace) govern(ctx context.Context, meter Meter) error {
	g := newGovernor(2 * p.Workers) // as many read as write
	var last stored.SearchLoad
	var lastAt, noted time.Time
	for wait := firstSample; ; wait = sampleInterval {
		bounded, cancel := context.WithTimeout(ctx, readingTimeout)
		load, err := meter(bounded)
		late := bounded.Err() != nil
		cancel()
		if err != nil && !late && !cluster.IsTransient(err) {
			return err
		}
		level := g.level // a rest that cannot be measured must not last
		if err == nil {
			s := sample{SearchLoad: since(load, last), length: time.Since(lastAt), worked: p.hasWorked()}
			if lastAt.IsZero() {
				level = 1
			} else if s.Time >= -enoughTime { // or a node has restarted
				level = g.observe(s)
			}
			last, lastAt = load, time.Now()
		}
		p.setLevel(level)
		if level < g.most && g.level != unlimited && time.Since(noted) >= slowedInterval {
			noted = time.Now()
			p.noteSlowed(g.reason)
		}
		if err := parallel.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

func (p *Pace) noteSlowed(reason string) {
	if reason == "" {
		reason = "may need the room"
	}
	p.Note("Going slower, as the cluster's searches %s. --full-speed turns that off.", reason)
}

func since(now, before stored.SearchLoad) stored.SearchLoad {
	return stored.SearchLoad{
		Searches: max(0, now.Searches-before.Searches), Time: now.Time - before.Time, Rejected: max(0, now.Rejected-before.Rejected),
		Queued: now.Queued, CPU: now.CPU,
	}
}

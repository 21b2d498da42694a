package pace

import (
	"context"
	"slices"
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

// Yield runs work, whose costly requests give way to the searches of each cluster that has a meter. It never waits for a reading: until
// the first shows that nobody searches, it makes one request at a time.
func (p *Pace) Yield(ctx context.Context, meters []Meter, work func(context.Context) error) error {
	watching, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop()
	p.setLevel(1)
	watcher.Go(func() {
		p.govern(watching, meters)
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

// gauge follows the searches of one cluster.
type gauge struct {
	*governor
	meter  Meter
	load   stored.SearchLoad // as just read, unless err is set
	err    error
	last   stored.SearchLoad
	lastAt time.Time
}

// read reports whether the counters have turned out to be unavailable for good.
func (g *gauge) read(ctx context.Context) (blind bool) {
	bounded, cancel := context.WithTimeout(ctx, readingTimeout)
	defer cancel()
	g.load, g.err = g.meter(bounded)
	return g.err != nil && bounded.Err() == nil && !cluster.IsTransient(g.err)
}

// allowed is the level that the last reading allows.
func (g *gauge) allowed(worked bool) float64 {
	level := g.level // a rest that cannot be measured must not last
	if g.err != nil {
		return level
	}
	s := sample{SearchLoad: since(g.load, g.last), length: time.Since(g.lastAt), worked: worked}
	if g.lastAt.IsZero() {
		level = 1
	} else if s.Time >= -enoughTime { // or a node has restarted
		level = g.observe(s)
	}
	g.last, g.lastAt = g.load, time.Now()
	return level
}

// govern keeps the level at the lowest that any cluster allows, until ctx ends or none can be watched.
func (p *Pace) govern(ctx context.Context, meters []Meter) {
	var gauges []*gauge
	for _, meter := range meters {
		gauges = append(gauges, &gauge{governor: newGovernor(2 * p.Workers), meter: meter}) // as many read as write
	}
	var noted time.Time
	for wait := firstSample; len(gauges) > 0; wait = sampleInterval {
		gauges = slices.DeleteFunc(gauges, func(g *gauge) bool {
			blind := g.read(ctx)
			if blind {
				p.Note("esctl cannot watch the cluster's searches, so it will not slow down for them; --max-rate still limits it: %v", g.err)
			}
			return blind
		})
		lowest, worked := float64(unlimited), p.hasWorked()
		for _, g := range gauges {
			level := g.allowed(worked)
			if lowest = min(lowest, level); level < g.most && g.level != unlimited && time.Since(noted) >= slowedInterval {
				noted = time.Now()
				p.noteSlowed(g.reason)
			}
		}
		if p.setLevel(lowest); parallel.Sleep(ctx, wait) != nil {
			return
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

package pace

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/stored"
)

const (
	workers     = 4
	requestTime = 100 * time.Millisecond
)

// model is a cluster whose searches suffer once more than room of the migration's requests run at once.
type model struct {
	random *rand.Rand
	rate   int64 // searches in a tenth of a second
	room   int64
	harm   func(load *stored.SearchLoad, spent *time.Duration) // nil for none
	broken error

	running, done atomic.Int64
	mu            sync.Mutex
	load          stored.SearchLoad
	ticks, hurt   int
	notes         []string
}

func (*model) Advance(string, int64, int64) {}

func (m *model) Note(format string, args ...any) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.notes = append(m.notes, fmt.Sprintf(format, args...))
}

func (m *model) tick() {
	m.mu.Lock()
	defer m.mu.Unlock()
	spent := time.Duration(float64(m.rate) * float64(2*time.Millisecond) * (0.8 + 0.4*m.random.Float64()))
	m.ticks, m.load.Queued, m.load.CPU = m.ticks+1, 0, 50
	if m.running.Load() > m.room && m.harm != nil {
		m.hurt++
		m.harm(&m.load, &spent)
	}
	m.load.Searches, m.load.Time = m.load.Searches+m.rate, m.load.Time+spent
}

func (m *model) read(context.Context) (stored.SearchLoad, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.load, m.broken
}

// migrate works for that long on a simulated clock, and returns its share of the full speed.
func (m *model) migrate(t *testing.T, length time.Duration) (speed float64) {
	synctest.Test(t, func(t *testing.T) {
		p := New(workers, 0, m)
		ctx, cancel := context.WithTimeout(t.Context(), length-time.Nanosecond)
		defer cancel()
		meters := []Meter{m.read}
		if m.broken == nil {
			meters = append(meters, idle)
		}
		_ = p.Yield(ctx, meters, func(ctx context.Context) error {
			var working sync.WaitGroup
			for range 2 * workers {
				working.Go(func() { m.work(ctx, p) })
			}
			for time.Sleep(time.Millisecond); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
				m.tick()
			}
			working.Wait()
			return nil
		})
	})
	return float64(m.done.Load()) / float64(2*workers*length/requestTime)
}

func (m *model) work(ctx context.Context, p *Pace) {
	for ctx.Err() == nil {
		_ = p.Turn(ctx, func() {
			m.running.Add(1)
			time.Sleep(requestTime)
			m.running.Add(-1)
			m.done.Add(1)
		})
	}
}

func (m *model) hurtShare() float64 { return float64(m.hurt) / float64(m.ticks) }

func seeded(t *testing.T, test func(random *rand.Rand)) {
	for seed := uint64(1); seed <= 10 && !t.Failed(); seed++ {
		if test(rand.New(rand.NewPCG(seed, 1))); t.Failed() {
			t.Logf("The seed was %d.", seed)
		}
	}
}

var harms = map[string]func(*stored.SearchLoad, *time.Duration){
	"take longer":        func(_ *stored.SearchLoad, spent *time.Duration) { *spent *= 2 },
	"are short of CPU":   func(load *stored.SearchLoad, _ *time.Duration) { load.CPU = 100 },
	"are queueing":       func(load *stored.SearchLoad, _ *time.Duration) { load.Queued = 3 },
	"are being rejected": func(load *stored.SearchLoad, _ *time.Duration) { load.Rejected++ },
}

func TestAnIdleClusterCostsOnlyTheFirstSample(t *testing.T) {
	m := &model{random: rand.New(rand.NewPCG(1, 1)), harm: harms["are queueing"]} // with the migration's own reads
	if speed := m.migrate(t, time.Minute); speed < 1-(firstSample.Seconds()/60) || m.notes != nil {
		t.Errorf("%.3f of the full speed, with the notes %q", speed, m.notes)
	}
}

func TestALoneBurstOfSearchesCostsOneSample(t *testing.T) {
	g, burst := newGovernor(2*workers), sample{SearchLoad: stored.SearchLoad{Searches: 80}, length: sampleInterval}
	if during, after := g.observe(burst), g.observe(sample{length: sampleInterval}); during != 0 || after != unlimited {
		t.Errorf("level %v, then %v", during, after)
	}
	if g.observe(burst); g.observe(sample{length: sampleInterval}) == unlimited {
		t.Error("bursts that repeat are taken for no load")
	}
}

func TestSearchesThatDoNotSufferCostLittle(t *testing.T) {
	seeded(t, func(random *rand.Rand) {
		m := &model{random: random, rate: 5 + random.Int64N(100)}
		if speed := m.migrate(t, 5*time.Minute); speed < 0.9 {
			t.Errorf("%.2f of the full speed", speed)
		}
	})
}

func TestAMigrationKeepsToTheRoomThatSearchesLeave(t *testing.T) {
	for reason, harm := range harms {
		seeded(t, func(random *rand.Rand) {
			m := &model{random: random, rate: 5 + random.Int64N(100), room: 1 + random.Int64N(4), harm: harm}
			speed := m.migrate(t, 5*time.Minute)
			if used := speed * 2 * workers / float64(m.room); m.hurtShare() > 0.05 || used < 0.8 {
				t.Errorf("searches %s for %.3f of the time, and %.2f of the room for %d is used", reason, m.hurtShare(), used, m.room)
			}
			if notes := strings.Join(m.notes, "\n"); !strings.Contains(notes, reason) {
				t.Errorf("no note says that searches %s:\n%s", reason, notes)
			}
		})
	}
}

func TestAMigrationNeverStarves(t *testing.T) {
	always := func(load *stored.SearchLoad, _ *time.Duration) { load.Queued, load.Rejected = 1000, load.Rejected+1 }
	seeded(t, func(random *rand.Rand) {
		m := &model{random: random, rate: random.Int64N(3), room: -1, harm: always}
		if share := m.migrate(t, 5*time.Minute) * 2 * workers; share < 0.9*leastLevel || share > 1.5*leastLevel {
			t.Errorf("one request ran for %.3f of the time", share)
		}
	})
}

func TestWithoutTheRightToWatchAMigrationGoesOn(t *testing.T) {
	for status, notes := range map[int]int{403: 1, 503: 0} {
		m := &model{random: rand.New(rand.NewPCG(1, 1)), rate: 50, broken: &cluster.Error{Status: status}}
		if speed := m.migrate(t, time.Minute); speed != 1 || len(m.notes) != notes {
			t.Errorf("after a %d: %.3f of the full speed, with the notes %q", status, speed, m.notes)
		}
	}
}

// Whatever the counters say, a rest is short, and an idle cluster ends all restraint.
func TestNoSamplesHoldAMigrationForLong(t *testing.T) {
	seeded(t, func(random *rand.Rand) {
		g, level, rested := newGovernor(2*workers), unlimited, time.Duration(0)
		for range 5000 {
			s := sample{length: sampleInterval, worked: level > 0}
			if random.IntN(4) > 0 {
				s.SearchLoad = stored.SearchLoad{
					Searches: random.Int64N(1 + random.Int64N(500)), Time: time.Duration(random.Int64N(1000)-20) * time.Millisecond,
					Rejected: random.Int64N(20) / 19, Queued: random.Int64N(2) * random.Int64N(20),
				}
			}
			if level, rested = g.observe(s), rested+s.length; level > 0 {
				rested = 0
			}
			if rested > longestWindow+2*sampleInterval || level != 0 && level < leastLevel {
				t.Fatalf("level %v, after a rest of %s", level, rested)
			}
		}
		for range longestWindow / sampleInterval {
			level = g.observe(sample{length: sampleInterval})
		}
		if level != unlimited {
			t.Errorf("level %v on an idle cluster", level)
		}
	})
}

func TestAPauseHoldsRequestsBackUntilACommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, done := New(workers, 0, silence{}), atomic.Int64{}
		request := func() { _ = p.Turn(t.Context(), func() { time.Sleep(time.Second); done.Add(1) }) }
		go request()
		synctest.Wait()
		if paused, still := p.SetPaused(true); !paused || still {
			t.Errorf("beside a request: paused %t, still %t", paused, still)
		}
		go request()
		go func() { _ = p.Commit(t.Context()) }()
		time.Sleep(time.Hour)
		if _, still := p.SetPaused(true); !still || done.Load() != 1 {
			t.Errorf("after an hour: still %t, %d requests done", still, done.Load())
		}
		p.SetPaused(false)
		synctest.Wait()
		if paused, _ := p.SetPaused(true); paused {
			t.Error("paused after the commit")
		}
		if request(); done.Load() < 2 {
			t.Errorf("%d requests done", done.Load())
		}
	})
}

func TestARequestIsAddedOnlyIfTheCPUHasRoomForIt(t *testing.T) {
	for _, c := range []struct{ perRequest, most int64 }{{45, 1}, {25, 2}, {5, 8}} {
		g, reached := newGovernor(8), 0.0
		for level := 0.0; g.clock < usualLasts-time.Second; reached = max(reached, level) {
			running := int64(level)
			load := stored.SearchLoad{Searches: 100, Time: 200 * time.Millisecond, CPU: 20 + running*c.perRequest}
			level = g.observe(sample{SearchLoad: load, length: time.Second, worked: running > 0})
		}
		if int64(reached) != c.most {
			t.Errorf("with %d%% of the CPU for each request, the level reached %.1f", c.perRequest, reached)
		}
	}
}

// idle is a second cluster, which must not lift what the first one asks for.
func idle(context.Context) (none stored.SearchLoad, _ error) { return none, nil }

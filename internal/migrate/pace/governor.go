package pace

import (
	"math"
	"time"

	"esctl/internal/stored"
)

const (
	// leastLevel keeps a migration going however busy the cluster is.
	leastLevel = 1.0 / 8
	growth     = 1.25
	// tolerance is how many times their usual time searches may take.
	tolerance = 1.25
	// On a node whose CPU is this busy, in percent, searches wait for it before their time begins to count.
	fullCPU = 90

	// A window of samples is judged once it shows a steady mean, or has lasted too long to wait for one.
	shortestWindow = 900 * time.Millisecond
	longestWindow  = 3 * time.Second
	enoughSearches = 30
	enoughTime     = 30 * time.Millisecond

	// A cluster is idle below both rates, as when only a dashboard or a health check searches it.
	busySearches = 10   // a second
	busyShare    = 0.05 // of one thread
	burstsWithin = 5 * time.Second

	usualLasts = time.Minute // before the usual time is measured again
	setBackFor = time.Minute // before a level that did harm is tried again
)

// sample is what happened between two readings of the cluster's counters.
type sample struct {
	stored.SearchLoad
	length time.Duration
	worked bool // the migration did
}

func (s sample) busy() bool {
	return s.Searches > 0 && s.length > 0 && (float64(s.Searches) >= busySearches*s.length.Seconds() || s.Time.Seconds() >= busyShare*s.length.Seconds())
}

func (s sample) telling() bool {
	return s.length >= longestWindow || s.length >= shortestWindow && s.Searches >= enoughSearches && s.Time >= enoughTime
}

// mean is the time of one search. The counters are in whole milliseconds, so less than a few is taken as that.
func (s sample) mean() float64 {
	return max(s.Time, enoughTime/3).Seconds() / float64(s.Searches)
}

// governor chooses the gate's level. It learns how long searches usually take while the migration rests, then halves
// the level when they take longer or queue, and raises it by a quarter when they do not.
type governor struct {
	most  float64 // a level at which nothing is held back
	level float64
	// reason says why the level was last lowered.
	reason string

	clock  time.Duration
	window sample
	queued int // samples in a row

	busyUntil, burstUntil time.Duration

	resting    bool
	usual      float64
	usualCPU   float64
	usualUntil time.Duration

	harmful      float64 // a level
	harmfulUntil time.Duration
	settledAt    time.Duration // when the requests that ran before the last lowering no longer show
}

func newGovernor(most int) *governor { return &governor{most: float64(most), level: unlimited} }

// observe takes in the next sample, and returns the level from then on. 0 is a rest.
func (g *governor) observe(s sample) float64 {
	g.clock += s.length
	if g.queued++; s.Queued == 0 {
		g.queued = 0
	}
	if g.idleAfter(s) {
		g.level, g.window, g.resting = unlimited, sample{}, false
		return g.level
	}
	if g.level == unlimited {
		g.level = 1
	}
	if !g.resting && g.clock >= g.usualUntil {
		g.resting, g.window = true, sample{}
	}
	if g.resting && s.worked { // requests that were under way
		return 0
	} else if g.resting {
		g.usualCPU = float64(s.CPU)
	}
	g.window.length, g.window.Rejected = g.window.length+s.length, g.window.Rejected+s.Rejected
	g.window.Searches, g.window.Time = g.window.Searches+s.Searches, g.window.Time+s.Time
	g.window.CPU = max(g.window.CPU, s.CPU)
	if g.window.telling() {
		g.judge(g.window)
		g.window = sample{}
	}
	if g.resting {
		return 0
	}
	return g.level
}

// idleAfter reports whether nobody searches. A lone burst, such as the cluster's own searches when an index is
// made, ends with its sample. Bursts that repeat are a load.
func (g *governor) idleAfter(s sample) bool {
	if s.busy() || s.Rejected > 0 || s.Queued > int64(g.most) { // more than the migration's own requests
		if g.busyUntil = g.clock; g.clock < g.burstUntil {
			g.busyUntil += longestWindow
		}
		g.burstUntil = g.clock + burstsWithin
		return false
	}
	return g.clock >= g.busyUntil
}

func (g *governor) judge(window sample) {
	switch {
	case g.resting:
		g.resting, g.usual, g.usualUntil = false, window.mean(), g.clock+usualLasts
	case window.Rejected > 0:
		g.lower("are being rejected")
	case g.queued > 1: // one search of many shards can fill a queue for an instant
		g.lower("are queueing")
	case window.Searches > 0 && window.mean() > tolerance*g.usual:
		g.lower("take longer")
	case window.CPU >= fullCPU && g.level >= 2: // which may be others' doing, so it never calls for rests
		g.lower("are short of CPU")
	default:
		if next := min(g.level*growth, g.most); (next < g.harmful || g.clock >= g.harmfulUntil) && g.hasRoomFor(next, window) {
			g.level = next
		}
	}
}

// hasRoomFor reports whether the CPU would stay below full at a level, if each request more costs what those running do.
func (g *governor) hasRoomFor(level float64, window sample) bool {
	if level < 2 {
		return true
	}
	cpu, running := float64(window.CPU), max(1, math.Floor(g.level))
	return cpu+max(0, cpu-g.usualCPU)/running*(math.Floor(level)-running) < fullCPU
}

func (g *governor) lower(reason string) {
	// One more request at a time is a large step. Trying it every few seconds would show in the slowest searches.
	if whole := math.Floor(g.level); whole >= 2 && g.clock-g.window.length >= g.settledAt {
		g.harmful, g.harmfulUntil = whole, g.clock+setBackFor
	}
	g.level, g.reason, g.settledAt = max(g.level/2, leastLevel), reason, g.clock+shortestWindow
}

package simulate

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"esctl/internal/parallel"
	"esctl/internal/workload"
)

// Enough is the share of all possible hits that the recommended size, and the recommended TTL, each keep.
const Enough = 0.95

// worthwhile is the hit ratio below which no cache is recommended.
const worthwhile = 0.05

// Options choose what to simulate. Those left at zero follow from the trace.
type Options struct {
	Sizes []int
	TTL   time.Duration
	Warm  []int
}

// Result is how caches would have done. Ratios run from 0 to 1, and sizes count entries.
type Result struct {
	Requests       int             `json:"requests"`
	Distinct       int             `json:"distinct"`
	SpanSeconds    float64         `json:"span_seconds"`
	Ceiling        float64         `json:"best_hit_ratio"` // of a cache that never drops anything
	Recommendation *Recommendation `json:"recommendation"` // nil if no cache would help
	Curve          []Point         `json:"curve"`
	TTLSeconds     float64         `json:"ttl_seconds,omitzero"` // of the curve
	TTLs           []Expiry        `json:"ttls"`
	Untimed        int             `json:"untimed_requests"` // any at all rule TTLs out
	Warming        *Warming        `json:"warming"`
	Stickiness     *Stickiness     `json:"stickiness"` // nil if the log names no users
	Biased         bool            `json:"biased_sample"`
	Log            workload.Tally  `json:"log"`
}

// Recommendation is an LRU cache.
type Recommendation struct {
	Size       int     `json:"size"`
	TTLSeconds float64 `json:"ttl_seconds,omitzero"`
	HitRatio   float64 `json:"hit_ratio"` // with both limits
}

// Point is the hit ratios at one size.
type Point struct {
	Size int      `json:"size"`
	LRU  float64  `json:"lru"`
	FIFO float64  `json:"fifo"`
	LIFO float64  `json:"lifo"`
	TTL  *float64 `json:"ttl,omitzero"` // LRU with expiry
}

// Expiry is the hit ratio of a cache that is limited only by a TTL.
type Expiry struct {
	Seconds  float64 `json:"ttl_seconds"`
	HitRatio float64 `json:"hit_ratio"`
}

// Run simulates t, which must not be empty.
func Run(t *Trace, log workload.Tally, options Options) (Result, error) {
	if options.TTL > 0 && t.untimed > 0 {
		return Result{}, errors.New(`a TTL needs a "time" on every search in the log`)
	}
	t.numbers = nil
	t.sortByTime()
	result := Result{
		Requests: len(t.keys), Distinct: t.distinct, Ceiling: t.ratio(len(t.keys) - t.distinct),
		TTLs: []Expiry{}, Untimed: t.untimed, Biased: log.Slow+log.Sampled > 0, Log: log,
	}
	depths := depths(make([]uint32, len(t.keys)), t.keys, t.distinct)
	size, ttl := t.enoughSize(depths), options.TTL
	if t.untimed == 0 {
		result.SpanSeconds = float64(t.times.span()) / 1e6
		result.TTLs = t.expiries(depths, result.SpanSeconds)
		ttl = cmp.Or(ttl, enoughTTL(result.TTLs, result.Ceiling))
		result.TTLSeconds = ttl.Seconds()
	}
	sizes := options.Sizes
	if len(sizes) == 0 {
		sizes = append(ladder(t.distinct), size)
	}
	sizes = slices.Compact(slices.Sorted(slices.Values(sizes)))
	result.Curve = make([]Point, len(sizes))

	jobs := []func(){
		func() { result.Stickiness = t.stickiness(size) },
		func() { result.Warming = t.warming(size, options.Warm) },
	}
	for i, size := range sizes {
		jobs = append(jobs, func() { result.Curve[i] = t.point(depths, size, ttl) })
	}
	inParallel(jobs)
	if result.Ceiling >= worthwhile {
		hits := lruHits(depths, size)
		if ttl > 0 {
			hits = t.ttlHits(depths, size, ttl)
		}
		result.Recommendation = &Recommendation{size, ttl.Seconds(), t.ratio(hits)}
	}
	return result, nil
}

func inParallel(jobs []func()) {
	workers := min(runtime.GOMAXPROCS(0), 4) // each job has a table as long as the keys, and none fails
	_ = parallel.Each(context.Background(), jobs, workers, func(_ context.Context, job func()) error { job(); return nil })
}

func (t *Trace) ratio(hits int) float64 { return float64(hits) / float64(len(t.keys)) }

func (t *Trace) point(depths []uint32, size int, ttl time.Duration) Point {
	room := min(size, t.distinct)
	point := Point{
		Size: size,
		LRU:  t.ratio(lruHits(depths, room)),
		FIFO: t.ratio(fifoHits(t.keys, t.distinct, room)),
		LIFO: t.ratio(lifoHits(t.keys, t.distinct, room)),
	}
	if ttl > 0 {
		point.TTL = new(t.ratio(t.ttlHits(depths, room, ttl)))
	}
	return point
}

// ladder is up to a dozen round sizes, ending with the one that holds everything.
func ladder(distinct int) []int {
	steps := []int{1, 2, 5}
	if distinct > 5000 {
		steps = []int{1, 3}
	}
	var sizes []int
	for decade := 1; decade < distinct; decade *= 10 {
		for _, step := range steps {
			if step*decade < distinct {
				sizes = append(sizes, step*decade)
			}
		}
	}
	return append(sizes[max(0, len(sizes)-11):], distinct)
}

// enoughSize is the smallest LRU cache that gets Enough of the hits, rounded up to two digits.
func (t *Trace) enoughSize(depths []uint32) int {
	hitsAt := make([]uint32, t.distinct+1)
	for _, depth := range depths {
		if depth != never {
			hitsAt[depth]++
		}
	}
	size := 1
	for hits := hitsAt[1]; float64(hits) < Enough*float64(len(t.keys)-t.distinct); hits += hitsAt[size] {
		size++
	}
	unit := 1
	for size > 100*unit {
		unit *= 10
	}
	return min((size+unit-1)/unit*unit, t.distinct)
}

// expiries tries round TTLs up to the first that outlasts the log.
func (t *Trace) expiries(depths []uint32, spanSeconds float64) []Expiry {
	const minute, hour, day = 60, 3600, 86400
	var expiries []Expiry
	var jobs []func()
	for i, seconds := range []float64{1, 10, 30, minute, 5 * minute, 15 * minute, hour, 6 * hour, day, 7 * day, 30 * day} {
		expiries = append(expiries, Expiry{Seconds: seconds})
		jobs = append(jobs, func() {
			expiries[i].HitRatio = t.ratio(t.ttlHits(depths, t.distinct, time.Duration(seconds)*time.Second))
		})
		if seconds > spanSeconds {
			break
		}
	}
	inParallel(jobs)
	return expiries
}

func enoughTTL(expiries []Expiry, ceiling float64) time.Duration {
	at := slices.IndexFunc(expiries, func(e Expiry) bool { return e.HitRatio >= Enough*ceiling })
	if at < 0 {
		at = len(expiries) - 1
	}
	return time.Duration(expiries[at].Seconds) * time.Second
}

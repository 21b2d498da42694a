package simulate

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// Warming is how an LRU cache does after a restart in the middle of the log. The searches that warm it
// are chosen from the first half alone, as nobody knows the future.
type Warming struct {
	Size     int      `json:"size"`
	Requests int      `json:"requests"` // the start-up period that is measured
	Cold     float64  `json:"cold_hit_ratio"`
	Warmed   []Warmed `json:"warmed"`
}

// Warmed is the hit ratio after loading the Top most frequent searches.
type Warmed struct {
	Top      int     `json:"top"`
	HitRatio float64 `json:"hit_ratio"`
}

// shortestStartUp is the fewest requests to measure warming on, if the log has them.
const shortestStartUp = 1000

func (t *Trace) warming(size int, tops []int) *Warming {
	past, future := t.keys[:len(t.keys)/2], t.keys[len(t.keys)/2:]
	if len(past) == 0 {
		return nil
	}
	popular := byPopularity(past)
	if len(tops) == 0 {
		for top := 10; top < size; top *= 10 {
			tops = append(tops, top)
		}
		tops = append(tops, size)
	}
	size = max(size, min(slices.Max(tops), t.distinct))
	future = future[:min(len(future), max(size, shortestStartUp))]
	after := func(top int) float64 {
		keys := slices.Clone(popular[:top])
		slices.Reverse(keys) // the most popular is loaded last, and so evicted last
		keys = append(keys, future...)
		return float64(lruHits(depths(keys, keys, t.distinct), size)) / float64(len(future))
	}
	warming := &Warming{Size: size, Requests: len(future), Cold: after(0)}
	for _, top := range slices.Sorted(slices.Values(tops)) {
		top = min(top, len(popular))
		warming.Warmed = append(warming.Warmed, Warmed{top, after(top)})
	}
	warming.Warmed = slices.Compact(warming.Warmed)
	return warming
}

// byPopularity lists the keys at the start of a trace, the most frequent first.
func byPopularity(keys []uint32) []uint32 {
	counts := make([]uint32, slices.Max(keys)+1)
	for _, key := range keys {
		counts[key]++
	}
	var repeated, once []uint32 // most are in the second, which needs no sorting
	for key, count := range counts {
		if count > 1 {
			repeated = append(repeated, uint32(key))
		} else {
			once = append(once, uint32(key))
		}
	}
	slices.SortFunc(repeated, func(a, b uint32) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	return append(repeated, once...)
}

// Stickiness compares two ways to share requests among copies that each have an LRU cache.
type Stickiness struct {
	Copies   int     `json:"copies"`
	Size     int     `json:"size"` // of each
	Random   float64 `json:"random_hit_ratio"`
	Sticky   float64 `json:"sticky_hit_ratio"`
	Busiest  float64 `json:"busiest_share"` // of the requests, when users stick
	WithUser float64 `json:"share_with_user"`
}

func (t *Trace) stickiness(size int) *Stickiness {
	if t.named == 0 {
		return nil
	}
	result := &Stickiness{Copies: t.copies(), Size: size, WithUser: t.ratio(t.named)}
	result.Random, _ = t.spread(size, false)
	result.Sticky, result.Busiest = t.spread(size, true)
	return result
}

// spread simulates one copy at a time, so that only its requests are held.
func (t *Trace) spread(size int, sticky bool) (hitRatio, busiestShare float64) {
	random := rand.NewPCG(1, 1) // fixed, so that a log always gives the same result
	chosen, counts := slices.Clone(t.homes), make([]int, t.copies())
	for i, home := range chosen {
		if !sticky || home == noUser {
			chosen[i] = t.copyFor(random.Uint64())
		}
		counts[chosen[i]]++
	}
	hits, busiest := 0, slices.Max(counts)
	keys := make([]uint32, busiest)
	for number := range counts {
		keys = keys[:0]
		for i, key := range t.keys {
			if int(chosen[i]) == number {
				keys = append(keys, key)
			}
		}
		hits += lruHits(depths(keys, keys, t.distinct), size)
	}
	return t.ratio(hits), t.ratio(busiest)
}

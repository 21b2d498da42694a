package simulate

import (
	"math"
	"math/bits"
	"time"
)

// never is the depth of a key's first request, which no cache can answer.
const never = math.MaxUint32

// depths gives, for each request, the smallest LRU cache that would answer it: the number of distinct
// keys since that key's last request, itself included. One pass thus serves every size (Mattson, 1970).
// It fills and returns result, which may be keys itself.
func depths(result, keys []uint32, distinct int) []uint32 {
	last := make([]uint32, distinct) // a key's latest request, counted from 1
	repeated := newCounter(len(keys))
	repeats := uint32(0)
	for i, key := range keys {
		before := last[key]
		last[key] = uint32(i) + 1
		if before == 0 {
			result[i] = never
			continue
		}
		// Of the requests in between, those that were repeated since do not add a key.
		result[i] = uint32(i) + 1 - before - (repeats - repeated.below(before))
		repeated.mark(before - 1)
		repeats++
	}
	return result
}

// counter is a set of positions that can count those below one: a bit for each, and a Fenwick tree
// over words of them, which is small enough to stay in the processor's cache.
type counter struct {
	words []uint64
	tree  []uint32
}

func newCounter(positions int) counter {
	return counter{make([]uint64, positions/64+1), make([]uint32, positions/64+2)}
}

func (c counter) mark(position uint32) {
	c.words[position/64] |= 1 << (position % 64)
	for i := int(position/64) + 1; i < len(c.tree); i += i & -i {
		c.tree[i]++
	}
}

func (c counter) below(position uint32) uint32 {
	count := uint32(bits.OnesCount64(c.words[position/64] & (1<<(position%64) - 1)))
	for i := position / 64; i > 0; i &= i - 1 {
		count += c.tree[i]
	}
	return count
}

// lruHits counts the hits of a cache that evicts the least recently used entry.
func lruHits(depths []uint32, size int) (hits int) {
	for _, depth := range depths {
		hits += oneIf(int(depth) <= size)
	}
	return hits
}

// oneIf lets the loops here run without branches, which hits and misses would mispredict.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// fifoHits counts the hits of a cache that evicts the oldest entry: one stays for size more misses.
func fifoHits(keys []uint32, distinct, size int) int {
	evictedAt := make([]uint32, distinct)
	misses := uint32(0)
	for _, key := range keys {
		at := evictedAt[key]
		miss := at <= misses
		misses += uint32(oneIf(miss))
		if miss {
			at = misses + uint32(size)
		}
		evictedAt[key] = at
	}
	return len(keys) - int(misses)
}

// lifoHits counts the hits of a cache that evicts the newest entry: the first keys stay for good,
// and all the others take turns in the last place.
func lifoHits(keys []uint32, distinct, size int) int {
	hits, newest := -min(size-1, distinct), uint32(never)
	for _, key := range keys {
		settled := int(key) < size-1
		hits += oneIf(settled) | oneIf(key == newest)
		if !settled {
			newest = key
		}
	}
	return hits
}

// ttlHits counts the hits of an LRU cache whose entries also expire ttl after they were stored.
func (t *Trace) ttlHits(depths []uint32, size int, ttl time.Duration) (hits int) {
	expiry := make([]int64, t.distinct)
	life := ttl.Microseconds()
	for i, now := range t.times.all() {
		key := t.keys[i]
		expires := expiry[key]
		hit := oneIf(int(depths[i]) <= size) & oneIf(now < expires)
		hits += hit
		if hit == 0 {
			expires = now + life
		}
		expiry[key] = expires
	}
	return hits
}

// Package simulate plays a log's searches through model caches, to size a cache in front of the cluster.
package simulate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"esctl/internal/words"
	"esctl/internal/workload"
)

// MaxRequests is the longest trace. Each request takes about 50 bytes.
const MaxRequests = 100_000_000

// Trace is a log cut down to what a cache sees. The zero value is empty, and Add suits searchfile.Stream.
type Trace struct {
	numbers  map[uint64]uint32
	keys     []uint32 // numbered in order of first appearance
	times    []int64  // microseconds
	users    []uint32 // hashed; noUser where the log names none
	distinct int
	untimed  int
	named    int // requests with a user
}

const noUser = 0

// Add appends s.
func (t *Trace) Add(s *workload.Search) error {
	if len(t.keys) == MaxRequests {
		return fmt.Errorf("the logs hold more than the limit of %s searches; simulate a shorter period", words.Number(MaxRequests))
	}
	t.add(s.Key(), s.Time, s.User)
	return nil
}

func (t *Trace) add(key uint64, at time.Time, user string) {
	number, known := t.numbers[key]
	if !known {
		if t.numbers == nil {
			t.numbers = map[uint64]uint32{}
		}
		number = uint32(t.distinct)
		t.numbers[key] = number
		t.distinct++
	}
	if at.IsZero() {
		t.untimed++
	}
	hashed := uint32(noUser)
	if user != "" {
		hashed = max(uint32(xxhash.Sum64String(user)), noUser+1)
		t.named++
	}
	if n := len(t.keys); n == cap(t.keys) { // append grows large slices by only a quarter, and copies them far more often
		t.keys, t.times, t.users = slices.Grow(t.keys, n), slices.Grow(t.times, n), slices.Grow(t.users, n)
	}
	t.keys, t.times, t.users = append(t.keys, number), append(t.times, at.UnixMicro()), append(t.users, hashed)
}

// sortByTime orders a log that was exported newest first, or that many threads wrote.
func (t *Trace) sortByTime() {
	if t.untimed > 0 || slices.IsSorted(t.times) {
		return
	}
	type request struct {
		time  int64
		place uint32
	}
	order := make([]request, len(t.keys))
	for i, at := range t.times {
		order[i] = request{at, uint32(i)}
	}
	slices.SortFunc(order, func(a, b request) int {
		if a.time != b.time {
			return cmp.Compare(a.time, b.time)
		}
		return cmp.Compare(a.place, b.place)
	})
	keys, users := make([]uint32, len(order)), make([]uint32, len(order))
	renumbered, next := make([]uint32, t.distinct), uint32(0)
	for i, r := range order {
		number := &renumbered[t.keys[r.place]]
		if *number == 0 {
			next++
			*number = next
		}
		keys[i], users[i], t.times[i] = *number-1, t.users[r.place], r.time
	}
	t.keys, t.users = keys, users
}

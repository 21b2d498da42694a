// Package simulate plays a log's searches through model caches, to size a cache in front of the cluster.
package simulate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"esctl/internal/words"
	"esctl/internal/workload"
)

// MaxRequests is the longest trace. Each request takes about 25 bytes.
const MaxRequests = 100_000_000

// Trace is a log cut down to what a cache sees. The zero value is empty, and Add suits searchfile.Stream.
type Trace struct {
	Copies int // clusters or replicas, each with a cache of its own; at least 2 are simulated

	numbers  map[uint64]uint32
	keys     []uint32 // numbered in order of first appearance
	times    timeline
	homes    []uint8 // the copy that each request's user sticks to; noUser where the log names none
	distinct int
	untimed  int
	named    int // requests with a user
}

const noUser = math.MaxUint8

func (t *Trace) copies() int { return max(t.Copies, 2) }

// copyFor spreads evenly distributed numbers over the copies.
func (t *Trace) copyFor(choice uint64) uint8 {
	return uint8(uint64(uint32(choice)) * uint64(t.copies()) >> 32)
}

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
	home := uint8(noUser)
	if user != "" {
		home = t.copyFor(xxhash.Sum64String(user))
		t.named++
	}
	t.keys, t.homes = appendDoubling(t.keys, number), appendDoubling(t.homes, home)
	t.times.add(at.UnixMicro())
}

// sortByTime orders a log that was exported newest first, or that many threads wrote.
func (t *Trace) sortByTime() {
	if t.untimed > 0 || !t.times.unsorted {
		return
	}
	type request struct {
		time  int64
		place uint32
	}
	order := make([]request, len(t.keys))
	for i, at := range t.times.all() {
		order[i] = request{at, uint32(i)}
	}
	slices.SortFunc(order, func(a, b request) int {
		if a.time != b.time {
			return cmp.Compare(a.time, b.time)
		}
		return cmp.Compare(a.place, b.place)
	})
	t.times = timeline{steps: t.times.steps[:0]}
	keys, homes := make([]uint32, len(order)), make([]uint8, len(order))
	renumbered, next := make([]uint32, t.distinct), uint32(0)
	for i, r := range order {
		number := &renumbered[t.keys[r.place]]
		if *number == 0 {
			next++
			*number = next
		}
		keys[i], homes[i] = *number-1, t.homes[r.place]
		t.times.add(r.time)
	}
	t.keys, t.homes = keys, homes
}

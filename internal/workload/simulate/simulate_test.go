package simulate

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"esctl/internal/workload"
)

func second(n int) time.Time { return time.Unix(int64(1_700_000_000+n), 0) }

// letters is a trace with one request a second.
func letters(keys string) *Trace {
	var trace Trace
	for i, key := range keys {
		trace.add(uint64(key), second(i), "")
	}
	return &trace
}

func run(t interface{ Fatal(...any) }, trace *Trace, options Options) Result {
	result, err := Run(trace, workload.Tally{}, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func hitsOf(result Result) [4]int {
	count := func(ratio float64) int { return int(math.Round(ratio * float64(result.Requests))) }
	point := result.Curve[0]
	return [4]int{count(point.LRU), count(point.FIFO), count(point.LIFO), count(*point.TTL)}
}

func TestKnownAnswers(t *testing.T) {
	for _, c := range []struct {
		keys string
		size int
		ttl  time.Duration
		want [4]int // LRU, FIFO, LIFO, TTL
	}{
		{"123412512345", 3, time.Hour, [4]int{2, 3, 4, 2}}, // Bélády's anomaly: FIFO does worse with more room
		{"123412512345", 4, time.Hour, [4]int{4, 2, 5, 4}},
		{"abcabcabc", 2, time.Hour, [4]int{0, 0, 2, 0}}, // a loop defeats all but LIFO
		{"aaaaaa", 1, 2 * time.Second, [4]int{5, 5, 5, 3}},
	} {
		if got := hitsOf(run(t, letters(c.keys), Options{Sizes: []int{c.size}, TTL: c.ttl})); got != c.want {
			t.Errorf("%s in %d: got %v, want %v", c.keys, c.size, got, c.want)
		}
	}
}

// plainCache is a list of entries, the next to be evicted first except under LIFO.
func plainCache(policy string, keys, times []int, size, ttl int) (hits int) {
	var entries []int
	stored := map[int]int{}
	for i, key := range keys {
		at := slices.Index(entries, key)
		if at >= 0 && (policy != "ttl" || times[i]-stored[key] < ttl) {
			hits++
		} else {
			stored[key] = times[i]
		}
		switch {
		case at >= 0 && (policy == "fifo" || policy == "lifo"):
			continue
		case at >= 0:
			entries = slices.Delete(entries, at, at+1)
		case len(entries) == size && policy == "lifo":
			entries = entries[:size-1]
		case len(entries) == size:
			entries = entries[1:]
		}
		entries = append(entries, key)
	}
	return hits
}

func TestAgreesWithPlainCaches(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		length := rapid.IntRange(1, 400).Draw(t, "length")
		keys := rapid.SliceOfN(rapid.IntRange(0, 30), length, length).Draw(t, "keys")
		size, ttl := rapid.IntRange(1, 35).Draw(t, "size"), rapid.IntRange(1, 100).Draw(t, "ttl")
		times := make([]int, length)
		for i := range times {
			times[i] = i
		}
		var trace Trace
		for _, i := range rapid.Permutation(times).Draw(t, "order in the log") {
			trace.add(uint64(keys[i]), second(i), "")
		}
		var want [4]int
		for i, policy := range []string{"lru", "fifo", "lifo", "ttl"} {
			want[i] = plainCache(policy, keys, times, size, ttl)
		}
		if got := hitsOf(run(t, &trace, Options{Sizes: []int{size}, TTL: time.Duration(ttl) * time.Second})); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestRecommendsTheWorkingSet(t *testing.T) {
	// Each key returns every 5 s: a TTL of 1 minute keeps 11 in 12 hits, and one of 5 minutes nearly all.
	result := run(t, letters(strings.Repeat("abcde", 600)), Options{})
	if got, want := *result.Recommendation, (Recommendation{5, 300, 2950.0 / 3000}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if result := run(t, letters("abcdef"), Options{}); result.Recommendation != nil {
		t.Errorf("nothing repeats, yet %+v", result.Recommendation)
	}
}

func TestWarmingLearnsOnlyFromThePast(t *testing.T) {
	warming := run(t, letters("aabc"+"azzb"), Options{Warm: []int{1, 4}}).Warming
	if want := []Warmed{{1, 0.5}, {3, 0.75}}; warming.Cold != 0.25 || !slices.Equal(warming.Warmed, want) {
		t.Errorf("%+v", warming)
	}
}

func TestStickinessKeepsAUsersRepeatsTogether(t *testing.T) {
	trace := Trace{Copies: 4}
	for i := range 8000 { // each user sends a search of their own, twice
		trace.add(uint64(i/2), time.Time{}, fmt.Sprint("user", i/2))
	}
	result := run(t, &trace, Options{})
	if s := result.Stickiness; s.Sticky != 0.5 || math.Abs(s.Random-0.125) > 0.02 || s.Busiest > 0.3 || result.Curve[0].TTL != nil {
		t.Errorf("%+v", s)
	}
}

func TestATimelineGivesBackItsTimes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.Int64Range(-1<<33, 1<<33), 1, 20).Draw(t, "times")
		var line timeline
		for _, at := range want {
			line.add(at)
		}
		var got []int64
		for _, at := range line.all() {
			got = append(got, at)
		}
		if !slices.Equal(got, want) || line.unsorted == slices.IsSorted(want) || line.span() != want[len(want)-1]-want[0] {
			t.Fatalf("%v: %+v", got, line)
		}
	})
}

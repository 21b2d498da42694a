package simulate

import (
	"iter"
	"math"
)

// timeline holds times in microseconds, as the steps between them. That takes half the memory.
type timeline struct {
	steps    []int32
	leaps    []int64 // the steps that do not fit, in order
	last     int64
	unsorted bool
}

// leap stands in steps for the next of leaps.
const leap = math.MinInt32

func (t *timeline) add(at int64) {
	step := at - t.last
	t.last, t.unsorted = at, t.unsorted || step < 0 && len(t.steps) > 0
	if step <= leap || step > math.MaxInt32 || len(t.steps) == 0 {
		t.leaps, step = append(t.leaps, step), leap
	}
	t.steps = appendDoubling(t.steps, int32(step))
}

// span is the time from the first to the last.
func (t *timeline) span() int64 { return t.last - t.leaps[0] }

func (t *timeline) all() iter.Seq2[int, int64] {
	return func(yield func(int, int64) bool) {
		now, leaps := int64(0), t.leaps
		for i, step := range t.steps {
			if step == leap {
				now, leaps = now+leaps[0], leaps[1:]
			} else {
				now += int64(step)
			}
			if !yield(i, now) {
				return
			}
		}
	}
}

// appendDoubling is for large slices, which append grows by only a quarter, and so copies far more often.
func appendDoubling[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = append(make([]T, 0, 2*len(list)+64), list...)
	}
	return append(list, item)
}

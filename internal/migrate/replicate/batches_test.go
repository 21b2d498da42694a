package replicate

import (
	"fmt"
	"slices"
	"testing"

	"esctl/internal/stored"
)

func TestOnlyATargetWithMoreThanALanesShareIsDivided(t *testing.T) {
	byTarget := map[string][]stored.Write{"large": make([]stored.Write, 90), "small": make([]stored.Write, 10)}
	for lanes, want := range map[int][]string{1: {"large 90", "small 10"}, 2: {"large 51", "large 39", "small 10"}} {
		var got []string
		for _, q := range requestsOf(byTarget, lanes) {
			got = append(got, fmt.Sprint(q.target, " ", len(q.writes)))
		}
		if !slices.Equal(got, want) {
			t.Errorf("in %d lanes: got %v, want %v", lanes, got, want)
		}
	}
}

func TestWritersShareBatchesWithinTheirNumber(t *testing.T) {
	for writers := 1; writers <= 64; writers++ {
		for _, fanOut := range []int{1, 2, 3, 16, 40, 1000} {
			lanes := lanesOf(writers, fanOut)
			batches := writers / lanes
			switch {
			case batches < min(writers, 2) || lanes > fanOut || 3*batches*lanes < 2*writers:
				t.Errorf("%d writers for %d targets stand idle: %d batches in %d lanes", writers, fanOut, batches, lanes)
			case fanOut >= writers && batches > 3:
				t.Errorf("%d writers for %d targets hold %d batches", writers, fanOut, batches)
			}
		}
	}
}

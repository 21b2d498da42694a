package migrate

import (
	"testing"
	"time"

	"esctl/internal/stored"
)

func TestASearchCountsOnceHoweverManyShardsAndCopiesItReaches(t *testing.T) {
	at := func(shard int, node string) stored.ShardCopy {
		return stored.ShardCopy{Shard: stored.Shard{Index: "shop", Number: shard}, Node: node}
	}
	type counts = stored.SearchCounts
	start := counts{at(0, "a"): 100, at(0, "b"): 100, at(1, "a"): 50}
	for name, c := range map[string]struct {
		first, end, last counts
		want             SearchRate
	}{
		"copies share the searches": {start, counts{at(0, "a"): 104, at(0, "b"): 106, at(1, "a"): 60}, nil, SearchRate{5, 10, 2}},
		"a copy has moved":          {start, counts{at(0, "a"): 104, at(0, "c"): 2, at(1, "a"): 3}, nil, SearchRate{3, 3, 2}},
		"an own search is half counted at either end": {
			start, counts{at(0, "a"): 101, at(0, "b"): 100, at(1, "a"): 50}, start, SearchRate{0, 0, 2},
		},
	} {
		if got := rateOf([4]counts{c.first, {at(0, "a"): 99}, c.end, c.last}, 2*time.Second); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

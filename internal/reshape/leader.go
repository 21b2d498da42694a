package reshape

import (
	"cmp"
	"maps"
	"slices"

	"esctl/internal/stored"
)

// Leader is the source that decides where the sources disagree.
type Leader struct {
	Index  string
	Writes bool // it is the write index, and not just the newest
}

func (l Leader) String() string {
	if l.Writes {
		return "the write index " + l.Index
	}
	return "the newest source " + l.Index
}

// Lead finds the write index of alias or, failing that, of another alias.
func Lead(sources map[string]stored.Index, alias string) Leader {
	rank := func(name string) (points int) {
		for other, link := range sources[name].Aliases {
			if link.Writes() && other == alias {
				return 2
			} else if link.Writes() {
				points = 1
			}
		}
		return points
	}
	leader := slices.MaxFunc(slices.Collect(maps.Keys(sources)), func(a, b string) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(CreatedAt(sources[a]), CreatedAt(sources[b])), cmp.Compare(a, b))
	})
	return Leader{leader, rank(leader) > 0 || len(sources) == 1}
}

// CreatedAt is when an index was made, in milliseconds.
func CreatedAt(index stored.Index) int { return index.Settings.Int("index.creation_date", 0) }

package cluster

import (
	"math/rand/v2"
	"slices"
	"testing"

	"esctl/internal/namepattern"
)

func TestPatternsMatchTheChosenNamesAndNoOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var names []string
		chosen := map[string]bool{}
		for range 12 {
			name := ""
			for range 1 + random.IntN(4) {
				name += []string{"a", "é", "è"}[random.IntN(3)]
			}
			names, chosen[name] = append(names, name), random.IntN(3) > 0
		}
		names = distinct(names)
		patterns := patternsFor(names, func(name string) bool { return chosen[name] })
		for _, name := range names {
			if slices.ContainsFunc(patterns, func(p string) bool { return namepattern.Wildcard(p).MatchString(name) }) != chosen[name] {
				t.Fatalf("%q is wrong about %s among %v", patterns, name, chosen)
			}
		}
	}
	if got := patternsFor([]string{"hr", "shop-1", "shop-2", "shop_v2", "stock"}, func(name string) bool { return name[1] == 'h' }); !slices.Equal(got, []string{"shop*"}) {
		t.Errorf("got %q", got)
	}
}

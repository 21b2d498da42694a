//go:build unix

package faults

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"esctl/internal/dev/testserver"
)

var (
	schedules = flag.Int("schedules", 6, "how many random schedules to run")
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first schedule")
)

// moments are where a kill does most harm. The last of each list is any request at all.
var moments = map[string][]trigger{
	"run":      {{request: `^PUT /[^/]+_new$`}, {request: `_bulk$`, skip: 2}, {request: `_settings$`, skip: 1}, {request: `.`, skip: 70}},
	"cutover":  {{request: `_aliases`, skip: 2}, {request: `_block/write$`}, {request: `to swap$`}, {request: `_bulk$`, skip: 6}, {request: `.`, skip: 200}},
	"rollback": {{request: `_settings$`}, {request: `_bulk$`, skip: 3}, {request: `_block/write$`}, {request: `to swap$`}, {request: `.`, skip: 80}},
}

// lastMoments are sure to come, so that a kill lands even if its own moment does not.
var lastMoments = map[string]trigger{"run": {request: `.`, skip: 150}, "cutover": afterSwap, "rollback": afterSwap}

// TestSchedules runs whole migrations under random faults and kills.
func TestSchedules(t *testing.T) {
	t.Parallel()
	server := testserver.Shared(t)
	var mu sync.Mutex
	seen := map[string]int{}
	t.Cleanup(func() {
		for _, event := range slices.Sorted(maps.Keys(seen)) {
			t.Logf("%6d %s", seen[event], event)
		}
	})
	for seed := *firstSeed; seed < *firstSeed+uint64(*schedules); seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			happened := runSchedule(t, server, seed)
			mu.Lock()
			defer mu.Unlock()
			for event, count := range happened {
				seen[event] += count
			}
		})
	}
}

// TestASecuredMigration goes there and back over TLS, under faults. The guard needs the credentials too.
func TestASecuredMigration(t *testing.T) {
	t.Parallel()
	s := &schedule{random: rand.New(rand.NewPCG(1, 3))}
	s.operator = newOperator(openShop(t, testserver.Secured(t), layout{sources: 2}))
	s.must("run")
	s.blockedCutover().kill()
	s.expectServing(oldSide)

	s.weather = stormy(1)
	s.persist(nil, "cutover")
	s.afterCutover(true)
	s.expectFaults()
}

// schedule is one migration, whose troubles follow from a seed.
type schedule struct {
	*operator
	random *rand.Rand
}

func runSchedule(t *testing.T, server testserver.Server, seed uint64) (events map[string]int) {
	s := &schedule{random: rand.New(rand.NewPCG(seed, 3))}
	shop := openShop(t, server, layout{seed: seed, sources: []int{3, 2, 3, 1}[seed%4], overlapping: true})
	s.operator = newOperator(shop, "--shards", fmt.Sprint(1+s.random.IntN(3)))
	s.weather = stormy(seed)

	s.killOften("run", "--follow")
	s.persist(nil, "run")
	s.killOften("cutover")
	if moved, _ := s.aliasMoved(); !moved && seed%5 == 0 {
		s.persist(nil, "abort")
		s.end("abort", oldSide, s.indices...)
	} else {
		s.persist(nil, "cutover")
		s.afterCutover(seed%3 == 0)
	}

	s.expectFaults()
	events = s.history.events()
	for clerk := range s.acknowledged {
		events["acknowledged writes"] += int(s.acknowledged[clerk].Load())
	}
	return events
}

func (s *schedule) expectFaults() {
	for event := range s.history.events() {
		if strings.HasPrefix(event, faultEvent) {
			return
		}
	}
	s.t.Error("no fault landed")
}

func (s *schedule) afterCutover(rollBack bool) {
	s.expectServing(newSide)
	old := s.oldIndices()
	s.expectBlocked(old...)
	if !rollBack {
		s.end("cutover", newSide, append(old, s.target)...)
		return
	}
	s.killOften("rollback", "--into", old[0])
	s.persist(nil, "rollback", "--into", old[0])
	s.expectBlocked(s.target)
	s.end("rollback", oldSide, append(old, s.target)...)
}

func (s *schedule) end(verb string, where side, indices ...string) {
	s.expectServing(where)
	s.audit(where)
	s.expectIndices(indices...)
	s.history.count("ended by " + verb)
}

// killOften kills a command up to twice, or until it has moved the alias.
func (s *schedule) killOften(verb string, flags ...string) {
	movedBefore, _ := s.aliasMoved()
	for range s.random.IntN(3) {
		at := moments[verb][s.random.IntN(len(moments[verb]))]
		at.skip, at.acted = s.random.IntN(at.skip+1), s.random.IntN(2) == 0
		p := s.persist([]trigger{at, lastMoments[verb]}, verb, flags...)
		s.t.Logf("Killing %s at %s (the server has acted: %t).", verb, p.held.request, p.held.at.acted)
		if s.random.IntN(2) == 0 {
			p.kill()
		} else {
			p.killWithItsGuard()
		}
		s.history.count("kill -9 in " + verb)
		if moved, _ := s.aliasMoved(); moved != movedBefore {
			return
		}
	}
}

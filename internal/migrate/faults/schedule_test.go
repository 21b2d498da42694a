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

// TestSchedules runs whole migrations under random faults and mishaps.
func TestSchedules(t *testing.T) {
	server := testserver.Shared(t)
	runSchedules(t, *schedules, func(uint64) (near, far testserver.Server) { return server, far })
}

func runSchedules(t *testing.T, count int, servers func(seed uint64) (near, far testserver.Server)) {
	t.Parallel()
	var mu sync.Mutex
	seen := map[string]int{}
	t.Cleanup(func() {
		for _, event := range slices.Sorted(maps.Keys(seen)) {
			t.Logf("%6d %s", seen[event], event)
		}
	})
	for seed := *firstSeed; seed < *firstSeed+uint64(count); seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			near, far := servers(seed)
			happened := runSchedule(t, near, far, seed)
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
	s := &schedule{operator: newOperator(openShop(t, testserver.Secured(t), layout{sources: 2}))}
	s.must("run")
	s.blockedCutover().kill()
	s.expectServing(oldSide)

	s.weather = stormy(1)
	s.cutOver()
	s.rollBack()
	s.persist(nil, "abort")
	s.end("abort", oldSide, s.indices...)
	s.expectFaults()
}

// schedule is one migration, whose troubles follow from a seed.
type schedule struct {
	*operator
	random *rand.Rand
	frozen []*process
}

func runSchedule(t *testing.T, server, far testserver.Server, seed uint64) (events map[string]int) {
	s := &schedule{random: rand.New(rand.NewPCG(seed, 3))}
	l := layout{seed: seed, sources: []int{3, 2, 3, 0}[seed%4], writeIndex: seed%2 == 0, overlapping: true, far: far}
	s.operator = newOperator(openShop(t, server, l), "--shards", fmt.Sprint(1+s.random.IntN(3)))
	s.weather = stormy(seed)

	s.suffer("run")
	s.persist(nil, "run")
	s.suffer("cutover")
	if moved, _ := s.aliasMoved(); !moved && seed%5 == 0 {
		s.wakeFrozen()
		s.persist(nil, "abort")
		s.end("abort", oldSide, s.oldIndices()...)
	} else {
		s.cutOver()
		s.afterCutover(seed)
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

func (s *schedule) cutOver() {
	s.persist(nil, "cutover")
	s.expectServing(newSide)
	s.wakeFrozen()
	s.expectBlocked(s.oldIndices()...)
}

func (s *schedule) rollBack() {
	s.persist(nil, "rollback", "--into", s.oldIndices()[0])
	s.expectServing(oldSide)
	s.wakeFrozen()
	s.expectBlocked(s.target)
}

func (s *schedule) afterCutover(seed uint64) {
	both := append(s.oldIndices(), s.target)
	switch seed % 3 {
	case 0:
		s.suffer("rollback", "--into", both[0])
		s.rollBack()
		if seed%2 == 0 {
			s.cutOver()
			s.end("a second cutover", newSide, both...)
		} else {
			s.end("rollback", oldSide, both...)
		}
	case 1:
		s.persist(nil, "cleanup")
		s.end("cleanup", newSide, s.target)
	default:
		s.end("cutover", newSide, both...)
	}
}

func (s *schedule) end(verb string, where side, indices ...string) {
	s.expectServing(where)
	s.audit(where)
	s.expectIndices(indices...)
	s.expectNoHelperAliases()
	s.expectOwnCredentials()
	s.history.count("ended by " + verb)
}

package simulation

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"esctl/internal/jsontree"
	"esctl/internal/migrate"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/stored"
)

// TestSchedulesAcross puts the target on a second cluster, and cuts processes off from either.
func TestSchedulesAcross(t *testing.T) {
	runSchedules(t, *schedules/2, (*schedule).runAcross, map[int][]string{
		100: {"block partitioned from far", "rollback done"},
		250: {"swap partitioned from far", "reads done"},
	})
}

// apart are the failures that only two clusters explain.
var apart = regexp.MustCompile(`is partitioned|the target \S+ already exists`)

func (s *schedule) across() bool { return s.far != s.world }

// openAcross makes two clusters, the shop on the near one, and a plan.
func (s *schedule) openAcross(plain bool, target string) plan.Plan {
	cluster := func(uuid string) *world {
		return &world{uuid: uuid, indices: map[string]*index{}, checksAliases: s.roll(4) > 0}
	}
	s.started, s.world, s.far, s.shop.s = time.Now(), cluster("near"), cluster("far"), s
	s.shop.open(plain)
	mappings, _ := jsontree.Parse([]byte(mapping))
	return plan.Plan{
		Cluster: plan.Cluster{Name: "near", UUID: "near"}, TargetCluster: &plan.Cluster{Name: "far", UUID: "far"},
		Source: alias, Alias: alias, Target: plan.Target{Index: target, Shards: 2, Mappings: mappings},
	}
}

func (s *schedule) runAcross() {
	s.lateness = []time.Duration{20 * time.Millisecond, 300 * time.Millisecond, 2 * lease}[s.roll(3)]
	first := s.openAcross(s.roll(4) == 0, []string{"new", "shop-1", alias}[s.roll(3)])
	if s.roll(3) == 0 {
		if first.ReadAlias = readAlias; s.roll(2) == 0 {
			s.shop.addReadAlias()
		}
	}
	// Or few schedules would get as far as a swap.
	s.must(operator{"A", &first}, []string{"run", "cutover", "rollback"}[:s.roll(4)]...)
	s.finishAcross(s.compete(&first, &first)[0].plan)
}

// checkOneSideIsOpen holds after every step: a writer that tries the alias on the wrong cluster is refused. A name that
// is the index's own cannot refuse while esctl writes to it.
func (h *shop) checkOneSideIsOpen() {
	muted := func(i *index) bool {
		writable := i.Aliases[alias].IsWriteIndex
		return writable != nil && !*writable
	}
	if !slices.ContainsFunc(h.serving(), func(i *index) bool { return !muted(i) }) {
		h.s.fail("the alias takes no writes where it serves")
	}
	other := h.s.far.resolve(alias)
	if h.moved {
		if other = h.s.world.resolve(alias); other == nil && h.s.happened["cleaning up"] == 0 {
			h.s.fail("a writer that has not moved would make a new index")
		}
	}
	for _, i := range other {
		if i.Name != alias && !i.WriteBlocked() && !muted(i) {
			h.s.fail("both clusters take writes")
		}
	}
}

// finishAcross is finish, after a look at what can be done while the target's cluster is away.
func (s *schedule) finishAcross(p *plan.Plan) {
	winner, name := operator{"C", p}, p.Target.Index
	s.far.down = true
	wasBlocked := s.world.resolve(alias)[0].WriteBlocked()
	_, _ = s.command(winner, "unblock", false) // it fails if the block is the target's
	j, _ := journal.Open(context.Background(), s.observer(), migrate.KeyOf(p))
	switch record := j.Record(); {
	case record.InDoubt():
		s.happened["in doubt"]++
	case !record.Phase.HasCutOver():
		if s.shop.checkBlocks(); wasBlocked {
			s.happened["unblocked without the target"]++
		}
	}
	s.far.down = false
	s.must(winner, "unblock")
	s.shop.check()
	s.shop.checkBlocks()

	if stray := s.far.indices[name]; stray != nil && stray.shards[0].next+stray.shards[1].next == 0 && len(stray.Aliases) == 0 && s.landedLate("create") {
		s.must(winner, "abort")
		delete(s.far.indices, name)
	}
	s.must(winner, "run", "cutover")
	s.checkAfterSwapHasRun(winner)
	s.shop.checkBlocks(s.shop.old...)
	s.happened["cleaning up"]++
	s.must(winner, "cleanup", "run", "cutover", "cleanup")
	s.shop.check()
	if len(s.world.indices) > 0 {
		s.fail("%v are left on the source's cluster", slices.Sorted(maps.Keys(s.world.indices)))
	}
	for _, i := range s.far.indices {
		lateAnnex := strings.HasSuffix(i.Name, ".annex") && s.landedLate("create") // which is empty
		if !lateAnnex && (i.Name != name || slices.ContainsFunc(slices.Collect(maps.Keys(i.Aliases)), stored.IsHelper)) {
			s.fail("%s is left on the target's cluster, with the aliases %v", i.Name, i.Aliases)
		}
	}
}

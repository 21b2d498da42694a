package simulation

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/plan"
)

// After a cut-over and a rollback, a plain index lives on under its backup's name.
func TestAFollowerComesBackToARenamedSource(t *testing.T) {
	for absence, keepAway := range map[string]func(p *process, until time.Time){
		"asleep":      func(p *process, until time.Time) { p.wakes = until },
		"partitioned": func(p *process, until time.Time) { p.from.cutUntil = until },
	} {
		t.Run(absence, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := calm(t, 1, time.Millisecond)
				s.started = time.Now()
				s.openCluster(true)
				s.shop.open(true)
				mappings, _ := jsontree.Parse([]byte(mapping))
				p := &plan.Plan{Source: alias, Alias: alias, ReadAlias: readAlias, Backup: "shop.backup", Target: plan.Target{Index: "new", Shards: 2, Mappings: mappings}}

				ctx, stop := context.WithCancel(t.Context())
				defer s.pending.Wait()
				defer stop()
				follower := &process{s: s, name: "F"}
				s.follow(ctx, t, follower, p)
				time.Sleep(lease)
				s.locked(func() { keepAway(follower, time.Now().Add(10*lease)) })
				time.Sleep(2 * lease)
				s.must(operator{"A", p}, "cutover", "rollback", "run")
				time.Sleep(12 * lease)

				if status, err := s.open(t, p).Status(t.Context()); err != nil || !status.Following {
					t.Errorf("nothing follows: %+v, %v", status, err)
				}
				s.must(operator{"A", p}, "cutover")
				s.locked(s.shop.check)
			})
		})
	}
}

// follow starts a follower, which must not fail.
func (s *schedule) follow(ctx context.Context, t *testing.T, follower *process, p *plan.Plan) {
	m := follower.open(t, p)
	s.pending.Go(func() {
		if _, err := m.Run(ctx, true); err != nil {
			t.Errorf("the follower ended: %v", err)
		}
	})
}

// The journal cannot tell it so, but the cluster refuses its fence.
func TestAFollowerThatIsCutOffLearnsOfATakeover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, p := calmAcross(t, 1, time.Millisecond)
		ctx, stop := context.WithTimeout(t.Context(), 100*lease)
		defer stop()
		follower := &process{s: s, name: "F"}
		s.follow(ctx, t, follower, p)
		time.Sleep(lease)
		s.locked(func() { follower.wakes, follower.cutFromJournal = time.Now().Add(10*lease), true })
		time.Sleep(2 * lease)
		s.must(operator{"A", p}, "cutover")
		if s.pending.Wait(); ctx.Err() != nil {
			t.Error("the follower never ended")
		}
	})
}

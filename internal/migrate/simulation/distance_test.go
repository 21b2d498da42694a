package simulation

import (
	"context"
	"flag"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"esctl/internal/migrate"
	"esctl/internal/migrate/plan"
)

var followFor = flag.Duration("follow-for", time.Hour, "how long a follower runs, on the simulated clock")

// calm is a schedule without mishaps.
func calm(t *testing.T, seed uint64, roundTrip time.Duration) *schedule {
	s := &schedule{dir: t.TempDir(), random: rand.New(rand.NewPCG(seed, 1)), happened: map[string]int{}, roundTrip: roundTrip}
	t.Cleanup(func() {
		if s.failure != "" {
			t.Error(s.failure)
		}
	})
	return s
}

func calmAcross(t *testing.T, seed uint64, roundTrip time.Duration) (*schedule, *plan.Plan) {
	s := calm(t, seed, roundTrip)
	return s, new(s.openAcross(false, "new"))
}

func (s *schedule) open(t *testing.T, p *plan.Plan) *migrate.Migration {
	return (&process{s: s, name: "A"}).open(t, p)
}

func (p *process) open(t *testing.T, opened *plan.Plan) *migrate.Migration {
	m, err := migrate.Open(t.Context(), p.env(migrate.KeyOf(opened)), opened, filepath.Join(p.s.dir, p.name, "plan.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// Here only round trips take time, so the clock counts the requests that follow one another.
func TestWritersWaitForFewRoundTrips(t *testing.T) {
	const roundTrip, most = 30 * time.Millisecond, 28
	longest := map[string]int{}
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			s, p := calmAcross(t, seed, roundTrip)
			counted := func(command string) migrate.Hooks {
				return migrate.Hooks{AfterSwap: func(context.Context) error {
					s.locked(func() { longest[command] = max(longest[command], int(time.Since(s.blockedAt)/roundTrip)) })
					return nil
				}}
			}
			s.must(operator{"A", p}, "run")
			if _, err := s.open(t, p).Cutover(t.Context(), migrate.CutoverOptions{Hooks: counted("cutover")}); err != nil {
				t.Fatal(err)
			}
			if _, err := s.open(t, p).Rollback(t.Context(), migrate.RollbackOptions{Hooks: counted("rollback")}); err != nil {
				t.Fatal(err)
			}
		})
	}
	if t.Log(longest); len(longest) != 2 || max(longest["cutover"], longest["rollback"]) > most {
		t.Errorf("from the block to --after-swap there are %v round trips; 1 s has room for %d beside the servers' work", longest, most)
	}
}

// footprint is what a follower takes up, and how far it is behind.
type footprint map[string]int64

func (s *schedule) footprint(t *testing.T, p *plan.Plan) footprint {
	status, err := s.open(t, p).Status(t.Context())
	if err != nil || !status.Following {
		t.Fatalf("nothing follows after %s: %+v, %v", time.Since(s.started), status, err)
	}
	f := footprint{"lag": status.Lag, "goroutines": int64(runtime.NumGoroutine())}
	_ = fs.WalkDir(os.DirFS(s.dir), ".", func(_ string, entry fs.DirEntry, err error) error { // a file may be replaced meanwhile
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				f["cache bytes"] += info.Size()
			}
		}
		return nil
	})
	s.locked(func() {
		s.history = nil
		for _, w := range []*world{s.world, s.far} {
			for _, i := range w.indices {
				f["aliases"] += int64(len(i.Aliases))
				f["journal bytes"] += int64(len(i.shardOf("record").live["record"].Source))
			}
		}
	})
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	f["heap bytes"] = int64(memory.HeapAlloc)
	return f
}

// The shop changes its ten products all the time, so anything that grows is a leak.
func TestAFollowerStaysFlatAndOutlastsEitherCluster(t *testing.T) {
	const looks = 40
	synctest.Test(t, func(t *testing.T) {
		s, p := calmAcross(t, 1, 30*time.Millisecond)
		p.Shape.Keep = []string{"n"}
		ctx, stop := context.WithCancel(t.Context())
		defer s.pending.Wait()
		defer stop()
		s.follow(ctx, t, &process{s: s, name: "A"}, p)
		peak := func() footprint {
			highest := footprint{}
			for range looks {
				time.Sleep(*followFor / 2 / looks)
				for name, value := range s.footprint(t, p) {
					highest[name] = max(highest[name], value)
				}
			}
			return highest
		}
		first := peak()
		for _, w := range []*world{s.far, s.world} {
			s.locked(func() { w.down = true })
			time.Sleep(10 * migrate.DefaultPatience)
			s.locked(func() { w.down = false })
			time.Sleep(2 * lease)
		}
		second := peak()
		s.locked(func() { t.Logf("after %d writes, from %v to %v", s.shop.writes, first, second) })
		// Each outage ends a lease, whose fences stay. A ledger grows by a thousand records before it is compacted.
		for name, leeway := range (footprint{"lag": 10, "goroutines": 20, "aliases": 16, "journal bytes": 100, "cache bytes": 20_000, "heap bytes": 300_000}) {
			if second[name] > first[name]+leeway {
				t.Errorf("%s grew from %d to %d", name, first[name], second[name])
			}
		}
		s.must(operator{"A", p}, "cutover")
		s.locked(s.shop.check)
	})
}

package simulation

import (
	"context"
	"errors"
	"time"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/migrate"
	"esctl/internal/migrate/access"
	"esctl/internal/migrate/journal"
)

var errPartitioned = refusal(503, "the network is partitioned")

// link is a process's connection to one cluster.
type link struct {
	*process
	world    *world
	cutUntil time.Time
}

// observer reads the journals, and has no bad luck.
func (s *schedule) observer() *link { return &link{process: &process{s: s}, world: s.world} }

func (l *link) end() migrate.End {
	end := migrate.End{Cluster: l, Permit: func(context.Context, []access.Need) error { return nil }}
	end.Where = func(filter *jsontree.Node) migrate.Cluster { return selecting{l, filter} }
	end.Info.Engine, _ = engine.New(engine.Elasticsearch, "8.19.0")
	end.Info.Name, end.Info.UUID = l.world.uuid, l.world.uuid
	return end
}

// isCut stands for a failure that has outlasted the client's patience.
func (l *link) isCut() bool { return time.Now().Before(l.cutUntil) || l.world.down }

// drawPartition may cut the process off from one of two clusters, beginning with this request.
func (l *link) drawPartition(what string) {
	s := l.s
	kind, share := riskOf(what)
	if !s.across() || !l.unlucky || s.random.Float64() > (share-0.015)/2 {
		return
	}
	cut := []*link{l.from, l.to, l.to}[s.random.IntN(3)]
	cut.cutUntil = time.Now().Add(time.Duration(s.random.ExpFloat64() * float64(lease)))
	s.happened[kind+" partitioned from "+cut.world.uuid]++
	s.log("%s: %s: partitioned from %s for %s", l.name, what, cut.world.uuid, time.Until(cut.cutUntil))
}

// noteBlock keeps track of the last block, and of who has blocked the source.
func (s *schedule) noteBlock(l *link, what string) {
	if what == "block" {
		s.blockedAt = time.Now()
	}
	switch {
	case l.world != s.world:
	case what == "block":
		s.blocker = l.process
	case what == "unblock":
		s.blocker = nil
	}
}

// checkLifted holds when a command ends: only a swap that was sent makes the source's writers wait for the target's cluster.
func (s *schedule) checkLifted(p *process, err error) {
	if s.blocker == p && !p.dead && !p.sentSwap && p.from.cutUntil.IsZero() && !errors.Is(err, journal.ErrTakenOver) {
		s.fail("%s has left the source blocked without cause: %v", p.name, err)
	}
}

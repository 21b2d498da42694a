package simulation

import (
	"context"
	"maps"
	"slices"
	"time"

	"esctl/internal/migrate"
	"esctl/internal/stored"
)

const readAlias = "read"

// addReadAlias is for a shop that has one before the migration.
func (h *shop) addReadAlias() {
	h.s.locked(func() {
		for _, name := range h.old {
			h.s.world.indices[name].Aliases[readAlias] = stored.Alias{}
		}
		h.hadReadAlias = true
	})
}

// checkReadAlias holds after every step. The read alias leads to what serves the writers, or else to a target that
// takes no write through it, and that no rollback has frozen. It is lost with no index.
func (h *shop) checkReadAlias(serving []string) {
	var names []string
	for _, i := range h.s.world.resolve(readAlias) {
		names = append(names, i.Name)
	}
	if h.hadReadAlias = h.hadReadAlias || names != nil; names == nil && h.hadReadAlias {
		h.s.fail("the read alias is gone")
	}
	// The other plan's cut-over leaves this one's target behind, and this one's commands then say so.
	if names == nil || slices.Equal(names, serving) || h.s.rivals && len(names) == 1 {
		return
	}
	target := h.s.world.indices[names[0]]
	if writable := target.Aliases[readAlias].IsWriteIndex; len(names) > 1 || target.Name != "new" || writable == nil || *writable || target.WriteBlocked() {
		h.s.fail("the read alias leads to %v, as %+v, while %v serve", names, target.Aliases[readAlias], serving)
	}
}

// moveReaders is a third operator, who keeps a follower running on another machine and moves the read alias to and fro.
func (s *schedule) moveReaders(o operator) {
	s.pending.Go(func() { s.try(operator{"F", o.plan}, "follow for long") })
	for range 3 {
		time.Sleep(lease/10 + time.Duration(s.roll(int(lease/2/time.Millisecond)))*time.Millisecond)
		s.try(o, []string{"reads", "reads", "reads back"}[s.roll(3)])
	}
}

// cutOverReads checks that readers get a target that has every product which nobody has changed since the command began.
func (s *schedule) cutOverReads(ctx context.Context, m *migrate.Migration) error {
	var before map[string]product
	s.locked(func() { before = maps.Clone(s.shop.acknowledged) })
	result, err := m.CutoverReads(ctx, migrate.CutoverOptions{})
	if err != nil || result.AlreadyDone {
		return err
	}
	s.locked(func() {
		if !result.Stale {
			s.happened["follower came back"]++
		}
		for id, p := range before {
			target := s.far.indices[m.Plan.Target.Index]
			if target != nil && s.shop.acknowledged[id] == p && target.shardOf(id).live[id].Source != p.source && !s.landedLate("bulk") {
				s.fail("the readers were given a target that lacks %s", id)
			}
		}
	})
	return nil
}

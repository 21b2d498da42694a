package resize

import (
	"context"
	"testing"
	"testing/synctest"

	"esctl/internal/cluster"
)

// merger gives its states in turn, and then stays in the last.
type merger struct {
	states           []cluster.Merges
	looks, flushedAt int
}

func (m *merger) Merges(context.Context, string) (cluster.Merges, error) {
	m.looks++
	return m.states[min(m.looks, len(m.states))-1], nil
}

func (*merger) Refresh(context.Context, ...string) error { return nil }

func (m *merger) Flush(context.Context, ...string) error {
	m.flushedAt = m.looks
	return nil
}

func TestASplitIsFlushedOnlyOnceItsMergesAreOver(t *testing.T) {
	busy, between, done := cluster.Merges{Live: 100, Deleted: 700, Running: 1}, cluster.Merges{Live: 100, Deleted: 700}, cluster.Merges{Live: 100, Deleted: 20}
	for looks, states := range map[int][]cluster.Merges{
		1:         {done},
		9:         {busy, busy, busy, between, busy, busy, busy, busy, done},
		idleLooks: {between}, // an engine that does not merge is not waited for
	} {
		synctest.Test(t, func(t *testing.T) {
			m := &merger{states: states}
			if err := AwaitMerges(t.Context(), m, "shop", func() {}); err != nil || m.flushedAt != looks {
				t.Errorf("flushed after %d looks, not %d: %v", m.flushedAt, looks, err)
			}
		})
	}
}

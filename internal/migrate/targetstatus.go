package migrate

import (
	"context"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/migrate/journal"
	"esctl/internal/parallel"
	"esctl/internal/stored"
)

// TargetStatus is where one of several targets stands.
type TargetStatus struct {
	Index  string `json:"index"`
	Shards int    `json:"shards"`
	// Docs is what a search sees. The first copy cannot be searched, so until it ends this counts its writes.
	Docs    int64 `json:"documents"`
	Missing bool  `json:"missing,omitzero"`
}

// Troubled reports whether readers or writers are let down.
func (s Status) Troubled() bool {
	return s.ReadersStale || s.MissingCopies != nil || s.Stragglers != nil || s.LacksTarget() || s.Trailing && !s.Running
}

// LacksTarget reports whether a target that should serve has been deleted.
func (s Status) LacksTarget() bool {
	return s.Phase == journal.CutOver && slices.ContainsFunc(s.Targets, func(t TargetStatus) bool { return t.Missing })
}

func (m *Migration) targetStatuses(ctx context.Context) ([]TargetStatus, error) {
	var rows []TargetStatus
	for _, part := range m.Plan.Targets {
		rows = append(rows, TargetStatus{Index: part.Index, Shards: part.Shards})
	}
	return rows, parallel.For(ctx, len(rows), targetWorkers, func(ctx context.Context, n int) (err error) {
		rows[n].Docs, err = m.countIn(ctx, rows[n])
		if rows[n].Missing = cluster.IsNotFound(err); rows[n].Missing {
			return nil
		}
		return err
	})
}

func (m *Migration) countIn(ctx context.Context, target TargetStatus) (docs int64, err error) {
	switch m.record().Phase {
	case journal.Planned, journal.Preflight, journal.Aborting:
		return 0, nil
	case journal.Copying:
		shards := make([]stored.Shard, target.Shards)
		for n := range shards {
			shards[n] = stored.Shard{Index: target.Index, Number: n}
		}
		points, err := m.To.Cluster.Checkpoints(ctx, shards)
		return lag(points, nil), err
	}
	return m.To.Cluster.CountDocs(ctx, target.Index)
}

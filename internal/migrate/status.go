package migrate

import (
	"cmp"
	"context"

	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/journal"
	"esctl/internal/stored"
)

// Status is where a migration stands.
type Status struct {
	Source    string        `json:"source"`
	Target    string        `json:"target"`
	Alias     string        `json:"alias"`
	Phase     journal.Phase `json:"phase"`
	Running   bool          `json:"running"`         // a process is working on it
	Holder    string        `json:"holder,omitzero"` // which one
	Following bool          `json:"following"`
	// Swapping says that a cut-over or rollback is in its last steps, so writes to Blocked may be refused.
	Swapping bool     `json:"swapping"`
	Blocked  []string `json:"blocked,omitzero"`
	Copied   int64    `json:"copied"`
	Total    int64    `json:"total"`
	// Lag counts the source's creates, updates and deletes that have not been applied.
	Lag int64 `json:"lag"`
	Losses
}

// summarize says what the record alone does.
func summarize(r journal.Record) Status {
	s := Status{
		Source: r.Source, Target: r.Target, Alias: r.Alias, Phase: r.Phase, Swapping: r.Swap != nil, Blocked: r.Blocked(),
		Copied: r.Copied, Total: r.Total, Losses: Losses{Losses: r.Losses},
	}
	if s.Running = r.Lease.Fresh() && !folder.Abandoned(r.Lease.Folder); s.Running {
		s.Holder, s.Following = r.Lease.Command+", as "+r.Lease.Process, r.Lease.Following
	}
	return s
}

func lag(points map[stored.Shard]stored.Checkpoint, positions journal.Sources) (operations int64) {
	for shard, point := range points {
		operations += max(0, point.Written-positions.At(shard).Copied)
	}
	return operations
}

// Status reads the journal and the source's checkpoints. It takes no lease.
func (m *Migration) Status(ctx context.Context) (Status, error) {
	record := m.record()
	s := summarize(record)
	s.Source, s.Alias, s.Losses = m.Plan.Source, m.Plan.Alias, m.losses(record.Losses)
	if s.Swapping || s.Phase != journal.Copying && s.Phase != journal.Copied {
		return s, m.checkNotStranded(ctx)
	}
	target, err := m.target.read(ctx)
	if err != nil {
		return s, err
	}
	if m.target.serves(target) { // as it may have been since the record was read
		if err := m.load(ctx); err != nil || !m.record().Phase.HasCutOver() {
			return s, cmp.Or(err, m.target.servingError())
		}
		return m.Status(ctx)
	}
	source := m.newEnds().Source
	if source.Indices, err = m.Cluster.RawIndices(ctx, m.Plan.Source); err != nil {
		return s, err
	}
	points, err := source.Checkpoints(ctx, source.Shards())
	if err != nil {
		return s, err
	}
	s.Lag = lag(points, record.Sources)
	if s.Total, err = source.Count(ctx); err == nil && s.Phase == journal.Copied {
		s.Copied, err = m.Cluster.CountDocs(ctx, target.Name)
	}
	return s, err
}

// List shows all of a cluster's migrations, as far as their journals say.
func List(ctx context.Context, env Env) ([]Status, error) {
	records, err := journal.List(ctx, env.Cluster)
	if err == nil && len(records) == 0 {
		err = env.checkJournalsShow(ctx, "")
	}
	all := []Status{}
	for _, record := range records {
		all = append(all, summarize(record))
	}
	return all, err
}

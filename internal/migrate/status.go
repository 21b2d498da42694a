package migrate

import (
	"cmp"
	"context"
	"errors"

	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/journal"
	"esctl/internal/stored"
)

// Status is where a migration stands.
type Status struct {
	Source string `json:"source"`
	Target string `json:"target"`
	Alias  string `json:"alias"`
	// TargetCluster is set if the target is on another cluster. There, SourceCluster says where the journal is.
	TargetCluster stored.Identity `json:"target_cluster,omitzero"`
	SourceCluster stored.Identity `json:"source_cluster,omitzero"`
	Phase         journal.Phase   `json:"phase"`
	Running       bool            `json:"running"`         // a process is working on it
	Holder        string          `json:"holder,omitzero"` // which one
	Following     bool            `json:"following"`
	// Paused says who has asked run and cutover to wait, and Waiting that the process at work has come to a stop.
	Paused  *journal.Pause `json:"paused,omitzero"`
	Waiting bool           `json:"waiting,omitzero"`
	// ReadAlias leads readers to the target, ahead of the cut-over. ReadersStale says that they see no new writes.
	ReadAlias    string `json:"read_alias,omitzero"`
	ReadersStale bool   `json:"readers_stale,omitzero"`
	// AfterSwapDue says that the last swap was given an --after-swap command, which has not succeeded.
	AfterSwapDue bool `json:"after_swap_due,omitzero"`
	// Swapping says that a cut-over or rollback is in its last steps, so writes to Blocked may be refused.
	Swapping bool     `json:"swapping"`
	Blocked  []string `json:"blocked,omitzero"`
	// Clone names the source's clone for as long as a resize may have one.
	Clone string `json:"clone,omitzero"`
	// InDoubt says that the swap has been sent to the target's cluster, and is not known to have landed.
	InDoubt bool  `json:"in_doubt,omitzero"`
	Copied  int64 `json:"copied"`
	Total   int64 `json:"total"`
	// Lag counts the source's creates, updates and deletes that have not been applied.
	Lag int64 `json:"lag"`
	// Targets has a row for each, if there are several. Trailing says that some tenants' aliases lead to blocked indices.
	Targets  []TargetStatus `json:"targets,omitzero"`
	Trailing bool           `json:"aliases_trailing,omitzero"`
	// MissingCopies is set after the cut-over, if a writer leaves out flat copies.
	MissingCopies *MissingCopies `json:"missing_copies,omitzero"`
	// Pool says that the sources stay open for other tenants. Stragglers is set if they hold writes that the target lacks.
	Pool       bool        `json:"pool,omitzero"`
	Stragglers *Stragglers `json:"stragglers,omitzero"`
	Losses
	Searched
}

// summarize says what the record alone does.
func summarize(r journal.Record) Status {
	s := Status{
		Source: r.Source, Target: r.Target, Alias: r.Alias, Phase: r.Phase, Swapping: r.Swap != nil && r.Swap.Next != journal.Copied, Blocked: r.Blocked(),
		Pool: r.Where != nil, Copied: r.Copied, Total: r.Total, Losses: Losses{Losses: r.Losses}, TargetCluster: r.TargetCluster, SourceCluster: r.SourceCluster, InDoubt: r.InDoubt(),
	}
	if s.Running = r.Lease.Fresh() && !folder.Abandoned(r.Lease.Folder); s.Running {
		s.Holder, s.Following, s.Waiting = r.Lease.Command+", as "+r.Lease.Process, r.Lease.Following, r.Lease.Waiting
	}
	s.Trailing = r.Trailing()
	s.AfterSwapDue = r.LastSwap != nil && r.LastSwap.Hook == journal.HookDue && r.LastSwap.Next == r.Phase
	return s
}

// overview adds what is kept beside the record: the pause, and the place of the read alias.
func (e Env) overview(ctx context.Context, j *journal.Journal) (s Status, err error) {
	record := j.Record()
	s = summarize(record)
	if record.Phase == journal.Preflight && record.Resize.UnderWay() {
		s.Clone = j.Clone()
	}
	if s.Paused, err = readPause(ctx, j); err != nil || record.Readers == nil || record.Phase != journal.Copied {
		return s, err
	}
	there, err := e.targetCluster(ctx, record.Key())
	if err != nil {
		return s, nil //nolint:nilerr // a command without a plan does without the target's cluster
	}
	aliases, err := there.Aliases(ctx, record.Target)
	s.ReadAlias = readAliasOn(record, stored.Index{Aliases: aliases[record.Target]})
	s.ReadersStale = s.ReadAlias != "" && (!s.Running || record.Lease.Reconciling || s.Paused != nil && !s.Swapping)
	return s, err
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
	s, err := m.overview(ctx, m.journal)
	if err != nil {
		return s, err
	}
	s.Source, s.Alias, s.Losses = m.Plan.Source, m.Plan.Alias, m.losses(record.Losses)
	if s.Targets, err = m.targetStatuses(ctx); err != nil {
		return s, err
	}
	if !s.Swapping && s.Phase.HasCutOver() {
		if s.MissingCopies, err = m.missingCopies(ctx); err != nil {
			return s, err
		}
		if s.Stragglers, err = m.lookForStragglers(ctx); err != nil {
			return s, err
		}
	}
	if s.Swapping || s.Phase != journal.Copying && s.Phase != journal.Copied {
		return s, m.checkNotStranded(ctx)
	}
	targets, _, err := m.target.read(ctx)
	if err != nil {
		return s, err
	}
	if serving := m.target.checkNotServing(targets); serving != nil { // as it may have been since the record was read
		if err := m.load(ctx); err != nil || !m.record().Phase.HasCutOver() {
			return s, cmp.Or(err, serving)
		}
		return m.Status(ctx)
	}
	source := m.newEnds().Source
	if source.Indices, err = m.From.Cluster.RawIndices(ctx, m.Plan.Source); err != nil {
		return s, err
	}
	points, err := source.Checkpoints(ctx, source.Shards())
	if err != nil {
		return s, err
	}
	s.Lag = lag(points, record.Sources)
	if s.Total, err = source.Count(ctx); err == nil && s.Phase == journal.Copied {
		s.Copied, err = m.To.Cluster.CountDocs(ctx, m.Plan.TargetNames()...)
	}
	return s, err
}

// List shows all of a cluster's migrations, as far as their journals say.
func List(ctx context.Context, env Env) ([]Status, error) {
	journals, err := journal.All(ctx, env.From.Cluster)
	if err == nil && len(journals) == 0 {
		err = env.checkJournalsShow(ctx, "")
	}
	all := []Status{}
	for _, j := range journals {
		s, failed := env.overview(ctx, j)
		all, err = append(all, s), errors.Join(err, failed)
	}
	return all, err
}

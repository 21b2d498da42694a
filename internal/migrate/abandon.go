package migrate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"esctl/internal/migrate/access"
	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/swap"
)

// Abandonment is a migration whose target's cluster is gone for good, as the user says. It can only be aborted.
type Abandonment struct{ m *Migration }

// Abandon reads where such a migration stands. The user's word for the loss is the cluster's uuid.
func Abandon(ctx context.Context, env Env, p *plan.Plan, planPath, uuid string) (Abandonment, error) {
	switch {
	case !p.Across():
		return Abandonment{}, errors.New("--lost-cluster is for a plan whose target is on another cluster")
	case uuid != p.TargetCluster.UUID:
		return Abandonment{}, fmt.Errorf("--lost-cluster must be the uuid of the target's cluster, %s", p.Destination())
	}
	if err := p.CheckSourceCluster(env.From.Info); err != nil {
		return Abandonment{}, err
	}
	if env.answers(ctx, KeyOf(p)) {
		return Abandonment{}, fmt.Errorf("the target's cluster, %s, still answers, so giving it up would let both clusters take writes; use rollback, or abort without --lost-cluster\n"+
			"To give it up anyway, keep writers away from it, and leave out --to-url, --to-context and their environment variables", p.Destination())
	}
	j, err := journal.Open(ctx, env.From.Cluster, KeyOf(p))
	if err == nil && !j.Exists() {
		err = env.checkJournalsShow(ctx, "")
	}
	return Abandonment{&Migration{Env: env, Plan: p, journal: j, folder: folder.Beside(planPath), targetLost: true}}, err
}

// answers reports whether the user has named the target's cluster, and it is there. Blocked writers may be waiting, so it gets little time.
func (e Env) answers(ctx context.Context, key journal.Key) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, err := e.targetCluster(ctx, key)
	return err == nil
}

// PreviewAbort says what Abort would do. It changes nothing.
func (a Abandonment) PreviewAbort(ctx context.Context) (Removed, error) { return a.m.PreviewAbort(ctx) }

// Abort lets the source serve again and deletes the journal, without a request to the target's cluster.
func (a Abandonment) Abort(ctx context.Context) (Removed, error) { return a.m.Abort(ctx) }

// previewAbandoning is PreviewAbort without the target's cluster.
func (m *Migration) previewAbandoning() (Removed, error) {
	record := m.record()
	result := Removed{Source: m.Plan.Source, Abandoned: KeyOf(m.Plan).String()}
	switch {
	case record.Phase == journal.CleaningUp:
		return result, errCleanedUp
	case record.LastSwap != nil && record.LastSwap.Next == journal.CutOver:
		result.Revived = m.oldIndices()
	case record.MadeAlias:
		result.Alias = record.Alias
	}
	return result, nil
}

func (m *Migration) liveClusters() swap.Clusters {
	clusters := m.clusters(KeyOf(m.Plan))
	if m.targetLost {
		clusters.Target = func(context.Context) (lost swap.Cluster, _ error) { return lost, nil }
	}
	return clusters
}

// liveEnds are those whose rights can be checked.
func (m *Migration) liveEnds() []access.End {
	switch {
	case m.targetLost:
		return []access.End{access.SourceEnd}
	case m.Plan.Across():
		return []access.End{access.SourceEnd, access.TargetEnd}
	}
	return []access.End{access.BothEnds}
}

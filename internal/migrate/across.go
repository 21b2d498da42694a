package migrate

import (
	"context"
	"fmt"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/swap"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// No call moves an alias between two clusters. So a swap adds the aliases on one, and leaves them on the other, behind its block.

// KeyOf names a plan's journal.
func KeyOf(p *plan.Plan) journal.Key {
	return journal.Key{Target: p.Target.Index, Cluster: p.Destination()}
}

func (e Env) catalogs() plan.Catalogs { return plan.Catalogs{From: e.From.Cluster, To: e.To.Cluster} }

// clusterOf is the one that a grant makes changes on.
func (e Env) clusterOf(g *swap.Grant) Cluster {
	if g == g.OnTarget() {
		return e.To.Cluster
	}
	return e.From.Cluster
}

// targetCluster is that of the migration's target, and no other.
func (e Env) targetCluster(ctx context.Context, key journal.Key) (_ Cluster, err error) {
	if !key.Across() {
		return e.From.Cluster, nil
	}
	to := e.To
	if e.Reach != nil {
		if to, err = e.Reach(ctx); err != nil {
			return nil, err
		}
	}
	return to.Cluster, plan.CheckDestination(key.Cluster, to.Info)
}

func (e Env) clusters(key journal.Key) swap.Clusters {
	return swap.Clusters{Source: e.From.Cluster, Target: func(ctx context.Context) (swap.Cluster, error) { return e.targetCluster(ctx, key) }}
}

// WithoutTarget adds what the source's cluster knows to a failure to reach the target's.
func WithoutTarget(ctx context.Context, env Env, p *plan.Plan, cause error) error {
	j, err := journal.Open(ctx, env.From.Cluster, KeyOf(p))
	record := j.Record()
	switch blocked := words.List(record.Blocked(), 3); {
	case err != nil || p.CheckSourceCluster(env.From.Info) != nil || !j.Exists():
		return cause
	case record.InDoubt():
		return fmt.Errorf("%w\nWrites to %s stay blocked until that cluster says whether the cut-over has happened. If it is gone for good, abort with --lost-cluster %s",
			cause, p.Source, record.TargetCluster.UUID)
	case len(record.Blocked()) > 0 && record.Swap.Next == journal.CutOver:
		return fmt.Errorf("%w\nWrites to %s may be blocked. Lifting the block needs only the source's cluster: esctl migrate unblock %s", cause, blocked, record.Target)
	case len(record.Blocked()) > 0:
		return fmt.Errorf("%w\nA rollback may have blocked writes to %s there. Once it answers, run esctl migrate unblock %s with both clusters", cause, blocked, record.Target)
	case record.Phase == journal.CutOver:
		return fmt.Errorf("%w\nThe migration has been cut over, so writes to %s stay blocked here. If that cluster is gone for good, abort with --lost-cluster %s",
			cause, p.Source, record.TargetCluster.UUID)
	}
	return fmt.Errorf("%w\nThe migration is in the phase %s", cause, record.Phase)
}

// checkNoneJoined refuses an index that the alias has gained on the source's cluster. No block is on it, so it takes
// the writes of whoever has not been moved.
func (m *Migration) checkNoneJoined(ctx context.Context) error {
	if !m.Plan.Across() {
		return nil
	}
	joined, err := swap.Others(ctx, m.From.Cluster, m.Plan.Alias, m.oldIndices())
	if err != nil || len(joined) == 0 {
		return err
	}
	return fmt.Errorf("on the source's cluster, %s has been rolled over or given another index, %s, whose documents are not in the target; "+
		"move its writers, copy or give up those documents, and take it out of the alias", m.Plan.Alias, words.List(joined, 3))
}

// keptElsewhere explains why the cluster of a migration's target can do nothing for it, if name is in such a one.
func keptElsewhere(records []journal.Record, name string) error {
	for _, r := range records {
		if r.Phase == journal.Incoming && involves(r, name) {
			return fmt.Errorf("%s is being migrated here from the cluster %s, which has the journal; name that cluster with --url or --context, and this one with --to-url or --to-context",
				name, r.SourceCluster)
		}
	}
	return nil
}

// stayingAliases are those that a cut-over has left on the old indices, since the target is on another cluster.
func stayingAliases(record journal.Record) (names []string) {
	for i := 0; record.Across() && record.LastSwap != nil && i < len(record.LastSwap.Removed); i++ {
		names = append(names, record.LastSwap.Removed[i].Name)
	}
	return slices.Compact(names)
}

// unmuted adds to the links of a return to the old indices those that give the staying aliases their writes back.
func unmuted(record journal.Record, links []stored.AliasLink, into string) []stored.AliasLink {
	if !record.Across() {
		return links
	}
	listed := map[string]bool{}
	for _, link := range links {
		listed[link.Name] = true
	}
	for _, name := range stayingAliases(record) {
		if !listed[name] {
			links = append(links, oldLinks(record, name, into)...)
		}
	}
	// A plain index has kept its name.
	return slices.DeleteFunc(links, func(link stored.AliasLink) bool { return link.Name == link.Index })
}

// leftLinks are the aliases that a rollback has left on the target, but for those that are added again.
func leftLinks(record journal.Record, added []stored.AliasLink) (links []stored.AliasLink) {
	for _, name := range record.Left {
		if !slices.ContainsFunc(added, func(link stored.AliasLink) bool { return link.Name == name }) {
			links = append(links, stored.AliasLink{Index: record.Target, Name: name})
		}
	}
	return links
}

// hasReplacedSource stands in for serves, for a target that has the source's own name and so needs no alias.
func (m *Migration) hasReplacedSource(ctx context.Context, target stored.Index) (bool, error) {
	if target.Name != m.Plan.Alias || !m.target.signed(target) {
		return false, nil
	}
	sources, err := m.From.Cluster.RawIndices(ctx, m.Plan.Source)
	if cluster.IsNotFound(err) {
		err = nil
	}
	return err == nil && len(sources) == 0, err
}

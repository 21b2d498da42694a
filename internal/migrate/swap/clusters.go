package swap

import (
	"context"
	"maps"
	"slices"

	"esctl/internal/migrate/journal"
	"esctl/internal/stored"
)

// Clusters are where a migration makes changes. The journal is on the source's.
type Clusters struct {
	Source Cluster
	// Target is asked only if the target is on another cluster, and only once all has been done that can be
	// without it. It returns nil for a cluster that the user has given up as lost.
	Target func(context.Context) (Cluster, error)
}

// TargetError says that all is settled on the source's cluster that can be, but not on the target's.
type TargetError struct{ Cause error }

func (e TargetError) Error() string { return "on the target's cluster: " + e.Cause.Error() }
func (e TargetError) Unwrap() error { return e.Cause }

// OnTarget is the same grant on the target's cluster. On one cluster, it is g itself.
func (g *Grant) OnTarget() *Grant { return g.target }

// reach extends a new grant to the target's cluster.
func (g *Grant) reach(ctx context.Context, c Clusters) error {
	if !g.journal.Record().Across() {
		return nil
	}
	remote, err := c.Target(ctx)
	g.target = &Grant{cluster: remote, remote: true, journal: g.journal, token: g.token, handles: map[string]stored.Handle{}, source: g}
	g.target.target = g.target
	return err
}

// sites has the grant once for each cluster that is not lost, the source's first.
func (g *Grant) sites() []*Grant {
	if g.source == g.target || g.target.cluster == nil {
		return []*Grant{g.source}
	}
	return []*Grant{g.source, g.target}
}

// link is the alias of the journal, or of its annex, on this grant's cluster.
func (g *Grant) link() stored.AliasLink {
	if g.remote {
		return g.journal.AnnexLink()
	}
	return g.journal.Link()
}

// hasTarget reports whether the target is on this grant's cluster.
func (g *Grant) hasTarget() bool { return g.remote || !g.journal.Record().Across() }

// indices are those of the migration on this grant's cluster. The first is the one for the fence.
func (g *Grant) indices() (names []string) {
	record := g.journal.Record()
	if g.hasTarget() {
		names = record.TargetNames()
	}
	if g.remote {
		return names
	}
	return append(names, slices.Sorted(maps.Keys(record.Sources))...)
}

// fenceName starts with a name of the user's on this grant's cluster, so that it falls under their roles there.
func (g *Grant) fenceName(token string) string {
	record := g.journal.Record()
	if g.hasTarget() {
		return stored.HelperName(record.Target, fencePrefix+token)
	}
	return stored.HelperName(record.Alias, fencePrefix+token)
}

// own marks steps as being for this grant's cluster.
func (g *Grant) own(steps []journal.Step) []journal.Step {
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i].Remote = g.remote
	}
	return steps
}

// owns reports whether a step is for this grant's cluster.
func (g *Grant) owns(step journal.Step) bool { return step.Remote == g.remote }

// Mute makes those aliases of an index refuse writes. It comes before the block is lifted from a side that has been
// left on another cluster, as that has kept its aliases, and writers may still be trying them.
func (g *Grant) Mute(ctx context.Context, indices map[string]stored.Index, aliases []string) error {
	var change stored.AliasChange
	for _, index := range indices {
		for name, alias := range index.Aliases {
			if alias.IsWriteIndex = new(false); slices.Contains(aliases, name) {
				change.Add = append(change.Add, stored.AliasLink{Index: index.Name, Name: name, Alias: alias})
			}
		}
	}
	return g.open(ctx, change, nil)
}

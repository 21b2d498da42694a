package migrate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/migrate/access"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/swap"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

// periodCluster is the cluster as the migration of a period sees it. The plan's source stands for those of its
// indices that are left.
type periodCluster struct {
	Cluster
	plan *plan.Plan
}

func (c periodCluster) RawIndices(ctx context.Context, target ...string) (map[string]stored.Index, error) {
	if slices.Equal(target, []string{c.plan.Source}) {
		var err error
		if target, err = holders(ctx, c.Cluster, c.plan); err != nil || len(target) == 0 {
			return map[string]stored.Index{}, err
		}
	}
	return c.Cluster.RawIndices(ctx, target...)
}

// holders lists the indices that serve under a period's names, other than its target.
func holders(ctx context.Context, c Cluster, p *plan.Plan) ([]string, error) {
	aliases, err := c.Aliases(ctx, p.Period.Names()...)
	return p.Period.Holders(aliases), err
}

// permitPeriod is permit for a period, whose indices are known by name and may have been deleted.
func (m *Migration) permitPeriod(ctx context.Context, command access.Command, names access.Names) (err error) {
	if names.Source != "" {
		if names.Sources, err = holders(ctx, m.From.Cluster, m.Plan); err != nil {
			return err
		}
	}
	names.Source, names.Backups = "", m.Plan.Period.Backups(names.Sources)
	if err := m.From.Permit(ctx, access.For(command, names)); err != nil || command == access.Verify || command == access.Created {
		return err
	}
	return m.From.Cluster.AwaitSearches(ctx) // for none, which shows that this user may list them
}

// forgetDeleted lets a period go on without an index that retention has deleted. The cache is dropped with
// it, so reconciling takes its documents out of the target.
func (m *Migration) forgetDeleted(ctx context.Context) error {
	if m.Plan.Period == nil {
		return nil
	}
	indices, err := m.From.Cluster.RawIndices(ctx, m.Plan.Source)
	if err != nil {
		return err
	}
	left := maps.Clone(m.record().Sources)
	maps.DeleteFunc(left, func(name string, saved journal.Source) bool {
		index, exists := indices[name]
		gone := !exists || saved.UUID != index.UUID()
		if gone {
			m.Pace.Note("%s was deleted, so its documents are taken out of %s.", name, m.Plan.Target.Index)
		}
		return gone
	})
	// The record may never have heard of one that was copied just before it went.
	if len(left) == len(m.record().Sources) && len(indices) == len(m.Plan.Period.Indices) {
		return nil
	}
	return m.journal.Update(ctx, func(r *journal.Record) { r.Sources, r.Cache = left, "" })
}

// periodBackups names the clones that the cut-over needs, and sees that the names are free.
func (c *cutover) periodBackups(ctx context.Context) (map[string]string, error) {
	if c.Plan.Period == nil {
		return nil, nil
	}
	backups := c.Plan.Period.Backups(c.forward.Source.Names())
	if err := c.forward.grant.DropClones(ctx, backups); err != nil { // that a stale process has asked for
		return nil, err
	}
	taken, err := c.From.Cluster.Aliases(ctx, slices.Collect(maps.Values(backups))...)
	for name := range taken {
		return nil, fmt.Errorf("%s is in the way of a backup: the backup needs its name, or the name of one of its aliases; rename or delete it", name)
	}
	return backups, err
}

// freeNames ends a period's remainder: it puts clones in the place of the indices whose names the target takes.
func (c *cutover) freeNames(ctx context.Context, lifecycle behaviour.Lifecycle) (stored.AliasChange, error) {
	change, err := c.aliasChange(ctx)
	if err != nil {
		return change, err
	}
	s := c.swap
	s.Reopen = append(s.Reopen, journal.Step{Indices: c.forward.Source.Names(), Setting: stored.HiddenSetting})
	if err := s.MakeBackups(ctx, lifecycle.BackupOf); err != nil {
		return change, err
	}
	s.After = slices.Concat(swap.Unveiling(c.Plan.Target.Index), s.After)
	return s.Divert(ctx, change)
}

// homing is a period's rollback, which takes a new document to the old index of its date.
type homing struct {
	reshape.Unmerge
	home func(stored.Doc) string
}

func (h homing) Route(source stored.Doc, held []stored.Doc) ([]reshape.Place, error) {
	h.Into = h.home(source)
	return h.Unmerge.Route(source, held)
}

func (r *rollback) byDate(inverse reshape.Unmerge) reshape.Change {
	if r.Plan.Period == nil {
		return inverse
	}
	return homing{inverse, r.Plan.Period.Home(r.ends.Source.Indices)}
}

// spareSearches comes before a period's old indices or its target are deleted, which a search that began before the last swap may still be reading.
func (m *Migration) spareSearches(ctx context.Context, g *swap.Grant) error {
	if m.Plan.Period == nil {
		return nil
	}
	return g.Drain(ctx, append(m.oldIndices(), m.Plan.Target.Index)...)
}

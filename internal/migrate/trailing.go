package migrate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/swap"
	"esctl/internal/stored"
)

// The tenants' aliases that do not fit in a swap trail it. Whoever next holds the lease moves them, with or without the plan.

// saveLayout comes before a swap, and gives the journal what that takes.
func (m *Migration) saveLayout(ctx context.Context, leaving map[string]stored.Index) (err error) {
	if m.Plan.Tenants == nil {
		return nil
	}
	var old plan.Derived
	if !m.record().Phase.HasCutOver() {
		old = m.Plan.DerivedOn(leaving)
	} else if old, err = m.knownAliases(ctx); err != nil {
		return err
	}
	layout, err := cmp.Or(m.whole, m).Plan.Layout(old)
	if err != nil {
		return err
	}
	return m.journal.SaveLayout(ctx, layout)
}

// knownAliases are the derived aliases that can be made again after their target is deleted.
func (m *Migration) knownAliases(ctx context.Context) (plan.Derived, error) {
	known := maps.Collect(m.Plan.Directory().Made())
	layout, err := m.journal.Layout(ctx)
	if err != nil || layout == "" {
		return known, err
	}
	_, unlisted, err := plan.FromLayout(layout)
	maps.Copy(known, unlisted)
	return known, err
}

// moveTrailing moves the aliases that the last swap left behind, whichever process made it.
func (m *Migration) moveTrailing(ctx context.Context, g *swap.Grant) error {
	if !m.record().Trailing() {
		return nil
	}
	if err := m.checkPlan(); err != nil {
		return err
	}
	return cmp.Or(m.whole, m).followSwap(ctx, g)
}

// moveTrailingUnplanned does that by the journal alone. It leaves them if an earlier release has made the swap.
func moveTrailingUnplanned(ctx context.Context, env Env, j *journal.Journal, g *swap.Grant) (moved bool, err error) {
	if !j.Record().Trailing() {
		return false, nil
	}
	layout, err := j.Layout(ctx)
	if err != nil || layout == "" {
		return false, err
	}
	p, _, err := plan.FromLayout(layout)
	if err != nil {
		return false, err
	}
	env.To = env.From // a split stays on one cluster
	m := &Migration{Env: env, Plan: p, journal: j, target: &target{env, p, j}}
	err = m.followSwap(ctx, g)
	return err == nil, err
}

func (m *Migration) followSwap(ctx context.Context, g *swap.Grant) error {
	record := m.record()
	left, holders, err := m.readTrailing(ctx)
	if err == nil {
		err = g.Open(ctx, holders[:min(len(holders), 1)]...) // for the fence
	}
	moved := 0
	for _, names := range m.inBatches(left) {
		if err != nil {
			break
		}
		change := m.derivedChange(left, names, record.Phase, m.oldIndices(), record.LastSwap.Added)
		change.Discard = slices.DeleteFunc(change.Discard, func(link stored.AliasLink) bool { return !slices.Contains(holders, link.Index) })
		err, moved = g.ChangeAliases(ctx, change), moved+len(names)
		m.Pace.Advance("moving aliases", int64(moved), int64(len(left)))
	}
	if err != nil {
		return fmt.Errorf("cannot move the rest of the tenants' aliases: %w", err)
	}
	return m.journal.Update(ctx, func(r *journal.Record) {
		last := *r.LastSwap
		last.Trailing, r.LastSwap = false, &last
	})
}

// readTrailing finds them, and the indices that they are to leave. After a cut-over, one whose target is gone has nowhere to go.
func (m *Migration) readTrailing(ctx context.Context) (left plan.Derived, holders []string, err error) {
	targets, err := m.To.Cluster.Aliases(ctx, m.Plan.TargetNames()...)
	if err != nil {
		return nil, nil, err
	}
	d := m.Plan.Directory()
	if m.record().Phase == journal.CutOver {
		old, err := m.From.Cluster.Aliases(ctx, m.oldIndices()...)
		left = m.Plan.LeftOn(old)
		maps.DeleteFunc(left, func(name, id string) bool { _, exists := targets[d.Link(name, id).Index]; return !exists })
		return left, slices.Sorted(maps.Keys(old)), err
	}
	orphaned, err := m.orphanedAliases(ctx)
	left = plan.Derived{}
	maps.Copy(left, orphaned)
	for name, aliases := range targets {
		maps.Copy(left, d.TakeDerived(&stored.Index{Name: name, Aliases: aliases}))
	}
	return m.returning(left), slices.Sorted(maps.Keys(targets)), err
}

package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/migrate/access"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/swap"
	"esctl/internal/migrate/verify"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// PreviewCleanup says what Cleanup would delete, or why it would refuse. It changes nothing.
func (m *Migration) PreviewCleanup(ctx context.Context) (Removed, error) {
	record, result := m.record(), Removed{Source: m.Plan.Source}
	switch {
	case record.Phase == journal.CleanedUp:
		return result, nil
	case !record.Phase.HasCutOver():
		return result, errors.New("the old indices are serving, so there is nothing to clean up; cut over first, or give up with esctl migrate abort")
	}
	old, err := m.remainingOldIndices(ctx)
	if err != nil || len(old.Indices) == 0 {
		return result, err
	}
	if m.fromPool() {
		return m.previewPoolCleanup(ctx, old)
	}
	result.Deleted, result.Lost = old.Names(), len(record.LastSwap.Lost)
	if record.Across() {
		result.Cluster = m.From.Info.Identity()
	}
	if record.Across() && record.LastSwap.Hook == journal.HookDue {
		return result, errors.New("the cut-over's --after-swap command has not succeeded, so writers may still use this cluster, and would create a new index here once the old one is deleted; " +
			"repeat the cut-over or, if you have moved the writers yourself, run it with --after-swap true")
	}
	if err := cmp.Or(m.checkSucceeded(ctx), m.checkNoneJoined(ctx)); err != nil {
		return result, err
	}
	for _, name := range old.Names() {
		if err := plan.CheckUnaliased(old.Indices[name], stayingAliases(record)...); err != nil {
			return result, err
		}
	}
	found := newStrays(m.journal, old)
	if err := found.review(ctx, func(...string) {}); err != nil {
		return result, err
	}
	if strays := slices.Sorted(maps.Keys(found.ids)); len(strays) > 0 {
		return result, fmt.Errorf("%s of the old indices, such as %q, were written after the cut-over and are nowhere else; "+
			"move or delete them, then clean up again", words.Count(len(strays), "document"), strays[0])
	}
	for _, name := range old.Names() {
		if !old.Indices[name].WriteBlocked() {
			return result, fmt.Errorf("%s takes writes again, so something may be using it; block it, or delete it yourself", name)
		}
	}
	return result, nil
}

// remainingOldIndices leaves out those that have been deleted, and any that has only taken the name of one.
func (m *Migration) remainingOldIndices(ctx context.Context) (*verify.Side, error) {
	old := &verify.Side{Cluster: m.From.Cluster}
	existing, err := m.From.Cluster.Aliases(ctx, m.oldIndices()...)
	if err != nil || len(existing) == 0 {
		return old, err
	}
	indices, err := m.From.Cluster.RawIndices(ctx, slices.Sorted(maps.Keys(existing))...)
	maps.DeleteFunc(indices, func(name string, index stored.Index) bool {
		saved, found := m.record().Sources[name]
		return !found || saved.UUID != "" && saved.UUID != index.UUID()
	})
	old.Define(indices, m.Pace)
	return old, err
}

// Cleanup ends a migration that has been cut over. It deletes the old indices or the backup, and the journal.
func (m *Migration) Cleanup(ctx context.Context) (result Removed, err error) {
	switch phase := m.record().Phase; {
	case phase == journal.CleanedUp:
		return Removed{Source: m.Plan.Source}, m.folder.Destroy()
	case !phase.HasCutOver():
		return m.PreviewCleanup(ctx)
	}
	command := access.Cleanup
	if m.fromPool() { // which deletes no index, but writes to both sides
		command = access.Rollback
	}
	if err := m.permit(ctx, command); err != nil {
		return result, err
	}
	err = m.hold(ctx, "cleanup", func(ctx context.Context, g *swap.Grant) (err error) {
		if result, err = m.PreviewCleanup(ctx); err != nil {
			return err
		}
		if result.Pools != nil {
			if err := m.clearPool(ctx, g, &result); err != nil {
				return err
			}
		}
		if err := m.spareSearches(ctx, g); err != nil {
			return err
		}
		if err := m.journal.Advance(ctx, journal.CleaningUp); err != nil {
			return err
		}
		return g.DeleteIndices(ctx, result.Deleted...)
	})
	if err != nil {
		return result, err
	}
	return result, m.forget(ctx)
}

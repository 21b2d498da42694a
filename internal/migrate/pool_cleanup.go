package migrate

import (
	"context"
	"errors"

	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/swap"
	"esctl/internal/migrate/verify"
)

// previewPoolCleanup counts the old copies. If the target has been migrated again and deleted, none can be verified, so all stay.
func (m *Migration) previewPoolCleanup(ctx context.Context, old *verify.Side) (result Removed, err error) {
	result = Removed{Source: m.Plan.Source, Pools: old.Names()}
	if err := m.checkSucceeded(ctx); err != nil {
		return result, err
	}
	if result.KeptDocs, err = m.where(m.record().Where).CountDocs(ctx, old.Names()...); err != nil {
		return result, err
	}
	s, err := m.readSuccessor(ctx)
	if s.exists {
		lost := min(result.KeptDocs, int64(len(m.record().LastSwap.Lost)))
		result.Docs, result.KeptDocs = result.KeptDocs-lost, lost
	}
	return result, err
}

// clearPool removes the old copies. A straggler that arrives meanwhile is carried over, and removed in another pass.
func (m *Migration) clearPool(ctx context.Context, g *swap.Grant, result *Removed) error {
	const mostPasses = 4
	if s, err := m.readSuccessor(ctx); err != nil || !s.exists {
		return err
	}
	p, err := m.readPool(ctx, g)
	if err != nil {
		return err
	}
	result.Docs = 0
	for pass := range mostPasses {
		if err := m.sweepClean(ctx, p); err != nil {
			return err
		}
		if left, err := p.Source.Count(ctx); err != nil {
			return err
		} else if pass > 0 && left <= result.KeptDocs {
			return m.stopHiding(ctx, g)
		}
		if err := m.journal.Advance(ctx, journal.CleaningUp); err != nil {
			return err
		}
		err := m.gently(ctx, m.record().Remains.Docs, func(ctx context.Context) error {
			cleared, err := p.Clear(ctx)
			result.Docs, result.KeptDocs = result.Docs+cleared.Removed, cleared.Kept
			return err
		})
		if err != nil {
			return err
		}
	}
	return errors.New("the pool kept taking writes for the tenant during the clean-up; each sweep carries them over, " +
		"but the clean-up cannot finish; make the writers use the alias, then clean up again")
}

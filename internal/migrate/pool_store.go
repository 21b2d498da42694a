package migrate

import (
	"context"

	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/swap"
	"esctl/internal/stored"
)

// A store's aliases search all its tenants. They must show those that move once, before, during and after.

// storeChange is what becomes of them when the target begins to serve, or ceases to.
func (m *Migration) storeChange(ctx context.Context, serves bool) (change stored.AliasChange, err error) {
	if len(m.Plan.StoreAliases()) == 0 {
		return change, nil
	}
	pools, err := m.From.Cluster.Aliases(ctx, m.oldIndices()...)
	change.Add = m.Plan.HideOldCopies(pools, serves)
	for _, name := range m.Plan.StoreAliases() {
		link := stored.AliasLink{Index: m.Plan.Target.Index, Name: name}
		if !serves {
			change.Discard = append(change.Discard, link)
		}
		for _, aliases := range pools {
			if onPool, has := aliases[name]; has && serves {
				link.IsWriteIndex, link.IsHidden = new(false), onPool.IsHidden
				change.Add = append(change.Add, link)
				break
			}
		}
	}
	return change, err
}

// takeStoreAliases gives that change to the swap.
func (s *swapping) takeStoreAliases(ctx context.Context) (err error) {
	if len(s.Plan.StoreAliases()) > 0 {
		s.swap.Derived, err = s.storeChange(ctx, s.swap.Next == journal.CutOver)
	}
	return err
}

// stopHiding gives the store's aliases their filters back, once the old copies are gone or serve again.
func (m *Migration) stopHiding(ctx context.Context, g *swap.Grant) error {
	if len(m.Plan.StoreAliases()) == 0 {
		return nil
	}
	if m.record().Phase == journal.CleaningUp { // an abort has no target left to claim with
		if _, err := g.Begin(ctx, journal.Swap{Next: journal.Copied}, m.oldIndices(), nil, nil); err != nil {
			return err
		}
	}
	change, err := m.storeChange(ctx, false)
	if err != nil || len(change.Add) == 0 {
		return err
	}
	return g.ChangeAliases(ctx, stored.AliasChange{Add: change.Add})
}

package swap

import (
	"context"
	"errors"
	"slices"
	"time"

	"esctl/internal/migrate/journal"
	"esctl/internal/parallel"
	"esctl/internal/query"
	"esctl/internal/stored"
)

// TooLongError says that a swap was given up at its limit.
type TooLongError struct{ error }

// claimedError says that another migration has one of the claims. Rival is its record, if that was found.
type claimedError struct {
	error
	rival journal.Record
}

// claimInTurn is claim, but the tenants of a pool wait for each other for as long as the other is at work.
func (s *Swap) claimInTurn(ctx context.Context, g *Grant, indices []string) error {
	const rest, idleLooks = 200 * time.Millisecond, 10 // a claim that seems left behind may just have been given up, or be with a guard
	for idle, told := 0, false; ; idle++ {
		err := s.claim(ctx, g, indices)
		claimed, taken := errors.AsType[claimedError](err)
		if !taken || g.journal.Record().Where == nil || idle == idleLooks {
			return err
		}
		if claimed.rival.Lease.Fresh() {
			if idle = 0; !told && g.Waiting != nil {
				g.Waiting(claimed.rival.Target)
			}
			told = true
		}
		if err := parallel.Sleep(ctx, rest); err != nil {
			return err
		}
	}
}

// leavesPool reports whether the indices that the aliases leave must take others' writes again afterwards.
func (s *Swap) leavesPool() bool { return s.Remains != nil }

// spent are the aliases that the swap itself removes. A pool's claim and handle last until its block is lifted.
func (s *Swap) spent(handles []string) []stored.AliasLink {
	if !s.leavesPool() {
		return slices.Concat(s.claims, s.to.discards(handles...))
	}
	return s.to.discards(slices.DeleteFunc(handles, func(index string) bool { _, pool := s.leaving[index]; return pool })...)
}

// reopenPool lets the other tenants back in as soon as the swap is known to have landed. If that fails, the end of the lease does it.
func (s *Swap) reopenPool(ctx context.Context) {
	if s.leavesPool() {
		_ = s.from.apply(context.WithoutCancel(ctx), slices.DeleteFunc(slices.Clone(s.After), func(step journal.Step) bool { return !step.Unblocks() }))
	}
}

// confined keeps an alias that returns to a pool from showing the other tenants' documents, whatever has become of its filter.
func confined(links []stored.AliasLink, record journal.Record) []stored.AliasLink {
	if record.Where == nil {
		return links
	}
	links = slices.Clone(links)
	for i, link := range links {
		asBefore := func(old stored.AliasLink) bool {
			return old.Name == link.Name && old.Filter.Canonical() == link.Filter.Canonical()
		}
		switch _, pool := record.Sources[link.Index]; {
		case !pool || stored.IsHelper(link.Name) || slices.Contains(record.Store, link.Name):
		case link.Filter == nil:
			links[i].Filter = record.Where
		case link.Filter.Canonical() != record.Where.Canonical() && (record.LastSwap == nil || !slices.ContainsFunc(record.LastSwap.Removed, asBefore)):
			links[i].Filter = query.All(record.Where, link.Filter)
		}
	}
	return links
}

// HasClaims reports whether a migration keeps others from blocking or moving something.
func HasClaims(ctx context.Context, c Cluster, j *journal.Journal) (bool, error) {
	aliases, err := c.Aliases(ctx, j.Index())
	return len((&Grant{journal: j}).spentClaims(aliases)) > 0, err
}

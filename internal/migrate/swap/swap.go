package swap

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/migrate/journal"
	"esctl/internal/stored"
	"esctl/internal/words"
)

const claimPrefix = stored.HelperPrefix + "claim."

// Guard starts something that takes the lease with this token, and so lifts its block, if this
// process dies or stalls before it calls dismiss.
type Guard func(token string) (dismiss func(), err error)

// Swap is one move of the aliases, made while writes to the indices that they leave are blocked.
// If it does not get as far as Commit, the end of the lease undoes it.
type Swap struct {
	journal.Swap
	grant        *Grant
	leaving      map[string]stored.Index
	arriving     []string
	claims       []stored.AliasLink
	dismissGuard func()
	sent         bool
	// BlockedAt is when the block was asked for.
	BlockedAt time.Time
}

// Begin starts a swap. It claims the indices and the alias, so that no other migration can block or
// move them meanwhile.
func (g *Grant) Begin(ctx context.Context, swap journal.Swap, leaving, arriving []string, guard Guard) (*Swap, error) {
	swap.ID = journal.NewToken()
	s := &Swap{Swap: swap, grant: g, arriving: arriving, dismissGuard: func() {}}
	g.swap = s
	if err := g.journal.Update(ctx, func(r *journal.Record) { r.Swap = &swap }); err != nil {
		return nil, err
	}
	if guard != nil {
		dismiss, err := guard(g.journal.Token())
		if err != nil {
			return nil, err
		}
		s.dismissGuard = dismiss
	}
	if err := s.claim(ctx, slices.Concat(leaving, arriving)); err != nil {
		return nil, err
	}
	var err error
	s.Others, err = Others(ctx, g.cluster, g.journal.Record().Alias, slices.Concat(leaving, arriving))
	return s, err
}

func (s *Swap) claim(ctx context.Context, indices []string) error {
	g := s.grant
	var names []string
	for _, name := range append(slices.Clip(indices), g.journal.Record().Alias) {
		if claim := claimPrefix + journal.Digest(name); !slices.Contains(names, claim) {
			names, s.claims = append(names, claim), append(s.claims, stored.HelperLink(g.journal.Index(), claim, true))
		}
	}
	err := g.open(ctx, stored.AliasChange{Add: slices.Clone(s.claims)}, append([]string{g.journal.Record().Target}, indices...))
	if !cluster.IsAliasTaken(err) {
		return err
	}
	const taken = "is in the middle of its own cut-over or rollback of these indices or this alias"
	rivals, _ := journal.Find(ctx, g.cluster, names...) // only to name one
	for _, rival := range rivals {
		if rival.Target != g.journal.Record().Target {
			return fmt.Errorf("the migration to %s %s; wait for it or, if it was killed, run: esctl migrate unblock %[1]s", rival.Target, taken)
		}
	}
	return errors.New("another migration " + taken + "; see esctl migrate list")
}

func claimsIn(aliases stored.Aliases, j *journal.Journal) (claims []stored.AliasLink) {
	for name := range aliases[j.Index()] {
		if strings.HasPrefix(name, claimPrefix) {
			claims = append(claims, stored.AliasLink{Index: j.Index(), Name: name})
		}
	}
	return claims
}

// Others lists the indices behind alias that are not among known.
func Others(ctx context.Context, c journal.Cluster, alias string, known []string) ([]string, error) {
	members, err := c.Aliases(ctx, alias)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(members)), func(index string) bool { return slices.Contains(known, index) }), err
}

// Block refuses writes to the leaving indices, and runs rest once none is in flight. It gives up after
// limit. The indices must have been read since Begin: those that are blocked already stay so, whatever happens.
func (s *Swap) Block(ctx context.Context, leaving map[string]stored.Index, limit time.Duration, rest func(context.Context) error) error {
	s.leaving, s.Reopen = leaving, Restoring(stored.WriteBlockSetting, slices.Collect(maps.Values(leaving))...)
	s.Reopen = slices.DeleteFunc(s.Reopen, func(step journal.Step) bool { return !step.Unblocks() })
	if err := s.grant.Change(ctx, s.Reopen); err != nil {
		return err
	}
	tooLong := fmt.Errorf("writes were blocked for --max-block (%s) and the rest was not done; try again when fewer are coming, or raise it",
		words.Duration(limit))
	ctx, cancel := context.WithTimeoutCause(ctx, limit, tooLong)
	defer cancel()
	var open []string
	for _, step := range s.Reopen {
		open = append(open, step.Indices...)
	}
	if at := slices.IndexFunc(open, func(index string) bool { return s.grant.handles[index].Alias == "" }); at >= 0 {
		return fmt.Errorf("%s joined the source at the last moment; run this command again", open[at])
	}
	s.BlockedAt = time.Now()
	err := s.grant.cluster.BlockWrites(ctx, s.grant.handlesOf(open)...)
	if err == nil {
		err = rest(ctx)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// Commit moves the aliases. The same call marks the journal, and gives up the claims and handles.
func (s *Swap) Commit(ctx context.Context, change stored.AliasChange) error {
	g := s.grant
	s.Removed, s.Added = change.Remove, change.Add
	swap := s.Swap
	if err := g.journal.Update(ctx, func(r *journal.Record) { r.Swap = &swap }); err != nil {
		return err
	}
	landed := g.journal.Landed(&swap)
	change.Add = append(slices.Clip(change.Add), landed)
	change.Discard = slices.Concat(s.claims, g.discards(slices.Sorted(maps.Keys(g.handles))...))
	if s.Backup != "" {
		change.Discard = append(change.Discard, s.backupMark())
	}
	s.sent = true
	err := g.ChangeAliases(ctx, change)
	switch {
	case cluster.IsNotFound(err) || cluster.IsAliasTaken(err):
		return fmt.Errorf("the aliases changed after they were checked, as by a rollover: %w", err)
	case err == nil:
		g.journal.Observe(stored.Aliases{landed.Index: {landed.Name: landed.Alias}})
	}
	return err
}

// Landed reports whether the aliases are known to have moved. That is final once the lease has ended.
func (s *Swap) Landed() bool {
	last := s.grant.journal.Record().LastSwap
	return last != nil && last.ID == s.ID
}

// CheckAlone reports an index that joined the alias at the last moment, which no engine can rule out.
func (s *Swap) CheckAlone(ctx context.Context) error {
	alias := s.grant.journal.Record().Alias
	members, err := Others(ctx, s.grant.cluster, alias, s.Others)
	joined := slices.DeleteFunc(slices.Clone(members), func(index string) bool { return slices.Contains(s.arriving, index) })
	if err != nil || len(joined) == 0 || len(joined) == len(members) { // or it has moved on again since
		return err
	}
	return fmt.Errorf("%s has moved, but %s joined it meanwhile and was not copied; writes through it fail unless one of its indices has is_write_index",
		alias, words.List(joined, 3))
}

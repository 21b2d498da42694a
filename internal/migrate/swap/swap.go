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
	grant        *Grant // on the source's cluster
	from, to     *Grant // on those that the aliases leave, and arrive on
	leaving      map[string]stored.Index
	arriving     []string
	standingIn   []string           // the leaving indices that have a stand-in until the swap
	claims       []stored.AliasLink // that the swap gives up
	dismissGuard func()
	sent, landed bool
	// Derived is a change that Commit makes too, and does not record, as it can be worked out again.
	Derived stored.AliasChange
	// BlockedAt is when the block was asked for.
	BlockedAt time.Time
}

// Begin starts a swap. It claims the indices and the alias, so that no other migration can block or
// move them meanwhile.
func (g *Grant) Begin(ctx context.Context, swap journal.Swap, leaving, arriving []string, guard Guard) (*Swap, error) {
	swap.ID = journal.NewToken()
	s := &Swap{Swap: swap, grant: g.source, from: g.source, to: g.target, arriving: arriving, dismissGuard: func() {}}
	if swap.Next == journal.RolledBack {
		s.from, s.to = s.to, s.from
	}
	g.source.swap = s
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
	for _, site := range g.sites() {
		indices := s.on(site, leaving, arriving)
		if err := s.claimInTurn(ctx, site, indices); err != nil {
			return nil, err
		}
		others, err := Others(ctx, site.cluster, g.journal.Record().Alias, indices)
		if s.Others = append(s.Others, others...); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// on picks the indices of one cluster.
func (s *Swap) on(site *Grant, leaving, arriving []string) (indices []string) {
	if site == s.from {
		indices = append(indices, leaving...)
	}
	if site == s.to {
		indices = append(indices, arriving...)
	}
	return indices
}

func (s *Swap) claim(ctx context.Context, g *Grant, indices []string) error {
	var names []string
	var claims []stored.AliasLink
	for _, name := range append(slices.Clip(indices), g.journal.Record().Alias) {
		if claim := claimPrefix + journal.Digest(name); !slices.Contains(names, claim) {
			names, claims = append(names, claim), append(claims, stored.HelperLink(g.link().Index, claim, true))
		}
	}
	if g == s.to {
		s.claims = slices.Clone(claims)
	}
	// A preflight has no target yet. A rollback's come first as it is, and may lack the lead.
	if g.hasTarget() && s.Next != journal.Preflight && s.Next != journal.RolledBack {
		indices = append([]string{g.journal.Record().Target}, indices...)
	}
	err := g.open(ctx, stored.AliasChange{Add: claims}, indices)
	if !cluster.IsAliasTaken(err) {
		return err
	}
	const taken = "is in the middle of its own cut-over or rollback of these indices or this alias"
	rivals, _ := journal.Find(ctx, g.cluster, names...) // only to name one
	for _, rival := range rivals {
		switch {
		case rival.Key() == g.journal.Record().Key() || rival.Phase == journal.Incoming:
		case rival.Across() && rival.Phase.HasCutOver() && rival.Swap == nil:
			return fmt.Errorf("these indices or this alias have been cut over to %s, which has the writes since; roll that back first", rival.Key())
		default:
			return claimedError{fmt.Errorf("the migration to %s %s; wait for it or, if it was killed, run: esctl migrate unblock %s", rival.Key(), taken, rival.Target), rival}
		}
	}
	return claimedError{error: errors.New("another migration " + taken + "; see esctl migrate list")}
}

// spentClaims are those to give up once no swap is under way. Indices that have been cut over to another cluster stay
// claimed. They keep their aliases, so nothing else would stop a second migration from cutting them over again.
func (g *Grant) spentClaims(aliases stored.Aliases) (claims []stored.AliasLink) {
	if !g.hasTarget() && g.journal.Record().Phase.HasCutOver() {
		return nil
	}
	for name := range aliases[g.link().Index] {
		if strings.HasPrefix(name, claimPrefix) {
			claims = append(claims, stored.AliasLink{Index: g.link().Index, Name: name})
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
	s.Reopen = slices.DeleteFunc(s.from.own(s.Reopen), func(step journal.Step) bool { return !step.Unblocks() })
	if err := s.from.Change(ctx, s.Reopen); err != nil {
		return err
	}
	tooLong := TooLongError{fmt.Errorf("writes were blocked for --max-block (%s) and the last steps did not finish in that time; try again when there are fewer writes, or raise --max-block",
		words.Duration(limit))}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, tooLong)
	defer cancel()
	var open []string
	for _, step := range s.Reopen {
		open = append(open, step.Indices...)
	}
	if at := slices.IndexFunc(open, func(index string) bool { return s.from.handles[index].Alias == "" }); at >= 0 {
		return fmt.Errorf("%s joined the source at the last moment; run this command again", open[at])
	}
	s.BlockedAt = time.Now()
	err := s.from.cluster.BlockWrites(ctx, s.from.handlesOf(open)...)
	if err == nil {
		err = rest(ctx)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// Commit moves the aliases. The same call marks the journal, and gives up the claims and handles.
//
// It goes to the cluster that they arrive on. If they leave another, they also stay there: a write
// to a name that is gone would make a new index, where one to a blocked index fails.
func (s *Swap) Commit(ctx context.Context, change stored.AliasChange) error {
	g := s.to
	s.Sent, s.Removed, s.Added = true, change.Remove, change.Add
	if s.from != s.to {
		change.Remove = nil
	}
	if s.leavesPool() {
		s.After, s.Reopen = slices.Concat(s.Reopen, s.After), nil
	}
	s.Added = slices.DeleteFunc(slices.Clone(s.Added), func(link stored.AliasLink) bool { return isStandIn(link.Name) })
	swap := s.Swap
	if err := g.journal.Update(ctx, func(r *journal.Record) { r.Swap = &swap }); err != nil {
		return err
	}
	landed := g.journal.Landed(&swap)
	change.Add = slices.Concat(change.Add, s.Derived.Add, []stored.AliasLink{landed})
	change.DeleteIndices = slices.Concat(change.DeleteIndices, s.Derived.DeleteIndices)
	change.Discard = slices.Concat(change.Discard, s.Derived.Discard, s.spent(slices.Sorted(maps.Keys(g.handles))))
	if s.Backup != "" {
		change.Discard = append(change.Discard, s.markOf(s.Backup))
	}
	if err := s.send(ctx, change); err != nil {
		return err
	}
	g.journal.Observe(stored.Aliases{landed.Index: {landed.Name: landed.Alias}})
	s.reopenPool(ctx)
	return nil
}

// send moves users' aliases. From then on, writers wait until it is known where those lead.
func (s *Swap) send(ctx context.Context, change stored.AliasChange) error {
	s.sent = true
	err := s.to.ChangeAliases(ctx, change)
	if cluster.IsNotFound(err) || cluster.IsAliasTaken(err) {
		return fmt.Errorf("the aliases changed after they were checked, as by a rollover or a request that arrived twice: %w", err)
	}
	return err
}

// Grant is the one that the swap is made with.
func (s *Swap) Grant() *Grant { return s.to }

// Landed reports whether the aliases are known to have moved. That is final once the lease has ended.
func (s *Swap) Landed() bool {
	last := s.grant.journal.Record().LastSwap
	s.landed = s.landed || last != nil && last.ID == s.ID // and stays so, though a later swap takes its place in the record
	return s.landed
}

// CheckAlone reports an index that joined the alias at the last moment, which no engine can rule out.
func (s *Swap) CheckAlone(ctx context.Context) error {
	alias := s.grant.journal.Record().Alias
	if s.from != s.to {
		open, err := Others(ctx, s.from.cluster, alias, slices.AppendSeq(slices.Clone(s.Others), maps.Keys(s.leaving)))
		if err != nil {
			return err
		} else if len(open) > 0 {
			return fmt.Errorf("%s has moved, but %s joined it meanwhile on the cluster that it left; that was not copied, and takes writes until you block it",
				alias, words.List(open, 3))
		}
	}
	members, err := Others(ctx, s.to.cluster, alias, s.Others)
	joined := slices.DeleteFunc(slices.Clone(members), func(index string) bool { return slices.Contains(s.arriving, index) })
	if err != nil || len(joined) == 0 || len(joined) == len(members) { // or it has moved on again since
		return err
	}
	return fmt.Errorf("%s has moved, but %s joined it meanwhile and was not copied; writes through it fail unless one of its indices has is_write_index",
		alias, words.List(joined, 3))
}

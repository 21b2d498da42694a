package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"esctl/internal/engine"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/swap"
	"esctl/internal/migrate/verify"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// Swap is the result of a cut-over or a rollback.
type Swap struct {
	Alias          string   `json:"alias"`
	Aliases        []string `json:"aliases"`
	From           []string `json:"from"`
	To             []string `json:"to"`
	Docs           int64    `json:"documents"`
	BlockedSeconds float64  `json:"blocked_seconds"`
	Carried        int      `json:"carried,omitzero"` // writes that a rollback carried back
	Lost           int      `json:"accepted_losses,omitzero"`
	Backup         string   `json:"backup,omitzero"`        // the clone of a plain index that is deleted
	RemovedAlias   string   `json:"removed_alias,omitzero"` // the read alias, by a rollback
	// Deleted are the targets that a rollback has done without. Restored of their documents serve as they were at the cut-over.
	Deleted  []string `json:"deleted_targets,omitzero"`
	Restored int64    `json:"restored_documents,omitzero"`
	// Cluster is the one that serves, if the two sides are on different ones.
	Cluster     stored.Identity `json:"cluster,omitzero"`
	AlreadyDone bool            `json:"already_done,omitzero"`
	// Pool says that the old indices stay open for other tenants.
	Pool       bool        `json:"pool,omitzero"`
	Stragglers *Stragglers `json:"stragglers,omitzero"`
}

func (m *Migration) describe(from, to []string, added []stored.AliasLink) Swap {
	result := Swap{Alias: m.Plan.Alias, Aliases: []string{m.Plan.Alias}, From: from, To: to, Pool: m.fromPool(), Cluster: m.Plan.Destination()}
	for _, link := range added {
		if !m.Plan.IsTenants(link.Alias) {
			result.Aliases = append(result.Aliases, link.Name)
		}
	}
	if d := m.Plan.Directory(); d != nil {
		result.Aliases = append(result.Aliases, d.AliasPattern())
	}
	slices.Sort(result.Aliases)
	result.Aliases = slices.Compact(result.Aliases)
	return result
}

// swapping is what a cut-over and a rollback share: the last steps, from the approach to the swap.
type swapping struct {
	*Migration
	leaves  End        // of the side that is blocked
	swap    *swap.Swap // once it has begun
	blocked time.Duration
	docs    int64

	hooks     Hooks
	hookBegan bool // the one before the block
	hookRan   bool // the one after the swap, under the swap's own lease
	hookErr   error
}

// approach comes as close to the block as it can, before the user's hook and again after it.
func (s *swapping) approach(ctx context.Context, leaving *verify.Side, round func(context.Context) (operations int64, err error)) error {
	if err := s.saveLayout(ctx, leaving.Indices); err != nil {
		return err
	}
	if s.hooks.AfterSwap != nil {
		s.swap.Hook = journal.HookDue
	}
	if s.hooks.BeforeBlock != nil {
		if err := s.closeIn(ctx, leaving, round); err != nil {
			return err
		}
		err := s.beforeBlock(ctx, func(ctx context.Context) error {
			_, err := round(ctx)
			return err
		})
		if err != nil {
			return err
		}
	}
	// Only now, since a hook may take minutes, and a search of the whole cluster can miss what is veiled.
	if err := s.veil(ctx, leaving); err != nil {
		return err
	}
	return s.closeIn(ctx, leaving, round)
}

// closeIn repeats round while that leaves less to do, so that the one under the block is short.
func (s *swapping) closeIn(ctx context.Context, leaving *verify.Side, round func(context.Context) (operations int64, err error)) error {
	const mostRounds = 20
	// A clone flushes, as does the block itself on recent Elasticsearch. That is quick after another flush.
	if s.swap.Backup != "" || s.leaves.Info.Engine.Since(engine.Elasticsearch, 8, 18) {
		if err := s.leaves.Cluster.Flush(ctx, leaving.Names()...); err != nil {
			return err
		}
	}
	var previous int64
	for i := range mostRounds {
		operations, err := round(ctx)
		if err != nil {
			return err
		}
		if operations == 0 || i >= 2 && operations*10 > previous*9 {
			break
		}
		previous = operations
	}
	// Most of the block is spent on a refresh, which costs less the more recent the one before it.
	return leaving.Refresh(ctx, leaving.Names()...)
}

// blockAndSwap runs remainder under the write block. That makes the two sides equal, and says how the aliases change.
func (s *swapping) blockAndSwap(ctx context.Context, leaving *verify.Side, limit time.Duration, remainder func(context.Context) (stored.AliasChange, error)) error {
	if s.Plan.Period != nil {
		if err := s.swap.Veil(ctx, leaving.Names()...); err != nil {
			return err
		}
	}
	s.Pace.Urgent.Store(true)
	err := s.swap.Block(ctx, leaving.Indices, limit, func(ctx context.Context) error {
		change, err := remainder(ctx)
		if err != nil {
			return err
		}
		s.shiftVeil(leaving)
		return s.swap.Commit(ctx, change)
	})
	if err == nil {
		err = s.moveTrailing(ctx, s.swap.Grant())
	}
	s.Pace.Urgent.Store(false)
	if s.blocked = time.Since(s.swap.BlockedAt); err == nil {
		s.moveWriters(ctx)
	}
	return err
}

// checkBlocked refuses indices whose block someone has lifted.
func checkBlocked(side *verify.Side) error {
	for _, name := range side.Names() {
		if !side.Indices[name].WriteBlocked() {
			return errors.New("something lifted the write block on " + name + "; run this command again")
		}
	}
	return nil
}

// checkCounts is a check that does not depend on the ledgers. It also catches a delete in the target.
func (s *swapping) checkCounts(ctx context.Context, forward *verify.Link, lost int) (sourceDocs int64, err error) {
	if err := cmp.Or(forward.Source.SettleSeen(ctx), forward.Target.SettleSeen(ctx)); err != nil {
		return 0, err
	}
	if sourceDocs, s.docs, err = forward.Counts(ctx); err == nil && sourceDocs-int64(lost) != s.docs {
		err = fmt.Errorf("the source holds %s but %s holds %s", words.Count(sourceDocs-int64(lost), "document"), s.Plan.TargetLabel(), words.Number(s.docs))
	}
	return sourceDocs, err
}

// outcome decides how the command ended once the lease has. The aliases may have moved though the
// request seemed to fail, and then nothing that failed afterwards undoes that.
func (s *swapping) outcome(ctx context.Context, err error) error {
	if s.swap == nil || !s.swap.Landed() {
		return err
	}
	if s.record().Trailing() && !errors.Is(err, journal.ErrTakenOver) && ctx.Err() == nil {
		err = s.hold(ctx, "a move of aliases", func(context.Context, *swap.Grant) error { return nil }) // which begins with those that trail
	}
	if s.record().Trailing() {
		return fmt.Errorf("%s has moved, but some tenants' aliases still lead to blocked indices, so their writes are refused; run this command again: %w", s.Plan.Alias, err)
	}
	if record := s.record(); err != nil && record.Unsettled() && !errors.Is(err, journal.ErrTakenOver) {
		if len(record.Undo) > 0 { // until then, the side that serves may have no lifecycle policy
			return fmt.Errorf("the aliases have moved, and stay so, but %s has not been changed to match: %w", record.Undo[0].Setting, err)
		}
		s.Pace.Note("%v", err)
	}
	return s.swap.CheckAlone(context.WithoutCancel(ctx))
}

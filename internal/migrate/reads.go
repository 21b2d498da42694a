package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"esctl/internal/migrate/access"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/swap"
	"esctl/internal/migrate/verify"
	"esctl/internal/parallel"
	"esctl/internal/stored"
)

// Reads is the result of moving the read alias alone, to the target or back.
type Reads struct {
	ReadAlias string   `json:"read_alias"`
	Alias     string   `json:"alias"` // that writers, and the other readers, go on using
	From      []string `json:"from"`  // none if the alias is new
	To        []string `json:"to"`    // none if it is removed
	Docs      int64    `json:"documents,omitzero"`
	Lost      int      `json:"accepted_losses,omitzero"`
	// Stale says that the alias leads to a target that nothing keeps in step.
	Stale       bool `json:"stale,omitzero"`
	AlreadyDone bool `json:"already_done,omitzero"`
}

var errNoFollower = errors.New("nothing keeps the target in step, so its readers would not see new writes; " +
	"start esctl migrate run --follow, wait until it is in step, and leave it running")

func indicesOf(links []stored.AliasLink) (indices []string) {
	for _, link := range links {
		indices = append(indices, link.Index)
	}
	return indices
}

// PreviewReads says what CutoverReads would move, or why it cannot. It changes nothing.
func (m *Migration) PreviewReads(ctx context.Context) (Reads, error) {
	result := Reads{ReadAlias: m.Plan.ReadAlias, Alias: m.Plan.Alias, To: []string{m.Plan.Target.Index}}
	if m.Plan.ReadAlias == "" {
		return result, errors.New("the plan has no read alias; add read_alias: NAME to it, or plan with --read-alias")
	}
	if err := m.checkCopied(); err != nil {
		return result, err
	}
	s, err := m.overview(ctx, m.journal)
	if err != nil {
		return result, err
	}
	if s.Phase.HasCutOver() {
		members, err := m.To.Cluster.Aliases(ctx, m.Plan.ReadAlias)
		if result.AlreadyDone = true; err == nil && len(members) == 0 {
			err = fmt.Errorf("%s has been cut over without the read alias %s; add that alias yourself", m.Plan.Alias, m.Plan.ReadAlias)
		}
		return result, err
	}
	if s.ReadAlias == m.Plan.ReadAlias {
		result.AlreadyDone, result.Stale = true, s.ReadersStale
		return result, nil
	}
	if !s.Following {
		return result, errNoFollower
	}
	change, _, err := m.readsChange(ctx, m.newEnds())
	result.From = indicesOf(change.Discard)
	return result, cmp.Or(err, m.checkNotPaused(ctx))
}

// readsChange is the read alias's part of the cut-over, in a form that is safe to send twice. It refuses whatever would keep the rest from following.
func (m *Migration) readsChange(ctx context.Context, e *ends) (change stored.AliasChange, readers *journal.Readers, err error) {
	if err := e.reload(ctx); err != nil {
		return change, nil, err
	}
	all, err := m.Plan.CheckAliases(ctx, m.catalogs(), e.Source.Indices)
	if err == nil {
		all, readers, err = m.withReadAlias(ctx, all, e.target())
	}
	if m.Plan.Across() {
		all.Remove = nil
	}
	other := func(link stored.AliasLink) bool { return link.Name != m.Plan.ReadAlias }
	return stored.AliasChange{Discard: slices.DeleteFunc(slices.Clone(all.Remove), other), Add: slices.DeleteFunc(all.Add, other)}, readers, err
}

// CutoverReads verifies everything beside a follower, then points the read alias at the target. It blocks no write,
// and holds the lease only for that last request. If documents differ, the error is a *Verification.
func (m *Migration) CutoverReads(ctx context.Context, options CutoverOptions) (Reads, error) {
	result, err := m.PreviewReads(ctx)
	if err != nil || result.AlreadyDone {
		return result, err
	}
	if err := m.permit(ctx, access.Cutover); err != nil {
		return result, err
	}
	m.needsFollower = true
	r := &reads{verifier: verifier{m, m.newEnds()}, options: options, result: &result, journalID: m.journal.ID()}
	if err := m.heedingPause(ctx, false, r.check); err != nil {
		if ctx.Err() == nil && m.journal.Reload(ctx) == nil && r.overtaken() {
			return result, journal.ErrTakenOver // which explains whatever else went wrong
		}
		return result, orInterrupted(ctx, err)
	}
	if err := m.holdBriefly(ctx, "cutover --reads", r.move); err != nil {
		return result, err
	}
	result.Stale = !m.awaitFollowersReturn(ctx)
	return result, nil
}

type reads struct {
	verifier
	options   CutoverOptions
	result    *Reads
	journalID string // of the migration whose target is verified
}

func (r *reads) overtaken() bool {
	return r.record().Phase != journal.Copied || r.journal.ID() != r.journalID
}

func (r *reads) check(ctx context.Context) error {
	target := r.Plan.Target.Index
	if health, err := r.To.Cluster.AwaitHealth(ctx, target, "green", time.Second); err != nil || health.Status != "green" {
		return cmp.Or(err, fmt.Errorf("not all replicas of %s are in place; wait for them, add a node, or lower replicas in the plan", target))
	}
	if err := r.checkObstacles(ctx); err != nil {
		return err
	}
	found, err := r.compareChanged(ctx)
	if err != nil {
		return err
	}
	if found.Differing > 0 && !r.onlyAcceptedLosses(found) {
		return found
	}
	r.result.Docs, r.result.Lost = found.Docs, found.Differing
	for _, check := range r.options.Checks {
		if err := check.BeforeBlock(ctx, r.catchUp); err != nil {
			return err
		}
		if check.WhileBlocked != nil {
			if err := r.checkWithoutBlock(ctx, check.WhileBlocked); err != nil {
				return err
			}
		}
	}
	if err := r.checkFollowerLives(ctx); err != nil {
		return err
	}
	return cmp.Or(r.checkObstacles(ctx), r.checkNotPaused(ctx))
}

// compareChanged reads only the documents of which this machine has no digest.
func (r *reads) compareChanged(ctx context.Context) (*Verification, error) {
	v := verifier{r.Migration, r.newEnds()}
	defer v.ends.keepDigests(ctx)()
	return v.compareDocs(ctx)
}

// checkObstacles refuses what would stop the full cut-over too: a loss, or a difference in behaviour, that has not been accepted.
func (r *reads) checkObstacles(ctx context.Context) error {
	if err := r.catchUp(ctx); err != nil {
		return err
	}
	if err := r.checkLosses(r.record().Losses, r.options.AcceptLosses); err != nil {
		return err
	}
	return r.ends.judgeReads(ctx)
}

// judgeReads is judge for a process that does not align the target. A follower that has caught up has closed what gaps it can.
func (e *ends) judgeReads(ctx context.Context) error {
	if err := e.readTarget(ctx); err != nil {
		return err
	}
	if err := e.lookAtTarget(true); err != nil {
		return err
	}
	return e.judge(ctx, behaviour.BeforeBlock)
}

// checkWithoutBlock gives a check that needs both sides to hold the same a few chances, as writes go on.
func (r *reads) checkWithoutBlock(ctx context.Context, check func(context.Context) error) (err error) {
	const chances = 8
	for range chances {
		if err := r.catchUp(ctx); err != nil {
			return err
		}
		if err = check(ctx); err == nil {
			break
		}
	}
	return err
}

func (r *reads) onlyAcceptedLosses(found *Verification) bool {
	if found.Differing != r.record().Losses.Rejected {
		return false
	}
	var differing []journal.Rejection
	for difference, err := range folder.Read[verify.Difference](r.folder, folder.DifferencesFile) {
		if err != nil {
			return false
		}
		differing = append(differing, journal.Rejection{ID: difference.ID})
	}
	slices.SortFunc(differing, func(a, b journal.Rejection) int { return strings.Compare(a.ID, b.ID) })
	return len(differing) > 0 && sumUp(differing).Token == r.options.AcceptLosses
}

// catchUp waits until the follower has applied every write so far, and makes both sides show them.
func (r *reads) catchUp(ctx context.Context) error {
	if err := r.ends.reload(ctx); err != nil {
		return err
	}
	if _, err := r.awaitFollower(ctx); err != nil {
		return err
	}
	return r.ends.refresh(ctx)
}

// checkFollowerLives waits for a renewal of the lease, which outlasts a follower that was killed.
func (r *reads) checkFollowerLives(ctx context.Context) error {
	var seen time.Time
	for {
		if err := r.journal.Reload(ctx); err != nil || !summarize(r.record()).Following {
			return cmp.Or(err, errNoFollower)
		}
		renewed := r.record().Lease.Renewed
		if seen = cmp.Or(seen, renewed); !renewed.Equal(seen) {
			return nil
		}
		if err := parallel.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

func (r *reads) move(ctx context.Context, g *swap.Grant) (err error) {
	if r.overtaken() {
		return journal.ErrTakenOver
	}
	// The claims keep another migration of these indices from moving or making the alias meanwhile.
	if _, err := g.Begin(ctx, journal.Swap{Next: journal.Copied}, r.oldIndices(), r.ends.Target.Names(), nil); err != nil {
		return err
	}
	change, readers, err := r.readsChange(ctx, r.ends)
	if err != nil {
		return err
	}
	if err := r.journal.Update(ctx, func(record *journal.Record) { record.Readers = readers }); err != nil {
		return err
	}
	return g.OnTarget().ChangeAliases(ctx, change)
}

// holdBriefly takes the lease for work that writes no document, so the cache of a follower stays good.
func (m *Migration) holdBriefly(ctx context.Context, command string, work func(context.Context, *swap.Grant) error) error {
	lease := m.newLease(command)
	lease.Brief = true
	displaces := func(holder journal.Lease) bool { return holder.Following || folder.Abandoned(holder.Folder) }
	return orInterrupted(ctx, swap.Hold(ctx, m.liveClusters(), m.journal, lease, displaces, work))
}

// awaitFollowersReturn reports whether a follower, or a cut-over in its place, has the lease within the time that one lasts.
func (m *Migration) awaitFollowersReturn(ctx context.Context) bool {
	for deadline := time.Now().Add(m.Lease); time.Now().Before(deadline); {
		if parallel.Sleep(ctx, pollInterval) != nil || m.journal.Reload(ctx) != nil {
			return false
		}
		if s := summarize(m.record()); s.Running || s.Phase.HasCutOver() {
			return true
		}
	}
	return false
}

// OnlyReadsMoved reports whether the read alias is all that a rollback could take back.
func (m *Migration) OnlyReadsMoved() bool {
	r := m.record()
	return r.Phase == journal.Copied && r.Readers != nil && (r.Swap == nil || r.Swap.Next == journal.Copied)
}

// PreviewRollbackReads says what RollbackReads would move, or why it cannot. It changes nothing.
func (m *Migration) PreviewRollbackReads(ctx context.Context) (Reads, error) {
	result, _, err := m.planReadersReturn(ctx)
	return result, err
}

func (m *Migration) planReadersReturn(ctx context.Context) (result Reads, change stored.AliasChange, err error) {
	record := m.record()
	switch {
	case record.Phase.HasCutOver():
		return result, change, fmt.Errorf("%s is serving the writers too, so the old indices are frozen; to go back, use esctl migrate rollback without --reads", record.Target)
	case record.Readers == nil && record.Swap == nil && record.Phase != journal.RolledBack:
		return result, change, errors.New("there has been no cut-over to roll back, not even of the read alias")
	}
	change, err = m.readersReturn(ctx)
	return Reads{
		ReadAlias: cmp.Or(record.Readers, &journal.Readers{Alias: m.Plan.ReadAlias}).Alias, Alias: m.Plan.Alias,
		From: indicesOf(change.Discard), To: indicesOf(change.Add), AlreadyDone: len(change.Add)+len(change.Discard) == 0,
	}, change, err
}

// RollbackReads takes the read alias off the target before the cut-over. A follower goes on.
func (m *Migration) RollbackReads(ctx context.Context) (Reads, error) {
	result, err := m.PreviewRollbackReads(ctx)
	if err != nil || result.AlreadyDone && m.record().Swap == nil { // one under way may yet move it
		return result, err
	}
	if err := m.permit(ctx, access.Abort); err != nil {
		return result, err
	}
	followed := summarize(m.record()).Following
	err = m.holdBriefly(ctx, "rollback --reads", func(ctx context.Context, g *swap.Grant) (err error) {
		var change stored.AliasChange
		if result, change, err = m.planReadersReturn(ctx); err != nil || result.AlreadyDone {
			return err
		}
		anchor := result.From
		if anchor == nil { // the target is gone
			anchor = m.oldIndices()[:1]
		}
		if err := g.OnTarget().Open(ctx, anchor...); err != nil {
			return err
		}
		return g.OnTarget().ChangeAliases(ctx, change)
	})
	if err == nil && followed { // or the next command would find none
		m.awaitFollowersReturn(ctx)
	}
	return result, err
}

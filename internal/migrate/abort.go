package migrate

import (
	"cmp"
	"context"
	"fmt"

	"esctl/internal/migrate/access"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/swap"
	"esctl/internal/stored"
)

// Removed is the result of Abort and Cleanup.
type Removed struct {
	Source  string   `json:"source"`
	Deleted []string `json:"deleted"`
	Clone   string   `json:"clone,omitzero"` // of the source, which is deleted too
	Alias   string   `json:"removed_alias,omitzero"`
	Kept    string   `json:"kept,omitzero"`            // an adopted target
	Revived []string `json:"revived,omitzero"`         // old indices that serve again, as the target was lost
	Lost    int      `json:"accepted_losses,omitzero"` // documents that only the deleted indices held
	// Pools stay. Docs old copies are removed from them, and KeptDocs are not, as they were not verified in the target.
	Pools     []string `json:"pools,omitzero"`
	Docs      int64    `json:"removed_documents,omitzero"`
	KeptDocs  int64    `json:"kept_documents,omitzero"`
	Abandoned string   `json:"abandoned,omitzero"` // a target whose cluster is lost
	// Cluster is the one that indices are deleted from, if the two sides are on different ones.
	Cluster stored.Identity `json:"cluster,omitzero"`
}

// PreviewAbort says what Abort would do, or why it would refuse. It changes nothing.
func (m *Migration) PreviewAbort(ctx context.Context) (Removed, error) {
	record, result := m.record(), Removed{Source: m.Plan.Source}
	switch {
	case m.targetLost:
		return m.previewAbandoning()
	case record.Phase.HasCutOver() && record.Swap != nil: // all that it can do is lift a rollback's block
		return result, nil
	case record.Phase.HasCutOver() || record.LastSwap != nil && record.LastSwap.Next == journal.CutOver:
		result.Revived = m.oldIndices()
		return result, m.checkRevivable(ctx)
	case record.MadeAlias:
		result.Alias = record.Alias
	}
	result.Cluster = m.Plan.Destination()
	if record.Resize != "" {
		if clone, err := m.From.Cluster.LookUp(ctx, m.journal.Clone()); err != nil {
			return result, err
		} else if clone != nil {
			result.Clone = clone.Name
		}
	}
	for _, name := range record.TargetNames() {
		if err := m.previewDeletion(ctx, name, &result); err != nil {
			return result, err
		}
	}
	return result, nil
}

// previewDeletion adds a target to what an abort deletes or keeps, if it is this migration's.
func (m *Migration) previewDeletion(ctx context.Context, name string, result *Removed) error {
	record := m.record()
	target, err := m.To.Cluster.LookUp(ctx, name)
	if err != nil || !m.target.owns(target) {
		return err
	}
	if err := m.checkNoReaders(*target); err != nil && record.Swap == nil { // a block is lifted first
		return err
	}
	if record.Adopted {
		result.Kept = name
		return nil
	}
	if result.Deleted = append(result.Deleted, name); record.Swap != nil { // its aliases are judged once that has ended
		return nil
	}
	derived := m.Plan.Directory().TakeDerived(target)
	return cmp.Or(checkLatched(record, derived), plan.CheckUnaliased(*target, record.Left...))
}

// checkRevivable allows an abort after the cut-over only if the target is gone.
func (m *Migration) checkRevivable(ctx context.Context) error {
	if phase := m.record().Phase; phase == journal.Aborting {
		return nil
	} else if phase != journal.CutOver {
		return errCleanedUp
	}
	s, err := m.readSuccessor(ctx)
	switch {
	case err != nil || s.stranded() && s.vacant:
		return err
	case s.stranded():
		return m.checkNotStranded(ctx)
	}
	return cmp.Or(m.checkNoneLost(ctx), m.cutOverError())
}

func (m *Migration) cutOverError() error {
	return fmt.Errorf("%s is serving %s, so it is not deleted; to go back, use esctl migrate rollback", m.Plan.TargetLabel(), m.Plan.Alias)
}

// Abort lifts any block, and deletes the target and the journal. It deletes only an index that this
// migration made and that no alias serves.
func (m *Migration) Abort(ctx context.Context) (result Removed, err error) {
	if result, err = m.PreviewAbort(ctx); err != nil {
		return result, err
	}
	if !m.journal.Exists() && m.old == nil {
		return result, m.folder.Destroy()
	}
	if err := m.permit(ctx, access.Abort); err != nil {
		return result, err
	}
	onlyUnblocks := m.record().Phase.HasCutOver() && result.Revived == nil
	err = m.hold(ctx, "abort", func(ctx context.Context, g *swap.Grant) (err error) {
		if onlyUnblocks {
			return m.cutOverError()
		}
		if err := m.spareSearches(ctx, g); err != nil {
			return err
		}
		clone := result.Clone
		result, err = m.tearDown(ctx, g)
		result.Clone = clone
		return err
	})
	if err != nil {
		return result, err
	}
	return result, m.forget(ctx)
}

func (m *Migration) tearDown(ctx context.Context, g *swap.Grant) (Removed, error) {
	if err := m.dropClone(ctx); err != nil { // first, or a late request could still make the target from it
		return Removed{}, err
	}
	doomed, err := m.PreviewAbort(ctx)
	if err != nil {
		return doomed, err
	}
	record := m.record()
	if doomed.Kept != "" && record.Left != nil { // before it takes writes through them
		if err := m.dropLeftAliases(ctx, g.OnTarget()); err != nil {
			return doomed, err
		}
	}
	err = m.journal.Advance(ctx, journal.Aborting, func(r *journal.Record) {
		if r.LastSwap != nil && (doomed.Revived != nil || doomed.Kept != "") { // what stays must take writes again
			r.Undo = r.LastSwap.Reopen
		}
	})
	if err == nil && len(m.record().Undo) > 0 {
		err = g.Undo(ctx)
	}
	if err != nil {
		return doomed, err
	}
	if err := m.restoreAliases(ctx, g, record, doomed); err != nil {
		return doomed, err
	}
	if record.TargetUUID == "" && !m.targetLost { // its making may have been cut short
		if err := m.To.Cluster.DeleteIndex(ctx, m.target.mould()); err != nil {
			return doomed, err
		}
	}
	if err := g.OnTarget().DeleteIndices(ctx, doomed.Deleted...); err != nil {
		return doomed, err
	}
	return doomed, m.dropLatches(ctx)
}

// restoreAliases leaves the aliases as the migration found them.
func (m *Migration) restoreAliases(ctx context.Context, g *swap.Grant, record journal.Record, doomed Removed) (err error) {
	var change stored.AliasChange
	if doomed.Revived == nil && !record.Across() { // or the source has kept the read alias
		if change, err = m.readersReturn(ctx); err != nil {
			return err
		}
	}
	if doomed.Revived != nil {
		change.Add = unmuted(record, revivedLinks(record), "")
	}
	if doomed.Alias != "" {
		members, err := m.From.Cluster.Aliases(ctx, doomed.Alias)
		if err != nil {
			return err
		}
		for index := range members {
			if _, old := record.Sources[index]; old {
				change.Discard = append(change.Discard, stored.AliasLink{Index: index, Name: doomed.Alias})
			}
		}
	}
	if len(change.Add)+len(change.Discard) > 0 {
		if err := g.ChangeAliases(ctx, change); err != nil {
			return err
		}
	}
	if doomed.Revived != nil {
		if err := cmp.Or(m.reviveAliases(ctx, g, change.Add), m.stopHiding(ctx, g)); err != nil {
			return err
		}
	}
	return nil
}

// revivedLinks are the places on the old indices of the aliases that the cut-over recorded.
func revivedLinks(record journal.Record) (links []stored.AliasLink) {
	for i, added := range record.LastSwap.Added {
		if i == 0 || added.Name != record.LastSwap.Added[i-1].Name { // it has a link for each target
			links = append(links, oldLinks(record, added.Name, "")...)
		}
	}
	return links
}

func (m *Migration) dropLeftAliases(ctx context.Context, g *swap.Grant) error {
	if err := g.Open(ctx, m.Plan.Target.Index); err != nil {
		return err
	}
	if err := g.ChangeAliases(ctx, stored.AliasChange{Discard: leftLinks(m.record(), nil)}); err != nil {
		return err
	}
	return m.journal.Update(ctx, func(r *journal.Record) { r.Left = nil })
}

// forget deletes the journal and the folder, once the last phase's work is done.
func (m *Migration) forget(ctx context.Context) error {
	if m.Plan.Across() && !m.targetLost { // first, as only the journal has its name
		if err := m.To.Cluster.DeleteIndex(ctx, m.journal.Annex()); err != nil {
			return fmt.Errorf("everything else is done, but the journal could not be deleted; run this command again later: %w", err)
		}
	}
	if err := m.dropClone(ctx); err != nil { // which a request that arrived late may have made again
		return fmt.Errorf("everything else is done, but the clone %s could not be deleted; run this command again later: %w", m.journal.Clone(), err)
	}
	if err := m.journal.Delete(ctx); err != nil {
		return err
	}
	return m.folder.Destroy()
}

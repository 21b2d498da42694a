package migrate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/migrate/access"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/swap"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// Removed is the result of Abort and Cleanup.
type Removed struct {
	Source  string   `json:"source"`
	Deleted []string `json:"deleted"`
	Alias   string   `json:"removed_alias,omitzero"`
	Kept    string   `json:"kept,omitzero"`            // an adopted target
	Lost    int      `json:"accepted_losses,omitzero"` // documents that only the deleted indices held
}

// PreviewAbort says what Abort would remove, or why it would refuse. It changes nothing.
func (m *Migration) PreviewAbort(ctx context.Context) (Removed, error) {
	record, result := m.record(), Removed{Source: m.Plan.Source}
	if record.Phase.HasCutOver() && record.Swap == nil {
		return result, fmt.Errorf("%s is serving %s, so it is not deleted; to go back, use esctl migrate rollback", record.Target, m.Plan.Alias)
	}
	if record.MadeAlias {
		result.Alias = record.Alias
	}
	target, err := m.Cluster.LookUp(ctx, record.Target)
	switch {
	case err != nil || !m.target.owns(target):
	case record.Adopted:
		result.Kept = target.Name
	case len(target.Aliases) > 0 && record.Swap == nil:
		err = fmt.Errorf("%s is behind the alias %s, so it is serving or something may be using it; remove the alias first",
			target.Name, words.List(slices.Sorted(maps.Keys(target.Aliases)), 3))
	default:
		result.Deleted = []string{target.Name}
	}
	return result, err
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
	err = m.hold(ctx, "abort", func(ctx context.Context, g *swap.Grant) (err error) {
		result, err = m.tearDown(ctx, g)
		return err
	})
	if err != nil {
		return result, err
	}
	return result, m.forget(ctx)
}

func (m *Migration) tearDown(ctx context.Context, g *swap.Grant) (Removed, error) {
	doomed, err := m.PreviewAbort(ctx)
	if err != nil {
		return doomed, err
	}
	if err := m.journal.Advance(ctx, journal.Aborting); err != nil {
		return doomed, err
	}
	if doomed.Alias != "" {
		members, err := m.Cluster.Aliases(ctx, doomed.Alias)
		var change stored.AliasChange
		for index := range members {
			if _, old := m.record().Sources[index]; old {
				change.Discard = append(change.Discard, stored.AliasLink{Index: index, Name: doomed.Alias})
			}
		}
		if err == nil {
			err = g.ChangeAliases(ctx, change)
		}
		if err != nil {
			return doomed, err
		}
	}
	return doomed, g.DeleteIndices(ctx, doomed.Deleted...)
}

// forget deletes the journal and the folder, once the last phase's work is done.
func (m *Migration) forget(ctx context.Context) error {
	if err := m.journal.Delete(ctx); err != nil {
		return err
	}
	return m.folder.Destroy()
}

package swap

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/journal"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// markOf is the alias that proves, until the swap, that an index is this swap's clone.
func (s *Swap) markOf(backup string) stored.AliasLink {
	return stored.HelperLink(backup, s.grant.backupMarks(backup)+s.ID, false)
}

// backupMarks is how the marks of all this migration's swaps begin.
func (g *Grant) backupMarks(backup string) string {
	return stored.HelperName(backup, "backup."+g.journal.ID()+".")
}

// MakeBackup clones the plain index that the swap deletes, and proves that the clone holds all its
// docs. The clone is hidden, so that no reader's pattern finds it, and takes the index's place in the record.
// unmanaged are the settings that keep lifecycle policies away from it.
func (s *Swap) MakeBackup(ctx context.Context, name string, docs int64, unmanaged stored.Settings) error {
	backup := s.leaving[name]
	uuid, err := s.clone(ctx, backup, s.Backup, docs, unmanaged)
	backup.Name = s.Backup
	s.Reopen = slices.Concat(Restoring(stored.WriteBlockSetting, backup), Restoring(stored.HiddenSetting, backup))
	s.Old = journal.Sources{s.Backup: s.Old[name].Cloned(uuid)}
	return err
}

func (s *Swap) clone(ctx context.Context, source stored.Index, backup string, docs int64, unmanaged stored.Settings) (uuid string, err error) {
	c, mark := s.grant.cluster, s.markOf(backup)
	settings := stored.Settings{stored.HiddenSetting: jsontree.NewBool(true)}
	maps.Copy(settings, unmanaged)
	for _, kept := range []string{"index.number_of_replicas", "index.auto_expand_replicas", "index.replication.type"} {
		if value := source.Settings[kept]; value != nil {
			settings[kept] = value
		}
	}
	if err := c.CloneIndex(ctx, source.Name, backup, settings, mark); err != nil {
		return "", fmt.Errorf("cannot make the backup: %w", err)
	}
	marked, err := c.RawIndices(ctx, backup)
	if err != nil {
		return "", err
	}
	if own, err := c.Aliases(ctx, mark.Name); err != nil {
		return "", err
	} else if own[backup] == nil {
		return "", fmt.Errorf("another index has taken the backup's name, %s", backup)
	}
	cloned, err := c.CountDocs(ctx, backup)
	if err == nil && cloned != docs {
		return "", fmt.Errorf("the backup %s holds %s, not %s", backup, words.Count(cloned, "document"), words.Number(docs))
	}
	return marked[backup].UUID(), err
}

// dropBackup deletes a clone that no swap made use of, but never the only copy of the source.
func (g *Grant) dropBackup(ctx context.Context, source, backup string) error {
	aliases, err := g.cluster.Aliases(ctx, source, backup)
	if _, exists := aliases[source]; err != nil || !exists {
		return err
	}
	for name := range aliases[backup] {
		if strings.HasPrefix(name, g.backupMarks(backup)) {
			return g.DeleteIndices(ctx, backup)
		}
	}
	return nil
}

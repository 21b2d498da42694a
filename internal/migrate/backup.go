package migrate

import (
	"context"
	"errors"
	"fmt"

	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/resize"
	"esctl/internal/stored"
)

// backupOf names the clone that the sources need, if the alias is still the name of one of them.
func (m *Migration) backupOf(sources map[string]stored.Index) string {
	if _, plain := sources[m.Plan.Alias]; plain {
		return m.Plan.Backup
	}
	return ""
}

// prepareBackups names the clone of a plain index, or those of a period's indices. It sees that they can be made, before writers wait for them.
func (c *cutover) prepareBackups(ctx context.Context) (plain string, ofPeriod map[string]string, err error) {
	sources := c.forward.Source.Indices
	if plain = c.backupOf(sources); plain != "" {
		if err := plan.CheckUnused(ctx, c.From.Cluster, "backup", plain); err != nil {
			return "", nil, err
		}
	}
	if ofPeriod, err = c.periodBackups(ctx); err != nil || plain == "" && len(ofPeriod) == 0 {
		return "", nil, err
	}
	err = resize.CheckCloneStarts(ctx, c.From.Cluster, c.From.Info.Engine, sources)
	if obstacle, found := errors.AsType[resize.Obstacle](err); found {
		err = fmt.Errorf("cannot make the backup, because %w; free some space there, or raise cluster.routing.allocation.disk.watermark.low", obstacle)
	}
	return plain, ofPeriod, err
}

package capture

import (
	"context"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/migrate/journal"
	"esctl/internal/stored"
)

// PartMigrations is the journals of esctl's own migrations. It is among Now.Parts if the user may read them all.
const PartMigrations stored.Part = "migrations"

// Migration is an index's place in a migration.
type Migration struct {
	Target string `json:"target"`
	Role   Role   `json:"role"`
}

// Role says why a migration has blocked an index, or changed its settings.
type Role string

// The roles.
const (
	Filling    Role = "filling"     // the target, before the cut-over
	Swapping   Role = "swapping"    // blocked by a cut-over or rollback that is running
	Abandoned  Role = "abandoned"   // blocked by one that was killed
	Replaced   Role = "replaced"    // an old index, after the cut-over
	RolledBack Role = "rolled-back" // the target, after a rollback
)

// Has reports whether a migration gives the index one of the roles.
func (i *Index) Has(roles ...Role) bool {
	return i.Migration != nil && slices.Contains(roles, i.Migration.Role)
}

// readMigrations looks for journals only if some index is as a migration would leave it.
func (c *Capture) readMigrations(ctx context.Context, client *cluster.Client) error {
	if !slices.ContainsFunc(c.Indices, func(i *Index) bool {
		return i.Settings[stored.WriteBlockSetting] == "true" || i.Settings["index.refresh_interval"] == "-1"
	}) {
		return nil
	}
	// A wildcard silently leaves out what the user may not read, but a name is refused.
	if _, err := client.Indices(ctx, stored.HelperPrefix+"journal.none"); err != nil && !cluster.IsNotFound(err) {
		return context.Cause(ctx)
	}
	records, err := journal.List(ctx, client)
	if err != nil {
		c.Gaps = append(c.Gaps, Gap{PartMigrations, gapReason(client, err), true})
	} else {
		c.Now.Parts = append(c.Now.Parts, PartMigrations)
	}
	for _, record := range records {
		for _, index := range c.Indices {
			// The target of a finished migration can be the source of the next.
			if role := roleIn(record, index); role != "" && !index.Has(Swapping, Abandoned) {
				index.Migration = &Migration{record.Target, role}
			}
		}
	}
	return context.Cause(ctx)
}

func roleIn(record journal.Record, index *Index) Role {
	uuid, blocked := index.Settings["index.uuid"], slices.Contains(record.Blocked(), index.Name)
	if record.Across() && record.Phase == journal.CutOver { // a rollback blocks the other cluster's, which may have the same name
		blocked = false
	}
	source, isSource := record.Sources[index.Name]
	switch {
	case blocked && record.Lease.Fresh():
		return Swapping
	case blocked:
		return Abandoned
	case record.Phase.HasCutOver() && isSource && source.UUID == uuid:
		return Replaced
	case record.Phase.HasCutOver() || record.Across() || !slices.Contains(record.TargetNames(), index.Name):
		return ""
	case record.Phase == journal.Incoming && index.Settings["index.refresh_interval"] != "-1": // only the source's cluster knows more
		return ""
	case record.Phase == journal.RolledBack:
		return RolledBack
	}
	return Filling
}

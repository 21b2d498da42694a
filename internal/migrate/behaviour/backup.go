package behaviour

import (
	"maps"

	"esctl/internal/jsontree"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

// BackupOf is Backup for one of several sources. Its clone keeps that source's own age, for after a rollback.
func (l Lifecycle) BackupOf(source stored.Index) stored.Settings {
	settings := maps.Clone(l.Backup)
	if settings[ilmOrigination] != nil && !RolledOver(source) {
		settings[ilmOrigination] = jsontree.NewInt(int64(source.Settings.Int(ilmOrigination, reshape.CreatedAt(source))))
	}
	return settings
}

package plan

import (
	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// FlatSettings are the target's settings under their full names, however the user nested them.
func (t Target) FlatSettings() cluster.Settings { return flatten(t.Settings) }

func flatten(tree *jsontree.Node) cluster.Settings {
	flat := cluster.Settings{}
	for _, setting := range mapping.ReadSettings(tree) {
		flat["index."+setting.Key] = setting.Value
	}
	return flat
}

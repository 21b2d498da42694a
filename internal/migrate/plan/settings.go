package plan

import (
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/stored"
)

// FlatSettings are the target's settings under their full names, however the user nested them.
func (t Target) FlatSettings() stored.Settings { return flatten(t.Settings) }

func flatten(tree *jsontree.Node) stored.Settings {
	flat := stored.Settings{}
	for _, setting := range mapping.ReadSettings(tree) {
		flat["index."+setting.Key] = setting.Value
	}
	return flat
}

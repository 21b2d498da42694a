package load

import (
	"fmt"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/reshape"
	"esctl/internal/stored"
	"esctl/internal/translate"
)

// Define makes a template into an index for engines.To. Without engines.From it goes by the engine that the file names, if any.
func Define(template *mapping.Composed, engines translate.Between, accepted []string) (*Definition, behaviour.Differences, error) {
	root, settings := template.Root.Clone(), stored.Settings{}
	named := root.Get("_meta", engineKey)
	if named != nil {
		if engines.From == (engine.Engine{}) {
			if err := engines.From.UnmarshalText([]byte(named.Text())); err != nil {
				return nil, nil, fmt.Errorf("_meta.%s: %w", engineKey, err)
			}
		}
		if root.Get("_meta").Delete(engineKey); root.Get("_meta").Len() == 0 {
			root.Delete("_meta")
		}
	}
	for _, setting := range template.Settings {
		// A server's reply also tells of the index's own history and policy.
		if name := "index." + setting.Key; !template.Saved || reshape.IsCarried(name, setting.Value) || strings.HasPrefix(name, "index.number_of_") {
			settings[name] = setting.Value
		}
	}
	var left []translate.Change
	if template.Saved {
		root.Get("_meta").Delete(behaviour.OwnerKey)
		left = append(translate.Leave(settings, nil), unexported(root)...)
	} else if named == nil {
		engines.SpellVectors(root)
	}
	result := engines.Definition(translate.Definition{Settings: settings, Mappings: root}, nil)
	return new(Definition(result.Definition)), behaviour.Translations(slices.Concat(left, result.Changes, unbrought(result.Settings))).Settle(accepted), nil
}

// unexported stops at an index that keeps fields out of _source, since no file of its search hits has them.
func unexported(root *jsontree.Node) []translate.Change {
	if stored.SourceModeOf(root) != stored.SourceFiltered {
		return nil
	}
	return []translate.Change{{Name: translate.NamePrefix + "mapping:_source", Effect: translate.Loss,
		What: "The index keeps some fields out of _source. Documents that were read from it lack them, so searches on those fields would find nothing.",
		Way:  "Load the new index from where the data came from."}}
}

// unbrought names the index's pipelines, without which it takes the import and then fails its own users.
func unbrought(settings stored.Settings) (changes []translate.Change) {
	for _, setting := range []string{"index.default_pipeline", finalPipeline, "index.search.default_pipeline"} {
		if name := settings.Text(setting); name != "" && name != "_none" {
			changes = append(changes, translate.Change{Name: translate.NamePrefix + "setting:" + setting, Effect: translate.Minor,
				What: fmt.Sprintf("%s is %s, which import does not bring along. Requests that use it fail until this cluster has it.", setting, name)})
		}
	}
	return changes
}

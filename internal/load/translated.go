package load

import (
	"fmt"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/mapping"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/reshape"
	"esctl/internal/stored"
	"esctl/internal/translate"
)

// Define makes a template into an index for engines.To. Without engines.From it goes by the engine that the file names, if any.
func Define(template *mapping.Composed, engines translate.Between, accepted []string) (*Definition, behaviour.Differences, error) {
	root, settings := template.Root.Clone(), stored.Settings{}
	if named := root.Get("_meta", engineKey); named != nil {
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
		left = translate.Leave(settings, nil)
	}
	result := engines.Definition(translate.Definition{Settings: settings, Mappings: root}, nil)
	return new(Definition(result.Definition)), behaviour.Translations(append(left, result.Changes...)).Settle(accepted), nil
}

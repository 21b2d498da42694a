package plan

import (
	"context"
	"maps"
	"slices"
	"strings"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/bring"
	"esctl/internal/migrate/searches"
	"esctl/internal/translate"
)

// Translation is what a plan for another cluster knows of the two engines.
type Translation struct {
	translate.Between `yaml:",inline"`
	// Unsearchable are the fields that have no translation, for `migrate rewrite`.
	Unsearchable []string `yaml:"unsearchable,omitempty" json:"unsearchable,omitzero"`
	// Scripts are the stored scripts that the plan's searches name.
	Scripts []string `yaml:"scripts,omitempty" json:"scripts,omitzero"`
}

func translationOf(ends cluster.Ends) *Translation {
	if !ends.Across() {
		return nil
	}
	return &Translation{Between: translate.Between{From: ends.From.Info.Engine, To: ends.To.Info.Engine}}
}

// translates reports whether the target's engine or version is another than the source's.
func (p *Plan) translates() bool { return p.Translation != nil && !p.Translation.Alike() }

// recordTranslation notes what the commands that come later cannot learn from the indices.
func (b *builder) recordTranslation(ctx context.Context) error {
	t := b.Plan.Translation
	if t == nil {
		return nil
	}
	if t.Unsearchable = b.source.Unsearchable; len(b.request.SearchFiles) == 0 {
		return nil
	}
	all, _, err := searches.Gather(ctx, b.request.SearchFiles, strings.NewReader(""), b.Plan.Rewriter(), loggedSearches)
	if err != nil {
		b.note("The searches cannot be read, so no stored script is copied for them: %v", err)
	}
	for _, s := range all {
		for _, script := range bring.Scripts(s.Body) {
			t.Scripts = append(t.Scripts, script.Name)
		}
	}
	slices.Sort(t.Scripts)
	t.Scripts = slices.Compact(t.Scripts)
	return nil
}

// Buildable has the target's cluster try the target's definition, which shows a plugin or a file that is missing there.
func Buildable(ends cluster.Ends) Finder {
	return func(ctx context.Context, s Scene) (behaviour.Differences, error) {
		if s.Target != nil {
			return nil, nil
		}
		planned, settings := s.Intent.Loading, jsontree.NewObject()
		for _, name := range slices.Sorted(maps.Keys(planned.Settings)) {
			settings.Set(name, planned.Settings[name])
		}
		settings.Set("index.number_of_shards", jsontree.NewInt(int64(s.Plan.Target.Shards)))
		err := ends.To.TryIndex(ctx, s.Plan.Target.Index, settings, planned.Mappings)
		if !cluster.HasStatus(err, 400) { // whatever else keeps it from saying, creating the target will tell
			return nil, context.Cause(ctx)
		}
		return behaviour.Differences{{Name: translate.NamePrefix + "index", Fate: behaviour.Stops,
			What: "The new cluster refuses the target's settings or mapping: " + cluster.Reason(err),
			Way:  "Give it the plugin or file that it lacks, or change the plan."}}, nil
	}
}

package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/bring"
	"esctl/internal/words"
)

const searchPipeline = "index.search.default_pipeline"

var pipelineSettings = []string{"index.default_pipeline", "index.final_pipeline", searchPipeline}

func pipelineKind(setting string) cluster.Kind {
	if setting == searchPipeline {
		return cluster.SearchPipeline
	}
	return cluster.IngestPipeline
}

// OutdatedPipelines finds the sources' pipelines that the target keeps, and that name a field which moves or goes.
// One that strips or hides a field would go on without an error, and without effect.
func OutdatedPipelines(client *cluster.Client) Finder {
	return func(ctx context.Context, s Scene) (found behaviour.Differences, err error) {
		if s.Back || !s.Plan.Shape.Reshapes() {
			return nil, nil
		}
		planned := s.Plan.Target.FlatSettings()
		for _, setting := range pipelineSettings {
			r := pipelineReader{client: client, scene: s, setting: setting, seen: map[string]bool{"": true, "_none": true}}
			for _, index := range sortedNames(s.Sources) {
				if name := s.Sources[index].Settings.Text(setting); cmp.Or(planned.Text(setting), name) == name {
					if err := r.check(ctx, name); err != nil {
						return nil, err
					}
				}
			}
			found = append(found, r.found...)
		}
		return found, nil
	}
}

// pipelineReader checks the pipelines that one setting leads to.
type pipelineReader struct {
	client  *cluster.Client
	scene   Scene
	setting string
	seen    map[string]bool
	found   behaviour.Differences
}

func (r *pipelineReader) check(ctx context.Context, name string) error {
	if r.seen[name] {
		return nil
	}
	r.seen[name] = true
	d := behaviour.Difference{Name: "pipeline:" + name, Fate: behaviour.Stops}
	definition, err := r.client.Definition(ctx, pipelineKind(r.setting), name)
	switch {
	case err == nil && definition == nil:
		return nil
	case cluster.IsForbidden(err):
		d.What = fmt.Sprintf("Fields change, and this user may not read the pipeline %s to see whether it names one.", name)
		d.Way = "Give the user the right to read pipelines, or check it yourself."
		r.found = append(r.found, d)
		return nil
	case err != nil:
		return err
	}
	var fields []string
	for _, index := range r.scene.Sources {
		fields = append(fields, r.scene.Plan.Shape.Mentioned(definition, index.Mappings, r.setting == searchPipeline)...)
	}
	if slices.Sort(fields); len(fields) > 0 {
		d.What = fmt.Sprintf("The pipeline %s names %s, which the target holds elsewhere or not at all.", name, words.List(slices.Compact(fields), 5))
		d.Way = fmt.Sprintf("Write a pipeline for the new shape. Before the first run, set %s to it, or to _none, under target.settings in the plan.", r.setting)
		r.found = append(r.found, d)
	}
	for _, called := range bring.Called(definition) {
		if err := r.check(ctx, called); err != nil {
			return err
		}
	}
	return nil
}

package shardplan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/stored"

	"esctl/internal/capture"
	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/runbook"
	"esctl/internal/sizing"
	"esctl/internal/words"
)

// newest is the index that a series is writing to.
func (p Plan) newest() *capture.Index {
	return slices.MaxFunc(p.indices, func(a, b *capture.Index) int {
		return cmp.Or(a.Began().Compare(b.Began()), strings.Compare(a.Name, b.Name))
	})
}

// rollover gives the requests for time-based data.
func (p Plan) rollover(goal Goal, state *capture.Capture, definitions map[string]stored.Index) (steps []runbook.Step, err error) {
	if goal.Engine == (engine.Engine{}) {
		return nil, errors.New("the policy is ILM or ISM depending on the engine; name it, as in --engine opensearch:2.19")
	}
	isStream := p.Current != nil && p.newest().DataStream != ""
	if p.Current != nil && (!isStream || goal.RetentionDays == 0) {
		steps = p.fewerShardsInTemplate(state)
	}
	switch {
	case goal.RetentionDays == 0:
		return append(steps, runbook.Note("A rollover policy would delete data, so it is written only for a retention that you give with --retention.")), nil
	case p.Current == nil:
		return p.newStream(goal, p.Subject, runbook.Object("data_stream", runbook.Object()), "Add your mappings to this template. It takes the place of any other that matches the name."), nil
	case !isStream:
		return append(steps, p.streamForSeries(goal, state, definitions)...), nil
	}
	at := slices.IndexFunc(state.DataStreams, func(s capture.DataStream) bool { return s.Name == p.newest().DataStream })
	if at < 0 || state.Templates.Index[state.DataStreams[at].Template] == nil {
		return nil, fmt.Errorf("the template of %s is unknown, and a new one would lose its mappings; plan on the live cluster", p.Subject)
	}
	stream := state.DataStreams[at]
	advice := fmt.Sprintf("A copy of the template %q, for this stream alone. It applies from the next rollover.", stream.Template)
	return append(p.policyAndTemplate(goal, stream.Name, state.Templates.Index[stream.Template].Clone(), advice),
		runbook.Note("The present indices keep their own policy, if they have one. Start one that follows the new policy:"),
		runbook.Request("POST", runbook.Path("/%s/_rollover", stream.Name), nil)), nil
}

// fewerShardsInTemplate lowers the shards of the series' next index, which needs no change in its writers.
func (p Plan) fewerShardsInTemplate(state *capture.Capture) []runbook.Step {
	if p.NextPrimaries == 0 {
		return nil
	}
	layers := state.TemplatesOf(p.newest())
	if len(layers) == 0 {
		return []runbook.Step{runbook.Note("No template is known for these indices. Where they are made, ask for %s.", words.Count(p.NextPrimaries, "shard"))}
	}
	template := *layers[len(layers)-1]
	template.Body = template.Body.Clone()
	runbook.SetInTemplate(&template, runbook.Object("index.number_of_shards", p.NextPrimaries))
	return []runbook.Step{runbook.PutTemplate(&template, fmt.Sprintf("Give the next index from this template %s.", words.Count(p.NextPrimaries, "shard")))}
}

// streamForSeries makes a data stream with the series' mappings, for its writers to move to.
func (p Plan) streamForSeries(goal Goal, state *capture.Capture, definitions map[string]stored.Index) []runbook.Step {
	newest, name := p.newest(), p.stem()+"-stream"
	if newest.Mapping == nil || !strings.HasPrefix(newest.Mapping.TypeOf("@timestamp"), "date") {
		return []runbook.Step{runbook.Note("A data stream would roll over by size, but it needs a date in @timestamp, which %q lacks.", newest.Name)}
	}
	var template *jsontree.Node
	layers := state.TemplatesOf(newest)
	definition, live := definitions[newest.Name]
	switch {
	case len(layers) > 0 && layers[len(layers)-1].Kind == mapping.Composable:
		template = layers[len(layers)-1].Body.Clone()
		template.Get("template").Delete("aliases") // they are for plain indices
	case live:
		settings := jsontree.NewObject()
		for _, setting := range slices.Sorted(maps.Keys(definition.Settings)) {
			if slices.ContainsFunc(documentSettings, func(prefix string) bool { return strings.HasPrefix(setting, prefix) }) {
				settings.Set(setting, definition.Settings[setting])
			}
		}
		template = runbook.Object("template", runbook.Object("settings", settings, "mappings", definition.Mappings))
	default:
		return []runbook.Step{runbook.Note("A data stream would roll over by size. For one with the mappings of these indices, plan on the live cluster.")}
	}
	steps := p.newStream(goal, name, template.Set("data_stream", runbook.Object()), "A data stream with the mappings of these indices. It rolls over by size.")
	return append(steps, runbook.Note("Have the writers send to %q with the create action, and the readers search it too.", name))
}

// documentSettings start the names of the settings that decide how documents are indexed and searched.
var documentSettings = []string{
	"index.analysis.", "index.similarity.", "index.mapping.", "index.max_", "index.query.", "index.sort.", "index.knn",
	"index.default_pipeline", "index.final_pipeline", "index.codec", "index.refresh_interval",
}

func (p Plan) newStream(goal Goal, stream string, template *jsontree.Node, advice string) []runbook.Step {
	steps := p.policyAndTemplate(goal, stream, template, advice)
	steps[1].Path += "?create=true"
	return append(steps, runbook.Request("PUT", runbook.Path("/_data_stream/%s", stream), nil))
}

// policyAndTemplate makes the template match only the stream, above the one that it was copied from.
func (p Plan) policyAndTemplate(goal Goal, stream string, body *jsontree.Node, advice string) []runbook.Step {
	template := &mapping.Template{Name: stream + "-esctl", Kind: mapping.Composable, Body: body}
	policy, settings := runbook.Lifecycle(goal.Engine, template.Name, stream, *p.Rollover)
	body.Set("index_patterns", jsontree.NewArray(jsontree.NewString(stream)))
	body.Set("priority", jsontree.NewInt(int64(max(template.Priority()+1, runbook.TemplatePriority))))
	for _, key := range []string{"_meta", "version", "deprecated"} {
		body.Delete(key)
	}
	runbook.SetInTemplate(template, settings)
	return []runbook.Step{policy, runbook.PutTemplate(template, advice)}
}

// nextPrimaries is what the series' largest index needs, if the newest has twice that, and otherwise 0.
func (p planner) nextPrimaries(plan *Plan) int {
	largest := slices.MaxFunc(plan.indices, func(a, b *capture.Index) int { return cmp.Compare(a.PrimaryBytes, b.PrimaryBytes) })
	load := sizing.Load{Bytes: largest.PrimaryBytes, Docs: largest.LuceneDocs, Nodes: p.nodes}.Grown(p.Growth)
	if needed := sizing.Shards(load, p.SeriesLimits).Primaries; p.DailyBytes == 0 && len(plan.indices) > 1 && 2*needed <= plan.newest().Primaries {
		return needed
	}
	return 0
}

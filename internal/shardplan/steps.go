package shardplan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"esctl/internal/capture"
	"esctl/internal/cluster"
	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/runbook"
	"esctl/internal/sizing"
	"esctl/internal/words"
)

// NewName is the name of the index that a resize or a migration makes.
func (p Plan) NewName() string { return fmt.Sprintf("%s-%dp", p.stem(), p.Primaries) }

func (p Plan) stem() string {
	first, _, _ := strings.Cut(p.Subject, ",")
	return cmp.Or(strings.Trim(strings.ReplaceAll(first, "*", ""), "-_."), "index")
}

// Resizes reports whether the plan shrinks or splits an index.
func (p Plan) Resizes() bool { return p.Route == sizing.Shrink || p.Route == sizing.Split }

// Steps are the requests that carry the plans out. definitions has the resized indices, whose
// aliases must be restated in full; without them, aliases are left to the user.
func (r Result) Steps(goal Goal, state *capture.Capture, definitions map[string]cluster.Index) ([]runbook.Step, error) {
	var all []runbook.Step
	for _, plan := range r.Plans {
		var steps []runbook.Step
		var err error
		switch {
		case plan.Rollover != nil && plan.Route != sizing.Nothing:
			steps, err = plan.rollover(goal, state)
		case plan.Current == nil:
			steps = []runbook.Step{runbook.Note("Add your mappings to this request."),
				runbook.Request("PUT", runbook.Path("/%s", plan.Subject), runbook.Object("settings", runbook.Shards(plan.Primaries, plan.Replicas)))}
		case plan.Resizes():
			steps, err = plan.resize(state, definitions)
		case plan.Route == sizing.Migrate:
			steps = []runbook.Step{runbook.Note("No request can do this. Run: %s", plan.Command)}
		case plan.Route == sizing.Recreate:
			steps = []runbook.Step{runbook.Note("It can be neither resized nor copied. Create a new index like it with this many shards, and fill that from where the data comes from.")}
		case plan.Changes():
			steps = plan.setReplicas()
		default:
			steps = []runbook.Step{runbook.Note("Nothing to do.")}
		}
		if err != nil {
			return nil, err
		}
		all = append(all, runbook.Note("%q: %s and %s.", plan.Subject, words.Count(plan.Primaries, "primary"), words.Count(plan.Replicas, "replica")))
		all = append(all, steps...)
	}
	for _, skipped := range r.Skipped {
		all = append(all, runbook.Note("%q has no plan: %s.", skipped.Subject, skipped.Reason))
	}
	return all, nil
}

// setReplicas names each index: the subject may be a pattern that matches others too, and a rise
// must not take replicas from an index that has more.
func (p Plan) setReplicas() (steps []runbook.Step) {
	for _, index := range p.indices {
		if !index.Mounted() && (index.Replicas < p.Replicas || p.Replicas < p.Current.Replicas) {
			steps = append(steps, runbook.SetReplicas(index.Name, p.Replicas))
		}
	}
	return steps
}

func (p Plan) resize(state *capture.Capture, definitions map[string]cluster.Index) ([]runbook.Step, error) {
	index := p.indices[0]
	resize := runbook.Resize{
		Route: p.Route, From: index.Name, To: p.NewName(), Primaries: p.Primaries, Replicas: p.Replicas,
		Node: gatheringNode(state, index), RequiredNode: index.Settings["index.routing.allocation.require._name"],
		KeepBlocked: index.Settings["index.blocks.write"] == "true",
	}
	if p.Route == sizing.Shrink && resize.Node == "" {
		return nil, fmt.Errorf("shrinking %s needs a node's name, and the nodes could not be read", index.Name)
	}
	steps := resize.Steps()
	definition, known := definitions[index.Name]
	if !known {
		return append(steps, runbook.Note("A capture does not hold aliases in full. Move those of %q to %q yourself, or plan on the live cluster.", resize.From, resize.To)), nil
	}
	var actions []*jsontree.Node
	for _, name := range slices.Sorted(maps.Keys(definition.Aliases)) {
		var properties *jsontree.Node
		encoded, err := json.Marshal(definition.Aliases[name])
		if err == nil {
			properties, err = jsontree.Parse(encoded)
		}
		if err != nil {
			return nil, err
		}
		actions = append(actions, runbook.Alias("remove", resize.From, name, nil), runbook.Alias("add", resize.To, name, properties))
	}
	steps = append(steps, runbook.UpdateAliases(actions)...)
	return append(steps, runbook.Note("Point clients that name %q at %q. A wildcard that matches both finds each document twice until the old one is deleted.", resize.From, resize.To)), nil
}

func (p Plan) rollover(goal Goal, state *capture.Capture) ([]runbook.Step, error) {
	switch {
	case goal.Engine == engine.Engine{}:
		return nil, errors.New("the policy is ILM or ISM depending on the engine; name it, as in --engine opensearch:2.19")
	case goal.RetentionDays == 0:
		return []runbook.Step{runbook.Note("Its policy would delete data, so it is written only for a retention that you give with --retention.")}, nil
	}
	name := p.Subject + "-esctl"
	template := runbook.Object("index_patterns", []string{p.Subject}, "data_stream", runbook.Object())
	advice := "Add your mappings to this template. It takes the place of any other that matches the name."
	if p.Current != nil {
		at := slices.IndexFunc(state.DataStreams, func(s capture.DataStream) bool { return s.Name == p.Subject })
		if at < 0 {
			return []runbook.Step{runbook.Note("This is not a data stream. For the requests that make one to write to instead, run:\n%s", p.newStreamCommand(goal))}, nil
		}
		present := state.DataStreams[at].Template
		if template = state.Templates.Index[present].Clone(); template == nil {
			return nil, fmt.Errorf("the template of %s is unknown, and a new one would lose its mappings; plan on the live cluster", p.Subject)
		}
		advice = fmt.Sprintf("A copy of the template %q, for this stream alone. It applies from the next rollover.", present)
	}
	policy, settings := runbook.Lifecycle(goal.Engine, name, p.Subject, *p.Rollover)
	specialise(template, p.Subject, settings)
	steps := []runbook.Step{policy, runbook.Note("%s", advice), runbook.Request("PUT", runbook.Path("/_index_template/%s", name), template)}
	if p.Current == nil {
		steps[2].Path += "?create=true"
		steps = append(steps, runbook.Request("PUT", runbook.Path("/_data_stream/%s", p.Subject), nil))
	} else {
		steps = append(steps, runbook.Note("The present indices keep their own policy, if they have one. Start one that follows the new policy:"),
			runbook.Request("POST", runbook.Path("/%s/_rollover", p.Subject), nil))
	}
	return steps, nil
}

func (p Plan) newStreamCommand(goal Goal) string {
	spelled, _ := goal.Engine.MarshalText() // it cannot fail
	return words.Command("esctl", "plan", "shards", "--name", p.stem()+"-stream", "--daily", fmt.Sprintf("%dmb", p.Rollover.DailyBytes>>20+1),
		"--retention", fmt.Sprintf("%dd", goal.RetentionDays), "--replicas", fmt.Sprint(p.Replicas), "--engine", string(spelled), "-o", "console")
}

// specialise makes a template match only stream, above the one it was copied from, with these settings.
func specialise(template *jsontree.Node, stream string, settings *jsontree.Node) {
	var priority int64
	_, _ = fmt.Sscan(template.Get("priority").Text(), &priority) // absent is 0
	template.Set("index_patterns", jsontree.NewArray(jsontree.NewString(stream)))
	template.Set("priority", jsontree.NewInt(max(priority+1, runbook.TemplatePriority)))
	for _, key := range []string{"_meta", "version", "deprecated", "created_date", "created_date_millis", "modified_date", "modified_date_millis"} {
		template.Delete(key)
	}
	// The engines return a template's settings nested, and refuse one that is given twice.
	for name, value := range settings.All() {
		parent, keys := template.Ensure("template").Ensure("settings"), strings.Split(name, ".")
		parent.Delete(name)
		for _, key := range keys[:len(keys)-1] {
			parent = parent.Ensure(key)
		}
		parent.Set(keys[len(keys)-1], value)
	}
}

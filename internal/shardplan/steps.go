package shardplan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/stored"

	"github.com/go-json-experiment/json"

	"esctl/internal/capture"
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

// Steps are the requests that carry the plans out. definitions has the indices that ReadDefinitions
// gives; without them, what only they can tell is left to the user.
func (r Result) Steps(goal Goal, state *capture.Capture, definitions map[string]stored.Index) ([]runbook.Step, error) {
	var all []runbook.Step
	for _, plan := range r.Plans {
		var steps []runbook.Step
		var err error
		switch {
		case plan.Rollover != nil && plan.Route != sizing.Nothing:
			steps, err = plan.rollover(goal, state, definitions)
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
		if plan.MergeCommand != "" {
			all = append(all, runbook.Note("To merge the small indices that it has now, run: %s", plan.MergeCommand))
		}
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

func (p Plan) resize(state *capture.Capture, definitions map[string]stored.Index) ([]runbook.Step, error) {
	index := p.indices[0]
	resize := runbook.Resize{
		Route: p.Route, From: index.Name, To: p.NewName(), Primaries: p.Primaries, Replicas: p.Replicas,
		Node: gatheringNode(state, index), RequiredNode: index.Settings["index.routing.allocation.require._name"],
		KeepBlocked: index.Settings["index.blocks.write"] == "true",
	}
	if p.Route == sizing.Shrink && resize.Node == "" {
		return nil, fmt.Errorf("shrinking %s needs a node's name, and the nodes could not be read", index.Name)
	}
	var steps []runbook.Step
	if p.Command != "" {
		steps = append(steps, runbook.Note("These requests refuse writes until they are done. To refuse them only for a moment, run this instead:\n%s", p.Command))
	}
	steps = append(steps, resize.Steps()...)
	definition, known := definitions[index.Name]
	holds := func(alias capture.Alias) bool { return slices.Contains(state.IndicesOf(alias), index.Name) }
	if !known && (state.Missing(stored.PartAliases) != "" || slices.ContainsFunc(slices.Concat(state.Aliases, state.OtherAliases), holds)) {
		return append(steps, runbook.Note("A capture does not hold aliases in full. Writes stay refused until you move those of %q\n"+
			"to %q, and its other clients too. Plan on the live cluster to get those requests.", resize.From, resize.To)), nil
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
	return append(steps, resize.TakeOverName(index.Primaries)...), nil
}

package plan

import (
	"context"
	"fmt"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/stored"
)

// Behaviour is how the sources behave, in the plan's shape.
func (p *Plan) Behaviour(sources map[string]stored.Index, e engine.Engine) (behaviour.Source, error) {
	source, err := behaviour.Combine(sources, p.Alias, p.Shape.Mapping)
	if err != nil {
		return source, err
	}
	mappings := map[string]*jsontree.Node{}
	for name, index := range sources {
		mappings[name] = index.Mappings
	}
	source.Serving.Settings = p.Shape.EditSettings(source.Serving.Settings)
	lost, err := p.Shape.FollowSettings(source.Serving.Settings, mappings, source.Serving.Mappings, e)
	for _, loss := range lost {
		source.Differences = slices.Insert(source.Differences, 0, behaviour.Difference{Name: "setting:" + loss.Name, Fate: behaviour.Stops,
			What: fmt.Sprintf("%s cannot work as in the source: %s.", loss.Name, loss.Why), Way: "If you rely on this setting, plan another shape."})
	}
	if p.Translation != nil {
		source = source.Translated(p.Translation.Between, behaviour.Definition{Settings: flatten(p.Shape.Settings), Mappings: p.Shape.Mappings})
	}
	return source, err
}

// Intent is what the target should be, given how the sources behaved when the plan was made and how they do now.
func (p *Plan) Intent(origin behaviour.Origin, source behaviour.Source) *behaviour.Intent {
	intent := behaviour.Resolve(origin, behaviour.Definition{Settings: p.Target.FlatSettings(), Mappings: p.Target.Mappings}, source)
	intent.Loose = intent.Loose || p.Shape.JQ != "" || p.Shape.Mappings != nil
	intent.ReadAlias = p.ReadAlias
	return intent
}

// Differences are those that the definitions and their surroundings show, short of a real target. They are quick to find.
func (p *Plan) Differences(intent *behaviour.Intent, around behaviour.Surroundings) behaviour.Differences {
	found := slices.Concat(p.aliasDifferences(intent.Source), intent.Differences)
	for n, name := range p.TargetNames() { // what is only remarked on is said of the first
		found = append(found, slices.DeleteFunc(intent.Among(around, name), func(d behaviour.Difference) bool { return n > 0 && d.Fate != behaviour.Stops })...)
	}
	return found
}

// compare lists what changes, and refuses what no flag or edit could let through.
func (b *builder) compare(ctx context.Context) error {
	p := b.Plan
	intent := p.Intent(p.Origin, b.source)
	scene := Scene{Plan: p, Intent: intent, Sources: b.sources}
	var inAdoptee behaviour.Differences
	if p.Adopt {
		adoptee, err := p.Adoptee(ctx, b.to)
		if err != nil {
			return err
		}
		scene.Target = &adoptee
		_, inAdoptee = intent.Compare(behaviour.Of(adoptee), behaviour.Taking)
		for i := range inAdoptee {
			inAdoptee[i].Way = "An existing index cannot drop a field or change a field's type. Adopt another index, or plan without --adopt."
		}
	}
	around, err := ReadSurroundings(ctx, cluster.Ends{From: b.client, To: b.to}, scene, intent)
	if err != nil {
		return err
	}
	found, err := scene.Find(ctx, b.request.Finders)
	b.Differences = slices.Concat(found, inAdoptee.Early(), p.Differences(intent, around)).Settle(p.Accept)
	for _, name := range p.Accept {
		if !slices.ContainsFunc(b.Differences, func(d behaviour.Difference) bool { return d.Name == name }) {
			b.note("No difference is named %s at present. It is accepted if one appears.", name)
		}
	}
	if err == nil && slices.ContainsFunc(b.Differences, func(d behaviour.Difference) bool { return d.Firm && !d.Late }) {
		return b.Differences.Err(behaviour.Planning)
	}
	return err
}

// fitSettings changes the sources' settings where they cannot hold for the target's shards and replicas.
func (b *builder) fitSettings(nodes int) {
	const perNode, partition, expand = "index.routing.allocation.total_shards_per_node", "index.routing_partition_size", "index.auto_expand_replicas"
	target := &b.Plan.Target
	settings, copies := target.FlatSettings(), target.Shards*(1+target.Replicas)
	if limit, least := settings.Int(perNode, -1), (copies+nodes-1)/max(nodes, 1); limit > 0 && limit < least {
		target.Settings.Set(perNode, jsontree.NewInt(int64(least)))
		b.note("%s is raised, because otherwise not all of the target's shards could be placed.", perNode)
	}
	if settings.Int(partition, 1) >= max(target.Shards, 2) {
		target.Settings.Delete(partition)
		b.note("The target has too few shards for %s, so each routing's documents share one shard.", partition)
	}
	if b.request.Replicas >= 0 && settings.Text(expand) != "false" {
		target.Settings.Delete(expand)
	}
}

package tenants

import (
	"cmp"
	"errors"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/runbook"
	"esctl/internal/sizing"
)

// Setup is what the requests need to know beyond the plan. All of it may be absent.
type Setup struct {
	Settings, Mappings *jsontree.Node // for the template of a first plan
	ShrinkNode         string
}

// Steps are the requests that create the layout or, after a previous plan, change that one into it.
func (p *Plan) Steps(setup Setup) ([]runbook.Step, error) {
	var steps []runbook.Step
	if p.Changes == nil {
		steps = p.template(setup)
	}
	for _, x := range p.Indices {
		if x.Route == "" || x.Route == sizing.Migrate {
			body := runbook.Object("settings", runbook.Shards(x.Primaries, p.Replicas))
			if x.Kind != Own {
				body.Set("aliases", runbook.Object(x.Stem, runbook.Object()))
			}
			steps = append(steps, runbook.Request("PUT", runbook.Path("/%s", x.Name), body))
		}
	}
	steps = append(steps, p.copies()...)
	added := p.added()
	for _, x := range p.Indices {
		if x.Route == sizing.Shrink && setup.ShrinkNode == "" {
			return nil, errors.New("the plan shrinks " + x.Replaces + "; name a data node to do that on with --shrink-node")
		}
		if x.Route == sizing.Shrink || x.Route == sizing.Split {
			steps = append(steps, p.resize(x, setup.ShrinkNode, added)...)
		}
	}
	steps = append(steps, p.newAliases(added)...)
	for _, x := range p.Indices {
		if x.Route == sizing.Nothing && p.Changes.Replicas {
			steps = append(steps, runbook.SetReplicas(x.Name, p.Replicas))
		}
	}
	steps = append(steps, p.tidyUp()...)
	if len(steps) == 0 {
		steps = append(steps, runbook.Note("Nothing to do."))
	}
	return steps, nil
}

func (p *Plan) template(setup Setup) []runbook.Step {
	steps := []runbook.Step{runbook.Note("These requests create empty indices and their aliases. They copy no documents.\nTo fill the layout from a live store, do not send them: use esctl migrate plan SOURCE --tenants PLAN.")}
	mappings := setup.Mappings
	if mappings == nil {
		steps = append(steps, runbook.Note("Add your own mappings to the template."))
		mappings = runbook.Object("properties", runbook.Object(p.Field, runbook.Object("type", "keyword")))
	}
	return append(steps, runbook.Request("PUT", runbook.Path("/_index_template/%s-tenants?create=true", p.Prefix), runbook.Object(
		"index_patterns", []string{p.Pattern(Pool), p.Pattern(Own), p.Pattern(Overflow)},
		"priority", runbook.TemplatePriority,
		"template", runbook.Object("settings", setup.Settings, "mappings", mappings),
	)))
}

func (p *Plan) hasAlias(kind Kind) bool { return kind == Own || p.PooledAliases }

func (p *Plan) filter(id string) *jsontree.Node {
	return runbook.Object("term", runbook.Object(p.Field, id))
}

func (p *Plan) addAlias(x *Index, id string, routed bool) *jsontree.Node {
	properties := runbook.Object()
	if x.Kind != Own {
		properties.Set("filter", p.filter(id))
	}
	if routed {
		properties.Set("routing", jsontree.NewString(id))
	}
	return runbook.Alias("add", x.Name, p.Alias(id), properties)
}

// newAliases are those of the tenants that had no place before.
func (p *Plan) newAliases(added map[string]bool) []runbook.Step {
	var actions []*jsontree.Node
	for _, x := range p.Indices {
		if !p.hasAlias(x.Kind) {
			continue
		}
		for id, routed := range x.Members() {
			if p.Changes == nil || added[id] {
				actions = append(actions, p.addAlias(x, id, routed))
			}
		}
	}
	steps := runbook.UpdateAliases(actions)
	if !p.PooledAliases && p.Changes == nil {
		steps = append(steps, runbook.Note("Pooled tenants get no alias: the application must filter by %q and route as the saved plan says.", p.Field))
	}
	return steps
}

func (p *Plan) added() map[string]bool {
	added := map[string]bool{}
	if p.Changes != nil {
		for _, id := range p.Changes.Added {
			added[id] = true
		}
	}
	return added
}

// sources are the indices that tenants leave, each with its moves, and the plan's indices by present name.
func (p *Plan) sources() (order []string, moves map[string][]Move, indices map[string]*Index) {
	moves, indices = map[string][]Move{}, map[string]*Index{}
	if p.Changes == nil {
		return nil, moves, indices
	}
	for _, x := range p.Indices {
		indices[x.Name], indices[cmp.Or(x.Replaces, x.Name)] = x, x
	}
	for _, move := range p.Changes.Moves {
		if moves[move.From] == nil {
			order = append(order, move.From)
		}
		moves[move.From] = append(moves[move.From], move)
	}
	return order, moves, indices
}

// copies move tenants. Their index takes no writes meanwhile, so none can be left behind.
func (p *Plan) copies() (steps []runbook.Step) {
	order, moves, indices := p.sources()
	for _, from := range order {
		source := indices[from]
		steps = append(steps, runbook.Note("Writes to %q are refused while tenants are copied out of it.\nIf a copy fails or times out, stop: what follows takes it to be complete.", from),
			runbook.BlockWrites(from), runbook.Request("POST", runbook.Path("/%s/_refresh", from), nil))
		var actions []*jsontree.Node
		for _, move := range moves[from] {
			selection, routing := runbook.Object("index", from), "discard"
			if source.Kind != Own {
				selection.Set("query", p.filter(move.Tenant))
			}
			if move.Routed {
				routing = "=" + move.Tenant
			}
			steps = append(steps, runbook.Request("POST", "/_reindex?refresh=true", runbook.Object(
				"source", selection, "dest", runbook.Object("index", move.To, "routing", routing, "version_type", "external", "pipeline", "_none"))))
			if p.hasAlias(source.Kind) {
				actions = append(actions, runbook.Alias("remove", from, p.Alias(move.Tenant), nil))
			}
			if target := indices[move.To]; p.hasAlias(target.Kind) {
				actions = append(actions, p.addAlias(target, move.Tenant, move.Routed))
			}
		}
		steps = append(steps, runbook.UpdateAliases(actions)...)
		if source.Route == sizing.Nothing && p.PooledAliases {
			steps = append(steps, runbook.AllowWrites(from))
		}
	}
	return steps
}

func (p *Plan) resize(x *Index, node string, added map[string]bool) []runbook.Step {
	left := slices.ContainsFunc(p.Changes.Moves, func(m Move) bool { return m.From == x.Replaces })
	steps := runbook.Resize{
		Route: x.Route, From: x.Replaces, To: x.Name, Primaries: x.Primaries, Replicas: p.Replicas, Node: node,
		KeepBlocked: left && !p.PooledAliases, // until the application knows of the moves
	}.Steps()
	var actions []*jsontree.Node
	if x.Kind != Own {
		actions = append(actions, runbook.Alias("remove", x.Replaces, x.Stem, nil), runbook.Alias("add", x.Name, x.Stem, nil))
	}
	for id, routed := range x.Members() {
		if p.hasAlias(x.Kind) && !added[id] {
			actions = append(actions, runbook.Alias("remove", x.Replaces, p.Alias(id), nil), p.addAlias(x, id, routed))
		}
	}
	return append(steps, runbook.UpdateAliases(actions)...)
}

// tidyUp is what is left to do by hand in the pools that tenants have left.
func (p *Plan) tidyUp() (steps []runbook.Step) {
	order, moves, indices := p.sources()
	for _, from := range order {
		source := indices[from]
		if source.Kind == Own {
			continue
		}
		if !p.PooledAliases {
			allow := runbook.AllowWrites(source.Name)
			allow.Comment, allow.ByHand = "Once the application follows the new plan, allow writes again:", true
			steps = append(steps, allow)
		}
		var ids []string
		for _, move := range moves[from] {
			ids = append(ids, move.Tenant)
		}
		steps = append(steps, runbook.Step{
			Comment: "Once the copies have been checked, free the space that the moved tenants still take:", ByHand: true,
			Method: "POST", Path: runbook.Path("/%s/_delete_by_query", source.Name), Body: runbook.Object("query", runbook.Object("terms", runbook.Object(p.Field, ids))),
		})
	}
	return steps
}

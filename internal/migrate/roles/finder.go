package roles

import (
	"context"
	"maps"

	"esctl/internal/cluster"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/plan"
	"esctl/internal/stored"
)

// Finder reads a cluster's roles and checks them. On a cluster without security it only asks who the user is.
func Finder(client *cluster.Client) plan.Finder {
	return func(ctx context.Context, scene plan.Scene) (behaviour.Differences, error) {
		security, err := client.Security(ctx)
		if err != nil {
			return nil, err
		}
		listed, err := security.Roles(ctx)
		if err != nil || listed.ByName == nil && listed.Unread == nil {
			return nil, err
		}
		var found behaviour.Differences
		for _, target := range scene.Plan.TargetNames() {
			move, err := moveTo(target, scene)
			if err != nil {
				return nil, err
			}
			move.Engine = client.Info.Engine
			found = append(found, Check(listed, move)...)
		}
		return found, nil
	}
}

func moveTo(target string, scene plan.Scene) (m Move, err error) {
	p := scene.Plan
	m = Move{
		Old: map[string]stored.Index{}, Target: target, Aliases: map[string]stored.Alias{}, Back: scene.Back, Hides: p.Hide, HidesOld: p.Hide && p.HidesSources(),
		Shape: p.Shape, Redefines: len(p.Fields.Redefined)+len(p.Shape.Types) > 0, Mapping: p.Target.Mappings, Rewriter: p.LiveRewriter(scene.Sources),
	}
	if scene.Target != nil { // the aliases that have moved already were the old indices', and may be again
		m.Mapping = scene.Target.Mappings
		maps.Copy(m.Aliases, scene.Target.Aliases)
	}
	for name, index := range scene.Sources {
		aliases := maps.Clone(m.Aliases)
		maps.Copy(aliases, index.Aliases)
		index.Aliases = aliases
		if m.Old[name] = index; name == p.Alias {
			m.Backup = p.Backup
		}
	}
	if !scene.Back {
		change, err := p.AliasChange(scene.Sources)
		if err != nil {
			return m, err
		}
		for _, link := range change.Add {
			if link.Index == target {
				m.Aliases[link.Name] = link.Alias
			}
		}
		for name, id := range p.DerivedOn(scene.Sources) {
			if link := p.Directory().Link(name, id); link.Index == target {
				m.Aliases[name] = link.Alias
			}
		}
	}
	return m, nil
}

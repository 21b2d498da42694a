package plan

import (
	"context"
	"slices"

	"esctl/internal/migrate/behaviour"
	"esctl/internal/stored"
)

// Scene is what differences are looked for in.
type Scene struct {
	Plan    *Plan
	Stage   behaviour.Stage
	Intent  *behaviour.Intent
	Sources map[string]stored.Index // the old indices as they are now, with their mappings parsed
	Target  *stored.Index           // the lead; nil until it exists
	Back    bool                    // the aliases are to leave the target, in a rollback
}

// Finder is a source of differences that has to ask the cluster. None is called under the write block.
type Finder func(context.Context, Scene) (behaviour.Differences, error)

// consequences say what a plan asks for, and what is lost by it. They need no cluster, and a rollback does not ask them.
var consequences = []func(p *Plan, sources map[string]stored.Index) behaviour.Differences{
	editEffects, editedFilters, movedSlots, ignoredWrites, liftedSubobjects, storedQueries, periodEffects, sharedAliases,
}

// Find gathers the differences that the finders and the plan's consequences know of.
func (s Scene) Find(ctx context.Context, finders []Finder) (all behaviour.Differences, err error) {
	for _, find := range finders {
		found, err := find(ctx, s)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	for i := 0; i < len(consequences) && !s.Back; i++ {
		all = append(all, consequences[i](s.Plan, s.Sources)...)
	}
	return all, nil
}

// Accepting adds to the differences that the plan accepts.
func (p *Plan) Accepting(names []string) {
	for _, name := range names {
		if !slices.Contains(p.Accept, name) {
			p.Accept = append(p.Accept, name)
		}
	}
}

package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"esctl/internal/cluster"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/bring"
	"esctl/internal/stored"
)

// Uses lists the pipelines and stored scripts that the side which is to serve has from the other, and must find on its own cluster.
func (s Scene) Uses() (refs []bring.Ref) {
	t := s.Plan.Translation
	if t == nil {
		return nil
	}
	engines, settings, leaving := t.Between, s.Intent.Serving.Settings, slices.Collect(maps.Values(s.Sources))
	if s.Back {
		engines, settings, leaving = engines.Reversed(), s.Target.Settings, []stored.Index{*s.Target}
	}
	for _, setting := range pipelineSettings {
		name := cmp.Or(settings.Text(setting), "_none")
		plansOwn := s.Intent.NewPipelines()[setting] == name // so the old cluster has no say in it
		if name != "_none" && !plansOwn && !engines.Lacks("settings", strings.TrimPrefix(setting, "index.")) {
			refs = append(refs, bring.Ref{Kind: pipelineKind(setting), Name: name})
		}
	}
	for _, index := range leaving {
		for name, alias := range index.Aliases {
			if !s.Plan.leaves(name) {
				refs = append(refs, bring.Scripts(alias.Filter)...)
			}
		}
	}
	for _, name := range t.Scripts {
		refs = append(refs, bring.Ref{Kind: cluster.StoredScript, Name: name})
	}
	slices.SortFunc(refs, func(a, b bring.Ref) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(refs)
}

// Luggage surveys what the scene uses, on both clusters.
func (s Scene) Luggage(ctx context.Context, ends cluster.Ends) (*bring.Luggage, error) {
	if s.Back {
		return bring.Survey(ctx, ends.To, ends.From, s.Uses())
	}
	return bring.Survey(ctx, ends.From, ends.To, s.Uses())
}

// UnlikeLuggage finds the pipelines and scripts that are not the same on both clusters.
func UnlikeLuggage(ends cluster.Ends) Finder {
	return func(ctx context.Context, s Scene) (behaviour.Differences, error) {
		luggage, err := s.Luggage(ctx, ends)
		for i, d := range luggage.Differences {
			if d.Fate == behaviour.Carried && s.Stage >= behaviour.BeforeBlock && !s.Back { // by when it should be there
				d.Fate, d.Late, d.Firm, d.Way = behaviour.Stops, true, true, "That has not happened yet. Start esctl migrate run again."
				luggage.Differences[i] = d
			}
		}
		return luggage.Differences, err
	}
}

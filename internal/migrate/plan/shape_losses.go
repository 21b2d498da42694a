package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/cluster"
	"esctl/internal/mapping"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/reshape"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// movedSlots finds the attributes that the sources now put in a slot where rewritten searches do not look.
func movedSlots(p *Plan, sources map[string]stored.Index) (found behaviour.Differences) {
	if len(p.Shape.Nest) == 0 {
		return nil
	}
	p.Fields.eachUnrecorded(p.Shape, p.liveFields(sources), func(nest reshape.Nest, name, slot string, recorded []string) {
		if recorded != nil && slot != reshape.UnmappedSlot {
			found = append(found, behaviour.Difference{
				Name: "slot:" + nest.OldPath(name), Fate: behaviour.Stops, Late: true,
				What: fmt.Sprintf("A source now maps %s so that it goes to %s, but rewritten searches and new writers use %s.",
					nest.OldPath(name), slot, words.List(recorded, 3)),
				Way: "Run esctl migrate update-fields on the plan, then rewrite the searches again.",
			})
		}
	})
	return found
}

// ignoredWrites tells of the writes in the old shape that only a strict object can refuse.
func ignoredWrites(p *Plan, _ map[string]stored.Index) (found behaviour.Differences) {
	for _, nest := range p.Shape.Nest {
		dynamic := reshape.Dynamic(p.Target.Mappings, nest.Home())
		if len(nest.From) == 0 || strings.HasPrefix(dynamic, "strict") {
			continue
		}
		ignored := "sets one to null or []"
		if dynamic == "false" {
			ignored += ", or names one that the source does not map,"
		}
		found = append(found, behaviour.Difference{
			Name: "writes:" + nest.From[0], Fate: behaviour.Asked,
			What: fmt.Sprintf("Writes to %s in the old shape are refused. But an update that only %s is accepted, and leaves its entry as it was. "+
				"To refuse that too, and every new field, set dynamic: strict in the plan's mapping.", words.List(nest.From, 3), ignored),
		})
	}
	return found
}

// liftedSubobjects finds the objects that lose subobjects: false so that they can hold a nested field.
func liftedSubobjects(p *Plan, sources map[string]stored.Index) (found behaviour.Differences) {
	for _, name := range sortedNames(sources) {
		for _, path := range p.Shape.Unflattened(sources[name].Mappings) {
			field, where := mapping.Join(path, "time"), cmp.Or(path, "The root")
			d := behaviour.Difference{
				Name: "mapping:subobjects", Fate: behaviour.Stops, Way: "No shape can have both nested fields and subobjects: false.",
				What: fmt.Sprintf("%s loses subobjects: false, under which no nested field works. The present fields work as before, "+
					"but a later write of a new pair such as %s and %s.max is refused.", where, field, field),
			}
			if path != "" {
				d.Name = "field:" + path + ":subobjects"
			}
			found = append(found, d)
		}
	}
	return found
}

// storedQueries finds the percolator fields, whose queries are copied as they are while the fields that they name move.
func storedQueries(p *Plan, _ map[string]stored.Index) (found behaviour.Differences) {
	for field := range mapping.Fields(p.Target.Mappings) {
		if field.Type() == "percolator" && p.Shape.Reshapes() {
			found = append(found, behaviour.Difference{
				Name: "queries:" + field.Path, Fate: behaviour.Stops,
				What: fmt.Sprintf("The queries stored in %s are not rewritten. One that names a field which changes is refused, or stops matching.", field.Path),
				Way:  "Check that none does, or store those again after the cut-over, as migrate rewrite converts them.",
			})
		}
	}
	return found
}

// UnmappedAttributes names, at planning, the attributes that did not fit a source's mapping. Nesting ends the
// field limit, but esctl does not guess a type for them.
func UnmappedAttributes(client *cluster.Client) Finder {
	return func(ctx context.Context, s Scene) (behaviour.Differences, error) {
		if s.Stage != behaviour.Planning || len(s.Plan.Shape.Nest) == 0 {
			return nil, nil
		}
		paths, unsure := map[string]bool{}, false
		for _, index := range s.Sources {
			if !mapping.IgnoresExtraFields(index.Settings.Text) {
				continue
			}
			ignored, all, err := client.IgnoredFields(ctx, index.Name, min(index.ResultWindow(), 1000))
			if err != nil {
				return nil, err
			}
			for _, path := range ignored {
				if s.Plan.Shape.Destination(path).Entry != "" && mapping.Resolve(index.Mappings, path).Definition == nil {
					paths[path] = true
				}
			}
			unsure = unsure || !all
		}
		if len(paths) == 0 && !unsure {
			return nil, nil
		}
		what := "Attributes that did not fit the source's field limit"
		if len(paths) > 0 {
			what += ", such as " + words.List(slices.Sorted(maps.Keys(paths)), 5) + ","
		}
		return behaviour.Differences{{
			Name: "attributes:unmapped", Fate: behaviour.Carried,
			What: what + " are copied, and still cannot be searched. To search them, raise that limit, map them in the source, and plan again.",
		}}, nil
	}
}

package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

// UpdateFields records the sources' attributes as they are mapped now, and returns the paths of those that
// are new to the plan or have a new slot. That leaves the digest as it is.
func (p *Plan) UpdateFields(ctx context.Context, client *cluster.Client) (changed []string, err error) {
	sources, err := client.Indices(ctx, p.Source)
	if err != nil {
		return nil, err
	}
	if _, serves := sources[p.Target.Index]; serves || len(sources) == 0 {
		return nil, fmt.Errorf("%s no longer leads to the old indices; add new attributes to the plan by hand, under fields.attributes", p.Source)
	}
	live := p.liveFields(sources)
	p.Fields.eachUnrecorded(p.Shape, live, func(nest reshape.Nest, name, _ string, _ []string) {
		changed = append(changed, nest.OldPath(name))
	})
	live.keepForeseen(p.Fields)
	p.Fields = live
	return changed, nil
}

// keepForeseen takes over the attributes that a user has listed in earlier, and that no source has yet.
func (f Fields) keepForeseen(earlier Fields) {
	for field, slots := range f.Attributes {
		mapped := map[string]bool{}
		for _, names := range slots {
			for _, name := range names {
				mapped[name] = true
			}
		}
		for slot, names := range earlier.Attributes[field] {
			for _, name := range names {
				if !mapped[name] {
					slots[slot] = append(slots[slot], name)
				}
			}
		}
	}
}

func (p *Plan) liveFields(sources map[string]stored.Index) Fields {
	mappings := map[string]*jsontree.Node{}
	for name, index := range sources {
		mappings[name] = index.Mappings
	}
	live := RecordFields(p.Shape, mappings)
	live.Aliases = p.Fields.Aliases
	return live
}

// eachUnrecorded visits the attributes that live has in a slot where f does not, with the slots that f does have them in.
func (f Fields) eachUnrecorded(spec reshape.Spec, live Fields, visit func(nest reshape.Nest, name, slot string, recorded []string)) {
	for _, nest := range spec.Nest {
		recorded := map[string][]string{}
		for _, slot := range slices.Sorted(maps.Keys(f.Attributes[nest.Field])) {
			for _, name := range f.Attributes[nest.Field][slot] {
				recorded[name] = append(recorded[name], slot)
			}
		}
		for _, slot := range slices.Sorted(maps.Keys(live.Attributes[nest.Field])) {
			for _, name := range live.Attributes[nest.Field][slot] {
				if !slices.Contains(recorded[name], slot) && spec.Keeps(nest.OldPath(name)) {
					visit(nest, name, slot, recorded[name])
				}
			}
		}
	}
}

// knownMapping is the planned mapping, with the slots that the target has gained or extended since.
func (p *Plan) knownMapping() *jsontree.Node {
	if len(p.Fields.Slots) == 0 {
		return p.Target.Mappings
	}
	root := p.Target.Mappings.Clone()
	for _, nest := range p.Shape.Nest {
		if entries := mapping.Find(root, nest.Path()); entries != nil {
			for slot, definition := range p.Fields.Slots[nest.Field] {
				entries.Ensure("properties").Set(slot, definition)
			}
		}
	}
	return root
}

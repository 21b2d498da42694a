package behaviour

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/reshape"
	"esctl/internal/stored"
	"esctl/internal/translate"
)

// Source is how the source indices behave, as one definition in the new shape.
type Source struct {
	Indices map[string]stored.Index
	Leader  reshape.Leader
	// Serving treats future writes as the write index does. Admitting is a mapping that takes the documents of all.
	Serving     Definition
	Admitting   *jsontree.Node
	Differences Differences // between the sources
	// Unsearchable are the fields that a translation leaves without an index.
	Unsearchable []string

	engines      *translate.Between // nil within one cluster
	translations Differences
}

// ofFutureWrites are the parameters of a mapping that say what becomes of a write, and nothing of the documents that are there.
var ofFutureWrites = []string{"dynamic", "dynamic_templates", "date_detection", "numeric_detection", "dynamic_date_formats", "ignore_malformed", "coerce"}

// Combine reads the sources as one. convert merges mappings, given by index name, into one of the new shape.
func Combine(indices map[string]stored.Index, alias string, convert func(map[string]*jsontree.Node) (*jsontree.Node, error)) (s Source, err error) {
	s = Source{Indices: indices, Leader: reshape.Lead(indices, alias)}
	mappings := map[string]*jsontree.Node{}
	for name, index := range indices {
		mappings[name] = index.Mappings
	}
	if s.Admitting, err = convert(mappings); err != nil {
		return s, err
	}
	s.Admitting = mapping.Expand(s.Admitting)
	s.Admitting.Get("_meta").Delete(OwnerKey)
	s.Serving.Mappings = s.Admitting.Clone()
	s.Serving.Settings = reshape.MergeSettings(indices, s.Leader)
	s.Differences = slices.Concat(s.disputedSettings(), s.disputes())
	if len(indices) == 1 {
		return s, nil
	}
	s.limitDepth()
	led, err := convert(map[string]*jsontree.Node{s.Leader.Index: mappings[s.Leader.Index]})
	if err != nil {
		return s, err
	}
	for _, g := range gaps(factsOf(Definition{Mappings: s.Admitting}), factsOf(Definition{Mappings: mapping.Expand(led)})) {
		switch d := (Difference{Name: g.name, Fate: Asked}); {
		case g.kind != parameter || g.key == "_meta" || g.key == "meta":
		case s.Leader.Writes && slices.Contains(ofFutureWrites, g.key):
			s.Serving.close(g)
			d.Fate, d.What = Carried, fmt.Sprintf("The sources disagree on %s. From the swap on it is %s, as on %s.", g.subject(), g.want.shown(), s.Leader)
			s.Differences = append(s.Differences, d)
		default:
			d.What = fmt.Sprintf("%s is %s on %s. On the target it is %s, to suit the other sources.", capital(g.subject()), g.want.shown(), s.Leader, g.have.shown())
			s.Differences = append(s.Differences, d)
		}
	}
	return s, nil
}

// limitDepth keeps the write index's limit on depth, and not the highest, if the fields of all sources fit in it.
func (s *Source) limitDepth() {
	const name = "index.mapping.depth.limit"
	led := s.Indices[s.Leader.Index].Settings[name]
	at := slices.IndexFunc(s.Differences, func(d Difference) bool { return d.Name == "setting:"+name })
	if at >= 0 && led != nil && mapping.Count(s.Admitting, engine.Engine{}).Depth <= reshape.Limit(name, led) {
		s.Serving.Settings[name] = led
		s.Differences[at].Fate, s.Differences[at].What = Carried, fmt.Sprintf("The sources disagree on %s. It is %s, as on %s.", name, led.Text(), s.Leader)
	}
}

// disputes are the rules for writes that one mapping cannot have as each source has them.
func (s Source) disputes() (found Differences) {
	requires := func(index stored.Index) bool { return index.Mappings.Get("_routing", "required").Text() == "true" }
	if requires(s.Indices[s.Leader.Index]) && s.Admitting.Get("_routing", "required").Text() != "true" {
		found = append(found, Difference{Name: "mapping:_routing", Fate: Stops, Way: "Migrate these indices separately or, if every document has a routing, require it in the plan's mapping.",
			What: fmt.Sprintf("%s requires a routing, but another source does not. The target would take writes without one.", capital(s.Leader.String()))})
	}
	if s.Leader.Writes {
		return found
	}
	type ruling struct{ index, text string }
	first := map[string]ruling{}
	for _, name := range slices.Sorted(maps.Keys(s.Indices)) {
		root, seen := s.Indices[name].Mappings, map[string]bool{}
		rule := func(key, what string, value *jsontree.Node) {
			text := cmp.Or(spell(value), unspoken["mapping:"+key])
			if earlier, stated := first[what]; !stated {
				first[what] = ruling{name, text}
			} else if earlier.text != text && !seen[what] {
				found = append(found, Difference{Name: "mapping:" + key, Fate: Stops, Way: "Make them agree, or give the alias a write index.",
					What: fmt.Sprintf("%s and %s disagree on %s, and there is no write index to decide how new fields are mapped.", earlier.index, name, what)})
			}
			seen[what] = true
		}
		for _, key := range []string{"date_detection", "numeric_detection", "dynamic_date_formats"} {
			rule(key, key, root.Get(key))
		}
		for _, template := range mapping.DynamicTemplates(root) {
			if slices.ContainsFunc(mapping.DynamicTemplates(s.Admitting), func(kept jsontree.Member) bool { return kept.Key == template.Key }) {
				rule("dynamic_templates", "the dynamic template "+template.Key, template.Value)
			}
		}
	}
	return found
}

// defines finds a source's own definition of a field of the new shape, if one has a field there.
func (s Source) defines(f fact, same func(own *jsontree.Node) bool) bool {
	for _, index := range s.Indices {
		if own := index.Mappings.Get(f.at...).Get(f.key); own != nil && same(own) {
			return true
		}
	}
	return false
}

// native reports whether a field is a source's own, as a server has spelled it, and not one that the change of shape makes.
func (s Source) native(f fact) bool {
	return f.name == "" || s.defines(f, func(own *jsontree.Node) bool { return mapping.Field{Definition: own}.Type() == f.text })
}

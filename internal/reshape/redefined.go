package reshape

import (
	"cmp"
	"maps"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// Redefinition says how an edit changes what a search finds under a field's name.
type Redefinition struct {
	Was string `yaml:"was" json:"was"`                    // the type
	Now string `yaml:"now,omitempty" json:"now,omitzero"` // "" if the field is gone
	// StandIn is a field that has the same values, indexed as this one was: its leaf or a multi-field of that.
	StandIn string `yaml:"stand_in,omitempty" json:"stand_in,omitzero"`
}

// Redefinitions lists the sources' fields and multi-fields that the edit indexes differently, or not at all,
// under their new names.
func (e Edit) Redefinitions(sources map[string]*jsontree.Node) map[string]Redefinition {
	if len(e.Convert) == 0 && e.Mappings == nil {
		return nil
	}
	found := map[string]Redefinition{}
	for _, index := range slices.Backward(slices.Sorted(maps.Keys(sources))) {
		edited, _ := e.Edited(sources[index]) // Spec.Mapping reports an edit that does not fit
		before, after := Definitions(sources[index]), Definitions(edited)
		for path, was := range before {
			old, renamed := mapping.Field{Definition: was}, e.Renamed(path)
			change := Redefinition{Was: old.Type()}
			switch now := (mapping.Field{Definition: after[renamed]}); {
			case now.Definition == nil && old.IsObject():
				continue
			case now.Definition == nil:
				change = lostField(renamed, was, before[mapping.Parent(path)], edited, after)
			case now.Type() != old.Type():
				change.Now, change.StandIn = now.Type(), standIn(renamed, was, after)
			case old.IsObject() || mapping.IndexedAlike(was, now.Definition):
				continue
			default: // a new analyzer, say, is meant to be searched
				change.Now = change.Was
			}
			found[renamed] = change
		}
	}
	return found
}

// lostField is a field that has no definition any more. Inside what has become a flattened field, a leaf is still
// searched as a keyword. Its multi-fields would be taken for keys, and find nothing.
func lostField(path string, was, holder, edited *jsontree.Node, after map[string]*jsontree.Node) Redefinition {
	change := Redefinition{Was: was.Get("type").Text()}
	around := mapping.Resolve(edited, path).Definition.Get("type").Text()
	switch isMultiField := !(mapping.Field{Definition: holder}).IsObject(); {
	case around != "flattened" && around != "flat_object":
		change.StandIn = standIn(path, was, after)
	case !isMultiField:
		change.Now = around
	case change.Was == "keyword" && was.Get("normalizer") == nil:
		change.StandIn = mapping.Parent(path)
	}
	return change
}

// Definitions has a mapping's objects, leaves and multi-fields by path.
func Definitions(root *jsontree.Node) map[string]*jsontree.Node {
	all := map[string]*jsontree.Node{}
	for field := range mapping.Fields(root) {
		all[field.Path] = field.Definition
	}
	for field := range mapping.Leaves(root) {
		all[field.Path] = field.Definition
	}
	return all
}

func standIn(path string, was *jsontree.Node, after map[string]*jsontree.Node) string {
	leaf := path
	if above := after[mapping.Parent(path)]; above != nil && !(mapping.Field{Definition: above}).IsObject() {
		leaf = mapping.Parent(path)
	}
	candidates := []string{leaf}
	for name := range after[leaf].Get("fields").All() {
		candidates = append(candidates, leaf+"."+name)
	}
	var nearly string
	for _, candidate := range candidates {
		if after[candidate] == nil {
			continue
		}
		if mapping.IndexedAlike(was, after[candidate]) {
			return candidate
		}
		// Dynamic mapping gives every keyword an ignore_above, which matters only for long values.
		unlimited, other := was.Clone(), after[candidate].Clone()
		unlimited.Delete("ignore_above")
		other.Delete("ignore_above")
		if mapping.IndexedAlike(unlimited, other) {
			nearly = cmp.Or(nearly, candidate)
		}
	}
	return nearly
}

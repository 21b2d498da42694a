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
		after := Definitions(edited)
		for path, was := range Definitions(sources[index]) {
			path = e.Renamed(path)
			old, now := mapping.Field{Definition: was}, after[path]
			if now == nil && (old.IsObject() || mapping.Resolve(edited, path).Definition != nil) { // such as a key of a flattened field
				continue
			}
			if now != nil && old.Type() == (mapping.Field{Definition: now}).Type() && (old.IsObject() || mapping.IndexedAlike(was, now)) {
				continue
			}
			change := Redefinition{Was: old.Type(), StandIn: standIn(path, was, after)}
			if now != nil {
				change.Now = mapping.Field{Definition: now}.Type()
			}
			if change.Now == change.Was { // a new analyzer, say, is meant to be searched
				change.StandIn = ""
			}
			found[path] = change
		}
	}
	return found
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

// Package reshape changes the shape of mappings and documents. It is pure: it never sees a cluster.
//
// An attribute object such as {"color": "red", "sizes": [41, 42]} becomes one nested entry per name,
// [{"name": "color", "value_keyword": "red"}, {"name": "sizes", "value_long": [41, 42]}]. An entry's
// slot follows the field's mapping in the document's own index, and values keep their exact bytes.
package reshape

import (
	"fmt"
	"slices"

	"esctl/internal/mapping"
)

// Spec is a change of shape. The zero value changes nothing.
type Spec struct {
	// Nest lists the attribute objects that become name/value entries.
	Nest []Nest `yaml:"nest,omitempty" json:"nest,omitzero"`
	// Nested lists the arrays of objects that are mapped as nested. Their documents do not change.
	Nested []string `yaml:"nested,omitempty" json:"nested,omitzero"`
	// Keep, unless empty, lists the only fields that are copied.
	Keep []string `yaml:"keep,omitempty" json:"keep,omitzero"`
	// Drop lists fields that are not copied.
	Drop []string `yaml:"drop,omitempty" json:"drop,omitzero"`
	// Types settles the type of fields outside Nest on which the sources disagree.
	Types map[string]string `yaml:"types,omitempty" json:"types,omitzero"`
}

// Slims reports whether any field is left out.
func (s Spec) Slims() bool { return len(s.Keep)+len(s.Drop) > 0 }

// Reshapes reports whether readers or writers will notice the change.
func (s Spec) Reshapes() bool { return s.Slims() || len(s.Nest)+len(s.Nested) > 0 }

// Attribute finds the attribute object that path lies in, and the entry name that path gets.
func (s Spec) Attribute(path string) (nest Nest, name string, ok bool) {
	for _, nest := range s.Nest {
		if mapping.IsBelow(path, nest.Field) {
			return nest, path[len(nest.Field)+1:], true
		}
	}
	return Nest{}, "", false
}

// Keeps reports whether the field at path, or any part of it, is copied.
func (s Spec) Keeps(path string) bool { return s.selection().fate(path) != dropped }

// Check refuses a spec that contradicts itself.
func (s Spec) Check() error {
	changed := slices.Clone(s.Nested)
	for _, nest := range s.Nest {
		for _, other := range changed {
			if other == nest.Field || mapping.IsBelow(other, nest.Field) {
				return fmt.Errorf("%s cannot be changed on its own: it is part of the attribute object %s", other, nest.Field)
			}
		}
		if outer, _, inside := s.Attribute(nest.Field); inside {
			return fmt.Errorf("%s cannot be changed on its own: it is part of the attribute object %s", nest.Field, outer.Field)
		}
		changed = append(changed, nest.Field)
	}
	for _, field := range changed {
		if !s.Keeps(field) {
			return fmt.Errorf("%s is to be nested, but is also left out by keep or drop", field)
		}
	}
	return nil
}

type fate int

const (
	kept fate = iota
	dropped
	mixed // some of what lies below is kept and some is not
)

// selection answers for Keep and Drop without searching their lists.
type selection struct {
	keep, aboveKept, drop, aboveDropped map[string]bool
}

func (s Spec) selection() selection {
	var chosen selection
	chosen.keep, chosen.aboveKept = withAncestors(s.Keep)
	chosen.drop, chosen.aboveDropped = withAncestors(s.Drop)
	return chosen
}

func withAncestors(list []string) (paths, ancestors map[string]bool) {
	paths, ancestors = map[string]bool{}, map[string]bool{}
	for _, path := range list {
		paths[path] = true
		for path = mapping.Parent(path); path != ""; path = mapping.Parent(path) {
			ancestors[path] = true
		}
	}
	return paths, ancestors
}

func within(paths map[string]bool, path string) bool {
	for ; path != "" && len(paths) > 0; path = mapping.Parent(path) {
		if paths[path] {
			return true
		}
	}
	return false
}

func (s selection) fate(path string) fate {
	wanted := len(s.keep) == 0 || within(s.keep, path)
	switch {
	case within(s.drop, path), !wanted && !s.aboveKept[path]:
		return dropped
	case !wanted, s.aboveDropped[path]:
		return mixed
	}
	return kept
}

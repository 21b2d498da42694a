// Package reshape changes the shape of mappings and documents. It is pure: it never sees a cluster.
//
// An attribute object such as {"color": "red", "sizes": [41, 42]} becomes one nested entry per name,
// {"entries": [{"name": "color", "value_keyword": "red"}, {"name": "sizes", "value_long": [41, 42]}]}.
// An entry's slot follows the field's mapping in the document's own index, and values keep their exact bytes.
package reshape

import (
	"cmp"
	"fmt"
	"slices"
)

// Spec is a change of shape. The zero value changes nothing.
type Spec struct {
	// Edit comes first. All else names fields as that leaves them.
	Edit `yaml:",inline"`
	// Nest lists the attribute objects that become name/value entries.
	Nest []Nest `yaml:"nest,omitempty" json:"nest,omitzero"`
	// Nested lists the arrays of objects that are mapped as nested. Their documents do not change.
	Nested []string `yaml:"nested,omitempty" json:"nested,omitzero"`
	// KeepFlat lists the attributes that also get an ordinary field. It may hold patterns, as Keep and Drop may.
	KeepFlat []string `yaml:"keep_flat,omitempty" json:"keep_flat,omitzero"`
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
func (s Spec) Reshapes() bool {
	return s.EditsDocuments() || s.Slims() || len(s.Nest)+len(s.Nested) > 0
}

// Attribute finds the attribute object that path lies in, and the entry name that path gets.
func (s Spec) Attribute(path string) (nest Nest, name string, ok bool) {
	for _, nest := range s.Nest {
		if name, ok := nest.Name(path); ok {
			return nest, name, true
		}
	}
	return Nest{}, "", false
}

// Keeps reports whether the field at path, or any part of it, is copied.
func (s Spec) Keeps(path string) bool { return s.selection().fate(s.Renamed(path), false) != dropped }

// Check refuses a spec that contradicts itself.
func (s Spec) Check() error {
	if err := s.CheckEdit(); err != nil {
		return err
	}
	changed := slices.Clone(s.Nested)
	for i, nest := range s.Nest {
		if err := cmp.Or(nest.check(), nest.checkApart(s.Nest[:i])); err != nil {
			return err
		}
		if slices.Contains(changed, nest.Field) {
			return fmt.Errorf("%s is to be nested in two ways; choose one", nest.Field)
		}
		changed = append(changed, nest.Field)
	}
	for _, field := range changed {
		if outer, _, inside := s.Attribute(field); inside {
			return fmt.Errorf("%s cannot be changed on its own: it is part of the attribute object %s", field, outer.Field)
		}
	}
	for _, field := range s.moving() {
		if s.selection().fate(field, true) == dropped && !isPattern(field) {
			return fmt.Errorf("%s is to be nested, but is also left out by keep or drop", field)
		}
	}
	for _, field := range s.KeepFlat {
		if nest, _, inside := s.Attribute(field); inside && nest.Flat == "" {
			return fmt.Errorf("%s is to be kept flat, but the plan has no place for that in %s; make a new plan with --keep-flat", field, nest.Field)
		}
	}
	return nil
}

// moving lists the paths and patterns of the fields that are searched differently in the new shape, with all below them.
func (s Spec) moving() []string {
	roots := slices.Clone(s.Nested)
	for _, nest := range s.Nest {
		roots = append(roots, nest.Roots()...)
	}
	return roots
}

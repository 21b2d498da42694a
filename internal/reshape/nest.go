package reshape

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// Nest is one attribute object and the slots for its values.
type Nest struct {
	Field string `yaml:"field" json:"field"`
	// From, unless empty, has patterns for the fields beside Field that are gathered in it. Their whole keys name the entries.
	From []string `yaml:"from,omitempty" json:"from,omitzero"`
	// List is the key in Field that holds the entries, where no write in the old shape can replace them.
	// In a version 1 plan it is empty, and Field itself is the list.
	List string `yaml:"list,omitempty" json:"list,omitzero"`
	// Flat is the key in Field that holds the copies of the attributes that are kept flat, if any are.
	Flat string `yaml:"flat,omitempty" json:"flat,omitzero"`
	// Slots gives, for each slot, the source definition that it takes.
	Slots map[string]*jsontree.Node `yaml:"slots" json:"slots"`
}

// NewNest plans the attribute object at field for the given sources. With patterns, it gathers the fields that match.
func NewNest(field string, mappings []*jsontree.Node, from ...string) Nest {
	nest := Nest{Field: field, From: from}
	nest.List, nest.Slots = nest.FreeKey("entries", mappings), planSlots(nest.allAttributes(mappings))
	return nest
}

// FreeKey is wanted, or a variant of it, such that no write of an attribute in the old shape uses it in Field.
func (n Nest) FreeKey(wanted string, mappings []*jsontree.Node) string {
	taken := map[string]bool{}
	for _, field := range n.allAttributes(mappings) {
		taken[firstKey(field.Path)] = true
	}
	for taken[wanted] {
		wanted += "_"
	}
	return wanted
}

// Path is the nested path of the entries in the target.
func (n Nest) Path() string {
	if n.List == "" {
		return n.Field
	}
	return n.Field + "." + n.List
}

// Roots are the paths or patterns of the source's fields that move, with all below them.
func (n Nest) Roots() []string {
	if n.gathers() {
		return n.From
	}
	return []string{n.Field}
}

// Home is the source's object whose keys name the entries; "" is the root.
func (n Nest) Home() string {
	if n.gathers() {
		return mapping.Parent(n.Field)
	}
	return n.Field
}

// Name is the entry name for a path in the source, if that is one of the attributes.
func (n Nest) Name(path string) (name string, ok bool) {
	home := n.Home()
	switch {
	case home == "":
		name = path
	case mapping.IsBelow(path, home):
		name = path[len(home)+1:]
	default:
		return "", false
	}
	if !n.gathers() {
		return name, true
	}
	root := path[:len(path)-len(name)+len(firstKey(name))]
	return name, root != n.Field && matchesAny(n.From, root)
}

// OldPath is the reverse of Name. The empty name stands for the attribute object.
func (n Nest) OldPath(name string) string {
	if name == "" {
		return n.Field
	}
	return mapping.Join(n.Home(), name)
}

// Attributes yields the objects and leaves of a source's mapping that move, each under its entry name.
func (n Nest) Attributes(source *jsontree.Node) iter.Seq[mapping.Field] {
	return func(yield func(mapping.Field) bool) {
		for field := range mapping.Fields(source) {
			if name, ok := n.Name(field.Path); ok && !isSealed(field.Definition) && !yield(mapping.Field{Path: name, Definition: field.Definition}) {
				return
			}
		}
	}
}

// isSealed reports whether an object is strict and empty, and so takes no attribute. A writer maps one to
// make the source refuse the new shape.
func isSealed(definition *jsontree.Node) bool {
	return definition.Get("dynamic").Text() == "strict" && definition.Get("properties").Len() == 0
}

func (n Nest) allAttributes(mappings []*jsontree.Node) (fields []mapping.Field) {
	for _, root := range mappings {
		fields = slices.AppendSeq(fields, n.Attributes(root))
	}
	return fields
}

func (n Nest) gathers() bool { return len(n.From) > 0 }

func (n Nest) flatPath(name string) string { return n.Field + "." + n.Flat + "." + name }

func (n Nest) check() error {
	switch {
	case n.Field == "" || isPattern(n.Field):
		return fmt.Errorf("%q cannot name an attribute object; patterns go under from", n.Field)
	case strings.Contains(n.List+n.Flat, ".") || n.Flat != "" && n.Flat == n.List:
		return fmt.Errorf("the list and flat of %s must be two keys without dots", n.Field)
	case n.List == "" && (n.Flat != "" || n.gathers()):
		return fmt.Errorf("%s has from or flat, which need list as well; make a new plan", n.Field)
	}
	for _, pattern := range n.From {
		if mapping.Parent(pattern) != n.Home() {
			return fmt.Errorf("%s cannot be gathered in %s, because they are not in the same object", pattern, n.Field)
		}
	}
	return nil
}

// checkApart refuses patterns that could send one field to two attribute objects.
func (n Nest) checkApart(others []Nest) error {
	for _, other := range others {
		for _, theirs := range other.From {
			for _, ours := range n.From {
				if name, _, both := mapping.Overlap(ours, theirs); both && n.Home() == other.Home() {
					return fmt.Errorf("%s and %s both match %s, which can go to only one of %s and %s", theirs, ours, name, other.Field, n.Field)
				}
			}
		}
	}
	return nil
}

func firstKey(path string) string {
	key, _, _ := strings.Cut(path, ".")
	return key
}

func lastKey(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

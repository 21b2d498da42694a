package plan

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/reshape"
)

// objectSlot stands for an index in which a disputed name holds other attributes.
const objectSlot = "object"

// Fields is what rewriting searches and converting documents need to know of the source mappings,
// so that both work without a cluster. The copy itself always follows the live mappings.
type Fields struct {
	Indices Names `yaml:"indices,omitempty" json:"indices,omitzero"`
	// Aliases are the names, besides the plan's own alias, that move to the target.
	Aliases Names `yaml:"aliases,omitempty" json:"aliases,omitzero"`
	// Open lists the attribute objects that keep unknown attributes without indexing them (dynamic: false).
	Open Names `yaml:"open,omitempty" json:"open,omitzero"`
	// Attributes lists names by attribute object and slot. A name can be in several slots.
	Attributes map[string]map[string]Names `yaml:"attributes,omitempty" json:"attributes,omitzero"`
	// Slots has, by attribute object, the slots that are newer than the shape, or have gained multi-fields.
	Slots map[string]map[string]*jsontree.Node `yaml:"slots,omitempty" json:"slots,omitzero"`
	// Conflicts lists indices by attribute path and slot, for the attributes on which they disagree.
	Conflicts map[string]map[string]Names `yaml:"conflicts,omitempty" json:"conflicts,omitzero"`
	// Unfed lists, for each target of copy_to that is kept, the fields that filled it and are left out.
	Unfed map[string]Names `yaml:"unfed,omitempty" json:"unfed,omitzero"`
	// Redefined has the fields and multi-fields that the target indexes differently, or not at all.
	Redefined map[string]reshape.Redefinition `yaml:"redefined,omitempty" json:"redefined,omitzero"`
}

// RecordFields summarises the source mappings, given by index name.
func RecordFields(spec reshape.Spec, sources map[string]*jsontree.Node) Fields {
	f := Fields{
		Indices:    slices.Sorted(maps.Keys(sources)),
		Attributes: map[string]map[string]Names{},
		Slots:      map[string]map[string]*jsontree.Node{},
		Conflicts:  map[string]map[string]Names{},
		Redefined:  spec.Redefinitions(sources),
	}
	sources = maps.Clone(sources)
	for index, root := range sources {
		sources[index], _ = spec.Edited(root) // Spec.Mapping reports an edit that does not fit
	}
	for _, nest := range spec.Nest {
		f.record(nest, sources)
	}
	if spec.Slims() {
		f.Unfed = unfed(spec, sources)
	}
	return f
}

func unfed(spec reshape.Spec, sources map[string]*jsontree.Node) map[string]Names {
	found := map[string]Names{}
	for _, root := range sources {
		for field := range mapping.Fields(root) {
			for _, target := range field.Definition.Get("copy_to").List() {
				if name := target.Text(); !slices.Contains(found[name], field.Path) && !spec.Keeps(field.Path) && spec.Keeps(name) {
					found[name] = append(found[name], field.Path)
				}
			}
		}
	}
	for _, names := range found {
		slices.Sort(names)
	}
	return found
}

func (f *Fields) record(nest reshape.Nest, sources map[string]*jsontree.Node) {
	indices := map[string]map[string]Names{} // by name and slot
	slots, open := nest.NewSlots(), false
	for _, index := range f.Indices {
		open = open || reshape.Dynamic(sources[index], nest.Home()) == "false"
		for field := range nest.Attributes(sources[index]) {
			slot := objectSlot
			if !field.IsObject() {
				slot = slots.Add(field.Definition)
			} else if field.Definition.Get("enabled").Text() == "false" {
				slot = reshape.UnmappedSlot
			}
			open = open || field.Definition.Get("dynamic").Text() == "false"
			if indices[field.Path] == nil {
				indices[field.Path] = map[string]Names{}
			}
			indices[field.Path][slot] = append(indices[field.Path][slot], index)
		}
	}
	names := map[string]Names{}
	for _, name := range slices.Sorted(maps.Keys(indices)) {
		for slot := range indices[name] {
			names[slot] = append(names[slot], name)
		}
		if len(indices[name]) > 1 {
			f.Conflicts[nest.OldPath(name)] = indices[name]
		}
	}
	delete(names, objectSlot)
	f.Attributes[nest.Field] = names
	if later := slots.Unplanned(); len(later) > 0 {
		f.Slots[nest.Field] = later
	}
	if open {
		f.Open = append(f.Open, nest.Field)
	}
}

// SourceMapping rebuilds the attribute objects of a source index's mapping, as far as converting a
// document needs them. An attribute on which the indices disagree is there only if index maps it.
func (p *Plan) SourceMapping(index string) *jsontree.Node {
	root := jsontree.NewObject()
	disabled := jsontree.NewObject().Set("enabled", jsontree.NewBool(false))
	for _, nest := range p.Shape.Nest {
		properties := root.Ensure("properties")
		for slot, names := range p.Fields.Attributes[nest.Field] {
			definition := cmp.Or(nest.Slots[slot], p.Fields.Slots[nest.Field][slot], disabled)
			for _, name := range names {
				if disputed := p.Fields.Conflicts[nest.OldPath(name)]; disputed == nil || slices.Contains(disputed[slot], index) {
					properties.Members = append(properties.Members, jsontree.Member{Key: nest.OldPath(name), Value: definition})
				}
			}
		}
	}
	return root
}

// check refuses names under a slot that the shape lacks, which would otherwise be ignored.
func (f Fields) check(spec reshape.Spec) error {
	for field, slots := range f.Attributes {
		at := slices.IndexFunc(spec.Nest, func(nest reshape.Nest) bool { return nest.Field == field })
		for slot := range slots {
			if at >= 0 && slot != reshape.UnmappedSlot && spec.Nest[at].Slots[slot] == nil && f.Slots[field][slot] == nil {
				return fmt.Errorf("fields.attributes lists names of %s under %s, but shape.nest has no such slot", field, slot)
			}
		}
	}
	for path, slots := range f.Conflicts {
		for slot, indices := range slots {
			if len(indices) == 0 {
				return fmt.Errorf("fields.conflicts lists no index for %s under %s", path, slot)
			}
		}
	}
	return nil
}

// Names is a list that may be very long. In YAML it is one text, which is shorter and far quicker to
// load than a sequence: spaces separate the names, and a space or % within one is escaped as in a URL.
type Names []string

const namesPerLineBytes = 100

// MarshalYAML writes the names as wrapped text.
func (n Names) MarshalYAML() (any, error) {
	var text strings.Builder
	lineStart := 0
	for i, name := range n {
		if text.Len()-lineStart+len(name) > namesPerLineBytes && i > 0 {
			text.WriteByte('\n')
			lineStart = text.Len()
		} else if i > 0 {
			text.WriteByte(' ')
		}
		for _, r := range name {
			if r == '%' || r == ' ' || !unicode.IsPrint(r) {
				text.WriteString(url.PathEscape(string(r)))
			} else {
				text.WriteRune(r)
			}
		}
	}
	return text.String(), nil
}

// UnmarshalYAML reads the text, or an ordinary sequence.
func (n *Names) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return node.Decode((*[]string)(n))
	}
	*n = strings.Fields(node.Value)
	for i, escaped := range *n {
		name, err := url.PathUnescape(escaped)
		if err != nil {
			return fmt.Errorf("line %d: write the %% in %q as %%25", node.Line, escaped)
		}
		(*n)[i] = name
	}
	return nil
}

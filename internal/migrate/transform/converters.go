package transform

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/migrate/plan"
	"esctl/internal/reshape"
	"esctl/internal/words"
)

// converters makes the converter for each source index when it is first needed.
type converters struct {
	plan    *plan.Plan
	tally   *Tally
	byIndex map[string]*reshape.Converter
	// whole has the paths whose values are rightly kept unindexed: disabled objects, and arrays of objects.
	whole map[string]bool
}

func newConverters(p *plan.Plan, tally *Tally) *converters {
	c := &converters{plan: p, tally: tally, byIndex: map[string]*reshape.Converter{}, whole: map[string]bool{}}
	for _, nest := range p.Shape.Nest {
		c.whole[nest.Field] = true
		for slot, names := range p.Fields.Attributes[nest.Field] {
			for _, name := range names {
				if slot == reshape.UnmappedSlot {
					c.whole[nest.OldPath(name)] = true
				}
				for name = mapping.Parent(name); name != ""; name = mapping.Parent(name) {
					c.whole[nest.OldPath(name)] = true
				}
			}
		}
	}
	return c
}

func (c *converters) converter(index string) *reshape.Converter {
	if len(c.plan.Fields.Conflicts) == 0 {
		index = "" // one converter serves them all
	}
	if c.byIndex[index] == nil {
		c.byIndex[index] = c.plan.Shape.Converter(c.plan.SourceMapping(index))
	}
	return c.byIndex[index]
}

func (c *converters) appendDocument(out []byte, document, index string) ([]byte, error) {
	converter := c.converter(index)
	start := len(out)
	out, err := converter.Convert(out, document)
	if err != nil {
		return nil, err
	}
	for path, value := range converter.Unmapped(string(out[start:])) {
		if err := c.checkUnmapped(path, value, index); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// checkUnmapped refuses a value that the migration would have indexed, if only the plan said how.
func (c *converters) checkUnmapped(path string, value *jsontree.Node, index string) error {
	fields := c.plan.Fields
	nest, _, _ := c.plan.Shape.Attribute(path)
	slots := slices.Sorted(maps.Keys(fields.Conflicts[path]))
	switch {
	case nest.List != "" && path == nest.Path():
		return fmt.Errorf("%s already has the new shape", nest.Field)
	case nest.Field == "" && slices.ContainsFunc(value.List(), isEntry):
		return fmt.Errorf("%s already has the new shape", path)
	case len(slots) > 0 && index == "":
		return fmt.Errorf("the slot of %s depends on the index (%s); name one with --index, such as %s",
			path, words.List(slots, 3), fields.Conflicts[path][slots[0]][0])
	case c.whole[path] && value.Len() > 0 || slices.Contains(fields.Open, nest.Field):
		return nil
	case c.whole[path]:
		return fmt.Errorf("%s is %s, but the source maps it as an object", path, value.Kind)
	case len(slots) > 0:
		return fmt.Errorf("%s does not map %s, and the other indices disagree on its slot (%s)", index, path, words.List(slots, 3))
	}
	return fmt.Errorf("the plan records no slot for %s; check the spelling, or add it to the plan under fields.attributes", path)
}

func isEntry(value *jsontree.Node) bool {
	return value.Len() == 2 && value.Get(reshape.NameKey) != nil &&
		slices.ContainsFunc(value.Members, func(m jsontree.Member) bool { return strings.HasPrefix(m.Key, "value_") })
}

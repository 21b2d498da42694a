package validate

import (
	"fmt"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/mapping/schema"
	"esctl/internal/words"
)

// field returns the definition of an object, leaf or multi-field of the composed mapping, or nil.
func (c *checker) field(path string) *jsontree.Node {
	if c.fields == nil {
		c.fields = map[string]*jsontree.Node{}
		for field := range mapping.Fields(c.Root) {
			c.fields[field.Path] = field.Definition
		}
		for field := range mapping.Leaves(c.Root) {
			c.fields[field.Path] = field.Definition
		}
	}
	return c.fields[path]
}

// leafNames lists the fields to suggest from.
func (c *checker) leafNames() (names []string) {
	if c.swamped() {
		return nil
	}
	for field := range mapping.Leaves(c.Root) {
		names = append(names, field.Path)
	}
	return names
}

// nestedScope is the innermost nested object around path, or "".
func (c *checker) nestedScope(path string) string {
	for path = mapping.Parent(path); path != "" && c.field(path).Get("type").Text() != "nested"; {
		path = mapping.Parent(path)
	}
	return path
}

// references checks the fields that name other fields.
func (c *checker) references() {
	var join string
	for field := range mapping.Leaves(c.Root) {
		if target := field.Definition.Get("path"); target != nil && field.Type() == "alias" {
			c.alias(field.Path, target)
		}
		for _, target := range field.Definition.Get("copy_to").List() {
			c.copyTo(field.Path, target)
		}
		if field.Type() == "join" {
			if join != "" {
				c.report(InvalidField, field.Definition.Pos, field.Path, "An index can have one join field, and %q is one already.", join)
			}
			join = field.Path
		}
	}
}

func (c *checker) alias(path string, name *jsontree.Node) {
	target := mapping.Field{Path: name.Text(), Definition: c.field(name.Text())}
	problem := func(fault string) *Problem {
		return c.report(AliasTarget, name.Pos, path, "The alias %q points to %q, which %s", path, target.Path, fault)
	}
	switch {
	case target.Definition == nil && c.definedElsewhere(target.Path):
	case target.Definition == nil:
		absent := problem("is not mapped")
		if absent.suggest(target.Path, c.leafNames(), keyed("path")); c.Kind == mapping.Bare && c.hasOnlyAliases() {
			absent.causedBy("only aliases").doubt("a mapping of aliases alone is for an index that has their fields")
		}
	case target.IsObject():
		problem("is an object.")
	case target.Type() == "alias":
		problem("is an alias too.")
	case c.nestedScope(path) != c.nestedScope(target.Path):
		problem("is not in the same nested object.")
	}
}

func (c *checker) hasOnlyAliases() bool {
	for field := range mapping.Leaves(c.Root) {
		if field.Type() != "alias" {
			return false
		}
	}
	return true
}

// definedElsewhere reports whether a field exists without being under "properties".
func (c *checker) definedElsewhere(path string) bool {
	return !schema.Named("metadata").On(path).Empty() || path == "_size" || c.Root.Get("runtime", path) != nil || c.Root.Get("derived", path) != nil ||
		strings.HasPrefix(path[len(mapping.Parent(path)):], "._") && c.field(mapping.Parent(path)) != nil // a hidden subfield
}

func (c *checker) copyTo(path string, name *jsontree.Node) {
	target := mapping.Field{Path: name.Text(), Definition: c.field(name.Text())}
	holder := mapping.Field{Definition: c.field(mapping.Parent(target.Path))}
	problem := func(fault string) {
		c.report(CopyTarget, name.Pos, path, "%q is copied to %q, which %s.", path, target.Path, fault)
	}
	switch from, to := c.nestedScope(path), c.nestedScope(target.Path); {
	case holder.Definition != nil && !holder.IsObject() && (target.Definition != nil || c.only(olderParser())):
		problem("would be a multi-field of " + quoted(mapping.Parent(target.Path)))
	case target.Definition != nil && target.IsObject():
		problem("is an object")
	case target.Type() == "alias":
		problem("is an alias")
	case to != "" && to != from && !mapping.IsBelow(from, to):
		problem("is in a nested object that it is not part of")
	}
}

// strictCopies finds copies to fields that a strict mapping will not add.
func (c *checker) strictCopies() {
	if c.Kind == mapping.Bare && c.Named {
		return
	}
	for field := range mapping.Leaves(c.Root) {
		for _, target := range field.Definition.Get("copy_to").List() {
			if c.field(target.Text()) == nil && c.dynamicAround(target.Text()) == "strict" {
				c.report(CopyTarget, target.Pos, field.Path, "Every document with %q fails: the mapping is strict, and it is copied to the unmapped %q", field.Path, target.Text()).
					fix(`%s: {"type": "text"}`, target).
					suggest(target.Text(), c.leafNames(), quoted)
			}
		}
	}
}

// dynamicAround is what the mapping does with a new field at path.
func (c *checker) dynamicAround(path string) string {
	for path = mapping.Parent(path); path != ""; path = mapping.Parent(path) {
		if c.field(path).Get("enabled").Text() == "false" {
			return "false"
		}
		if dynamic := c.field(path).Get("dynamic"); dynamic != nil {
			return strings.ToLower(dynamic.Text())
		}
	}
	return strings.ToLower(c.Root.Get("dynamic").Text())
}

func (c *checker) limits() {
	if c.Saved {
		return
	}
	if limit := c.FieldLimit(); c.Cost.Fields > limit {
		c.report(OverLimit, c.LimitPos(), "", "The mapping has %s, but the limit is %s.%s", words.Count(c.Cost.Fields, "field"), words.Number(limit), c.Cost.Heaviest()).
			fix("# Better, remove fields or move attributes into one nested field. To raise the limit:\n\"index.%s\": %d", mapping.FieldLimitSetting, mapping.LimitFor(c.Cost.Fields, mapping.NearLimit))
	}
	nestedLimit := 50
	if c.Target.Meets(esSince(9, 3)) {
		nestedLimit = 100
	}
	depthLimit, nestedLimit := c.Settings.Int(mapping.DepthLimitSetting, 20), c.Settings.Int(mapping.NestedLimitSetting, nestedLimit)
	nested, deep := 0, false
	for _, object := range c.Cost.Objects {
		if c.Cost.Depth <= depthLimit && c.Cost.Nested <= nestedLimit {
			break
		}
		if strings.Count(object.Path, ".")+2 > depthLimit && !deep {
			deep = true
			c.overLimit(object.Path, fmt.Sprintf("is %d levels deep", c.Cost.Depth), mapping.DepthLimitSetting, depthLimit, c.Cost.Depth)
		}
		if c.field(object.Path).Get("type").Text() == "nested" {
			if nested++; nested == nestedLimit+1 {
				c.overLimit(object.Path, "has "+words.Count(c.Cost.Nested, "nested field"), mapping.NestedLimitSetting, nestedLimit, c.Cost.Nested)
			}
		}
	}
	c.nameLengths()
}

func (c *checker) overLimit(path, found, setting string, limit, needed int) {
	c.report(OverLimit, c.position(path), path, "The mapping %s, but the limit is %d; %q is the first past it.", found, limit, path).
		fix(`"index.%s": %d`, setting, needed)
}

// position is where a field is defined; for an object that only a dotted name implies, where that is.
func (c *checker) position(path string) jsontree.Position {
	holder := c.Root
	if mapping.Parent(path) != "" {
		holder = c.field(mapping.Parent(path))
	}
	if properties := holder.Get("properties"); properties != nil {
		for _, m := range properties.Members {
			if m.Value == c.field(path) {
				return m.Pos
			}
		}
	}
	return c.Root.Pos
}

func (c *checker) nameLengths() {
	const setting = "mapping.field_name_length.limit"
	limit := c.Settings.Int(setting, 0)
	if limit < 1 {
		return
	}
	for field := range mapping.Fields(c.Root) {
		if length := len([]rune(field.Path[strings.LastIndexByte(field.Path, '.')+1:])); length > limit {
			c.overLimit(field.Path, fmt.Sprintf("has a field name of %d characters", length), setting, limit, length)
			return
		}
	}
}

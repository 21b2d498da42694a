package roles

import (
	"maps"
	"slices"
	"strings"

	"esctl/internal/mapping"
	"esctl/internal/namepattern"
)

// route is an old field, and a field of the target that has its values.
type route struct {
	from, to string // to ends in .* for the slots of an attribute object
	bag      string // the attribute object, if to is its entries
	extra    bool   // the values are also elsewhere, so it does no harm if they are hidden here
	future   bool   // no source maps the field, but a writer may add it
}

func (r route) shownAs() string {
	if r.future && r.bag != "" {
		return "attributes yet to come, such as " + r.from
	}
	return r.from
}

// fieldMoves are the routes of the fields that the sources map.
type fieldMoves struct {
	routes   []route
	oldTypes map[string][]string
	newTypes map[string]string
	slots    map[string][]string // the leaves of each attribute object's entries
}

func (f *fieldMoves) maps(path string) bool { return f.oldTypes[path] != nil }

// routes lists where the old fields go: those that are mapped, and one for each way in which patterns set future ones apart.
func (c *checker) routes(patterns []string) []route {
	if c.fields == nil {
		c.mapFields()
	}
	var roots []string
	for _, old := range c.Shape.OldNames() {
		roots = append(roots, old+".*")
	}
	for _, nest := range c.Shape.Nest {
		for _, root := range nest.Roots() {
			if root = c.Shape.Original(root); !strings.Contains(root, "*") {
				root += ".*"
			}
			roots = append(roots, root)
		}
	}
	routes := slices.Clip(c.fields.routes)
	for _, root := range roots {
		for _, pattern := range append([]string{"*"}, patterns...) {
			_, isExpression := namepattern.Expression(pattern)
			name, _, found := mapping.Overlap(strings.ReplaceAll(pattern, "?", "x"), root)
			if found && !isExpression && !c.belowLeaf(name) {
				for _, r := range c.routesOf(name) {
					r.future = true
					routes = append(routes, r)
				}
			}
		}
	}
	return routes
}

// belowLeaf reports whether a path is taken by a mapped field.
func (c *checker) belowLeaf(path string) bool {
	for ; path != ""; path = mapping.Parent(path) {
		if c.fields.maps(path) {
			return true
		}
	}
	return false
}

func (c *checker) routesOf(path string) (routes []route) {
	to := c.Shape.Destination(path)
	if to.Path != "" {
		routes = append(routes, route{from: path, to: to.Path})
	}
	if nest, _, isAttribute := c.Shape.Attribute(c.Shape.Renamed(path)); isAttribute && to.Entry != "" {
		for _, slot := range append([]string{nest.Path() + ".*"}, c.fields.slots[nest.Field]...) {
			routes = append(routes, route{from: path, to: slot, bag: nest.Field, extra: to.Path != ""})
		}
	}
	return routes
}

func (c *checker) mapFields() {
	c.fields = &fieldMoves{oldTypes: map[string][]string{}, newTypes: map[string]string{}, slots: map[string][]string{}}
	for _, nest := range c.Shape.Nest {
		for leaf := range mapping.Leaves(mapping.Find(c.Mapping, nest.Path())) {
			c.fields.slots[nest.Field] = append(c.fields.slots[nest.Field], nest.Path()+"."+leaf.Path)
		}
	}
	copied := map[[2]string]bool{}
	for _, index := range c.Old {
		for leaf := range mapping.Leaves(index.Mappings) {
			if known := c.fields.oldTypes[leaf.Path]; !slices.Contains(known, leaf.Type()) {
				c.fields.oldTypes[leaf.Path] = append(known, leaf.Type())
			}
			for _, to := range texts(leaf.Definition.Get("copy_to")) {
				copied[[2]string{leaf.Path, c.Shape.Original(to)}] = true
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(c.fields.oldTypes)) {
		c.fields.routes = append(c.fields.routes, c.routesOf(path)...)
	}
	// A new multi-field or copy_to is one more way to search a hidden value.
	for leaf := range mapping.Leaves(c.Mapping) {
		from := c.Shape.Original(leaf.Path)
		c.fields.newTypes[leaf.Path] = leaf.Type()
		if parent := mapping.Parent(from); !c.fields.maps(from) && c.fields.maps(parent) {
			c.fields.routes = append(c.fields.routes, route{from: parent, to: leaf.Path, extra: true})
		}
		for _, to := range texts(leaf.Definition.Get("copy_to")) {
			if c.fields.maps(from) && !copied[[2]string{from, c.Shape.Original(to)}] {
				c.fields.routes = append(c.fields.routes, route{from: from, to: to, extra: true})
			}
		}
	}
}

package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/reshape"
	"esctl/internal/words"
)

// gathering is patterns for the fields of one object, and the attribute object that is to take them.
type gathering struct {
	home, name string
	patterns   []string
}

// splitNests tells the values of --nest apart: objects, and patterns with an optional =NAME.
func (b *builder) splitNests() (objects []string, gatherings []gathering, err error) {
	for _, value := range b.request.Nest {
		if value = strings.TrimSuffix(strings.TrimSpace(value), ".*"); !strings.Contains(value, "*") {
			objects = append(objects, value)
			continue
		}
		pattern, name, _ := strings.Cut(value, "=")
		home := mapping.Parent(pattern)
		switch {
		case strings.Contains(home, "*"):
			return nil, nil, fmt.Errorf("--nest %s: a * is allowed only in the last part of the path, because the attributes must be in the same object", value)
		case strings.ContainsAny(name, ".*"):
			return nil, nil, fmt.Errorf("--nest %s: the name after = must be one key, without dots or stars", value)
		}
		if _, err := b.knownFields("--nest", []string{pattern}); err != nil {
			return nil, nil, err
		}
		at := slices.IndexFunc(gatherings, func(g gathering) bool { return g.home == home && g.name == name })
		if at < 0 {
			at, gatherings = len(gatherings), append(gatherings, gathering{home: home, name: name})
		}
		if !slices.Contains(gatherings[at].patterns, pattern) {
			gatherings[at].patterns = append(gatherings[at].patterns, pattern)
		}
	}
	objects, err = b.knownFields("--nest", objects)
	return objects, gatherings, err
}

// gather adds the attribute object for g to the shape, under a name that nothing else has.
func (b *builder) gather(g gathering) {
	spec := &b.Plan.Shape
	field := mapping.Join(g.home, g.name)
	if g.name == "" {
		field = mapping.Join(g.home, "attrs")
		for n := 2; b.hasField(field) || b.matchesField(field+".*"); n++ {
			field = mapping.Join(g.home, fmt.Sprint("attrs", n))
		}
	}
	spec.Nest = append(spec.Nest, reshape.NewNest(field, b.roots(), g.patterns...))
}

// keepFlat gives attributes an ordinary copy beside their entries.
func (b *builder) keepFlat(fields ...string) error {
	spec := &b.Plan.Shape
	for _, field := range fields {
		found := false
		for i, nest := range spec.Nest {
			_, inside := nest.Name(field)
			if !inside && field != nest.Field && !b.matchesAttribute(nest, field) {
				continue
			}
			if found = true; nest.Flat == "" {
				spec.Nest[i].Flat = nest.FreeKey("flat", b.roots())
			}
		}
		switch {
		case !found:
			return fmt.Errorf("--keep-flat %s: that is not one of the attributes being nested, so it stays an ordinary field anyway", words.Command(field))
		case !strings.Contains(field, "*") && !spec.Keeps(field):
			return fmt.Errorf("--keep-flat %s: that is left out by --keep or --drop", words.Command(field))
		case !slices.Contains(spec.KeepFlat, field):
			spec.KeepFlat = append(spec.KeepFlat, field)
		}
	}
	return nil
}

func (b *builder) matchesAttribute(nest reshape.Nest, pattern string) bool {
	for _, root := range b.roots() {
		for field := range nest.Attributes(root) {
			if mapping.Match(pattern, nest.OldPath(field.Path)) {
				return true
			}
		}
	}
	return false
}

func (b *builder) roots() []*jsontree.Node { return slices.Collect(maps.Values(b.mappings())) }

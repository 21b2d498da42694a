package capture

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// ReadTemplates captures a live cluster's templates, and nothing else.
func ReadTemplates(ctx context.Context, client *cluster.Client) (*Capture, error) {
	s, err := readParts(ctx, client, cluster.Scope{}, templateParts)
	if err != nil {
		return nil, err
	}
	return &s.Capture, nil
}

// Known reports whether the templates were read.
func (t Templates) Known() bool { return t.Index != nil || t.Legacy != nil }

// TemplatesOf are the templates that would make the index now, in the order that they apply: the best
// composable one after its components, or else every legacy one. Their bodies are the capture's own.
func (c *Capture) TemplatesOf(index *Index) (layers []*mapping.Template) {
	matching := func(kind mapping.Kind, bodies map[string]*jsontree.Node) (found []*mapping.Template) {
		for _, name := range slices.Sorted(maps.Keys(bodies)) {
			if t := (&mapping.Template{Name: name, Kind: kind, Body: bodies[name], Named: true}); t.Body != nil && t.Matches(cmp.Or(index.DataStream, index.Name)) {
				found = append(found, t)
			}
		}
		slices.SortStableFunc(found, func(a, b *mapping.Template) int { return cmp.Compare(a.Priority(), b.Priority()) })
		return found
	}
	composable := matching(mapping.Composable, c.Templates.Index)
	if len(composable) == 0 {
		return matching(mapping.Legacy, c.Templates.Legacy)
	}
	best := composable[len(composable)-1]
	for _, name := range best.Body.Get("composed_of").List() {
		if body := c.Templates.Component[name.Text()]; body != nil {
			layers = append(layers, &mapping.Template{Name: name.Text(), Kind: mapping.Component, Body: body, Named: true})
		}
	}
	return append(layers, best)
}

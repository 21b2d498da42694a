package mapping

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
)

// The most combinations of legacy templates that are tried for one of them, and the most in each.
const (
	mostMerges = 8
	mostMerged = 50
)

// Merges composes the indices that a legacy template shares with other legacy templates. The server
// checks each template alone, and finds out only with the first index that they do not fit together.
func (l *Library) Merges(t *Template, target engine.Set) (merges []*Composed) {
	if t.Kind != Legacy || t.Unused {
		return nil
	}
	seen := map[string]bool{}
	for _, index := range l.sharedIndices(t) {
		layers := l.applying(index, t)
		if key := fmt.Sprint(firstLines(layers)); len(layers) > 1 && layers[0].Kind == Legacy && !seen[key] && len(merges) < mostMerges {
			seen[key] = true
			c := &Composed{Template: t, Library: l, Target: target, Index: index, Sources: Sources{Layers: layers}}
			merges = append(merges, c.compose())
		}
	}
	return merges
}

// MergesAlways reports whether another legacy template applies to a template's indices in general.
func (l *Library) MergesAlways(t *Template) bool {
	return t.Kind == Legacy && slices.ContainsFunc(t.Patterns(), func(pattern *jsontree.Node) bool {
		return len(l.applying(exampleOf(pattern.Text()), t)) > 1
	})
}

func exampleOf(pattern string) string { return strings.ReplaceAll(pattern, "*", "x") }

func firstLines(templates []*Template) (lines []int32) {
	for _, t := range templates {
		lines = append(lines, t.firstLine)
	}
	return lines
}

// sharedIndices names an index for each pattern of a template, and for each overlap with another's.
func (l *Library) sharedIndices(t *Template) (indices []string) {
	for _, pattern := range t.Patterns() {
		indices = append(indices, exampleOf(pattern.Text()))
		for other := range l.claimsOn(claim{t, pattern}.head()) {
			if len(indices) > 4*mostMerges {
				return indices
			}
			if other.template.Kind == Legacy && !other.template.Is(t) && !Match(other.pattern.Text(), pattern.Text()) {
				if example, _, found := Overlap(pattern.Text(), other.pattern.Text()); found {
					indices = append(indices, example)
				}
			}
		}
	}
	return indices
}

// applying lists the templates that apply when an index is created, lowest first: the best composable
// one, or failing that every legacy one. Only those that surely go to the cluster of beside count.
func (l *Library) applying(index string, beside *Template) []*Template {
	var best *Template
	var legacy []*Template
	for c := range l.claimsOn(index) {
		switch t := c.template; {
		case t.Kind == Legacy && len(legacy) == mostMerged:
			return nil
		case !Match(c.pattern.Text(), index) || beside.Kind == Legacy && !l.Together(t, beside):
		case t.Kind == Composable && (best == nil || t.Priority() > best.Priority()):
			best = t
		case t.Kind == Legacy && (t.Is(beside) || t.Name != beside.Name || beside.Kind != Legacy):
			legacy = append(slices.DeleteFunc(legacy, func(other *Template) bool { return other.Name == t.Name }), t)
		}
	}
	if best != nil {
		return []*Template{best}
	}
	slices.SortFunc(legacy, func(a, b *Template) int {
		return cmp.Or(cmp.Compare(a.Priority(), b.Priority()), cmp.Compare(a.firstLine, b.firstLine))
	})
	return legacy
}

// ReplacesLegacyFields is the engines on which the highest legacy template's definition of a top-level
// field, and its list of dynamic templates, replace the others' whole. It was seen on 3.5, and was
// mended some releases later.
func ReplacesLegacyFields() engine.Set {
	return engine.Since(engine.OpenSearch, 3, 5).And(engine.Before(engine.OpenSearch, 3, 8))
}

// For composes the same merge of legacy templates for other engines.
func (c *Composed) For(target engine.Set) *Composed {
	return (&Composed{Template: c.Template, Library: c.Library, Target: target, Index: c.Index, Sources: Sources{Layers: slices.Clone(c.Layers)}}).compose()
}

// overLegacy lays a mapping over that of a lower legacy template.
func overLegacy(own, lower *jsontree.Node, target engine.Set) *jsontree.Node {
	if !target.Within(ReplacesLegacyFields()) {
		return withDefaults(own, lower)
	}
	rest := lower.Clone()
	for name := range own.Get("properties").All() {
		rest.Get("properties").Delete(name)
	}
	if own.Get("dynamic_templates") != nil {
		rest.Delete("dynamic_templates")
	}
	return withDefaults(own, rest)
}

// withDefaults merges as legacy templates do: key by key, with no regard for what a field is. A
// parameter therefore outlives the type that it was written for.
func withDefaults(own, defaults *jsontree.Node) *jsontree.Node {
	merged := *own
	switch {
	case own.Is(jsontree.Object) && defaults.Is(jsontree.Object):
		merged.Members = nil
		for _, group := range byKey(slices.Concat(own.Members, defaults.Members)) {
			if first := group[0]; len(group) > 1 {
				first.Value = withDefaults(first.Value, group[len(group)-1].Value)
				group = []jsontree.Member{first}
			}
			merged.Members = append(merged.Members, group[0])
		}
	case own.Is(jsontree.Array) && defaults.Is(jsontree.Array):
		merged.Items = mergeLists(own.Items, defaults.Items)
	}
	return &merged
}

// mergeLists joins named entries, such as dynamic templates, by their names, and others by value.
func mergeLists(own, defaults []*jsontree.Node) (merged []*jsontree.Node) {
	all := slices.Concat(own, defaults)
	named := !slices.ContainsFunc(all, func(item *jsontree.Node) bool { return len(item.Members) != 1 })
	at := map[string]int{}
	for i, item := range all {
		var key string
		if named {
			key = item.Members[0].Key
		} else {
			key = item.String()
		}
		switch first, seen := at[key]; {
		case !seen:
			at[key], merged = len(merged), append(merged, item)
		case i < len(own):
			merged[first] = item
		default:
			merged[first] = withDefaults(merged[first], item)
		}
	}
	return merged
}

// ComposeFor is Compose, except that a legacy template is merged with the others that the index would get.
func (l *Library) ComposeFor(index string, t *Template, target engine.Set) *Composed {
	if t.Kind != Legacy || len(t.Patterns()) == 0 {
		return l.Compose(t, target)
	}
	if !t.Matches(index) {
		index = exampleOf(t.Patterns()[0].Text())
	}
	layers := l.applying(index, t)
	if !slices.ContainsFunc(layers, t.Is) {
		return l.Compose(t, target)
	}
	return (&Composed{Template: t, Library: l, Target: target, Index: index, Sources: Sources{Layers: layers}}).compose()
}

package probe

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/migrate/plan"
)

const (
	mostKinds = 30
	// longestValue keeps a text's words below the limit on a query's clauses.
	longestValue = 1000
)

// kind groups the fields that the target indexes alike.
type kind struct{ movesWith, definition string }

// extremes are the probes of a kind that limits on length would fail first, and the one that they would fail last.
type extremes struct{ longestName, longestValue, shortestValue probe }

func (e *extremes) add(p probe) {
	if len(p.field) > len(e.longestName.field) {
		e.longestName = p
	}
	if len(p.value.Literal) > len(e.longestValue.value.Literal) {
		e.longestValue = p
	}
	if len(p.value.Literal) < len(e.shortestValue.value.Literal) {
		e.shortestValue = p
	}
}

// choose picks a few probes for each kind of field in the documents, those that move first.
func choose(scene plan.Scene, docs []original) (probes []probe) {
	kinds, fieldsOf, target := map[kind]*extremes{}, map[string]map[string]*jsontree.Node{}, leaves(scene.Target.Mappings)
	for _, doc := range docs {
		if fieldsOf[doc.Index] == nil {
			fieldsOf[doc.Index] = leaves(scene.Sources[doc.Index].Mappings)
		}
		fields := fieldsOf[doc.Index]
		edited := maps.Collect(values(doc.edited))
		for path, value := range values(doc.Source) {
			if edited[scene.Plan.Shape.Renamed(path)].Text() != value.Text() {
				continue
			}
			paths := []string{path}
			for name := range fields[path].Get("fields").All() {
				paths = append(paths, path+"."+name)
			}
			for _, path := range paths {
				if k, ok := kindOf(scene.Plan, path, fields[path], target); ok {
					p := probe{doc.Doc, path, cmp.Or(k.movesWith, path), value}
					kinds[k] = cmp.Or(kinds[k], &extremes{p, p, p})
					kinds[k].add(p)
				}
			}
		}
	}
	sorted := slices.SortedFunc(maps.Keys(kinds), func(a, b kind) int {
		return cmp.Or(cmp.Compare(b.movesWith, a.movesWith), cmp.Compare(a.definition, b.definition))
	})
	for _, k := range sorted[:min(len(sorted), mostKinds)] {
		if e := kinds[k]; k.movesWith == "" {
			probes = append(probes, e.longestValue)
		} else {
			probes = append(probes, e.longestValue, e.longestName, e.shortestValue)
		}
	}
	return slices.Compact(probes)
}

// kindOf is false for a field that the plan leaves out, or changes on purpose.
func kindOf(p *plan.Plan, path string, definition *jsontree.Node, target map[string]*jsontree.Node) (k kind, ok bool) {
	if definition == nil {
		return k, false
	}
	renamed := p.Shape.Renamed(path)
	to := p.Shape.Destination(path)
	k = kind{to.Nested, definition.Canonical()}
	if nest, _, isAttribute := p.Shape.Attribute(renamed); isAttribute && to.Entry != "" {
		k.movesWith = nest.Field
		return k, p.Shape.Convert[renamed] == nil
	}
	if renamed != path {
		k.movesWith = cmp.Or(k.movesWith, path)
	}
	return k, target[to.Path] != nil && target[to.Path].Canonical() == k.definition
}

func leaves(root *jsontree.Node) map[string]*jsontree.Node {
	byPath := map[string]*jsontree.Node{}
	for leaf := range mapping.Leaves(root) {
		byPath[leaf.Path] = leaf.Definition
	}
	return byPath
}

// values yields, by path, the values of a document that can be searched for. Of a list, the first will do.
func values(document string) iter.Seq2[string, *jsontree.Node] {
	root, _ := jsontree.Parse([]byte(document)) // one that cannot be read has none
	return func(yield func(string, *jsontree.Node) bool) { walk(root, "", yield) }
}

func walk(node *jsontree.Node, path string, yield func(string, *jsontree.Node) bool) bool {
	if node.Is(jsontree.Array) && node.Len() > 0 {
		return walk(node.Items[0], path, yield)
	}
	for key, child := range node.All() {
		if !walk(child, mapping.Join(path, key), yield) {
			return false
		}
	}
	return node.Text() == "" || len(node.Text()) > longestValue || yield(path, node)
}

package analyzers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/capture"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/runbook"
	"esctl/internal/words"
)

// The fixes for an index with too many fields.

const (
	fieldLimitSetting = "index." + mapping.FieldLimitSetting
	// ignoreBeyondLimit makes Elasticsearch keep a document whose new fields do not fit, without mapping them.
	ignoreBeyondLimit = "index.mapping.total_fields.ignore_dynamic_beyond_limit"
	// explodedObject is the size from which an object is a fault, whatever the limit.
	explodedObject = 2 * mapping.DefaultFieldLimit
)

// tooManyFieldsFix is a migration where one can be made, and otherwise a change in place.
func (c *Cluster) tooManyFieldsFix(g *indexGroup, indices []*capture.Index) string {
	object, wider := attributeObject(indices), c.widerAlias(indices[0])
	switch {
	case wider != "" && g.kind < behindAlias:
		return commented("It shares an alias with other indices. Look at them together:") + words.Command("esctl", "inspect", wider)
	case !g.timeBased && object != "" && c.migratable(indices, object):
		return c.nestFix(c.migrationSource(g, indices), object)
	case g.timeBased && g.hasLargeSchema(slices.MaxFunc(indices, olderFirst)):
		limit := runbook.Object(fieldLimitSetting, roomierLimit(indices))
		steps := requestsFor([]*capture.Index{g.newest}, "Each index has much the same fields, so they are a schema that needs more room.", "PUT", "/%s/_settings", limit)
		steps = append(steps, c.setInTemplates(indices, limit, func(string) bool { return true })...)
		return consoleFix(append(steps, c.templateForSeries(indices, runbook.Object("settings", limit))...)...)
	}
	return consoleFix(c.stopMappingKeys(g, indices, growingObject(indices[0]))...)
}

// migrationSource is what a migration of the indices should name.
func (c *Cluster) migrationSource(g *indexGroup, indices []*capture.Index) *indexGroup {
	if g.kind == namedAlike && !g.split || g.kind == loneIndex {
		return &indexGroup{name: c.soleAlias(indices[0]), indices: indices}
	}
	return g
}

// migratable reports whether esctl migrate can copy the indices and, unless it is "", nest the object.
func (c *Cluster) migratable(indices []*capture.Index, object string) bool {
	return !slices.ContainsFunc(indices, func(i *capture.Index) bool {
		return !i.Copyable() || object != "" && !isPattern(object) && i.Mapping.TypeOf(object) != "object"
	})
}

func roomierLimit(indices []*capture.Index) (limit int) {
	const step = 500
	for _, index := range indices {
		limit = max(limit, index.FieldLimit(), (index.Mapping.Count*3/2+step-1)/step*step)
	}
	return limit
}

// moreRoom is the stopgap for indices that refuse new fields. It changes no answer.
func moreRoom(indices []*capture.Index) string {
	return indexSettingsFix(indices, "This lets the refused documents in when they are sent again. The mapping goes on growing.", fieldLimitSetting, roomierLimit(indices))
}

// stopMappingKeys stops new keys of an object, or with "" of the root, from becoming fields.
func (c *Cluster) stopMappingKeys(g *indexGroup, indices []*capture.Index, object string) []runbook.Step {
	if g.timeBased { // the others take no more writes
		indices = []*capture.Index{slices.MaxFunc(indices, olderFirst)}
	}
	if indices[0].Mapping.TypeOf(object) == "passthrough" { // a change to it must repeat parameters that a capture lacks
		return c.ignoreBeyondLimit(indices)
	}
	change := jsontree.NewObject()
	closeObject(change, object, indices[0].Mapping)
	steps := requestsFor(indices, fmt.Sprintf("This changes answers: a key of %s that is not mapped yet stays in _source, but no\n"+
		"search, sort or aggregation finds it. The present fields work as before.", cmp.Or(object, "the document")), "PUT", "/%s/_mapping", change)
	if g.timeBased {
		steps = append(steps, c.closeInTemplates(g, indices[0], object)...)
	}
	return steps
}

func closeObject(root *jsontree.Node, path string, like *capture.Mapping) {
	objectIn(root, path, like).Set("dynamic", jsontree.NewBool(false))
}

// closeInTemplates closes the object in the series' next index, and declares the keys that must stay searchable.
func (c *Cluster) closeInTemplates(g *indexGroup, index *capture.Index, object string) []runbook.Step {
	keys, compared := g.recurringKeys(index, object)
	which := "that earlier indices have too"
	if !compared {
		which = "that it has now"
	}
	comment := fmt.Sprintf("In the next index, only the keys of %s that are declared can be searched, sorted or\naggregated. This declares the %s %s.\n"+
		"Add any other that you use, and any parameter that a dynamic template gave them.", cmp.Or(object, "the document"), words.Count(len(keys), "key"), which)
	definitions := usualDefinitions(index.Mapping)
	declare := func(root *jsontree.Node, declared func(path string) bool) *jsontree.Node {
		closeObject(root, object, index.Mapping)
		for _, path := range keys {
			if definitions[path] != nil && !declared(path) {
				objectIn(root, mapping.Parent(path), index.Mapping).Ensure("properties").Set(lastName(path), definitions[path])
			}
		}
		return root
	}
	indices := []*capture.Index{index}
	steps := c.editTemplates(indices, comment, func(layers []*mapping.Template) *mapping.Template {
		declare(runbook.TemplateMapping(ownLayer(layers)), func(path string) bool {
			return slices.ContainsFunc(layers, func(layer *mapping.Template) bool {
				root, _ := layer.Mapping()
				return mapping.Find(root, path) != nil
			})
		})
		return ownLayer(layers)
	})
	for _, step := range c.templateForSeries(indices, runbook.Object("mappings", declare(jsontree.NewObject(), func(string) bool { return false }))) {
		step.Comment = comment
		steps = append(steps, step)
	}
	return steps
}

func (c *Cluster) ignoreBeyondLimit(indices []*capture.Index) []runbook.Step {
	settings := runbook.Object(ignoreBeyondLimit, true)
	if slices.ContainsFunc(indices, isFull) {
		settings.Set(fieldLimitSetting, jsontree.NewInt(int64(roomierLimit(indices))))
	}
	steps := requestsFor(indices, "At the limit, documents are then kept. Their new keys stay in _source, but no search, sort or\n"+
		"aggregation finds them. The present fields work as before.", "PUT", "/%s/_settings", settings)
	return append(steps, c.setInTemplates(indices, settings, func(present string) bool { return present != "true" || settings.Len() > 1 })...)
}

func lastName(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

// objectIn finds or makes the object at path in a mapping. A nested one must say so again in any change.
func objectIn(root *jsontree.Node, path string, like *capture.Mapping) *jsontree.Node {
	if path == "" {
		return root
	}
	if found := mapping.Find(root, path); found != nil {
		return found
	}
	object := objectIn(root, mapping.Parent(path), like).Ensure("properties").Ensure(lastName(path))
	if like.TypeOf(path) == "nested" {
		return object.Set("type", jsontree.NewString("nested"))
	}
	return object.Set("type", jsontree.NewString("object"))
}

// usualDefinitions are the leaves as dynamic mapping makes them, without those whose types need parameters.
func usualDefinitions(m *capture.Mapping) map[string]*jsontree.Node {
	definitions := map[string]*jsontree.Node{}
	for field := range m.Fields.All() {
		definition := runbook.Object("type", field.Type)
		if leaf := definitions[mapping.Parent(field.Path)]; leaf != nil {
			if field.Type == "keyword" {
				definition.Set("ignore_above", jsontree.NewInt(256))
			}
			leaf.Ensure("fields").Set(lastName(field.Path), definition)
		} else if !slices.Contains([]string{"object", "nested", "passthrough", "scaled_float", "alias", "join", "dense_vector", "knn_vector"}, field.Type) {
			definitions[field.Path] = definition
		}
	}
	return definitions
}

// recurringKeys are the index's leaves below an object, or with "" anywhere, that another of the series'
// latest indices has too. If none of those is large enough to compare with, they are all of them.
func (g *indexGroup) recurringKeys(index *capture.Index, object string) (paths []string, compared bool) {
	const latest = 7
	others := selectIndices(g.indices, func(i *capture.Index) bool { return i != index && i.Mapping != nil })
	slices.SortStableFunc(others, olderFirst)
	seen := map[string]bool{}
	for _, other := range others[max(len(others)-latest, 0):] {
		compared = compared || 2*other.Mapping.Count >= index.Mapping.Count
		for path := range other.Mapping.Fields.Leaves() {
			seen[path] = true
		}
	}
	for path := range index.Mapping.Fields.Leaves() {
		if (seen[path] || !compared) && (object == "" || mapping.IsBelow(path, object)) {
			paths = append(paths, path)
		}
	}
	return paths, compared
}

// hasLargeSchema reports whether the index has so many fields because each index of the series has the same ones.
func (g *indexGroup) hasLargeSchema(index *capture.Index) bool {
	recurring, compared := g.recurringKeys(index, "")
	return compared && 10*len(recurring) >= 8*len(slices.Collect(index.Mapping.Fields.Leaves())) && index.Mapping.LargestObject().Fields < explodedObject
}

func olderFirst(a, b *capture.Index) int { return a.Began().Compare(b.Began()) }

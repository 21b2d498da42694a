package analyzers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/capture"
	"esctl/internal/engine"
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
	case !g.timeBased:
		return consoleFix(c.stopMappingKeys(g, indices, growingObject(indices[0]))...)
	case len(g.recurringKeys(""))*10 >= 8*len(slices.Collect(indices[0].Mapping.Fields.Leaves())) && indices[0].Mapping.LargestObject().Fields < explodedObject:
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
		return !i.Copyable() || object != "" && i.Mapping.TypeOf(object) != "object"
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
	where := cmp.Or(object, "the document")
	comment := fmt.Sprintf("This changes answers: a key of %s that is not mapped yet stays in _source, but no\n"+
		"search, sort or aggregation finds it. The present fields work as before.", where)
	if object != "" && indices[0].Mapping.TypeOf(object) == "passthrough" || g.timeBased && c.Cluster.Engine.Since(engine.Elasticsearch, 8, 13) && indices[0].Growth == nil {
		return c.ignoreBeyondLimit(g, indices)
	}
	if g.timeBased { // the others take no more writes
		indices = []*capture.Index{slices.MaxFunc(indices, olderFirst)}
	}
	closed := func(root *jsontree.Node) *jsontree.Node {
		return objectIn(root, object, indices[0].Mapping).Set("dynamic", jsontree.NewBool(false))
	}
	change := jsontree.NewObject()
	closed(change)
	steps := requestsFor(indices, comment, "PUT", "/%s/_mapping", change)
	if !g.timeBased {
		return steps
	}

	keys := g.recurringKeys(object)
	const mostDeclared = 100
	if len(keys) > mostDeclared {
		keys = nil
	}
	next := func(root *jsontree.Node) {
		closed(root)
		for _, path := range keys {
			if mapping.Find(root, path) == nil {
				objectIn(root, mapping.Parent(path), g.newest.Mapping).Ensure("properties").Set(path[strings.LastIndexByte(path, '.')+1:], usualDefinition(path, g.newest.Mapping))
			}
		}
	}
	comment = fmt.Sprintf("In the next index, only the keys of %s that its template declares can be searched, sorted\nor aggregated. ", where)
	if len(keys) > 0 {
		comment += fmt.Sprintf("This declares the %s that the last two indices share. ", words.Number(len(keys)))
	}
	steps = append(steps, c.editTemplates(indices, comment+"Add any that you use.", func(layers []*mapping.Template) *mapping.Template {
		layer := ownLayer(layers)
		next(runbook.TemplateMapping(layer))
		return layer
	})...)
	root := jsontree.NewObject()
	next(root)
	for _, step := range c.templateForSeries(indices, runbook.Object("mappings", root)) {
		step.Comment = comment + "Add any that you use."
		steps = append(steps, step)
	}
	return steps
}

func (c *Cluster) ignoreBeyondLimit(g *indexGroup, indices []*capture.Index) []runbook.Step {
	if g.timeBased && !slices.Contains(indices, g.newest) {
		indices = append(slices.Clone(indices), g.newest)
	}
	setting := runbook.Object(ignoreBeyondLimit, true)
	steps := requestsFor(indices, "At the limit, documents are then kept. Their new keys stay in _source, but no search, sort or\n"+
		"aggregation finds them. The present fields work as before.", "PUT", "/%s/_settings", setting)
	steps = append(steps, c.setInTemplates(indices, setting, func(present string) bool { return present != "true" })...)
	return append(steps, c.templateForSeries(indices, runbook.Object("settings", setting))...)
}

// objectIn finds or makes the object at path in a mapping. A nested one must say so again in any change.
func objectIn(root *jsontree.Node, path string, like *capture.Mapping) *jsontree.Node {
	if path == "" {
		return root
	}
	if found := mapping.Find(root, path); found != nil {
		return found
	}
	object := objectIn(root, mapping.Parent(path), like).Ensure("properties").Ensure(path[strings.LastIndexByte(path, '.')+1:])
	if like.TypeOf(path) == "nested" {
		return object.Set("type", jsontree.NewString("nested"))
	}
	return object.Set("type", jsontree.NewString("object"))
}

// usualDefinition is a leaf as dynamic mapping makes it.
func usualDefinition(path string, m *capture.Mapping) *jsontree.Node {
	definition := runbook.Object("type", m.TypeOf(path))
	for field := range m.Fields.All() {
		if mapping.Parent(field.Path) != path {
			continue
		}
		multi := runbook.Object("type", field.Type)
		if field.Type == "keyword" {
			multi.Set("ignore_above", jsontree.NewInt(256))
		}
		definition.Ensure("fields").Set(field.Path[len(path)+1:], multi)
	}
	return definition
}

// recurringKeys are the leaves below an object, or with "" anywhere, that the two newest indices share.
func (g *indexGroup) recurringKeys(object string) (paths []string) {
	mapped := selectIndices(g.indices, func(i *capture.Index) bool { return i.Mapping != nil })
	if len(mapped) < 2 || g.newest.Mapping == nil {
		return nil
	}
	others := slices.DeleteFunc(mapped, func(i *capture.Index) bool { return i == g.newest })
	earlier := slices.Collect(slices.MaxFunc(others, olderFirst).Mapping.Fields.Leaves())
	for path := range g.newest.Mapping.Fields.Leaves() {
		if _, shared := slices.BinarySearch(earlier, path); shared && (object == "" || mapping.IsBelow(path, object)) {
			paths = append(paths, path)
		}
	}
	return paths
}

func olderFirst(a, b *capture.Index) int { return a.Began().Compare(b.Began()) }

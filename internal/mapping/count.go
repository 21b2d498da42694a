package mapping

import (
	"strconv"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
)

// Cost is what a mapping uses of the index.mapping limits.
type Cost struct {
	Fields  int          // against total_fields.limit
	Nested  int          // against nested_fields.limit
	Depth   int          // against depth.limit; 1 for a mapping without objects
	Objects []ObjectCost // parents first
}

// ObjectCost is the share of Cost.Fields that one object takes: itself and everything below it.
type ObjectCost struct {
	Path   string `json:"path"`
	Fields int    `json:"fields"`
}

// Count counts a mapping as e counts it against its limits. For the zero engine it gives the
// lowest count of any supported one.
func Count(root *jsontree.Node, e engine.Engine) Cost { return countExpanded(Expand(root), e) }

func countExpanded(root *jsontree.Node, e engine.Engine) Cost {
	c := counter{
		Cost: Cost{Depth: 1},
		// Only OpenSearch counts the subfields that a type adds by itself.
		hidden: e.Name == engine.OpenSearch,
	}
	c.properties(root, "", KeepsDots(root))
	if e.Since(engine.Elasticsearch, 8, 5) {
		c.Fields += root.Get("runtime").Len()
	}
	if e.Name == engine.OpenSearch {
		c.derived(root)
	}
	return c.Cost
}

type counter struct {
	Cost
	hidden bool
}

func (c *counter) properties(parent *jsontree.Node, prefix string, flat bool) {
	for name, definition := range parent.Get("properties").All() {
		field := Field{Definition: definition}
		switch {
		case !definition.Is(jsontree.Object): // the engines skip an empty array
		case !field.IsObject():
			c.Fields += c.leaf(definition)
		case flat && field.Type() == "object": // dissolved into the names of its fields
			c.properties(definition, prefix+name+".", true)
		default:
			field.Path = prefix + name
			c.object(field)
		}
	}
}

func (c *counter) object(field Field) {
	at, before := len(c.Objects), c.Fields
	c.Objects = append(c.Objects, ObjectCost{Path: field.Path})
	c.Fields++
	c.Depth = max(c.Depth, strings.Count(field.Path, ".")+2)
	if field.Type() == "nested" {
		c.Nested++
	}
	c.properties(field.Definition, field.Path+".", KeepsDots(field.Definition))
	c.Objects[at].Fields = c.Fields - before
}

func (c *counter) leaf(definition *jsontree.Node) int {
	cost := 1
	if len(definition.Members) > 1 {
		for _, multiField := range definition.Get("fields").All() {
			if multiField.Is(jsontree.Object) {
				cost += c.leaf(multiField)
			}
		}
	}
	if c.hidden {
		cost += hiddenSubfields(definition)
	}
	return cost
}

func hiddenSubfields(definition *jsontree.Node) (count int) {
	switch definition.Get("type").Text() {
	case "text":
		if definition.Get("index_prefixes").Is(jsontree.Object) {
			count++
		}
		if definition.Get("index_phrases").Text() == "true" {
			count++
		}
	case "search_as_you_type": // one for each shingle size from 2, and one for prefixes
		if size, err := strconv.Atoi(definition.Get("max_shingle_size").Text()); err == nil {
			return size
		}
		return 3
	case "join": // one for the parent's id, and one for each kind of parent
		return 1 + definition.Get("relations").Len()
	case "percolator":
		return 5
	}
	return count
}

// derived adds OpenSearch's derived fields, and the objects that only their dotted names imply.
func (c *counter) derived(root *jsontree.Node) {
	if root.Get("derived").Len() == 0 {
		return
	}
	objects := map[string]bool{}
	for _, object := range c.Objects {
		objects[object.Path] = true
	}
	for name := range root.Get("derived").All() {
		c.Fields++
		for end := strings.LastIndexByte(name, '.'); end > 0 && !objects[name[:end]]; end = strings.LastIndexByte(name[:end], '.') {
			objects[name[:end]] = true
			c.Fields++
		}
	}
}

// IgnoresExtraFields reports whether an index takes a document whose new fields would pass the limit, and leaves
// them unmapped. setting looks an index setting up by its full name.
func IgnoresExtraFields(setting func(name string) string) bool {
	if ignores := setting("index.mapping.total_fields.ignore_dynamic_beyond_limit"); ignores != "" {
		return ignores == "true"
	}
	return setting("index.mode") == "logsdb"
}

package plan

import (
	"maps"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/reshape"
)

// copiesPerQuery keeps a query within the engines' least limit of 1,024 clauses.
const copiesPerQuery = 100

// MissingCopyQueries find the target's documents that have the entry of an attribute that is kept flat, and not its copy.
func (p *Plan) MissingCopyQueries() (queries []*jsontree.Node) {
	var clauses []*jsontree.Node
	for _, nest := range p.Shape.Nest {
		if nest.Flat == "" {
			continue
		}
		slots := p.Fields.Attributes[nest.Field]
		for _, slot := range slices.Sorted(maps.Keys(slots)) {
			for _, name := range slots[slot] {
				if flat := p.Shape.Destination(nest.OldPath(name)).Path; flat != "" && slot != reshape.UnmappedSlot {
					clauses = append(clauses, missingCopy(nest, name, slot, flat))
				}
			}
		}
	}
	for some := range slices.Chunk(clauses, copiesPerQuery) {
		queries = append(queries, keyed("bool", keyed("should", jsontree.NewArray(some...))))
	}
	return queries
}

func missingCopy(nest reshape.Nest, name, slot, flat string) *jsontree.Node {
	term := func(field, value string) *jsontree.Node {
		return keyed("term", keyed(field, jsontree.NewString(value)))
	}
	exists := func(field string) *jsontree.Node { return keyed("exists", keyed("field", jsontree.NewString(field))) }
	entry := keyed("bool", keyed("filter", jsontree.NewArray(term(nest.Path()+"."+reshape.NameKey, name), exists(nest.Path()+"."+slot))))
	// A slot takes whole numbers of any width, so a copy may have ignored a value that the entry did not.
	return keyed("bool", keyed("filter", keyed("nested", keyed("path", jsontree.NewString(nest.Path())).Set("query", entry))).
		Set("must_not", jsontree.NewArray(exists(flat), term("_ignored", flat))))
}

func keyed(key string, value *jsontree.Node) *jsontree.Node {
	return jsontree.NewObject().Set(key, value)
}

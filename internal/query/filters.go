package query

import "esctl/internal/jsontree"

func compound(role string, clauses []*jsontree.Node) *jsontree.Node {
	return jsontree.NewObject().Set("bool", jsontree.NewObject().Set(role, jsontree.NewArray(clauses...)))
}

// All matches what each of the filters does.
func All(filters ...*jsontree.Node) *jsontree.Node { return compound("filter", filters) }

// Any matches what at least one of the filters does. There must be one.
func Any(filters ...*jsontree.Node) *jsontree.Node { return compound("should", filters) }

// None matches what none of the filters does.
func None(filters ...*jsontree.Node) *jsontree.Node { return compound("must_not", filters) }

// Terms matches the documents that have one of the values in a field, which may be _id.
func Terms(field string, values []string) *jsontree.Node {
	list := jsontree.NewArray()
	for _, value := range values {
		list.Items = append(list.Items, jsontree.NewString(value))
	}
	if field == "_id" { // which no limit on the number of terms applies to
		return jsontree.NewObject().Set("ids", jsontree.NewObject().Set("values", list))
	}
	return jsontree.NewObject().Set("terms", jsontree.NewObject().Set(field, list))
}

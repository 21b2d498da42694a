package mapping

import "esctl/internal/jsontree"

// ShareLeaves makes the leaf fields that are defined alike share one definition, which is most of a large
// mapping's memory. The mapping must then be cloned before it is changed.
func ShareLeaves(root *jsontree.Node) *jsontree.Node {
	shareLeaves(root, map[string]*jsontree.Node{})
	return root
}

func shareLeaves(object *jsontree.Node, seen map[string]*jsontree.Node) {
	properties := object.Get("properties")
	if properties == nil {
		return
	}
	for i, field := range properties.Members {
		if (Field{Definition: field.Value}).IsObject() {
			shareLeaves(field.Value, seen)
		} else if text := field.Value.String(); seen[text] == nil {
			seen[text] = field.Value
		} else {
			properties.Members[i].Value = seen[text]
		}
	}
}

// Package mapping reads index mappings: which fields they define, and what those cost.
package mapping

import (
	"iter"
	"strings"

	"esctl/internal/jsontree"
)

// DefaultFieldLimit is index.mapping.total_fields.limit on both engines.
const DefaultFieldLimit = 1000

// NearLimit is the share of the field limit from which a mapping is, by default, near it.
const NearLimit = 0.8

// LimitFor is the lowest field limit, in thousands, of which so many fields take less than a share.
func LimitFor(fields int, share float64) int {
	return (int(float64(fields)/max(share, 0.01))/DefaultFieldLimit + 1) * DefaultFieldLimit
}

// Field is one entry under "properties".
type Field struct {
	Path       string // dotted, from the root
	Definition *jsontree.Node
}

// Type is the mapped type; a definition that names none is an object.
func (f Field) Type() string {
	if name := f.Definition.Get("type").Text(); name != "" {
		return name
	}
	return "object"
}

// IsObject reports whether f holds other fields rather than values.
func (f Field) IsObject() bool {
	name := f.Type()
	return name == "object" || name == "nested" || name == "passthrough"
}

// Fields yields every object and leaf below a mapping or an object's definition, parents first.
// Multi-fields are part of their leaf's definition.
func Fields(root *jsontree.Node) iter.Seq[Field] {
	return func(yield func(Field) bool) { walk(root, "", yield) }
}

func walk(parent *jsontree.Node, prefix string, yield func(Field) bool) bool {
	for name, definition := range parent.Get("properties").All() {
		field := Field{Path: prefix + name, Definition: definition}
		if !yield(field) || field.IsObject() && !walk(definition, field.Path+".", yield) {
			return false
		}
	}
	return true
}

// Leaves yields every field that holds values, each followed by its multi-fields.
func Leaves(root *jsontree.Node) iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for field := range Fields(root) {
			if !field.IsObject() && !walkLeaf(field, yield) {
				return
			}
		}
	}
}

func walkLeaf(leaf Field, yield func(Field) bool) bool {
	if !yield(leaf) {
		return false
	}
	for name, definition := range leaf.Definition.Get("fields").All() {
		if !walkLeaf(Field{Path: leaf.Path + "." + name, Definition: definition}, yield) {
			return false
		}
	}
	return true
}

// Find returns the definition of the object or leaf at path, or nil.
func Find(root *jsontree.Node, path string) *jsontree.Node {
	for name, definition := range root.Get("properties").All() {
		if name == path {
			return definition
		}
		if IsBelow(path, name) {
			if found := Find(definition, path[len(name)+1:]); found != nil {
				return found
			}
		}
	}
	return nil
}

// IsBelow reports whether path lies inside the object at parent.
func IsBelow(path, parent string) bool {
	return len(path) > len(parent) && path[len(parent)] == '.' && strings.HasPrefix(path, parent)
}

// Parent is the path of the object that holds path, or "" at the top.
func Parent(path string) string { return path[:max(strings.LastIndexByte(path, '.'), 0)] }

// Join is the path of name inside the object at parent, which is "" at the top.
func Join(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

package mapping

import (
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping/schema"
)

// Kind is the API that a body is written for.
type Kind string

// The kinds of body.
const (
	Composable Kind = "composable"
	Component  Kind = "component"
	Legacy     Kind = "legacy"
	Index      Kind = "index"   // creates an index
	Bare       Kind = "mapping" // a mapping with nothing around it
)

// Template is any body that gives an index its mapping or settings.
type Template struct {
	Name string
	Kind Kind
	File string
	Body *jsontree.Node
	// Named says that the name is the one on the server, and not just that of the file.
	Named bool
	// Saved says that the body is a server's description of an index that exists.
	Saved bool
	// Fragment says that the body is only a part of what an index gets, such as its settings.
	Fragment bool
	// Embedded says that the body stands in some program's own file, which may add to it or leave keys out.
	Embedded bool
	// Unused says that it is not installed as things stand, so it is in no other template's way.
	Unused   bool
	Includes Includes
	// Engine is the engines that the file's format is for; empty if it is for any.
	Engine engine.Set

	firstLine, shift int32 // see Library
	shelf            *shelf
}

// Includes are the other files that parts of a body come from. Their lines are numbered on from
// those of the template's own file.
type Includes []Include

// Include is a file whose first line has the number After + 1.
type Include struct {
	File  string
	After int32
}

// Place turns a position in a body into a file, and the position there.
func (includes Includes) Place(own string, pos jsontree.Position) (string, jsontree.Position) {
	for _, include := range slices.Backward(includes) {
		if pos.Line > include.After {
			pos.Line -= include.After
			return include.File, pos
		}
	}
	return own, pos
}

// Block is the object that holds the settings, mappings and aliases.
func (t *Template) Block() *jsontree.Node {
	switch t.Kind {
	case Composable, Component:
		return t.Body.Get("template")
	case Bare:
		return jsontree.NewObject().Set("mappings", t.Body)
	}
	return t.Body
}

// Mapping returns the mapping's root, and the types that it is wrapped in if it was written for
// Elasticsearch 6 or earlier. Of several types, the root is the last.
func (t *Template) Mapping() (root *jsontree.Node, types []jsontree.Member) {
	root = t.Block().Get("mappings")
	if !root.Is(jsontree.Object) {
		return nil, nil
	}
	if IsTyped(root) {
		return root.Members[root.Len()-1].Value, root.Members
	}
	return root, nil
}

// IsTyped reports whether an object holds mappings under type names, rather than being one.
func IsTyped(root *jsontree.Node) bool {
	isRootKey := func(key string) bool { return !schema.Named("root").On(key).Empty() || key == "_all" }
	for name, inner := range root.All() {
		typed := name == "_doc" || name == "_default_"
		for key := range inner.All() {
			typed = typed || isRootKey(key)
		}
		if !typed || isRootKey(name) || !inner.Is(jsontree.Object) {
			return false
		}
	}
	return root.Len() > 0
}

// Patterns lists the index patterns that the template applies to.
func (t *Template) Patterns() []*jsontree.Node {
	if old := t.Body.Get("template"); t.Kind == Legacy && old.Is(jsontree.String) && t.Body.Get("index_patterns") == nil {
		return old.List()
	}
	return t.Body.Get("index_patterns").List()
}

// Matches reports whether the template's patterns take in an index.
func (t *Template) Matches(index string) bool {
	for _, pattern := range t.Patterns() {
		if Match(pattern.Text(), index) {
			return true
		}
	}
	return false
}

// Priority is a composable template's priority, or a legacy template's order.
func (t *Template) Priority() int {
	if t.Kind == Legacy {
		return Settings(t.Body.Members).Int("order", 0)
	}
	return Settings(t.Body.Members).Int("priority", 0)
}

// Managed reports whether the engine or one of its own applications looks after the template.
func (t *Template) Managed() bool {
	return t.Named && (t.Body.Get("_meta", "managed").Text() == "true" || strings.HasPrefix(t.Name, "."))
}

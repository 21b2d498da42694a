package reshape

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

var (
	bracketedKey = regexp.MustCompile(`\[\s*['"]([^'"]+)['"]\s*\]`)
	dottedName   = regexp.MustCompile(`[\pL\d_@*-]+(?:\.[\pL\d_@*-]+)*`)
	documentWord = regexp.MustCompile(`^(?:(?:ctx|doc|params|_source)\.)+`)
)

// Mentioned lists the fields that move or go, and that a definition such as a pipeline's names anywhere: as a
// value, in a template or in a script. If searched, it reads the index rather than documents, and keys count too.
func (s Spec) Mentioned(definition, source *jsontree.Node, searched bool) []string {
	f, found := s.router().follower(source), map[string]bool{}
	read := func(text string) {
		words := dottedName.FindAllString(bracketedKey.ReplaceAllString(strings.ReplaceAll(text, "?.", "."), ".$1"), -1)
		for _, word := range append(words, text) {
			if name := documentWord.ReplaceAllString(word, ""); f.changes(name, searched) {
				found[name] = true
			}
		}
	}
	var visit func(node *jsontree.Node)
	visit = func(node *jsontree.Node) {
		if node.Is(jsontree.String) {
			read(node.Literal)
		}
		for _, item := range node.Items {
			visit(item)
		}
		for key, value := range node.All() {
			if searched {
				read(key)
			}
			if key != "description" && key != "tag" {
				visit(value)
			}
		}
	}
	visit(definition)
	return slices.Sorted(maps.Keys(found))
}

// changes reports whether a word is the name of a field that moves or goes. A script may have a method after it.
func (f *follower) changes(word string, searched bool) bool {
	path := f.reach(word)
	d := f.destination(path)
	switch {
	case d.Entry != "" || slices.ContainsFunc(f.spec.Nest, func(nest Nest) bool { return nest.Field == path && !nest.gathers() }):
		return true
	case d.Path == path:
		return searched && d.Nested != ""
	case d.Path != "" || f.drop.holds(path):
		return true
	}
	// Keep leaves out every word that it does not list, so only a mapped one counts.
	return mapping.Find(f.source, path) != nil || mapping.Find(f.source, mapping.Parent(path)) != nil
}

package reshape

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// Edit is the first stage of a Spec. Its steps come in the order below, and each names fields as the
// one before left them. So does the rest of the Spec, which sees only edited mappings and documents.
type Edit struct {
	// JQ is a program that makes one document of another.
	JQ string `yaml:"jq,omitempty" json:"jq,omitzero"`
	// Rename gives the new path of each leaf or object that moves.
	Rename map[string]string `yaml:"rename,omitempty" json:"rename,omitzero"`
	// Mappings is laid over each source's mapping, and Settings, by their full names, over its settings.
	Mappings *jsontree.Node `yaml:"mappings,omitempty" json:"mappings,omitzero"`
	Settings *jsontree.Node `yaml:"settings,omitempty" json:"settings,omitzero"`
	// Convert gives the definition of each field whose values are converted to another type.
	Convert map[string]*jsontree.Node `yaml:"convert,omitempty" json:"convert,omitzero"`
}

// EditsDocuments reports whether the edit changes any document.
func (e Edit) EditsDocuments() bool { return e.JQ != "" || len(e.Rename)+len(e.Convert) > 0 }

// Edits reports whether the edit changes anything.
func (e Edit) Edits() bool { return e.EditsDocuments() || e.Mappings != nil || e.Settings != nil }

// Spelled is a text that differs between edits, and is empty for one that changes nothing.
func (e Edit) Spelled() string {
	if !e.Edits() {
		return ""
	}
	definitions := map[string]string{}
	for path, definition := range e.Convert {
		definitions[path] = definition.Canonical()
	}
	return fmt.Sprintf(" edit %q %q %q %q %q", e.JQ, e.Rename, e.Mappings.Canonical(), e.Settings.Canonical(), definitions)
}

// Renamed is a source's path under its new name. Any other path is returned as it is.
func (e Edit) Renamed(path string) string {
	for above := path; above != "" && len(e.Rename) > 0; above = mapping.Parent(above) {
		if to, renamed := e.Rename[above]; renamed {
			return to + path[len(above):]
		}
	}
	return path
}

// Original is the inverse of Renamed.
func (e Edit) Original(path string) string {
	for from, to := range e.Rename {
		if isWithin(path, to) {
			return from + path[len(to):]
		}
	}
	return path
}

// OldNames lists the paths that are renamed, in order.
func (e Edit) OldNames() []string { return slices.Sorted(maps.Keys(e.Rename)) }

// touches reports whether the edit may change what a document holds at path, or below it.
func (e Edit) touches(path string) bool {
	edited := slices.Concat(e.OldNames(), slices.Collect(maps.Values(e.Rename)), slices.Collect(maps.Keys(e.Convert)))
	return e.JQ != "" || slices.ContainsFunc(edited, func(field string) bool { return isWithin(field, path) || isWithin(path, field) })
}

func isWithin(path, root string) bool { return path == root || mapping.IsBelow(path, root) }

// CheckEdit refuses an edit that is malformed or contradicts itself.
func (e Edit) CheckEdit() error {
	if err := e.checkRenames(); err != nil {
		return err
	}
	objects := Definitions(e.Mappings)
	objects["the mappings"], objects["the settings"] = e.Mappings, e.Settings
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		if node := objects[name]; node != nil && !node.Is(jsontree.Object) {
			return fmt.Errorf("%s must be defined by keys with values, not by %.60s", name, node)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(e.Convert)) {
		field := mapping.Field{Path: path, Definition: e.Convert[path]}
		switch {
		case e.Renamed(path) != path:
			return fmt.Errorf("%s is renamed before its type changes, so give the type to %s", path, e.Renamed(path))
		case field.IsObject() || field.Type() == "alias":
			return fmt.Errorf("%s cannot be converted to %s, which holds no values; see --nested, --jq and --mapping", path, field.Type())
		}
		if err := checkPath(path); err != nil {
			return err
		}
	}
	if e.JQ == "" {
		return nil
	}
	_, err := compileJQ(e.JQ)
	return err
}

// checkRenames makes sure that no two renames touch, so that their order does not matter, and that renaming
// twice changes nothing more.
func (e Edit) checkRenames() error {
	var used []string
	for _, from := range e.OldNames() {
		to := e.Rename[from]
		if err := cmp.Or(checkPath(from), checkPath(to)); err != nil {
			return fmt.Errorf("cannot rename %s to %s: %w", from, to, err)
		}
		for _, path := range []string{from, to} {
			if at := slices.IndexFunc(used, func(other string) bool { return isWithin(path, other) || isWithin(other, path) }); at >= 0 {
				return fmt.Errorf("cannot rename %s to %s: %s overlaps %s. No old or new name may overlap another, "+
					"because an old name stays reserved to refuse old-style writes; for anything else use --jq with --mapping", from, to, path, used[at])
			}
			used = append(used, path)
		}
	}
	return nil
}

// metadataFields stand beside a document, and the engines refuse one that holds them.
var metadataFields = []string{"_id", "_index", "_routing", "_source", "_version", "_seq_no", "_ignored", "_field_names"}

func checkPath(path string) error {
	switch first, _, _ := strings.Cut(path, "."); {
	case slices.ContainsFunc(strings.Split(path, "."), func(name string) bool { return strings.TrimSpace(name) == "" }) || strings.Contains(path, "*"):
		return fmt.Errorf("%q is not the path of one field", path)
	case slices.Contains(metadataFields, first):
		return fmt.Errorf("%s is the engine's own field", first)
	}
	return nil
}

package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/mapping/schema"
	"esctl/internal/reshape"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// EditRequest is what --jq, --rename, --mapping and --type ask for.
type EditRequest struct {
	JQ       string
	Renames  []string // OLD=NEW
	Types    []string // FIELD=TYPE
	Template Template // or nil

	shardsBy, replicasBy string // the flag that gave the number, if not its own
}

// Template composes the mapping and settings that are asked for, given a source's name.
type Template func(index string, target engine.Set) (*mapping.Composed, error)

// chooseChanges chooses the edit, and then the shape of what the edit leaves.
func (b *builder) chooseChanges(ctx context.Context) error {
	for _, step := range []func(context.Context) error{b.readSamples, b.chooseRenames, b.readTemplate, b.chooseTypes} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	edited := *b
	var err error
	if edited.sources, err = b.editedSources(); err != nil {
		return err
	}
	if edited.samples, err = b.trySamples(edited.sources); err != nil {
		return err
	}
	// Who asks for a new analyzer or name does not expect a new shape as well.
	edited.request.NoNest = b.request.NoNest || b.request.JQ != "" || b.request.Renames != nil || b.request.Template != nil
	return edited.chooseShape()
}

func (b *builder) editedSources() (map[string]stored.Index, error) {
	edit, sources := b.Plan.Shape.Edit, maps.Clone(b.sources)
	if err := edit.CheckEdit(); err != nil {
		return nil, err
	}
	for _, name := range b.Indices {
		index := sources[name]
		var err error
		if index.Mappings, err = edit.Edited(index.Mappings); err != nil {
			return nil, err
		}
		sources[name] = index
	}
	return sources, nil
}

// pairs reads the values of a flag such as --rename OLD=NEW.
func pairs(flag, form string, values []string) (map[string]string, error) {
	var read map[string]string
	for _, pair := range values {
		key, value, _ := strings.Cut(pair, "=")
		switch key, value = strings.TrimSpace(key), strings.TrimSpace(value); {
		case key == "" || value == "":
			return nil, fmt.Errorf("%s %s: write it as %s", flag, pair, form)
		case read[key] != "" && read[key] != value:
			return nil, fmt.Errorf("%s gives %s both %s and %s", flag, key, read[key], value)
		case read == nil:
			read = map[string]string{}
		}
		read[key] = value
	}
	return read, nil
}

func (b *builder) chooseRenames(context.Context) (err error) {
	edit := &b.Plan.Shape.Edit
	edit.JQ = b.request.JQ
	if edit.Rename, err = pairs("--rename", "OLD=NEW", b.request.Renames); err != nil {
		return err
	}
	if err := edit.CheckEdit(); err != nil {
		return err
	}
	afterJQ, _, err := b.editSamples(reshape.Edit{JQ: edit.JQ})
	if err != nil {
		return err
	}
	for _, from := range edit.OldNames() {
		if err := b.checkRename(from, edit.Rename[from], afterJQ); err != nil {
			return fmt.Errorf("--rename %s=%s: %w", from, edit.Rename[from], err)
		}
	}
	return nil
}

func (b *builder) checkRename(from, to string, samples []stored.Doc) error {
	var haveNew []string
	for _, name := range b.Indices {
		root := b.sources[name].Mappings
		old, taken := mapping.Find(root, from), mapping.Find(root, to)
		if reshape.IsReservedFor(taken, from) {
			taken = nil
		}
		switch {
		case isComputed(root, from) || old.Get("type").Text() == "alias":
			return fmt.Errorf("%s is an alias or a computed field, which no document holds; define the new one with --mapping", from)
		case isComputed(root, to) || taken != nil && (old != nil || taken.Get("type").Text() == "alias"):
			return fmt.Errorf("%s already has a field %s; to join the two, use --jq", name, to)
		case taken != nil:
			haveNew = append(haveNew, name)
		}
	}
	if err := checkExists(from, b.sources, samples); err != nil {
		return err
	}
	if haveNew != nil {
		b.note("%s has %s already, so the two become one field, and a search on either name finds both.", words.List(haveNew, 3), to)
	}
	return nil
}

func isComputed(root *jsontree.Node, path string) bool {
	return root.Get("runtime", path) != nil || root.Get("derived", path) != nil
}

// checkExists refuses a path that no document has, since a misspelling would silently change nothing.
func checkExists(path string, sources map[string]stored.Index, samples []stored.Doc) error {
	known := map[string]bool{}
	for _, index := range sources {
		if mapping.Find(index.Mappings, path) != nil {
			return nil
		}
		if mapping.Resolve(index.Mappings, path).Definition.Get("type") != nil && reshape.Definitions(index.Mappings)[path] != nil {
			return fmt.Errorf("%s is a multi-field, which no document holds; define it with --mapping", path)
		}
		for field := range mapping.Fields(index.Mappings) {
			known[field.Path] = true
		}
	}
	if slices.ContainsFunc(samples, func(doc stored.Doc) bool { return reshape.HoldsField(doc.Source, path) }) {
		return nil
	}
	return fmt.Errorf("no source has such a field%s", words.DidYouMean(path, slices.Sorted(maps.Keys(known))))
}

// chooseTypes lists the fields whose values are converted: those of --type, and those that the template gives another type.
func (b *builder) chooseTypes(context.Context) error {
	edit := &b.Plan.Shape.Edit
	types, err := pairs("--type", "FIELD=TYPE", b.request.Types)
	if err != nil {
		return err
	}
	edited, err := b.editedSources()
	if err != nil {
		return err
	}
	convert := map[string]*jsontree.Node{}
	for path, change := range edit.Redefinitions(b.mappings()) {
		definition := mapping.Find(edit.Mappings, path)
		if field := (mapping.Field{Definition: definition}); change.Now != change.Was && !field.IsObject() && field.Type() != "alias" {
			convert[path] = definition
		}
	}
	samples, _, err := b.editSamples(*edit) // trySamples reports the others
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(types)) {
		stated := mapping.Find(edit.Mappings, path)
		switch {
		case edit.Renamed(path) != path:
			err = fmt.Errorf("renames come first, so name it %s", edit.Renamed(path))
		case stated != nil && stated.Get("type").Text() != types[path]:
			err = fmt.Errorf("--mapping gives it the type %s", mapping.Field{Definition: stated}.Type())
		case edit.JQ == "": // a program may make it in documents that are not among the samples
			err = checkExists(path, edited, samples)
		}
		if err != nil {
			return fmt.Errorf("--type %s=%s: %w", path, types[path], err)
		}
		convert[path] = cmp.Or(stated, b.retyped(path, types[path], edited))
	}
	for path, definition := range convert {
		convert[path] = b.strictly(definition, mapping.Find(edit.Mappings, path) != nil)
	}
	if len(convert) > 0 {
		edit.Convert = convert
	}
	return nil
}

// retyped defines a field anew. It is as a source defines it, if one has that type already, and otherwise keeps the
// parameters that the new type takes. Either way it keeps every source's multi-fields, so that searches on them go on working.
func (b *builder) retyped(path, typeName string, sources map[string]stored.Index) *jsontree.Node {
	var olds []*jsontree.Node
	for _, name := range b.Indices {
		if old := mapping.Find(sources[name].Mappings, path); old != nil && !(mapping.Field{Definition: old}).IsObject() {
			olds = append(olds, old)
		}
	}
	definition := jsontree.NewObject().Set("type", jsontree.NewString(typeName))
	if at := slices.IndexFunc(olds, func(old *jsontree.Node) bool { return old.Get("type").Text() == typeName }); at >= 0 {
		definition = olds[at].Clone()
	} else if len(olds) > 0 {
		for name, value := range olds[0].All() {
			if name == "null_value" {
				value = reshape.ConvertedValue(value, definition)
			}
			if name != "type" && name != "fields" && value != nil && b.takes(typeName, name, value) {
				definition.Set(name, value.Clone())
			}
		}
	}
	for _, old := range olds {
		for name, multiField := range old.Get("fields").All() {
			if definition.Get("fields", name) == nil && b.takes(typeName, "fields", old.Get("fields")) {
				definition.Ensure("fields").Set(name, multiField.Clone())
			}
		}
	}
	return definition
}

// strictly keeps the server from passing over a value that it cannot read, where only the server can check values.
// It leaves what the user has stated.
func (b *builder) strictly(definition *jsontree.Node, stated bool) *jsontree.Node {
	const parameter = "ignore_malformed"
	own, typeName, off := definition.Get(parameter), definition.Get("type").Text(), jsontree.NewBool(false)
	lenient := own != nil || slices.ContainsFunc(b.Indices, func(name string) bool {
		return b.sources[name].Settings.Text("index.mapping."+parameter) == "true"
	})
	if !lenient || stated && own != nil || reshape.KindOf(typeName) != reshape.Parsed || !b.takes(typeName, parameter, off) {
		return definition
	}
	return definition.Clone().Set(parameter, off)
}

// takes reports whether the cluster accepts a parameter for a type.
func (b *builder) takes(typeName, parameter string, value *jsontree.Node) bool {
	table, on := schema.Named(typeName), engine.Only(b.to.Info.Engine)
	if table == nil || !table.Knows(parameter, on) {
		return false
	}
	expected, _ := table.Expects(parameter, value, on)
	return expected == ""
}

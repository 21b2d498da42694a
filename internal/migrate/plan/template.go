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
	"esctl/internal/mapping/validate"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/reshape"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// readTemplate takes in what --mapping names. Whatever that leaves out is carried over from the sources.
func (b *builder) readTemplate(context.Context) error {
	if b.request.Template == nil {
		return nil
	}
	template, err := b.request.Template(b.Indices[len(b.Indices)-1], engine.Only(b.to.Info.Engine))
	if err != nil {
		return fmt.Errorf("--mapping: %w", err)
	}
	if err := checkOwnText(*template); err != nil {
		return fmt.Errorf("--mapping: %w", err)
	}
	edit := &b.Plan.Shape.Edit
	edit.Mappings = template.Root.Clone()
	edit.Mappings.Get("_meta").Delete(behaviour.OwnerKey)
	b.leaveEntriesToNest(template.Name)
	if err := b.checkTemplateFields(); err != nil {
		return fmt.Errorf("--mapping: %w", err)
	}
	b.takeSettings(template)

	var layers []string
	for _, layer := range template.Layers {
		layers = append(layers, layer.File)
	}
	b.note("The mapping and settings come from %s, in %s.", template.Name, words.List(slices.Compact(layers), 5))
	if carried := b.unnamedFields(); len(carried) > 0 {
		b.note("%s does not name %s: the source's definition is kept. To leave a field out, pass --drop.", template.Name, words.List(carried, 5))
	}
	if len(template.Aliases) > 0 {
		b.note("The aliases in %s are not used: the target takes over those of the source.", template.Name)
	}
	return nil
}

// checkOwnText refuses a template that is malformed whatever the source adds to it. Laying it over that could hide the fault.
func checkOwnText(template mapping.Composed) error {
	template.Partial = true
	malformed := []validate.Kind{validate.InvalidValue, validate.InvalidField, validate.UnknownParameter, validate.DuplicateKey, validate.DynamicTemplate}
	for _, problem := range validate.Check(&template) {
		if !problem.Doubtful && slices.Contains(malformed, problem.Kind) {
			_, file, pos := template.Library.Place(problem.Pos)
			return fmt.Errorf("%s:%d: %s", cmp.Or(file, template.File), pos.Line, problem.Message)
		}
	}
	return nil
}

// leaveEntriesToNest takes attribute entries out of a template that was written for the shape that --nest is to make.
// The edit comes first, and would take them for attributes.
func (b *builder) leaveEntriesToNest(template string) {
	if len(b.request.Nest) == 0 {
		return
	}
	root := b.Plan.Shape.Mappings
	isEntries := func(definition *jsontree.Node) bool {
		return definition.Get("type").Text() == "nested" && definition.Get("properties", reshape.NameKey) != nil &&
			slices.ContainsFunc(definition.Get("properties").Members, func(m jsontree.Member) bool { return strings.HasPrefix(m.Key, "value_") })
	}
	for _, field := range slices.Collect(mapping.Fields(root)) {
		if !isEntries(field.Definition) || slices.ContainsFunc(b.roots(), func(source *jsontree.Node) bool { return isEntries(mapping.Find(source, field.Path)) }) {
			continue
		}
		object := field.Path
		if !slices.Contains(b.request.Nest, object) {
			object = cmp.Or(mapping.Parent(object), object)
		}
		cmp.Or(mapping.Find(root, mapping.Parent(object)), root).Get("properties").Delete(object[strings.LastIndexByte(object, '.')+1:])
		b.note("%s is defined by --nest, to fit the source's attributes, and not as in %s.", object, template)
	}
}

// checkTemplateFields refuses a template that was written for other names than the edit leaves.
func (b *builder) checkTemplateFields() error {
	edit := b.Plan.Shape.Edit
	for _, from := range edit.OldNames() {
		if definition := mapping.Find(edit.Mappings, from); definition != nil && definition.Get("type").Text() != "alias" {
			return fmt.Errorf("it defines %s, which is renamed; define %s instead", from, edit.Rename[from])
		}
	}
	for path, change := range edit.Redefinitions(b.mappings()) {
		if change.Was == "object" && change.Now == "nested" && !slices.Contains(b.request.Nested, path) {
			b.request.Nested = append(b.request.Nested, path) // so that searches are rewritten for it
		}
	}
	slices.Sort(b.request.Nested)
	return nil
}

// takeSettings keeps the template's settings that differ from a source's. A flag wins over its shards and replicas.
func (b *builder) takeSettings(template *mapping.Composed) {
	if shards := template.Settings.Int("number_of_shards", 0); b.request.Shards == 0 {
		b.request.Shards, b.request.shardsBy = shards, "--mapping"
	}
	if replicas := template.Settings.Int("number_of_replicas", -1); b.request.Replicas < 0 {
		b.request.Replicas, b.request.replicasBy = replicas, "--mapping"
	}
	stated := jsontree.NewObject()
	for _, setting := range template.Settings {
		if name := "index." + setting.Key; !reshape.DescribesOneIndex(name) {
			stated.Set(name, asStored(setting.Value))
		}
	}
	edit := reshape.Edit{Settings: stated}
	for _, index := range b.sources {
		if len(changedSettings(index.Settings, edit.EditSettings(index.Settings))) > 0 {
			b.Plan.Shape.Settings = stated
		}
	}
}

// asStored spells a setting as the server gives it back, in strings.
func asStored(value *jsontree.Node) *jsontree.Node {
	value = value.Clone()
	for _, item := range value.List() {
		if item.Kind == jsontree.Number || item.Kind == jsontree.Bool {
			item.Kind = jsontree.String
		}
	}
	return value
}

func changedSettings(before, after stored.Settings) []string {
	names := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return jsontree.NewArray(before[name].List()...).String() == jsontree.NewArray(after[name].List()...).String()
	})
}

// unnamedFields lists the outermost fields of the sources that the template says nothing of.
func (b *builder) unnamedFields() []string {
	edit, unnamed := b.Plan.Shape.Edit, map[string]bool{}
	named := reshape.Definitions(edit.Mappings)
	for _, index := range b.sources {
		for field := range mapping.Fields(index.Mappings) {
			path := edit.Renamed(field.Path)
			if parent := mapping.Parent(path); named[path] == nil && (parent == "" || named[parent] != nil && (mapping.Field{Definition: named[parent]}).IsObject()) {
				unnamed[path] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(unnamed))
}

// checkDefinitions lints the target that an edit or a translation makes. It refuses what the server surely would, and tells of what
// a plugin may put right. A problem that a source has too is none, since the server has taken that.
func (b *builder) checkDefinitions(context.Context) error {
	p := b.Plan
	if len(p.Shape.Convert) == 0 && p.Shape.Mappings == nil && !p.translates() {
		return nil
	}
	if reason := unfitSource(stored.Index{Settings: p.Target.FlatSettings(), Mappings: p.Target.Mappings}, b.to.Info.Engine); reason != "" {
		return fmt.Errorf("--mapping asks for a target that could not be verified: %s", reason)
	}
	tolerated := map[string]bool{}
	for _, name := range b.Indices[max(0, len(b.Indices)-sampledIndices):] {
		for _, problem := range b.lint(b.sources[name].Settings, b.sources[name].Mappings, b.client.Info.Engine) {
			tolerated[string(problem.Kind)+p.Shape.Renamed(problem.Path)] = true
		}
	}
	var refusals []string
	for _, problem := range b.lint(p.Target.FlatSettings(), p.Target.Mappings, b.to.Info.Engine) {
		switch kind := problem.Kind; {
		case tolerated[string(kind)+problem.Path] || problem.Doubtful || kind == validate.Ignored || kind == validate.Misread:
		case kind == validate.MissingAnalysis || kind == validate.UnknownSetting:
			b.note("Unless a plugin provides for it, the server will refuse the target. %s", problem.Message)
		default:
			refusals = append(refusals, strings.TrimPrefix(problem.Path+": ", ": ")+problem.Message)
		}
	}
	if refusals != nil {
		return fmt.Errorf("the server would refuse the new definitions; give whole ones with --mapping:\n  %s", strings.Join(refusals[:min(len(refusals), 10)], "\n  "))
	}
	return nil
}

func (b *builder) lint(settings stored.Settings, mappings *jsontree.Node, e engine.Engine) []validate.Problem {
	flat := jsontree.NewObject()
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if !reshape.DescribesOneIndex(name) {
			flat.Set(name, settings[name])
		}
	}
	// Problems are told apart by their positions, which parsing gives them.
	body, err := jsontree.Parse([]byte(jsontree.NewObject().Set("settings", flat).Set("mappings", mappings).Indented()))
	template, library := &mapping.Template{Name: b.Plan.Target.Index, Kind: mapping.Index, Body: body}, mapping.NewLibrary()
	if err != nil || library.Add(template) != nil {
		return nil // the server will judge it
	}
	return validate.Check(library.Compose(template, engine.Only(e)))
}

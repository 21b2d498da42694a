package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/stored"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/reshape"
	"esctl/internal/words"
)

const (
	// fewestAttributes is the size from which an object is taken for attributes without being named.
	fewestAttributes = 20
	sampledIndices   = 5
	sampledDocs      = 50 // per index
)

// Sample is one document in both shapes.
type Sample struct {
	Index  string         `json:"index"`
	ID     string         `json:"id"`
	Before *jsontree.Node `json:"before"`
	After  *jsontree.Node `json:"after"`
}

func (b *builder) chooseShape() (err error) {
	spec := reshape.Spec{Edit: b.Plan.Shape.Edit}
	if spec.Keep, err = b.knownFields("--keep", b.request.Keep); err != nil {
		return err
	}
	if spec.Drop, err = b.knownFields("--drop", b.request.Drop); err != nil {
		return err
	}
	if spec.Nested, err = b.knownFields("--nested", b.request.Nested); err != nil {
		return err
	}
	fields, gatherings, err := b.splitNests()
	if err != nil {
		return err
	}
	if len(b.request.Nest) == 0 && !b.request.NoNest && b.request.Tenants == nil {
		fields = b.findAttributes(spec)
	}
	for _, field := range fields {
		if b.holdsArrays(field) {
			spec.Nested = append(spec.Nested, field)
			b.note("%s holds arrays of objects, so it is mapped as nested and its documents stay as they are.", field)
		} else {
			spec.Nest = append(spec.Nest, reshape.NewNest(field, b.roots()))
		}
	}
	b.Plan.Shape = spec
	for _, g := range gatherings {
		b.gather(g)
	}
	flat, err := b.knownFields("--keep-flat", b.request.KeepFlat)
	if err != nil {
		return err
	}
	if err := b.keepFlat(flat...); err != nil {
		return err
	}
	return b.Plan.Shape.Check()
}

// knownFields refuses a name that no source has, since a misspelling would silently lose a field.
func (b *builder) knownFields(flag string, names []string) (known []string, err error) {
	for _, name := range names {
		name = strings.TrimSpace(name)
		holder := b.leafAbove(name)
		switch {
		case flag == "--keep" && slices.Contains([]string{"", "_id", "_routing", "_index"}, name):
			continue
		case strings.Contains(name, "*") && flag != "--nested":
			if !b.matchesField(name) && (flag != "--drop" || !b.matchesMultiField(name)) {
				return nil, fmt.Errorf("%s %s: no source has a field that matches", flag, words.Command(name))
			}
		case (flag == "--keep" || flag == "--keep-flat") && holder != "": // a multi-field lives and dies with its leaf
			name = holder
		case !b.hasField(name):
			return nil, fmt.Errorf("%s %s: no source has such a field", flag, name)
		}
		if !slices.Contains(known, name) {
			known = append(known, name)
		}
	}
	return known, nil
}

func (b *builder) hasField(path string) bool {
	for _, index := range b.sources {
		root := index.Mappings
		if mapping.Find(root, path) != nil || root.Get("runtime", path) != nil || root.Get("derived", path) != nil {
			return true
		}
	}
	return slices.ContainsFunc(b.samples, func(doc stored.Doc) bool { return valueAt(doc, path) != nil })
}

// matchesField is hasField for a pattern.
func (b *builder) matchesField(pattern string) bool {
	for _, root := range b.roots() {
		for field := range mapping.Fields(root) {
			if mapping.Match(pattern, field.Path) {
				return true
			}
		}
		if holdsMatch(root.Get("runtime"), "", pattern) || holdsMatch(root.Get("derived"), "", pattern) {
			return true
		}
	}
	return slices.ContainsFunc(b.samples, func(doc stored.Doc) bool {
		tree, _ := jsontree.Parse([]byte(doc.Source)) // a sample that cannot be read just tells nothing
		return holdsMatch(tree, "", pattern)
	})
}

func (b *builder) matchesMultiField(pattern string) bool {
	for _, root := range b.roots() {
		for leaf := range mapping.Leaves(root) {
			if mapping.Match(pattern, leaf.Path) {
				return true
			}
		}
	}
	return false
}

func holdsMatch(value *jsontree.Node, path, pattern string) bool {
	for _, item := range value.List() {
		for key, child := range item.All() {
			if below := mapping.Join(path, key); mapping.Match(pattern, below) || holdsMatch(child, below, pattern) {
				return true
			}
		}
	}
	return false
}

func (b *builder) leafAbove(path string) string {
	for end := strings.LastIndexByte(path, '.'); end > 0; end = strings.LastIndexByte(path[:end], '.') {
		for _, index := range b.sources {
			if definition := mapping.Find(index.Mappings, path[:end]); definition != nil && !(mapping.Field{Definition: definition}).IsObject() {
				return path[:end]
			}
		}
	}
	return ""
}

func (b *builder) findAttributes(spec reshape.Spec) []string {
	var union mapping.Union
	for name, index := range b.sources {
		// A mapping that cannot be slimmed is reported when the target is defined.
		if slim, err := (reshape.Spec{Keep: spec.Keep, Drop: spec.Drop}).Mapping(map[string]*jsontree.Node{name: index.Mappings}); err == nil {
			union.Add(slim)
		}
	}
	field, leaves := union.Attributes()
	if leaves < fewestAttributes || slices.Contains(spec.Nested, field) {
		return nil
	}
	for _, index := range b.sources {
		for above := field; above != ""; above = mapping.Parent(above) {
			object := mapping.Find(index.Mappings, above)
			if object.Get("type").Text() == "nested" || object.Get("properties", "entries", "type").Text() == "nested" {
				return nil // it has the new shape already
			}
		}
	}
	b.note("%s holds %s, so esctl treats it as the attribute object. To keep the shape, pass --no-nest.", field, words.Count(leaves, "field"))
	return []string{field}
}

func (b *builder) readSamples(ctx context.Context) error {
	found := 0
	for _, name := range b.Indices {
		docs, err := b.client.FirstDocs(ctx, name, min(sampledDocs, b.sources[name].ResultWindow()))
		if err != nil {
			return err
		}
		b.samples = append(b.samples, docs...)
		if found += min(len(docs), 1); found == sampledIndices {
			break
		}
	}
	return nil
}

func valueAt(doc stored.Doc, path string) *jsontree.Node {
	tree, _ := jsontree.Parse([]byte(doc.Source)) // a sample that cannot be read just tells nothing
	return tree.Get(strings.Split(path, ".")...)
}

// holdsArrays reports whether field is a list of things rather than a bag of keys.
func (b *builder) holdsArrays(field string) bool {
	lists := 0
	for _, doc := range b.samples {
		if value := valueAt(doc, field); value.Is(jsontree.Array) && value.Len() > 0 {
			lists++
		} else if value.Is(jsontree.Object) {
			lists--
		}
	}
	return lists > 0
}

// measureSamples converts the samples, keeps a telling one, and returns how much documents grow and
// how many nested objects each gains.
func (b *builder) measureSamples() (growth, nestedPerDoc float64) {
	spec := b.Plan.Shape
	nested := slices.Clone(spec.Nested)
	for _, nest := range spec.Nest {
		nested = append(nested, nest.Path())
	}
	converters := map[string]*reshape.Converter{}
	before, after, objects := 1, 1, 0
	changedSample := false
	for _, doc := range b.samples {
		if converters[doc.Index] == nil {
			converters[doc.Index] = spec.Converter(b.sources[doc.Index].Mappings)
		}
		converted, err := converters[doc.Index].Convert(nil, doc.Source)
		if err != nil {
			continue // trySamples has told of it
		}
		before, after = before+len(doc.Source), after+len(converted)
		gained := 0
		for _, field := range nested {
			gained += len(valueAt(stored.Doc{Source: string(converted)}, field).List())
		}
		objects += gained
		telling := gained > 0 || len(nested) == 0 && string(converted) != doc.Source
		if b.Sample == nil || telling && !changedSample {
			old, errOld := jsontree.Parse([]byte(doc.Source))
			changed, errChanged := jsontree.Parse(converted)
			if errOld == nil && errChanged == nil {
				b.Sample, changedSample = &Sample{doc.Index, doc.ID, old, changed}, telling
			}
		}
	}
	return float64(after) / float64(before), float64(objects) / float64(max(len(b.samples), 1))
}

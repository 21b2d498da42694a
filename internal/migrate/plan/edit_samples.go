package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/reshape"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// editSamples returns the samples that an edit can convert, as it leaves them, and why it cannot convert the others.
// It gives up at a program that exceeds its limits, which might take long over each.
func (b *builder) editSamples(edit reshape.Edit) (edited []stored.Doc, refusals []error, err error) {
	converter := reshape.Spec{Edit: edit}.Converter(nil)
	for _, doc := range b.samples {
		if doc.Source, err = converter.Edit(doc.Source); err == nil {
			edited = append(edited, doc)
			continue
		}
		refusal := fmt.Errorf("%q: %w", doc.ID, err)
		if errors.Is(err, reshape.ErrJQLimit) {
			return nil, nil, fmt.Errorf("cannot convert the sample document %w", refusal)
		}
		refusals = append(refusals, refusal)
	}
	return edited, refusals, nil
}

// trySamples refuses an edit that fails on most samples, and tells of one that fails on any.
func (b *builder) trySamples(sources map[string]stored.Index) ([]stored.Doc, error) {
	edit := b.Plan.Shape.Edit
	edited, refusals, err := b.editSamples(edit)
	switch {
	case err != nil:
		return nil, err
	case len(refusals) == 0:
	case len(refusals) > len(edited):
		return nil, fmt.Errorf("%d of %d sample documents cannot be converted. The first is %w", len(refusals), len(b.samples), refusals[0])
	default:
		b.note("%d of %d sample documents cannot be converted. The first is %v. The copy lists all such documents, "+
			"and the cut-over waits until they are fixed or accepted as losses.", len(refusals), len(b.samples), refusals[0])
	}
	if edit.JQ != "" {
		b.describeJQ(sources)
	}
	return edited, nil
}

// describeJQ says what the program does to the samples, which is all that esctl can know of it.
func (b *builder) describeJQ(sources map[string]stored.Index) {
	edit := b.Plan.Shape.Edit
	converter := reshape.Spec{Edit: reshape.Edit{JQ: edit.JQ}}.Converter(nil)
	effects := map[string]map[string]bool{"adds": {}, "changes": {}, "removes": {}}
	untyped, stillText := map[string]bool{}, map[string]bool{}
	for _, doc := range b.samples {
		result, err := converter.Edit(doc.Source)
		if err != nil {
			continue
		}
		before, after := leafValues(doc.Source), leafValues(result)
		for path, value := range after {
			if was, had := before[path]; had && was != value {
				effects["changes"][path] = true
				field := mapping.Resolve(sources[doc.Index].Mappings, edit.Renamed(path))
				if isNumber(value) && !isNumber(was) && reshape.KindOf(field.Definition.Get("type").Text()) == reshape.Text {
					stillText[edit.Renamed(path)] = true
				}
			} else if !had {
				effects["adds"][path] = true
				if path = edit.Renamed(path); mapping.Resolve(sources[doc.Index].Mappings, path).Definition == nil {
					untyped[path] = true
				}
			}
			delete(before, path)
		}
		for path := range before {
			effects["removes"][path] = true
		}
	}
	var did []string
	for _, verb := range slices.Sorted(maps.Keys(effects)) {
		if paths := slices.Sorted(maps.Keys(effects[verb])); len(paths) > 0 {
			did = append(did, fmt.Sprintf(" It %s %s.", verb, words.List(paths, 5)))
		}
	}
	if did == nil {
		did = []string{" It changes none."}
	}
	b.note("The jq program was tried on %s.%s", words.Count(len(b.samples), "sample document"), strings.Join(did, ""))
	if len(untyped) > 0 {
		b.note("Nothing maps %s, so the target's dynamic mapping decides whether and how it is indexed. To choose, pass --type or --mapping.",
			words.List(slices.Sorted(maps.Keys(untyped)), 5))
	}
	if len(stillText) > 0 {
		b.note("The program makes numbers of %s, but the mapping still sorts and compares them as text. To change that too, pass --type.",
			words.List(slices.Sorted(maps.Keys(stillText)), 5))
	}
}

// isNumber reports whether the first of some leafValues is one.
func isNumber(values string) bool { return strings.IndexAny(values, "-0123456789") == 0 }

// leafValues spells the values that a document has at each path.
func leafValues(document string) map[string]string {
	values := map[string]string{}
	var walk func(node *jsontree.Node, path string)
	walk = func(node *jsontree.Node, path string) {
		if node.Kind != jsontree.Object && node.Kind != jsontree.Array {
			values[path] += node.String() + ","
		}
		for _, item := range node.Items {
			walk(item, path)
		}
		for key, value := range node.All() {
			walk(value, mapping.Join(path, key))
		}
	}
	if tree, err := jsontree.Parse([]byte(document)); err == nil { // a sample that cannot be read just tells nothing
		walk(tree, "")
	}
	return values
}

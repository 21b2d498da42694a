package behaviour

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/reshape"
	"esctl/internal/words"
)

// Intent is what the target should be: the source as it is now, with the plan's edits.
type Intent struct {
	Source Source
	// Serving is the target from the swap on. Loading is the target until then, which must take every document as it is.
	Serving, Loading Definition
	Differences      Differences // between Serving and the sources
	// Loose says that documents may bring fields which no source maps, because the plan asks for that.
	Loose bool
	// ReadAlias, if the plan has one, must lead to the indices after the target too.
	ReadAlias string

	planned, serving, loading facts
	edited                    map[string]bool
}

// Resolve merges three ways. What differs between the origin and the plan is an edit, and stands. What
// differs between the origin and the source has changed since, and is taken in. If both differ, that stops.
func Resolve(origin Origin, planned Definition, source Source) *Intent {
	planned.Mappings = mapping.Expand(planned.Mappings)
	i := &Intent{Source: source, Serving: planned.clone(), planned: factsOf(planned), edited: map[string]bool{}}
	var added, removed []fact
	for _, g := range gaps(i.planned, factsOf(source.Serving)) {
		edited, changed := !origin.said(g.name, g.have.text), !origin.said(g.name, g.want.text)
		switch {
		case g.kind == field && g.have.text == "":
			if i.Serving.close(g); edited {
				removed = append(removed, g.want)
				i.note(g, Carried, "The plan's mapping lacks %s, so it is added back. To leave it out, list it under shape.drop.", g.path)
			}
		case g.kind == field && g.want.text == "":
			if edited {
				added = append(added, g.have)
			}
		case !edited, changed && reshape.IsLimit(g.key) && g.have.text != "" && reshape.Limit(g.key, g.want.value) > reshape.Limit(g.key, g.have.value):
			i.Serving.close(g)
		default:
			i.keepEdit(g, changed && !reshape.IsLimit(g.key))
		}
	}
	i.noteAdded(added, removed)
	i.serving = factsOf(i.Serving)
	i.deriveLoading()
	i.Differences = slices.Concat(i.Differences, source.Differences, i.translations(), i.pipelines(), i.inferred())
	i.Loose = i.Loose || i.Serving.Settings.Text("index.mapping.total_fields.ignore_dynamic_beyond_limit") == "true"
	return i
}

// Edits names the facts in which the target follows the plan, and not the source.
func (i *Intent) Edits() []string { return slices.Sorted(maps.Keys(i.edited)) }

func (i *Intent) note(g Gap, fate Fate, format string, args ...any) *Difference {
	i.Differences = append(i.Differences, Difference{Name: g.name, Fate: fate, What: fmt.Sprintf(format, args...)})
	return &i.Differences[len(i.Differences)-1]
}

func (i *Intent) keepEdit(g Gap, alsoChanged bool) {
	i.edited[g.name] = true
	i.Loose = i.Loose || g.key == "dynamic" || g.key == "enabled" || g.kind == field && holdsFields(g.have)
	if !alsoChanged {
		i.note(g, Asked, "%s is %s in the plan, and %s in the source.", capital(g.subject()), g.have.shown(), g.want.shown())
		return
	}
	i.note(g, Stops, "%s is %s in the plan, but has since been changed to %s in the source. The target follows the plan.",
		capital(g.subject()), g.have.shown(), g.want.shown()).Way = "Change the source back, or abort the migration and plan it again."
}

// noteAdded stops at what looks like a field that was renamed in the plan's mapping, where documents keep the old name.
func (i *Intent) noteAdded(added, removed []fact) {
	var gone []string
	for _, f := range removed {
		gone = append(gone, f.path)
	}
	for _, f := range added {
		g := Gap{fact: f}
		if len(gone) == 0 || i.fills(f) {
			i.note(g, Asked, "The plan adds the field %s, which no source maps.", f.path)
			continue
		}
		i.note(g, Stops, "The plan's mapping has %s, which no source has, and lacks %s. Documents keep their keys, so %[1]s would be empty.",
			f.path, words.List(gone, 3)).Way = "To rename a field, plan with " + words.Command("--rename", gone[0]+"="+f.path) + "."
	}
}

// fills reports whether a field gets its values from other fields.
func (i *Intent) fills(f fact) bool {
	if f.at[len(f.at)-1] == "fields" || f.text == "alias" || f.text == "constant_keyword" || f.value.Get("script") != nil {
		return true
	}
	for _, other := range i.planned {
		if other.kind == parameter && other.key == "copy_to" && slices.ContainsFunc(other.value.List(), func(to *jsontree.Node) bool {
			return to.Text() == f.path || mapping.IsBelow(to.Text(), f.path)
		}) {
			return true
		}
	}
	return false
}

// deriveLoading holds back what would change or refuse a copied document.
func (i *Intent) deriveLoading() {
	i.Loading = i.Serving.clone()
	for name := range i.Loading.Settings {
		if name == finalPipeline || reshape.IsLifecycleSetting(name) { // the first is the one pipeline that a write cannot skip
			delete(i.Loading.Settings, name)
		}
	}
	if len(i.Source.Indices) > 1 {
		for _, index := range i.Source.Indices {
			own := index.Settings[reshape.NestedObjectsLimit]
			if !i.edited["setting:"+reshape.NestedObjectsLimit] && reshape.Limit(reshape.NestedObjectsLimit, own) > reshape.Limit(reshape.NestedObjectsLimit, i.Loading.Settings[reshape.NestedObjectsLimit]) {
				i.Loading.Settings[reshape.NestedObjectsLimit] = jsontree.NewInt(int64(reshape.Limit(reshape.NestedObjectsLimit, own)))
			}
		}
		for _, g := range gaps(i.serving, factsOf(Definition{Mappings: i.Source.Admitting})) {
			if g.isGate() && !i.edited[g.name] {
				i.Loading.close(g)
			}
		}
	}
	i.loading = factsOf(i.Loading)
}

// pipelines says that the ingest pipelines go on, though the copy skips them.
func (i *Intent) pipelines() (found Differences) {
	for _, name := range []string{"setting:index.default_pipeline", "setting:" + finalPipeline} {
		if f := i.serving[name]; f.text != "" {
			found = append(found, Difference{Name: name, Fate: Carried,
				What: fmt.Sprintf("Copied documents skip the pipeline %s, but later writes pass through it. Check that it suits the target.", f.text)})
		}
	}
	return found
}

// inferred are the fields for which the cluster calls a model on every write, and so on every copy.
func (i *Intent) inferred() (found Differences) {
	for _, f := range i.serving {
		if f.kind == field && (f.text == "semantic_text" || f.text == "semantic") {
			found = append(found, Difference{Name: "inference:" + f.path, Fate: Stops,
				What: fmt.Sprintf("%s is a %s field, so the cluster embeds every copied document again, also while writes are blocked. "+
					"That takes time, may be billed, and ranks differently if the model has changed.", f.path, f.text),
				Way: "Check the model's cost and rate, and limit the copy with --max-rate; or leave the field out with " + words.Command("--drop", f.path) + "."})
		}
	}
	slices.SortFunc(found, func(a, b Difference) int { return strings.Compare(a.Name, b.Name) })
	return found
}

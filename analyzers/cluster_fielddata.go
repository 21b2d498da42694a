package analyzers

import (
	"maps"
	"slices"

	"esctl/internal/capture"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/runbook"
	"esctl/internal/stored"
	"esctl/internal/words"
)

func fielddataRule() ClusterRule {
	return ClusterRule{Needs: []stored.Part{stored.PartMappings}, Rule: Rule[*Cluster]{Run: (*Cluster).fielddata, Doc: Doc{
		Name: "fielddata", Severity: Warning, Summary: "Text fields with fielddata turned on",
		Why:     "Sorting or aggregating on text loads all its terms into the heap, where they stay.",
		Details: "Fires for a text field with fielddata: true. A keyword sub-field does the same job from disk.",
	}}}
}

func (c *Cluster) fielddata(Preset) []Finding {
	return c.eachIndex(func(index *capture.Index) *symptom {
		if index.Mapping == nil || len(index.Mapping.Fielddata) == 0 {
			return nil
		}
		used := index.Activity.Fielddata.Bytes
		s := &symptom{weight: float64(used), evidence: "fielddata is on for " + words.List(index.Mapping.Fielddata, 5) + "."}
		if used > 0 {
			s.evidence += " The index has " + words.Bytes(used) + " of it in the heap."
		}
		return s
	}, c.fielddataFix)
}

func (c *Cluster) fielddataFix(_ *indexGroup, indices []*capture.Index) string {
	if len(indices[0].Mapping.FielddataLeaves) == 0 {
		return commented("This capture lacks the fields' definitions, which the fix must repeat. On the live cluster, run:") + words.Command("esctl", "inspect", indices[0].Name)
	}
	var changes []*jsontree.Node
	var unfilled []*capture.Index
	var keywords []string
	alike := map[string][]*capture.Index{}
	for _, index := range indices {
		change, added := jsontree.NewObject(), false
		for _, path := range slices.Sorted(maps.Keys(index.Mapping.FielddataLeaves)) {
			leaf := index.Mapping.FielddataLeaves[path].Clone()
			keyword, isNew := moveToKeyword(leaf)
			added, keywords = added || isNew, append(keywords, path+keyword)
			objectIn(change, mapping.Parent(path), index.Mapping).Ensure("properties").Set(lastName(path), leaf)
		}
		if alike[change.String()] == nil {
			changes = append(changes, change)
		}
		if alike[change.String()] = append(alike[change.String()], index); added {
			unfilled = append(unfilled, index)
		}
	}
	slices.Sort(keywords)
	steps := []runbook.Step{runbook.Note("This changes answers: a sort or aggregation on the text is then refused. Use %s\n"+
		"instead, which holds whole values, not words. Queries work as before.", words.List(slices.Compact(keywords), 3))}
	for _, change := range changes {
		steps = append(steps, requestsFor(alike[change.String()], "", "PUT", "/%s/_mapping", change)...)
	}
	steps = append(steps, fillSubfields(unfilled)...)
	steps = append(steps, requestsFor(indices, "", "POST", "/%s/_cache/clear?fielddata=true", nil)...)
	return consoleFix(append(steps, c.fielddataInTemplates(indices)...)...)
}

// moveToKeyword turns fielddata off in a leaf, and returns what follows its path in the name of a keyword with the same values.
func moveToKeyword(leaf *jsontree.Node) (suffix string, added bool) {
	off := func(definition *jsontree.Node) {
		if definition.Get("fielddata").Text() == "true" {
			definition.Set("fielddata", jsontree.NewBool(false))
		}
	}
	off(leaf)
	found := leaf.Get("type").Text() == "keyword"
	for name, multi := range leaf.Get("fields").All() {
		if off(multi); !found && multi.Get("type").Text() == "keyword" {
			suffix, found = "."+name, true
		}
	}
	if found {
		return suffix, false
	}
	leaf.Ensure("fields").Set("keyword", runbook.Object("type", "keyword", "ignore_above", 256))
	return ".keyword", true
}

// fillSubfields indexes the present documents again, where that is possible and loses nothing.
func fillSubfields(indices []*capture.Index) (steps []runbook.Step) {
	// A final pipeline cannot be skipped, and would change each document a second time.
	fit := selectIndices(indices, func(i *capture.Index) bool {
		return i.Mapping.Source != stored.SourceDisabled && i.Mapping.Source != stored.SourceFiltered && len(blocksOn(i)) == 0 && i.Settings["index.final_pipeline"] == ""
	})
	if len(fit) > 0 {
		const comment = "This fills the new sub-field in. It writes every document again, and raises its version by 1.\n" +
			"If writers send external versions, leave it out, or their next update may be refused:"
		steps = requestsFor(fit, comment, "POST", "/%s/_update_by_query?conflicts=proceed&pipeline=_none&refresh=true", nil)
	}
	if rest := selectIndices(indices, func(i *capture.Index) bool { return !slices.Contains(fit, i) }); len(rest) > 0 {
		steps = append(steps, runbook.Note("In %s only new documents get the sub-field, as the others cannot safely be written again.", words.List(indexNames(rest), 3)))
	}
	return steps
}

// fielddataInTemplates mends every layer that turns it on, one for each pass.
func (c *Cluster) fielddataInTemplates(indices []*capture.Index) (steps []runbook.Step) {
	most := 1
	for _, index := range indices {
		most = max(most, len(c.TemplatesOf(index)))
	}
	for at := range most {
		steps = append(steps, c.editTemplates(indices, forNextIndex, func(layers []*mapping.Template) *mapping.Template {
			if at >= len(layers) {
				return nil
			}
			root, _ := layers[at].Mapping()
			leaves := slices.Collect(mapping.Fields(root))
			for _, template := range mapping.DynamicTemplates(root) {
				leaves = append(leaves, mapping.Field{Definition: template.Value.Get("mapping")})
			}
			var changed *mapping.Template
			for _, leaf := range leaves {
				if !leaf.IsObject() && hasFielddata(leaf.Definition) {
					moveToKeyword(leaf.Definition)
					changed = layers[at]
				}
			}
			return changed
		})...)
	}
	return steps
}

func hasFielddata(leaf *jsontree.Node) bool {
	for _, multi := range leaf.Get("fields").All() {
		if hasFielddata(multi) {
			return true
		}
	}
	return leaf.Get("fielddata").Text() == "true"
}

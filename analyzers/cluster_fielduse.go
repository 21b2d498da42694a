package analyzers

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"esctl/internal/stored"

	"esctl/internal/capture"
	"esctl/internal/runbook"
	"esctl/internal/words"
)

func unusedFieldsRule() ClusterRule {
	return ClusterRule{Needs: []stored.Part{stored.PartMappings, capture.PartFieldUse}, Rule: Rule[*Cluster]{Run: (*Cluster).unusedFields, Doc: Doc{
		Name: "unused-fields", Severity: Info, Summary: "Fields that cost much and are never searched (needs --fields)",
		Why: "They are indexed with every write, and take disk and page cache from the fields that searches need.",
		Details: `Fires when fields that no search has read, each 1% of the index or more, take a tenth of it together. The counts restart from zero when a
			shard moves or its node restarts, so it is a note until they cover a week and the fields take 1 GB. An index that has had no search is
			left out, and so is a field that feeds another by copy_to, or that an alias or the index's sort names.`,
	}}}
}

// unusedIn ranks the costly fields that no search has read in any of the indices.
func unusedIn(indices []*capture.Index) (unused []capture.FieldCost, total int64, since time.Time) {
	costs, searched := map[string]int64{}, false
	needed := map[string]bool{"@timestamp": true}
	for _, index := range indices {
		if index.FieldUse == nil {
			return nil, 0, since
		}
		if total += index.FieldUse.Bytes; index.FieldUse.Since.After(since) {
			since = index.FieldUse.Since
		}
		for _, path := range slices.Concat(index.Mapping.Feeding, strings.Split(index.Settings["index.sort.field"], ",")) {
			needed[path] = true
		}
		for _, field := range index.FieldUse.Fields {
			costs[field.Path] += field.Bytes
			needed[field.Path], searched = needed[field.Path] || field.Uses > 0, searched || field.Uses > 0
		}
	}
	for _, path := range largest(costs) {
		if searched && !needed[path] && costs[path]*100 >= total {
			unused = append(unused, capture.FieldCost{Path: path, Bytes: costs[path]})
		}
	}
	return unused, total, since
}

func (c *Cluster) unusedFields(Preset) (findings []Finding) {
	for _, g := range c.groups {
		indices := selectIndices(g.indices, func(i *capture.Index) bool { return i.Mapping != nil && i.LuceneDocs > 0 && !g.retired })
		if g.searchedTogether() {
			findings = append(findings, c.unusedFieldsOf(g, indices)...)
			continue
		}
		for _, index := range indices {
			findings = append(findings, c.unusedFieldsOf(&indexGroup{name: c.soleAlias(index), indices: []*capture.Index{index}}, []*capture.Index{index})...)
		}
	}
	return findings
}

func (c *Cluster) unusedFieldsOf(g *indexGroup, indices []*capture.Index) []Finding {
	unused, total, since := unusedIn(indices)
	var paths, ranked []string
	var wasted, queries int64
	for _, field := range unused {
		paths, ranked, wasted = append(paths, field.Path), append(ranked, fmt.Sprintf("%s (%s)", field.Path, words.Bytes(field.Bytes))), wasted+field.Bytes
	}
	if wasted == 0 || wasted*10 < total {
		return nil
	}
	for _, index := range indices {
		queries += index.Activity.Queries
	}
	watched := max(c.Taken.Sub(since), time.Second).Round(time.Second)
	finding := Finding{Subject: g.name, Message: fmt.Sprintf("In %s and %s, none has read %s. Without _source, that is %s of %s (%s).",
		words.Duration(watched), words.Count(queries, "shard search"), words.List(ranked, 10), words.Bytes(wasted), words.Bytes(total), percentOf(wasted, total))}
	if watched >= 7*24*time.Hour {
		finding.Severity = bySize(wasted)
	}
	switch wider := c.widerAlias(indices[0]); {
	case wider != "" && g.kind < behindAlias:
		finding.Fix = commented("It shares an alias with other indices. Look at them together:") + words.Command("esctl", "inspect", wider, "--fields")
	case g.timeBased || !c.migratable(indices, ""):
		finding.Fix = adviseThenGet("Where the next index gets its mapping, give these fields \"index\": false, and \"doc_values\": false\n"+
			"unless they are text. They stay in _source, but can no longer be searched.", runbook.Path("/%s/_mapping/field/", g.name)+runbook.Names(paths))
	default:
		finding.Fix = commented("This changes answers: the slim index lacks these fields altogether, in _source too. Take out of\n"+
			"the list any that is shown to users, or that a rare search needs.") +
			words.Command("esctl", "migrate", "plan", g.name, "--no-nest", "--drop", strings.Join(paths, ","), "--to", c.successorName(g, "slim-"), "--out", "plan.yaml")
	}
	return []Finding{finding}
}

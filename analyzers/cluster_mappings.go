package analyzers

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/stored"

	"esctl/internal/capture"
	"esctl/internal/mapping"
	"esctl/internal/runbook"
	"esctl/internal/words"
)

// fieldUnion is what the mappings of a group come to together.
type fieldUnion struct {
	fields    int
	conflicts int
	examples  []fieldConflict // the first few, those between unlike types first
	unlike    bool            // some conflict is between more than widths of numbers
}

type fieldConflict struct {
	path    string
	indices map[string][]string // by type
}

// distinctMappings returns each mapping of indices once, with the names of the indices that have it.
func distinctMappings(indices []*capture.Index) (lists []capture.FieldList, owners [][]string) {
	seen := map[[sha256.Size]byte]int{}
	for _, index := range indices {
		if index.Mapping == nil {
			continue
		}
		key := index.Mapping.Fields.Key()
		at, known := seen[key]
		if !known {
			at, seen[key] = len(lists), len(lists)
			lists, owners = append(lists, index.Mapping.Fields), append(owners, nil)
		}
		owners[at] = append(owners[at], index.Name)
	}
	return lists, owners
}

func (g *indexGroup) fieldUnion() *fieldUnion {
	if g.union != nil {
		return g.union
	}
	g.union = &fieldUnion{}
	lists, owners := distinctMappings(g.indices)
	for path, uses := range capture.Merge(lists) {
		g.union.fields++
		differ, unlike := compareTypes(uses)
		if !differ || g.timeBased && g.flattened(path, uses) {
			continue
		}
		if g.union.conflicts++; unlike && !g.union.unlike {
			g.union.unlike, g.union.examples = true, nil
		}
		if len(g.union.examples) < 3 && unlike == g.union.unlike {
			conflict := fieldConflict{path, map[string][]string{}}
			for _, use := range uses {
				conflict.indices[use.Type] = append(conflict.indices[use.Type], owners[use.List]...)
			}
			g.union.examples = append(g.union.examples, conflict)
		}
	}
	return g.union
}

// flattened reports whether an object of a series was made one field on purpose, in its newest index.
func (g *indexGroup) flattened(path string, uses []capture.Use) bool {
	return !slices.ContainsFunc(uses, func(use capture.Use) bool { return use.Type != "object" && !slices.Contains(flatTypes, use.Type) }) && isFlat(g.newest, path)
}

// compareTypes reports whether a field's types search differently, and whether by more than the width of a number.
func compareTypes(uses []capture.Use) (differ, unlike bool) {
	first := ""
	for _, use := range uses {
		family := typeFamily(use.Type)
		switch {
		case use.Type == "alias": // the usual way to bridge a change
		case first == "":
			first = family
		case family != first:
			differ, unlike = true, unlike || numberKind(family) != numberKind(first)
		}
	}
	return differ, unlike
}

// typeFamily joins the types that answer the same searches, as the field capabilities API does.
func typeFamily(name string) string {
	switch name {
	case "constant_keyword", "wildcard":
		return "keyword"
	case "match_only_text":
		return "text"
	case "passthrough":
		return "object"
	}
	return name
}

func numberKind(name string) string {
	switch name {
	case "byte", "short", "integer":
		return "long"
	case "half_float", "float", "scaled_float":
		return "double"
	}
	return name
}

func closeToFieldLimit(index *capture.Index, preset Preset) bool {
	return index.Mapping != nil && len(index.Settings) > 0 && float64(index.Mapping.Count) >= preset.NearFieldLimit*float64(index.FieldLimit())
}

func (g *indexGroup) nearFieldLimit(preset Preset) []*capture.Index {
	return selectIndices(g.indices, func(i *capture.Index) bool { return closeToFieldLimit(i, preset) })
}

// dodgesFieldLimit recognises many indices, each near the field limit, whose union is far over it.
func (g *indexGroup) dodgesFieldLimit(preset Preset) bool {
	near := g.nearFieldLimit(preset)
	return !g.timeBased && len(near) > 1 && len(near)*4 >= len(g.indices) && g.fieldUnion().fields*2 >= near[0].FieldLimit()*3
}

// attributeObject names the object that holds most of the indices' fields, or else is a pattern for most, or "".
func attributeObject(indices []*capture.Index) string {
	const enough = 10 // mappings to judge by
	lists, _ := distinctMappings(indices)
	var union mapping.Union
	for _, list := range lists[:min(len(lists), enough)] {
		for path := range list.Leaves() {
			union.AddLeaf(path)
		}
	}
	object, _ := union.Attributes()
	if object == "" {
		object, _ = union.AttributePattern()
	}
	return object
}

func isPattern(object string) bool { return strings.Contains(object, "*") }

func mappingExplosionRule() ClusterRule {
	return ClusterRule{Needs: []stored.Part{stored.PartMappings, stored.PartSettings}, Rule: Rule[*Cluster]{Run: (*Cluster).mappingExplosion, Doc: Doc{
		Name: "mapping-explosion", Severity: Warning, Summary: "Indices near their field limit, or split to stay under it",
		Why: "Every field takes heap on every node that holds the index, and at the limit no new field can be mapped.",
		Details: `Fires when an index has 80% of index.mapping.total_fields.limit (near_field_limit), counted as the server counts, or when
			the limit was raised and one object has grown past 2,000 fields. Within 2% of the limit documents are being refused, which
			is an error. An index that maps no new keys is left out unless a migration would help, and so are system indices.

			If several indices are each near the limit, and together have 1.5 times as many distinct fields as it allows,
			the data has been split to dodge the limit. That gives one error. The fix is one index that holds the attributes as nested name/value entries. The attributes may be the
			keys of one object, or fields at the root that start alike, such as attr_color and attr_size.`,
	}}}
}

func (c *Cluster) mappingExplosion(preset Preset) (findings []Finding) {
	explained := map[*capture.Index]bool{}
	for _, g := range c.groups {
		if g.split && !g.retired && !explained[g.indices[0]] {
			findings = append(findings, c.withStopgaps([]Finding{c.splitByFields(g, preset)})...)
		}
		for _, index := range g.indices {
			explained[index] = explained[index] || g.split || g.retired
		}
	}
	return append(findings, c.withStopgaps(c.eachIndex(func(index *capture.Index) *symptom {
		if explained[index] || index.Mapping == nil || isSystem(index) {
			return nil
		}
		return c.tooManyFields(index, preset)
	}, c.tooManyFieldsFix))...)
}

func (c *Cluster) tooManyFields(index *capture.Index, preset Preset) *symptom {
	count, limit, largest := index.Mapping.Count, index.FieldLimit(), index.Mapping.LargestObject()
	if !closeToFieldLimit(index, preset) && largest.Fields < explodedObject {
		return nil
	}
	g, object := c.home[index], growingObject(index)
	bounded := func(i *capture.Index) bool {
		return i.Mapping != nil && (!i.Mapping.TakesNewKeys(object) || i.Settings[ignoreBeyondLimit] == "true" && !isFull(i))
	}
	// Of a series, only the index that takes the writes can still be mended.
	if g.timeBased && index != g.newest && (bounded(g.newest) || g.newest.FieldLimit() > limit && largest.Fields < explodedObject || isFlat(g.newest, object)) {
		return nil
	}
	s := &symptom{Warning, float64(count) / float64(max(limit, 1)), fmt.Sprintf("%s against a limit of %s (%s).",
		words.Count(count, "field"), words.Number(limit), percentOf(count, limit))}
	attributes := attributeObject([]*capture.Index{index})
	if isPattern(attributes) {
		s.evidence += fmt.Sprintf(" Most are named like %s.", attributes)
	} else if attributes = object; largest.Fields > 0 {
		s.evidence += fmt.Sprintf(" The object %s takes %s of them.", largest.Path, words.Number(largest.Fields))
	}
	switch {
	case bounded(index) && (g.timeBased || attributes == "" || !c.migratable([]*capture.Index{index}, attributes)):
		return nil // what could be done is done
	case index.IgnoresExtraFields():
		s.evidence += " Keys that do not fit stay in _source, and cannot be searched."
	case refusesFields(index):
		s.severity = Error
		s.evidence += " A document whose new keys do not fit is refused."
	}
	return s
}

func isFlat(index *capture.Index, object string) bool {
	return index.Mapping != nil && slices.Contains(flatTypes, index.Mapping.TypeOf(object))
}

// flatTypes hold any keys in one field.
var flatTypes = []string{"flattened", "flat_object"}

// isFull allows for a mapping that stops short of its limit: a string takes two fields, and a document fits whole or not at all.
func isFull(index *capture.Index) bool {
	limit := index.FieldLimit()
	return index.Mapping != nil && limit-index.Mapping.Count < max(2, min(limit/50, 20))
}

func refusesFields(index *capture.Index) bool {
	return isFull(index) && !index.IgnoresExtraFields() && index.Mapping.TakesNewKeys(growingObject(index))
}

// withStopgaps gives room to the indices that refuse documents, where the fix is a migration.
func (c *Cluster) withStopgaps(findings []Finding) []Finding {
	for i, finding := range findings {
		full := selectIndices(c.Indices, func(index *capture.Index) bool {
			return slices.Contains(finding.Where, index.Name) && refusesFields(index)
		})
		if len(full) > 0 && !strings.Contains(finding.Fix, "\nPUT ") {
			findings[i].Stopgap = moreRoom(full)
		}
	}
	return findings
}

func (c *Cluster) splitByFields(g *indexGroup, preset Preset) Finding {
	near := g.nearFieldLimit(preset)
	fullest := slices.MaxFunc(near, func(a, b *capture.Index) int { return cmp.Compare(a.Mapping.Count, b.Mapping.Count) })
	message := fmt.Sprintf("%s are each near the limit of %s (up to %s), and together have %s distinct ones.",
		words.Count(len(near), "index"), words.Count(fullest.FieldLimit(), "field"), words.Number(fullest.Mapping.Count), words.Number(g.fieldUnion().fields))
	if object := attributeObject(near); isPattern(object) {
		message += fmt.Sprintf(" Most are named like %s.", object)
	} else if object != "" {
		message += fmt.Sprintf(" Most are keys of the object %s.", object)
	}
	return Finding{
		Subject: g.name, Severity: Error, Message: message, Fix: c.tooManyFieldsFix(g, near), Where: indexNames(near),
		Why: "Splitting data to dodge the field limit makes every search visit every index. " +
			"As nested name/value entries, any number of attributes need a few fields in one index.",
	}
}

// widerAlias is an alias of the index that also has indices outside the target, or "".
func (c *Cluster) widerAlias(index *capture.Index) string {
	for _, alias := range c.OtherAliases {
		if c.Target != "" && slices.ContainsFunc(alias.Members, func(m capture.Member) bool { return m.Index == index.Name }) {
			return alias.Name
		}
	}
	return ""
}

// soleAlias is an unfiltered alias of the index alone, through which a migration can swap it, or else its own name.
func (c *Cluster) soleAlias(index *capture.Index) string {
	for _, alias := range c.Aliases {
		if len(alias.Members) == 1 && alias.Members[0].Index == index.Name && !alias.Members[0].Filtered {
			return alias.Name
		}
	}
	return index.Name
}

func typeConflictRule() ClusterRule {
	return ClusterRule{Needs: []stored.Part{stored.PartMappings}, Rule: Rule[*Cluster]{Run: (*Cluster).typeConflicts, Doc: Doc{
		Name: "type-conflict", Severity: Warning, Summary: "A field has several types across an alias or stream",
		Why: "A sort or aggregation on the field fails on some shards, and a filter means one thing here and another there.",
		Details: `Compares the indices of each alias, data stream and dated series. Types that answer the same searches, such as keyword and
			constant_keyword, do not conflict. Numbers that differ only in width are a note.`,
	}}}
}

func (c *Cluster) typeConflicts(Preset) (findings []Finding) {
	for _, g := range c.groups {
		if !g.searchedTogether() || g.retired || len(g.indices) < 2 || g.fieldUnion().conflicts == 0 {
			continue
		}
		union := g.fieldUnion()
		finding := Finding{Subject: g.name, Message: words.Count(union.conflicts, "field") + " with more than one type."}
		for _, example := range union.examples {
			var uses []string
			for _, name := range slices.Sorted(maps.Keys(example.indices)) {
				slices.Sort(example.indices[name])
				uses = append(uses, fmt.Sprintf("%s (%s)", name, words.List(example.indices[name], 2)))
			}
			finding.Message += fmt.Sprintf(" %s is %s.", example.path, words.List(uses, 4))
		}
		if !union.unlike {
			finding.Severity = Info
		}
		advice := "A type cannot be changed in place. Give the field one type in the template, and reindex\nthe indices that differ. This lists them:"
		if g.timeBased {
			advice = "Give the field one type in the template. The next rollover takes that up, and the indices\nthat differ age out. This lists them:"
		}
		finding.Fix = adviseThenGet(advice, runbook.Path("/%s/_field_caps?fields=%s", g.name, union.examples[0].path))
		findings = append(findings, finding)
	}
	return findings
}

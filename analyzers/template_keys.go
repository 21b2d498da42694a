package analyzers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/words"
)

// designedFields is the size from which a mapping is taken to be a designed schema. Its authors chose
// each field, so only the plainest signs of keys that come from data count.
const designedFields = 100

func lastWord(path string) string { return strings.ToLower(path[strings.LastIndexAny(path, "._/")+1:]) }

// namesAttributes reports whether an object's name says that it holds the attributes of things.
func namesAttributes(path string) bool {
	return slices.Contains([]string{"attributes", "attrs", "attribute", "attr", "props", "specs", "features", "filters", "facets", "custom"}, lastWord(path))
}

// namesAMap reports whether an object's name says that its keys come from data.
func namesAMap(path string) bool {
	return namesAttributes(path) ||
		slices.Contains([]string{"labels", "tags", "annotations", "headers", "params", "parameters", "extra", "extras", "metadata"}, lastWord(path))
}

func unboundedKeys() Rule[Template] {
	return templateAdvice(Doc{
		Name:    "unbounded-keys",
		Summary: "An object turns every key that it is sent into a field",
		Why:     "Keys that come from data grow the mapping until the field limit rejects documents.",
		Details: "Fires for a dynamic object that declares no fields, that a dynamic template fills, or whose name, such as labels or attributes, says that it is a map. In a component, or a mapping of 100 fields or more, only such a name counts. A dynamic root alone does not. A template's open objects make one finding.",
	}, func(t Template, _ Preset) (findings []Finding) {
		if t.Settings.Get("mapping.total_fields.ignore_dynamic_beyond_limit").Text() == "true" || t.Partial && t.Root.Get("dynamic") == nil {
			return nil
		}
		designed := t.Cost.Fields >= designedFields || t.Kind == mapping.Component
		filled := filledByDynamicTemplates(t.Root)
		dynamic := map[string]string{"": cmp.Or(strings.ToLower(t.Root.Get("dynamic").Text()), "true")} // by object, as inherited
		for field := range mapping.Fields(t.Root) {
			path, object := field.Path, field.Definition
			isFilled := filled[path] != nil
			if delete(filled, path); !isIndexedObject(field) {
				continue
			}
			dynamic[path] = cmp.Or(strings.ToLower(object.Get("dynamic").Text()), dynamic[mapping.Parent(path)])
			open := dynamic[path] == "true" || isFilled && strings.HasSuffix(dynamic[path], "_allow_templates")
			if open && (isFilled || invitesKeys(field)) && (!designed || namesAMap(path)) {
				findings = append(findings, t.openObject(object.Pos, field))
			}
		}
		for path, pattern := range filled { // those that are left are not mapped yet
			if dynamic[""] == "true" && (!designed || namesAMap(path)) {
				findings = append(findings, t.openObject(pattern.Pos, mapping.Field{Path: path}))
			}
		}
		return asOneCause(findings)
	})
}

func isIndexedObject(field mapping.Field) bool {
	object := field.Definition
	return field.IsObject() && cmp.Or(object.Get("type"), object.Get("properties")) != nil && object.Get("enabled").Text() != "false"
}

// invitesKeys reports whether an object declares no fields, or is a map that was opened on purpose.
func invitesKeys(object mapping.Field) bool {
	return object.Definition.Get("properties").Len() == 0 || namesAMap(object.Path) && object.Definition.Get("dynamic") != nil
}

// filledByDynamicTemplates gives, for each object whose every key a dynamic template matches, that pattern.
func filledByDynamicTemplates(root *jsontree.Node) map[string]*jsontree.Node {
	filled := map[string]*jsontree.Node{}
	for _, template := range mapping.DynamicTemplates(root) {
		for _, pattern := range template.Value.Get("path_match").List() {
			if object, ok := strings.CutSuffix(pattern.Text(), ".*"); ok && !strings.Contains(object, "*") {
				filled[object] = pattern
			}
		}
	}
	return filled
}

// asOneCause keeps a few of the open objects, those named like maps first, and gives them the cause of
// the first. Templates that follow one schema have the same first.
func asOneCause(findings []Finding) []Finding {
	const most = 3
	rank := map[bool]int{true: 0, false: 1}
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(rank[namesAMap(a.Subject)]-rank[namesAMap(b.Subject)], strings.Compare(a.Subject, b.Subject))
	})
	for i := range findings {
		findings[i].Cause = lastWord(findings[0].Subject)
	}
	return findings[:min(len(findings), most)]
}

// openObject offers a flat type only where no declared field, and no aggregation, is lost by it.
// OpenSearch's flat_object answers aggregations on its keys with nothing, and no error.
func (t Template) openObject(pos jsontree.Position, object mapping.Field) Finding {
	const closing = "# To keep new keys in _source only, where searches do not find them:\n"
	fix := closing + `"dynamic": false`
	name := jsontree.NewString(object.Path)
	switch definition := object.Definition; {
	case definition == nil:
		fix = fmt.Sprintf(`%s%s: {"type": "object", "dynamic": false}`, closing, name)
	case t.Target.Within(engine.Every(engine.Elasticsearch)) && object.Type() == "object" && definition.Get("properties").Len() == 0:
		fix = "# Replace the whole definition with this. Each value becomes a keyword: numbers compare as text, and .keyword is gone.\n" + `{"type": "flattened"}`
	}
	fix += "\n# If keys are searched by type or aggregated, move them into one nested field with esctl migrate plan --nest."
	return t.finding(pos, object.Path, fix, "Each new key under %q becomes a field, up to the limit of %s.", object.Path, words.Number(t.FieldLimit()))
}

const nestedAttributes = "# Replace these fields with this. Documents and searches change too; esctl migrate plan --nest does both.\n" +
	`{"dynamic": "strict", "properties": {"entries": {"type": "nested", "properties": {"name": {"type": "keyword"}, "value_keyword": {"type": "keyword"}}}}}`

func attributeFields() Rule[Template] {
	return templateAdvice(Doc{
		Name:    "attribute-fields",
		Summary: "Attributes are mapped in a way that should be nested",
		Why:     "One nested list of names and values holds any number of attributes in a few fields, and keeps each value with its name.",
		Details: "Fires for attribute_fields or more fields in an object or under a prefix whose name says that they are attributes, for four times as many whose names differ only in a number, and for a name and value pair mapped as a plain object. A wide object of named fields, as a vendor's log has, does not count.",
	}, func(t Template, preset Preset) (findings []Finding) {
		many := preset.Template.AttributeFields
		report := func(pos jsontree.Position, path, fix, format string, args ...any) {
			finding := t.finding(pos, path, fix, format, args...)
			finding.Cause = path
			findings = append(findings, finding)
		}
		check := func(object mapping.Field) {
			if object.Definition.Get("properties").Len() < many {
				return
			}
			leaves, numbered, prefixes := siblingLeaves(object.Definition)
			if object.Path != "" && (numbered >= 4*many || leaves >= many && namesAttributes(object.Path)) {
				report(object.Definition.Pos, object.Path, nestedAttributes, "%q has a field for each of %s attributes.", object.Path, words.Number(leaves))
				return
			}
			for prefix, fields := range prefixes {
				if path := mapping.Join(object.Path, prefix+"_*"); len(fields) >= many {
					report(fields[0].Pos, path, nestedAttributes, "%s fields are named like %q, one for each attribute.", words.Number(len(fields)), path)
				}
			}
		}
		check(mapping.Field{Definition: t.Root})
		pairs := map[string]bool{} // the objects that are nested, or inside one
		for field := range mapping.Fields(t.Root) {
			if !field.IsObject() {
				continue
			}
			check(field)
			pairs[field.Path] = field.Type() == "nested" || pairs[mapping.Parent(field.Path)]
			if !pairs[field.Path] && isListOfPairs(field) && (t.Cost.Fields < designedFields || namesAttributes(field.Path)) {
				report(field.Definition.Pos, field.Path, "# Searches on it must then be nested queries.\n"+`"type": "nested"`,
					"%q holds names and values but is not nested, so a search can match the name of one entry and the value of another.", field.Path)
			}
		}
		return findings
	})
}

// siblingLeaves counts an object's own leaves, and the most whose names differ only in a number. It
// also groups those with a prefix such as attr_.
func siblingLeaves(object *jsontree.Node) (count, numbered int, prefixes map[string][]*jsontree.Node) {
	prefixes = map[string][]*jsontree.Node{}
	stems := map[string]int{}
	for name, definition := range object.Get("properties").All() {
		if (mapping.Field{Definition: definition}).IsObject() {
			continue
		}
		stem := strings.Trim(name, "0123456789")
		stems[stem]++
		count, numbered = count+1, max(numbered, stems[stem])
		if prefix, _, found := strings.Cut(name, "_"); found && (namesAttributes(prefix) || namesAttributes(prefix+"s")) {
			prefixes[prefix] = append(prefixes[prefix], definition)
		}
	}
	return count, numbered, prefixes
}

func isListOfPairs(object mapping.Field) bool {
	var names, values int
	for name := range object.Definition.Get("properties").All() {
		switch {
		case name == "name" || name == "key":
			names++
		case strings.HasPrefix(name, "value"):
			values++
		default:
			return false
		}
	}
	return names == 1 && values > 0 && (strings.HasSuffix(object.Path, "s") || namesAMap(object.Path))
}

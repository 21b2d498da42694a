package analyzers

import (
	"cmp"
	"fmt"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/words"
)

func nearFieldLimit() Rule[Template] {
	return templateAdvice(Doc{
		Name:    "near-field-limit",
		Summary: "A template leaves little room under the field limit",
		Why:     "Once the limit is reached, the next new field fails its document or its deployment.",
		Details: "Fires from near_field_limit, a share of index.mapping.total_fields.limit.",
	}, func(t Template, preset Preset) []Finding {
		fields, limit := t.Cost.Fields, t.FieldLimit()
		if fields == 0 || fields > limit || float64(fields) < preset.NearFieldLimit*float64(limit) {
			return nil
		}
		return []Finding{t.finding(t.LimitPos(), "", fmt.Sprintf("# Remove the fields that nobody searches, or move attributes into one nested field. If all are needed:\n\"index.%s\": %d",
			mapping.FieldLimitSetting, mapping.LimitFor(fields, preset.NearFieldLimit)),
			"The mapping has %s of the %s fields allowed.%s", words.Number(fields), words.Number(limit), t.Cost.Heaviest())}
	})
}

func raisedFieldLimit() Rule[Template] {
	return templateAdvice(Doc{
		Name:    "raised-field-limit",
		Summary: "A template raises the field limit",
		Why:     "Every field costs heap and cluster state in every index, and the limit is what stops a runaway mapping.",
		Details: "Fires when index.mapping.total_fields.limit is above 1,000, and above what the mapped fields need: the next thousand that leaves them under near_field_limit. It does not fire if esctl cannot see all the fields.",
	}, func(t Template, preset Preset) []Finding {
		if t.FieldLimit() <= mapping.DefaultFieldLimit || t.Partial || t.Kind == mapping.Component || t.Library.MergesAlways(t.Template) {
			return nil
		}
		setting, fields, known := t.Settings.Get(mapping.FieldLimitSetting), t.Cost.Fields, true
		owner := t.Library.Origin(setting.Pos)
		if owner.Kind == mapping.Component { // the limit must do for every template that uses it
			fields, known = t.MostFields(owner)
		}
		enough := mapping.LimitFor(fields, preset.NearFieldLimit)
		if !known || t.FieldLimit() <= enough || !owner.Is(t.Template) && owner.Kind != mapping.Component {
			return nil
		}
		finding := t.finding(setting.Pos, "index."+mapping.FieldLimitSetting,
			fmt.Sprintf("# First see with esctl inspect that documents have not added more fields than this.\n\"index.%s\": %d", mapping.FieldLimitSetting, enough),
			"The field limit is raised to %s, but %s would do for the %s mapped.", words.Number(t.FieldLimit()), words.Number(enough), words.Count(fields, "field"))
		finding.Cause = fmt.Sprint(t.FieldLimit(), enough)
		return []Finding{finding}
	})
}

func textFielddata() Rule[Template] {
	return templateAdvice(Doc{
		Name:    "text-fielddata",
		Summary: "A text field has fielddata turned on",
		Why:     "The first sort or aggregation loads every term of the field onto the heap, where it stays.",
		Details: "Sort and aggregate on a keyword multi-field, which uses doc values on disk.",
	}, func(t Template, _ Preset) (findings []Finding) {
		check := func(field mapping.Field) {
			if fielddata := field.Definition.Get("fielddata"); fielddata.Text() == "true" {
				findings = append(findings, t.finding(fielddata.Pos, field.Path, fielddataFix(field), "%q has fielddata turned on.", field.Path))
			}
		}
		for field := range mapping.Leaves(t.Root) {
			check(field)
		}
		for _, template := range mapping.DynamicTemplates(t.Root) {
			check(mapping.Field{Path: template.Key, Definition: template.Value.Get("mapping")})
		}
		return findings
	})
}

func fielddataFix(field mapping.Field) string {
	multiFields := cmp.Or(field.Definition.Get("fields").Clone(), jsontree.NewObject())
	for name, definition := range multiFields.All() {
		if definition.Get("type").Text() == "keyword" {
			return fmt.Sprintf("# Sort and aggregate on its multi-field %q, which holds whole values, not words.\n\"fielddata\": false", name)
		}
	}
	multiFields.Set("keyword", jsontree.NewObject().Set("type", jsontree.NewString("keyword")).Set("ignore_above", jsontree.NewInt(256)))
	return fmt.Sprintf("# Sort and aggregate on the multi-field, which holds whole values, not words.\n\"fielddata\": false, \"fields\": %s", multiFields)
}

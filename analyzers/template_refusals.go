package analyzers

import (
	"cmp"

	"esctl/internal/mapping/validate"
)

const (
	refusedAtOnce = "The server refuses the template."
	refusedLater  = "The server accepts the template, so the failure shows only when documents arrive."
)

// refusal is the rule for one kind of validate's problems. fix is for those that have no better one.
func refusal(kind validate.Kind, summary, why, fix, details string) Rule[Template] {
	doc := Doc{Name: string(kind), Severity: Error, Summary: summary, Why: why, Details: details}
	return Rule[Template]{Doc: doc, Run: func(t Template, _ Preset) (findings []Finding) {
		for _, problem := range t.Problems {
			if problem.Kind != kind {
				continue
			}
			finding := t.finding(problem.Pos, problem.Path, cmp.Or(problem.Fix, "# "+fix), "%s", problem.Message)
			if finding.Cause = problem.Cause; problem.Doubtful {
				finding.Severity = Warning
			}
			findings = append(findings, finding)
		}
		return findings
	}}
}

// misreading is the rule for a kind of problem that the server passes over in silence.
func misreading(kind validate.Kind, summary, why, fix, details string) Rule[Template] {
	rule := refusal(kind, summary, why, fix, details)
	rule.Severity = Warning
	return rule
}

func templateRefusals() []Rule[Template] {
	return []Rule[Template]{
		// Reported by the reader: there is no template to run a rule on.
		refusal(UnreadableTemplate, "A file looks like a template, but cannot be read", "Nothing in the file was checked.", "",
			"It is malformed, too large, or has placeholders or Terraform variables that --var did not fill. lint then exits with 2. To leave the file out, ignore it in .esctl.yaml."),
		refusal(validate.UnknownType, "A field or analysis type does not exist", refusedAtOnce, "Use a type that the engine has.",
			"Types from common plugins count as known. A compound name that resembles no other, such as acme_vector, may be another plugin's, and is a warning."),
		refusal(validate.UnknownParameter, "A key is not allowed in this place", refusedAtOnce, "Remove it.",
			"Covers the keys of the template itself, of the mapping's root, of dynamic templates and of each type of field."),
		refusal(validate.UnknownSetting, "An index setting does not exist, or cannot be set", refusedAtOnce, "Remove it.",
			"Settings from common plugins count as known. In a family that Elasticsearch keeps adding to, a name that resembles no other is only a warning."),
		refusal(validate.OtherEngine, "A type, parameter or setting belongs to another engine or version", refusedAtOnce, "Remove it, or choose another --engine.",
			"Without --engine, it fires only if one template uses field types that no single engine has."),
		refusal(validate.InvalidValue, "A value is of the wrong kind or out of range", refusedAtOnce, "Correct the value.",
			"Covers parameters, settings, date formats, index patterns, alias names and the definitions of analyzers."),
		refusal(validate.InvalidField, "A field's definition is incomplete or contradicts another", refusedAtOnce, "Correct the definition.",
			"Such as a field with no type, a scaled_float with no scaling_factor, or one name used for both an object and a value."),
		refusal(validate.TypedMapping, "A mapping is wrapped in a type name", refusedAtOnce, "",
			"Mappings for Elasticsearch 6 and earlier have a level such as _doc or _default_ above their properties."),
		refusal(validate.DuplicateKey, "An object has the same key twice", "The server refuses the template, and most other tools silently keep the last value.", "Remove one of the two.",
			"It usually comes from a merge, or from a field that was pasted twice."),
		refusal(validate.OverLimit, "A mapping is over the limit on fields, depth or nested fields", refusedAtOnce, "",
			"Fields are counted as the engine counts them, after composition: objects and multi-fields count too. The template's own settings raise the limits."),
		refusal(validate.MissingAnalysis, "An analyzer, normalizer, filter or similarity is not defined", "The server refuses a mapping or analyzer that names it.", "",
			"It is only a warning in a bare mapping, whose index has its settings elsewhere."),
		refusal(validate.MissingComponent, "composed_of names a component that is not there", "The server refuses the template unless the component exists already.", "",
			"Lint a template together with its components. Those that come with Elasticsearch, and those in ignore_missing_component_templates, need not be there. It is a warning if some file may be uploaded under the name, or a whole set of names is absent; the components key in .esctl.yaml resolves both cases."),
		refusal(validate.AliasTarget, "A field alias does not point to a usable field", refusedAtOnce, "Point it to a concrete field in the same nested object.",
			"The target must be mapped, hold values, not be an alias itself, and be in the same nested object as the alias."),
		refusal(validate.CopyTarget, "copy_to names a field that cannot take the copy", "The server refuses the template, or every document that has the field.", "Copy to a mapped field that holds values.",
			"The target cannot be an object, an alias, a multi-field or inside another nested object. Under dynamic: strict it must be mapped."),
		refusal(validate.DynamicTemplate, "A dynamic template is malformed, or gives fields an invalid mapping", "The server may accept the template, and then refuses each document with a field that matches.", "Correct the dynamic template.",
			"The mapping that it would give a field is checked like any other."),
		refusal(validate.MissingPipeline, "A default or final ingest pipeline does not exist", refusedLater, "",
			"It is an error on a live cluster, and when other pipelines are among the files under their own names. If no pipelines are given, or they are known only by their file names, it is a warning unless it looks like a misspelling."),
		refusal(validate.FirstDocument, "No index can be created or written to with these settings", refusedLater, "Correct or remove the setting.",
			"Such as sorting by a field that is unmapped or has no doc values, or a write block."),
		refusal(validate.LegacyMerge, "Legacy templates that apply to the same index do not fit together", "The server accepts each template, and then refuses to create the index.", "Give the field one definition, or narrow the patterns so that they do not overlap.",
			"Legacy templates are merged key by key in their order, so one template's parameter can end up on another's field type. Their fields also add up against the limits."),
		misreading(validate.Ignored, "The server accepts an option and then ignores it", "Nothing fails, but the option has no effect.", "Remove it.",
			"Such as filters for filter in an analyzer, an option that its type of filter or tokenizer does not have, or a tokenizer in an analyzer that is not custom."),
		misreading(validate.Misread, "The server accepts a value, but reads it as something else", "Nothing fails at once, but dates or words are indexed wrongly.", "Correct the value.",
			"Such as YYYY, the week-based year, or DD, the day of the year, in a date format with months; or english for _english_ as stop words."),
	}
}

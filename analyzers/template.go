package analyzers

import (
	"cmp"
	"fmt"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/mapping/validate"
)

// Template is a composed template, and what is known about its surroundings.
type Template struct {
	*mapping.Composed
	Problems []validate.Problem
	Rival    mapping.Rival     // zero if it ties with none
	Previous *mapping.Composed // the version to compare with, or nil
	// MappingFlags, which comes with Previous, gives the flags that make migrate plan read this template.
	MappingFlags func() []string
	// MostFields is the most fields of any template that uses a component, if all of them are known.
	MostFields func(component *mapping.Template) (most int, known bool)
	// RefusalsOnly leaves out the advice, as for a component, which is judged where it is used.
	RefusalsOnly bool
}

// TemplateLimits are the thresholds of the advice on templates.
type TemplateLimits struct {
	Shards          int // primaries of one index
	AttributeFields int // sibling fields that look like the keys of a map
}

// The rules that lint treats specially.
const (
	UnreadableTemplate = "unreadable-template"
	NeedsReindex       = "needs-reindex"
)

// TemplateRules check templates. The lines of their findings are those of the mapping.Library.
func TemplateRules() []Rule[Template] {
	return slices.Concat(templateRefusals(), []Rule[Template]{
		priorityOverlap(), needsReindex(), nearFieldLimit(), raisedFieldLimit(), unboundedKeys(), attributeFields(),
		tooManyTemplateShards(), textFielddata(), shadowedDynamicTemplate(), lostDynamicTemplate(), overriddenComponent(), builtInClash(),
	})
}

// finding is about a field or setting, or with no path the whole template, at pos.
func (t Template) finding(pos jsontree.Position, path, fix, format string, args ...any) Finding {
	if t.Library.Origin(pos) == nil {
		pos = t.Body.Pos
	}
	subject := t.Library.Origin(pos).Name
	if path != "" {
		subject += "/" + path
	}
	return Finding{Subject: subject, Message: fmt.Sprintf(format, args...), Fix: fix, Line: int(pos.Line), Column: int(pos.Column)}
}

// templateAdvice is a rule about something that works, but hurts later.
func templateAdvice(doc Doc, run func(Template, Preset) []Finding) Rule[Template] {
	doc.Severity = cmp.Or(doc.Severity, Warning)
	return Rule[Template]{Doc: doc, Run: func(t Template, preset Preset) []Finding {
		if t.RefusalsOnly || t.Embedded {
			return nil
		}
		return run(t, preset)
	}}
}

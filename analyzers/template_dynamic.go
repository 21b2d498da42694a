package analyzers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

func lostDynamicTemplate() Rule[Template] {
	return templateAdvice(Doc{
		Name:    "lost-dynamic-template",
		Summary: "Composition drops a dynamic template, because a later one has its name",
		Why:     "The server keeps only the last of each name, so the fields that the earlier one matches silently get another mapping.",
		Details: "Fires when the two match different fields. One that only changes the mapping is taken to override on purpose. A clash between two components is reported as overridden-component.",
	}, func(t Template, _ Preset) (findings []Finding) {
		for _, r := range t.Reset {
			earlier, later := t.Library.Origin(r.Earlier.Pos), t.Library.Origin(r.Later.Pos)
			if !r.Later.Value.Is(jsontree.Object) || earlier != later && later.Kind == mapping.Component || conditionsOf(r.Earlier.Value) == conditionsOf(r.Later.Value) {
				continue
			}
			findings = append(findings, t.finding(r.Later.Pos, r.Path, fmt.Sprintf("# Give this one a name of its own:\n%s:", jsontree.NewString(r.Path+"_2")),
				"In %s, this replaces the dynamic template %q of %s, which matches %s.", t.Name, r.Path, earlier.Name, conditionsOf(r.Earlier.Value)))
		}
		return findings
	})
}

func conditionsOf(rule *jsontree.Node) string {
	conditions := jsontree.Node{Kind: jsontree.Object, Members: slices.Clone(rule.Members)}
	conditions.Delete("mapping")
	conditions.Delete("runtime")
	return conditions.Canonical()
}

func shadowedDynamicTemplate() Rule[Template] {
	return templateAdvice(Doc{
		Name:    "shadowed-dynamic-template",
		Summary: "A dynamic template can never apply",
		Why:     "The first dynamic template that matches wins, so these fields silently get another mapping.",
		Details: "Fires when an earlier dynamic template, perhaps from a component, matches every field that a later one does.",
	}, func(t Template, _ Preset) (findings []Finding) {
		const mostCompared = 1000 // each is compared with those before it
		templates := mapping.DynamicTemplates(t.Root)
		for i, later := range templates {
			before := templates[:min(i, mostCompared)]
			if at := slices.IndexFunc(before, func(earlier jsontree.Member) bool { return matchesAllOf(earlier.Value, later.Value) }); at >= 0 {
				findings = append(findings, t.finding(later.Pos, later.Key, fmt.Sprintf("# Move %q before %q.", later.Key, before[at].Key),
					"Every field that %q matches is taken first by %q, in %s.", later.Key, before[at].Key, t.Library.Origin(before[at].Pos).Name))
			}
		}
		return findings
	})
}

// matchesAllOf reports whether one dynamic template surely matches every field that a later one does.
func matchesAllOf(earlier, later *jsontree.Node) bool {
	// With no condition, a template is chosen by name in bulk requests. A runtime one skips objects.
	conditional := func(rule *jsontree.Node) bool {
		return cmp.Or(rule.Get("match"), rule.Get("path_match"), rule.Get("match_mapping_type")) != nil
	}
	if !conditional(earlier) || !conditional(later) || earlier.Get("runtime") != nil && later.Get("runtime") == nil {
		return false
	}
	regex := earlier.Get("match_pattern").Text() == "regex" || later.Get("match_pattern").Text() == "regex"
	for condition, patterns := range earlier.All() {
		var covered bool
		switch {
		case condition == "mapping" || condition == "runtime":
			covered = true
		case regex || strings.Contains(condition, "unmatch"):
			covered = patterns.Canonical() == later.Get(condition).Canonical()
		default:
			covered = condition == "match_pattern" || patterns.Text() == "*" || coversPatterns(patterns.List(), later.Get(condition).List())
		}
		if !covered {
			return false
		}
	}
	return true
}

func coversPatterns(wide, narrow []*jsontree.Node) bool {
	for _, pattern := range narrow {
		if !slices.ContainsFunc(wide, func(other *jsontree.Node) bool { return mapping.Match(other.Text(), pattern.Text()) }) {
			return false
		}
	}
	return len(narrow) > 0
}

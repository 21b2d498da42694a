package analyzers

import (
	"fmt"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/words"
)

func priorityOverlap() Rule[Template] {
	return Rule[Template]{Doc: Doc{
		Name:     "priority-overlap",
		Severity: Error,
		Summary:  "Two index templates of equal priority match the same index",
		Why:      "The server refuses whichever is installed second.",
		Details:  "After 3.5, OpenSearch may let patterns such as logs-* and *-prod stand together, so those are an error only with an --engine that refuses them. Templates whose folders are far apart, or that look like copies in neighbouring folders, are a warning.",
	}, Run: func(t Template, _ Preset) []Finding {
		rival := t.Rival
		if rival.Template == nil {
			return nil
		}
		fix := fmt.Sprintf("# In %q, which has the narrower pattern and so should win:\n\"priority\": %d", t.Name, rival.Raises[0].Priority)
		if rival.Pattern.Text() == rival.Other.Text() {
			fix = fmt.Sprintf("# The patterns are the same, so one of the two never applies. Remove it or, for %q to win:\n\"priority\": %d", t.Name, rival.Raises[0].Priority)
		}
		for _, raise := range rival.Raises[1:] {
			fix += fmt.Sprintf("\n# So that it still wins, raise %s to %d.", jsontree.NewString(raise.Template.Name), raise.Priority)
		}
		finding := t.finding(rival.Pattern.Pos, "", fix, "%q and %q, of the template %s, both match an index such as %q, and both have priority %d.",
			rival.Pattern.Text(), rival.Other.Text(), rival.Template.Name, rival.Example, t.Priority())
		finding.Related = []Place{t.finding(rival.Other.Pos, "", "", "").Place()}
		if !rival.Certain {
			finding.Cause = "different folders"
			finding.Severity, finding.Message = Warning, finding.Message+" This may be fine: they lie in different folders, and may be for different clusters."
		}
		if !rival.Plain && t.Target.Meets(engine.Since(engine.OpenSearch, 3, 6)) {
			finding.Severity = Warning
		}
		return []Finding{finding}
	}}
}

func builtInClash() Rule[Template] {
	return templateAdvice(Doc{
		Name:    "built-in-clash",
		Summary: "A template loses to, or ties with, one that comes with Elasticsearch",
		Why:     "Only one template applies to an index. Below priority 100 this one is ignored, and at 100 it is refused.",
		Details: "Elasticsearch installs templates for logs-*-*, metrics-*-*, synthetics-*-* and a few more at priority 100, and Fleet's go up to 200. It does not fire with --engine opensearch.",
	}, func(t Template, _ Preset) []Finding {
		if !t.Target.Meets(engine.Every(engine.Elasticsearch)) || t.Kind == mapping.Composable && t.Priority() > 100 || t.Managed() {
			return nil
		}
		// Adding to the priority keeps the order of templates that all take this advice.
		fix := fmt.Sprintf("# To take those indices from the built-in template; or else narrow the pattern.\n\"priority\": %d", 500+max(t.Priority(), 0))
		if t.Kind == mapping.Legacy {
			fix = "# A legacy template loses to any composable one. Make it composable.\n" + fix
		}
		for _, pattern := range t.Patterns() {
			for _, builtIn := range []string{"logs-*-*", "metrics-*-*", "synthetics-*-*", "profiling-*", "security_solution-*-*", ".kibana-reporting*"} {
				// A pattern such as *-prod overlaps them all, but hardly on a name that is in use.
				if example, plain, found := mapping.Overlap(pattern.Text(), builtIn); plain || found && !strings.HasPrefix(pattern.Text(), "*") {
					finding := t.finding(pattern.Pos, "", fix, "On Elasticsearch, the built-in template for %q has priority 100 and also matches an index such as %q.", builtIn, example)
					finding.Cause = builtIn
					return []Finding{finding}
				}
			}
		}
		return nil
	})
}

func overriddenComponent() Rule[Template] {
	return templateAdvice(Doc{
		Name:    "overridden-component",
		Summary: "A component's definition is silently overridden",
		Why:     "A later definition completely replaces an earlier one, and the server gives no sign of it.",
		Details: "Fires when a field loses its type or a parameter, and when one component changes another's setting or dynamic template. A template's own settings, and components named @custom, are taken to override on purpose.",
	}, func(t Template, _ Preset) (findings []Finding) {
		fix := "# Keep one definition, or reorder composed_of. To see the result:\n" + words.Command("esctl", "lint", "--explain", t.Name, "PATH")
		report := func(r mapping.Redefinition, loss string) {
			earlier, later := t.Library.Origin(r.Earlier.Pos), t.Library.Origin(r.Later.Pos)
			if loss != "" && earlier != later && earlier.Kind == mapping.Component && !strings.HasSuffix(later.Name, "@custom") {
				findings = append(findings, t.finding(r.Later.Pos, r.Path, fix, "In %s, this replaces %q of the component %s: %s.", t.Name, r.Path, earlier.Name, loss))
			}
		}
		for _, r := range t.Redefined {
			report(r, t.lostByRedefining(r))
		}
		for _, r := range t.Reset {
			was, is := r.Earlier.Value, r.Later.Value
			switch {
			case t.Library.Origin(r.Later.Pos).Kind != mapping.Component || was.Canonical() == is.Canonical():
			case was.Len() > 0 || is.Len() > 0:
				report(r, "the two differ")
			case was.Text() != is.Text():
				report(r, fmt.Sprintf("%s becomes %s", was, is))
			}
		}
		return findings
	})
}

// lostByRedefining says what a field loses, or returns "".
func (t Template) lostByRedefining(r mapping.Redefinition) string {
	earlier, later := mapping.Field{Definition: r.Earlier.Value}, mapping.Field{Definition: r.Later.Value}
	forgetful := t.Target.Within(engine.Since(engine.Elasticsearch, 8, 11)) && !mapping.IsImplied(r.Later)
	if earlier.IsObject() && later.IsObject() && !forgetful {
		return ""
	}
	if earlier.Type() != later.Type() {
		return "its type changes from " + earlier.Type() + " to " + later.Type()
	}
	var lost []string
	for name, value := range earlier.Definition.All() {
		kept := later.Definition.Get(name)
		same := kept != nil && (kept.Canonical() == value.Canonical() || value.Kind < jsontree.Array && kept.Text() == value.Text())
		if !same && !slices.Contains([]string{"type", "properties", "subobjects", "meta", "ignore_above"}, name) {
			lost = append(lost, name)
		}
	}
	if len(lost) == 0 {
		return ""
	}
	return "it loses that definition's " + words.List(lost, 4)
}

func tooManyTemplateShards() Rule[Template] {
	return templateAdvice(Doc{
		Name:    "too-many-shards",
		Summary: "A template gives each index many primary shards",
		Why:     "Every search visits every shard, and the number cannot be changed once an index exists.",
		Details: "Fires above template_shards. esctl plan shards works out how many the data needs.",
	}, func(t Template, preset Preset) []Finding {
		shards := t.Settings.Int("number_of_shards", 1)
		if shards <= preset.Template.Shards || shards > 1024 {
			return nil
		}
		return []Finding{t.finding(t.Settings.Get("number_of_shards").Pos, "index.number_of_shards",
			"# Work out the number from the size of one index and the data nodes:\nesctl plan shards --size 100gb --nodes 3",
			"Each index gets %d primary shards, which pays off only above %s of data in each.", shards, words.Bytes(int64(shards)*preset.Shards.MinBytes))}
	})
}

func needsReindex() Rule[Template] {
	return Rule[Template]{Doc: Doc{
		Name:     NeedsReindex,
		Severity: Error,
		Summary:  "A change since --against cannot be applied to existing indices",
		Why:      "Old and new indices will disagree until the old data is indexed again.",
		Details:  "A new type, analyzer or other fixed parameter or setting is an error. A new multi-field or copy_to, which an update by query fills, is a warning. A removed field is a note.",
	}, Run: func(t Template, _ Preset) (findings []Finding) {
		if t.Previous == nil {
			return nil
		}
		changes := mapping.Changes(t.Previous, t.Composed)
		if len(changes) == 0 {
			return nil
		}
		command := words.Command(slices.Concat([]string{"esctl", "migrate", "plan", "INDEX", "--to", "NEW_INDEX"}, t.MappingFlags())...)
		for _, change := range changes {
			finding := t.finding(change.Pos, change.Path, "# Copy each existing index, or alias, into a new index that has the change:\n"+command, "%s", change.Message)
			switch change.Effect {
			case mapping.Backfill:
				finding.Severity, finding.Fix = Warning, "# For each existing index, this prints the requests that make the change in place, and plans a migration as an alternative:\n"+command
			case mapping.Leftover:
				finding.Severity, finding.Fix = Info, "# If its data must go, copy each existing index without it:\n"+command+leftOut(t, change.Path)
			}
			findings = append(findings, finding)
		}
		return findings
	}}
}

// leftOut is the flag that keeps a removed field out of a migration. A multi-field goes with its leaf's old definition.
func leftOut(t Template, path string) string {
	if mapping.Find(t.Previous.Root, path) == nil {
		return ""
	}
	return " " + words.Command("--drop", path)
}

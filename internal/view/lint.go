package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"esctl/analyzers"
	"esctl/internal/lint"
	"esctl/internal/render"
	"esctl/internal/words"
)

// How much of a lint report a page shows. The machine formats have all of it.
const (
	lintErrorsPerRule = 20 // in one file
	lintAdvicePerRule = 3
	lintTemplates     = 10
)

// Lint shows the findings with their source lines, then the largest templates.
func Lint(page *render.Page, report lint.Report) {
	tone, found := tally(report.Findings)
	var checked []string
	if len(report.Templates) > 0 || report.Searches == 0 {
		checked = append(checked, words.Count(len(report.Templates), "template"))
	}
	if report.Searches > 0 {
		checked = append(checked, words.Count(report.Searches, "search"))
	}
	page.Verdict(tone, "%s in %s, checked for %s.", strings.ToUpper(found[:1])+found[1:], words.List(checked, 2), report.Engine)
	var asides []string
	for _, aside := range []struct {
		count      int
		noun, what string
	}{{len(report.Skipped), "file", "skipped as not a template"}, {report.Ignored, "finding", "ignored"}, {report.Baselined, "finding", "in the baseline"}} {
		if aside.count > 0 {
			asides = append(asides, words.Count(aside.count, aside.noun)+" "+aside.what)
		}
	}
	if len(asides) > 0 {
		page.Note("%s.", strings.Join(asides, "; "))
	}
	lintFindings(page, report)
	lintTemplateTable(page, report.Templates)
}

func lintFindings(page *render.Page, report lint.Report) {
	type group struct {
		file, rule string
		severity   analyzers.Severity
	}
	total, shown, explained := map[group]int{}, map[group]int{}, map[string]bool{}
	for _, f := range report.Findings {
		total[group{f.File, f.Rule, f.Severity}]++
	}
	for _, f := range report.Findings {
		at, most := group{f.File, f.Rule, f.Severity}, lintAdvicePerRule
		if f.Severity == analyzers.Error {
			most = lintErrorsPerRule
		}
		if shown[at]++; shown[at] > most {
			continue
		}
		page.Label(severityTones[f.Severity], f.Severity.String(), "%s:%d:%d: %s", f.File, f.Line, f.Column, f.Rule)
		page.Text("%s", f.Message)
		if line := report.SourceLine(f); line != "" {
			page.Code(excerpt(line, f.Line, f.Column))
		}
		if len(f.Related) > 0 {
			page.Note("%s", seeAlso(f))
		}
		if !explained[f.Why] && f.Why != "" {
			explained[f.Why] = true
			page.Note("%s", f.Why)
		}
		if !strings.HasPrefix(f.Fix, "#") {
			page.Note("Write:")
		}
		page.Code(f.Fix)
		if shown[at] == most && total[at] > most {
			page.Note("This file has %s more of these; -o json lists them all.", words.Number(total[at]-most))
		}
	}
}

func seeAlso(f analyzers.Finding) string {
	var places []string
	for _, at := range f.Related {
		places = append(places, fmt.Sprintf("%s:%d", at.File, at.Line))
	}
	return "See also " + words.List(places, 3) + "."
}

// excerpt shows the part of a line around a column, and points at it.
func excerpt(line string, number, column int) string {
	const width, leastAfter = 84, 24
	runes := []rune(strings.ReplaceAll(line, "\t", " "))
	at := min(max(column-1, 0), len(runes))
	left, right := strings.TrimLeft(string(runes[:at]), " "), runes[at:]
	if kept, room := []rune(left), width-min(len(right), leastAfter); len(kept) > room {
		left = "…" + string(kept[len(kept)-room+1:])
	}
	if room := width - len([]rune(left)); len(right) > room {
		right = append(right[:room:room], '…')
	}
	left, gutter := render.Clean(left), fmt.Sprint(number)
	return fmt.Sprintf("%s | %s%s\n%s | %s^", gutter, left, string(right), strings.Repeat(" ", len(gutter)), strings.Repeat(" ", render.Width(left)))
}

func lintTemplateTable(page *render.Page, templates []lint.Summary) {
	if len(templates) == 0 {
		return
	}
	if len(templates) > lintTemplates {
		page.Heading("The %d templates with the most fields", lintTemplates)
	} else {
		page.Heading("Templates")
	}
	templates = slices.SortedStableFunc(slices.Values(templates), func(a, b lint.Summary) int { return b.Fields - a.Fields })
	var rows [][]string
	for _, t := range templates[:min(len(templates), lintTemplates)] {
		fields := words.Number(t.Fields)
		if t.Partial {
			fields += "+"
		}
		rows = append(rows, []string{t.Name, string(t.Kind), fields, words.Number(t.FieldLimit), t.File})
	}
	page.Table([]render.Column{render.Left("Template"), render.Left("Kind"), render.Right("Fields"), render.Right("Limit"), render.Left("File")}, rows)
}

// LintExplanation shows where each part of a composed template came from, then the template.
func LintExplanation(page *render.Page, e lint.Explanation) {
	var layers []string
	for _, layer := range e.Layers {
		layers = append(layers, fmt.Sprintf("%s (%s)", layer.Template, layer.File))
	}
	page.Verdict(render.Neutral, "%s has %s of %s fields, composed for %s.", e.Name, words.Number(e.FieldCount), words.Number(e.FieldLimit), e.Engine)
	if len(e.Unread) > 0 {
		page.Text("This is not the whole template: %s could not be read.", words.List(e.Unread, 10))
	}
	page.Heading("Layers; later ones override earlier ones")
	page.Bullets(layers...)
	for _, section := range []struct {
		title, value, prefix string
		parts                []lint.Part
	}{{"Index settings", "Value", "index.", e.Settings}, {"Fields", "Type", "", e.Fields}, {"Others", "Value", "", e.Others}} {
		var rows [][]string
		for _, part := range section.parts {
			var lost []string
			for _, origin := range part.Overrides {
				lost = append(lost, originLine(origin))
			}
			rows = append(rows, []string{strings.TrimPrefix(part.Name, section.prefix), part.Value, cmp.Or(originLine(part.From), "the engine"), strings.Join(lost, ", ")})
		}
		if len(rows) > 0 {
			page.Heading("%s", section.title)
			page.Table([]render.Column{render.Left("Name"), render.Left(section.value), render.Left("From"), render.Left("Overrides")}, rows)
		}
	}
	page.Heading("Composed template")
	page.Code(e.Template.Indented())
}

func originLine(origin lint.Origin) string {
	if origin.Template == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", origin.Template, origin.Line)
}

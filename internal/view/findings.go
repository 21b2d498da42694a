// Package view lays each command's result out as a page for people. One file per result.
package view

import (
	"fmt"

	"esctl/analyzers"
	"esctl/internal/render"
	"esctl/internal/words"
)

var severityTones = map[analyzers.Severity]render.Tone{analyzers.Error: render.Bad, analyzers.Warning: render.Caution}

// finding shows the evidence, why it matters, and the fix.
func finding(page *render.Page, f analyzers.Finding) {
	page.Label(severityTones[f.Severity], f.Severity.String(), "%s: %s", f.Rule, f.Subject)
	page.Text("%s", f.Message)
	var symptoms []string
	for _, s := range f.Symptoms {
		symptoms = append(symptoms, fmt.Sprintf("Symptom, %s: %s: %s", s.Rule, s.Subject, s.Message))
	}
	if len(symptoms) > 0 {
		page.Bullets(symptoms...)
	}
	if f.Why != "" {
		page.Note("%s", f.Why)
	}
	if f.Fix != "" {
		page.Code(f.Fix)
	}
	if f.Stopgap != "" {
		page.Text("Until that is done:")
		page.Code(f.Stopgap)
	}
}

// tally sums findings up for a verdict: "1 error and 2 warnings", or "no findings".
func tally(findings []analyzers.Finding) (render.Tone, string) {
	if len(findings) == 0 {
		return render.Good, "no findings"
	}
	counts := map[analyzers.Severity]int{}
	worst := analyzers.Info
	for _, f := range findings {
		counts[f.Severity]++
		worst = max(worst, f.Severity)
	}
	nouns := map[analyzers.Severity]string{analyzers.Error: "error", analyzers.Warning: "warning", analyzers.Info: "note"}
	var parts []string
	for severity := analyzers.Error; severity >= analyzers.Info; severity-- {
		if counts[severity] > 0 {
			parts = append(parts, words.Count(counts[severity], nouns[severity]))
		}
	}
	return severityTones[worst], words.List(parts, len(parts))
}

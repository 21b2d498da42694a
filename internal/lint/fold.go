package lint

import (
	"fmt"
	"slices"

	"esctl/analyzers"
	"esctl/internal/words"
)

// Fold joins the findings that have one cause, and lists the places of the others under the first.
// It comes after ignores and the baseline, so that those still decide place by place.
func Fold(findings []analyzers.Finding) []analyzers.Finding {
	type key struct {
		rule, cause string
		severity    analyzers.Severity
	}
	first, more := map[key]int{}, map[int]int{}
	folded := []analyzers.Finding{}
	for _, f := range findings {
		at, seen := first[key{f.Rule, f.Cause, f.Severity}]
		if !seen || f.Cause == "" {
			first[key{f.Rule, f.Cause, f.Severity}] = len(folded)
			f.Related = slices.Clip(f.Related)
			folded = append(folded, f)
			continue
		}
		more[at]++
		folded[at].Related = append(folded[at].Related, f.Place())
	}
	for at, count := range more {
		folded[at].Message += fmt.Sprintf(" The same goes for %s.", words.Count(count, "more place"))
	}
	return folded
}

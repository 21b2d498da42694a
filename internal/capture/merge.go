package capture

import (
	"maps"
	"slices"
	"strings"
	"time"

	"esctl/internal/dated"
	"esctl/internal/words"
)

// MergeCommand plans the merge of those indices that are dated and small, and counts how many fewer there
// would be. It is "" unless that is worth a migration.
func MergeCommand(indices []*Index, now time.Time) (command string, saved int) {
	const fewestSaved, largestMerged = 5, 30 << 30
	var texts []string
	var bytes int64
	for _, index := range indices {
		if index.Measured && !index.Hidden && !index.Mounted() && index.DataStream == "" && index.Migration == nil && !strings.HasPrefix(index.Name, ".") {
			// After a rollback, a backup serves under its day's name.
			texts, bytes = append(texts, strings.TrimSuffix(index.Name, ".backup")), bytes+index.PrimaryBytes
		}
	}
	names, _, _ := dated.Read(texts, "") // none, if they are ambiguous
	for _, unit := range []dated.Unit{dated.Month, dated.Week, dated.Year} {
		periods, _ := dated.Periods(names, unit, now)
		patterns, longest := map[string]bool{}, 0
		saved = 0
		for _, period := range periods {
			if series := period.Names[0].Series(); !period.Current && len(period.Names) > 1 && series != "*" {
				patterns[series], saved, longest = true, saved+len(period.Names)-1, max(longest, len(period.Names))
			}
		}
		if saved >= fewestSaved && bytes/int64(len(texts))*int64(longest) <= largestMerged {
			pattern := strings.Join(slices.Sorted(maps.Keys(patterns)), ",")
			return words.Command("esctl", "migrate", "plan", pattern, "--merge-by", string(unit), "--out", "plan.yaml"), saved
		}
	}
	return "", 0
}

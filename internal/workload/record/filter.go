package record

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"esctl/internal/activity"
	"esctl/internal/cluster"
	"esctl/internal/mapping"
)

// filter reports whether a search is to be recorded.
type filter func(activity.Search) bool

func newFilter(ctx context.Context, client *cluster.Client, target string) (filter, error) {
	if target == "" {
		return func(activity.Search) bool { return true }, nil
	}
	if err := cluster.CheckSearchable(target); err != nil {
		return nil, err
	}
	names, err := client.NamesReaching(ctx, target)
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("no index matches %q", target)
	}
	return reaching(names), err
}

// reaching passes the searches that go to any of names. Those of a scroll or a point in time name no index.
func reaching(names []string) filter {
	dateMath := regexp.MustCompile(`\{.*\}`)
	known := map[string]bool{}
	return func(s activity.Search) bool {
		if s.Indices == "" {
			return s.Body != "" && !gjson.Get(s.Body, "pit").Exists()
		}
		if _, ok := known[s.Indices]; !ok {
			patterns := strings.Split(s.Indices, ",")
			for i, pattern := range patterns {
				patterns[i] = dateMath.ReplaceAllString(strings.Trim(pattern, "<>"), "*")
			}
			known[s.Indices] = slices.ContainsFunc(names, func(name string) bool { return selects(patterns, name) })
		}
		return known[s.Indices]
	}
}

// selects applies patterns in order, as the engines do. One that starts with - takes names out again.
func selects(patterns []string, name string) (selected bool) {
	for _, pattern := range patterns {
		if excluded, ok := strings.CutPrefix(pattern, "-"); ok {
			selected = selected && !mapping.Match(excluded, name)
		} else {
			selected = selected || pattern == "_all" || mapping.Match(pattern, name)
		}
	}
	return selected
}

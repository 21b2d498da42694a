package profiles

import (
	"cmp"
	"context"
	"fmt"

	"esctl/internal/stored"

	"esctl/internal/jsontree"
)

// Searcher runs a search and returns the response.
type Searcher interface {
	Search(context.Context, stored.Search) ([]byte, error)
}

// Measure profiles searches. With runs above zero it warms each up once and reports the medians of
// that many runs; the searches take turns, so a change in the cluster's load falls on all alike.
func Measure(ctx context.Context, client Searcher, searches []stored.Search, runs int) ([]Report, error) {
	measured := make([][]Run, len(searches))
	for round := range runs + 1 {
		for i, search := range searches {
			if runs > 0 { // stay on the copies that were warmed up
				search.Preference = cmp.Or(search.Preference, "esctl-profile")
			}
			run, err := runOnce(ctx, client, search)
			if err != nil {
				return nil, err
			}
			if round > 0 || runs == 0 {
				measured[i] = append(measured[i], run)
			}
		}
	}
	reports := make([]Report, len(searches))
	for i := range searches {
		reports[i] = Summarize(measured[i])
	}
	return reports, nil
}

func runOnce(ctx context.Context, client Searcher, search stored.Search) (Run, error) {
	body := search.Body
	search.Body = body.Clone().Set("profile", jsontree.NewBool(true))
	reply, err := client.Search(ctx, search)
	if err != nil {
		return Run{}, err
	}
	run, err := Parse(reply)
	if err != nil {
		return Run{}, fmt.Errorf("cannot profile %s: %w", search.Target, err)
	}
	run.Target, run.Body = search.Target, body
	return run, nil
}

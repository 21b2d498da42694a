package compare

import (
	"context"
	"time"

	"esctl/internal/stored"

	"esctl/internal/cluster"
	"esctl/internal/migrate/searches"
	"esctl/internal/searchfile"
	"esctl/internal/stats"
)

// Report is the result for a set of searches.
type Report struct {
	Source   string       `json:"source"`
	Target   string       `json:"target"`
	Runs     int          `json:"runs"` // timed, for each search and side
	Searches []Comparison `json:"searches"`
	Remarks  []string     `json:"remarks"`
	// The sums of the medians, and their ratio, over the searches that were timed.
	SourceMillis float64 `json:"source_ms,omitzero"`
	TargetMillis float64 `json:"target_ms,omitzero"`
	Speedup      float64 `json:"speedup,omitzero"`
}

// Count is the number of searches whose outcome passes the test.
func (r Report) Count(test func(Outcome) bool) (n int) {
	for _, c := range r.Searches {
		if test(c.Outcome) {
			n++
		}
	}
	return n
}

// FirstPagesLost counts the searches that differ only in keeping too little of their first page, and gives the least that one keeps.
func (r Report) FirstPagesLost() (n, leastPercent int) {
	leastPercent = 100
	for _, c := range r.Searches {
		if c.Outcome == Different && c.onlyFirstPage {
			n, leastPercent = n+1, min(leastPercent, c.Overlap.Percent)
		}
	}
	return n, leastPercent
}

// Timing says how searches are timed.
type Timing struct {
	Runs int // 0 compares only the answers
	Now  func() time.Time
}

// Run compares the searches, and times those whose answers agree or differ only on purpose.
func (c Comparer) Run(ctx context.Context, all []searchfile.Search, timing Timing, progress func(done int)) (Report, error) {
	report := Report{Source: c.Source, Target: c.Target, Runs: timing.Runs}
	for i, s := range all {
		result, err := c.Compare(ctx, s)
		if err == nil && timing.Runs > 0 && (result.Outcome.Agrees() || result.Outcome == Narrowed) {
			err = c.time(ctx, s, timing, &result)
		}
		if err != nil {
			return Report{}, err
		}
		report.Searches = append(report.Searches, result)
		report.SourceMillis += result.Source.MedianMillis
		report.TargetMillis += result.Target.MedianMillis
		progress(i + 1)
	}
	if report.TargetMillis > 0 {
		report.Speedup = report.SourceMillis / report.TargetMillis
	}
	return report, nil
}

// time sends the search as its client would, past the request cache. The sides take turns, and take turns
// at going first, so that a change in the cluster's load falls on both. Half as many runs again warm up.
func (c Comparer) time(ctx context.Context, s searchfile.Search, timing Timing, result *Comparison) error {
	rewritten, err := searches.Rewrite(s, c.Rewriter)
	if err != nil {
		return err
	}
	requests := [2]stored.Search{c.request(c.Source, s.Routing, s.Body), c.request(c.Target, s.Routing, rewritten.Result.Body)}
	clients := [2]*cluster.Client{c.From, c.To}
	var millis [2][]float64
	for run := -timing.Runs / 2; run < timing.Runs; run++ {
		for turn := range 2 {
			side, started := (run+turn)&1, timing.Now()
			if _, err := clients[side].Search(ctx, requests[side]); err != nil {
				return err
			}
			if run >= 0 {
				millis[side] = append(millis[side], timing.Now().Sub(started).Seconds()*1000)
			}
		}
	}
	result.Source.MedianMillis, result.Target.MedianMillis = stats.Median(millis[0]), stats.Median(millis[1])
	if result.Target.MedianMillis > 0 {
		result.Speedup = result.Source.MedianMillis / result.Target.MedianMillis
	}
	return nil
}

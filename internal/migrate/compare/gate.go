package compare

import (
	"context"
	"slices"

	"esctl/internal/searchfile"
)

// On a source that takes writes, one round can agree or differ by chance. These many in a row, each
// after a catch-up and each with the very same result, count as settled.
const (
	roundsToPass = 2
	roundsToFail = 6
)

// Gate compares searches during a cut-over, while the source may be taking writes. It settles what it
// can beforehand, and leaves only the rest for the write block, when both sides hold still.
type Gate struct {
	Comparer
	Searches []searchfile.Search
	// CatchUp brings the target up to date and makes both sides searchable.
	CatchUp func(context.Context) error

	unsettled []searchfile.Search
}

// BeforeBlock reports on the searches that it could settle.
func (g *Gate) BeforeBlock(ctx context.Context) (Report, error) {
	report := Report{Source: g.Source, Target: g.Target}
	type pending struct {
		search searchfile.Search
		first  Comparison
	}
	var open []pending
	for _, s := range g.Searches {
		open = append(open, pending{search: s})
	}
	g.unsettled = nil
	for round := 1; len(open) > 0; round++ {
		if err := g.CatchUp(ctx); err != nil {
			return report, err
		}
		var next []pending
		for _, p := range open {
			result, err := g.Compare(ctx, p.search)
			if err != nil {
				return report, err
			}
			switch agrees := result.Outcome.Agrees(); {
			case round == 1:
				next = append(next, pending{p.search, result})
			case agrees != p.first.Outcome.Agrees() || !slices.Equal(result.Differences, p.first.Differences):
				g.unsettled = append(g.unsettled, p.search)
			case agrees && round == roundsToPass || round == roundsToFail:
				report.Searches = append(report.Searches, result)
			default:
				next = append(next, p)
			}
		}
		open = next
	}
	return report, nil
}

// WhileBlocked reports on the searches whose answers kept moving. The target must be up to date and searchable.
func (g *Gate) WhileBlocked(ctx context.Context) (Report, error) {
	return g.Run(ctx, g.unsettled, Timing{}, func(int) {})
}

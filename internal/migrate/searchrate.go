package migrate

import (
	"context"
	"math"
	"slices"
	"time"

	"esctl/internal/migrate/journal"
	"esctl/internal/parallel"
	"esctl/internal/stored"
)

// DefaultSample is how long searches are counted for.
const DefaultSample = time.Second

// SearchRate is how much others than esctl search some indices.
type SearchRate struct {
	// PerSecond is that of the shard that is searched most. A search reaches each shard once, unless it is routed or
	// names only some of the indices. Then the truth lies between this and ShardSearchesPerSecond.
	PerSecond              float64 `json:"per_second"`
	ShardSearchesPerSecond float64 `json:"shard_searches_per_second"`
	Seconds                float64 `json:"seconds"` // for which they were counted
}

// Searched is a rate, or why there is none.
type Searched struct {
	Rate    *SearchRate `json:"source_searches,omitzero"`
	Unknown string      `json:"source_searches_unknown,omitzero"`
}

// CountSearches counts, for the time of sample, those that others send to the source or, after the cut-over, the old indices.
func (m *Migration) CountSearches(ctx context.Context, sample time.Duration) Searched {
	if sample == 0 {
		return Searched{}
	}
	rate, err := m.searchRate(ctx, sample, m.newEnds().names)
	if err != nil {
		return Searched{Unknown: err.Error()}
	}
	return Searched{Rate: &rate}
}

// StatusWithSearches is Status once the searches have been counted, in the phases in which readers move.
func (m *Migration) StatusWithSearches(ctx context.Context, sample time.Duration) (Status, error) {
	record := m.record()
	// Nothing must delay the news of a block.
	if sample == 0 || record.Swap != nil || !slices.Contains([]journal.Phase{journal.Copying, journal.Copied, journal.CutOver}, record.Phase) {
		return m.Status(ctx)
	}
	searched := m.CountSearches(ctx, sample)
	if err := m.load(ctx); err != nil {
		return Status{}, err
	}
	s, err := m.Status(ctx)
	s.Searched = searched
	return s, err
}

// Outlook is what the user should know of the readers before agreeing to the cut-over.
type Outlook struct {
	Searched
	ReadAlias string // if it leads to the target already
	// Following says that a follower is at work, and Elsewhere that its cache is not this process's.
	Following, Elsewhere bool
}

// Outlook counts searches for the time of sample.
func (m *Migration) Outlook(ctx context.Context, sample time.Duration) (Outlook, error) {
	s, err := m.overview(ctx, m.journal)
	if err != nil || s.Swapping {
		return Outlook{}, err
	}
	return Outlook{m.CountSearches(ctx, sample), s.ReadAlias, s.Following, s.Following && m.record().Lease.Folder != m.folder.Address()}, nil
}

func (m *Migration) searchRate(ctx context.Context, sample time.Duration, indices []string) (SearchRate, error) {
	// A shard adds a search to its total and to its group in two steps, so one reading can be off by a
	// search of esctl's own. Of two at each end, those count that lie closer together.
	var readings [4]stored.SearchCounts
	var asked [4]time.Time
	for i := range readings {
		var err error
		if i == 2 {
			if err = parallel.Sleep(ctx, sample-time.Since(asked[1])); err != nil {
				return SearchRate{}, err
			}
		}
		asked[i] = time.Now()
		if readings[i], err = m.From.SearchCounts(ctx, indices...); err != nil {
			return SearchRate{}, err
		}
	}
	return rateOf(readings, asked[2].Sub(asked[1])), nil
}

func rateOf(readings [4]stored.SearchCounts, elapsed time.Duration) SearchRate {
	byShard := map[stored.Shard]int64{}
	for held, end := range readings[2] {
		if again, stayed := readings[3][held]; stayed {
			end = min(end, again)
		}
		byShard[held.Shard] += max(0, end-max(readings[0][held], readings[1][held]))
	}
	var most, all int64
	for _, searches := range byShard {
		most, all = max(most, searches), all+searches
	}
	// Three decimals, and never zero for a search that was seen.
	rounded := func(value float64) float64 { return math.Ceil(value*1000) / 1000 }
	seconds := elapsed.Seconds()
	return SearchRate{PerSecond: rounded(float64(most) / seconds), ShardSearchesPerSecond: rounded(float64(all) / seconds), Seconds: rounded(seconds)}
}

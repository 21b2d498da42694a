package verify

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Strikes is how often an id must differ, unchanged on both sides and with a catch-up in between,
// before it counts as a difference and not as a write on its way.
const Strikes = 3

// Difference is an id on which the target does not mirror the source.
type Difference struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Suspects are ids that differed when last read, which on a live source is usually only lag.
type Suspects struct {
	Link *Link
	// Excused, if set, clears a pair that something else answers for.
	Excused func(Pair, Verdict) bool
	// Differs hears of an id that is out of strikes, and Restless of one that keeps changing.
	Differs  func(Difference) error
	Restless func(id string)

	open map[string]suspicion
}

type suspicion struct {
	fingerprint    string
	strikes, looks int
}

// Len counts the ids that are still open.
func (s *Suspects) Len() int { return len(s.open) }

// Add opens ids.
func (s *Suspects) Add(ids ...string) {
	if s.open == nil {
		s.open = map[string]suspicion{}
	}
	for _, id := range ids {
		s.open[strings.Clone(id)] = s.open[id]
	}
}

// Recheck compares the suspects again, and closes those that agree or have now differed limit times.
func (s *Suspects) Recheck(ctx context.Context, limit int) error {
	return s.Link.LookUp(ctx, slices.Sorted(maps.Keys(s.open)), func(pairs []Pair) error {
		for _, p := range pairs {
			earlier, v := s.open[p.ID], s.Link.Judge(p)
			delete(s.open, p.ID)
			if v.Fault == "" || s.Excused != nil && s.Excused(p, v) {
				continue
			}
			current := suspicion{fingerprint(p), 1, earlier.looks + 1}
			if earlier.fingerprint == current.fingerprint {
				current.strikes += earlier.strikes
			}
			switch {
			case current.strikes >= limit:
				if err := s.Differs(Difference{p.ID, v.Fault}); err != nil {
					return err
				}
			case current.looks >= 2*Strikes:
				s.Restless(p.ID)
			default:
				s.open[p.ID] = current
			}
		}
		return nil
	})
}

// fingerprint stays the same for as long as neither side's documents change.
func fingerprint(p Pair) (text string) {
	for _, doc := range slices.Concat(p.Sources, p.Held) {
		text += fmt.Sprint(doc.Index, " ", doc.SeqNo, " ")
	}
	return text
}

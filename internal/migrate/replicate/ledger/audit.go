package ledger

import (
	"maps"
	"math/bits"
	"slices"

	"esctl/internal/stored"
)

const (
	bucketsPerCensus = 256
	spansPerCensus   = 16   // so that each step narrows the search at least 16 times
	listedWhole      = 1024 // this few numbers are asked for one by one
)

// Census counts the shard's live documents within spans, by the start of each interval that has any.
type Census func(spans []stored.Span, interval int64) (map[int64]int64, error)

// Discrepancies are the ways in which a shard and its ledger differ.
type Discrepancies struct {
	Gone    []Entry // updated or deleted since they were recorded
	Unknown []int64 // alive, but not recorded; in order
	Thinned []Group // numbers that several documents share, of which some are gone
	More    bool    // the audit stopped at its limit
}

// Group is the entries that share a sequence number. Alive is how many documents still have it.
type Group struct {
	Entries []Entry
	Alive   int
}

// Audit compares the ledger with the shard below the number through, and stops once it has found
// about limit discrepancies. It counts coarsely first and looks closer only where the counts differ,
// so all but the first count depend on the number of changes and not on the size of the shard.
func (l *Ledger) Audit(census Census, through int64, limit int) (Discrepancies, error) {
	return (&audit{ledger: l, census: census, limit: limit}).run(stored.Span{To: through})
}

// Parts divides the numbers below through into spans for AuditSums, in order. An audit that has stopped at its limit starts
// again with a count of its whole span. Over a whole shard, the work would grow with its size times its changes.
func Parts(through int64) (parts []stored.Span) {
	const leastNumbers, mostParts = bucketsPerCensus * listedWhole, 64
	size := max(leastNumbers, int64(1)<<bits.Len64(uint64(through/mostParts))) // a power of two, so each starts with a bucket
	for from := int64(0); from < through; from += size {
		parts = append(parts, stored.Span{From: from, To: min(from+size, through)})
	}
	return parts
}

// AuditSums is Audit of a span, with a census that adds up each document's sequence number plus one. In a count,
// a document that has gone can hide one beside it that was never recorded. In a sum it cannot, but a sum costs the server more.
func (l *Ledger) AuditSums(census Census, span stored.Span, limit int) (Discrepancies, error) {
	return (&audit{ledger: l, census: census, limit: limit, bySum: true}).run(span)
}

func weight(seqNo int64) int64 { return seqNo + 1 }

func (a *audit) run(span stored.Span) (Discrepancies, error) {
	if span.From == span.To {
		return a.found, nil
	}
	err := a.narrow([]stored.Span{span})
	return a.found, err
}

type audit struct {
	ledger *Ledger
	census Census
	limit  int
	bySum  bool
	found  Discrepancies
}

// share is what one document adds to a census.
func (a *audit) share(seqNo int64) int64 {
	if a.bySum {
		return weight(seqNo)
	}
	return 1
}

func (a *audit) narrow(spans []stored.Span) error {
	if len(a.found.Gone)+len(a.found.Unknown)+len(a.found.Thinned) >= a.limit {
		a.found.More = true
		return nil
	}
	var numbers int64
	for _, span := range spans {
		numbers += span.To - span.From
	}
	if numbers <= listedWhole {
		return a.list(spans)
	}
	interval := int64(1) << bits.Len64(uint64((numbers-1)/bucketsPerCensus))
	surplus, err := a.census(spans, interval)
	if err != nil {
		return err
	}
	if err := a.subtract(surplus, spans, interval); err != nil {
		return err
	}
	var differing []stored.Span
	for _, span := range spans {
		for from := span.From / interval * interval; from < span.To; from += interval {
			if surplus[from] != 0 {
				differing = append(differing, stored.Span{From: max(from, span.From), To: min(from+interval, span.To)})
			}
		}
	}
	for group := range slices.Chunk(differing, max(spansPerCensus, int(min(listedWhole/interval, 64)))) {
		if err := a.narrow(group); err != nil {
			return err
		}
	}
	return nil
}

func (a *audit) list(spans []stored.Span) error {
	alive, err := a.census(spans, 1)
	if err != nil {
		return err
	}
	recorded := map[int64][]Entry{}
	for _, span := range spans {
		err := a.ledger.each(span, func(seqNo, offset int64, id []byte) {
			recorded[seqNo] = append(recorded[seqNo], Entry{seqNo, string(id), offset})
		})
		if err != nil {
			return err
		}
	}
	for _, seqNo := range slices.Sorted(maps.Keys(recorded)) {
		entries, count := recorded[seqNo], int(alive[seqNo]/a.share(seqNo))
		if count == 0 {
			a.found.Gone = append(a.found.Gone, entries...)
		} else if count < len(entries) {
			a.found.Thinned = append(a.found.Thinned, Group{entries, count})
		}
		if count <= len(entries) {
			delete(alive, seqNo)
		}
	}
	a.found.Unknown = append(a.found.Unknown, slices.Sorted(maps.Keys(alive))...)
	return nil
}

// subtract takes the ledger's entries within spans off counts, from memory where the buckets allow.
func (a *audit) subtract(counts map[int64]int64, spans []stored.Span, interval int64) error {
	l := a.ledger
	for _, span := range spans {
		if interval >= l.width && span.From%l.width == 0 {
			for ; span.From < l.next && (span.From+l.width <= span.To || l.next <= span.To); span.From += l.width {
				if b := l.buckets[span.From/l.width]; a.bySum {
					counts[span.From/interval*interval] -= b.sum
				} else {
					counts[span.From/interval*interval] -= b.live
				}
			}
		}
		if span.From < min(span.To, l.next) {
			if err := l.each(span, func(seqNo, _ int64, _ []byte) { counts[seqNo/interval*interval] -= a.share(seqNo) }); err != nil {
				return err
			}
		}
	}
	return nil
}

package workload

import (
	"slices"
	"strings"
	"time"
)

const (
	// slack is how far apart the shards of one search may run, through queues and unequal clocks.
	slack = time.Second
	// horizon is how long a search waits for the line of a slower shard.
	horizon = 2 * time.Minute

	maxOpen      = 20_000
	maxOpenBytes = 24 << 20
	maxRivals    = 64 // open searches of one text that a line is tried against
	lookBack     = 8  // recent searches that a match_none line is tried against
)

// joiner puts the lines that shards log back together as searches. No id links them. Lines belong to
// one search if they have the same text, overlap in time, and no shard appears twice in a phase.
type joiner struct {
	emit   func(*Search) error
	queue  []*openSearch            // oldest first
	rivals map[uint64][]*openSearch // by key, oldest first
	bytes  int
}

type openSearch struct {
	Search
	rewriting
	key, sender  uint64
	totalShards  int
	slots        []uint64
	fewSlots     [6]uint64 // spares most searches an allocation
	indices      []string
	lines        [3]int           // by phase
	slowest      [3]time.Duration // by phase
	start, end   time.Time
	requestNamed string // the target that a request-level line gave
}

func newJoiner(emit func(*Search) error) *joiner {
	return &joiner{emit: emit, rivals: map[uint64][]*openSearch{}}
}

func (j *joiner) add(e *entry) error {
	sender := mix(hash(e.requestID), uint64(e.totalShards))
	key, slot, start := mix(sender, e.rangeless), e.slot(), e.Time.Add(-e.Took)
	search := j.find(e, key, sender, slot, start)
	if search == nil {
		search = &openSearch{Search: e.Clone(), rewriting: e.rewriting, sender: sender, totalShards: e.totalShards, start: start, end: e.Time}
		search.slots = search.fewSlots[:0]
		j.queue = append(j.queue, search)
		j.enlist(search, key)
		j.bytes += len(e.Body)
	} else if search.Rewritten && !e.Rewritten || search.matchNone && !e.matchNone {
		// This shard kept more of what the client sent.
		j.bytes += len(e.Body) - len(search.Body)
		search.Body, search.bodyHash, search.Rewritten, search.rewriting = strings.Clone(e.Body), e.bodyHash, e.Rewritten, e.rewriting
		j.delist(search)
		j.enlist(search, key)
	}
	search.take(e, slot, start)
	j.bytes += slotBytes

	for len(j.queue) > 0 && (len(j.queue) > maxOpen || j.bytes > maxOpenBytes || e.Time.Sub(j.queue[0].end) > horizon) {
		if err := j.closeOldest(); err != nil {
			return err
		}
	}
	return nil
}

// slotBytes is about what one line adds to an open search.
const slotBytes = 32

func (j *joiner) find(e *entry, key, sender, slot uint64, start time.Time) *openSearch {
	var loose *openSearch
	for _, search := range j.rivals[key] {
		if exact := search.bodyHash == e.bodyHash; exact && search.hasRoom(e, slot, start) {
			return search
		} else if !exact && loose == nil && (search.isLoose() || e.isLoose()) && search.hasRoom(e, slot, start) {
			loose = search
		}
	}
	if loose != nil {
		return loose
	}
	for _, search := range j.queue[max(0, len(j.queue)-lookBack):] {
		// A shard without any of a k-NN search's nearest documents has match_none in its place.
		differs := search.matchNone != e.matchNone || e.matchNone && e.knn && search.knn
		if differs && search.sender == sender && search.hasRoom(e, slot, start) && sameButForQuery(search.Body, e.Body) {
			return search
		}
	}
	return nil
}

func (j *joiner) enlist(search *openSearch, key uint64) {
	rivals := j.rivals[key]
	search.key, j.rivals[key] = key, append(rivals[max(0, len(rivals)-maxRivals+1):], search)
}

func (j *joiner) delist(search *openSearch) {
	rivals := j.rivals[search.key]
	switch at := slices.Index(rivals, search); {
	case at < 0:
	case len(rivals) == 1:
		delete(j.rivals, search.key)
	default:
		j.rivals[search.key] = slices.Delete(rivals, at, at+1)
	}
}

func (s *openSearch) hasRoom(e *entry, slot uint64, start time.Time) bool {
	full := s.lines[e.phase] > 0 && (e.phase == wholeRequest || s.lines[e.phase] == s.totalShards)
	return !full && !start.After(s.end.Add(slack)) && !e.Time.Before(s.start.Add(-slack)) && !slices.Contains(s.slots, slot)
}

func (s *openSearch) take(e *entry, slot uint64, start time.Time) {
	s.lines[e.phase]++
	s.slowest[e.phase] = max(s.slowest[e.phase], e.Took)
	if start.Before(s.start) {
		s.start = start
	}
	if e.Time.After(s.end) {
		s.end = e.Time
	}
	if e.phase == wholeRequest {
		s.requestNamed = strings.Clone(e.Target)
		return
	}
	s.slots = append(s.slots, slot)
	s.ShardTime += e.Took
	if at, found := slices.BinarySearch(s.indices, e.Target); !found {
		s.indices = slices.Insert(s.indices, at, strings.Clone(e.Target))
	}
}

func (j *joiner) closeOldest() error {
	s := j.queue[0]
	j.queue[0], j.queue = nil, j.queue[1:]
	j.delist(s)
	j.bytes -= len(s.Body) + slotBytes*(len(s.slots)+s.lines[wholeRequest])

	s.Took, s.Target = s.slowest[queryPhase]+s.slowest[fetchPhase], strings.Join(s.indices, ",")
	s.Cut, s.KNN = s.cut, s.knn
	if s.lines[wholeRequest] == 0 {
		s.Partial = max(s.lines[queryPhase], s.lines[fetchPhase]) != s.totalShards
	} else if s.Took = s.slowest[wholeRequest]; s.requestNamed != "" {
		s.Target = s.requestNamed
	}
	return j.emit(&s.Search)
}

func (j *joiner) flush() error {
	for len(j.queue) > 0 {
		if err := j.closeOldest(); err != nil {
			return err
		}
	}
	return nil
}

package replicate

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/replicate/ledger"
	"esctl/internal/migrate/verify"
	"esctl/internal/parallel"
	"esctl/internal/scan"
	"esctl/internal/stored"
)

const (
	ledgerBuckets = 1 << 20 // over all shards, which bounds the ledgers' memory
	auditWorkers  = 16
)

// tracker knows, for each shard, how much of its history has been dealt with and what was seen in it.
type tracker struct {
	source *verify.Side

	mu     sync.Mutex // guards the tracks while pages are in flight
	tracks map[stored.Shard]*track
	shards []stored.Shard
	// vanished are the versions that an audit found gone. A look-up that still returns one has read a
	// copy that lags, and settles nothing.
	vanished map[stored.Revision]*sighting
}

type sighting struct {
	shard stored.Shard
	stale bool // a look-up has returned it since the last forget
}

type track struct {
	ledger   *ledger.Ledger
	recorded int64 // the end of the ledger
	history  string
	done     int64           // every live document below this has been dealt with
	finished map[int64]int64 // pages dealt with ahead of done, from start to end
	audited  int64           // every delete below this has been found; -1 if unknown
	goal     int64           // where this round ends
	written  int64           // the end of the shard's history when this round began
	gone     []ledger.Entry  // found by the audit, and not dropped yet
}

// add starts tracking a shard, one of total, from a saved position.
func (t *tracker) add(shard stored.Shard, total int, ledgerPath string, at journal.Position) error {
	opened, err := ledger.Open(ledgerPath, max(ledgerBuckets/total, 256))
	if err != nil {
		return err
	}
	if t.tracks == nil {
		t.tracks, t.vanished = map[stored.Shard]*track{}, map[stored.Revision]*sighting{}
	}
	t.tracks[shard] = &track{ledger: opened, recorded: opened.End(), history: at.History, done: at.Copied, finished: map[int64]int64{}, audited: -1}
	t.shards = append(t.shards, shard)
	return nil
}

func (t *tracker) close() {
	for _, track := range t.tracks {
		track.ledger.Close()
	}
	t.tracks, t.shards = nil, nil
}

// each visits the tracks in order, while no page can move them.
func (t *tracker) each(visit func(stored.Shard, *track)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, shard := range t.shards {
		visit(shard, t.tracks[shard])
	}
}

// aim sets this round's goals, and returns the indices that must be refreshed to reach them. Only
// while writes are blocked is the whole history safe from being undone by a failover.
func (t *tracker) aim(points map[stored.Shard]stored.Checkpoint, frozen bool) (stale []string, operations int64, err error) {
	for _, shard := range t.shards {
		track, point := t.tracks[shard], points[shard]
		if track.history != "" && track.history != point.History || point.Written < track.done {
			return nil, 0, fmt.Errorf("%s was restored or has lost writes since it was read; abort the migration and run it again", shard)
		}
		track.history = point.History
		track.written, track.goal = point.Written, max(track.done, point.Safe)
		if frozen {
			track.goal = point.Written
		}
		if track.audited != track.written {
			stale = append(stale, shard.Index)
		}
		if track.done == 0 && track.ledger.Live() == 0 {
			track.audited = track.goal // whatever is recorded from here on is read after those deletes
		}
		operations += track.goal - track.done
	}
	return slices.Compact(stale), operations, nil
}

// remaining is what lies between each shard's position and its goal.
func (t *tracker) remaining() (ranges []scan.Range) {
	for _, shard := range t.shards {
		if track := t.tracks[shard]; track.done < track.goal {
			ranges = append(ranges, scan.Range{Shard: shard, Span: stored.Span{From: track.done, To: track.goal}})
		}
	}
	return ranges
}

// record notes a page's documents. It comes before they are written anywhere, so that nothing is
// ever in the target without being in the ledger.
func (t *tracker) record(page scan.Page) error {
	track := t.tracks[page.Shard]
	err := track.ledger.Add(page.Docs)
	t.mu.Lock()
	defer t.mu.Unlock()
	track.recorded = track.ledger.End()
	return err
}

// finish marks a recorded page as dealt with. Pages may finish in any order.
func (t *tracker) finish(page scan.Range) {
	t.mu.Lock()
	defer t.mu.Unlock()
	track := t.tracks[page.Shard]
	track.finished[page.From] = page.To
	for end, found := track.finished[track.done]; found; end, found = track.finished[track.done] {
		delete(track.finished, track.done)
		track.done = end
	}
}

// audit reports the ids that were updated or deleted since they were recorded, and any that were
// missed. It stops at about limit; complete says whether it saw all.
func (t *tracker) audit(ctx context.Context, limit int, report func(ids ...string)) (complete bool, err error) {
	var due []stored.Shard
	for _, shard := range t.shards {
		if track := t.tracks[shard]; track.audited < track.goal || track.audited < track.written {
			due = append(due, shard)
		}
	}
	complete = true
	err = parallel.Each(ctx, due, auditWorkers, func(ctx context.Context, shard stored.Shard) error {
		track := t.tracks[shard]
		census := func(spans []stored.Span, interval int64) (map[int64]int64, error) {
			return t.source.SeqNoHistogram(ctx, shard, spans, interval)
		}
		found, err := track.ledger.Audit(census, track.done, max(limit/len(due), 100))
		if err != nil {
			return err
		}
		thinned, err := t.source.GoneAmong(ctx, shard, found.Thinned)
		if err != nil {
			return err
		}
		found.Gone = append(found.Gone, thinned...)
		track.gone = found.Gone
		t.mu.Lock()
		for _, entry := range found.Gone {
			t.vanished[stored.Revision{Index: shard.Index, ID: entry.ID, SeqNo: entry.SeqNo}] = &sighting{shard: shard}
			report(entry.ID)
		}
		complete = complete && !found.More
		t.mu.Unlock()
		if !found.More {
			track.audited = track.goal
		}
		return t.recordMissed(ctx, shard, found.Unknown, report)
	})
	return complete, err
}

// recordMissed takes in documents that a write hid while they were read, before a failover undid it.
func (t *tracker) recordMissed(ctx context.Context, shard stored.Shard, seqNos []int64, report func(ids ...string)) error {
	if len(seqNos) == 0 {
		return nil
	}
	span := stored.Span{From: seqNos[0], To: seqNos[len(seqNos)-1] + 1}
	return t.source.Read(ctx, []scan.Range{{Shard: shard, Span: span}}, false, func(page scan.Page) error {
		for _, doc := range page.Docs {
			if _, missed := slices.BinarySearch(seqNos, doc.SeqNo); missed {
				t.mu.Lock()
				delete(t.vanished, doc.Revision())
				t.mu.Unlock()
				report(doc.ID)
			}
		}
		return t.record(page)
	})
}

// forget drops what the audit found gone. Those ids must have been dealt with, or saved as doubts.
func (t *tracker) forget() error {
	for gone, seen := range t.vanished {
		if seen.stale {
			seen.stale, t.tracks[seen.shard].audited = false, -1
		} else {
			delete(t.vanished, gone)
		}
	}
	for _, track := range t.tracks {
		if err := track.ledger.Drop(track.gone); err != nil {
			return err
		}
		track.gone = nil
	}
	return nil
}

// known picks out the documents that the ledgers have in exactly this version. A hit does
// not name its shard, so a recent one is looked for in every ledger of its index.
func (t *tracker) known(docs []stored.Doc) (map[stored.Revision]bool, error) {
	doneEverywhere := map[string]int64{}
	for shard, track := range t.tracks {
		if done, found := doneEverywhere[shard.Index]; !found || track.done < done {
			doneEverywhere[shard.Index] = track.done
		}
	}
	known, recent := map[stored.Revision]bool{}, map[string][]stored.Doc{}
	for _, doc := range docs {
		if t.vanished[doc.Revision()] == nil && doc.SeqNo < doneEverywhere[doc.Index] {
			known[doc.Revision()] = true
		} else {
			recent[doc.Index] = append(recent[doc.Index], doc)
		}
	}
	for shard, track := range t.tracks {
		err := track.ledger.Find(recent[shard.Index], func(doc stored.Doc) {
			// Under another routing, a document can get the number that it had in the shard that it left.
			if seen := t.vanished[doc.Revision()]; seen == nil || seen.shard != shard {
				known[doc.Revision()] = true
			}
		})
		if err != nil {
			return nil, err
		}
	}
	for _, doc := range docs {
		if seen := t.vanished[doc.Revision()]; seen != nil && !known[doc.Revision()] {
			seen.stale = true
		}
	}
	return known, nil
}

func (t *tracker) live() (docs int64) {
	for _, track := range t.tracks {
		docs += track.ledger.Live()
	}
	return docs
}

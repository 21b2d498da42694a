package scan

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"esctl/internal/stored"
)

// distantShard answers a second late, and refuses a page of more than largestPage documents.
type distantShard struct {
	live        []int64
	largestPage int

	mu                     sync.Mutex
	inFlight, mostInFlight int
}

func (s *distantShard) DocsBySeqNo(_ context.Context, _ stored.Shard, span stored.Span, size int, _ bool) (hits stored.Hits, err error) {
	count := func(change int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.inFlight += change
		s.mostInFlight = max(s.mostInFlight, s.inFlight)
	}
	count(1)
	defer count(-1)
	time.Sleep(time.Second)
	for _, seqNo := range s.live {
		if seqNo < span.From || seqNo >= span.To {
			continue
		}
		if hits.Total++; len(hits.Docs) < size {
			hits.Docs, hits.Raw = append(hits.Docs, stored.Doc{SeqNo: seqNo}), hits.Raw+" "
		}
	}
	if len(hits.Docs) > s.largestPage && span.To-span.From > 1 {
		return stored.Hits{}, stored.ErrPageTooLarge
	}
	return hits, nil
}

func TestPagesCoverARangeInOrderWithEveryDocumentOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shard, end := &distantShard{largestPage: rapid.IntRange(1, 30).Draw(t, "largest page")}, int64(0)
		sharing := rapid.IntRange(1, rapid.SampledFrom([]int{1, 4, 30}).Draw(t, "shards shrunk into one"))
		for _, gap := range rapid.SliceOfN(rapid.SampledFrom([]int64{0, 0, 0, 0, 0, 1, 50}), 0, 200).Draw(t, "gaps") {
			shard.live, end = append(shard.live, slices.Repeat([]int64{end + gap}, sharing.Draw(t, "sharing"))...), end+gap+1
		}
		end += rapid.Int64Range(0, 100).Draw(t, "dead at the end")
		reader := Reader{Workers: rapid.IntRange(1, 6).Draw(t, "workers"), MaxDocs: rapid.IntRange(1, 20).Draw(t, "page")}
		withSource := rapid.Bool().Draw(t, "with source")
		rapid.SyncTest(t, func(t *rapid.T) {
			var read []int64
			var position int64
			err := reader.Read(context.Background(), shard, []Range{{Span: stored.Span{To: end}}}, withSource, func(page Page) error {
				if page.From != position {
					t.Errorf("a page starts at %d, after one that ended at %d", page.From, position)
				}
				for _, doc := range page.Docs {
					read = append(read, doc.SeqNo)
				}
				position = page.To
				return nil
			})
			if err != nil || position != end || !slices.Equal(read, shard.live) || shard.mostInFlight > reader.Workers {
				t.Fatalf("read %v up to %d, %d pages at once: %v", read, position, shard.mostInFlight, err)
			}
		})
	})
}

func TestOneDistantShardIsReadSeveralPagesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shard := &distantShard{largestPage: 10}
		for seqNo := range int64(410) {
			shard.live = append(shard.live, seqNo)
		}
		reader, started := Reader{Workers: 4, MaxDocs: 10}, time.Now()
		err := reader.Read(t.Context(), shard, []Range{{Span: stored.Span{To: 410}}}, true, func(Page) error { return nil })
		if trips := time.Since(started).Seconds(); err != nil || trips != 11 { // one to learn the size, and ten for 40 pages
			t.Errorf("%v round trips: %v", trips, err)
		}
	})
}

func TestManyEmptyPagesInFlightDoNotOverflowTheWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shard, reader, read := &distantShard{live: []int64{99_999}, largestPage: 1000}, Reader{Workers: 64, MaxDocs: 1000}, 0
		err := reader.Read(t.Context(), shard, []Range{{Span: stored.Span{To: 100_000}}}, false, func(page Page) error {
			read += len(page.Docs)
			return nil
		})
		if err != nil || read != 1 {
			t.Errorf("read %d documents: %v", read, err)
		}
	})
}

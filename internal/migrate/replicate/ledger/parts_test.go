package ledger

import (
	"path/filepath"
	"slices"
	"testing"

	"esctl/internal/stored"
)

func TestAnAuditInPartsFindsAllAndCountsLittleTwice(t *testing.T) {
	const through, step, limit = 1<<24 + 5, 1 << 12, 20
	l, err := Open(filepath.Join(t.TempDir(), "ledger"), 256)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	var docs []stored.Doc
	var alive, want, got []int64
	for seqNo := int64(0); seqNo < through; seqNo += step {
		if docs = append(docs, stored.Doc{ID: "a", SeqNo: seqNo}); seqNo/step%2 == 0 {
			want = append(want, seqNo)
		} else {
			alive = append(alive, seqNo)
		}
	}
	if err := l.Add(docs); err != nil {
		t.Fatal(err)
	}
	var counted int64
	census := func(spans []stored.Span, interval int64) (map[int64]int64, error) {
		sums := map[int64]int64{}
		for _, span := range spans {
			counted += span.To - span.From
			for at, _ := slices.BinarySearch(alive, span.From); at < len(alive) && alive[at] < span.To; at++ {
				sums[alive[at]/interval*interval] += weight(alive[at])
			}
		}
		return sums, nil
	}
	for _, part := range Parts(through) {
		for found := (Discrepancies{More: true}); found.More; {
			if found, err = l.AuditSums(census, part, limit); err == nil {
				err = l.Drop(found.Gone)
			}
			if err != nil || len(found.Unknown) > 0 {
				t.Fatalf("%v: unknown %v, %v", part, found.Unknown, err)
			}
			for _, e := range found.Gone {
				got = append(got, e.SeqNo)
			}
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("found %d of the %d that are gone", len(got), len(want))
	}
	if counted > 5*through {
		t.Errorf("each number was counted %d times", counted/through)
	}
}

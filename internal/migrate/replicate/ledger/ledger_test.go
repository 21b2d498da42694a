package ledger

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"esctl/internal/stored"
)

// shard is the set of live sequence numbers.
type shard map[int64]bool

func (s shard) census(spans []stored.Span, interval int64) (map[int64]int64, error) {
	counts := map[int64]int64{}
	for seqNo := range s {
		if slices.ContainsFunc(spans, func(span stored.Span) bool { return span.From <= seqNo && seqNo < span.To }) {
			counts[seqNo/interval*interval]++
		}
	}
	return counts, nil
}

func docs(seqNos []int64) (list []stored.Doc) {
	for _, seqNo := range seqNos {
		list = append(list, stored.Doc{SeqNo: seqNo, ID: fmt.Sprint("id-", seqNo)})
	}
	return list
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// dropAllGone audits a few discrepancies at a time, as a follower does, and returns them in order.
func dropAllGone(l *Ledger, live shard, through int64) (gone []stored.Doc) {
	for more := true; more; {
		found := must(l.Audit(live.census, through, 5))
		for _, e := range found.Gone {
			gone = append(gone, stored.Doc{SeqNo: e.SeqNo, ID: e.ID})
		}
		must(0, l.Drop(found.Gone))
		more = found.More
	}
	slices.SortFunc(gone, func(a, b stored.Doc) int { return int(a.SeqNo - b.SeqNo) })
	return gone
}

func TestAuditFindsExactlyWhatChanged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger")
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		gap, maxBuckets := rapid.SampledFrom([]int64{1, 3, 5000}).Draw(t, "gap"), rapid.SampledFrom([]int{2, 64, 4096}).Draw(t, "buckets")
		_ = os.Remove(path)
		l := must(Open(path, maxBuckets))
		defer func() { l.Close() }()

		live, next := shard{}, int64(0)
		var dropped []int64
		for range 4 {
			var written []int64
			for range random.IntN(1200) {
				next += 1 + random.Int64N(gap)
				written, live[next-1] = append(written, next-1), true
			}
			must(0, l.Add(docs(written[:len(written)/2])))
			must(0, l.Add(docs(written))) // a resumed run repeats a page
			// A failover can bring back what seemed gone.
			for _, seqNo := range dropped {
				live[seqNo] = true
			}
			unknown := must(l.Audit(live.census, next, 1<<20)).Unknown
			if diff := cmp.Diff(dropped, unknown, cmpopts.EquateEmpty()); diff != "" {
				t.Fatalf("unknown: %s", diff)
			}
			must(0, l.Add(docs(unknown)))

			dropped = nil
			for _, seqNo := range slices.Sorted(maps.Keys(live)) {
				if random.IntN(40) == 0 {
					dropped = append(dropped, seqNo)
					delete(live, seqNo)
				}
			}
			gone := dropAllGone(l, live, next)
			if !slices.Equal(gone, docs(dropped)) {
				t.Fatalf("gone: %v, want %v", gone, dropped)
			}
			if random.IntN(2) == 0 {
				l.Close()
				l = must(Open(path, maxBuckets))
			}
			if l.Live() != int64(len(live)) || len(l.buckets) > maxBuckets {
				t.Fatalf("%d live in %d buckets, want %d in at most %d", l.Live(), len(l.buckets), len(live), maxBuckets)
			}
		}
	})
}

func TestTheFileStaysInStepWithLiveDocuments(t *testing.T) {
	l := must(Open(filepath.Join(t.TempDir(), "ledger"), 64))
	defer l.Close()
	const documents = 2000
	var first int64
	for round := range int64(20) { // each rewrites every document
		live, written := shard{}, []int64{}
		for seqNo := round * documents; seqNo < (round+1)*documents; seqNo++ {
			live[seqNo], written = true, append(written, seqNo)
		}
		must(0, l.Add(docs(written)))
		found := must(l.Audit(live.census, l.End(), 1<<20))
		must(0, l.Drop(found.Gone))
		if round == 0 {
			first = l.size
		} else if len(found.Gone) != documents || found.Unknown != nil || l.size > 4*first || l.End() != (round+1)*documents {
			t.Fatalf("round %d: %d gone, %d unknown, %d bytes from %d, end %d", round, len(found.Gone), len(found.Unknown), l.size, first, l.End())
		}
	}
}

func TestATornTailIsCutOff(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger")
	l := must(Open(path, 16))
	must(0, l.Add(docs([]int64{0, 1, 2})))
	must(0, os.Truncate(path, l.size-2))
	l.Close()

	l = must(Open(path, 16))
	defer l.Close()
	if found := must(l.Audit(shard{0: true, 1: true, 2: true}.census, 3, 10)); !slices.Equal(found.Unknown, []int64{2}) || found.Gone != nil {
		t.Errorf("got %+v, want only 2 unknown", found)
	}
}

func TestAVersion1LedgerOpens(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger")
	must(0, os.WriteFile(path, []byte("L\x00\x04lampD\x01\x04sofaL\xac\x02\x04desk"), 0o600))
	l := must(Open(path, 16))
	defer l.Close()
	var found []string
	asked := []stored.Doc{{ID: "lamp"}, {ID: "sofa", SeqNo: 1}, {ID: "desk", SeqNo: 300}, {ID: "other", SeqNo: 300}}
	must(0, l.Find(asked, func(doc stored.Doc) { found = append(found, doc.ID) }))
	if slices.Sort(found); !slices.Equal(found, []string{"desk", "lamp"}) {
		t.Errorf("found %v", found)
	}
}

func TestDocumentsThatShareANumberAreToldApart(t *testing.T) {
	l := must(Open(filepath.Join(t.TempDir(), "ledger"), 64))
	defer l.Close()
	var shrunk []stored.Doc
	for n := range 9 {
		shrunk = append(shrunk, stored.Doc{SeqNo: int64(n / 3), ID: fmt.Sprint(n)})
	}
	must(0, l.Add(shrunk[:7]))
	must(0, l.Add(shrunk))
	if l.Live() != 9 || len(l.late) > 0 {
		t.Fatalf("%d entries, of which %d are held in memory", l.Live(), len(l.late))
	}
	found := must(l.Audit(func([]stored.Span, int64) (map[int64]int64, error) { return map[int64]int64{1: 2, 2: 4}, nil }, 3, 100))
	want := Discrepancies{
		Gone:    []Entry{{ID: "0"}, {ID: "1"}, {ID: "2"}},
		Thinned: []Group{{[]Entry{{SeqNo: 1, ID: "3"}, {SeqNo: 1, ID: "4"}, {SeqNo: 1, ID: "5"}}, 2}},
		Unknown: []int64{2},
	}
	if diff := cmp.Diff(want, found, cmpopts.IgnoreUnexported(Entry{})); diff != "" {
		t.Error(diff)
	}
}

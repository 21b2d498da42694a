package verify

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"esctl/internal/migrate/verify/diff"
	"esctl/internal/scan"
	"esctl/internal/stored"
)

func surveyed(t *testing.T) *world {
	w := newWorld(t)
	w.expectDiffering()
	w.expectRead(worldDocs, worldDocs)
	return w
}

func TestOnlyWhatHasChangedIsReadAgain(t *testing.T) {
	w := surveyed(t)
	w.expectDiffering()
	w.expectRead(0, 0)

	w.source.put("1", "b")
	w.target.put("1", "b!")
	w.source.remove("2")
	w.target.remove("2")
	w.source.put("11", "not copied")
	w.source.remove("12")
	w.target.put("13", "overwritten")
	w.target.remove("14")
	w.target.put("stray", "a!")
	for _, read := range [][2]int64{{2, 3}, {0, 0}} {
		w.expectDiffering("11", "12", "13", "14", "stray")
		w.expectRead(read[0], read[1])
	}
}

func TestAShardWhoseNumbersMayMeanSomethingElseIsReadAgain(t *testing.T) {
	for name, befall := range map[string]func(*shard){
		"failover":   func(s *shard) { s.term++ },
		"restored":   func(s *shard) { s.history = "another" },
		"made again": func(s *shard) { s.uuid = "another" },
	} {
		t.Run(name, func(t *testing.T) {
			w := surveyed(t)
			befall(w.target)
			w.target.replace("7", "other")
			w.expectDiffering("7")
			w.expectRead(0, worldDocs)

			befall(w.source)
			w.source.replace("8", "other")
			w.expectDiffering("7", "8")
			w.expectRead(worldDocs, 0)
			if files, _ := filepath.Glob(filepath.Join(w.dir, "*"+digestsSuffix)); len(files) != 2 {
				t.Errorf("%d ledgers are kept for two shards", len(files))
			}
		})
	}
}

func TestAnotherConversionIsNotTakenForTheOldOne(t *testing.T) {
	w := surveyed(t)
	w.basis, w.suffix = "another", func(id string) string { return map[bool]string{true: "?", false: "!"}[id == "7"] }
	w.expectDiffering("7")
	w.expectRead(worldDocs, 0)
}

// The copy and the digest agree with each other, as both come from the faulty page.
func TestAFaultInReadingOrConvertingOnePageIsFound(t *testing.T) {
	w, spoilt := newWorld(t), []string{}
	for n := 12 * worldPageDocs; n < 13*worldPageDocs; n++ {
		spoilt = append(spoilt, fmt.Sprint(n))
		w.target.replace(fmt.Sprint(n), "a?")
	}
	sound := w.suffix
	w.suffix = func(id string) string { return map[bool]string{true: "?", false: "!"}[slices.Contains(spoilt, id)] }
	w.expectDiffering()
	w.suffix = sound
	w.expectDiffering(spoilt...)
}

func TestEveryPageIsSampledWhateverItsSize(t *testing.T) {
	for _, size := range []int64{100, 251, 256} {
		w := newWorld(t)
		l, firsts := w.process(), []string{}
		err := l.ResumeDigests(t.Context(), nil)
		for from := int64(0); from < worldDocs && err == nil; from += size {
			page := scan.Range{Shard: stored.Shard{Index: "old"}, Span: stored.Span{From: from, To: min(from+size, worldDocs)}}
			err = l.Digests.Keep(t.Context(), l.digest(diff.Source, scan.Page{Range: page, Docs: w.source.within(page.Span)}))
			firsts = append(firsts, fmt.Sprint(from))
		}
		if err := errors.Join(err, l.DigestTarget(t.Context()), l.Digests.Confirm(t.Context())); err != nil {
			t.Fatal(err)
		}
		l.Digests.Close()
		for _, id := range firsts { // which only a look-up shows
			w.target.replace(id, "other")
		}
		slices.Sort(firsts)
		w.expectDiffering(firsts...)
	}
}

func TestADeleteDoesNotHideADocumentThatWasNeverSeen(t *testing.T) {
	w := newWorld(t)
	w.source.hidden = "2001"
	w.target.remove("2001")
	w.expectDiffering()
	w.source.hidden = ""
	w.source.remove("2002") // which leaves every count as it was recorded
	w.expectDiffering("2001", "2002")
	w.expectRead(worldDocs-2002, 0)
}

func TestWhatWasReadBeforeARefusalOfRightsIsNotKept(t *testing.T) {
	w := surveyed(t)
	w.source.put("first of its page", "a")
	w.target.put("first of its page", "a!")
	w.source.put("7", "narrowed")
	w.target.put("7", "narrowed!")
	w.rights = errors.New("a role hides a field")
	if _, err := w.survey(); !errors.Is(err, w.rights) {
		t.Fatal(err)
	}
	w.rights = nil
	w.source.replace("7", "whole")
	w.expectDiffering("7")
	w.expectRead(2, 2)
}

func TestDamagedDigestsHideNoDifference(t *testing.T) {
	seed := rand.NewPCG(1, 2)
	random := rand.New(seed)
	for name, damage := range map[string]func(data []byte) []byte{
		"emptied":   func([]byte) []byte { return nil },
		"cut short": func(data []byte) []byte { return data[:random.IntN(len(data))] },
		"zeroed":    func(data []byte) []byte { clear(data[len(data)/3 : len(data)/2]); return data },
		"scrambled": func(data []byte) []byte {
			for range 3 {
				data[random.IntN(len(data))] = byte(random.Uint32())
			}
			return data
		},
	} {
		seed.Seed(1, 2) // as the kinds come in any order
		for range 5 {
			w := newWorld(t)
			w.target.replace("1500", "other")
			w.target.remove("2999")
			w.expectDiffering("1500", "2999")
			files, _ := filepath.Glob(filepath.Join(w.dir, "*.*"))
			for _, file := range files {
				data, err := os.ReadFile(file)
				if err == nil && random.IntN(3) > 0 {
					err = os.WriteFile(file, damage(data), 0o600)
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			if differing, err := w.survey(); err != nil || !slices.Contains(differing, "1500") || !slices.Contains(differing, "2999") {
				t.Errorf("%s: %q differ (%v)", name, differing, err)
			}
		}
	}
}

func TestDocumentsThatShareANumberAreRecalledApart(t *testing.T) {
	w := newWorld(t)
	for i := range w.target.docs {
		w.target.docs[i].SeqNo /= 3
	}
	w.expectDiffering()
	w.target.remove("1501")
	w.expectDiffering("1501")
	w.expectRead(0, 0)
}

func TestTheTenantsOfRecalledDocumentsAreWelcomed(t *testing.T) {
	w := newWorld(t)
	long := "1/" + strings.Repeat("x", 3000)
	for _, id := range []string{"1/stays", "1/leaves", long} {
		w.source.put(id, "a")
		w.target.put(id, "a!")
	}
	w.expectDiffering()
	w.source.remove("1/leaves")
	w.target.remove("1/leaves")
	w.expectDiffering()
	w.expectRead(1, 1) // the one that is too long to keep
	if !slices.Equal(w.welcomed, []string{"stays"}) {
		t.Errorf("welcomed %q", w.welcomed)
	}
}

func TestACopyKeepsItsPagesInAnyOrderAndResumes(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	l, at := w.process(), stored.Shard{Index: "old"}
	if err := l.ResumeDigests(ctx, []scan.Range{{Shard: at, Span: stored.Span{To: 1000}}}); err != nil {
		t.Fatal(err)
	}
	w.expectRead(1000, 0)
	for _, from := range []int64{2500, 1500, 900, 2000} {
		span := stored.Span{From: from, To: (from + 600) / 500 * 500}
		if err := l.Digests.Keep(ctx, l.digest(diff.Source, scan.Page{Range: scan.Range{Shard: at, Span: span}, Docs: w.source.within(span)})); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(l.DigestTarget(ctx), l.Digests.Confirm(ctx)); err != nil {
		t.Fatal(err)
	}
	l.Digests.Close()
	w.expectDiffering()
	w.expectRead(0, 0)
}

func TestDigestsThatAreInUseAreDoneWithout(t *testing.T) {
	w := surveyed(t)
	defer w.process().Digests.Close()
	w.target.put("7", "other")
	w.expectDiffering("7")
	w.expectRead(worldDocs, worldDocs)
}

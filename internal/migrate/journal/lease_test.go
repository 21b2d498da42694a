package journal

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"

	"esctl/internal/cluster"
	"esctl/internal/stored"
)

// oneRecord is a cluster whose one journal takes writes by compare-and-swap.
type oneRecord struct {
	savedRecord
	mu         sync.Mutex
	doc        stored.Doc
	loseAnswer bool // of the next write, so that its second try conflicts with its first
}

func newOneRecord() *oneRecord {
	return &oneRecord{doc: stored.Doc{ID: recordID, Source: encoded(Record{Version: Version, Phase: Copied}), PrimaryTerm: 1}}
}

func (c *oneRecord) GetDoc(context.Context, string, string) (stored.Doc, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.doc, nil
}

func (c *oneRecord) ReplaceDoc(_ context.Context, _ string, doc stored.Doc) (stored.Doc, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if doc.SeqNo == c.doc.SeqNo {
		doc.SeqNo++
		if c.doc = doc; !c.loseAnswer {
			return doc, nil
		}
		c.loseAnswer = false
	}
	return doc, &cluster.Error{Status: http.StatusConflict}
}

// takeOver holds the lease, and has cleaned up after every holder.
func takeOver(t *testing.T, c Cluster) *Journal {
	t.Helper()
	j, err := Open(t.Context(), c, Key{Target: "new"})
	if err == nil {
		_, err = j.Acquire(t.Context(), Lease{Seconds: 15}, func(Lease) bool { return true })
	}
	if err != nil {
		t.Fatal(err)
	}
	j.Note(func(r *Record) { r.Unrevoked = nil })
	return j
}

func TestAHolderTellsItsOwnReleaseFromAnothers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // in which no lease is renewed, as no time passes
		c := newOneRecord()
		displaced, next := takeOver(t, c), takeOver(t, c)
		c.loseAnswer = true
		if err := next.Release(t.Context()); err != nil {
			t.Errorf("a release whose answer was lost: %v", err)
		}
		if err := displaced.Release(t.Context()); !errors.Is(err, ErrTakenOver) {
			t.Errorf("the displaced holder, who would have left the same record, got %v", err)
		}
	})
}

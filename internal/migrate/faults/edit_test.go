//go:build unix

package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"esctl/internal/dev/testserver"
)

// stockWriter counts stock under the alias. It knows both spellings of a count, and changes over when it is refused.
type stockWriter struct {
	counts       map[string]int64 // as acknowledged
	renamed      bool
	acknowledged atomic.Int64
}

func spellCount(count int64, renamed bool) string {
	if renamed {
		return fmt.Sprintf(`{"stock":%d,"price":1.10}`, count)
	}
	return fmt.Sprintf(`{"qty":"%d","price":1.10}`, count)
}

func (w *stockWriter) work(s *shop) {
	random := rand.New(rand.NewPCG(1, 2))
	for pace := newPace(8 * time.Millisecond); !s.stopping.Load(); pace.rest() {
		id, count := fmt.Sprint(random.IntN(300)), random.Int64()
		method, body := "PUT", spellCount(count, w.renamed)
		if _, exists := w.counts[id]; exists && random.IntN(4) == 0 {
			method, body = "DELETE", ""
		}
		switch status, answer, _ := s.server.Try(method, "/"+s.alias+"/_doc/"+id, body); {
		case status == http.StatusForbidden:
			continue
		case status == http.StatusBadRequest && (strings.Contains(answer, "field alias") || strings.Contains(answer, "strict")):
			w.renamed = !w.renamed
			continue
		case status != http.StatusOK && status != http.StatusCreated:
			s.t.Errorf("a write to %s got %d %s", id, status, answer)
			return
		case method == "DELETE":
			delete(w.counts, id)
		default:
			w.counts[id] = count
		}
		w.acknowledged.Add(1)
	}
}

// audit lets the writer go on for a while, stops it, and compares every byte with what it was told is stored.
func (w *stockWriter) audit(s *shop, renamed bool) {
	s.t.Helper()
	wanted := w.acknowledged.Load() + 20
	await(s.t, "the writer gets through", func() bool { return w.acknowledged.Load() >= wanted })
	s.close()
	s.server.Must(s.t, "POST", "/"+s.alias+"/_refresh", "")
	left := maps.Clone(w.counts)
	for _, hit := range s.server.Must(s.t, "GET", "/"+s.alias+"/_search?size=1000", "").Get("hits.hits").Array() {
		id := hit.Get("_id").Str
		if count, exists := left[id]; !exists || hit.Get("_source").Raw != spellCount(count, renamed) {
			s.t.Errorf("%s is %s, but the writer has %d (%t)", id, hit.Get("_source").Raw, count, exists)
		}
		delete(left, id)
	}
	if len(left) > 0 {
		s.t.Errorf("these are lost: %v", left)
	}
}

func (w *stockWriter) start(s *shop) {
	s.stopping.Store(false)
	s.running.Go(func() { w.work(s) })
}

func TestARenameAndANewTypeSurviveAKillUnderAWriter(t *testing.T) {
	t.Parallel()
	server := testserver.Shared(t)
	prefix := server.Prefix(t)
	s := &shop{t: t, server: server, history: newHistory(), alias: prefix, target: prefix + "_new"}
	t.Cleanup(s.close)
	server.Must(t, "PUT", "/"+prefix+"-0", fmt.Sprintf(`{"aliases": {%q: {}}, "settings": {"number_of_shards": 2, "number_of_replicas": 0},
		"mappings": {"dynamic": "strict", "properties": {"qty": {"type": "keyword"}, "price": {"type": "double"}}}}`, prefix))
	writer := &stockWriter{counts: map[string]int64{}}
	var bulk strings.Builder
	for n := range int64(200) {
		writer.counts[fmt.Sprint(n)] = n
		fmt.Fprintf(&bulk, "{\"index\":{\"_id\":\"%d\"}}\n%s\n", n, spellCount(n, false))
	}
	server.Must(t, "POST", "/"+prefix+"/_bulk?refresh", bulk.String())
	writer.start(s)

	o := &operator{shop: s, plan: filepath.Join(t.TempDir(), "plan.yaml"), weather: calm}
	o.esctl("migrate", "plan", s.alias, "--to", s.target, "--out", o.plan, "--replicas", "0", "--rename", "qty=stock", "--type", "stock=long").expect(0, ``)
	p := o.holdAt(trigger{request: `_bulk$`, skip: 1, acted: true}, "run", shortLease...)
	p.signal(syscall.SIGKILL)
	p.release(dropAfter)
	p.expect(killed, ``)

	o = o.elsewhere()
	o.must("run")
	o.must("cutover")
	writer.audit(s, true)
	writer.start(s)
	o.must("rollback")
	writer.audit(s, false)
}

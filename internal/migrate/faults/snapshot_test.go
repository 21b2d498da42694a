//go:build unix

package faults

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// crawling lets one test at a time take a slow snapshot, as a small server has one thread for all of them.
var crawling sync.Mutex

func (s *shop) slowRepository() string {
	crawling.Lock()
	s.t.Cleanup(crawling.Unlock)
	return s.server.Repository(s.t, `"max_snapshot_bytes_per_sec": "64kb"`)
}

// startSnapshot takes in the shop's indices and esctl's helpers, as a snapshot of the whole cluster would.
func (s *shop) startSnapshot(path string) {
	s.t.Helper()
	indices := strings.Join(append(s.history.createdIndices(), s.alias+"*"), ",")
	s.server.Must(s.t, "PUT", path, fmt.Sprintf(`{"indices": %q, "ignore_unavailable": true, "include_global_state": false}`, indices))
}

// slowSnapshot is in progress until it is stopped, as it has minutes' worth of ballast to write.
func (s *shop) slowSnapshot(repository string) (stop func()) {
	s.t.Helper()
	path := "/_snapshot/" + repository + "/slow"
	ballast, noise := "/"+s.alias+"_ballast", make([]byte, 8<<20)
	_, _ = rand.Read(noise) // never fails
	s.server.Must(s.t, "PUT", ballast, `{"settings": {"number_of_replicas": 0}, "mappings": {"enabled": false}}`)
	s.server.Must(s.t, "PUT", ballast+"/_doc/1", `{"noise": "`+base64.StdEncoding.EncodeToString(noise)+`"}`)
	s.startSnapshot(path)
	return func() {
		s.t.Helper()
		if state := s.server.Must(s.t, "GET", path, "").Get("snapshots.0.state").Str; state != "IN_PROGRESS" {
			s.t.Fatalf("the snapshot ended too soon, as %s", state)
		}
		s.server.Must(s.t, "DELETE", path, "")
		s.server.Must(s.t, "DELETE", ballast, "")
	}
}

// An index cannot be deleted during a snapshot. That must never keep writers out.
func TestASnapshotDoesNotProlongTheBlock(t *testing.T) {
	t.Parallel()
	t.Run("of an alias", func(t *testing.T) {
		o := quiet(t, layout{sources: 2})
		repository := o.slowRepository()
		p := o.blockedCutover()
		stop := o.slowSnapshot(repository)
		p.signal(syscall.SIGINT)
		p.release(pass)
		p.expect(2, `Writes are not blocked`)
		o.expectServing(oldSide)

		o.blockedCutover().killWithItsGuard()
		o.start("abort").expect(2, `snapshot`)
		o.expectServing(oldSide)
		stop()
		o.must("abort")
		o.expectIndices(o.indices...)
	})
	t.Run("of a plain index", func(t *testing.T) {
		o := quiet(t, layout{})
		repository := o.slowRepository()
		p := o.holdAt(beforeSwap, "cutover")
		stop := o.slowSnapshot(repository)
		p.release(pass)
		p.expect(2, `snapshot.*Writes are not blocked`)
		o.expectServing(oldSide)
		stop()
		o.finish()
	})
}

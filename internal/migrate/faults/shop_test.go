//go:build unix

package faults

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/testserver"
)

const (
	clerks       = 2
	idsPerClerk  = 150
	anchoredDocs = 30 // never written, so a reader knows how many it must find
)

// layout is how a shop is set up.
type layout struct {
	seed     uint64
	sources  int // behind one alias; with none, the shop has a plain index of the alias's name
	shards   int // of each; 2 unless set
	replicas int
	suffix   string // of each source's name
	// writeIndex makes the last source the alias's write index.
	writeIndex bool
	// tombstones keeps the versions of deleted documents. Without them, one that is made again starts over at 1.
	tombstones bool
	// overlapping moves write a document to its new index before they delete it from the old.
	overlapping bool
	// sameForm says that the target holds documents as the sources do.
	sameForm bool
	// shaky says that the server itself fails, so an error is no fault of the migration's.
	shaky bool
	// far is the server for the target, if that is on another.
	far testserver.Server
}

// shop is an application that writes and reads throughout a migration. It talks to the server
// directly, and changes shape when it finds that the alias has moved.
type shop struct {
	layout
	t       *testing.T
	server  testserver.Server
	history *history
	alias   string
	target  string
	indices []string
	joined  []string // sources that came later; the clerks do not write to them

	stopping, nested atomic.Bool
	newForm          form // unless it is the usual one
	rolledBack       atomic.Bool
	acknowledged     [clerks]atomic.Int64
	running          sync.WaitGroup
	ledgers          [clerks + 1]map[string]product // the last holds the anchored documents, and the test's own
}

// stockShop makes a shop's indices and documents.
func stockShop(t *testing.T, server testserver.Server, l layout) *shop {
	prefix := server.Prefix(t)
	s := &shop{layout: l, t: t, server: server, history: newHistory(), alias: prefix, target: prefix + "_new"}
	if s.across() {
		t.Cleanup(func() { s.far.Remove(prefix) })
	}
	if s.isPlain() {
		s.indices = []string{prefix}
		server.Must(t, "PUT", "/"+prefix, s.definition("{}"))
	}
	for i := range l.sources {
		name, link := fmt.Sprintf("%s-%d%s", prefix, i, l.suffix), "{}"
		if l.writeIndex && i == l.sources-1 {
			link = `{"is_write_index": true}`
		}
		s.indices = append(s.indices, name)
		server.Must(t, "PUT", "/"+name+"?wait_for_active_shards=all", s.definition(fmt.Sprintf(`{%q: %s}`, prefix, link)))
	}
	s.stopping.Store(true)
	s.stock(rand.New(rand.NewPCG(l.seed, 99)))
	t.Cleanup(func() {
		s.close()
		for _, index := range s.history.createdIndices() {
			_, _, _ = server.Try("DELETE", "/"+index, "") // most are gone already
		}
	})
	return s
}

// definition is the body that creates a source.
func (s *shop) definition(aliases string) string {
	remembered := "-1"
	if s.tombstones {
		remembered = "1h"
	}
	return fmt.Sprintf(`{
		"settings": {"number_of_shards": %d, "number_of_replicas": %d, "gc_deletes": %q, "unassigned.node_left.delayed_timeout": "0"},
		"aliases": %s,
		"mappings": {
			"dynamic_templates": [{"words": {"path_match": "attrs.k*", "mapping": {"type": "keyword"}}}],
			"properties": {"title": {"type": "keyword"}, "attrs": {"properties": {"k0": {"type": "keyword"}}}}}}`,
		cmp.Or(s.shards, 2), s.replicas, remembered, aliases)
}

// openShop is stockShop with its writers and its reader at work.
func openShop(t *testing.T, server testserver.Server, l layout) *shop {
	s := stockShop(t, server, l)
	s.open()
	return s
}

func (s *shop) open() {
	s.stopping.Store(false)
	for clerk := range clerks {
		s.running.Go(func() { s.work(clerk, rand.New(rand.NewPCG(s.seed, uint64(clerk)))) })
	}
	s.running.Go(func() { s.browse(s.isPlain() && !s.across()) })
}

func (s *shop) close() {
	s.stopping.Store(true)
	s.running.Wait()
}

func (s *shop) isPlain() bool  { return s.sources == 0 }
func (s *shop) backup() string { return s.alias + "-backup" }

func (l layout) across() bool { return l.far.URL != "" }

// serverOf is the one that has an index.
func (s *shop) serverOf(index string) testserver.Server {
	if s.across() && index == s.target {
		return s.far
	}
	return s.server
}

// serving is the one that has a side.
func (s *shop) serving(target bool) testserver.Server {
	if target {
		return s.serverOf(s.target)
	}
	return s.server
}

func (s *shop) servers() []testserver.Server {
	return slices.Compact([]testserver.Server{s.server, s.serving(true)})
}

func productID(clerk, n int) string { return fmt.Sprintf(`%d/%d "é"+%%`, clerk, n) }

func (s *shop) invent(random *rand.Rand) product {
	p := product{index: s.indices[random.IntN(len(s.indices))], title: fmt.Sprint("title ", random.Int64()), attrs: map[string]any{}}
	if random.IntN(4) == 0 {
		p.routing = fmt.Sprint("seller ", random.IntN(5))
	}
	pairs := random.IntN(4)
	if s.isPlain() {
		pairs++ // its writers learn of the swap by being refused, and the target would take empty attributes
	}
	for range pairs {
		n := random.IntN(1 + random.IntN(6)) // rare names first appear during the migration
		p.attrs[fmt.Sprint("k", n)] = fmt.Sprint("v\n", random.IntN(9))
		p.attrs[fmt.Sprint("n", n)] = json.Number(fmt.Sprint(random.Int64()))
	}
	if random.IntN(200) == 0 {
		p.attrs[fmt.Sprint("b", random.IntN(50))] = true
	}
	return p
}

func (s *shop) stock(random *rand.Rand) {
	for clerk := range s.ledgers {
		s.ledgers[clerk] = map[string]product{}
		count := idsPerClerk * 2 / 3
		if clerk == clerks {
			count = anchoredDocs
		}
		for n := range count {
			p := s.invent(random)
			if clerk == clerks {
				p.title = "anchor"
			}
			s.ledgers[clerk][productID(clerk, n)] = p
		}
	}
	s.rewriteAll()
}

// rewriteAll gives every document a new version. The clerks must not be at work.
func (s *shop) rewriteAll() {
	var bulk strings.Builder
	for _, ledger := range s.ledgers {
		for _, id := range slices.Sorted(maps.Keys(ledger)) {
			p := ledger[id]
			p.version++
			ledger[id] = p
			bulk.WriteString(p.bulkItem(id, flat))
		}
	}
	if _, err := s.server.Do("POST", "/_bulk?refresh", bulk.String()); err != nil {
		s.t.Error(err)
	}
}

// put writes a document for the test itself, to the index that p names.
func (s *shop) put(id string, p product) {
	s.t.Helper()
	if p.attrs == nil {
		p.attrs = map[string]any{"k0": id}
	}
	status, answer := s.send(change{p, id, put}, p.index == s.target)
	if p.version = gjson.Get(answer, "_version").Int(); p.version == 0 {
		s.t.Fatalf("a write to %s got %d %s", id, status, answer)
	}
	s.ledgers[clerks][id] = p
}

// remove deletes a document of the test's own from an index.
func (s *shop) remove(id, index string) {
	s.t.Helper()
	s.serverOf(index).Must(s.t, "DELETE", "/"+index+"/_doc/"+id, "")
	delete(s.ledgers[clerks], id)
}

// rollOver gives the alias a new index, with one document in it.
func (s *shop) rollOver() {
	s.t.Helper()
	index := fmt.Sprintf("%s-next%d", s.alias, len(s.joined))
	s.server.Must(s.t, "POST", "/"+s.alias+"/_rollover/"+index, s.definition("{}"))
	s.joined = append(s.joined, index)
	s.put("first-in-"+index, product{index: index, title: "rolled over"})
}

func (s *shop) documents() (count int64) {
	for _, ledger := range s.ledgers {
		count += int64(len(ledger))
	}
	return count
}

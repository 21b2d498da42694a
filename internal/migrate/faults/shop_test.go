//go:build unix

package faults

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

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
	sources  int // behind one alias; a single one is a plain index of the alias's name
	replicas int
	// overlapping moves write a document to its new index before they delete it from the old.
	overlapping bool
	// shaky says that the server itself fails, so an error is no fault of the migration's.
	shaky bool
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

	stopping, nested atomic.Bool
	rolledBack       atomic.Bool
	acknowledged     [clerks]atomic.Int64
	running          sync.WaitGroup
	ledgers          [clerks + 1]map[string]product // the last holds the anchored documents
}

// stockShop makes a shop's indices and documents.
func stockShop(t *testing.T, server testserver.Server, l layout) *shop {
	prefix := server.Prefix(t)
	s := &shop{layout: l, t: t, server: server, history: newHistory(), alias: prefix, target: prefix + "_new"}
	for i := range l.sources {
		name, aliases := fmt.Sprintf("%s-%d", prefix, i), fmt.Sprintf(`{%q: {}}`, prefix)
		if s.isPlain() {
			name, aliases = prefix, "{}"
		}
		s.indices = append(s.indices, name)
		// Without tombstones, a document that is deleted and made again starts over at version 1.
		server.Must(t, "PUT", "/"+name+"?wait_for_active_shards=all", fmt.Sprintf(`{
			"settings": {"number_of_shards": 2, "number_of_replicas": %d, "gc_deletes": "-1", "unassigned.node_left.delayed_timeout": "0"},
			"aliases": %s,
			"mappings": {
				"dynamic_templates": [{"words": {"path_match": "attrs.k*", "mapping": {"type": "keyword"}}}],
				"properties": {"title": {"type": "keyword"}, "attrs": {"properties": {"k0": {"type": "keyword"}}}}}}`, l.replicas, aliases))
	}
	s.stock(rand.New(rand.NewPCG(l.seed, 99)))
	t.Cleanup(func() {
		s.close()
		for _, index := range s.history.createdIndices() {
			_, _, _ = server.Try("DELETE", "/"+index, "") // most are gone already
		}
	})
	return s
}

// openShop is stockShop with its writers and its reader at work.
func openShop(t *testing.T, server testserver.Server, l layout) *shop {
	s := stockShop(t, server, l)
	for clerk := range clerks {
		s.running.Go(func() { s.work(clerk, rand.New(rand.NewPCG(l.seed, uint64(clerk)))) })
	}
	s.running.Go(func() { s.browse(s.isPlain()) })
	return s
}

func (s *shop) close() {
	s.stopping.Store(true)
	s.running.Wait()
}

func (s *shop) isPlain() bool  { return s.sources == 1 }
func (s *shop) backup() string { return s.alias + "-backup" }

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
	var bulk strings.Builder
	for clerk := range s.ledgers {
		s.ledgers[clerk] = map[string]product{}
		count := idsPerClerk * 2 / 3
		if clerk == clerks {
			count = anchoredDocs
		}
		for n := range count {
			p := s.invent(random)
			if p.version = 1; clerk == clerks {
				p.title = "anchor"
			}
			action := map[string]string{"_index": p.index, "_id": productID(clerk, n)}
			if p.routing != "" {
				action["routing"] = p.routing
			}
			line, _ := json.Marshal(map[string]any{"index": action})
			fmt.Fprintf(&bulk, "%s\n%s\n", line, p.body(false))
			s.ledgers[clerk][productID(clerk, n)] = p
		}
	}
	s.server.Must(s.t, "POST", "/_bulk?refresh", bulk.String())
}

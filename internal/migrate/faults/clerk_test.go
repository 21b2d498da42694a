//go:build unix

package faults

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/tidwall/gjson"
)

// change is one write.
type change struct {
	product
	id   string
	kind changeKind
}

type changeKind int

const (
	put changeKind = iota
	remove
	moveIn  // the first half of an overlapping move
	moveOut // and the second, which removes the copy left behind
)

// work makes one clerk's changes, each to an id that only it writes.
func (s *shop) work(clerk int, random *rand.Rand) {
	pace := newPace(8 * time.Millisecond)
	for ok := true; ok && !s.stopping.Load(); pace.rest() {
		id := productID(clerk, random.IntN(1+random.IntN(idsPerClerk)))
		old, exists := s.ledgers[clerk][id]
		fresh := s.invent(random)
		write := func(kind changeKind, p product) bool { return s.write(clerk, change{p, id, kind}) }
		switch choice := random.IntN(20); {
		case !exists:
			ok = write(put, fresh)
		case choice < 5:
			ok = write(remove, old)
		case choice < 7: // moves to another index or routing, and starts again at version 1
			ok = write(remove, old) && write(put, fresh)
		case choice == 7 && s.overlapping && fresh.index != old.index && !s.nested.Load() && !s.rolledBack.Load():
			fresh.routing = old.routing
			ended := s.history.noteMove(id)
			ok = write(moveIn, fresh) && write(moveOut, old)
			ended()
		default:
			fresh.index, fresh.routing = old.index, old.routing
			ok = write(put, fresh)
		}
	}
}

// write repeats one change until it is acknowledged, and only then enters it in the ledger.
func (s *shop) write(clerk int, c change) (acknowledged bool) {
	pace := newPace(10 * time.Millisecond)
	for ; s.t.Context().Err() == nil; pace.rest() {
		nested := s.nested.Load()
		if nested && c.kind == moveOut {
			return true
		}
		if _, exists := s.ledgers[clerk][c.id]; exists && !nested && s.rolledBack.Load() && !s.isPlain() {
			c.index = s.locate(c)
		}
		status, answer := s.send(c, nested)
		if gjson.Get(answer, "result").Exists() {
			s.enter(clerk, c, nested, gjson.Parse(answer))
			return true
		}
		// A plain index's name is the alias afterwards, so the old shape is refused or its index is gone.
		refused := status == http.StatusForbidden ||
			s.isPlain() && (status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusServiceUnavailable)
		if !refused && !s.shaky {
			s.t.Errorf("a write to %s got %d %s", c.id, status, answer)
			return false
		}
		if moved, known := s.aliasMoved(); known && moved != nested {
			s.rolledBack.CompareAndSwap(false, !moved)
			s.nested.Store(moved)
		} else if s.stopping.Load() && status == http.StatusForbidden && c.kind != moveOut {
			return false
		}
	}
	return false
}

func (s *shop) send(c change, nested bool) (status int, answer string) {
	index, method, body := c.index, "PUT", c.body(s.form(nested))
	if nested {
		index = s.target
	}
	if c.kind == remove || c.kind == moveOut {
		method, body = "DELETE", ""
	}
	path := fmt.Sprintf("/%s/_doc/%s", index, url.PathEscape(c.id))
	if c.routing != "" {
		path += "?routing=" + url.QueryEscape(c.routing)
	}
	status, answer, _ = s.serverOf(index).Try(method, path, body) // without an answer the status is 0
	return status, answer
}

// enter records an acknowledged change. The answer must follow from the ledger, or this write would
// cover up a document that was lost, stale or resurrected.
func (s *shop) enter(clerk int, c change, nested bool, answer gjson.Result) {
	s.acknowledged[clerk].Add(1)
	if c.kind == moveOut {
		return
	}
	ledger := s.ledgers[clerk]
	old, exists := ledger[c.id]
	c.version = answer.Get("_version").Int()
	want := "updated"
	if c.kind == remove {
		want = "deleted"
		delete(ledger, c.id)
	} else if ledger[c.id] = c.product; !exists || c.kind == moveIn && !nested {
		want = "created"
	}
	// A failing server may apply a write whose answer is lost.
	if !s.shaky && (answer.Get("result").Str != want || want != "created" && c.version != old.version+1) {
		s.t.Errorf("%s had version %d and should have been %s, but the answer is %s", c.id, old.version, want, answer.Raw)
	}
}

// locate finds the old index in which a rollback has put a document.
func (s *shop) locate(c change) string {
	var places []map[string]string
	for _, index := range s.indices {
		place := map[string]string{"_index": index, "_id": c.id}
		if c.routing != "" {
			place["routing"] = c.routing
		}
		places = append(places, place)
	}
	body, _ := json.Marshal(map[string]any{"docs": places})
	answer, err := s.server.Do("POST", "/_mget?_source=false", string(body))
	holders := answer.Get("docs.#(found==true)#._index").Array()
	if len(holders) != 1 {
		s.t.Errorf("after the rollback %s is in %v (%v)", c.id, holders, err)
		return c.index
	}
	return holders[0].Str
}

func (s *shop) aliasMoved() (moved, known bool) {
	if s.across() { // where both sides may have the alias, and the user's command would tell the writers
		return s.history.servesFar(), true
	}
	status, _, err := s.server.Try("GET", "/"+s.target+"/_alias/"+s.alias, "")
	return status == http.StatusOK, err == nil && (status == http.StatusOK || status == http.StatusNotFound)
}

// browse checks that reads never fail, and never see a document twice or not at all. The one
// exception is a search in flight on a plain index when the swap deletes it.
func (s *shop) browse(forgivable bool) {
	pace := newPace(20 * time.Millisecond)
	for ; !s.stopping.Load() && !s.shaky; pace.rest() {
		movedBefore := false
		if forgivable {
			movedBefore, _ = s.aliasMoved()
		}
		answer, err := s.serving(s.history.servesFar()).Do("GET", "/"+s.alias+"/_count?q=title:anchor", "")
		if err == nil && answer.Get("count").Int() == anchoredDocs {
			forgivable = forgivable && !movedBefore
			continue
		}
		if forgivable && !movedBefore {
			// The index's shards go before the new cluster state shows. This queues behind that state.
			_, _ = s.server.Do("GET", "/_cluster/health?wait_for_events=immediate", "")
			if moved, _ := s.aliasMoved(); moved {
				forgivable = false
				continue
			}
		}
		s.t.Errorf("a reader saw %s (%v)", answer.Raw, err)
		return
	}
}

package simulation

import (
	"fmt"
	"maps"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

const (
	alias    = "shop"
	mapping  = `{"properties":{"n":{"type":"long"}}}`
	products = 10
)

type product struct {
	source  string
	version int64
}

// application writes between any two of esctl's requests, and checks what is served after each.
type application interface {
	maybeWrite()
	check()
}

// shop is the application. It writes between any two of esctl's requests, and knows what it was told is stored.
type shop struct {
	s            *schedule
	old          []string
	acknowledged map[string]product
	writes       int
	hadReadAlias bool
	market       application // that takes over, if the shop has tenants
	moved        bool        // to the other cluster
	// aimed is a write that has found its index and is on its way there.
	aimed struct {
		id string
		at *index
	}
}

// open makes a plain index, or two behind the alias.
func (h *shop) open(plain bool) {
	h.old, h.acknowledged = []string{alias}, map[string]product{}
	if !plain {
		h.old = []string{"shop-1", "shop-2"}
	}
	settings := stored.Settings{"index.number_of_shards": jsontree.NewInt(int64(1 + h.s.random.IntN(2)))}
	if h.s.random.IntN(2) == 0 { // so a document that is made again starts over at version 1
		settings["index.gc_deletes"] = jsontree.NewString("-1")
	}
	for n, name := range h.old {
		var links []stored.AliasLink
		if !plain {
			links = []stored.AliasLink{{Index: name, Name: alias, Alias: stored.Alias{IsWriteIndex: new(n == 1)}}}
		}
		i, _ := h.s.world.create(name, settings, []byte(mapping), links)
		for id := n; id < products; id += 3 {
			h.write(i, fmt.Sprint(id), false)
		}
	}
}

func (h *shop) write(i *index, id string, remove bool) {
	h.writes++
	p := product{fmt.Sprintf(`{"n":%d}`, h.writes), i.version(id) + 1}
	if h.acknowledged[id] = p; remove {
		delete(h.acknowledged, id)
		p.source = ""
	}
	i.store(id, p.source, p.version)
}

// serving are the indices that writers use.
func (h *shop) serving() []*index {
	if h.moved {
		return h.s.far.resolve(alias)
	}
	return h.s.world.resolve(alias)
}

// maybeWrite lands the write that is on its way, unless its index refuses it, and aims the next.
func (h *shop) maybeWrite() {
	if h.market != nil {
		h.market.maybeWrite()
		return
	}
	random := h.s.random
	if i := h.aimed.at; i != nil && (h.s.world.indices[i.Name] == i || h.s.far.indices[i.Name] == i) && !i.WriteBlocked() {
		_, exists := h.acknowledged[h.aimed.id]
		h.write(i, h.aimed.id, exists && random.IntN(3) == 0)
	}
	if h.aimed.at = nil; random.IntN(8) > 0 {
		return
	}
	h.aimed.id = fmt.Sprint(random.IntN(products))
	serving := h.serving()
	for _, i := range serving {
		if _, holds := i.shardOf(h.aimed.id).live[h.aimed.id]; holds || h.aimed.at == nil && i == serving[len(serving)-1] {
			h.aimed.at = i
		}
	}
	if random.IntN(4) == 0 && h.aimed.at != nil {
		h.aimed.at.refresh()
	}
}

// check holds after every step: the alias leads to one whole side, which has exactly what was acknowledged.
func (h *shop) check() {
	if h.market != nil {
		h.market.check()
		return
	}
	served := map[string]product{}
	var names []string
	for _, i := range h.serving() {
		names = append(names, i.Name)
		for _, s := range i.shards {
			for id, doc := range s.live {
				if _, twice := served[id]; twice {
					h.s.fail("%s is served twice", id)
				}
				served[id] = product{doc.Source, doc.Version}
			}
		}
	}
	if len(names) != 1 && !slices.Equal(names, h.old) {
		h.s.fail("the alias leads to %v", names)
	}
	if !maps.Equal(served, h.acknowledged) {
		h.s.fail("%v serve\n%v, but the writers were told\n%v", names, served, h.acknowledged)
	}
	if h.s.across() {
		h.checkOneSideIsOpen()
	} else {
		h.checkReadAlias(names)
	}
}

// checkBlocks holds once nothing is at work: what serves takes writes, and what has served does not.
func (h *shop) checkBlocks(retired ...string) {
	for _, i := range h.serving() {
		if i.WriteBlocked() {
			h.s.fail("%s is left blocked", i.Name)
		}
	}
	for _, name := range retired {
		if i := h.s.world.indices[name]; i != nil && !i.WriteBlocked() {
			h.s.fail("%s takes writes that nobody will read", name)
		}
	}
}

package tenants

import (
	"hash/maphash"
	"strings"
)

// idStore packs ids together. An id that is part of a line would otherwise keep the whole line in memory.
type idStore struct{ block strings.Builder }

func (s *idStore) keep(id string) string {
	if s.block.Cap()-s.block.Len() < len(id) {
		s.block.Reset()
		s.block.Grow(64 << 10)
	}
	s.block.WriteString(id)
	return s.block.String()[s.block.Len()-len(id):]
}

// idTable finds a tenant's place in a list by its id, in a fifth of the memory of a map.
type idTable struct {
	tenants []Tenant
	seed    maphash.Seed
	slots   []int32 // a place plus one; 0 is free
}

// newIDTable also returns the place of the first tenant whose id came before, or -1.
func newIDTable(tenants []Tenant) (table idTable, repeated int) {
	table, repeated = idTable{tenants, maphash.MakeSeed(), make([]int32, 2*len(tenants)+1)}, -1
	for at := range tenants {
		if slot := table.slot(tenants[at].ID); *slot == 0 {
			*slot = int32(at + 1)
		} else if repeated < 0 {
			repeated = at
		}
	}
	return table, repeated
}

// place is -1 for an id that is not listed.
func (t idTable) place(id string) int { return int(*t.slot(id)) - 1 }

func (t idTable) slot(id string) *int32 {
	for i := maphash.String(t.seed, id); ; i++ {
		if slot := &t.slots[i%uint64(len(t.slots))]; *slot == 0 || t.tenants[*slot-1].ID == id {
			return slot
		}
	}
}

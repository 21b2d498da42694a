//go:build unix

package faults

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/testserver"
)

// side is one of the two places that the alias may point at.
type side string

const (
	oldSide side = "the old indices"
	newSide side = "the target"
)

// awaitWrites returns once every clerk has got a few more writes through.
func (s *shop) awaitWrites() {
	s.t.Helper()
	for clerk := range s.acknowledged {
		wanted := s.acknowledged[clerk].Load() + 8
		await(s.t, "the writers get through", func() bool { return s.acknowledged[clerk].Load() >= wanted })
	}
}

// members are the indices that a name stands for.
func (s *shop) members(name string) []string {
	s.t.Helper()
	return s.membersOn(s.server, name)
}

func (s *shop) membersOn(server testserver.Server, name string) []string {
	s.t.Helper()
	return slices.Sorted(maps.Keys(server.Must(s.t, "GET", "/"+name+"/_alias?ignore_unavailable=true&expand_wildcards=all", "").Map()))
}

// blocked picks out the indices that refuse writes.
func (s *shop) blocked(indices ...string) []string {
	s.t.Helper()
	blocks := map[string]gjson.Result{}
	for _, server := range s.servers() {
		maps.Copy(blocks, server.Must(s.t, "GET", "/_cluster/state/blocks", "").Get("blocks.indices").Map())
	}
	return slices.DeleteFunc(slices.Clone(indices), func(index string) bool { return !blocks[index].Exists() })
}

func (s *shop) expectBlocked(indices ...string) {
	s.t.Helper()
	if blocked := s.blocked(indices...); len(blocked) != len(indices) {
		s.t.Fatalf("of %v, only %v are write-blocked", indices, blocked)
	}
}

// oldIndices are where the source's documents are now. A cut-over turns a plain index into its backup.
func (s *shop) oldIndices() []string {
	s.t.Helper()
	if s.isPlain() && !slices.Equal(s.members(s.alias), s.indices) {
		return []string{s.backup()}
	}
	return slices.Sorted(slices.Values(slices.Concat(s.indices, s.joined)))
}

// expectServing checks that the alias points at all of one side and nothing else, and that this side takes writes.
func (s *shop) expectServing(where side) {
	s.t.Helper()
	want := []string{s.target}
	if where == oldSide {
		want = s.oldIndices()
	}
	if got := s.membersOn(s.serving(where == newSide), s.alias); !slices.Equal(got, want) {
		s.t.Fatalf("the alias points at %v, not at %s", got, where)
	}
	if blocked := s.blocked(want...); len(blocked) > 0 {
		s.t.Fatalf("a write block is left on %v", blocked)
	}
	if !s.stopping.Load() {
		s.awaitWrites()
	}
}

// expectIndices checks that these indices exist, and none other that the shop or esctl made. A journal
// may stay only while the target and the old data both do.
func (s *shop) expectIndices(want ...string) {
	s.t.Helper()
	var got []string
	for _, server := range s.servers() {
		got = append(got, s.membersOn(server, strings.Join(append(s.history.createdIndices(), s.alias+"*"), ","))...)
	}
	slices.Sort(got)
	if len(want) > 1 && slices.Contains(want, s.target) {
		got = slices.DeleteFunc(got, func(index string) bool { return strings.HasPrefix(index, helperMark+"journal.") })
	}
	if want = slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		s.t.Errorf("the indices are %v, not %v", got, want)
	}
}

// audit stops the writers, and compares what the alias serves with their ledgers.
func (s *shop) audit(where side) {
	s.t.Helper()
	s.close()
	server := s.serving(where == newSide)
	server.Must(s.t, "POST", "/"+s.alias+"/_refresh", "")
	served := map[string]gjson.Result{}
	for _, hit := range server.Must(s.t, "GET", "/"+s.alias+"/_search?size=10000&version=true&allow_partial_search_results=false", "").Get("hits.hits").Array() {
		id := hit.Get("_id").Str
		if served[id].Exists() {
			s.t.Errorf("%s is duplicated", id)
		}
		served[id] = hit
	}
	for _, ledger := range s.ledgers {
		for id, want := range ledger {
			hit, found := served[id]
			delete(served, id)
			if !found {
				s.t.Errorf("%s is lost: %+v", id, want)
			} else if got := readProduct(hit, s.form(where == newSide), want.index); !reflect.DeepEqual(got, want) {
				s.t.Errorf("%s is stale:\n got %+v\nwant %+v", id, got, want)
			}
		}
	}
	for id, hit := range served {
		s.t.Errorf("%s is resurrected: %s", id, hit.Raw)
	}
}

// unchanged returns a check that the indices have taken no write since, and have the same definitions.
func (s *shop) unchanged(indices ...string) (check func()) {
	s.t.Helper()
	names := strings.Join(indices, ",")
	read := func() string {
		writes := s.server.Must(s.t, "GET", "/"+names+"/_stats/docs?level=shards&filter_path=**.max_seq_no", "")
		definitions := s.server.Must(s.t, "GET", "/"+names, "")
		return gjson.Get("["+writes.Raw+","+definitions.Raw+"]", `@pretty:{"sortKeys":true}`).Raw
	}
	before := read()
	return func() {
		s.t.Helper()
		if after := read(); after != before {
			s.t.Fatalf("%s changed from\n%s\nto\n%s", names, before, after)
		}
	}
}

// expectNoHelperAliases checks that esctl has left none of its own aliases on the user's indices.
func (s *shop) expectNoHelperAliases() {
	s.t.Helper()
	for _, server := range s.servers() {
		for index, held := range server.Must(s.t, "GET", "/"+s.alias+"*/_alias?expand_wildcards=all", "").Map() {
			if !strings.Contains(index, helperMark) && strings.Contains(held.Raw, helperMark) {
				s.t.Errorf("helper aliases are left on %s: %s", index, held.Raw)
			}
		}
	}
}

// operations counts the writes that an index has ever taken.
func (s *shop) operations(index string) (count int64) {
	s.t.Helper()
	for _, shard := range s.server.Must(s.t, "GET", "/"+index+"/_stats/docs?level=shards", "").Get("indices.*.shards").Map() {
		count += shard.Get("0.seq_no.max_seq_no").Int() + 1
	}
	return count
}

func (s *shop) setting(index, name string) string {
	s.t.Helper()
	return s.server.Must(s.t, "GET", "/"+index+"/_settings", "").Get("*.settings.index." + name).Str
}

func (s *shop) uuid(index string) string { return s.setting(index, "uuid") }

package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

// world is a cluster in memory. Each method is one atomic step of it.
type world struct {
	uuid    string // if there are two
	down    bool   // to esctl
	indices map[string]*index
	changes int // of the cluster state
	// checksAliases is false for an engine that skips the removal of a missing alias.
	checksAliases bool
}

type index struct {
	stored.Index
	shards []*shard
}

type shard struct {
	next       int64
	live       map[string]stored.Doc
	searchable map[string]stored.Doc // as of the last refresh
	tombstones map[string]int64
	buriedAt   map[string]time.Time
}

func refusal(status int, format string, args ...any) error {
	return &cluster.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

func missing(name string) error {
	return refusal(404, "no index, alias or data stream is named %q", name)
}

// resolve lists the indices that a name, an alias or a prefix with a star stands for.
func (w *world) resolve(name string) (found []*index) {
	prefix, pattern := strings.CutSuffix(name, "*")
	for _, i := range w.indices {
		if _, aliased := i.Aliases[name]; aliased || i.Name == name || pattern && strings.HasPrefix(i.Name, prefix) {
			found = append(found, i)
		}
	}
	slices.SortFunc(found, func(a, b *index) int { return strings.Compare(a.Name, b.Name) })
	return found
}

// each visits the indices behind names, unless one of those stands for nothing.
func (w *world) each(names []string, visit func(*index)) error {
	var all []*index
	for _, name := range names {
		found := w.resolve(name)
		if found == nil {
			return missing(name)
		}
		all = append(all, found...)
	}
	for _, i := range all {
		visit(i)
	}
	return nil
}

func (w *world) create(name string, settings stored.Settings, mapping []byte, links []stored.AliasLink) (*index, error) {
	if w.indices[name] != nil {
		return nil, nil
	}
	w.changes++
	i := &index{Index: stored.Index{Name: name, RawMapping: mapping, Settings: maps.Clone(settings), Aliases: map[string]stored.Alias{}}}
	i.Settings["index.uuid"] = jsontree.NewString(fmt.Sprint("uuid-", w.changes))
	for range i.Shards() {
		i.shards = append(i.shards, &shard{live: map[string]stored.Doc{}, tombstones: map[string]int64{}, buriedAt: map[string]time.Time{}})
	}
	w.indices[name] = i
	if err := w.changeAliases(stored.AliasChange{Add: links}); err != nil {
		delete(w.indices, name)
		return nil, err
	}
	return i, nil
}

func (w *world) changeAliases(change stored.AliasChange) error {
	after := map[string]map[string]stored.Alias{}
	for name, i := range w.indices {
		after[name] = maps.Clone(i.Aliases)
	}
	for n, link := range slices.Concat(change.Remove, change.Discard) {
		if _, has := after[link.Index][link.Name]; after[link.Index] == nil {
			return missing(link.Index)
		} else if !has && n < len(change.Remove) && w.checksAliases {
			return refusal(404, "aliases [%s] missing", link.Name)
		}
		delete(after[link.Index], link.Name)
	}
	for _, name := range change.DeleteIndices {
		if after[name] == nil {
			return missing(name)
		}
		delete(after, name)
	}
	for _, link := range change.Add {
		if after[link.Index] == nil {
			return missing(link.Index)
		}
		after[link.Index][link.Name] = link.Alias
	}
	if err := checkAliases(after, change.Add); err != nil {
		return err
	}
	w.changes++
	maps.DeleteFunc(w.indices, func(name string, _ *index) bool { return after[name] == nil })
	for name, aliases := range after {
		w.indices[name].Aliases = aliases
	}
	return nil
}

func checkAliases(all map[string]map[string]stored.Alias, added []stored.AliasLink) error {
	for _, link := range added {
		if all[link.Name] != nil {
			return refusal(400, "an index exists with the same name as the alias %s", link.Name)
		}
		for name, aliases := range all {
			if name != link.Index && link.Writes() && aliases[link.Name].Writes() {
				return refusal(500, "alias [%s] has more than one write index", link.Name)
			}
		}
	}
	return nil
}

func (w *world) set(names []string, settings stored.Settings) error {
	return w.each(names, func(i *index) {
		w.changes++
		i.Settings = maps.Clone(i.Settings)
		maps.Copy(i.Settings, settings)
		maps.DeleteFunc(i.Settings, func(_ string, value *jsontree.Node) bool { return value == nil })
	})
}

func (i *index) shardOf(id string) *shard {
	return i.shards[xxhash.Sum64String(id)%uint64(len(i.shards))]
}

// version is that of the document or its tombstone, or 0.
func (i *index) version(id string) int64 {
	s := i.shardOf(id)
	if i.Settings.Text("index.gc_deletes") == "-1" || i.Name == poolName && time.Since(s.buriedAt[id]) > time.Minute {
		return s.live[id].Version
	}
	return max(s.live[id].Version, s.tombstones[id])
}

// store writes a version of a document, or with no source its tombstone.
func (i *index) store(id, source string, version int64) stored.Doc {
	s := i.shardOf(id)
	doc := stored.Doc{Index: i.Name, ID: id, Source: source, Version: version, SeqNo: s.next, PrimaryTerm: 1}
	s.next++
	delete(s.tombstones, id)
	if s.live[id] = doc; source == "" {
		delete(s.live, id)
		s.tombstones[id], s.buriedAt[id] = version, time.Now()
	}
	return doc
}

func (i *index) apply(write stored.Write) stored.Outcome {
	doc, current := write.Doc, i.version(write.Doc.ID)
	held, exists := i.shardOf(doc.ID).live[doc.ID]
	switch {
	case (write.Action == stored.Delete || write.Action == stored.Replace) && (!exists || held.SeqNo != doc.SeqNo),
		write.Action == stored.Create && exists, write.Action == stored.Supersede && doc.Version <= current,
		(write.Action == stored.Put || write.Action == stored.Bury) && doc.Version < current:
		return stored.Outcome{Outranked: true}
	case write.Action == stored.Put || write.Action == stored.Bury || write.Action == stored.Supersede:
		i.store(doc.ID, string(write.Body), doc.Version)
		i.route(doc.ID, doc.Routing)
	default:
		i.store(doc.ID, string(write.Body), current+1)
	}
	return stored.Outcome{Created: write.Action.Stores() && !exists}
}

func (i *index) refresh() {
	for _, s := range i.shards {
		s.searchable = maps.Clone(s.live)
	}
}

// search returns a shard's searchable documents within spans, in order.
func (w *world) search(at stored.Shard, spans ...stored.Span) (docs []stored.Doc, err error) {
	found := w.resolve(at.Index)
	if found == nil || at.Number >= len(found[0].shards) {
		return nil, missing(at.Index)
	}
	for _, doc := range found[0].shards[at.Number].searchable {
		if slices.ContainsFunc(spans, func(span stored.Span) bool { return span.From <= doc.SeqNo && doc.SeqNo < span.To }) {
			docs = append(docs, doc)
		}
	}
	slices.SortFunc(docs, func(a, b stored.Doc) int { return int(a.SeqNo - b.SeqNo) })
	return docs, nil
}

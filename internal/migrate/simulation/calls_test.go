package simulation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

// These methods make a link a migrate.Cluster.

func (p *link) Checkpoints(ctx context.Context, shards []stored.Shard) (map[stored.Shard]stored.Checkpoint, error) {
	return read(ctx, p, func(w *world) (map[stored.Shard]stored.Checkpoint, error) {
		points := map[stored.Shard]stored.Checkpoint{}
		for _, at := range shards {
			i := w.indices[at.Index]
			if i == nil {
				return nil, missing(at.Index)
			}
			next := i.shards[at.Number].next
			points[at] = stored.Checkpoint{Written: next, Safe: next, History: i.UUID()}
		}
		return points, nil
	})
}

func (p *link) PrimaryTerms(ctx context.Context, indices ...string) (map[stored.Shard]int64, error) {
	return read(ctx, p, func(w *world) (map[stored.Shard]int64, error) {
		terms := map[stored.Shard]int64{}
		for _, name := range indices {
			if w.indices[name] == nil {
				return nil, missing(name)
			}
			for number := range w.indices[name].shards {
				terms[stored.Shard{Index: name, Number: number}] = 1
			}
		}
		return terms, nil
	})
}

func (p *link) SizedCheckpoints(ctx context.Context, shards []stored.Shard) (map[stored.Shard]stored.Checkpoint, error) {
	return p.Checkpoints(ctx, shards)
}

func (p *link) Refresh(ctx context.Context, indices ...string) error {
	_, err := read(ctx, p, func(w *world) (any, error) { return nil, w.each(indices, (*index).refresh) })
	return err
}

func (p *link) DocsBySeqNo(ctx context.Context, at stored.Shard, span stored.Span, size int, _ bool) (stored.Hits, error) {
	return read(ctx, p, func(w *world) (stored.Hits, error) {
		docs, err := w.search(at, span)
		return stored.Hits{Docs: docs[:min(size, len(docs))], Total: int64(len(docs))}, err
	})
}

func (p *link) SeqNoHistogram(ctx context.Context, at stored.Shard, spans []stored.Span, interval int64) (map[int64]int64, error) {
	return read(ctx, p, func(w *world) (map[int64]int64, error) {
		docs, err := w.search(at, spans...)
		counts := map[int64]int64{}
		for _, doc := range docs {
			counts[doc.SeqNo/interval*interval]++
		}
		return counts, err
	})
}

func (p *link) DocsByID(ctx context.Context, indices, ids []string, _ int) ([]stored.Doc, error) {
	return read(ctx, p, func(w *world) (docs []stored.Doc, err error) {
		err = w.each(indices, func(i *index) {
			for _, id := range ids {
				if doc, found := i.shardOf(id).searchable[id]; found {
					docs = append(docs, doc)
				}
			}
		})
		return docs, err
	})
}

func (p *link) CountDocs(ctx context.Context, indices ...string) (int64, error) {
	return read(ctx, p, func(w *world) (count int64, err error) {
		err = w.each(indices, func(i *index) {
			for _, s := range i.shards {
				count += int64(len(s.searchable))
			}
		})
		return count, err
	})
}

// Recount has nothing to find, as nothing narrows searches here.
func (*link) Recount(context.Context, ...string) ([]string, error) { return nil, nil }

func (p *link) Tombstones(ctx context.Context, name string, deleted []stored.Doc) (map[string]int64, error) {
	return read(ctx, p, func(w *world) (map[string]int64, error) {
		versions := map[string]int64{}
		return versions, w.each([]string{name}, func(i *index) {
			for _, doc := range deleted {
				versions[doc.ID] = i.version(doc.ID)
			}
		})
	})
}

func (p *link) Aliases(ctx context.Context, names ...string) (stored.Aliases, error) {
	return read(ctx, p, func(w *world) (stored.Aliases, error) {
		aliases := stored.Aliases{}
		for _, name := range names {
			for _, i := range w.resolve(name) {
				aliases[i.Name] = maps.Clone(i.Aliases)
			}
		}
		return aliases, nil
	})
}

func (p *link) RawIndices(ctx context.Context, target ...string) (map[string]stored.Index, error) {
	return read(ctx, p, func(w *world) (map[string]stored.Index, error) {
		indices := map[string]stored.Index{}
		return indices, w.each(target, func(i *index) {
			found := i.Index
			found.Aliases = maps.Clone(i.Aliases)
			maps.DeleteFunc(found.Aliases, func(name string, _ stored.Alias) bool { return stored.IsHelper(name) })
			indices[i.Name] = found
		})
	})
}

func (p *link) LookUp(ctx context.Context, name string) (*stored.Index, error) {
	indices, err := p.RawIndices(ctx, name)
	if found, exists := indices[name]; exists {
		return &found, found.ParseMapping()
	} else if cluster.IsNotFound(err) {
		return nil, nil
	}
	return nil, err
}

func (p *link) StateID(ctx context.Context) (string, error) {
	return read(ctx, p, func(w *world) (string, error) { return fmt.Sprint(w.changes), nil })
}

func (p *link) GetDoc(ctx context.Context, name, id string) (stored.Doc, error) {
	return read(ctx, p, func(w *world) (doc stored.Doc, err error) {
		if i := w.indices[name]; i != nil {
			doc = i.shardOf(id).live[id]
		}
		doc.ID = id
		return doc, nil
	})
}

func (p *link) ReplaceDoc(ctx context.Context, alias string, doc stored.Doc) (stored.Doc, error) {
	return write(ctx, p, "journal", func(w *world) (stored.Doc, error) {
		found := w.resolve(alias)
		if found == nil {
			return doc, missing(alias)
		}
		if held := found[0].shardOf(doc.ID).live[doc.ID]; held.SeqNo != doc.SeqNo || held.PrimaryTerm != doc.PrimaryTerm {
			return doc, refusal(409, "version conflict")
		}
		return found[0].store(doc.ID, doc.Source, 1), nil
	})
}

func (p *link) Bulk(ctx context.Context, to stored.Handle, writes []stored.Write) ([]stored.Outcome, error) {
	writes = slices.Clone(writes)
	for n := range writes { // the caller reuses the memory, and this request may arrive late
		writes[n].Body = slices.Clone(writes[n].Body)
	}
	return write(ctx, p, "bulk", func(w *world) (outcomes []stored.Outcome, err error) {
		found := w.resolve(to.Alias)
		if found == nil {
			return nil, missing(to.Alias)
		} else if found[0].WriteBlocked() {
			return nil, refusal(403, "%s is blocked", to.Index)
		}
		for _, one := range writes {
			outcomes = append(outcomes, found[0].apply(one))
		}
		return outcomes, nil
	})
}

func (p *link) change(ctx context.Context, what string, step func(*world) error) error {
	_, err := write(ctx, p, what, func(w *world) (any, error) { return nil, step(w) })
	return err
}

func (p *link) CreateIndex(ctx context.Context, name string, settings stored.Settings, mappings *jsontree.Node, aliases ...stored.AliasLink) error {
	return p.change(ctx, "create "+name, func(w *world) error {
		_, err := w.create(name, settings, []byte(mappings.String()), aliases)
		return err
	})
}

func (p *link) CloneIndex(ctx context.Context, source, name string, settings stored.Settings, aliases ...stored.AliasLink) error {
	return p.change(ctx, "clone", func(w *world) error {
		original := w.indices[source]
		if original == nil || !original.WriteBlocked() {
			return refusal(400, "%s must be a blocked index", source)
		}
		all := maps.Clone(original.Settings)
		maps.Copy(all, settings)
		clone, err := w.create(name, all, original.RawMapping, aliases)
		for n := 0; clone != nil && n < len(clone.shards); n++ {
			clone.shards[n].next = original.shards[n].next
			for id, doc := range original.shards[n].live {
				doc.Index = name
				clone.shards[n].live[id] = doc
			}
			clone.refresh()
		}
		return err
	})
}

func (p *link) DeleteIndex(ctx context.Context, name string) error {
	return p.change(ctx, "delete "+name, func(w *world) error {
		delete(w.indices, name)
		w.changes++
		return nil
	})
}

func (p *link) ChangeAliases(ctx context.Context, change stored.AliasChange) error {
	what := "aliases"
	adds := func(prefix string) bool {
		return slices.ContainsFunc(change.Add, func(link stored.AliasLink) bool { return strings.HasPrefix(link.Name, prefix) })
	}
	switch {
	case adds(stored.HelperPrefix + "swapped."):
		what = "swap"
	case adds(readAlias):
		what = "readers"
	case change.DeleteIndices != nil:
		what = fmt.Sprint("delete ", change.DeleteIndices)
	}
	return p.change(ctx, what, func(w *world) error { return w.changeAliases(change) })
}

func (p *link) PutSettings(ctx context.Context, settings stored.Settings, indices ...string) error {
	return p.change(ctx, "settings", func(w *world) error { return w.set(indices, settings) })
}

func (p *link) setBlock(ctx context.Context, what string, value *jsontree.Node, handles []stored.Handle) error {
	var aliases []string
	for _, handle := range handles {
		aliases = append(aliases, handle.Alias)
	}
	return p.change(ctx, what, func(w *world) error { return w.set(aliases, stored.Settings{stored.WriteBlockSetting: value}) })
}

func (p *link) BlockWrites(ctx context.Context, indices ...stored.Handle) error {
	p.s.locked(func() {
		if !p.flushed {
			p.s.fail("%s blocks writes without a flush beforehand, so the block's own flush keeps writers waiting", p.name)
		}
	})
	return p.setBlock(ctx, "block", jsontree.NewString("true"), indices)
}

func (p *link) UnblockWrites(ctx context.Context, value *jsontree.Node, indices ...stored.Handle) error {
	return p.setBlock(ctx, "unblock", value, indices)
}

func (p *link) Flush(context.Context, ...string) error {
	p.s.locked(func() { p.flushed = true })
	return nil
}

func (*link) SetISMPolicy(context.Context, string, ...string) error { return nil }

func (*link) DiskUses(context.Context) ([]cluster.DiskUse, error) {
	return []cluster.DiskUse{{Total: 1 << 40, Free: 1 << 40}}, nil
}

func (*link) AwaitHealth(context.Context, string, string, time.Duration) (cluster.IndexHealth, error) {
	return cluster.IndexHealth{Status: "green"}, nil
}

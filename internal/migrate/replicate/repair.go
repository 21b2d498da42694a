package replicate

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"esctl/internal/migrate/verify"
	"esctl/internal/parallel"
	"esctl/internal/stored"
)

// tombstoneSetting is how long an index remembers the version of a deleted document.
const tombstoneSetting = "index.gc_deletes"

// repair applies fixes. The caller reads the documents back, so a write that lost a race needs no care here.
func (r *Replicator) repair(ctx context.Context, fixes []fix) error {
	if err := r.Pace.Admit(ctx, len(fixes)); err != nil {
		return err
	}
	r.written.Add(int64(len(fixes)))
	byTarget := map[string][]stored.Write{}
	for _, f := range fixes {
		byTarget[f.target] = append(byTarget[f.target], f.Write)
	}
	for _, target := range slices.Sorted(maps.Keys(byTarget)) {
		outranked, err := r.write(ctx, target, byTarget[target])
		if err != nil {
			return err
		}
		if len(outranked) == 0 {
			continue
		}
		// A document that was deleted and made again, or moved between sources, starts over at a lower
		// version. The index takes that only once it has forgotten the higher one. It forgets only for
		// this moment, because remembering is what stops a delayed request from undoing a delete.
		var again []stored.Write
		for _, put := range outranked {
			again = append(again, stored.Write{Action: stored.Clear, Doc: put.Doc})
		}
		err = r.Writer.WithSetting(ctx, r.Target.Indices[target], tombstoneSetting, "-1", func() error {
			_, err := r.write(ctx, target, append(again, outranked...))
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// write notes the documents that the target refuses, and returns those that a higher version kept out.
func (r *Replicator) write(ctx context.Context, target string, writes []stored.Write) (outranked []stored.Write, err error) {
	outcomes, err := r.Writer.Bulk(ctx, target, writes)
	for i := 0; i < len(outcomes) && err == nil; i++ {
		switch {
		case writes[i].Action != stored.Put:
		case outcomes[i].Outranked:
			outranked = append(outranked, writes[i])
		case outcomes[i].Refusal != "":
			r.reject(rejection{writes[i].Doc.Revision(), target, outcomes[i].Refusal})
		}
	}
	return outranked, err
}

// keepTombstones makes deletes leave the version that the source remembers, where a writer has set one
// of its own. The target then refuses a late, older write as the source would have.
func (r *Replicator) keepTombstones(ctx context.Context, fixes []fix) error {
	deleted := r.deletedFrom(fixes)
	var mu sync.Mutex
	versions := map[string]int64{}
	// One index after another would make a round over many sources wait mostly for these.
	err := parallel.Each(ctx, slices.Sorted(maps.Keys(deleted)), auditWorkers, func(ctx context.Context, index string) error {
		if kept := r.Source.Indices[index].Settings.Text(tombstoneSetting); strings.HasPrefix(kept, "-") || strings.HasPrefix(kept, "0") {
			return nil
		}
		remembered, err := r.Tombstones(ctx, index, deleted[index])
		mu.Lock()
		defer mu.Unlock()
		for id, version := range remembered {
			versions[id] = max(versions[id], version)
		}
		return err
	})
	for i, f := range fixes {
		if version := versions[f.Doc.ID]; f.gone && version > f.Doc.Version+1 {
			fixes[i].Action, fixes[i].Doc.Version = stored.Bury, version
		}
	}
	return err
}

// deletedFrom groups the deleted documents by the source index that had them. Where the ledgers do not
// say, it asks all, as long as that is little work.
func (r *Replicator) deletedFrom(fixes []fix) map[string][]stored.Doc {
	fixes = slices.DeleteFunc(slices.Clone(fixes), func(f fix) bool { return !f.gone })
	if len(fixes) == 0 {
		return nil
	}
	had := map[string][]string{}
	for gone := range r.tracker.vanished {
		had[gone.ID] = append(had[gone.ID], gone.Index)
	}
	byIndex, all := map[string][]stored.Doc{}, r.Source.Names()
	for _, f := range fixes {
		indices := had[f.Doc.ID]
		if indices == nil && len(all)*len(fixes) <= verify.Batch {
			indices = all
		}
		f.Doc.Routing = r.Change.SourceRouting(f.Doc)
		for _, index := range indices {
			byIndex[index] = append(byIndex[index], f.Doc)
		}
	}
	return byIndex
}

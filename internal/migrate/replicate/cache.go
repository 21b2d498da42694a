package replicate

import (
	"io/fs"
	"maps"
	"os"
	"slices"

	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/journal"
	"esctl/internal/stored"
)

const (
	cacheFile    = "cache.json"
	cacheVersion = 2
	ledgerSuffix = ".ledger"
)

// cache is what a replicator saves beside its ledgers. One of another version is not used.
type cache struct {
	Version int             `json:"version"`
	Token   string          `json:"token"`
	Sources journal.Sources `json:"sources"`
	// Ends show that the ledgers, in the order of the shards, have not been cut short.
	Ends   map[string][]int64 `json:"ends"`
	Doubts []string           `json:"doubts"`
}

// Open starts where the last process left off, if the folder's cache has the token and is not behind the
// positions: only then has it seen every write to the target. Otherwise Stale is true.
func Open(config Config, token string, positions journal.Sources) (*Replicator, error) {
	r := &Replicator{Config: config, duplicates: map[string]duplicate{}, rejections: map[string][]rejection{}}
	r.tracker.source = config.Source
	for saved, err := range folder.Read[cache](r.Folder, cacheFile) {
		if err == nil && saved.Version == cacheVersion && saved.Token == token && token != "" && r.resume(saved, positions) {
			return r, nil
		}
	}
	r.tracker.close()
	ledgers, _ := fs.Glob(os.DirFS(r.Folder.Dir), "*"+ledgerSuffix) // the pattern is valid
	for _, name := range append([]string{cacheFile}, ledgers...) {
		if err := r.Folder.Delete(name); err != nil {
			return nil, err
		}
	}
	_, err := r.track(nil)
	for shard, track := range r.tracker.tracks {
		track.history = positions.At(shard).History
	}
	return r, err
}

func (r *Replicator) resume(saved cache, positions journal.Sources) bool {
	// The journal may never have heard of a source that has gone since, but the target has its documents.
	for name, source := range saved.Sources {
		if r.Source.Indices[name].UUID() != source.UUID {
			return false
		}
	}
	if _, err := r.track(saved.Sources); err != nil {
		return false
	}
	for shard, track := range r.tracker.tracks {
		ends := saved.Ends[shard.Index]
		if track.done < positions.At(shard).Copied || shard.Number < len(ends) && track.ledger.End() < ends[shard.Number] {
			return false
		}
	}
	r.token = saved.Token
	r.doubts.add(saved.Doubts...)
	r.inherited = r.tracker.live()
	return true
}

// Stale reports whether the target may hold documents that the ledgers lack. Reconciling ends that.
func (r *Replicator) Stale() bool { return r.token == "" }

// Own saves the cache under a token. Before that, the target must be empty or have been reconciled.
func (r *Replicator) Own(token string) error {
	r.token = token
	return r.save()
}

// save writes the positions, then the doubts: a page's doubts exist before its position moves.
func (r *Replicator) save() error {
	progress := r.Progress()
	saved := cache{Version: cacheVersion, Token: r.token, Sources: progress.Sources, Ends: map[string][]int64{}}
	r.tracker.each(func(shard stored.Shard, t *track) {
		saved.Ends[shard.Index] = append(saved.Ends[shard.Index], t.recorded)
	})
	// A rejection is tried again by the next process, as the user may have mended the target.
	saved.Doubts = slices.AppendSeq(r.doubts.sorted(), maps.Keys(r.rejections))
	if err := folder.Save(r.Folder, cacheFile, saved); err != nil || r.Saved == nil {
		return err
	}
	return r.Saved(progress)
}

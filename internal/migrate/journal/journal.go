// Package journal keeps a migration's record in the cluster, so that every machine sees the same.
//
// Each migration has a hidden index with one record. That is changed by compare-and-swap, and only
// by the process that holds its lease.
package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

const (
	indexPrefix = stored.HelperPrefix + "journal."
	recordID    = "record"
)

// Cluster is where journals are kept. Each call outlasts passing failures by itself, so one that
// succeeds may have taken effect twice, and one that fails may still take effect.
type Cluster interface {
	Aliases(ctx context.Context, names ...string) (stored.Aliases, error)
	CreateIndex(ctx context.Context, name string, settings stored.Settings, mappings *jsontree.Node, aliases ...stored.AliasLink) error
	DeleteIndex(ctx context.Context, name string) error
	GetDoc(ctx context.Context, index, id string) (stored.Doc, error)
	ReplaceDoc(ctx context.Context, alias string, doc stored.Doc) (stored.Doc, error)
}

// Journal is one migration's record. It is safe for concurrent use.
type Journal struct {
	cluster Cluster
	key     Key
	index   string // "" if there is no journal

	turn  chan struct{} // held while the record is written
	saved stored.Doc
	held  *tenure

	mu     sync.Mutex
	record Record
}

// NewToken returns a random part for a name.
func NewToken() string { return strings.ToLower(rand.Text()[:10]) }

// Digest stands for a user's name inside one of esctl's, where a pattern could match the name itself.
func Digest(name string) string { return fmt.Sprintf("%016x", xxhash.Sum64String(name)) }

// Open reads the journal of a migration. If there is none, the record's phase is Planned.
func Open(ctx context.Context, c Cluster, key Key) (*Journal, error) {
	j := &Journal{cluster: c, key: key, turn: make(chan struct{}, 1)}
	return j, j.Reload(ctx)
}

// Exists reports whether the cluster has the journal.
func (j *Journal) Exists() bool { return j.index != "" }

// Index is the journal's index. No other journal, earlier or later, has its name.
func (j *Journal) Index() string { return j.index }

// ID is the part of that which is its own.
func (j *Journal) ID() string { return strings.TrimPrefix(j.index, indexPrefix) }

// Link is the alias through which the record is written. A write to the index's own name would make
// the index anew if it had been deleted.
func (j *Journal) Link() stored.AliasLink { return recordLink(j.index) }

func recordLink(index string) stored.AliasLink {
	return stored.HelperLink(index, stored.HelperPrefix+"record."+strings.TrimPrefix(index, indexPrefix), false)
}

// Landed is the alias that a swap adds to the journal, or its annex, in the call that moves the user's. So whether it
// has happened is known even if the record was never told.
func (j *Journal) Landed(swap *Swap) stored.AliasLink { return j.landed(j.Record(), swap) }

func (j *Journal) landed(r Record, swap *Swap) stored.AliasLink {
	index := j.index
	if r.landsRemotely(swap) {
		index = j.Annex()
	}
	return stored.HelperLink(index, stored.HelperPrefix+"swapped."+swap.ID, false)
}

// Observe takes in what the journal's aliases say about the swap under way.
func (j *Journal) Observe(aliases stored.Aliases) {
	j.Note(func(r *Record) {
		if r.Swap == nil {
			return
		}
		mark := j.landed(*r, r.Swap)
		if _, landed := aliases[mark.Index][mark.Name]; landed {
			r.Land()
		}
	})
}

// Reload reads the record again. The holder of the lease has no need to.
func (j *Journal) Reload(ctx context.Context) error {
	aliases, err := j.cluster.Aliases(ctx, j.key.alias())
	if err != nil {
		return fmt.Errorf("cannot look for the migration's journal: %w", err)
	}
	j.index = ""
	for index := range aliases {
		j.index = index
	}
	return j.read(ctx, aliases)
}

func (j *Journal) read(ctx context.Context, aliases stored.Aliases) (err error) {
	record := j.key.planned()
	if j.saved = (stored.Doc{ID: recordID}); j.Exists() {
		if j.saved, err = j.fetch(ctx, &record); err != nil {
			return err
		}
	}
	j.Note(func(r *Record) { *r = record })
	j.Observe(aliases)
	return nil
}

func (j *Journal) fetch(ctx context.Context, record *Record) (stored.Doc, error) {
	doc, err := j.cluster.GetDoc(ctx, j.index, recordID)
	if err != nil {
		return doc, fmt.Errorf("cannot read the journal %s: %w", j.index, err)
	}
	if doc.PrimaryTerm == 0 {
		return doc, nil
	}
	switch err := json.Unmarshal([]byte(doc.Source), record); {
	case record.Version > VersionOfResizes:
		return doc, fmt.Errorf("the journal %s has version %d, but this esctl reads up to %d; upgrade esctl", j.index, record.Version, VersionOfResizes)
	case err != nil:
		return doc, fmt.Errorf("the journal %s is damaged: %w", j.index, err)
	}
	return doc, nil
}

// Record is the record as last read or changed.
func (j *Journal) Record() Record {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.record
}

// Note changes the record in memory. The next renewal of the lease saves it.
func (j *Journal) Note(change func(*Record)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.record)
}

// Update changes the record and saves it. If that fails, the change may or may not be in the cluster.
func (j *Journal) Update(ctx context.Context, change func(*Record)) error {
	j.Note(change)
	return j.save(ctx)
}

// Advance is Update that also moves to the next phase.
func (j *Journal) Advance(ctx context.Context, next Phase, changes ...func(*Record)) error {
	if err := j.Record().Phase.checkBecomes(next); err != nil {
		return err
	}
	return j.Update(ctx, func(r *Record) {
		r.Phase = next
		for _, change := range changes {
			change(r)
		}
	})
}

func encoded(record Record) string {
	source, err := json.Marshal(record, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err) // strings, numbers and trees always encode
	}
	return string(source)
}

// replace writes the record once, unless another write has come between.
func (j *Journal) replace(ctx context.Context, record Record) (err error) {
	doc := j.saved
	doc.Source = encoded(record)
	if doc, err = j.cluster.ReplaceDoc(ctx, j.Link().Name, doc); err == nil {
		j.saved = doc
	}
	return err
}

// Create makes the journal with the record as it is in memory, unless another process has made one.
func (j *Journal) Create(ctx context.Context) error {
	if j.saved.PrimaryTerm > 0 {
		return nil
	}
	var err error
	if !j.Exists() {
		j.index = indexPrefix + NewToken()
		err = createIndex(ctx, j.cluster, j.index, j.Link(), stored.HelperLink(j.index, j.key.alias(), true))
	}
	if err == nil {
		err = j.replace(ctx, j.Record())
	}
	if cluster.IsAliasTaken(err) || cluster.IsConflict(err) || cluster.IsNotFound(err) {
		return j.Reload(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot create the migration's journal: %w", err)
	}
	return nil
}

func createIndex(ctx context.Context, c Cluster, name string, aliases ...stored.AliasLink) error {
	none := jsontree.NewString("_none")
	return c.CreateIndex(ctx, name, stored.Settings{
		"index.hidden": jsontree.NewBool(true), "index.number_of_shards": jsontree.NewInt(1),
		"index.default_pipeline": none, "index.final_pipeline": none,
		// Six copies divide among one, two or three zones, which a cluster may insist on.
		"index.auto_expand_replicas": jsontree.NewString("0-5"),
	}, jsontree.NewObject().Set("enabled", jsontree.NewBool(false)), aliases...)
}

// Delete deletes the journal, once the last phase's work is done.
func (j *Journal) Delete(ctx context.Context) error {
	if err := j.cluster.DeleteIndex(ctx, j.index); err != nil {
		return fmt.Errorf("everything else is done, but the journal could not be deleted; run this command again later: %w", err)
	}
	return nil
}

// List reads the records of all migrations, in order of target. It returns those that it could read
// beside an error for the others.
func List(ctx context.Context, c Cluster) ([]Record, error) {
	return Find(ctx, c, indexPrefix+"*")
}

// Find is List for the journals that have any of the names.
func Find(ctx context.Context, c Cluster, names ...string) (records []Record, err error) {
	journals, err := openAll(ctx, c, names...)
	for _, j := range journals {
		records = append(records, j.record)
	}
	return records, err
}

// All is List, with the journals themselves.
func All(ctx context.Context, c Cluster) ([]*Journal, error) { return openAll(ctx, c, indexPrefix+"*") }

func openAll(ctx context.Context, c Cluster, names ...string) (journals []*Journal, err error) {
	aliases, err := c.Aliases(ctx, names...)
	for _, index := range slices.Sorted(maps.Keys(aliases)) {
		j := &Journal{cluster: c, index: index}
		if failed := j.read(ctx, aliases); failed != nil {
			err = errors.Join(err, failed)
		} else if j.saved.PrimaryTerm > 0 {
			j.key, journals = j.record.Key(), append(journals, j)
		}
	}
	slices.SortFunc(journals, func(a, b *Journal) int { return strings.Compare(a.key.String(), b.key.String()) })
	return journals, err
}

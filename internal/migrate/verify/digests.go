package verify

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/replicate/ledger"
	"esctl/internal/migrate/verify/diff"
	"esctl/internal/stored"
)

const (
	digestsFormat   = 1
	digestsSuffix   = ".digests"
	confirmedFile   = "confirmed.json"
	confirmInterval = 5 * time.Second
	digestBuckets   = 1 << 18 // over all shards of a side, which bounds the memory
)

// Digests remembers a digest of each document that has been read from either side, in a ledger for each shard.
//
// It holds no verdict, only what was read under a sequence number. That cannot change while the shard keeps its
// history and its primary, and a ledger's name is a hash of those. So an old or copied ledger is still true, and
// only has to be audited for which of its numbers are alive. A nil Digests remembers nothing.
type Digests struct {
	folder      *folder.Folder
	basis       func(source string) string
	checkRights func(context.Context) error

	mu     sync.Mutex
	shards map[sideShard]*shardDigests
	// confirmed says, by ledger, below which number its documents were read before a check of the user's rights.
	confirmed   map[string]int64
	confirmedAt time.Time
}

type sideShard struct {
	side diff.Side
	stored.Shard
}

type shardDigests struct {
	*ledger.Ledger
	name    string
	covered int64                  // the shard has been read below this
	early   map[int64]*PageDigests // pages that came before their turn, by their start
	mark    byte                   // of the last page, which tells its entries from those of the next
}

// OpenDigests takes a folder for itself, or returns nil if that is in use or read-only. basis spells out all that decides
// what becomes of a source index's documents. checkRights refuses a user who does not see documents whole.
func OpenDigests(ctx context.Context, f *folder.Folder, basis func(source string) string, checkRights func(context.Context) error) *Digests {
	if !f.Lock(ctx, time.Second) {
		return nil
	}
	d := &Digests{folder: f, basis: basis, checkRights: checkRights, confirmed: map[string]int64{}, confirmedAt: time.Now()}
	for confirmed, err := range folder.Read[map[string]int64](f, confirmedFile) {
		if err == nil && confirmed != nil {
			d.confirmed = confirmed
		}
	}
	return d
}

// Close frees the folder.
func (d *Digests) Close() {
	if d == nil {
		return
	}
	for _, s := range d.shards {
		s.Close()
	}
	d.folder.Release()
}

// bind opens the ledgers of the shards as they are now, and deletes all others. It comes before documents are read,
// so a failover during the reading leaves a ledger whose name no longer matches.
func (d *Digests) bind(ctx context.Context, l *Link) error {
	names := map[sideShard]string{}
	for _, side := range bothSides {
		if err := d.name(ctx, l, side, names); err != nil {
			return err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.shards == nil {
		d.shards = map[sideShard]*shardDigests{}
	}
	for at, s := range d.shards {
		if clear(s.early); names[at] != s.name {
			s.Close()
			delete(d.shards, at)
		}
	}
	wanted, buckets := map[string]bool{confirmedFile: true, folder.LockFile: true}, max(2*digestBuckets/max(len(names), 1), 256)
	for at, name := range names {
		if wanted[name] = true; d.shards[at] != nil {
			continue
		}
		opened, err := ledger.Open(d.folder.Path(name), buckets)
		if err != nil {
			return err
		}
		d.shards[at] = &shardDigests{Ledger: opened, name: name, early: map[int64]*PageDigests{}}
		if err := d.shards[at].cut(d.confirmed[name]); err != nil {
			return err
		}
	}
	files, err := os.ReadDir(d.folder.Dir)
	for _, file := range files {
		if !wanted[file.Name()] {
			err = errors.Join(err, d.folder.Delete(file.Name()))
		}
	}
	return errors.Join(err, d.save(d.confirmed))
}

func (d *Digests) name(ctx context.Context, l *Link, side diff.Side, names map[sideShard]string) error {
	s := l.side(side)
	points, err := s.Checkpoints(ctx, s.Shards())
	if err != nil {
		return err
	}
	terms, err := s.PrimaryTerms(ctx, s.Names()...)
	for _, index := range s.Indices {
		var basis [sha256.Size]byte
		if side == diff.Source {
			basis = sha256.Sum256([]byte(d.basis(index.Name)))
		}
		for _, shard := range index.AllShards() {
			key := fmt.Appendln(nil, digestsFormat, basis, side, index.UUID(), shard, points[shard].History, terms[shard])
			sum := sha256.Sum256(key)
			names[sideShard{side, shard}] = fmt.Sprintf("%x%s", sum[:16], digestsSuffix)
		}
	}
	return err
}

func (s *shardDigests) cut(from int64) error {
	err := s.Cut(from)
	s.covered = s.End()
	return errors.Join(err, s.recallMark())
}

// recallMark reads the mark of the last live entry, so that the next page gets another.
func (s *shardDigests) recallMark() error {
	return s.Below(s.covered, func(_ int64, packed []byte) error {
		s.mark = packed[0]
		return nil
	})
}

// save confirms no ledger beyond its end, or what is read to fill it again would count as confirmed too.
func (d *Digests) save(confirmed map[string]int64) error {
	d.confirmed = map[string]int64{}
	for _, s := range d.shards {
		d.confirmed[s.name] = min(confirmed[s.name], s.End())
	}
	return folder.Save(d.folder, confirmedFile, d.confirmed)
}

// forget empties a side's ledgers.
func (d *Digests) forget(side diff.Side) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for at, s := range d.shards {
		if at.side == side {
			if err := s.cut(0); err != nil {
				return err
			}
		}
	}
	return d.save(d.confirmed)
}

// covered is the number below which a shard has been read.
func (d *Digests) covered(side diff.Side, shard stored.Shard) int64 {
	if d == nil {
		return 0
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.shards[sideShard{side, shard}].covered
}

// Keep remembers a page. Pages may come in any order, from several goroutines.
func (d *Digests) Keep(ctx context.Context, page *PageDigests) error {
	if d == nil {
		return nil
	}
	due, err := d.append(page)
	if err != nil || !due {
		return err
	}
	return d.Confirm(ctx)
}

func (d *Digests) append(page *PageDigests) (confirmationDue bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.shards[sideShard{page.side, page.Shard}]
	if page.From > s.covered {
		s.early[page.From], page = page, nil
	}
	for ; page != nil; page = s.early[s.covered] {
		delete(s.early, page.From)
		s.mark++
		if err := s.Append(page.entriesFrom(s.covered, s.mark)); err != nil {
			return false, err
		}
		s.covered = max(s.covered, page.To)
	}
	if confirmationDue = time.Since(d.confirmedAt) > confirmInterval; confirmationDue {
		d.confirmedAt = time.Now()
	}
	return confirmationDue, nil
}

// Confirm lets later processes use what has been read so far, if the user still sees documents whole. A role that
// hides a field would otherwise leave a copy and a digest that agree, and both lack it.
func (d *Digests) Confirm(ctx context.Context) error {
	if d == nil {
		return nil
	}
	ends := map[string]int64{}
	d.mu.Lock()
	for _, s := range d.shards {
		ends[s.name] = s.End()
	}
	d.mu.Unlock()
	if err := d.checkRights(ctx); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.save(ends)
}

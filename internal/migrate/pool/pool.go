// Package pool looks after the documents that a cut-over leaves in an index which others go on writing to. It carries
// late writes to the target, takes a rollback's writes, and removes the old copies. Every write is conditional, as both
// sides may be serving. The invariants are in docs/migration-design.md.
package pool

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/verify"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

// mostStragglers bounds the journal's record.
const mostStragglers = verify.Batch

// Writer changes documents on either side.
type Writer interface {
	Bulk(ctx context.Context, index string, writes []stored.Write) ([]stored.Outcome, error)
}

// Config is what a Pool works with.
type Config struct {
	// Link leads from the selected documents of the pools to the target.
	*verify.Link
	// Where reads only the documents that match a filter, or with nil all.
	Where   func(*jsontree.Node) verify.Cluster
	Journal *journal.Journal
	// Home is where a document of the target would be in the pools. With no index, it may be in any.
	Home func(stored.Doc) reshape.Place
	// Writer and Tombstones are nil for one who only looks, and holds no lease. Tombstones gives nil if the pool will not say.
	Writer     Writer
	Tombstones func(ctx context.Context, index string, deleted []stored.Doc) (map[string]int64, error)
}

// Pool is the pools of one migration that has been cut over.
type Pool struct {
	Config

	turn       turn // guards the rest while pages are read
	left       journal.Remains
	positions  verify.Positions
	stragglers map[string]*straggler
	order      []*straggler // oldest first
	lost       map[string]bool
	// missing counts the documents that have left the pool and are not known by id.
	missing int64
	// restoring says that this holder of the lease has sent a rollback's writes.
	restoring bool
}

// turn is a lock that may be held across requests. A simulated clock stands still while anyone waits for a mutex.
type turn chan struct{}

func (t turn) take()  { t <- struct{}{} }
func (t turn) leave() { <-t }

type straggler struct {
	journal.Straggler
	reason string // why it is still open
}

// Open takes up where the journal says. It refuses a side that has lost writes, as those would look like deletes.
func Open(ctx context.Context, config Config) (*Pool, error) {
	record := config.Journal.Record()
	p := &Pool{Config: config, turn: make(turn, 1), left: *record.Remains, positions: verify.Positions{}, stragglers: map[string]*straggler{}, lost: map[string]bool{}}
	for _, shard := range p.Source.Shards() {
		p.positions[shard] = record.Sources.At(shard).Copied
	}
	for _, s := range p.left.Stragglers {
		p.add(s)
	}
	for _, id := range record.LastSwap.Lost {
		p.lost[id] = true
	}
	if err := checkHistory(ctx, p.Source, record.Sources); err != nil {
		return nil, err
	}
	return p, checkHistory(ctx, p.Target, p.left.Target)
}

func checkHistory(ctx context.Context, side *verify.Side, known journal.Sources) error {
	points, err := side.Checkpoints(ctx, side.Shards())
	for shard, point := range points {
		if at := known.At(shard); at.History != point.History || point.Written < at.Copied {
			return fmt.Errorf("%s was restored or has lost writes since the cut-over, so esctl cannot tell what either side has changed, and leaves both alone; "+
				"compare them with esctl migrate verify", shard)
		}
	}
	return err
}

func (p *Pool) add(s journal.Straggler) *straggler {
	s.ID = strings.Clone(s.ID)
	added := &straggler{Straggler: s}
	p.stragglers[s.ID], p.order = added, append(p.order, added)
	return added
}

func (p *Pool) open() []*straggler {
	return slices.DeleteFunc(slices.Clone(p.order), func(s *straggler) bool { return !s.Open })
}

// save records the positions, the count and the stragglers in one write, as each is true only with the others.
// To forget a settled straggler is safe: another write to its id is then reported, and not carried.
func (p *Pool) save(ctx context.Context) error {
	if p.Writer == nil {
		return nil
	}
	excess := len(p.order) - mostStragglers
	if excess > 0 {
		p.left.Unlisted = true
		p.accountForDeletes()
	}
	left := p.left
	p.order = slices.DeleteFunc(p.order, func(s *straggler) bool {
		forgotten := excess > 0 && !s.Open
		if forgotten {
			excess--
			delete(p.stragglers, s.ID)
		}
		return forgotten
	})
	left.Stragglers = nil
	for _, s := range p.order {
		left.Stragglers = append(left.Stragglers, s.Straggler)
	}
	return p.Journal.Update(ctx, func(r *journal.Record) {
		earlier := r.Sources
		r.Remains, r.Sources = &left, journal.Positions(p.Source.Indices, func(shard stored.Shard) journal.Position {
			return journal.Position{Copied: p.positions[shard], History: earlier.At(shard).History}
		})
	})
}

func checksum(id string, version int64, source string) uint64 {
	return xxhash.Sum64(fmt.Appendf(binary.AppendVarint(nil, version), "%q%s", id, source))
}

func idsOf(docs []stored.Doc) []string {
	ids := make([]string, len(docs))
	for i, doc := range docs {
		ids[i] = doc.ID
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// lookUp reads the documents with these ids that c shows of a side.
func lookUp(ctx context.Context, c verify.Cluster, side *verify.Side, ids []string) (byID map[string][]stored.Doc, err error) {
	byID = map[string][]stored.Doc{}
	for some := range slices.Chunk(ids, max(1, side.Pages.MaxDocs/4)) {
		docs, err := c.DocsByID(ctx, side.Names(), some, side.Pages.MaxDocs)
		if err != nil {
			return nil, err
		}
		for _, doc := range docs {
			byID[doc.ID] = append(byID[doc.ID], doc)
		}
	}
	return byID, nil
}

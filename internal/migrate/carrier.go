package migrate

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/swap"
	"esctl/internal/migrate/verify"
	"esctl/internal/stored"
	"esctl/internal/words"
)

const (
	lostReason    = "its loss was accepted"
	checksumBytes = 8
	anyVersion    = -1 // state of version 1 lists only ids
)

// carrier is a rollback's writer. It records each write in the journal first, so that any machine can
// tell a rollback's writes to the old indices from a stray writer's, which must not be overwritten.
type carrier struct {
	*swap.Grant
	journal  *journal.Journal
	old      *verify.Side
	reviewed verify.Positions // how far the old indices' writes have been sorted into the two
	strays   map[string]bool
	lost     map[string]bool // accepted losses, which only the old indices hold
	carried  int
}

func newCarrier(g *swap.Grant, j *journal.Journal, old *verify.Side) *carrier {
	record := j.Record()
	c := &carrier{Grant: g, journal: j, old: old, reviewed: verify.Positions{}, strays: map[string]bool{}, lost: map[string]bool{}}
	for _, shard := range old.Shards() {
		c.reviewed[shard] = record.Sources.At(shard).Copied
	}
	for _, id := range record.LastSwap.Lost {
		c.lost[id] = true
	}
	return c
}

func appendChecksum(out []byte, id string, version int64) []byte {
	return binary.BigEndian.AppendUint64(out, xxhash.Sum64(append(binary.AppendVarint(nil, version), id...)))
}

// Bulk implements replicate.Writer.
func (c *carrier) Bulk(ctx context.Context, index string, writes []stored.Write) ([]stored.Outcome, error) {
	var checksums []byte
	for _, w := range writes {
		if w.Action == stored.Put {
			checksums = appendChecksum(checksums, w.Doc.ID, w.Doc.Version)
			delete(c.lost, w.Doc.ID) // written anew since
		}
	}
	err := c.journal.Update(ctx, func(r *journal.Record) {
		cutover := *r.LastSwap
		cutover.Lost = slices.DeleteFunc(slices.Clone(cutover.Lost), func(id string) bool { return !c.lost[id] })
		r.Carried, r.LastSwap = slices.Concat(r.Carried, checksums), &cutover
	})
	if err != nil {
		return nil, err
	}
	outcomes, err := c.Grant.Bulk(ctx, index, writes)
	for i, outcome := range outcomes {
		if writes[i].Action != stored.Clear && !outcome.Outranked && outcome.Refusal == "" {
			c.carried++
		}
	}
	return outcomes, err
}

// review finds what has been written to the old indices since it last looked, and puts it in doubt.
// Once all of that is accounted for, the journal need only remember writes that may still arrive late.
func (c *carrier) review(ctx context.Context, doubt func(...string)) error {
	for more := true; more; {
		written, left, err := c.old.WrittenSince(ctx, c.reviewed, verify.Batch)
		if more = left; err != nil {
			return err
		}
		c.sort(written, doubt)
		if len(c.strays) > verify.Batch {
			return fmt.Errorf("over %s were written to the old indices after the cut-over", words.Count(verify.Batch, "document"))
		}
	}
	c.journal.Note(func(r *journal.Record) {
		if len(c.strays) > 0 {
			return
		}
		earlier := r.Sources
		r.Carried = r.Carried[max(0, len(r.Carried)-checksumBytes*verify.Batch):]
		r.Sources = journal.Positions(c.old.Indices, func(shard stored.Shard) journal.Position {
			return journal.Position{Copied: c.reviewed[shard], History: earlier.At(shard).History}
		})
	})
	return nil
}

func (c *carrier) sort(written []stored.Doc, doubt func(...string)) {
	if len(written) == 0 {
		return
	}
	own := map[string]bool{}
	for checksum := range slices.Chunk(c.journal.Record().Carried, checksumBytes) {
		own[string(checksum)] = true
	}
	for _, doc := range written {
		if doubt(doc.ID); !own[string(appendChecksum(nil, doc.ID, doc.Version))] && !own[string(appendChecksum(nil, doc.ID, anyVersion))] {
			c.strays[strings.Clone(doc.ID)] = true
		}
	}
}

// clear forgives a stray write that the target agrees with.
func (c *carrier) clear(held stored.Doc) { delete(c.strays, held.ID) }

func (c *carrier) objection(p verify.Pair) string {
	switch {
	case c.strays[p.ID]:
		return "it was written to an old index after the cut-over, and the two sides differ"
	case c.lost[p.ID] && len(p.Sources) == 0:
		return lostReason
	}
	return ""
}

package migrate

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/verify"
	"esctl/internal/stored"
	"esctl/internal/words"
)

const (
	checksumBytes = 8
	anyVersion    = -1 // state of version 1 lists only ids
)

// strays are the documents that something other than a rollback has written to the old indices since the cut-over.
type strays struct {
	journal  *journal.Journal
	old      *verify.Side
	reviewed verify.Positions
	ids      map[string]bool
}

func newStrays(j *journal.Journal, old *verify.Side) *strays {
	s := &strays{journal: j, old: old, reviewed: verify.Positions{}, ids: map[string]bool{}}
	for _, shard := range old.Shards() {
		s.reviewed[shard] = j.Record().Sources.At(shard).Copied
	}
	return s
}

func appendChecksum(out []byte, id string, version int64) []byte {
	return binary.BigEndian.AppendUint64(out, xxhash.Sum64(append(binary.AppendVarint(nil, version), id...)))
}

// review finds what has been written to the old indices since it last looked, and puts it in doubt.
func (s *strays) review(ctx context.Context, doubt func(...string)) error {
	for more := true; more; {
		written, left, err := s.old.WrittenSince(ctx, s.reviewed, verify.Batch)
		if more = left; err != nil {
			return err
		}
		s.sort(written, doubt)
		if len(s.ids) > verify.Batch {
			return fmt.Errorf("over %s were written to the old indices after the cut-over", words.Count(verify.Batch, "document"))
		}
	}
	return nil
}

func (s *strays) sort(written []stored.Doc, doubt func(...string)) {
	if len(written) == 0 {
		return
	}
	own := map[string]bool{}
	for checksum := range slices.Chunk(s.journal.Record().Carried, checksumBytes) {
		own[string(checksum)] = true
	}
	for _, doc := range written {
		if doubt(doc.ID); !own[string(appendChecksum(nil, doc.ID, doc.Version))] && !own[string(appendChecksum(nil, doc.ID, anyVersion))] {
			s.ids[strings.Clone(doc.ID)] = true
		}
	}
}

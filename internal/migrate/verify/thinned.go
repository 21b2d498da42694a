package verify

import (
	"context"
	"slices"

	"esctl/internal/migrate/replicate/ledger"
	"esctl/internal/scan"
	"esctl/internal/stored"
)

// GoneAmong finds which of the documents that share a sequence number have been updated or deleted.
func (s *Side) GoneAmong(ctx context.Context, shard stored.Shard, groups []ledger.Group) (gone []ledger.Entry, err error) {
	var ids []string
	for _, group := range groups {
		for _, entry := range group.Entries {
			ids = append(ids, entry.ID)
		}
	}
	alive := map[stored.Revision]bool{}
	for some := range slices.Chunk(ids, s.Pages.PageDocs()) {
		docs, err := s.DocsByID(ctx, []string{shard.Index}, some, s.Indices[shard.Index].ResultWindow())
		if err != nil {
			return nil, err
		}
		for _, doc := range docs {
			alive[doc.Revision().Clone()] = true
		}
	}
	for _, group := range groups {
		missing := missingFrom(alive, shard, group)
		// A hit does not name its shard, and under another routing a document can get the same number in another.
		if len(missing) < len(group.Entries)-group.Alive {
			if missing, err = s.readGroup(ctx, shard, group); err != nil {
				return nil, err
			}
		}
		gone = append(gone, missing...)
	}
	return gone, nil
}

// readGroup asks the shard itself which of a group's entries it lacks.
func (s *Side) readGroup(ctx context.Context, shard stored.Shard, group ledger.Group) ([]ledger.Entry, error) {
	seqNo, alive := group.Entries[0].SeqNo, map[stored.Revision]bool{}
	err := s.Read(ctx, []scan.Range{{Shard: shard, Span: stored.Span{From: seqNo, To: seqNo + 1}}}, false, func(page scan.Page) error {
		for _, doc := range page.Docs {
			alive[doc.Revision()] = true
		}
		return nil
	})
	return missingFrom(alive, shard, group), err
}

func missingFrom(alive map[stored.Revision]bool, shard stored.Shard, group ledger.Group) []ledger.Entry {
	return slices.DeleteFunc(slices.Clone(group.Entries), func(entry ledger.Entry) bool {
		return alive[stored.Revision{Index: shard.Index, ID: entry.ID, SeqNo: entry.SeqNo}]
	})
}

package pool

import (
	"context"
	"slices"
	"time"

	"esctl/internal/migrate/journal"
	"esctl/internal/stored"
)

// A rollback records its writes to the pool before it sends them, so that any process can tell them from a writer's.

// announce records the writes that are about to be sent.
func (p *Pool) announce(ctx context.Context, index string, writes []stored.Write) error {
	p.left.Returning, p.left.Replacing, p.left.Creating = nil, nil, nil
	p.left.Unanswered, p.left.Unlisted, p.restoring = time.Now(), true, true
	p.accountForDeletes()
	for _, w := range writes {
		if w.Action == stored.Create {
			p.left.Creating = append(p.left.Creating, journal.Created{Index: index, ID: w.Doc.ID, Routing: w.Doc.Routing})
		} else {
			p.left.Replacing = append(p.left.Replacing, journal.Replaced{ID: w.Doc.ID, SeqNo: w.Doc.SeqNo, Deletes: w.Action == stored.Delete})
		}
		delete(p.stragglers, w.Doc.ID)
		p.left.Returning = append(p.left.Returning, checksum(w.Doc.ID, 0, string(w.Body)))
	}
	p.order = slices.DeleteFunc(p.order, func(s *straggler) bool { return p.stragglers[s.ID] == nil })
	return p.save(ctx)
}

// answered records that they have ended, and which were refused.
func (p *Pool) answered(ctx context.Context, refused map[string]bool) error {
	p.left.Unanswered = time.Time{}
	p.accountForDeletes()
	p.dropCreating(refused)
	return p.save(ctx)
}

func (p *Pool) dropCreating(ids map[string]bool) {
	p.left.Creating = slices.DeleteFunc(slices.Clone(p.left.Creating), func(c journal.Created) bool { return ids[c.ID] })
}

// sawCreated leaves documents to the count, which has them from now on.
func (p *Pool) sawCreated(docs []stored.Doc) {
	if len(p.left.Creating) == 0 {
		return
	}
	seen := map[string]bool{}
	for _, doc := range docs {
		seen[doc.ID] = true
	}
	p.dropCreating(seen)
}

// countReturned takes in what has become of a rollback's last writes.
func (p *Pool) countReturned(ctx context.Context) error {
	var ids []string
	for _, old := range p.left.Replacing {
		ids = append(ids, old.ID)
	}
	for _, created := range p.left.Creating {
		ids = append(ids, created.ID)
	}
	pooled, err := lookUp(ctx, p.Source, p.Source, ids)
	if err != nil {
		return err
	}
	p.countReplaced(pooled)
	if err := p.findUncreated(ctx, pooled); err != nil {
		return err
	}
	if p.Writer != nil && !p.restoring { // an earlier holder's writes can no longer land, so a later delete is a writer's
		p.left.Replacing, p.left.Unanswered = nil, time.Time{}
	}
	return nil
}

// countReplaced takes what has been replaced off the count. One that was to be updated, and is gone, stays on as missing.
func (p *Pool) countReplaced(pooled map[string][]stored.Doc) {
	p.left.Replacing = slices.DeleteFunc(slices.Clone(p.left.Replacing), func(old journal.Replaced) bool {
		gone := !slices.ContainsFunc(pooled[old.ID], func(doc stored.Doc) bool { return doc.SeqNo == old.SeqNo })
		if gone && (old.Deletes || pooled[old.ID] != nil) {
			p.left.Docs--
		}
		if gone && old.Deletes && pooled[old.ID] == nil && !p.left.Unanswered.IsZero() {
			p.suspect(old.ID) // which matters only if the target has made it anew
		}
		return gone
	})
}

// findUncreated opens a straggler for each document that was to be created and is not there, unless the write never landed.
func (p *Pool) findUncreated(ctx context.Context, pooled map[string][]stored.Doc) error {
	absent := slices.DeleteFunc(slices.Clone(p.left.Creating), func(c journal.Created) bool { return pooled[c.ID] != nil })
	if len(absent) == 0 {
		return nil
	}
	landed := func(string) bool { return true }
	if !p.left.Unanswered.IsZero() {
		var err error
		if landed, err = p.mayHaveLanded(ctx, absent); err != nil {
			return err
		}
	}
	dealtWith := map[string]bool{}
	for _, c := range absent {
		if dealtWith[c.ID] = true; landed(c.ID) {
			p.suspect(c.ID)
		}
	}
	p.dropCreating(dealtWith)
	return nil
}

// mayHaveLanded goes by the pool's history and, while they would last, by the tombstones.
func (p *Pool) mayHaveLanded(ctx context.Context, absent []journal.Created) (func(id string) bool, error) {
	gaps, err := p.hasGaps(ctx, p.Journal.Record().Sources)
	if err != nil || !gaps {
		return func(string) bool { return false }, err
	}
	buried, known, err := p.tombstones(ctx, absent)
	known = known && time.Since(p.left.Unanswered)+clockSlack < p.memory(slices.Min)
	return func(id string) bool { return !known || buried[id] > 1 }, err
}

package verify

import (
	"context"

	"esctl/internal/stored"
)

// Watch finds the writes to a target that nobody has read back since it began: another client's, or a
// request of esctl's own that was given up on and arrived late.
type Watch struct {
	target    *Side
	Checked   Positions // how far each shard's history has been looked through
	confirmed map[stored.Revision]bool
	// Behind says that the last look stopped before the end.
	Behind bool
}

// NewWatch begins at the end of the target's history, and makes all before that searchable.
func NewWatch(ctx context.Context, target *Side) (*Watch, Extent, error) {
	w := &Watch{target: target, Checked: Positions{}, confirmed: map[stored.Revision]bool{}}
	before, err := target.Since(ctx, nil)
	for _, whole := range before {
		w.Checked[whole.Shard] = whole.To
	}
	return w, Extent{Ranges: before}, err
}

// Confirm spares a document that has been read back and found right a second look, as memory allows.
func (w *Watch) Confirm(held stored.Doc) {
	if len(w.confirmed) < 5*Batch {
		w.confirmed[held.Revision().Clone()] = true
	}
}

// Unconfirmed lists the next batch of ids that have been written and not confirmed.
func (w *Watch) Unconfirmed(ctx context.Context) (ids []string, err error) {
	written, more, err := w.target.WrittenSince(ctx, w.Checked, Batch)
	for _, doc := range written {
		if !w.confirmed[doc.Revision()] {
			ids = append(ids, doc.ID)
		}
	}
	if w.Behind = more; !more {
		clear(w.confirmed)
	}
	return ids, err
}

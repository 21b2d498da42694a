package replicate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/verify"
	"esctl/internal/stored"
	"esctl/internal/words"
)

const (
	// MaxRejections is how many ids may be refused before there is no point in going on.
	MaxRejections = 10_000
	mendAttempts  = 6
	stubborn      = 2 // the attempt by which a lost race no longer explains a document that stays

	// A writer that moves a document between sources holds it twice for a moment.
	duplicateGrace   = 2 * time.Second
	mostMovingAtOnce = 1000
)

// ErrTooManyRejections says that there are more than MaxRejections.
var ErrTooManyRejections = errors.New("too many documents are refused")

type duplicate struct {
	since   time.Time
	holders string
}

// rejection is a write of a document that one target, or all, cannot take.
type rejection struct {
	stored.Revision
	target, reason string
}

// Rejections lists the documents that cannot be copied, in order of id.
func (r *Replicator) Rejections() (all []journal.Rejection) {
	for _, id := range slices.Sorted(maps.Keys(r.rejections)) {
		for _, refused := range r.rejections[id] {
			all = append(all, journal.Rejection{Index: refused.Index, ID: id, Reason: refused.reason})
		}
	}
	return all
}

// Settled reports whether a pair is as the replicator wants it: equal but for what cannot be copied.
func (r *Replicator) Settled(p verify.Pair, v verify.Verdict) bool {
	writes, _ := r.prescribe(p, v)
	return v.Twice == "" && len(writes) == 0
}

// resolve makes the target hold what the source holds for each id in doubt, and reads it back. An
// id stays in doubt while it is held twice, or has changed again beyond what is recorded.
func (r *Replicator) resolve(ctx context.Context, frozen bool) error {
	ids := r.doubts.sorted()
	for attempt := 0; len(ids) > 0; attempt++ {
		if attempt == mendAttempts {
			return fmt.Errorf("%s does not keep %q as it is written; does a pipeline or another writer change it?", words.List(r.Target.Names(), 2), ids[0])
		}
		if err := r.Target.Refresh(ctx, r.Target.Names()...); err != nil {
			return err
		}
		var mended []string
		err := r.LookUp(ctx, ids, func(pairs []verify.Pair) error {
			touched, err := r.mend(ctx, pairs, frozen, attempt == stubborn)
			mended = append(mended, touched...)
			return err
		})
		if err != nil {
			return err
		}
		ids = mended
	}
	return r.checkRejections()
}

func (r *Replicator) checkRejections() error {
	if len(r.rejections) > MaxRejections {
		return ErrTooManyRejections
	}
	return nil
}

// mend settles the pairs that need nothing, and returns the ids that it had to write for.
func (r *Replicator) mend(ctx context.Context, pairs []verify.Pair, frozen, wholesale bool) (touched []string, err error) {
	var sources []stored.Doc
	for _, p := range pairs {
		sources = append(sources, p.Sources...)
	}
	known, err := r.tracker.known(sources)
	if err != nil {
		return nil, err
	}
	var fixes []fix
	for _, p := range pairs {
		v := r.Judge(p)
		if v.Twice != "" {
			r.duplicates[p.ID] = duplicate{cmp.Or(r.duplicates[p.ID].since, time.Now()), v.Twice}
			continue
		}
		delete(r.duplicates, p.ID)
		if slices.ContainsFunc(p.Sources, func(doc stored.Doc) bool { return !known[doc.Revision()] }) {
			continue
		}
		// A shrink can put an id into one shard twice, from two routings. A conditional delete
		// sees only one of the two, and then deletes both. The next attempt puts the right one back.
		if wholesale && len(v.Surplus) > 0 && len(r.Target.Indices) == 1 && !r.IsReversed() {
			v.Surplus, v.Missing = p.Held, nil
		}
		if writes, rejections := r.prescribe(p, v); len(writes) > 0 {
			fixes, touched = append(fixes, writes...), append(touched, p.ID)
		} else {
			r.settle(p, rejections)
		}
	}
	if !frozen { // a blocked index does not say what it remembers
		if err := r.keepTombstones(ctx, fixes); err != nil {
			return nil, err
		}
	}
	return touched, r.repair(ctx, fixes)
}

// fix is a write to one of the target's indices.
type fix struct {
	stored.Write
	target string
	gone   bool // the source no longer has the id
}

// prescribe lists the writes that a pair needs, and what of it cannot be copied. A copy that cannot be
// brought up to date is removed, so that it is absent rather than stale. An original is left alone.
func (r *Replicator) prescribe(p verify.Pair, v verify.Verdict) (fixes []fix, rejections []rejection) {
	var objection string
	if v.Fault != "" && r.Objection != nil {
		objection = r.Objection(p)
	}
	for _, unfit := range v.Unfit {
		rejections = append(rejections, rejection{Revision: unfit.Revision(), reason: unfit.Err.Error()})
	}
	if objection != "" {
		v.Missing, v.Surplus = nil, p.Held
		rejections = []rejection{{Revision: slices.Concat(p.Sources, p.Held)[0].Revision(), reason: objection}}
	}
	var puts []fix
	for _, missing := range v.Missing {
		body, reason := r.bodyOf(missing)
		if reason == "" {
			puts = append(puts, fix{Write: stored.Write{Action: stored.Put, Doc: missing.Doc, Body: body}, target: missing.Target})
			continue
		}
		rejections = append(rejections, rejection{missing.Revision(), missing.Target, reason})
		for _, held := range p.Held {
			if held.Index == missing.Target && !slices.Contains(v.Surplus, held) {
				v.Surplus = append(v.Surplus, held)
			}
		}
	}
	if len(rejections) > 0 && r.IsReversed() {
		return nil, rejections
	}
	for _, held := range v.Surplus {
		fixes = append(fixes, fix{Write: stored.Write{Action: stored.Delete, Doc: held}, target: held.Index, gone: len(p.Sources) == 0})
	}
	return append(fixes, puts...), rejections
}

// bodyOf makes a copy's body, or says why the target cannot have it.
func (r *Replicator) bodyOf(missing verify.Copy) (body []byte, reason string) {
	for _, earlier := range r.rejections[missing.ID] {
		if earlier.Revision == missing.Revision() && earlier.target == missing.Target {
			return nil, earlier.reason
		}
	}
	body, err := r.Change.Append(nil, missing.Doc, missing.Target)
	if err != nil {
		return nil, err.Error()
	}
	return body, ""
}

func (r *Replicator) reject(rejections ...rejection) {
	for _, refused := range rejections {
		refused.Revision = refused.Clone()
		r.rejections[refused.ID] = append(r.rejections[refused.ID], refused)
	}
}

func (r *Replicator) settle(p verify.Pair, rejections []rejection) {
	r.doubts.remove(p.ID)
	delete(r.rejections, p.ID)
	r.reject(rejections...)
	if r.ReadBack != nil && len(rejections) == 0 {
		for _, held := range p.Held {
			r.ReadBack(held)
		}
	}
}

// checkDuplicates stops the migration for ids that a round begun after their grace still found twice.
func (r *Replicator) checkDuplicates(roundStarted time.Time, frozen bool) error {
	var lasting []string
	for id, d := range r.duplicates {
		if frozen || len(r.duplicates) > mostMovingAtOnce || roundStarted.Sub(d.since) > duplicateGrace {
			lasting = append(lasting, fmt.Sprintf("%q %s", id, d.holders))
		}
	}
	if len(lasting) == 0 {
		return nil
	}
	slices.SortFunc(lasting, strings.Compare)
	return fmt.Errorf("one index holds one document per id, but the sources hold %s twice: %s; delete one of each, then run again",
		words.Count(len(lasting), "id"), words.List(lasting, 10))
}

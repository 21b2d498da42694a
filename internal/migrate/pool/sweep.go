package pool

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/migrate/verify"
	"esctl/internal/stored"
)

// Why a straggler is left to the user.
const (
	changedOnBoth = "it was changed on both sides"
	maybeDeleted  = "it was written to the pool, and may have been deleted from the target"
	unsureDelete  = "a document with its id may have been deleted from the pool, while the target has its own"
	deletedLate   = "it was deleted from the pool, or stopped matching there"
)

// Choice says what a sweep may do beyond carrying the writes that only the pool has had.
type Choice struct {
	// Deletes are carried only right after the swap. Later ones may be somebody's way of freeing the pool.
	Deletes bool
	// KeepTarget and KeepPool are a report's token, and settle all that it lists in favour of one side.
	KeepTarget, KeepPool string
}

// treatment is how far one pass goes.
type treatment struct {
	write, deletes bool
	overrule       bool // what the target has changed
	// whole says that every change to the pool is known by id, so a document that the target lacks is new.
	whole bool
}

// Look finds the stragglers, and carries none.
func (p *Pool) Look(ctx context.Context) (Report, error) { return p.sweep(ctx, treatment{}) }

// Sweep gives the target each write that has reached the pool since the swap, unless the target has changed that document too.
func (p *Pool) Sweep(ctx context.Context, choice Choice) (Report, error) {
	how := treatment{write: true, deletes: choice.Deletes}
	before, err := p.sweep(ctx, how)
	token := cmp.Or(choice.KeepTarget, choice.KeepPool)
	if err != nil || token == "" || before.Token == "" {
		return before, err
	}
	if token != before.Token {
		p.Pace.Note("The token %s is for a different list of documents than the one that is unresolved now, so it is ignored.", token)
		return before, nil
	}
	listed := slices.DeleteFunc(p.open(), func(s *straggler) bool { return s.reason == "" })
	overruled := 0
	if choice.KeepPool != "" {
		overruled, err = p.resolve(ctx, listed, treatment{write: true, deletes: true, overrule: true})
	} else {
		if p.missing > 0 {
			p.accountForDeletes()
		}
		p.forgetMissing()
		for _, s := range listed { // no copy has this checksum, so another write to the pool is reported again
			s.Open, s.Copied, s.Checksum = false, true, 0
		}
	}
	if err != nil {
		return before, err
	}
	after, err := p.sweep(ctx, how)
	after.Carried += before.Carried + overruled
	return after, err
}

func (p *Pool) sweep(ctx context.Context, how treatment) (Report, error) {
	const mostRepeats = 3 // for a document that keeps changing, or whose write lost a race
	carried := 0
	for repeats := 0; ; {
		complete, err := p.find(ctx)
		if err == nil && complete && how.write && repeats == 0 {
			err = p.findVanished(ctx)
		}
		if err == nil {
			err = p.save(ctx)
		}
		if err != nil {
			return Report{Carried: carried}, err
		}
		how.whole = complete && p.missing == 0
		open := p.open()
		written, err := p.resolve(ctx, open, how)
		if carried += written; err != nil {
			return Report{Carried: carried}, err
		}
		left := p.open()
		if !complete && len(left) < len(open) && p.Writer != nil {
			continue
		}
		if repeats++; how.write && repeats < mostRepeats && slices.ContainsFunc(left, func(s *straggler) bool { return s.reason == "" }) {
			continue
		}
		r, err := p.report(ctx, complete)
		if r.Carried = carried; !complete && r.Settled() { // there is more, and nowhere to record how far this look has come
			r.Waiting = 1
		}
		return r, cmp.Or(err, p.save(ctx))
	}
}

// resolve closes the stragglers on which the two sides agree or can be made to, and gives the others their reason.
func (p *Pool) resolve(ctx context.Context, open []*straggler, how treatment) (carried int, err error) {
	if len(open) == 0 {
		return 0, nil
	}
	var ids []string
	for _, s := range open {
		ids = append(ids, s.ID)
	}
	if err := p.Target.Refresh(ctx, p.Target.Names()...); err != nil {
		return 0, err
	}
	err = p.LookUp(ctx, ids, func(pairs []verify.Pair) error {
		var held []stored.Doc
		for _, pair := range pairs {
			held = append(held, pair.Held...)
		}
		untouched, err := p.untouched(ctx, idsOf(held)) // after the look-up, so it holds for what that has read
		if err != nil {
			return err
		}
		byTarget := map[string][]stored.Write{}
		for _, pair := range pairs {
			if target, w := p.prescribe(pair, untouched, how); target != "" && how.write {
				byTarget[target] = append(byTarget[target], w)
			}
		}
		for _, target := range slices.Sorted(maps.Keys(byTarget)) {
			written, err := p.carry(ctx, target, byTarget[target])
			if carried += written; err != nil {
				return err
			}
		}
		return nil
	})
	return carried, err
}

// prescribe gives the one write that a straggler needs next, if there is one and it overwrites nobody's change.
func (p *Pool) prescribe(pair verify.Pair, untouched map[string]int64, how treatment) (target string, w stored.Write) {
	s := p.stragglers[pair.ID]
	if s.reason = ""; s.Pooled != (len(pair.Sources) > 0) || len(pair.Sources) == 1 && pair.Sources[0].SeqNo != s.SeqNo {
		return "", w // it has changed again, which the next look finds
	}
	v := p.judge(pair)
	if v.Fault == "" {
		if s.Open, s.Copied, s.Checksum = false, len(pair.Held) > 0, 0; s.Copied {
			s.Version = pair.Held[0].Version
			s.Checksum = checksum(s.ID, s.Version, pair.Held[0].Source)
		}
		return "", w
	}
	switch {
	case v.Twice != "" || len(v.Unfit) > 0:
		s.reason = v.Fault
	case how.overrule:
	case s.Unsure:
		s.reason = unsureDelete
	case !s.asAgreed(pair.Held, untouched):
		s.reason = changedOnBoth
	case !s.Pooled && !how.deletes:
		s.reason = deletedLate
	case len(pair.Held) == 0 && s.Version == 0 && pair.Sources[0].Version > 1 && !how.whole && !p.lost[s.ID]:
		s.reason = maybeDeleted
	}
	if s.reason != "" {
		return "", w
	}
	if len(v.Surplus) > 0 { // the document is gone, or has another routing
		return v.Surplus[0].Index, stored.Write{Action: stored.Delete, Doc: v.Surplus[0]}
	}
	wanted := v.Missing[0]
	body, err := p.Change.Append(nil, wanted.Doc, wanted.Target)
	if p.Target.Indices[wanted.Target].HasFinalPipeline() {
		err = fmt.Errorf("the final pipeline of %s would change it again", wanted.Target)
	}
	switch {
	case err != nil:
		s.reason = err.Error()
		return "", w
	case len(pair.Held) > 0:
		return wanted.Target, stored.Write{Action: stored.Replace, Doc: pair.Held[0], Body: body}
	case how.overrule:
		wanted.Version = 0
		return wanted.Target, stored.Write{Action: stored.Create, Doc: wanted.Doc, Body: body}
	}
	wanted.Version = s.Version + 1 // which any write or delete that the target has had since outranks
	return wanted.Target, stored.Write{Action: stored.Supersede, Doc: wanted.Doc, Body: body}
}

// judge leaves versions out of it, as a conditional write cannot choose one.
func (p *Pool) judge(pair verify.Pair) verify.Verdict {
	if len(pair.Sources) == 1 && len(pair.Held) == 1 {
		source := pair.Sources[0]
		source.Version = pair.Held[0].Version
		pair.Sources = []stored.Doc{source}
	}
	return p.Judge(pair)
}

// asAgreed reports whether the target holds what it did when the two sides last agreed.
func (s *straggler) asAgreed(held []stored.Doc, untouched map[string]int64) bool {
	if len(held) != 1 {
		return len(held) == 0 && !s.Copied
	}
	seqNo, found := untouched[s.ID]
	return found && seqNo == held[0].SeqNo || checksum(s.ID, held[0].Version, held[0].Source) == s.Checksum
}

// carry makes the writes. One that loses a race stays open, and the next pass sees to whom.
func (p *Pool) carry(ctx context.Context, target string, writes []stored.Write) (carried int, err error) {
	outcomes, err := p.Writer.Bulk(ctx, target, writes)
	for i := 0; i < len(outcomes) && err == nil; i++ {
		w, s := writes[i], p.stragglers[writes[i].Doc.ID]
		switch {
		case outcomes[i].Refusal != "":
			s.reason = "the target refuses it: " + outcomes[i].Refusal
			continue
		case outcomes[i].Outranked:
			s.Copied = true // for good, as a tombstone does not last
			continue
		case w.Action == stored.Supersede:
			s.Version = w.Doc.Version
		default:
			s.Version = w.Doc.Version + 1
		}
		s.Copied, s.Checksum = w.Action != stored.Delete, checksum(s.ID, s.Version, string(w.Body))
		if s.Open = s.Pooled != s.Copied; !s.Open {
			carried++
		}
	}
	return carried, err
}

package pool

import (
	"context"
	"errors"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/query"
	"esctl/internal/stored"
)

// ErrStragglers stops a rollback at a write to the pool that no sweep has dealt with.
var ErrStragglers = errors.New("the tenant's documents were written to in the pool during the rollback; run it again")

// Why a rollback cannot place a document.
const (
	idTaken = "a document in the pool that is not the tenant's has its id; delete one of the two, or store it under another id"
	misfit  = "it does not match the alias's filter, so in the pool it would be another tenant's or nobody's; fix or delete it"
)

// Check refuses a pool that has taken a write since the last sweep, other than a rollback's.
func (p *Pool) Check(ctx context.Context) error {
	r, err := p.Look(ctx)
	if err == nil && !r.Settled() {
		return ErrStragglers
	}
	return err
}

// Restore makes a rollback's writes to a pool. Each replaces the very document of the tenant's that was looked at, or none,
// so that it cannot overwrite a neighbour's. filter selects the tenant's documents in the target.
func (p *Pool) Restore(ctx context.Context, index string, writes []stored.Write, filter *jsontree.Node) ([]stored.Outcome, error) {
	outcomes := make([]stored.Outcome, len(writes))
	conditional, at, err := p.conditions(ctx, index, writes, filter, outcomes)
	if err != nil {
		return nil, err
	}
	if err := p.Check(ctx); err != nil { // after the look, so what that has read is no straggler
		return nil, err
	}
	if err := p.announce(ctx, index, conditional); err != nil {
		return nil, err
	}
	first, err := p.Writer.Bulk(ctx, index, conditional)
	if err != nil {
		return nil, err
	}
	own, err := p.ownAmongTaken(ctx, index, conditional, first)
	if err != nil {
		return nil, err
	}
	refused := map[string]bool{}
	for i, outcome := range first {
		if w := conditional[i]; outcome.Outranked && w.Action == stored.Create && own[w.Doc.ID] == nil {
			outcome.Refusal = idTaken
		}
		outcomes[at[i]] = stored.Outcome{Created: outcome.Created, Refusal: outcome.Refusal}
		refused[conditional[i].Doc.ID] = outcome.Refusal != ""
	}
	return outcomes, p.answered(ctx, refused)
}

// ownAmongTaken finds the tenant's documents among those that kept a create out, as its own first try may have.
func (p *Pool) ownAmongTaken(ctx context.Context, index string, writes []stored.Write, outcomes []stored.Outcome) (map[string][]stored.Doc, error) {
	var taken []string
	for i, outcome := range outcomes {
		if outcome.Outranked && writes[i].Action == stored.Create {
			taken = append(taken, writes[i].Doc.ID)
		}
	}
	if taken == nil {
		return nil, nil
	}
	if err := p.Source.Refresh(ctx, index); err != nil {
		return nil, err
	}
	return lookUp(ctx, p.Source, p.Source, taken)
}

// conditions gives the conditional form of those writes that can be made, and the place of each. It refuses a document that
// the filter does not match, and leaves one that has changed again to a later round.
func (p *Pool) conditions(ctx context.Context, index string, writes []stored.Write, filter *jsontree.Node, outcomes []stored.Outcome,
) (conditional []stored.Write, at []int, err error) {
	var ids []string
	for _, w := range writes {
		if w.Action == stored.Put {
			ids = append(ids, w.Doc.ID)
		}
	}
	pooled, err := lookUp(ctx, p.Source, p.Source, ids)
	if err != nil {
		return nil, nil, err
	}
	matching, err := lookUp(ctx, p.Where(filter), p.Target, ids)
	if err != nil {
		return nil, nil, err
	}
	others, err := lookUp(ctx, p.Where(query.None(filter)), p.Target, slices.DeleteFunc(ids, func(id string) bool { return matching[id] != nil }))
	for i, w := range writes {
		same := func(doc stored.Doc) bool { return doc.Revision() == w.Doc.Revision() }
		held := slices.IndexFunc(pooled[w.Doc.ID], func(doc stored.Doc) bool { return doc.Index == index && doc.Routing == w.Doc.Routing })
		switch {
		case w.Action != stored.Put:
			w.Action = stored.Delete
		case slices.ContainsFunc(others[w.Doc.ID], same):
			outcomes[i].Refusal = misfit
			continue
		case !slices.ContainsFunc(matching[w.Doc.ID], same):
			continue
		case held >= 0:
			w.Action, w.Doc = stored.Replace, pooled[w.Doc.ID][held]
		default:
			w.Action, w.Doc.Version = stored.Create, 0
		}
		conditional, at = append(conditional, w), append(at, i)
	}
	return conditional, at, err
}

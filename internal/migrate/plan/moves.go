package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/cluster"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/sizing"
	"esctl/internal/stored"
	"esctl/internal/tenants"
	"esctl/internal/words"
)

// MovesProposal is what a later tenant plan asks of a store that is laid out already: a migration for each new index.
type MovesProposal struct {
	Plan        *Series               `json:"plan"`
	File        string                `json:"file"` // "" if no tenant moves
	Moves       []MoveProposal        `json:"moves"`
	Notes       []string              `json:"notes"`
	Differences behaviour.Differences `json:"differences"` // the first of each name
}

// MoveProposal sums up one of those migrations.
type MoveProposal struct {
	Target  string   `json:"target"`
	Shards  int      `json:"shards"`
	Tenants []string `json:"tenants"`
	From    []string `json:"from"`
	Docs    int64    `json:"documents"`
	Bytes   int64    `json:"primary_bytes"`
}

type movesBuilder struct {
	*MovesProposal
	ends    cluster.Ends
	request Request
	store   map[string]stored.Index
}

// BuildMoves proposes to copy only the tenants that a later tenant plan moves. It returns nil if the source is not laid out by an earlier one.
func BuildMoves(ctx context.Context, ends cluster.Ends, request Request) (*MovesProposal, error) {
	layout := request.Tenants
	if layout == nil || layout.Changes == nil {
		return nil, nil
	}
	store, err := ends.From.Indices(ctx, request.Source)
	if err != nil || !slices.ContainsFunc(layout.Indices, func(x *tenants.Index) bool { _, has := store[cmp.Or(x.Replaces, x.Name)]; return has }) {
		return nil, err
	}
	switch err := request.checkTarget(); {
	case err != nil:
		return nil, err
	case ends.Across():
		return nil, errors.New("a later tenant plan can move tenants only within their cluster")
	case request.Where != nil || request.Alias != "" || request.ReadAlias != "" || len(request.Queries) > 0:
		return nil, errors.New("a later tenant plan already says which documents and aliases move, so --where, --alias, --read-alias and --query do not go with it")
	}
	b := movesBuilder{ends: ends, request: request, store: store, MovesProposal: &MovesProposal{
		Plan: &Series{Version: Version, Pattern: request.Source, Accept: request.Accept},
	}}
	byTarget := map[string][]tenants.Move{}
	for _, move := range layout.Changes.Moves {
		if _, has := store[move.From]; !has {
			return nil, fmt.Errorf("the tenant %q moves out of %s, which is not in %s; name the whole store", move.Tenant, move.From, request.Source)
		}
		byTarget[move.To] = append(byTarget[move.To], move)
	}
	for _, x := range layout.Indices {
		if moves := byTarget[x.Name]; moves != nil {
			if err := b.add(ctx, x, moves); err != nil {
				return nil, fmt.Errorf("%s: %w", x.Name, err)
			}
		}
	}
	b.noteTheRest()
	b.Differences = gravestFirst(b.Differences)
	return b.MovesProposal, nil
}

func (b *movesBuilder) add(ctx context.Context, x *tenants.Index, moves []tenants.Move) (err error) {
	layout, request := b.request.Tenants, b.request
	summary := MoveProposal{Target: x.Name, Shards: x.Primaries}
	for _, move := range moves {
		summary.Tenants, summary.From = append(summary.Tenants, move.Tenant), append(summary.From, move.From)
	}
	slices.Sort(summary.From)
	summary.From = slices.Compact(summary.From)
	request.Tenants, request.Source, request.Target, request.Alias = nil, strings.Join(summary.From, ","), x.Name, x.Stem
	request.Shards, request.shardsBy, request.NoNest = x.Primaries, "the tenant plan", len(request.Nest) == 0
	request.Reindex = true // a series has one version for all its plans
	if x.Kind == tenants.Own {
		request.Alias = layout.Alias(moves[0].Tenant)
	}
	if request.Replicas < 0 {
		request.Replicas, request.replicasBy = layout.Replicas, "the tenant plan"
	}
	if x.Replaces == "" { // or the tenant has an index of its own already, which is migrated whole
		if request.leavers, err = b.leavers(ctx, moves); err != nil {
			return err
		}
	}
	one, err := Build(ctx, b.ends, request)
	if err != nil {
		return err
	}
	if one.Plan.Shape.Reshapes() {
		return errors.New("the tenants that move must keep the shape of those that stay; change the store's shape in a separate migration")
	}
	summary.Docs, summary.Bytes = one.Docs, one.Before.Bytes
	b.Plan.Moves, b.Moves, b.Differences = append(b.Plan.Moves, one.Plan), append(b.Moves, summary), append(b.Differences, one.Differences...)
	return nil
}

// leavers learns how each tenant is routed from its alias or, if it has none, from one of its documents.
func (b *movesBuilder) leavers(ctx context.Context, moves []tenants.Move) (*Leavers, error) {
	layout := b.request.Tenants
	t := &Tenancy{Field: layout.Field}
	fields := builder{Proposal: &Proposal{Plan: &Plan{Tenants: t, Target: Target{Mappings: b.store[moves[0].From].Mappings}}}, sources: b.store}
	if err := fields.findTenantField(); err != nil {
		return nil, err
	}
	l, spanning := &Leavers{Field: t.Field, Path: t.Path, Numeric: t.Numeric}, map[string]bool{}
	for _, move := range moves {
		tenant, pool := Leaver{ID: move.Tenant, Pool: move.From, Routed: move.Routed}, b.store[move.From]
		if alias, has := pool.Aliases[layout.Alias(tenant.ID)]; has {
			tenant.Alias, tenant.WasRouted = layout.Alias(tenant.ID), alias.IndexRouting != ""
		} else {
			sample, err := b.ends.From.Where(t.filter(tenant.ID)).FirstDocs(ctx, pool.Name, 1)
			if err != nil {
				return nil, err
			}
			tenant.WasRouted = len(sample) > 0 && sample[0].Routing == tenant.ID
			b.Notes = append(b.Notes, fmt.Sprintf("The tenant %q has no alias in %s. Its readers and writers must change to the new index at the cut-over.", tenant.ID, pool.Name))
		}
		l.Tenants = append(l.Tenants, tenant)
		for name, alias := range pool.Aliases {
			isPools := func(x *tenants.Index) bool { return x.Stem == name }
			if _, only := exclusions(alias.Filter); only && alias.SearchRouting == "" && !alias.Writes() && !slices.ContainsFunc(layout.Indices, isPools) &&
				!slices.ContainsFunc(slices.Collect(maps.Values(b.store)), func(index stored.Index) bool { _, has := index.Aliases[name]; return !has }) {
				spanning[name] = true
			}
		}
	}
	l.Store = slices.Sorted(maps.Keys(spanning))
	return l, nil
}

// noteTheRest names what the tenant plan asks for besides, which needs no copy.
func (b *movesBuilder) noteTheRest() {
	var resized []string
	for _, x := range b.request.Tenants.Indices {
		if x.Route == sizing.Split || x.Route == sizing.Shrink {
			resized = append(resized, x.Replaces)
		}
	}
	const byRequests = " This migration does not do that; esctl plan tenants -o console prints the requests."
	if len(resized) > 0 {
		b.Notes = append(b.Notes, "The tenant plan also splits or shrinks "+words.List(resized, 5)+"."+byRequests+" Send them only after the clean-up.")
	}
	if added := b.request.Tenants.Changes.Added; len(added) > 0 {
		b.Notes = append(b.Notes, "The tenant plan also adds "+words.Count(len(added), "new tenant")+"."+byRequests)
	}
}

func (s *Series) checkMoves() error {
	if len(s.Periods) > 0 || s.MergeBy != "" {
		return errors.New("a plan has periods or moves, and not both")
	}
	for i, p := range s.Moves {
		if p == nil || p.Period != nil || p.Across() {
			return fmt.Errorf("move %d must be a migration within the cluster", i+1)
		}
		if err := p.check(); err != nil {
			return fmt.Errorf("move %d: %w", i+1, err)
		}
	}
	return nil
}

package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/query"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// chooseSelection makes a plan for a part of the sources if they are named by a filtered alias, or there is a filter of the user's.
// From then on the builder reads only that part.
func (b *builder) chooseSelection(ctx context.Context) error {
	p, links := b.Plan, linksByAlias(b.sources)
	where := b.request.Where
	if b.request.leavers != nil {
		where = b.request.leavers.where()
	}
	for part := range strings.SplitSeq(p.Source, ",") {
		name := strings.TrimSpace(part)
		switch {
		case !slices.ContainsFunc(links[name], func(link stored.AliasLink) bool { return link.Filter != nil }):
			continue
		case name != p.Source:
			return fmt.Errorf("%s is a filtered alias, which must be the only source; to migrate all of %s, name that", name, words.List(b.Indices, 3))
		case where != nil:
			where = query.All(links[name][0].Filter, where)
		default:
			where, p.Alias = links[name][0].Filter, name
		}
		if _, err := p.moveAlias(links[name]); err != nil {
			return fmt.Errorf("the alias %s does not select one part of its indices: %w", name, err)
		}
	}
	if where == nil {
		return nil
	}
	p.Selection = &Selection{Where: where, Leavers: b.request.leavers}
	for _, index := range b.sources {
		if err := p.CheckSelectable(index); err != nil {
			return err
		}
	}
	var err error
	if b.pooled, err = b.client.CountDocs(ctx, b.Indices...); err != nil {
		return err
	}
	if err := b.chooseTenantAlias(ctx, links); err != nil {
		return err
	}
	b.client, b.sources = b.client.Where(p.Where()), p.WithOwnAliases(b.sources)
	return nil
}

// chooseTenantAlias finds the one alias that moves. If it exists it must show just the selected documents, and its filter then stands for them.
func (b *builder) chooseTenantAlias(ctx context.Context, links map[string][]stored.AliasLink) error {
	p, s := b.Plan, b.Plan.Selection
	if p.Alias = cmp.Or(b.request.Alias, p.Alias); p.Alias == "" {
		for name, found := range links {
			if found[0].Filter.Canonical() == s.Where.Canonical() && name != p.ReadAlias && (p.Alias == "" || name < p.Alias) {
				p.Alias = name
			}
		}
	}
	if _, isPool := b.sources[p.Alias]; isPool || p.Alias == "" {
		return fmt.Errorf("%s goes on serving the other documents; name the alias that will serve these with --alias", p.Source)
	}
	b.request.Alias = p.Alias
	if s.Leavers != nil {
		return nil
	}
	if links[p.Alias] == nil {
		if len(p.Queries) > 0 {
			return fmt.Errorf("searches are compared through the alias, so first add %s to %s, with the filter", p.Alias, words.List(b.Indices, 3))
		}
		b.note("The cut-over makes the alias %s. Until its writers use that, their writes stay in %s, and esctl migrate sweep must carry them over.",
			p.Alias, words.List(b.Indices, 3))
		return nil
	}
	alias := links[p.Alias][0].Alias
	if alias.Filter.Canonical() != s.Where.Canonical() {
		apart := query.Any(query.All(alias.Filter, query.None(s.Where)), query.All(s.Where, query.None(alias.Filter)))
		if alias.Filter == nil {
			apart = nil
		}
		if docs, err := b.client.Where(apart).CountDocs(ctx, b.Indices...); err != nil {
			return err
		} else if docs > 0 || alias.Filter == nil {
			return fmt.Errorf("the alias %s does not show just the documents that the filter selects, so it cannot move with them; name a new alias with --alias", p.Alias)
		}
		b.note("The alias %s shows just the documents that the filter selects, so the plan uses the alias's filter.", p.Alias)
	}
	s.Where, s.Routing = alias.Filter, alias.IndexRouting
	return nil
}

// share is how much of the sources the plan moves.
func (b *builder) share() float64 {
	if b.Plan.Selection == nil {
		return 1
	}
	return min(1, float64(b.Docs)/float64(max(b.pooled, 1)))
}

// chooseRouting spreads a routed tenant over the target's shards, unless something depends on its routing.
func (b *builder) chooseRouting(context.Context) error {
	p, s := b.Plan, b.Plan.Selection
	if s == nil {
		return nil
	}
	b.note("Only the %s that the filter selects move, of %s. %s stays open for the others, and shows the old copies until the clean-up.",
		words.Count(b.Docs, "document"), words.Number(b.pooled), words.List(b.Indices, 3))
	needed := hasField(p.Target.Mappings, "join") || namesRouting(s.Where) || p.Target.FlatSettings().Int("index.routing_partition_size", 1) > 1
	switch s.KeepRouting = s.Routing != "" && (b.request.KeepRouting || needed || p.Target.Shards == 1); {
	case s.Leavers != nil:
		p.Target.Mappings.Delete("_routing") // only some tenants have one
	case s.KeepRouting && p.Target.Shards > 1:
		b.note("The documents keep the routing %q, so they do not spread over all of the target's shards.", s.Routing)
	case s.Routing != "" && !s.KeepRouting:
		p.Target.Mappings.Delete("_routing")
		b.note("The documents and the alias lose the routing %q, so that they spread over the target's shards. "+
			"If a client sends that routing itself, plan with --keep-routing.", s.Routing)
	}
	return nil
}

func namesRouting(where *jsontree.Node) bool { return strings.Contains(where.String(), "_routing") }

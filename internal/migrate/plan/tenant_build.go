package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/stored"
	"esctl/internal/tenants"
	"esctl/internal/words"
)

// mostAliasesAtOnce is how many aliases may have to move in the swap itself. The engines take each in turn,
// and rebuild its index's list of aliases every time.
const mostAliasesAtOnce = 10_000

// layOut gives the plan the tenant plan's indices as its targets.
func (b *builder) layOut(context.Context) error {
	p, layout := b.Plan, b.request.Tenants
	if layout == nil {
		return nil
	}
	t := &Tenancy{Field: layout.Field, Prefix: layout.Prefix, Assign: layout.Assign, NoRouting: layout.NoRouting, PooledAliases: layout.PooledAliases}
	if err := b.checkLayoutIsNew(); err != nil {
		return err
	}
	byStem := map[string]string{}
	for _, x := range layout.Indices {
		byStem[x.Stem] = x.Name
	}
	for n := range layout.Pools {
		if t.Pools = append(t.Pools, byStem[layout.PoolAlias(n)]); t.Pools[n] == "" {
			return fmt.Errorf("the tenant plan has no index for the pool %s", layout.PoolAlias(n))
		}
	}
	for _, x := range layout.Indices {
		p.Targets = append(p.Targets, t.part(x))
	}
	p.Tenants, p.Target.Index, p.Target.Shards = t, p.Targets[0].Index, p.Targets[0].Shards
	if err := b.findTenantField(); err != nil {
		return err
	}
	b.learnSourceRouting()
	p.Target.Mappings.Delete("_routing") // only some tenants have one
	p.Target.Settings.Delete("index.routing_partition_size")
	return p.Directory().CheckAliasOwners(b.sources)
}

// checkLayoutIsNew refuses a source that is part of the layout already.
func (b *builder) checkLayoutIsNew() error {
	for _, x := range b.request.Tenants.Indices {
		if _, isSource := b.sources[x.Name]; isSource {
			return fmt.Errorf("%s is both a source and an index of the tenant plan; give plan tenants another --name", x.Name)
		}
	}
	return nil
}

// part leaves out the tenants that need no alias and are where the rule would put them.
func (t *Tenancy) part(x *tenants.Index) Part {
	part := Part{Index: x.Name, Shards: x.Primaries}
	if x.Kind == tenants.Own {
		part.Tenant = x.Spread[0]
		return part
	}
	part.Alias = x.Stem
	for id, routed := range x.Members() {
		switch pool, routedByRule, err := t.byRule(id); {
		case err == nil && !t.PooledAliases && pool == x.Name && routedByRule == routed:
		case routed:
			part.Routed = append(part.Routed, id)
		default:
			part.Spread = append(part.Spread, id)
		}
	}
	return part
}

// findTenantField accepts only a field that indexes what a document says. Otherwise an alias's filter
// could miss a document that was sent to its tenant.
func (b *builder) findTenantField() error {
	t, target := b.Plan.Tenants, b.Plan.Target.Mappings
	t.Path = t.Field
	definition := mapping.Find(target, t.Field)
	if dot := strings.LastIndexByte(t.Field, '.'); dot > 0 {
		if multiField := mapping.Find(target, t.Field[:dot]).Get("fields", t.Field[dot+1:]); multiField != nil {
			t.Path, definition = t.Field[:dot], multiField
		}
	}
	kind := definition.Get("type").Text()
	t.Numeric = slices.Contains([]string{"long", "integer", "short", "byte", "unsigned_long"}, kind)
	var flaw string
	switch {
	case definition == nil || !b.hasField(t.Path):
		flaw = "the source or the target does not map it; name the field to plan tenants with --by or --field"
	case kind != "keyword" && !t.Numeric:
		flaw = fmt.Sprintf("it is of type %s, and must be a keyword or a whole number", mapping.Field{Definition: definition}.Type())
	case definition.Get("normalizer") != nil || definition.Get("null_value") != nil || definition.Get("script") != nil:
		flaw = "it has a normalizer, a null_value or a script, so what it indexes is not what documents say"
	}
	for field := range mapping.Fields(target) {
		switch {
		case field.Type() == "nested" && strings.HasPrefix(t.Path, field.Path+"."):
			flaw = "it is inside the nested " + field.Path
		case slices.ContainsFunc(field.Definition.Get("copy_to").List(), func(to *jsontree.Node) bool { return to.Text() == t.Path }):
			flaw = "copy_to also fills it from " + field.Path
		case field.Type() == "join":
			return fmt.Errorf("the join field %s needs the routing that its documents have, which a tenant plan replaces", field.Path)
		}
	}
	if flaw != "" {
		return fmt.Errorf("%s cannot tell the tenants apart: %s", t.Field, flaw)
	}
	return nil
}

// learnSourceRouting goes by the tenants' aliases or, if there are none, by the sample.
func (b *builder) learnSourceRouting() {
	t, votes := b.Plan.Tenants, map[bool]int{}
	for _, index := range b.sources {
		for _, alias := range index.Aliases {
			if id, selects := t.selectedBy(alias.Filter); selects {
				votes[alias.IndexRouting == id]++
			}
		}
	}
	hasAliases, foreign := len(votes) > 0, ""
	for _, doc := range b.samples {
		id, err := t.TenantOf(doc)
		if err == nil && !hasAliases {
			votes[doc.Routing == id]++
		}
		if err == nil && doc.Routing != "" && doc.Routing != id {
			foreign = doc.Routing
		}
	}
	t.SourceRouted = votes[true] > votes[false]
	if foreign != "" {
		b.note("The source has routings that are not a tenant's id, such as %q. The copies do not keep them, so readers and writers must stop sending them.", foreign)
	}
}

// sizeParts takes the sizes from the tenant plan.
func (b *builder) sizeParts(nodes int) {
	p := b.Plan
	if b.request.Replicas < 0 {
		p.Target.Replicas = max(p.Target.Replicas, b.request.Tenants.Replicas)
	}
	p.Target.Shards = slices.MaxFunc(p.Targets, func(a, b Part) int { return a.Shards - b.Shards }).Shards
	b.fitSettings(nodes)
	p.Target.Shards, b.Reasons = p.Targets[0].Shards, b.request.Tenants.Reasons
	b.note("From then on %s takes no writes, and no reads by id. Those go through %s.", p.Alias, p.Directory().AliasPattern())
	if !p.Tenants.PooledAliases {
		b.note("Pooled tenants get no alias. For them, use their pool's alias, filter by %s, and route as the tenant plan says.", p.Tenants.Field)
	}
}

// checkTarget refuses what a tenant plan decides by itself.
func (r Request) checkTarget() error {
	switch {
	case r.Tenants == nil:
		return checkName("target", r.Target)
	case r.Target != "" || r.Shards > 0 || r.Adopt:
		return errors.New("a tenant plan says which targets to make, so --to, --shards and --adopt do not go with --tenants")
	}
	return nil
}

// CheckAliasesVacant refuses the names that the plan gives to aliases, if anything but the two sides has one.
func (p *Plan) CheckAliasesVacant(ctx context.Context, client Catalog, sources []string) error {
	d := p.Directory()
	if d == nil {
		return nil
	}
	names := []string{d.AliasPattern()}
	for _, part := range p.Targets {
		if part.Alias != "" {
			names = append(names, part.Alias)
		}
	}
	ours := slices.Concat(sources, p.TargetNames())
	for _, name := range names {
		holders, err := client.RawIndices(ctx, name)
		if err != nil && !cluster.IsNotFound(err) {
			return err
		}
		if others := slices.DeleteFunc(sortedNames(holders), func(index string) bool { return slices.Contains(ours, index) }); len(others) > 0 {
			return fmt.Errorf("the tenant plan needs the name %s for its aliases, but that leads to %s; free it, or give plan tenants another --name",
				name, words.List(others, 3))
		}
	}
	return nil
}

// checkSwapSize refuses more aliases than one request can move while writers wait.
func (p *Plan) checkSwapSize(change stored.AliasChange, derived int) error {
	switch {
	case p.Tenants == nil:
	case len(change.DeleteIndices) > 0 && derived > mostAliasesAtOnce:
		return fmt.Errorf("%s has %s, which would all have to move at once, as the swap deletes it; name another alias with --alias", p.Alias, words.Count(derived, "alias"))
	case len(change.Remove) > mostAliasesAtOnce:
		return fmt.Errorf("%s aliases would have to move at once, and the limit is %s; migrate fewer indices at a time",
			words.Number(len(change.Remove)), words.Number(mostAliasesAtOnce))
	}
	return nil
}

package plan

import (
	"fmt"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/query"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

// Leavers are the tenants that a later tenant plan moves out of their pools, into one new index.
type Leavers struct {
	Field   string   `yaml:"field" json:"field"`
	Path    string   `yaml:"path" json:"path"`
	Numeric bool     `yaml:"numeric,omitempty" json:"numeric,omitzero"`
	Tenants []Leaver `yaml:"tenants" json:"tenants"`
	// Store are the aliases that search all tenants. They gain the target, and stop showing the old copies.
	Store []string `yaml:"store,omitempty,flow" json:"store,omitzero"`
}

// Leaver is one of them. A tenant that is routed has its id as its routing.
type Leaver struct {
	ID        string `yaml:"id" json:"id"`
	Pool      string `yaml:"pool" json:"pool"`
	Alias     string `yaml:"alias,omitempty" json:"alias,omitzero"` // if it has one there
	WasRouted bool   `yaml:"was_routed" json:"was_routed"`
	Routed    bool   `yaml:"routed" json:"routed"`
}

func (l Leaver) routing(routed bool) string {
	if routed {
		return l.ID
	}
	return ""
}

func (l *Leavers) tenancy() *Tenancy {
	return &Tenancy{Field: l.Field, Path: l.Path, Numeric: l.Numeric}
}

func (l *Leavers) where() *jsontree.Node {
	if len(l.Tenants) == 1 {
		return l.tenancy().filter(l.Tenants[0].ID)
	}
	var ids []string
	for _, tenant := range l.Tenants {
		ids = append(ids, tenant.ID)
	}
	return query.Terms(l.Field, ids)
}

// byAlias finds the tenant that has an alias. There may be no leavers.
func (l *Leavers) byAlias(name string) (tenant Leaver, found bool) {
	if l == nil {
		return tenant, false
	}
	at := slices.IndexFunc(l.Tenants, func(tenant Leaver) bool { return tenant.Alias == name })
	if at < 0 {
		return tenant, false
	}
	return l.Tenants[at], true
}

// leave gives a tenant's alias the routing for the target. It reports whether the alias is as the plan found it.
func (l *Leavers) leave(link *stored.AliasLink) bool {
	tenant, _ := l.byAlias(link.Name)
	id, selects := l.tenancy().selectedBy(link.Filter)
	asPlanned := selects && id == tenant.ID && link.IndexRouting == tenant.routing(tenant.WasRouted)
	link.IndexRouting, link.SearchRouting = tenant.routing(tenant.Routed), tenant.routing(tenant.Routed)
	return asPlanned
}

// leaversRouter routes each document as its tenant is routed on either side.
type leaversRouter struct {
	*Tenancy
	target string
	byID   map[string]Leaver
}

func (l *Leavers) router(target string) reshape.Router {
	r := leaversRouter{l.tenancy(), target, map[string]Leaver{}}
	for _, tenant := range l.Tenants {
		r.byID[tenant.ID] = tenant
	}
	return r
}

func (r leaversRouter) Place(source stored.Doc) (reshape.Place, error) {
	id, err := r.TenantOf(source)
	tenant := r.byID[id]
	if err == nil && tenant.Pool != source.Index {
		err = fmt.Errorf("its tenant, %.100q, lives in %s; if it is an old copy, clean up the migration that left it", id, tenant.Pool)
	}
	if err != nil {
		return reshape.Place{}, err
	}
	return reshape.Place{Index: r.target, Routing: tenant.routing(tenant.Routed)}, nil
}

func (r leaversRouter) Return(copied stored.Doc, held []stored.Doc) reshape.Place {
	id, _ := r.TenantOf(copied) // a document without one is refused as it is written
	for _, original := range held {
		if owner, _ := r.TenantOf(original); owner == id {
			return reshape.Place{Index: original.Index, Routing: original.Routing}
		}
	}
	tenant := r.byID[id]
	return reshape.Place{Index: tenant.Pool, Routing: tenant.routing(tenant.WasRouted)}
}

// StoreAliases are those that search all of a store's tenants, wherever they live.
func (p *Plan) StoreAliases() []string {
	if p.Selection == nil || p.Selection.Leavers == nil {
		return nil
	}
	return p.Selection.Leavers.Store
}

// exclusions lists the parts of a pool that a store's alias does not show. It is false for a filter of any other kind.
func exclusions(filter *jsontree.Node) (parts []*jsontree.Node, only bool) {
	parts = filter.Get("bool", "must_not").List()
	return slices.Clone(parts), filter == nil || filter.Len() == 1 && filter.Get("bool").Len() == 1 && len(parts) > 0
}

// HideOldCopies makes the store's aliases on the pools stop showing the plan's documents, or show them again. Other
// migrations hide theirs in the same filter, so pools must have been read under the claim.
func (p *Plan) HideOldCopies(pools stored.Aliases, hide bool) (links []stored.AliasLink) {
	for pool, aliases := range pools {
		for _, name := range p.StoreAliases() {
			alias, has := aliases[name]
			parts, only := exclusions(alias.Filter)
			if !only && alias.Filter != nil { // the user's own, since the plan was made
				parts = []*jsontree.Node{query.None(alias.Filter)}
			}
			others := slices.DeleteFunc(slices.Clone(parts), func(part *jsontree.Node) bool { return part.Canonical() == p.Where().Canonical() })
			if hidden := len(others) < len(parts); !has || hidden == hide {
				continue
			}
			if alias.Filter = nil; hide {
				others = append(others, p.Where())
			}
			if len(others) > 0 {
				alias.Filter = query.None(others...)
			}
			links = append(links, stored.AliasLink{Index: pool, Name: name, Alias: alias})
		}
	}
	return links
}

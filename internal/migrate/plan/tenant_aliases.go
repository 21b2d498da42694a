package plan

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/stored"
	"esctl/internal/tenants"
)

// A store may have more aliases than a journal or one request can hold. So those that follow from the plan are
// *derived*: only their names and tenants are kept, and their links are worked out when they are needed.

// Derived are such aliases: the tenant of each, by name. A pool's own alias has none.
type Derived map[string]string

func (d *Directory) aliasOf(id string) string { return tenants.AliasOf(d.Prefix, id) }

// AliasPattern matches the names that the plan gives to tenants' aliases.
func (d *Directory) AliasPattern() string { return tenants.AliasOf(d.Prefix, "") + "*" }

// StandIn is the name under which the rights to an alias are checked. One stands for all that the plan names.
func (d *Directory) StandIn(alias string) string {
	if d != nil && strings.HasPrefix(alias, d.aliasOf("")) {
		return d.aliasOf("probe")
	}
	return alias
}

// Made yields the names and tenants of the aliases that the plan makes, with those of newcomers.
func (d *Directory) Made(newcomers ...string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		each := func(ids []string) bool {
			return !slices.ContainsFunc(ids, func(id string) bool { return !yield(d.aliasOf(id), id) })
		}
		for _, part := range d.parts {
			if part.Alias != "" && !yield(part.Alias, "") || (part.Tenant != "" || d.PooledAliases) && !each(part.tenants()) {
				return
			}
		}
		each(newcomers)
	}
}

// Named gives these tenants the names that the plan has for their aliases.
func (d *Directory) Named(ids []string) Derived {
	named := Derived{}
	for _, id := range ids {
		named[d.aliasOf(id)] = id
	}
	return named
}

func (t *Tenancy) filter(id string) *jsontree.Node {
	return jsontree.NewObject().Set("term", jsontree.NewObject().Set(t.Field, jsontree.NewString(id)))
}

// selectedBy finds the tenant in a filter that selects one, and does nothing else.
func (t *Tenancy) selectedBy(filter *jsontree.Node) (id string, selects bool) {
	if filter.Len() != 1 || cmp.Or(filter.Get("term"), filter.Get("terms"), filter.Get("bool")).Len() != 1 {
		return "", false
	}
	if clauses := cmp.Or(filter.Get("bool", "filter"), filter.Get("bool", "must")).List(); len(clauses) == 1 {
		return t.selectedBy(clauses[0])
	}
	value := filter.Get("term", t.Field)
	if values := filter.Get("terms", t.Field); values.Is(jsontree.Array) && values.Len() == 1 {
		value = values.List()[0]
	} else if value.Is(jsontree.Object) && value.Len() == 1 {
		value = value.Get("value")
	}
	id, err := t.spell(value.Text())
	return id, err == nil && id != ""
}

// Link is a derived alias on its target. The tenant must have a home.
func (d *Directory) Link(name, id string) stored.AliasLink {
	if id == "" {
		at := slices.IndexFunc(d.parts, func(part Part) bool { return part.Alias == name })
		return stored.AliasLink{Index: d.parts[at].Index, Name: name}
	}
	home, _ := d.Home(id)
	link := stored.AliasLink{Index: home.Index, Name: name, Alias: stored.Alias{IndexRouting: home.Routing, SearchRouting: home.Routing}}
	if d.owners[home.Index] == "" || name != d.aliasOf(id) { // under another name, only the filter says whose it is
		link.Filter = d.filter(id)
	}
	return link
}

// OldLinks are a derived alias on the old indices, in order. Of several, it writes to into or else the last.
func (d *Directory) OldLinks(name, id string, old []string, into string) (links []stored.AliasLink) {
	if !slices.Contains(old, into) {
		into = old[len(old)-1]
	}
	for _, index := range old {
		link := stored.AliasLink{Index: index, Name: name, Alias: stored.Alias{Filter: d.filter(id), IndexRouting: d.sourceRouting(id), SearchRouting: d.sourceRouting(id)}}
		if index == into && len(old) > 1 {
			link.IsWriteIndex = new(true)
		}
		links = append(links, link)
	}
	return links
}

// TakeDerived takes the derived aliases out of a target's definition.
func (d *Directory) TakeDerived(target *stored.Index) Derived {
	if d == nil {
		return nil
	}
	taken, others := Derived{}, map[string]stored.Alias{}
	for name, alias := range target.Aliases {
		id, selects := d.selectedBy(alias.Filter)
		if owner := d.owners[target.Name]; !selects && name == d.aliasOf(owner) {
			id = owner
		}
		if d.isDerived(target.Name, name, id, alias) {
			taken[name] = strings.Clone(id)
		} else {
			others[name] = alias
		}
	}
	target.Aliases = others
	return taken
}

func (d *Directory) isDerived(index, name, id string, alias stored.Alias) bool {
	if id == "" && !slices.ContainsFunc(d.parts, func(part Part) bool { return part.Alias == name }) {
		return false
	}
	link := d.Link(name, id)
	if id == "" { // as a rollback leaves it
		link.IsHidden = alias.IsHidden
	}
	if alias.Filter != nil && link.Filter != nil && id != "" { // however it is spelled
		link.Filter = alias.Filter
	}
	return link.Index == index && link.Equal(alias)
}

// DerivedOn finds the derived aliases of the old indices.
func (p *Plan) DerivedOn(sources map[string]stored.Index) Derived {
	d, found := p.Directory(), Derived{}
	if d == nil || len(sources) == 0 {
		return found
	}
	old := sortedNames(sources)
	for name, alias := range sources[old[0]].Aliases {
		id, selects := d.selectedBy(alias.Filter)
		if _, err := d.Home(id); !selects || err != nil || name == p.Alias || p.leaves(name) {
			continue
		}
		differs := func(link stored.AliasLink) bool {
			held := sources[link.Index].Aliases[name]
			selected, _ := d.selectedBy(held.Filter)
			link.Filter = held.Filter
			return selected != id || !link.Equal(held)
		}
		if !slices.ContainsFunc(d.OldLinks(name, id, old, writeIndexOf(sources, p.Alias)), differs) {
			found[name] = id
		}
	}
	return found
}

// LeftOn finds the tenants' aliases that old indices still have after a cut-over, and should not.
func (p *Plan) LeftOn(old stored.Aliases) Derived {
	d, found := p.Directory(), Derived{}
	for _, aliases := range old {
		for name, alias := range aliases {
			id, selects := d.selectedBy(alias.Filter)
			if _, err := d.Home(id); selects && err == nil && !p.leaves(name) {
				found[name] = id
			}
		}
	}
	return found
}

func writeIndexOf(sources map[string]stored.Index, alias string) string {
	for name, index := range sources {
		if index.Aliases[alias].Writes() {
			return name
		}
	}
	return ""
}

// without are the sources as if they did not have some aliases.
func without(derived Derived, sources map[string]stored.Index) map[string]stored.Index {
	if len(derived) == 0 {
		return sources
	}
	sources = maps.Clone(sources)
	for name, index := range sources {
		others := map[string]stored.Alias{}
		for alias, link := range index.Aliases {
			if _, taken := derived[alias]; !taken {
				others[alias] = link
			}
		}
		index.Aliases = others
		sources[name] = index
	}
	return sources
}

// IsTenants reports whether an alias shows one tenant.
func (p *Plan) IsTenants(alias stored.Alias) (selects bool) {
	if p.Tenants != nil {
		_, selects = p.Tenants.selectedBy(alias.Filter)
	}
	return selects
}

// place gives an alias that is not derived its links on the targets. A tenant's goes to that tenant's home. Any
// other leads to all targets, and takes no writes, as it could not tell where they belong.
func (p *Plan) place(moved stored.AliasLink) (links []stored.AliasLink, err error) {
	d := p.Directory()
	if d == nil {
		return []stored.AliasLink{moved}, nil
	}
	if id, selects := d.selectedBy(moved.Filter); selects && moved.Name != p.Alias {
		if _, err := d.Home(id); err != nil {
			return nil, err
		}
		link := d.Link(moved.Name, id)
		moved.Index, moved.IndexRouting, moved.SearchRouting = link.Index, link.IndexRouting, link.SearchRouting
		return []stored.AliasLink{moved}, nil
	}
	switch {
	case moved.IndexRouting != "" || moved.SearchRouting != "":
		return nil, fmt.Errorf("it has a routing, which changes, and its filter is not one term on %s, so esctl cannot tell which tenant it belongs to", d.Field)
	case d.StandIn(moved.Name) != moved.Name || slices.ContainsFunc(d.parts, func(part Part) bool { return part.Alias == moved.Name }):
		return nil, errors.New("the tenant plan needs that name for one of its own aliases")
	}
	moved.IsWriteIndex = new(false)
	for _, part := range d.parts {
		moved.Index = part.Index
		links = append(links, moved)
	}
	return links, nil
}

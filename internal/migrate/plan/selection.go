package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

// Selection is the part of its sources that a plan moves. The sources are then pools, which stay open for the rest.
type Selection struct {
	Where *jsontree.Node `yaml:"where" json:"where"`
	// Routing is what the alias gives each write in the pool. The copies have none, unless KeepRouting.
	Routing     string `yaml:"routing,omitempty" json:"routing,omitzero"`
	KeepRouting bool   `yaml:"keep_routing,omitempty" json:"keep_routing,omitzero"`
	// Leavers say the same for each tenant, if a later tenant plan moves them.
	Leavers *Leavers `yaml:"leavers,omitempty" json:"leavers,omitzero"`
}

// Where is the filter that selects the plan's documents, or nil if it moves whole indices.
func (p *Plan) Where() *jsontree.Node {
	if p.Selection == nil {
		return nil
	}
	return p.Selection.Where
}

// spelled is its part of the plan's digest.
func (s *Selection) spelled() string {
	spelled := fmt.Sprintf(" where %s %q %t", s.Where.Canonical(), s.Routing, s.KeepRouting)
	if l := s.Leavers; l != nil {
		spelled += fmt.Sprintf(" %q %q %t %q", l.Field, l.Path, l.Numeric, l.Store)
		for _, tenant := range l.Tenants {
			spelled += fmt.Sprintf(" %q %q %q %t %t", tenant.ID, tenant.Pool, tenant.Alias, tenant.WasRouted, tenant.Routed)
		}
	}
	return spelled
}

func (p *Plan) checkSelection() error {
	switch {
	case p.Selection == nil:
		return nil
	case !p.Selection.Where.Is(jsontree.Object) || p.Selection.Where.Len() != 1:
		return errors.New("selection.where must be one query, such as {term: {tenant: acme}}")
	case p.Selection.Leavers != nil && p.Selection.Leavers.where().Canonical() != p.Where().Canonical():
		return errors.New("selection.where must select just the tenants under selection.leavers; to move others, make a new plan")
	case p.Backup != "":
		return errors.New("a plan with a selection deletes no index, so it has no backup")
	case p.Tenants != nil:
		return errors.New("a tenant plan already says which documents move, so it takes no filtered alias and no --where")
	case p.Across():
		return errors.New("a part of an index cannot be moved to another cluster; move it to an index of its own first, and then move that")
	}
	return checkStable(p.Selection.Where, nil)
}

// CheckSelectable refuses a source in which the selection could change with no write.
func (p *Plan) CheckSelectable(index stored.Index) error {
	if p.Selection == nil {
		return nil
	}
	return checkStable(p.Selection.Where, index.Mappings)
}

// takesAlias reports whether an alias of the sources is any concern of the plan's. A pool keeps those of its other tenants.
func (p *Plan) takesAlias(name string) bool {
	return p.Selection == nil || name == p.Alias || name == p.ReadAlias || p.isLeavers(name)
}

// isLeavers reports whether an alias is that of a tenant which a later tenant plan moves.
func (p *Plan) isLeavers(alias string) (is bool) {
	if p.Selection != nil {
		_, is = p.Selection.Leavers.byAlias(alias)
	}
	return is
}

// WithOwnAliases are the sources without the aliases that are no concern of the plan's.
func (p *Plan) WithOwnAliases(sources map[string]stored.Index) map[string]stored.Index {
	if p.Selection == nil {
		return sources
	}
	own := map[string]stored.Index{}
	for name, index := range sources {
		index.Aliases = maps.Clone(index.Aliases)
		maps.DeleteFunc(index.Aliases, func(alias string, _ stored.Alias) bool { return !p.takesAlias(alias) })
		own[name] = index
	}
	return own
}

// leavePool gives an alias the routing for the target. It refuses one that shows other documents than the plan moves.
func (p *Plan) leavePool(link stored.AliasLink) (stored.AliasLink, error) {
	s := p.Selection
	if s == nil {
		return link, nil
	}
	asPlanned := link.Filter.Canonical() == s.Where.Canonical() && (link.Name != p.Alias || link.IndexRouting == s.Routing)
	if p.isLeavers(link.Name) {
		asPlanned = s.Leavers.leave(&link)
	} else if s.Leavers != nil && link.Name == p.Alias { // a rollback gave it the filter, which would hide the tenants that join later
		link.Filter, link.SearchRouting = nil, ""
	} else if link.SearchRouting = ""; link.IndexRouting != "" {
		link.IndexRouting = s.targetRouting()
	}
	if !asPlanned {
		return link, fmt.Errorf("the alias %s no longer has the filter and routing that the plan was made for; change it back, or abort and plan again", link.Name)
	}
	return link, nil
}

func (s *Selection) targetRouting() string {
	if s.KeepRouting {
		return s.Routing
	}
	return ""
}

// rerouted sends the documents of an alias that routes them all alike to where the new alias looks for them.
type rerouted struct {
	reshape.Router
	from, to string
}

// router is that of a plan with one target. There may be no selection.
func (s *Selection) router(target string) reshape.Router {
	switch {
	case s != nil && s.Leavers != nil:
		return s.Leavers.router(target)
	case s == nil || s.Routing == "":
		return reshape.AllTo(target)
	}
	return rerouted{reshape.AllTo(target), s.Routing, s.targetRouting()}
}

func (r rerouted) Place(source stored.Doc) (reshape.Place, error) {
	source.Routing = r.to
	return r.Router.Place(source)
}

func (r rerouted) Return(copied stored.Doc, held []stored.Doc) reshape.Place {
	if copied.Routing = r.from; len(held) > 0 && !slices.ContainsFunc(held, func(doc stored.Doc) bool { return doc.Routing == r.from }) {
		copied.Routing = held[0].Routing
	}
	return r.Router.Return(copied, held)
}

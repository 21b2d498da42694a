package plan

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"esctl/internal/reshape"
	"esctl/internal/tenants"
)

// Tenancy says which tenant a document belongs to, and where a tenant goes that no target lists.
type Tenancy struct {
	Field   string `yaml:"field" json:"field"`                        // that aliases filter on
	Path    string `yaml:"path" json:"path"`                          // of its value in a document
	Numeric bool   `yaml:"numeric,omitempty" json:"numeric,omitzero"` // so 7, "7" and "007" are one tenant

	Prefix        string             `yaml:"prefix" json:"prefix"`
	Assign        tenants.Assignment `yaml:"assign" json:"assign"`
	Pools         []string           `yaml:"pools,flow" json:"pools"` // targets, by number
	NoRouting     bool               `yaml:"no_routing,omitempty" json:"no_routing,omitzero"`
	PooledAliases bool               `yaml:"pooled_aliases" json:"pooled_aliases"`
	// SourceRouted says that the source has a tenant's id as its documents' routing, which a rollback gives to new ones.
	SourceRouted bool `yaml:"source_routed" json:"source_routed"`

	listing   sync.Once
	directory *Directory
}

// Directory says where each tenant lives. It is safe for concurrent use.
type Directory struct {
	*Tenancy
	parts  []Part
	listed map[string]seat
	owners map[string]string // by own index
}

type seat struct {
	part   int32
	routed bool
}

// Directory is nil for a plan without tenants.
func (p *Plan) Directory() *Directory {
	t := p.Tenants
	if t == nil {
		return nil
	}
	t.listing.Do(func() {
		d := &Directory{Tenancy: t, parts: p.Targets, listed: map[string]seat{}, owners: map[string]string{}}
		for n, part := range p.Targets {
			if part.Tenant != "" {
				d.owners[part.Index] = part.Tenant
			}
			for i, id := range part.tenants() {
				d.listed[id] = seat{int32(n), i < len(part.Routed)}
			}
		}
		t.directory = d
	})
	return t.directory
}

// tenants lists those that are routed first.
func (p Part) tenants() []string {
	if p.Tenant != "" {
		return []string{p.Tenant}
	}
	return slices.Concat(p.Routed, p.Spread)
}

// Home is where a tenant's documents go.
func (d *Directory) Home(id string) (home reshape.Place, err error) {
	seat, listed := d.listed[id]
	if listed {
		home.Index = d.parts[seat.part].Index
	} else if home.Index, seat.routed, err = d.byRule(id); err != nil {
		return home, err
	}
	if seat.routed {
		home.Routing = id
	}
	return home, nil
}

func (t *Tenancy) byRule(id string) (pool string, routed bool, err error) {
	n, err := t.Assign.Pool(id, len(t.Pools))
	return t.Pools[n], !t.NoRouting && tenants.Routable(id), err
}

func (p *Plan) checkTenants() error {
	t := p.Tenants
	switch {
	case t.Field == "" || t.Path == "" || len(t.Pools) == 0:
		return errors.New("tenants needs a field, a path and pools")
	case t.Assign != tenants.ByHash && t.Assign != tenants.ByModulo:
		return fmt.Errorf("tenants.assign is %q, and must be %s or %s", t.Assign, tenants.ByHash, tenants.ByModulo)
	case p.Shape.JQ != "":
		return errors.New("a plan with tenants cannot have a jq program, which might change a document's tenant; migrate twice")
	}
	d := p.Directory()
	for n, part := range p.Targets {
		if part.Tenant != "" && (len(part.Routed)+len(part.Spread) > 0 || slices.Contains(t.Pools, part.Index)) {
			return fmt.Errorf("%s belongs to the tenant %q, and cannot be a pool too", part.Index, part.Tenant)
		}
		for i, id := range part.tenants() {
			routed := i < len(part.Routed)
			switch spelled, err := t.spell(id); {
			case d.listed[id] != seat{int32(n), routed}:
				return fmt.Errorf("the tenant %q is listed twice", id)
			case err != nil || spelled != id || id == "":
				return fmt.Errorf("the tenant %q is not written as the values of %s are, so no document would be found to belong to it", id, t.Field)
			case routed && !tenants.Routable(id):
				return fmt.Errorf("the tenant %q cannot be routed, as an alias could not carry that routing; list it under spread", id)
			}
		}
	}
	return checkName("alias", d.aliasOf("any"))
}

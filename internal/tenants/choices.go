package tenants

import (
	"cmp"
	"errors"

	"esctl/internal/engine"
	"esctl/internal/runbook"
	"esctl/internal/sizing"
)

// mostAliases is the most tenants that all get an alias by default. Every alias is in the cluster state.
const mostAliases = 10_000

// Choices are the parts of a policy that the user has stated. Zero and nil values are left open.
type Choices struct {
	Prefix, Field, Preset string
	Engine                engine.Engine
	Assign                Assignment
	Pools                 int
	OwnAbove              int64

	Replicas, PoolShardsPerNode             *int
	AlwaysRoundUp, NoRouting, PooledAliases *bool
}

// Circumstances settle what is left open.
type Circumstances struct {
	Tenants, Nodes int
	Measured       string // the target that the sizes come from, if any
	Preset         string // the configured one
	Previous       *Plan  // whose policy goes on, if there is one
}

// Policy fills in what the choices leave open.
func (c Choices) Policy(in Circumstances) (Policy, error) {
	usual := Policy{Prefix: "tenants", Field: "tenant_id", Assign: ByHash, Preset: in.Preset, PooledAliases: in.Tenants <= mostAliases}
	if in.Previous != nil {
		usual = in.Previous.Policy
	} else if in.Measured != "" && runbook.CheckName(in.Measured) == nil {
		usual.Prefix = in.Measured
	}
	recommended, _ := sizing.Replicas(in.Nodes)
	p := Policy{
		Prefix:            cmp.Or(c.Prefix, usual.Prefix),
		Field:             cmp.Or(c.Field, usual.Field),
		Preset:            cmp.Or(c.Preset, usual.Preset),
		Engine:            cmp.Or(c.Engine, usual.Engine),
		Assign:            cmp.Or(c.Assign, usual.Assign),
		Pools:             cmp.Or(c.Pools, usual.Pools),
		OwnAbove:          cmp.Or(c.OwnAbove, usual.OwnAbove),
		Replicas:          *cmp.Or(c.Replicas, new(max(usual.Replicas, recommended))),
		PoolShardsPerNode: *cmp.Or(c.PoolShardsPerNode, &usual.PoolShardsPerNode),
		AlwaysRoundUp:     *cmp.Or(c.AlwaysRoundUp, &usual.AlwaysRoundUp),
		NoRouting:         *cmp.Or(c.NoRouting, &usual.NoRouting),
		PooledAliases:     *cmp.Or(c.PooledAliases, &usual.PooledAliases),
	}
	if in.Previous != nil && (p.Prefix != usual.Prefix || p.Field != usual.Field || p.PooledAliases != usual.PooledAliases) {
		return p, errors.New("the name, tenant field and aliases of the previous plan cannot change")
	}
	return p, runbook.CheckName(p.Prefix)
}

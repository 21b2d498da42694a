package plan

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"esctl/internal/reshape"
	"esctl/internal/words"
)

// Part is one of a plan's targets. They share the settings, mappings and replicas of Plan.Target.
type Part struct {
	Index  string   `yaml:"index" json:"index"`
	Shards int      `yaml:"shards" json:"shards"`
	Alias  string   `yaml:"alias,omitempty" json:"alias,omitzero"`   // a name for this target alone
	Tenant string   `yaml:"tenant,omitempty" json:"tenant,omitzero"` // that has it to itself
	Routed []string `yaml:"routed,omitempty,flow" json:"-"`          // a pool's tenants whose id is their routing
	Spread []string `yaml:"spread,omitempty,flow" json:"-"`          // and those that have none
}

// Parts lists the targets. The first is the lead: its name is the migration's.
func (p *Plan) Parts() []Part {
	if len(p.Targets) > 0 {
		return p.Targets
	}
	return []Part{{Index: p.Target.Index, Shards: p.Target.Shards}}
}

// TargetNames lists the targets' names, the lead's first.
func (p *Plan) TargetNames() (names []string) {
	for _, part := range p.Parts() {
		names = append(names, part.Index)
	}
	return names
}

// TargetLabel names the targets in a sentence.
func (p *Plan) TargetLabel() string { return words.FirstOf(p.Target.Index, len(p.Parts())) }

// Shards counts the primaries of all targets.
func (p *Plan) Shards() (shards int) {
	for _, part := range p.Parts() {
		shards += part.Shards
	}
	return shards
}

// Router says where the plan sends each document.
func (p *Plan) Router() reshape.Router {
	if p.Tenants != nil {
		return &TenantRouter{Directory: p.Directory()}
	}
	return p.Selection.router(p.Target.Index)
}

// spelledParts is what the targets and tenants add to the digest.
func (p *Plan) spelledParts() string {
	t, digest := p.Tenants, sha256.New()
	for _, part := range p.Targets {
		fmt.Fprintf(digest, "%q %d %q %q %q %q\n", part.Index, part.Shards, part.Alias, part.Tenant, part.Routed, part.Spread)
	}
	fmt.Fprintf(digest, "%q %t", append([]string{t.Field, t.Path, t.Prefix, string(t.Assign)}, t.Pools...), []bool{t.Numeric, t.NoRouting, t.PooledAliases})
	return fmt.Sprintf("%x", digest.Sum(nil))
}

func (p *Plan) checkParts() error {
	switch {
	case len(p.Targets) == 0 && p.Tenants == nil:
		return nil
	case len(p.Targets) == 0 || p.Tenants == nil:
		return errors.New("targets and tenants go together: the tenants say which documents each target gets")
	case p.Targets[0].Index != p.Target.Index || p.Targets[0].Shards != p.Target.Shards:
		return errors.New("the index and shards under target must be those of the first of the targets")
	case p.Across():
		return errors.New("a plan with tenants works within one cluster; move the store first, then split it")
	case p.Adopt:
		return errors.New("a plan with tenants makes its own targets, and cannot adopt one")
	case p.ReadAlias != "":
		return errors.New("a plan with tenants has no read alias")
	}
	taken := map[string]bool{p.Alias: true, p.Backup: true}
	for _, part := range p.Targets {
		if part.Shards < 1 {
			return fmt.Errorf("the target %s needs at least 1 shard", part.Index)
		}
		names := []string{part.Index}
		if part.Alias != "" {
			names = append(names, part.Alias)
		}
		for _, name := range names {
			if err := checkName("target", name); err != nil {
				return err
			} else if taken[name] {
				return fmt.Errorf("the plan uses the name %s for two different things", name)
			}
			taken[name] = true
		}
	}
	if names := p.TargetNames(); slices.ContainsFunc(p.Tenants.Pools, func(pool string) bool { return !slices.Contains(names, pool) }) {
		return errors.New("each of tenants.pools must be one of the targets")
	}
	return p.checkTenants()
}

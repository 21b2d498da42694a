package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// Catalog is the cluster in which a plan's names are checked.
type Catalog interface {
	RawIndices(ctx context.Context, target ...string) (map[string]stored.Index, error)
	Aliases(ctx context.Context, names ...string) (stored.Aliases, error)
}

// Catalogs are those of the source and the target.
type Catalogs struct{ From, To Catalog }

// CheckVacant refuses a target or backup whose name is taken on the target's cluster.
func (p *Plan) CheckVacant(ctx context.Context, client Catalog) error {
	if p.Backup != "" {
		if err := p.checkBackupVacant(ctx, client); err != nil {
			return err
		}
	}
	if p.Adopt {
		_, err := p.Adoptee(ctx, client)
		return err
	}
	for _, name := range p.TargetNames() {
		if err := CheckUnused(ctx, client, "target", name); err != nil {
			return err
		}
	}
	return nil
}

// checkBackupVacant tells a taken name from this plan's own backup, which serves since a rollback. Another name is no fix for that.
func (p *Plan) checkBackupVacant(ctx context.Context, client Catalog) error {
	taken := CheckUnused(ctx, client, "backup", p.Backup)
	if taken == nil {
		return nil
	}
	indices, _ := client.RawIndices(ctx, p.Backup) // only to explain
	if _, serves := indices[p.Backup].Aliases[p.Source]; serves {
		return fmt.Errorf("this plan is for a plain index, but %s is now an alias of its backup %s; write a new plan with esctl migrate plan", p.Source, p.Backup)
	}
	return taken
}

// CheckUnused refuses a name that an index, alias or data stream has.
func CheckUnused(ctx context.Context, client Catalog, role, name string) error {
	indices, err := client.RawIndices(ctx, name)
	switch index, isIndex := indices[name]; {
	case cluster.IsNotFound(err):
		return nil
	case err != nil:
		return err
	case !isIndex || len(index.Aliases) > 0:
		return fmt.Errorf("the %s %s already exists and is in use; choose another name", role, name)
	}
	if role == "target" {
		return fmt.Errorf("the target %s already exists; choose another name or, to make it a copy of the source, plan with --adopt", name)
	}
	return fmt.Errorf("the %s %s already exists; choose another name", role, name)
}

// Adoptee reads the existing index that the plan adopts as its target, and refuses one that is behind an alias or blocked.
func (p *Plan) Adoptee(ctx context.Context, client Catalog) (stored.Index, error) {
	name := p.Target.Index
	indices, err := client.RawIndices(ctx, name)
	index, isIndex := indices[name]
	switch {
	case cluster.IsNotFound(err) || err == nil && !isIndex:
		return index, fmt.Errorf("there is no index %s to adopt", name)
	case err != nil:
		return index, err
	case len(index.Aliases) > 0:
		return index, CheckUnaliased(index)
	case index.WriteBlocked():
		return index, fmt.Errorf("%s is write-blocked, perhaps as another migration's old index, which esctl migrate list would show; to adopt it, lift the block", name)
	}
	return index, index.ParseMapping()
}

// CheckAliases is AliasChange, and also refuses an alias that has come to mean something else.
func (p *Plan) CheckAliases(ctx context.Context, c Catalogs, sources map[string]stored.Index) (stored.AliasChange, error) {
	return p.RecheckAliases(ctx, c, sources, Filters{})
}

// RecheckAliases is CheckAliases for one who asks again and again.
func (p *Plan) RecheckAliases(ctx context.Context, c Catalogs, sources map[string]stored.Index, filters Filters) (stored.AliasChange, error) {
	_, plain := sources[p.Alias]
	if _, rolledBack := sources[p.Backup]; p.Backup != "" && !plain && !rolledBack {
		return stored.AliasChange{}, fmt.Errorf("%s is no longer the plain index that was planned for; make a new plan", p.Alias)
	}
	change, err := p.aliasChange(sources, filters)
	if err == nil && p.Across() {
		return change, p.checkAliasesAcross(ctx, c, sources, change)
	}
	if err != nil || plain || slices.ContainsFunc(change.Remove, func(link stored.AliasLink) bool { return link.Name == p.Alias }) {
		return change, err
	}
	return change, CheckUnused(ctx, c.To, "alias", p.Alias)
}

// CheckUnaliased refuses an index that has any alias but those allowed, since something may be using it.
func CheckUnaliased(index stored.Index, allowed ...string) error {
	aliases := slices.DeleteFunc(slices.Sorted(maps.Keys(index.Aliases)), func(alias string) bool { return slices.Contains(allowed, alias) })
	if len(aliases) == 0 {
		return nil
	}
	return fmt.Errorf("%s is behind the alias %s, so it may be serving, and esctl leaves its documents alone; if nothing uses that alias, remove it",
		index.Name, words.List(aliases, 3))
}

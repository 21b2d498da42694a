package plan

import (
	"context"
	"errors"
	"maps"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

// longestHiddenName leaves room for an alias that has the name twice.
const longestHiddenName = 120

// HidesTargets reports whether the targets are hidden from patterns while they do not serve.
func (p *Plan) HidesTargets() bool { return p.Hide || p.Period != nil }

// HidesSources reports the same of the old indices. A pool goes on serving.
func (p *Plan) HidesSources() bool { return p.HidesTargets() && p.Selection == nil }

func (p *Plan) checkHiding() error {
	if p.Hide && (p.Tenants == nil && p.Selection == nil || p.Adopt) {
		return errors.New("hide is for a plan that splits a store or moves tenants, into indices that it makes")
	}
	return nil
}

// chooseHiding keeps patterns from finding both sides, as tenants' indices are named after their store.
func (b *builder) chooseHiding(ctx context.Context) error {
	p := b.Plan
	hidden := func(index stored.Index) bool { return index.Settings.Text(stored.HiddenSetting) == "true" }
	long := func(name string) bool { return len(name) > longestHiddenName }
	if p.Tenants == nil && p.Selection == nil || p.Adopt || slices.ContainsFunc(slices.Collect(maps.Values(b.sources)), hidden) ||
		slices.ContainsFunc(slices.Concat(b.Indices, p.TargetNames(), []string{p.Backup}), long) {
		return nil
	}
	exposes, err := hidingExposes(ctx, b.to)
	if p.Hide = !exposes; exposes {
		b.note("The side that does not serve is not hidden from patterns, as this cluster's roles may restrict documents or fields, and a role's pattern does not restrict a hidden index.")
	} else if p.HidesSources() {
		b.note("The side that does not serve is hidden from patterns. A search of * or _all can miss the store for a moment at the cut-over; if a reader sends those, delete hide: true from the plan.")
	}
	return err
}

// hidingExposes is true of OpenSearch's security before 3.0, unless no role restricts anything.
func hidingExposes(ctx context.Context, client *cluster.Client) (bool, error) {
	if client.Info.Engine.Since(engine.OpenSearch, 3, 0) {
		return false, nil
	}
	security, err := client.Security(ctx)
	if err != nil {
		return false, err
	}
	roles, err := security.Roles(ctx)
	if err != nil || !roles.Plugin {
		return false, err
	}
	restricts := func(entry *jsontree.Node) bool {
		return entry.Get("dls").Text() != "" || entry.Get("fls").Len()+entry.Get("masked_fields").Len() > 0
	}
	for _, role := range roles.ByName.All() {
		if slices.ContainsFunc(role.Get("index_permissions").List(), restricts) {
			return true, nil
		}
	}
	return roles.Unread != nil, nil
}

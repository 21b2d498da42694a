package migrate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/swap"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// A swap takes one batch of the tenants' aliases, so that it is quick however many they are.
//
// More new names than that are *staged* before the block. Each leads to its target and to a *latch*, an empty
// index, and an alias with two indices takes no write. The swap deletes the latches, which opens all at once.
// More existing names than that *trail*: they follow the swap, and until then lead to blocked indices.

const (
	defaultAliasBatch = 1000
	batchesPerLatch   = 4 // each alias that an index gains costs as much as all that it has
)

func (m *Migration) aliasBatch() int { return cmp.Or(m.AliasBatch, defaultAliasBatch) }

// inBatches keeps each target's aliases together, as a request makes the cluster save all aliases of each index that it touches.
func (m *Migration) inBatches(derived plan.Derived) [][]string {
	byTarget := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(derived)) {
		target := m.Plan.Directory().Link(name, derived[name]).Index
		byTarget[target] = append(byTarget[target], name)
	}
	var names []string
	for _, target := range m.Plan.TargetNames() {
		names = append(names, byTarget[target]...)
	}
	return slices.Collect(slices.Chunk(names, m.aliasBatch()))
}

// latches lists those that may exist.
func (m *Migration) latches() (names []string) {
	for n := range m.record().Latches {
		names = append(names, fmt.Sprintf("%slatch.%s.%d", stored.HelperPrefix, m.journal.ID(), n))
	}
	return names
}

// missingAliases are those that the plan makes and that neither side has. A newcomer is known once a document
// of it has been read, so the list is whole after the full comparison and each later round.
func (e *ends) missingAliases() plan.Derived {
	router, byTenant := e.merge.Router.(*plan.TenantRouter)
	if !byTenant {
		return nil
	}
	missing, sources := plan.Derived{}, slices.Collect(maps.Values(e.Source.Indices))
	for name, id := range router.Made(router.Newcomers()...) {
		has := func(index stored.Index) bool { _, found := index.Aliases[name]; return found }
		if _, staged := e.derived[name]; !staged && !slices.ContainsFunc(sources, has) {
			missing[name] = id
		}
	}
	return missing
}

// stageAliases makes the new aliases ahead of the swap, if they are too many for it.
func (f *forward) stageAliases(ctx context.Context) error {
	m, missing := f.m, f.ends.missingAliases()
	router, byTenant := f.ends.merge.Router.(*plan.TenantRouter)
	if !byTenant {
		return nil
	}
	if err := router.CheckAliasOwners(f.Source.Indices, router.Newcomers()...); err != nil {
		return err
	}
	if m.record().Latches == 0 {
		if err := m.Plan.CheckAliasesVacant(ctx, m.To.Cluster, f.Source.Names()); err != nil {
			return err
		}
	}
	for _, latch := range m.latches() { // the last may have been recorded and not made
		if err := m.makeLatch(ctx, latch); err != nil {
			return err
		}
	}
	if len(missing) <= m.aliasBatch() {
		return nil
	}
	m.Pace.Note("Preparing %s. They take no writes until the swap.", words.Count(len(missing), "alias"))
	var latch string
	for n, names := range m.inBatches(missing) {
		if n%batchesPerLatch == 0 {
			if err := m.journal.Update(ctx, func(r *journal.Record) { r.Latches++ }); err != nil {
				return err
			}
			latch = m.latches()[m.record().Latches-1]
			if err := m.makeLatch(ctx, latch); err != nil {
				return err
			}
		}
		var change stored.AliasChange
		for _, name := range names {
			latched := stored.AliasLink{Index: latch, Name: name, Alias: stored.Alias{IsWriteIndex: new(false)}} // even once the target is gone
			change.Add = append(change.Add, m.Plan.Directory().Link(name, missing[name]), latched)
		}
		if err := f.grant.ChangeAliasesBeforeSwap(ctx, change); err != nil {
			return fmt.Errorf("cannot make the tenants' aliases: %w", err)
		}
		m.Pace.Advance("making aliases", int64(n*m.aliasBatch()+len(names)), int64(len(missing)))
	}
	return f.ends.readTarget(ctx)
}

func (m *Migration) makeLatch(ctx context.Context, name string) error {
	return m.To.Cluster.CreateIndex(ctx, name, stored.Settings{
		"index.hidden": jsontree.NewBool(true), "index.number_of_shards": jsontree.NewInt(1), "index.auto_expand_replicas": jsontree.NewString("0-5"),
	}, jsontree.NewObject().Set("enabled", jsontree.NewBool(false)))
}

// dropLatches comes after the targets are deleted, or it would open their aliases.
func (m *Migration) dropLatches(ctx context.Context) error {
	for _, latch := range m.latches() {
		if err := m.To.Cluster.DeleteIndex(ctx, latch); err != nil {
			return err
		}
	}
	return nil
}

// checkLatched refuses targets that have been given tenants' aliases by hand, since those take writes.
func checkLatched(record journal.Record, derived plan.Derived) error {
	if len(derived) == 0 || record.Latches > 0 || record.LastSwap != nil {
		return nil
	}
	return fmt.Errorf("the targets are behind the alias %s, so they may be serving, and esctl leaves their documents alone; if nothing uses that alias, remove it",
		words.List(slices.Sorted(maps.Keys(derived)), 3))
}

// takeDerivedAliases gives the swap the rest of the new aliases, and the first batch of those that move.
func (c *cutover) takeDerivedAliases() {
	e, s := c.forward.ends, c.swap
	if c.Plan.Tenants == nil {
		return
	}
	moving := c.Plan.DerivedOn(e.Source.Indices)
	first := slices.Sorted(maps.Keys(moving))
	if s.Trailing = len(first) > c.aliasBatch() && s.Backup == ""; s.Trailing { // a plain index takes its aliases with it
		first = first[:c.aliasBatch()]
	}
	s.Derived = c.derivedChange(moving, first, journal.CutOver, e.Source.Names(), nil)
	for name, id := range e.missingAliases() {
		s.Derived.Add = append(s.Derived.Add, c.Plan.Directory().Link(name, id))
	}
	s.Derived.DeleteIndices = c.latches()
}

// takeDerivedAliases gives the swap the first batch of the tenants' aliases. listed is the rest of its change.
func (r *rollback) takeDerivedAliases(listed stored.AliasChange) {
	moving := r.returning(r.ends.derived)
	for _, link := range listed.Remove {
		delete(moving, link.Name)
	}
	first := slices.Sorted(maps.Keys(moving))
	r.swap.Trailing = len(first) > r.aliasBatch() || r.whole != nil
	r.swap.Derived = r.derivedChange(moving, first[:min(len(first), r.aliasBatch())], journal.RolledBack, r.oldIndices(), listed.Add)
}

// withListedTenants adds to a rollback's change the aliases that look derived on the targets, but did not on the old indices.
func (r *rollback) withListedTenants(change stored.AliasChange) stored.AliasChange {
	for _, added := range r.cutover.Added {
		if id, derived := r.ends.derived[added.Name]; derived && !slices.Contains(r.Plan.LeaveAliases, added.Name) {
			change.Remove = append(change.Remove, r.Plan.Directory().Link(added.Name, id))
			change.Add = append(change.Add, oldLinks(r.record(), added.Name, r.into)...)
		}
	}
	return change
}

// recallTenants tells the router where the tenants' aliases wrote before the cut-over.
func (r *rollback) recallTenants() {
	if router, byTenant := r.ends.merge.Router.(*plan.TenantRouter); byTenant {
		links := slices.Clone(r.cutover.Removed)
		for i := range links {
			links[i].Index = cmp.Or(r.cutover.Backup, links[i].Index)
		}
		router.Recall(links)
	}
}

// returning picks out the derived aliases that a rollback moves. The pools' own have no meaning on the old indices,
// and without them a writer would make an index of that name. So they stay on the blocked targets.
func (m *Migration) returning(derived plan.Derived) plan.Derived {
	moving := maps.Clone(derived)
	maps.DeleteFunc(moving, func(name, id string) bool { return id == "" || slices.Contains(m.Plan.LeaveAliases, name) })
	return moving
}

// closeDerivedAliases removes what a rollback has left on the targets, before they take writes again.
func (f *forward) closeDerivedAliases(ctx context.Context, derived plan.Derived) error {
	var change stored.AliasChange
	for name, id := range derived {
		change.Discard = append(change.Discard, f.m.Plan.Directory().Link(name, id))
	}
	if change.Discard == nil {
		return nil
	}
	return f.grant.ChangeAliasesBeforeSwap(ctx, change)
}

// derivedChange moves some of the aliases to the side that serves in a phase. On the old indices they write
// where the plan's alias does among links. It can be repeated.
func (m *Migration) derivedChange(derived plan.Derived, names []string, phase journal.Phase, old []string, links []stored.AliasLink) (change stored.AliasChange) {
	var into string
	for _, link := range links {
		if link.Name == m.Plan.Alias && link.Writes() {
			into = link.Index
		}
	}
	d := m.Plan.Directory()
	for _, name := range names {
		change.Discard = append(change.Discard, d.OldLinks(name, derived[name], old, into)...)
		change.Add = append(change.Add, d.Link(name, derived[name]))
	}
	if phase != journal.CutOver {
		change.Discard, change.Add = change.Add, change.Discard
	}
	return change
}

// reviveAliases gives the old indices the aliases that were deleted with the targets.
func (m *Migration) reviveAliases(ctx context.Context, g *swap.Grant, links []stored.AliasLink) error {
	if m.Plan.Tenants == nil {
		return nil
	}
	known, err := m.knownAliases(ctx)
	if err != nil {
		return err
	}
	made := m.returning(known)
	for _, link := range links {
		delete(made, link.Name)
	}
	for _, names := range m.inBatches(made) {
		if err := g.ChangeAliases(ctx, stored.AliasChange{Add: m.derivedChange(made, names, journal.RolledBack, m.oldIndices(), links).Add}); err != nil {
			return err
		}
	}
	return nil
}

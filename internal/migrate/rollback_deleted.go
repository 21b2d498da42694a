package migrate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/verify"
	"esctl/internal/reshape"
	"esctl/internal/scan"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// If some targets of a split were deleted, a rollback carries back the writes to the others. The old indices keep
// the *orphans*, the documents that went to the deleted ones, as they were at the cut-over.

// deletedTargets lists those that are gone while others are left.
func (m *Migration) deletedTargets(ctx context.Context) ([]string, error) {
	if len(m.Plan.Targets) < 2 {
		return nil, nil
	}
	s, err := m.readSuccessor(ctx)
	if err != nil || !s.exists {
		return nil, err
	}
	return s.deleted, nil
}

// checkNoneLost refuses to leave targets of which only some are gone, unless the user has named those.
func (m *Migration) checkNoneLost(ctx context.Context, named ...string) error {
	deleted, err := m.deletedTargets(ctx)
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(named, func(name string) bool { return !slices.Contains(deleted, name) }); at >= 0 {
		return fmt.Errorf("--restore-deleted names %s, which is not a target of a split that has been deleted since the cut-over", named[at])
	}
	if !slices.ContainsFunc(deleted, func(name string) bool { return !slices.Contains(named, name) }) {
		return nil
	}
	return fmt.Errorf("%s has been deleted since the cut-over while other targets serve; the old indices still hold its documents as they were then\n"+
		"To serve those again, and keep every write to the other targets, run esctl migrate rollback with --restore-deleted %s\n"+
		"To do without them, delete %s yourself, and end the migration with esctl migrate cleanup",
		words.FirstOf(deleted[0], len(deleted)), strings.Join(deleted, ","), words.List(m.oldIndices(), 3))
}

// without is the migration as it is seen by a rollback that restores deleted targets.
func (m *Migration) without(deleted []string) *Migration {
	if deleted == nil {
		return m
	}
	rest := *m
	rest.whole, rest.Plan = m, m.Plan.Without(deleted)
	rest.target = &target{m.Env, rest.Plan, m.journal}
	return &rest
}

// orphanage is the old indices' cluster. Its look-ups leave out the orphans, so none is taken for deleted.
type orphanage struct {
	verify.Cluster
	router  reshape.Router
	deleted []string

	count  atomic.Int64
	passed map[string]bool // the ids that the last look-up left out
}

func (o *orphanage) holds(doc stored.Doc) bool {
	home, err := o.router.Place(doc)
	return err == nil && slices.Contains(o.deleted, home.Index)
}

func (o *orphanage) DocsByID(ctx context.Context, indices, ids []string, window int) ([]stored.Doc, error) {
	docs, err := o.Cluster.DocsByID(ctx, indices, ids, window)
	o.passed = map[string]bool{}
	return slices.DeleteFunc(docs, func(doc stored.Doc) bool {
		orphan := o.holds(doc)
		o.passed[doc.ID] = o.passed[doc.ID] || orphan
		return orphan
	}), err
}

// tally counts the orphans as the old indices are surveyed.
func (o *orphanage) tally(page scan.Page) error {
	for _, doc := range page.Docs {
		if o.holds(doc) {
			o.count.Add(1)
		}
	}
	return nil
}

// shelterOrphans also refuses a name of theirs that a writer has since given to a new index.
func (r *rollback) shelterOrphans(ctx context.Context) error {
	r.orphans = &orphanage{Cluster: r.ends.Source.Cluster, router: r.ends.merge.Router, deleted: r.options.RestoreDeleted}
	if r.whole == nil {
		return nil
	}
	r.ends.Source.Cluster = r.orphans
	orphaned, err := r.whole.orphanedAliases(ctx)
	if err != nil {
		return err
	}
	named, err := r.To.Cluster.Aliases(ctx, r.Plan.Directory().AliasPattern())
	for index := range named {
		if orphaned[index] != "" {
			return fmt.Errorf("a writer has made an index under the name of the deleted alias %s; move what you need from it, delete it, and roll back again", index)
		}
	}
	return err
}

// threatensOrphan reports whether a document that is new in its place has an orphan's id, and so might overwrite that.
func (r *rollback) threatensOrphan(p verify.Pair) bool {
	return r.orphans.passed[p.ID] && slices.ContainsFunc(r.back.Judge(p).Missing, func(c verify.Copy) bool {
		return !slices.ContainsFunc(p.Held, func(held stored.Doc) bool { return held.Index == c.Target && held.Routing == c.Routing })
	})
}

// withOrphansAliases adds to a rollback's change the aliases that went with the deleted targets, other than the
// known derived ones. Those may be many, and trail.
func (r *rollback) withOrphansAliases(change stored.AliasChange) stored.AliasChange {
	if r.whole == nil {
		return change
	}
	isNew := func(name string) bool {
		return !slices.ContainsFunc(change.Add, func(link stored.AliasLink) bool { return link.Name == name })
	}
	for _, added := range r.cutover.Added {
		if slices.Contains(r.orphans.deleted, added.Index) && isNew(added.Name) {
			change.Add = append(change.Add, oldLinks(r.record(), added.Name, r.into)...)
		}
	}
	router := r.ends.merge.Router.(*plan.TenantRouter)
	for name, id := range router.Named(router.Newcomers()) {
		if slices.Contains(r.orphans.deleted, router.Link(name, id).Index) && isNew(name) {
			change.Add = append(change.Add, router.OldLinks(name, id, r.oldIndices(), r.into)...)
		}
	}
	return change
}

// orphanedAliases are the known ones of deleted targets, and that the old indices have not been given again.
func (m *Migration) orphanedAliases(ctx context.Context) (plan.Derived, error) {
	deleted, err := m.deletedTargets(ctx)
	if err != nil || deleted == nil {
		return nil, err
	}
	orphaned, err := m.knownAliases(ctx)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(orphaned, func(name, id string) bool { return !slices.Contains(deleted, m.Plan.Directory().Link(name, id).Index) })
	old, err := m.From.Cluster.Aliases(ctx, m.oldIndices()...)
	for _, aliases := range old {
		for name := range aliases {
			delete(orphaned, name)
		}
	}
	return orphaned, err
}

package migrate

import (
	"context"
	"errors"
	"fmt"

	"esctl/internal/cluster"
	"esctl/internal/migrate/access"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/swap"
	"esctl/internal/words"
)

// checkCluster checks all that can be known before anything is written, and counts the source's documents.
func (r *run) checkCluster(ctx context.Context) (docs int64, err error) {
	e := r.ends
	if err := e.readSources(ctx); err != nil {
		return 0, err
	}
	if _, err := r.Plan.CheckAliases(ctx, r.catalogs(), e.Source.Indices); err != nil {
		return 0, err
	}
	if err := r.Plan.CheckVacant(ctx, r.To.Cluster); err != nil {
		return 0, err
	}
	if err := r.Plan.CheckAliasesVacant(ctx, r.To.Cluster, e.Source.Names()); err != nil {
		return 0, err
	}
	if err := e.judge(ctx, behaviour.Planning); err != nil {
		return 0, err
	}
	points, err := r.From.Cluster.SizedCheckpoints(ctx, e.Source.Shards())
	if err != nil {
		return 0, fmt.Errorf("the source is not healthy: %w", err)
	}
	var bytes int64
	for _, point := range points {
		bytes += point.Bytes
	}
	if bytes, err = e.share(ctx, bytes); err != nil {
		return 0, err
	}
	if r.Plan.Adopt {
		held, err := r.target.checkAdoptable(ctx, e)
		if bytes = max(0, bytes-held); err != nil {
			return 0, err
		}
	} else if err := r.target.permitMould(ctx, e); err != nil {
		return 0, err
	}
	disks, err := r.To.Cluster.DiskUses(ctx)
	if err != nil {
		return 0, fmt.Errorf("cannot check the disks: %w", err)
	}
	allowed := cluster.DisksFor(disks, r.Plan.Target.FlatSettings())
	if len(allowed) == 0 && len(disks) > 0 {
		return 0, fmt.Errorf("the target's tier and allocation filters allow none of the %s; change index.routing.allocation in the plan",
			words.Count(len(disks), "data node"))
	}
	if err := checkRoom(allowed, bytes, r.Plan.Shards(), r.Plan.Target.Replicas); err != nil {
		return 0, err
	}
	if err := e.Source.CheckSeen(ctx); err != nil {
		return 0, err
	}
	return e.Source.Count(ctx)
}

// enterPreflight records what the migration is, before anything is made.
func (r *run) enterPreflight(ctx context.Context, changes ...func(*journal.Record)) error {
	p := r.Plan
	return r.journal.Advance(ctx, journal.Preflight, append(changes, func(record *journal.Record) {
		if p.Period != nil {
			record.Version = journal.VersionOfPeriods
		}
		record.Source, record.Alias, record.PlanDigest, record.Adopted = p.Source, p.Alias, p.Digest(), p.Adopt
		if p.Selection != nil {
			record.Version, record.Where, record.Store = journal.VersionOfPools, p.Where(), p.StoreAliases()
		}
		record.Signature, record.Total = r.target.signaturePrefix()+journal.NewToken(), r.total
		unmade := map[string]string{}
		for _, name := range p.TargetNames() {
			unmade[name] = ""
		}
		record.SetTargets(unmade)
	})...)
}

// preflight makes the target and tries a sample in it. If that fails for good, it leaves nothing behind.
func (r *run) preflight(ctx context.Context, g *swap.Grant) (*forward, error) {
	p, fresh := r.Plan, r.record().Phase == journal.Planned
	if fresh {
		if err := r.enterPreflight(ctx); err != nil {
			return nil, err
		}
	}
	f, err := r.tryTarget(ctx, g, fresh && !p.Adopt)
	if err == nil {
		err = r.ends.probe(ctx)
	}
	if err == nil {
		err = r.journal.Advance(ctx, journal.Copying)
	}
	if err == nil {
		return f, nil
	}
	if f != nil {
		f.Close()
	}
	if ctx.Err() != nil || cluster.IsTransient(err) {
		return nil, err
	}
	_, failed := r.tearDown(ctx, g)
	r.discarded = failed == nil
	return nil, errors.Join(err, failed)
}

func (r *run) makeTarget(ctx context.Context, g *swap.Grant) error {
	e := r.ends
	if r.Plan.Across() {
		if err := r.journal.CreateAnnex(ctx, r.To.Cluster, r.From.Info.Identity()); err != nil {
			return err
		}
	}
	if e.Source.Indices == nil { // this run takes up another's preflight
		if err := e.readSources(ctx); err != nil {
			return err
		}
		if err := e.survey(ctx, behaviour.Planning); err != nil {
			return err
		}
	}
	intent, err := e.intended()
	switch {
	case err != nil || r.record().Resize == journal.Resized:
		return err
	case r.record().Adopted:
		return r.target.adopt(ctx, g.OnTarget(), intent)
	}
	return r.target.create(ctx, intent, e.around)
}

// tryTarget samples only a target that is known to be empty.
func (r *run) tryTarget(ctx context.Context, g *swap.Grant, empty bool) (*forward, error) {
	if err := r.makeTarget(ctx, g); err != nil {
		return nil, err
	}
	// Not every cluster can say what a user will see of an index that does not exist yet.
	if err := r.permit(ctx, access.Created); err != nil {
		return nil, err
	}
	f, err := r.openForward(ctx, g, r.ends)
	if err != nil || !empty {
		return f, err
	}
	if err := f.Own(f.cache); err != nil {
		return f, err
	}
	tried, err := f.Sample(ctx)
	if refused := f.Rejections(); err == nil && len(refused) > 1 && 2*len(refused) > tried {
		err = fmt.Errorf("the target refuses %d of %d sample documents; change the plan. The first is %q: %s",
			len(refused), tried, refused[0].ID, refused[0].Reason)
	}
	return f, err
}

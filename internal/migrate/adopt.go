package migrate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/swap"
	"esctl/internal/migrate/verify"
	"esctl/internal/parallel"
	"esctl/internal/reshape"
	"esctl/internal/scan"
	"esctl/internal/stored"
)

// checkAdoptable refuses an existing target that something uses, or that is no copy of the source. It
// returns the index's size.
func (t *target) checkAdoptable(ctx context.Context, e *ends) (bytes int64, err error) {
	const quiet = time.Second
	adoptee, err := t.plan.Adoptee(ctx, t.To.Cluster)
	if err != nil {
		return 0, err
	}
	if err := plan.CheckTarget(adoptee, t.To.Info.Engine); err != nil {
		return 0, err
	}
	e.Target.Define(map[string]stored.Index{adoptee.Name: adoptee}, t.Pace)
	both := maps.Clone(e.Source.Indices)
	both[KeyOf(t.plan).String()] = adoptee // which may have the name of a source
	if err := reshape.CheckAnalysis(both); err != nil {
		return 0, err
	}
	before, err := t.To.Cluster.SizedCheckpoints(ctx, e.Target.Shards())
	if err != nil {
		return 0, err
	}
	if err := parallel.Sleep(ctx, quiet); err != nil {
		return 0, err
	}
	after, err := t.To.Cluster.SizedCheckpoints(ctx, e.Target.Shards())
	if err != nil {
		return 0, err
	}
	for shard, point := range after {
		if point.Written != before[shard].Written || point.Reads != before[shard].Reads {
			return 0, fmt.Errorf("%s is being searched or written to, so it is in use and cannot be adopted", adoptee.Name)
		}
		bytes += point.Bytes
	}
	return bytes, checkKinship(ctx, e)
}

// checkKinship keeps a mistyped name from emptying an unrelated index, and two swapped names from
// turning the clock back on a live one. It looks at the documents that each side took last.
func checkKinship(ctx context.Context, e *ends) error {
	held, err := latestIDs(ctx, e.Target)
	if err != nil {
		return err
	}
	wanted, err := latestIDs(ctx, e.Source)
	if err != nil {
		return err
	}
	var sampled, shared, ahead, behind int
	err = e.LookUp(ctx, slices.Compact(slices.Sorted(slices.Values(slices.Concat(held, wanted)))), func(pairs []verify.Pair) error {
		for _, p := range pairs {
			if slices.Contains(held, p.ID) {
				sampled, shared = sampled+1, shared+min(len(p.Sources), 1)
			}
			switch {
			case len(p.Sources) == 0:
			case len(p.Held) == 0 || p.Held[0].Version < p.Sources[0].Version:
				behind++
			case p.Held[0].Version > p.Sources[0].Version:
				ahead++
			}
		}
		return nil
	})
	switch name, source := e.target().Name, e.m.Plan.Source; {
	case err == nil && 2*shared < sampled:
		return fmt.Errorf("%s does not look like a copy of %s, which has only %d of its %d latest ids; adopting it would delete the others", name, source, shared, sampled)
	case err == nil && ahead > behind:
		return fmt.Errorf("%s looks newer than %s: it has later versions of %d sampled documents, which adopting it would overwrite; are the two names swapped?", name, source, ahead)
	}
	return err
}

func latestIDs(ctx context.Context, side *verify.Side) (ids []string, err error) {
	const sample = 1000 // operations
	ranges, err := side.Since(ctx, nil)
	if err != nil {
		return nil, err
	}
	for i, whole := range ranges {
		ranges[i].From = max(0, whole.To-int64(sample/len(ranges))-1)
	}
	var mu sync.Mutex
	err = side.Read(ctx, ranges, false, func(page scan.Page) error {
		mu.Lock()
		defer mu.Unlock()
		for _, doc := range page.Docs {
			ids = append(ids, doc.ID)
		}
		return nil
	})
	return ids, err
}

// adopt gives the existing target the plan's mapping, which the server refuses if it conflicts,
// and readies it for loading. It keeps its replicas.
func (t *target) adopt(ctx context.Context, g *swap.Grant, intent *behaviour.Intent) error {
	adoptee, err := t.plan.Adoptee(ctx, t.To.Cluster)
	if err != nil {
		return err
	}
	name := adoptee.Name
	if err := t.journal.Update(ctx, func(r *journal.Record) { r.TargetUUID = adoptee.UUID() }); err != nil {
		return err
	}
	// A snapshot may have kept the handles of a process that was writing to the index.
	aliases, err := t.To.Cluster.Aliases(ctx, name)
	var stale stored.AliasChange
	for alias := range aliases[name] {
		if stored.IsHelper(alias) {
			stale.Discard = append(stale.Discard, stored.AliasLink{Index: name, Name: alias})
		}
	}
	if err == nil {
		err = g.ChangeAliases(ctx, stale)
	}
	if err == nil {
		err = g.Open(ctx, name)
	}
	if err != nil {
		return err
	}
	if err := g.PutMapping(ctx, name, t.signedMapping(intent)); err != nil {
		return fmt.Errorf("%s cannot be adopted, as its mapping is not the plan's: %w", name, err)
	}
	return g.PutSettings(ctx, stored.Settings{durabilitySetting: jsontree.NewString("request")}, name)
}

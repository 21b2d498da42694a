package migrate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/pace"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/swap"
	"esctl/internal/migrate/verify"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

// checkAdoptable refuses an existing target that something uses, or that is no copy of the source. It
// returns the index's size.
func (t *target) checkAdoptable(ctx context.Context, e *ends) (bytes int64, err error) {
	const quiet = time.Second
	adoptee, err := t.plan.Adoptee(ctx, t.Cluster)
	if err != nil {
		return 0, err
	}
	if err := plan.CheckTarget(adoptee, t.Info.Engine); err != nil {
		return 0, err
	}
	e.Target.Define(map[string]stored.Index{adoptee.Name: adoptee}, t.Pace)
	both := maps.Clone(e.Source.Indices)
	maps.Copy(both, e.Target.Indices)
	if err := reshape.CheckAnalysis(both); err != nil {
		return 0, err
	}
	before, err := t.Cluster.SizedCheckpoints(ctx, e.Target.Shards())
	if err != nil {
		return 0, err
	}
	if err := pace.Sleep(ctx, quiet); err != nil {
		return 0, err
	}
	written, err := e.Target.Since(ctx, nil)
	if err != nil {
		return 0, err
	}
	var sample []string
	for _, whole := range written {
		if whole.To != before[whole.Shard].Written {
			return 0, fmt.Errorf("%s is taking writes, so it is serving someone and cannot be adopted", adoptee.Name)
		}
		hits, err := e.Target.DocsBySeqNo(ctx, whole.Shard, whole.Span, min(20, e.Target.Pages.MaxDocs), false)
		if err != nil {
			return 0, err
		}
		for _, doc := range hits.Docs {
			sample = append(sample, doc.ID)
		}
		bytes += before[whole.Shard].Bytes
	}
	return bytes, checkKinship(ctx, e, sample)
}

// checkKinship keeps a mistyped name from emptying an unrelated index.
func checkKinship(ctx context.Context, e *ends, sample []string) error {
	shared := 0
	err := e.LookUp(ctx, sample, func(pairs []verify.Pair) error {
		shared += len(slices.DeleteFunc(pairs, func(p verify.Pair) bool { return len(p.Sources) == 0 }))
		return nil
	})
	if err == nil && 2*shared < len(sample) {
		return fmt.Errorf("%s does not look like a copy of %s, which has only %d of %d ids sampled from it; adopting it would delete the others",
			e.target().Name, e.m.Plan.Source, shared, len(sample))
	}
	return err
}

// adopt gives the existing target the plan's mapping, which the server refuses if it conflicts,
// and readies it for loading. It keeps its replicas.
func (t *target) adopt(ctx context.Context, g *swap.Grant) error {
	adoptee, err := t.plan.Adoptee(ctx, t.Cluster)
	if err != nil {
		return err
	}
	name := adoptee.Name
	if err := t.journal.Update(ctx, func(r *journal.Record) { r.TargetUUID = adoptee.UUID() }); err != nil {
		return err
	}
	// A snapshot may have kept the handles of a process that was writing to the index.
	aliases, err := t.Cluster.Aliases(ctx, name)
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
	if err := g.PutMapping(ctx, name, t.signedMapping()); err != nil {
		return fmt.Errorf("%s cannot be adopted, as its mapping is not the plan's: %w", name, err)
	}
	return g.PutSettings(ctx, stored.Settings{
		finalPipelineSetting: jsontree.NewString(noPipeline), stored.WriteBlockSetting: nil, durabilitySetting: jsontree.NewString("request"),
	}, name)
}

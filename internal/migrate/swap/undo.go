package swap

import (
	"context"
	"maps"
	"slices"

	"esctl/internal/migrate/journal"
	"esctl/internal/stored"
)

// Restoring lists the steps that give indices the value of a setting that they have now.
func Restoring(setting string, indices ...stored.Index) (steps []journal.Step) {
	byValue := map[string][]string{}
	for _, index := range indices {
		value := index.Settings.Text(setting)
		byValue[value] = append(byValue[value], index.Name)
	}
	for _, value := range slices.Sorted(maps.Keys(byValue)) {
		steps = append(steps, journal.Step{Indices: byValue[value], Setting: setting, Value: value})
	}
	return steps
}

// Change takes steps that stand only if a swap lands. Otherwise undo is applied when the lease ends.
func (g *Grant) Change(ctx context.Context, undo []journal.Step, steps ...journal.Step) error {
	if err := g.journal.Update(ctx, func(r *journal.Record) { r.Undo = slices.Concat(g.own(undo), r.Undo) }); err != nil {
		return err
	}
	return g.apply(ctx, g.own(steps))
}

// WithSetting gives an index's setting another value while do runs.
func (g *Grant) WithSetting(ctx context.Context, index stored.Index, setting, value string, do func() error) error {
	undo := g.own(Restoring(setting, index))
	if err := g.Change(ctx, undo, journal.Step{Indices: []string{index.Name}, Setting: setting, Value: value}); err != nil {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	if err := g.apply(ctx, undo); err != nil {
		return err
	}
	return g.journal.Update(ctx, func(r *journal.Record) { r.Undo = r.Undo[len(undo):] })
}

// Undo applies the undo log, on those of its indices that still exist, and empties it.
func (g *Grant) Undo(ctx context.Context) error {
	for _, site := range g.sites() {
		if err := site.undo(ctx); err != nil {
			return err
		}
	}
	return nil
}

// undo is Undo on one cluster.
func (g *Grant) undo(ctx context.Context) error {
	record := g.journal.Record()
	names := g.indices()
	names = names[:min(1, len(names))] // first, so that it is the anchor
	for _, step := range record.Undo {
		if g.owns(step) {
			names = append(names, step.Indices...)
		}
	}
	names, err := g.existing(ctx, names)
	if err != nil {
		return err
	}
	if err := g.Open(ctx, names...); err != nil {
		return err
	}
	if err := g.apply(ctx, record.Undo); err != nil {
		return err
	}
	return g.journal.Update(ctx, func(r *journal.Record) {
		if r.Undo = slices.DeleteFunc(slices.Clone(r.Undo), g.owns); len(r.Undo) == 0 {
			r.Undo = nil
		}
	})
}

// apply takes the steps for its cluster, on the indices that the grant has handles on. Blocks are lifted first, so that no
// other step's failure can keep writers out.
func (g *Grant) apply(ctx context.Context, steps []journal.Step) error {
	for _, unblocks := range []bool{true, false} {
		for _, step := range steps {
			if step.Unblocks() != unblocks || !g.owns(step) {
				continue
			}
			if err := g.take(ctx, step); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *Grant) take(ctx context.Context, step journal.Step) error {
	indices := slices.DeleteFunc(slices.Clone(step.Indices), func(index string) bool { return g.handles[index].Alias == "" })
	if step.Unblocks() {
		return g.cluster.UnblockWrites(ctx, stored.SettingValue(step.Value), g.handlesOf(indices)...)
	}
	if step.Setting == dropStandIns {
		return g.removeStandIns(ctx, indices)
	}
	if step.Setting == stored.ISMPolicySetting {
		return g.cluster.SetISMPolicy(ctx, step.Value, g.aliasesOf(indices)...)
	}
	return g.PutSettings(ctx, stored.Settings{step.Setting: stored.SettingValue(step.Value)}, indices...)
}

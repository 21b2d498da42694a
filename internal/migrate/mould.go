package migrate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/access"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/stored"
)

// mould names an empty, hidden index that no template matches. Templates do not apply to a clone, so a target
// that is cloned from it gets none of their settings, fields or aliases.
func (t *target) mould() string { return stored.HelperPrefix + "mould." + t.journal.ID() }

// moulded lists the targets that need one.
func (t *target) moulded(intent *behaviour.Intent, around behaviour.Surroundings) []string {
	return slices.DeleteFunc(t.plan.TargetNames(), func(name string) bool { return len(intent.Meddling(around.Templates[name])) == 0 })
}

// permitMould establishes the rights that only such a target takes.
func (t *target) permitMould(ctx context.Context, e *ends) error {
	intent, err := e.intended()
	if err != nil {
		return err
	}
	for _, name := range t.moulded(intent, e.around) {
		if err := t.To.Permit(ctx, access.ForMould(name)); err != nil {
			return fmt.Errorf("an index template matches %s, so esctl must clone it from an empty index to keep the template out; choose another name, or grant the rights for that: %w", name, err)
		}
	}
	return nil
}

func (t *target) createFromMould(ctx context.Context, name string, d behaviour.Definition) error {
	const hidden, tiers = "index.hidden", "index.routing.allocation.include._tier_preference"
	inMould := maps.Clone(d.Settings)
	inMould[hidden], inMould[stored.WriteBlockSetting] = jsontree.NewBool(true), jsontree.NewBool(true)
	if err := t.To.Cluster.CreateIndex(ctx, t.mould(), inMould, d.Mappings); err != nil {
		return err
	}
	restated := stored.Settings{hidden: d.Settings[hidden], stored.WriteBlockSetting: nil}
	for _, setting := range []string{replicasSetting, "index.auto_expand_replicas", "index.replication.type", tiers} { // which a clone does not inherit
		if value := d.Settings[setting]; value != nil {
			restated[setting] = value
		}
	}
	if err := t.To.Cluster.CloneIndex(ctx, t.mould(), name, restated); err != nil {
		return err
	}
	if _, err := t.To.Cluster.CountDocs(ctx, name); err != nil { // which waits for every shard
		return err
	}
	return t.To.Cluster.DeleteIndex(ctx, t.mould())
}

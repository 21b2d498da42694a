package migrate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/swap"
	"esctl/internal/stored"
	"esctl/internal/words"
)

const (
	replicasSetting   = "index.number_of_replicas"
	durabilitySetting = "index.translog.durability"
	// finalPipelineSetting is the one pipeline that a write cannot skip, so it is set only at the swap.
	finalPipelineSetting = "index.final_pipeline"
	noPipeline           = "_none"
)

// loadingSettings make the copy fast. The translog stays durable: an acknowledged write must survive a crash.
func loadingSettings() stored.Settings {
	return stored.Settings{
		replicasSetting:              jsontree.NewInt(0),
		"index.auto_expand_replicas": jsontree.NewString("false"),
		"index.refresh_interval":     jsontree.NewString("-1"),
		durabilitySetting:            jsontree.NewString("request"),
	}
}

// signaturePrefix ties a signature to the plan, for when the journal is gone.
func (m *Migration) signaturePrefix() string { return m.Plan.Digest()[:16] + "-" }

func signatureOf(index stored.Index) string { return index.Mappings.Get("_meta", plan.OwnerKey).Text() }

func (m *Migration) signedMapping() *jsontree.Node {
	mappings := m.Plan.Target.Mappings.Clone()
	mappings.Ensure("_meta").Set(plan.OwnerKey, jsontree.NewString(m.record().Signature))
	return mappings
}

func (m *Migration) createTarget(ctx context.Context) error {
	target := m.Plan.Target
	settings := target.FlatSettings()
	if settings["index.default_pipeline"] == nil {
		settings["index.default_pipeline"] = jsontree.NewString(noPipeline) // or a template could add one
	}
	settings[finalPipelineSetting] = jsontree.NewString(noPipeline)
	settings["index.number_of_shards"] = jsontree.NewInt(int64(target.Shards))
	maps.Copy(settings, loadingSettings())
	maps.Copy(settings, plan.KeepWhole(settings, target.Mappings, m.Info.Engine))

	err := m.Cluster.CreateIndex(ctx, target.Index, settings, m.signedMapping())
	if err != nil && strings.Contains(err.Error(), "awareness attributes") { // the cluster wants a copy in every zone
		settings[replicasSetting] = jsontree.NewInt(int64(target.Replicas))
		err = m.Cluster.CreateIndex(ctx, target.Index, settings, m.signedMapping())
	}
	if err != nil {
		return fmt.Errorf("cannot create the target: %w", err)
	}
	created, err := m.ownTarget(ctx)
	if err != nil {
		return err
	}
	// A template may have added what no source is allowed either.
	if err := plan.CheckTarget(created, m.Info.Engine); err != nil {
		return fmt.Errorf("the target cannot be verified, because of the plan or an index template: %w", err)
	}
	m.journal.Note(func(r *journal.Record) { r.TargetUUID = created.UUID() })
	return nil
}

func (m *Migration) owns(index *stored.Index) bool {
	record := m.record()
	if index == nil || record.Signature == "" {
		return false
	}
	if record.TargetUUID != "" {
		return index.UUID() == record.TargetUUID
	}
	return signatureOf(*index) == record.Signature
}

// ownTarget reads the target, which must be the very index that this migration made or adopted.
func (m *Migration) ownTarget(ctx context.Context) (stored.Index, error) {
	name := m.Plan.Target.Index
	index, err := m.Cluster.LookUp(ctx, name)
	switch {
	case err != nil:
		return stored.Index{}, err
	case index == nil:
		return stored.Index{}, fmt.Errorf("the target %s was deleted; abort the migration and run it again", name)
	case !m.owns(index):
		return stored.Index{}, fmt.Errorf("%s is not the index that this migration made: that was deleted, and this one was made or restored in its place; "+
			"abort the migration, then free the name or plan with --adopt", name)
	}
	return *index, nil
}

// serves reports whether the target has one of the aliases that a cut-over gives it.
func (m *Migration) serves(target stored.Index) bool {
	has := func(alias string) bool { _, found := target.Aliases[alias]; return found }
	return has(m.Plan.Alias) || slices.ContainsFunc(m.Plan.Fields.Aliases, has)
}

func (m *Migration) servingError() error {
	return fmt.Errorf("%s is serving: it is behind %s or another of the source's aliases, though no cut-over of this plan is on record, so esctl leaves it alone",
		m.Plan.Target.Index, m.Plan.Alias)
}

// finalPipelineStep sets the target's final pipeline, if the plan gives it one.
func (m *Migration) finalPipelineStep(value string) []journal.Step {
	if planned := m.finalPipeline(); planned == "" || planned == noPipeline {
		return nil
	}
	return []journal.Step{{Indices: []string{m.Plan.Target.Index}, Setting: finalPipelineSetting, Value: value}}
}

func (m *Migration) finalPipeline() string {
	return m.Plan.Target.FlatSettings().Text(finalPipelineSetting)
}

// finishLoading gives the target its planned settings, and reports whether all its replicas are in place.
func (m *Migration) finishLoading(ctx context.Context, g *swap.Grant) (replicated bool, err error) {
	name, planned := m.Plan.Target.Index, m.Plan.Target.FlatSettings()
	settings := loadingSettings()
	for setting := range settings {
		settings[setting] = planned[setting]
	}
	settings[replicasSetting] = jsontree.NewInt(int64(m.Plan.Target.Replicas))
	if err := m.Cluster.Refresh(ctx, name); err != nil {
		return false, err
	}
	if err := g.PutSettings(ctx, settings, name); err != nil {
		return false, err
	}
	const idleChecks = 3 // with nothing on its way, a replica that is unassigned will stay so
	for checks, idle := 0, 0; idle < idleChecks; checks++ {
		health, err := m.Cluster.AwaitHealth(ctx, name, "green", time.Second)
		if err != nil || health.Status == "green" {
			return err == nil, err
		}
		if idle++; health.Initializing > 0 || health.Delayed > 0 {
			idle = 0
		}
		if checks == idleChecks {
			m.Pace.Note("Waiting for %s of %s.", words.Count(health.Initializing+health.Unassigned, "replica"), name)
		}
	}
	return false, nil
}

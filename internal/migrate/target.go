package migrate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/swap"
	"esctl/internal/stored"
	"esctl/internal/words"
)

const (
	replicasSetting      = "index.number_of_replicas"
	durabilitySetting    = "index.translog.durability"
	finalPipelineSetting = "index.final_pipeline"
	noPipeline           = "_none"
)

// target is the index that a plan fills: how it is made, recognised, and readied to serve.
type target struct {
	Env
	plan    *plan.Plan
	journal *journal.Journal
}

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
func (t *target) signaturePrefix() string { return t.plan.Digest()[:16] + "-" }

// signed reports whether a migration by this plan has made or adopted the index.
func (t *target) signed(index stored.Index) bool {
	return strings.HasPrefix(signatureOf(index), t.signaturePrefix())
}

func signatureOf(index stored.Index) string {
	return index.Mappings.Get("_meta", behaviour.OwnerKey).Text()
}

func (t *target) signedMapping(intent *behaviour.Intent) *jsontree.Node {
	mappings := intent.Loading.Mappings.Clone()
	mappings.Ensure("_meta").Set(behaviour.OwnerKey, jsontree.NewString(t.journal.Record().Signature))
	return mappings
}

func (t *target) create(ctx context.Context, intent *behaviour.Intent, around behaviour.Surroundings) error {
	planned := t.plan.Target
	d := behaviour.Definition{Settings: maps.Clone(intent.Loading.Settings), Mappings: t.signedMapping(intent)}
	d.Settings["index.number_of_shards"] = jsontree.NewInt(int64(planned.Shards))
	maps.Copy(d.Settings, loadingSettings())
	maps.Copy(d.Settings, around.Unmanaged())
	maps.Copy(d.Settings, plan.KeepWhole(d.Settings, d.Mappings, t.To.Info.Engine))
	build := func() error {
		if t.needsMould(intent, around) {
			return t.createFromMould(ctx, d)
		}
		return t.To.Cluster.CreateIndex(ctx, planned.Index, d.Settings, d.Mappings)
	}

	err := build()
	if err != nil && strings.Contains(err.Error(), "awareness attributes") { // the cluster wants a copy in every zone
		d.Settings[replicasSetting] = jsontree.NewInt(int64(planned.Replicas))
		err = build()
	}
	if err != nil {
		return fmt.Errorf("cannot create the target: %w", err)
	}
	created, err := t.read(ctx)
	if err != nil {
		return err
	}
	// A template may have added what no source is allowed either.
	if err := plan.CheckTarget(created, t.To.Info.Engine); err != nil {
		return fmt.Errorf("the target cannot be verified, because of the plan or an index template: %w", err)
	}
	t.journal.Note(func(r *journal.Record) { r.TargetUUID = created.UUID() })
	return nil
}

func (t *target) owns(index *stored.Index) bool {
	record := t.journal.Record()
	if index == nil || record.Signature == "" {
		return false
	}
	if record.TargetUUID != "" {
		return index.UUID() == record.TargetUUID
	}
	return signatureOf(*index) == record.Signature
}

// read reads the target, which must be the very index that this migration made or adopted.
func (t *target) read(ctx context.Context) (stored.Index, error) {
	name := t.plan.Target.Index
	index, err := t.To.Cluster.LookUp(ctx, name)
	switch {
	case err != nil:
		return stored.Index{}, err
	case index == nil:
		return stored.Index{}, fmt.Errorf("the target %s was deleted; abort the migration and run it again", name)
	case !t.owns(index):
		return stored.Index{}, fmt.Errorf("%s is not the index that this migration made: that was deleted, and this one was made or restored in its place; "+
			"abort the migration, then free the name or plan with --adopt", name)
	}
	return *index, nil
}

// serves reports whether the target has one of the aliases that a cut-over gives it. The read alias may come sooner.
func (t *target) serves(index stored.Index) bool {
	moved := readAliasOn(t.journal.Record(), index)
	has := func(alias string) bool {
		_, found := index.Aliases[alias]
		return found && alias != t.plan.ReadAlias && alias != moved && !slices.Contains(t.journal.Record().Left, alias)
	}
	return has(t.plan.Alias) || slices.ContainsFunc(t.plan.Fields.Aliases, has)
}

func (t *target) servingError() error {
	return fmt.Errorf("%s is serving: it is behind %s or another of the source's aliases, though no cut-over of this plan is on record, so esctl leaves it alone",
		t.plan.Target.Index, t.plan.Alias)
}

// finishLoading gives the target its planned settings, and reports whether all its replicas are in place.
func (t *target) finishLoading(ctx context.Context, g *swap.Grant, e *ends) (replicated bool, err error) {
	intent, err := e.intended()
	if err != nil {
		return false, err
	}
	name, planned := t.plan.Target.Index, intent.Serving.Settings
	settings := loadingSettings()
	for setting := range settings {
		settings[setting] = planned[setting]
	}
	settings[replicasSetting] = jsontree.NewInt(int64(t.plan.Target.Replicas))
	if err := t.To.Cluster.Refresh(ctx, name); err != nil {
		return false, err
	}
	if err := g.PutSettings(ctx, settings, name); err != nil {
		return false, err
	}
	const idleChecks = 3 // with nothing on its way, a replica that is unassigned will stay so
	for checks, idle := 0, 0; idle < idleChecks; checks++ {
		health, err := t.To.Cluster.AwaitHealth(ctx, name, "green", time.Second)
		if err != nil || health.Status == "green" {
			return err == nil, err
		}
		if idle++; health.Initializing > 0 || health.Delayed > 0 {
			idle = 0
		}
		if checks == idleChecks {
			t.Pace.Note("Waiting for %s of %s.", words.Count(health.Initializing+health.Unassigned, "replica"), name)
		}
	}
	return false, nil
}

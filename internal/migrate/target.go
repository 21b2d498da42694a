package migrate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/resize"
	"esctl/internal/migrate/swap"
	"esctl/internal/parallel"
	"esctl/internal/stored"
	"esctl/internal/words"
)

const (
	replicasSetting      = "index.number_of_replicas"
	durabilitySetting    = "index.translog.durability"
	finalPipelineSetting = "index.final_pipeline"
	noPipeline           = "_none"

	targetWorkers = 4 // how many targets are dealt with at once
)

// target is the indices that a plan fills: how they are made, recognised, and readied to serve.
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
	workers := 4 * targetWorkers            // the cluster starts the shards of several in one step
	if len(t.moulded(intent, around)) > 0 { // there is one mould at a time
		workers = 1
	}
	err := parallel.Each(ctx, t.plan.Parts(), workers, func(ctx context.Context, part plan.Part) error { return t.createPart(ctx, part, intent, around) })
	if err != nil {
		return err
	}
	created, _, err := t.read(ctx)
	if err != nil {
		return err
	}
	uuids := map[string]string{}
	for name, index := range created {
		// A template may have added what no source is allowed either.
		if err := plan.CheckTarget(index, t.To.Info.Engine); err != nil {
			return fmt.Errorf("the target cannot be verified, because of the plan or an index template: %w", err)
		}
		uuids[name] = index.UUID()
	}
	t.journal.Note(func(r *journal.Record) { r.SetTargets(uuids) })
	return nil
}

func (t *target) createPart(ctx context.Context, planned plan.Part, intent *behaviour.Intent, around behaviour.Surroundings) error {
	d := behaviour.Definition{Settings: maps.Clone(intent.Loading.Settings), Mappings: t.signedMapping(intent)}
	d.Settings["index.number_of_shards"] = jsontree.NewInt(int64(planned.Shards))
	maps.Copy(d.Settings, loadingSettings())
	if t.plan.HidesTargets() {
		d.Settings[stored.HiddenSetting] = jsontree.NewBool(true)
	}
	maps.Copy(d.Settings, around.Unmanaged())
	maps.Copy(d.Settings, plan.KeepWhole(d.Settings, d.Mappings, t.To.Info.Engine))
	build := func() error {
		if slices.Contains(t.moulded(intent, around), planned.Index) {
			return t.createFromMould(ctx, planned.Index, d)
		}
		return t.To.Cluster.CreateIndex(ctx, planned.Index, d.Settings, d.Mappings)
	}

	err := build()
	if err != nil && strings.Contains(err.Error(), "awareness attributes") { // the cluster wants a copy in every zone
		d.Settings[replicasSetting] = jsontree.NewInt(int64(t.plan.Target.Replicas))
		err = build()
	}
	if err != nil {
		return fmt.Errorf("cannot create the target: %w", err)
	}
	return nil
}

func (t *target) owns(index *stored.Index) bool {
	record := t.journal.Record()
	if index == nil || record.Signature == "" {
		return false
	}
	if uuid := record.UUIDOf(index.Name); uuid != "" {
		return index.UUID() == uuid
	}
	// A resized index may get its mapping only when its shards start.
	return signatureOf(*index) == record.Signature || record.Resize != "" && resize.IsFrom(*index, t.journal.Clone())
}

// read reads the targets. Their derived aliases come apart, as whole they would take too much memory.
func (t *target) read(ctx context.Context) (map[string]stored.Index, plan.Derived, error) {
	var mu sync.Mutex
	targets, derived := map[string]stored.Index{}, plan.Derived{}
	return targets, derived, parallel.Each(ctx, t.plan.TargetNames(), targetWorkers, func(ctx context.Context, name string) error {
		index, err := t.readOne(ctx, name)
		taken := t.plan.Directory().TakeDerived(&index)
		mu.Lock()
		defer mu.Unlock()
		targets[name] = index
		maps.Copy(derived, taken)
		return err
	})
}

// readOne reads a target, which must be the very index that this migration made or adopted.
func (t *target) readOne(ctx context.Context, name string) (stored.Index, error) {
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

// checkNotServing refuses targets of which one serves.
func (t *target) checkNotServing(targets map[string]stored.Index) error {
	for _, name := range t.plan.TargetNames() {
		if t.serves(targets[name]) {
			return t.servingError(name)
		}
	}
	return nil
}

func (t *target) servingError(name string) error {
	return fmt.Errorf("%s is serving: it is behind %s or another of the source's aliases, though no cut-over of this plan is on record, so esctl leaves it alone",
		name, t.plan.Alias)
}

// finishLoading gives the target its planned settings, and reports whether all its replicas are in place.
func (t *target) finishLoading(ctx context.Context, g *swap.Grant, e *ends) (replicated bool, err error) {
	intent, err := e.intended()
	if err != nil {
		return false, err
	}
	names, planned := t.plan.TargetNames(), intent.Serving.Settings
	settings := loadingSettings()
	for setting := range settings {
		settings[setting] = planned[setting]
	}
	settings[replicasSetting] = jsontree.NewInt(int64(t.plan.Target.Replicas))
	if err := t.To.Cluster.Refresh(ctx, names...); err != nil {
		return false, err
	}
	if err := g.PutSettings(ctx, settings, names...); err != nil {
		return false, err
	}
	for _, name := range names {
		if replicated, err = t.awaitReplicas(ctx, name); !replicated {
			break
		}
	}
	return replicated, err
}

func (t *target) awaitReplicas(ctx context.Context, name string) (replicated bool, err error) {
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

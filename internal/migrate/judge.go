package migrate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/bring"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// judgement is what is known of how the two ends differ in behaviour.
type judgement struct {
	intent  *behaviour.Intent // nil if a source has changed since
	around  behaviour.Surroundings
	outside behaviour.Differences // from the finders
	built   behaviour.Differences // in the real indices, once every gap that can be closed is
	aligned bool                  // no definition has changed since those were found
	refused map[string]string     // the cluster's reasons, by index and gap
	told    map[string]bool
	news    bool // there may be more to tell

	provided []bring.Ref // what the indices used when that was last copied
}

// sameBehaviour reports whether two readings of an index differ in nothing but their blocks and aliases.
func sameBehaviour(a, b stored.Index) bool {
	unblocked := func(index stored.Index) stored.Settings {
		settings := maps.Clone(index.Settings)
		maps.DeleteFunc(settings, func(name string, _ *jsontree.Node) bool {
			return strings.HasPrefix(name, "index.blocks.") || strings.HasPrefix(name, "index.verified_")
		})
		return settings
	}
	return slices.Equal(a.RawMapping, b.RawMapping) &&
		maps.EqualFunc(unblocked(a), unblocked(b), func(a, b *jsontree.Node) bool { return a.String() == b.String() })
}

// intended is what the target should be, for the sources as last read.
func (e *ends) intended() (*behaviour.Intent, error) {
	if e.intent != nil {
		return e.intent, nil
	}
	p := e.m.Plan
	source, err := p.Behaviour(e.asServing(), e.m.To.Info.Engine)
	if err != nil {
		return nil, fmt.Errorf("the sources no longer fit one index; abort the migration and plan it again:\n%w", err)
	}
	origin := p.Origin
	if origin == nil {
		origin = e.standInOrigin(source)
	}
	e.intent = p.Intent(origin, source)
	return e.intent, nil
}

// standInOrigin is for a plan of version 1. Where that differs from the source when this release first sees both, it counts as edited.
func (e *ends) standInOrigin(source behaviour.Source) behaviour.Origin {
	if recorded := e.m.record().Origin; recorded != nil {
		return recorded
	}
	origin := behaviour.Record(source)
	e.m.journal.Note(func(r *journal.Record) { r.Origin = origin })
	if edits := e.m.Plan.Intent(origin, source).Edits(); len(edits) > 0 {
		e.Pace.Note("The plan differs from the source in %s. An older esctl wrote the plan and did not record which of the two was changed, so the target follows the plan.", words.List(edits, 10))
	}
	return origin
}

// asServing are the sources as they are when they serve. A cut-over has changed that, and a rollback will put it back.
func (e *ends) asServing() map[string]stored.Index {
	record, sources := e.m.record(), maps.Clone(e.Source.Indices)
	if !record.Phase.HasCutOver() || record.LastSwap == nil {
		return sources
	}
	for name, index := range sources {
		index.Settings, index.Aliases = maps.Clone(index.Settings), map[string]stored.Alias{}
		for _, step := range record.LastSwap.Reopen {
			if slices.Contains(step.Indices, name) {
				index.Settings[step.Setting] = stored.SettingValue(step.Value)
			}
		}
		for _, link := range record.LastSwap.Removed {
			if link.Index == name || name == record.LastSwap.Backup {
				index.Aliases[link.Name] = link.Alias
			}
		}
		sources[name] = index
	}
	return sources
}

func (e *ends) scene(intent *behaviour.Intent, stage behaviour.Stage) plan.Scene {
	scene := plan.Scene{Plan: e.m.Plan, Stage: stage, Intent: intent, Sources: intent.Source.Indices, Back: e.m.record().Phase.HasCutOver()}
	if stage > behaviour.Planning {
		scene.Target = new(e.target())
	}
	return scene
}

// survey asks the cluster about all that bears on behaviour besides the two ends' own definitions.
func (e *ends) survey(ctx context.Context, stage behaviour.Stage) error {
	intent, err := e.intended()
	if err != nil {
		return err
	}
	scene := e.scene(intent, stage)
	if e.around, err = e.m.Surroundings(ctx, scene, intent); err != nil {
		return err
	}
	e.outside, err = scene.Find(ctx, e.m.Finders)
	return err
}

// lookAtTarget finds how the real target differs, for a command that may not change it.
func (e *ends) lookAtTarget(following bool) error {
	intent, err := e.intended()
	if err != nil {
		return err
	}
	e.built = nil
	for _, name := range e.Target.Names() {
		gaps, found := intent.Compare(behaviour.Of(e.Target.Indices[name]), behaviour.Loading)
		e.built = append(e.built, found...)
		for _, g := range gaps {
			e.built = append(e.built, intent.Pending(g, following)...)
		}
	}
	return nil
}

// differences are all that are known between the sources and the target that is to take over. It asks the cluster nothing.
func (e *ends) differences() (behaviour.Differences, error) {
	intent, err := e.intended()
	if err != nil {
		return nil, err
	}
	var uneven behaviour.Differences
	for _, name := range e.m.record().Uneven {
		uneven = append(uneven, behaviour.Uneven(name))
	}
	// What the real target shows comes first, as no one who asked for a change has seen that.
	return slices.Concat(e.built, uneven, e.outside, e.m.Plan.Differences(intent, e.around)).Settle(e.m.Plan.Accept), nil
}

// judge surveys the cluster, and stops at a difference that has not been accepted.
func (e *ends) judge(ctx context.Context, stage behaviour.Stage) error {
	if err := e.survey(ctx, stage); err != nil {
		return err
	}
	return e.verdict(stage)
}

// verdict is judge by the last survey.
func (e *ends) verdict(stage behaviour.Stage) error {
	all, err := e.differences()
	if err != nil {
		return err
	}
	return all.Err(stage)
}

// tell says once which differences are accepted, and which will stop the cut-over.
func (e *ends) tell() error {
	all, err := e.differences()
	e.news = false
	for _, d := range all {
		switch {
		case e.told[d.Name]:
		case d.Fate == behaviour.Stops:
			e.told[d.Name] = true
			e.Pace.Note("The cut-over will stop at %s. %s", d.Name, d.What)
			for line := range strings.SplitSeq(d.Advice(), "\n") { // a note is one line
				e.Pace.Note("  %s", line)
			}
		case d.Fate == behaviour.Accepted:
			e.told[d.Name] = true
			e.Pace.Note("Accepted: %s.", d.Name)
		}
	}
	return err
}

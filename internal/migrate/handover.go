package migrate

import (
	"context"
	"maps"
	"slices"

	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/journal"
	"esctl/internal/stored"
)

// A lifecycle policy manages only the side that serves. It changes sides in the steps that follow a swap,
// which the journal holds until they are taken.

// withdrawPolicy takes from the target a policy that it came with, or that an earlier release let it be given.
func (f *forward) withdrawPolicy(ctx context.Context, target stored.Index) error {
	setting, policy := f.ends.around.PolicyOf(target)
	if policy == "" {
		return nil
	}
	f.m.Pace.Note("The policy %s is taken off %s until the cut-over.", policy, target.Name)
	return f.grant.Change(ctx, nil, journal.Step{Indices: []string{target.Name}, Setting: setting})
}

// prepareForPolicy gives the target the settings that go with its policy, and do nothing without one. The steps
// after the swap must not fail, so this is where a setting that the cluster does not know is refused.
func (f *forward) prepareForPolicy(ctx context.Context, target stored.Index) error {
	intent, err := f.ends.intended()
	if err != nil {
		return err
	}
	l := intent.Lifecycle(f.ends.around, target.Name)
	settings := stored.Settings{}
	for name, value := range l.Preparation(target) {
		settings[name] = stored.SettingValue(value)
	}
	if l.Policy != "" && l.Setting == behaviour.ILMPolicy {
		settings[l.Setting] = nil
	}
	if len(settings) == 0 {
		return nil
	}
	return f.grant.PutSettings(ctx, settings, target.Name)
}

// handOver has the policy follow the aliases to the target, and return with them.
func (c *cutover) handOver(l behaviour.Lifecycle) {
	s := c.swap
	for _, policy := range slices.Compact(slices.Sorted(maps.Values(l.Old))) {
		managed := slices.DeleteFunc(slices.Sorted(maps.Keys(l.Old)), func(index string) bool { return l.Old[index] != policy })
		if s.Backup != "" { // which was made without it
			managed = []string{s.Backup}
		} else {
			s.After = append(s.After, journal.Step{Indices: managed, Setting: l.OldSetting})
		}
		s.Reopen = append(s.Reopen, journal.Step{Indices: managed, Setting: l.OldSetting, Value: policy})
	}
	for _, name := range c.Plan.TargetNames() {
		c.givePolicy(c.forward.Target.Indices[name])
	}
}

func (c *cutover) givePolicy(target stored.Index) {
	s, l := c.swap, c.forward.ends.intent.Lifecycle(c.forward.ends.around, target.Name)
	onTarget := func(setting, value string) {
		s.After = append(s.After, journal.Step{Indices: []string{target.Name}, Setting: setting, Value: value, Remote: c.Plan.Across()})
	}
	preparation := l.Preparation(target)
	for _, setting := range slices.Sorted(maps.Keys(preparation)) {
		onTarget(setting, preparation[setting])
	}
	if l.Policy != "" {
		onTarget(l.Setting, l.Policy)
	}
}

// handBack takes the policy off the target. The old indices get theirs back as they are reopened.
func (r *rollback) handBack() {
	for _, name := range r.ends.Target.Names() {
		target := r.ends.Target.Indices[name]
		if setting, policy := r.ends.around.PolicyOf(target); policy != "" {
			r.swap.After = append(r.swap.After, journal.Step{Indices: []string{target.Name}, Setting: setting, Remote: r.Plan.Across()})
		}
	}
}

// policyChange is the difference that a rollback makes if the target's policy has been changed since the cut-over.
func (r *rollback) policyChange(intent *behaviour.Intent, target stored.Index) behaviour.Differences {
	around, old := r.ends.around, r.ends.around.OfSources()
	old.Managed = map[string]behaviour.Managed{}
	maps.Copy(old.Managed, around.OfSources().Managed)
	for _, step := range r.cutover.Reopen {
		for i := 0; i < len(step.Indices) && step.Setting == stored.ISMPolicySetting; i++ {
			old.Managed[step.Indices[i]] = behaviour.Managed{Policy: step.Value}
		}
	}
	_, current := around.PolicyOf(target)
	if around.Old == nil {
		around = old
	} else {
		around.Old = &old
	}
	return intent.Lifecycle(around, target.Name).Back(current)
}

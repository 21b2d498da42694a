package behaviour

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

// The settings of Elasticsearch's ILM and of OpenSearch's ISM.
const (
	ILMPolicy        = "index.lifecycle.name"
	ilmRolloverAlias = "index.lifecycle.rollover_alias"
	ilmRolledOver    = "index.lifecycle.indexing_complete"
	ilmOrigination   = "index.lifecycle.origination_date"
	ilmParsesName    = "index.lifecycle.parse_origination_date"

	ismPrefix       = "index.plugins.index_state_management."
	ismLegacyPrefix = "index.opendistro.index_state_management."
	autoManage      = "auto_manage"
)

func (s Surroundings) ismSetting(name string) string {
	if s.OpenDistro {
		return ismLegacyPrefix + name
	}
	return ismPrefix + name
}

// Unmanaged are the settings that keep a policy whose ism_template matches a new index's name away from it.
func (s Surroundings) Unmanaged() stored.Settings {
	if !s.ISM {
		return nil
	}
	return stored.Settings{s.ismSetting(autoManage): jsontree.NewBool(false)}
}

// Lifecycle is how a policy passes from the sources to the target. That happens after the swap, so no
// policy acts on a half-filled target, nor on the old indices that a rollback needs.
type Lifecycle struct {
	Setting     string            // that names the target's policy
	OldSetting  string            // and the sources'
	Policy      string            // the target's; "" for none
	With        map[string]string // the settings that the target needs before it gets that
	Old         map[string]string // the sources' policies, by index
	Backup      stored.Settings   // keep a clone out of any policy's reach
	Differences Differences
}

// PolicyOf names the policy that manages an index, and the setting that stands for that.
func (s Surroundings) PolicyOf(index stored.Index) (setting, policy string) {
	if s.ISM {
		return stored.ISMPolicySetting, s.Managed[index.Name].Policy
	}
	return ILMPolicy, index.Settings.Text(ILMPolicy)
}

// Lifecycle follows the leader's policy, unless the plan's settings name another.
func (i *Intent) Lifecycle(around Surroundings, target string) Lifecycle {
	sources, leader := i.Source.Indices, i.Source.Indices[i.Source.Leader.Index]
	l := Lifecycle{With: map[string]string{}, Old: map[string]string{}, Backup: stored.Settings{}}
	old := around.OfSources()
	l.Setting, _ = around.PolicyOf(stored.Index{})
	l.OldSetting, l.Policy = old.PolicyOf(leader)
	for name, index := range sources {
		if _, policy := old.PolicyOf(index); policy != "" {
			l.Old[name] = policy
		}
	}
	for name, value := range leader.Settings {
		if reshape.IsLifecycleSetting(name) && spell(value) != "" {
			l.With[name] = value.Text()
		}
	}
	for _, name := range []string{ILMPolicy, ilmParsesName, ismPrefix + "policy_id", ismLegacyPrefix + "policy_id"} {
		if _, set := l.With[name]; set {
			l.Backup[name] = nil
			delete(l.With, name)
		}
	}
	maps.DeleteFunc(l.With, func(name, _ string) bool { return strings.HasSuffix(name, autoManage) })
	maps.Copy(l.Backup, around.Unmanaged())
	switch {
	case old.Forbidden != "":
		l.note("ism", Stops, "Grant the rights for ISM that docs/privileges.md lists.",
			"A policy of Index State Management may manage the source, and esctl cannot hand it over: %s. The target would have none, and the old indices would keep theirs.", old.Forbidden)
		l.Policy, l.Old = "", map[string]string{}
		if around.Old != nil {
			clear(l.With)
		}
	case around.Old != nil && !around.sharesPolicy(l.Policy):
		l.leaveBehind()
	case around.ISM:
		l.followISM(i, around, target)
	case l.Policy != "":
		l.followILM(sources, leader, old)
	}
	if !l.takeEdits(i.Serving.Settings) {
		l.describe(i.Source)
	} else if around.ISM && l.Policy != "" && around.Policies[l.Policy] == nil {
		l.Differences = Differences{{Name: "lifecycle:policy", Fate: Stops, Firm: true, Way: "Create the policy, or change the plan.",
			What: "The plan names the policy " + l.Policy + ", which ISM does not have or does not show to this user."}}
	}
	return l
}

// sharesPolicy reports whether both clusters mean the same by a policy's name.
func (s Surroundings) sharesPolicy(name string) bool {
	here, there := s.Policies[name], s.Old.Policies[name]
	return here != nil && there != nil && !slices.ContainsFunc([]string{"phases", "default_state", "states"}, func(key string) bool {
		return spell(here.Get(key)) != spell(there.Get(key))
	})
}

// leaveBehind gives a target on another cluster no policy, and none of the settings that go with one.
func (l *Lifecycle) leaveBehind() {
	if l.Policy != "" {
		l.note("policy", Stops, "Create the same policy there. Or name one of that cluster's, by setting "+l.Setting+" in the plan's settings.",
			"The source has the policy %s. On the new cluster, the policy of that name is missing, different, or hidden from this user. The target would have no policy, and be neither rolled over nor deleted.", l.Policy)
	}
	l.Policy = ""
	clear(l.With)
}

func (l *Lifecycle) note(name string, fate Fate, way, format string, args ...any) {
	l.Differences = append(l.Differences, Difference{Name: "lifecycle:" + name, Fate: fate, What: fmt.Sprintf(format, args...), Way: way})
}

// takeEdits reports whether the plan itself names the policy.
func (l *Lifecycle) takeEdits(planned stored.Settings) (named bool) {
	for name, value := range planned {
		if name == l.Setting {
			l.Policy, named = value.Text(), true
		} else if reshape.IsLifecycleSetting(name) {
			l.With[name] = value.Text()
		}
	}
	if named {
		l.Differences = nil
		l.note("policy", Asked, "", "The plan gives the target %s from the swap on.", policyText(l.Policy))
	}
	return named
}

func policyText(policy string) string {
	if policy == "" {
		return "no lifecycle policy"
	}
	return "the policy " + policy
}

func (l *Lifecycle) describe(source Source) {
	for _, name := range slices.Sorted(maps.Keys(source.Indices)) {
		if l.Old[name] != l.Policy {
			l.note("policy", Stops, "Give the sources one policy, migrate them separately, or set "+l.Setting+" in the plan's settings.",
				"%s has %s, but %s has %s. The target would keep or delete the documents of both as the first does.",
				capital(source.Leader.String()), policyText(l.Policy), name, policyText(l.Old[name]))
			return
		}
	}
	if l.Policy == "" {
		return
	}
	l.note("policy", Carried, "", "The target gets the policy %s at the swap. The old indices lose it, so they stay until cleanup.", l.Policy)
	if len(source.Indices) > 1 {
		l.note("merge", Asked, "", "One index has one age, so the documents of the older sources are kept as long as those of the newest.")
	}
}

// followILM gives the target the age of the youngest source, so that no document is deleted early.
func (l *Lifecycle) followILM(sources map[string]stored.Index, leader stored.Index, around Surroundings) {
	if rollsOver := l.With[ilmRolloverAlias] != "" && l.With[ilmRolledOver] != "true"; rollsOver && leader.Settings.Int(ilmOrigination, -1) < 0 {
		return // its age will count from its rollover, and a date would overrule that
	}
	youngest := 0
	for name, index := range sources {
		since := index.Settings.Int(ilmOrigination, -1)
		switch {
		case since >= 0:
		case !RolledOver(index):
			since = reshape.CreatedAt(index)
		case around.Managed[name].Since > 0:
			since = around.Managed[name].Since
		default:
			delete(l.With, ilmOrigination)
			l.note("age", Stops, "Set "+ilmOrigination+" on "+name+".",
				"ILM does not say when %s was rolled over. The target's age would count from its creation, so documents would be kept longer.", name)
			return
		}
		youngest = max(youngest, since)
	}
	l.With[ilmOrigination] = strconv.Itoa(youngest)
	l.Backup[ilmOrigination] = jsontree.NewString(l.With[ilmOrigination])
}

// followISM reports the policy's conditions that would hold at another time. ISM has no way to give an index an age.
func (l *Lifecycle) followISM(i *Intent, around Surroundings, target string) {
	if matching := around.policyFor(target); matching != "" && matching != l.Policy {
		l.note("ism_template", Carried, "", "The ism_template of the policy %s matches %s. It is not applied.", matching, target)
	}
	rolledOver := around.OfSources().Managed[i.Source.Leader.Index].RolledOver
	if rolledOver {
		l.With[around.ismSetting("rollover_skip")] = "true"
	}
	conditions := map[string]bool{}
	for _, state := range around.Policies[l.Policy].Get("states").List() {
		for _, transition := range state.Get("transitions").List() {
			for name := range transition.Get("conditions").All() {
				conditions[name] = true
			}
		}
	}
	if conditions["min_index_age"] || conditions["min_state_age"] || conditions["min_rollover_age"] && rolledOver {
		l.note("age", Stops, "Give the target a policy with shorter ages, by setting "+l.Setting+" in the plan's settings.",
			"The policy %s depends on an index's age, and ISM counts the target's age from zero. Documents would be kept longer than now, never shorter.", l.Policy)
	}
	if (conditions["min_doc_count"] || conditions["min_size"]) && (len(i.Source.Indices) > 1 || len(i.newlyNested()) > 0) {
		l.note("size", Stops, "Give the target a policy for its size, by setting "+l.Setting+" in the plan's settings.",
			"The policy %s depends on an index's size, and the target is larger than a source. It may be deleted earlier.", l.Policy)
	}
}

// policyFor is the ISM policy that a new index of this name gets.
func (s Surroundings) policyFor(index string) (chosen string) {
	highest := -1
	for _, id := range slices.Sorted(maps.Keys(s.Policies)) {
		for _, template := range s.Policies[id].Get("ism_template").List() {
			included, excluded := false, false
			for _, pattern := range template.Get("index_patterns").List() {
				text, excludes := strings.CutPrefix(pattern.Text(), "-")
				matches := mapping.Match(text, index)
				included, excluded = included || matches && !excludes, excluded || matches && excludes
			}
			if priority, _ := strconv.Atoi(cmp.Or(template.Get("priority").Text(), "0")); included && !excluded && priority > highest {
				chosen, highest = id, priority
			}
		}
	}
	return chosen
}

// Preparation lists the settings that a target still needs before its policy. "" takes away one that it had from an earlier life.
func (l Lifecycle) Preparation(target stored.Index) map[string]string {
	settings := maps.Clone(l.With)
	for name, value := range target.Settings {
		if reshape.IsLifecycleSetting(name) && name != l.Setting && !strings.HasSuffix(name, autoManage) && spell(value) != "" {
			settings[name] = l.With[name]
		}
	}
	maps.DeleteFunc(settings, func(name, value string) bool { return target.Settings.Text(name) == value })
	return settings
}

// Back is the difference that a rollback makes if the target no longer has the policy that it was given.
func (l Lifecycle) Back(current string) Differences {
	if current == l.Policy {
		return nil
	}
	return Differences{{Name: "lifecycle:policy", Fate: Stops, Way: "Change the target's policy back, and give the old indices the new policy after the rollback.",
		What: fmt.Sprintf("The target now has %s, but the old indices would get back %s.", policyText(current), policyText(l.Policy))}}
}

// RolledOver reports whether ILM has rolled an index over, from when on it counts the index's age.
func RolledOver(index stored.Index) bool { return index.Settings.Text(ilmRolledOver) == "true" }

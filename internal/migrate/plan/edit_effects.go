package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/rewrite"
	"esctl/internal/reshape"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// editEffects says what the plan's edit does to each field. All of it was asked for.
func editEffects(p *Plan, sources map[string]stored.Index) (all behaviour.Differences) {
	edit := p.Shape.Edit
	asked := func(name, format string, args ...any) {
		all = append(all, behaviour.Difference{Name: name, Fate: behaviour.Asked, What: fmt.Sprintf(format, args...)})
	}
	if edit.JQ != "" {
		asked("documents:jq", "Each document passes through the jq program %s. Writers must send such documents from the swap on; nothing refuses the old kind.", edit.JQ)
	}
	for _, from := range edit.OldNames() {
		searches := "a search on it finds nothing"
		if mapping.Find(p.Target.Mappings, from).Get("type").Text() == "alias" {
			searches = "searches can still use it, but not its multi-fields"
		}
		asked("rename:"+from, "%s is renamed to %s. A write to the old name is refused; %s.", from, edit.Rename[from], searches)
	}
	return slices.Concat(all, fieldEffects(p, sources), settingEffects(edit, sources))
}

// settingEffects has one difference for each setting, or each analyzer and the like, that the edit changes in a source.
func settingEffects(edit reshape.Edit, sources map[string]stored.Index) (all behaviour.Differences) {
	if edit.Settings == nil {
		return nil
	}
	spell := func(settings stored.Settings, group string) string {
		var parts []string
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			if reshape.SettingGroup(name) == group {
				parts = append(parts, strings.TrimLeft(name[len(group):]+" ", ". ")+cmp.Or(settings[name].Text(), settings[name].String()))
			}
		}
		return cmp.Or(strings.Join(parts, ", "), "none")
	}
	seen := map[string]bool{}
	for _, index := range sortedNames(sources) {
		before := sources[index].Settings
		after := edit.EditSettings(before)
		for _, name := range changedSettings(before, after) {
			if group := reshape.SettingGroup(name); !seen[group] {
				seen[group] = true
				all = append(all, behaviour.Difference{Name: "setting:" + group, Fate: behaviour.Asked,
					What: fmt.Sprintf("%s changes from (%.200s) to (%.200s).", group, spell(before, group), spell(after, group))})
			}
		}
	}
	return all
}

// fieldEffects has one difference for each field whose definition the edit changes in a source.
func fieldEffects(p *Plan, sources map[string]stored.Index) (all behaviour.Differences) {
	edit := p.Shape.Edit
	if len(edit.Convert) == 0 && edit.Mappings == nil {
		return nil
	}
	effects := map[string]string{}
	for _, name := range sortedNames(sources) {
		renamed, _ := reshape.Edit{Rename: edit.Rename}.Edited(sources[name].Mappings) // Spec.Mapping reports an edit that does not fit
		edited, _ := edit.Edited(sources[name].Mappings)
		before, after := reshape.Definitions(renamed), reshape.Definitions(edited)
		before[""], after[""] = cmp.Or(renamed, jsontree.NewObject()), cmp.Or(edited, jsontree.NewObject())
		for _, path := range slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after)) {
			// A new or lost object speaks for what is in it.
			if parent := mapping.Parent(path); effects[path] == "" && before[parent] != nil && after[parent] != nil && (path == "" || p.Shape.Keeps(path)) {
				effects[path] = p.fieldEffect(path, before[path], after[path], edited)
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(effects)) {
		if name := "field:" + path; effects[path] != "" {
			if path == "" {
				name = "mapping:root"
			}
			all = append(all, behaviour.Difference{Name: name, Fate: behaviour.Asked, What: effects[path]})
		}
	}
	return all
}

// editedFilters stops at an alias whose filter may pick other documents after the edit, since it may keep tenants apart.
func editedFilters(p *Plan, sources map[string]stored.Index) (all behaviour.Differences) {
	if !p.Shape.Edits() {
		return nil
	}
	rewriter, seen := p.Rewriter(), map[string]bool{}
	for _, index := range sortedNames(sources) {
		for _, name := range slices.Sorted(maps.Keys(sources[index].Aliases)) {
			filter := sources[index].Aliases[name].Filter
			if filter == nil || seen[name] || slices.Contains(p.LeaveAliases, name) {
				continue
			}
			seen[name] = true
			result, _ := rewriter.Filter(filter) // AliasChange reports one that cannot be rewritten
			if at := slices.IndexFunc(result.Notes, func(note rewrite.Note) bool { return note.Effect == rewrite.Answer }); at >= 0 {
				all = append(all, behaviour.Difference{
					Name: "filter:" + name, Fate: behaviour.Stops, Late: true,
					What: fmt.Sprintf("The alias %s may show other documents: %s.", name, result.Notes[at].Message),
					Way:  "After the copy, check that its filter picks the right documents in the target.",
				})
			}
		}
	}
	return all
}

func (p *Plan) fieldEffect(path string, before, after, edited *jsontree.Node) string {
	switch {
	case before == nil && mapping.Find(p.Shape.Mappings, path) == nil && p.Shape.Convert[path] == nil && mapping.Find(edited, path) != nil:
		return ""
	case before == nil:
		return fmt.Sprintf("%s is new, of type %s.", path, mapping.Field{Definition: after}.Type())
	case after == nil && mapping.Resolve(edited, path).Definition != nil:
		return fmt.Sprintf("%s is now a key of %s, searched as a keyword and without multi-fields.", path, mapping.Parent(path))
	case after == nil && p.Fields.Redefined[path].StandIn != "":
		return fmt.Sprintf("%s is gone, so a search on it finds nothing. esctl migrate rewrite sends it to %s.", path, p.Fields.Redefined[path].StandIn)
	case after == nil:
		return fmt.Sprintf("%s is gone, so a search on it finds nothing.", path)
	}
	var changes []string
	was, now := mapping.Field{Definition: before}.Type(), mapping.Field{Definition: after}.Type()
	for _, name := range mapping.ChangedParameters(before, after) {
		if old, spelled := mapping.Parameter(before, name), mapping.Parameter(after, name); was == now || name == "type" || before.Get(name) != nil || after.Get(name) != nil {
			changes = append(changes, fmt.Sprintf("%s from %.60s to %.60s", name, cmp.Or(old, "none"), cmp.Or(spelled, "none")))
		}
	}
	if changes == nil {
		return ""
	}
	effect := fmt.Sprintf("%s changes its %s.", cmp.Or(path, "The mapping"), words.List(changes, 5))
	if p.Shape.Convert[path] == nil || was == now {
		return effect
	}
	switch kind := reshape.KindOf(now); {
	case strings.HasPrefix(now, "date") && reshape.KindOf(was) == reshape.Whole && after.Get("format") == nil:
		return effect + " Values are copied as they are, and read as milliseconds. For seconds, give it the format epoch_second with --mapping."
	case kind == reshape.Parsed:
		return effect + " Values are copied as they are, for the server to read."
	case kind == reshape.Fraction && reshape.Narrows(was, now):
		return effect + " Values are converted and checked. Searches see fractions rounded to that type; documents keep their digits."
	}
	return effect + " Values are converted and checked."
}

// foreseeRollback says which writes a rollback could carry back to the old indices.
func (b *builder) foreseeRollback(context.Context) error {
	spec := b.Plan.Shape
	const stops = " After the first create or update in the target, it stops and lists the documents; it can carry back only deletes."
	switch {
	case spec.JQ != "":
		b.Rollback = Rollback{CarriesDeletes, "A rollback cannot run the jq program backwards." + stops}
		return nil
	case spec.Slims():
		b.Rollback = Rollback{CarriesDeletes, "A rollback cannot restore the fields that the target leaves out." + stops}
		return nil
	}
	var exceptions []string
	for _, path := range slices.Sorted(maps.Keys(b.Plan.Fields.Redefined)) {
		if change := b.Plan.Fields.Redefined[path]; spec.Convert[path] != nil && reshape.Narrows(change.Now, change.Was) {
			exceptions = append(exceptions, fmt.Sprintf("a value of %s that does not fit the old type, %s", path, change.Was))
		}
	}
	for _, name := range b.Indices {
		root := b.sources[name].Mappings
		for field := range mapping.Fields(spec.Mappings) {
			if root.Get("dynamic").Text() == "strict" && field.Type() != "alias" && mapping.Find(root, spec.Original(field.Path)) == nil {
				exceptions = append(exceptions, "a field that the old, strict mapping lacks")
			}
		}
	}
	b.Rollback = Rollback{CarriesAll, "A rollback can carry back the writes made after the cut-over."}
	if exceptions != nil {
		b.Rollback = Rollback{CarriesSome, fmt.Sprintf("%s It stops, and lists the documents, if one has %s.",
			b.Rollback.Why, strings.Join(slices.Compact(exceptions), "; or "))}
	}
	return nil
}

// Rollback is what a rollback could do with the writes made after the cut-over.
type Rollback struct {
	Carries Carries `json:"carries"`
	Why     string  `json:"why"`
}

// Carries is which writes a rollback can carry back.
type Carries string

// From the most to the fewest.
const (
	CarriesAll     Carries = "all"
	CarriesSome    Carries = "some"
	CarriesDeletes Carries = "deletes"
)

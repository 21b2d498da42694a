package behaviour

import (
	"slices"
	"strings"

	"esctl/internal/translate"
)

// Translated is how the sources would behave on another cluster. From here on, every comparison is between two
// definitions in the words of that cluster's engine. What is in written was written for that cluster.
func (s Source) Translated(engines translate.Between, written Definition) Source {
	serving := engines.Definition(translate.Definition(s.Serving), written.Mappings)
	s.Admitting = engines.Definition(translate.Definition{Settings: s.Serving.Settings, Mappings: s.Admitting}, written.Mappings).Mappings
	s.translations = Translations(append(translate.Leave(serving.Settings, written.Settings), serving.Changes...))
	s.Serving, s.Unsearchable, s.engines = Definition(serving.Definition), serving.Unsearchable, &engines
	return s
}

// Translations are the differences that changes make.
func Translations(changes []translate.Change) (found Differences) {
	fates := map[translate.Effect]Fate{translate.Same: Carried, translate.Minor: Asked, translate.Loss: Stops}
	for _, c := range changes {
		found = append(found, Difference{Name: c.Name, Fate: fates[c.Effect], What: c.What, Way: c.Way})
	}
	return found
}

// translations leaves out those that an edit of the plan has replaced.
func (i *Intent) translations() Differences {
	return slices.DeleteFunc(slices.Clone(i.Source.translations), func(d Difference) bool {
		return i.edited[strings.TrimPrefix(d.Name, translate.NamePrefix)]
	})
}

// translateBack puts what the target has gained into the words of the old indices' engine. It translates the target
// with and without those gains, so that whatever the way there and back does to the rest cancels out.
func (i *Intent) translateBack(gained []Gap) (toClose []Gap, found Differences) {
	if i.Source.engines == nil || len(gained) == 0 {
		return gained, nil
	}
	back := func(d Definition) (facts, Differences) {
		result := i.Source.engines.Reversed().Definition(translate.Definition(d), nil)
		changes := append(translate.Leave(result.Settings, nil), result.Changes...)
		return factsOf(Definition(result.Definition)), Translations(changes)
	}
	changed := i.Serving.clone()
	for _, g := range gained {
		changed.close(g)
	}
	before, known := back(i.Serving)
	after, all := back(changed)
	for _, d := range all {
		if d.Fate == Stops && !slices.Contains(known, d) {
			d.What, d.Way = "The target has changed since the cut-over, and the old indices cannot follow. "+d.What, ""
			found = append(found, d)
		}
	}
	return gaps(before, after), found
}

// inTargetsWords translates the templates of the sources' cluster.
func (i *Intent) inTargetsWords(templates []Template) []Template {
	translated := slices.Clone(templates)
	for n := 0; n < len(templates) && i.Source.engines != nil; n++ {
		result := i.Source.engines.Definition(translate.Definition(templates[n].Definition), nil)
		translate.Leave(result.Settings, nil)
		translated[n].Definition = Definition(result.Definition)
	}
	return translated
}

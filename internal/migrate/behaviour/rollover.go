package behaviour

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"esctl/internal/reshape"
	"esctl/internal/stored"
	"esctl/internal/words"
)

var numbered = regexp.MustCompile(`^(.*-)(\d{1,9})$`)

// NextName is what a rollover calls the index after this one, or "" if it cannot name it.
func NextName(index string) string {
	parts := numbered.FindStringSubmatch(index)
	if parts == nil {
		return ""
	}
	n, _ := strconv.Atoi(parts[2]) // digits
	return fmt.Sprintf("%s%06d", parts[1], n+1)
}

// RollsOver names an alias that writes to the leader and could be rolled over. It is meant to be if
// a policy's setting names it, or the index is numbered as a rollover numbers it.
func (s Source) RollsOver() (alias string, meant bool) {
	leader := s.Indices[s.Leader.Index]
	parts := numbered.FindStringSubmatch(leader.Name)
	if parts == nil {
		return "", false
	}
	writes := func(link stored.Alias) bool { return link.Writes() || link.IsWriteIndex == nil && len(s.Indices) == 1 }
	named := cmp.Or(leader.Settings.Text(ilmRolloverAlias), leader.Settings.Text(ismPrefix+"rollover_alias"), leader.Settings.Text(ismLegacyPrefix+"rollover_alias"))
	for name, link := range leader.Aliases {
		if writes(link) && name == named {
			return name, true
		} else if writes(link) && (alias == "" || name < alias) {
			alias = name
		}
	}
	return alias, alias != "" && len(parts[2]) == 6 && parts[2][0] == '0'
}

// rollover checks that the index after the target will be made, and will be what the one after the source would have been.
func (i *Intent) rollover(around Surroundings, target string) Differences {
	alias, meant := i.Source.RollsOver()
	next, wouldBe := NextName(target), NextName(i.Source.Leader.Index)
	_, taken := i.Source.Indices[next]
	name := Difference{Name: "rollover:name", Fate: Stops, Way: "Plan with a name such as " + words.Command("--to", strings.TrimRight(target, "-0123456789")+"-v2-000001") + "."}
	switch {
	case alias == "" || !meant && next != "":
		return nil
	case next == "":
		name.What = fmt.Sprintf("A rollover of %s will fail unless it names the new index, because %s does not end in a hyphen and a number.", alias, target)
		name.Way = "Plan with " + words.Command("--to", target+"-000001") + "."
		if !meant {
			name.Fate, name.Way = Asked, ""
		}
		return Differences{name}
	case around.Old != nil: // no name is taken on both clusters at once
	case taken:
		name.What = fmt.Sprintf("The next rollover of %s will fail, because it would make %s, which is one of the old indices.", alias, next)
		return Differences{name}
	case target == wouldBe:
		name.What = fmt.Sprintf("A rollover of %s during the migration would fail, because it would make %s, which is the target.", alias, target)
		return Differences{name}
	}
	var found Differences
	if what := i.nextTemplate(i.inTargetsWords(around.OfSources().Templates[wouldBe]), around.Templates[next]); what != "" {
		found = append(found, Difference{Name: "rollover:template", Fate: Stops, Late: true,
			What: fmt.Sprintf("The next rollover of %s will make %s, and %s.", alias, next, what),
			Way:  fmt.Sprintf("Give %s* an index template that suits the target.", strings.TrimRight(next, "0123456789"))})
	}
	if _, given := combined(around.Templates[next])["alias:"+i.ReadAlias]; i.ReadAlias != "" && !given {
		found = append(found, Difference{Name: "rollover:read-alias", Fate: Stops, Late: true,
			What: fmt.Sprintf("The next rollover of %s will make %s, which %s will not lead to. Its readers would see no write from then on.", alias, next, i.ReadAlias),
			Way:  fmt.Sprintf("Add %s to the aliases in the index template for %s*, with its filter and routing if it has any.", i.ReadAlias, strings.TrimRight(next, "0123456789"))})
	}
	if was, will := around.OfSources().policyFor(wouldBe), around.policyFor(next); was != will {
		found = append(found, Difference{Name: "rollover:policy", Fate: Stops, Late: true, Way: "Change the patterns in the policies' ism_template.",
			What: fmt.Sprintf("The next rollover of %s will make %s with %s, where %s would have had %s.", alias, next, policyText(will), wouldBe, policyText(was))})
	}
	return found
}

// nextTemplate says what is wrong with the templates for the index after the target, or "".
func (i *Intent) nextTemplate(before, after []Template) string {
	was, will := combined(before), combined(after)
	delete(was, "alias:"+i.ReadAlias) // which has a difference of its own
	delete(will, "alias:"+i.ReadAlias)
	for _, f := range i.newlyNested() {
		if will[f.name].text != f.text {
			return "no index template maps " + f.path + " as nested there"
		}
	}
	old := factsOf(Of(i.Source.Indices[i.Source.Leader.Index]))
	for _, g := range gaps(will, i.serving) {
		if g.kind != setting && g.have.text != "" && g.have.text == old[g.name].text {
			return "an index template has " + g.subject() + " as the source has it, and not as the target does"
		}
	}
	var unlike []string
	for _, g := range gaps(will, was) {
		// The target says nothing on what only the old templates have, which was meant for the indices to come.
		onlyToCome := g.have.text == "" && old[g.name].text == ""
		if followsTarget := g.have.text == i.serving[g.name].text && !onlyToCome && !reshape.IsLifecycleSetting(g.key) && !strings.HasPrefix(g.name, "alias:"); !followsTarget {
			unlike = append(unlike, g.subject())
		}
	}
	if len(unlike) == 0 {
		return ""
	}
	return "its index templates differ from the source's in " + words.List(unlike, 5)
}

// combined are the facts of templates, with their aliases and lifecycle.
func combined(templates []Template) facts {
	all := facts{}
	for _, template := range templates {
		for _, f := range factsOf(template.Definition) {
			all.add(f)
		}
		for name, value := range template.Settings {
			if reshape.IsLifecycleSetting(name) {
				all.add(fact{name: "setting:" + name, key: name, value: value})
			}
		}
		for _, alias := range template.Aliases {
			all.add(fact{name: "alias:" + alias, key: "the alias " + alias, text: alias})
		}
	}
	return all
}

// newlyNested lists the fields that the change of shape makes nested.
func (i *Intent) newlyNested() (nested []fact) {
	for _, f := range i.serving {
		if f.kind == field && f.text == "nested" && !i.Source.native(f) {
			nested = append(nested, f)
		}
	}
	slices.SortFunc(nested, func(a, b fact) int { return cmp.Compare(a.name, b.name) })
	return nested
}

package roles

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/mapping"
	"esctl/internal/words"
)

// view is how a role shows a field. A masked field's view also says how it is masked.
type view string

const (
	shown  view = "shown"
	hidden view = "hidden"
	masked view = "masked"
)

// fieldRules are the patterns with which an entry hides and masks fields.
type fieldRules struct {
	limited       bool // only what grant matches is shown
	grant, except []string
	masks         []string // a pattern, and after :: how to mask
}

func (e entry) fieldRules() (rules fieldRules) {
	if !e.plugin {
		security := e.Get("field_security")
		return fieldRules{limited: security.Get("grant") != nil, grant: texts(security.Get("grant")), except: texts(security.Get("except"))}
	}
	for _, pattern := range texts(e.Get("fls")) {
		if strings.HasPrefix(pattern, "~") || strings.HasPrefix(pattern, "!") {
			rules.except = append(rules.except, pattern[1:])
		} else {
			rules.grant = append(rules.grant, pattern)
		}
	}
	rules.limited, rules.masks = len(rules.grant) > 0 && len(rules.except) == 0, texts(e.Get("masked_fields")) // one exclusion voids all inclusions
	return rules
}

func (e entry) hasFieldRules() bool {
	rules := e.fieldRules()
	return rules.limited && !slices.Contains(rules.grant, "*") || len(rules.except)+len(rules.masks) > 0
}

func (r fieldRules) patterns() []string {
	all := slices.Concat(r.grant, r.except)
	for _, mask := range r.masks {
		pattern, _, _ := strings.Cut(mask, "::")
		all = append(all, pattern)
	}
	return all
}

func (c *checker) view(rules fieldRules, path string) view {
	names := []string{path}
	for above := mapping.Parent(path); c.plugin && above != ""; above = mapping.Parent(above) { // there, a rule on an object holds for all in it
		names = append(names, above)
	}
	if rules.limited && !c.matches(rules.grant, names...) || c.matches(rules.except, names...) {
		return hidden
	}
	for _, mask := range rules.masks {
		if pattern, _, _ := strings.Cut(mask, "::"); c.matches([]string{pattern}, path, strings.TrimSuffix(path, ".keyword")) {
			return masked + view(mask[len(pattern):])
		}
	}
	return shown
}

// fieldChange is a field of the target that would not be shown as the old field is whose values it has.
type fieldChange struct {
	route
	was, is view
}

func (c *checker) fieldChanges(old, moved entry) (changes []fieldChange) {
	if !old.hasFieldRules() && !moved.hasFieldRules() {
		return nil
	}
	before, after := old.fieldRules(), moved.fieldRules()
	if c.Shape.JQ != "" {
		return []fieldChange{{}}
	}
	views := map[string]view{}
	for _, r := range c.routes(slices.Concat(before.patterns(), after.patterns())) {
		if views[r.to] == "" {
			views[r.to] = c.view(after, r.to)
		}
		was, is := c.view(before, r.from), views[r.to]
		if strings.HasPrefix(string(is), string(masked)) && c.escapesMasks(r) {
			is = shown
		}
		masksNames := r.bag != "" && strings.HasPrefix(string(is), string(masked))
		if (was != is || masksNames) && (!r.extra || was != shown && is != hidden) {
			changes = append(changes, fieldChange{r, was, is})
		}
	}
	return changes
}

// escapesMasks reports whether a field gets a type other than text. Only strings are masked.
func (c *checker) escapesMasks(r route) bool {
	now := c.fields.newTypes[r.to]
	return r.bag == "" && !slices.Contains([]string{"", "alias", "keyword", "text", "match_only_text"}, now) &&
		slices.ContainsFunc(c.fields.oldTypes[r.from], func(was string) bool { return was != now })
}

func (c *checker) checkFields(e, mend entry) *problem {
	changes := c.fieldChanges(e, e)
	if len(changes) == 0 {
		return nil
	}
	if c.Shape.JQ != "" {
		return &problem{
			what: "have some fields hidden or masked, and esctl cannot tell where the jq program puts their values",
			way:  "Read some documents of the target as such a user, and add to the role any field that shows too much.",
		}
	}
	trial := entry{Node: e.Clone(), plugin: e.plugin}
	c.followRules(trial)
	tried := map[string]bool{}
	for _, change := range changes {
		if !tried[change.to] && c.view(trial.fieldRules(), change.to) != change.was {
			trial.show(change.to, change.was)
		}
		tried[change.to] = true
	}
	p := &problem{what: c.describe(changes)}
	if left := c.fieldChanges(e, trial); len(left) > 0 || !c.sameOnOld(e, trial) {
		p.way = c.wayForward(e, slices.Concat(left, changes)[0])
		return p
	}
	for _, key := range []string{"field_security", "fls", "masked_fields"} {
		if rules := trial.Get(key); rules != nil {
			mend.Set(key, rules)
		}
	}
	return p
}

// followRules repeats each rule on a renamed field for the new name, so that it also holds for fields yet to come.
func (c *checker) followRules(e entry) {
	rules := e.fieldRules()
	follow := func(pattern string, v view) {
		if renamed := c.Shape.Renamed(pattern); renamed != pattern {
			e.show(renamed, v)
		}
	}
	for _, pattern := range rules.grant {
		follow(pattern, shown)
	}
	for _, pattern := range rules.except {
		follow(pattern, hidden)
	}
	for _, mask := range rules.masks {
		pattern, _, _ := strings.Cut(mask, "::")
		follow(pattern, masked+view(mask[len(pattern):]))
	}
}

// show adds the rule that gives fields a view, as far as one more rule can.
func (e entry) show(pattern string, v view) {
	limited := e.fieldRules().limited
	switch how, isMasked := strings.CutPrefix(string(v), string(masked)); {
	case v == hidden && !e.plugin:
		appendTexts(e.Get("field_security"), "except", pattern)
	case v == hidden && !limited:
		appendTexts(e.Node, "fls", "~"+pattern)
	case v == shown && limited && !e.plugin:
		appendTexts(e.Get("field_security"), "grant", pattern)
	case v == shown && limited:
		appendTexts(e.Node, "fls", pattern)
	case isMasked:
		appendTexts(e.Node, "masked_fields", pattern+how)
		e.show(pattern, shown)
	}
}

// sameOnOld reports whether two entries show the same of the old indices.
func (c *checker) sameOnOld(a, b entry) bool {
	before, after := a.fieldRules(), b.fieldRules()
	return !slices.ContainsFunc(c.routes(before.patterns()), func(r route) bool { return c.view(before, r.from) != c.view(after, r.from) })
}

func (c *checker) describe(changes []fieldChange) string {
	byOutcome := map[string][]string{}
	for _, change := range changes {
		was, is := change.was, change.is
		if c.Back {
			was, is = is, was
		}
		outcome := "would no longer see %s as before"
		if was == hidden || is == shown && was != shown {
			outcome = "would see %s, which the role hides or masks"
		}
		if name := change.shownAs(); !slices.Contains(byOutcome[outcome], name) && len(byOutcome[outcome]) < 1000 {
			byOutcome[outcome] = append(byOutcome[outcome], name)
		}
	}
	var parts []string
	for _, outcome := range slices.Backward(slices.Sorted(maps.Keys(byOutcome))) {
		parts = append(parts, fmt.Sprintf(outcome, words.List(byOutcome[outcome], 3)))
	}
	return strings.Join(parts, ", and ")
}

func (c *checker) wayForward(e entry, change fieldChange) string {
	if strings.HasPrefix(string(change.was), string(masked)) && c.escapesMasks(change.route) {
		return fmt.Sprintf("Only strings can be masked, and %s gets another type. Keep its type, or hide it under fls.", change.to)
	}
	if change.bag == "" {
		return fmt.Sprintf("One of the role's field rules matches only one of %s and %s. Give the field another name, or give the role a separate entry for %s.", change.from, change.to, c.Target)
	}
	rules, field := e.fieldRules(), change.from
	for _, r := range c.routes(nil) {
		if r.bag == change.bag && slices.Contains(rules.patterns(), r.from) {
			field = r.from
			break
		}
	}
	return fmt.Sprintf("The attributes of %s share their slots, so no role can show some and not others. Move each that the role names out of it, as with %s, "+
		"and esctl then prints the corrected role. Or leave it out with --drop, or plan without nesting %[1]s.",
		change.bag, words.Command("--rename", field+"="+field[strings.LastIndexByte(field, '.')+1:]))
}

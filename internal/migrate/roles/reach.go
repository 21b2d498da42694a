package roles

import (
	"fmt"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/namepattern"
	"esctl/internal/words"
)

// review is the check of one role for one kind of user.
type review struct {
	*checker
	*verdict
	entries []entry
	user    string // how the user's attributes fill in the patterns, if they do
}

func (c *checker) role(role *jsontree.Node) verdict {
	v := verdict{mended: role.Clone()}
	c.unreadable = nil
	for _, user := range c.users(c.entries(role)) {
		r := review{c, &v, user.fill(c.entries(role)), user.String()}
		for i, mend := range c.entries(v.mended) {
			r.entry(r.entries[i], mend)
		}
	}
	if c.unreadable != nil {
		v.add(problem{what: fmt.Sprintf("may see more or less, as esctl %v", c.unreadable), way: "Check the role by hand."})
	}
	return v
}

// touches reports whether a role may give anything on either side.
func (c *checker) touches(role *jsontree.Node) bool {
	c.unreadable = nil
	return slices.ContainsFunc(c.entries(role), func(e entry) bool {
		return slices.ContainsFunc(append([]place{c.target, c.backup}, c.old...), func(p place) bool { return c.matches(e.patterns, p.names()...) })
	}) || c.unreadable != nil
}

func (c *checker) reaches(e entry, p place) bool {
	return p.index != "" && (c.matches(e.patterns, p.index) || c.matches(e.patterns, p.aliases...))
}

// opens reports whether the role lets its holders ask for an index by its own name.
func (r review) opens(p place) bool {
	return p.index != "" && slices.ContainsFunc(r.entries, func(e entry) bool { return r.matches(e.patterns, p.index) })
}

func (r review) report(p problem) {
	p.what += r.user
	r.add(p)
}

// entry checks e, and makes its mends in mend.
func (r review) entry(e, mend entry) {
	var had, lacked []string // the old indices that e reaches, and those on which no entry gives as much
	for _, old := range r.old {
		if r.reaches(e, old) {
			had = append(had, old.index)
		} else if !slices.ContainsFunc(r.entries, func(o entry) bool { return r.reaches(o, old) && r.includes(o, e, o, e) }) {
			lacked = append(lacked, old.index)
		}
	}
	has, inPart := r.reaches(e, r.target), r.matches(e.patterns, r.target.filtered...)
	kept := has || slices.ContainsFunc(r.entries, func(n entry) bool { return r.reaches(n, r.target) && r.includes(n, e, e, n) })
	gains, loses := has && len(lacked) > 0, len(had) > 0 && !kept

	switch {
	case r.Back && gains:
		r.losesOld(e, mend, lacked)
	case r.Back: // what a rollback gives back, the role had before
	case (gains || loses) && len(had) > 0 && len(lacked) > 0:
		r.seesSome(had, lacked, has)
	case gains:
		r.report(problem{
			what: fmt.Sprintf("would gain %s, though they do not have the same access to %s", r.namesOf(e, r.target), words.List(lacked, 3)), atOnce: r.opens(r.target),
			way: "Plan with a name that the role does not cover, or narrow the role's pattern.",
		})
	case loses:
		r.losesTarget(e, mend, had)
	}
	if (len(had) > 0 && (has || loses && !r.Back)) || inPart {
		r.restrictions(e, mend)
	}
	if r.reaches(e, r.backup) && len(lacked) > 0 {
		r.report(problem{what: fmt.Sprintf("would gain the backup %s, though they do not have the same access to %s", r.Backup, lacked[0]), way: "Plan with another --backup."})
	}
	if r.plugin && e.restricts() && len(had) > 0 && !r.Back {
		r.pin(e, mend)
	}
}

func (r review) namesOf(e entry, p place) string {
	return words.List(slices.DeleteFunc(p.names(), func(name string) bool { return !r.matches(e.patterns, name) }), 3)
}

// includes reports whether a gives all that b does. Of the two, old is on the old indices and moved on the target.
func (r review) includes(a, b, old, moved entry) bool {
	if !a.allows(b) {
		return false
	}
	if !r.plugin && !a.restricts() { // it lifts the restrictions of other entries
		return true
	}
	return r.sameFilter(old, moved) && len(r.fieldChanges(old, moved)) == 0
}

func (r review) losesTarget(e, mend entry, had []string) {
	p := problem{what: fmt.Sprintf("have %s, but would not have %s", words.List(had, 3), r.Target)}
	if r.user != "" {
		p.way = "Plan with a name for the target that the role's pattern covers."
	}
	if next := behaviour.NextName(had[len(had)-1]); next != "" && r.matches(e.patterns, next) {
		mend.addNames(r.family())
	} else {
		mend.addNames(r.Target)
	}
	r.report(p)
}

func (r review) losesOld(e, mend entry, lacked []string) {
	p := problem{what: fmt.Sprintf("have %s, but would not have the same access to %s", r.Target, words.List(lacked, 3))}
	if r.user != "" || !r.sameFilter(e, e) || len(r.fieldChanges(e, e)) > 0 {
		p.way = "Give the role an entry for the old indices, in their shape."
	}
	mend.addNames(lacked...)
	r.report(p)
}

func (r review) seesSome(had, lacked []string, gains bool) {
	outcome := "none"
	if gains {
		outcome = "all"
	}
	r.report(problem{
		what:   fmt.Sprintf("have %s but not the same access to %s. Those become one index, and they would have %s of it", words.List(had, 3), words.List(lacked, 3), outcome),
		way:    fmt.Sprintf("Migrate those indices separately. Or give the role %s with a filter on a field that tells their documents apart.", r.Target),
		atOnce: r.opens(r.target),
	})
}

// pin names, in an entry that restricts, the indices that the role opens but that the restriction would miss.
// OpenSearch allows a request by one rule and restricts it by another.
func (r review) pin(e, mend entry) {
	for _, p := range append([]place{r.target, r.backup}, r.old...) {
		_, replaced := r.Aliases[p.index]
		if replaced || !r.opens(p) || r.binds(e, p) || p.index != r.Backup && !r.reaches(e, p) {
			continue
		}
		found := problem{what: fmt.Sprintf("could read %s by its own name without the role's restrictions, while no alias leads to it", p.index), atOnce: p.index == r.Target}
		if r.user != "" {
			found.way = "Plan with names that the restricted pattern covers. A pattern with * does not restrict a hidden index, so remove a backup with esctl migrate cleanup."
		}
		mend.addNames(p.index)
		r.report(found)
	}
}

// binds reports whether the restrictions of an entry hold for an index that has no alias. Before 3.0 they hold for
// what a pattern expands to, which is never a hidden index; only one that expands to nothing is matched against the name.
func (r review) binds(e entry, p place) bool {
	return slices.ContainsFunc(e.patterns, func(pattern string) bool {
		_, isExpression := namepattern.Expression(pattern)
		switch one := []string{pattern}; {
		case !r.matches(one, p.index):
			return false
		case pattern == p.index || r.Engine.Since(engine.OpenSearch, 3, 0):
			return true
		case isExpression || strings.Contains(pattern, "?"):
			return !r.matches(one, r.target.aliases...)
		}
		return !p.hidden
	})
}

func (r review) restrictions(e, mend entry) {
	for _, check := range []func(e, mend entry) *problem{r.checkFilter, r.checkFields} {
		if p := check(e, mend); p != nil {
			p.atOnce = r.opens(r.target)
			r.add(*p)
		}
	}
}

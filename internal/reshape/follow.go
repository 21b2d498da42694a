package reshape

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/words"
)

// follower takes one source's references to where their fields go, and keeps those that it cannot.
type follower struct {
	*router
	source *jsontree.Node    // before any edit, as the references were written for it
	lent   map[string]string // the paths of the fields that passthrough objects lend to the root, by short name
	broken []breakage
	// followed have their new names, and need a field of that name in the target.
	followed []reference
}

// breakage is a reference that cannot be followed.
type breakage struct {
	reference
	why string // continues the holder's sentence
}

func (r *router) follower(source *jsontree.Node) *follower {
	f := &follower{router: r, source: source, lent: map[string]string{}}
	for object := range mapping.Fields(source) {
		if object.Type() != "passthrough" {
			continue
		}
		for leaf := range mapping.Leaves(object.Definition) {
			if f.lent[leaf.Path] == "" && source.Get("properties", leaf.Path) == nil {
				f.lent[leaf.Path] = object.Path + "." + leaf.Path
			}
		}
	}
	return f
}

// follow is the visitor for a walk.
func (f *follower) follow(r reference) []string {
	switch r.use {
	case runs:
		if why := f.whyNotScript(r.script, f.reach); why != "" {
			f.broken = append(f.broken, breakage{r, "has a script that " + why})
		}
		return nil
	case computes:
		if d := f.destination(r.name); d.Path != r.name || d.Nested != "" {
			f.broken = append(f.broken, breakage{r, "has the name of a field that " + d.change()})
		}
		return nil
	case governs, mentions:
		return f.followPattern(r)
	case searches:
		return f.followSearched(r)
	}
	if isPattern(r.name) {
		return f.followMatches(r)
	}
	return f.followField(r)
}

// reach is the path of the field that a name stands for. A field alias is a field of its own, whose path is followed.
func (f *follower) reach(name string) string { return cmp.Or(f.lent[name], name) }

func (f *follower) followField(r reference) []string {
	path := f.reach(r.name)
	to, from := f.destination(path), Destination{}
	if r.field != "" {
		from = f.destination(r.field)
	}
	together := to.Nested == from.Nested && from.Entry == ""
	if r.use == fills { // values can be copied out of a nested object, but not into one
		together = to.Entry == "" && (to.Nested == "" || to.Nested == from.Nested || mapping.IsBelow(from.Nested, to.Nested))
	}
	switch {
	case r.use == fills && to == Destination{}:
		return nil
	case to.Path == "" || !together && (to.Nested != "" || to.Entry != "" && r.use == fills):
		f.broken = append(f.broken, breakage{r, fmt.Sprintf("%s %s, which %s", r.use.verb(), r.name, to.change())})
		return []string{r.name}
	case !together:
		f.broken = append(f.broken, breakage{r, fmt.Sprintf("%s %s, which a nested object cannot reach", r.use.verb(), r.name)})
		return []string{r.name}
	}
	mapped := r.use != fills && mapping.Resolve(f.source, r.name).Definition != nil
	if to.Path != path {
		r.name = to.Path
	}
	if mapped {
		f.followed = append(f.followed, r)
	}
	return []string{r.name}
}

// followMatches keeps a pattern, and adds the new names of the fields that it no longer matches.
func (f *follower) followMatches(r reference) []string {
	pattern := r.name
	names := []string{pattern}
	for leaf := range mapping.Leaves(f.source) {
		if r.name = leaf.Path; !mapping.Match(pattern, r.name) || f.destination(r.name) == (Destination{Path: r.name}) {
			continue
		}
		for _, name := range f.followField(r) {
			if !mapping.Match(pattern, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// followSearched leaves the names of attributes as they are, so that a search without fields can be rewritten.
func (f *follower) followSearched(r reference) []string {
	name, boost, boosted := strings.Cut(r.name, "^")
	if r.name = name; boosted {
		boost = "^" + boost
	}
	if name == "*" {
		return []string{name + boost}
	}
	plain := *f
	plain.router = &router{selection: f.selection, spec: f.spec}
	var names []string
	if isPattern(name) {
		names = plain.followMatches(r)
	} else {
		names = plain.followField(r)
	}
	f.broken, f.followed = plain.broken, plain.followed
	for i := range names {
		names[i] += boost
	}
	return names
}

// followPattern moves a pattern with the object that it starts in. One for attributes has nothing left
// to govern, unless new attributes get flat copies.
func (f *follower) followPattern(r reference) []string {
	nest, name, isAttribute := f.spec.Attribute(r.name)
	switch {
	case isAttribute && nest.Flat != "" && len(f.flat.patterns) > 0:
		return []string{nest.flatPath(name)}
	case isAttribute && r.use == governs:
		return nil
	case isAttribute:
		return []string{r.name}
	}
	return []string{cmp.Or(f.destination(r.name).Path, r.name)}
}

// checkFollowed finds the references whose fields the target lacks, as when a new type loses a multi-field.
func (f *follower) checkFollowed(target *jsontree.Node) {
	for _, r := range f.followed {
		if mapping.Resolve(target, r.name).Definition == nil {
			f.broken = append(f.broken, breakage{r, fmt.Sprintf("%s %s, which the new index will not have", r.use.verb(), r.name)})
		}
	}
}

func (u use) verb() string {
	return cmp.Or(map[use]string{fills: "has copy_to", searches: "searches", sortsOn: "sorts on"}[u], "points at")
}

// change says what becomes of a field that does not stay as it is.
func (d Destination) change() string {
	switch {
	case d.Entry != "":
		return "becomes a name/value entry"
	case d.Path == "":
		return "the new index will not have"
	case d.Nested != "":
		return "becomes nested"
	}
	return "becomes " + d.Path
}

// refusal says what is broken, and the ways forward.
func (f *follower) refusal(b breakage) string {
	var ways []string
	to := f.destination(f.reach(b.name))
	if b.use != fills && b.use != computes && to.Entry != "" && to.Path == "" && f.destination(b.field).Entry == "" {
		ways = append(ways, "keep an ordinary copy with --keep-flat "+words.Command(b.name))
	}
	if b.use == fills {
		ways = append(ways, "leave that out with --drop "+words.Command(b.name))
	} else if b.field != "" {
		ways = append(ways, "leave it out with --drop "+words.Command(b.field))
	}
	if len(ways) == 0 || b.use == reads && to == (Destination{}) {
		ways = slices.Insert(ways, 0, "keep what it needs as it is")
	}
	return fmt.Sprintf("%s %s; %s", b.holder, b.why, strings.Join(ways, ", or "))
}

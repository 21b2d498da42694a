package rewrite

import (
	"maps"
	"slices"
	"strings"

	"esctl/internal/mapping"
	"esctl/internal/reshape"
)

// head is what comes before a pattern's first star.
func head(pattern string) string {
	prefix, _, _ := strings.Cut(pattern, "*")
	return prefix
}

// mayMatch reports whether a name or pattern could stand for root or something below it. root may be a pattern too.
func mayMatch(pattern, root string) bool {
	if !isPattern(pattern) {
		return within(pattern, []string{root}) != ""
	}
	return strings.HasPrefix(head(root), head(pattern)) || strings.HasPrefix(head(pattern), head(root+".*"))
}

// liesWithin returns the first of roots that holds whatever a pattern stands for.
func liesWithin(pattern string, roots []string) string {
	for _, root := range roots {
		if within(mapping.Parent(head(pattern)), []string{root}) != "" || strings.HasSuffix(root, "*") && mapping.Match(root, head(pattern)) {
			return root
		}
	}
	return ""
}

// covers reports whether a pattern stands for every attribute that an attribute object has or will have.
func covers(pattern string, nest reshape.Nest) bool {
	return pattern == head(pattern)+"*" && !slices.ContainsFunc(nest.Roots(), func(root string) bool {
		return !strings.HasPrefix(head(root+".*"), head(pattern))
	})
}

func mayMatchAttributes(pattern string, nest reshape.Nest) bool {
	return slices.ContainsFunc(nest.Roots(), func(root string) bool { return mayMatch(pattern, root) })
}

// mayMatchDropped reports whether a pattern could stand for a field that is left out.
func (j *job) mayMatchDropped(pattern string) bool {
	return len(j.Shape.Keep) > 0 && within(head(pattern), j.Shape.Keep) == "" ||
		slices.ContainsFunc(j.Shape.Drop, func(root string) bool { return mayMatch(pattern, root) })
}

// expand finds the moved fields that a pattern stands for, and reports whether it may stand for others too.
func (j *job) expand(pattern, scope string, at site) (places []place, others bool) {
	if j.mayMatchDropped(pattern) {
		j.refuse(at, "%s may include fields that are left out of the new index; list the fields instead", pattern)
		return nil, true
	}
	j.checkFed(pattern, at)
	return j.expandKept(pattern, scope, at)
}

// expandKept is expand for a part that can do without the fields that are left out.
func (j *job) expandKept(pattern, scope string, at site) (places []place, others bool) {
	root := liesWithin(pattern, j.moved)
	others = root == "" || scope != "" && within(scope, []string{root}) != ""
	add := func(p place) {
		path := p.columns[0].field
		if scope != "" && !mapping.IsBelow(path, scope) || j.behindOldNested(path, scope) {
			return // the pattern could not reach it before either
		}
		var moved bool
		if p.levels, moved = j.levels(path, path, scope, at); moved || j.isFlatCopy(path) && (!others || !mapping.Match(pattern, path)) {
			places = append(places, p)
			j.touch(p, at)
		}
	}
	for _, nest := range j.Shape.Nest {
		if mayMatchAttributes(pattern, nest) {
			for _, p := range j.expandBag(nest, pattern) {
				add(p)
			}
		}
	}
	for _, leaf := range slices.Sorted(maps.Keys(j.leaves)) {
		if mapping.Match(pattern, leaf) && !j.isFlatCopy(leaf) {
			add(place{columns: []column{{leaf, j.leaves[leaf]}}})
		}
	}
	return places, others
}

func (j *job) behindOldNested(name, scope string) bool {
	for path := name; path != scope; path = mapping.Parent(path) {
		if isNew, isNested := j.nested[path]; isNested && !isNew {
			return true
		}
	}
	return false
}

// expandBag gives one place for all of an attribute object, or else one for each column that has a match.
// Each flat copy that matches is a place of its own, and its entries are passed over.
func (j *job) expandBag(nest reshape.Nest, pattern string) (places []place) {
	whole, isWhole := entriesOf(nest), covers(pattern, nest)
	for _, slot := range slices.Sorted(maps.Keys(j.slots[whole.bag])) {
		suffixes := []string{""}
		for name := range j.slots[whole.bag][slot].Get("fields").All() {
			suffixes = append(suffixes, "."+name)
		}
		for _, suffix := range suffixes {
			p := entriesOf(nest)
			p.columns = j.columns(p.bag, []string{slot}, suffix)
			for _, name := range j.Attributes[nest.Field][slot] {
				path := nest.OldPath(name) + suffix
				switch flat := j.flatCopy(path); {
				case !mapping.Match(pattern, path):
				case flat == "":
					p.names = append(p.names, name)
				case !slices.ContainsFunc(places, func(known place) bool { return known.columns[0].field == flat }):
					places, whole.except = append(places, place{columns: []column{{flat, p.columns[0].definition}}}), append(whole.except, name)
				}
			}
			if isWhole {
				whole.columns = append(whole.columns, p.columns...)
			} else if len(p.names) > 0 {
				places = append(places, p)
			}
		}
	}
	if len(whole.columns) > 0 {
		slices.Sort(whole.except)
		whole.except = slices.Compact(whole.except)
		return append(places, whole)
	}
	return places
}

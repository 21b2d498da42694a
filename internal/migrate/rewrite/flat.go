package rewrite

import (
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/reshape"
	"esctl/internal/words"
)

// Attribute is an attribute that could be kept flat as well.
type Attribute struct {
	Path string
	// Type is set if the source indices map it in several ways, of which its flat copy can have only one.
	Type string
}

// FlatAttributes are attributes that a search would be better off with, if they were kept flat as well.
type FlatAttributes []Attribute

// Advice says how to get them.
func (attributes FlatAttributes) Advice() string {
	var paths, flags []string
	for _, a := range attributes {
		paths, flags = append(paths, a.Path), append(flags, "--keep-flat", a.Path)
		if a.Type != "" {
			flags = append(flags, "--type", a.Path+"="+a.Type)
		}
	}
	return "keep " + list(paths) + " flat as well: migrate plan " + words.Command(flags...)
}

func (attributes FlatAttributes) with(more ...Attribute) FlatAttributes {
	for _, a := range more {
		if !slices.Contains(attributes, a) {
			attributes = append(attributes, a)
		}
	}
	return attributes
}

// WantsFlat lists the attributes that must be kept flat for a search to be rewritten, to rank its hits as before, and to need no merging.
// It also reports whether the search ranks by more attributes than it can list.
func (r *Rewriter) WantsFlat(body *jsontree.Node) (wanted FlatAttributes, more bool) {
	cure, _ := r.run(body).cure(body)
	cured := r.supposing(cure).run(body)
	return cure.with(cured.Reweighed...).with(cured.merged...), cured.ReweighsAll
}

// supposedHome stands for the object of the flat copies that a plan does not have yet.
const supposedHome = "_flat"

func (r *Rewriter) supposing(flat FlatAttributes) *Rewriter {
	other := *r
	other.supposedFlat = nil
	for _, a := range flat {
		other.supposedFlat = append(other.supposedFlat, a.Path)
	}
	return &other
}

// flatCopy is the ordinary field that has the values of an attribute or of its multi-field, or "".
func (r *Rewriter) flatCopy(path string) string {
	switch {
	case within(path, r.supposedFlat) != "":
		return supposedHome + "." + path
	case within(path, r.Shape.KeepFlat) == "" || r.isFlatCopy(path):
		return ""
	}
	if to := r.Shape.Destination(path); to.Entry != "" {
		return to.Path
	}
	return ""
}

func (r *Rewriter) isFlatCopy(path string) bool {
	return r.supposedFlat != nil && mapping.IsBelow(path, supposedHome) || slices.ContainsFunc(r.Shape.Nest, func(nest reshape.Nest) bool {
		return nest.Flat != "" && mapping.IsBelow(path, nest.Field+"."+nest.Flat)
	})
}

// flatName points a search at the flat copy of an attribute that has one. Patterns are left to expand.
func (j *job) flatName(name string, at site) string {
	flat := j.flatCopy(name)
	if flat == "" {
		return name
	}
	steps := strings.FieldsFunc(at.path, func(r rune) bool { return r == '.' || r == '[' })
	if slices.Contains(steps, "highlight") || slices.Contains([]string{"fields", "docvalue_fields", "stored_fields", "collapse"}, steps[0]) {
		j.note(Response, at, "hits show %s under the name of its flat copy, %s", name, flat)
	}
	return flat
}

func (r *Rewriter) hasFlatCopies() bool { return len(r.Shape.KeepFlat)+len(r.supposedFlat) > 0 }

// mostAdvised is how many attributes are worth trying as the cure for a refusal.
const mostAdvised = 32

// attributesAt lists the attributes that a place names.
func (j *job) attributesAt(p place) (found FlatAttributes) {
	if p.guessed || len(p.names) > mostAdvised {
		return nil
	}
	for _, name := range p.names {
		a := Attribute{Path: mapping.Join(p.home, name)}
		if slots := j.slotsOf[a.Path]; len(slots) > 1 {
			a.Type = commonType(j.columns(p.bag, slots, ""))
		}
		found = append(found, a)
	}
	return found
}

// commonType is a type that takes the values of all the columns.
func commonType(columns []column) string {
	all := func(test func(column) bool) bool {
		return !slices.ContainsFunc(columns, func(c column) bool { return !test(c) })
	}
	switch {
	case all(func(c column) bool { return c.kind() == columns[0].kind() }):
		return columns[0].kind()
	case all(func(c column) bool { return c.family() == numbers }):
		return "double"
	case !all(func(c column) bool { return c.family() != prose }):
		return "text"
	}
	return "keyword"
}

// touch remembers what a part of the search reads, in case the part is refused.
func (j *job) touch(p place, at site) {
	j.touched[at.path] = j.touched[at.path].with(j.attributesAt(p)...)
}

// cure finds the fewest attributes whose flat copies lift as many refusals as any can, by rewriting the
// search as if they were there. It also returns the refusals that remain.
func (j *job) cure(body *jsontree.Node) (flat FlatAttributes, remaining Refusals) {
	if len(j.refusals) == 0 {
		return nil, nil
	}
	for _, refusal := range j.refusals {
		flat = flat.with(j.touched[refusal.Path]...)
	}
	flat = flat.with(j.touched[rescoredSite]...)
	if flat = flat[:min(len(flat), mostAdvised)]; len(flat) == 0 {
		return nil, j.refusals
	}
	remaining = j.supposing(flat).run(body).refusals
	for i := len(flat) - 1; i >= 0; i-- {
		fewer := slices.Delete(slices.Clone(flat), i, i+1)
		if left := j.supposing(fewer).run(body).refusals; len(left) <= len(remaining) {
			flat, remaining = fewer, left
		}
	}
	return flat, remaining
}

// rescoredSite is where the attributes whose scores change are touched, since a min_score anywhere depends on them.
const rescoredSite = ""

// advise adds the cure to each refusal that it lifts.
func (j *job) advise(body *jsontree.Node) {
	flat, remaining := j.cure(body)
	for i, refusal := range j.refusals {
		if len(flat) > 0 && !slices.ContainsFunc(remaining, func(left Refusal) bool { return left.Path == refusal.Path }) {
			joint := "; "
			if strings.Contains(refusal.Reason, "; ") {
				joint = ", or "
			}
			j.refusals[i].Reason += joint + flat.Advice()
		}
	}
}

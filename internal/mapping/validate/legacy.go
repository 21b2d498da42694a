package validate

import (
	"fmt"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/words"
)

// legacyMerge checks an index that several legacy templates apply to. What is wrong with one of them
// alone is left to the check of that one.
func (c *checker) legacyMerge() {
	if c.Merged != nil {
		c.mappingRoot(c.Merged)
	}
	c.analysis()
	c.limits()
	c.references()
	c.objects()
	c.composedSettings()
	c.redefinitions()
	if len(c.problems) > 0 {
		c.blameTheMerge()
	}
	c.newIndex()
	c.doubtWhereReplaced()
	c.droppedDynamicTemplates()
}

func (c *checker) blameTheMerge() {
	var names []string
	tied := false
	alone := map[jsontree.Position]bool{}
	for i, layer := range c.Layers {
		names = append(names, layer.Name)
		tied = tied || i > 0 && layer.Priority() == c.Layers[i-1].Priority()
		for _, problem := range Check(c.Library.Compose(layer, c.Target)) {
			alone[problem.Pos] = true
		}
	}
	c.problems = slices.DeleteFunc(c.problems, func(p *Problem) bool { return alone[p.Pos] || p.Kind.isAccepted() })
	for _, problem := range c.problems {
		if tied && problem.Kind != InvalidField && !strings.Contains(problem.Message, `"properties"`) {
			problem.doubt("they have the same order, so either may win")
		}
		problem.Message = fmt.Sprintf("The legacy templates %s are merged for an index such as %q. %s", words.List(names, 4), c.Index, problem.Message)
		if problem.Kind != OverLimit {
			problem.Fix = ""
		}
		problem.Kind = LegacyMerge
	}
}

// doubtWhereReplaced keeps as errors only the faults of a merge that every engine of the target has.
func (c *checker) doubtWhereReplaced() {
	replacing := mapping.ReplacesLegacyFields()
	if len(c.problems) == 0 || !c.Target.Meets(replacing) || c.only(replacing) {
		return
	}
	there := Check(c.For(c.Target.And(replacing)))
	for _, problem := range c.problems {
		if !slices.ContainsFunc(there, func(other Problem) bool { return other.Pos == problem.Pos }) {
			problem.doubt(replacing.String() + " merges them another way; every other engine refuses")
		}
	}
}

func (c *checker) droppedDynamicTemplates() {
	if !c.only(mapping.ReplacesLegacyFields()) {
		return
	}
	kept := mapping.DynamicTemplates(c.Root)
	if len(kept) == 0 {
		return
	}
	for _, layer := range c.Layers {
		root, _ := layer.Mapping()
		for _, template := range mapping.DynamicTemplates(root) {
			if !slices.ContainsFunc(kept, func(other jsontree.Member) bool { return other.Key == template.Key }) {
				c.report(Ignored, template.Pos, template.Key, "For an index such as %q, %s keeps only the dynamic templates of the highest legacy template, and drops %q.", c.Index, c.Target, template.Key).
					fix("# Copy it into %s.", quoted(c.Library.Origin(kept[0].Pos).Name))
			}
		}
	}
}

// inheritedFaults checks the mapping that an index gets from its own body and from legacy templates.
func (c *checker) inheritedFaults() {
	if c.Merged != nil && c.Kind == mapping.Index && len(c.problems) == 0 {
		c.mappingRoot(c.Merged)
		c.doubtWhereReplaced()
	}
}

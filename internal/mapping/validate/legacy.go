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
	var names []string
	tied := false
	for i, layer := range c.Layers {
		names = append(names, layer.Name)
		tied = tied || i > 0 && layer.Priority() == c.Layers[i-1].Priority()
	}
	merged := len(c.problems)
	c.newIndex()
	if merged == 0 {
		return
	}
	alone := map[jsontree.Position]bool{}
	for _, layer := range c.Layers {
		for _, problem := range Check(c.Library.Compose(layer, c.Target)) {
			alone[problem.Pos] = true
		}
	}
	known := slices.Clone(c.problems[merged:])
	c.problems = slices.DeleteFunc(c.problems[:merged], func(p *Problem) bool { return alone[p.Pos] })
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
	c.problems = append(c.problems, known...)
}

// inheritedFaults checks the mapping that an index gets from its own body and from legacy templates.
func (c *checker) inheritedFaults() {
	if c.Merged != nil && c.Kind == mapping.Index && len(c.problems) == 0 {
		c.mappingRoot(c.Merged)
	}
}

package behaviour

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/reshape"
	"esctl/internal/words"
)

// Surroundings are the things in a cluster that take hold of an index by its name or its settings.
type Surroundings struct {
	// Templates has, for the names that may be given to new indices, what the matching index templates say.
	Templates map[string][]Template
	// Absent says, for a setting whose pipeline is not known to exist, why not.
	Absent map[string]string
	// Managed has the indices that an ISM policy manages, and those that ILM has rolled over.
	Managed map[string]Managed
	// ISM says that the cluster has Index State Management, and OpenDistro that it goes by its old names.
	// Policies are its policies, by id.
	ISM, OpenDistro bool
	Policies        map[string]*jsontree.Node
	// Forbidden is the cluster's refusal, if the user may not read those or hand them over.
	Forbidden string
	// Old are those of the sources, if the target is on another cluster. ILM's policies are then in Policies too.
	Old *Surroundings
}

// OfSources are the surroundings in the sources' cluster.
func (s Surroundings) OfSources() Surroundings { return *cmp.Or(s.Old, &s) }

// Template is what index templates give a new index.
type Template struct {
	Definition
	Aliases []string
}

// Managed is an index's place in its lifecycle.
type Managed struct {
	Policy     string // of ISM
	RolledOver bool
	Since      int // the time from which ILM counts its age, in milliseconds
}

// Meddling lists what templates would give the target that it is not to have. Such a target must be made where they cannot reach it.
func (i *Intent) Meddling(templates []Template) (items []string) {
	for _, template := range templates {
		for _, alias := range template.Aliases {
			items = append(items, "the alias "+alias)
		}
		for name := range template.Settings {
			if reshape.IsLifecycleSetting(name) || strings.HasPrefix(name, "index.blocks.") {
				items = append(items, name)
			}
		}
		for _, g := range gaps(i.loading, factsOf(template.Definition)) {
			if g.want.text != "" {
				items = append(items, g.subject())
			}
		}
	}
	slices.Sort(items)
	return slices.Compact(items)
}

// NewPipelines lists, by setting, the pipelines that the plan names and the source does not.
func (i *Intent) NewPipelines() map[string]string {
	named := map[string]string{}
	for _, key := range []string{"index.default_pipeline", finalPipeline, "index.search.default_pipeline"} {
		if f := i.serving["setting:"+key]; f.text != "" && f.text != spell(i.Source.Indices[i.Source.Leader.Index].Settings[key]) {
			named[key] = f.value.Text()
		}
	}
	return named
}

// Among lists the differences that the surroundings make for a target of this name.
func (i *Intent) Among(around Surroundings, target string) (found Differences) {
	for key, reason := range around.Absent {
		found = append(found, Difference{Name: "pipeline:" + i.Serving.Settings.Text(key), Fate: Stops,
			What: fmt.Sprintf("The plan sets %s to %s, but %s. Without it, requests to the target fail.", key, i.Serving.Settings.Text(key), reason),
			Way:  "Create the pipeline, or change the plan."})
	}
	slices.SortFunc(found, func(a, b Difference) int { return strings.Compare(a.What, b.What) })
	if items := i.Meddling(around.Templates[target]); len(items) > 0 {
		found = append(found, Difference{Name: "template:" + target, Fate: Carried, What: fmt.Sprintf(
			"An index template matches %s and would set %s. None of it is applied; put what you want of it in the plan.", target, words.List(items, 8))})
	}
	return slices.Concat(found, i.Lifecycle(around, target).Differences, i.rollover(around, target))
}

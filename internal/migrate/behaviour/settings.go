package behaviour

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/reshape"
)

const (
	finalPipeline = "index.final_pipeline"
	noPipeline    = "_none"
)

// wholeSettings are turned off on every target, which must store documents as written to be verified.
var wholeSettings = []string{"index.mapping.exclude_source_vectors", "index.knn.derived_source.enabled", "index.derived_source.enabled"}

// paced are the settings to which esctl itself gives other values while it copies.
var paced = []string{"index.auto_expand_replicas", "index.refresh_interval", "index.translog.durability", "index.gc_deletes"}

func compared(name string, value *jsontree.Node) bool {
	return reshape.IsCarried(name, value) && !slices.Contains(wholeSettings, name)
}

func settingFact(name string, value *jsontree.Node) fact {
	one := facts{}
	one.add(fact{name: "setting:" + name, key: name, value: value})
	return one["setting:"+name]
}

// ofAnswers are the prefixes of the settings that decide what a search finds.
var ofAnswers = []string{"index.query.", "index.query_string.", "index.search.default_pipeline", "index.mapping.ignore_above", "index.hidden"}

// disputedSettings are those on which the sources disagree. One stops if no value can do for all.
func (s Source) disputedSettings() (found Differences) {
	indices := slices.Sorted(maps.Keys(s.Indices))
	for _, name := range reshape.CarriedSettings(s.Indices) {
		said := func(index string) fact { return settingFact(name, s.Indices[index].Settings[name]) }
		led, chosen := said(s.Leader.Index), settingFact(name, s.Serving.Settings[name])
		other := slices.IndexFunc(indices, func(index string) bool { return said(index).text != led.text })
		if other < 0 || reshape.IsAnalysis(name) || name == "index.knn" { // which change nothing for a field that does not use them
			continue
		}
		d := Difference{Name: "setting:" + name, Fate: Asked, What: fmt.Sprintf("%s is %s on %s but %s on %s. On the target it is %s.",
			name, led.shown(), s.Leader, said(indices[other]).shown(), indices[other], chosen.shown())}
		decidesAnswers := slices.ContainsFunc(ofAnswers, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		decidesWrites := strings.HasSuffix(name, "_pipeline") || reshape.DecidesAdmission(name)
		if decidesAnswers || decidesWrites && (!s.Leader.Writes || chosen.text != led.text) {
			d.Fate, d.Way = Stops, "Make the sources agree, migrate them separately, or put another value in the plan's settings."
		}
		found = append(found, d)
	}
	return found
}

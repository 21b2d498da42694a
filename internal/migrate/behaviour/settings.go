package behaviour

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

const (
	finalPipeline = "index.final_pipeline"
	noPipeline    = "_none"
	// nestedObjects limits each document and not the mapping, so it can be lowered once the documents are in.
	nestedObjects = "index.mapping.nested_objects.limit"
)

// ownSettings are the prefixes of the only settings that are not carried: they tell of one index's
// history or present state, and not of how its data behaves. docs/migration-behaviour.md lists them too.
var ownSettings = []string{
	"archived.", "index.blocks.", "index.creation_date", "index.downsample.", "index.frozen", "index.history.uuid",
	"index.number_of_", "index.provided_name", "index.remote_store.", "index.resize.", "index.routing.allocation.initial_recovery",
	"index.routing.allocation.require._", "index.search.throttled", "index.searchable_snapshot.", "index.shrink.", "index.store.snapshot.",
	"index.uuid", "index.verified_", "index.version.",
}

// wholeSettings are turned off on every target, which must store documents as written to be verified.
var wholeSettings = []string{"index.mapping.exclude_source_vectors", "index.knn.derived_source.enabled", "index.derived_source.enabled"}

// paced are the settings to which esctl itself gives other values while it copies.
var paced = []string{"index.auto_expand_replicas", "index.refresh_interval", "index.translog.durability", "index.gc_deletes"}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// carried leaves out a lifecycle's settings too, as those are handed over after the swap.
func carried(name string, value *jsontree.Node) bool {
	mounted := name == "index.store.type" && strings.Contains(value.Text(), "snapshot")
	return !hasPrefix(name, ownSettings...) && !isLifecycle(name) && !mounted && spell(value) != ""
}

func compared(name string, value *jsontree.Node) bool {
	return carried(name, value) && !slices.Contains(wholeSettings, name)
}

func isLimit(name string) bool {
	return strings.HasPrefix(name, "index.mapping.") && strings.HasSuffix(name, ".limit") || hasPrefix(name, "index.max_", "index.analyze.max_", "index.highlight.max_")
}

// defaultLimits are the same on both engines. One that is not here counts as lower than any that is set.
var defaultLimits = map[string]int{
	"index.mapping.total_fields.limit": 1000, "index.mapping.depth.limit": 20, "index.mapping.nested_fields.limit": 50,
	"index.mapping.nested_objects.limit": 10_000, "index.mapping.field_name_length.limit": 50_000, "index.max_result_window": 10_000,
	"index.max_inner_result_window": 100, "index.max_rescore_window": 10_000, "index.max_docvalue_fields_search": 100,
	"index.max_script_fields": 32, "index.max_ngram_diff": 1, "index.max_shingle_diff": 3, "index.max_terms_count": 65_536,
	"index.max_regex_length": 1000, "index.analyze.max_token_count": 10_000, "index.highlight.max_analyzed_offset": 1_000_000,
}

func limitOf(name string, value *jsontree.Node) int {
	if n, err := strconv.Atoi(value.Text()); err == nil {
		return n
	}
	return defaultLimits[name]
}

// admitting are the settings, fixed when an index is made, without whose value here some source's documents might not get in.
var admitting = map[string]string{"index.mapping.ignore_malformed": "true", "index.mapping.coerce": "", "index.knn": "true", "index.routing_partition_size": ""}

// MergeSettings gives one index the settings of all sources. Where they disagree the leader decides, except
// that most limits take the highest value, and that nothing may refuse another source's documents.
func MergeSettings(sources map[string]stored.Index, leader Leader) (merged stored.Settings, found Differences) {
	merged = stored.Settings{}
	indices, names := slices.Sorted(maps.Keys(sources)), map[string]bool{}
	for _, source := range sources {
		for name, value := range source.Settings {
			names[name] = names[name] || carried(name, value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if !names[name] {
			continue
		}
		said := func(index string) fact { return settingFact(name, sources[index].Settings[name]) }
		chosen := sources[leader.Index].Settings[name]
		if at := slices.IndexFunc(indices, func(index string) bool { return said(index).text != said(leader.Index).text }); at >= 0 {
			var d *Difference
			if chosen, d = settle(name, sources, leader, indices[at]); d != nil {
				found = append(found, *d)
			}
		}
		if spell(chosen) != "" {
			merged[name] = chosen
		}
	}
	return merged, found
}

func settingFact(name string, value *jsontree.Node) fact {
	one := facts{}
	one.add(fact{name: "setting:" + name, key: name, value: value})
	return one["setting:"+name]
}

// settle chooses the value of a setting on which the leader and another source disagree.
func settle(name string, sources map[string]stored.Index, leader Leader, other string) (*jsontree.Node, *Difference) {
	led := sources[leader.Index].Settings[name]
	chosen := led
	admits, admission := admitting[name]
	for _, index := range slices.Sorted(maps.Keys(sources)) {
		switch value := sources[index].Settings[name]; {
		case isAnalysis(name): // CheckAnalysis sees to it that those who define it agree
			chosen = cmp.Or(chosen, value)
		case name == nestedObjects && leader.Writes:
		case isLimit(name) && limitOf(name, value) > limitOf(name, chosen), admission && admits != "" && value.Text() == admits:
			chosen = value
		case admission && admits == "":
			chosen = nil
		}
	}
	if isAnalysis(name) || name == "index.knn" {
		return chosen, nil
	}
	d := &Difference{Name: "setting:" + name, Fate: Asked, What: fmt.Sprintf("%s is %s on %s but %s on %s. On the target it is %s.",
		name, settingFact(name, led).shown(), leader, settingFact(name, sources[other].Settings[name]).shown(), other, settingFact(name, chosen).shown())}
	decidesAnswers := hasPrefix(name, "index.query.", "index.query_string.", "index.search.default_pipeline", "index.mapping.ignore_above", "index.hidden")
	decidesWrites := strings.HasSuffix(name, "_pipeline") || admission
	if decidesAnswers || decidesWrites && (!leader.Writes || spell(chosen) != spell(led)) {
		d.Fate, d.Way = Stops, "Make the sources agree, migrate them apart, or put another value in the plan's settings."
	}
	return chosen, d
}

func isAnalysis(name string) bool { return hasPrefix(name, "index.analysis.", "index.similarity.") }

// CheckAnalysis refuses sources that mean different things by one analyzer, filter or similarity.
func CheckAnalysis(sources map[string]stored.Index) error {
	type definition struct{ index, text string }
	first := map[string]definition{}
	for _, index := range slices.Sorted(maps.Keys(sources)) {
		components := analysisComponents(sources[index].Settings)
		for _, name := range slices.Sorted(maps.Keys(components)) {
			if seen, found := first[name]; !found {
				first[name] = definition{index, components[name]}
			} else if seen.text != components[name] {
				return fmt.Errorf("%s and %s define %s differently; make them agree, or migrate these indices apart", seen.index, index, name)
			}
		}
	}
	return nil
}

func analysisComponents(settings stored.Settings) map[string]string {
	// These apply without being named, so having none is a definition too.
	components := map[string]string{"index.analysis.analyzer.default": "", "index.analysis.analyzer.default_search": "", "index.similarity.default": ""}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		for prefix, depth := range map[string]int{"index.analysis.": 4, "index.similarity.": 3} {
			if parts := strings.Split(name, "."); strings.HasPrefix(name, prefix) && len(parts) > depth {
				components[strings.Join(parts[:depth], ".")] += name + "=" + settings[name].String()
			}
		}
	}
	return components
}

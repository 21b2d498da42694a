package reshape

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

// ownSettings are the prefixes of the only settings that are not carried: they tell of one index's
// history or present state, and not of how its data behaves. docs/migration-behaviour.md lists them too.
var ownSettings = []string{
	"archived.", "index.blocks.", "index.creation_date", "index.downsample.", "index.frozen", "index.history.uuid",
	"index.number_of_", "index.provided_name", "index.remote_store.", "index.resize.", "index.routing.allocation.initial_recovery",
	"index.routing.allocation.require._", "index.search.throttled", "index.searchable_snapshot.", "index.shrink.", "index.store.snapshot.",
	"index.uuid", "index.verified_", "index.version.",
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// IsLifecycleSetting reports whether a setting hands an index to a policy, which may roll it over or delete it.
func IsLifecycleSetting(name string) bool {
	return hasPrefix(name, "index.lifecycle.", "index.plugins.index_state_management.", "index.opendistro.index_state_management.")
}

// IsCarried reports whether a new index gets a source's setting. A lifecycle's are handed over only once it serves.
func IsCarried(name string, value *jsontree.Node) bool {
	mounted := name == "index.store.type" && strings.Contains(value.Text(), "snapshot")
	return value != nil && !value.Is(jsontree.Null) && !hasPrefix(name, ownSettings...) && !IsLifecycleSetting(name) && !mounted
}

// NestedObjectsLimit bounds each document and not the mapping, so it can be lowered once the documents are in.
const NestedObjectsLimit = "index.mapping.nested_objects.limit"

// IsLimit reports whether a setting is one whose higher values refuse less.
func IsLimit(name string) bool {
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

// Limit is the value of a limit, which may be unset.
func Limit(name string, value *jsontree.Node) int {
	if n, err := strconv.Atoi(value.Text()); err == nil {
		return n
	}
	return defaultLimits[name]
}

// admitting are the settings, fixed when an index is made, without whose value here some source's documents might not get in.
var admitting = map[string]string{"index.mapping.ignore_malformed": "true", "index.mapping.coerce": "", "index.knn": "true", "index.routing_partition_size": ""}

// DecidesAdmission reports whether a setting is one of those.
func DecidesAdmission(name string) bool {
	_, decides := admitting[name]
	return decides
}

// MergeSettings gives one index the settings of all sources. Where they disagree the leader decides, except
// that most limits take the highest value, and that nothing may refuse another source's documents for good.
func MergeSettings(sources map[string]stored.Index, leader Leader) stored.Settings {
	merged, indices := stored.Settings{}, slices.Sorted(maps.Keys(sources))
	for _, name := range CarriedSettings(sources) {
		led := sources[leader.Index].Settings[name]
		chosen := led
		for _, index := range indices {
			switch value := sources[index].Settings[name]; {
			case value.Canonical() == led.Canonical(), name == NestedObjectsLimit && leader.Writes:
			case IsAnalysis(name): // CheckAnalysis sees to it that those who define it agree
				chosen = cmp.Or(chosen, value)
			case IsLimit(name) && Limit(name, value) > Limit(name, chosen), admitting[name] != "" && value.Text() == admitting[name]:
				chosen = value
			case DecidesAdmission(name) && admitting[name] == "":
				chosen = nil
			}
		}
		if IsCarried(name, chosen) {
			merged[name] = chosen
		}
	}
	return merged
}

// CarriedSettings names those that any source has, in order.
func CarriedSettings(sources map[string]stored.Index) []string {
	names := map[string]bool{}
	for _, source := range sources {
		for name, value := range source.Settings {
			if IsCarried(name, value) {
				names[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// IsAnalysis reports whether a setting is part of an analyzer, a filter or a similarity.
func IsAnalysis(name string) bool { return hasPrefix(name, "index.analysis.", "index.similarity.") }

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
				return fmt.Errorf("%s and %s define %s differently; make them agree, or migrate these indices separately", seen.index, index, name)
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

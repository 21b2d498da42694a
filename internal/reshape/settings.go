package reshape

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/stored"
)

// notCopied are the prefixes of settings that describe one index rather than how its data behaves.
var notCopied = []string{
	"archived.", "index.auto_expand_replicas", "index.blocks.", "index.creation_date", "index.downsample.", "index.frozen",
	"index.history.uuid", "index.number_of_", "index.provided_name", "index.remote_store.", "index.replication.type", "index.resize.",
	"index.routing.allocation.initial_recovery", "index.routing.allocation.require._", "index.routing.allocation.total_shards_per_node",
	"index.routing_partition_size", "index.search.throttled", "index.shrink.", "index.store.snapshot.", "index.store.type",
	"index.uuid", "index.verified_", "index.version.",
}

// IsLifecycleSetting reports whether a setting hands an index to a policy, which may roll it over or delete it.
func IsLifecycleSetting(name string) bool {
	return hasPrefix(name, "index.lifecycle.", "index.plugins.index_state_management.", "index.opendistro.index_state_management.")
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// MergeSettings gives the target the sources' settings, and notes those that it leaves out.
func MergeSettings(sources map[string]stored.Index) (merged stored.Settings, notes []string) {
	merged = stored.Settings{}
	for _, index := range slices.Sorted(maps.Keys(sources)) {
		settings := sources[index].Settings
		for name, value := range settings {
			isLimit := strings.HasSuffix(name, ".limit") || strings.HasPrefix(name, "index.max_")
			if !hasPrefix(name, notCopied...) && (merged[name] == nil || isLimit && settings.Int(name, 0) > merged.Int(name, 0)) {
				merged[name] = value
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		everywhere := true
		for _, source := range sources {
			everywhere = everywhere && source.Settings[name].Canonical() == merged[name].Canonical()
		}
		switch {
		case IsLifecycleSetting(name):
			notes = append(notes, fmt.Sprintf("The target does not get %s; attach the policy after the cut-over.", name))
			delete(merged, name)
		case !everywhere && !strings.HasSuffix(name, ".limit") && name != "index.mapping.ignore_malformed" &&
			!hasPrefix(name, "index.analysis.", "index.similarity.", "index.max_", "index.knn"):
			notes = append(notes, fmt.Sprintf("The sources disagree on %s, so the target has the default.", name))
			delete(merged, name)
		}
	}
	return merged, notes
}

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

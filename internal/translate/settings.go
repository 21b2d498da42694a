package translate

import (
	"maps"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

// tuning are the prefixes of the settings that decide speed, size or logging, and no answer.
var tuning = strings.Fields(`aggregation. auto_expand_search_replicas auto_force_merge. bloom_filter_for_id_field. check_pending_flush.
	codec composite_index composite_store. compound_format derived_source. fast_refresh flush_after_merge force_memory_term_dictionary
	indexing.slowlog. knn mapper.dynamic mapping.dimension_fields. mapping.exclude_source_vectors mapping.source.mode mapping.synthetic_source_keep
	max_adjacency_matrix_filters max_slices_per_pit merge optimize_doc_id_lookup. periodic_flush_interval recovery. replication.type
	routing.allocation. search.concurrent search.slowlog. search.star_tree_index. segment_replication. seq_no. soft_deletes. store. translog.
	unreferenced_file_cleanup. use_compound_file`)

// unspoken are the values that servers give an index unasked, and that mean the same as none.
var unspoken = map[string]string{
	"index.replication.type": "document", "index.routing.allocation.include._tier_preference": "data_content",
	"index.mode": "standard", "index.search.default_pipeline": "_none", "index.knn": "false",
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// IsUnspoken reports whether a setting means the same as none.
func IsUnspoken(name string, value *jsontree.Node) bool {
	return value.Is(jsontree.Null) || unspoken[name] != "" && strings.EqualFold(unspoken[name], value.Text())
}

func (t *translator) settings() {
	for _, name := range slices.Sorted(maps.Keys(t.Settings)) {
		key, value := strings.TrimPrefix(name, "index."), t.Settings[name]
		if key == "codec" && t.Lacks("codec", value.Text()) {
			t.codec(value.Text())
			continue
		}
		if t.takes("settings", key, value) && !t.refusesWhenNew(key, value) {
			continue
		}
		delete(t.Settings, name)
		switch {
		case IsUnspoken(name, value), key == "knn": // the vectors' own changes say what becomes of them
		case hasPrefix(key, tuning...):
			t.note(Minor, "setting:"+name, "%s does not take %s: %s, so it is left out. It does not affect search results.", t.To, name, value)
		default:
			t.note(Loss, "setting:"+name, "%s does not take %s: %s, so it is left out.", t.To, name, value).
				Way = "Check that nothing relies on it."
		}
	}
}

// refusesWhenNew holds for the settings that To still knows, but only on an index that an earlier version made.
func (t *translator) refusesWhenNew(key string, value *jsontree.Node) bool {
	es8 := t.To.Since(engine.Elasticsearch, 8, 0)
	return es8 && strings.HasPrefix(key, "translog.retention.") ||
		key == "soft_deletes.enabled" && value.Text() == "false" && (es8 || t.To.Since(engine.OpenSearch, 2, 0))
}

func (t *translator) codec(name string) {
	nearest := "default"
	if hasPrefix(name, "zstd", "zlib", "qat_deflate", "legacy_best_compression") {
		nearest = "best_compression"
	}
	t.Settings["index.codec"] = text(nearest)
	t.note(Minor, "setting:index.codec", "%s lacks the codec %s, so index.codec is %s.", t.To, name, nearest)
}

// placement are the prefixes of the settings that name a cluster's nodes, tiers or disks.
var placement = []string{"index.routing.allocation.include.", "index.routing.allocation.exclude.", "index.routing.allocation.require.", "index.data_path"}

// Leave takes out of settings what ties an index to the nodes of its cluster, and names the files that it needs there.
// It keeps the settings that were written for the new cluster.
func Leave(settings, written stored.Settings) []Change {
	var r Result
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		switch value := settings[name]; {
		case hasPrefix(name, placement...) && written[name] == nil:
			if delete(settings, name); !IsUnspoken(name, value) && value.Text() != "" {
				r.note(Minor, "setting:"+name, "%s: %s names the old cluster's nodes, so it is left out.", name, value)
			}
		case !strings.HasPrefix(name, "index.analysis."):
		case strings.HasSuffix(name, ".synonyms_set"):
			r.note(Loss, "setting:"+name, "%s names the synonym set %s. esctl neither copies it nor compares it with the new cluster's.", name, value).
				Way = "Give the new cluster the same set, or write the synonyms into the settings. OpenSearch has no such sets."
		case namesFile(name, value):
			r.note(Loss, "setting:"+name, "%s: %s makes each node read a file of its own, which esctl can neither copy nor compare.", name, value).
				Way = "Put the same file on every node of the new cluster, or write its content into the settings."
		}
	}
	return r.Changes
}

func namesFile(name string, value *jsontree.Node) bool {
	option := name[strings.LastIndexByte(name, '.')+1:]
	return strings.HasSuffix(option, "_path") || option == "user_dictionary" || option == "rule_files" || option == "type" && value.Text() == "hunspell"
}

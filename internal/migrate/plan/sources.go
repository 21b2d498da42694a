package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/cluster"
	"esctl/internal/engine"
	"esctl/internal/mapping"
	"esctl/internal/reshape"
)

// CheckSource refuses an index whose documents cannot be read as they were written, or followed.
func CheckSource(index cluster.Index, spec reshape.Spec, e engine.Engine) error {
	if reason := unfitSource(index, spec, e); reason != "" {
		return fmt.Errorf("%s cannot be migrated: %s", index.Name, reason)
	}
	return nil
}

func unfitSource(index cluster.Index, spec reshape.Spec, e engine.Engine) string {
	const reload = "; load the new index from where the data came from"
	is := func(setting, value string) bool { return strings.EqualFold(index.Settings.Text(setting), value) }
	stored := index.Mappings.Get("_source")
	switch {
	case index.DataStream != "":
		return fmt.Sprintf("it backs the data stream %s; change the stream's template and roll it over instead", index.DataStream)
	case is("index.verified_before_close", "true"):
		return "it is closed; open it first"
	case is("index.blocks.read_only", "true") || is("index.blocks.read_only_allow_delete", "true"):
		return "it has a read-only block, under which its aliases cannot move; lift that, or set index.blocks.write instead"
	case stored.Get("enabled").Text() == "false" || is("index.mapping.source.mode", "disabled"):
		return "it does not store _source" + reload
	case stored.Get("includes").Len()+stored.Get("excludes").Len() > 0:
		return "its _source is filtered, so a copy would lose fields" + reload
	case stored.Get("mode").Text() == "synthetic", is("index.mapping.source.mode", "synthetic"), is("index.derived_source.enabled", "true"),
		(is("index.mode", "logsdb") || is("index.mode", "time_series")) && !is("index.mapping.source.mode", "stored"):
		return "its _source is rebuilt from the index and is not what was written" + reload
	case is("index.disable_sequence_numbers", "true"):
		return "it has no sequence numbers, which esctl needs to follow writes; stop the writers and use _reindex"
	case is("index.xpack.ccr.following_index", "true") || index.Settings.Text("index.plugins.replication.follower.leader_index") != "":
		return "it follows an index in another cluster; migrate that one"
	case is("index.replication.type", "segment") && !e.Since(engine.OpenSearch, 2, 9):
		return "its replicas copy segments and may lag, and this version cannot be told to read primaries"
	}
	omitsVectors := is("index.knn.derived_source.enabled", "true") ||
		e.Since(engine.Elasticsearch, 9, 2) && !is("index.mapping.exclude_source_vectors", "false")
	for field := range mapping.Fields(index.Mappings) {
		if omitsVectors && strings.Contains(field.Type(), "_vector") && spec.Keeps(field.Path) {
			return fmt.Sprintf("the vectors in %s are not kept in _source; leave them out with --drop, or use _reindex", field.Path)
		}
	}
	return ""
}

// checkOverlap refuses a target that readers of the source would see beside it.
func (p *Plan) checkOverlap() error {
	for pattern := range strings.SplitSeq(p.Source, ",") {
		if pattern = strings.TrimSpace(pattern); pattern == "_all" || mapping.Match(pattern, p.Target.Index) {
			return fmt.Errorf("the target %s matches the source %s, so its readers would see documents twice; choose another name", p.Target.Index, pattern)
		}
	}
	if p.Backup == p.Target.Index {
		return errors.New("the backup and the target need different names")
	}
	return nil
}

func sortedNames(indices map[string]cluster.Index) []string { return slices.Sorted(maps.Keys(indices)) }

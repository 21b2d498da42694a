package stored

import (
	"fmt"
	"strings"

	"esctl/internal/jsontree"
)

// SourceMode says how a mapping departs from storing documents as they were written. It is "" if it does not.
type SourceMode string

// The modes.
const (
	SourceDisabled  SourceMode = "disabled"
	SourceFiltered  SourceMode = "filtered"
	SourceSynthetic SourceMode = "synthetic"
)

// SourceModeOf reads the _source block of a mapping.
func SourceModeOf(mappings *jsontree.Node) SourceMode {
	switch source := mappings.Get("_source"); {
	case source.Get("enabled").Text() == "false" || strings.EqualFold(source.Get("mode").Text(), "disabled"):
		return SourceDisabled
	case source.Get("includes").Len()+source.Get("excludes").Len() > 0:
		return SourceFiltered
	case strings.EqualFold(source.Get("mode").Text(), "synthetic"):
		return SourceSynthetic
	}
	return ""
}

// WhyUncopyable says what in an index's nature keeps a migration from reading its documents as they
// were written, or from following its writes. It is "" if nothing does.
func WhyUncopyable(dataStream string, source SourceMode, setting func(name string) string) string {
	const reload = "; load the new index from where the data came from"
	is := func(name, value string) bool { return strings.EqualFold(setting(name), value) }
	switch {
	case dataStream != "":
		return fmt.Sprintf("it backs the data stream %s; change the stream's template and roll it over instead", dataStream)
	case source == SourceDisabled || is("index.mapping.source.mode", "disabled"):
		return "it does not store _source" + reload
	case source == SourceFiltered:
		return "its _source is filtered, so a copy would lose fields" + reload
	case source == SourceSynthetic, is("index.mapping.source.mode", "synthetic"),
		(is("index.mode", "logsdb") || is("index.mode", "time_series")) && !is("index.mapping.source.mode", "stored"):
		return "its _source is rebuilt from the index and is not what was written" + reload
	case is("index.disable_sequence_numbers", "true"):
		return "it has no sequence numbers, which esctl needs to follow writes; stop the writers and use _reindex"
	case is("index.xpack.ccr.following_index", "true") || setting("index.plugins.replication.follower.leader_index") != "":
		return "it follows an index in another cluster; migrate that one"
	}
	return ""
}

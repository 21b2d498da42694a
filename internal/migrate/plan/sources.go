package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/stored"
)

// CheckSource refuses an index whose documents cannot be read as they were written, or followed.
func CheckSource(index stored.Index, e engine.Engine) error {
	if reason := unfitSource(index, e); reason != "" {
		return fmt.Errorf("%s cannot be migrated: %s", index.Name, reason)
	}
	return nil
}

func unfitSource(index stored.Index, e engine.Engine) string {
	if reason := stored.WhyUncopyable(index.DataStream, stored.SourceModeOf(index.Mappings), index.Settings.Text); reason != "" {
		return reason
	}
	is := func(setting, value string) bool { return strings.EqualFold(index.Settings.Text(setting), value) }
	switch {
	case is("index.verified_before_close", "true"):
		return "it is closed; open it first"
	case is("index.blocks.read_only", "true") || is("index.blocks.read_only_allow_delete", "true"):
		return "it has a read-only block, under which its aliases cannot move; lift that, or set index.blocks.write instead"
	case cmp.Or(index.Settings.Text("index.search.default_pipeline"), "_none") != "_none" && !e.Since(engine.OpenSearch, 2, 9):
		return "its default search pipeline may hide documents, and esctl turns that off only where it knows of OpenSearch 2.9 or later; " +
			"in compatibility mode, it needs the right cluster:monitor/nodes/info to learn the version"
	case is("index.replication.type", "segment") && !e.Since(engine.OpenSearch, 2, 9):
		return "its replicas copy segments and may lag, and this version cannot be told to read primaries"
	}
	return ""
}

// KeepWhole are the settings that make a new index store documents as they are written, where it might otherwise
// rebuild their vectors or all of them. A source may do that, but a target that did could not be verified.
func KeepWhole(settings stored.Settings, mappings *jsontree.Node, e engine.Engine) stored.Settings {
	whole := stored.Settings{}
	for name, byDefault := range map[string]bool{
		"index.mapping.exclude_source_vectors": e.Since(engine.Elasticsearch, 9, 2),
		"index.knn.derived_source.enabled":     e.Since(engine.OpenSearch, 3, 0) && hasField(mappings, "knn_vector"),
		derivedSource:                          false,
	} {
		if set := settings.Text(name); set == "true" || set == "" && byDefault {
			whole[name] = jsontree.NewBool(false)
		}
	}
	return whole
}

func (b *builder) keepWhole(settings stored.Settings, mappings *jsontree.Node) {
	whole := KeepWhole(settings, mappings, b.to.Info.Engine)
	maps.Copy(settings, whole)
	if whole[derivedSource] != nil {
		b.note("The source rebuilds its documents, and the target will store them, which takes more disk. " +
			"A rollback refuses a later write that the source would give back in another order or spelling.")
	} else if len(whole) > 0 && hasField(mappings, "_vector") {
		b.note("The target stores vectors in _source so that they can be verified. That takes more disk, and searches return them unless told not to.")
	}
}

const derivedSource = "index.derived_source.enabled"

func hasField(mappings *jsontree.Node, typePart string) bool {
	return slices.ContainsFunc(slices.Collect(mapping.Fields(mappings)), func(f mapping.Field) bool { return strings.Contains(f.Type(), typePart) })
}

// CheckTarget refuses an index that would not give back the documents that are written to it.
func CheckTarget(index stored.Index, e engine.Engine) error {
	for name := range KeepWhole(index.Settings, index.Mappings, e) {
		if name == derivedSource || hasField(index.Mappings, "_vector") {
			return fmt.Errorf("%s rebuilds what is written to it; it needs %s set to false", index.Name, name)
		}
	}
	return CheckSource(index, e)
}

// checkOverlap refuses a target that readers of the source would see beside it.
func (p *Plan) checkOverlap() error {
	if p.Across() {
		return nil
	}
	for pattern := range strings.SplitSeq(p.Source, ",") {
		for _, target := range p.TargetNames() {
			if pattern = strings.TrimSpace(pattern); pattern == "_all" || mapping.Match(pattern, target) {
				return fmt.Errorf("the target %s matches the source %s, so its readers would see documents twice; choose another name", target, pattern)
			}
		}
	}
	if p.Backup == p.Target.Index {
		return errors.New("the backup and the target need different names")
	}
	return nil
}

func sortedNames(indices map[string]stored.Index) []string { return slices.Sorted(maps.Keys(indices)) }

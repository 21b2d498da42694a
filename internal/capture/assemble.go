package capture

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/stored"
)

// stateParts are read for every capture, and templateParts when asked for.
var (
	stateParts = []stored.Part{
		stored.PartMappings, stored.PartSettings, stored.PartIndexStats, stored.PartShards,
		stored.PartAliases, stored.PartDataStreams, stored.PartNodes, stored.PartClusterSettings,
	}
	templateParts = []stored.Part{stored.PartIndexTemplates, stored.PartComponentTemplates, stored.PartLegacyTemplates}
)

// activityParts say what the cluster is doing. Some are only in one engine, or in its later versions.
func activityParts(e engine.Engine) []stored.Part {
	parts := []stored.Part{stored.PartTasks, stored.PartPendingTasks, stored.PartHealth, stored.PartNodeInfo, stored.PartLifecycle, stored.PartRunningSnapshots}
	if e.Since(engine.Elasticsearch, 7, 4) {
		parts = append(parts, stored.PartSnapshotPolicies)
	}
	if e.Since(engine.Elasticsearch, 8, 7) {
		parts = append(parts, stored.PartHealthReport)
	}
	return parts
}

// assemble joins the parts that were read. It fails if none of them lists the indices.
func (s *state) assemble() (*Capture, error) {
	c := s.Capture
	names, ok := s.indexNames()
	if !ok {
		return nil, fmt.Errorf("cannot list the indices: %s", c.Missing(stored.PartSettings))
	}
	for _, name := range names {
		c.Indices = append(c.Indices, s.index(name))
	}
	c.moreShards = !s.everyShard && slices.ContainsFunc(slices.Collect(maps.Keys(s.shards)), func(name string) bool { return c.Index(name) == nil })
	for _, stream := range c.DataStreams {
		for _, name := range stream.Indices {
			if index := c.Index(name); index != nil {
				index.DataStream = stream.Name
				index.Hidden = s.hiddenStreams[stream.Name] || strings.HasPrefix(stream.Name, ".")
			}
		}
	}
	s.health.describe(&c.Now)
	for i := range c.Nodes {
		s.nodeInfo[c.Nodes[i].ID].describe(&c.Nodes[i])
	}
	for _, failure := range s.nodeFailures.Failures {
		c.Now.SilentNodes = append(c.Now.SilentNodes, failure.ID)
	}
	c.Now.NoteSilent(s.silentInTasks)
	c.noteFailures(stored.PartIndexStats, s.shardFailures.Failed, s.shardFailures.Total, "shards")
	c.noteFailures(stored.PartNodes, s.nodeFailures.Failed, s.nodeFailures.Total, "nodes")
	c.noteFailures(stored.PartTasks, len(s.silentInTasks), max(s.nodeFailures.Total, len(s.silentInTasks)), "nodes")
	c.sort()
	return &c, nil
}

func (c *Capture) noteFailures(part stored.Part, failed, total int, what string) {
	if failed > 0 {
		c.Gaps = append(c.Gaps, Gap{part, fmt.Sprintf("%d of %d %s did not answer", failed, total, what), true})
	}
}

// indexNames lists every index that any part knows. Parts disagree about system indices, and
// about indices that were made or deleted between two calls.
func (s *state) indexNames() (names []string, ok bool) {
	for _, part := range []stored.Part{stored.PartSettings, stored.PartMappings, stored.PartIndexStats, stored.PartShards} {
		ok = ok || s.Missing(part) == ""
	}
	names = slices.AppendSeq(names, maps.Keys(s.settings))
	names = slices.AppendSeq(names, maps.Keys(s.mappings))
	names = slices.AppendSeq(names, maps.Keys(s.stats))
	// Elasticsearch lists the shards of hidden indices too, where a wildcard should not match them.
	if !s.everyShard && (s.Target == "" || len(names) == 0) {
		names = slices.AppendSeq(names, maps.Keys(s.shards))
	}
	slices.Sort(names)
	return slices.Compact(names), ok
}

func (s *state) index(name string) *Index {
	settings, shards := s.settings[name], s.shards[name]
	slices.SortFunc(shards, func(a, b Shard) int {
		return cmp.Or(cmp.Compare(a.Number, b.Number), cmp.Compare(a.rank(), b.rank()), strings.Compare(a.Node, b.Node))
	})
	index := &Index{
		Name: name, Settings: settings, Shards: shards, Mapping: s.mappings[name],
		Hidden: settings["index.hidden"] == "true" || strings.HasPrefix(name, "."),
		Closed: settings["index.verified_before_close"] == "true",
	}
	primaries, active := 0, 0
	for _, shard := range shards {
		index.TotalBytes += shard.Bytes
		if shard.Primary {
			primaries++
			index.PrimaryBytes += shard.Bytes
			index.LuceneDocs += shard.Docs
			if shard.Active() && shard.Bytes > 0 { // even an empty shard has a size, once it has reported
				active++
			}
		}
	}
	index.Primaries = settings.Int("index.number_of_shards", primaries)
	index.Replicas = settings.Int("index.number_of_replicas", max(len(shards)/max(primaries, 1)-1, 0))
	index.Measured = primaries > 0 && active == primaries

	if stats := s.stats[name]; stats.Primaries.Docs != nil {
		index.Activity, index.Segments = stats.Total.activity(), stats.Primaries.Segments.Count
		index.DeletedDocs = stats.Primaries.Docs.Deleted
		if index.counted = !s.failed(name); index.counted {
			// For ten seconds a new shard can report no size; then the shard list's figure, or that of its segments, stands.
			index.PrimaryBytes = cmp.Or(max(stats.Primaries.Store.Bytes, stats.Primaries.Store.DataSetBytes), index.PrimaryBytes, stats.Primaries.Docs.Bytes)
			index.TotalBytes, index.LuceneDocs = cmp.Or(stats.Total.Store.Bytes, index.TotalBytes), stats.Primaries.Docs.Count
			index.Measured = (index.PrimaryBytes > 0 || index.LuceneDocs == 0) && !slices.ContainsFunc(shards, func(s Shard) bool { return s.Primary && !s.Active() })
		}
	}
	index.Measured = index.Measured && !index.Closed
	if index.Measured && (index.LuceneDocs == 0 || index.Mapping != nil && len(index.Mapping.Nested) == 0) {
		index.Docs = new(index.LuceneDocs)
	}
	return index
}

// failed reports whether a shard of the index may be missing from its statistics.
func (s *state) failed(index string) bool {
	failures := s.shardFailures.Failures
	return s.shardFailures.Failed > len(failures) || slices.ContainsFunc(failures, func(f stored.ShardFailure) bool { return f.Index == index })
}

// rank puts a primary before its replicas.
func (s Shard) rank() int {
	if s.Primary {
		return 0
	}
	return 1
}

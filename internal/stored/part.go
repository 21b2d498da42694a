package stored

import "esctl/internal/engine"

// Info identifies a cluster.
type Info struct {
	Name   string        `json:"name"`
	UUID   string        `json:"uuid"`
	Engine engine.Engine `json:"engine"`
}

// Part is one API's share of a cluster's state.
type Part string

// The parts.
const (
	PartSettings           Part = "index-settings"
	PartMappings           Part = "mappings"
	PartAliases            Part = "aliases"
	PartDataStreams        Part = "data-streams"
	PartIndexStats         Part = "index-stats"
	PartShards             Part = "shards"
	PartNodes              Part = "node-stats"
	PartClusterSettings    Part = "cluster-settings"
	PartIndexTemplates     Part = "index-templates"
	PartComponentTemplates Part = "component-templates"
	PartLegacyTemplates    Part = "legacy-templates"
)

// The parts that say what a cluster is doing.
const (
	PartHealth           Part = "cluster-health"
	PartNodeInfo         Part = "node-info"
	PartTasks            Part = "tasks"
	PartPendingTasks     Part = "pending-tasks"
	PartHealthReport     Part = "health-report"
	PartLifecycle        Part = "lifecycle"
	PartRunningSnapshots Part = "snapshots"
	PartSnapshotPolicies Part = "snapshot-policies"
	// Only Elasticsearch has these, from 7.15. The first flushes the index and reads all its files.
	PartDiskUsage  Part = "disk-usage"
	PartFieldUsage Part = "field-usage"
)

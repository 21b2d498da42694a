package cluster

import (
	"context"
	"io"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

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

// Scope is the indices that a call covers.
type Scope struct {
	Target string // "" is every index
	Hidden bool   // wildcards match hidden indices too
	// NodeWait is how long the cluster waits for each node before it answers without it. Zero is a
	// part of the client's timeout.
	NodeWait time.Duration
}

// ReadPart hands a part's reply to read as it arrives, since some run to hundreds of megabytes.
// After a cut connection, read is called again with the reply from its start.
func (c *Client) ReadPart(ctx context.Context, part Part, scope Scope, read func(io.Reader) error) error {
	if scope.NodeWait == 0 {
		scope.NodeWait = min(c.timeout/2, 10*time.Second)
	}
	if part == PartSettings || part == PartMappings || part == PartAliases {
		scope.Target = c.withoutSystemIndices(ctx, scope.Target)
	}
	return c.stream(ctx, c.partRequest(part, scope), read)
}

func (c *Client) partRequest(part Part, scope Scope) esapi.Request {
	names, open, all := escape(scope.Target), "open", "open,closed"
	if len(names) == 0 {
		names = []string{"*"} // Amazon's domains refuse some calls that name no index
	}
	if scope.Hidden {
		open, all = "open,hidden", "all"
	}
	switch part {
	case PartSettings:
		return esapi.IndicesGetSettingsRequest{Index: names, ExpandWildcards: all, FlatSettings: new(true)}
	case PartMappings:
		return esapi.IndicesGetMappingRequest{Index: names, ExpandWildcards: all}
	case PartAliases:
		return esapi.IndicesGetAliasRequest{Index: names, ExpandWildcards: all}
	case PartDataStreams:
		return esapi.IndicesGetDataStreamRequest{Name: escape(scope.Target)}
	case PartIndexStats:
		return esapi.IndicesStatsRequest{
			Index: names, ExpandWildcards: open, ForbidClosedIndices: new(false),
			Metric: []string{"docs", "store", "indexing", "search", "get", "segments", "fielddata", "query_cache", "request_cache", "refresh", "merge"},
		}
	case PartShards:
		if scope.Target == "" {
			names = nil // a wildcard would leave hidden indices out
		}
		return esapi.CatShardsRequest{
			Index: names, Format: "json", Bytes: "b",
			H: []string{"index", "shard", "prirep", "state", "docs", "store", "node", "unassigned.reason"},
		}
	case PartNodes:
		return esapi.NodesStatsRequest{
			Metric: []string{"indices", "os", "process", "jvm", "fs", "thread_pool", "breaker", "indexing_pressure", "ingest"}, Timeout: scope.NodeWait,
		}
	case PartClusterSettings:
		return esapi.ClusterGetSettingsRequest{FlatSettings: new(true), IncludeDefaults: new(true)}
	case PartIndexTemplates:
		return esapi.IndicesGetIndexTemplateRequest{}
	case PartComponentTemplates:
		return esapi.ClusterGetComponentTemplateRequest{}
	case PartLegacyTemplates:
		return esapi.IndicesGetTemplateRequest{}
	}
	return c.activityRequest(part, scope, names)
}

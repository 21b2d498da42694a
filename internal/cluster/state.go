package cluster

import (
	"context"
	"io"
	"time"

	"esctl/internal/stored"

	"github.com/elastic/go-elasticsearch/v8/esapi"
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
func (c *Client) ReadPart(ctx context.Context, part stored.Part, scope Scope, read func(io.Reader) error) error {
	if scope.NodeWait == 0 {
		scope.NodeWait = min(c.timeout/2, 10*time.Second)
	}
	if part == stored.PartSettings || part == stored.PartMappings || part == stored.PartAliases {
		scope.Target = c.withoutSystemIndices(ctx, scope.Target)
	}
	return c.stream(ctx, c.partRequest(part, scope), read)
}

func (c *Client) partRequest(part stored.Part, scope Scope) esapi.Request {
	names, open, all := escape(scope.Target), "open", "open,closed"
	if len(names) == 0 {
		names = []string{"*"} // Amazon's domains refuse some calls that name no index
	}
	if scope.Hidden {
		open, all = "open,hidden", "all"
	}
	switch part {
	case stored.PartSettings:
		return esapi.IndicesGetSettingsRequest{Index: names, ExpandWildcards: all, FlatSettings: new(true)}
	case stored.PartMappings:
		return esapi.IndicesGetMappingRequest{Index: names, ExpandWildcards: all}
	case stored.PartAliases:
		return esapi.IndicesGetAliasRequest{Index: names, ExpandWildcards: all}
	case stored.PartDataStreams:
		return esapi.IndicesGetDataStreamRequest{Name: escape(scope.Target)}
	case stored.PartIndexStats:
		return esapi.IndicesStatsRequest{
			Index: names, ExpandWildcards: open, ForbidClosedIndices: new(false),
			Metric: []string{"docs", "store", "indexing", "search", "get", "segments", "fielddata", "query_cache", "request_cache", "refresh", "merge"},
		}
	case stored.PartShards:
		if scope.Target == "" {
			names = nil // a wildcard would leave hidden indices out
		}
		return esapi.CatShardsRequest{
			Index: names, Format: "json", Bytes: "b",
			H: []string{"index", "shard", "prirep", "state", "docs", "store", "node", "unassigned.reason"},
		}
	case stored.PartNodes:
		return esapi.NodesStatsRequest{
			Metric: []string{"indices", "os", "process", "jvm", "fs", "thread_pool", "breaker", "indexing_pressure", "ingest"}, Timeout: scope.NodeWait,
		}
	case stored.PartClusterSettings:
		return esapi.ClusterGetSettingsRequest{FlatSettings: new(true), IncludeDefaults: new(true)}
	case stored.PartIndexTemplates:
		return esapi.IndicesGetIndexTemplateRequest{}
	case stored.PartComponentTemplates:
		return esapi.ClusterGetComponentTemplateRequest{}
	case stored.PartLegacyTemplates:
		return esapi.IndicesGetTemplateRequest{}
	}
	return c.activityRequest(part, scope, names)
}

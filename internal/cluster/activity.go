package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"esctl/internal/stored"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/engine"
)

// electionTime is how long a cluster without a master gets to choose one, before a call says that it has none.
const electionTime = 2 * time.Second

func (c *Client) activityRequest(part stored.Part, scope Scope, names []string) esapi.Request {
	target := strings.Join(names, ",")
	switch part {
	case stored.PartHealth:
		return esapi.ClusterHealthRequest{MasterTimeout: min(scope.NodeWait, electionTime), Timeout: scope.NodeWait}
	case stored.PartNodeInfo:
		return esapi.NodesInfoRequest{
			NodeID: []string{"_all"}, Metric: []string{"os", "process", "thread_pool"}, Timeout: scope.NodeWait,
			FilterPath: []string{"nodes.*.os.allocated_processors", "nodes.*.process.mlockall", "nodes.*.thread_pool.*.queue_size"},
		}
	case stored.PartTasks:
		return esapi.TasksListRequest{Detailed: new(true), Actions: []string{"indices:data/*", "indices:admin/forcemerge"}, Timeout: scope.NodeWait}
	case stored.PartPendingTasks:
		return esapi.ClusterPendingTasksRequest{MasterTimeout: scope.NodeWait}
	case stored.PartHealthReport:
		return esapi.HealthReportRequest{Size: new(10)}
	case stored.PartLifecycle:
		if c.Info.Engine.Name == engine.OpenSearch {
			return withPath{esapi.InfoRequest{}, "/", "/_plugins/_ism/explain/" + cmp.Or(scope.Target, "*")}
		}
		return esapi.ILMExplainLifecycleRequest{Index: target, OnlyErrors: new(true)}
	case stored.PartRunningSnapshots:
		return esapi.SnapshotStatusRequest{
			MasterTimeout: scope.NodeWait,
			FilterPath:    []string{"snapshots.snapshot", "snapshots.repository", "snapshots.state", "snapshots.shards_stats", "snapshots.stats"},
		}
	case stored.PartSnapshotPolicies:
		return esapi.SlmGetLifecycleRequest{}
	case stored.PartDiskUsage:
		return esapi.IndicesDiskUsageRequest{Index: target, RunExpensiveTasks: new(true)}
	case stored.PartFieldUsage:
		return esapi.IndicesFieldUsageStatsRequest{Index: target}
	}
	panic("no request reads " + part)
}

// ExplainAllocation hands read the cluster's reasons for where a copy of a shard is, or is not.
func (c *Client) ExplainAllocation(ctx context.Context, shard stored.Shard, primary bool, read func(io.Reader) error) error {
	body := jsonBody(object{"index": shard.Index, "shard": shard.Number, "primary": primary})
	return c.stream(ctx, esapi.ClusterAllocationExplainRequest{Body: body}, read)
}

// IsUnknownAPI reports whether the cluster has no such call, as when it lacks a plugin. It then
// knows no handler, or takes the path for that of an index.
func IsUnknownAPI(err error) bool {
	reply, ok := errors.AsType[*Error](err)
	return ok && (reply.Status == http.StatusMethodNotAllowed || reply.Type == "invalid_index_name_exception" || strings.Contains(reply.Message, "no handler found"))
}

// IsMasterless reports whether a call failed because the cluster has no master.
func IsMasterless(err error) bool {
	reply, ok := errors.AsType[*Error](err)
	return ok && strings.HasSuffix(reply.Type, "_not_discovered_exception")
}

package capture

import (
	"slices"
	"strings"
)

// Node is one server. A size that the cluster does not report is 0.
type Node struct {
	ID            string   `json:"id"`
	Name          string   `json:"name"`
	Roles         []string `json:"roles"`
	Temperature   string   `json:"temperature,omitzero"` // hot, warm or cold, if an attribute says so
	UptimeMillis  int64    `json:"uptime_millis"`
	HeapBytes     int64    `json:"heap_bytes"`
	HeapUsedBytes int64    `json:"heap_used_bytes"`
	RAMBytes      int64    `json:"ram_bytes"` // the container's limit, if it has one
	DiskBytes     int64    `json:"disk_bytes"`
	DiskFreeBytes int64    `json:"disk_free_bytes"`
	StoreBytes    int64    `json:"store_bytes"` // of the shards it holds

	Processors   int  `json:"processors,omitzero"`
	MemoryLocked bool `json:"memory_locked,omitzero"` // so that it cannot be swapped out

	Load     NodeLoad  `json:"load,omitzero"`
	Activity Activity  `json:"activity,omitzero"` // since it started
	Recent   *Activity `json:"recent,omitzero"`   // during the interval
}

// NodeLoad is how busy a node is at one moment.
type NodeLoad struct {
	CPUPercent     int             `json:"cpu_percent,omitzero"` // of the node's own process
	HostCPUPercent int             `json:"host_cpu_percent,omitzero"`
	OldHeapBytes   int64           `json:"old_heap_bytes,omitzero"` // what has outlived several collections
	SwapBytes      int64           `json:"swap_bytes,omitzero"`     // in use on its host
	OpenFiles      int64           `json:"open_files,omitzero"`
	MaxFiles       int64           `json:"max_files,omitzero"`
	Pools          map[string]Pool `json:"pools,omitempty"` // those with work in hand
}

// Pool is a thread pool's work in hand.
type Pool struct {
	Threads  int `json:"threads"`
	Active   int `json:"active"`
	Queue    int `json:"queue"`
	Capacity int `json:"capacity,omitzero"` // of the queue; 0 if it is unknown or has no bound
	// EarlierQueue is the queue at the start of the interval.
	EarlierQueue int `json:"earlier_queue,omitzero"`
}

// Backlogged reports whether more is queued than a passing burst explains.
func (p Pool) Backlogged() bool { return p.Queue >= max(5, 2*p.Threads) }

// CPUPercent is how much of its processors the node used in an interval of that length or, without one, at the last reading.
func (n Node) CPUPercent(intervalSeconds float64) int {
	if n.Recent == nil || n.Processors == 0 || intervalSeconds == 0 {
		return n.Load.CPUPercent
	}
	return min(int(float64(n.Recent.CPUMillis)/(10*intervalSeconds*float64(n.Processors))), 100)
}

// Tier names the node's data roles. Shards are balanced among the nodes of one tier.
func (n Node) Tier() string {
	var roles []string
	for _, role := range n.Roles {
		if role == "data" {
			return role
		}
		if strings.HasPrefix(role, "data_") {
			roles = append(roles, role)
		}
	}
	slices.Sort(roles)
	return strings.Join(roles, ",")
}

// HoldsData reports whether the node takes ordinary shards. A frozen node only caches snapshots.
func (n Node) HoldsData() bool { return n.Tier() != "" && n.Tier() != "data_frozen" }

// MasterEligible reports whether the node can come to manage the cluster.
func (n Node) MasterEligible() bool {
	return (slices.Contains(n.Roles, "master") || slices.Contains(n.Roles, "cluster_manager")) && !slices.Contains(n.Roles, "voting_only")
}

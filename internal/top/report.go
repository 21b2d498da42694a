// Package top watches a cluster: what its nodes and indices are doing, and which shapes of search use it.
package top

import (
	"time"

	"esctl/internal/stored"

	"github.com/go-json-experiment/json/jsontext"

	"esctl/analyzers"
	"esctl/internal/activity"
	"esctl/internal/workload/latency"
)

// Report is the last interval. Its lists have the busiest first, and its histories the oldest reading first.
type Report struct {
	Cluster         stored.Info `json:"cluster"`
	Status          string      `json:"status,omitzero"` // green, yellow or red
	Taken           time.Time   `json:"taken"`
	IntervalSeconds float64     `json:"interval_seconds"`

	Findings   []analyzers.Finding   `json:"findings"`
	NotChecked []analyzers.Unchecked `json:"not_checked"`
	// Silent names the nodes that did not answer, or that have left the cluster since an earlier reading.
	Silent  []string `json:"silent_nodes"`
	Nodes   []Node   `json:"nodes"`
	Indices []Index  `json:"indices"` // those that did any work in the readings that History covers

	Shapes  []Shape `json:"shapes"`
	Samples int     `json:"samples"` // of the running searches, which the shapes' shares come from
	// ByThreads says that a share is of the threads at work. Otherwise it is of the searches in hand, waiting or not.
	ByThreads bool `json:"shares_by_threads"`
}

// Ailing reports whether the cluster is red or a node did not answer, neither of which is a finding.
func (r Report) Ailing() bool { return r.Status == "red" || len(r.Silent) > 0 }

// Work is what a node or an index did in each second. Every shard copy counts its own.
type Work struct {
	Queries     float64        `json:"queries_per_second"`
	QueryMillis latency.Millis `json:"millis_per_query"`
	Writes      float64        `json:"writes_per_second"`
	WriteMillis latency.Millis `json:"millis_per_write"`
}

// Node is one server.
type Node struct {
	Name     string    `json:"name"`
	CPU      float64   `json:"cpu"`  // its process's share of its processors
	Heap     float64   `json:"heap"` // the share in use
	GC       float64   `json:"gc"`   // the share of the time
	Disk     float64   `json:"disk"` // the share in use
	Queued   int       `json:"queued"`
	Rejected int64     `json:"rejected"` // in the interval
	*Work              // nil, and GC and Rejected unknown, if it was missing from the reading before
	History  []float64 `json:"cpu_history"`
}

// Index is one index.
type Index struct {
	Name string `json:"name"`
	// Busy is the seconds that it spent on queries, writes, refreshes and merges in each second. The
	// engines count each of those when it ends.
	Busy float64 `json:"busy"`
	Work
	Refreshes float64   `json:"refreshes_per_second"`
	Merges    int64     `json:"merges"` // running
	History   []float64 `json:"busy_history"`
}

// Shape is the searches that differ only in their values.
type Shape struct {
	ID      string    `json:"id"` // as in workload summary
	Shape   string    `json:"shape"`
	Share   float64   `json:"share"`
	Running float64   `json:"mean_running"` // in the interval
	History []float64 `json:"running_history"`
	Indices []string  `json:"indices"`
	Callers []string  `json:"callers"`

	Searches []activity.Search   `json:"searches"`         // at the last sample, the longest first, without their bodies
	Example  jsontext.Value      `json:"example,omitzero"` // the one that was seen running the longest
	Longest  latency.Millis      `json:"longest_millis"`   // how long that had run
	Advice   []analyzers.Finding `json:"advice"`
}

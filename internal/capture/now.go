package capture

import (
	"slices"
	"time"

	"esctl/internal/activity"
	"esctl/internal/stored"
)

// Now is what a cluster is doing, beside its nodes' and indices' counters.
type Now struct {
	// Parts are those that were asked for. Gaps says which of them could not be read.
	Parts       []stored.Part `json:"parts,omitempty"`
	Status      string        `json:"status,omitzero"` // green, yellow or red
	NoMaster    bool          `json:"no_master,omitzero"`
	SilentNodes []string      `json:"silent_nodes,omitempty"` // the ids of those that sent no statistics, or no tasks

	Searches []Search          `json:"searches,omitempty"` // the longest first
	Jobs     []Job             `json:"jobs,omitempty"`     // likewise
	Writes   map[string]Writes `json:"writes,omitempty"`   // by index
	Pending  Pending           `json:"pending"`

	Indicators      []Indicator      `json:"indicators,omitempty"` // of the health report, unless they are green
	LifecycleErrors []LifecycleError `json:"lifecycle_errors,omitempty"`
	Snapshots       []Snapshot       `json:"snapshots,omitempty"` // that are running
	FailedPolicies  []SnapshotPolicy `json:"failed_snapshot_policies,omitempty"`
	Explanations    []Explanation    `json:"explanations,omitempty"` // of some unassigned shards
}

// Search is a running search. Only a Glance has its body, routing and preference.
type Search struct {
	activity.Search
	ShardNodes []string `json:"shard_nodes,omitempty"` // the names of those that work on it
}

// Job is a reindex, an update or delete by query, or a force merge.
type Job struct {
	activity.Task
	Indices string `json:"indices"` // that it changes, as a comma list
}

// Writes are the bulk requests that an index's primaries are working on or have in their queues.
type Writes struct {
	Requests   int `json:"requests"`
	Docs       int `json:"docs"`
	Refreshing int `json:"refreshing,omitzero"` // requests sent with refresh=true
}

// Pending is the master's queue of changes to the cluster state.
type Pending struct {
	Count        int            `json:"count"`
	OldestMillis int64          `json:"oldest_millis"`
	Kinds        map[string]int `json:"kinds,omitempty"`    // such as put-mapping
	Mappings     map[string]int `json:"mappings,omitempty"` // changes of mapping, by index
}

// Indicator is one subject of Elasticsearch's health report.
type Indicator struct {
	Name    string `json:"name"`
	Status  string `json:"status"`
	Symptom string `json:"symptom"`
	Cause   string `json:"cause,omitzero"`
	Action  string `json:"action,omitzero"`
}

// LifecycleError is an index on which its ILM or ISM policy has failed.
type LifecycleError struct {
	Index  string `json:"index"`
	Policy string `json:"policy"`
	Step   string `json:"step"`
	Reason string `json:"reason"`
	// Retrying is true if ILM is trying the step again by itself. Its count of failures stays after the cause is mended.
	Retrying bool `json:"retrying,omitzero"`
}

// Snapshot is one that is being taken. A bundle has only its names.
type Snapshot struct {
	Repository string `json:"repository"`
	Name       string `json:"name"`
	Millis     int64  `json:"millis,omitzero"`
	Shards     int    `json:"shards,omitzero"`
	ShardsDone int    `json:"shards_done,omitzero"`
}

// SnapshotPolicy is one whose last run failed.
type SnapshotPolicy struct {
	Name       string    `json:"name"`
	Repository string    `json:"repository"`
	Failed     time.Time `json:"failed"`
	Succeeded  time.Time `json:"succeeded,omitzero"`
	Reason     string    `json:"reason"`
}

// Explanation is why no node holds a copy of a shard.
type Explanation struct {
	Index   string `json:"index"`
	Shard   int    `json:"shard"`
	Primary bool   `json:"primary,omitzero"`
	Verdict string `json:"verdict"` // such as no, throttled, allocation_delayed or no_valid_shard_copy
	Summary string `json:"summary"`
	Failure string `json:"failure,omitzero"` // of the last try
	// Objections has one for each decider that refused a node, the one that refused most first.
	Objections []Objection `json:"objections,omitempty"`
}

// Objection is an allocation decider's reason for refusing nodes.
type Objection struct {
	Decider string `json:"decider"`
	Reason  string `json:"reason"`
	Nodes   int    `json:"nodes"`
}

// dropValues leaves of each search only its shape, as captures and reports get shared.
func (n *Now) dropValues() {
	for i := range n.Searches {
		search := &n.Searches[i]
		search.Body, search.Routing, search.Preference = "", "", ""
	}
}

// Status is green, yellow or red: that of the cluster or, with a target, of its indices. It is "" if unknown.
func (c *Capture) Status() string {
	indices := c.Indices
	if c.Target == "" {
		if c.Now.Status != "" {
			return c.Now.Status
		}
		indices = slices.Concat(indices, c.Others)
	}
	status := ""
	for _, index := range indices {
		for _, shard := range index.Shards {
			switch {
			case !shard.Active() && shard.Primary:
				return "red"
			case !shard.Active():
				status = "yellow"
			case status == "":
				status = "green"
			}
		}
	}
	return status
}

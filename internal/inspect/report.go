// Package inspect turns a capture into the report of `esctl inspect`.
package inspect

import (
	"slices"
	"time"

	"esctl/internal/stored"

	"esctl/analyzers"
	"esctl/internal/capture"
)

// Report is a cluster's findings and layout. A number that could not be read is nil.
type Report struct {
	Cluster         stored.Info           `json:"cluster"`
	Taken           time.Time             `json:"taken,omitzero"`
	Target          string                `json:"target,omitzero"`
	Status          string                `json:"status,omitzero"` // green, yellow or red
	Preset          string                `json:"preset"`
	IntervalSeconds float64               `json:"interval_seconds,omitzero"`
	Findings        []analyzers.Finding   `json:"findings"`
	Ignored         int                   `json:"ignored,omitzero"` // by the configuration
	Checked         []stored.Part         `json:"checked"`
	NotChecked      []analyzers.Unchecked `json:"not_checked"`
	Aliases         []Group               `json:"aliases"`
	DataStreams     []Group               `json:"data_streams"`
	Indices         []Index               `json:"indices"`
	Nodes           []Node                `json:"nodes"`

	State *capture.Capture `json:"-"` // for charts
}

// Group is an alias or a data stream.
type Group struct {
	Name         string   `json:"name"`
	Indices      []string `json:"indices"`
	Shards       int      `json:"shards"` // that a search visits
	PrimaryBytes *int64   `json:"primary_bytes"`
	Docs         *int64   `json:"docs"` // of the indices, whatever an alias filters out
	Filtered     bool     `json:"filtered,omitzero"`
}

// Index is one index.
type Index struct {
	Name         string `json:"name"`
	DataStream   string `json:"data_stream,omitzero"`
	Closed       bool   `json:"closed,omitzero"`
	Primaries    int    `json:"primaries"`
	Replicas     int    `json:"replicas"`
	PrimaryBytes *int64 `json:"primary_bytes"`
	Docs         *int64 `json:"docs"`
	LuceneDocs   *int64 `json:"lucene_docs"`
	Fields       *int   `json:"fields"`
	FieldLimit   *int   `json:"field_limit"`
	Rates        *Rates `json:"rates,omitzero"`
	// FieldCosts are its fields, the largest first, if they were measured.
	FieldCosts []capture.FieldCost `json:"field_costs,omitempty"`
}

// Node is one server.
type Node struct {
	Name          string   `json:"name"`
	Roles         []string `json:"roles"`
	Shards        *int     `json:"shards"` // nil also when a target is named
	StoreBytes    int64    `json:"store_bytes"`
	HeapBytes     int64    `json:"heap_bytes"`
	HeapUsedBytes int64    `json:"heap_used_bytes"`
	CPUPercent    *int     `json:"cpu_percent"`
	RAMBytes      int64    `json:"ram_bytes"`
	DiskBytes     int64    `json:"disk_bytes"`
	DiskFreeBytes int64    `json:"disk_free_bytes"`
	Rates         *Rates   `json:"rates,omitzero"`
}

// Rates are the work of each second during the interval. Every shard copy counts its own.
type Rates struct {
	Queries float64 `json:"queries_per_second"`
	Writes  float64 `json:"writes_per_second"`
}

// Filter changes and drops findings, as a configuration does.
type Filter func([]analyzers.Finding) (kept []analyzers.Finding, ignored int)

// Run diagnoses state.
func Run(state *capture.Capture, preset analyzers.Preset, filter Filter) Report {
	r := Report{Cluster: state.Cluster, Taken: state.Taken, Target: state.Target, Preset: preset.Name, IntervalSeconds: state.IntervalSeconds, State: state}
	r.Findings, r.NotChecked = analyzers.Diagnose(state, preset)
	r.Findings, r.Ignored = filter(r.Findings)
	r.Findings = analyzers.Fold(analyzers.Join(r.Findings))
	r.Status, r.Checked = state.Status(), checked(state)

	for _, alias := range state.Aliases {
		g := r.group(alias.Name, state.IndicesOf(alias))
		g.Shards = state.Visits(alias)
		for _, member := range alias.Members {
			g.Filtered = g.Filtered || member.Filtered
		}
		r.Aliases = append(r.Aliases, g)
	}
	for _, stream := range state.DataStreams {
		r.DataStreams = append(r.DataStreams, r.group(stream.Name, stream.Indices))
	}
	for _, index := range state.Indices {
		r.Indices = append(r.Indices, r.index(index))
	}
	held := state.Holdings()
	for _, n := range state.Nodes {
		node := Node{
			Name: n.Name, Roles: n.Roles, StoreBytes: n.StoreBytes, HeapBytes: n.HeapBytes, HeapUsedBytes: n.HeapUsedBytes, RAMBytes: n.RAMBytes,
			DiskBytes: n.DiskBytes, DiskFreeBytes: n.DiskFreeBytes, Rates: r.rates(n.Recent),
		}
		if state.Target == "" && state.Missing(stored.PartShards) == "" {
			node.Shards = new(held[n.Name].Shards)
		}
		if n.Activity.CPUMillis > 0 {
			node.CPUPercent = new(n.CPUPercent(state.IntervalSeconds))
		}
		r.Nodes = append(r.Nodes, node)
	}
	return r
}

// checked lists the parts that were read, in whole or in part, and that some rule looked at.
func checked(state *capture.Capture) []stored.Part {
	parts := []stored.Part{stored.PartMappings, stored.PartSettings, stored.PartAliases, stored.PartShards, stored.PartIndexStats}
	if state.Target == "" {
		parts = append(parts, stored.PartNodes, stored.PartClusterSettings)
	}
	for _, part := range state.Now.Parts {
		if state.Target == "" && part != stored.PartNodeInfo || part == stored.PartTasks || part == stored.PartLifecycle {
			parts = append(parts, part)
		}
	}
	if state.Sampled {
		parts = append(parts, capture.PartSamples)
	}
	if slices.ContainsFunc(state.Indices, func(i *capture.Index) bool { return i.FieldUse != nil }) {
		parts = append(parts, capture.PartFieldUse)
	}
	return slices.DeleteFunc(parts, func(part stored.Part) bool { return state.Missing(part) != "" })
}

func (r Report) group(name string, members []string) Group {
	g := Group{Name: name, Indices: members, PrimaryBytes: new(int64), Docs: new(int64)}
	for _, member := range members {
		if index := r.State.Index(member); index != nil && !index.Closed {
			row := r.index(index)
			g.Shards += index.Primaries
			g.PrimaryBytes, g.Docs = sum(g.PrimaryBytes, row.PrimaryBytes), sum(g.Docs, row.Docs)
		}
	}
	return g
}

// sum is unknown if either part is.
func sum(a, b *int64) *int64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}

func (r Report) index(i *capture.Index) Index {
	row := Index{Name: i.Name, DataStream: i.DataStream, Closed: i.Closed, Primaries: i.Primaries, Replicas: i.Replicas, Docs: i.Docs, Rates: r.rates(i.Recent)}
	if i.Measured {
		row.PrimaryBytes, row.LuceneDocs = &i.PrimaryBytes, &i.LuceneDocs
	}
	if i.Mapping != nil {
		row.Fields = &i.Mapping.Count
	}
	if i.FieldUse != nil {
		row.FieldCosts = i.FieldUse.Fields
	}
	if len(i.Settings) > 0 {
		row.FieldLimit = new(i.FieldLimit())
	}
	return row
}

func (r Report) rates(recent *capture.Activity) *Rates {
	if recent == nil || r.IntervalSeconds == 0 {
		return nil
	}
	return &Rates{float64(recent.Queries) / r.IntervalSeconds, float64(recent.Writes) / r.IntervalSeconds}
}

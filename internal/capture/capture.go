// Package capture holds a cluster's state as one value, filled from a live cluster, a saved file or
// a diagnostics bundle. Replies are digested as they stream in; no mapping is kept as a tree.
package capture

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/stored"
)

// Capture is a cluster's state at one moment. Its lists are sorted by name.
type Capture struct {
	Cluster stored.Info `json:"cluster"`
	Taken   time.Time   `json:"taken,omitzero"`
	Target  string      `json:"target,omitzero"` // what it was narrowed to; "" is the whole cluster
	// IntervalSeconds is the time that the Recent counters cover, or 0 if there are none.
	IntervalSeconds float64 `json:"interval_seconds,omitzero"`
	Sampled         bool    `json:"sampled,omitzero"`
	Gaps            []Gap   `json:"gaps,omitempty"`

	Settings    Settings     `json:"settings"` // of the cluster, as in effect
	Nodes       []Node       `json:"nodes"`
	Aliases     []Alias      `json:"aliases"`
	DataStreams []DataStream `json:"data_streams"`
	Templates   Templates    `json:"templates,omitzero"`
	Now         Now          `json:"now"`
	Indices     []*Index     `json:"indices"`
	// Others are the indices that Select left out. They still take up room on the nodes.
	Others []*Index `json:"-"`
	// OtherAliases are those that reach beyond what Select kept.
	OtherAliases []Alias `json:"-"`

	read       time.Time // when a live reading began, unrounded
	moreShards bool      // the list of shards had indices that no other part gave
}

// Gap is a part of the state that could not be read, or only some of it.
type Gap struct {
	Part    stored.Part `json:"part"`
	Reason  string      `json:"reason"`
	Partial bool        `json:"partial,omitzero"`
}

// The parts that take a call for each index or shard.
const (
	PartCounts     stored.Part = "document-counts"
	PartSamples    stored.Part = "samples"
	PartAllocation stored.Part = "allocation"
	PartGrowth     stored.Part = "mapping-growth"
	PartFieldUse   stored.Part = "field-use"
)

// PartNow stands for all that the cluster is doing, which the first captures did not hold.
const PartNow stored.Part = "current-activity"

// Missing says why nothing of a part could be read, or is "" if something was.
func (c *Capture) Missing(part stored.Part) (reason string) {
	for _, gap := range c.Gaps {
		if gap.Part == part && !gap.Partial {
			return gap.Reason
		}
	}
	return ""
}

// Index finds an index by name, or returns nil.
func (c *Capture) Index(name string) *Index {
	at, found := slices.BinarySearchFunc(c.Indices, name, func(i *Index, name string) int { return strings.Compare(i.Name, name) })
	if !found {
		return nil
	}
	return c.Indices[at]
}

// DataNodes are the nodes that hold shards.
func (c *Capture) DataNodes() []Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n Node) bool { return !n.HoldsData() })
}

// Settings are values under their full dotted names.
type Settings map[string]string

// Int is a setting's value, or fallback if it is not set.
func (s Settings) Int(name string, fallback int) int {
	if n, err := strconv.Atoi(s[name]); err == nil {
		return n
	}
	return fallback
}

// Index is one index.
type Index struct {
	Name       string   `json:"name"`
	DataStream string   `json:"data_stream,omitzero"`
	Hidden     bool     `json:"hidden,omitzero"` // or system; a backing index is as hidden as its stream
	Closed     bool     `json:"closed,omitzero"`
	Forbidden  bool     `json:"forbidden,omitzero"` // to the user who read it, so little is known of it
	Primaries  int      `json:"primaries"`
	Replicas   int      `json:"replicas"`
	Settings   Settings `json:"settings"` // those that are set, without analysis

	// Measured is false if the sizes below are unknown or leave a primary out.
	Measured     bool  `json:"measured"`
	PrimaryBytes int64 `json:"primary_bytes"`
	TotalBytes   int64 `json:"total_bytes"`
	LuceneDocs   int64 `json:"lucene_docs"` // nested objects count
	// Docs is what a search counts. It is nil if unknown, as for an index with nested fields in a bundle.
	Docs        *int64 `json:"docs"`
	DeletedDocs int64  `json:"deleted_docs"`
	Segments    int64  `json:"segments"` // of the primaries

	Activity Activity  `json:"activity,omitzero"` // of all copies, since each started
	Recent   *Activity `json:"recent,omitzero"`   // during the interval
	Shards   []Shard   `json:"shards"`
	Sample   *Sample   `json:"sample,omitzero"`
	Mapping  *Mapping  `json:"mapping,omitzero"` // nil if unknown
	Growth   *Growth   `json:"growth,omitzero"`  // nil unless its mapping was read twice
	FieldUse *FieldUse `json:"field_use,omitzero"`
	// Migration is nil unless a journal that could be read gives the index a role.
	Migration *Migration `json:"migration,omitzero"`

	counted bool // every shard is in Activity
}

// FieldLimit is how many fields the index may have.
func (i *Index) FieldLimit() int {
	return i.Settings.Int("index.mapping.total_fields.limit", mapping.DefaultFieldLimit)
}

// IgnoresExtraFields reports whether fields past FieldLimit are left unmapped, where other indices refuse their document.
func (i *Index) IgnoresExtraFields() bool {
	return mapping.IgnoresExtraFields(func(name string) string { return i.Settings[name] })
}

// Created is when the index was made, or the zero time if that is unknown.
func (i *Index) Created() time.Time {
	if millis, err := strconv.ParseInt(i.Settings["index.creation_date"], 10, 64); err == nil {
		return time.UnixMilli(millis)
	}
	return time.Time{}
}

// RolloverAlias is the alias that a lifecycle policy rolls the index over by, or "".
func (i *Index) RolloverAlias() string {
	return cmp.Or(i.Settings["index.lifecycle.rollover_alias"], i.Settings["index.plugins.index_state_management.rollover_alias"],
		i.Settings["index.opendistro.index_state_management.rollover_alias"])
}

// Mounted reports whether the index is a searchable snapshot.
func (i *Index) Mounted() bool {
	store := i.Settings["index.store.type"]
	return store == "snapshot" || store == "remote_snapshot"
}

// Copyable reports whether the index keeps documents as they were written, and lets a migration follow its writes.
func (i *Index) Copyable() bool {
	return i.Mapping != nil && stored.WhyUncopyable(i.DataStream, i.Mapping.Source, func(name string) string { return i.Settings[name] }) == ""
}

// ActiveShards counts the copies that serve requests.
func (i *Index) ActiveShards() (count int) {
	for _, shard := range i.Shards {
		if shard.Active() {
			count++
		}
	}
	return count
}

// Shard is one copy of a shard.
type Shard struct {
	Number  int    `json:"number"`
	Primary bool   `json:"primary,omitzero"`
	State   string `json:"state"`           // STARTED, RELOCATING, INITIALIZING or UNASSIGNED
	Node    string `json:"node,omitzero"`   // its name
	Reason  string `json:"reason,omitzero"` // why it became unassigned
	Bytes   int64  `json:"bytes"`
	Docs    int64  `json:"docs"` // Lucene documents
}

// Active reports whether the copy serves requests.
func (s Shard) Active() bool { return s.State == "STARTED" || s.State == "RELOCATING" }

// Unassigned reports whether no node has the copy.
func (s Shard) Unassigned() bool { return s.State == "UNASSIGNED" }

// Sample is what some of an index's documents showed. It holds none of their values.
type Sample struct {
	Docs int `json:"docs"`
	// ObjectArrays counts, by field, the documents with several objects of several fields in it.
	ObjectArrays map[string]int `json:"object_arrays,omitempty"`
}

// Alias is a name for several indices.
type Alias struct {
	Name    string   `json:"name"`
	Members []Member `json:"members"`
}

// Member is an index's place in an alias.
type Member struct {
	Index         string `json:"index"`
	Filtered      bool   `json:"filtered,omitzero"`
	SearchRouting string `json:"search_routing,omitzero"`
	Write         bool   `json:"write,omitzero"`
}

// DataStream is a name for a series of backing indices.
type DataStream struct {
	Name     string   `json:"name"`
	Template string   `json:"template,omitzero"`
	Indices  []string `json:"indices"` // oldest first
}

// Templates holds each template's body, as it would be PUT, by name.
type Templates struct {
	Index     map[string]*jsontree.Node `json:"index,omitempty"`
	Component map[string]*jsontree.Node `json:"component,omitempty"`
	Legacy    map[string]*jsontree.Node `json:"legacy,omitempty"`
}

func (c *Capture) sort() {
	slices.SortFunc(c.Indices, func(a, b *Index) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(c.Nodes, func(a, b Node) int { return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.ID, b.ID)) })
	slices.SortFunc(c.Aliases, func(a, b Alias) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(c.DataStreams, func(a, b DataStream) int { return strings.Compare(a.Name, b.Name) })
	slices.SortStableFunc(c.Gaps, func(a, b Gap) int { return cmp.Compare(a.Part, b.Part) })
	for _, alias := range c.Aliases {
		slices.SortFunc(alias.Members, func(a, b Member) int { return strings.Compare(a.Index, b.Index) })
	}
}

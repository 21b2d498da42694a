// Package shardplan recommends shards and replicas for new or existing indices, and the way there.
package shardplan

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"esctl/internal/capture"
	"esctl/internal/engine"
	"esctl/internal/sizing"
	"esctl/internal/words"
)

// Goal is what the user asks for. A zero value is measured, or recommended.
type Goal struct {
	Name                  string // of an index that does not exist yet
	Engine                engine.Engine
	Limits                sizing.Limits
	SeriesLimits          sizing.Limits // for time-based data
	Hardware              Hardware
	Bytes, Docs           int64
	DailyBytes, DailyDocs int64
	RetentionDays         int
	Growth                float64 // 0.5 adds half
	Replicas              *int
}

// Facts are what is known of the cluster. All of them may be absent.
type Facts struct {
	State         *capture.Capture
	AllShards     int            // in the whole cluster
	RoutingShards map[string]int // by index
}

// Result is the plans, and whether they fit the cluster together.
type Result struct {
	Plans   []Plan      `json:"plans"`
	Skipped []Skipped   `json:"skipped,omitempty"`
	Fit     *sizing.Fit `json:"fit,omitzero"` // nil if the number of nodes is unknown
	Notes   []string    `json:"notes,omitempty"`
}

// Skipped is a subject that has no plan.
type Skipped struct {
	Subject string `json:"subject"`
	Reason  string `json:"reason"`
}

// Plan is the layout for one subject.
type Plan struct {
	Subject string `json:"subject"`
	sizing.Layout
	Bytes      int64            `json:"bytes"` // of the primaries, after growth
	ShardBytes int64            `json:"shard_bytes"`
	Current    *Current         `json:"current,omitzero"`
	Route      sizing.Route     `json:"route,omitzero"`
	Command    string           `json:"command,omitzero"` // that starts a migration
	Rollover   *sizing.Rollover `json:"rollover,omitzero"`
	// MergeCommand starts a migration that merges a series' small dated indices by period.
	MergeCommand string `json:"merge_command,omitzero"`
	// NextPrimaries is what the template of a series should ask for as long as it is not rolled over by size, if it asks for too many.
	NextPrimaries int `json:"next_primaries,omitzero"`

	indices []*capture.Index
}

// Current is a subject as it is now.
type Current struct {
	Indices   int   `json:"indices"`
	Primaries int   `json:"primaries"`
	Replicas  int   `json:"replicas"` // the fewest of its indices
	Bytes     int64 `json:"bytes"`
}

// Changes reports whether there is anything to do.
func (p Plan) Changes() bool {
	return p.Current == nil || p.Route != sizing.Nothing || p.Current.Replicas != p.Replicas
}

// AllPrimaries counts the primaries of all the subject's indices, at the peak for time-based data.
func (p Plan) AllPrimaries() int {
	switch {
	case p.Route == sizing.Nothing:
		return p.Current.Primaries
	case p.Rollover != nil:
		return p.Primaries * p.Rollover.Indices
	}
	return p.Primaries
}

func (p *Plan) because(format string, args ...any) {
	p.Reasons = append(p.Reasons, fmt.Sprintf(format, args...))
}

// Make plans every subject of facts.State or, without one, the index that goal describes.
func Make(goal Goal, facts Facts) (Result, error) {
	room, others := Room(facts.State, goal.Hardware, facts.AllShards)
	var result Result
	subjects := []subject{{name: goal.Name, timeBased: goal.DailyBytes > 0}}
	if facts.State != nil {
		subjects = slices.DeleteFunc(subjectsOf(facts.State, goal, room.Nodes), func(s subject) bool {
			reason := s.unplannable(goal)
			if reason != "" {
				result.Skipped = append(result.Skipped, Skipped{s.name, reason})
			}
			return reason != ""
		})
		result.Notes = notes(facts)
	}
	if len(subjects) == 0 && len(result.Skipped) > 0 {
		return result, fmt.Errorf("cannot plan %s: %s", result.Skipped[0].Subject, result.Skipped[0].Reason)
	}

	planAll := func(nodes int) (plans []Plan, demand sizing.Demand) {
		demand, demand.Replicas = others, math.MaxInt32
		for _, s := range subjects {
			plan := planner{goal, facts, nodes}.plan(s)
			plans, demand = append(plans, plan), demand.Plus(plan.Bytes, plan.AllPrimaries(), plan.Replicas)
			demand.Replicas, demand.LargestShard = min(demand.Replicas, plan.Replicas), max(demand.LargestShard, plan.ShardBytes)
		}
		return plans, demand
	}
	result.Plans, _ = planAll(room.Nodes)
	for _, plan := range result.Plans {
		if plan.Primaries > sizing.MaxPrimaries {
			return result, fmt.Errorf("%s would need %s, and one index can have %s; divide it by time (--daily) or by tenant (plan tenants)",
				plan.Subject, words.Count(plan.Primaries, "shard"), words.Number(sizing.MaxPrimaries))
		}
	}
	if room.Nodes > 0 && len(subjects) > 0 {
		result.Fit = new(room.Fit(func(nodes int) sizing.Demand {
			_, demand := planAll(nodes)
			return demand
		}))
	} else if len(subjects) > 0 {
		result.Notes = append(result.Notes, "Pass --nodes and --disk to spread the shards evenly and check that they fit.")
	}
	return result, nil
}

func notes(facts Facts) (notes []string) {
	if state := facts.State; facts.AllShards == 0 && len(state.Others) == 0 && state.Target != "" {
		notes = append(notes, "The shards of indices outside the target are unknown, and not counted against the shard limit.")
	}
	for _, gap := range facts.State.Gaps {
		if gap.Part == capture.PartForbidden {
			notes = append(notes, "Some indices are left out: "+gap.Reason+".")
		}
	}
	nodes := facts.State.DataNodes()
	if slices.ContainsFunc(nodes, func(n capture.Node) bool { return n.Tier() != nodes[0].Tier() }) {
		notes = append(notes, "The data nodes are in several tiers, and are counted as one. Pass --nodes and --disk to plan for a single tier.")
	}
	return notes
}

type planner struct {
	Goal
	Facts
	nodes int
}

func (p planner) plan(s subject) Plan {
	plan := Plan{Subject: s.name, indices: s.indices}
	load, primaries := s.load()
	load.Nodes = p.nodes
	if len(s.indices) > 0 {
		fewest := slices.MinFunc(s.indices, func(a, b *capture.Index) int { // a snapshot stands in for replicas
			return cmp.Or(cmp.Compare(rank(a.Mounted()), rank(b.Mounted())), cmp.Compare(a.Replicas, b.Replicas))
		})
		plan.Current = &Current{Indices: len(s.indices), Primaries: primaries, Replicas: fewest.Replicas, Bytes: load.Bytes}
	}
	if s.timeBased {
		p.timeBased(&plan, s, load)
	} else {
		p.fixed(&plan, load)
	}
	p.replicas(&plan)
	return plan
}

// scaled replaces a measured load's bytes or documents. Documents alone are taken to be of the measured size.
func scaled(load sizing.Load, bytes, docs int64) sizing.Load {
	if bytes == 0 && docs > 0 && load.Docs > 0 {
		bytes = int64(min(float64(load.Bytes)*float64(docs)/float64(load.Docs), float64(sizing.MostBytes)))
	}
	return sizing.Load{Bytes: cmp.Or(bytes, load.Bytes), Docs: cmp.Or(docs, load.Docs), Nodes: load.Nodes}
}

func (p planner) grown(plan *Plan, load sizing.Load) sizing.Load {
	grown := load.Grown(p.Growth)
	if p.Growth > 0 {
		plan.because("%.4g%% growth makes %s of %s.", 100*p.Growth, words.Bytes(grown.Bytes), words.Bytes(load.Bytes))
	}
	return grown
}

func (p planner) fixed(plan *Plan, load sizing.Load) {
	load = p.grown(plan, scaled(load, p.Bytes, p.Docs))
	ideal := sizing.Shards(load, p.Limits)
	plan.Bytes, plan.Primaries = load.Bytes, ideal.Primaries
	plan.Reasons = append(plan.Reasons, ideal.Reasons[:len(ideal.Reasons)-1]...) // replicas get their own
	if load.Bytes == 0 && plan.Current == nil {
		plan.because("The size is unknown, so only documents were counted; pass --size as well.")
	}
	switch len(plan.indices) {
	case 0:
	case 1:
		resize := sizing.Cheapest(p.existing(plan.indices[0]), load, p.Limits)
		if uneven := asFullest(plan.indices[0], load.Nodes); resize.Route == sizing.Nothing && !p.Limits.Spreads(uneven, resize.Primaries) {
			plan.because("One shard is over the limits, though the average shard is not. If a single routing value fills it, no split helps; see plan tenants.")
			resize = sizing.Cheapest(p.existing(plan.indices[0]), uneven, p.Limits)
		}
		plan.Route, plan.Primaries = resize.Route, resize.Primaries
		plan.because("%s", resize.Reason)
	default:
		plan.Route = sizing.Migrate
		plan.because("Each search now visits %s in %s. Only a copy can join indices.",
			words.Count(plan.Current.Primaries, "shard"), words.Count(plan.Current.Indices, "index"))
	}
	if at := slices.IndexFunc(plan.indices, uncopyable); at >= 0 && plan.Route == sizing.Migrate {
		plan.Route = sizing.Recreate
		plan.because("esctl cannot copy %s: it is a time series, or does not keep its documents as they were written. "+
			"Create a new index like it with this many shards, and fill that from where the data comes from.", plan.indices[at].Name)
	}
	plan.ShardBytes = plan.Bytes / int64(plan.Primaries)
}

func routedByFields(index *capture.Index) bool {
	return sizing.RoutedByFields(func(name string) string { return index.Settings[name] })
}

// asFullest is an index's load if all its shards were like the fullest.
func asFullest(index *capture.Index, nodes int) sizing.Load {
	load := sizing.Load{Nodes: nodes}
	for _, shard := range index.Shards {
		if shard.Primary {
			load.Bytes, load.Docs = max(load.Bytes, shard.Bytes*int64(index.Primaries)), max(load.Docs, shard.Docs*int64(index.Primaries))
		}
	}
	return load
}

func (p planner) existing(index *capture.Index) sizing.Existing {
	eachNode := index.Settings.Int("index.routing.allocation.total_shards_per_node", -1)
	return sizing.Existing{
		Primaries:        index.Primaries,
		RoutingShards:    cmp.Or(p.RoutingShards[index.Name], index.Settings.Int("index.number_of_routing_shards", 0)),
		PartitionSize:    index.Settings.Int("index.routing_partition_size", 1),
		Unsplittable:     routedByFields(index),
		TooLargeToGather: eachNode > 0 && eachNode < index.Primaries || len(p.State.DataNodes()) > 0 && gatheringNode(p.State, index) == "",
	}
}

// gatheringNode is the node with room for a copy of every shard that the least must be sent to, or "".
func gatheringNode(state *capture.Capture, index *capture.Index) (name string) {
	held, most := map[string]int64{}, int64(-1)
	for _, shard := range index.Shards {
		held[shard.Node] += shard.Bytes
	}
	for _, node := range state.DataNodes() {
		// The shrunk index starts as links to the same files, but is merged into a second copy.
		needed := 2*index.PrimaryBytes - held[node.Name]
		_, allowed := held[node.Name] // another may be in the wrong tier or zone
		if allowed && held[node.Name] > most && (node.DiskBytes == 0 || needed <= usableDisk(node, state.Settings)-node.StoreBytes) {
			name, most = node.Name, held[node.Name]
		}
	}
	return name
}

func (p planner) timeBased(plan *Plan, s subject, load sizing.Load) {
	days := 1.0
	if plan.Current != nil {
		days = max(1, s.days(p.State.Taken))
		load.Bytes, load.Docs = int64(float64(load.Bytes)/days), int64(float64(load.Docs)/days)
		if p.DailyBytes == 0 && days > 1 {
			plan.because("%s arrived in %.1f days.", words.Bytes(plan.Current.Bytes), days)
		} else if p.DailyBytes == 0 {
			plan.because("It is not a day old, so all its data counts as one day's; pass --daily if more will arrive.")
		}
	}
	retention, measured := cmp.Or(p.RetentionDays, int(math.Ceil(days))), len(plan.Reasons)
	if p.RetentionDays == 0 {
		plan.because("The retention is taken to be the age of the oldest index; pass --retention to set it.")
	}
	rollover := sizing.TimeBased(p.grown(plan, scaled(load, p.DailyBytes, p.DailyDocs)), retention, p.SeriesLimits)
	plan.Rollover, plan.Primaries, plan.Bytes = &rollover, rollover.Primaries, rollover.PeakBytes
	plan.ShardBytes = int64(float64(rollover.DailyBytes) * rollover.EveryDays / float64(rollover.Primaries))
	plan.Reasons = append(plan.Reasons, rollover.Reasons[:len(rollover.Reasons)-1]...)

	oversized := slices.ContainsFunc(s.indices, func(index *capture.Index) bool {
		return !p.SeriesLimits.Spreads(sizing.Load{Bytes: index.PrimaryBytes, Docs: index.LuceneDocs}, index.Primaries)
	})
	if now := plan.Current; p.RetentionDays == 0 && p.DailyBytes == 0 && p.Growth == 0 && !oversized &&
		(now.Bytes/int64(now.Primaries) >= p.SeriesLimits.MinBytes || now.Primaries <= rollover.Primaries*rollover.Indices) {
		plan.Route, plan.Primaries = sizing.Nothing, s.indices[len(s.indices)-1].Primaries
		plan.Bytes, plan.ShardBytes = now.Bytes, now.Bytes/int64(now.Primaries)
		plan.Reasons = plan.Reasons[:measured] // the others describe a policy that it will not get
		plan.because("Its present %s will do: a change would gain too little.", words.Count(now.Primaries, "shard"))
	} else if now != nil {
		var saved int
		if plan.MergeCommand, saved = capture.MergeCommand(s.indices, p.State.Taken); saved > 0 {
			plan.because("Its indices are small. Merging those of past periods, with the command below, leaves %s fewer.", words.Number(saved))
		}
		if plan.NextPrimaries = p.nextPrimaries(plan); plan.NextPrimaries > 0 {
			plan.because("First lower its template from %d to %s: no index of it needs more.", plan.newest().Primaries, words.Count(plan.NextPrimaries, "shard"))
		}
	}
}

// mayLackNodes reports whether the nodes were counted while some may be away, which is no time to drop replicas.
func (p planner) mayLackNodes(plan *Plan) bool {
	return p.Hardware.Nodes == 0 && slices.ContainsFunc(plan.indices, p.State.MayLackNodes)
}

func (p planner) replicas(plan *Plan) {
	recommended, reason := sizing.Replicas(p.nodes)
	switch now := plan.Current; {
	case p.Replicas != nil:
		recommended, reason = *p.Replicas, words.Count(*p.Replicas, "replica")+", as asked."
	case now != nil && now.Replicas > recommended && (p.nodes == 0 || now.Replicas < p.nodes || p.mayLackNodes(plan)):
		recommended, reason = now.Replicas, words.Count(now.Replicas, "replica")+", as now."
	case plan.Rollover == nil && p.nodes/plan.Primaries > 2:
		reason += fmt.Sprintf(" If searches queue up, as many as %d would put idle nodes to work.", p.nodes/plan.Primaries-1)
	}
	plan.Replicas = recommended
	plan.because("%s", reason)
	if plan.Rollover != nil {
		plan.Rollover.Replicas = recommended
	}
	plan.Command = plan.Migration(plan.NewName())
}

package profiles

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"esctl/internal/stats"
)

// reportVersion is the format of a Report in JSON, which users keep as a baseline.
const reportVersion = 1

// Report is a search's cost, merged across shards. Its lists start with the costliest.
type Report struct {
	Version int `json:"esctl_profile"`
	Outcome
	Runs      Spread  `json:"runs,omitzero"`   // where the times are medians
	Searched  int     `json:"shards_searched"` // those in Shards, and the unprofiled
	WorkNanos Nanos   `json:"work_nanos"`      // of all shards together
	Idle      int     `json:"shards_idle"`     // at least so many matched nothing
	Skew      Skew    `json:"skew"`
	Gap       *Gap    `json:"took_parts,omitzero"`
	Clauses   []Step  `json:"clauses"` // and aggregations, by their own time, wherever they are in the tree
	Tree      []Step  `json:"tree"`    // one root for each phase
	Indices   []Group `json:"indices"`
	Nodes     []Group `json:"nodes"`
	Shards    []Shard `json:"shards"`
}

// Spread is what each of several runs measured.
type Spread struct {
	Took []Nanos `json:"took_nanos"`
	Work []Nanos `json:"work_nanos"`
}

// Group is the shards of one index or node.
type Group struct {
	Name      string `json:"name"`
	ID        string `json:"id,omitzero"` // of a node that has a name
	Shards    int    `json:"shards"`
	Idle      int    `json:"shards_idle"`
	WorkNanos Nanos  `json:"work_nanos"`
}

// Skew is how uneven the work is among the shards that were not idle.
type Skew struct {
	Shards      int     `json:"shards"`
	MedianNanos Nanos   `json:"median_nanos"`
	MaxNanos    Nanos   `json:"max_nanos"`
	Ratio       float64 `json:"ratio"`
}

// Gap divides took into the slowest shard's time and what fills the rest.
type Gap struct {
	SlowestNanos    Nanos `json:"slowest_shard_nanos"`
	TurnsNanos      Nanos `json:"taking_turns_nanos"` // the least that the busiest node needs beyond that for its other shards
	NetworkNanos    Nanos `json:"network_nanos"`
	UnmeasuredNanos Nanos `json:"unmeasured_nanos"`
}

// ShardsAtOnce is the default of max_concurrent_shard_requests: how many shards of one search a node is sent at a time.
const ShardsAtOnce = 5

// Summarize reports on one run of a search, or on the medians of several.
func Summarize(runs []Run) Report {
	run := medianRun(runs)
	report := Report{Version: reportVersion, Outcome: run.Outcome, Shards: slices.Clone(run.Shards)}
	report.Searched, report.Idle = len(run.Shards)+run.Unprofiled, run.Unprofiled
	if len(runs) > 1 {
		report.Runs = spread(runs)
	}
	slices.SortStableFunc(report.Shards, func(a, b Shard) int { return cmp.Compare(b.WorkNanos, a.WorkNanos) })

	var trees, clauses [][]Step
	for _, shard := range report.Shards {
		report.WorkNanos += shard.WorkNanos
		if shard.Idle {
			report.Idle++
		}
		var flat []Step
		for _, phase := range shard.steps {
			if phase.Phase == Query || phase.Phase == Aggregations || phase.Phase == KNN {
				flat = appendClauses(flat, phase.Children)
			}
		}
		trees, clauses = append(trees, shard.steps), append(clauses, flat)
	}
	report.Tree, report.Clauses = merge(trees), merge(clauses)
	slices.SortStableFunc(report.Clauses, func(a, b Step) int { return cmp.Compare(b.SelfNanos, a.SelfNanos) })
	report.Indices = groupBy(report.Shards, func(s Shard) string { return s.Index })
	report.Nodes = groupBy(report.Shards, func(s Shard) string { return s.Node })
	report.Skew = skew(report.Shards)
	if report.TookNanos != nil {
		report.Gap = gap(*report.TookNanos, report.Shards)
	}
	return report
}

func spread(runs []Run) (s Spread) {
	for _, run := range runs {
		var work Nanos
		for _, shard := range run.Shards {
			work += shard.WorkNanos
		}
		if s.Work = append(s.Work, work); run.TookNanos != nil {
			s.Took = append(s.Took, *run.TookNanos)
		}
	}
	return s
}

func groupBy(shards []Shard, name func(Shard) string) (groups []Group) {
	places := map[string]int{}
	for _, shard := range shards {
		at, seen := places[name(shard)]
		if !seen {
			at, groups = len(groups), append(groups, Group{Name: name(shard)})
			places[name(shard)] = at
		}
		groups[at].Shards++
		groups[at].WorkNanos += shard.WorkNanos
		if shard.Idle {
			groups[at].Idle++
		}
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(b.WorkNanos, a.WorkNanos) })
	return groups
}

func skew(shards []Shard) Skew {
	var work []Nanos
	for _, shard := range shards {
		if !shard.Idle {
			work = append(work, shard.WorkNanos)
		}
	}
	if len(work) == 0 {
		return Skew{}
	}
	middle, most := stats.Median(work), slices.Max(work)
	return Skew{Shards: len(work), MedianNanos: middle, MaxNanos: most, Ratio: most.Share(middle)}
}

// gap shares took out in order, so the parts add up to it even where profiling overstates a shard's time.
func gap(took Nanos, shards []Shard) *Gap {
	var slowest, busiest, network Nanos
	nodes := map[string]Nanos{}
	for _, shard := range shards {
		nodes[shard.Node] += shard.Elapsed()
		slowest, busiest, network = max(slowest, shard.Elapsed()), max(busiest, nodes[shard.Node]), max(network, shard.NetworkNanos)
	}
	take := func(part Nanos) Nanos {
		part = max(0, min(part, took))
		took -= part
		return part
	}
	parts := Gap{SlowestNanos: take(slowest), TurnsNanos: take(busiest/ShardsAtOnce - slowest), NetworkNanos: take(network)}
	parts.UnmeasuredNanos = took
	return &parts
}

// NameNodes puts the names of nodes, given by id, where the report has only their ids.
func (r *Report) NameNodes(names map[string]string) {
	for i := range r.Shards {
		r.Shards[i].NodeName = names[r.Shards[i].Node]
	}
	for i := range r.Nodes {
		if node := &r.Nodes[i]; names[node.Name] != "" {
			node.ID, node.Name = node.Name, names[node.Name]
		}
	}
}

// Estimated reports whether concurrent segment search hid how any shard's query time divides among clauses.
func (r Report) Estimated() bool {
	return slices.ContainsFunc(r.Shards, func(s Shard) bool { return s.Estimated })
}

// Contradiction says how the report's times disagree with each other, or is "". The engines time only
// a sample of a query's calls and scale that up, so a little excess is usual.
func (r Report) Contradiction() string {
	if r.TookNanos == nil || len(r.Shards) == 0 {
		return ""
	}
	took, slowest := *r.TookNanos, slices.MaxFunc(r.Shards, func(a, b Shard) int { return cmp.Compare(a.Elapsed(), b.Elapsed()) })
	if slowest.Elapsed() <= took+took/4+Nanos(2*time.Millisecond) {
		return ""
	}
	return fmt.Sprintf("The profile gives %s %s, but the whole search took %s, so the two cannot both be right. "+
		"The engine times a sample of calls and scales it up, which magnifies a pause. Trust took, and profile again with --runs 5.",
		slowest.Name(), slowest.Elapsed(), took)
}

// Partial reports whether part of the search is missing from its results and its profile.
func (r Report) Partial() bool { return r.TimedOut || r.Failed > 0 }

package top

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"esctl/analyzers"
	"esctl/internal/activity"
	"esctl/internal/capture"
	"esctl/internal/stored"
	"esctl/internal/workload/latency"
)

// HistoryLength is how many readings are remembered: a minute at the default interval.
const HistoryLength = 12

// extended is history with one more reading, in new memory, since reports keep the old.
func extended(history []float64, value float64) []float64 {
	return append(slices.Clone(history[max(0, len(history)-HistoryLength+1):]), value)
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

// tracker turns readings into reports, and remembers what their histories need.
type tracker struct {
	options Options
	nodes   map[string]*knownNode // by id
	indices map[string][]float64
	shapes  *shapes
}

type knownNode struct {
	name    string
	history []float64
	missed  int // readings in a row
}

func newTracker(options Options) *tracker {
	return &tracker{options: options, nodes: map[string]*knownNode{}, shapes: newShapes(options)}
}

// report takes a reading that knows what its counters gained since the last.
func (t *tracker) report(state *capture.Capture) Report {
	r := Report{Cluster: state.Cluster, Status: state.Status(), Taken: state.Taken, IntervalSeconds: state.IntervalSeconds}
	r.Findings, r.NotChecked = analyzers.DiagnoseNow(state, t.options.Preset)
	r.Findings, _ = t.options.Filter(r.Findings)
	r.Findings = analyzers.Fold(analyzers.Join(r.Findings))
	r.Nodes, r.Silent, r.Indices = t.nodeRows(state), t.silentNodes(state), t.indexRows(state)
	if state.Missing(stored.PartTasks) == "" {
		searches := make([]activity.Search, len(state.Now.Searches))
		for i, search := range state.Now.Searches {
			searches[i] = search.Search
		}
		t.shapes.add(searches)
	}
	r.Shapes, r.Samples, r.ByThreads = t.shapes.closeInterval()
	return r
}

func (t *tracker) nodeRows(state *capture.Capture) (rows []Node) {
	for _, n := range state.Nodes {
		row := Node{
			Name: n.Name, CPU: float64(n.CPUPercent(state.IntervalSeconds)) / 100,
			Heap: share(n.HeapUsedBytes, n.HeapBytes), Disk: share(n.DiskBytes-n.DiskFreeBytes, n.DiskBytes),
		}
		for _, pool := range n.Load.Pools {
			row.Queued += pool.Queue
		}
		if recent, millis := n.Recent, int64(state.IntervalSeconds*1000); recent != nil {
			row.Work, row.GC = new(workOf(recent, state.IntervalSeconds)), min(share(recent.YoungGCMillis+recent.OldGCMillis, millis), 1)
			for _, count := range recent.Rejected {
				row.Rejected += count
			}
		}
		row.History = extended(cmp.Or(t.nodes[n.ID], &knownNode{}).history, row.CPU)
		t.nodes[n.ID] = &knownNode{name: n.Name, history: row.History}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b Node) int {
		return cmp.Or(cmp.Compare(b.Rejected, a.Rejected), cmp.Compare(b.Queued, a.Queued), cmp.Compare(b.CPU, a.CPU), strings.Compare(a.Name, b.Name))
	})
	return rows
}

// silentNodes names those that failed to answer, and for a while those that the cluster has dropped.
func (t *tracker) silentNodes(state *capture.Capture) (names []string) {
	for id, known := range t.nodes {
		if slices.Contains(state.Now.SilentNodes, id) {
			names, known.missed = append(names, known.name), 1
		} else if state.Missing(stored.PartNodes) == "" {
			// A node that comes back on an empty disk has a new id.
			if !slices.ContainsFunc(state.Nodes, func(n capture.Node) bool { return n.ID == id || n.Name == known.name }) {
				names = append(names, known.name)
			}
			known.missed++
		}
	}
	maps.DeleteFunc(t.nodes, func(_ string, known *knownNode) bool { return known.missed >= HistoryLength })
	slices.Sort(names)
	return slices.Compact(names)
}

func (t *tracker) indexRows(state *capture.Capture) (rows []Index) {
	if state.Missing(stored.PartIndexStats) != "" {
		return nil
	}
	histories := map[string][]float64{}
	for _, index := range state.Indices {
		recent, seconds := index.Recent, state.IntervalSeconds
		if recent == nil {
			continue
		}
		row := Index{
			Name: index.Name, Busy: float64(recent.QueryMillis+recent.WriteMillis+recent.RefreshMillis+recent.MergeMillis) / 1000 / seconds,
			Work: workOf(recent, seconds), Refreshes: float64(recent.Refreshes) / seconds, Merges: recent.Merges,
		}
		row.History = extended(t.indices[index.Name], row.Busy)
		if sum(row.History)+row.Queries+row.Writes > 0 {
			rows, histories[index.Name] = append(rows, row), row.History
		}
	}
	t.indices = histories
	slices.SortFunc(rows, func(a, b Index) int {
		return cmp.Or(cmp.Compare(b.Busy, a.Busy), cmp.Compare(b.Queries+b.Writes, a.Queries+a.Writes), strings.Compare(a.Name, b.Name))
	})
	return rows
}

func workOf(recent *capture.Activity, seconds float64) Work {
	return Work{
		Queries: float64(recent.Queries) / seconds, QueryMillis: latency.Millis(share(recent.QueryMillis, recent.Queries)),
		Writes: float64(recent.Writes) / seconds, WriteMillis: latency.Millis(share(recent.WriteMillis, recent.Writes)),
	}
}

func share(part, whole int64) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

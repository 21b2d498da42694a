package analyzers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"esctl/internal/stored"

	"esctl/internal/capture"
	"esctl/internal/runbook"
	"esctl/internal/words"
)

const counterDetails = ` The counters run from each node's start, so by default this is a warning, or a note if it is rare. With
	--interval it is an error if it is happening now, and a note if it has stopped.`

// refusals describes what a node has refused: count of it since the start and, with an interval, now.
// Fewer than one in 10,000 of done is rare.
func (c *Cluster) refusals(node capture.Node, what string, done int64, count func(capture.Activity) int64) *symptom {
	total := count(node.Activity)
	var recent int64
	if node.Recent != nil {
		recent = count(*node.Recent)
	}
	if total+recent == 0 {
		return nil
	}
	s := &symptom{Warning, float64(total), fmt.Sprintf("%s in the %s since it started", words.Count(total, what), uptime(node))}
	if done > 0 {
		s.evidence += " (" + percentOf(total, total+done) + " of all)"
	}
	s.evidence += "."
	switch {
	case recent > 0:
		s.severity, s.weight = Error, float64(recent)
		s.evidence = fmt.Sprintf("%s in %.3g s, or %.1f a second. Before that, %s", words.Count(recent, what), c.IntervalSeconds, float64(recent)/c.IntervalSeconds, s.evidence)
	case node.Recent != nil:
		s.severity = Info
		s.evidence += fmt.Sprintf(" None in the last %.3g s.", c.IntervalSeconds)
	case total*10_000 < done:
		s.severity = Info
	}
	return s
}

func uptime(node capture.Node) string {
	up := time.Duration(node.UptimeMillis) * time.Millisecond
	switch {
	case up >= 48*time.Hour:
		return words.Count(int(up.Hours()/24), "day")
	case up >= 2*time.Hour:
		return words.Count(int(up.Hours()), "hour")
	}
	return words.Count(max(int(up.Minutes()), 1), "minute")
}

// rejections checks the thread pools, of which the first does the work and the others go with it.
func (c *Cluster) rejections(what, fix string, pools ...string) []Finding {
	backlogged := func(node capture.Node) bool { return node.Load.Pools[pools[0]].Backlogged() }
	return c.stillRefusing(backlogged, eachNode(c.Nodes, fix, func(node capture.Node) *symptom {
		return c.refusals(node, what, node.Activity.Completed[pools[0]], func(a capture.Activity) (count int64) {
			for _, pool := range pools {
				count += a.Rejected[pool]
			}
			return count
		})
	}))
}

// stillRefusing keeps refusals that may be long over from being taken for symptoms of what is going on
// now. They are current if the interval saw them or, without one, if a node is still under strain.
func (c *Cluster) stillRefusing(strained func(capture.Node) bool, findings []Finding) []Finding {
	for i, f := range findings {
		likely := slices.ContainsFunc(c.Nodes, func(node capture.Node) bool { return strained(node) && slices.Contains(f.Where, node.Name) })
		if f.Severity == Info || f.Severity == Warning && !likely {
			findings[i].Where = nil
		}
	}
	return findings
}

func searchRejectionsRule() ClusterRule {
	return nodeRule(func(c *Cluster, _ Preset) []Finding {
		fix := commented("A longer queue only hides it. Visit fewer shards for each search, or make searches cheaper.\n"+
			"This shows which ones are using the cluster:") + "esctl top --once"
		return c.rejections("rejected search task", fix, "search", "search_coordination", "search_throttled")
	}, Doc{
		Name: "search-rejections", Severity: Warning, Summary: "Nodes that refuse searches",
		Why:     "A search takes one place in the queue for each shard. When the queue is full, users get errors or partial results.",
		Details: "Fires when a search thread pool has rejected work." + counterDetails,
	})
}

func writeRejectionsRule() ClusterRule {
	return nodeRule(func(c *Cluster, _ Preset) []Finding {
		fix := adviseThenGet("Send fewer bulk requests at once, of 5 to 15 MB each, and retry a 429 after a pause.\nIf only one node refuses, it has the hot shards.",
			"/_cat/thread_pool/write?v&h=node_name,active,queue,rejected,completed")
		return c.rejections("rejected write", fix, "write", "write_coordination", capture.IndexingPressure)
	}, Doc{
		Name: "write-rejections", Severity: Warning, Summary: "Nodes that refuse writes",
		Why:     "A rejected write is lost unless the client sends it again.",
		Details: "Fires when a write thread pool, or the limit on memory for indexing, has rejected work." + counterDetails,
	})
}

func circuitBreakersRule() ClusterRule {
	return nodeRule((*Cluster).circuitBreakers, Doc{
		Name: "circuit-breakers", Severity: Warning, Summary: "Circuit breakers that have tripped",
		Why:     "Each trip is a request that was refused because the heap was about to run out.",
		Details: "Fires when any breaker has tripped." + counterDetails,
	})
}

func (c *Cluster) circuitBreakers(Preset) []Finding {
	fix := adviseThenGet("A higher limit trades errors for crashes. For request, shrink aggregations; for fielddata, use\n"+
		"keyword fields; for in-flight requests, send smaller bulks; for parent, have fewer shards and fields.", "/_nodes/stats/breaker")
	nearlyFull := func(node capture.Node) bool { return node.HeapUsedBytes*10 >= node.HeapBytes*9 }
	return c.stillRefusing(nearlyFull, eachNode(c.Nodes, fix, func(node capture.Node) *symptom {
		tripped := map[string]bool{}
		s := c.refusals(node, "trip", 0, func(a capture.Activity) (count int64) {
			for name, trips := range a.Tripped {
				count, tripped[name] = count+trips, true
			}
			return count
		})
		if s != nil {
			s.evidence += " Tripped: " + words.List(slices.Sorted(maps.Keys(tripped)), 5) + "."
		}
		return s
	}))
}

// work is what an index did during the interval or, without one, since its shards started.
func (c *Cluster) work(index *capture.Index) capture.Activity {
	if c.IntervalSeconds == 0 {
		return index.Activity
	}
	return *cmp.Or(index.Recent, &capture.Activity{})
}

// hotIndex is the index that takes most of the cluster's time.
type hotIndex struct {
	*capture.Index
	threads  float64 // that it keeps busy, on average
	nodes    map[string]bool
	evidence string
}

// hottest finds the index that has 60% of the time that spent measures, if that is a real load.
func (c *Cluster) hottest(doing string, spent func(capture.Activity) int64) *hotIndex {
	const realLoad = 0.1 // threads
	if len(c.Indices) == 0 || len(c.dataNodes) < 2 {
		return nil
	}
	period, when := c.IntervalSeconds*1000, "now"
	if period == 0 {
		oldest := slices.MaxFunc(c.dataNodes, func(a, b capture.Node) int { return cmp.Compare(a.UptimeMillis, b.UptimeMillis) })
		period, when = float64(oldest.UptimeMillis), "on average over "+uptime(oldest)
	}
	var total int64
	for _, index := range c.everyIndex() {
		total += spent(c.work(index))
	}
	hot := &hotIndex{nodes: map[string]bool{}}
	hot.Index = slices.MaxFunc(c.Indices, func(a, b *capture.Index) int { return cmp.Compare(spent(c.work(a)), spent(c.work(b))) })
	own := spent(c.work(hot.Index))
	if hot.threads = float64(own) / period; period == 0 || hot.threads < realLoad || own*100 < total*60 {
		return nil
	}
	for _, shard := range hot.Shards {
		if shard.Active() {
			hot.nodes[shard.Node] = true
		}
	}
	hot.evidence = fmt.Sprintf("It takes %s of the time spent %s, and keeps %.1f threads busy %s.", percentOf(own, total), doing, hot.threads, when)
	return hot
}

// severity is a warning once the index keeps a thread busy on each of its nodes.
func (h *hotIndex) severity() Severity {
	if h.threads >= float64(len(h.nodes)) {
		return Warning
	}
	return Info
}

func busyIndexRule() ClusterRule {
	return nodeRule((*Cluster).busyIndex, Doc{
		Name: "busy-index", Severity: Warning, Summary: "A busy index shares nodes with other searched indices",
		Why: "They share its queues and page cache, so its peaks slow them down.",
		Details: `Fires when one index takes 60% of the cluster's search and write time, keeps at least a tenth of a thread busy, and shares nodes
			with other searched indices. It is a note until it keeps one thread busy on each of its nodes. Use --interval to judge the present.`,
	}, stored.PartIndexStats, stored.PartShards)
}

func (c *Cluster) busyIndex(Preset) []Finding {
	hot := c.hottest("searching and writing", func(a capture.Activity) int64 { return a.QueryMillis + a.WriteMillis })
	if hot == nil {
		return nil
	}
	g := c.home[hot.Index]
	neighbours := selectIndices(c.Indices, func(i *capture.Index) bool {
		related := i == hot.Index || g != nil && c.home[i] == g && g.searchedTogether()
		return !related && c.work(i).Queries > 0 && slices.ContainsFunc(i.Shards, func(s capture.Shard) bool { return hot.nodes[s.Node] })
	})
	if len(neighbours) == 0 {
		return nil
	}
	steps := requestsFor([]*capture.Index{hot.Index}, "Start nodes for it with node.attr.pool: busy, at least one for each copy. Then:",
		"PUT", "/%s/_settings", runbook.Object("index.routing.allocation.require.pool", "busy"))
	steps[1].ByHand = true // without such nodes, a lost copy could never be rebuilt
	steps = append(steps, requestsFor(neighbours, "", "PUT", "/%s/_settings", runbook.Object("index.routing.allocation.exclude.pool", "busy"))...)
	return []Finding{{
		Subject: hot.Name, Severity: hot.severity(), Fix: consoleFix(steps...),
		Message: fmt.Sprintf("%s It shares %s with %s.", hot.evidence, words.Count(len(hot.nodes), "node"), words.List(indexNames(neighbours), 3)),
	}}
}

func idleNodesRule() ClusterRule {
	return nodeRule((*Cluster).idleNodes, Doc{
		Name: "idle-nodes", Severity: Warning, Summary: "The most searched index has too few replicas for the nodes",
		Why: "Only nodes with a copy can answer its searches; the others stay idle.",
		Details: `Fires when one index takes 60% of the search time, keeps at least a tenth of a thread busy, and has fewer shard copies than its
			tier has nodes. It is a note until it keeps one thread busy on each of its nodes. An index that is pinned to nodes is left out.`,
	}, stored.PartIndexStats, stored.PartShards)
}

func (c *Cluster) idleNodes(Preset) []Finding {
	hot := c.hottest("searching", func(a capture.Activity) int64 { return a.QueryMillis })
	if hot == nil || hot.Primaries == 0 || isPinned(hot.Index) {
		return nil
	}
	nodes := 0
	for _, names := range c.tiers() {
		if slices.ContainsFunc(names, func(name string) bool { return hot.nodes[name] }) {
			nodes += len(names)
		}
	}
	if hot.Primaries*(1+hot.Replicas) >= nodes {
		return nil
	}
	replicas := (nodes+hot.Primaries-1)/hot.Primaries - 1
	more := hot.PrimaryBytes * int64(replicas-hot.Replicas)
	return []Finding{{
		Subject: hot.Name, Severity: hot.severity(),
		Message: fmt.Sprintf("%s With %s and %s, it is on %d of %s.", hot.evidence,
			words.Count(hot.Primaries, "primary"), words.Count(hot.Replicas, "replica"), len(hot.nodes), words.Count(nodes, "node")),
		Fix: c.replicasFix([]*capture.Index{hot.Index}, "This takes another "+words.Bytes(more)+" of disk, and each copy repeats every write.", replicas),
	}}
}

// isPinned reports whether an allocation filter, other than the choice of a tier, says where the index may go.
func isPinned(index *capture.Index) bool {
	for name, value := range index.Settings {
		if strings.HasPrefix(name, "index.routing.allocation.") && value != "" && !strings.HasSuffix(name, "_tier_preference") && !strings.HasSuffix(name, "_per_node") {
			return true
		}
	}
	return false
}

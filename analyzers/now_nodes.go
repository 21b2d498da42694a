package analyzers

import (
	"fmt"
	"slices"

	"esctl/internal/capture"
	"esctl/internal/words"
)

// stalls are what a node that stops for seconds at a time brings about.
var stalls = []string{"search-queue", "write-queue", "search-rejections", "write-rejections", "busy-cpu", "pending-tasks", "unstable-master"}

func heapPressureRule() ClusterRule {
	return nodeRule((*Cluster).heapPressure, Doc{
		Name: "heap-pressure", Severity: Warning, Summary: "A node's heap is nearly full, or it spends its time collecting garbage",
		Why: "The node stops while it collects garbage, so its queues fill, and the cluster may drop it.",
		Details: `A warning when the heap is 92% full, long-lived objects take 85% of it, or collections take 10% of the time. An error from
			95%, where the parent breaker refuses requests, or when collections take a quarter of the time.`,
	}).causing(append([]string{"circuit-breakers"}, stalls...)...)
}

func (c *Cluster) heapPressure(Preset) []Finding {
	const warmUp = 60_000 // milliseconds in which a starting node collects much
	fix := adviseThenGet("Find what holds the heap: large aggregations, open scrolls, fielddata, or too many shards and\n"+
		"fields. If nothing can go, add nodes, or raise the heap up to half the RAM.", "/_nodes/stats/breaker?human")
	return c.reachingMaster(eachNode(c.Nodes, fix, func(node capture.Node) *symptom {
		work, heap := c.nodeSpan(node), float64(node.HeapBytes)
		used, old, paused := float64(node.HeapUsedBytes)/heap, float64(node.Load.OldHeapBytes)/heap, work.share(work.OldGCMillis+work.YoungGCMillis)
		if !work.recent && node.UptimeMillis < warmUp {
			paused = 0
		}
		if heap == 0 || used < 0.92 && old < 0.85 && paused < 0.1 {
			return nil
		}
		s := &symptom{Warning, used + paused, fmt.Sprintf("The heap of %s is %s full.", words.Bytes(node.HeapBytes), percentOf(node.HeapUsedBytes, node.HeapBytes))}
		if paused >= 0.01 {
			s.evidence += fmt.Sprintf(" Garbage collection took %.0f%% of the time %s, and that of the old generation %.0f%%.",
				100*paused, work.when, 100*work.share(work.OldGCMillis))
		}
		if used >= 0.95 || paused >= 0.25 {
			s.severity = Error
		}
		return s
	}))
}

// reachingMaster adds the master's work to where a finding is at work, if that is on a node that can be the master.
func (c *Cluster) reachingMaster(findings []Finding) []Finding {
	for i, f := range findings {
		if slices.ContainsFunc(c.Nodes, func(n capture.Node) bool { return n.MasterEligible() && slices.Contains(f.Where, n.Name) }) {
			findings[i].Where = append(findings[i].Where, masterQueue)
		}
	}
	return findings
}

func swappingRule() ClusterRule {
	return nodeRule(func(c *Cluster, _ Preset) []Finding {
		fix := commented("On one host at a time, and only if free -h shows more memory available than swap in use:\n"+
			"otherwise the kernel may kill the node. Then remove the swap entries from /etc/fstab.") + "sudo swapoff -a"
		return eachNode(c.Nodes, fix, func(node capture.Node) *symptom {
			// Some swap in use is common, and may be another process's.
			swapped, work := node.Load.SwapBytes, c.nodeSpan(node)
			suffers := swapped*10 >= node.RAMBytes || work.share(work.OldGCMillis+work.YoungGCMillis) >= 0.05
			if node.MemoryLocked || swapped == 0 || swapped*10 < node.HeapBytes || !suffers {
				return nil
			}
			return &symptom{weight: float64(swapped), evidence: fmt.Sprintf("Its host has %s in swap, and its heap of %s is not locked in memory.",
				words.Bytes(swapped), words.Bytes(node.HeapBytes))}
		})
	}, Doc{
		Name: "swapping", Severity: Warning, Summary: "A node's host is using swap",
		Why: "A garbage collection that must read the heap back from disk takes minutes instead of milliseconds.",
		Details: `Fires when the swap in use is a tenth of the RAM, or a tenth of the heap while collections take 5% of the time. A node with
			bootstrap.memory_lock in effect is left out.`,
	})
}

func openFilesRule() ClusterRule {
	return nodeRule(func(c *Cluster, _ Preset) []Finding {
		fix := adviseThenGet("Raise the service's limit (LimitNOFILE, or ulimit -n) and restart one node at a time. Shards,\n"+
			"segments and connections that clients leave open all take descriptors:", "/_nodes/stats/http,transport,process")
		return eachNode(c.Nodes, fix, func(node capture.Node) *symptom {
			open, limit := node.Load.OpenFiles, node.Load.MaxFiles
			if limit <= 0 || open*100 < limit*80 {
				return nil
			}
			return &symptom{errorIf(open*100 >= limit*95), float64(open) / float64(limit),
				fmt.Sprintf("%s of its %s are in use (%s).", words.Number(open), words.Count(limit, "file descriptor"), percentOf(open, limit))}
		})
	}, Doc{
		Name: "open-files", Severity: Warning, Summary: "A node is running out of file descriptors",
		Why:     "At the limit it can neither open a segment nor accept a connection, and its shards fail.",
		Details: "80% of the limit is a warning and 95% an error.",
	})
}

func errorIf(grave bool) Severity {
	if grave {
		return Error
	}
	return Warning
}

func busyCPURule() ClusterRule {
	return nodeRule((*Cluster).busyCPU, Doc{
		Name: "busy-cpu", Severity: Warning, Summary: "A node has no CPU to spare",
		Why: "Every search and write on it waits for a core.",
		Details: `Fires when the node takes 90% of its processors, or its container's quota runs out in half of all periods. When the host
			is that busy with other processes, it is a note.`,
	})
}

func (c *Cluster) busyCPU(Preset) []Finding {
	const full = 90
	fix := adviseThenGet("This shows what its threads are doing. esctl top shows the searches that use them.", "/_nodes/hot_threads")
	return eachNode(c.Nodes, fix, func(node capture.Node) *symptom {
		work, own := c.nodeSpan(node), node.CPUPercent(c.IntervalSeconds)
		switch {
		case own >= full:
			return &symptom{Warning, float64(own), fmt.Sprintf("It uses %d%% of its CPU.", own)}
		case work.CPUPeriods >= 10 && work.CPUThrottled*2 >= work.CPUPeriods:
			return &symptom{Warning, float64(own), fmt.Sprintf("Its container used up its CPU quota in %s of the periods %s.",
				percentOf(work.CPUThrottled, work.CPUPeriods), work.when)}
		case node.Load.HostCPUPercent >= full:
			return &symptom{Info, float64(own), fmt.Sprintf("Its host's CPU is %d%% busy, and the node itself uses %d%%.", node.Load.HostCPUPercent, own)}
		}
		return nil
	})
}

func busyDiskRule() ClusterRule {
	return nodeRule(func(c *Cluster, _ Preset) []Finding {
		fix := adviseThenGet("If it mostly reads, the data outgrows the page cache: see esctl cache report. If it mostly\n"+
			"writes, refresh less often or use faster disks. Recoveries use the disk too:", "/_cat/recovery?v&active_only=true")
		return eachNode(c.dataNodes, fix, func(node capture.Node) *symptom {
			work := c.nodeSpan(node)
			busy := min(work.share(work.DiskBusyMillis), 1)
			if busy < 0.9 {
				return nil
			}
			eachSecond := func(bytes int64) string { return words.Bytes(int64(1000 * work.share(bytes))) }
			return &symptom{weight: busy, evidence: fmt.Sprintf("A disk was busy %.0f%% of the time %s. The node's disks read %s and wrote %s a second.",
				100*busy, work.when, eachSecond(work.DiskReadBytes), eachSecond(work.DiskWriteBytes))}
		})
	}, Doc{
		Name: "busy-disk", Severity: Warning, Summary: "A node's disk is always busy",
		Why: "Searches that miss the page cache, merges and the translog all wait for it.",
		Details: `Fires when a device of the data path is busy 90% of the time, which only Linux reports. A solid-state disk that serves several
			requests at once may still have room.`,
	}).causing("throttled-writes", "search-queue", "write-queue")
}

const queueDetails = ` Fires when twice as many wait as the pool has threads, and at least 5. It is an error when the queue is half full, or
	with --interval when it was that long at both ends.`

// queues checks a thread pool on each node.
func (c *Cluster) queues(noun, fix string, pools ...string) []Finding {
	return eachNode(c.Nodes, fix, func(node capture.Node) (worst *symptom) {
		for _, name := range pools {
			pool := node.Load.Pools[name]
			earlier := capture.Pool{Threads: pool.Threads, Queue: pool.EarlierQueue}
			if !pool.Backlogged() || worst != nil && worst.weight > float64(pool.Queue) {
				continue
			}
			worst = &symptom{errorIf(earlier.Backlogged() || pool.Capacity > 0 && 2*pool.Queue >= pool.Capacity), float64(pool.Queue),
				fmt.Sprintf("%s are queued for the %s of the %s pool.", words.Count(pool.Queue, noun), words.Count(pool.Threads, "thread"), name)}
			if pool.Capacity > 0 {
				worst.evidence += " Beyond " + words.Number(pool.Capacity) + " they are rejected."
			}
		}
		return worst
	})
}

func searchQueueRule() ClusterRule {
	return nodeRule(func(c *Cluster, _ Preset) []Finding {
		fix := commented("Send fewer searches at once, visit fewer shards, or make them cheaper. This shows which are running:") + "esctl top --once"
		findings := c.queues("search task", fix, "search", "search_coordination", "search_throttled")
		shapes := map[string]int{}
		for _, search := range c.Now.Searches {
			shapes[search.Shape]++
		}
		if len(findings) > 0 && len(shapes) > 0 {
			findings[0].Message += " Running or waiting: " + spellCounts(shapes) + "."
		}
		return findings
	}, Doc{
		Name: "search-queue", Severity: Warning, Summary: "Searches are waiting for a thread",
		Why:     "Even a cheap search must wait for all that are ahead of it.",
		Details: "Looks at each node's search pools." + queueDetails,
	}).causing("search-rejections", "busy-cpu")
}

func writeQueueRule() ClusterRule {
	return nodeRule(func(c *Cluster, _ Preset) []Finding {
		fix := adviseThenGet("Send fewer bulk requests at once, of 5 to 15 MB each. If only one node has a queue, it has the\nhot shards.",
			"/_cat/thread_pool/write?v&h=node_name,active,queue,rejected,completed")
		findings := c.queues("write", fix, "write", "write_coordination")
		requests, all, docs := map[string]int{}, 0, 0
		for index, writes := range c.Now.Writes {
			requests[index], all, docs = writes.Requests, all+writes.Requests, docs+writes.Docs
		}
		if len(findings) > 0 && all > 0 {
			findings[0].Message += fmt.Sprintf(" The current requests are for %s, with %s each on average.", spellCounts(requests), words.Count(docs/all, "document"))
		}
		return findings
	}, Doc{
		Name: "write-queue", Severity: Warning, Summary: "Writes are waiting for a thread",
		Why:     "Writers time out, and what is queued takes heap.",
		Details: "Looks at each node's write pools." + queueDetails,
	}).causing("write-rejections", "busy-cpu")
}

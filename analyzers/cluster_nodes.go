package analyzers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/stored"

	"esctl/internal/capture"
	"esctl/internal/engine"
	"esctl/internal/sizing"
	"esctl/internal/words"
)

// nodeRule is a rule about nodes, which runs on a whole cluster.
func nodeRule(run func(*Cluster, Preset) []Finding, doc Doc, alsoNeeds ...stored.Part) ClusterRule {
	return ClusterRule{Rule: Rule[*Cluster]{Doc: doc, Run: run}, Needs: append(alsoNeeds, stored.PartNodes), Whole: true}
}

// eachNode gives one finding for all the nodes that check faults, with the evidence of the worst.
func eachNode(nodes []capture.Node, fix string, check func(capture.Node) *symptom) []Finding {
	var worst *symptom
	var names []string
	for _, node := range nodes {
		s := check(node)
		switch {
		case s == nil:
		case worst == nil || cmp.Or(cmp.Compare(s.severity, worst.severity), cmp.Compare(s.weight, worst.weight)) > 0:
			worst, names = s, slices.Insert(names, 0, node.Name)
		default:
			names = append(names, node.Name)
		}
	}
	if worst == nil {
		return nil
	}
	finding := Finding{Subject: words.List(names, 3), Severity: worst.severity, Message: worst.evidence, Fix: fix, Where: names}
	if len(names) > 1 {
		finding.Message = fmt.Sprintf("Found on %d of %s. On %s: %s", len(names), words.Count(len(nodes), "node"), names[0], worst.evidence)
	}
	return []Finding{finding}
}

func diskWatermarkRule() ClusterRule {
	return nodeRule((*Cluster).diskWatermarks, Doc{
		Name: "disk-watermark", Severity: Warning, Summary: "Disks past a watermark",
		Why: "Past the low watermark a node gets no new shards, past the high one its shards move away, and at the flood stage its indices refuse writes.",
		Details: `Uses the cluster's own watermarks, as shares or as free bytes, with Elasticsearch's max_headroom. The low one is a warning and the
			others an error. If the disk threshold is turned off, each is one level less severe.`,
	}, stored.PartClusterSettings).causing("unassigned-shards", "write-block")
}

func (c *Cluster) diskWatermarks(Preset) []Finding {
	fix := adviseThenGet("Delete old indices, or add disk or nodes. The largest indices are:", "/_cat/indices?v&s=store.size:desc&expand_wildcards=all")
	findings := eachNode(c.dataNodes, fix, func(node capture.Node) *symptom {
		for _, level := range []capture.Watermark{capture.FloodStage, capture.HighWatermark, capture.LowWatermark} {
			keep := c.Settings.FreeBytesAt(level, node.DiskBytes)
			if node.DiskBytes == 0 || node.DiskFreeBytes >= keep {
				continue
			}
			used := node.DiskBytes - node.DiskFreeBytes
			s := &symptom{Error, float64(used) / float64(node.DiskBytes), fmt.Sprintf("The disk is %s full, with %s free. The %s watermark is at %s free.",
				percentOf(used, node.DiskBytes), words.Bytes(node.DiskFreeBytes), level, words.Bytes(keep))}
			if level == capture.LowWatermark {
				s.severity = Warning
			}
			if c.Settings["cluster.routing.allocation.disk.threshold_enabled"] == "false" {
				s.severity--
				s.evidence += " The disk threshold is off, so nothing stops it filling up."
			}
			return s
		}
		return nil
	})
	if len(findings) > 0 {
		blocked := selectIndices(c.Indices, func(i *capture.Index) bool { return i.Settings[fullDiskBlock] == "true" })
		findings[0].Where = append(indexNames(blocked), decider("disk_threshold"))
	}
	return findings
}

func heapSizeRule() ClusterRule {
	return nodeRule((*Cluster).heapSize, Doc{
		Name: "heap-size", Severity: Warning, Summary: "Heap over half the RAM",
		Why:     "Lucene reads through the page cache, which gets only the memory that the heap leaves.",
		Details: "Fires for a data node whose heap is over 55% of its RAM, or of its container's limit. The margin allows for what the kernel keeps back.",
	})
}

func (c *Cluster) heapSize(Preset) []Finding {
	const compressedPointers = 30 * sizing.GB // above about this, the JVM's pointers double in size
	namesByHeap := map[int64][]string{}
	findings := eachNode(c.dataNodes, "", func(node capture.Node) *symptom {
		if node.RAMBytes == 0 || node.HeapBytes*100 <= node.RAMBytes*55 {
			return nil
		}
		megabytes := min(compressedPointers, node.RAMBytes/2) >> 20
		namesByHeap[megabytes] = append(namesByHeap[megabytes], node.Name)
		return &symptom{weight: float64(node.HeapBytes) / float64(node.RAMBytes), evidence: fmt.Sprintf("The heap is %s of %s of RAM (%s).",
			words.Bytes(node.HeapBytes), words.Bytes(node.RAMBytes), percentOf(node.HeapBytes, node.RAMBytes))}
	})
	for i := range findings {
		findings[i].Fix = "# In config/jvm.options.d/heap.options; then restart one node at a time."
		for _, megabytes := range slices.Sorted(maps.Keys(namesByHeap)) {
			findings[i].Fix += "\n" + commented("On %s:", words.List(namesByHeap[megabytes], 5)) + fmt.Sprintf("-Xms%[1]dm\n-Xmx%[1]dm", megabytes)
		}
	}
	return findings
}

func masterHeapRule() ClusterRule {
	return nodeRule((*Cluster).masterHeap, Doc{
		Name: "master-heap", Severity: Warning, Summary: "Too many indices for the master nodes' heap",
		Why:     "The master holds the state of every index, and all changes wait while it collects garbage.",
		Details: "Fires when there are over 3,000 indices for each GB of a master-eligible node's heap, which is Elastic's guidance.",
	})
}

func (c *Cluster) masterHeap(Preset) []Finding {
	const indicesPerGB = 3000
	indices := int64(len(c.Indices) + len(c.Others))
	return eachNode(c.Nodes, fewerShardsFix(), func(node capture.Node) *symptom {
		fits := node.HeapBytes * indicesPerGB / sizing.GB
		if !node.MasterEligible() || node.HeapBytes == 0 || indices <= fits {
			return nil
		}
		return &symptom{weight: -float64(fits), evidence: fmt.Sprintf("The cluster has %s, and a master heap of %s suits %s.",
			words.Count(indices, "index"), words.Bytes(node.HeapBytes), words.Number(fits))}
	})
}

func shardsPerHeapRule() ClusterRule {
	return nodeRule((*Cluster).shardsPerHeap, Doc{
		Name: "shards-per-heap", Severity: Warning, Summary: "Too many shards for a data node's heap",
		Why: "Each shard holds heap for its mapping and segments, which leaves less for searches and caches.",
		Details: `Fires for a node with over 200 shards and over 25 for each GB of heap, which is Amazon's guidance for OpenSearch. Elasticsearch
			needs far less since 8.3, and is not checked from there on.`,
	}, stored.PartShards)
}

func (c *Cluster) shardsPerHeap(Preset) []Finding {
	const shardsPerGB, harmless = 25, 200
	if c.Cluster.Engine.Since(engine.Elasticsearch, 8, 3) {
		return nil
	}
	held := c.Holdings()
	return eachNode(c.dataNodes, fewerShardsFix(), func(node capture.Node) *symptom {
		shards, fits := int64(held[node.Name].Shards), node.HeapBytes*shardsPerGB/sizing.GB
		if node.HeapBytes == 0 || shards <= max(fits, harmless) {
			return nil
		}
		return &symptom{weight: float64(shards - fits), evidence: fmt.Sprintf("It holds %s, and a heap of %s suits %s.",
			words.Count(shards, "shard"), words.Bytes(node.HeapBytes), words.Number(fits))}
	})
}

func fielddataMemoryRule() ClusterRule {
	return nodeRule((*Cluster).fielddataMemory, Doc{
		Name: "fielddata-memory", Severity: Warning, Summary: "Fielddata takes much of the heap",
		Why:     "It stays until its segments go, so less is left for searches, and breakers trip.",
		Details: "Fires when fielddata is over 15% of a node's heap. It comes from sorting or aggregating on text or _id, and from global ordinals.",
	})
}

func (c *Cluster) fielddataMemory(Preset) []Finding {
	fix := adviseThenGet("Sort and aggregate on keyword fields, not on text or _id. The largest fields are:", "/_cat/fielddata?v&s=size:desc")
	return eachNode(c.dataNodes, fix, func(node capture.Node) *symptom {
		used := node.Activity.Fielddata.Bytes
		if node.HeapBytes == 0 || used*100 <= node.HeapBytes*15 {
			return nil
		}
		return &symptom{weight: float64(used) / float64(node.HeapBytes), evidence: fmt.Sprintf("Fielddata takes %s of a heap of %s (%s).",
			words.Bytes(used), words.Bytes(node.HeapBytes), percentOf(used, node.HeapBytes))}
	})
}

func unevenNodesRule() ClusterRule {
	return nodeRule((*Cluster).unevenNodes, Doc{
		Name: "uneven-nodes", Severity: Warning, Summary: "One node holds far more than others of its tier",
		Why: "The fullest node gets the most work and the least page cache for it, and searches wait for it.",
		Details: `Compares nodes with the same data roles and the same tier attribute. Fires when the fullest has twice the shards of the emptiest
			and 10 more, or twice the bytes and 10 GB more, if moving a shard would narrow the gap.`,
	}, stored.PartShards)
}

func (c *Cluster) unevenNodes(Preset) (findings []Finding) {
	held, tiers := c.Holdings(), c.tiers()
	for _, tier := range slices.Sorted(maps.Keys(tiers)) {
		extremes := func(amount func(capture.Holding) int64) (most, least string) {
			compare := func(a, b string) int { return cmp.Compare(amount(held[a]), amount(held[b])) }
			return slices.MaxFunc(tiers[tier], compare), slices.MinFunc(tiers[tier], compare)
		}
		most, least := extremes(func(h capture.Holding) int64 { return h.Bytes })
		gap := held[most].Bytes - held[least].Bytes
		if gap < max(held[least].Bytes, 10*sizing.GB) || gap < 2*held[most].LargestBytes {
			most, least = extremes(func(h capture.Holding) int64 { return int64(h.Shards) })
			if held[most].Shards-held[least].Shards < max(held[least].Shards, 10) {
				continue
			}
		}
		findings = append(findings, Finding{
			Subject: most,
			Message: fmt.Sprintf("It holds %s in %s, and %s holds %s in %s.", words.Bytes(held[most].Bytes), words.Count(held[most].Shards, "shard"),
				least, words.Bytes(held[least].Bytes), words.Number(held[least].Shards)),
			Fix: adviseThenGet("Look for allocation filters and for cluster.routing.rebalance.enable. The balancer mostly counts\n"+
				"shards, so shards of like size even out the bytes.", "/_cat/allocation?v&s=disk.indices:desc"),
		})
	}
	return findings
}

// tiers names the data nodes of each tier.
func (c *Cluster) tiers() map[string][]string {
	tiers := map[string][]string{}
	for _, node := range c.dataNodes {
		tier := node.Tier() + "/" + node.Temperature
		tiers[tier] = append(tiers[tier], node.Name)
	}
	return tiers
}

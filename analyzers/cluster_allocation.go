package analyzers

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"esctl/internal/stored"

	"esctl/internal/capture"
	"esctl/internal/jsontree"
	"esctl/internal/runbook"
	"esctl/internal/sizing"
	"esctl/internal/words"
)

// replicasTooMany is how many replicas of each shard have no node to go to. It is 0 unless every node is known.
func (c *Cluster) replicasTooMany(index *capture.Index) int {
	// Lowering the replicas is no cure for a node that has left.
	if c.MayLackNodes(index) || len(c.dataNodes) == 0 {
		return 0
	}
	return max(index.Replicas+1-len(c.dataNodes), 0)
}

func unplaceableReplicasRule() ClusterRule {
	return ClusterRule{Needs: []stored.Part{stored.PartNodes, stored.PartSettings}, Rule: Rule[*Cluster]{Run: (*Cluster).unplaceableReplicas, Doc: Doc{
		Name: "unplaceable-replicas", Severity: Warning, Summary: "More copies of a shard than there are data nodes",
		Why:     "A node never holds two copies of one shard, so the cluster stays yellow, which hides real trouble.",
		Details: "Fires once for all such indices. The default of one replica on a single node is only a note.",
	}}}
}

func (c *Cluster) unplaceableReplicas(Preset) []Finding {
	indices := selectIndices(c.Indices, func(i *capture.Index) bool { return c.replicasTooMany(i) > 0 })
	if len(indices) == 0 {
		return nil
	}
	most := slices.MaxFunc(indices, func(a, b *capture.Index) int { return cmp.Compare(a.Replicas, b.Replicas) }).Replicas
	finding := Finding{
		Subject: words.List(indexNames(indices), 2),
		Message: fmt.Sprintf("A primary and %s need %d data nodes, and the cluster has %d. This affects %s.",
			words.Count(most, "replica"), most+1, len(c.dataNodes), words.Count(len(indices), "index")),
		Fix: c.replicasFix(indices, "Add data nodes, or ask for no more replicas than fit:", len(c.dataNodes)-1),
	}
	if most == 1 {
		finding.Severity = Info
	}
	return []Finding{finding}
}

// replicasFix sets the replicas of the indices, and of the next ones from their templates.
func (c *Cluster) replicasFix(indices []*capture.Index, comment string, replicas int) string {
	const expand = "index.auto_expand_replicas"
	fewer, settings := replicas < indices[0].Replicas, runbook.Object("index.number_of_replicas", replicas)
	if slices.ContainsFunc(indices, func(i *capture.Index) bool { return cmp.Or(i.Settings[expand], "false") != "false" }) {
		settings.Set(expand, jsontree.NewBool(false)) // it would overrule the number
	}
	steps := requestsFor(indices, comment, "PUT", "/%s/_settings", settings)
	steps = append(steps, c.setInTemplates(indices, settings, func(present string) bool {
		next, _ := strconv.Atoi(cmp.Or(present, "1"))
		return settings.Len() > 1 || fewer && next > replicas || !fewer && next < replicas
	})...)
	if replicas != 1 { // the default
		steps = append(steps, c.templateForSeries(indices, runbook.Object("settings", settings))...)
	}
	return consoleFix(steps...)
}

func noReplicasRule() ClusterRule {
	return ClusterRule{Needs: []stored.Part{stored.PartNodes, stored.PartSettings}, Rule: Rule[*Cluster]{Run: (*Cluster).noReplicas, Doc: Doc{
		Name: "no-replicas", Severity: Info, Summary: "Indices with a single copy, though there are nodes for more",
		Why:     "Losing one node loses their data, and no other node can share their searches.",
		Details: "Fires once, on a cluster with several data nodes. Empty indices and those mounted from a snapshot are left out.",
	}}}
}

func (c *Cluster) noReplicas(Preset) []Finding {
	indices := selectIndices(c.Indices, func(i *capture.Index) bool {
		return i.Measured && i.Replicas == 0 && i.LuceneDocs > 0 && !i.Mounted() && !c.home[i].retired && !i.Has(capture.Filling)
	})
	if len(indices) == 0 || len(c.dataNodes) < 2 {
		return nil
	}
	load, _ := c.load(indices...)
	return []Finding{{
		Subject: words.List(indexNames(indices), 2),
		Message: fmt.Sprintf("%s with no replica, on %s.", words.Count(len(indices), "index"), words.Count(load.Nodes, "data node")),
		Fix:     c.replicasFix(indices, "This takes another "+words.Bytes(load.Bytes)+" of disk.", 1),
	}}
}

func shardLimitRule() ClusterRule {
	needs := []stored.Part{stored.PartNodes, stored.PartClusterSettings}
	return ClusterRule{Whole: true, Needs: needs, Rule: Rule[*Cluster]{Run: (*Cluster).shardLimit, Doc: Doc{
		Name: "shard-limit", Severity: Warning, Summary: "The cluster is near its limit on shards",
		Why: "At the limit no index can be made, so rollovers and daily indices fail.",
		Details: `Counts the primaries and replicas of all open indices, assigned or not, against cluster.max_shards_per_node times the data nodes.
			80% is a warning and 95% an error.`,
	}}}
}

func (c *Cluster) shardLimit(Preset) []Finding {
	open := 0
	for _, index := range c.everyIndex() {
		if !index.Closed && index.Settings["index.store.snapshot.partial"] != "true" { // frozen shards have a limit of their own
			open += index.Primaries * (1 + index.Replicas)
		}
	}
	each := c.Settings.Int("cluster.max_shards_per_node", sizing.DefaultShardsPerNode)
	limit := each * len(c.dataNodes)
	if limit <= 0 || open*100 < limit*sizing.NearShardLimit {
		return nil
	}
	severity := Warning
	if open*100 >= limit*95 {
		severity = Error
	}
	return c.aboutCluster(severity, fmt.Sprintf("%s against a limit of %s (%s): %s for each of %s.", words.Count(open, "open shard"), words.Number(limit),
		percentOf(open, limit), words.Number(each), words.Count(len(c.dataNodes), "data node")), fewerShardsFix())
}

func fewerShardsFix() string {
	return commented("Delete or close old indices, or add nodes. This shows which indices can have fewer shards:") + "esctl plan shards"
}

func allocationOffRule() ClusterRule {
	return settingRule("cluster.routing.allocation.enable", "all", "Run this, unless a restart is under way:", Doc{
		Name: "allocation-off", Severity: Warning, Summary: "Shard allocation is turned off",
		Why:     "Allocation is often turned off for a rolling restart. If it stays off, lost replicas are never rebuilt.",
		Details: "Fires when cluster.routing.allocation.enable is anything but all.",
	}).causing("unassigned-shards")
}

func adaptiveReplicaSelectionRule() ClusterRule {
	return settingRule("cluster.routing.use_adaptive_replica_selection", "true", "", Doc{
		Name: "adaptive-replica-selection", Severity: Warning, Summary: "Adaptive replica selection is turned off",
		Why:     "Searches then go to each copy in turn, even to a node that is overloaded or collecting garbage.",
		Details: "Fires when cluster.routing.use_adaptive_replica_selection is false.",
	})
}

// settingRule faults a cluster setting that differs from its default.
func settingRule(name, usual, comment string, doc Doc) ClusterRule {
	run := func(c *Cluster, _ Preset) []Finding {
		if value := cmp.Or(c.Settings[name], usual); !strings.EqualFold(value, usual) {
			findings := c.aboutCluster(0, name+" is "+value+".", setClusterSetting(comment, name, usual))
			findings[0].Where = []string{decider("enable")}
			return findings
		}
		return nil
	}
	return ClusterRule{Whole: true, Needs: []stored.Part{stored.PartClusterSettings}, Rule: Rule[*Cluster]{Doc: doc, Run: run}}
}

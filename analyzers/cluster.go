package analyzers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/stored"

	"esctl/internal/capture"
	"esctl/internal/words"
)

// Cluster is a capture as its rules see it: with the indices that belong together in groups.
type Cluster struct {
	*capture.Capture
	dataNodes []capture.Node
	groups    []*indexGroup
	home      map[*capture.Index]*indexGroup // the first group that holds each index
	aliased   map[string]bool                // the indices that some alias names
}

// ClusterRule is a rule about a cluster, and what it needs to know.
type ClusterRule struct {
	Rule[*Cluster]
	Needs []stored.Part
	// Whole marks a rule about nodes or the cluster itself. It does not run when a target is named.
	Whole bool
	// Now marks a rule about what the cluster is doing.
	Now bool
	// Causes names the rules whose findings may be symptoms of this one's.
	Causes []string
}

// ClusterRules are the rules of `esctl inspect`. Of two findings of one severity, the earlier rule's matters more.
func ClusterRules() []ClusterRule {
	return slices.Concat([]ClusterRule{diskWatermarkRule(), allocationOffRule(), unassignedShardsRule()}, NowRules(), []ClusterRule{
		mappingExplosionRule(), shardDocumentsRule(), shardLimitRule(),
		searchRejectionsRule(), writeRejectionsRule(), circuitBreakersRule(), overshardingRule(), oversizedShardsRule(),
		writeBlockRule(), refreshOffRule(), heapSizeRule(), masterHeapRule(), shardsPerHeapRule(), typeConflictRule(), objectArraysRule(),
		unevenShardsRule(), unevenNodesRule(), busyIndexRule(), idleNodesRule(), unplaceableReplicasRule(),
		adaptiveReplicaSelectionRule(), nestedBlowUpRule(), heavyUpdatesRule(), fielddataRule(),
		fielddataMemoryRule(), deletedDocumentsRule(), segmentCountRule(), noReplicasRule(), tinyIndicesRule(), emptyIndicesRule(),
		unusedFieldsRule(),
	})
}

func clusterDocs() []Doc {
	var docs []Doc
	for _, rule := range ClusterRules() {
		docs = append(docs, rule.Doc)
	}
	return docs
}

// Unchecked is something that could not be read, and the rules that it costs.
type Unchecked struct {
	capture.Gap
	Rules []string `json:"rules"`
}

// Diagnose runs every rule that has what it needs, and says what the others lacked.
func Diagnose(state *capture.Capture, preset Preset) ([]Finding, []Unchecked) {
	return diagnose(ClusterRules(), state, preset, indexGaps(state)...)
}

func diagnose(rules []ClusterRule, state *capture.Capture, preset Preset, moreGaps ...capture.Gap) ([]Finding, []Unchecked) {
	all := slices.DeleteFunc(rules, func(rule ClusterRule) bool { return rule.Whole && state.Target != "" })
	var runnable []Rule[*Cluster]
	for _, rule := range all {
		if !slices.ContainsFunc(rule.Needs, func(part stored.Part) bool { return state.Missing(part) != "" }) {
			runnable = append(runnable, rule.Rule)
		}
	}
	var unchecked []Unchecked
	for _, gap := range slices.Concat(state.Gaps, moreGaps) {
		entry := Unchecked{Gap: gap}
		for _, rule := range all {
			if slices.Contains(rule.Needs, gap.Part) || slices.Contains(weakenedBy(gap.Part), rule.Name) || rule.Now && gap.Part == capture.PartNow ||
				gap.Part == capture.PartForbidden && slices.ContainsFunc(rule.Needs, isOfIndices) {
				entry.Rules = append(entry.Rules, rule.Name)
			}
		}
		if len(entry.Rules) > 0 {
			unchecked = append(unchecked, entry)
		}
	}
	c := &Cluster{Capture: state, dataNodes: state.DataNodes()}
	c.group(preset)
	c.groups = slices.DeleteFunc(c.groups, func(g *indexGroup) bool { return len(selectIndices(g.indices, isSystem)) == len(g.indices) })
	return Apply(runnable, c, preset), unchecked
}

func isOfIndices(part stored.Part) bool {
	return slices.Contains([]stored.Part{stored.PartMappings, stored.PartSettings, stored.PartIndexStats, stored.PartShards}, part)
}

// partSizes stands for the sizes of indices, which either statistics or the list of shards can give.
const partSizes stored.Part = "sizes"

// weakenedBy names the rules that still run without a part, but see less.
func weakenedBy(part stored.Part) []string {
	switch part {
	case stored.PartAliases, stored.PartDataStreams:
		return []string{"mapping-explosion", "oversharding", "type-conflict"}
	case capture.PartMigrations:
		return []string{"write-block"}
	case stored.PartNodeInfo:
		return []string{"swapping", "search-queue", "write-queue", "busy-cpu"}
	case stored.PartHealth, stored.PartHealthReport:
		return []string{"unstable-master"}
	case stored.PartTasks:
		return []string{"forced-refreshes"}
	case stored.PartPendingTasks: // the cluster's health counts them too
		return []string{"mapping-growth", "pending-tasks"}
	case capture.PartGrowth:
		return []string{"mapping-growth"}
	case stored.PartShards, capture.PartAllocation, capture.PartForbidden:
		return []string{"unassigned-shards"}
	case partSizes:
		return []string{"oversharding", "oversized-shards", "shard-documents", "tiny-indices"}
	}
	return nil
}

// indexGaps are the open indices that lack something which the cluster gave for others.
func indexGaps(state *capture.Capture) (gaps []capture.Gap) {
	note := func(part stored.Part, what string, lacks func(*capture.Index) bool) {
		lacking := selectIndices(state.Indices, func(i *capture.Index) bool { return !i.Closed && !isSystem(i) && lacks(i) })
		if len(lacking) > 0 && !slices.ContainsFunc(state.Gaps, func(gap capture.Gap) bool { return gap.Part == part }) {
			gaps = append(gaps, capture.Gap{Part: part, Reason: what + " " + words.List(indexNames(lacking), 3), Partial: true})
		}
	}
	note(stored.PartMappings, "there is no mapping for", func(i *capture.Index) bool { return i.Mapping == nil })
	note(stored.PartSettings, "there are no settings for", func(i *capture.Index) bool { return len(i.Settings) == 0 })
	note(partSizes, "not every primary reported its size in", func(i *capture.Index) bool { return !i.Measured })
	note(capture.PartCounts, "only a live search can tell documents from nested objects in", func(i *capture.Index) bool {
		return i.Measured && i.Docs == nil && i.Mapping != nil && !i.Mounted()
	})
	return gaps
}

// mostAlike is how many findings of one rule and severity are reported apart.
const mostAlike = 5

// Fold joins the findings of one rule and severity into one, if they are many. Findings must be sorted by severity and rule.
func Fold(findings []Finding) []Finding {
	folded := []Finding{}
	for len(findings) > 0 {
		first := findings[0]
		count := slices.IndexFunc(findings, func(f Finding) bool { return f.Rule != first.Rule || f.Severity != first.Severity })
		if count < 0 {
			count = len(findings)
		}
		alike := findings[:count]
		if findings = findings[count:]; count <= mostAlike {
			folded = append(folded, alike...)
			continue
		}
		subjects := make([]string, count)
		for i, f := range alike {
			if subjects[i] = f.Subject; i > 0 {
				first.Symptoms = slices.Concat(first.Symptoms, f.Symptoms)
			}
		}
		first.Message = "Found in " + words.List(subjects, 10*mostAlike) + ". In " + first.Subject + ": " + first.Message
		first.Fix = commented("For %s; the others are alike.", first.Subject) + first.Fix
		first.Subject = words.List(subjects, 2)
		folded = append(folded, first)
	}
	return folded
}

// symptom is a rule's case against one index.
type symptom struct {
	severity Severity // zero for the rule's own
	weight   float64  // how bad, to compare with other indices
	evidence string
}

// eachIndex checks the open indices, and gives one finding for each group in which any is faulted, the worst first.
// fix is handed the faulted indices of a group, the worst first.
func (c *Cluster) eachIndex(check func(*capture.Index) *symptom, fix func(*indexGroup, []*capture.Index) string) []Finding {
	symptoms := map[*capture.Index]*symptom{}
	faulted := selectIndices(c.Indices, func(index *capture.Index) bool {
		if !index.Closed && !c.home[index].retired {
			symptoms[index] = check(index)
		}
		// A system index is not the user's to tune or rebuild, so only an error in it is worth their time.
		return symptoms[index] != nil && (!isSystem(index) || symptoms[index].severity == Error)
	})
	slices.SortStableFunc(faulted, func(a, b *capture.Index) int {
		return cmp.Or(cmp.Compare(symptoms[b].severity, symptoms[a].severity), cmp.Compare(symptoms[b].weight, symptoms[a].weight))
	})
	byGroup := map[*indexGroup][]*capture.Index{}
	for _, index := range faulted {
		byGroup[c.home[index]] = append(byGroup[c.home[index]], index)
	}
	var findings []Finding
	for _, index := range faulted {
		group := c.home[index]
		indices := byGroup[group]
		if indices[0] != index {
			continue
		}
		finding := Finding{Subject: index.Name, Severity: symptoms[index].severity, Message: symptoms[index].evidence, Fix: fix(group, indices), Where: indexNames(indices)}
		if len(indices) > 1 {
			finding.Subject = group.name
			finding.Message = fmt.Sprintf("Found in %s of its %s. In %s: %s",
				words.Number(len(indices)), words.Count(len(group.indices), "index"), index.Name, finding.Message)
		}
		findings = append(findings, finding)
	}
	return findings
}

func selectIndices(indices []*capture.Index, keep func(*capture.Index) bool) (kept []*capture.Index) {
	for _, index := range indices {
		if keep(index) {
			kept = append(kept, index)
		}
	}
	return kept
}

func indexNames(indices []*capture.Index) []string {
	names := make([]string, len(indices))
	for i, index := range indices {
		names[i] = index.Name
	}
	return names
}

// everyIndex includes the hidden ones that the report leaves out.
func (c *Cluster) everyIndex() []*capture.Index { return slices.Concat(c.Indices, c.Others) }

// aboutCluster is a finding whose subject is the cluster itself.
func (c *Cluster) aboutCluster(severity Severity, message, fix string) []Finding {
	return []Finding{{Subject: cmp.Or(c.Cluster.Name, "cluster"), Severity: severity, Message: message, Fix: strings.TrimSpace(fix)}}
}

package analyzers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/capture"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/runbook"
	"esctl/internal/words"
)

func unassignedShardsRule() ClusterRule {
	return ClusterRule{Rule: Rule[*Cluster]{Run: (*Cluster).unassignedShards, Doc: Doc{
		Name: "unassigned-shards", Severity: Error, Summary: "Shards that no node holds",
		Why: "Without a primary, searches miss its documents and writes to it fail. Without a replica, one more failure can lose data.",
		Details: `Asks the cluster why, and gives one finding for each cause: an error for primaries, and a warning for replicas. On a whole
			cluster, hidden and system indices count too. Replicas that outnumber the nodes are left to unplaceable-replicas.`,
	}}}
}

// decider stands in Finding.Where for the shards that an allocation decider keeps from the nodes.
func decider(name string) string { return "decider " + name }

// strayShards are unassigned copies with one cause.
type strayShards struct {
	first   capture.Stray
	why     capture.Explanation // zero if the cluster gave none
	count   int
	indices []*capture.Index
}

// objection is the reason that matters. Some node always has the other copy, which says nothing.
func (s *strayShards) objection() capture.Objection {
	for _, objection := range s.why.Objections {
		if objection.Decider != "same_shard" || len(s.why.Objections) == 1 {
			return objection
		}
	}
	return capture.Objection{}
}

func (c *Cluster) unassignedShards(Preset) (findings []Finding) {
	indices := c.Indices
	if c.Target == "" {
		indices = c.everyIndex()
	}
	explanations := map[string]capture.Explanation{}
	var strays []capture.Stray
	for _, index := range indices {
		for _, stray := range c.straysOf(index) {
			strays = append(strays, stray)
			if at := slices.IndexFunc(c.Now.Explanations, func(e capture.Explanation) bool { return e.Index == index.Name && e.Primary == stray.Primary }); at >= 0 {
				explanations[stray.Kind()] = c.Now.Explanations[at]
			}
		}
	}
	var causes []*strayShards
	byKind := map[string]*strayShards{}
	for _, stray := range strays {
		kind := stray.Kind()
		if byKind[kind] == nil {
			byKind[kind] = &strayShards{first: stray, why: explanations[kind]}
			causes = append(causes, byKind[kind])
		}
		s := byKind[kind]
		if s.count++; len(s.indices) == 0 || s.indices[len(s.indices)-1] != stray.Index {
			s.indices = append(s.indices, stray.Index)
		}
	}
	for _, s := range causes {
		findings = append(findings, c.strayFinding(s))
	}
	if c.Target == "" && c.Now.Status == "red" && !slices.ContainsFunc(strays, func(s capture.Stray) bool { return s.Primary }) {
		findings = append(findings, c.aboutCluster(Error, "The cluster is red, so a primary shard has no node or is still starting.",
			adviseThenGet("This names the indices:", "/_cat/indices?v&health=red&expand_wildcards=all"))...)
	}
	return findings
}

// straysOf leaves out the replicas that wait for their primary, or that outnumber the nodes.
func (c *Cluster) straysOf(index *capture.Index) (strays []capture.Stray) {
	excuses := map[int]int{} // used up, by shard
	for _, shard := range index.Shards {
		switch {
		case !shard.Unassigned() || index.Closed:
		case shard.Primary: // listed before its replicas
			strays, excuses[shard.Number] = append(strays, capture.Stray{Index: index, Shard: shard}), -index.Replicas
		case excuses[shard.Number] < c.replicasTooMany(index):
			excuses[shard.Number]++
		default:
			strays = append(strays, capture.Stray{Index: index, Shard: shard})
		}
	}
	return strays
}

func (c *Cluster) strayFinding(s *strayShards) Finding {
	noun, objection := "replica shard", s.objection()
	if s.first.Primary {
		noun = "primary shard"
	}
	finding := Finding{
		Subject: words.List(indexNames(s.indices), 2), Severity: errorIf(s.first.Primary),
		Message: fmt.Sprintf("No node holds %s of %s.", words.Count(s.count, noun), words.Count(len(s.indices), "index")),
	}
	switch pins := c.pinsToAbsentNodes(s.first.Index); {
	case objection.Decider != "":
		finding.Message += fmt.Sprintf(" The %s decider refuses %s: %s", objection.Decider, words.Count(objection.Nodes, "node"), sentence(objection.Reason))
	case s.why.Summary != "":
		finding.Message += " " + strings.TrimSpace(sentence(s.why.Summary)+" "+sentence(s.why.Failure))
	case len(pins) > 0:
		objection = capture.Objection{Decider: "filter", Reason: pins[0]}
		finding.Message += fmt.Sprintf(" %s is %s, and the cluster has no such node.", pins[0], s.first.Index.Settings[pins[0]])
	default:
		finding.Message += " esctl did not ask the cluster why. They became unassigned because of " + cmp.Or(s.first.Reason, "not given") + "."
	}
	finding.Fix = consoleFix(c.allocationFix(s, objection)...)
	if objection.Decider == "disk_threshold" || objection.Decider == "enable" && !strings.Contains(objection.Reason, "index.routing") {
		finding.Where = []string{decider(objection.Decider)}
	}
	return finding
}

const indexAllocation = "index.routing.allocation."

// pinsToAbsentNodes are the index's filters that name no node of the cluster.
func (c *Cluster) pinsToAbsentNodes(index *capture.Index) (settings []string) {
	for _, name := range []string{"require._name", "include._name", "require._id", "include._id"} {
		value := index.Settings[indexAllocation+name]
		named := func(node capture.Node) bool {
			return slices.ContainsFunc(strings.Split(value, ","), func(pattern string) bool {
				return mapping.Match(strings.TrimSpace(pattern), node.Name) || mapping.Match(strings.TrimSpace(pattern), node.ID)
			})
		}
		if value != "" && len(c.Nodes) > 0 && !slices.ContainsFunc(c.Nodes, named) {
			settings = append(settings, indexAllocation+name)
		}
	}
	return settings
}

func (c *Cluster) allocationFix(s *strayShards, objection capture.Objection) []runbook.Step {
	explain := runbook.Step{
		Comment: "This shows why each node refuses the shard:", Method: "POST", Path: "/_cluster/allocation/explain",
		Body: runbook.Object("index", s.first.Index.Name, "shard", s.first.Number, "primary", s.first.Primary),
	}
	advice := ""
	switch objection.Decider {
	case "filter", "shards_limit", "enable", "data_tier":
		if steps := c.liftRestriction(s, objection); len(steps) > 0 {
			return steps
		}
	case "max_retry":
		return []runbook.Step{{Comment: "Fix what made it fail, and then let the cluster try again:", Method: "POST", Path: "/_cluster/reroute?retry_failed=true"}}
	case "disk_threshold":
		advice = "Delete old indices, or add disk or nodes. The shards are then assigned by themselves."
	case "awareness":
		advice = "Bring back the nodes of the missing zone, or ask for no more copies than the zones have room for."
	case "same_shard":
		advice = "Every node has a copy already. Bring back the node that left, or lower index.number_of_replicas."
	case "node_version":
		advice = "Finish the upgrade: a replica cannot be on an older node than its primary."
	}
	advice = cmp.Or(advice, map[string]string{
		"no_valid_shard_copy": "Start the node that held the data, or restore the index from a snapshot. Forcing a stale or\nempty primary loses documents.",
		"allocation_delayed":  "A node has left, and the cluster waits for it before it rebuilds its copies. Start that node.",
		"throttled":           "They wait for other recoveries to end. No action is needed.",
	}[s.why.Verdict])
	if advice == "" {
		return []runbook.Step{explain}
	}
	return []runbook.Step{runbook.Note("%s", advice), explain}
}

// liftRestriction clears the settings, of the indices or of the cluster, that a decider names.
func (c *Cluster) liftRestriction(s *strayShards, objection capture.Objection) []runbook.Step {
	named := func(settings capture.Settings, prefix string) *jsontree.Node {
		cleared := jsontree.NewObject()
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			// A filter is named as "[index.routing.allocation.require] filters [_name:...]".
			tier := objection.Decider == "data_tier" && strings.HasSuffix(name, "._tier_preference") && !s.first.Index.Mounted()
			filter := objection.Decider == "filter" && strings.Contains(objection.Reason, "["+mapping.Parent(name)+"]") && !strings.HasSuffix(name, "._tier_preference")
			if strings.HasPrefix(name, prefix) && settings[name] != "" && (tier || filter || strings.Contains(objection.Reason, name)) {
				cleared.Set(name, &jsontree.Node{})
			}
		}
		return cleared
	}
	const comment = "Add a node that the setting allows, or let the shards go to the nodes that there are:"
	if cleared := named(s.first.Index.Settings, indexAllocation); cleared.Len() > 0 {
		if tier := indexAllocation + "include._tier_preference"; cleared.Get(tier) != nil {
			tiers := strings.Split(s.first.Index.Settings[tier], ",")
			for _, fallback := range []string{"data_hot", "data_content"} {
				if !slices.Contains(tiers, fallback) {
					tiers = append(tiers, fallback)
				}
			}
			cleared.Set(tier, jsontree.NewString(strings.Join(tiers, ",")))
		}
		steps := requestsFor(s.indices, comment, "PUT", "/%s/_settings", cleared)
		return append(steps, c.clearInTemplates(s.indices, cleared)...)
	}
	if cleared := named(c.Settings, "cluster.routing.allocation."); cleared.Len() > 0 {
		return []runbook.Step{{
			Comment: "Run this, unless nodes are being drained or restarted on purpose:", Method: "PUT", Path: "/_cluster/settings",
			Body: runbook.Object("persistent", cleared, "transient", cleared),
		}}
	}
	return nil
}

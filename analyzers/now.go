package analyzers

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"esctl/internal/stored"

	"esctl/internal/capture"
	"esctl/internal/words"
)

// NowRules are the rules about what a cluster is doing. Causes come before their symptoms.
func NowRules() []ClusterRule {
	rules := []ClusterRule{
		heapPressureRule(), swappingRule(), longSearchRule(), slowPipelineRule(), mappingGrowthRule(), forcedRefreshesRule(),
		longJobRule(), runningSnapshotRule(), busyDiskRule(), throttledWritesRule(), openContextsRule(), openFilesRule(),
		unstableMasterRule(), pendingTasksRule(), searchQueueRule(), writeQueueRule(), busyCPURule(),
		lifecycleErrorsRule(), failedSnapshotsRule(), healthReportRule(),
	}
	for i := range rules {
		rules[i].Now = true
	}
	return rules
}

// DiagnoseNow runs the rules that a capture.Glance can feed. Like Diagnose, it leaves Join until after any filter.
func DiagnoseNow(glance *capture.Capture, preset Preset) ([]Finding, []Unchecked) {
	return diagnose(append(NowRules(), searchRejectionsRule(), writeRejectionsRule(), circuitBreakersRule()), glance, preset)
}

// masterQueue stands in Finding.Where for the master's work. No node or index can have this name.
const masterQueue = ""

// Join moves each finding that another explains into that one's symptoms. A finding explains those
// of the rules that its own rule causes, if it is at work everywhere that they are.
func Join(findings []Finding) []Finding {
	findings = slices.Clone(findings)
	root := map[int]int{} // the place of each symptom's first cause
	for _, rule := range ClusterRules() {
		for i := range findings {
			if findings[i].Rule != rule.Name {
				continue
			}
			lead, isSymptom := root[i]
			if !isSymptom {
				lead = i
			}
			for j, other := range findings {
				if _, taken := root[j]; !taken && j != lead && slices.Contains(rule.Causes, other.Rule) && findings[i].covers(other) {
					root[j] = lead
					findings[lead].adopt(other)
				}
			}
		}
	}
	joined := []Finding{}
	for i, finding := range findings {
		if _, isSymptom := root[i]; !isSymptom {
			joined = append(joined, finding)
		}
	}
	slices.SortStableFunc(joined, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return joined
}

func (f Finding) covers(other Finding) bool {
	return len(other.Where) > 0 && !slices.ContainsFunc(other.Where, func(place string) bool { return !slices.Contains(f.Where, place) })
}

func (f *Finding) adopt(effect Finding) {
	deeper := effect.Symptoms
	effect.Symptoms = nil
	f.Severity, f.Symptoms = max(f.Severity, effect.Severity), slices.Concat(f.Symptoms, []Finding{effect}, deeper)
}

// span is the work that was done in some time.
type span struct {
	capture.Activity
	millis float64
	recent bool   // it is the interval, and not the time since a start
	when   string // as the end of a sentence
}

// share is how much of the span that many milliseconds take. For work on several threads it is their number.
func (s span) share(millis int64) float64 {
	if s.millis <= 0 {
		return 0
	}
	return float64(millis) / s.millis
}

func (c *Cluster) interval(recent *capture.Activity) span {
	return span{*recent, c.IntervalSeconds * 1000, true, fmt.Sprintf("in the last %.3g s", c.IntervalSeconds)}
}

// nodeSpan is a node's work in the interval or, without one, since it started.
func (c *Cluster) nodeSpan(node capture.Node) span {
	if node.Recent != nil {
		return c.interval(node.Recent)
	}
	return span{node.Activity, float64(node.UptimeMillis), false, "in the " + uptime(node) + " since it started"}
}

// indexSpan is an index's work in the interval or, without one, in the longest time that its counters can cover.
func (c *Cluster) indexSpan(index *capture.Index) span {
	if index.Recent != nil {
		return c.interval(index.Recent)
	}
	var millis int64
	for _, node := range c.dataNodes {
		millis = max(millis, node.UptimeMillis)
	}
	if age := c.Taken.Sub(index.Created()) + time.Second; !index.Created().IsZero() && age > 0 && (millis == 0 || age.Milliseconds() < millis) {
		millis = age.Milliseconds()
	}
	return span{index.Activity, float64(millis), false, "since its shards started"}
}

// nodesOf names the nodes that hold the indices. Without a list of shards, any data node may.
func (c *Cluster) nodesOf(indices ...*capture.Index) (names []string) {
	for _, index := range indices {
		for _, node := range c.dataNodes {
			if len(index.Shards) == 0 || slices.ContainsFunc(index.Shards, func(s capture.Shard) bool { return s.Node == node.Name }) {
				names = append(names, node.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// nowRule is a rule that also runs for a target, on what concerns its indices.
func nowRule(run func(*Cluster, Preset) []Finding, doc Doc, needs ...stored.Part) ClusterRule {
	return ClusterRule{Rule: Rule[*Cluster]{Doc: doc, Run: run}, Needs: needs}
}

func (r ClusterRule) causing(rules ...string) ClusterRule {
	r.Causes = rules
	return r
}

func (r ClusterRule) ofWholeCluster() ClusterRule {
	r.Whole = true
	return r
}

func spellMillis(millis int64) string {
	return words.Duration(time.Duration(millis) * time.Millisecond)
}

// largest lists the keys with the highest counts first.
func largest[N int | int64](counts map[string]N) (keys []string) {
	for key, count := range counts {
		if count > 0 {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	return keys
}

// spellCounts reads "a (30), b (2) and 4 more".
func spellCounts[N int | int64](counts map[string]N) string {
	keys := largest(counts)
	for i, key := range keys {
		keys[i] = fmt.Sprintf("%s (%s)", key, words.Number(counts[key]))
	}
	return words.List(keys, 3)
}

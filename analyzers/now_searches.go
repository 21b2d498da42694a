package analyzers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/stored"

	"esctl/internal/activity"
	"esctl/internal/capture"
	"esctl/internal/engine"
	"esctl/internal/runbook"
	"esctl/internal/words"
)

func longSearchRule() ClusterRule {
	return nowRule((*Cluster).longSearches, Doc{
		Name: "long-search", Severity: Warning, Summary: "A search has been running for a long time",
		Why: "It holds a thread on each of its shards until it ends, even if its caller has given up.",
		Details: `Fires from long_search (5 s), once for each shape of search. Six times that is an error. The caller is the search's
			X-Opaque-Id header. Searches that only wait in the queue behind it are its symptoms.`,
	}, stored.PartTasks).causing("search-queue", "search-rejections", "busy-cpu")
}

func (c *Cluster) longSearches(preset Preset) (findings []Finding) {
	type kind struct{ indices, shape string }
	var kinds []kind
	alike := map[kind][]capture.Search{}
	for _, search := range c.Now.Searches {
		if search.Running() < preset.LongSearch || !c.Concerns(search.Indices) {
			continue
		}
		k := kind{search.Indices, search.Shape}
		if alike[k] == nil {
			kinds = append(kinds, k)
		}
		alike[k] = append(alike[k], search)
	}
	queued := slices.ContainsFunc(c.Nodes, func(n capture.Node) bool { return n.Load.Pools["search"].Queue > 0 })
	for _, k := range kinds {
		finding := longSearch(alike[k], preset)
		// The oldest search has the threads. Of the others, only OpenSearch says which have one too.
		if len(findings) > 0 && queued && !slices.ContainsFunc(alike[k], func(s capture.Search) bool { return s.Threads > 0 }) {
			finding.Rule = "long-search"
			findings[0].adopt(finding)
		} else {
			findings = append(findings, finding)
		}
	}
	return findings
}

// longSearch describes searches of one shape, the longest first.
func longSearch(searches []capture.Search, preset Preset) Finding {
	first := searches[0]
	finding := Finding{
		Subject: cmp.Or(first.Indices, "all indices"), Severity: errorIf(first.Running() >= 6*preset.LongSearch),
		Message: fmt.Sprintf("A search has run for %s on %s.", words.Duration(first.Running()), words.Count(max(first.Shards, 1), "shard")),
	}
	if len(searches) > 1 {
		finding.Message = fmt.Sprintf("%s have run for up to %s.", words.Count(len(searches), "search"), words.Duration(first.Running()))
	}
	var tasks []activity.Task
	for _, search := range searches {
		tasks, finding.Where = append(tasks, search.Task), append(finding.Where, search.ShardNodes...)
	}
	finding.Message += fmt.Sprintf(" Shape %s: %.300s. %s", first.ShapeID(), first.Shape, callers(tasks))
	if first.PartOf != "" {
		finding.Message += " It is part of " + first.PartOf + "."
	}
	finding.Fix = consoleFix(cancellations(tasks, "The caller gets an error in place of its answer. Have it stop retrying, and set a timeout.")...)
	return finding
}

func callers(tasks []activity.Task) string {
	var names []string
	for _, task := range tasks {
		if task.Caller != "" {
			names = append(names, fmt.Sprintf("%.100s", task.Caller))
		}
	}
	if slices.Sort(names); len(names) == 0 {
		return "The caller sent no X-Opaque-Id to " + tasks[0].Node + "."
	}
	return "Caller: " + words.List(slices.Compact(names), 3) + "."
}

func cancellations(tasks []activity.Task, comment string) []runbook.Step {
	const most = 20
	steps := []runbook.Step{{Comment: comment}}
	for _, task := range tasks[:min(len(tasks), most)] {
		method, path, _ := strings.Cut(task.CancelRequest(), " ")
		if task.Cancelled {
			steps = append(steps, runbook.Note("%s was cancelled already, and stops when its script or shard next checks.", task.ID))
		} else {
			steps = append(steps, runbook.Request(method, path, nil))
		}
	}
	if len(tasks) > most {
		steps = append(steps, runbook.Note("Then inspect again for the other %s.", words.Number(len(tasks)-most)))
	}
	return steps
}

func openContextsRule() ClusterRule {
	return nowRule((*Cluster).openContexts, Doc{
		Name: "open-scrolls", Severity: Warning, Summary: "A node is near its limit on open scrolls or points in time",
		Why:     "Each holds heap, and old segments on disk, until it expires. At the limit new ones are refused.",
		Details: `Counts one for each shard, against search.max_open_scroll_context or OpenSearch's search.max_open_pit_context. Half the limit is a warning and 90% an error. If the limit was raised, the warning still comes at half the default. The usual cause is a client that never closes them.`,
	}, stored.PartNodes)
}

// contextKind is a way to keep a search open.
type contextKind struct {
	noun, setting, closeAll string
	usualLimit              int
	count                   func(capture.Activity) int64
}

func (c *Cluster) openContexts(Preset) []Finding {
	findings := c.contextsOf(contextKind{"scroll", "search.max_open_scroll_context", "/_search/scroll/_all", 500, func(a capture.Activity) int64 { return a.Scrolls }})
	if c.Cluster.Engine.Name == engine.OpenSearch {
		findings = append(findings, c.contextsOf(contextKind{
			"point-in-time", "search.max_open_pit_context", "/_search/point_in_time/_all", 300, func(a capture.Activity) int64 { return a.PointsInTime },
		})...)
	}
	return findings
}

func (c *Cluster) contextsOf(kind contextKind) []Finding {
	limit := int64(c.Settings.Int(kind.setting, kind.usualLimit))
	many := min(limit, int64(kind.usualLimit)) / 2
	byIndex, inTarget := map[string]int64{}, int64(0)
	for _, index := range c.Indices {
		byIndex[index.Name] = kind.count(index.Activity.Or(index.Recent))
		inTarget += byIndex[index.Name]
	}
	if c.Target != "" && inTarget*2 < many {
		return nil
	}
	fix := consoleFix(runbook.Step{
		Comment: "Have the client close each one when it is done, and keep it open for less time. This closes\n" +
			"all of them, on every index: an export or reindex that is reading from one fails.", Method: "DELETE", Path: kind.closeAll,
	})
	findings := eachNode(c.dataNodes, fix, func(node capture.Node) *symptom {
		open := kind.count(node.Activity.Or(node.Recent))
		if open == 0 || open < many {
			return nil
		}
		return &symptom{errorIf(open*10 >= limit*9), float64(open),
			fmt.Sprintf("%s open against a limit of %s.", words.Count(open, kind.noun+" context"), words.Number(limit))}
	})
	if len(findings) > 0 && inTarget > 0 {
		findings[0].Message += " They are on " + spellCounts(byIndex) + "."
	}
	return findings
}

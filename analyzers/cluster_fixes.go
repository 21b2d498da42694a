package analyzers

import (
	"fmt"
	"slices"
	"strings"

	"esctl/internal/capture"
	"esctl/internal/jsontree"
	"esctl/internal/runbook"
	"esctl/internal/shardplan"
	"esctl/internal/words"
)

// A fix is either shell commands or requests for the Dev Tools console, never both, so that it can be pasted whole.

// commented is prose for a fix, as comment lines.
func commented(format string, args ...any) string {
	return runbook.Console([]runbook.Step{runbook.Note(format, args...)})
}

func consoleFix(steps ...runbook.Step) string { return strings.TrimSpace(runbook.Console(steps)) }

// adviseThenGet is advice, and a request that shows what to apply it to.
func adviseThenGet(advice, path string) string {
	return consoleFix(runbook.Step{Comment: advice, Method: "GET", Path: path})
}

// requestsFor spells one request for each batch of indices. In path, %s stands for their names.
func requestsFor(indices []*capture.Index, comment, method, path string, body *jsontree.Node) []runbook.Step {
	const batch, batches = 10, 5 // a request line is limited to 4 KB, and a fix must stay readable
	var steps []runbook.Step
	if comment != "" {
		steps = append(steps, runbook.Step{Comment: comment})
	}
	for names := range slices.Chunk(indexNames(indices[:min(len(indices), batch*batches)]), batch) {
		steps = append(steps, runbook.Request(method, fmt.Sprintf(path, runbook.Names(names)), body))
	}
	if left := len(indices) - batch*batches; left > 0 {
		steps = append(steps, runbook.Note("Then inspect again for the other %s.", words.Number(left)))
	}
	return steps
}

func indexSettingsFix(indices []*capture.Index, comment string, pairs ...any) string {
	return consoleFix(requestsFor(indices, comment, "PUT", "/%s/_settings", runbook.Object(pairs...))...)
}

// setClusterSetting states the value, since the default may be another: that of an older version, or
// one from a node's file. It clears the transient value, which would hide it.
func setClusterSetting(comment, name, value string) string {
	body := runbook.Object("persistent", runbook.Object(name, value), "transient", runbook.Object(name, nil))
	return consoleFix(runbook.Step{Comment: comment, Method: "PUT", Path: "/_cluster/settings", Body: body})
}

// liftClusterBlock clears one layer at a time, as a blocked cluster takes no request with two settings.
func liftClusterBlock(name string) string {
	lift := func(layer string) runbook.Step {
		return runbook.Request("PUT", "/_cluster/settings", runbook.Object(layer, runbook.Object(name, nil)))
	}
	return consoleFix(lift("transient"), lift("persistent"))
}

// resizeFix is the migration that shrinks or splits an index. Anything else it hands over to the planner.
func (c *Cluster) resizeFix(g *indexGroup, indices []*capture.Index, preset Preset) string {
	switch {
	case g.timeBased:
		return commented("This is time-based data: roll over by size, and let the old indices age out.\nFor a policy, add --retention with how long you keep it.") +
			words.Command("esctl", "plan", "shards", g.name)
	case len(indices) == 1:
		if plan, ok := shardplan.ForIndex(c.Capture, indices[0], g.limits(preset)); ok && plan.Resizes() && plan.Command != "" {
			return commented("This plans a %s into %s. No document is indexed again, and writes are refused only for a moment.", plan.Route, words.Count(plan.Primaries, "shard")) +
				plan.Migration(c.successorName(&indexGroup{name: plan.Subject, indices: indices}, "resharded-"))
		}
		return words.Command("esctl", "plan", "shards", indices[0].Name)
	}
	return words.Command("esctl", "plan", "shards", g.name)
}

// nestFix plans the migration of a group whose attributes are in object.
func (c *Cluster) nestFix(g *indexGroup, object string) string {
	return words.Command("esctl", "migrate", "plan", g.name, "--nest", object, "--to", c.successorName(g, "nested-"), "--out", "plan.yaml")
}

func percentOf[N int | int64 | float64](part, whole N) string {
	share := 100 * float64(part) / float64(max(whole, 1))
	if share > 0 && share < 1 {
		return "under 1%"
	}
	return fmt.Sprintf("%.0f%%", share)
}

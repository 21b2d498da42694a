package shardplan

import (
	"fmt"

	"esctl/internal/capture"
	"esctl/internal/sizing"
	"esctl/internal/words"
)

// Migration is the command that plans the way to a target of that name, or "" if no migration leads there.
// For a shrink or a split, that migration reuses the segments, and so blocks writes only for a moment.
func (p Plan) Migration(target string) string {
	args := []string{"esctl", "migrate", "plan", p.Subject, "--to", target}
	switch {
	case p.Resizes() && !uncopyable(p.indices[0]):
		args = append(args, "--no-nest")
	case p.Route != sizing.Migrate:
		return ""
	}
	return words.Command(append(args, "--shards", fmt.Sprint(p.Primaries), "--replicas", fmt.Sprint(p.Replicas), "--out", "migration.yaml")...)
}

func uncopyable(index *capture.Index) bool {
	return routedByFields(index) || index.Mapping != nil && !index.Copyable()
}

// ForIndex plans one index that is not time-based. It is false if that cannot be planned alone.
func ForIndex(state *capture.Capture, index *capture.Index, limits sizing.Limits) (Plan, bool) {
	goal, s := Goal{Limits: limits}, subject{name: index.Name, indices: []*capture.Index{index}}
	if s.unplannable(goal) != "" {
		return Plan{}, false
	}
	return planner{goal, Facts{State: state}, len(state.DataNodes())}.plan(s), true
}

package capture

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// PartForbidden stands for the indices that the user may not read.
const PartForbidden stored.Part = "indices"

// readPermitted is readOnce for a user whose roles may cover only some of the scope. It returns the
// scope to use from then on. It asks about rights only if the first reading looks short.
func readPermitted(ctx context.Context, client *cluster.Client, scope cluster.Scope, parts []stored.Part, all bool, now func() time.Time) (*Capture, cluster.Scope, error) {
	c, err := readOnce(ctx, client, scope, parts, now)
	if err == nil && !c.looksForbidden(all) || err != nil && !strings.Contains(err.Error(), forbiddenMark) {
		return c, scope, err
	}
	permitted, unknown := client.Permitted(ctx, scope, cluster.ReadMappings)
	if unknown != nil || len(permitted.Forbidden) == 0 {
		return c, scope, err // the gaps say what was refused
	}
	if permitted.Scope != scope {
		if c, err = readOnce(ctx, client, permitted.Scope, parts, now); err != nil {
			return nil, scope, err
		}
		c.Target = scope.Target
	}
	c.markForbidden(permitted.Forbidden, all)
	return c, permitted.Scope, err
}

// forbiddenMark is in the reason of every gap that a missing right leaves.
const forbiddenMark = "is forbidden (403)"

// Forbids reports whether a part is missing because the user may not read it.
func (c *Capture) Forbids(part stored.Part) bool {
	return strings.Contains(c.Missing(part), forbiddenMark)
}

// looksForbidden knows both ways: OpenSearch refuses a wildcard, and Elasticsearch lists shards but skips mappings.
func (c *Capture) looksForbidden(all bool) bool {
	return c.Forbids(stored.PartMappings) || c.moreShards ||
		c.Missing(stored.PartMappings) == "" && slices.ContainsFunc(c.Indices, func(i *Index) bool { return i.Mapping == nil && (all || !i.Hidden) && !i.Closed })
}

// markForbidden keeps of those indices where their shards are, since they take up room on the nodes.
func (c *Capture) markForbidden(forbidden map[string][]cluster.RoutedCopy, all bool) {
	nodeNames := map[string]string{}
	for _, node := range c.Nodes {
		nodeNames[node.ID] = node.Name
	}
	var unlisted []*Index
	var visible []string
	for name, copies := range forbidden {
		index := c.Index(name)
		if index == nil {
			s := state{shards: map[string][]Shard{}}
			for _, routed := range copies {
				s.shards[name] = append(s.shards[name], Shard{Number: routed.Shard, Primary: routed.Primary, State: routed.State, Node: cmp.Or(nodeNames[routed.Node], routed.Node)})
			}
			index = s.index(name)
			unlisted = append(unlisted, index)
		}
		if index.Forbidden = true; all || !index.Hidden {
			visible = append(visible, name)
		}
	}
	c.Indices = append(c.Indices, unlisted...)
	c.sort()
	if slices.Sort(visible); len(visible) > 0 {
		c.Gaps = append(c.Gaps, Gap{PartForbidden, "this user may not read " + words.List(visible, 3), true})
	}
}

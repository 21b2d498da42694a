package capture

import (
	"context"
	"slices"
	"time"

	"esctl/internal/stored"

	"esctl/internal/cluster"
)

// counterParts are read twice for an interval, and with taskParts too if the cluster's activity is wanted.
var (
	counterParts = []stored.Part{stored.PartIndexStats, stored.PartNodes}
	taskParts    = []stored.Part{stored.PartTasks, stored.PartPendingTasks, stored.PartHealth, stored.PartNodeInfo}
)

// Glance reads only the counters, queues and tasks of a live cluster, which is cheap enough to repeat.
// Its indices have no settings, shards or mappings, and its searches keep their bodies.
func Glance(ctx context.Context, client *cluster.Client, scope cluster.Scope, now func() time.Time) (*Capture, error) {
	return readOnce(ctx, client, scope, slices.Concat(taskParts, counterParts), now)
}

// Since fills in what the counters of a glance have gained since an earlier one.
func (c *Capture) Since(earlier *Capture) { c.keepGains(earlier, c) }

// watch reads the counters twice, and keeps what they gained in between.
func (c *Capture) watch(ctx context.Context, client *cluster.Client, scope cluster.Scope, options Options, now func() time.Time) error {
	before, err := readOnce(ctx, client, scope, counterParts, now)
	if err != nil {
		return err
	}
	if err := pause(ctx, options.Interval-now().Sub(before.read)); err != nil {
		return err
	}
	parts := counterParts
	if options.Activity {
		parts = slices.Concat(parts, taskParts)
	}
	after, err := readOnce(ctx, client, scope, parts, now)
	if err != nil {
		return err
	}
	for _, gap := range slices.Concat(before.Gaps, after.Gaps) {
		if gap.Partial = true; c.Missing(gap.Part) == "" && !slices.Contains(c.Gaps, gap) {
			c.Gaps = append(c.Gaps, gap)
		}
	}
	c.keepGains(before, after)
	if options.Activity && after.Missing(stored.PartTasks) == "" {
		c.Now.catchUp(after.Now)
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

func (c *Capture) keepGains(before, after *Capture) {
	c.IntervalSeconds = max(after.read.Sub(before.read).Round(time.Millisecond), time.Millisecond).Seconds()
	for _, index := range c.Indices {
		if first, last := before.Index(index.Name), after.Index(index.Name); first != nil && last != nil && first.counted && last.counted {
			index.Recent = last.Activity.since(first.Activity)
		}
	}
	for i := range c.Nodes {
		node := &c.Nodes[i]
		same := func(n Node) bool { return n.ID == node.ID }
		first, last := slices.IndexFunc(before.Nodes, same), slices.IndexFunc(after.Nodes, same)
		if first < 0 || last < 0 {
			continue
		}
		earlier, later := before.Nodes[first], after.Nodes[last]
		node.Recent, node.Load, node.HeapUsedBytes = later.Activity.since(earlier.Activity), later.Load, later.HeapUsedBytes
		for name, pool := range node.Load.Pools {
			pool.EarlierQueue = earlier.Load.Pools[name].Queue
			node.Load.Pools[name] = pool
		}
	}
}

// catchUp takes the tasks of a later reading, since those that have ended cannot be cancelled. Writes
// and pending tasks come and go, so of those it keeps the worse reading.
func (n *Now) catchUp(later Now) {
	n.Searches, n.Jobs = later.Searches, later.Jobs
	if later.Pending.Count > n.Pending.Count {
		n.Pending = later.Pending
	}
	for index, writes := range later.Writes {
		if n.Writes != nil && writes.Requests > n.Writes[index].Requests {
			n.Writes[index] = writes
		}
	}
}

package capture

import (
	"context"
	"slices"
	"strings"
	"time"

	"esctl/internal/stored"

	"esctl/internal/cluster"
)

// Growth is what a mapping gained between two readings.
type Growth struct {
	Seconds float64  `json:"seconds"`
	Fields  int      `json:"fields"`
	Keys    []string `json:"keys,omitempty"` // the paths of the first new leaves
}

// FewFields is the size below which a mapping that grows is only settling.
const FewFields = 50

const (
	// A mapping that may be changing is read again this long after the first time. Writes that must
	// queue bring their keys more slowly.
	shortestWatch = 2 * time.Second
	queuedWatch   = 6 * time.Second
	mostNewKeys   = 200
	// mostNameBytes keeps a list of names inside the engines' limit on a request line.
	mostNameBytes = 2000
)

// watchMappings reads again the mappings that may be growing: those with a change waiting on the
// master, those whose writes are queueing and, after an interval, those that took writes. On a quiet
// cluster it makes no call.
func (c *Capture) watchMappings(ctx context.Context, client *cluster.Client, scope cluster.Scope, now func() time.Time) error {
	var names []string
	var wait time.Duration
	queueing := slices.ContainsFunc(c.Nodes, func(n Node) bool { return n.Load.Pools["write"].Backlogged() })
	for _, index := range c.Indices {
		switch {
		case index.Mapping == nil:
			continue
		case queueing && c.Now.Writes[index.Name].Requests > 0 && index.Mapping.Count >= FewFields:
			wait = queuedWatch
		case c.Now.Pending.Mappings[index.Name] > 0:
			wait = max(wait, shortestWatch)
		case index.Recent == nil || index.Recent.Writes == 0:
			continue
		}
		names = append(names, index.Name)
	}
	if len(names) == 0 {
		return nil
	}
	if err := pause(ctx, wait-now().Sub(c.read)); err != nil {
		return err
	}
	if list := strings.Join(names, ","); len(list) <= mostNameBytes {
		scope.Target = list
	}
	later, seconds := state{Capture: Capture{Cluster: c.Cluster}}, now().Sub(c.read).Round(time.Millisecond).Seconds()
	if err := later.readPart(ctx, client, stored.PartMappings, scope); err != nil {
		c.Gaps = append(c.Gaps, Gap{PartGrowth, gapReason(client, err), true})
		return context.Cause(ctx)
	}
	for _, name := range names {
		if index, grown := c.Index(name), later.mappings[name]; grown != nil {
			index.Growth = &Growth{seconds, max(grown.Count-index.Mapping.Count, 0), newLeaves(index.Mapping, grown)}
			index.Mapping = grown
		}
	}
	return nil
}

func newLeaves(before, after *Mapping) (paths []string) {
	if after.Count <= before.Count {
		return nil
	}
	known := slices.Collect(before.Fields.Leaves())
	for path := range after.Fields.Leaves() {
		if _, found := slices.BinarySearch(known, path); !found && len(paths) < mostNewKeys {
			paths = append(paths, path)
		}
	}
	return paths
}

package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"esctl/internal/activity"
	"esctl/internal/mapping"
	"esctl/internal/parallel"
)

// AwaitSearches returns once every search has ended that is running now and may have been led to one of the indices.
// A node lists a search before it resolves its names, so any that is not waited for sees the aliases as they are now.
func (c *Client) AwaitSearches(ctx context.Context, indices ...string) error {
	const nodeWait, rest = 2 * time.Second, 20 * time.Millisecond
	aliases, err := c.Aliases(ctx, indices...)
	if err != nil {
		return err
	}
	var names []string
	for index, own := range aliases {
		names = slices.AppendSeq(append(names, index), maps.Keys(own))
	}
	var awaited map[string]bool
	for {
		tasks, err := c.RunningSearches(ctx, nodeWait)
		if err != nil {
			return fmt.Errorf("cannot list the searches that are running: %w", err)
		}
		left := map[string]bool{}
		for _, search := range tasks.Searches {
			if awaited[search.ID] || awaited == nil && mayReach(search, names) {
				left[search.ID] = true
			}
		}
		if len(left) == 0 {
			return nil
		}
		if awaited, err = left, parallel.Sleep(ctx, rest); err != nil {
			return err
		}
	}
}

func mayReach(search activity.Search, names []string) bool {
	return slices.ContainsFunc(strings.Split(search.Indices, ","), func(pattern string) bool {
		return pattern == "" || pattern == "_all" || slices.ContainsFunc(names, func(name string) bool { return mapping.Match(pattern, name) })
	})
}

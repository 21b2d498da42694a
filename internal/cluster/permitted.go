package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/words"
)

// RoutedCopy is one copy of a shard, as the cluster's state has it.
type RoutedCopy struct {
	PlacedCopy
	Primary bool `json:"primary"`
}

// routing lists the copies of each index in a scope. The cluster's state, unlike the calls that name
// indices, includes those that the user has no right to.
func (c *Client) routing(ctx context.Context, scope Scope) (map[string][]RoutedCopy, error) {
	type state struct {
		Table struct {
			Indices map[string]struct {
				Shards map[string][]RoutedCopy `json:"shards"`
			} `json:"indices"`
		} `json:"routing_table"`
	}
	request := esapi.ClusterStateRequest{Metric: []string{"routing_table"}, Index: escape(scope.Target), IgnoreUnavailable: new(true), ExpandWildcards: "open,closed"}
	if scope.Hidden {
		request.ExpandWildcards = "all"
	}
	reply, err := call[state](ctx, c, request)
	copies := map[string][]RoutedCopy{}
	for name, index := range reply.Table.Indices {
		copies[name] = slices.Concat(slices.Collect(maps.Values(index.Shards))...)
	}
	return copies, err
}

// Members lists the indices that an alias or pattern stands for, whatever the user's rights to them.
func (c *Client) Members(ctx context.Context, expression string) ([]string, error) {
	copies, err := c.routing(ctx, Scope{Target: expression})
	return slices.Sorted(maps.Keys(copies)), err
}

// Permitted is a scope divided by the user's rights.
type Permitted struct {
	// Scope reaches no forbidden index. OpenSearch refuses a whole request whose wildcard does.
	Scope     Scope
	Forbidden map[string][]RoutedCopy
}

// mostTried bounds the indices that OpenSearch is asked about, as each may take a request.
const mostTried = 3000

// Permitted finds the indices of a scope on which the user holds a right. If that is all of them or
// none, or if the scope has no wildcard, it leaves the scope as it is.
func (c *Client) Permitted(ctx context.Context, scope Scope, right Right) (Permitted, error) {
	unchanged := Permitted{Scope: scope}
	if scope.Target != "" && !strings.Contains(scope.Target, "*") {
		return unchanged, nil
	}
	security, err := c.Security(ctx)
	if err != nil || !security.Enabled() {
		return unchanged, err
	}
	every, err := c.routing(ctx, Scope{Hidden: true})
	wanted := every
	if err == nil && scope.Target != "" {
		wanted, err = c.routing(ctx, scope)
	}
	if err != nil {
		return unchanged, err
	}
	if security.guard == otherGuard && len(wanted) > mostTried {
		return unchanged, fmt.Errorf("cannot check which of %s this user may read, as that takes too many requests; name a target", words.Count(len(wanted), "index"))
	}
	lacks, err := security.Lacks(ctx, map[Right][]string{right: slices.Sorted(maps.Keys(wanted))})
	if err != nil || len(lacks) == 0 || len(lacks) == len(wanted) {
		return unchanged, err
	}
	permitted, allowed := Permitted{scope, map[string][]RoutedCopy{}}, maps.Clone(wanted)
	for _, lack := range lacks {
		permitted.Forbidden[lack.Name] = wanted[lack.Name]
		delete(allowed, lack.Name)
	}
	if security.guard == otherGuard {
		permitted.Scope.Target = strings.Join(patternsFor(slices.Sorted(maps.Keys(every)), func(name string) bool { _, ok := allowed[name]; return ok }), ",")
	}
	return permitted, nil
}

// patternsFor returns a short list that matches the chosen ones of the sorted names, and no other.
func patternsFor(names []string, chosen func(string) bool) (patterns []string) {
	for start := 0; start < len(names); start++ {
		if !chosen(names[start]) {
			continue
		}
		// Whatever a prefix matches is one run of the sorted names, so only its neighbours need a look.
		fits := func(end int) (prefix string, ok bool) {
			prefix = commonPrefix(names[start], names[end])
			return prefix, prefix != "" && (start == 0 || !strings.HasPrefix(names[start-1], prefix)) && (end+1 == len(names) || !strings.HasPrefix(names[end+1], prefix))
		}
		pattern, last := names[start], start
		for end := start; end < len(names) && chosen(names[end]); end++ {
			if prefix, ok := fits(end); ok {
				pattern, last = prefix+"*", end
			}
		}
		patterns, start = append(patterns, pattern), last
	}
	return patterns
}

func commonPrefix(a, b string) string {
	for i, r := range a {
		if !strings.HasPrefix(b[i:], string(r)) {
			return a[:i]
		}
	}
	return a
}

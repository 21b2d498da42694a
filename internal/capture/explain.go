package capture

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"esctl/internal/stored"

	"esctl/internal/cluster"
)

// mostExplained bounds the calls, each of which has the master weigh every node.
const mostExplained = 8

// Stray is a copy of a shard that no node holds.
type Stray struct {
	Index *Index
	Shard
}

// Kind is the same for copies that are likely to be unassigned for the same reason.
func (s Stray) Kind() string {
	kind := fmt.Sprint(s.Primary, s.Reason, s.Index.Replicas)
	for _, name := range slices.Sorted(maps.Keys(s.Index.Settings)) {
		if strings.HasPrefix(name, "index.routing.allocation.") {
			kind += " " + name + "=" + s.Index.Settings[name]
		}
	}
	return kind
}

// toExplain picks one unassigned copy of each kind, primaries first.
func (c *Capture) toExplain() (strays []Stray) {
	seen := map[string]bool{}
	for _, index := range c.Indices {
		at := slices.IndexFunc(index.Shards, func(s Shard) bool { return s.Unassigned() && s.Primary })
		if at < 0 {
			at = slices.IndexFunc(index.Shards, Shard.Unassigned)
		}
		if at < 0 || index.Closed {
			continue
		}
		if stray := (Stray{index, index.Shards[at]}); !seen[stray.Kind()] {
			strays, seen[stray.Kind()] = append(strays, stray), true
		}
	}
	slices.SortStableFunc(strays, func(a, b Stray) int { return cmp.Compare(a.rank(), b.rank()) })
	return strays[:min(len(strays), mostExplained)]
}

// explain asks the cluster why shards are unassigned.
func (c *Capture) explain(ctx context.Context, client *cluster.Client) error {
	var s state
	for _, stray := range c.toExplain() {
		err := client.ExplainAllocation(ctx, stored.Shard{Index: stray.Index.Name, Number: stray.Number}, stray.Primary, s.readExplanation)
		if err != nil && !cluster.IsNotFound(err) {
			c.Gaps = append(c.Gaps, Gap{PartAllocation, gapReason(client, err), true})
			break
		}
	}
	c.Now.Explanations = s.Now.Explanations
	return context.Cause(ctx)
}

func (s *state) readExplanation(r io.Reader) error {
	type node struct {
		Deciders []struct {
			Decider     string `json:"decider"`
			Decision    string `json:"decision"`
			Explanation string `json:"explanation"`
		} `json:"deciders"`
	}
	var reply struct {
		Index   string `json:"index"`
		Shard   int    `json:"shard"`
		Primary bool   `json:"primary"`
		State   string `json:"current_state"`
		Verdict string `json:"can_allocate"`
		Summary string `json:"allocate_explanation"`
		Info    struct {
			Details string `json:"details"`
		} `json:"unassigned_info"`
		Nodes []node `json:"node_allocation_decisions"`
	}
	if err := decode(r, &reply); err != nil || reply.State != "unassigned" {
		return err
	}
	e := Explanation{Index: reply.Index, Shard: reply.Shard, Primary: reply.Primary, Verdict: reply.Verdict, Summary: brief(reply.Summary), Failure: brief(reply.Info.Details)}
	for _, node := range reply.Nodes {
		for _, d := range node.Deciders {
			at := slices.IndexFunc(e.Objections, func(o Objection) bool { return o.Decider == d.Decider })
			if at >= 0 && d.Decision == "NO" {
				e.Objections[at].Nodes++
			} else if d.Decision == "NO" {
				e.Objections = append(e.Objections, Objection{d.Decider, brief(d.Explanation), 1})
			}
		}
	}
	slices.SortStableFunc(e.Objections, func(a, b Objection) int { return cmp.Compare(b.Nodes, a.Nodes) })
	s.Now.Explanations = append(s.Now.Explanations, e)
	return nil
}

package capture

import (
	"fmt"
	"slices"
	"strings"

	"esctl/internal/mapping"
)

// Select narrows c to what target names, as the server would resolve it. With no target it keeps
// the one that c was taken with. Hidden and system indices stay only with all, or if named.
// An alias or data stream stays if all its indices do.
func (c *Capture) Select(target string, all bool) (*Capture, error) {
	if target == "_all" {
		target = "*"
	}
	if target == "" {
		target = c.Target
	}
	chosen, err := c.resolve(target, all)
	if target == c.Target { // the server has resolved it, date math included
		err = nil
		for _, index := range c.Indices {
			chosen[index.Name] = chosen[index.Name] || all || !index.Hidden
		}
	}
	if err != nil {
		return nil, err
	}
	narrow := *c
	narrow.Target, narrow.Indices, narrow.Others = target, nil, slices.Clone(c.Others)
	for _, index := range c.Indices {
		if chosen[index.Name] = chosen[index.Name] && !index.Forbidden; chosen[index.Name] {
			narrow.Indices = append(narrow.Indices, index)
		} else {
			narrow.Others = append(narrow.Others, index)
		}
	}
	if target != "" && len(narrow.Indices) == 0 {
		return nil, fmt.Errorf("no index matches %q", target)
	}
	narrow.DataStreams = slices.DeleteFunc(slices.Clone(c.DataStreams), func(s DataStream) bool {
		return slices.ContainsFunc(s.Indices, func(name string) bool { return !chosen[name] })
	})
	narrow.Aliases, narrow.OtherAliases = nil, slices.Clone(c.OtherAliases)
	for _, alias := range c.Aliases {
		if slices.ContainsFunc(c.IndicesOf(alias), func(name string) bool { return !chosen[name] }) {
			narrow.OtherAliases = append(narrow.OtherAliases, alias)
		} else {
			narrow.Aliases = append(narrow.Aliases, alias)
		}
	}
	return &narrow, nil
}

// IndicesOf names an alias's indices. In Elasticsearch a member can be a data stream.
func (c *Capture) IndicesOf(alias Alias) []string {
	var names []string
	for _, member := range alias.Members {
		at, isStream := slices.BinarySearchFunc(c.DataStreams, member.Index, func(s DataStream, name string) int { return strings.Compare(s.Name, name) })
		if isStream {
			names = append(names, c.DataStreams[at].Indices...)
		} else {
			names = append(names, member.Index)
		}
	}
	return names
}

// resolve returns the indices that a comma list of names, wildcards and exclusions stands for.
// It goes on after an unknown name, which it reports.
func (c *Capture) resolve(target string, all bool) (chosen map[string]bool, err error) {
	named := map[string][]string{}
	for _, index := range c.Indices {
		named[index.Name] = []string{index.Name}
	}
	for _, alias := range c.Aliases {
		named[alias.Name] = c.IndicesOf(alias)
	}
	for _, stream := range c.DataStreams {
		named[stream.Name] = stream.Indices
	}

	chosen = map[string]bool{}
	for term := range strings.SplitSeq(target, ",") {
		pattern, exclude := strings.CutPrefix(strings.TrimSpace(term), "-")
		wild := strings.Contains(pattern, "*")
		if pattern != "" && !wild && !exclude && named[pattern] == nil {
			err = fmt.Errorf("no index, alias or data stream is named %q", pattern)
		}
		for name, indices := range named {
			if !mapping.Match(pattern, name) {
				continue
			}
			for _, member := range indices {
				if index := c.Index(member); index == nil && !wild && !exclude {
					err = fmt.Errorf("the capture holds only part of %q; it lacks %s", name, member)
				} else if index != nil && (exclude || all || !wild || !index.Hidden || pattern[0] == '.') {
					chosen[member] = !exclude
				}
			}
		}
	}
	return chosen, err
}

// Named are the indices of c that a request names with a comma list. An empty list names them all.
func (c *Capture) Named(list string) (indices []*Index) {
	if list == "" || list == "_all" {
		list = "*"
	}
	wide := Capture{Indices: c.Indices, Aliases: slices.Concat(c.Aliases, c.OtherAliases), DataStreams: c.DataStreams}
	chosen, _ := wide.resolve(list, true) // what it lacks is outside the target
	for _, index := range c.Indices {
		if chosen[index.Name] {
			indices = append(indices, index)
		}
	}
	return indices
}

// Concerns reports whether a request for a comma list of indices reaches the target, if there is one.
func (c *Capture) Concerns(list string) bool {
	return c.Target == "" || list == c.Target || len(c.Named(list)) > 0
}

package analyzers

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"esctl/internal/stored"

	"esctl/internal/capture"
	"esctl/internal/sizing"
	"esctl/internal/words"
)

type groupKind int

const (
	loneIndex   groupKind = iota
	namedAlike            // indices whose names differ only in their numbers
	behindAlias           // several indices of one alias
	inStream
)

// indexGroup is indices that share a cause, and so a finding.
type indexGroup struct {
	name      string // works as a target
	kind      groupKind
	indices   []*capture.Index // the open ones
	visits    int              // shards that a search of name goes to
	newest    *capture.Index
	timeBased bool
	retired   bool // replaced by a migration, or blocked for writes and behind no alias as if it were
	union     *fieldUnion
	split     bool // the indices were split to stay under the field limit
}

// searchedTogether reports whether one search usually goes to all of the group.
func (g *indexGroup) searchedTogether() bool {
	return g.kind >= behindAlias || g.kind == namedAlike && (g.timeBased || g.split)
}

// group sorts the indices into data streams, aliases, like names and the rest. An alias that only
// covers part of an earlier group adds nothing to it.
func (c *Cluster) group(preset Preset) {
	c.home = map[*capture.Index]*indexGroup{}
	holders := map[*capture.Index][]*indexGroup{}
	c.aliased = map[string]bool{}
	add := func(g *indexGroup) {
		if len(g.indices) == 0 || slices.ContainsFunc(holders[g.indices[0]], func(earlier *indexGroup) bool {
			return !slices.ContainsFunc(g.indices, func(i *capture.Index) bool { return !slices.Contains(holders[i], earlier) })
		}) {
			return
		}
		c.groups = append(c.groups, g)
		for _, index := range g.indices {
			c.home[index], holders[index] = cmp.Or(c.home[index], g), append(holders[index], g)
		}
	}

	for _, alias := range c.OtherAliases {
		for _, member := range alias.Members {
			c.aliased[member.Index] = true
		}
	}
	for _, g := range c.leftByMigrations() {
		add(g)
	}
	for _, stream := range c.DataStreams {
		add(c.newGroup(stream.Name, inStream, stream.Indices))
	}
	var aliases []*indexGroup
	for _, alias := range c.Aliases {
		g := c.newGroup(alias.Name, behindAlias, c.IndicesOf(alias))
		if g.visits = c.Visits(alias); len(g.indices) > 1 {
			aliases = append(aliases, g)
		}
		for _, index := range g.indices {
			c.aliased[index.Name] = true
		}
	}
	slices.SortStableFunc(aliases, func(a, b *indexGroup) int {
		return cmp.Or(cmp.Compare(len(b.indices), len(a.indices)), cmp.Compare(b.visits, a.visits))
	})
	for _, g := range aliases {
		add(g)
	}
	for _, g := range c.groupByName() {
		g.retired = len(g.indices) > 1 && !g.timeBased && c.Missing(stored.PartAliases) == "" &&
			!slices.ContainsFunc(g.indices, func(i *capture.Index) bool {
				return c.aliased[i.Name] || i.Settings[writeBlock] != "true" || i.Migration != nil
			})
		add(g)
	}
	for _, g := range c.groups {
		g.split = g.dodgesFieldLimit(preset)
	}
}

// leftByMigrations groups the blocked indices that each migration or resize has taken out of service.
func (c *Cluster) leftByMigrations() (groups []*indexGroup) {
	left := map[string][]string{}
	for _, index := range c.Indices {
		switch {
		case index.Settings[writeBlock] != "true":
		case index.Has(capture.Replaced, capture.RolledBack):
			left[index.Migration.Target] = append(left[index.Migration.Target], index.Name)
		case index.Hidden && strings.HasSuffix(index.Name, ".backup"):
			left[index.Name] = []string{index.Name}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(left)) {
		g := c.newGroup(words.List(left[key], 2), loneIndex, left[key])
		groups, g.retired = append(groups, g), true
	}
	return groups
}

// groupByName groups the indices that have no group yet.
func (c *Cluster) groupByName() (groups []*indexGroup) {
	patterns, members := capture.NamedAlike(selectIndices(c.Indices, func(i *capture.Index) bool { return c.home[i] == nil && !i.Closed }))
	for _, pattern := range patterns {
		if names := indexNames(members[pattern]); len(names) > 1 {
			groups = append(groups, c.newGroup(pattern, namedAlike, names))
		} else {
			groups = append(groups, c.newGroup(names[0], loneIndex, names))
		}
	}
	return groups
}

func (c *Cluster) newGroup(name string, kind groupKind, members []string) *indexGroup {
	g := &indexGroup{name: name, kind: kind}
	for _, member := range members {
		if index := c.Index(member); index != nil && !index.Closed {
			g.indices, g.visits = append(g.indices, index), g.visits+index.Primaries
			if g.newest == nil || olderFirst(index, g.newest) >= 0 {
				g.newest = index
			}
		}
	}
	g.timeBased = capture.TimeBased(g.indices, kind >= behindAlias)
	return g
}

func (g *indexGroup) limits(preset Preset) sizing.Limits {
	if g.timeBased {
		return preset.SeriesLimits()
	}
	return preset.Shards
}

// load is what indices hold together. It is not known if any of them was not measured.
func (c *Cluster) load(indices ...*capture.Index) (load sizing.Load, known bool) {
	load.Nodes = len(c.dataNodes)
	for _, index := range indices {
		if !index.Measured {
			return load, false
		}
		load.Bytes, load.Docs = load.Bytes+index.PrimaryBytes, load.Docs+index.LuceneDocs
	}
	return load, true
}

// successorName is a name for the index that replaces the group. It is free, and it starts
// otherwise than the old names, so that no pattern or template for them takes it in.
func (c *Cluster) successorName(g *indexGroup, prefix string) string {
	base := strings.Trim(strings.ToLower(strings.ReplaceAll(g.name, "*", "")), "._-")
	for ; ; prefix = "new-" + prefix {
		name, word := prefix+base, prefix[:strings.IndexByte(prefix, '-')]
		taken := slices.ContainsFunc(c.everyIndex(), func(i *capture.Index) bool { return i.Name == name }) ||
			slices.ContainsFunc(slices.Concat(c.Aliases, c.OtherAliases), func(a capture.Alias) bool { return a.Name == name })
		if !taken && (word == "new" || !strings.HasPrefix(g.indices[0].Name, word)) {
			return name
		}
	}
}

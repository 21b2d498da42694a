package roles

import (
	"maps"
	"regexp"
	"slices"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/rewrite"
	"esctl/internal/namepattern"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

// Move is what a swap does to the names and fields that roles refer to.
type Move struct {
	Engine    engine.Engine
	Old       map[string]stored.Index // with their mappings, and the aliases that they have while they serve
	Target    string
	Aliases   map[string]stored.Alias // that the target has while it serves
	Backup    string                  // the hidden clone that a plain index is about to get
	Hides     bool                    // the targets are hidden while they do not serve
	HidesOld  bool                    // and the old indices too
	Back      bool                    // in a rollback
	Shape     reshape.Spec
	Redefines bool           // some field gets another type or analyzer
	Mapping   *jsontree.Node // the target's
	Rewriter  *rewrite.Rewriter
}

func (m Move) movesFields() bool {
	return m.Shape.Reshapes() || m.Redefines || m.Shape.Edits()
}

// rolledOver is how a rollover numbers indices, up to the zero that all its numbers start with in practice.
var rolledOver = regexp.MustCompile(`^(.*-0)\d{5}$`)

// family is a pattern for the target and the indices that rollovers make after it, or its name if there is no such pattern.
func (c *checker) family() string {
	stem := rolledOver.FindStringSubmatch(c.Target)
	if stem == nil || c.target.hidden || slices.ContainsFunc(c.old, func(p place) bool { return c.matches([]string{stem[1] + "*"}, p.names()...) }) {
		return c.Target
	}
	return stem[1] + "*"
}

// place is an index, and the names by which a role can reach it.
type place struct {
	index    string
	hidden   bool
	aliases  []string // a role on one of these gives all of the index
	filtered []string // a role on one of these gives a part
}

func (p place) names() []string { return slices.Concat([]string{p.index}, p.aliases, p.filtered) }

// checker checks the roles of one cluster.
type checker struct {
	Move
	plugin         bool // OpenSearch's security, which looks at the indices behind an alias
	old            []place
	target, backup place
	matchers       map[string]namepattern.Matcher
	unreadable     error // of a pattern in the role at hand
	fields         *fieldMoves
}

func newChecker(m Move, plugin bool) *checker {
	c := &checker{Move: m, plugin: plugin, matchers: map[string]namepattern.Matcher{}, backup: place{index: m.Backup, hidden: true}}
	c.target = c.place(m.Target, m.Aliases)
	c.target.hidden = m.Hides
	for _, name := range slices.Sorted(maps.Keys(m.Old)) {
		p := c.place(name, m.Old[name].Aliases)
		p.hidden = m.Old[name].Settings.Text("index.hidden") == "true" || m.HidesOld
		c.old, c.target.hidden = append(c.old, p), c.target.hidden || p.hidden
	}
	return c
}

func (c *checker) place(index string, aliases map[string]stored.Alias) place {
	p := place{index: index}
	for _, name := range slices.Sorted(maps.Keys(aliases)) {
		_, moves := c.Aliases[name]
		switch {
		case c.plugin, moves && aliases[name].Filter == nil:
			p.aliases = append(p.aliases, name)
		case moves: // one that is left behind goes on showing what it did
			p.filtered = append(p.filtered, name)
		}
	}
	return p
}

// matches reports whether any of the patterns fits any of the names. A pattern that cannot be read fits none, and is remembered.
func (c *checker) matches(patterns []string, names ...string) bool {
	compile := namepattern.Elasticsearch
	if c.plugin {
		compile = namepattern.OpenSearch
	}
	for _, pattern := range patterns {
		var err error
		if c.matchers[pattern] == nil {
			c.matchers[pattern], err = compile(pattern)
		}
		for i, fits := 0, false; i < len(names) && err == nil; i++ {
			if fits, err = c.matchers[pattern](names[i]); fits {
				return true
			}
		}
		if err != nil {
			c.unreadable = err
		}
	}
	return false
}

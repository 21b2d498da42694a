// Package access establishes, before a migration command writes anything, that its user sees all of
// both sides and holds every right that the remaining steps and their undoing need.
package access

import (
	"slices"
	"strings"

	"esctl/internal/cluster"
)

// Need is what a command must be able to do with one index or alias, which need not exist yet.
type Need struct {
	Name   string // "" for the cluster
	Rights []cluster.Right
	// Members says that Name is an alias or a pattern, and that the need is for each index behind it.
	Members bool
	// Whole asks for every document and field, unmasked.
	Whole bool
	// Derived are the aliases and clones that the index will get.
	Derived []string
}

// Command is a step of a migration.
type Command int

// The commands.
const (
	Plan Command = iota
	Verify
	Run
	Cutover
	Rollback
	Abort
	Cleanup
)

// Names are the indices and aliases of one migration.
type Names struct {
	Source  string   // the plan's expression, while it stands for the old indices
	Sources []string // the old indices, as far as they are known
	Target  string
	Alias   string   // that serves the target after the cut-over
	Aliases []string // the others that move
	Backup  string   // of a plain index
}

// helpers is how the names of esctl's own indices and aliases begin.
const helpers = ".esctl."

// anyHelper stands for all of them. Roles cannot tell them apart, as their names are random.
const anyHelper = helpers + "probe"

var (
	reading  = []cluster.Right{cluster.Describe, cluster.SearchDocs, cluster.ReadStats, cluster.RefreshIndex}
	writing  = []cluster.Right{cluster.IndexDocs, cluster.DeleteDocs, cluster.ChangeMapping, cluster.FlushIndex}
	leasing  = []cluster.Right{cluster.ReadAliases, cluster.ChangeAliases}
	blocking = []cluster.Right{cluster.BlockIndex, cluster.ChangeSettings}
	owning   = []cluster.Right{cluster.CreateIndex, cluster.DeleteIndex}
)

// For lists what a command needs, for itself and for all that must be able to follow it: a run ends in
// a cut-over or an abort, and a cut-over may be rolled back.
func For(command Command, n Names) []Need {
	switch command {
	case Plan:
		return n.onSources(Need{Rights: []cluster.Right{cluster.Describe, cluster.SearchDocs}, Whole: true})
	case Verify:
		whole := Need{Rights: reading, Whole: true}
		return append(n.onSources(whole), whole.on(n.Target), Need{Rights: []cluster.Right{cluster.ReadState}})
	case Abort:
		return append(n.onSources(Need{Rights: []cluster.Right{cluster.Describe}}), removing().on(n.Target), removing().on(anyHelper))
	case Cleanup:
		return append(n.onSources(removing()), removing().on(anyHelper))
	}
	return n.forCopying(command)
}

func removing() Need {
	return Need{Rights: slices.Concat(leasing, []cluster.Right{cluster.Describe, cluster.DeleteIndex})}
}

// forCopying gives both sides the same needs, as a rollback is a cut-over in the other direction.
// Every change to an index goes through a helper alias, so that is where the rights to make one count.
func (n Names) forCopying(command Command) []Need {
	side := Need{Rights: slices.Concat(reading, leasing), Whole: true, Derived: slices.Concat(n.Aliases, []string{n.Alias, anyHelper})}
	needs := append(n.onSources(side), side.on(n.Target),
		Need{Name: anyHelper, Whole: true, Rights: slices.Concat(writing, leasing, blocking, owning, []cluster.Right{cluster.GetDocs})},
		Need{Name: n.Alias, Rights: []cluster.Right{cluster.Describe, cluster.ReadAliases, cluster.MoveAlias}},
		Need{Rights: []cluster.Right{cluster.ReadState, cluster.ReadHealth}},
	)
	for _, alias := range n.Aliases {
		needs = append(needs, Need{Name: alias, Rights: []cluster.Right{cluster.MoveAlias}})
	}
	if command == Rollback {
		return needs
	}
	needs = append(needs, Need{Name: n.Target, Rights: []cluster.Right{cluster.DeleteIndex}})
	if command == Run {
		needs = append(needs, Need{Name: n.Target, Rights: owning},
			Need{Rights: []cluster.Right{cluster.ReadDisks, cluster.SimulateTemplates, cluster.ReadTemplates}})
	}
	if n.Backup != "" {
		needs = append(needs, side.on(n.Backup),
			Need{Name: n.Backup, Rights: append([]cluster.Right{cluster.CloneIndex}, owning...)},
			Need{Name: n.Alias, Rights: []cluster.Right{cluster.CloneIndex, cluster.DeleteIndex}, Derived: []string{n.Backup}})
	}
	return needs
}

func (need Need) on(name string) Need {
	need.Name = name
	return need
}

func (n Names) onSources(need Need) (needs []Need) {
	for _, source := range n.Sources {
		needs = append(needs, need.on(source))
	}
	if n.Source == "" {
		return needs
	}
	// Elasticsearch checks a request against the name in it, not against the indices behind that.
	for name := range strings.SplitSeq(n.Source, ",") {
		if name = strings.TrimSpace(name); name != "" && !strings.Contains(name, "*") && !strings.ContainsAny(name[:1], "-_<") {
			needs = append(needs, Need{Name: name, Rights: []cluster.Right{cluster.Describe}})
		}
	}
	need.Members = true
	return append(needs, need.on(n.Source))
}

// Package access establishes, before a migration command writes anything, that its user sees all of
// both sides and holds every right that the remaining steps and their undoing need.
package access

import (
	"slices"
	"strings"

	"esctl/internal/cluster"
	"esctl/internal/stored"
)

// Need is what a command must be able to do with one index or alias, which need not exist yet.
type Need struct {
	Name string // "" for the cluster
	// Members says that Name is an alias or a pattern, and that the need is for each index behind it.
	Members bool
	Rights  []cluster.Right
	// ByHandle are the rights that are used through esctl's own aliases of the index.
	ByHandle []cluster.Right
	// Whole asks for every document and field, unmasked.
	Whole bool
	// WholeByName asks the same of an alias where a role on that alone can hide fields, as from a mapping read through it.
	WholeByName bool
	// Derived are the other aliases, and the clones, that the index will get.
	Derived []string
}

// Command is a step of a migration.
type Command int

// The commands.
const (
	Plan Command = iota
	Status
	Verify
	Run
	Created // the rest of a run that has just made the target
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
	Others  []string // the targets after that
	Alias   string   // that serves the target after the cut-over
	Aliases []string // the others that move
	Backup  string   // of a plain index, while that is still to be made
	// Backups are the clones that are still to be made of a period's indices, by index.
	Backups map[string]string
	// Only limits the needs to one end, if they are two clusters.
	Only End
}

// End is one of a migration's two.
type End int

// The ends.
const (
	BothEnds End = iota
	SourceEnd
	TargetEnd
)

// anyJournal stands for all journals and their aliases. Roles cannot tell them apart, as their names are random.
const anyJournal = stored.HelperPrefix + "probe"

// anyHandle likewise stands for the aliases that esctl puts on an index.
func anyHandle(index string) string { return stored.HelperName(index, "probe") }

type rights = []cluster.Right

var (
	reading    = rights{cluster.Describe, cluster.SearchDocs, cluster.ReadStats, cluster.RefreshIndex}
	aliasing   = rights{cluster.ReadAliases, cluster.ChangeAliases}
	handling   = rights{cluster.ReadAliases, cluster.MoveAlias}
	unblocking = slices.Concat(handling, rights{cluster.BlockIndex, cluster.ChangeSettings})
)

// For lists what a command needs, for itself and for all that must be able to follow it: a run ends in
// a cut-over or an abort, and a cut-over may be rolled back.
func For(command Command, n Names) []Need {
	whole := Need{Rights: reading, Whole: true}
	state := Need{Rights: rights{cluster.ReadState}}
	switch command {
	case Plan:
		return n.onSources(Need{Rights: rights{cluster.Describe, cluster.SearchDocs, cluster.ReadStats}, Whole: true})
	case Status:
		return []Need{{Name: anyJournal, Rights: rights{cluster.ReadAliases, cluster.GetDocs}}}
	case Verify:
		return append(n.onBoth(whole, whole), state)
	case Created:
		return n.onTargets(whole)
	case Abort:
		source := Need{Rights: aliasing, ByHandle: unblocking}
		target := Need{Rights: slices.Concat(aliasing, rights{cluster.Describe, cluster.DeleteIndex}), ByHandle: unblocking}
		return append(n.onBoth(source, target), n.journal(), state, n.alias())
	case Cleanup:
		whole.Rights = slices.Concat(reading, aliasing, rights{cluster.DeleteIndex})
		return append(n.onSources(whole), n.journal(), n.alias())
	}
	return n.forCopying(command)
}

// ForMould lists what it takes to clone the target from an empty helper index.
func ForMould(target string) []Need {
	return []Need{
		{Name: anyJournal, Rights: rights{cluster.CloneIndex, cluster.ReadStats}, Derived: []string{target}},
		{Name: target, Rights: rights{cluster.CloneIndex}},
	}
}

// ForResize lists what it takes, beyond a run, to make the target from a clone of the source.
func ForResize(source, clone, target string) []Need {
	return []Need{
		{Name: source, Rights: rights{cluster.CloneIndex}, Derived: []string{clone, anyHandle(target)}},
		{Name: clone, Derived: []string{target}, Rights: rights{
			cluster.CloneIndex, cluster.CreateIndex, cluster.DeleteIndex, cluster.Describe, cluster.ReadStats, cluster.ChangeSettings, cluster.ChangeMapping,
		}},
		{Name: target, Rights: rights{cluster.CloneIndex}},
	}
}

// journal is the need for one. Revoking a lease moves one of the target's helper aliases there.
func (n Names) journal() Need {
	return Need{
		Name: anyJournal, Derived: []string{n.fence()},
		Rights: slices.Concat(aliasing, rights{cluster.CreateIndex, cluster.DeleteIndex, cluster.GetDocs, cluster.IndexDocs}),
	}
}

// fence stands for the name of that alias. On a cluster without the target, it starts with the plan's alias.
func (n Names) fence() string {
	if n.Only == SourceEnd {
		return anyHandle(n.Alias)
	}
	return anyHandle(n.Target)
}

func (n Names) alias() Need {
	need := Need{Name: n.Alias, Rights: append(rights{cluster.Describe}, handling...)}
	if n.Only == SourceEnd {
		need.ByHandle = handling
	}
	return need
}

// forCopying gives both sides the same needs, as a rollback is a cut-over in the other direction.
func (n Names) forCopying(command Command) []Need {
	side := Need{
		Rights:   slices.Concat(reading, aliasing, rights{cluster.DeleteDocs, cluster.FlushIndex}),
		ByHandle: slices.Concat(unblocking, rights{cluster.IndexDocs, cluster.ChangeMapping}),
		Whole:    true, Derived: append([]string{n.Alias}, n.Aliases...),
	}
	needs := append(n.onBoth(side, side), n.journal(), n.alias(), Need{Rights: rights{cluster.ReadState, cluster.ReadHealth}})
	for _, alias := range n.Aliases {
		needs = append(needs, Need{Name: alias, Rights: rights{cluster.MoveAlias}})
	}
	if command == Rollback || n.Only == SourceEnd {
		return needs
	}
	needs = append(needs, n.onTargets(Need{Rights: rights{cluster.DeleteIndex}})...)
	if command == Run {
		needs = append(needs, n.onTargets(Need{Rights: rights{cluster.CreateIndex}})...)
		needs = append(needs, Need{Rights: rights{cluster.ReadDisks, cluster.SimulateTemplates, cluster.ReadTemplates}})
	}
	for _, index := range n.Sources {
		if backup := n.Backups[index]; backup != "" {
			needs = append(needs, side.on(backup),
				Need{Name: backup, Rights: rights{cluster.CloneIndex, cluster.CreateIndex, cluster.DeleteIndex}},
				Need{Name: index, Rights: rights{cluster.CloneIndex, cluster.DeleteIndex, cluster.MoveAlias}, Derived: []string{backup}})
		}
	}
	if n.Backup != "" {
		needs = append(needs, side.on(n.Backup),
			Need{Name: n.Backup, Rights: rights{cluster.CloneIndex, cluster.CreateIndex, cluster.DeleteIndex}},
			Need{Name: n.Alias, Rights: rights{cluster.CloneIndex, cluster.DeleteIndex}, Derived: []string{n.Backup}})
	}
	return needs
}

func (need Need) on(name string) Need {
	need.Name = name
	return need
}

func (n Names) onBoth(source, target Need) []Need {
	return append(n.onSources(source), n.onTargets(target)...)
}

func (n Names) onTargets(need Need) []Need {
	if n.Only == SourceEnd {
		return nil
	}
	needs := []Need{need.on(n.Target)}
	for _, target := range n.Others {
		needs = append(needs, need.on(target))
	}
	return needs
}

func (n Names) onSources(need Need) (needs []Need) {
	if n.Only == TargetEnd {
		return nil
	}
	for _, source := range n.Sources {
		needs = append(needs, need.on(source))
	}
	if n.Source == "" {
		return needs
	}
	// Elasticsearch checks a request against the name in it, not against the indices behind that.
	for name := range strings.SplitSeq(n.Source, ",") {
		if name = strings.TrimSpace(name); name != "" && !strings.Contains(name, "*") && !strings.ContainsAny(name[:1], "-_<") {
			needs = append(needs, Need{Name: name, Rights: rights{cluster.Describe}, WholeByName: need.Whole})
		}
	}
	need.Members = true
	return append(needs, need.on(n.Source))
}

package migrate

import (
	"context"
	"fmt"
	"slices"

	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/swap"
	"esctl/internal/stored"
)

// The read alias may lead to the target before the cut-over does. It takes no writes there, so the target
// is still esctl's alone to write, but no longer one that may be deleted or left behind.

// readAliasOn names the read alias that this migration has put on the target, or is "".
func readAliasOn(record journal.Record, target stored.Index) string {
	if record.Readers != nil {
		if _, has := target.Aliases[record.Readers.Alias]; has {
			return record.Readers.Alias
		}
	}
	return ""
}

// harmlessAliases are those of the target that do not suggest that someone else writes to it.
func (m *Migration) harmlessAliases(target stored.Index) []string {
	own := slices.DeleteFunc(append(slices.Clone(m.record().Left), readAliasOn(m.record(), target)), func(name string) bool {
		writable := target.Aliases[name].IsWriteIndex
		return writable == nil || *writable
	})
	return append(own, m.Plan.LeaveAliases...)
}

// checkNoReaders comes before the target is given up.
func (m *Migration) checkNoReaders(target stored.Index) error {
	if name := readAliasOn(m.record(), target); name != "" {
		return fmt.Errorf("%s is serving the readers of %s; take them off it first, with esctl migrate rollback --reads", target.Name, name)
	}
	return nil
}

// withReadAlias makes a change of the sources' aliases also leave the read alias on the target, where it takes
// no writes. It returns what the journal must know before that is applied.
func (m *Migration) withReadAlias(ctx context.Context, change stored.AliasChange, target stored.Index) (stored.AliasChange, *journal.Readers, error) {
	name, readers := m.Plan.ReadAlias, m.record().Readers
	moved := readAliasOn(m.record(), target)
	if moved != "" && moved != name {
		return change, nil, fmt.Errorf("readers are on %s through %s, but the plan's read_alias is %q; undo that edit", target.Name, moved, name)
	}
	if name == "" {
		return change, nil, nil
	}
	named := func(link stored.AliasLink) bool { return link.Name == name }
	link := stored.AliasLink{Index: target.Name, Name: name}
	switch {
	case moved != "":
		link.Alias = target.Aliases[name]
	case slices.ContainsFunc(change.Remove, named):
		if err := plan.CheckReadOnly(name, change.Remove); err != nil {
			return change, nil, err
		}
		link.Alias, readers = definitionOf(name, change.Add), &journal.Readers{Alias: name, Back: new(definitionOf(name, change.Remove))}
	default:
		if !slices.Contains(m.record().Left, name) {
			if err := plan.CheckUnused(ctx, m.To.Cluster, "read alias", name); err != nil {
				return change, nil, err
			}
		}
		// Its readers come from the plan's alias, and must see no more than that one's filter and routing let them.
		link.Alias = definitionOf(m.Plan.Alias, change.Add)
		// Searches in the new shape would find nothing in the old indices, so then it is better that they fail.
		if readers = (&journal.Readers{Alias: name}); !m.Plan.Shape.Reshapes() {
			readers.Back = new(definitionOf(m.Plan.Alias, change.Remove))
			readers.Back.IsWriteIndex = new(false)
		}
	}
	link.IsWriteIndex = new(false)
	change.Add = append(slices.DeleteFunc(slices.Clone(change.Add), named), link)
	return change, readers, nil
}

// definitionOf is that of the first link with the name, or a plain one.
func definitionOf(name string, links []stored.AliasLink) (plain stored.Alias) {
	if at := slices.IndexFunc(links, func(link stored.AliasLink) bool { return link.Name == name }); at >= 0 {
		return links[at].Alias
	}
	return plain
}

// readersReturn takes the read alias off the target, or puts it back if it has gone with the target. It is empty if neither is needed.
func (m *Migration) readersReturn(ctx context.Context) (change stored.AliasChange, err error) {
	readers := m.record().Readers
	if readers == nil {
		return change, nil
	}
	target, err := m.To.Cluster.LookUp(ctx, m.Plan.Target.Index)
	switch {
	case err != nil:
		return change, err
	case target != nil && readAliasOn(m.record(), *target) != "":
		change.Discard = []stored.AliasLink{{Index: target.Name, Name: readers.Alias}}
	case m.target.owns(target) || readers.Back == nil || m.Plan.Across():
		return change, nil
	default:
		if members, err := m.From.Cluster.Aliases(ctx, readers.Alias); err != nil || len(members) > 0 {
			return change, err
		}
	}
	if readers.Back == nil || m.Plan.Across() { // where no alias can lead its readers back
		return change, nil
	}
	sources, err := swap.Others(ctx, m.From.Cluster, m.Plan.Source, []string{m.Plan.Target.Index})
	change.Add = readers.BackOn(sources)
	return change, err
}

// keepReadAliasWhole takes the read alias off a source that has been given it since it moved, as by a template
// at a rollover. Its readers would see that index's documents twice.
func (f *forward) keepReadAliasWhole(ctx context.Context) error {
	var change stored.AliasChange
	name := readAliasOn(f.m.record(), f.ends.target())
	for _, source := range f.ends.Source.Indices {
		if _, has := source.Aliases[name]; has && !f.m.Plan.Across() {
			f.m.Pace.Note("%s was given the read alias %s, which has moved to the target, so it is taken off.", source.Name, name)
			change.Discard = append(change.Discard, stored.AliasLink{Index: source.Name, Name: name})
		}
	}
	if change.Discard == nil {
		return nil
	}
	return f.grant.ChangeAliases(ctx, change)
}

package migrate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/verify"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

// ends are a plan's sources and target as last read, and the link from those to this.
type ends struct {
	*verify.Link
	judgement
	m     *Migration
	names []string // of the sources: the plan's expression, or the old indices once the aliases have left them

	merge   *reshape.Merge
	filters plan.Filters
	derived plan.Derived // the aliases that are left out of the targets' definitions
	states  states
}

func (m *Migration) newEnds() *ends {
	e := &ends{
		m: m, names: []string{m.Plan.Source}, judgement: judgement{refused: map[string]string{}, told: map[string]bool{}},
		merge: &reshape.Merge{Router: m.Plan.Router(), Converters: map[string]*reshape.Converter{}}, filters: plan.Filters{},
	}
	if m.record().Phase.HasCutOver() {
		e.names = m.oldIndices()
	}
	e.Link = &verify.Link{Source: &verify.Side{Cluster: m.where(m.Plan.Where())}, Target: &verify.Side{Cluster: m.To.Cluster}, Change: e.merge, Pace: m.Pace}
	return e
}

// target is the lead.
func (e *ends) target() stored.Index { return e.Target.Indices[e.m.Plan.Target.Index] }

// reload reads each end again, if anything in its cluster has changed.
func (e *ends) reload(ctx context.Context) error {
	current, err := e.m.readStates(ctx)
	if err == nil && (current.target != e.states.target || current.target == "") {
		err = e.readTarget(ctx)
	}
	if err == nil && (current.source != e.states.source || current.source == "") {
		err = e.readSources(ctx)
	}
	if err == nil {
		e.states = current
	}
	return err
}

// states change with any definition in each end's cluster.
type states struct{ source, target string }

func (m *Migration) readStates(ctx context.Context) (s states, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		s.source, err = m.From.Cluster.StateID(ctx)
		return err
	})
	if m.Plan.Across() {
		group.Go(func() (err error) {
			s.target, err = m.To.Cluster.StateID(ctx)
			return err
		})
	}
	if err = group.Wait(); !m.Plan.Across() {
		s.target = s.source
	}
	return s, err
}

// refresh makes both ends show every write so far.
func (e *ends) refresh(ctx context.Context) error {
	if !e.m.Plan.Across() {
		return e.Source.Refresh(ctx, slices.Concat(e.Source.Names(), e.Target.Names())...)
	}
	return errors.Join(e.Source.Refresh(ctx, e.Source.Names()...), e.Target.Refresh(ctx, e.Target.Names()...))
}

func (e *ends) readTarget(ctx context.Context) error {
	targets, derived, err := e.m.target.read(ctx)
	if err != nil {
		return err
	}
	e.aligned, e.derived = e.aligned && maps.EqualFunc(e.Target.Indices, targets, sameBehaviour), derived
	e.Target.Define(targets, e.Pace)
	return nil
}

// readSources redoes only what follows from a mapping that has changed.
func (e *ends) readSources(ctx context.Context) error {
	p := e.m.Plan
	indices, err := e.m.From.Cluster.RawIndices(ctx, e.names...)
	if err != nil {
		return err
	}
	for _, target := range p.TargetNames() {
		if _, joined := indices[target]; joined && !p.Across() {
			return fmt.Errorf("%s is serving %s, so esctl will not write to it; if it was added to the alias by hand, remove it from the alias", target, p.Source)
		}
	}
	if len(indices) == 0 {
		return fmt.Errorf("no index matches %q", p.Source)
	}
	indices = p.WithOwnAliases(indices)
	known := journal.Positions(e.Source.Indices, func(stored.Shard) (none journal.Position) { return none })
	maps.Copy(known, e.m.record().Sources)
	for name, saved := range known {
		if index, found := indices[name]; !found || saved.UUID != "" && saved.UUID != index.UUID() {
			return fmt.Errorf("%s was deleted, replaced or taken out of %s since it was read; abort the migration and run it again", name, p.Source)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(indices)) {
		index, earlier := indices[name], e.Source.Indices[name]
		if index.Mappings = earlier.Mappings; !bytes.Equal(earlier.RawMapping, index.RawMapping) {
			if err := e.convert(&index); err != nil {
				return err
			}
		}
		if indices[name] = index; !sameBehaviour(earlier, index) || !maps.EqualFunc(earlier.Aliases, index.Aliases, stored.Alias.Equal) {
			e.intent, e.aligned = nil, false
		}
	}
	e.Source.Define(indices, e.Pace)
	return reshape.CheckAnalysis(indices)
}

func (e *ends) convert(index *stored.Index) error {
	if err := index.ParseMapping(); err != nil {
		return err
	}
	if err := cmp.Or(plan.CheckSource(*index, e.m.From.Info.Engine), e.m.Plan.CheckSelectable(*index)); err != nil {
		return err
	}
	e.merge.Converters[index.Name] = e.m.Plan.Shape.Converter(index.Mappings)
	clear(e.filters)
	return nil
}

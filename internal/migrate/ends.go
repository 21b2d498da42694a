package migrate

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/verify"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

// ends are a plan's sources and target as last read, and the link from those to this.
type ends struct {
	*verify.Link
	m     *Migration
	names []string // of the sources: the plan's expression, or the old indices once the aliases have left them

	merge     *reshape.Merge
	converted map[string]*jsontree.Node // each source's mapping in the new shape
	remapped  bool                      // one of those has changed since the target's was extended
	stateID   string
}

func (m *Migration) newEnds() *ends {
	e := &ends{
		m: m, names: []string{m.Plan.Source}, converted: map[string]*jsontree.Node{},
		merge: &reshape.Merge{Target: [1]string{m.Plan.Target.Index}, Converters: map[string]*reshape.Converter{}},
	}
	if m.record().Phase.HasCutOver() {
		e.names = m.oldIndices()
	}
	e.Link = &verify.Link{Source: &verify.Side{Cluster: m.Cluster}, Target: &verify.Side{Cluster: m.Cluster}, Change: e.merge, Pace: m.Pace}
	return e
}

func (e *ends) target() stored.Index { return e.Target.Indices[e.m.Plan.Target.Index] }

// reload reads both ends again, if anything in the cluster has changed.
func (e *ends) reload(ctx context.Context) error {
	current, err := e.m.Cluster.StateID(ctx)
	if err != nil || current == e.stateID && current != "" {
		return err
	}
	target, err := e.m.target.read(ctx)
	if err != nil {
		return err
	}
	e.Target.Define(map[string]stored.Index{target.Name: target}, e.Pace)
	if err := e.readSources(ctx); err != nil {
		return err
	}
	e.stateID = current
	return nil
}

// readSources redoes only what follows from a mapping that has changed.
func (e *ends) readSources(ctx context.Context) error {
	p := e.m.Plan
	indices, err := e.m.Cluster.RawIndices(ctx, e.names...)
	if err != nil {
		return err
	}
	if _, joined := indices[p.Target.Index]; joined {
		return fmt.Errorf("%s is serving %s, so it is not written to; if it was added by hand, take it out", p.Target.Index, p.Source)
	}
	if len(indices) == 0 {
		return fmt.Errorf("no index matches %q", p.Source)
	}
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
		indices[name] = index
	}
	e.Source.Define(indices, e.Pace)
	return reshape.CheckAnalysis(indices)
}

func (e *ends) convert(index *stored.Index) (err error) {
	spec := e.m.Plan.Shape
	if err := index.ParseMapping(); err != nil {
		return err
	}
	if err := plan.CheckSource(*index, e.m.Info.Engine); err != nil {
		return err
	}
	e.converted[index.Name], err = spec.Mapping(map[string]*jsontree.Node{index.Name: index.Mappings})
	e.merge.Converters[index.Name], e.remapped = spec.Converter(index.Mappings), true
	return err
}

// missingFields is the update that gives the target the fields that the sources have gained, or nil.
func (e *ends) missingFields() (*jsontree.Node, error) {
	wanted, err := reshape.Spec{Types: e.m.Plan.Shape.Types}.Mapping(e.converted)
	if err != nil {
		return nil, fmt.Errorf("the sources' mappings no longer fit one index; abort the migration and plan it again:\n%w", err)
	}
	return reshape.Missing(e.target().Mappings, wanted), nil
}

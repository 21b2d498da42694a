package migrate

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/plan"
	"esctl/internal/reshape"
)

// sources are the source indices as last read, each with the converter for its mapping.
type sources struct {
	client     *cluster.Client
	expression string
	spec       reshape.Spec

	indices    map[string]cluster.Index
	converters map[string]*reshape.Converter
	converted  map[string]*jsontree.Node // each mapping in the new shape
}

// sourcesNamed keeps what has been worked out from the mappings, so that a reload redoes only what changed.
func (m *Migration) sourcesNamed(expression string) *sources {
	if m.known == nil || m.known.expression != expression {
		m.known = &sources{
			client: m.client, expression: expression, spec: m.Plan.Shape,
			converters: map[string]*reshape.Converter{}, converted: map[string]*jsontree.Node{},
		}
	}
	return m.known
}

// reload reads the indices again, and reports whether any mapping is new or has changed.
func (s *sources) reload(ctx context.Context) (remapped bool, err error) {
	indices, err := s.client.RawIndices(ctx, s.expression)
	if err != nil {
		return false, err
	}
	if len(indices) == 0 {
		return false, fmt.Errorf("no index matches %q", s.expression)
	}
	for _, name := range slices.Sorted(maps.Keys(indices)) {
		index := indices[name]
		if known, found := s.indices[name]; found && bytes.Equal(known.RawMapping, index.RawMapping) {
			continue
		}
		if index.Mappings, err = jsontree.Parse(index.RawMapping); err != nil {
			return false, err
		}
		if err := plan.CheckSource(index, s.spec, s.client.Info.Engine); err != nil {
			return false, err
		}
		if s.converted[name], err = s.spec.Mapping(map[string]*jsontree.Node{name: index.Mappings}); err != nil {
			return false, err
		}
		s.converters[name], remapped = s.spec.Converter(index.Mappings), true
	}
	s.indices = indices
	if !remapped {
		return false, nil
	}
	return true, reshape.CheckAnalysis(indices)
}

// mapping is what the target needs in order to hold every source.
func (s *sources) mapping() (*jsontree.Node, error) {
	return reshape.Spec{Types: s.spec.Types}.Mapping(s.converted)
}

func (s *sources) names() []string { return slices.Sorted(maps.Keys(s.indices)) }

func (s *sources) shards() (shards []cluster.Shard) {
	for _, name := range s.names() {
		shards = append(shards, s.indices[name].AllShards()...)
	}
	return shards
}

func (s *sources) window() int {
	window := 10_000
	for _, index := range s.indices {
		window = min(window, index.ResultWindow())
	}
	return window
}

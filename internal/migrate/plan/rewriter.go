package plan

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"esctl/internal/stored"

	"esctl/internal/migrate/rewrite"
)

// Rewriter rewrites searches for the plan's target. It needs no cluster.
func (p *Plan) Rewriter() *rewrite.Rewriter {
	m := rewrite.Migration{
		Shape: p.Shape, Mapping: p.knownMapping(), Attributes: map[string]map[string][]string{}, Unfed: map[string][]string{},
		Redefined: p.Fields.Redefined,
		Aliases:   slices.Concat([]string{p.Alias}, p.TargetNames(), p.Fields.Aliases),
		// A plain index that hands its name to the alias does not stay behind under that name.
		Indices: slices.DeleteFunc(slices.Clone(p.Fields.Indices), func(index string) bool { return index == p.Alias }),
	}
	m.Settings, m.Shards = p.Target.FlatSettings(), p.Shards()
	if t := p.Translation; t != nil {
		m.Engines, m.Unsearchable = t.Between, t.Unsearchable
	}
	for field, slots := range p.Fields.Attributes {
		m.Attributes[field] = map[string][]string{}
		for slot, names := range slots {
			m.Attributes[field][slot] = names
		}
	}
	for field, sources := range p.Fields.Unfed {
		m.Unfed[field] = sources
	}
	for _, field := range m.Settings["index.query.default_field"].List() {
		m.DefaultFields = append(m.DefaultFields, field.Text())
	}
	return rewrite.New(m)
}

// LiveRewriter is Rewriter for the sources as they are now, which may have gained attributes and slots.
func (p *Plan) LiveRewriter(sources map[string]stored.Index) *rewrite.Rewriter {
	for _, index := range sources {
		if index.Mappings == nil { // a preview does not parse them
			return p.Rewriter()
		}
	}
	live := *p
	live.Fields = p.liveFields(sources)
	return live.Rewriter()
}

// QueryPaths resolves the plan's queries, given where the plan is.
func (p *Plan) QueryPaths(planPath string) (paths []string) {
	for _, path := range p.Queries {
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(planPath), path)
		}
		paths = append(paths, path)
	}
	return paths
}

// RelativeQueries is the reverse of QueryPaths. It refuses a path that does not exist.
func RelativeQueries(paths []string, planPath string) (queries []string, err error) {
	folder, err := filepath.Abs(filepath.Dir(planPath))
	for _, path := range paths {
		if _, missing := os.Stat(path); missing != nil {
			return nil, fmt.Errorf("cannot read the searches in %s: %w", path, errors.Unwrap(missing))
		}
		if absolute, failed := filepath.Abs(path); failed == nil && !filepath.IsAbs(path) {
			path, err = filepath.Rel(folder, absolute)
		}
		if err != nil {
			return nil, err
		}
		queries = append(queries, filepath.ToSlash(path))
	}
	return queries, nil
}

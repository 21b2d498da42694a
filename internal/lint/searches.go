package lint

import (
	"slices"

	"esctl/analyzers"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/searchfile"
)

// parseSearches takes a file that gave nothing else for an _msearch body. If it is none, err stands.
func (f *file) parseSearches(err error) error {
	if searchfile.IsLog(f.source) {
		return &fault{jsontree.Position{Line: 1, Column: 1}, "it is a log", "# esctl workload summary gives the advice on a log, once for each shape of search."}
	}
	searches, _ := searchfile.Parse(f.path, f.text)
	if len(searches) == 0 || searches[0].Kind != searchfile.Multi || !slices.ContainsFunc(searches, func(s searchfile.Search) bool { return isSearch(s.Body) }) {
		return err
	}
	for _, s := range searches {
		if err := f.add(s.Body, searchKind, s.Target); err != nil {
			return err
		}
	}
	return nil
}

// advise runs the advice on search bodies, with the mappings of the templates that were read with them.
func (in *Input) advise(composed []*mapping.Composed, preset analyzers.Preset) (findings []analyzers.Finding) {
	rules := analyzers.SearchRules()
	for _, s := range in.searches {
		search := analyzers.Search{Body: s.Body}
		if s.Named {
			search.Target = s.Name
		}
		search.Mappings = mappingsFor(search.Target, composed)
		for _, finding := range analyzers.Apply(rules, search, preset) {
			pos := jsontree.Position{Line: int32(finding.Line), Column: int32(finding.Column)}
			if pos.Line == 0 {
				pos = s.Body.Pos
			}
			pos = in.files[s.File].original(pos)
			finding.File, finding.Line, finding.Column = s.File, int(pos.Line), int(pos.Column)
			findings = append(findings, finding)
		}
	}
	return findings
}

// mappingsFor picks the mappings that a search surely runs on: those of its index or, if it names
// none, the only one there is.
func mappingsFor(index string, composed []*mapping.Composed) (roots []*jsontree.Node) {
	candidates := slices.DeleteFunc(slices.Clone(composed), func(c *mapping.Composed) bool {
		return c.Kind == mapping.Component || index != "" && c.Name != index && !c.Matches(index)
	})
	for _, c := range candidates {
		if c.Partial || index == "" && len(candidates) > 1 {
			return nil
		}
		roots = append(roots, c.Root)
	}
	return roots
}

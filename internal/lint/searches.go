package lint

import (
	"slices"

	"esctl/analyzers"
	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/searchfile"
)

// parseSearches takes a file that gave nothing else for an _msearch body. If it is none, err stands.
func (f *file) parseSearches(err error) error {
	if searchfile.IsLog(f.source) {
		return &fault{pos: jsontree.Position{Line: 1, Column: 1}, reason: "it is a log; esctl workload summary gives the advice on those", fix: "# Leave the file out."}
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
func (in *Input) advise(options Options) (findings []analyzers.Finding) {
	rules, mappings := analyzers.SearchRules(), map[string][]*jsontree.Node{}
	for _, s := range in.searches {
		search := analyzers.Search{Body: s.Body}
		if s.Named {
			search.Target = s.Name
		}
		if _, known := mappings[search.Target]; !known {
			mappings[search.Target] = in.mappingsFor(search.Target, options.Target)
		}
		search.Mappings = mappings[search.Target]
		for _, finding := range analyzers.Apply(rules, search, options.Preset) {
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
func (in *Input) mappingsFor(index string, target engine.Set) (roots []*jsontree.Node) {
	candidates := slices.DeleteFunc(slices.Clone(in.library.Templates), func(t *mapping.Template) bool {
		return t.Kind == mapping.Component || index != "" && t.Name != index && !t.Matches(index)
	})
	for _, t := range candidates {
		c := in.library.Compose(t, target)
		if c.Partial || index == "" && len(candidates) > 1 {
			return nil
		}
		roots = append(roots, c.Root)
	}
	return roots
}

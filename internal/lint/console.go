package lint

import (
	"strings"

	"esctl/internal/lint/terraform"
	"esctl/internal/mapping"
	"esctl/internal/searchfile"
)

// The things other than templates that a file can hold.
const (
	pipelineKind              = terraform.Pipeline
	searchKind   mapping.Kind = "search"
)

// targetOf says what a request's body is, and what it names; the kind is "" for any other request.
func targetOf(r searchfile.Request) (kind mapping.Kind, name string) {
	path, segments := strings.Trim(r.Path, "/"), r.Segments()
	first, last := segments[0], segments[len(segments)-1]
	writes := r.Method == "PUT" || r.Method == "POST"
	switch {
	case last == "_search":
		return searchKind, strings.TrimSuffix(first, "_search")
	case !writes || strings.HasPrefix(last, "_") && last != "_mapping" && last != "_mappings":
		return "", ""
	case len(segments) == 1 && r.Method == "PUT" && path != "":
		return mapping.Index, first
	case len(segments) == 2 && strings.HasPrefix(last, "_mapping"):
		return mapping.Bare, first
	case len(segments) == 2:
		return map[string]mapping.Kind{"_index_template": mapping.Composable, "_component_template": mapping.Component, "_template": mapping.Legacy}[first], last
	case len(segments) == 3 && strings.HasPrefix(path, "_ingest/pipeline/"):
		return pipelineKind, last
	}
	return "", ""
}

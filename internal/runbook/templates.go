package runbook

import (
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// PutTemplate replaces a template with t, which the engines take only whole.
func PutTemplate(t *mapping.Template, comment string) Step {
	for _, key := range []string{"created_date", "created_date_millis", "modified_date", "modified_date_millis"} {
		t.Body.Delete(key) // the server sets them, and refuses them in a request
	}
	api := map[mapping.Kind]string{mapping.Composable: "_index_template", mapping.Component: "_component_template", mapping.Legacy: "_template"}[t.Kind]
	return Step{Comment: comment, Method: "PUT", Path: Path("/%s/%s", api, t.Name), Body: t.Body}
}

func blockOf(t *mapping.Template) *jsontree.Node {
	if t.Kind == mapping.Legacy {
		return t.Body
	}
	return t.Body.Ensure("template")
}

// TemplateMapping is the root of a template's own mapping, which is added if it has none.
func TemplateMapping(t *mapping.Template) *jsontree.Node {
	if root, _ := t.Mapping(); root != nil {
		return root
	}
	return blockOf(t).Ensure("mappings")
}

// SetInTemplate changes settings in a template's body, and takes out those that are null. It spells
// them all with dots, since the engines refuse a setting that is given both nested and dotted.
func SetInTemplate(t *mapping.Template, changes *jsontree.Node) {
	block, settings := blockOf(t), jsontree.NewObject()
	for _, member := range mapping.ReadSettings(block.Get("settings")) {
		settings.Set("index."+member.Key, member.Value)
	}
	for name, value := range changes.All() {
		if settings.Set(name, value); value.Is(jsontree.Null) {
			settings.Delete(name)
		}
	}
	block.Set("settings", settings)
}

// Names spells a comma list for a path.
func Names(names []string) string {
	names = slices.Clone(names)
	for i, name := range names {
		names[i] = Path("%s", name)
	}
	return strings.Join(names, ",")
}

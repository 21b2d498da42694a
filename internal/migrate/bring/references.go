package bring

import (
	"slices"
	"strings"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
)

// Ref names a pipeline or a stored script.
type Ref struct {
	Kind cluster.Kind
	Name string
}

func (r Ref) String() string { return "the " + string(r.Kind) + " " + r.Name }

// difference is the name by which a difference in it is accepted.
func (r Ref) difference() string {
	return "copy:" + strings.ReplaceAll(string(r.Kind), " ", "-") + ":" + r.Name
}

// Scripts lists the stored scripts that a search, a filter or a pipeline names.
func Scripts(node *jsontree.Node) (refs []Ref) {
	for _, item := range node.List() {
		for key, value := range item.All() {
			if id := value.Get("id"); id.Is(jsontree.String) && (key == "if" || strings.HasSuffix(key, "script")) {
				refs = append(refs, Ref{cluster.StoredScript, id.Text()})
			}
			if key != "params" && key != "_meta" && key != "value" { // which hold data
				refs = append(refs, Scripts(value)...)
			}
		}
	}
	return refs
}

// processors lists those of an ingest pipeline or of a processor, at any depth, under their types.
func processors(holder *jsontree.Node) (found []jsontree.Member) {
	for _, item := range slices.Concat(holder.Get("processors").List(), holder.Get("on_failure").List(), holder.Get("processor").List()) {
		for _, m := range item.Members {
			found = append(append(found, m), processors(m.Value)...)
		}
	}
	return found
}

// Called lists the ingest pipelines that one calls. A name may be a template.
func Called(pipeline *jsontree.Node) (names []string) {
	for _, p := range processors(pipeline) {
		if name := p.Value.Get("name").Text(); p.Key == "pipeline" && name != "" {
			names = append(names, name)
		}
	}
	return names
}

// outside says what a pipeline takes from its cluster that is neither a pipeline nor a script, or returns "".
func outside(node *jsontree.Node) string {
	for _, item := range node.List() {
		for key, value := range item.All() {
			what := map[string]string{"policy_name": "the enrich policy", "model_id": "the model", "database_file": "the database", "datasource": "the data source", "regex_file": "the file"}[key]
			if what != "" && value.Is(jsontree.String) {
				return what + " " + value.Text()
			}
			if found := outside(value); found != "" && key != "params" && key != "_meta" {
				return found
			}
		}
	}
	return ""
}

// without is a definition less some of its keys.
func without(definition *jsontree.Node, keys ...string) *jsontree.Node {
	bare := definition.Clone()
	for _, key := range keys {
		bare.Delete(key)
	}
	return bare
}

// stamps are what a server adds to a pipeline, and refuses to be sent.
var stamps = []string{"created_date", "created_date_millis", "modified_date", "modified_date_millis"}

// alike reports whether two definitions do the same, whatever is said about them.
func alike(a, b *jsontree.Node) bool {
	remarks := append([]string{"description", "version", "_meta", "deprecated"}, stamps...)
	return without(a, remarks...).Canonical() == without(b, remarks...).Canonical()
}

package validate

import (
	"slices"
	"strings"

	"esctl/internal/mapping"
	"esctl/internal/words"
)

func (c *checker) sortOrder() {
	fields := len(c.Settings.List("sort.field"))
	for name, choices := range map[string]string{"sort.order": " asc desc ", "sort.mode": " min max ", "sort.missing": " _last _first "} {
		items := c.Settings.List(name)
		if len(items) > 0 && len(items) != fields {
			c.settingProblem(InvalidValue, name, "has %s, but index.sort.field has %d", words.Count(len(items), "value"), fields)
		}
		for _, item := range items {
			if !strings.Contains(choices, " "+strings.ToLower(item.Text())+" ") {
				c.report(InvalidValue, item.Pos, "index."+name, "%q takes %s, but has %s.", "index."+name, strings.Join(strings.Fields(choices), " or "), shown(item))
			}
		}
	}
}

// unsortable are the types that have no doc values that an index can be sorted by.
var unsortable = []string{
	"dense_vector", "sparse_vector", "knn_vector", "completion", "geo_point", "geo_shape", "binary", "half_float",
	"search_as_you_type", "rank_feature", "rank_features", "percolator",
}

func (c *checker) sortFields() {
	fields := c.Settings.List("sort.field")
	if len(fields) > 0 && c.Cost.Nested > 0 && c.only(esBefore(8, 13), osBefore(3, 0)) {
		c.settingProblem(InvalidValue, "sort.field", "cannot be used with nested fields")
		return
	}
	for _, name := range fields {
		field := mapping.Field{Definition: c.field(name.Text())}
		problem := func(fault string) *Problem {
			return c.report(FirstDocument, name.Pos, "index.sort.field", "No index can be created: it is sorted by %q, which %s", name.Text(), fault)
		}
		builtIn := strings.HasPrefix(name.Text(), "_") && name.Text() != "_id" || c.mode() != "standard" && (name.Text() == "@timestamp" || name.Text() == "host.name")
		switch {
		case field.Definition == nil && (builtIn || c.Fragment):
		case field.Definition == nil:
			problem("is not mapped").suggest(name.Text(), c.leafNames(), quoted)
		case field.IsObject() || field.Type() == "text" && (field.Definition.Get("doc_values") == nil || c.only(olderParser())) ||
			slices.Contains(unsortable, field.Type()) && (field.Type() != "half_float" || c.only(esBefore(9, 1), osBefore(3, 6))) ||
			strings.HasSuffix(field.Type(), "_range") || field.Type() == "alias" && c.only(esSince(7, 13)):
			problem("has the type " + field.Type() + ".")
		case field.Definition.Get("doc_values").Text() == "false":
			problem("has no doc values.")
		case c.nestedScope(name.Text()) != "":
			problem("is in a nested object.")
		}
	}
}

package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"esctl/internal/jsontree"
)

// Shape spells what a search does, without its values: "bool(filter: range(price) term(color)) sort(price)".
// Options, names and the order and repeats of clauses are left out, so a search has the same shape as a
// client writes it and as a server logs it.
func Shape(body *jsontree.Node) string {
	outline := Walk(body)
	var parts []string
	if body.Get("size").Text() == "0" {
		parts = append(parts, "size:0")
	}
	sections := clauseShapes(outline.Clauses)
	if query := sections["query"]; len(query) > 0 {
		parts = append(parts, asSet(query))
	} else if sections["knn"] == nil && sections["retriever"] == nil {
		parts = append(parts, "match_all")
	}
	for _, sort := range outline.Sorts {
		name := sort.Type
		if len(sort.Fields) > 0 {
			name = sort.Fields[0].Name
		}
		parts = append(parts, "sort("+name+")")
	}
	if len(outline.Aggregations) > 0 {
		parts = append(parts, "aggs("+aggregationShapes(outline.Aggregations)+")")
	}
	for _, section := range []string{"post_filter", "knn", "retriever", "rescore", "aggs", "sort", "collapse"} {
		if shapes := sections[section]; len(shapes) > 0 {
			parts = append(parts, section+":"+asSet(shapes))
		}
	}
	if field := body.Get("collapse", "field"); field != nil {
		parts = append(parts, "collapse("+field.Text()+")")
	}
	for _, key := range []string{"highlight", "suggest", "search_after", "script_fields", "runtime_mappings", "derived", "profile"} {
		if value := body.Get(key); value.Len() > 0 || key == "profile" && value.Text() == "true" {
			parts = append(parts, key)
		}
	}
	return strings.Join(parts, " ")
}

// ShapeID is a shape's short name. Users keep these, so the hash must not change.
func ShapeID(shape string) string { return fmt.Sprintf("%08x", uint32(xxhash.Sum64String(shape))) }

// clauseShapes spells the outermost clauses of each section.
func clauseShapes(clauses []*Clause) map[string][]string {
	sections := map[string][]string{}
	children := map[*Clause]map[string][]string{}
	for _, clause := range slices.Backward(clauses) { // children first
		inside := fieldNames(&clause.Part)
		if clause.Type == "nested" {
			inside = []string{clause.Body.Get("path").Text()}
		}
		var roles []string
		for role, shapes := range children[clause] {
			roles = append(roles, role+": "+asSet(shapes))
		}
		slices.Sort(roles)
		delete(children, clause)
		shape := call(clause.Type, append(inside, roles...))
		if clause.Parent == nil {
			sections[clause.Section] = append(sections[clause.Section], shape)
			continue
		}
		if children[clause.Parent] == nil {
			children[clause.Parent] = map[string][]string{}
		}
		children[clause.Parent][clause.Role] = append(children[clause.Parent][clause.Role], shape)
	}
	return sections
}

func aggregationShapes(aggregations []*Aggregation) string {
	children := map[*Aggregation][]string{}
	for _, aggregation := range slices.Backward(aggregations) {
		inside := fieldNames(&aggregation.Part)
		if below := children[aggregation]; below != nil {
			inside = append(inside, asSet(below))
		}
		delete(children, aggregation)
		children[aggregation.Parent] = append(children[aggregation.Parent], call(aggregation.Type, inside))
	}
	return asSet(children[nil])
}

func fieldNames(part *Part) (names []string) {
	for _, field := range part.Fields {
		names = append(names, field.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func call(name string, inside []string) string {
	if len(inside) == 0 {
		return name
	}
	return name + "(" + strings.Join(inside, ", ") + ")"
}

func asSet(shapes []string) string {
	slices.Sort(shapes)
	return strings.Join(slices.Compact(shapes), " ")
}

// AppendSkeleton appends body, which is valid and compact JSON, without the values that Shape ignores.
// Searches with equal skeletons have equal shapes, and a skeleton is far cheaper to find.
func AppendSkeleton(out []byte, body string) []byte {
	var key string
	var outer []string // the key of each open array or object
	for i := 0; i < len(body); {
		c := body[i]
		switch c {
		case '{', '[':
			outer = append(outer, key)
		case '}', ']':
			key, outer = outer[len(outer)-1], outer[:len(outer)-1]
		case ',':
		default:
			end := jsontree.ValueEnd(body, i)
			switch value := body[i:end]; {
			case body[end] == ':':
				key, end = value, end+1
				out = append(out, body[i:end]...)
			case shapesSearch(key, value):
				out = append(out, value...)
			case len(out) >= 2 && string(out[len(out)-2:]) == "?,": // a list of values is like one
				out = out[:len(out)-1]
			default:
				out = append(out, '?')
			}
			i = end
			continue
		}
		out = append(out, c)
		i++
	}
	return out
}

// shapesSearch reports whether Shape may read a value. Both are spelled as in JSON.
func shapesSearch(key, value string) bool {
	switch key {
	case `"field"`, `"fields"`, `"default_field"`, `"path"`, `"sort"`, `"profile"`:
		return true
	case `"size"`:
		return value == "0" || value == `"0"`
	}
	return false
}

package rewrite

import (
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/query"
)

// rewritePaths follows the aggregations that an order or a pipeline refers to.
func (j *job) rewritePaths(a *query.Aggregation, moves map[*query.Aggregation]*move) {
	at := siteOf(&a.Part)
	if isBucketing(a.Type) || a.Type == "multi_terms" {
		for _, order := range a.Body.Get("order").List() {
			for i, m := range order.Members {
				// An order names a single bucket's count by the bucket alone.
				order.Members[i].Key = strings.TrimSuffix(moves[a].path(m.Key), ">_count")
			}
		}
	}
	from := moves[a.Parent]
	follow := func(path string) string {
		if !isParentPipeline(a.Type) { // it sits beside what it reads, wherever the two end up
			if first, _ := from.child(strings.Split(path, ">")[0]); first != nil && first.down != nil {
				j.refuse(at, "%s must be at the same level as the buckets it reads, and those move into a nested aggregation; compute it in the client", a.Type)
			}
			return (&move{children: from.children}).path(path)
		}
		if path == "_count" && from.recounted && a.Parent.Type != "terms" {
			j.refuse(at, "_count would count elements, and a pipeline skips the document count of an empty bucket")
		}
		return from.path(path)
	}
	paths := a.Body.Get("buckets_path")
	for _, path := range paths.List() {
		if path.Is(jsontree.String) {
			path.Literal = follow(path.Literal)
		}
	}
	for _, path := range paths.All() {
		path.Literal = follow(path.Literal)
	}
	if a.Type == "bucket_sort" {
		for _, key := range a.Body.Get("sort").List() {
			if key.Is(jsontree.String) {
				key.Literal = follow(key.Literal)
			}
			for i, m := range key.Members {
				key.Members[i].Key = follow(m.Key)
			}
		}
	}
}

// path rewrites a path such as "brands>price.max" that starts in one of m's buckets.
func (m *move) path(path string) string {
	step, rest, deeper := strings.Cut(path, ">")
	if path == "_count" && m.recounted {
		return documentName + ">_count"
	}
	child, selector := m.child(step)
	if child == nil {
		return path
	}
	var steps []string
	if m.back && !child.pipeline {
		steps = append(steps, documentName)
	}
	rewritten := strings.Join(slices.Concat(steps, []string{child.name}, child.down), ">") + selector
	if deeper {
		rewritten += ">" + child.path(rest)
	}
	return rewritten
}

// child finds the aggregation that one step of a path names, and what follows its name: ".max" or "['red']".
func (m *move) child(step string) (found *move, selector string) {
	for _, child := range m.children {
		rest, ok := strings.CutPrefix(step, child.name)
		if ok && (rest == "" || rest[0] == '.' || rest[0] == '[') && (found == nil || len(rest) < len(selector)) {
			found, selector = child, rest
		}
	}
	return found, selector
}

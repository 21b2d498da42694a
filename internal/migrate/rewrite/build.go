package rewrite

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"esctl/internal/jsontree"
)

func object(key string, value *jsontree.Node) *jsontree.Node {
	return jsontree.NewObject().Set(key, value)
}

func text(s string) *jsontree.Node { return jsontree.NewString(s) }

func texts(items []string) *jsontree.Node {
	array := jsontree.NewArray()
	for _, item := range items {
		array.Items = append(array.Items, text(item))
	}
	return array
}

func textsOf(value *jsontree.Node) (items []string) {
	for _, item := range value.List() {
		items = append(items, item.Text())
	}
	return items
}

func integer(value *jsontree.Node, fallback int) int {
	if n, err := strconv.Atoi(value.Text()); err == nil {
		return n
	}
	return fallback
}

func boolQuery(role string, clauses ...*jsontree.Node) *jsontree.Node {
	return object("bool", object(role, jsontree.NewArray(clauses...)))
}

func existsQuery(field string) *jsontree.Node { return object("exists", object("field", text(field))) }

// anyOf matches what any of the clauses matches, and scores as the best of them.
func anyOf(clauses []*jsontree.Node, scored bool) *jsontree.Node {
	switch {
	case len(clauses) == 0:
		return object("match_none", jsontree.NewObject())
	case len(clauses) == 1:
		return clauses[0]
	case scored:
		return object("dis_max", object("queries", jsontree.NewArray(clauses...)))
	}
	return boolQuery("should", clauses...)
}

func nestedQuery(path string, inner *jsontree.Node, scored bool) *jsontree.Node {
	body := object("path", text(path)).Set("query", inner)
	if scored {
		body.Set("score_mode", text("max"))
	}
	return object("nested", body)
}

// rename changes a key and keeps its place.
func rename(holder *jsontree.Node, from, to string) {
	if at := slices.IndexFunc(holder.Members, func(m jsontree.Member) bool { return m.Key == from }); at >= 0 {
		holder.Members[at].Key = to
	}
}

func matchAll() *jsontree.Node { return object("match_all", jsontree.NewObject()) }

func number(x float64) *jsontree.Node {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return text(fmt.Sprint(x)) // for the server to refuse
	}
	return &jsontree.Node{Kind: jsontree.Number, Literal: strconv.FormatFloat(x, 'f', -1, 64)}
}

// without is a copy of an object that lacks some keys. It shares their values.
func without(holder *jsontree.Node, keys ...string) *jsontree.Node {
	rest := slices.DeleteFunc(slices.Clone(holder.Members), func(m jsontree.Member) bool { return slices.Contains(keys, m.Key) })
	return &jsontree.Node{Kind: jsontree.Object, Members: rest}
}

// withOption gives a query a boost or _name. If it has one, or has no place for one, a bool around it gets it.
func withOption(q *jsontree.Node, key string, value *jsontree.Node) *jsontree.Node {
	kind, body := q.Members[0].Key, q.Members[0].Value
	if body.Get(key) != nil || !slices.Contains(strings.Fields("bool dis_max nested constant_score multi_match query_string simple_query_string"), kind) {
		q = boolQuery("must", q)
	}
	q.Members[0].Value.Set(key, value)
	return q
}

func isPattern(name string) bool { return strings.Contains(name, "*") }

// visit calls found for every member below node, parents first.
func visit(node *jsontree.Node, path []string, found func(path []string, member *jsontree.Member)) {
	if node == nil {
		return
	}
	for i, item := range node.Items {
		if item.Len() > 0 {
			visit(item, append(path, "["+strconv.Itoa(i)+"]"), found)
		}
	}
	for i := range node.Members {
		member := &node.Members[i]
		below := append(path, member.Key) //nolint:gocritic // siblings take turns with the slice
		found(below, member)
		visit(member.Value, below, found)
	}
}

func siteAt(path []string, pos jsontree.Position) site {
	return site{strings.ReplaceAll(strings.Join(path, "."), ".[", "["), pos}
}

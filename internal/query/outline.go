// Package query reads search bodies: their clauses, aggregations and sorts, and the fields those name.
package query

import (
	"strconv"

	"esctl/internal/jsontree"
)

// Outline lists the parts of a search body in the order they are written, parents first.
// Its nodes are the body's own, so changing one changes the body.
type Outline struct {
	Clauses      []*Clause
	Aggregations []*Aggregation
	Sorts        []*Sort
}

// Part is what clauses, aggregations and sorts have in common.
type Part struct {
	Type   string         // "term" or "date_histogram"; for a sort "field", "_score", "_doc", "_script" or "_geo_distance"
	Node   *jsontree.Node // the whole part: {"term": {...}}
	Body   *jsontree.Node // the value under Type; nil for a sort written as a bare name
	Path   *Path
	Pos    jsontree.Position
	Fields []Field
	Nested string // the path of the nested documents that Fields are read from; "" for root documents
}

// Clause is one query.
type Clause struct {
	Part
	Section string  // the body's key that it is under: "query", "post_filter", "aggs", "sort", "rescore"...
	Parent  *Clause // nil for the outermost query of a section, aggregation or sort
	Role    string  // the parent's key that holds it: "must", "filter", "query"...
	Filter  bool    // it runs in filter context, and so is not scored
	// AcrossShards marks a knn section or retriever, which finds its k neighbours among all shards before the
	// search proper. A knn query finds them on each shard.
	AcrossShards bool
}

// LimitsScore reports whether c drops the matches that score too low. What it holds is then scored even in a filter.
func (c *Clause) LimitsScore() bool {
	return (c.Type == "function_score" || c.Type == "script_score") && c.Body.Get("min_score") != nil
}

// Aggregation is one named aggregation.
type Aggregation struct {
	Part
	Name   string
	Parent *Aggregation
}

// Sort is one sort key, of the search or of its inner or top hits.
type Sort struct{ Part }

// Field is a place where a part names a field.
type Field struct {
	Name    string // without a ^boost; may be a pattern where the engines allow one
	Pos     jsontree.Position
	Options *jsontree.Node // what the name maps to, where the name is a key: {"term": {NAME: OPTIONS}}
}

// Path is the way from the root of a body to a part. It is spelled only on demand.
type Path struct {
	parent *Path
	step   string
}

func (p *Path) key(name string) *Path {
	if p != nil {
		name = "." + name
	}
	return &Path{p, name}
}

func (p *Path) index(i int) *Path { return &Path{p, "[" + strconv.Itoa(i) + "]"} }

// String spells the path: "query.bool.filter[0].term".
func (p *Path) String() string { return string(p.appendTo(nil)) }

func (p *Path) appendTo(out []byte) []byte {
	if p == nil {
		return out
	}
	return append(p.parent.appendTo(out), p.step...)
}

// Parts lists every clause, aggregation and sort.
func (o Outline) Parts() []*Part {
	parts := make([]*Part, 0, len(o.Clauses)+len(o.Aggregations)+len(o.Sorts))
	for _, clause := range o.Clauses {
		parts = append(parts, &clause.Part)
	}
	for _, aggregation := range o.Aggregations {
		parts = append(parts, &aggregation.Part)
	}
	for _, sort := range o.Sorts {
		parts = append(parts, &sort.Part)
	}
	return parts
}

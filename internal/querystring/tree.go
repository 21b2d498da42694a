// Package querystring parses the text of query_string and simple_query_string clauses into the boolean
// queries that the engines make of them. It does not analyse: what a term matches is left to the engines.
package querystring

import (
	"fmt"
	"iter"
)

// MaxDepth is how deeply groups may nest. The engines stop at 20 or 30 levels of bool by default.
const MaxDepth = 50

var errTooDeep = fmt.Errorf("its groups nest more than %d deep", MaxDepth)

// Kind is what a node is.
type Kind int

// The kinds.
const (
	Words    Kind = iota // one or more, which are analysed together; also a comparison such as >5
	Phrase               // "red oak"~2
	Prefix               // red*
	Wildcard             // r?d, or * alone
	Regexp               // /r.d/
	Fuzzy                // red~1
	Range                // [1 TO 5}
	Group
)

// Occur is a clause's role in its group, spelled as in a bool query.
type Occur string

// The roles.
const (
	Must    Occur = "must"
	Should  Occur = "should"
	MustNot Occur = "must_not"
)

// ExistsField is the field whose terms are names of fields.
const ExistsField = "_exists_"

// Node is a term or a group.
type Node struct {
	Kind     Kind
	Field    string // named before it or before a group around it; "" for the default fields
	Text     string // without escapes, quotes, and a prefix's *
	Source   string // the term as a query of its own in the same syntax, without its field and boost
	Distance string // what follows ~
	Boost    string
	Clauses  []Clause
}

// Clause is a member of a group.
type Clause struct {
	*Node
	Occur Occur
	// Pivot is set if an operator would pass to another clause, should the analyzer drop this one as a stop word.
	Pivot bool
}

// Terms yields the nodes that are not groups, in the order of the text.
func (n *Node) Terms() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.yieldTerms(yield) }
}

func (n *Node) yieldTerms(yield func(*Node) bool) bool {
	if n == nil {
		return true
	}
	if n.Kind != Group {
		return yield(n)
	}
	for _, c := range n.Clauses {
		if !c.yieldTerms(yield) {
			return false
		}
	}
	return true
}

// TestsExistence reports whether the term is _exists_:FIELD, where Text is the field.
func (n *Node) TestsExistence() bool {
	return n.Field == ExistsField && (n.Kind == Words || n.Kind == Phrase)
}

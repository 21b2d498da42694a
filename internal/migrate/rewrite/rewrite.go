// Package rewrite turns a search on the old shape into the same search on the new one. It is pure.
//
// A part of a search is either rewritten so that it gives the same answer, left alone because the
// change of shape cannot affect it, or refused. Whatever a client will notice is said in a Note.
package rewrite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/query"
	"esctl/internal/reshape"
	"esctl/internal/stored"
	"esctl/internal/translate"
	"esctl/internal/words"
)

// Migration is what a Rewriter needs to know.
type Migration struct {
	Shape   reshape.Spec
	Mapping *jsontree.Node // the target's
	// Attributes lists the source's attribute names by attribute object and slot.
	Attributes map[string]map[string][]string
	// Unfed lists, for each target of copy_to, the fields that filled it and are left out.
	Unfed map[string][]string
	// Redefined has the fields that the target indexes differently, or not at all.
	Redefined map[string]reshape.Redefinition
	// DefaultFields is index.query.default_field; empty means every field.
	DefaultFields []string
	Settings      stored.Settings // the target's
	// Indices are the source indices, and Aliases the names that lead to the target after the
	// cut-over, the main one first.
	Indices, Aliases []string
	// Engines are alike unless the target's is another. Unsearchable are the fields that it has no translation for.
	Engines      translate.Between
	Unsearchable []string
	Shards       int // of the target
}

// Rewriter rewrites searches for one migration. It is safe for concurrent use.
type Rewriter struct {
	Migration
	schema
	anyElement   bool
	supposedFlat []string // attributes to treat as if they were kept flat
}

// New prepares a Rewriter.
func New(m Migration) *Rewriter { return &Rewriter{Migration: m, schema: newSchema(m)} }

// AnyElement returns a Rewriter that keeps the old meaning of conditions on an object array: each may
// be met by another element. It tells the change made on purpose from any other difference.
func (r *Rewriter) AnyElement() *Rewriter {
	loose := *r
	loose.anyElement = true
	return &loose
}

// Result is a rewritten search or query.
type Result struct {
	Body    *jsontree.Node
	Changed bool
	Notes   []Note
	// SameElement is set if conditions on an object array now apply to one element, which changes the answer.
	SameElement bool
	// Rescored is set if scores will differ even where the answer does not.
	Rescored bool
	// Reweighed are the attributes whose terms decide the order of hits, and are now weighed among those of others.
	Reweighed FlatAttributes
	// ReweighsAll is set if the order also depends on more attributes than can be listed, as with attrs.*.
	ReweighsAll bool

	moves      []*move     // top-level aggregations
	negated    []int       // sort keys whose values change sign
	companions []companion // parents first
	highlights []*highlighted
	aliased    []string // old names that live on as field aliases, which a pattern highlights a second time
}

// Effect is what a client will notice.
type Effect string

// The effects.
const (
	Answer   Effect = "answer"
	Response Effect = "response"
	Scoring  Effect = "scoring"
)

// Note is one thing that a client will notice.
type Note struct {
	Effect  Effect `json:"effect"`
	Path    string `json:"path"`
	Message string `json:"message"`
}

// Refusal is a part of a search that has no faithful equal in the new shape.
type Refusal struct {
	Path   string
	Pos    jsontree.Position
	Reason string
}

// Refusals is the error for a search that cannot be rewritten, in the order of its text.
type Refusals []Refusal

func (r Refusals) Error() string {
	lines := make([]string, len(r))
	for i, refusal := range r {
		lines[i] = refusal.Path + ": " + refusal.Reason
	}
	return strings.Join(lines, "\n")
}

// Search rewrites a search body, which it does not change. Its error is Refusals.
func (r *Rewriter) Search(body *jsontree.Node) (Result, error) {
	j := r.run(body)
	if len(j.refusals) > 0 {
		j.advise(body)
		slices.SortStableFunc(j.refusals, func(a, b Refusal) int {
			return cmp.Or(cmp.Compare(a.Pos.Line, b.Pos.Line), cmp.Compare(a.Pos.Column, b.Pos.Column))
		})
		return Result{}, j.refusals
	}
	j.Changed = j.Body.String() != body.String()
	slices.SortStableFunc(j.Notes, func(a, b Note) int { return cmp.Compare(a.Effect, b.Effect) })
	return j.Result, nil
}

func (r *Rewriter) run(body *jsontree.Node) *job {
	j := &job{
		Rewriter: r, elements: map[*jsontree.Node]element{}, entered: map[*jsontree.Node]sought{},
		touched: map[string]FlatAttributes{}, said: map[[2]string]bool{},
	}
	j.Body = body.Clone()
	j.followEdit()
	j.scored = usesScores(j.Body)
	j.checkOptions()
	j.addCompanions()
	outline := query.Walk(j.Body)
	j.rewriteClauses(outline.Clauses)
	j.rewriteSorts(outline.Sorts)
	j.rewriteAggregations(outline.Aggregations)
	j.rewriteHighlight()
	j.translate()
	if j.Rescored = j.rescorings > 0; j.Rescored {
		for _, at := range j.scoreLimits {
			j.refuseMinScore(at)
		}
	}
	return j
}

// Filter rewrites a query that is not scored, such as an alias's filter.
func (r *Rewriter) Filter(filter *jsontree.Node) (Result, error) {
	const section = "post_filter"
	result, err := r.Search(object("size", jsontree.NewInt(0)).Set(section, filter))
	if refusals, ok := err.(Refusals); ok { //nolint:errorlint // Search never wraps it
		for i := range refusals {
			refusals[i].Path = strings.TrimPrefix(refusals[i].Path, "post_")
		}
		return result, refusals
	}
	result.Body = result.Body.Get(section)
	return result, nil
}

// job is the rewriting of one search. It changes its own copy of the body in place.
type job struct {
	*Rewriter
	Result
	refusals Refusals
	scored   bool                       // scores decide the order of hits, or which are kept
	elements map[*jsontree.Node]element // the nested queries made so far for object arrays
	entered  map[*jsontree.Node]sought  // what the nested queries for attributes ask, by their bodies
	touched  map[string]FlatAttributes  // what each part reads, by its path
	merged   FlatAttributes             // those that the aggregations with a companion read
	standIns [][2]string                // the names of a companion and of its aggregation that reads the new shape already
	said     map[[2]string]bool         // the path and text of each note and refusal

	rescorings  int    // the clauses so far whose scores change
	scoreLimits []site // where the search or a retriever has a min_score
}

// site is where in the search a note or refusal points.
type site struct {
	path string
	pos  jsontree.Position
}

func siteOf(part *query.Part) site { return site{part.Path.String(), part.Pos} }

func (j *job) refuse(at site, format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); j.isNew(at, reason) {
		j.refusals = append(j.refusals, Refusal{at.path, at.pos, reason})
	}
}

func (j *job) note(effect Effect, at site, format string, args ...any) {
	if message := fmt.Sprintf(format, args...); j.isNew(at, message) {
		j.Notes = append(j.Notes, Note{effect, at.path, message})
	}
}

func (j *job) isNew(at site, message string) bool {
	key := [2]string{at.path, message}
	known := j.said[key]
	j.said[key] = true
	return !known
}

func usesScores(body *jsontree.Node) bool {
	sort := body.Get("sort")
	byScore := len(sort.List()) == 0 || strings.Contains(sort.String(), `"_score"`) || body.Get("track_scores").Text() == "true"
	return byScore && body.Get("size").Text() != "0" || body.Get("min_score") != nil ||
		strings.Contains(cmp.Or(body.Get("aggs"), body.Get("aggregations")).String(), `"top_hits"`)
}

func list(names []string) string { return words.List(names, 3) }

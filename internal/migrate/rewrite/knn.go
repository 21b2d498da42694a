package rewrite

import (
	"slices"
	"strconv"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/query"
)

// mostCandidates is the highest k, and number of candidates, that either engine takes.
const mostCandidates = 10_000

func wholeOr(value *jsontree.Node, fallback int) int {
	if n, err := strconv.Atoi(value.Text()); err == nil {
		return n
	}
	return fallback
}

func whole(n int) *jsontree.Node { return jsontree.NewInt(int64(n)) }

func (j *job) pageSize() int { return wholeOr(j.Body.Get("size"), 10) }

// carryOptions copies the options that both engines spell alike, and refuses any that is neither those nor read.
func (j *job) carryOptions(from, to *jsontree.Node, at site, read string) {
	for key, value := range from.All() {
		switch {
		case key == "filter" && value.Is(jsontree.Array):
			to.Set(key, object("bool", object("filter", value)))
		case key == "filter" || key == "boost" || key == "_name":
			to.Set(key, value)
		case !slices.Contains(strings.Fields(read), key):
			j.refuse(at, "a knn query of %s has no equivalent of %s; write this search for it by hand", j.Engines.To, key)
		}
	}
}

// translateKNN turns one engine's knn query into the other's. Both find k neighbours on each shard.
func (j *job) translateKNN(c *query.Clause) {
	at, field := siteOf(&c.Part), c.Fields[0]
	switch toOpenSearch := j.Engines.To.Name == engine.OpenSearch; {
	case toOpenSearch && field.Options == nil:
		*c.Node = *j.openSearchKNN(c.Body, wholeOr(c.Body.Get("num_candidates"), j.pageSize()*3/2), false, at)
	case !toOpenSearch && field.Options != nil:
		*c.Node = *j.elasticsearchKNN(field, at)
	}
}

// openSearchKNN passes the number of candidates on only if the page alone is read, since with Lucene's graphs they all match.
func (j *job) openSearchKNN(knn *jsontree.Node, defaultK int, onlyPage bool, at site) *jsontree.Node {
	k, options := max(1, wholeOr(knn.Get("k"), defaultK)), jsontree.NewObject()
	if vector := knn.Get("query_vector"); vector.Is(jsontree.Array) {
		options.Set("vector", vector)
	} else {
		j.refuse(at, "%s needs the vector as a list of numbers", j.Engines.To)
	}
	options.Set("k", whole(k))
	switch candidates := knn.Get("num_candidates"); {
	case wholeOr(candidates, 0) <= k:
	case onlyPage && j.Engines.To.Since(engine.OpenSearch, 2, 16):
		options.Set("method_parameters", object("ef_search", candidates))
		j.note(Answer, at, "the hits end at the last neighbour, but the total may count every candidate")
	default:
		j.note(Answer, at, "OpenSearch would match all of num_candidates, so it looks at only k and may miss a nearer neighbour; raise k if it does")
	}
	if knn.Get("filter") != nil && !j.Engines.To.Since(engine.OpenSearch, 2, 4) {
		j.refuse(at, "%s cannot filter while it looks for neighbours", j.Engines.To)
	}
	j.carryOptions(knn, options, at, "field query_vector k num_candidates rescore_vector")
	return object("knn", object(knn.Get("field").Text(), options))
}

func (j *job) elasticsearchKNN(field query.Field, at site) *jsontree.Node {
	const usualCandidates = 100 // OpenSearch's ef_search
	knn, k := object("field", jsontree.NewString(field.Name)), wholeOr(field.Options.Get("k"), 1)
	if vector := field.Options.Get("vector"); vector != nil {
		knn.Set("query_vector", vector)
	}
	if definition := mapping.Find(j.Mapping, field.Name); definition != nil && definition.Get("index").Text() == "false" {
		j.refuse(at, "%s cannot find neighbours in %s, which only scripts can use", j.Engines.To, field.Name)
	}
	if wholeOr(field.Options.Get("method_parameters", "ef_search"), 0) > k {
		j.note(Answer, at, "only k documents match on each shard, where OpenSearch's lucene engine matches as many as ef_search")
	}
	candidates := k // which is all that says how many match, before 8.15
	if j.Engines.To.Since(engine.Elasticsearch, 8, 15) {
		knn.Set("k", whole(k))
		candidates = min(max(k, wholeOr(field.Options.Get("method_parameters", "ef_search"), usualCandidates)), mostCandidates)
	}
	j.carryOptions(field.Options, knn.Set("num_candidates", whole(candidates)), at, "vector k method_parameters rescore")
	return object("knn", knn)
}

// dissolveKNNSection adds the section's matches to the query's, as Elasticsearch does.
func (j *job) dissolveKNNSection() {
	sections := j.Body.Get("knn").List()
	if len(sections) == 0 || j.Engines.To.Name != engine.OpenSearch {
		return
	}
	at, clauses, k := site{"knn", sections[0].Pos}, j.Body.Get("query").List(), 0
	onlyPage := len(clauses)+len(sections) == 1 &&
		!slices.ContainsFunc(strings.Fields("aggs aggregations sort post_filter collapse rescore"), func(key string) bool { return j.Body.Get(key) != nil })
	for _, section := range sections {
		clause := j.openSearchKNN(section, j.pageSize(), onlyPage, at)
		for path := mapping.Parent(section.Get("field").Text()); path != ""; path = mapping.Parent(path) {
			if mapping.Find(j.Mapping, path).Get("type").Text() == "nested" {
				clause = object("nested", object("path", jsontree.NewString(path)).Set("score_mode", jsontree.NewString("max")).Set("query", clause))
			}
		}
		clauses, k = append(clauses, clause), wholeOr(section.Get("k"), j.pageSize())
	}
	if j.Body.Delete("knn"); len(clauses) > 1 {
		j.Body.Set("query", object("bool", object("should", jsontree.NewArray(clauses...))))
	} else {
		j.Body.Set("query", clauses[0])
	}
	if left := max(0, k-wholeOr(j.Body.Get("from"), 0)); len(clauses) == 1 && left < j.pageSize() { // the page must still end at the last neighbour
		j.Body.Set("size", whole(left))
	}
	if j.Shards > 1 {
		j.note(Answer, at, "OpenSearch finds k neighbours on each shard, and not among all, so more documents match; totals, aggregations and sorts follow that")
	}
}

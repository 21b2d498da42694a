package workload

import (
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/query"
)

// scoredDocs is what Elasticsearch turns a k-NN search into before the query phase: the shard's own
// nearest documents. Clients cannot send it.
const scoredDocs = "knn_score_doc"

// restoreKNN gives a shard's copy of a k-NN search the form that the client sent, which is the same on
// every shard. Its k, candidates and filter are not logged, and stay lost.
func restoreKNN(text string) string {
	body, err := jsontree.Parse([]byte(text))
	if err != nil {
		return text
	}
	for _, clause := range query.Walk(body).Clauses {
		if clause.Type == scoredDocs && clause.Body.Is(jsontree.Object) {
			clause.Body.Delete("values")
		}
	}
	searches := jsontree.NewArray()
	others := slices.DeleteFunc(queriesOf(body), func(q *jsontree.Node) bool {
		found := q.Get(scoredDocs)
		if found == nil && q.Get("nested", "query", scoredDocs) != nil {
			found = q.Get("nested", "query", scoredDocs)
		}
		if found != nil {
			searches.Items = append(searches.Items, knnOf(found))
		}
		return found != nil
	})
	if searches.Len() == 0 {
		return body.String()
	}
	body.Delete("query")
	body.Delete("sub_searches")
	if len(others) == 1 {
		body.Set("query", others[0])
	} else if len(others) > 1 {
		body.Ensure("query").Ensure("bool").Set("should", jsontree.NewArray(others...))
	}
	return body.Set("knn", searches).String()
}

// queriesOf lists the queries whose hits are combined. Before 8.9 they were the clauses of one bool.
func queriesOf(body *jsontree.Node) (queries []*jsontree.Node) {
	for _, search := range body.Get("sub_searches").List() {
		queries = append(queries, search.Get("query"))
	}
	combined := body.Get("query", "bool")
	if should := combined.Get("should"); should != nil && combined.Get("must").Len()+combined.Get("filter").Len()+combined.Get("must_not").Len() == 0 {
		return append(queries, should.List()...)
	}
	return append(queries, body.Get("query").List()...)
}

func knnOf(scored *jsontree.Node) *jsontree.Node {
	knn := jsontree.NewObject()
	if field := scored.Get("field"); field != nil { // older releases log neither
		knn.Set("field", field).Set("query_vector", scored.Get("query"))
	}
	return knn
}

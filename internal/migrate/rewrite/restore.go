package rewrite

import "esctl/internal/jsontree"

// Restore puts the aggregations, highlights and sort values in a response to the rewritten search back where the
// original search had them. It changes response. What only the new shape could count is removed.
func (r Result) Restore(response *jsontree.Node) {
	restore(response.Get("aggregations"), r.moves)
	for _, c := range r.companions {
		c.merge(response.Get("aggregations"))
	}
	for _, hit := range response.Get("hits", "hits").List() {
		for _, h := range r.highlights {
			h.restore(hit)
		}
		for _, name := range r.aliased {
			hit.Get("highlight").Delete(name)
		}
		values := hit.Get("sort").List()
		for _, position := range r.negated {
			if position < len(values) {
				flipSign(values[position])
			}
		}
	}
}

// restore handles the results in one bucket.
func restore(bucket *jsontree.Node, moves []*move) {
	for _, m := range moves {
		result := bucket.Get(m.name).Get(m.down...)
		if result == nil {
			continue
		}
		bucket.Set(m.name, result)
		if m.recounted {
			result.Delete("sum_other_doc_count")
		}
		for _, inner := range buckets(result) {
			if document := inner.Get(documentName); m.back && document != nil {
				inner.Delete(documentName)
				for name, value := range document.All() {
					inner.Set(name, value) // doc_count among them
				}
			}
			restore(inner, m.children)
		}
	}
}

// buckets lists the buckets of an aggregation's result. A result without a list of them is its own only bucket.
func buckets(result *jsontree.Node) []*jsontree.Node {
	held := result.Get("buckets")
	if held == nil || result.Get("doc_count") != nil {
		return []*jsontree.Node{result}
	}
	all := held.Items
	for _, keyed := range held.All() {
		all = append(all, keyed)
	}
	return all
}

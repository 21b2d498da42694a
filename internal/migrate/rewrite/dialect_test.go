package rewrite

import (
	"strings"
	"testing"

	"esctl/internal/translate"
)

func TestSearchesForAnotherEngine(t *testing.T) {
	const (
		toOpenSearch, toElasticsearch, upgrade = "elasticsearch:8.19 opensearch:2.19", "opensearch:2.19 elasticsearch:8.19", "elasticsearch:7.17 elasticsearch:8.19"
		section                                = `"knn": {"field": "v", "query_vector": [1], "k": 3, "num_candidates": 50}`
		clause                                 = `{"knn": {"v": {"vector": [1], "k": 3, "method_parameters": {"ef_search": 50}}}}`
		onlyK                                  = `{"knn": {"v": {"vector": [1], "k": 3}}}`
	)
	for _, c := range []struct{ engines, search, want string }{
		{toOpenSearch, section, `"query": ` + clause + `, "size": 3`},
		{toOpenSearch, section + `, "query": {"match_all": {}}`, `"query": {"bool": {"should": [{"match_all": {}}, ` + onlyK + `]}}`},
		{toOpenSearch, `"size": 2, "knn": {"field": "parts.v", "query_vector": [1], "boost": 2, "filter": [{"term": {"a": 1}}]}`,
			`"size": 2, "query": {"nested": {"path": "parts", "score_mode": "max", "query": {"knn": {"parts.v": {"vector": [1], "k": 2, "boost": 2, "filter": {"bool": {"filter": [{"term": {"a": 1}}]}}}}}}}`},
		{toOpenSearch, `"query": {` + section + `}`, `"query": ` + onlyK},
		{toElasticsearch, `"query": ` + clause, `"query": {` + section + `}`},
		{toOpenSearch, `"query": {"term": {"labels.a": "x"}}`, `"query": {"term": {"labels.a": "x"}}`},
		{toElasticsearch, `"query": {"range": {"tags.a": {"gt": 1, "lt": 3}}}`, `"query": {"range": {"tags.a": {"gt": 1, "lt": 3}}}`},
		{toElasticsearch, `"query": {"wildcard": {"tags": "x*"}}`, `"query": {"wildcard": {"tags": "x*"}}`},
		{upgrade, `"aggs": {"a": {"date_histogram": {"field": "t", "interval": "1M", "order": {"_time": "desc"}}}, "b": {"date_histogram": {"field": "t", "interval": "2d"}}}`,
			`"aggs": {"a": {"date_histogram": {"field": "t", "calendar_interval": "1M", "order": {"_key": "desc"}}}, "b": {"date_histogram": {"field": "t", "fixed_interval": "2d"}}}`},
		{upgrade, `"sort": {"parts.n": {"nested_path": "parts", "nested_filter": {"match_all": {}}}}`, `"sort": {"parts.n": {"nested": {"path": "parts", "filter": {"match_all": {}}}}}`},

		{toOpenSearch, `"knn": {"field": "v", "query_vector": [1], "similarity": 0.5}`, "no equivalent of similarity"},
		{toOpenSearch, `"retriever": {"standard": {}}`, "has no retriever"},
		{toOpenSearch, `"aggs": {"a": {"terms": {"field": "labels.a"}}}`, "labels is a flat_object"},
		{toOpenSearch, `"aggs": {"a": {"top_metrics": {}}}`, "has no top_metrics aggregation"},
		{toOpenSearch, `"query": {"term": {"day": "Monday"}}`, "no translation for day"},
		{toOpenSearch, `"query": {"script_score": {"script": {"source": "cosineSimilarity(params.q, 'v')"}}}`, "uses cosineSimilarity"},
		{toElasticsearch, `"query": {"knn": {"v": {"vector": [1], "max_distance": 2}}}`, "no equivalent of max_distance"},
		{toElasticsearch, `"query": {"wildcard": {"tags.a": "x*"}}`, "do not take a wildcard query"},
		{toElasticsearch, `"query": {"range": {"tags.a": {"from": "a", "to": null}}}`, "do not take a range with one bound"},
		{toElasticsearch, `"query": {"hybrid": {"queries": []}}`, "has no hybrid query"},
		{"opensearch:2.19 elasticsearch:8.6", `"query": ` + clause, "has no knn query"},
		{upgrade, `"query": {"match": {"a": {"query": "x", "cutoff_frequency": 0.1}}}`, "no cutoff_frequency"},
		{upgrade, `"sort": ["_id"]`, "does not sort on _id"},
	} {
		var engines translate.Between
		from, to, _ := strings.Cut(c.engines, " ")
		if engines.From.UnmarshalText([]byte(from)) != nil || engines.To.UnmarshalText([]byte(to)) != nil {
			t.Fatal(c.engines)
		}
		result, err := New(Migration{
			Engines: engines, Unsearchable: []string{"day"}, Shards: 2, Aliases: []string{"shop"},
			Mapping: parse(t, `{"properties": {"labels": {"type": "flat_object"}, "tags": {"type": "flattened"}, "parts": {"type": "nested"}}}`),
		}).Search(parse(t, "{"+c.search+"}"))
		if refused := c.want[0] != '"'; refused && (err == nil || !strings.Contains(err.Error(), c.want)) ||
			!refused && (err != nil || result.Body.Canonical() != parse(t, "{"+c.want+"}").Canonical()) {
			t.Errorf("%s: {%s}\n got %s, %v\nwant %s", c.engines, c.search, result.Body, err, c.want)
		}
	}
}

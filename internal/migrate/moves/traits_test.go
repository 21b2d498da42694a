package moves

import (
	"fmt"
	"math"
	"strings"

	"esctl/internal/dev/testserver"
)

// trait is a field, its value in the nth document, and searches that must give the same hits and scores on both sides.
type trait struct {
	name, definition string
	value            func(n int) string
	searches         []string
	stops            string // the difference that must be accepted, if any
}

func cycling(values ...string) func(int) string {
	return func(n int) string { return values[n%len(values)] }
}

// direction is a vector of length 1. Those of the first 40 documents are ever further from the first.
func direction(n int) string {
	angle := float64(n) / 30
	return fmt.Sprintf("[%.7f, %.7f, 0, 0]", math.Cos(angle), math.Sin(angle))
}

func asking(clause string) string { return `{"size": 50, "query": ` + clause + `}` }

func isElasticsearch(r testserver.Release, since string) bool {
	return r.Is(testserver.Elasticsearch, since)
}

func (m move) findsNeighbours(s testserver.Server) bool {
	return isElasticsearch(s.Release(m.T), "8.15") || s.Has(m.T, "opensearch-knn")
}

// traits are those that the source has, and that the test servers' modules allow on both sides.
func (m move) traits() (settings string, traits []trait) {
	from, to := m.from.Release(m.T), m.to.Release(m.T)
	words := cycling(`"red shoes"`, `"red red boots of leather"`, `"blue shoes and blue laces"`)
	span := trait{name: "span", definition: `{"type": "date_range", "format": "yyyy"}`, value: cycling(`{"gte": "2020", "lt": "2024"}`)}
	if isElasticsearch(from, "8.16") != isElasticsearch(to, "8.16") {
		span.stops = "translate:field:span"
	}
	traits = []trait{
		{name: "title", definition: `{"type": "text", "index_prefixes": {}, "fields": {"raw": {"type": "keyword", "ignore_above": 20}}}`, value: words,
			searches: []string{asking(`{"match": {"title": "red shoes"}}`), asking(`{"term": {"title.raw": "red shoes"}}`)}},
		{name: "tuned", definition: `{"type": "text", "similarity": "flat"}`, value: words, searches: []string{asking(`{"match": {"tuned": "red"}}`)}},
		{name: "n", definition: `{"type": "integer", "ignore_malformed": true}`, value: func(n int) string { return fmt.Sprint(n) },
			searches: []string{`{"query": {"range": {"n": {"gte": 30}}}, "aggs": {"a": {"sum": {"field": "n"}}}}`}},
		{name: "at", definition: `{"type": "geo_point"}`, value: cycling(`"1,1"`, `"50,50"`), searches: []string{asking(`{"geo_distance": {"distance": "500km", "at": "0,0"}}`)}},
		span,
		{name: "address", definition: `{"type": "ip"}`, value: cycling(`"10.0.0.1"`, `"::1"`)},
		{name: "suggest", definition: `{"type": "completion"}`, value: words},
		{name: "parts", definition: `{"type": "nested", "properties": {"n": {"type": "long"}}}`, value: cycling(`[{"n": 1}, {"n": 2}]`, `{"n": 3}`),
			searches: []string{asking(`{"nested": {"path": "parts", "query": {"term": {"parts.n": 2}}}}`)}},
	}
	settings = `"number_of_shards": 1, "number_of_replicas": 0, "similarity.flat": {"type": "BM25", "b": 0.2}, "routing.allocation.exclude.rack": "r1"`
	if !isElasticsearch(from, "8") {
		traits = append(traits, trait{name: "day", definition: `{"type": "date", "format": "strictDate"}`, value: cycling(`"2024-01-05"`, `"2024-03-09"`),
			searches: []string{`{"size": 0, "aggs": {"a": {"date_histogram": {"field": "day", "interval": "month"}}}}`}})
		boosted := trait{name: "boosted", definition: `{"type": "keyword", "boost": 2}`, value: words}
		if isElasticsearch(to, "8") {
			boosted.stops = "translate:field:boosted:boost"
		}
		traits = append(traits, boosted)
	}
	if m.from.Has(m.T, "analysis-common") && m.to.Has(m.T, "analysis-common") && !from.AtLeast("3") {
		settings += `, "analysis": {"tokenizer": {"starts": {"type": "edgeNGram"}}, "analyzer": {"starts": {"tokenizer": "starts"}}}`
		traits = append(traits, trait{name: "start", definition: `{"type": "text", "analyzer": "starts"}`, value: words, searches: []string{asking(`{"match": {"start": "re"}}`)}})
	}
	if flat := m.flatType(m.from); flat != "" && m.flatType(m.to) != "" {
		labels := trait{name: "labels", definition: `{"type": "` + flat + `"}`, value: cycling(`{"size": "s", "fit": {"cut": "slim"}}`, `{"size": "m"}`),
			searches: []string{asking(`{"constant_score": {"filter": {"term": {"labels.fit.cut": "slim"}}}}`)}}
		if flat != m.flatType(m.to) {
			labels.stops = "translate:field:labels"
		}
		traits = append(traits, labels)
	}
	if !m.findsNeighbours(m.from) || !m.findsNeighbours(m.to) {
		return settings, traits
	}
	if from.Engine == testserver.OpenSearch {
		settings += `, "knn": true`
	}
	return settings, append(traits, vectorTraits(from)...)
}

func (m move) flatType(s testserver.Server) string {
	switch release := s.Release(m.T); {
	case isElasticsearch(release, "7.17"):
		return "flattened"
	case release.Is(testserver.OpenSearch, "2.7"):
		return "flat_object"
	}
	return ""
}

func vectorField(on testserver.Release, measure string) string {
	if on.Engine == testserver.Elasticsearch {
		return `{"type": "dense_vector", "dims": 4, "similarity": "` + measure + `", "index_options": {"type": "hnsw", "m": 24}}`
	}
	return `{"type": "knn_vector", "dimension": 4, "method": {"name": "hnsw", "engine": "lucene", "space_type": "` + measure + `", "parameters": {"m": 24}}}`
}

func vectorTraits(on testserver.Release) (traits []trait) {
	measures := []string{"l2", "cosinesimil", "innerproduct"}
	searches := []string{`{"query": {"knn": {"F": {"vector": [1, 0, 0, 0], "k": 5, "filter": {"range": {"n": {"gte": 7}}}}}}}`}
	if on.Engine == testserver.Elasticsearch {
		measures = []string{"l2_norm", "cosine", "dot_product", "max_inner_product"}
		const knn = `"knn": {"field": "F", "query_vector": [1, 0, 0, 0], "k": 5, "num_candidates": 500, "filter": [{"range": {"n": {"gte": 7}}}]}`
		searches = []string{`{"track_total_hits": false, ` + knn + `}`, `{"query": {` + knn + `}}`, `{"size": 50, "query": {"range": {"n": {"lt": 9}}}, ` + knn + `}`}
	}
	for i, measure := range measures {
		t := trait{name: measure, definition: vectorField(on, measure), value: direction}
		for _, search := range searches[:max(1, len(searches)-2*i)] {
			t.searches = append(t.searches, strings.ReplaceAll(search, `"F"`, `"`+measure+`"`))
		}
		traits = append(traits, t)
	}
	return traits
}

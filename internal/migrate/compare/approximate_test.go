package compare

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"esctl/internal/cluster"
	"esctl/internal/dev/testserver"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/plan"
	"esctl/internal/reshape"
)

// vectorShop has the same products in four shards and, with nested attributes, in one.
type vectorShop struct {
	shop
	elasticsearch bool
}

const queryVector = "[0.5,0.5,0.5,0.5]"

func newVectorShop(t *testing.T, targetSimilarity int) vectorShop {
	server, d := testserver.Shared(t), newDice(3)
	s := vectorShop{shop: shop{server: server}, elasticsearch: server.Release(t).Engine == testserver.Elasticsearch}
	vector, settings := `{"type":"dense_vector","dims":4,"similarity":%q}`, ""
	similarities := []string{"l2_norm", "max_inner_product"}
	if s.elasticsearch {
		server.NeedsEngine(t, testserver.Elasticsearch, "8.15")
	} else {
		server.Needs(t, "opensearch-knn")
		vector, settings = `{"type":"knn_vector","dimension":4,"method":{"name":"hnsw","engine":"lucene","space_type":%q}}`, `,"knn":true`
		similarities = []string{"l2", "innerproduct"}
	}
	prefix := server.Prefix(t)
	mapping := func(similarity int) map[string]*jsontree.Node {
		return map[string]*jsontree.Node{prefix + "-old": parse(t, fmt.Sprintf(`{"properties":{"v":%[1]s,"parts":{"type":"nested","properties":{"v":%[1]s}},
			"price":{"type":"long"},"attrs":{"properties":{"color":{"type":"keyword"}}}}}`, fmt.Sprintf(vector, similarities[similarity])))}
	}
	old := mapping(0)[prefix+"-old"]
	p := &plan.Plan{Source: prefix + "-old", Alias: prefix, Target: plan.Target{Index: prefix + "-new"}}
	p.Shape = reshape.Spec{Nest: []reshape.Nest{reshape.NewNest("attrs", []*jsontree.Node{old})}}
	p.Fields = plan.RecordFields(p.Shape, mapping(0))
	var err error
	if p.Target.Mappings, err = p.Shape.Mapping(mapping(targetSimilarity)); err != nil {
		t.Fatal(err)
	}
	const index = `{"settings":{"number_of_shards":%d,"number_of_replicas":0%s},"mappings":%s}`
	server.Must(t, "PUT", "/"+p.Source, fmt.Sprintf(index, 4, settings, old))
	server.Must(t, "PUT", "/"+p.Target.Index, fmt.Sprintf(index, 1, settings, p.Target.Mappings))
	var bulk strings.Builder
	point := func() string { return d.several(4, 4, func() string { return fmt.Sprintf("%.3f", d.Float64()) }) }
	for id := range 400 {
		product := fmt.Sprintf(`{"v":[%s],"parts":[{"v":[%s]},{"v":[%s]}],"price":%d,"attrs":{"color":%s}}`, point(), point(), point(), id, d.pick(colours...))
		const action = `{"index":{"_index":%q,"_id":"%d"}}` + "\n%s\n"
		fmt.Fprintf(&bulk, action+action, p.Source, id, product, p.Target.Index, id, p.Shape.Converter(old).Append(nil, product))
	}
	server.Must(t, "POST", "/_bulk?refresh", bulk.String())
	client, err := cluster.Connect(t.Context(), cluster.Config{URL: server.URL})
	if err == nil {
		s.Comparer, _, err = Open(t.Context(), cluster.Alone(client), p)
		s.MinOverlap = 0 // a smaller k for the whole index does change a first page
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// options are those of a knn query, section or retriever.
func (s vectorShop) options(field string, k int, more string) string {
	if s.elasticsearch {
		return fmt.Sprintf(`{"field":%q,"query_vector":%s,"k":%d,"num_candidates":%[3]d%s}`, field, queryVector, k, more)
	}
	return fmt.Sprintf(`{%q:{"vector":%s,"k":%d%s}}`, field, queryVector, k, more)
}

func (s vectorShop) knn(k int, more string) string { return `{"knn":` + s.options("v", k, more) + `}` }

func (s vectorShop) expect(t *testing.T, search string, want Outcome, says string) {
	t.Helper()
	result := s.compare(t, search)
	if result.Outcome != want || !strings.Contains(strings.Join(slices.Concat(result.Differences, result.Remarks), "\n"), says) {
		t.Errorf("%s\nwant %s and %q, got %+v", search, want, says, result)
	}
}

const (
	colourFacet = `"aggs":{"c":{"terms":{"field":"attrs.color"},"aggs":{"p":{"sum":{"field":"price"}}}}}`
	onlyRed     = `{"term":{"attrs.color":"red"}}`
)

func TestPicksThatDependOnShardsAreNoDifference(t *testing.T) {
	s := newVectorShop(t, 0)
	for _, search := range []string{
		`{"query":` + s.knn(10, "") + `,` + colourFacet + `}`,
		`{"size":5,"query":` + s.knn(5, `,"filter":{"range":{"price":{"gte":200}}}`) + `,"sort":"price"}`,
		`{"query":{"bool":{"must":` + s.knn(20, "") + `,"should":` + onlyRed + `}},"post_filter":{"range":{"price":{"lt":200}}}}`,
		`{"query":{"nested":{"path":"parts","query":{"knn":` + s.options("parts.v", 10, "") + `}}},` + colourFacet + `}`,
	} {
		s.expect(t, search, Approximate, "k counts on each shard")
	}
	s.expect(t, `{"query":`+s.knn(10, `,"filter":`+onlyRed)+`}`, Approximate, "nearest neighbours in v")
	s.expect(t, `{"size":0,"aggs":{"s":{"sampler":{"shard_size":20},`+colourFacet+`}}}`, Approximate, "its own sample")
	s.expect(t, `{"size":12,"query":`+s.knn(5, "")+`}`, Different, "raise k to 12")
	if !s.elasticsearch {
		return
	}
	// These find k among all shards, so their answers may well be the same.
	for _, search := range []string{
		`{"knn":` + s.options("v", 30, `,"filter":`+onlyRed) + `,"query":{"range":{"price":{"lt":5}}},` + colourFacet + `}`,
		`{"knn":[` + s.options("v", 30, "") + `,` + s.options("parts.v", 30, "") + `],` + colourFacet + `}`,
		`{"retriever":` + s.knn(30, "") + `,` + colourFacet + `}`,
	} {
		sampled := strings.Replace(search, `"aggs":{`, `"aggs":{"s":{"sampler":{"shard_size":1},"aggs":{"p":{"sum":{"field":"price"}}}},`, 1) // which surely differs
		if result := s.compare(t, search); !result.Outcome.Agrees() {
			t.Errorf("%s: %+v", search, result)
		}
		s.expect(t, sampled, Approximate, "nearest neighbours in v")
	}
	s.expect(t, `{"size":0,"aggs":{"s":{"random_sampler":{"probability":0.3},"aggs":{"p":{"sum":{"field":"price"}}}}}}`, Approximate, "its own sample")
	s.expect(t, `{"size":0,"aggs":{"s":{"random_sampler":{"probability":0.3},`+colourFacet+`}}}`, Refused, "")
}

func TestDamageIsFoundBehindAVectorSearch(t *testing.T) {
	s := newVectorShop(t, 0)
	search := `{"query":` + s.knn(10, "") + `,` + colourFacet + `}`
	nearest := s.server.Must(t, "POST", "/"+s.Target+"/_search", `{"query":`+s.knn(10, "")+`}`).Get("hits.hits.0")
	id, source := nearest.Get("_id").Str, nearest.Get("_source")
	damage := func(old, replacement string) {
		s.server.Must(t, "PUT", "/"+s.Target+"/_doc/"+id+"?refresh", strings.Replace(source.Raw, old, replacement, 1))
	}
	damage(source.Get("attrs.entries.0.value_keyword").Raw, `"mauve"`)
	s.expect(t, search, Different, "c: bucket")
	damage(`"v":`+source.Get("v").Raw+",", "")
	s.expect(t, search, Different, "the target has no vector in v for "+id)

	newVectorShop(t, 1).expect(t, search, Different, "neighbours in v: ")
}

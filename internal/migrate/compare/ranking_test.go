package compare

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/migrate/plan"
	"esctl/internal/searchfile"
)

var experiments = flag.Bool("ranking", false, "measure more shapes and sources in TestRanking, on a larger catalogue")

// rankedSearches asks for the top 20 by relevance in each of six ways.
func rankedSearches(each int) (all []string) {
	d := newDice(3)
	for _, query := range []string{
		`{"match":{"attrs.description":%q}}`,
		`{"multi_match":{"query":%q,"fields":["title^2","attrs.description","attrs.features"]}}`,
		`{"multi_match":{"query":%q,"type":"most_fields","fields":["title","attrs.features","attrs.finish"]}}`,
		`{"multi_match":{"query":%q,"type":"cross_fields","fields":["title","attrs.description"]}}`,
		`{"simple_query_string":{"query":%q,"fields":["title^2","attrs.description","attrs.care"]}}`,
		`{"bool":{"must":{"match":{"title":%q}},"should":[{"term":{"attrs.color":"red"}},{"term":{"attrs.material":"oak"}}]}}`,
	} {
		for range each {
			all = append(all, `{"size":20,"_source":false,"query":`+fmt.Sprintf(query, d.pick(lexicon...)+" "+d.pick(lexicon...))+"}")
		}
	}
	return all
}

// ranking is the overlap of a set of searches, in percent.
type ranking struct{ mean, least, failing int }

// measure takes each rewritten search through change, as another rewriter might have written it.
func (s shop) measure(t *testing.T, searches []string, pooled bool, change *strings.Replacer) (r ranking) {
	t.Helper()
	r.least = 100
	for _, search := range searches {
		rewritten, err := s.Rewriter.Search(parse(t, search))
		if err != nil {
			t.Fatal(err)
		}
		rewritten.Body = parse(t, change.Replace(rewritten.Body.String()))
		trial := s.newTrial(searchfile.Search{Body: parse(t, search)}, rewritten)
		trial.pooled = pooled
		overlap, err := trial.overlap(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if r.mean, r.least = r.mean+overlap.Percent, min(r.least, overlap.Percent); overlap.Percent < DefaultMinOverlap {
			r.failing++
		}
	}
	r.mean /= len(searches)
	return r
}

// TestRanking measures how much of the first page each shape keeps. Run it with -v -ranking for all the figures.
func TestRanking(t *testing.T) {
	source, searches, asIs := catalogueLayout{products: 800, indices: 1, shards: 1}, rankedSearches(3), strings.NewReplacer()
	if *experiments {
		source.products, searches = 4000, rankedSearches(10)
	}
	report := func(name string, r ranking) ranking {
		t.Logf("%-62s mean %3d%%, least %3d%%, %2d of %d under %d%%", name, r.mean, r.least, r.failing, len(searches), DefaultMinOverlap)
		return r
	}
	c, informed := source.create(t), plan.Request{SearchFiles: saved(t, searches)}
	entries := c.migrate(t, plan.Request{NoAutoFlat: true}, nil)
	shared := report("entries alone", entries.measure(t, searches, false, asIs))
	guessed := report("the default without -q: prose kept flat", c.migrate(t, plan.Request{}, nil).measure(t, searches, false, asIs))
	exact := report("the default with -q: what the searches rank by kept flat", c.migrate(t, informed, nil).measure(t, searches, false, asIs))
	if exact.least != 100 || guessed.mean <= shared.mean {
		t.Error("flat copies do not keep the ranking")
	}
	if !*experiments {
		return
	}
	report("entries, and the name clause scores", entries.measure(t, searches, false, strings.NewReplacer(`"filter":[{"term"`, `"must":[{"term"`, `}}],"must":[`, `}},`)))
	report("entries, with score_mode sum", entries.measure(t, searches, false, strings.NewReplacer(`"score_mode":"max"`, `"score_mode":"sum"`)))
	report("entries without norms", c.migrate(t, plan.Request{NoAutoFlat: true}, func(p *plan.Plan) {
		for slot := range mapping.Leaves(mapping.Find(p.Target.Mappings, "attrs")) {
			if slot.Type() == "text" {
				slot.Definition.Set("norms", jsontree.NewBool(false))
			}
		}
	}).measure(t, searches, false, asIs))
	source.ownSlots = true
	report("entries, with a slot for each text attribute", source.create(t).migrate(t, plan.Request{NoAutoFlat: true}, nil).measure(t, searches, false, asIs))
	for _, source := range []catalogueLayout{{products: 4000, indices: 1, shards: 4}, {products: 4000, indices: 8, shards: 1}} {
		c := source.create(t)
		for name, request := range map[string]plan.Request{"entries alone": {NoAutoFlat: true}, "flat with -q": informed} {
			s, from := c.migrate(t, request, nil), fmt.Sprintf("from %d × %d shards, %s", source.indices, source.shards, name)
			report(from, s.measure(t, searches, false, asIs))
			report(from+", statistics pooled", s.measure(t, searches, true, asIs))
		}
	}
}

// TestOnlyTermStatisticsChangeScores gives each attribute its own, to show that boosts, tie breakers and operators are kept.
func TestOnlyTermStatisticsChangeScores(t *testing.T) {
	s := catalogueLayout{products: 200, indices: 1, shards: 1, ownSlots: true}.create(t).migrate(t, plan.Request{NoAutoFlat: true}, nil)
	const fields = `"fields":["title^2","attrs.description","attrs.care^1.5"]`
	for _, query := range []string{
		`{"multi_match":{"query":"oak wool",` + fields + `,"tie_breaker":0.3,"boost":2}}`,
		`{"multi_match":{"query":"oak wool","fields":["attrs.*e","attrs.f*s","attrs.desc*"],"type":"most_fields"}}`,
		`{"query_string":{"query":"(oak OR wool^3)^2 AND NOT pine chai* \"oak wool\"~2 attrs.width:>100 _exists_:attrs.color",` + fields + `}}`,
		`{"query_string":{"query":"oak AND & AND walnit~1",` + fields + `,"type":"most_fields","boost":3}}`,
		`{"simple_query_string":{"query":"oak + (wool | cha*) -pine \"oak wool\"",` + fields + `}}`,
		`{"function_score":{"query":{"match":{"attrs.care":"oak wool"}},"boost":2,"boost_mode":"sum","gauss":{"attrs.width":{"origin":90,"scale":30}}}}`,
	} {
		search := searchfile.Search{Body: parse(t, `{"size":200,"query":`+query+`}`)}
		rewritten, err := s.Rewriter.Search(search.Body)
		if err != nil {
			t.Fatal(err)
		}
		strict := s.newTrial(search, rewritten)
		strict.byRelevance = false
		if err := strict.run(t.Context()); err != nil || len(strict.differences) > 0 || strict.source.side().Total == 0 {
			t.Errorf("%s: %v %v", query, strict.differences, err)
		}
	}
}

func TestOverlap(t *testing.T) {
	const byAttributes = `{"size":20,"query":{"multi_match":{"query":"oak bed wipe","fields":["attrs.description","attrs.finish"]}}}`
	const byTitle = `{"size":20,"query":{"match":{"title":"chair bed"}}}`
	expect := func(s shop, search string, want Outcome, says string) Overlap {
		t.Helper()
		result := s.compare(t, search)
		if result.Outcome != want || result.Overlap == nil || !strings.Contains(fmt.Sprint(result.Differences, result.Remarks), says) {
			t.Fatalf("%s: want %s and %q, got %+v with %+v", search, want, says, result, result.Overlap)
		}
		return *result.Overlap
	}

	s := catalogueLayout{products: 400, indices: 1, shards: 8}.create(t).migrate(t, plan.Request{NoAutoFlat: true}, nil)
	seen := expect(s, byAttributes, Different, "migrate plan --keep-flat attrs.description --keep-flat attrs.finish")
	if later := expect(s, strings.Replace(byAttributes, "{", `{"from":40,`, 1), Different, "first page"); later != seen {
		t.Errorf("the first page keeps %+v, but %+v if the search asks for a later one", seen, later)
	}
	if tied := expect(s, `{"size":20,"query":{"range":{"attrs.width":{"gt":50}}}}`, Same, ""); tied.Percent != 100 || tied.Tied == 0 {
		t.Errorf("equal scores: %+v", tied)
	}
	s.MinOverlap = 95
	expect(s, byTitle, Different, "the cause is the change of shards")
	expect(s, `{"size":20,"query":{"multi_match":{"query":"oak bed wipe"}}}`, Different, "list the fields that matter")
	s.MinOverlap = seen.Percent
	expect(s, byAttributes, Reranked, "")
}

func TestATargetThatScoresNothingIsNoTie(t *testing.T) {
	s := catalogueLayout{products: 200, indices: 1, shards: 1}.create(t).migrate(t, plan.Request{NoAutoFlat: true}, nil)
	search := `{"size":10,"query":{"match":{"attrs.description":"oak wool"}}}`
	if flattened := s.measure(t, []string{search}, false, strings.NewReplacer(`"max"`, `"none"`)); flattened.failing != 1 {
		t.Errorf("%+v", flattened)
	}
}

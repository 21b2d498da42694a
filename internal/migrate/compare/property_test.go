package compare

import (
	"errors"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/testserver"
	"esctl/internal/engine"
	"esctl/internal/migrate/rewrite"
	"esctl/internal/migrate/searches"
	"esctl/internal/searchfile"
)

var firstSeed = flag.Uint64("seed", 1, "seed of the first generated catalogue")

var oldLowerBound = regexp.MustCompile(`"from":("[^"]*"|[^",{]*),"to":null,"include_lower":false`)

// TestGeneratedSearchesGiveEqualAnswers keeps the old meaning of conditions on offers, since the new one
// differs on purpose. TestConditionsApplyToTheSameElement covers that.
func TestGeneratedSearchesGiveEqualAnswers(t *testing.T) {
	const each = 420
	layouts := []layout{{}, {version1: true}, {atRoot: true, flat: []string{"attr_name"}}, {flat: []string{"attrs.color", "attrs.story", "attrs.dim"}}}
	testserver.Shared(t)
	var seen census
	t.Run("catalogue", func(t *testing.T) {
		for i, l := range layouts {
			seed := *firstSeed + uint64(i)
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				s, d := l.newShop(t, seed, 25), newDice(seed)
				s.Rewriter = s.Rewriter.AnyElement()
				modules := s.server.Modules(t)
				absent := func(module string) bool { return !slices.Contains(modules, module) }
				for n := 0; n < each; {
					search := l.spell(d.search())
					if s.From.Info.Engine.Since(engine.Elasticsearch, 9, 0) { // which dropped this spelling
						search = oldLowerBound.ReplaceAllString(search, `"gt":$1`)
					}
					if !slices.ContainsFunc(s.modulesFor(t, search), absent) && seen.check(t, s, search) {
						n++
					}
				}
			})
		}
	})
	t.Logf("%d rewritten searches: %d have matches, %d are ranked differently; the source could not answer %d more, and %d were refused",
		seen.compared.Load(), seen.matching.Load(), seen.reranked.Load(), seen.unanswered.Load(), seen.refused.Load())
	for i, feature := range features {
		if n := seen.features[i].Load(); n < 25 {
			t.Errorf("only %d searches with %s were compared", n, feature)
		}
	}
	if seen.matching.Load() < seen.compared.Load()*2/3 {
		t.Error("too few of the searches match anything")
	}
}

// features are parts of searches that must be compared often, and so cannot be refused unnoticed.
var features = [...]string{
	`"query_string"`, `"simple_query_string"`, `"cross_fields"`, `"highlight"`, `"composite"`, `"missing":"none"`, `"min_doc_count":0`, `"gauss"`, "field_value_factor",
}

// withoutEqual matches the refusals of generated searches that have no equal on nested objects.
var withoutEqual = regexp.MustCompile(`cannot tell wh|counts each term|cannot be combined with these functions|cannot be put together from two`)

type census struct {
	compared, matching, reranked, unanswered, refused atomic.Int64
	features                                          [len(features)]atomic.Int64
}

// check compares one search, and reports whether it counts: it must need rewriting and have an old answer.
func (c *census) check(t *testing.T, s shop, body string) bool {
	rewritten, err := s.Rewriter.Search(parse(t, body))
	if err == nil && !rewritten.Changed {
		return false
	}
	if refusals, _ := errors.AsType[rewrite.Refusals](err); err != nil &&
		!slices.ContainsFunc(refusals, func(r rewrite.Refusal) bool { return !withoutEqual.MatchString(r.Reason) }) {
		c.refused.Add(1)
		return false
	}
	result := s.compare(t, body)
	if strings.HasPrefix(result.Error, "the original fails") && c.unanswered.Add(1) < 40 {
		return false // the servers have faults of their own, such as on a sort with both mode and missing
	}
	if !result.Outcome.Agrees() {
		t.Fatalf("%s: %s %s %s\n%s\n%s", result.Outcome, result.Error, result.Differences, result.Remarks, body, rewritten.Body)
	}
	c.compared.Add(1)
	for i, feature := range features {
		if strings.Contains(body, feature) {
			c.features[i].Add(1)
		}
	}
	if result.Source.Total > 0 {
		c.matching.Add(1)
	}
	if result.Outcome == Reranked {
		c.reranked.Add(1)
	}
	return true
}

// TestConditionsApplyToTheSameElement checks the server's answer against the products themselves.
func TestConditionsApplyToTheSameElement(t *testing.T) {
	s, d := newShop(t, 9, 25), newDice(9)
	narrowed := 0
	for range 60 {
		query, holds := d.offerConditions(2)
		// The brand is there so that only part of the bool is about offers.
		brand := d.pick(colours...)
		body := fmt.Sprintf(`{"size":100,"query":{"bool":{"must":%s,"must_not":{"term":{"brand":%s}}}}}`, query, brand)
		if d.oneIn(2) {
			body = fmt.Sprintf(`{"size":100,"query":%s}`, strings.Replace(query, `"must_not":[`, `"must_not":[{"term":{"brand":`+brand+`}},`, 1))
		}
		var want, got []string
		for id, product := range s.products {
			if gjson.Get(product, "brand").Raw != brand && slices.ContainsFunc(gjson.Get(product, "offers").Array(), holds) {
				want = append(want, id)
			}
		}
		rewritten, err := searches.Rewrite(searchfile.Search{Body: parse(t, body)}, s.Rewriter)
		if err != nil {
			t.Fatal(err)
		}
		for _, id := range s.server.Must(t, "POST", "/"+s.Target+"/_search", rewritten.Result.Body.String()).Get("hits.hits.#._id").Array() {
			got = append(got, id.Str)
		}
		slices.Sort(want)
		slices.Sort(got)
		if !slices.Equal(got, want) || !rewritten.SameElement {
			t.Fatalf("%s\nbecame %s\nand finds %v, want %v", body, rewritten.Result.Body, got, want)
		}
		switch result := s.compare(t, body); {
		case result.Outcome == Narrowed:
			narrowed++
		case !result.Outcome.Agrees():
			t.Fatalf("%s: %+v", body, result)
		}
	}
	if narrowed < 10 {
		t.Errorf("only %d searches changed their answer", narrowed)
	}
}

// offerConditions generates a bool on offers, and the test that one offer must pass.
func (d dice) offerConditions(depth int) (string, func(gjson.Result) bool) {
	condition := func() (string, func(gjson.Result) bool) {
		seller, cost := d.pick(colours...), int64(5+d.IntN(12))
		switch {
		case depth > 1 && d.oneIn(5):
			return d.offerConditions(depth - 1)
		case d.oneIn(2):
			return fmt.Sprintf(`{"range":{"offers.seller":{"gte":%s}}}`, seller), func(offer gjson.Result) bool { return offer.Get("seller").Raw >= seller }
		}
		return fmt.Sprintf(`{"range":{"offers.cost":{"lt":%d}}}`, cost), func(offer gjson.Result) bool { return offer.Get("cost").Int() < cost }
	}
	required, meetsRequired := condition()
	either, meetsEither := condition()
	or, meetsOr := condition()
	barred, meetsBarred := condition()
	// must_not comes first, so that the caller finds the outermost one.
	query := fmt.Sprintf(`{"bool":{"must_not":[%s],%q:%s,"should":[%s,%s],"minimum_should_match":1}}`, barred, d.pick("must", "filter"), required, either, or)
	return query, func(offer gjson.Result) bool {
		return meetsRequired(offer) && (meetsEither(offer) || meetsOr(offer)) && !meetsBarred(offer)
	}
}

package fixes

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"esctl/analyzers"
	"esctl/internal/dev/testserver"
)

// searchFault is a search that earns a finding. In its body, the part between « and » is what the fix replaces.
type searchFault struct {
	rule, variant, body string
	// byHand is the search that follows the advice, where the fix is no replacement.
	byHand string
	// finds is the ids that the mended search finds, if the fix changes them, and says is how it tells so.
	finds, says string
	needs       []string
}

func searchFaults() []searchFault {
	wildcards := []string{"reindex"}
	return []searchFault{
		{rule: "filter-in-scoring-context", body: `{"query": «{"bool": {"must": [{"match": {"message": "failed"}}, {"term": {"brand": "Acme"}}]}}»}`, says: "_score"},
		{rule: "aggregation-without-size-0", body: `{«"track_total_hits": true», "aggs": {"a": {"terms": {"field": "brand"}}}}`, finds: "[]", says: "If the hits are not used"},
		{rule: "now-defeats-cache", body: `{"query": {"range": {"at": {"lt": «"now-1h"»}}}}`, says: "The bound moves"},
		{rule: "leading-wildcard", variant: "keyword", body: `{"query": «{"wildcard": {"brand": "*me"}}»}`, needs: wildcards},
		{rule: "leading-wildcard", variant: "text", body: `{"query": «{"wildcard": {"message": "*exception"}}»}`, finds: "[0 2]", says: "This changes answers", needs: wildcards},
		{rule: "leading-wildcard", variant: "regexp", body: `{"query": «{"regexp": {"message": ".*exception"}}»}`, finds: "[0 2]", says: "This changes answers", needs: wildcards},
		{rule: "term-on-text", variant: "keyword", body: `{"query": «{"term": {"title": "Red Shoe"}}»}`, finds: "[0]", says: "whole values"},
		{rule: "term-on-text", variant: "words", body: `{"query": «{"term": {"message": "Failed"}}»}`, finds: "[0 1]", says: "in any case"},
		{rule: "nested-queried-flat", body: `{"query": «{"term": {"offers.price": 5}}»}`, finds: "[0]", says: "misses now"},
		{rule: "unmapped-field", body: `{"query": {"term": {"bramd": "Acme"}}}`, byHand: `{"query": {"term": {"brand": "Acme"}}}`, finds: "[0 1]", says: `"brand"`},
		{
			rule: "script-in-search", body: `{"query": {"script": {"script": "doc['n'].value > 0"}}}`, needs: []string{"lang-painless"},
			byHand: `{"query": {"range": {"n": {"gt": 0}}}}`,
		},
		{rule: "deep-paging", body: `{"from": 2, "size": 2000, "sort": "n"}`, byHand: `{"search_after": [1], "size": 2000, "sort": "n"}`},
		{
			rule: "large-terms-list", body: `{"query": {"terms": {"n": [0, 1` + strings.Repeat(", 7", 1000) + `]}}}`,
			byHand: `{"query": {"term": {"brand": "Acme"}}}`,
		},
		{rule: "unrouted-id-lookup", body: `{"query": {"ids": {"values": ["1"]}}}`},
	}
}

func TestFixesOfSearches(t *testing.T) {
	server := testserver.Shared(t)
	for _, f := range searchFaults() {
		t.Run(strings.TrimSuffix(f.rule+"/"+f.variant, "/"), func(t *testing.T) {
			t.Parallel()
			server.Needs(t, f.needs...)
			f.run(newStage(t, server))
		})
	}
}

func (f searchFault) run(s *stage) {
	s.index("$P", `"number_of_shards": 2`, `"properties": {"brand": {"type": "keyword"}, "message": {"type": "text"}, "offers": {"type": "nested"},
		"title": {"type": "text", "fields": {"raw": {"type": "keyword"}}}}`)
	s.fill("$P", 3, func(i int) string {
		return []string{
			`{"n": 0, "brand": "Acme", "title": "Red Shoe", "message": "Failed with NullPointerException at start", "at": "2025-05-01", "offers": [{"price": 5}]}`,
			`{"n": 1, "brand": "Acme", "title": "Red", "message": "failed again", "at": "2025-05-02"}`,
			`{"n": 2, "brand": "Other", "title": "Shoe", "message": "two exceptions", "at": "2999-01-01"}`,
		}[i]
	})
	body, routing := strings.NewReplacer("«", "", "»", "").Replace(f.body), ""
	s.write("search.json", body)
	before := s.findings("profile $P -q search.json")
	finding := find(before, f.rule)
	if finding == nil || !strings.Contains(finding.Fix, f.says) {
		s.Fatalf("wanted %s saying %q, got %+v", f.rule, f.says, before)
	}
	var printed []string
	for line := range strings.SplitSeq(finding.Fix, "\n") {
		if !strings.HasPrefix(line, "#") {
			printed = append(printed, line)
		}
	}
	want := f.finds
	if want == "" {
		want = ids(s.do("POST", "/$P/_search", body))
	}

	mended := f.byHand
	switch start, end := strings.Index(f.body, "«"), strings.Index(f.body, "»"); {
	case start >= 0:
		mended = f.body[:start] + printed[len(printed)-1] + f.body[end+len("»"):]
	case mended == "":
		_, routing, _ = strings.Cut(printed[0], "?routing=")
		mended = body
	}
	if f.rule == "leading-wildcard" {
		field := gjson.Get(body, "query.*.@keys.0").Str
		kind := s.do("GET", "/$P/_mapping", "").Get("*.mappings.properties." + field + ".type").Str
		s.do("PUT", "/$P/_mapping", fmt.Sprintf(`{"properties": {%q: {"type": %q, %s}}}`, field, kind, printed[0]))
		s.do("POST", "/$P/_update_by_query?refresh", "")
	}
	path, command := "/$P/_search", "profile $P -q search.json"
	if routing != "" {
		path, command = path+"?routing="+routing, command+" --routing "+routing
	}
	if got := ids(s.do("POST", path, mended)); got != want {
		s.Errorf("%s finds %s, want %s", mended, got, want)
	}
	s.write("search.json", mended)
	for _, after := range s.findings(command) {
		if after.Rule == f.rule || find(before, after.Rule) == nil && after.Rule != "slow-shard" { // which goes by the clock
			s.Errorf("%s has %+v", mended, after)
		}
	}
}

func ids(reply gjson.Result) string {
	var found []string
	for _, id := range reply.Get("hits.hits.#._id").Array() {
		found = append(found, id.Str)
	}
	slices.Sort(found)
	return fmt.Sprint(found)
}

func profileFaults() []fault {
	const rare = `{"query": {"term": {"n": 3}}}`
	return []fault{
		{
			rule: "idle-shards", command: "profile $P -q search.json", same: []string{"$P " + rare},
			build: func(s *stage) {
				filled(`"number_of_shards": 10`, 30)(s)
				s.write("search.json", rare)
			},
		},
		{
			rule: "partial-results", command: "profile '$P*' -q search.json", byHand: removing("$P-text"),
			build: func(s *stage) {
				filled("", 3)(s)
				s.index("$P-text", "", `"properties": {"n": {"type": "text"}}`)
				s.fill("$P-text", 1, numbered)
				s.write("search.json", `{"sort": "n"}`)
			},
		},
		{
			rule: "uncached-search", command: "cache report $P -q search.json", says: `"size":0`,
			build: func(s *stage) {
				filled("", 3)(s)
				s.write("search.json", `{"aggs": {"n": {"sum": {"field": "n"}}}}`)
			},
			byHand: func(s *stage, f analyzers.Finding) { s.write("search.json", strings.Split(f.Fix, "\n")[1]) },
		},
	}
}

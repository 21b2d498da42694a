package namepattern

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"esctl/internal/dev/testserver"
)

func TestPatternsMatchAsInTheEngines(t *testing.T) {
	for _, c := range []struct {
		compile              func(string) (Matcher, error)
		pattern, fit, others string
	}{
		{Elasticsearch, "shop*", "shop shop.backup", "ashop"},
		{Elasticsearch, "shop-?", "shop-1", "shop-12"},
		{Elasticsearch, "shop.1", "shop.1", "shop-1"},
		{Elasticsearch, `shop\*`, "shop*", "shop-1"},
		{Elasticsearch, "/~(([.]|ilm-history-).*)/", "shop", ".esctl.probe ilm-history-7"},
		{Elasticsearch, "/shop.*&~(shop_v2)/", "shop shop_v3", "shop_v2 hr"},
		{Elasticsearch, "/shop-<1-20>/", "shop-12 shop-007", "shop-21 shop-"},
		{OpenSearch, "shop-?", "shop-1", "shop-12"},
		{OpenSearch, `/shop-\d+/`, "shop-12", "shop-12a ashop-1"},
		{OpenSearch, "/(?!shop_v2$)shop.*/", "shop shop_v21", "shop_v2"},
	} {
		matches, err := c.compile(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		for want, names := range map[bool]string{true: c.fit, false: c.others} {
			for name := range strings.FieldsSeq(names) {
				if got, err := matches(name); got != want || err != nil {
					t.Errorf("%s on %s: %t, %v", c.pattern, name, got, err)
				}
			}
		}
	}
}

func TestAPatternThatCannotBeReadIsAnError(t *testing.T) {
	for _, pattern := range []string{"/(a/", "/a)/", "/[a/", "/a{x}/", "/<a>/", `/"a/`, "/a|/", "/" + strings.Repeat("(", 1e6) + "/"} {
		if _, err := Elasticsearch(pattern); err == nil {
			t.Errorf("Elasticsearch reads %.20s", pattern)
		}
	}
	for _, pattern := range []string{"/(a/", "/[a-z&&[^b]]/"} {
		if _, err := OpenSearch(pattern); err == nil {
			t.Errorf("OpenSearch reads %s", pattern)
		}
	}
}

func expression(atoms, forms []string, depth int) *rapid.Generator[string] {
	if depth == 0 {
		return rapid.SampledFrom(atoms)
	}
	inner := expression(atoms, forms, depth-1)
	return rapid.Custom(func(t *rapid.T) string {
		return strings.NewReplacer("X", inner.Draw(t, "x"), "Y", inner.Draw(t, "y")).Replace(rapid.SampledFrom(forms).Draw(t, "form"))
	})
}

var (
	sharedAtoms = []string{"a", "b", ".", "[ab]", "[^a]", "[0-1]", `\.`, "1"}
	sharedForms = []string{"X", "XY", "X|Y", "(X)*", "(X)+Y", "(X)?Y", "(X){2}", "(X){1,2}", "(X){2,}"}
)

func TestLuceneAgreesWithGoOnWhatBothKnow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := expression(sharedAtoms, sharedForms, 3).Draw(t, "source")
		ours, err := parseLucene(source)
		if err != nil {
			t.Fatal(err)
		}
		theirs := regexp.MustCompile("^(?:" + source + ")$")
		for _, name := range rapid.SliceOfN(rapid.StringMatching(`[ab1.]{0,5}`), 20, 20).Draw(t, "names") {
			if ours.matches(name) != theirs.MatchString(name) {
				t.Fatalf("%s on %q: %t", source, name, ours.matches(name))
			}
		}
	})
}

// A regexp query is read by the same class of Lucene as a role's pattern.
func TestLuceneAgreesWithTheServer(t *testing.T) {
	server := testserver.Shared(t)
	server.NeedsEngine(t, testserver.Elasticsearch, "7.10")
	index, names := server.Prefix(t), strings.Fields("a b ab ba aa abb a1 a01 a12 1 01 001 12 13 a.b . bab")
	var bulk strings.Builder
	for _, name := range names {
		fmt.Fprintf(&bulk, "{\"index\": {\"_id\": %q}}\n{\"name\": %[1]q}\n", name)
	}
	server.Must(t, "POST", "/"+index+"/_bulk?refresh", bulk.String())
	sources := expression(append([]string{"@", "#", `"ab"`, "<1-12>", "<01-12>", "()"}, sharedAtoms...), append([]string{"~(X)", "~X", "X&Y", "a~(X)"}, sharedForms...), 2)
	for seed := range 150 {
		source := sources.Example(seed)
		found := server.Must(t, "POST", "/"+index+"/_search", fmt.Sprintf(`{"size": 50, "query": {"regexp": {"name.keyword": %q}}}`, source)).Get("hits.hits.#._id").Raw
		ours, err := parseLucene(source)
		for _, name := range names {
			if err != nil || ours.matches(name) != strings.Contains(found, `"`+name+`"`) {
				t.Fatalf("%s on %q (%v): the server finds %s", source, name, err, found)
			}
		}
	}
}

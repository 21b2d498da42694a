package compare

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/dev/testserver"
	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/plan"
	"esctl/internal/reshape"
	"esctl/internal/searchfile"
)

// dice makes the random choices of the generators.
type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 5))} }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }
func (d dice) oneIn(n int) bool              { return d.IntN(n) == 0 }

// maybe is text one time in n.
func (d dice) maybe(n int, text string) string {
	if d.oneIn(n) {
		return text
	}
	return ""
}

func (d dice) several(least, most int, one func() string) string {
	items := make([]string, least+d.IntN(most-least+1))
	for i := range items {
		items[i] = one()
	}
	return strings.Join(items, ",")
}

const (
	keywordType  = `{"type":"keyword"}`
	textType     = `{"type":"text","fields":{"keyword":{"type":"keyword","ignore_above":256}}}`
	storyType    = `{"type":"text","analyzer":"stopping"}`
	shopSettings = `{"number_of_replicas":0,"analysis":{"analyzer":{"stopping":{"type":"standard","stopwords":["the","of"]}}}}`
)

// attribute is a field of the generated products. Each index maps it in one of the given ways, or not at all.
type attribute struct {
	name        string
	definitions []string
	values      []string
}

var (
	colours = []string{`"red"`, `"green"`, `"blue"`, `"black"`, `"grey"`}
	phrases = []string{`"red oak chair"`, `"oak table"`, `"soft red wool"`, `"Green Lamp"`, `"chair"`}
	stories = []string{`"the red oak chair"`, `"table of oak"`, `"wool & red"`, `"the lamp"`, `"chair"`}
	counts  = []string{"1", "2", "3", "5", "8", "13", `"21"`}
	amounts = []string{"0.25", "1.5", "2", "4.1", "7.75", "-3.5", "12"}
	days    = []string{`"2024-01-05"`, `"2024-01-31T23:00:00Z"`, `"2024-02-29"`, `"2024-06-15T12:30:00Z"`, `"2025-01-01"`}

	attributes = []attribute{
		{"color", []string{keywordType}, colours},
		{"name", []string{keywordType}, colours}, // also the key of every entry
		{"label", []string{keywordType, `{"type":"keyword","ignore_above":4}`}, colours},
		{"note", []string{textType}, phrases},
		{"code", []string{keywordType, textType}, phrases},
		{"size", []string{`{"type":"long"}`, `{"type":"integer"}`}, counts},
		{"grade", []string{`{"type":"long"}`, keywordType}, counts},
		{"weight", []string{`{"type":"double"}`}, amounts},
		{"rating", []string{`{"type":"long"}`, `{"type":"float"}`, `{"type":"double"}`}, amounts},
		{"dim.w", []string{`{"type":"long"}`}, counts},
		{"dim.h", []string{`{"type":"float"}`}, amounts},
		{"ok", []string{`{"type":"boolean"}`}, []string{"true", "false"}},
		{"made", []string{`{"type":"date"}`}, days},
		{"sold", []string{`{"type":"date"}`, `{"type":"date","format":"strict_date_optional_time||dd/MM/yyyy"}`}, days},
		{"at", []string{`{"type":"geo_point"}`}, []string{`"48.8,2.3"`, `"51.5,-0.1"`, `"40.4,-3.7"`}},
		{"year", []string{`{"type":"long"}`}, counts},
		{"listed", []string{`{"type":"date"}`}, days},
		{"story", []string{storyType}, stories},
		{"blurb", []string{storyType}, stories},
	}
)

// shop is a generated catalogue on the server, in both shapes.
type shop struct {
	Comparer
	server   testserver.Server
	products map[string]string // sources by id
}

const shopIndices = 3

// layout is where a shop has its attributes, before and after.
type layout struct {
	atRoot   bool // as attr_color
	version1 bool // attrs itself becomes the list of entries
	flat     []string
}

// spell turns a search for attributes under attrs into one for the layout.
func (l layout) spell(search string) string {
	if !l.atRoot {
		return search
	}
	return strings.NewReplacer(`"attrs"`, `"attr_*"`, "attrs.", "attr_").Replace(search)
}

func newShop(t *testing.T, seed uint64, productsPerIndex int) shop {
	t.Helper()
	return layout{}.newShop(t, seed, productsPerIndex)
}

func (l layout) newShop(t *testing.T, seed uint64, productsPerIndex int) shop {
	t.Helper()
	server, d := testserver.Shared(t), newDice(seed)
	prefix := server.Prefix(t)
	s := shop{server: server, products: map[string]string{}}
	mappings, ids := map[string]*jsontree.Node{}, map[string][]string{}
	var bulk strings.Builder
	for i := range shopIndices {
		index := fmt.Sprintf("%s-old-%d", prefix, i)
		var mapped []attribute
		var fields []string
		for n, a := range attributes {
			// One index in turn lacks the attribute, and the others disagree on it where they can.
			if turn := (i + n + int(seed)) % (shopIndices + 2); turn != 0 || slices.Contains(everywhere, "attrs."+a.name) || a.definitions[0] == storyType {
				mapped = append(mapped, a)
				fields = append(fields, fmt.Sprintf("%q:%s", l.key(a.name), a.definitions[turn%len(a.definitions)]))
			}
		}
		properties := strings.Join(fields, ",")
		if !l.atRoot {
			properties = `"attrs":{"dynamic":false,"properties":{` + properties + "}}"
		}
		server.Must(t, "PUT", "/"+index, fmt.Sprintf(`{"settings":%s,"aliases":{%q:{}},"mappings":{"dynamic":%t,"properties":{
			"title":{"type":"text"},"summary":%s,"brand":{"type":"keyword"},"price":{"type":"double"},
			"offers":{"properties":{"seller":{"type":"keyword"},"cost":{"type":"long"}}},
			%s}}}`, shopSettings, prefix, !l.atRoot, storyType, properties))
		mappings[index] = parse(t, server.Must(t, "GET", "/"+index+"/_mapping", "").Get("*.mappings").Raw)
		for n := range productsPerIndex {
			id := fmt.Sprintf("p%d-%d", i, n)
			s.products[id], ids[index] = d.product(mapped, l), append(ids[index], id)
			fmt.Fprintf(&bulk, "{\"index\":{\"_index\":%q,\"_id\":%q}}\n%s\n", index, id, s.products[id])
		}
	}

	p := &plan.Plan{Source: prefix, Alias: prefix, Target: plan.Target{Index: prefix + "-new", Settings: parse(t, shopSettings)}}
	var all []*jsontree.Node
	for _, mapping := range mappings {
		all = append(all, mapping)
	}
	p.Shape = reshape.Spec{Nest: []reshape.Nest{l.nest(all)}, Nested: []string{"offers"}, KeepFlat: l.flat}
	p.Fields = plan.RecordFields(p.Shape, mappings)
	var err error
	if p.Target.Mappings, err = p.Shape.Mapping(mappings); err != nil {
		t.Fatal(err)
	}
	server.Must(t, "PUT", "/"+p.Target.Index, fmt.Sprintf(`{"settings":%s,"mappings":%s}`, shopSettings, p.Target.Mappings))
	for index, mapping := range mappings {
		converter := p.Shape.Converter(mapping)
		for _, id := range ids[index] {
			fmt.Fprintf(&bulk, "{\"index\":{\"_index\":%q,\"_id\":%q}}\n%s\n", p.Target.Index, id, converter.Append(nil, s.products[id]))
		}
	}
	server.Must(t, "POST", "/_bulk?refresh", bulk.String())

	client, err := cluster.Connect(t.Context(), cluster.Config{URL: server.URL, Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	p.Cluster.UUID = client.Info.UUID
	if s.Comparer, _, err = Open(t.Context(), cluster.Alone(client), p); err != nil {
		t.Fatal(err)
	}
	s.MinOverlap = 0 // with so few products, each index weighs terms very differently
	return s
}

func (l layout) key(name string) string {
	if l.atRoot {
		return "attr_" + name
	}
	return name
}

func (l layout) nest(mappings []*jsontree.Node) reshape.Nest {
	nest := reshape.NewNest("attrs", mappings)
	if l.atRoot {
		nest = reshape.NewNest("attrs", mappings, "attr_*")
	}
	if l.version1 {
		nest.List = ""
	}
	if l.flat != nil {
		nest.Flat = "flat"
	}
	return nest
}

func (d dice) product(mapped []attribute, l layout) string {
	fields := []string{`"` + l.key("unindexed") + `":"red"`}[:d.IntN(2)]
	for _, a := range mapped {
		value := func() string { return d.pick(a.values...) }
		switch d.IntN(10) {
		case 0, 1, 2: // missing
		case 3:
			fields = append(fields, fmt.Sprintf("%q:%s", l.key(a.name), d.pick("null", "[]")))
		case 4, 5:
			most := 3
			if a.name == "year" || a.name == "listed" { // a composite counts several numbers in one bucket in no fixed way
				most = 1
			}
			fields = append(fields, fmt.Sprintf("%q:[%s]", l.key(a.name), d.several(1, most, value)))
		default:
			fields = append(fields, fmt.Sprintf("%q:%s", l.key(a.name), value()))
		}
	}
	attrs := "{" + strings.Join(fields, ",") + "}"
	if d.oneIn(12) {
		attrs = d.pick("null", "{}")
	}
	if attrs = `,"attrs":` + attrs; l.atRoot {
		attrs = strings.TrimSuffix(","+strings.Join(fields, ","), ",")
	}
	offers := d.several(0, 3, func() string {
		return fmt.Sprintf(`{"seller":%s,"cost":%d}`, d.pick(colours...), 1+d.IntN(20))
	})
	return fmt.Sprintf(`{"title":%s,"brand":%s,"price":%s,"offers":[%s],"summary":%s%s}`,
		d.pick(phrases...), d.pick(colours...), d.pick(amounts...), offers, d.pick(stories...), attrs)
}

func parse(t *testing.T, text string) *jsontree.Node {
	t.Helper()
	tree, err := jsontree.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return tree
}

func (s shop) compare(t *testing.T, body string) Comparison {
	t.Helper()
	result, err := s.Compare(t.Context(), searchfile.Search{File: "search", Body: parse(t, body)})
	if err != nil {
		t.Fatalf("%v\n%s", err, body)
	}
	return result
}

// Elasticsearch 8 moved these out of its core.
var moduleAggregations = regexp.MustCompile(`"(derivative|bucket_sort|bucket_selector|auto_date_histogram|adjacency_matrix)"`)

// modulesFor names the modules that a search or its rewrite needs.
func (s shop) modulesFor(t *testing.T, body string) (modules []string) {
	if rewritten, err := s.Rewriter.Search(parse(t, body)); err == nil && strings.Contains(rewritten.Body.String(), `script"`) {
		modules = append(modules, "lang-painless")
	}
	if moduleAggregations.MatchString(body) && s.From.Info.Engine.Since(engine.Elasticsearch, 8, 6) {
		modules = append(modules, "aggregations")
	}
	return modules
}

package compare

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/dev/testserver"
	"esctl/internal/migrate/plan"
	"esctl/internal/sizing"
)

// lexicon is the words of a catalogue's texts. Each field draws on it with frequencies of its own.
var lexicon = strings.Fields(`oak walnut pine steel brass glass linen wool cotton leather velvet rattan marble bamboo ceramic
	chair table lamp sofa shelf desk stool bench mirror rug cushion cabinet bed basket vase
	soft solid light dark round narrow tall modern rustic classic folding outdoor handmade compact sturdy
	wash dry wipe polish oil brush cloth cold warm gentle kitchen garden office bedroom hall`)

// prose draws words by Zipf's law, from the place in the lexicon where a field's most common one is.
func (d dice) prose(commonest, least, most int) string {
	words := make([]string, least+d.IntN(most-least+1))
	for i := range words {
		rank := int(math.Pow(float64(4*len(lexicon)), d.Float64())) - 1
		if words[i] = lexicon[(commonest+rank*7)%len(lexicon)]; rank >= len(lexicon) {
			words[i] = fmt.Sprint("w", rank)
		}
	}
	return strings.Join(words, " ")
}

var catalogueTexts = []struct {
	name        string
	least, most int // words
}{{"description", 15, 60}, {"features", 4, 14}, {"care", 3, 8}, {"finish", 1, 3}}

// catalogue is a seeded furniture shop with ordinary texts, in the old shape.
type catalogue struct {
	server   testserver.Server
	client   *cluster.Client
	alias    string
	products map[string][]string // sources by index
}

// catalogueLayout says how the products are spread. With several indices, each is a category with titles of its own.
type catalogueLayout struct {
	products, indices, shards int
	ownSlots                  bool // no two text attributes have the same definition, so none share a slot
}

func (l catalogueLayout) create(t *testing.T) catalogue {
	t.Helper()
	c, d := catalogue{server: testserver.Shared(t), products: map[string][]string{}}, newDice(7)
	c.alias = c.server.Prefix(t)
	var texts []string
	for i, text := range catalogueTexts {
		gap := 100
		if l.ownSlots {
			gap += i + 1
		}
		texts = append(texts, fmt.Sprintf(`%q:{"type":"text","position_increment_gap":%d}`, text.name, gap))
	}
	var bulk strings.Builder
	for i := range l.indices {
		index := fmt.Sprintf("%s-old-%d", c.alias, i)
		c.server.Must(t, "PUT", "/"+index, fmt.Sprintf(`{"settings":{"number_of_replicas":0,"number_of_shards":%d},"aliases":{%q:{}},"mappings":{"properties":{
			"title":{"type":"text"},"brand":{"type":"keyword"},"price":{"type":"double"},"attrs":{"properties":{%s,"color":{"type":"keyword"},
			"material":{"type":"keyword"},"width":{"type":"long"},"rating":{"type":"double"},"added":{"type":"date"},"in_stock":{"type":"boolean"}}}}}}`,
			l.shards, c.alias, strings.Join(texts, ",")))
		for n := range l.products / l.indices {
			c.products[index] = append(c.products[index], d.furniture(i))
			fmt.Fprintf(&bulk, "{\"index\":{\"_index\":%q,\"_id\":\"%[1]s-%d\"}}\n%s\n", index, n, c.products[index][n])
		}
	}
	c.server.Must(t, "POST", "/_bulk?refresh", bulk.String())
	var err error
	if c.client, err = cluster.Connect(t.Context(), cluster.Config{URL: c.server.URL, Timeout: time.Minute}); err != nil {
		t.Fatal(err)
	}
	return c
}

func (d dice) furniture(category int) string {
	attrs := map[string]any{
		"color": strings.Trim(d.pick(colours...), `"`), "material": d.prose(0, 1, 1), "width": 30 + d.IntN(170), "rating": float64(10+d.IntN(41)) / 10,
		"added": fmt.Sprintf("2024-%02d-%02d", 1+d.IntN(12), 1+d.IntN(28)), "in_stock": !d.oneIn(4),
	}
	for i, text := range catalogueTexts {
		attrs[text.name] = d.prose(11*i, text.least, text.most)
	}
	delete(attrs, d.pick("color", "material", "width", "rating", "features", "care", "finish", ""))
	source, _ := json.Marshal(map[string]any{ // of plain values
		"title": d.prose(15+category, 2, 7), "brand": fmt.Sprint("brand", d.IntN(12)), "price": float64(500+d.IntN(90_000)) / 100, "attrs": attrs,
	})
	return string(source)
}

// migrate plans as the command does, and fills a target of one shard. edit, unless nil, changes the plan first.
func (c catalogue) migrate(t *testing.T, request plan.Request, edit func(*plan.Plan)) shop {
	t.Helper()
	request.Source, request.Target, request.Nest, request.Shards = c.alias, c.server.Prefix(t)+"-new", []string{"attrs"}, 1
	request.Limits = sizing.Search
	proposal, err := plan.Build(t.Context(), cluster.Alone(c.client), request)
	if err != nil {
		t.Fatal(err)
	}
	p := proposal.Plan
	if edit != nil {
		edit(p)
	}
	c.server.Must(t, "PUT", "/"+p.Target.Index, fmt.Sprintf(`{"settings":{"number_of_replicas":0},"mappings":%s}`, p.Target.Mappings))
	var bulk strings.Builder
	for index, sources := range c.products {
		converter := p.Shape.Converter(p.SourceMapping(index))
		for n, source := range sources {
			fmt.Fprintf(&bulk, "{\"index\":{\"_index\":%q,\"_id\":\"%s-%d\"}}\n%s\n", p.Target.Index, index, n, converter.Append(nil, source))
		}
	}
	if reply := c.server.Must(t, "POST", "/_bulk?refresh", bulk.String()); reply.Get("errors").Bool() {
		t.Fatalf("%.500s", reply.Get("items.#.index.error").Raw)
	}
	s := shop{server: c.server}
	if s.Comparer, _, err = Open(t.Context(), cluster.Alone(c.client), p); err != nil {
		t.Fatal(err)
	}
	return s
}

// saved writes searches to a folder, as for migrate plan -q.
func saved(t *testing.T, searches []string) []string {
	t.Helper()
	folder := t.TempDir()
	for i, search := range searches {
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".json")), []byte(search), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return []string{folder}
}

// Package catalogue generates the marketplace case: products split over many indices behind one
// alias, because every filter is a field of its own.
package catalogue

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"esctl/internal/dev/testserver"
)

// Catalogue is the shape of the data. The same values always give the same documents.
type Catalogue struct {
	Alias      string // the indices are named Alias-00, Alias-01 and so on
	Indices    int
	Shards     int // per index
	Fields     int // attribute fields per index
	Products   int // in all
	Attributes int // per product
	TextBytes  int // of a description; 0 for none
}

// Marketplace is the full-size case under the given alias.
func Marketplace(alias string) Catalogue {
	return Catalogue{Alias: alias, Indices: 40, Shards: 2, Fields: 900, Products: 200_000, Attributes: 12}
}

type attribute struct{ name, kind string }

// Every category has these, and each product the first three.
var common = []attribute{{"color", "keyword"}, {"size", "long"}, {"in_stock", "boolean"}, {"weight", "double"}, {"material", "keyword"}}

const color = 0 // its place in common

var (
	kinds  = []string{"keyword", "keyword", "keyword", "long", "double", "boolean"}
	colors = strings.Fields("red green blue black white grey yellow brown")
	nouns  = strings.Fields("lamp chair kettle jacket drill tent phone sofa bicycle watch")
)

func kindOf(field int) string {
	if field < len(common) {
		return common[field].kind
	}
	return kinds[field%len(kinds)]
}

func appendName(out []byte, index, field int) []byte {
	if field < len(common) {
		return append(out, common[field].name...)
	}
	return appendNumber(appendNumber(out, "c", index, 2), "_f", field, 3)
}

// appendNumber adds a prefix, and n in at least that many digits. fmt is too slow for millions of products.
func appendNumber(out []byte, prefix string, n, digits int) []byte {
	out = append(out, prefix...)
	for bound := 10; digits > 1; bound, digits = bound*10, digits-1 {
		if n < bound {
			out = append(out, '0')
		}
	}
	return strconv.AppendInt(out, int64(n), 10)
}

// Index names one of the indices.
func (c Catalogue) Index(index int) string { return fmt.Sprintf("%s-%02d", c.Alias, index) }

// Product returns product n's index, id and source. Another revision gives other values.
func (c Catalogue) Product(n, revision int) (index, id, source string) {
	return c.Index(n % c.Indices), fmt.Sprintf("p%d", n), string(c.appendSource(nil, n, revision))
}

func (c Catalogue) appendSource(out []byte, n, revision int) []byte {
	random := rand.New(rand.NewPCG(uint64(n), uint64(revision)))
	category, start := n%c.Indices, len(out)
	out = append(append(out, `{"title":"`...), colors[random.IntN(len(colors))]...)
	out = append(append(out, ' '), nouns[random.IntN(len(nouns))]...)
	out = appendNumber(out, " ", n, 1)
	out = appendNumber(out, `","category":"c`, category, 2)
	out = appendNumber(out, `","brand":"brand-`, random.IntN(200), 1)
	out = appendNumber(out, `","price":`, 1+random.IntN(500), 1)
	out = appendNumber(out, ".", random.IntN(100), 2)
	out = append(out, `,"attrs":{`...)
	chosen := make([]int, 0, 16)
	for i := range min(c.Attributes, c.Fields) {
		field := i
		for i >= 3 {
			if field = 3 + random.IntN(c.Fields-3); !slices.Contains(chosen, field) {
				break
			}
		}
		if chosen = append(chosen, field); i > 0 {
			out = append(out, ',')
		}
		out = appendName(append(out, '"'), category, field)
		out = appendValue(append(out, `":`...), field, random)
	}
	out = append(out, '}')
	if c.TextBytes > 0 {
		out = append(out, `,"description":"`...)
		for len(out)-start < c.TextBytes {
			out = append(appendNumber(out, nouns[random.IntN(len(nouns))], random.IntN(500), 1), ' ')
		}
		out = append(out, '"')
	}
	return append(out, '}')
}

func appendValue(out []byte, field int, random *rand.Rand) []byte {
	switch kind := kindOf(field); {
	case field == color:
		return append(append(append(out, '"'), colors[random.IntN(len(colors))]...), '"')
	case kind == "keyword":
		return append(appendNumber(out, `"v`, random.IntN(50), 1), '"')
	case kind == "long":
		return appendNumber(out, "", 30+random.IntN(20), 1)
	case kind == "double":
		return appendNumber(appendNumber(out, "", random.IntN(100), 1), ".", random.IntN(10), 1)
	}
	return strconv.AppendBool(out, random.IntN(2) == 0)
}

func (c Catalogue) definition(index int) string {
	fields := make([]string, c.Fields)
	for i := range fields {
		fields[i] = fmt.Sprintf(`"%s":{"type":"%s"}`, appendName(nil, index, i), kindOf(i))
	}
	description := ""
	if c.TextBytes > 0 {
		description = `"description": {"type": "text"},`
	}
	return fmt.Sprintf(`{
		"settings": {"number_of_shards": %d, "number_of_replicas": 0, "refresh_interval": "-1"},
		"aliases": {%q: {}},
		"mappings": {"properties": {
			"title": {"type": "text"}, "category": {"type": "keyword"}, "brand": {"type": "keyword"},
			"price": {"type": "double"}, %s "attrs": {"properties": {%s}}}}}`, c.Shards, c.Alias, description, strings.Join(fields, ","))
}

// Load creates the indices and fills them. They are not refreshed meanwhile, as every segment pays for all its fields.
func (c Catalogue) Load(server testserver.Server) error {
	var group errgroup.Group
	group.SetLimit(3)
	for index := range c.Indices {
		group.Go(func() error { return c.loadIndex(server, index) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	_, err := server.Do("PUT", "/"+c.Alias+"/_settings", `{"refresh_interval": null}`)
	return err
}

func (c Catalogue) loadIndex(server testserver.Server, index int) error {
	if _, err := server.Do("PUT", "/"+c.Index(index), c.definition(index)); err != nil {
		return err
	}
	var bulk []byte
	for n := index; n < c.Products; n += c.Indices {
		bulk = append(appendNumber(bulk, `{"index":{"_id":"p`, n, 1), "\"}}\n"...)
		if bulk = append(c.appendSource(bulk, n, 0), '\n'); len(bulk) > 4<<20 || n+c.Indices >= c.Products {
			if _, err := server.Do("POST", "/"+c.Index(index)+"/_bulk?filter_path=errors,items.*.error", string(bulk)); err != nil {
				return err
			}
			bulk = bulk[:0]
		}
	}
	_, err := server.Do("POST", "/"+c.Index(index)+"/_refresh", "")
	return err
}

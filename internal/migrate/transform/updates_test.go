package transform

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/testserver"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/plan"
	"esctl/internal/reshape"
)

var (
	seed    = flag.Uint64("seed", 1, "seed of the generated writes")
	changes = flag.Int("writes", 400, "number of generated writes for each shape")
)

const attributeFields = `"a_color":{"type":"keyword"},"a_size":{"type":"long"},"a_at":{"type":"geo_point"},"a_blob":{"type":"object","enabled":false},
	"a_dims":{"properties":{"w":{"type":"long"},"box":{"properties":{"h":{"type":"long"}}}}}`

// shape is a way to hold attributes, and a plan for it.
type shape struct {
	within   []string // the objects around the attributes
	nest     func(source []*jsontree.Node) reshape.Nest
	keepFlat []string
}

func object(field string) func([]*jsontree.Node) reshape.Nest {
	return func(source []*jsontree.Node) reshape.Nest { return reshape.NewNest(field, source) }
}

var shapes = map[string]shape{
	"object":    {within: []string{"attrs"}, nest: object("attrs")},
	"kept flat": {within: []string{"item", "attrs"}, nest: object("item.attrs"), keepFlat: []string{"item.attrs.a_at", "item.attrs.a_d*"}},
	"root":      {nest: func(source []*jsontree.Node) reshape.Nest { return reshape.NewNest("attrs", source, "a_*") }, keepFlat: []string{"a_color"}},
	"version 1": {within: []string{"attrs"}, nest: func(source []*jsontree.Node) reshape.Nest {
		return reshape.Nest{Field: "attrs", Slots: reshape.NewNest("attrs", source).Slots}
	}},
}

func parse(t testing.TB, text string) *jsontree.Node {
	t.Helper()
	tree, err := jsontree.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return tree
}

func (s shape) plan(t testing.TB, index, alias string) (*plan.Plan, *jsontree.Node) {
	fields := attributeFields
	for i := range s.within {
		fields = fmt.Sprintf(`%q:{"properties":{%s}}`, s.within[len(s.within)-1-i], fields)
	}
	source := parse(t, `{"properties":{"views":{"type":"long"},"seller":{"properties":{"a":{"type":"long"},"b":{"type":"long"}}},`+fields+`}}`)
	p := &plan.Plan{Alias: alias, Shape: reshape.Spec{Nest: []reshape.Nest{s.nest([]*jsontree.Node{source})}, KeepFlat: s.keepFlat}}
	if len(s.keepFlat) > 0 {
		p.Shape.Nest[0].Flat = "flat"
	}
	sources := map[string]*jsontree.Node{index: source}
	var err error
	if p.Target.Mappings, err = p.Shape.Mapping(sources); err != nil {
		t.Fatal(err)
	}
	p.Fields = plan.RecordFields(p.Shape, sources)
	return p, source
}

type dice struct {
	*rand.Rand
	shape
}

func (d dice) oneOf(texts ...string) string { return texts[d.IntN(len(texts))] }

// some is an object with some of the members.
func (d dice) some(members ...string) string {
	var chosen []string
	for _, i := range d.Perm(len(members)) {
		if d.IntN(5) < 2 {
			chosen = append(chosen, members[i])
		}
	}
	return "{" + strings.Join(chosen, ",") + "}"
}

// objectOr is mostly an object, and sometimes another thing that an object's mapping takes.
func (d dice) objectOr(object func() string) string {
	switch d.IntN(14) {
	case 0:
		return d.oneOf("null", "[]")
	case 1:
		return "[" + object() + "," + object() + "]"
	}
	return object()
}

func (d dice) document() string {
	number := func() string { return d.oneOf("1", "2", `"2"`, "[1,2]", "null", "[]", "9007199254740993") }
	box := func() string { return d.some(`"h":` + number()) }
	dims := func() string { return d.some(`"w":`+number(), `"box":`+d.objectOr(box)) }
	members := func() []string {
		return []string{
			`"a_color":` + d.oneOf(`"red"`, `"it's \"blue\""`, `["red","green"]`, "null"), `"a_size":` + number(), `"a_dims":` + d.objectOr(dims),
			`"a_at":` + d.oneOf(`{"lat":1,"lon":2}`, `{"lat":3,"lon":2}`, `"4,5"`, "null"), `"a_blob":` + d.oneOf(d.some(`"x":`+number(), `"y":`+box()), "null"),
		}
	}
	for i := range d.within {
		inner, key := members, d.within[len(d.within)-1-i]
		members = func() []string {
			member := fmt.Sprintf("%q:%s", key, d.objectOr(func() string { return "{" + strings.Join(inner()[:1], "") + "}" }))
			if i == 0 {
				member = fmt.Sprintf("%q:%s", key, d.objectOr(func() string { return d.some(inner()...) }))
			}
			return []string{member}
		}
	}
	rest := d.some(`"views":`+d.oneOf("1", "2"), `"seller":`+d.some(`"a":`+number(), `"b":`+number()))
	attributes := "{" + members()[0] + "}"
	if len(d.within) == 0 {
		attributes = d.some(members()...)
	}
	if rest == "{}" || attributes == "{}" || d.IntN(2) == 0 {
		return attributes
	}
	return rest[:len(rest)-1] + "," + attributes[1:]
}

func (d dice) write(index string) string {
	action := func(kind string) string {
		return fmt.Sprintf(`{%q:{"_index":%q,"_id":"%d"}}`+"\n", kind, index, d.IntN(4))
	}
	update := `{"update":{"_source":true,` + action("update")[len(`{"update":{`):]
	switch d.IntN(16) {
	case 0:
		return action("index") + d.document() + "\n"
	case 1:
		return action("delete")
	case 2:
		return update + `{"script":"ctx._source.views = 7","upsert":` + d.document() + "}\n"
	}
	return update + `{"doc":` + d.document() + d.oneOf("", "", `,"doc_as_upsert":true`, `,"upsert":`+d.document(), `,"detect_noop":false`) + "}\n"
}

// TestConvertedWritesDoWhatTheOldOnesDid compares, after every write, its result and the document that it left.
func TestConvertedWritesDoWhatTheOldOnesDid(t *testing.T) {
	server := testserver.Shared(t)
	server.Needs(t, "lang-painless")
	for name, s := range shapes {
		t.Run(name, func(t *testing.T) {
			prefix := server.Prefix(t)
			flat, nested := prefix+"-flat", prefix+"-nested"
			p, source := s.plan(t, flat, nested)
			for index, mappings := range map[string]*jsontree.Node{flat: source, nested: p.Target.Mappings} {
				server.Must(t, "PUT", "/"+index, `{"settings":{"number_of_replicas":0,"translog.durability":"async"},"mappings":`+mappings.String()+`}`)
			}
			d := dice{rand.New(rand.NewPCG(*seed, 0)), s}
			var writes []string
			for range *changes {
				writes = append(writes, d.write(flat))
			}
			var converted strings.Builder
			if _, err := Stream(t.Context(), p, Options{Kind: Auto}, strings.NewReader(strings.Join(writes, "")), &converted); err != nil {
				t.Fatal(err)
			}
			before, after := send(t, server, strings.Join(writes, ""), len(writes)), send(t, server, converted.String(), len(writes))
			converter, results := p.Shape.Converter(source), map[string]int{}
			for i, old := range before {
				result := old.Get("result").Str
				results[result]++
				want, got := "{}", "{}"
				if left := old.Get("get._source"); left.Exists() {
					want, got = string(converter.Append(nil, left.Raw)), after[i].Get("get._source").Raw
				}
				// A bare list cannot tell {} from [] or from nothing, so there a write may change only that.
				sameResult := after[i].Get("result").Str == result || name == "version 1" && after[i].Get("status").Int() == old.Get("status").Int()
				if !sameResult || normal(t, got, name) != normal(t, want, name) {
					t.Fatalf("write %d: %sgave %s\n and %s\nwant %s", i, writes[i], old.Raw, after[i].Raw, want)
				}
			}
			if results["updated"] < *changes/3 || results["noop"] == 0 || results["created"] == 0 {
				t.Errorf("too little was tried: %v", results)
			}
		})
	}
}

func send(t *testing.T, server testserver.Server, bulk string, writes int) []gjson.Result {
	_, reply, err := server.Try("POST", "/_bulk", bulk) // an update of a missing document fails on both sides
	items := gjson.Get(reply, "items.#.*").Array()
	if err != nil || len(items) != writes {
		t.Fatalf("%.500s %v", reply, err)
	}
	return items
}

// normal spells a converted document whatever the order of its keys and entries.
func normal(t *testing.T, document, shape string) string {
	var visit func(node *jsontree.Node)
	visit = func(node *jsontree.Node) {
		if len(node.Items) > 0 && node.Items[0].Get(reshape.NameKey) != nil {
			byName := jsontree.NewObject()
			for _, entry := range node.Items {
				byName.Members = append(byName.Members, jsontree.Member{Key: entry.Get(reshape.NameKey).Text(), Value: entry})
			}
			*node = *byName
		}
		for _, item := range node.Items {
			visit(item)
		}
		for _, value := range node.All() {
			visit(value)
		}
	}
	tree := parse(t, document)
	if shape == "version 1" && tree.Get("attrs").Len() == 0 {
		tree.Delete("attrs")
	}
	visit(tree)
	return tree.Canonical()
}

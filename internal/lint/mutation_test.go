package lint

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// The pools are things that people write, valid or not. They do not come from the linter's tables.
const (
	typePool = `["text", "keyword", "long", "integer", "double", "date", "boolean", "ip", "geo_point", "object", "nested", "binary",
		"string", "int", "flattened", "flat_object", "dense_vector", "wildcard", "constant_keyword", "version", "match_only_text",
		"unsigned_long", "scaled_float", "alias", "histogram", "completion", "half_float", "long_range", "geo_shape", "token_count"]`
	valuePool     = `[-1, 0, 3, 1.5, "2", "", "none", "true", "yes", true, false, null, [], ["a"], {}, {"a": 1}]`
	parameterPool = `{"index": false, "index": "not_analyzed", "doc_values": false, "store": true, "norms": false, "fielddata": true,
		"analyzer": "english", "analyzer": "klingon", "normalizer": "lowercase", "normalizer": "plain", "ignore_above": 64, "boost": 2,
		"format": "yyyy/MM/dd", "format": "YYYY-MM-DDTHH:mm", "null_value": "NULL", "null_value": 0, "coerce": true, "ignore_malformed": true,
		"enabled": false, "dynamic": "strict", "dynamic": "runtime", "include_in_all": false, "index_options": "positions", "index_options": "docs",
		"copy_to": "nowhere", "copy_to": "customer", "copy_to": "offers.seller", "eager_global_ordinals": true, "term_vector": "yes",
		"similarity": "boolean", "index_phrases": true, "subobjects": false, "time_series_dimension": true, "description": "what it is",
		"properties": {"inner": {"type": "long"}}, "fields": {"raw": {"type": "keyword"}}, "fields": {"raw": {}}, "required": true}`
	settingPool = `{"number_of_shards": 2, "number_of_shards": 0, "refresh_interval": "-1", "refresh_interval": 30, "max_result_window": 50000,
		"lifecycle.name": "logs", "mode": "logsdb", "codec": "fastest", "auto_expand_replicas": "0-1", "auto_expand_replicas": true,
		"mapping.total_fields.limit": 5, "mapping.total_fields.limit": 5000, "mapping.depth.limit": 1, "mapping.nested_fields.limit": 1,
		"mapping.field_name_length.limit": 6, "mapping.ignore_malformed": true, "default_pipeline": "absent", "final_pipeline": "_none",
		"sort.field": "absent", "sort.field": "note", "uuid": "abc", "blocks.write": true, "routing_partition_size": 2, "max_ngram_diff": 0,
		"number_of_routing_shards": 4, "translog.sync_interval": "10s", "merge.policy.max_merged_segment": "2gb", "queries.cache.enabled": false,
		"query.default_field": ["title"], "routing.allocation.total_shards_per_node": 5, "mapper.dynamic": false, "shards": 1}`
	fieldPool = `{"extra": {"type": "keyword"}, "a.b.c": {"type": "long"}, "title": {"type": "keyword"}, "title": {"properties": {"x": {"type": "long"}}},
		"sku.part": {"type": "keyword"}, "offers.tax": {"type": "float"}, "customer.id": {"type": "long"}, "_id": {"type": "keyword"}, "type": "keyword",
		"link": {"type": "alias", "path": "absent"}, "link": {"type": "alias", "path": "offers.price"}, "link": {"type": "alias", "path": "placed"},
		"runtime": {"type": "long"}, "type": {"type": "keyword"}, "": {"type": "long"}, "bag": {"dynamic": true}, "bag": {"type": "nested"}}`
)

// mutator makes one random edit to a template, of the kinds that people make.
type mutator struct {
	*rand.Rand
	elasticsearch bool // whose vectors to prefer
}

func newMutator(seed uint64) mutator { return mutator{Rand: rand.New(rand.NewPCG(seed, 0))} }

func pick[T any](m mutator, from []T) T { return from[m.IntN(len(from))] }

func pool(text string) *jsontree.Node {
	node, err := jsontree.Parse([]byte(text))
	if err != nil {
		panic(err)
	}
	return node
}

// objects lists the objects in a tree that have members and whose key, or whose parent's, is wanted.
func objects(node *jsontree.Node, key, parentKey string, wanted func(key, parentKey string) bool) (found []*jsontree.Node) {
	if len(node.Members) > 0 && wanted(key, parentKey) {
		found = append(found, node)
	}
	for _, item := range node.Items {
		found = append(found, objects(item, "", "", wanted)...)
	}
	for name, child := range node.All() {
		found = append(found, objects(child, name, key, wanted)...)
	}
	return found
}

// mutate reports whether the edit that it drew was possible in body.
func (m mutator) mutate(body *jsontree.Node) bool {
	kind := m.IntN(13)
	candidates := objects(body, "", "", func(key, parentKey string) bool {
		switch kind {
		case 0, 1, 2, 3:
			return parentKey == "properties" || parentKey == "fields" || key == "mapping"
		case 4, 5:
			return key == "settings"
		case 6:
			return key == "properties"
		}
		return true
	})
	if len(candidates) == 0 {
		return false
	}
	object := pick(m, candidates)
	at := m.IntN(len(object.Members))
	member := &object.Members[at]
	add := func(from string) {
		added := pick(m, pool(from).Members)
		object.Set(added.Key, added.Value)
	}
	switch kind {
	case 0:
		object.Set("type", pick(m, pool(typePool).Items))
	case 1, 2, 3:
		add(parameterPool)
	case 4, 5:
		add(settingPool)
	case 6:
		add(fieldPool)
	case 7:
		member.Key = m.typo(member.Key)
	case 8:
		items := member.Value.List()
		if len(items) == 0 || !items[0].Is(jsontree.String) {
			return false
		}
		item := pick(m, items)
		item.Literal = m.typo(item.Literal)
	case 9:
		object.Members = slices.Delete(object.Members, at, at+1)
	case 10:
		member.Value = pick(m, pool(valuePool).Items)
	case 11: // a brace in the wrong place, or a paste into the same object
		moved := *member
		moved.Value = moved.Value.Clone()
		other := pick(m, candidates)
		other.Members = append(other.Members, moved)
	case 12:
		member.Value = jsontree.NewObject().Set("_doc", member.Value)
	}
	return true
}

func (m mutator) typo(word string) string {
	if len(word) < 2 {
		return word + "x"
	}
	at := m.IntN(len(word) - 1)
	return pick(m, []string{
		word[:at] + word[at+1:],
		word[:at] + word[at+1:at+2] + word[at:at+1] + word[at+2:],
		word + "s",
		strings.ToUpper(word[:1]) + word[1:],
	})
}

//go:embed testdata/edits.jsonc
var editsText string

var edits = sync.OnceValue(func() *jsontree.Node { return pool(editsText) })

func (m mutator) draw(section string) *jsontree.Node {
	return pick(m, edits().Get(section).Items).Clone()
}

// drawPair picks a name, and then one of its values.
func (m mutator) drawPair(section string) (string, *jsontree.Node) {
	member := pick(m, edits().Get(section).Members)
	return member.Key, pick(m, member.Value.Items).Clone()
}

// overlay sets what patch has, and keeps the rest of each object.
func overlay(base, patch *jsontree.Node) {
	for key, value := range patch.All() {
		if own := base.Get(key); own.Is(jsontree.Object) && value.Is(jsontree.Object) {
			overlay(own, value)
		} else {
			base.Set(key, value)
		}
	}
}

func nested(value *jsontree.Node, keys ...string) *jsontree.Node {
	for _, key := range slices.Backward(keys) {
		value = jsontree.NewObject().Set(key, value)
	}
	return value
}

// mutateAll edits one or two of a trial's templates, or adds another. It describes the edits, or
// returns "" if they changed nothing.
func (m mutator) mutateAll(one *trial) string {
	var labels []string
	for range 1 + m.IntN(5)/3 {
		main := one.layers[len(one.layers)-1]
		layer := pick(m, append(slices.Clone(one.layers), main))
		before, label := layer.Body.String(), ""
		switch kind := m.IntN(20); {
		case kind < 6:
			if m.mutate(layer.Body) {
				label = "an edit"
			}
		case kind < 8 && (main.Kind == mapping.Legacy || main.Kind == mapping.Composable):
			labels = append(labels, m.addTemplate(one))
		case kind < 9 && main.Kind == mapping.Composable:
			patch := m.draw("bodies")
			layer, before, label = main, "", patch.String()
			overlay(main.Body, patch)
		case layer.Block().Is(jsontree.Object):
			patch := m.patch()
			label = patch.String()
			m.apply(layer.Block(), patch)
		}
		if label != "" && layer.Body.String() != before {
			labels = append(labels, label)
		}
	}
	return strings.Join(labels, "; ")
}

// apply lays a patch over a block, whose settings may be spelled another way.
func (mutator) apply(block, patch *jsontree.Node) {
	if settings := block.Get("settings"); settings.Is(jsontree.Object) && patch.Get("settings") != nil {
		flat := jsontree.NewObject()
		for _, setting := range slices.Concat(mapping.ReadSettings(settings), mapping.ReadSettings(patch.Get("settings"))) {
			flat.Set("index."+setting.Key, setting.Value)
		}
		block.Set("settings", flat)
		patch.Delete("settings")
	}
	overlay(block, patch)
}

// patch draws a field, a setting, an analyzer or a larger piece.
func (m mutator) patch() *jsontree.Node {
	switch kind := m.IntN(12); {
	case kind < 4:
		field := m.draw("fields")
		for kind < 2 && field.Get("type").Text() != map[bool]string{true: "dense_vector", false: "knn_vector"}[m.elasticsearch] {
			field = m.draw("fields")
		}
		for range m.IntN(3) {
			field.Set(m.drawPair(map[bool]string{true: "vector_parameters", false: "parameters"}[kind < 2]))
		}
		return nested(field, "mappings", "properties", pick(m, []string{"f", "f", "host", "customer.id"}))
	case kind < 7:
		name, value := m.drawPair("settings")
		return nested(value, "settings", "index."+name)
	case kind < 10:
		return m.draw("blocks")
	}
	return m.analyzer()
}

func (m mutator) analyzer() *jsontree.Node {
	analysis := jsontree.NewObject()
	name := func(kind string) *jsontree.Node {
		drawn := m.draw(kind)
		if !drawn.Is(jsontree.Object) {
			return drawn
		}
		own := fmt.Sprint("drawn", analysis.Ensure(kind).Len())
		analysis.Get(kind).Set(own, drawn)
		return jsontree.NewString(own)
	}
	analyzer := m.draw("analyzer")
	if m.IntN(6) > 0 {
		filters := jsontree.NewArray(name("filter"))
		if m.IntN(3) == 0 {
			analysis.Ensure("filter").Set("alike", pick(m, edits().Get("filter").Items[:9]).Clone())
			filters.Items = append(filters.Items, jsontree.NewString("alike"))
		}
		analyzer = jsontree.NewObject().Set("tokenizer", jsontree.NewString("standard")).Set("filter", filters)
		if part := pick(m, []string{"tokenizer", "char_filter", "", ""}); part != "" {
			analyzer.Set(part, name(part))
		}
	}
	field := pool(`{"type": "text", "analyzer": "standard"}`).Set(pick(m, []string{"analyzer", "search_analyzer"}), jsontree.NewString("drawn"))
	return nested(analysis.Set("analyzer", nested(analyzer, "drawn")), "settings", "analysis").Set("mappings", nested(field, "properties", "words"))
}

// addTemplate adds a template for the same indices: a legacy one to be merged, or a composable one that may tie.
func (m mutator) addTemplate(one *trial) string {
	main := one.layers[len(one.layers)-1]
	if len(main.Patterns()) == 0 {
		return ""
	}
	pattern, rank := main.Patterns()[0].Text(), int64(max(main.Priority()+m.IntN(3)-1, 0))
	body := jsontree.NewObject()
	if main.Kind == mapping.Composable {
		pattern = pick(m, []string{pattern + "-eu", pattern[:len(pattern)/2] + "*", "other-*"})
		body.Set("priority", jsontree.NewInt(min(rank, int64(main.Priority()))))
	} else {
		body.Set("order", jsontree.NewInt(int64(main.Priority()+2*m.IntN(2)-1)))
		if fields := main.Body.Get("mappings", "properties"); len(fields.List()) > 0 && len(fields.Members) > 0 && m.IntN(4) > 0 {
			name := pick(m, fields.Members).Key + pick(m, []string{"", "", ".part"})
			overlay(body, nested(nested(pick(m, pool(typePool).Items[:12]), "type"), "mappings", "properties", name))
		} else {
			overlay(body, m.patch())
		}
	}
	body.Set("index_patterns", jsontree.NewArray(jsontree.NewString(pattern)))
	second := &mapping.Template{Name: fmt.Sprint("second", len(one.layers)), Kind: main.Kind, Body: body}
	one.layers = slices.Insert(one.layers, len(one.layers)-1, second)
	return "a second template " + body.String()
}

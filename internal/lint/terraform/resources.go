package terraform

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/mapping/schema"
)

// resource is how a provider turns a resource into the body of a request.
type resource struct {
	kind mapping.Kind
	form form
}

// form is how a resource spells its body.
type form int

const (
	nameOnly   form = iota
	whole           // in one string
	spelledOut      // an attribute or block for each key
	index           // an attribute for each setting
)

// resources are those of the elasticstack and opensearch providers, and of the elasticsearch provider
// that the latter grew out of.
var resources = map[string]resource{
	"elasticstack_elasticsearch_index_template":     {mapping.Composable, spelledOut},
	"elasticstack_elasticsearch_component_template": {mapping.Component, spelledOut},
	"elasticstack_elasticsearch_index":              {mapping.Index, index},
	"elasticstack_elasticsearch_ingest_pipeline":    {Pipeline, nameOnly},

	"opensearch_composable_index_template": {mapping.Composable, whole},
	"opensearch_component_template":        {mapping.Component, whole},
	"opensearch_index_template":            {mapping.Legacy, whole},
	"opensearch_index":                     {mapping.Index, index},
	"opensearch_ingest_pipeline":           {Pipeline, nameOnly},

	"elasticsearch_composable_index_template": {mapping.Composable, whole},
	"elasticsearch_component_template":        {mapping.Component, whole},
	"elasticsearch_index_template":            {mapping.Legacy, whole},
	"elasticsearch_index":                     {mapping.Index, index},
	"elasticsearch_ingest_pipeline":           {Pipeline, nameOnly},
}

// builder makes one template. It keeps the first fault, after which its trees are of no use.
type builder struct {
	*scope
	file     string
	includes mapping.Includes
	included map[string]int32
	fault    *Fault
}

func (b *builder) template(block *hclsyntax.Block, r resource) *mapping.Template {
	t := &mapping.Template{Name: block.Labels[1], Kind: r.kind, File: b.file, Unused: b.unused}
	if attribute := block.Body.Attributes["name"]; attribute != nil {
		// Without its name, a template can still be checked.
		if name := textOf(b.evaluate(attribute.Expr).value); name != "" {
			t.Name, t.Named = name, true
		}
	}
	if strings.HasPrefix(block.Labels[0], "elasticstack_") {
		t.Engine = engine.Every(engine.Elasticsearch)
	}
	switch r.form {
	case nameOnly:
		t.Body = b.object(block)
	case whole:
		t.Body = b.whole(block)
	case spelledOut:
		t.Body = b.spelledOut(block)
	case index:
		t.Body = b.index(block)
	}
	// The providers have sent this resource to either API, so its body decides.
	if t.Kind == mapping.Legacy && (t.Body.Get("template").Is(jsontree.Object) || cmp.Or(t.Body.Get("composed_of"), t.Body.Get("priority"), t.Body.Get("data_stream")) != nil) {
		t.Kind = mapping.Composable
	}
	t.Includes = b.includes
	return t
}

func (b *builder) object(block *hclsyntax.Block) *jsontree.Node {
	return &jsontree.Node{Kind: jsontree.Object, Pos: b.at(block.TypeRange)}
}

// whole reads a resource that has the body in one string.
func (b *builder) whole(block *hclsyntax.Block) *jsontree.Node {
	var body *jsontree.Node
	if attribute := cmp.Or(block.Body.Attributes["body"], block.Body.Attributes["template"]); attribute != nil {
		body = b.decoded(attribute.Expr)
	}
	if !body.Is(jsontree.Object) {
		b.fault = cmp.Or(b.fault, faultAt(block.TypeRange, "its body is not a JSON object"))
	}
	return body
}

// spelledOut reads a resource that has an attribute or block for each key of the body.
func (b *builder) spelledOut(block *hclsyntax.Block) *jsontree.Node {
	body := b.object(block)
	b.attributes(body, block, func(name string) (key string, encoded bool) {
		if name == "metadata" {
			return "_meta", true
		}
		if slices.Contains([]string{"index_patterns", "composed_of", "ignore_missing_component_templates", "priority", "version", "allow_auto_create"}, name) {
			return name, false
		}
		return "", false
	})
	b.blocks(block, "data_stream", func(stream *hclsyntax.Block) { add(body, "data_stream", b.object(stream)) })
	b.blocks(block, "template", func(inner *hclsyntax.Block) {
		template := b.object(inner)
		b.attributes(template, inner, func(name string) (string, bool) { return name, true })
		b.aliases(template, inner)
		add(body, "template", template)
	})
	if body.Get("template") == nil {
		add(body, "template", b.object(block))
	}
	return body
}

// index reads a resource that has an attribute for each setting, with _ for each dot.
func (b *builder) index(block *hclsyntax.Block) *jsontree.Node {
	body, settings := b.object(block), b.object(block)
	b.attributes(body, block, func(name string) (string, bool) {
		if name == "mappings" || name == "aliases" {
			return name, true
		}
		return "", false
	})
	names := map[string]string{"index_knn": "knn", "index_knn_algo_param_ef_search": "knn.algo_param.ef_search"}
	for _, setting := range schema.Named("settings").Names(engine.Supported()) {
		names[strings.ReplaceAll(setting, ".", "_")] = setting
	}
	b.attributes(settings, block, func(name string) (string, bool) {
		if kind, found := strings.CutPrefix(name, "analysis_"); found {
			return "analysis." + kind, true
		} else if name == "index_similarity_default" {
			return "similarity.default", true
		}
		return names[name], false
	})
	b.blocks(block, "settings", func(list *hclsyntax.Block) {
		b.blocks(list, "setting", func(setting *hclsyntax.Block) {
			pair := b.object(setting)
			if b.attributes(pair, setting, func(name string) (string, bool) { return name, false }); pair.Get("value") != nil {
				add(settings, pair.Get("name").Text(), pair.Get("value"))
			}
		})
	})
	b.aliases(body, block)
	return add(body, "settings", settings)
}

func (b *builder) aliases(holder *jsontree.Node, block *hclsyntax.Block) {
	aliases := b.object(block)
	b.blocks(block, "alias", func(inner *hclsyntax.Block) {
		alias := b.object(inner)
		b.attributes(alias, inner, func(name string) (string, bool) { return name, name == "filter" })
		name := alias.Get("name").Text()
		alias.Delete("name")
		add(aliases, name, alias)
	})
	if aliases.Len() > 0 {
		add(holder, "aliases", aliases)
	}
}

func add(object *jsontree.Node, key string, value *jsontree.Node) *jsontree.Node {
	object.Members = append(object.Members, jsontree.Member{Key: key, Pos: value.Pos, Value: value})
	return object
}

// attributes adds to object those of a block that keyOf gives a key. An encoded one is JSON in a string.
func (b *builder) attributes(object *jsontree.Node, block *hclsyntax.Block, keyOf func(name string) (key string, encoded bool)) {
	inOrder := slices.SortedFunc(maps.Values(block.Body.Attributes), func(x, y *hclsyntax.Attribute) int { return x.SrcRange.Start.Byte - y.SrcRange.Start.Byte })
	for _, attribute := range inOrder {
		key, encoded := keyOf(attribute.Name)
		var value *jsontree.Node
		if key != "" && encoded {
			value = b.decoded(attribute.Expr)
		} else if key != "" {
			value = b.plain(attribute.Expr)
		}
		// To a provider, null and "" both mean that the attribute is not set.
		if value != nil && !value.Is(jsontree.Null) && (!value.Is(jsontree.String) || value.Text() != "") {
			object.Members = append(object.Members, jsontree.Member{Key: key, Pos: b.at(attribute.NameRange), Value: value})
		}
	}
}

// blocks visits the blocks of one type, and each that a dynamic block makes.
func (b *builder) blocks(parent *hclsyntax.Block, name string, visit func(*hclsyntax.Block)) {
	for _, block := range parent.Body.Blocks {
		if block.Type == name {
			visit(block)
		}
		over := block.Body.Attributes["for_each"]
		if block.Type != "dynamic" || !slices.Equal(block.Labels, []string{name}) || over == nil {
			continue
		}
		outer, item := b.scope, name
		if iterator := block.Body.Attributes["iterator"]; iterator != nil && len(iterator.Expr.Variables()) == 1 {
			item = iterator.Expr.Variables()[0].RootName()
		}
		for _, b.scope = range outer.each(item, over.Expr) {
			if loop := b.loops[item]; !loop.value.IsKnown() {
				b.fault = cmp.Or(b.fault, loop.fault)
			}
			b.blocks(block, "content", visit)
		}
		b.scope = outer
	}
}

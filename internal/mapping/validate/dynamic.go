package validate

import (
	"cmp"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/mapping/schema"
)

func (c *checker) dynamicTemplates(root *jsontree.Node) {
	if list := root.Get("dynamic_templates"); list != nil {
		for _, item := range list.Items {
			if len(item.Members) != 1 || !item.Members[0].Value.Is(jsontree.Object) {
				c.report(DynamicTemplate, item.Pos, "", "Each dynamic template must be an object with one key, its name.").
					fix(`{"strings": {"match_mapping_type": "string", "mapping": {"type": "keyword"}}}`)
				continue
			}
			c.dynamicTemplate(item.Members[0])
		}
	}
}

func (c *checker) dynamicTemplate(template jsontree.Member) {
	name, rule := template.Key, template.Value
	before := len(c.problems)
	c.members(rule, "dynamic_template", " in a dynamic template", name)
	c.conditions(rule, name)
	matches := rule.Get("match") != nil || rule.Get("path_match") != nil || rule.Get("match_mapping_type") != nil
	switch {
	case len(c.problems) > before:
	case rule.Get("mapping") == nil && rule.Get("runtime") == nil:
		c.report(DynamicTemplate, template.Pos, name, `The dynamic template %q has no "mapping".`, name).fix(`"mapping": {"type": "keyword"}`)
	case !matches && c.only(engine.Every(engine.OpenSearch), esBefore(7, 13)):
		c.report(DynamicTemplate, template.Pos, name, "The dynamic template %q needs match, path_match or match_mapping_type.", name).fix(`"match": "*"`)
	case rule.Get("mapping") != nil && rule.Get("runtime") != nil:
		c.report(DynamicTemplate, template.Pos, name, `The dynamic template %q cannot have both "mapping" and "runtime".`, name)
	case rule.Get("mapping") != nil:
		c.dynamicMapping(template)
	case rule.Get("match_mapping_type").Text() == "object" || rule.Get("match_mapping_type").Text() == "binary":
		c.report(DynamicTemplate, template.Pos, name, "The dynamic template %q matches a type that cannot be a runtime field.", name)
	case rule.Get("runtime", "type") != nil && rule.Get("runtime", "type").Text() != "{dynamic_type}":
		c.runtimeType(rule.Get("runtime", "type"), name)
	}
}

func (c *checker) conditions(rule *jsontree.Node, name string) {
	kinds := rule.Get("match_mapping_type")
	if kinds.Is(jsontree.Array) && !c.Target.Meets(esSince(8, 13)) {
		c.report(OtherEngine, kinds.Pos, name, "%s takes one match_mapping_type, not an array.", c.Target)
	}
	for _, kind := range kinds.List() {
		if kind.Text() != "*" {
			in := place{schema.Named("match_mapping_type"), InvalidValue, "match_mapping_type", " (use string, long, double, boolean, date, object or *)"}
			c.name(in, kind.Text(), kind.Pos, name, keyed("match_mapping_type"))
		}
	}
	if match := rule.Get("match"); rule.Get("match_pattern").Text() == "regex" && match.Is(jsontree.String) {
		if fault := schema.RegexFault(match.Text()); fault != "" {
			c.report(InvalidValue, match.Pos, name, "%s is not a regular expression: %s.", shown(match), fault)
		}
	}
}

// detectedTypes is the type that a field gets from its JSON value if the mapping names none.
var detectedTypes = map[string]string{"string": "text", "long": "long", "double": "float", "boolean": "boolean", "date": "date", "object": "object"}

// carelessTypes leave it to their parent to notice unknown parameters, and in a dynamic template they have none.
var carelessTypes = []string{"object", "nested", "geo_point", "geo_shape", "flat_object", "constant_keyword", "percolator", "join", "alias"}

// dynamicMapping checks the definition that fields will get. Most engines do so only when one arrives.
func (c *checker) dynamicMapping(template jsontree.Member) {
	definition := template.Value.Get("mapping").Clone()
	if name := definition.Get("type"); name == nil || name.Is(jsontree.Null) || name.Text() == "{dynamic_type}" {
		detected := detectedTypes[template.Value.Get("match_mapping_type").Text()]
		if detected == "" && c.suitsSomeDetectedType(definition) {
			return
		}
		detected = cmp.Or(detected, "text")
		definition.Set("type", &jsontree.Node{Kind: jsontree.String, Pos: definition.Pos, Literal: detected})
	}
	before := len(c.problems)
	c.definition(jsontree.Member{Key: template.Key, Pos: template.Pos, Value: definition}, strings.ReplaceAll(template.Key, ".", "_"))
	found := slices.DeleteFunc(c.problems[before:], func(p *Problem) bool {
		return strings.Contains(p.Message, "{name}") || strings.Contains(p.Message, "{dynamic_type}")
	})
	c.problems = c.problems[:before+len(found)]
	for _, problem := range found {
		if problem.Kind.isAccepted() {
			continue
		}
		problem.Message = "The dynamic template " + quoted(template.Key) + " fails on the first field that it matches. " + problem.Message
		if problem.Kind == UnknownParameter && c.Target.Meets(esBefore(8, 0)) {
			problem.doubt("Elasticsearch 7 ignores it")
		}
		if problem.Kind == UnknownParameter && c.Target.Meets(olderParser()) && slices.Contains(carelessTypes, definition.Get("type").Text()) {
			problem.doubt("OpenSearch ignores it for this type")
		}
		if !c.addsFields() {
			problem.doubt("the mapping is not dynamic anywhere")
		}
		problem.Kind = DynamicTemplate
	}
}

func (c *checker) suitsSomeDetectedType(definition *jsontree.Node) bool {
	for _, typeName := range detectedTypes {
		if !slices.ContainsFunc(definition.Members, func(m jsontree.Member) bool {
			return !schema.Named(typeName).Knows(m.Key, c.Target) && !schema.Named("keyword").Knows(m.Key, c.Target)
		}) {
			return true
		}
	}
	return false
}

// isDynamic reports whether a document can bring a new field, and so set a dynamic template off.
func (c *checker) isDynamic() bool {
	open := func(object *jsontree.Node) bool {
		dynamic := strings.ToLower(object.Get("dynamic").Text())
		return dynamic != "false" && dynamic != "strict" && (dynamic != "" || object == c.Root)
	}
	if open(c.Root) {
		return true
	}
	for field := range mapping.Fields(c.Root) {
		if open(field.Definition) {
			return true
		}
	}
	return false
}

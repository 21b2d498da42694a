package validate

import (
	"cmp"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/mapping/schema"
)

// ownMapping checks each definition as it is written, before anything overrides it.
func (c *checker) ownMapping() {
	root, types := c.Mapping()
	if root == nil {
		return
	}
	if len(types) > 0 && !c.toleratesType(types) {
		c.report(TypedMapping, types[0].Pos, "", "The mapping is wrapped in the type %q; types ended with Elasticsearch 6.", types[0].Key).
			fix("# Remove the %s level, and move what it holds up.", quoted(types[0].Key))
	}
	c.mappingRoot(root)
}

func (c *checker) mappingRoot(root *jsontree.Node) {
	c.members(root, "root", " at the root of a mapping", "")
	for _, name := range []string{"_source", "_routing", "_field_names"} {
		c.members(root.Get(name), name, " of "+name, name)
	}
	if source := root.Get("_source"); source.Get("mode") != nil && source.Get("enabled") != nil {
		c.conflict(source.Get("mode"), "_source", "cannot have both mode and enabled")
	}
	for _, format := range root.Get("dynamic_date_formats").List() {
		if c.dateFormat(format, "dynamic_date_formats"); strings.HasPrefix(format.Text(), "epoch_") {
			c.report(InvalidValue, format.Pos, "dynamic_date_formats", "%s cannot be used to detect dates.", shown(format))
		}
	}
	c.properties(root, "")
	c.dynamicTemplates(root)
	if runtime := root.Get("runtime"); runtime != nil && c.Target.Meets(schema.Named("root").On("runtime")) {
		for _, field := range runtime.Members {
			c.runtimeField(field)
		}
	}
}

// toleratesType reports whether the target unwraps _doc, as Elasticsearch does in newer templates.
func (c *checker) toleratesType(types []jsontree.Member) bool {
	return c.Saved || len(types) == 1 && types[0].Key == "_doc" &&
		(c.Kind == mapping.Composable || c.Kind == mapping.Component) && c.Target.Meets(engine.Every(engine.Elasticsearch))
}

func (c *checker) runtimeType(name *jsontree.Node, path string) bool {
	return c.name(place{schema.Named("runtime_types"), UnknownType, "type", " for a runtime field"}, name.Text(), name.Pos, path, keyed("type"))
}

func (c *checker) properties(parent *jsontree.Node, path string) {
	properties := parent.Get("properties")
	if properties == nil {
		return
	}
	for _, field := range properties.Members {
		first, _, _ := strings.Cut(field.Key, ".")
		emptyPart := first == "" || strings.Contains(strings.TrimRight(field.Key, "."), "..")
		switch {
		case path == "" && emptyPart && c.only(olderParser()), field.Key == "" && (path == "" || c.only(esSince(8, 6))):
			c.report(InvalidField, field.Pos, mapping.Join(path, field.Key), "The field name %q has an empty part.", field.Key)
		case field.Key != "" && strings.TrimSpace(field.Key) == "" && c.only(esSince(8, 6)):
			c.report(InvalidField, field.Pos, mapping.Join(path, field.Key), "A field's name cannot be only spaces.")
		case path == "" && c.only(schema.Named("metadata").On(first)):
			c.report(InvalidField, field.Pos, field.Key, "%q is a metadata field, and cannot be defined under \"properties\".", first)
		default:
			c.definition(field, mapping.Join(path, field.Key))
		}
	}
}

func (c *checker) definition(field jsontree.Member, path string) {
	definition := field.Value
	switch name := definition.Get("type"); {
	case definition.Is(jsontree.Array) && definition.Len() == 0:
	case !definition.Is(jsontree.Object):
		problem := c.report(InvalidField, definition.Pos, path, "The definition of %q must be an object, but is %s.", path, shown(definition))
		if schema.Named("types").Lists(definition.Text(), c.Target) && field.Key != "type" {
			problem.fix(`%s: {"type": %s}`, quoted(field.Key), definition)
		}
	case name != nil && !name.Is(jsontree.Null):
		if c.fieldType(name, path) {
			c.parameters(field, name.Text(), path)
		}
	case definition.Get("properties") != nil || definition.Len() == 1 && definition.Get("enabled") != nil || c.inheritsFields(path):
		c.parameters(field, "object", path)
	default:
		c.untyped(field, path)
	}
}

// inheritsFields reports whether the engine joins an object with its components' before it reads it.
func (c *checker) inheritsFields(path string) bool {
	return c.Kind == mapping.Composable && c.Target.Meets(esSince(8, 11)) &&
		(c.Partial || c.field(path).Get("properties") != nil)
}

func (c *checker) untyped(field jsontree.Member, path string) {
	for _, m := range field.Value.Members {
		problem := Problem{Kind: UnknownParameter, Pos: m.Pos, Path: path, Message: quoted(path) + " has no type, and the unknown parameter " + quoted(m.Key)}
		if m.Key != "type" && problem.suggest(m.Key, []string{"type", "properties"}, func(closest string) string { return pair(closest, m.Value) }) != "" {
			c.problems = append(c.problems, &problem)
			return
		}
	}
	c.report(InvalidField, field.Pos, path, "%q has neither a type nor properties.", path).fix(`# Add "type", such as "keyword" or "object".`)
}

// counterparts maps a type to the nearest that an engine without it has.
var counterparts = map[string]string{
	"flattened": "flat_object", "flat_object": "flattened", "dense_vector": "knn_vector", "knn_vector": "dense_vector",
	"point": "xy_point", "xy_point": "point", "shape": "xy_shape", "xy_shape": "shape",
	"semantic_text": "semantic", "semantic": "semantic_text", "match_only_text": "text", "wildcard": "keyword",
	"constant_keyword": "keyword", "version": "keyword", "counted_keyword": "keyword", "unsigned_long": "long",
	"string": "keyword", "int": "integer", "bool": "boolean", "datetime": "date", "timestamp": "date", "number": "double",
	"varchar": "keyword", "str": "keyword", "uuid": "keyword", "enum": "keyword", "bigint": "long", "decimal": "double", "json": "object",
	"date_time": "date", "ip_address": "ip", "geo_location": "geo_point",
}

func (c *checker) fieldType(name *jsontree.Node, path string) bool {
	types := schema.Named("types")
	if name.Kind >= jsontree.Array {
		c.report(InvalidValue, name.Pos, path, "The type of %q must be a name, but is %s.", path, name.Kind).
			fix(`# A field that is called "type" belongs under "properties".`)
		return false
	}
	if c.name(place{types, UnknownType, "field type", ""}, name.Text(), name.Pos, path, keyed("type")) {
		c.sameProduct(name, path)
		return true
	}
	if other := counterparts[name.Text()]; types.Lists(other, c.Target) {
		problem := c.problems[len(c.problems)-1]
		if problem.Fix = keyed("type")(other); problem.Kind == UnknownType {
			problem.Message = "Unknown field type " + quoted(name.Text()) + "; did you mean " + quoted(other) + "?"
		}
	}
	return false
}

// sameProduct finds types that are each valid somewhere, but nowhere together.
func (c *checker) sameProduct(name *jsontree.Node, path string) {
	on := schema.Named("types").On(name.Text())
	switch product := on.Oldest().Name; {
	case product == "" || product == c.bound.to:
	case c.bound.to == "":
		c.bound.path, c.bound.name, c.bound.to = path, name.Text(), product
	default:
		c.report(OtherEngine, name.Pos, path, "No engine has both the field type %q, which is only in %s, and %q, which %q uses.",
			name.Text(), on, c.bound.name, c.bound.path)
	}
}

// synonymousParameters are the two engines' words for one thing in a vector field.
var synonymousParameters = map[string]string{"dims": "dimension", "dimension": "dims", "dimensions": "dims", "element_type": "data_type", "data_type": "element_type"}

func (c *checker) parameters(field jsontree.Member, typeName, path string) {
	definition := field.Value
	if table := schema.Named(typeName); table != nil && (definition.Len() > 1 || definition.Get("type") == nil) {
		in := place{table, UnknownParameter, "parameter", " for the type " + typeName}
		for _, m := range definition.Members {
			if other := synonymousParameters[m.Key]; other != "" && !table.Knows(m.Key, c.Target) && table.Knows(other, c.Target) {
				c.report(UnknownParameter, m.Pos, path, "Unknown parameter %q%s; did you mean %q?", m.Key, in.of, other).fix("%s", pair(other, m.Value))
				continue
			}
			c.member(in, m, path)
		}
	}
	if (mapping.Field{Definition: definition}).IsObject() {
		c.properties(definition, path)
		return
	}
	c.consistency(field, typeName, path)
	if multiFields := definition.Get("fields"); multiFields != nil {
		for _, multiField := range multiFields.Members {
			c.multiField(multiField, mapping.Join(path, multiField.Key))
		}
	}
}

func (c *checker) multiField(field jsontree.Member, path string) {
	copyTo := field.Value.Get("copy_to")
	switch typeName := cmp.Or(field.Value.Get("type").Text(), "object"); {
	case strings.Contains(field.Key, "."):
		c.report(InvalidField, field.Pos, path, "The name of the multi-field %q cannot contain a dot.", field.Key)
	case field.Value.Get("type") == nil && field.Value.Is(jsontree.Object):
		c.report(InvalidField, field.Pos, path, "The multi-field %q has no type.", path).fix(`"type": "keyword"`)
	case field.Value.Is(jsontree.Object) && (typeName == "object" || typeName == "nested" || typeName == "alias" || typeName == "join"):
		c.report(InvalidField, field.Pos, path, "The multi-field %q cannot have the type %s.", path, typeName)
	case typeName == "dense_vector" && c.only(esSince(8, 0)):
		c.report(InvalidField, field.Pos, path, "The multi-field %q cannot have the type %s.", path, typeName)
	case field.Value.Get("fields").Len() > 0 && c.only(esSince(8, 0)):
		c.report(InvalidField, field.Pos, path, "The multi-field %q cannot have multi-fields of its own.", path).fix("# Move them up, beside %s.", quoted(field.Key))
	case len(copyTo.List()) > 0:
		c.report(CopyTarget, copyTo.Pos, path, "The multi-field %q cannot have copy_to.", path).fix("# Move copy_to to the field that holds it.")
	default:
		c.definition(field, path)
	}
}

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

// conflict reports that a field cannot have the parameter at value, if it is set.
func (c *checker) conflict(value *jsontree.Node, path, format string, args ...any) {
	if value != nil {
		c.report(InvalidField, value.Pos, path, "%q "+format+".", append([]any{path}, args...)...)
	}
}

func (c *checker) denseVector(field jsontree.Member, path string) {
	definition := field.Value
	dims, element := definition.Get("dims"), cmp.Or(definition.Get("element_type").Text(), "float")
	size, similarity, options := int(number(dims, 0)), definition.Get("similarity"), definition.Get("index_options")
	indexed := definition.Get("index").Text()
	if c.only(esBefore(8, 11)) {
		c.require(field, path, "dims", "384")
		if indexed = cmp.Or(indexed, "false"); indexed == "true" {
			c.require(field, path, "similarity", `"cosine"`)
		}
	}
	switch {
	case dims.Is(jsontree.String) && c.only(esSince(8, 11)):
		c.report(InvalidValue, dims.Pos, path, `"dims" must be a number, not a string.`).fix(`"dims": %d`, size)
	case element == "bit" && size%8 != 0:
		c.conflict(dims, path, "holds bits, so its dims must be a multiple of 8, but are %d", size)
	case element != "bit" && size > 4096:
		c.conflict(dims, path, "can have 4,096 dimensions at most, but has %d", size)
	case indexed == "true" && size > 1024 && c.only(esBefore(8, 8)) && c.only(esSince(8, 0)):
		c.conflict(dims, path, "can have 1,024 dimensions at most if it is indexed, but has %d", size)
	}
	if element == "bit" && similarity.Text() != "l2_norm" {
		c.conflict(similarity, path, "holds bits, so its similarity must be l2_norm")
	}
	if options.Is(jsontree.Null) {
		options = nil
	}
	if indexed == "false" && c.only(esSince(8, 0)) {
		c.conflict(cmp.Or(similarity, options), path, `can have similarity and index_options only with "index": true`)
	}
	if options.Is(jsontree.Object) && c.Target.Meets(esSince(8, 0)) {
		c.vectorIndex(options, element, size, path)
	}
}

func (c *checker) vectorIndex(options *jsontree.Node, element string, size int, path string) {
	c.members(options, "dense_vector.index_options", " in index_options", path)
	c.members(options.Get("rescore_vector"), "rescore_vector", " in rescore_vector", path)
	name := options.Get("type")
	quantizer, _, quantized := strings.Cut(name.Text(), "_")
	switch {
	case name == nil:
		c.report(InvalidField, options.Pos, path, `The index_options of %q need a "type".`, path).fix(`"type": "hnsw"`)
		return
	case quantized && (element == "byte" || element == "bit"):
		c.conflict(name, path, "holds %ss, which %s cannot quantize", element, name.Text())
	case quantizer == "int4" && size%2 != 0:
		c.conflict(name, path, "has %d dimensions, but %s needs an even number", size, name.Text())
	case quantizer == "bbq" && size > 0 && size < 64 && name.Text() != "bbq_disk":
		c.conflict(name, path, "has %d dimensions, but %s needs 64 or more", size, name.Text())
	}
	graph := strings.HasSuffix(name.Text(), "hnsw")
	for key, applies := range map[string]bool{"m": graph, "ef_construction": graph, "confidence_interval": strings.HasPrefix(quantizer, "int"), "rescore_vector": quantized} {
		if !applies {
			c.conflict(options.Get(key), path, "has an index of the type %s, which takes no %q", name.Text(), key)
		}
	}
}

func (c *checker) knnVector(field jsontree.Member, path string) {
	definition := field.Value
	model, method := definition.Get("model_id"), definition.Get("method")
	if model != nil {
		c.conflict(method, path, "cannot have both a method and a model_id")
		if c.only(engine.Since(engine.OpenSearch, 2, 17)) {
			c.conflict(definition.Get("dimension"), path, "takes its dimension from its model_id")
		}
		return
	}
	c.require(field, path, "dimension", "384")
	dataType := strings.ToLower(cmp.Or(definition.Get("data_type").Text(), "float"))
	// Without a search structure, the server checks less.
	searched := method != nil || c.Settings.Get("knn").Text() == "true"
	switch size := int(number(definition.Get("dimension"), 0)); {
	case searched && size > 16_000:
		c.conflict(definition.Get("dimension"), path, "can have 16,000 dimensions at most, but has %d", size)
	case searched && dataType == "binary" && size%8 != 0:
		c.conflict(definition.Get("dimension"), path, "is binary, so its dimension must be a multiple of 8, but is %d", size)
	}
	if dataType == "binary" || dataType == "byte" {
		c.conflict(cmp.Or(definition.Get("mode"), definition.Get("compression_level")), path, "can have a mode or compression_level only if its data_type is float")
	}
	library := strings.ToLower(cmp.Or(method.Get("engine").Text(), definition.Get("engine").Text()))
	if library == "" && c.only(engine.Since(engine.OpenSearch, 2, 18)) && definition.Get("compression_level").Text() != "4x" {
		library = "faiss"
	}
	if searched {
		c.knnSpace(definition, library, dataType, path)
	}
	compressions := map[string][]string{"lucene": {"1x", "4x"}, "faiss": {"1x", "2x", "8x", "16x", "32x"}, "nmslib": {"1x"}}[library]
	if level := definition.Get("compression_level"); compressions != nil && !slices.Contains(compressions, level.Text()) && c.only(osBefore(3, 6)) {
		c.conflict(level, path, "uses %s, whose compression_level is one of %s", library, strings.Join(compressions, ", "))
	}
	if method.Is(jsontree.Object) {
		c.knnMethod(method, library, dataType, path)
	}
}

func (c *checker) knnSpace(definition *jsontree.Node, library, dataType, path string) {
	outer, inner := definition.Get("space_type"), definition.Get("method", "space_type")
	space := cmp.Or(inner, outer)
	switch name := strings.ToLower(space.Text()); {
	case space == nil:
	case outer != nil && inner != nil && !strings.EqualFold(outer.Text(), inner.Text()):
		c.conflict(outer, path, "has the space_type %s, but its method has %s", outer.Text(), inner.Text())
	case (name == "hamming") != (dataType == "binary"):
		c.conflict(space, path, "has %s data and the space_type %s; hamming goes with binary data, and only with that", dataType, name)
	case (name == "l1" || name == "linf") && (library == "faiss" || library == "lucene"):
		c.conflict(space, path, "uses %s, which does not have the space_type %s", library, name)
	}
}

func (c *checker) knnMethod(method *jsontree.Node, library, dataType, path string) {
	c.members(method, "knn_vector.method", " in a method", path)
	switch name := method.Get("name"); {
	case name == nil:
		c.report(InvalidField, method.Pos, path, `The method of %q needs a "name".`, path).fix(`"name": "hnsw"`)
	case name.Text() == "ivf":
		c.conflict(name, path, "uses ivf, which must be trained first; name the trained model in model_id")
	case library == "nmslib" && dataType != "float":
		c.conflict(method.Get("engine"), path, "uses nmslib, which takes only float data")
	case name.Text() == "hnsw" && schema.Named("hnsw."+library) != nil:
		parameters := method.Get("parameters")
		c.members(parameters, "hnsw."+library, " for hnsw in "+library, path)
		for key, value := range parameters.All() {
			if value.Is(jsontree.String) && key != "encoder" {
				c.conflict(value, path, "needs a number for %q, not a string", key)
			}
		}
		if encoder := parameters.Get("encoder", "name"); library == "lucene" && (encoder.Text() == "pq" || dataType != "float") {
			c.conflict(encoder, path, "uses lucene, which has only the sq encoder, and only for float data")
		}
	}
}

// knnSetting checks that vectors which ask for a search structure are in an index that builds one.
func (c *checker) knnSetting(field mapping.Field) {
	asks := cmp.Or(field.Definition.Get("method"), field.Definition.Get("model_id"), field.Definition.Get("mode"), field.Definition.Get("compression_level"))
	if asks == nil || c.Settings.Get("knn").Text() == "true" || c.Kind == mapping.Bare {
		return
	}
	problem := c.report(InvalidField, asks.Pos, field.Path, "%q asks for approximate search, which needs index.knn.", field.Path).fix("# In the settings:\n\"index.knn\": true")
	if !c.Target.And(engine.Every(engine.OpenSearch)).Within(engine.Since(engine.OpenSearch, 2, 19)) || !c.Target.Meets(engine.Since(engine.OpenSearch, 2, 19)) {
		problem.doubt("before 2.19, OpenSearch accepts it and builds no search structure")
	}
}

package validate

import (
	"cmp"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// mode is Elasticsearch's index.mode.
func (c *checker) mode() string {
	return strings.ToLower(cmp.Or(c.Settings.Get("mode").Text(), "standard"))
}

func (c *checker) indexMode() {
	if !c.Target.Meets(esSince(8, 0)) {
		return
	}
	mode, source := c.mode(), c.Root.Get("_source")
	sourceMode := strings.ToLower(cmp.Or(c.Settings.Get("mapping.source.mode").Text(), source.Get("mode").Text()))
	timed := mode == "time_series" || mode == "logsdb"
	switch mode {
	case "time_series":
		c.timeSeries()
	case "lookup":
		if c.Settings.Int("number_of_shards", 1) != 1 {
			c.settingProblem(InvalidValue, "number_of_shards", "must be 1 in a lookup index").fix(`"index.number_of_shards": 1`)
		}
	}
	for _, name := range []string{"routing_path", "time_series.start_time", "time_series.end_time"} {
		routed := name == "routing_path" && c.Settings.Get("logsdb.route_on_sort_fields").Text() == "true"
		if (timed || mode == "standard" || mode == "lookup") && mode != "time_series" && !routed && len(c.Settings.List(name)) > 0 {
			c.settingProblem(InvalidValue, name, "needs the index.mode time_series, but that is %s", mode)
		}
	}
	if timed && (source.Get("enabled").Text() == "false" || sourceMode == "disabled") {
		c.settingProblem(InvalidValue, "mode", "is %s, in which _source cannot be disabled", mode)
	}
	if filtered := source.Get("includes").Len()+source.Get("excludes").Len() > 0; filtered && (sourceMode == "synthetic" || timed && sourceMode == "") {
		problem := c.report(InvalidValue, source.Pos, "_source", "A synthetic _source cannot have includes or excludes.")
		if sourceMode == "" && c.Target.Meets(esSince(8, 17)) {
			problem.doubt("without an Enterprise licence, " + mode + " stores _source")
		}
	}
	if c.Settings.Get("recovery.use_synthetic_source").Text() == "true" && sourceMode != "synthetic" && !timed {
		c.settingProblem(InvalidValue, "recovery.use_synthetic_source", "needs a synthetic _source")
	}
}

func (c *checker) timeSeries() {
	for _, name := range []string{"sort.field", "sort.order", "sort.mode", "sort.missing", "routing_partition_size"} {
		if c.Settings.Get(name) != nil && c.Settings.Get(name).Text() != "1" {
			c.settingProblem(InvalidValue, name, "cannot be set in a time series index, which sorts and routes by its dimensions")
		}
	}
	for _, routed := range []*jsontree.Node{c.Root.Get("_routing", "required"), c.Body.Get("data_stream", "allow_custom_routing")} {
		if routed.Text() == "true" {
			c.report(InvalidValue, routed.Pos, "_routing", "A time series index routes by its dimensions, so it cannot have other routing.")
		}
	}
	if c.Cost.Nested > 0 && (c.only(esBefore(8, 19)) || c.Target == engine.Only(engine.Engine{Name: engine.Elasticsearch, Major: 9})) {
		c.settingProblem(InvalidValue, "mode", "is time_series, which takes nested fields only from 8.19 and 9.1")
	}
	paths := c.Settings.List("routing_path")
	var dimensions []string
	for field := range mapping.Leaves(c.Root) {
		if c.isDimension(field) {
			dimensions = append(dimensions, field.Path)
		} else if at := slices.IndexFunc(paths, func(path *jsontree.Node) bool { return mapping.Match(path.Text(), field.Path) }); at >= 0 && field.Type() != "alias" && field.Definition.Get("time_series_dimensions") == nil {
			c.report(InvalidField, paths[at].Pos, field.Path, `%q matches index.routing_path, so it needs "time_series_dimension": true.`, field.Path)
		}
	}
	for _, path := range paths {
		if object := (mapping.Field{Definition: c.field(path.Text())}); object.Definition != nil && object.IsObject() {
			c.report(InvalidField, path.Pos, path.Text(), "%q is an object, so index.routing_path must name the fields in it.", path.Text()).fix("%s", quoted(path.Text()+".*"))
		}
	}
	anyDimension := strings.Contains(c.Root.String(), `"time_series_dimension`) // also in dynamic templates
	if len(paths) > 0 && !anyDimension && c.field(paths[0].Text()) == nil {
		c.report(FirstDocument, paths[0].Pos, "index.routing_path", "Every document fails: it is routed by %q, but no field is mapped as a dimension.", paths[0].Text()).
			fix(`%s: {"type": "keyword", "time_series_dimension": true}`, paths[0])
	}
	// For a data stream, the server takes the path from the dimensions.
	if len(paths) == 0 && (c.Timestamp() == "" || !anyDimension) {
		problem := c.settingProblem(InvalidValue, "mode", "is time_series, which needs index.routing_path or, in a data stream, a dimension")
		problem.fix(`# Give the fields that identify a series "time_series_dimension": true.`)
		if len(dimensions) > 0 {
			problem.fix(`"index.routing_path": [%s]`, quoted(dimensions[0]))
		}
	}
	if limit := c.Settings.Int("mapping.dimension_fields.limit", len(dimensions)); len(dimensions) > limit {
		c.settingProblem(OverLimit, "mapping.dimension_fields.limit", "is below the %d dimensions", len(dimensions))
	}
}

// isDimension also holds for the fields of a pass-through object that is one.
func (c *checker) isDimension(field mapping.Field) bool {
	for path := field.Path; path != ""; path = mapping.Parent(path) {
		if definition := c.field(path); definition.Get("time_series_dimension").Text() == "true" && (path == field.Path || definition.Get("type").Text() == "passthrough") {
			return true
		}
	}
	return false
}

// dimension checks a field's own parameters for time series.
func (c *checker) dimension(definition *jsontree.Node, typeName, path string) {
	dimension, metric := definition.Get("time_series_dimension"), definition.Get("time_series_metric")
	if metric.Is(jsontree.Null) {
		metric = nil
	}
	noDocValues := definition.Get("doc_values").Text() == "false"
	switch {
	case dimension.Text() != "true":
		if noDocValues {
			c.conflict(metric, path, "is a metric, so it needs doc values")
		}
	case metric != nil:
		c.conflict(metric, path, "cannot be both a dimension and a metric")
	case noDocValues || definition.Get("index").Text() == "false" && c.only(esBefore(9, 2)):
		c.conflict(dimension, path, "is a dimension, so it must be indexed and have doc values")
	case definition.Get("normalizer").Is(jsontree.String):
		c.conflict(dimension, path, "is a dimension, so it cannot have a normalizer")
	case definition.Get("ignore_above") != nil && c.only(esBefore(8, 0)):
		c.conflict(dimension, path, "is a dimension, so it cannot have ignore_above")
	case typeName == "geo_point" || c.only(esBefore(8, 0)) && slices.Contains([]string{"double", "float", "half_float", "boolean"}, typeName):
		c.conflict(dimension, path, "has the type %s, which cannot be a dimension", typeName)
	}
}

// timestamp checks the time field of a data stream, or of an index whose mode needs one.
func (c *checker) timestamp() {
	name := c.Timestamp()
	declared := c.Root.Get("_data_stream_timestamp", "enabled")
	byMode := c.mode() == "time_series" || c.mode() == "logsdb"
	if name == "" && (byMode || declared.Text() == "true" && c.only(engine.Every(engine.Elasticsearch))) {
		name = "@timestamp"
	}
	if name == "" {
		return
	}
	field := mapping.Field{Path: name, Definition: c.field(name)}
	fault := func(at *jsontree.Node, format string, args ...any) *Problem {
		return c.report(InvalidField, cmp.Or(at.Pos, c.Body.Pos), name, "The time field %q "+format+".", append([]any{name}, args...)...)
	}
	elasticsearch := c.only(engine.Every(engine.Elasticsearch))
	switch definition := field.Definition; {
	case c.Root.Get("enabled").Text() == "false":
		fault(c.Root.Get("enabled"), "is never indexed in a disabled mapping, so every document is refused")
	case c.Root.Get("runtime", name) != nil && byMode:
		fault(c.Root.Get("runtime", name), "cannot be a runtime field, since the index is sorted by it")
	case definition == nil:
		if !byMode && c.Timestamp() == "" {
			fault(declared, "is not mapped")
		}
	case field.Type() != "date" && field.Type() != "date_nanos" && (elasticsearch || !isNumeric(field.Type())):
		fault(cmp.Or(definition.Get("type"), definition), "must be a date, but has the type %s", field.Type()).fix(`"type": "date"`)
	case definition.Get("doc_values").Text() == "false":
		fault(definition.Get("doc_values"), "needs doc values")
	case !elasticsearch:
	case definition.Get("index").Text() == "false" && c.only(esBefore(9, 1)):
		fault(definition.Get("index"), "must be indexed")
	case definition.Get("null_value") != nil:
		fault(definition.Get("null_value"), "cannot have a null_value")
	case definition.Get("store").Text() == "true" || definition.Get("fields").Len() > 0 || len(definition.Get("copy_to").List()) > 0:
		fault(definition, "cannot be stored or copied, or have multi-fields")
	case definition.Get("ignore_malformed").Text() == "true" && c.mode() != "logsdb":
		fault(definition.Get("ignore_malformed"), "cannot have ignore_malformed")
	}
}

// isNumeric holds for the types whose doc values OpenSearch takes for a time.
func isNumeric(typeName string) bool {
	return wholeBits[typeName] > 0 || slices.Contains([]string{"double", "float", "half_float", "scaled_float", "unsigned_long"}, typeName)
}

// dataStream checks what a template may have only with a data stream, or only without.
func (c *checker) dataStream() {
	if c.Kind != mapping.Composable {
		return
	}
	stream := c.Body.Get("data_stream")
	for _, key := range []string{"lifecycle", "data_stream_options"} {
		if own := c.Block().Get(key); stream == nil && own.Is(jsontree.Object) && c.Target.Meets(engine.Every(engine.Elasticsearch)) {
			c.report(InvalidValue, own.Pos, key, "%q can be used only in the template of a data stream.", key).fix(`"data_stream": {}`)
		}
	}
	required := c.Root.Get("_routing", "required")
	if stream != nil && required.Text() == "true" && stream.Get("allow_custom_routing").Text() != "true" && c.only(engine.Every(engine.Elasticsearch)) {
		c.report(InvalidValue, required.Pos, "_routing", "A data stream can require routing only if it allows custom routing.").fix(`"data_stream": {"allow_custom_routing": true}`)
	}
}

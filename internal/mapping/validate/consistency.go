package validate

import (
	"cmp"
	"math"
	"net/netip"
	"strconv"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
)

func (c *checker) require(field jsontree.Member, path, name, example string) {
	if last := len(c.problems) - 1; last >= 0 && c.problems[last].Path == path && strings.HasPrefix(c.problems[last].Fix, quoted(name)+":") {
		return // it is there, but misspelled
	}
	if field.Value.Get(name) == nil {
		c.report(InvalidField, field.Pos, path, "%q has the type %s, which needs %q.", path, field.Value.Get("type").Text(), name).fix("%q: %s", name, example)
	}
}

// consistency checks the parameters of a leaf that depend on each other or on its type.
func (c *checker) consistency(field jsontree.Member, typeName, path string) {
	definition := field.Value
	require := func(name, example string) { c.require(field, path, name, example) }
	switch typeName {
	case "text":
		c.text(definition, path)
	case "date", "date_nanos", "date_range":
		c.dateFormat(definition.Get("format"), path)
		if locale := definition.Get("locale"); strings.Count(locale.Text(), "-")+strings.Count(locale.Text(), "_") > 2 {
			c.conflict(locale, path, "has a locale of more than three parts")
		}
	case "dense_vector":
		c.denseVector(field, path)
	case "knn_vector":
		c.knnVector(field, path)
	case "flattened":
		if c.only(esSince(7, 17)) && (definition.Get("fields").Len() > 0 || len(definition.Get("copy_to").List()) > 0) {
			c.conflict(cmp.Or(definition.Get("fields"), definition.Get("copy_to")), path, "is flattened, so it cannot have multi-fields or copy_to")
		}
	case "completion":
		c.contexts(definition.Get("contexts"), path)
	case "alias":
		require("path", `"other_field"`)
	case "token_count":
		require("analyzer", `"standard"`)
	case "aggregate_metric_double":
		require("metrics", `["min", "max", "sum", "value_count"]`)
	case "constant_keyword":
		if c.only(engine.Every(engine.OpenSearch)) {
			require("value", `"constant"`)
		}
	case "scaled_float":
		require("scaling_factor", "100")
		if factor, err := strconv.ParseFloat(definition.Get("scaling_factor").Text(), 64); err == nil && factor <= 0 {
			c.report(InvalidValue, definition.Get("scaling_factor").Pos, path, `"scaling_factor" must be above zero.`)
		}
	case "join":
		if strings.Contains(path, ".") {
			c.report(InvalidField, field.Pos, path, "The join field %q must be at the root of the mapping.", path)
		}
	}
	if definition.Len() > 1 && typeName != "alias" {
		c.nullValue(definition, typeName, path)
		c.dimension(definition, typeName, path)
		c.meta(definition.Get("meta"), path)
	}
}

func (c *checker) meta(meta *jsontree.Node, path string) {
	if meta.Len() > 5 {
		c.report(InvalidValue, meta.Pos, path, `"meta" can have 5 entries, but has %d.`, meta.Len())
	}
	for key, value := range meta.All() {
		switch {
		case !value.Is(jsontree.String):
			c.report(InvalidValue, value.Pos, path, `The values in "meta" must be strings, but %q is %s.`, key, shown(value))
		case len([]rune(key)) > 20 || len([]rune(value.Text())) > 50 && c.only(esBefore(9, 1), engine.Every(engine.OpenSearch)):
			c.report(InvalidValue, value.Pos, path, `In "meta", a key can have 20 characters and a value 50; %q is longer.`, key)
		}
	}
}

func (c *checker) text(definition *jsontree.Node, path string) {
	if definition.Len() == 1 {
		return
	}
	unindexed := definition.Get("index").Text() == "false"
	options := definition.Get("index_options").Text()
	noPositions := options == "docs" || options == "freqs"
	for _, m := range definition.Members {
		on := m.Value.Text() == "true" || m.Value.Is(jsontree.Object)
		switch {
		case unindexed && on && (m.Key == "fielddata" || m.Key == "index_phrases" || m.Key == "index_prefixes"):
			c.report(InvalidField, m.Pos, path, `%q cannot have %s with "index": false.`, path, m.Key)
		case noPositions && (m.Key == "index_phrases" && on || m.Key == "position_increment_gap" && m.Value.Text() != "-1"):
			c.report(InvalidField, m.Pos, path, `%q cannot have %s with "index_options": %q, which keeps no positions.`, path, m.Key, options)
		case m.Key == "fielddata_frequency_filter":
			c.members(m.Value, m.Key, " of "+m.Key, path)
		case m.Key == "index_prefixes" && !m.Value.Is(jsontree.Null):
			c.members(m.Value, "index_prefixes", " of index_prefixes", path)
			if !m.Value.Is(jsontree.Object) || number(m.Value.Get("min_chars"), 2) > number(m.Value.Get("max_chars"), 5) {
				c.report(InvalidValue, m.Value.Pos, path, `"index_prefixes" must be an object whose min_chars is at most its max_chars.`).
					fix(`"index_prefixes": {"min_chars": 2, "max_chars": 5}`)
			}
		}
	}
}

func number(value *jsontree.Node, fallback float64) float64 {
	if parsed, err := strconv.ParseFloat(value.Text(), 64); err == nil {
		return parsed
	}
	return fallback
}

const geohashDigits = "0123456789bcdefghjkmnpqrstuvwxyz"

// wholeBits is the width of each type of whole number.
var wholeBits = map[string]int{"byte": 8, "short": 16, "integer": 32, "long": 64}

func (c *checker) nullValue(definition *jsontree.Node, typeName, path string) {
	value := definition.Get("null_value")
	if value == nil || value.Is(jsontree.Null) {
		return
	}
	parsed, fits := number(value, math.NaN()), true
	switch typeName {
	case "boolean":
		fits = value.Text() == "true" || value.Text() == "false"
	case "double", "float", "scaled_float":
		fits = !math.IsNaN(parsed)
	case "half_float":
		fits = math.Abs(parsed) < 65520
	case "ip": // older parsers only warn about these
		_, err := netip.ParseAddr(value.Text())
		fits = err == nil || !c.only(esSince(8, 0))
	case "date", "date_nanos":
		fits = definition.Get("format") != nil || !c.only(esSince(8, 0)) || strings.IndexAny(value.Text(), "0123456789") == 0 && strings.Count(value.Text(), ".") < 2 || strings.HasPrefix(value.Text(), "-")
	case "geo_point":
		text := value.Text()
		fits = value.Kind >= jsontree.Array || value.Is(jsontree.String) && (strings.ContainsAny(text, ",(") || strings.Trim(text, geohashDigits) == "")
	case "byte", "short", "integer", "long":
		bound := math.Ldexp(1, wholeBits[typeName]-1)
		fits = parsed == math.Trunc(parsed) && parsed >= -bound && parsed <= bound-1
	}
	if !fits {
		c.report(InvalidValue, value.Pos, path, `"null_value" must be a valid %s, but is %s.`, typeName, shown(value))
	}
}

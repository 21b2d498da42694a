package query

import (
	"strings"

	"esctl/internal/jsontree"
)

// Keys that stand beside a field's name in a clause, and are not fields.
const (
	commonOptions = "boost _name"
	geoOptions    = commonOptions + " distance distance_type validation_method ignore_unmapped"
)

// clauseFields lists the fields that a clause names. Those inside scripts and query strings are not read.
func clauseFields(clause string, body *jsontree.Node) []Field {
	switch clause {
	case "term", "terms_set", "range", "prefix", "wildcard", "regexp", "fuzzy", "span_term", "intervals", "common",
		"match", "match_phrase", "match_phrase_prefix", "match_bool_prefix", "neural", "neural_sparse",
		"text_expansion", "weighted_tokens", "geo_grid":
		return keyedFields(body, "")
	case "terms":
		if body.Len() == 1 {
			return keyedFields(body, "")
		}
		return keyedFields(body, commonOptions+" value_type")
	case "geo_distance", "geo_polygon", "geo_shape", "shape", "xy_shape":
		return keyedFields(body, geoOptions)
	case "geo_bounding_box":
		return keyedFields(body, geoOptions+" type")
	case "knn":
		if field := body.Get("field"); field.Is(jsontree.String) {
			return namedFields(field)
		}
		return keyedFields(body, "")
	case "exists", "distance_feature", "rank_feature", "percolate", "semantic", "sparse_vector", "field_masking_span", "span_field_masking":
		return namedFields(body.Get("field"))
	case "multi_match", "combined_fields", "query_string", "simple_query_string", "more_like_this":
		return append(namedFields(body.Get("fields")), namedFields(body.Get("default_field"))...)
	case "function_score":
		fields := ScoreFields(body)
		for _, function := range body.Get("functions").List() {
			fields = append(fields, ScoreFields(function)...)
		}
		return fields
	}
	return nil
}

// ScoreFields lists the fields that one function of a function_score reads.
func ScoreFields(function *jsontree.Node) (fields []Field) {
	for name, options := range function.All() {
		switch name {
		case "field_value_factor", "random_score":
			fields = append(fields, namedFields(options.Get("field"))...)
		case "gauss", "linear", "exp":
			fields = append(fields, keyedFields(options, "multi_value_mode")...)
		}
	}
	return fields
}

func aggregationFields(aggregation string, body *jsontree.Node) []Field {
	holders := []*jsontree.Node{body}
	switch aggregation {
	case "filter":
		return nil
	case "matrix_stats":
		return namedFields(body.Get("fields"))
	case "multi_terms":
		holders = body.Get("terms").List()
	case "top_metrics":
		holders = body.Get("metrics").List()
	case "weighted_avg":
		holders = []*jsontree.Node{body.Get("value"), body.Get("weight")}
	case "composite":
		holders = CompositeSources(body)
	}
	var fields []Field
	for _, holder := range holders {
		fields = append(fields, namedFields(holder.Get("field"))...)
	}
	return fields
}

// CompositeSources lists the options of each source of a composite aggregation.
func CompositeSources(body *jsontree.Node) (sources []*jsontree.Node) {
	for _, source := range body.Get("sources").List() {
		for _, definition := range source.All() {
			for _, options := range definition.All() {
				sources = append(sources, options)
			}
		}
	}
	return sources
}

// keyedFields reads the keys of body as fields, except for the options, which are separated by spaces.
func keyedFields(body *jsontree.Node, options string) (fields []Field) {
	if body == nil {
		return nil
	}
	for _, member := range body.Members {
		if !hasWord(options, member.Key) {
			fields = append(fields, Field{Name: member.Key, Pos: member.Pos, Options: member.Value})
		}
	}
	return fields
}

// namedFields reads a string, or an array of them, as fields.
func namedFields(value *jsontree.Node) (fields []Field) {
	for _, item := range value.List() {
		if item.Is(jsontree.String) {
			name, _, _ := strings.Cut(item.Literal, "^")
			fields = append(fields, Field{Name: name, Pos: item.Pos})
		}
	}
	return fields
}

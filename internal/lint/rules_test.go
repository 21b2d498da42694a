package lint

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"esctl/internal/engine"
)

func target(t *testing.T, name string) engine.Set {
	t.Helper()
	if name == "" {
		return engine.Supported()
	}
	set, err := engine.ParseTarget(name)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// verdict lists a report's findings as "severity rule", each once.
func verdict(report Report) string {
	var found []string
	for _, f := range report.Findings {
		found = append(found, fmt.Sprint(f.Severity, " ", f.Rule))
	}
	slices.Sort(found)
	return strings.Join(slices.Compact(found), ", ")
}

func withFields(fields string) string { return `{"mappings": {"properties": {` + fields + `}}}` }

func repeated(count int, format string) string {
	var parts []string
	for i := range count {
		parts = append(parts, fmt.Sprintf(format, i))
	}
	return strings.Join(parts, ",")
}

// composing is a snippet with the components a and b, and a template made of them.
func composing(a, b string) string {
	return "PUT _component_template/a\n{\"template\": " + a + "}\nPUT _component_template/b\n{\"template\": " + b +
		"}\nPUT _index_template/t\n{\"index_patterns\": \"t-*\", \"composed_of\": [\"a\", \"b\"]}"
}

// besideA is a snippet with a template for a-*, and another.
func besideA(pattern string, priority int) string {
	return fmt.Sprintf("PUT _index_template/a\n{\"index_patterns\": %q}\nPUT _index_template/b\n{\"index_patterns\": %q, \"priority\": %d}", "a-*", pattern, priority)
}

func dynamic(templates string) string {
	return `{"mappings": {"dynamic_templates": [` + templates + `]}}`
}

func TestRulesFireAndStaySilent(t *testing.T) {
	const keyword, long = `{"type": "keyword"}`, `{"type": "long"}`
	objectThenLeaf := composing(withFields(`"a": {"properties": {"b": `+long+`}}`), withFields(`"a": `+long))
	for _, c := range []struct{ name, engine, text, want string }{
		{"one engine's type", "", withFields(`"a": {"type": "flattened"}`), ""},
		{"the other engine's type", "opensearch:2.19", withFields(`"a": {"type": "flattened"}`), "error other-engine"},
		{"a later version's type", "opensearch:2.6", withFields(`"a": {"type": "flat_object"}`), "error other-engine"},
		{"a type of some minor version", "opensearch:2", withFields(`"a": {"type": "flat_object"}`), ""},
		{"types of both engines", "", withFields(`"a": {"type": "flattened"}, "b": {"type": "flat_object"}`), "error other-engine"},
		{"plugins", "opensearch:3.5", `{"settings": {"knn": true, "plugins.index_state_management.rollover_alias": "a"}, "mappings": {"properties": {
			"v": {"type": "knn_vector", "dimension": 3}, "t": {"type": "text", "analyzer": "kuromoji"}}}}`, ""},
		{"a type from the future", "opensearch:9.0", withFields(`"a": {"type": "hologram"}`), "warning unknown-type"},
		{"a fractional size on OpenSearch", "opensearch:2.19", `{"settings": {"translog.flush_threshold_size": "1.5gb"}}`, "error invalid-value"},
		{"a whole size on OpenSearch", "opensearch:2.19", `{"settings": {"translog.flush_threshold_size": "1536MB"}}`, ""},
		{"a fractional size on Elasticsearch", "elasticsearch:8.19", `{"settings": {"translog.flush_threshold_size": "1.5gb"}}`, ""},
		{"boost after 7", "elasticsearch:8.0", withFields(`"a": {"type": "text", "boost": 2}`), "error other-engine"},
		{"a setting in a growing family", "elasticsearch:9.1", `{"settings": {"mapping.novelty": 1}}`, "warning unknown-setting"},
		{"a typo in a growing family", "elasticsearch:9.1", `{"settings": {"mapping.total_field.limit": 1}}`, "error unknown-setting"},
		{"_doc in a new template", "elasticsearch:8.19", `{"template": {"mappings": {"_doc": {"properties": {}}}}}`, ""},
		{"_doc in an index", "", `{"mappings": {"_doc": {"properties": {}}}}`, "error typed-mapping"},
		{"an empty name inside an object", "opensearch:3.5", withFields(`"a": {"properties": {"": ` + long + `}}`), ""},
		{"a stray key under data_stream", "opensearch:3.5", `{"index_patterns": "t-*", "data_stream": {"a": 1}}`, ""},
		{"a stray parameter that a dynamic template gets away with", "opensearch:3.5", dynamic(`{"a": {"match": "*", "mapping": {"type": "geo_shape", "norms": false}}}`), "warning broken-dynamic-template"},
		{"an empty _meta in YAML", "opensearch:3.5", "mappings:\n  _meta:\n  _doc_count: {}", ""},
		{"a key twice in YAML", "", "mappings:\n  dynamic: false\n  dynamic: strict", "error duplicate-key"},

		{"types of bundled plugins", "opensearch:3.5", withFields(`"q": {"type": "percolator_ext"}, "v": {"type": "sa_vector"}`), ""},
		{"a type that may be a plugin's", "opensearch:3.5", withFields(`"v": {"type": "acme_vector"}`), "warning unknown-type"},
		{"a vector with no dimension", "", withFields(`"v": {"type": "knn_vector"}`), "error invalid-field"},
		{"the other engine's word for it", "elasticsearch:9.0", withFields(`"v": {"type": "dense_vector", "dimension": 3}`), "error unknown-parameter"},
		{"a vector before dims were optional", "elasticsearch:7.17", withFields(`"v": {"type": "dense_vector"}`), "error invalid-field"},
		{"hidden subfields, where they do not count", "elasticsearch:7.17", `{"settings": {"mapping.total_fields.limit": 2}, "mappings": {"properties": {
			"t": {"type": "text", "index_phrases": true, "index_prefixes": {}}}}}`, ""},
		{"a stream that finds its own routing path", "elasticsearch:8.19", `{"index_patterns": "t-*", "data_stream": {}, "template": {"settings": {"mode": "time_series"},
			"mappings": {"properties": {"h": {"type": "keyword", "time_series_dimension": true}}}}}`, ""},
		{"a stream whose time is a keyword", "", `{"index_patterns": "t-*", "data_stream": {}, "template": ` + withFields(`"@timestamp": `+keyword) + `}`, "error invalid-field"},
		{"a name that a script replaces", "", `{"index_patterns": "_PREFIX_-*"}`, "warning invalid-value"},
		{"a component that users make", "", `{"index_patterns": "t-*", "composed_of": ["t@custom"]}`, "warning missing-component"},
		{"an analyzer where it is ignored", "elasticsearch:7.17", dynamic(`{"a": {"match": "*", "mapping": {"type": "keyword", "analyzer": "klingon"}}}`), "warning broken-dynamic-template"},
		{"one misspelling", "", `{"index_patterns": "t-*", "data_stream": {}, "template": ` + withFields(`"@timestamp": {"type": "dat"}`) + `}`, "error unknown-type"},
		{"a mapping of aliases alone", "", `{"properties": {"a": {"type": "alias", "path": "b"}}}`, "warning alias-target"},
		{"legacy dynamic templates, where only one list is kept", "opensearch:3.5", "PUT _template/a\n" + `{"index_patterns": "a-*", "mappings": {"dynamic_templates": [{"a": {"match": "a*", "mapping": {}}}]}}` +
			"\nPUT _template/b\n" + `{"index_patterns": "a-*", "order": 1, "mappings": {"dynamic_templates": [{"b": {"match": "b*", "mapping": {}}}]}}`, "warning ignored-option"},
		{"a setting that a major version removed", "elasticsearch:9.0", `{"settings": {"translog.retention.size": "512mb"}}`, "error fails-on-first-document"},
		{"the same before that", "elasticsearch:7.17", `{"settings": {"translog.retention.size": "512mb"}}`, ""},
		{"a week-based date", "", withFields(`"a": {"type": "date", "format": "YYYY-'W'ww||yyyy-MM-dd hh:mm a||yyyy-DDD"}`), ""},
		{"minutes for months", "", withFields(`"a": {"type": "date", "format": "dd/mm/yyyy"}`), "warning misread-value"},
		{"a language for a list of stop words", "", `{"settings": {"analysis.filter.f": {"type": "stop", "stopwords": "english"}}}`, "warning misread-value"},
		{"filters in an analyzer that is not custom", "", `{"settings": {"analysis.analyzer.a": {"type": "english", "filter": ["lowercase"]}}}`, "warning ignored-option"},
		{"a dynamic template that is overridden on purpose", "", "PUT _component_template/a\n" + `{"template": ` + dynamic(`{"d": {"match": "x*", "mapping": {"type": "ip"}}}`) +
			"}\nPUT _index_template/t\n" + `{"index_patterns": "t-*", "composed_of": ["a"], "template": ` + dynamic(`{"d": {"match": "x*", "mapping": {"type": "long"}}}`) + "}", ""},
		{"legacy templates that overlap in part", "opensearch:2.19", "PUT _template/a\n" + `{"index_patterns": "a-*", "mappings": {"properties": {"f": {"type": "keyword", "ignore_above": 5}}}}` +
			"\nPUT _template/b\n" + `{"index_patterns": "*-b", "order": 1, "mappings": {"properties": {"f": ` + long + `}}}`, "error legacy-merge"},
		{"a legacy template that completes another", "opensearch", "PUT _template/a\n" + `{"index_patterns": "*", "mappings": {"properties": {"f": ` + long + `}}}` +
			"\nPUT _template/b\n" + `{"index_patterns": "b-*", "order": 1, "settings": {"sort.field": "f"}}`, ""},

		{"at the field limit", "", withFields(repeated(1000, `"f%d": `+long)), "warning near-field-limit"},
		{"over the field limit", "", withFields(repeated(1001, `"f%d": `+long)), "error mapping-limit"},
		{"well under the field limit", "", withFields(repeated(799, `"f%d": `+long)), ""},
		{"51 nested, where 50 are allowed", "elasticsearch:8.19", withFields(repeated(51, `"f%d": {"type": "nested", "dynamic": false}`)), "error mapping-limit"},
		{"51 nested, where 100 may be", "", withFields(repeated(51, `"f%d": {"type": "nested", "dynamic": false}`)), ""},
		{"20 deep", "", withFields(`"` + strings.Repeat("a.", 19) + `a": ` + long), ""},
		{"21 deep", "", withFields(`"` + strings.Repeat("a.", 20) + `a": ` + long), "error mapping-limit"},
		{"a raised limit", "", `{"settings": {"mapping.total_fields.limit": 1001}}`, "warning raised-field-limit"},

		{"an analyzer that a bare mapping cannot show", "", `{"properties": {"a": {"type": "text", "analyzer": "ours"}}}`, "warning missing-analyzer"},
		{"an analyzer from a matching template", "", "PUT _template/t\n" + `{"index_patterns": "i*", "settings": {"analysis.analyzer.ours.tokenizer": "standard"}}` +
			"\nPUT i1\n" + withFields(`"a": {"type": "text", "analyzer": "ours"}`), ""},
		{"a missing component", "", `{"index_patterns": "t-*", "composed_of": ["absent"]}`, "error missing-component"},
		{"an optional component", "", `{"index_patterns": "t-*", "composed_of": ["a"], "ignore_missing_component_templates": ["a"]}`, ""},
		{"a built-in component", "elasticsearch:8.19", `{"index_patterns": "t-*", "composed_of": ["ecs@mappings"]}`, ""},
		{"another engine's component", "opensearch:2.19", `{"index_patterns": "t-*", "composed_of": ["ecs@mappings"]}`, "error missing-component"},
		{"a pipeline that nothing shows", "", `{"settings": {"default_pipeline": "p"}}`, "warning missing-pipeline"},
		{"a pipeline that is not among the others", "", "PUT _ingest/pipeline/q\n{}\nPUT i\n" + `{"settings": {"default_pipeline": "p"}}`, "error missing-pipeline"},
		{"a stream whose time is no date", "elasticsearch:8.19", `{"index_patterns": "t-*", "data_stream": {}, "template": ` + withFields(`"@timestamp": `+long) + `}`, "error invalid-field"},

		{"an object replaced by a value, where that fails", "elasticsearch:8.10", objectThenLeaf, "error invalid-field, warning overridden-component"},
		{"an object replaced by a value, where that works", "elasticsearch:8.11", objectThenLeaf, "warning overridden-component"},
		{"a field defined twice alike", "", composing(withFields(`"a": `+keyword), withFields(`"a": `+keyword)), ""},
		{"a setting of one component changed by another", "", composing(`{"settings": {"number_of_shards": 1}}`, `{"settings": {"index.number_of_shards": 2}}`), "warning overridden-component"},
		{"a setting spelled two ways", "", composing(`{"settings": {"number_of_shards": 1}}`, `{"settings": {"index.number_of_shards": "1"}}`), ""},

		{"a tie", "", besideA("a-b-*", 0), "error priority-overlap"},
		{"no tie", "", besideA("a-b-*", 1), ""},
		{"a tie on unlikely names", "", besideA("*-b", 0), "warning priority-overlap"},
		{"a tie on unlikely names, where it is refused", "opensearch:3.5", besideA("*-b", 0), "error priority-overlap"},
		{"under a built-in template", "elasticsearch:9.1", `{"index_patterns": "logs-app-*", "priority": 50}`, "warning built-in-clash"},
		{"over a built-in template", "elasticsearch:9.1", `{"index_patterns": "logs-app-*", "priority": 500}`, ""},
		{"no built-in templates", "opensearch", `{"index_patterns": "logs-app-*", "priority": 50}`, ""},

		{"an open object", "", withFields(`"labels": {"type": "object"}`), "warning unbounded-keys"},
		{"a closed object", "", withFields(`"labels": {"type": "object", "dynamic": false}`), ""},
		{"an object that a later component closes", "", composing(withFields(`"labels": {"type": "object"}`), `{"mappings": {"dynamic": "strict"}}`), ""},
		{"a field for each attribute", "", withFields(repeated(50, `"attrs.a%d": `+keyword)), "warning attribute-fields"},
		{"a prefix for each attribute", "", withFields(repeated(50, `"attr_%d": `+keyword)), "warning attribute-fields"},
		{"a vendor's many fields", "", withFields(repeated(300, `"vendor.a%db": `+keyword) + `, "vendor.details": {"type": "object"}`), ""},
		{"a map in a designed schema", "", withFields(repeated(300, `"vendor.a%db": `+keyword) + `, "labels": {"type": "object"}`), "warning unbounded-keys"},
		{"a limit that the fields need", "", `{"settings": {"mapping.total_fields.limit": 2000}, "mappings": {"properties": {` + repeated(1230, `"f%d": `+long) + `}}}`, ""},
		{"a wide object", "", withFields(repeated(50, `"process.a%d": `+keyword)), ""},
		{"pairs in a plain object", "", withFields(`"specs.name": ` + keyword + `, "specs.value": ` + keyword), "warning attribute-fields"},
		{"many shards", "", `{"settings": {"number_of_shards": 13}}`, "warning too-many-shards"},
		{"few shards", "", `{"settings": {"number_of_shards": 12}}`, ""},
		{"fielddata", "", withFields(`"a": {"type": "text", "fielddata": true}`), "warning text-fielddata"},
		{"the wide dynamic template first", "", dynamic(`{"a": {"match": "x*", "mapping": {}}}, {"b": {"match": "xy*", "match_mapping_type": "long", "mapping": {}}}`), "warning shadowed-dynamic-template"},
		{"the narrow dynamic template first", "", dynamic(`{"b": {"match": "xy*", "mapping": {}}}, {"a": {"match": "x*", "mapping": {}}}`), ""},
		{"a dynamic template with exceptions first", "", dynamic(`{"a": {"match": "*", "unmatch": "x*", "mapping": {}}}, {"b": {"match": "x*", "mapping": {}}}`), ""},
	} {
		report, err := lintText(t.Context(), c.text, target(t, c.engine))
		if got := verdict(report); err != nil || got != c.want {
			t.Errorf("%s: got %q (%v), want %q", c.name, got, err, c.want)
		}
		for _, f := range report.Findings {
			if f.Line < 1 || f.Column < 1 || f.Fix == "" || f.Fix == "# " || f.File == "" {
				t.Errorf("%s: incomplete finding %+v", c.name, f)
			}
		}
	}
}

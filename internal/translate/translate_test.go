package translate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/mapping/schema"
	"esctl/internal/mapping/validate"
	"esctl/internal/stored"
)

func parse(t rapid.TB, text string) *jsontree.Node {
	t.Helper()
	tree, err := jsontree.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return tree
}

// version tells the engine by the number, as they share none. "?" is an unknown one.
func version(number string) engine.Engine {
	name := engine.OpenSearch
	if number[0] >= '7' {
		name = engine.Elasticsearch
	}
	if e, err := engine.New(name, number); err == nil {
		return e
	}
	return engine.Engine{}
}

func between(versions string) Between {
	from, to, _ := strings.Cut(versions, ">")
	return Between{version(from), version(to)}
}

func settingsOf(t rapid.TB, members string) stored.Settings {
	settings := stored.Settings{}
	for name, value := range parse(t, "{"+members+"}").All() {
		settings["index."+name] = value
	}
	return settings
}

func spell(settings stored.Settings) string {
	tree := jsontree.NewObject()
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		tree.Set(name, settings[name])
	}
	return tree.String()
}

func summary(changes []Change) string {
	var names []string
	for _, c := range changes {
		names = append(names, string(c.Effect)+" "+strings.TrimPrefix(c.Name, NamePrefix))
	}
	return strings.Join(names, ", ")
}

const unindexed = `"type": "object", "enabled": false`

func knn(library, space string) string {
	return fmt.Sprintf(`"type": "knn_vector", "dimension": 8, "method": {"engine": %q, "space_type": %q, "name": "hnsw", "parameters": {"m": 16, "ef_construction": 100}}`, library, space)
}

func dense(similarity string) string {
	return fmt.Sprintf(`"type": "dense_vector", "dims": 8, "index": true, "similarity": %q, "index_options": {"type": "hnsw", "m": 16, "ef_construction": 100}`, similarity)
}

func TestFields(t *testing.T) {
	const graphs, legacy = `"knn": "true"`, `"similarity.default.type": "LegacyBM25"`
	for _, c := range []struct{ versions, settings, field, want, changes string }{
		{"8.19>2.19", "", `"type": "flattened", "ignore_above": 9`, `"type": "flat_object"`, "loss field:f"},
		{"8.19>2.5", "", `"type": "flattened"`, unindexed, "loss field:f"},
		{"2.19>8.19", "", `"type": "flat_object"`, `"type": "flattened"`, "loss field:f"},
		{"8.19>2.11", "", `"type": "wildcard", "ignore_above": 9`, `"type": "keyword", "ignore_above": 9`, "loss field:f"},
		{"8.19>2.19", "", `"type": "wildcard"`, `"type": "keyword"`, "loss field:f"},
		{"2.19>8.19", "", `"type": "wildcard", "doc_values": false`, `"type": "wildcard"`, "same field:f:doc_values"},
		{"2.16>2.19", "", `"type": "wildcard", "doc_values": false`, `"type": "wildcard", "doc_values": false`, ""},
		{"8.19>2.15", "", `"type": "match_only_text"`, `"type": "match_only_text"`, "loss field:f"},
		{"8.19>2.19", "", `"type": "match_only_text"`, `"type": "match_only_text"`, ""},
		{"2.19>8.19", "", `"type": "date_range"`, `"type": "date_range"`, "loss field:f"},
		{"7.17>2.19", "", `"type": "date_range", "format": "YYYY-ww"`, `"type": "date_range", "format": "YYYY-ww"`, ""},
		{"2.19>8.19", "", `"type": "date", "format": "YYYY-ww||strictDate"`, `"type": "date", "format": "YYYY-ww||strict_date"`, "loss field:f:format"},
		{"8.19>2.19", "", `"type": "date", "format": "strict_week_date||epoch_second||'week of 'yyyy-MM-dd"`, `"type": "date", "format": "strict_week_date||epoch_second||'week of 'yyyy-MM-dd"`, ""},
		{"8.19>2.19", "", `"type": "geo_point", "index": false`, `"type": "geo_point"`, "minor field:f:index"},
		{"8.19>2.19", "", `"type": "semantic_text", "inference_id": "e5"`, `"type": "text"`, "loss field:f"},
		{"8.19>2.19", "", `"type": "text", "fields": {"h": {"type": "histogram"}}`, `"type": "text"`, "loss field:f.h"},
		{"8.19>2.19", "", `"type": "long", "time_series_metric": "gauge"`, `"type": "long"`, "minor field:f:time_series_metric"},
		{"8.19>2.19", "", `"type": "long", "script": {"source": "emit(1)"}`, `"type": "long"`, "loss field:f:script"},
		{"8.19>2.19", "", `"type": "object", "dynamic": "runtime"`, `"type": "object", "dynamic": "false"`, "loss field:f:dynamic"},
		{"8.19>2.19", "", `"subobjects": false, "properties": {"a.b": {"type": "long"}}`, `"properties": {"a": {"properties": {"b": {"type": "long"}}}}`, "loss field:f:subobjects"},
		{"7.17>8.19", "", `"type": "text", "boost": 2.0`, `"type": "text"`, "loss field:f:boost"},
		{"7.17>8.19", "", `"type": "date", "format": "strictDateTime||yyyy||week_year"`, `"type": "date", "format": "strict_date_time||yyyy||weekyear"`, "same field:f:format"},
		{"8.19>9.0", "", `"type": "long", "next_years": 1`, `"type": "long", "next_years": 1`, ""},
		{"9.0>2.19", "", `"type": "long", "next_years": 1`, `"type": "long"`, "loss field:f:next_years"},
		{"?>8.19", "", `"type": "long", "index": "no", "mistake": 1`, `"type": "long", "index": "no", "mistake": 1`, ""},
		{"8.19>9.0", "", `"type": "text", "analyzer": "persian"`, `"type": "text", "analyzer": "persian"`, "loss analyzer:persian"},
		{"2.19>3.5", "", `"type": "keyword", "similarity": "BM25"`, `"type": "keyword", "similarity": "LegacyBM25", "use_similarity": true`,
			"same setting:index.similarity.default.type, same keyword-scores"},

		{"8.19>2.19", "", dense("dot_product"), knn("lucene", "cosinesimil"), "same field:f, same setting:index.knn"},
		{"8.19>2.19", "", dense("max_inner_product"), knn("lucene", "innerproduct"), "same field:f, same setting:index.knn"},
		{"8.19>1.3", "", dense("cosine"), knn("nmslib", "cosinesimil"), "loss field:f, same setting:index.knn"},
		{"8.19>2.19", "", strings.Replace(dense("l2_norm"), "hnsw", "int8_hnsw", 1), knn("lucene", "l2"), "minor field:f, same setting:index.knn"},
		{"8.19>2.19", "", `"type": "dense_vector"`, unindexed, "loss field:f"},
		{"7.17>2.19", "", `"type": "dense_vector", "dims": 8`, `"type": "knn_vector", "dimension": 8`, "same field:f"},
		{"7.17>8.19", "", `"type": "dense_vector", "dims": 8`, `"type": "dense_vector", "dims": 8, "index": false`, "same field:f"},
		{"8.6>8.19", "", `"type": "dense_vector", "dims": 8, "index": true, "similarity": "cosine"`, dense("cosine"), "same field:f"},
		{"8.19>9.0", "", dense("cosine"), dense("cosine"), ""},
		{"8.19>7.17", "", dense("cosine"), `"type": "dense_vector", "dims": 8`, "loss field:f"},
		{"2.19>8.19", graphs, knn("faiss", "innerproduct"), dense("max_inner_product"), "same field:f, same setting:index.knn"},
		{"2.19>8.19", "", knn("lucene", "l2"), dense("l2_norm"), "same field:f"},
		{"2.11>8.19", graphs, knn("nmslib", "cosinesimil"), dense("cosine"), "loss field:f, same setting:index.knn"},
		{"2.11>2.19", graphs, knn("nmslib", "cosinesimil"), knn("nmslib", "cosinesimil"), "loss field:f"},
		{"2.19>8.19", graphs, knn("nmslib", "l1"), `"type": "dense_vector", "dims": 8, "index": false`, "loss field:f, same setting:index.knn"},
		{"2.19>8.19", graphs, `"type": "knn_vector", "model_id": "m"`, unindexed, "loss field:f, same setting:index.knn"},
		{"2.19>3.5", graphs + "," + legacy, knn("nmslib", "l2"), knn("faiss", "l2"), "same field:f"},
		{"2.19>3.5", graphs + `, "knn.space_type": "innerproduct",` + legacy, `"type": "knn_vector", "dimension": 8`, knn("faiss", "innerproduct"),
			"minor setting:index.knn.space_type, same field:f"},
	} {
		result := between(c.versions).Definition(Definition{settingsOf(t, c.settings), parse(t, `{"properties": {"f": {`+c.field+`}}}`)}, nil)
		if got := result.Mappings.Get("properties", "f"); got.Canonical() != parse(t, "{"+c.want+"}").Canonical() || summary(result.Changes) != c.changes {
			t.Errorf("%s {%s}\n got %s: %s\nwant {%s}: %s", c.versions, c.field, got, summary(result.Changes), c.want, c.changes)
		}
	}
}

func TestSettings(t *testing.T) {
	for _, c := range []struct{ versions, settings, want, changes string }{
		{"2.19>8.19", `"replication.type": "DOCUMENT", "refresh_interval": "5s"`, `"refresh_interval": "5s"`, ""},
		{"3.5>1.3", `"replication.type": "DOCUMENT", "similarity.default.type": "boolean"`, `"similarity.default.type": "boolean"`, ""},
		{"2.19>8.19", `"codec": "zstd", "codec.compression_level": "3"`, `"codec": "best_compression"`, "minor setting:index.codec, minor setting:index.codec.compression_level"},
		{"2.19>8.19", `"search.default_pipeline": "p"`, "", "loss setting:index.search.default_pipeline"},
		{"8.19>2.19", `"mode": "lookup"`, "", "loss setting:index.mode"},
		{"7.17>8.19", `"soft_deletes.enabled": "false", "translog.retention.age": "1h"`, "", "minor setting:index.soft_deletes.enabled, minor setting:index.translog.retention.age"},
		{"7.17>8.19", `"analysis.filter.g.type": "edgeNGram", "analysis.filter.nGram.type": "stop", "analysis.analyzer.a.filter": ["nGram", "edgeNGram"]`,
			`"analysis.filter.g.type": "edge_ngram", "analysis.filter.nGram.type": "stop", "analysis.analyzer.a.filter": ["nGram", "edge_ngram"]`,
			"same setting:index.analysis.analyzer.a.filter, same setting:index.analysis.filter.g.type"},
		{"8.19>9.0", `"analysis.filter.s.language": "German2"`, `"analysis.filter.s.language": "German2"`, "loss setting:index.analysis.filter.s.language"},
		{"3.5>8.19", "", "", "loss setting:index.similarity.default.type"},
		{"3.5>2.19", `"similarity.default.type": "LegacyBM25"`, `"similarity.default.type": "BM25"`, "same setting:index.similarity.default.type"},
		{"8.19>8.19", `"routing.allocation.include._tier_preference": "data_content", "routing.allocation.require.zone": "a", "analysis.filter.s.synonyms_path": "s.txt"`,
			`"analysis.filter.s.synonyms_path": "s.txt"`, "loss setting:index.analysis.filter.s.synonyms_path, minor setting:index.routing.allocation.require.zone"},
	} {
		result := between(c.versions).Definition(Definition{Settings: settingsOf(t, c.settings)}, nil)
		changes := summary(append(Leave(result.Settings, nil), result.Changes...))
		if spell(result.Settings) != spell(settingsOf(t, c.want)) || changes != c.changes {
			t.Errorf("%s {%s}\n got %s: %s\nwant {%s}: %s", c.versions, c.settings, spell(result.Settings), changes, c.want, c.changes)
		}
	}
}

func TestRuntimeFieldsAndDynamicTemplates(t *testing.T) {
	result := between("8.19>2.19").Definition(Definition{Mappings: parse(t, `{"runtime": {"day": {"type": "keyword"}}, "dynamic_templates": [
		{"late": {"match": "r_*", "runtime": {}}}, {"lists": {"match": ["a", "b"], "mapping": {"type": "long"}}},
		{"flat": {"match": "f_*", "mapping": {"type": "flattened"}}}, {"any": {"match": "*", "mapping": {"store": true, "time_series_dimension": true}}}]}`)}, nil)
	want := `{"dynamic_templates":[{"flat":{"match":"f_*","mapping":{"type":"flat_object"}}},{"any":{"match":"*","mapping":{"store":true}}}]}`
	changes := "loss mapping:runtime.day, loss mapping:dynamic_templates.late, loss mapping:dynamic_templates.lists, loss mapping:dynamic_templates.flat, " +
		"minor mapping:dynamic_templates.any:time_series_dimension"
	if result.Mappings.String() != want || summary(result.Changes) != changes || !slices.Equal(result.Unsearchable, []string{"day"}) {
		t.Errorf("got %s: %s, and %q is lost", result.Mappings, summary(result.Changes), result.Unsearchable)
	}
}

func TestAVectorWrittenForTheTargetKeepsItsDefaults(t *testing.T) {
	root := parse(t, `{"properties": {"f": {"type": "dense_vector", "dims": 8}}}`)
	if result := between("7.17>8.19").Definition(Definition{Mappings: root}, root); result.Mappings.String() != root.String() {
		t.Errorf("got %s", result.Mappings)
	}
}

func TestAVectorWrittenByHandHasItsEnginesDefaults(t *testing.T) {
	for versions, want := range map[string]string{
		"8.19>2.19": knn("lucene", "cosinesimil"), "?>2.19": knn("lucene", "cosinesimil"), "7.17>2.19": `"type": "knn_vector", "dimension": 8`,
		"8.15>8.19": `"type": "dense_vector", "dims": 8, "index": true`, "?>7.17": `"type": "dense_vector", "dims": 8`,
	} {
		root := parse(t, `{"properties": {"f": {"type": "dense_vector", "dims": 8}}}`)
		between(versions).SpellVectors(root)
		if got := between(versions).Definition(Definition{Mappings: root}, nil).Mappings.Get("properties", "f"); got.Canonical() != parse(t, "{"+want+"}").Canonical() {
			t.Errorf("%s: got %s, want {%s}", versions, got, want)
		}
	}
}

func refusals(t rapid.TB, d Definition, e engine.Engine) (found []string) {
	body := parse(t, `{"settings": `+spell(d.Settings)+`, "mappings": `+d.Mappings.Indented()+`}`)
	template, library := &mapping.Template{Name: "i", Kind: mapping.Index, Body: body}, mapping.NewLibrary()
	if err := library.Add(template); err != nil {
		t.Fatal(err)
	}
	for _, problem := range validate.Check(library.Compose(template, engine.Only(e))) {
		if problem.Kind != validate.Ignored && problem.Kind != validate.Misread {
			found = append(found, problem.Message)
		}
	}
	return found
}

// Definitions grow from the schema's own tables, by whatever lint takes on the old engine.
func TestWhatLintTakesOnOneEngineItTakesTranslatedOnAnother(t *testing.T) {
	versions := rapid.SampledFrom(strings.Fields("7.10 7.17 8.6 8.12 8.19 9.0 9.3 1.3 2.5 2.12 2.19 3.5"))
	values := rapid.SampledFrom([]string{`true`, `false`, `8`, `"8"`, `"standard"`, `"cosine"`, `"byte"`, `"docs"`, `"runtime"`, `"30s"`, `{"type": "hnsw"}`, `{"name": "hnsw"}`})
	rapid.Check(t, func(t *rapid.T) {
		b := between(versions.Draw(t, "from") + ">" + versions.Draw(t, "to"))
		names := func(table string) *rapid.Generator[string] {
			return rapid.SampledFrom(slices.Sorted(slices.Values(schema.Named(table).Names(engine.Only(b.From)))))
		}
		kind := names("types").Draw(t, "type")
		field := object("type", text(kind))
		if needed := map[string]string{denseVector: "dims", knnVector: "dimension", "scaled_float": "scaling_factor", "constant_keyword": "value"}[kind]; needed != "" {
			field.Set(needed, jsontree.NewInt(8))
		}
		d := Definition{stored.Settings{}, object("properties", object("f", field))}
		refused := func() bool { return len(refusals(t, d, b.From)) > 0 }
		if refused() {
			t.Skip()
		}
		for range 8 {
			if setting := "index." + names("settings").Draw(t, "setting"); d.Settings[setting] == nil {
				d.Settings[setting] = text(parse(t, values.Draw(t, "value")).Text())
				if refused() || d.Settings.Text(setting) == "" || IsUnspoken(setting, d.Settings[setting]) {
					delete(d.Settings, setting)
				}
			}
			if schema.Named(kind) == nil {
				continue
			}
			if key := names(kind).Draw(t, "key"); field.Get(key) == nil && typed(kind, key, b.From) {
				if field.Set(key, parse(t, values.Draw(t, "value"))); refused() {
					field.Delete(key)
				}
			}
		}
		checkTranslation(t, b, d)
	})
}

func checkTranslation(t *rapid.T, b Between, d Definition) {
	before := spell(d.Settings) + d.Mappings.String()
	result := b.Definition(d, nil)
	after := spell(result.Settings) + result.Mappings.String()
	Leave(result.Settings, nil)
	if found := refusals(t, result.Definition, b.To); len(found) > 0 {
		t.Fatalf("%s became %s: %s", before, after, found)
	}
	if spell(d.Settings)+d.Mappings.String() != before || after != before && len(result.Changes) == 0 {
		t.Fatalf("%s was changed in place, or became %s without a word", before, after)
	}
}

// typed reports whether the schema knows what a parameter holds, so that lint can tell a sensible value.
// It leaves out those that lint judges by the rest of the definition, and only for some versions.
func typed(kind, key string, e engine.Engine) bool {
	expected, _ := schema.Named(kind).Expects(key, jsontree.NewArray(jsontree.NewObject()), engine.Only(e))
	return expected != "" && key != "copy_to" && !strings.Contains(key, "time_series") && (key != "dimension" || kind == knnVector)
}

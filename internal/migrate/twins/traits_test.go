package twins

import (
	"fmt"
	"slices"
	"strings"

	"esctl/internal/dev/testserver"
)

// trait is something that one in rarity of the cases that it fits have.
type trait struct {
	name   string
	rarity int
	fits   func(*subject) bool
	apply  func(*subject)
}

// all gives every source one of the definitions.
func all(choices ...string) func(*subject) {
	return func(s *subject) { merge(s.body, s.definition(pick(s, choices...))) }
}

// newest gives one of them to the write index alone.
func newest(choices ...string) func(*subject) {
	return func(s *subject) { merge(s.newest, s.definition(pick(s, choices...))) }
}

// midRun applies one of them between the copy and the cut-over.
func midRun(onlyNewest bool, choices ...string) func(*subject) {
	return func(s *subject) {
		change, indices := s.definition(pick(s, choices...)), s.writeIndex()
		for n := 1; n < s.sources && !onlyNewest; n++ {
			indices += "," + s.source(n)
		}
		for part, path := range map[string]string{"settings": "/_settings", "mappings": "/_mapping"} {
			if body := change.Get(part); body != nil {
				s.midRun = append(s.midRun, request{"PUT", "/" + indices + path, body.String()})
			}
		}
		for alias, body := range change.Get("aliases").All() {
			s.midRun = append(s.midRun, request{"PUT", "/" + indices + "/_alias/" + alias, body.String()})
		}
	}
}

func setting(members ...string) (choices []string) {
	for _, m := range members {
		choices = append(choices, `{"settings": {`+m+`}}`)
	}
	return choices
}

func caseSensitive(analyzer string) string {
	return fmt.Sprintf(`"index.analysis.analyzer.%s.type": "custom", "index.analysis.analyzer.%[1]s.tokenizer": "standard"`, analyzer)
}

func mappings(members ...string) (choices []string) {
	for _, m := range members {
		choices = append(choices, `{"mappings": {`+m+`}}`)
	}
	return choices
}

func field(name string, parameters ...string) (choices []string) {
	for _, p := range parameters {
		choices = append(choices, `{"mappings": {"properties": {"`+name+`": {`+p+`}}}}`)
	}
	return choices
}

func (s *subject) lacks(names ...string) bool {
	return !slices.ContainsFunc(s.traits, func(t string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(t, name) })
	})
}

func without(names ...string) func(*subject) bool {
	return func(s *subject) bool { return s.lacks(names...) }
}

func elasticsearch(since string) func(*subject) bool {
	return func(s *subject) bool { return s.Is(testserver.Elasticsearch, since) }
}

func ingests(s *subject) bool { return s.has("ingest-common") }
func several(s *subject) bool { return s.sources > 1 }

func withPipeline(apply func(*subject)) func(*subject) {
	return func(s *subject) {
		s.before = append(s.before, request{"PUT", "/_ingest/pipeline/" + own + "-stamp",
			`{"processors": [{"set": {"field": "stamp", "value": "seen"}}, {"remove": {"field": "secret", "ignore_missing": true}}]}`})
		merge(s.body, parse(`{"mappings": {"properties": {"stamp": {"type": "keyword"}}}}`))
		apply(s)
	}
}

var pipelines = setting(`"index.default_pipeline": "OWN-stamp"`, `"index.final_pipeline": "OWN-stamp"`)

// template matches a pattern. It is made after the sources, so that it has not shaped them.
func template(pattern func(*subject) string, choices ...string) func(*subject) {
	return func(s *subject) {
		name, body := fmt.Sprintf("%s-template%d", own, len(s.traits)), s.definition(pick(s, choices...))
		s.causes = append(s.causes, name, "template")
		r := request{"PUT", "/_index_template/" + name, fmt.Sprintf(`{"index_patterns": [%q], "priority": %d, "template": %s}`, pattern(s), 500+len(s.traits), body)}
		composable := func(r request) bool { return strings.HasPrefix(r.path, "/_index_template/") }
		if s.oneIn(3) && !slices.ContainsFunc(s.after, composable) { // which a legacy one may not overlap
			r = request{"PUT", "/_template/" + name, merge(body, parse(fmt.Sprintf(`{"index_patterns": [%q], "order": %d}`, pattern(s), len(s.traits)))).String()}
		}
		s.after = append(s.after, r)
		if at := slices.Index(s.aliasNames, own+"-templated"); at >= 0 { // a write to it would make an index
			s.aliasNames, s.readAliases = slices.Delete(s.aliasNames, at, at+1), []string{own + "-templated"}
		}
	}
}

var templateBodies = slices.Concat(
	setting(caseSensitive("default"), `"index.max_result_window": 45`, `"index.mapping.coerce": false`, `"index.codec": "best_compression"`),
	mappings(`"dynamic": "strict", "properties": {"title": {"type": "text"}, "price": {"type": "integer"}}`, `"numeric_detection": true`,
		`"dynamic_templates": [{"templated": {"match": "new_*", "match_mapping_type": "string", "mapping": {"type": "keyword"}}}]`),
	field("code", `"type": "keyword", "ignore_above": 2`), field("new_text", `"type": "keyword"`), field("title", `"type": "text", "analyzer": "whitespace"`),
	[]string{`{"aliases": {"OWN-templated": {}}}`},
)

var traits = []trait{
	{"analysis", 3, nil, all(slices.Concat(
		setting(caseSensitive("default"), caseSensitive("default_search"), `"index.analysis.analyzer.default.type": "standard", "index.analysis.analyzer.default.stopwords": "_english_"`),
		[]string{
			`{"settings": {"index.analysis.analyzer.words.type": "standard", "index.analysis.analyzer.words.stopwords": ["the", "red"]}, "mappings": {"properties": {"title": {"analyzer": "words"}}}}`,
			`{"settings": {"index.analysis.normalizer.lower.type": "custom", "index.analysis.normalizer.lower.filter": ["lowercase"]}, "mappings": {"properties": {"code": {"normalizer": "lower"}}}}`,
			`{"settings": {"index.similarity.flat.type": "BM25", "index.similarity.flat.b": 0}, "mappings": {"properties": {"title": {"similarity": "flat"}}}}`,
		})...)},
	{"limit", 3, nil, all(setting(`"index.max_result_window": 50`, `"index.max_result_window": 30000`, `"index.max_terms_count": 4`, `"index.mapping.depth.limit": 4`, `"index.analyze.max_token_count": 3`)...)},
	{"leniency", 5, nil, all(setting(`"index.mapping.ignore_malformed": true`, `"index.mapping.coerce": false`)...)},
	{"upkeep", 2, nil, all(setting(`"index.refresh_interval": "30s"`, `"index.refresh_interval": "-1"`, `"index.codec": "best_compression"`, `"index.gc_deletes": "5m"`, `"index.priority": 7`,
		`"index.routing.allocation.total_shards_per_node": 5`, `"index.auto_expand_replicas": "0-1"`, `"index.translog.durability": "async", "index.translog.sync_interval": "100ms"`,
		`"index.search.slowlog.threshold.query.warn": "1h"`, `"index.unassigned.node_left.delayed_timeout": "5m"`, `"index.merge.policy.segments_per_tier": 5`)...)},
	{"default field", 8, nil, func(s *subject) {
		all(setting(`"index.query.default_field": ["title"]`, `"index.query.default_field": ["code", "tenant"]`)...)(s)
		s.queries = append(s.queries, `{"query_string": {"query": "hat t1"}}`)
	}},
	// OpenSearch 2.19 fails a range on an integer that the index is sorted by, in a segment that lacks it.
	{"sort", 6, func(s *subject) bool { return !s.reshapes() || s.Is(testserver.Elasticsearch, "8.19") }, all(setting(`"index.sort.field": ["tenant"], "index.sort.order": ["desc"]`)...)},
	{"ignore_above", 12, elasticsearch("8.16"), all(setting(`"index.mapping.ignore_above": 16`, `"index.mapping.ignore_above": 100`)...)},
	{"field limit", 12, elasticsearch("8.13"), all(setting(`"index.mapping.total_fields.ignore_dynamic_beyond_limit": true`)...)},
	{"segment replication", 12, func(s *subject) bool { return s.Is(testserver.OpenSearch, "2.7") }, all(setting(`"index.replication.type": "SEGMENT"`)...)},
	{"search pipeline", 8, func(s *subject) bool { return s.has("search-pipeline-common") }, func(s *subject) {
		s.before = append(s.before, request{"PUT", "/_search/pipeline/" + own, `{"request_processors": [{"filter_query": {"query": {"bool": {"must_not": {"term": {"price": 2}}}}}}]}`})
		all(setting(`"index.search.default_pipeline": "OWN"`)...)(s)
	}},
	{"pipeline", 6, ingests, withPipeline(all(pipelines...))},

	{"routing", 4, nil, func(s *subject) { s.routed = true }},
	{"required", 2, func(s *subject) bool { return s.routed }, func(s *subject) {
		s.routingRequired = true
		all(mappings(`"_routing": {"required": true}`)...)(s)
	}},
	{"partition", 3, func(s *subject) bool { return s.routingRequired }, func(s *subject) {
		s.shards, s.targetShards = 3, pick(s, 3, 4)
		all(setting(`"index.routing_partition_size": 2`)...)(s)
	}},

	{"root", 3, nil, all(mappings(`"dynamic": "strict"`, `"dynamic": false`, `"date_detection": false`, `"numeric_detection": true`, `"dynamic_date_formats": ["dd.MM.yyyy"]`, `"_meta": {"owner": "shop"}`)...)},
	{"unmapped", 3, without("strict"), func(s *subject) { s.extraFields = append(s.extraFields, `"extra": "x"`) }},
	{"dynamic templates", 3, nil, all(mappings(
		`"dynamic_templates": [{"strings": {"match_mapping_type": "string", "mapping": {"type": "keyword"}}}]`,
		`"dynamic_templates": [{"attributes": {"path_match": "attrs.*", "match_mapping_type": "string", "mapping": {"type": "keyword"}}}]`,
		`"dynamic_templates": [{"twice": {"match": "new_text", "mapping": {"type": "keyword"}}}, {"twice": {"match": "new_number", "mapping": {"type": "long"}}}]`,
		`"dynamic_templates": [{"first": {"match": "new_t*", "mapping": {"type": "text", "analyzer": "whitespace"}}}, {"then": {"match": "new_*", "match_mapping_type": "string", "mapping": {"type": "keyword"}}}]`,
	)...)},
	{"keyword", 3, nil, all(field("code", `"ignore_above": 8`, `"null_value": "none"`, `"doc_values": false`, `"store": true`, `"eager_global_ordinals": true`, `"index": false`)...)},
	{"text", 3, nil, all(field("title", `"fields": {"exact": {"type": "keyword"}}`, `"norms": false`, `"index_options": "freqs"`, `"index_phrases": true`, `"term_vector": "yes"`)...)},
	{"number", 5, nil, all(field("price", `"coerce": false`, `"ignore_malformed": true`, `"null_value": 5`)...)},
	{"attribute", 4, nil, all(field("attrs",
		`"properties": {"color": {"type": "keyword", "normalizer": "lowercase"}}`, `"properties": {"size": {"type": "short"}, "note": {"type": "text", "analyzer": "whitespace"}}`,
		`"properties": {"color": {"type": "keyword", "ignore_above": 3}}`, `"dynamic": false, "properties": {"color": {"type": "keyword"}, "size": {"type": "long"}}`)...)},
	{"copy_to", 6, nil, all(mappings(`"properties": {"all": {"type": "text"}, "title": {"copy_to": "all"}}`,
		`"properties": {"all": {"type": "text"}, "attrs": {"properties": {"color": {"type": "keyword", "copy_to": "all"}}}}`)...)},
	{"field alias", 6, nil, all(field("sku", `"type": "alias", "path": "code"`)...)},
	// A value that is too long to be indexed gives no context, and the source refuses the document.
	{"completion", 5, without(`"ignore_above":3`), func(s *subject) {
		path := pick(s, "tenant", "tenant", "tenant", "tenant", "attrs.color")
		all(mappings(`"properties": {"attrs": {"properties": {"color": {"type": "keyword"}}}, "hint": {"type": "completion", "contexts": [{"name": "by", "type": "category", "path": "` + path + `"}]}}`)...)(s)
		s.extraFields = append(s.extraFields, `"hint": "Hat"`)
		for _, context := range []string{"t1", "Red", "green"} {
			s.suggesters = append(s.suggesters, `{"prefix": "ha", "completion": {"field": "hint", "skip_duplicates": true, "contexts": {"by": "`+context+`"}}}`)
		}
	}},
	{"term suggester", 6, nil, func(s *subject) { s.suggesters = append(s.suggesters, `{"text": "scarv", "term": {"field": "title"}}`) }},

	{"alias", 3, nil, all(`{"aliases": {"OWN-read": {"is_write_index": false}}}`, `{"aliases": {"OWN-cheap": {"is_write_index": false, "filter": {"range": {"price": {"lt": 3}}}}}}`,
		`{"aliases": {"OWN-big": {"is_write_index": false, "filter": {"range": {"attrs.size": {"gte": 42}}}}}}`, `{"aliases": {"OWN-hidden": {"is_write_index": false, "is_hidden": true}}}`)},
	{"routed alias", 2, func(s *subject) bool { return s.routed }, func(s *subject) {
		all(`{"aliases": {"OWN-t1": {"routing": "t1", "filter": {"term": {"tenant": "t1"}}}}}`)(s)
		merge(s.newest, parse(`{"aliases": {"OWN-t1": {"is_write_index": true}}}`))
	}},
	{"write alias", 6, nil, func(s *subject) {
		newest(`{"aliases": {"OWN-write": {"is_write_index": true}}}`)(s)
		s.aliasNames, s.writeAliases = s.aliasNames[:len(s.aliasNames)-1], []string{own + "-write"}
	}},

	{"newest", 3, several, newest(slices.Concat(mappings(`"numeric_detection": true`, `"date_detection": false`, `"_meta": {"owner": "newest"}`),
		setting(`"index.refresh_interval": "7s"`, `"index.mapping.depth.limit": 5`), field("late", `"type": "keyword"`))...)},
	{"newest strict", 6, func(s *subject) bool { return several(s) && s.lacks("unmapped") }, newest(mappings(`"dynamic": "strict"`)...)},
	{"newest pipeline", 4, func(s *subject) bool { return several(s) && ingests(s) }, withPipeline(newest(pipelines...))},

	{"subobjects", 4, func(s *subject) bool {
		return s.Is(testserver.Elasticsearch, "8.14") && s.lacks(`"dynamic":`) && !slices.Contains(s.flags, "--nested")
	}, all(mappings(`"subobjects": false`, `"properties": {"attrs": {"subobjects": false}}`)...)},

	{"template for the target", 4, nil, template(func(s *subject) string { return s.target }, templateBodies...)},
	{"template for all", 5, func(s *subject) bool { return !s.rolls || !s.reshapes() }, template(func(*subject) string { return own + "*" }, templateBodies...)},
	{"template for the old names", 25, func(s *subject) bool { return s.rolls }, template(func(*subject) string { return own + "-0*" }, templateBodies...)},
	{"no number", 40, func(s *subject) bool { return s.rolls }, func(s *subject) { s.target, s.causes = own+"-next", append(s.causes, "rollover") }},

	{"mid-run setting", 4, nil, midRun(false, setting(`"index.max_result_window": 55`, `"index.refresh_interval": "9s"`, `"index.max_terms_count": 3`, `"index.mapping.depth.limit": 5`)...)},
	{"mid-run root", 4, nil, midRun(true, mappings(`"dynamic": "strict"`, `"dynamic": false`, `"_meta": {"owner": "later"}`,
		`"dynamic_templates": [{"later": {"match": "new_text", "mapping": {"type": "keyword"}}}]`)...)},
	{"mid-run field", 4, without("late"), midRun(false, field("late", `"type": "keyword"`, `"type": "text", "analyzer": "whitespace"`)...)},
	{"mid-run parameter", 4, without(`"code"`), midRun(false, field("code", `"type": "keyword", "ignore_above": 20`)...)},
	{"mid-run multi-field", 4, without(`"title"`), midRun(false, field("title", `"type": "text", "fields": {"late": {"type": "keyword"}}`)...)},
	{"mid-run attribute", 8, without(`"attrs`, "strings", "subobjects"), midRun(false, field("attrs", `"properties": {"color": {"type": "text", "fields": {"late": {"type": "keyword"}}}}`)...)},
	{"mid-run pipeline", 6, ingests, withPipeline(midRun(true, pipelines...))},
	{"mid-run alias", 8, nil, midRun(false, `{"aliases": {"OWN-later": {"is_write_index": false, "filter": {"term": {"tenant": "t0"}}}}}`)},
	{"mid-run writes", 2, nil, func(s *subject) {
		s.writes = []request{{"PUT", "/" + own + "/_doc/later" + s.routing(20), s.document(20)}, {"DELETE", "/" + s.source(1) + "/_doc/3" + s.routing(3), ""}}
		if !s.lacks(`"dynamic":"strict"`) && !s.lacks("unmapped", "subobjects") { // the source would refuse the document
			s.writes = s.writes[1:]
		}
		s.follows = len(s.midRun) > 0 && !s.oneIn(4)
	}},
}

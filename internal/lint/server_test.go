package lint

import (
	"fmt"
	"testing"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

func TestChangesNeedAReindexWhenTheServerRefusesThem(t *testing.T) {
	j := newJudge(t)
	changes := [][2]string{
		{`"type": "keyword"`, `"type": "text"`},
		{`"type": "integer"`, `"type": "long"`},
		{`"type": "object"`, `"type": "nested"`},
		{`"type": "object"`, `"type": "object", "enabled": false`},
		{`"type": "object"`, `"type": "object", "dynamic": false, "properties": {"b": {"type": "ip"}}`},
		{`"type": "text"`, `"type": "text", "analyzer": "whitespace"`},
		{`"type": "text", "analyzer": "whitespace"`, `"type": "text", "analyzer": "whitespace", "search_analyzer": "simple"`},
		{`"type": "text"`, `"type": "text", "norms": false`},
		{`"type": "text", "norms": false`, `"type": "text"`},
		{`"type": "text"`, `"type": "text", "index": "true", "index_options": "positions"`},
		{`"type": "text"`, `"type": "text", "fields": {"raw": {"type": "keyword"}}`},
		{`"type": "keyword"`, `"type": "keyword", "ignore_above": 10, "doc_values": true`},
		{`"type": "keyword"`, `"type": "keyword", "normalizer": "lowercase"`},
		{`"type": "keyword", "store": true`, `"type": "keyword"`},
		{`"type": "long"`, `"type": "long", "null_value": 0`},
		{`"type": "long"`, `"type": "long", "coerce": false, "ignore_malformed": true`},
		{`"type": "date"`, `"type": "date", "format": "yyyy"`},
	}
	if j.server.Has(t, "mapper-extras") {
		const scaled = `"type": "scaled_float", "scaling_factor": 10`
		changes = append(changes, [2]string{scaled, scaled + ".0"}, [2]string{scaled, scaled + "0"})
	}
	var existing string
	for i, change := range changes {
		existing += fmt.Sprintf(`"f%d": {%s},`, i, change[0])
	}
	j.server.Must(t, "PUT", "/"+j.prefix, withFields(existing+`"last": {"type": "ip"}`))
	for i, change := range changes {
		field := func(definition string) string { return fmt.Sprintf(`{"properties": {"f%d": {%s}}}`, i, definition) }
		before, _ := readText(t.Context(), field(change[0]), nil)
		after, _ := readText(t.Context(), field(change[1]), nil)
		settings := options(j.target)
		settings.Against = before
		report, err := Run(t.Context(), after, settings)
		_, refusal := j.server.Do("PUT", "/"+j.prefix+"/_mapping", field(change[1]))
		if err != nil || (firstError(report) != "") != (refusal != nil) {
			t.Errorf("%s to %s: lint says %q (%v), the server %v", change[0], change[1], firstError(report), err, refusal)
		}
	}
}

func TestCompositionEqualsTheServers(t *testing.T) {
	j := newJudge(t)
	in, err := readText(t.Context(), composing(
		`{"settings": {"number_of_replicas": 0, "refresh_interval": "2s"}, "mappings": {"dynamic": "strict", "_meta": {"a": {"x": "1"}},
		  "dynamic_templates": [{"one": {"match": "a*", "mapping": {"type": "long"}}}, {"two": {"match": "b*", "mapping": {"type": "long"}}}],
		  "properties": {"k": {"type": "keyword", "ignore_above": 5}, "o": {"dynamic": "false", "properties": {"x": {"type": "long"}}}}}}`,
		`{"settings": {"index": {"refresh_interval": "3s"}}, "mappings": {"_meta": {"a": {"y": "2"}, "b": "3"},
		  "dynamic_templates": [{"three": {"match": "c*", "mapping": {"type": "ip"}}}, {"one": {"match": "d*", "mapping": {"type": "ip"}}}],
		  "properties": {"k": {"type": "keyword"}, "o.y": {"type": "ip"}}}}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	s, err := j.prepare(newTrial(in, in.library.Templates[2], j.target), j.prefix)
	if refusal := s.install(); err != nil || refusal != "" {
		t.Fatal(err, refusal)
	}
	reply := j.server.Must(t, "POST", "/_index_template/_simulate_index/"+s.index, "").Get("template")
	simulated, _ := jsontree.Parse([]byte(reply.Raw))
	explained, err := Explain(in, "t", j.target)
	if got, want := explained.Template.Get("mappings").Canonical(), simulated.Get("mappings").Canonical(); err != nil || got != want {
		t.Errorf("composed %s (%v)\nbut the server has %s", got, err, want)
	}
	theirs := mapping.ReadSettings(simulated.Get("settings"))
	for _, setting := range mapping.ReadSettings(explained.Template.Get("settings")) {
		if want := theirs.Get(setting.Key).Text(); setting.Value.Text() != want {
			t.Errorf("%s is %s, but the server has %s", setting.Key, setting.Value, want)
		}
	}
}

func TestADataStreamCountsItsTimestamp(t *testing.T) {
	j := newJudge(t)
	for limit := 1; limit <= 2; limit++ {
		text := fmt.Sprintf(`{"index_patterns": "s-*", "data_stream": {}, "template": {"settings": {"mapping.total_fields.limit": %d},
			"mappings": {"properties": {"a": {"type": "ip"}}}}}`, limit)
		in, _ := readText(t.Context(), text, nil)
		s, _ := j.prepare(newTrial(in, in.library.Templates[0], j.target), fmt.Sprint(j.prefix, limit))
		refusal := s.install()
		if refusal == "" && !j.streamless {
			refusal = s.send("PUT", "/_data_stream/"+s.index, "")
		}
		if j.lacksModule(refusal) {
			j.server.Needs(t, "x-pack-data-streams")
		}
		if report, _ := Run(t.Context(), in, options(j.target)); (firstError(report) != "") != (refusal != "") {
			t.Errorf("with a limit of %d, lint says %q and the server %q", limit, firstError(report), refusal)
		}
	}
}

package lint

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"esctl/analyzers"
	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// site is where a finding points in a template: a member of an object, or an item of a list.
type site struct {
	template *mapping.Template
	holder   *jsontree.Node
	at       int
}

func (s site) value() *jsontree.Node {
	if s.holder.Is(jsontree.Array) {
		return s.holder.Items[s.at]
	}
	return s.holder.Members[s.at].Value
}

// A change does with a fix what its reader would. code is the fix without its comments.
type change func(s site, code string)

func members(code string) *jsontree.Node { return pool("{" + code + "}") }

// inPlace writes the code over the member that the finding points to.
func inPlace(s site, code string) {
	if strings.HasSuffix(code, ":") {
		code += s.value().String()
	}
	s.holder.Members = slices.Delete(s.holder.Members, s.at, s.at+1)
	overlay(s.holder, members(code))
}

func asValue(s site, code string)   { *s.value() = *pool(code) }
func intoValue(s site, code string) { overlay(s.value(), members(code)) }
func intoBody(s site, code string)  { overlay(s.template.Body, members(code)) }
func intoFields(s site, code string) {
	overlay(s.template.Block().Get("mappings", "properties"), members(code))
}
func remove(s site, _ string) { s.holder.Members = slices.Delete(s.holder.Members, s.at, s.at+1) }

func intoSettings(s site, code string) {
	mutator{}.apply(s.template.Block(), nested(members(code), "settings"))
}

// swapWithEarlier follows "Move this before that".
func swapWithEarlier(list func(site) *jsontree.Node) change {
	return func(s site, _ string) { slices.Reverse(list(s).Items) }
}

func siteOf(t *mapping.Template, node *jsontree.Node, pos jsontree.Position) (site, bool) {
	for i, m := range node.Members {
		if m.Pos == pos || m.Value.Pos == pos {
			return site{t, node, i}, true
		} else if found, ok := siteOf(t, m.Value, pos); ok {
			return found, true
		}
	}
	for i, item := range node.Items {
		if item.Pos == pos {
			return site{t, node, i}, true
		} else if found, ok := siteOf(t, item, pos); ok {
			return found, true
		}
	}
	return site{}, false
}

type fixCase struct {
	rule, text string
	edit       change
	says       string // what a fix that is only prose must say, for edit to follow it
	only       engine.Set
	needs      string // a module
	document   string // that the server must take afterwards, in the index of the last template
}

func template(block string) string {
	return "PUT _index_template/t\n" + `{"index_patterns": ["t-*"], "template": ` + block + "}"
}

func fields(text string) string { return template(withFields(text)) }

func limited(limit, count int) string {
	return fmt.Sprintf(`{"settings": {"index.mapping.total_fields.limit": %d}, "mappings": {"properties": {%s}}}`, limit, repeated(count, `"f%d": {"type": "long"}`))
}

func analysis(text string) string { return template(`{"settings": {"analysis": {` + text + `}}}`) }

func tie(name, pattern string, priority int, mappings string) string {
	return fmt.Sprintf("PUT _index_template/%s\n"+`{"index_patterns": [%q], "priority": %d, "template": {"mappings": %s}}`+"\n", name, pattern, priority, mappings)
}

func fixCases() []fixCase {
	const strict = `{"dynamic": "strict"}`
	elasticsearch, openSearch := engine.Every(engine.Elasticsearch), engine.Every(engine.OpenSearch)
	return []fixCase{
		{rule: "unknown-type", text: fields(`"a": {"type": "keywrod"}`), edit: inPlace},
		{rule: "unknown-parameter", text: fields(`"a": {"type": "keyword", "ignore_abov": 5}`), edit: inPlace},
		{rule: "unknown-setting", text: template(`{"settings": {"refresh_intervall": "5s"}}`), edit: inPlace},
		{rule: "other-engine", text: fields(`"a": {"type": "flat_object"}`), edit: inPlace, only: elasticsearch},
		{rule: "other-engine", text: fields(`"a": {"type": "flattened"}`), edit: inPlace, only: engine.Since(engine.OpenSearch, 2, 7)},
		{rule: "invalid-value", text: fields(`"a": {"type": "date", "format": "epoch_milis"}`), edit: inPlace},
		{rule: "invalid-value", only: engine.Since(engine.Elasticsearch, 8, 7), edit: intoSettings, document: `{"@timestamp": "2025-01-01", "h": "a"}`,
			text: template(`{"settings": {"index.mode": "time_series"}, "mappings": {"properties": {"h": {"type": "keyword", "time_series_dimension": true}}}}`)},
		{rule: "invalid-value", needs: "analysis-common", says: `Move "same" before "word_delimiter_graph"`, edit: swapWithEarlier(func(s site) *jsontree.Node { return s.holder }),
			text: analysis(`"filter": {"same": {"type": "synonym_graph", "synonyms": ["a, b"]}}, "analyzer": {"w": {"tokenizer": "standard", "filter": ["word_delimiter_graph", "same"]}}`)},
		{rule: "invalid-field", text: fields(`"v": {"type": "knn_vector"}`), edit: intoValue, only: openSearch, needs: "opensearch-knn"},
		{rule: "invalid-field", text: fields(`"v": {"type": "passthrough", "dynamic": false}`), edit: intoValue, only: engine.Since(engine.Elasticsearch, 8, 15)},
		{rule: "invalid-field", text: fields(`"a": {"type": "text", "fields": {"raw": {}}}`), edit: intoValue},
		{rule: "typed-mapping", text: "PUT _template/t\n" + `{"index_patterns": "t-*", "mappings": {"doc": {"properties": {}}}}`, says: `Remove the "doc" level`,
			edit: func(s site, _ string) { *s.holder = *s.value() }},
		{rule: "duplicate-key", text: fields(`"a": {"type": "ip"}, "a": {"type": "ip"}`), says: "Remove one", edit: remove},
		{rule: "mapping-limit", text: template(limited(5, 9)), edit: intoSettings},
		{rule: "mapping-limit", text: fields(repeated(1230, `"f%d": {"type": "long"}`)), edit: intoSettings},
		{rule: "mapping-limit", text: fields(`"` + strings.Repeat("a.", 20) + `a": {"type": "long"}`), edit: intoSettings},
		{rule: "missing-analyzer", text: fields(`"a": {"type": "text", "analyzer": "standrad"}`), edit: inPlace},
		{rule: "missing-component", edit: asValue,
			text: "PUT _component_template/shared\n{\"template\": {}}\nPUT _index_template/t\n" + `{"index_patterns": ["t-*"], "composed_of": ["sharde"]}`},
		{rule: "alias-target", text: fields(`"price": {"type": "long"}, "cost": {"type": "alias", "path": "prize"}`), edit: inPlace},
		{rule: "copy-to-target", text: template(`{"mappings": {"dynamic": "strict", "properties": {"a": {"type": "text", "copy_to": "everything"}}}}`), edit: intoFields, document: `{"a": "x"}`},
		{rule: "broken-dynamic-template", text: template(dynamic(`{"a": {"match": "*", "mapping": {"type": "keywrod"}}}`)), edit: inPlace, document: `{"a": "x"}`},
		{rule: "missing-pipeline", text: "PUT _ingest/pipeline/stamp\n{}\n" + template(`{"settings": {"default_pipeline": "stamps"}}`), edit: inPlace},
		{rule: "fails-on-first-document", text: template(`{"settings": {"sort.field": "prize"}, "mappings": {"properties": {"price": {"type": "long"}}}}`), edit: asValue},
		{rule: "legacy-merge", says: "Give the field one definition", edit: remove,
			text: "PUT _template/low\n" + `{"index_patterns": "t-*", "order": 0, "mappings": {"properties": {"size": {"type": "long"}}}}` +
				"\nPUT _template/t\n" + `{"index_patterns": "t-*", "order": 1, "mappings": {"properties": {"size.max": {"type": "long"}}}}`},
		{rule: "ignored-option", text: analysis(`"analyzer": {"w": {"tokenizer": "standard", "filters": ["lowercase"]}}`), edit: inPlace},
		{rule: "misread-value", text: fields(`"a": {"type": "date", "format": "YYYY-MM-DD hh:mm"}`), edit: inPlace, document: `{"a": "2025-12-31 23:59"}`},
		{rule: "priority-overlap", text: tie("audit", "app-audit-*", 20, `{}`) + tie("app", "app-*", 20, strict), edit: intoBody},
		{rule: "priority-overlap", text: tie("app", "app-*", 20, strict) + tie("audit", "app-audit-*", 20, `{}`), edit: intoBody, document: `{"user": "a"}`},
		{rule: "priority-overlap", text: tie("app", "app-*", 20, strict) + tie("audit", "app-audit-*", 20, strict) + tie("eu", "app-audit-eu-*", 21, `{}`), edit: intoBody, document: `{"user": "a"}`},
		{rule: "priority-overlap", text: tie("app", "app-*", 0, strict) + tie("audit", "app-audit-*", 0, strict) + tie("eu", "app-audit-eu-*", 0, `{}`), edit: intoBody, document: `{"user": "a"}`},
		{rule: "near-field-limit", text: template(limited(10, 9)), edit: intoSettings},
		{rule: "near-field-limit", text: template(limited(1000, 900)), edit: intoSettings},
		{rule: "raised-field-limit", text: template(limited(5000, 3)), edit: inPlace},
		{rule: "raised-field-limit", text: template(limited(5000, 1230)), edit: inPlace},
		{rule: "raised-field-limit", text: composing(limited(9000, 700), withFields(repeated(950, `"g%d": {"type": "long"}`))) +
			"\nPUT _index_template/small\n" + `{"index_patterns": "small-*", "composed_of": ["a"]}`, edit: inPlace},
		{rule: "unbounded-keys", text: fields(`"labels": {"type": "object", "dynamic": true}`), edit: intoValue, only: openSearch, document: `{"labels": {"a": 1}}`},
		{rule: "unbounded-keys", text: fields(`"labels": {"type": "object", "dynamic": true}`), edit: asValue, only: elasticsearch, document: `{"labels": {"a": 1}}`},
		{rule: "unbounded-keys", text: fields(`"labels": {"dynamic": true, "properties": {"team": {"type": "long"}}}`), edit: intoValue},
		{rule: "unbounded-keys", text: template(`{"mappings": {"properties": {}, "dynamic_templates": [{"a": {"path_match": "attrs.*", "mapping": {"type": "keyword"}}}]}}`), edit: intoFields},
		{rule: "attribute-fields", text: fields(`"attrs": {"properties": {` + repeated(50, `"a%d": {"type": "keyword"}`) + `}}`), edit: asValue},
		{rule: "attribute-fields", text: fields(`"specs": {"properties": {"name": {"type": "keyword"}, "value": {"type": "keyword"}}}`), edit: intoValue},
		{rule: "text-fielddata", text: fields(`"a": {"type": "text", "fielddata": true}`), edit: inPlace},
		{rule: "text-fielddata", text: fields(`"a": {"type": "text", "fielddata": true, "fields": {"raw": {"type": "keyword"}}}`), edit: inPlace},
		{rule: "shadowed-dynamic-template", says: `Move "b" before "a"`,
			edit: swapWithEarlier(func(s site) *jsontree.Node { return s.template.Block().Get("mappings", "dynamic_templates") }),
			text: template(dynamic(`{"a": {"match": "x*", "mapping": {"type": "ip"}}}, {"b": {"match": "xy*", "mapping": {"type": "long"}}}`))},
		{rule: "lost-dynamic-template", edit: inPlace,
			text: composing(withFields(`"at": {"type": "date"}`), dynamic(`{"a": {"match": "x*", "mapping": {"type": "ip"}}}, {"a": {"match": "y*", "mapping": {"type": "long"}}}`))},
		{rule: "overridden-component", text: composing(withFields(`"a": {"type": "ip"}`), withFields(`"a": {"type": "long"}`)), says: "Keep one definition", edit: remove},
		{rule: "built-in-clash", text: "PUT _index_template/t\n" + `{"index_patterns": ["logs-shop-*"], "priority": 50}`, edit: intoBody, only: elasticsearch},
	}
}

// unstaged gives the reason for each rule that has no fix to apply to a template.
var unstaged = map[string]string{
	analyzers.UnreadableTemplate: "there is no template for a server to take; the tests of placeholders and Terraform pass the printed --var",
	analyzers.NeedsReindex:       "its fix changes existing indices, and the templates go on differing; migrate_new_analyzer.txtar runs it",
	"too-many-shards":            "its fix is esctl plan shards, as the number depends on the size of the data",
}

var alsoRaise = regexp.MustCompile(`raise "(\w+)" to (\d+)`)

func TestEachPrintedFixEndsItsFinding(t *testing.T) {
	j := newJudge(t)
	staged := map[string]bool{}
	for i, c := range fixCases() {
		staged[c.rule] = true
		if !j.target.Meets(cmp.Or(c.only, j.target)) || c.needs != "" && !j.server.Has(t, c.needs) {
			continue
		}
		t.Run(c.rule, func(t *testing.T) {
			text, templates := applyFixes(t, c, j.target)
			if report, err := lintText(t.Context(), text, j.target); err != nil || len(report.Findings) > 0 {
				t.Fatalf("after the fix: %v %+v\n%.2000s", err, report.Findings, text)
			}
			s, err := j.prepare(trial{layers: templates}, fmt.Sprintf("%s-%d-", j.prefix, i))
			if err != nil {
				t.Fatal(err)
			}
			defer s.clean()
			refusal := s.install()
			if refusal == "" {
				s.undo = append(s.undo, "/"+s.index)
				refusal = s.send("POST", "/"+s.index+"/_doc", cmp.Or(c.document, "{}"))
			}
			if refusal != "" {
				t.Errorf("after the fix, the server says: %s\n%.2000s", refusal, text)
			}
		})
	}
	for _, rule := range analyzers.TemplateRules() {
		if staged[rule.Name] == (unstaged[rule.Name] != "") {
			t.Errorf("%s needs either a case, or a reason for having none", rule.Name)
		}
	}
}

// applyFixes returns the case's templates with every finding's fix applied, and their text.
func applyFixes(t *testing.T, c fixCase, target engine.Set) (text string, templates []*mapping.Template) {
	in, err := readText(t.Context(), c.text, nil)
	if err != nil {
		t.Fatal(err)
	}
	report, err := Run(t.Context(), in, options(target))
	if _, rule, _ := strings.Cut(verdict(report), " "); err != nil || rule != c.rule {
		t.Fatalf("before the fix: %q (%v)", verdict(report), err)
	}
	for _, shelved := range in.library.Templates {
		whole := shelved.Whole()
		whole.Body.EachPosition(func(pos *jsontree.Position) { _, *pos = in.library.Locate(*pos) })
		templates = append(templates, whole)
	}
	for _, finding := range report.Findings {
		lines := slices.DeleteFunc(strings.Split(finding.Fix, "\n"), func(line string) bool { return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "esctl ") })
		if !strings.Contains(finding.Fix, c.says) || (len(lines) == 0) != (c.says != "") {
			t.Fatalf("the fix is %q", finding.Fix)
		}
		for _, template := range templates {
			if s, found := siteOf(template, template.Body, jsontree.Position{Line: int32(finding.Line), Column: int32(finding.Column)}); found {
				c.edit(s, strings.Join(lines, "\n"))
			}
			for _, raise := range alsoRaise.FindAllStringSubmatch(finding.Fix, -1) {
				if raise[1] == template.Name {
					template.Body.Set("priority", pool(raise[2]))
				}
			}
		}
	}
	if in.library.Pipelines["stamp"] {
		text = "PUT _ingest/pipeline/stamp\n{}\n"
	}
	for _, template := range templates {
		text += fmt.Sprintf("PUT %s%s\n%s\n", apis[template.Kind], template.Name, template.Body)
	}
	return text, templates
}

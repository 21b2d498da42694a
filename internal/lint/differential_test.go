package lint

import (
	"cmp"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"esctl/analyzers"
	"esctl/internal/dev/corpus"
	"esctl/internal/dev/testserver"
	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

var (
	mutations = flag.Int("mutations", 300, "how many mutations the differential test tries")
	seed      = flag.Uint64("seed", 1, "the seed of those mutations")
)

// trial is one template with its components, put to both the linter and the server.
type trial struct {
	label  string
	layers []*mapping.Template // in the order that they are installed; an index is made from the last
	count  bool                // check the number of fields too
}

func newTrial(in *Input, t *mapping.Template, target engine.Set) trial {
	result := trial{label: t.File + " " + t.Name}
	for _, layer := range in.library.Compose(t, target).Layers {
		if layer.Is(t) || layer.Kind == mapping.Component && t.Kind == mapping.Composable {
			own := &mapping.Template{Name: layer.Name, Kind: layer.Kind, Body: layer.Body.Clone()}
			if own.Kind == mapping.Bare {
				own.Kind, own.Body = mapping.Index, own.Block()
			}
			result.layers = append(result.layers, own)
		}
	}
	// Components get the names of their files, whatever they were called.
	if last := result.layers[len(result.layers)-1]; last.Body.Get("composed_of") != nil {
		names := jsontree.NewArray()
		for _, component := range result.layers[:len(result.layers)-1] {
			names.Items = append(names.Items, jsontree.NewString(component.Name))
		}
		last.Body.Set("composed_of", names)
	}
	return result
}

// confine puts every name in a body under prefix, so that it can touch nobody else's indices, and keeps
// its indices small.
func confine(node *jsontree.Node, prefix string) {
	for _, m := range node.Members {
		switch m.Key {
		case "index_patterns", "composed_of", "template", "default_pipeline", "index.default_pipeline":
			for _, item := range m.Value.List() {
				if item.Kind != jsontree.Null && item.Kind < jsontree.Array && item.Literal != "_none" {
					item.Kind, item.Literal = jsontree.String, prefix+strings.ToLower(item.Literal)
				} else if item.Literal == "_none" && !strings.HasSuffix(m.Key, "default_pipeline") {
					item.Literal = prefix
				}
			}
		case "number_of_shards", "index.number_of_shards", "number_of_replicas", "index.number_of_replicas":
			if n, _ := strconv.Atoi(m.Value.Text()); n > 3 {
				m.Value.Literal = "1"
			}
		case "aliases":
			for i := range m.Value.Members {
				m.Value.Members[i].Key = prefix + "alias-" + m.Value.Members[i].Key
			}
		}
		if m.Key != "mappings" {
			confine(m.Value, prefix)
		}
	}
}

// judge compares the linter with a server.
type judge struct {
	t      *testing.T
	server testserver.Server
	target engine.Set
	prefix string
	absent []string // names that only a module which this server lacks would know
	// streamless says that the server takes the template of a data stream, but cannot make one.
	streamless bool

	mutex                                        sync.Mutex
	accepted, refused, caught, counts, undecided int
}

func newJudge(t *testing.T) *judge {
	j := &judge{t: t, server: testserver.Shared(t)}
	j.prefix = j.server.Prefix(t)
	version := j.server.Must(t, "GET", "/", "").Get("version")
	var err error
	if j.target, err = engine.ParseTarget(cmp.Or(version.Get("distribution").String(), "elasticsearch") + ":" + version.Get("number").String()); err != nil {
		t.Fatal(err)
	}
	modules := edits().Get("modules").Members
	if j.target.Meets(engine.Every(engine.Elasticsearch)) {
		modules, j.streamless = slices.Concat(modules, edits().Get("elasticsearch_modules").Members), !j.server.Has(t, "data-streams")
	}
	if j.target.Meets(engine.Before(engine.Elasticsearch, 8, 0)) {
		modules = slices.Concat(modules, edits().Get("elasticsearch_7_modules").Members)
	}
	if j.target.Meets(engine.Before(engine.Elasticsearch, 7, 13)) && !j.server.Has(t, "flattened") {
		j.absent = append(j.absent, "flattened")
	}
	for _, module := range modules {
		if !j.server.Has(t, module.Key) {
			for _, name := range module.Value.Items {
				j.absent = append(j.absent, regexp.QuoteMeta(name.Text()))
			}
		}
	}
	return j
}

func (j *judge) run(trials []trial) {
	var workers errgroup.Group
	workers.SetLimit(4)
	for i, one := range trials {
		workers.Go(func() error { return j.try(one, fmt.Sprintf("%s-%d-", j.prefix, i)) })
	}
	if err := workers.Wait(); err != nil {
		j.t.Fatal(err)
	}
	j.t.Logf("%s: %d accepted; %d of %d refusals caught; %d left out; %d field counts compared", j.target, j.accepted, j.caught, j.refused, j.undecided, j.counts)
	if j.caught*100 < j.refused*99 {
		j.t.Error("fewer than 99% of the refusals were caught")
	}
}

// needsPlugin matches the settings and analysis of plugins that no server here has.
var needsPlugin = regexp.MustCompile(`\[(index\.)?(icu_|plugins\.|opendistro\.)`)

// lacksModule reports whether the server refused only because it does not know a name from a module.
func (j *judge) lacksModule(refusal string) bool {
	unknown := regexp.MustCompile(`(?i)(unknown setting|unknown field|unknown \w+ type|no handler for type|the mapper type|no mapper found for type|failed to find [a-z_ ]+( under( name)?)?|` +
		`unknown value for .* but was:|unsupported parameters: |script_lang not supported|(analyzer|normalizer)) \[?(` + strings.Join(j.absent, "|") + `)(\]| :|;| <)`)
	return needsPlugin.MatchString(refusal) || len(j.absent) > 0 && unknown.MatchString(refusal)
}

func (j *judge) try(one trial, prefix string) error {
	script, err := j.prepare(one, prefix)
	defer script.clean()
	if err != nil {
		return err
	}
	var verdicts [2]Report
	for i, target := range []engine.Set{j.target, engine.Supported()} {
		if verdicts[i], err = lintText(j.t.Context(), script.console(), target); err != nil {
			return fmt.Errorf("%s: %w", one.label, err)
		}
	}
	fields := verdicts[0].Templates[len(verdicts[0].Templates)-1].Fields
	refusal := script.install()
	counted := refusal == "" && one.count && script.countable() && fields > 0 && !strings.Contains(script.console(), `"logsdb"`) // which may add host.name
	miscounted := counted && (script.fits(fields-1) || !script.fits(fields))
	decided := true
	if refusal == "" {
		refusal, decided = script.use(j.streamless)
	}
	if miscounted && refusal == "" {
		j.t.Errorf("%s: the server does not count %d fields\n%.3000s", one.label, fields, script.console())
	}

	j.mutex.Lock()
	defer j.mutex.Unlock()
	if counted {
		j.counts++
	}
	switch {
	case j.lacksModule(refusal), refusal == "" && !decided && firstError(verdicts[0]) != "":
		j.undecided++
	case refusal == "":
		j.accepted++
		for _, verdict := range verdicts {
			if found := firstError(verdict); found != "" {
				j.t.Errorf("%s: false error for %s: %s\n%.3000s", one.label, verdict.Engine, found, script.console())
			}
		}
	case firstError(verdicts[0]) != "":
		j.refused, j.caught = j.refused+1, j.caught+1
	default:
		j.refused++
		j.t.Logf("%s: missed: %.300s\n%.3000s", one.label, refusal, script.console())
	}
	return nil
}

func firstError(report Report) string {
	if len(report.Findings) > 0 && report.Findings[0].Severity == analyzers.Error {
		return report.Findings[0].Message
	}
	return ""
}

// script is the requests of one trial.
type script struct {
	server   testserver.Server
	requests [][2]string // path and body
	main     *mapping.Template
	index    string
	undo     []string
}

var apis = map[mapping.Kind]string{mapping.Component: "/_component_template/", mapping.Composable: "/_index_template/", mapping.Legacy: "/_template/", mapping.Index: "/"}

func (j *judge) prepare(one trial, prefix string) (*script, error) {
	s := &script{server: j.server}
	s.requests = [][2]string{{"/_ingest/pipeline/" + prefix + "stamp", `{"processors": []}`}}
	for _, layer := range one.layers {
		confine(layer.Body, prefix)
		s.main, s.index = layer, prefix+strings.ToLower(layer.Name)
		s.requests = append(s.requests, [2]string{apis[layer.Kind] + s.index, layer.Body.String()})
	}
	if patterns := s.main.Patterns(); s.main.Kind != mapping.Index && len(patterns) > 0 {
		s.index = strings.ReplaceAll(patterns[0].Text(), "*", "1")
	}
	for _, pattern := range s.main.Patterns() {
		if pattern.Kind < jsontree.Array && pattern.Kind != jsontree.Null && !strings.HasPrefix(pattern.Text(), prefix) {
			return s, fmt.Errorf("%s: the pattern %s is not confined", one.label, pattern)
		}
	}
	return s, nil
}

func (s *script) console() string {
	var text strings.Builder
	for _, request := range s.requests {
		fmt.Fprintf(&text, "PUT %s\n%s\n", request[0], request[1])
	}
	return text.String()
}

// send returns why the server refused a request, or "".
func (s *script) send(method, path, body string) string {
	status, reply, err := s.server.Try(method, path, body)
	if err != nil {
		return err.Error()
	}
	if status < 300 {
		return ""
	}
	cause, reasons := gjson.Get(reply, "error"), ""
	for ; cause.Exists(); cause = cause.Get("caused_by") {
		reasons = cause.Get("reason").String() + " < " + reasons
	}
	return cmp.Or(reasons, reply)
}

func (s *script) install() string {
	requests := s.requests
	if !strings.Contains(s.console(), `pipeline"`) {
		requests = requests[1:]
	}
	for _, request := range requests {
		if refusal := s.send("PUT", request[0], request[1]); refusal != "" {
			return refusal
		}
		s.undo = append(s.undo, request[0])
	}
	return ""
}

func (s *script) countable() bool { return s.main.Body.Get("data_stream") == nil }

// fits reports whether the template's fields fit under a limit.
func (s *script) fits(limit int) bool {
	body, name := jsontree.NewObject(), s.index
	switch s.main.Kind {
	case mapping.Index:
		body, name = s.main.Body.Clone(), name+"-limit"
		body.Delete("aliases")
	case mapping.Component:
		body = s.main.Block().Clone()
	}
	settings := jsontree.NewObject()
	for _, setting := range mapping.ReadSettings(body.Get("settings")) {
		settings.Set("index."+setting.Key, setting.Value)
	}
	body.Set("settings", settings.Set("index."+mapping.FieldLimitSetting, jsontree.NewInt(int64(limit))))
	refusal := s.send("PUT", "/"+name+"?wait_for_active_shards=0", body.String())
	if refusal == "" {
		s.send("DELETE", "/"+name, "")
	}
	return !strings.Contains(refusal, "Limit of total fields")
}

// notTheTemplate matches a document's refusal for its own values or keys, or for want of a second node.
var notTheTemplate = regexp.MustCompile(`failed to parse field|object mapping for|introduction of \[(probe|@timestamp|host)|routing is required|id must not be null|` +
	`Limit of total|is longer than|Error extracting routing|Not enough active copies|version conflict|is outside of ranges|must be (smaller|larger) than|Cannot write to a field alias \[host`)

// use indexes documents that set off copies and dynamic templates. decided is false if a document
// could not be tried, or failed for a reason of its own.
func (s *script) use(streamless bool) (refusal string, decided bool) {
	if s.main.Kind == mapping.Component || streamless && !s.countable() {
		return "", s.main.Kind == mapping.Component
	}
	path, first := "/"+s.index, jsontree.NewObject()
	if s.countable() {
		s.undo = append(s.undo, path)
	} else {
		s.undo = append(s.undo, "/_data_stream"+path)
	}
	if text := s.console(); !s.countable() || strings.Contains(text, `"time_series"`) || strings.Contains(text, `"logsdb"`) || strings.Contains(text, "_data_stream_timestamp") {
		first.Set(cmp.Or(s.main.Body.Get("data_stream", "timestamp_field", "name").Text(), "@timestamp"), jsontree.NewString("2025-01-01"))
		if strings.Contains(text, `"time_series"`) {
			first.Set("host", jsontree.NewString("a"))
		}
	}
	if refusal := s.send("POST", path+"/_doc?timeout=5s", first.String()); notTheTemplate.MatchString(refusal) {
		return "", false
	} else if refusal != "" {
		return refusal, true
	}
	reply, _ := s.server.Do("GET", path+"/_mapping", "")
	root := pool(cmp.Or(reply.Get("*.mappings").Raw, "{}"))
	var documents []*jsontree.Node
	decided = true
	for field := range mapping.Fields(root) {
		switch {
		case field.Definition.Get("copy_to") == nil:
		case strings.HasSuffix(field.Type(), "_vector"):
			decided = false
		case len(documents) < 10:
			documents = append(documents, document(first.String(), field.Path, "1"))
		}
	}
	for _, template := range mapping.DynamicTemplates(root) {
		pattern := cmp.Or(template.Value.Get("path_match").Text(), template.Value.Get("match").Text(), "*")
		documents = append(documents, document(first.String(), strings.ReplaceAll(pattern, "*", "probe"), "x"))
	}
	for _, doc := range documents[:min(len(documents), 12)] {
		refusal := s.send("POST", path+"/_doc", doc.String())
		if refusal != "" && !notTheTemplate.MatchString(refusal) {
			return refusal, true
		}
		// A value that its own field refuses is never copied.
		decided = decided && (refusal == "" || !strings.Contains(doc.String(), `:"1"`))
	}
	return "", decided
}

func document(base, path, value string) *jsontree.Node {
	return pool(base).Set(path, jsontree.NewString(value))
}

func (s *script) clean() {
	for _, path := range slices.Backward(s.undo) {
		s.send("DELETE", path, "")
	}
}

// takes reports whether the server installs a template as it stands.
func (j *judge) takes(one trial) bool {
	script, err := j.prepare(one, j.prefix+"-seed-")
	defer script.clean()
	return err == nil && script.install() == ""
}

func TestMutationsGetTheServersVerdict(t *testing.T) {
	j := newJudge(t)
	in := mustRead(t, "../../examples/lint/templates", "testdata/seeds.console")
	var trials []trial
	var seeds []*mapping.Template
	for _, template := range in.library.Templates {
		if template.Kind != mapping.Component {
			trials = append(trials, newTrial(in, template, j.target))
			if trials[len(trials)-1].count = true; j.takes(newTrial(in, template, j.target)) {
				seeds = append(seeds, template)
			}
		}
	}
	if len(seeds) < 4 {
		t.Fatalf("the server takes only %d of the templates to mutate", len(seeds))
	}
	m := newMutator(*seed)
	m.elasticsearch = j.target.Meets(engine.Every(engine.Elasticsearch))
	for made := 0; made < *mutations; {
		one := newTrial(in, pick(m, seeds), j.target)
		if label := m.mutateAll(&one); label != "" {
			made++
			one.label, one.count = fmt.Sprintf("mutation %d of %s (%s)", made, one.layers[len(one.layers)-1].Name, label), made%4 == 0 && !strings.Contains(label, "second")
			trials = append(trials, one)
		}
	}
	j.run(trials)
}

func TestTheCorpusGetsTheServersVerdict(t *testing.T) {
	in := mustRead(t, corpus.Path(t, "templates"))
	j := newJudge(t)
	var trials []trial
	for _, template := range in.library.Templates {
		one := newTrial(in, template, j.target)
		one.count = true
		trials = append(trials, one)
	}
	j.run(trials)
}

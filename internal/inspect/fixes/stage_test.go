package fixes

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"esctl/analyzers"
	"esctl/internal/dev/binary"
	"esctl/internal/dev/testserver"
)

var (
	binaryDir string
	build     = sync.OnceValues(func() (string, error) { return binary.BuildInto(binaryDir) })
)

func TestMain(m *testing.M) {
	var err error
	if binaryDir, err = os.MkdirTemp("", "esctl-fixes-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaryDir)
	m.Run()
}

// stage is a server and a folder for one test. In all that it is given, $P is the test's own prefix.
type stage struct {
	*testing.T
	server testserver.Server
	prefix string
	dir    string
	loads  []func() // each stops one
}

func newStage(t *testing.T, server testserver.Server) *stage {
	if _, err := build(); err != nil {
		t.Fatal(err)
	}
	s := &stage{T: t, server: server, prefix: server.Prefix(t), dir: t.TempDir()}
	t.Cleanup(func() {
		s.stopLoad()
		server.Remove("nested-" + s.prefix)
		server.Remove("slim-" + s.prefix)
	})
	return s
}

func (s *stage) expand(text string) string { return strings.ReplaceAll(text, "$P", s.prefix) }

func (s *stage) do(method, path, body string) gjson.Result {
	s.Helper()
	return s.server.Must(s, method, s.expand(path), s.expand(body))
}

func (s *stage) try(method, path, body string) bool {
	_, err := s.server.Do(method, s.expand(path), s.expand(body))
	return err == nil
}

func (s *stage) write(name, text string) {
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(s.expand(text)), 0o600); err != nil {
		s.Fatal(err)
	}
}

// block is the settings and mappings of an index, which has no replicas unless the settings say so.
func block(settings, mappings string) string {
	if !strings.Contains(settings, "number_of_replicas") {
		settings = strings.TrimPrefix(settings+`, "number_of_replicas": 0`, ", ")
	}
	return `"settings": {` + settings + `}, "mappings": {` + mappings + `}`
}

func (s *stage) index(name, settings, mappings string) {
	s.Helper()
	s.do("PUT", "/"+name, "{"+block(settings, mappings)+"}")
}

// series makes a template for $P-log-*, and from it an index with one document for each day.
func (s *stage) series(settings string, days ...string) {
	s.Helper()
	s.do("PUT", "/_index_template/$P-log", `{"index_patterns": ["$P-log-*"], "template": {`+block(settings, "")+`}}`)
	for i, doc := range days {
		s.day(i+1, doc)
	}
}

func (s *stage) day(day int, doc string) {
	s.Helper()
	s.do("POST", fmt.Sprintf("/$P-log-2025.05.%02d/_doc?refresh", day), doc)
}

func bulk(count int, doc func(i int) string) string {
	var body strings.Builder
	for i := range count {
		fmt.Fprintf(&body, "{\"index\": {\"_id\": \"%d\"}}\n%s\n", i, doc(i))
	}
	return body.String()
}

func (s *stage) fill(index string, count int, doc func(i int) string) {
	s.Helper()
	s.do("POST", "/"+index+"/_bulk?refresh&filter_path=errors,items.*.error", bulk(count, doc))
}

func numbered(i int) string { return fmt.Sprintf(`{"n": %d}`, i) }

// keys spells count members with names from a format.
func keys(format string, count int) string {
	members := make([]string, count)
	for i := range members {
		members[i] = fmt.Sprintf("%q: 1", fmt.Sprintf(format, i))
	}
	return strings.Join(members, ", ")
}

// shell runs a script that may call esctl. Exit code 1 is not a failure, but findings.
func (s *stage) shell(script string) (stdout string, code int) {
	s.Helper()
	command := exec.Command("sh", "-ec", s.expand(script))
	var out, errs bytes.Buffer
	command.Dir, command.Stdout, command.Stderr = s.dir, &out, &errs
	command.Env = append(s.server.Env(), "PATH="+binaryDir+":"+os.Getenv("PATH"), "HOME="+s.dir, "GORACE="+os.Getenv("GORACE"))
	if err := command.Run(); err != nil && command.ProcessState.ExitCode() != 1 {
		s.Fatalf("%s: %v\n%s%s", script, err, &out, &errs)
	}
	return out.String(), command.ProcessState.ExitCode()
}

func (s *stage) mustShell(script string) {
	s.Helper()
	if out, code := s.shell("exec 2>&1\n" + script); code != 0 {
		s.Fatalf("%s failed:\n%s", script, out)
	}
}

// findings runs a command, and lists each finding followed by its symptoms.
func (s *stage) findings(command string) (all []analyzers.Finding) {
	s.Helper()
	out, _ := s.shell("esctl " + command + " -o json")
	var report struct{ Findings []analyzers.Finding }
	if err := json.Unmarshal([]byte(out), &report); err != nil {
		s.Fatalf("%v: %s", err, out)
	}
	for _, finding := range report.Findings {
		all = append(append(all, finding), finding.Symptoms...)
	}
	// Other tests keep the machine busy.
	return slices.DeleteFunc(all, func(f analyzers.Finding) bool {
		return slices.Contains([]string{"busy-cpu", "busy-disk", "swapping"}, f.Rule)
	})
}

func find(findings []analyzers.Finding, rule string) *analyzers.Finding {
	if at := slices.IndexFunc(findings, func(f analyzers.Finding) bool { return f.Rule == rule }); at >= 0 {
		return &findings[at]
	}
	return nil
}

// await repeats a command until its findings are as wanted, since load builds up and the cluster acts in the background.
func (s *stage) await(command, what string, wanted func([]analyzers.Finding) bool) []analyzers.Finding {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		findings := s.findings(command)
		if wanted(findings) {
			return findings
		}
		if time.Now().After(deadline) {
			s.Fatalf("wanted %s, but the findings are %+v", what, findings)
		}
	}
}

var requestLine = regexp.MustCompile(`(?m)^(GET|PUT|POST|DELETE) (/\S*)$`)

// apply pastes a fix into the console or the shell. A plan that it makes is then carried out.
func (s *stage) apply(fix string) {
	s.Helper()
	s.Log("applying\n" + fix)
	text := regexp.MustCompile(`(?m)^#.*\n?`).ReplaceAllString(fix, "")
	requests := requestLine.FindAllStringSubmatchIndex(text, -1)
	switch {
	case strings.HasPrefix(text, "esctl migrate plan"):
		s.mustShell(fix + "\nplan=$(ls *.yaml)\nesctl migrate run $plan\nesctl migrate cutover $plan --yes")
	case strings.HasPrefix(text, "esctl plan shards "):
		plan, _ := s.shell(fix + " -o json") // the test servers' disks fail the check for room
		if command := gjson.Get(plan, "plans.0.command").Str; command != "" {
			s.apply(command)
		} else {
			s.mustShell(fix + " -o shell > plan.sh || [ $? = 1 ]\nsh plan.sh")
		}
	case strings.HasPrefix(text, "esctl "):
		s.shell(fix)
	}
	for i, at := range requests {
		end := len(text)
		if i+1 < len(requests) {
			end = requests[i+1][0]
		}
		s.server.Must(s, text[at[2]:at[3]], text[at[4]:at[5]], strings.TrimSpace(text[at[1]:end]))
	}
}

// load keeps several clients sending until stopLoad. The server may refuse them.
func (s *stage) load(clients int, send func(client, round int)) {
	var running sync.WaitGroup
	stop := make(chan struct{})
	for client := range clients {
		running.Go(func() {
			for round := 0; ; round++ {
				select {
				case <-stop:
					return
				case <-time.After(5 * time.Millisecond):
					send(client, round)
				}
			}
		})
	}
	s.loads = append(s.loads, func() {
		close(stop)
		running.Wait()
	})
}

func (s *stage) stopLoad() {
	for _, stop := range s.loads {
		stop()
	}
	s.loads = nil
}

// fault is one way to earn a finding.
type fault struct {
	rule, variant string
	command       string // by default inspect '$P*'
	thresholds    string // for .esctl.yaml
	build         func(*stage)
	says          string // a pattern that the finding's message and fix match
	// byHand does what the fix asks of people, after its requests have run.
	byHand func(*stage, analyzers.Finding)
	// next makes the next index from the same template.
	next func(*stage)
	// same are searches, as "target body", whose answers the fix must not change.
	same []string
	// leaves is the rule of a note that the fix may leave, such as that about the old indices of a migration.
	leaves string
	check  func(*stage)
}

func (f fault) name() string { return strings.TrimSuffix(f.rule+"/"+f.variant, "/") }

func (s *stage) answers(searches []string) (answers []string) {
	s.Helper()
	for _, search := range searches {
		target, body, _ := strings.Cut(search, " ")
		reply := s.do("POST", "/"+target+"/_search?allow_partial_search_results=false", body)
		if reply.Get("hits.total.value").Int() == 0 {
			s.Fatalf("%s finds nothing", search)
		}
		answers = append(answers, reply.Get("[hits.total.value,hits.hits.#._id,aggregations]").Raw)
	}
	return answers
}

func (f fault) run(t *testing.T, server testserver.Server) {
	s, command := newStage(t, server), cmp.Or(f.command, "inspect '$P*'")
	if f.thresholds != "" {
		s.write(".esctl.yaml", "version: 1\nthresholds: {"+f.thresholds+"}\n")
	}
	f.build(s)
	before := s.await(command, f.rule, func(all []analyzers.Finding) bool { return find(all, f.rule) != nil })
	finding := *find(before, f.rule)
	if text := fmt.Sprint(finding.Severity, " ", finding.Message, "\n", finding.Fix, "\n", finding.Stopgap); !regexp.MustCompile("(?s)" + s.expand(f.says)).MatchString(text) {
		t.Fatalf("the finding does not say %q:\n%s", f.says, text)
	}
	answers := s.answers(f.same)
	t.Log(finding.Message)
	if finding.Stopgap != "" {
		s.apply(finding.Stopgap)
	}
	s.apply(finding.Fix)
	if f.byHand != nil {
		f.byHand(s, finding)
	}
	if after := s.answers(f.same); !slices.Equal(after, answers) {
		t.Errorf("the answers went from\n%v to\n%v", answers, after)
	}
	if f.next != nil {
		f.next(s)
	}
	// Counters run from a node's start, so what has stopped stays as a note.
	stopped := func(g *analyzers.Finding) bool {
		return g.Severity == analyzers.Info && strings.Contains(g.Message, "None in the last")
	}
	s.await(command, "no "+f.rule+" and nothing new", func(after []analyzers.Finding) bool {
		return !slices.ContainsFunc(after, func(g analyzers.Finding) bool {
			return !stopped(&g) && (g.Rule == f.rule || find(before, g.Rule) == nil && (g.Rule != f.leaves || g.Severity != analyzers.Info))
		})
	})
	if f.check != nil {
		f.check(s)
	}
}

// uncommented runs the requests that a fix leaves to be run on purpose.
func uncommented(s *stage, finding analyzers.Finding) {
	s.apply(regexp.MustCompile(`(?m)^# ((?:PUT|POST|DELETE) /|\{)`).ReplaceAllString(finding.Fix, "$1"))
}

func stopLoad(s *stage, _ analyzers.Finding) { s.stopLoad() }

func removing(names string) func(*stage, analyzers.Finding) {
	return func(s *stage, _ analyzers.Finding) { s.do("DELETE", "/"+names, "") }
}

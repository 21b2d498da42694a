package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"esctl/internal/dev/articles"
	"esctl/internal/dev/binary"
	"esctl/internal/dev/catalogue"
	"esctl/internal/dev/testserver"
)

// A reindex script cannot see the mapping, so the peers choose a slot by the value's type.
const (
	painlessNest = `def entries = new ArrayList();
		for (e in ctx._source.attrs.entrySet()) {
			def v = e.getValue();
			entries.add(['name': e.getKey(), (v instanceof String ? 'value_keyword' : v instanceof Boolean ? 'value_boolean' :
				v instanceof Double ? 'value_double' : 'value_long'): v]);
		}
		ctx._source.attrs = ['entries': entries];`
	javaScriptNest = `doc._source.attrs = {entries: Object.entries(doc._source.attrs).map(([name, v]) => ({name,
		[typeof v === 'string' ? 'value_keyword' : typeof v === 'boolean' ? 'value_boolean' : Number.isInteger(v) ? 'value_long' : 'value_double']: v}))}`
	tunedSettings = `{"number_of_shards": %d, "number_of_replicas": 0, "refresh_interval": "-1", "translog.durability": "async"}`
)

var textDocs = flag.Int("text-documents", articles.Ordinary("").Count, "how many articles BenchmarkMigrate copies")

// copyJob is some loaded documents, and the change that each tool makes to them.
type copyJob struct {
	alias          string
	docs           int
	shardsPerIndex int
	source         func(n int) string

	planFlags            []string
	painless, javaScript string // "" where the documents stay as they are
}

// copyRace is one job, and the ways to copy it into the same target mapping.
type copyRace struct {
	copyJob
	b         *testing.B
	esctl     string
	server    testserver.Server
	catalogue catalogue.Catalogue // unless the job is another
	shards    int
	plan      string
	mappings  string

	arrival    testserver.Server // where the copies go
	connection []string          // esctl's flags for both
}

func newCopyRace(b *testing.B, esctl string, server testserver.Server, shards int, shape func(*catalogue.Catalogue)) *copyRace {
	r := loadCopyRace(b, esctl, server, shards, shape)
	r.makePlan()
	return r
}

func loadCopyRace(b *testing.B, esctl string, server testserver.Server, shards int, shape func(*catalogue.Catalogue)) *copyRace {
	c := catalogue.Marketplace(server.Prefix(b))
	shape(&c)
	if err := c.Load(server); err != nil {
		b.Fatal(err)
	}
	r := raceOf(b, esctl, server, shards, copyJob{
		alias: c.Alias, docs: c.Products, shardsPerIndex: c.Shards, painless: painlessNest, javaScript: javaScriptNest,
		source: func(n int) string {
			_, _, source := c.Product(n, 0)
			return source
		},
	})
	r.catalogue = c
	return r
}

// newTextRace gives the titles of ordinary articles another analyzer, so every document must be indexed again.
func newTextRace(b *testing.B, esctl string, server testserver.Server) *copyRace {
	const changed = `{"mappings": {"properties": {"title": {"type": "text", "analyzer": "english", "fields": {"raw": {"type": "keyword"}}}}}}`
	a, mapping := articles.Ordinary(server.Prefix(b)), filepath.Join(b.TempDir(), "mapping.json")
	a.Count = *textDocs
	if err := errors.Join(a.Load(server), os.WriteFile(mapping, []byte(changed), 0o600)); err != nil {
		b.Fatal(err)
	}
	r := raceOf(b, esctl, server, a.Shards, copyJob{
		alias: a.Alias, docs: a.Count, shardsPerIndex: a.Shards, planFlags: []string{"--no-nest", "--mapping", mapping},
		source: func(n int) string {
			_, source := a.Article(n, 0)
			return source
		},
	})
	r.makePlan()
	return r
}

func raceOf(b *testing.B, esctl string, server testserver.Server, shards int, job copyJob) *copyRace {
	server.Must(b, "POST", "/"+job.alias+"/_flush", "")
	return &copyRace{copyJob: job, b: b, esctl: esctl, server: server, shards: shards, arrival: server, connection: []string{"--url", server.URL}}
}

func (r *copyRace) makePlan() {
	r.plan = filepath.Join(r.b.TempDir(), "plan.yaml")
	planned := r.migrate(append([]string{"plan", r.alias, "--to", r.target(), "--out", r.plan, "--shards", fmt.Sprint(r.shards), "--replicas", "0"}, r.planFlags...)...)
	r.mappings = gjson.Get(planned.Stdout, "plan.target.mappings").Raw
}

func (r *copyRace) target() string { return r.alias + "_new" }

func (r *copyRace) migrate(args ...string) binary.Run {
	run := binary.Measure(r.b, r.esctl, slices.Concat([]string{"migrate"}, args, r.connection, []string{"-o", "json"})...)
	if run.Exit != 0 {
		r.b.Fatalf("%v: %s%s", args, run.Stdout, run.Stderr)
	}
	return run
}

// peer times a copy, from creating the index until all of it is searchable.
func (r *copyRace) peer(settings string, fill func(index string)) time.Duration {
	index, started := r.alias+"_peer", time.Now()
	r.arrival.Must(r.b, "PUT", "/"+index, fmt.Sprintf(`{"settings": %s, "mappings": %s}`, fmt.Sprintf(settings, r.shards), r.mappings))
	fill(index)
	r.arrival.Must(r.b, "POST", "/"+index+"/_refresh", "")
	elapsed := time.Since(started)
	if count := r.arrival.Must(r.b, "GET", "/"+index+"/_count", "").Get("count").Int(); count != int64(r.docs) {
		r.b.Fatalf("a peer copied %d of %d documents", count, r.docs)
	}
	r.arrival.Must(r.b, "DELETE", "/"+index, "")
	return elapsed
}

// batch is how many documents the tuned peers move at once: 5,000, or about 10 MB of large ones.
func (r *copyRace) batch() int { return min(5000, 10<<20/len(r.source(0))) }

func (r *copyRace) reindex(settings, parameters string, batch int) time.Duration {
	script := ""
	if r.painless != "" {
		script = fmt.Sprintf(`, "script": {"source": %q}`, r.painless)
	}
	return r.peer(settings, func(index string) {
		r.server.Must(r.b, "POST", "/_reindex"+parameters, fmt.Sprintf(`{"source": {"index": %q, "size": %d}, "dest": {"index": %q}%s}`,
			r.alias, batch, index, script))
	})
}

// tunedReindex slices by shard, or by hand where a single shard would leave a core idle.
func (r *copyRace) tunedReindex() time.Duration {
	if r.shardsPerIndex == 1 {
		return r.reindex(tunedSettings, "?slices=3", r.batch())
	}
	return r.reindex(tunedSettings, "?slices=auto", r.batch())
}

func (r *copyRace) elasticdump(sourceURL string) time.Duration {
	return r.peer(tunedSettings, func(index string) {
		args := []string{"--input=" + sourceURL + "/" + r.alias, "--output=" + r.arrival.URL + "/" + index,
			fmt.Sprint("--limit=", r.batch()), "--noRefresh", "--concurrency=3", "--intervalCap=1000", "--quiet"}
		if r.javaScript != "" {
			args = append(args, "--transform="+r.javaScript)
		}
		binary.Measure(r.b, "elasticdump", args...)
	})
}

// floor is the time the server needs just to index the documents, converted beforehand.
func (r *copyRace) floor() time.Duration {
	var sources strings.Builder
	for n := range r.docs {
		sources.WriteString(r.source(n) + "\n")
	}
	transform := exec.Command(r.esctl, "migrate", "transform", r.plan, "--as", "documents")
	transform.Stdin, transform.Stderr = strings.NewReader(sources.String()), os.Stderr
	converted, err := transform.Output()
	if err != nil {
		r.b.Fatal(err)
	}
	var actions []string
	for line := range strings.Lines(string(converted)) {
		actions = append(actions, fmt.Sprintf("{\"index\":{\"_id\":\"p%d\"}}\n%s", len(actions), line))
	}
	bodies := bulkBodies(actions)
	return r.peer(tunedSettings, func(index string) { sendBulks(r.b, r.arrival, index, bodies) })
}

// bulkBodies joins actions into requests of 2 MB.
func bulkBodies(actions []string) (bodies []string) {
	var body strings.Builder
	for n, action := range actions {
		if body.WriteString(action); body.Len() > 2<<20 || n == len(actions)-1 {
			bodies = append(bodies, body.String())
			body.Reset()
		}
	}
	return bodies
}

func sendBulks(b *testing.B, server testserver.Server, index string, bodies []string) {
	var group errgroup.Group
	group.SetLimit(3)
	for _, body := range bodies {
		group.Go(func() error {
			_, err := server.Do("POST", "/"+index+"/_bulk?filter_path=errors", body)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}
}

// run races esctl against its peers, in turns, and reports medians.
func (r *copyRace) run(turns int, withDefaultReindex bool) {
	seconds := map[string][]float64{}
	record := func(name string, d time.Duration) { seconds[name] = append(seconds[name], d.Seconds()) }
	var peakMB float64
	for range turns {
		if withDefaultReindex {
			record("default-reindex", r.reindex(`{"number_of_shards": %d}`, "", 1000))
		}
		record("tuned-reindex", r.tunedReindex())
		if _, err := exec.LookPath("elasticdump"); err == nil {
			record("elasticdump", r.elasticdump(r.server.URL))
		}
		record("floor", r.floor())
		copied := r.migrate("run", r.plan)
		record("run", copied.Elapsed)
		peakMB = max(peakMB, copied.PeakMB)
		record("run+cutover", copied.Elapsed+r.migrate("cutover", r.plan, "--yes").Elapsed)
		r.migrate("rollback", r.plan, "--yes")
		r.migrate("abort", r.plan, "--yes")
	}
	median := func(name string) float64 { return slices.Sorted(slices.Values(seconds[name]))[turns/2] }
	for name := range seconds {
		r.b.ReportMetric(median(name), name+"-s")
		if !strings.HasPrefix(name, "run") {
			r.b.ReportMetric(median(name)/median("run"), "x-"+name)
		}
	}
	r.b.ReportMetric(peakMB, "run-MB")
}

// BenchmarkMigrate times the whole migrate run process beside its peers, on several shapes of data.
func BenchmarkMigrate(b *testing.B) {
	server, esctl := testserver.Shared(b), binary.Build(b)
	b.Run("marketplace", func(b *testing.B) { newCopyRace(b, esctl, server, 1, func(*catalogue.Catalogue) {}).run(5, true) })
	b.Run("text", func(b *testing.B) { newTextRace(b, esctl, server).run(3, false) })
	for _, shape := range []struct {
		name   string
		change func(*catalogue.Catalogue)
	}{
		{"one-shard", func(c *catalogue.Catalogue) { c.Indices, c.Shards = 1, 1 }},
		{"50KB-documents", func(c *catalogue.Catalogue) { c.Indices, c.Products, c.TextBytes = 4, 4000, 50_000 }},
		{"200-attributes", func(c *catalogue.Catalogue) { c.Indices, c.Products, c.Attributes = 4, 15_000, 200 }},
	} {
		b.Run(shape.name, func(b *testing.B) { newCopyRace(b, esctl, server, 1, shape.change).run(3, false) })
	}
	// Loading this takes minutes, so it is copied once, beside the strongest peer, and cut over under load.
	b.Run("ten-times", func(b *testing.B) {
		race := newCopyRace(b, esctl, server, 1, func(c *catalogue.Catalogue) { c.Products *= 10 })
		peer, copied := race.tunedReindex(), race.migrate("run", race.plan)
		b.ReportMetric(peer.Seconds(), "tuned-reindex-s")
		b.ReportMetric(copied.Elapsed.Seconds(), "run-s")
		b.ReportMetric(peer.Seconds()/copied.Elapsed.Seconds(), "x-tuned-reindex")
		b.ReportMetric(copied.PeakMB, "run-MB")
		race.cutOverUnderLoad(1)
	})
	b.Run("three-nodes", func(b *testing.B) {
		cluster, err := testserver.Start(testserver.Options{Nodes: 3, Heap: "2g"})
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(cluster.Stop)
		race := newCopyRace(b, esctl, testserver.Server{URL: cluster.Nodes[0].URL}, 3, func(*catalogue.Catalogue) {})
		race.run(3, false) // new servers are slow until their code is compiled, so only the next turns count
		race.run(3, false)
	})
}

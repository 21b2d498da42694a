package main

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"esctl/internal/dev/binary"
	"esctl/internal/dev/testserver"
)

var churnDocs = flag.Int("churn-documents", 2_000_000, "how many documents BenchmarkMigrateChurn changes")

// churn is a migration in which every document changes between one command and the next.
type churn struct {
	b                     *testing.B
	esctl, plan           string
	server                testserver.Server
	alias, source, target string
	revision              int
}

// rewrite gives every document a new value, through one index. The ids are as long as a UUID.
func (c *churn) rewrite(index string) {
	const batch = 10_000
	c.revision++
	var group errgroup.Group
	group.SetLimit(3)
	for first := 0; first < *churnDocs; first += batch {
		group.Go(func() error {
			var body strings.Builder
			for n := first; n < min(first+batch, *churnDocs); n++ {
				fmt.Fprintf(&body, "{\"index\":{\"_id\":\"product-%028d\"}}\n{\"stock\":%d}\n", n, c.revision)
			}
			_, err := c.server.Do("POST", "/"+index+"/_bulk?filter_path=errors", body.String())
			return err
		})
	}
	if err := group.Wait(); err != nil {
		c.b.Fatal(err)
	}
	c.server.Must(c.b, "POST", "/"+index+"/_refresh", "")
}

// measure runs a command, and reports its peak memory. The count at the key of its result must be all the documents.
func (c *churn) measure(name, key string, args ...string) {
	const limitMB = 200
	run := binary.Measure(c.b, c.esctl, append([]string{"migrate", args[0], c.plan, "--url", c.server.URL, "-o", "json"}, args[1:]...)...)
	if got := gjson.Get(run.Stdout, key).Int(); got != int64(*churnDocs) {
		c.b.Fatalf("%s: %s is %d, not %d\n%s%s", name, key, got, *churnDocs, run.Stdout, run.Stderr)
	}
	if run.PeakMB > limitMB {
		c.b.Errorf("%s took %.0f MB, and the limit is %d", name, run.PeakMB, limitMB)
	}
	c.b.Logf("%-16s %4.0f MB of memory, %4.0f MB of state, %4.0f s", name, run.PeakMB, stateMB(c.b, c.plan), run.Elapsed.Seconds())
	c.b.ReportMetric(run.PeakMB, name+"-MB")
}

// stateMB is the size of a plan's cache on disk.
func stateMB(b *testing.B, plan string) (total float64) {
	err := filepath.WalkDir(plan+".state", func(path string, _ fs.DirEntry, err error) error {
		if info, statErr := os.Stat(path); statErr == nil {
			total += float64(info.Size()) / (1 << 20)
		}
		return err
	})
	if err != nil {
		b.Fatal(err)
	}
	return total
}

// BenchmarkMigrateChurn measures each command's memory when every document differs or has changed,
// and how much the state on disk grows while the number of documents does not.
func BenchmarkMigrateChurn(b *testing.B) {
	c := &churn{b: b, esctl: binary.Build(b), server: testserver.Shared(b), plan: filepath.Join(b.TempDir(), "plan.yaml")}
	c.alias = c.server.Prefix(b)
	c.source, c.target = c.alias+"-old", c.alias+"_new"
	c.server.Must(b, "PUT", "/"+c.source, fmt.Sprintf(`{"settings": {"number_of_shards": 2, "number_of_replicas": 0}, "aliases": {%q: {}}}`, c.alias))
	c.rewrite(c.source)
	binary.Measure(b, c.esctl, "migrate", "plan", c.alias, "--no-nest", "--reindex", "--to", c.target, "--replicas", "0", "--out", c.plan, "--url", c.server.URL)
	c.measure("copy", "documents", "run")
	firstState := stateMB(c.b, c.plan)

	c.rewrite(c.source)
	c.measure("verify-differing", "differing", "verify")
	c.measure("run-differing", "documents", "run")
	c.rewrite(c.source)
	c.measure("run-changed", "documents", "run")
	b.ReportMetric(stateMB(c.b, c.plan)/firstState, "x-state")

	c.rewrite(c.source)
	if err := os.RemoveAll(c.plan + ".state"); err != nil {
		b.Fatal(err)
	}
	c.measure("run-lost-disk", "documents", "run")
	c.rewrite(c.source)
	c.measure("cutover-changed", "documents", "cutover", "--yes")
	c.rewrite(c.target)
	c.measure("rollback-changed", "carried", "rollback", "--yes")
}

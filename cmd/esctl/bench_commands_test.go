package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"esctl/internal/dev/binary"
	"esctl/internal/dev/catalogue"
	"esctl/internal/dev/testserver"
)

// BenchmarkCommands times, with their peak memory, the commands that have no peer to race.
func BenchmarkCommands(b *testing.B) {
	server, esctl := testserver.Shared(b), binary.Build(b)
	const searches, log = "../../examples/marketplace/queries", "../../examples/workload/queries.ndjson"
	for _, indices := range []int{4, 40} {
		b.Run(fmt.Sprint(indices, "-indices"), func(b *testing.B) {
			race := newCopyRace(b, esctl, server, 1, func(c *catalogue.Catalogue) { c.Indices, c.Products = indices, 5000*indices })
			alias, dir := race.catalogue.Alias, b.TempDir()
			measure := commandTimer(b, esctl, "--url", server.URL)
			measure("inspect", "inspect", alias)
			measure("capture", "capture", alias, "--out", filepath.Join(dir, "capture.json"))
			measure("profile", "profile", alias, "-q", searches+"/filter-sort-facet.json")
			measure("plan-shards", "plan", "shards", alias)
			measure("cache-report", "cache", "report", alias)
			measure("cache-warm", "cache", "warm", log, "--target", alias, "--top", "10", "--rate", "1000")
			measure("replay", "workload", "replay", log, "--target", alias, "--count", "100", "--concurrency", "2")
			measure("migrate-plan", "migrate", "plan", alias, "--to", alias+"_other", "--out", filepath.Join(dir, "plan.yaml"))
			measure("update-fields", "migrate", "update-fields", race.plan)
			race.migrate("run", race.plan)
			measure("list", "migrate", "list")
			measure("pause", "migrate", "pause", race.plan)
			measure("resume", "migrate", "resume", race.plan)
			measure("unblock", "migrate", "unblock", alias)
			measure("status", "migrate", "status", race.plan, "--sample", "0")
			measure("verify", "migrate", "verify", race.plan)
			measure("compare", "migrate", "compare", race.plan, "-q", searches)
			measure("cutover", "migrate", "cutover", race.plan, "--yes")
			measure("rollback", "migrate", "rollback", race.plan, "--yes")
			measure("abort", "migrate", "abort", race.plan, "--yes")
			race.migrate("run", race.plan)
			race.migrate("cutover", race.plan, "--yes")
			measure("cleanup", "migrate", "cleanup", race.plan, "--yes")
		})
	}
}

// BenchmarkPoolCommands moves a tenant that is a quarter of its pool. A tenth of its documents are written to the pool again after the swap.
func BenchmarkPoolCommands(b *testing.B) {
	server, esctl := testserver.Shared(b), binary.Build(b)
	for _, docs := range []int{20_000, 200_000} {
		b.Run(fmt.Sprint(docs, "-documents"), func(b *testing.B) {
			const tenants = 4
			products, plan := catalogue.Marketplace(server.Prefix(b)), filepath.Join(b.TempDir(), "plan.yaml")
			pool, tenant := products.Alias+"_pool", products.Alias+"_tenant"
			server.Must(b, "PUT", "/"+pool, fmt.Sprintf(`{"settings": {"number_of_shards": 2, "number_of_replicas": 0},
				"aliases": {%q: {"filter": {"term": {"tenant": "shop-0"}}}}, "mappings": %s}`, tenant, splitMappings))
			write := func(every, revision int) {
				var actions []string
				for n := 0; n < docs; n += every {
					_, id, source := products.Product(n, revision)
					actions = append(actions, fmt.Sprintf("{\"index\":{\"_id\":%q}}\n{\"tenant\":\"shop-%d\",%s\n", id, n%tenants, source[1:]))
				}
				sendBulks(b, server, pool, bulkBodies(actions))
				server.Must(b, "POST", "/"+pool+"/_refresh", "")
			}
			write(1, 0)
			measure := commandTimer(b, esctl, "--url", server.URL)
			measure("plan", "migrate", "plan", tenant, "--no-nest", "--to", tenant+"_new", "--replicas", "0", "--out", plan)
			measure("run", "migrate", "run", plan)
			measure("cutover", "migrate", "cutover", plan, "--yes", "--max-block", "30s")
			write(10*tenants, 1)
			measure("sweep", "migrate", "sweep", plan)
			measure("cleanup", "migrate", "cleanup", plan, "--yes")
			if left := server.Must(b, "GET", "/"+pool+"/_count", "").Get("count").Int(); left != int64(docs-docs/tenants) {
				b.Fatalf("the pool is left with %d of %d documents", left, docs)
			}
		})
	}
}

// BenchmarkLocalCommands times the commands that ask a cluster nothing and have no input.
func BenchmarkLocalCommands(b *testing.B) {
	server, measure := testserver.Shared(b), commandTimer(b, binary.Build(b))
	b.Setenv("ESCTL_CONFIG_DIR", b.TempDir())
	measure("rules", "rules")
	measure("completion", "completion", "bash")
	measure("context-add", "context", "add", "local", "--url", server.URL)
	measure("context-list", "context", "list")
	measure("context-use", "context", "use", "local")
	measure("context-remove", "context", "remove", "local", "--yes")
}

// commandTimer gives a function that runs esctl with more arguments, and reports its time and memory under a name.
func commandTimer(b *testing.B, esctl string, common ...string) func(name string, args ...string) {
	return func(name string, args ...string) {
		run := binary.Measure(b, esctl, append(args, common...)...)
		if run.Exit != 0 && args[0] == "migrate" && name != "compare" { // other commands exit 1 for a finding
			b.Fatalf("%v: %s%s", args, run.Stdout, run.Stderr)
		}
		b.ReportMetric(run.Elapsed.Seconds(), name+"-s")
		b.ReportMetric(run.PeakMB, name+"-MB")
	}
}
